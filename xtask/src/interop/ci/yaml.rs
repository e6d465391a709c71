//! Writing YAML, in which users' text stays text.

#[derive(Clone, PartialEq, Eq)]
pub enum Yaml {
    /// This is written as it is, so it must be a number, a boolean or text of our own.
    Raw(String),
    Quoted(String),
    /// This is a string too, but written as a block of lines where YAML allows that.
    Script(String),
    List(Vec<Yaml>),
    Map(Vec<(String, Yaml)>),
    /// This is written on one line, however much it holds.
    Line(Box<Yaml>),
}

pub fn raw(value: impl ToString) -> Yaml {
    Yaml::Raw(value.to_string())
}

pub fn quoted(value: impl ToString) -> Yaml {
    Yaml::Quoted(value.to_string())
}

pub fn list(items: impl IntoIterator<Item = Yaml>) -> Yaml {
    Yaml::List(items.into_iter().collect())
}

pub fn map<const N: usize>(rows: [(&str, Yaml); N]) -> Yaml {
    Yaml::Map(rows.into_iter().map(|(key, value)| (key.into(), value)).collect())
}

impl Yaml {
    /// Adds a row to a map.
    pub fn insert(&mut self, key: &str, value: Yaml) {
        if let Self::Map(rows) = self {
            rows.push((key.into(), value));
        }
    }

    /// Adds a row to a map, if there is a value.
    pub fn with(mut self, key: &str, value: impl Into<Option<Yaml>>) -> Self {
        if let Some(value) = value.into() {
            self.insert(key, value);
        }
        self
    }

    pub fn unless_empty(self) -> Option<Self> {
        match &self {
            Self::List(items) if items.is_empty() => None,
            Self::Map(rows) if rows.is_empty() => None,
            _ => Some(self),
        }
    }

    pub fn on_one_line(self) -> Self {
        Self::Line(Box::new(self))
    }

    pub fn document(&self) -> String {
        format!("{}\n", self.render(0).trim_start())
    }

    /// Gives the text that follows a key's colon, so it starts with a space or a line end.
    fn render(&self, depth: usize) -> String {
        let margin = "  ".repeat(depth);
        let indent = |line: &str| format!("\n{}{line}", if line.is_empty() { "" } else { &margin });
        match self {
            Self::Script(script) if fits_a_block(script) => {
                format!(" |{}", String::from_iter(script.lines().map(indent)))
            }
            Self::List(items) => items
                .iter()
                .map(|item| indent(&format!("- {}", item.render(depth + 1).trim_start())))
                .collect(),
            Self::Map(rows) => rows
                .iter()
                .map(|(key, value)| indent(&format!("{}:{}", as_key(key), value.render(depth + 1))))
                .collect(),
            _ => format!(" {}", self.render_line()),
        }
    }

    fn render_line(&self) -> String {
        match self {
            Self::Raw(value) => value.clone(),
            Self::Quoted(value) | Self::Script(value) => quote(value),
            Self::List(items) => {
                format!("[{}]", Vec::from_iter(items.iter().map(Self::render_line)).join(", "))
            }
            Self::Map(rows) => {
                let row = |(key, value): &(String, Self)| {
                    format!("{}: {}", as_key(key), value.render_line())
                };
                format!("{{ {} }}", Vec::from_iter(rows.iter().map(row)).join(", "))
            }
            Self::Line(inner) => inner.render_line(),
        }
    }
}

/// GitHub's own `on` stays bare, as every workflow has it so.
fn as_key(key: &str) -> String {
    const KEYWORDS: [&str; 8] = ["true", "false", "null", "yes", "no", "off", "y", "n"];
    let is_plain = key.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && key.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
        && !KEYWORDS.contains(&key.to_lowercase().as_str());
    if is_plain { key.into() } else { quote(key) }
}

/// YAML would take these for line ends, or refuse them.
fn needs_escape(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// A block has no escapes, and takes its margin from its first line. A plain line needs none.
fn fits_a_block(script: &str) -> bool {
    script.trim_end().contains(['\n', '"'])
        && !script.starts_with([' ', '\n'])
        && script.chars().all(|c| c == '\n' || !needs_escape(c))
}

fn quote(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        '\n' => "\\n".into(),
        _ if needs_escape(c) => format!("\\u{:04x}", c as u32),
        _ => c.into(),
    };
    let escaped: String = text.chars().map(escape).collect();
    format!("\"{escaped}\"")
}

#[cfg(test)]
mod tests {
    use super::*;
    use insta::assert_snapshot;
    use std::collections::BTreeMap;

    #[test]
    fn maps_lists_and_scripts_nest() {
        let script = Yaml::Script("make\n\nmake test".into());
        let row = map([("a b", list([raw(1), quoted("x")]))]).on_one_line();
        let job = map([("row", row), ("steps", list([map([("id", raw("a")), ("run", script)])]))]);
        assert_snapshot!(map([("job", job)]).document(), @r#"
        job:
          row: { "a b": [1, "x"] }
          steps:
            - id: a
              run: |
                make

                make test
        "#);
    }

    proptest::proptest! {
        #![proptest_config(crate::model::seeded())]

        #[test]
        fn a_parser_reads_any_quoted_string_back(characters: Vec<char>) {
            let value = String::from_iter(characters);
            let document = Yaml::Quoted(value.clone()).document();
            assert_eq!(serde_norway::from_str::<String>(&document).unwrap(), value);
        }

        #[test]
        fn any_key_and_script_read_back(key in "[a1 :#]{1,4}", script in "[a :#\t\n]{0,9}") {
            let document = map([(key.as_str(), Yaml::Script(script.clone()))]).document();
            let read: BTreeMap<String, String> = serde_norway::from_str(&document).unwrap();
            assert_eq!(read[&key].trim_end_matches('\n'), script.trim_end_matches('\n'));
        }
    }
}
