//! Just enough of CMake's syntax to list the commands in a file.

use super::Version;

pub struct Call {
    /// The name is in lower case.
    pub command: String,
    /// The arguments have lost their quotes, and their variables are not expanded.
    pub arguments: Vec<String>,
}

pub fn calls(text: &str) -> Vec<Call> {
    let mut calls = Vec::new();
    let mut name = "";
    let mut depth = 0usize;
    let mut rest = text.trim_start_matches('\u{feff}').trim_ascii_start();
    while !rest.is_empty() {
        let (token, after) = rest.split_at(token_length(rest));
        rest = after.trim_ascii_start();
        match token {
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

/// Reads a version that is set in three variables: `NAME_MAJOR`, `NAME_MINOR` and `NAME_PATCH`.
pub fn version_set_in(text: &str, name: &str) -> Option<Version> {
    let calls = calls(text);
    let mut parts = Vec::new();
    for ending in ["MAJOR", "MINOR", "PATCH"] {
        let variable = format!("{name}_{ending}");
        let is_its_set =
            |call: &&Call| call.command == "set" && call.arguments.first() == Some(&variable);
        parts.push(calls.iter().find(is_its_set)?.arguments.get(1)?.parse().ok()?);
    }
    Some(Version(parts))
}

/// Returns a bracket argument, which nothing inside can end or escape.
pub fn quote(text: &str) -> String {
    let closed = format!("{text}]");
    let mut fence = String::new();
    while closed.contains(&format!("]{fence}]")) {
        fence.push('=');
    }
    format!("[{fence}[{text}]{fence}]")
}

/// A token is a comment, an argument of any kind, a name or a parenthesis.
fn token_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let end = match bytes[0] {
        b'(' | b')' => Some(1),
        b'#' => match bracket_length(&text[1..]) {
            Some(length) => Some(1 + length),
            None => memchr::memchr(b'\n', bytes),
        },
        b'"' => quoted_length(bytes),
        _ => bracket_length(text).or_else(|| {
            bytes.iter().position(|byte| byte.is_ascii_whitespace() || b"()#\"".contains(byte))
        }),
    };
    end.unwrap_or(text.len())
}

/// A bracket looks like `[==[ text ]==]`, with any number of equals signs.
fn bracket_length(text: &str) -> Option<usize> {
    let inside = text.strip_prefix('[')?;
    let after_signs = inside.trim_start_matches('=');
    after_signs.strip_prefix('[')?;
    let closing = format!("]{}]", &inside[..inside.len() - after_signs.len()]);
    Some(text.find(&closing)? + closing.len())
}

fn quoted_length(bytes: &[u8]) -> Option<usize> {
    let mut index = 1;
    loop {
        index += memchr::memchr2(b'"', b'\\', bytes.get(index..)?)?;
        if bytes[index] == b'"' {
            return Some(index + 1);
        }
        index += 2;
    }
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
