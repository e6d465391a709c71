//! YAML for GitHub, in which users' text stays text.

use std::fmt::Write;

pub enum Yaml {
    /// Written as it is: a number, a boolean or an expression of ours.
    Raw(String),
    /// A string, in which GitHub will evaluate any `${{ }}`.
    Quoted(String),
    Script(String),
    List(Vec<Yaml>),
    Map(Vec<(String, Yaml)>),
}

pub fn raw(value: impl ToString) -> Yaml {
    Yaml::Raw(value.to_string())
}

pub fn text(value: &str) -> Yaml {
    Yaml::Quoted(inert(value))
}

/// For places where GitHub evaluates nothing, such as filters.
pub fn patterns(items: &[String]) -> Yaml {
    Yaml::List(items.iter().cloned().map(Yaml::Quoted).collect())
}

/// Text that comes out of GitHub's evaluation as it is now.
pub fn inert(text: &str) -> String {
    text.replace("${{", "${{ '${{' }}")
}

/// A string inside an expression. Braces, which would seem to end that, go as JSON's escapes.
pub fn literal(text: &str) -> String {
    if text.contains(['{', '}']) {
        from_json(&text.into())
    } else {
        format!("'{}'", text.replace('\'', "''"))
    }
}

/// A string or a list of them, inside an expression.
pub fn from_json(value: &serde_json::Value) -> String {
    format!(
        "fromJSON({})",
        literal(&value.to_string().replace('{', r"\u007b").replace('}', r"\u007d"))
    )
}

pub fn map<const N: usize>(rows: [(&str, Yaml); N]) -> Yaml {
    Yaml::Map(rows.into_iter().map(|(key, value)| (key.into(), value)).collect())
}

/// YAML would take these for line ends, or refuse them.
fn needs_escape(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn quote(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if needs_escape(c) => format!("\\u{:04x}", c as u32),
        _ => c.into(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

impl Yaml {
    /// Adds a row to a map, if there is a value.
    pub fn with(mut self, key: &str, value: impl Into<Option<Yaml>>) -> Self {
        if let (Self::Map(rows), Some(value)) = (&mut self, value.into()) {
            rows.push((key.into(), value));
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
        let mut out = String::new();
        self.write(&mut out, 0);
        format!("{}\n", out.trim_start())
    }

    /// Continues the line of a key or a dash.
    fn write(&self, out: &mut String, depth: usize) {
        let margin = "  ".repeat(depth);
        let _ = match self {
            Self::Raw(value) => write!(out, " {value}"),
            Self::Script(lines) if !lines.contains(|c| c != '\n' && needs_escape(c)) => {
                out.push_str(" |");
                lines.lines().try_for_each(|line| write!(out, "\n{margin}{line}"))
            }
            Self::Quoted(value) | Self::Script(value) => write!(out, " {}", quote(value)),
            Self::List(items) => items.iter().try_for_each(|item| {
                let mut written = String::new();
                item.write(&mut written, depth + 1);
                write!(out, "\n{margin}- {}", written.trim_start())
            }),
            Self::Map(rows) => rows.iter().try_for_each(|(key, value)| {
                write!(out, "\n{margin}{key}:").map(|()| value.write(out, depth + 1))
            }),
        };
    }
}
