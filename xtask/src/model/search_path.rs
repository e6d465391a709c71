//! Showing a search path such as PATH without all its folders.

use super::variable;

const LEFT_OUT: &str = "...";

fn is_search_path(name: &str) -> bool {
    name.ends_with("PATH")
}

/// If the word sets a search path to our own with more around it, returns the variable's name and
/// the text on both sides of its present value.
pub fn around_inherited(word: &str) -> Option<(&str, &str, &str)> {
    let (name, value) = word.split_once('=').filter(|(name, _)| is_search_path(name))?;
    let is_name = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let inherited = variable(name).filter(|inherited| is_name && inherited.contains(':'))?;
    let start = format!(":{value}:").find(&format!(":{inherited}:"))? + name.len() + 1;
    Some((name, &word[..start], &word[start + inherited.len()..]))
}

/// Returns two values of a variable, without the folders that both start or end with.
pub fn difference(name: &str, old: &str, new: &str) -> [String; 2] {
    if !is_search_path(name) {
        return [old.into(), new.into()];
    }
    let [old, new] = [old, new].map(|value| Vec::from_iter(value.split(':')));
    let start = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let pairs_from_the_end = old[start..].iter().rev().zip(new[start..].iter().rev());
    let end = pairs_from_the_end.take_while(|(a, b)| a == b).count();
    [old, new].map(|mut folders| {
        folders.splice(folders.len() - end.., (end > 0).then_some(LEFT_OUT));
        folders.splice(..start, (start > 0).then_some(LEFT_OUT));
        folders.join(":")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_folders_that_differ_are_left() {
        assert_eq!(difference("env.PATH", "/a:/b:/c", "/a:/x:/b:/c"), ["...:...", "...:/x:..."]);
        assert_eq!(difference("env.CPATH", "/a", "/b"), ["/a", "/b"]);
        assert_eq!(difference("env.PATH", "/a:/a", "/a"), ["...:/a", "..."]);
        assert_eq!(difference("env.OPTIONS", "a:b", "a:c"), ["a:b", "a:c"]);
    }
}
