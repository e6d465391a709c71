//! YAML for GitHub, in which users' text stays text.

pub enum Yaml {
    /// This is written as it is, so it must be a number, a boolean or text of our own.
    Raw(String),
    /// This is a string, in which GitHub will evaluate any `${{ }}`.
    Quoted(String),
    /// This is a string too, but written as a block of lines where YAML allows that.
    Script(String),
    List(Vec<Yaml>),
    Map(Vec<(String, Yaml)>),
}

pub fn raw(value: impl ToString) -> Yaml {
    Yaml::Raw(value.to_string())
}

/// Makes a string in which GitHub evaluates nothing.
pub fn text(value: &str) -> Yaml {
    Yaml::Quoted(inert(value))
}

pub fn expression(source: &str) -> Yaml {
    Yaml::Quoted(format!("${{{{ {source} }}}}"))
}

/// Makes a list for a place where GitHub evaluates nothing anyway, such as a filter.
pub fn patterns(items: &[String]) -> Yaml {
    Yaml::List(items.iter().cloned().map(Yaml::Quoted).collect())
}

pub fn map<const N: usize>(rows: [(&str, Yaml); N]) -> Yaml {
    Yaml::Map(rows.into_iter().map(|(key, value)| (key.into(), value)).collect())
}

/// Escapes text so that it comes out of GitHub's evaluation unchanged.
pub fn inert(text: &str) -> String {
    text.replace("${{", "${{ '${{' }}")
}

/// Writes a string for use inside an expression.
pub fn literal(text: &str) -> String {
    // Braces would seem to end the expression, so they go as JSON's escapes.
    if text.contains(['{', '}']) {
        from_json(&text.into())
    } else {
        format!("'{}'", text.replace('\'', "''"))
    }
}

/// Writes a string, or a list of strings, for use inside an expression.
pub fn from_json(value: &serde_json::Value) -> String {
    let json = value.to_string().replace('{', r"\u007b").replace('}', r"\u007d");
    format!("fromJSON({})", literal(&json))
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

    pub fn document(&self) -> String {
        format!("{}\n", self.render(0).trim_start())
    }

    /// Gives the text that follows a key's colon, so it starts with a space or a line end.
    fn render(&self, depth: usize) -> String {
        let margin = "  ".repeat(depth);
        match self {
            Self::Raw(value) => format!(" {value}"),
            Self::Script(script) if fits_a_block(script) => {
                let lines: String =
                    script.lines().map(|line| format!("\n{margin}{line}")).collect();
                format!(" |{lines}")
            }
            Self::Quoted(value) | Self::Script(value) => format!(" {}", quote(value)),
            Self::List(items) => items
                .iter()
                .map(|item| format!("\n{margin}- {}", item.render(depth + 1).trim_start()))
                .collect(),
            Self::Map(rows) => rows
                .iter()
                .map(|(key, value)| format!("\n{margin}{key}:{}", value.render(depth + 1)))
                .collect(),
        }
    }
}

/// YAML would take these for line ends, or refuse them.
fn needs_escape(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// A block has no escapes.
fn fits_a_block(script: &str) -> bool {
    script.chars().all(|c| c == '\n' || !needs_escape(c))
}

fn quote(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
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

    #[test]
    fn maps_lists_and_scripts_nest() {
        let step = map([("name", text("Build")), ("run", Yaml::Script("make\nmake test".into()))]);
        let job = map([("if", expression("success()")), ("steps", Yaml::List(vec![step]))]);
        assert_snapshot!(map([("job", job)]).document(), @r#"
        job:
          if: "${{ success() }}"
          steps:
            - name: "Build"
              run: |
                make
                make test
        "#);
    }

    #[test]
    fn a_users_text_is_not_evaluated() {
        let document = text("${{ secrets.TOKEN }}").document();
        assert_snapshot!(document, @r#""${{ '${{' }} secrets.TOKEN }}""#);
    }

    #[test]
    fn a_literal_ends_neither_its_string_nor_its_expression() {
        assert_eq!(literal("it's"), "'it''s'");
        assert_eq!(literal("a }} b"), r#"fromJSON('"a \u007d\u007d b"')"#);
    }

    #[test]
    fn a_script_with_a_control_character_is_quoted() {
        assert_snapshot!(Yaml::Script("a\tb\nc".into()).document(), @r#""a\u0009b\u000ac""#);
    }

    proptest::proptest! {
        #![proptest_config(crate::model::seeded())]

        #[test]
        fn a_parser_reads_any_quoted_string_back(characters: Vec<char>) {
            let value = String::from_iter(characters);
            let document = Yaml::Quoted(value.clone()).document();
            assert_eq!(serde_norway::from_str::<String>(&document).unwrap(), value);
        }
    }
}
