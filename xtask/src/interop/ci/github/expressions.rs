//! GitHub's `${{ }}`: writing expressions, and keeping users' text from being one.

use crate::interop::ci::yaml::Yaml;

/// Makes a string in which GitHub evaluates nothing.
pub fn text(value: &str) -> Yaml {
    Yaml::Quoted(inert(value))
}

pub fn expression(source: &str) -> Yaml {
    Yaml::Quoted(format!("${{{{ {source} }}}}"))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_users_text_is_not_evaluated() {
        assert_eq!(inert("${{ secrets.TOKEN }}"), "${{ '${{' }} secrets.TOKEN }}");
    }

    #[test]
    fn a_literal_ends_neither_its_string_nor_its_expression() {
        assert_eq!(literal("it's"), "'it''s'");
        assert_eq!(literal("a }} b"), r#"fromJSON('"a \u007d\u007d b"')"#);
    }
}
