//! Just enough of CMake's syntax to list the commands in a file.

use regex_lite::Regex;

const TOKEN: &str = concat!(
    r"(?s)#\[=*\[.*?\]=*\]", // A bracket comment.
    r"|#[^\n]*",             // A line comment.
    r"|\[=*\[.*?\]=*\]",     // A bracket argument.
    r#"|"(?:[^"\\]|\\.)*""#, // A quoted argument.
    r"|[()]",                // A parenthesis.
    r#"|[^\s()#"]+"#,        // A name, or an unquoted argument.
);

pub struct Call {
    /// The name is in lower case.
    pub command: String,
    /// The arguments have lost their quotes, and their variables are not expanded.
    pub arguments: Vec<String>,
}

pub fn calls(text: &str) -> Vec<Call> {
    let Ok(tokens) = Regex::new(TOKEN) else { return Vec::new() };
    let mut calls = Vec::new();
    let mut name = "";
    let mut depth = 0usize;
    for token in tokens.find_iter(text.trim_start_matches('\u{feff}')) {
        match token.as_str() {
            comment if comment.starts_with('#') => {}
            "(" => {
                if depth == 0 {
                    calls.push(Call { command: name.to_lowercase(), arguments: Vec::new() });
                }
                depth += 1;
            }
            ")" => depth = depth.saturating_sub(1),
            word if depth == 0 => name = word,
            word => {
                if let Some(call) = calls.last_mut() {
                    call.arguments.push(word.trim_matches('"').into());
                }
            }
        }
    }
    calls
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    fn parse(text: &str) -> String {
        let calls = super::calls(text);
        calls.iter().map(|call| format!("{} {:?}\n", call.command, call.arguments)).collect()
    }

    #[test]
    fn comments_hold_no_calls() {
        let text = "# a(1)\n#[=[ b(2)\nc(3) ]=]\nPROJECT (demo # d(4)\n CXX)";
        assert_snapshot!(parse(text), @r#"project ["demo", "CXX"]"#);
    }

    #[test]
    fn parentheses_inside_a_call_do_not_end_it() {
        assert_snapshot!(parse("if((A OR B) AND C)\nmessage(\"a) # b\")"), @r#"
        if ["A", "OR", "B", "AND", "C"]
        message ["a) # b"]
        "#);
    }

    #[test]
    fn a_byte_order_mark_is_no_part_of_the_first_name() {
        assert_snapshot!(parse("\u{feff}project(demo)"), @r#"project ["demo"]"#);
    }
}
