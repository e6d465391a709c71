//! Text with slots for what is known only once a build has its folders.

use super::{shell_quote, words};
use std::fmt;

words!(Place { Source = "source", Build = "build", Prefix = "prefix" });

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Slot {
    Jobs,
    /// A `fetch-command` writes this file.
    Out,
    /// The folder belongs to the named package, or else to the package at hand.
    Folder(Place, Option<String>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Part {
    Text(String),
    Slot(Slot),
    /// This is one word for a shell. It can be quoted only once it is bound.
    Word(Template),
}

/// Keys hold the unbound form, which is why they don't depend on where the store is or on `-j`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Template(Vec<Part>);

impl Template {
    /// Returns the text as a manifest must write it, for it to stay as it is.
    pub fn escape(text: &str) -> String {
        text.replace("${", "$${")
    }

    pub fn folder(place: Place, package: Option<&str>) -> Self {
        Slot::Folder(place, package.map(String::from)).into()
    }

    pub fn then(mut self, more: impl Into<Template>) -> Self {
        for part in more.into().0 {
            match (self.0.last_mut(), part) {
                (Some(Part::Text(last)), Part::Text(text)) => last.push_str(&text),
                (_, part) => self.0.push(part),
            }
        }
        self
    }

    pub fn join(items: impl IntoIterator<Item = Template>, separator: &str) -> Self {
        items
            .into_iter()
            .reduce(|joined, item| joined.then(separator).then(item))
            .unwrap_or_default()
    }

    /// Joins the words into one string for a shell, as CFLAGS holds them.
    pub fn shell_line<'a>(words: impl IntoIterator<Item = &'a Template>) -> Self {
        let quote = |word: &Template| match word.literal() {
            Some(text) => shell_quote(text).as_ref().into(),
            None => Self(vec![Part::Word(word.clone())]),
        };
        Self::join(words.into_iter().map(quote), " ")
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns the text, if there is no slot in it.
    pub fn literal(&self) -> Option<&str> {
        match self.0.as_slice() {
            [] => Some(""),
            [Part::Text(text)] => Some(text),
            _ => None,
        }
    }

    pub fn slots(&self) -> impl Iterator<Item = &Slot> + use<'_> {
        self.0.iter().flat_map(|part| match part {
            Part::Slot(slot) => vec![slot],
            Part::Word(word) => word.slots().collect(),
            Part::Text(_) => Vec::new(),
        })
    }

    pub fn bind(&self, value_of: &dyn Fn(&Slot) -> String) -> String {
        let mut bound = String::new();
        for part in &self.0 {
            match part {
                Part::Text(text) => bound.push_str(text),
                Part::Slot(slot) => bound.push_str(&value_of(slot)),
                Part::Word(word) => bound.push_str(&shell_quote(&word.bind(value_of))),
            }
        }
        bound
    }
}

impl From<String> for Template {
    fn from(text: String) -> Self {
        Self(if text.is_empty() { Vec::new() } else { vec![Part::Text(text)] })
    }
}

impl From<&str> for Template {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<&camino::Utf8PathBuf> for Template {
    fn from(path: &camino::Utf8PathBuf) -> Self {
        path.as_str().into()
    }
}

impl From<Slot> for Template {
    fn from(slot: Slot) -> Self {
        Self(vec![Part::Slot(slot)])
    }
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Jobs => f.write_str("${jobs}"),
            Self::Out => f.write_str("${out}"),
            Self::Folder(place, None) => write!(f, "${{{place}}}"),
            Self::Folder(place, Some(package)) => write!(f, "${{{place}.{package}}}"),
        }
    }
}

/// A template is shown as a manifest would write it.
impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for part in &self.0 {
            match part {
                Part::Text(text) => f.write_str(&Self::escape(text))?,
                Part::Slot(slot) => slot.fmt(f)?,
                Part::Word(word) => word.fmt(f)?,
            }
        }
        Ok(())
    }
}
