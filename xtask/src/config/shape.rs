//! The types in which the vocabulary is written.

/// A shape says what a value looks like, and so how it merges: tables by key, `List` by appending,
/// `Named` by name, and all else by replacing.
#[derive(Clone, Copy)]
pub enum Shape {
    Bool,
    /// A string. A whole number or a boolean will do.
    Text,
    /// A string, or any number as it was typed.
    Number,
    Count,
    /// A count, or "auto".
    Jobs,
    Duration,
    Size,
    Regex,
    Choice(&'static [&'static str]),
    /// The value of a CMake option.
    Option,
    /// A string, or a list of which any may match.
    AnyOf,
    List(&'static Shape),
    /// A list that is replaced whole, such as a command's arguments.
    Arguments,
    /// A list of tables with a `name`.
    Named(&'static Shape),
    /// A table with keys of the user's choice.
    Map(&'static Shape),
    /// A table with fixed keys. They come in groups, so that several tables can share them.
    Table(&'static [&'static [Key]]),
}

/// One row of the vocabulary.
pub struct Key {
    pub name: &'static str,
    pub shape: Shape,
    /// Editors show this through the schema, and so does the error for a misspelt key.
    pub about: &'static str,
    #[cfg(test)]
    pub id: KeyId,
}

/// Tests tell rows of the same name apart by where in vocabulary.rs they are written.
#[cfg(test)]
pub type KeyId = &'static std::panic::Location<'static>;

#[track_caller]
pub const fn key(name: &'static str, shape: Shape, about: &'static str) -> Key {
    Key {
        name,
        shape,
        about,
        #[cfg(test)]
        id: std::panic::Location::caller(),
    }
}

pub fn has_key(group: &[Key], name: &str) -> bool {
    group.iter().any(|key| key.name == name)
}

impl Shape {
    fn groups(self) -> &'static [&'static [Key]] {
        match self {
            Self::Table(groups) => groups,
            _ => &[],
        }
    }

    /// Returns the fixed keys of a table. Other shapes have none.
    pub fn keys(self) -> impl Iterator<Item = &'static Key> {
        self.groups().iter().copied().flatten()
    }

    pub fn key(self, name: &str) -> Option<&'static Key> {
        // `cargo xtask` runs unoptimised code, where `self.keys().find(..)` is much slower.
        for group in self.groups() {
            let found = group.iter().find(|key| key.name == name);
            if found.is_some() {
                return found;
            }
        }
        None
    }

    /// Returns the shape of what a table holds under `name`.
    pub fn child(self, name: &str) -> Option<Shape> {
        match self {
            Self::Map(value) => Some(*value),
            _ => self.key(name).map(|key| key.shape),
        }
    }

    /// Returns the shape at a dotted path such as `flags.cxx`.
    pub fn at(self, path: &str) -> Option<Shape> {
        path.split('.').try_fold(self, Self::child)
    }

    /// Returns the shape of each item of a list, or of each value of a map.
    pub fn item(self) -> Shape {
        match self {
            Self::List(item) | Self::Named(item) | Self::Map(item) => *item,
            _ => Self::Text,
        }
    }
}
