//! Values that must never be stored, shared or shown.
//!
//! A secret is recognised once, by the name that it is given, and from then on by its value. So it
//! stays hidden wherever it is copied to: another option, a flag, a URL or a test's output.

use super::{
    command::{Command, shell_quote},
    digest::Digest,
    search_path,
};
use std::{
    cmp::Reverse,
    path::Path,
    sync::{Arc, PoisonError, RwLock},
};

/// Hiding a shorter value would garble ordinary text, and it would be no secret anyway.
const SHORTEST: usize = 6;
const MASK: &str = "***";

/// Clones share what they have learnt.
#[derive(Clone, Debug, Default)]
pub struct Secrets(Arc<RwLock<Vec<Secret>>>);

#[derive(Debug)]
struct Secret {
    /// A pasted command takes the value from the variable of this name.
    variable: String,
    value: String,
}

enum Piece<'a> {
    Plain(&'a str),
    Hidden(&'a Secret),
}

impl Secrets {
    /// Says whether a variable or an option of this name is meant to hold a secret.
    pub fn is_named_as_one(name: &str) -> bool {
        let name = as_variable(name);
        let words: Vec<&str> = name.split('_').collect();
        let is_secret_word = |word: &&str| {
            ["TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY"]
                .iter()
                .any(|ending| word.ends_with(ending))
        };
        match words.as_slice() {
            // Such a name says where a secret is kept, which is itself none.
            [.., "FILE" | "PATH" | "DIR" | "URL" | "NAME"] => false,
            [_, .., "KEY"] => true,
            _ => words.iter().any(is_secret_word),
        }
    }

    /// Takes note of a variable or an option, whose name or contents may show a secret.
    pub fn learn(&self, name: &str, value: &str) {
        if Self::is_named_as_one(name) {
            self.add(name, value);
        }
        self.learn_from_text(value);
    }

    /// Takes note of the secrets in words such as `-DAPI_TOKEN=x` and `https://user:x@host`.
    pub fn learn_from_text(&self, text: &str) {
        for word in text.split_whitespace() {
            if let Some(password) = password_in_url(word) {
                self.add("URL_PASSWORD", password);
            }
            for part in word.split(['?', '&']) {
                if let Some((name, value)) = part.split_once('=') {
                    let name = name.strip_prefix("-D").unwrap_or(name).trim_start_matches('-');
                    // A CMake option may have its type after a colon.
                    let name = name.split(':').next().unwrap_or(name);
                    if Self::is_named_as_one(name) {
                        self.add(name, value.trim_matches(['"', '\'']));
                    }
                }
            }
        }
    }

    fn add(&self, name: &str, value: &str) {
        // A key's file isn't the key, and `${...}` is a value that has yet to be filled in.
        if (value.starts_with('/') && Path::new(value).exists()) || value.contains("${") {
            return;
        }
        // Output is read by the line, and flags reach a command quoted for a shell.
        let quoted = shell_quote(value);
        let forms = [value, quoted.trim_matches(['\'', '"'])].into_iter().chain(value.lines());

        let mut known = self.0.write().unwrap_or_else(PoisonError::into_inner);
        for form in forms.map(str::trim) {
            if form.len() >= SHORTEST && known.iter().all(|secret| secret.value != form) {
                known.push(Secret { variable: as_variable(name), value: form.into() });
            }
        }
        // Where one secret starts another, the longer must be found first.
        known.sort_by_key(|secret| Reverse(secret.value.len()));
    }

    /// Returns the text as it may be shown.
    pub fn hide(&self, text: &str) -> String {
        self.rewrite(text, str::to_owned, |_| MASK.into())
    }

    /// Does the same and keeps the length, for text in which places are known by their offsets.
    pub fn blot(&self, text: &str) -> String {
        self.rewrite(text, str::to_owned, |secret| "*".repeat(secret.value.len()))
    }

    /// Returns the text as it may be stored. It still changes when a secret in it does.
    pub fn fingerprint(&self, text: &str) -> String {
        self.rewrite(text, str::to_owned, |secret| fingerprint(&secret.value))
    }

    /// Returns the command as a line for a shell, which takes each secret from a variable, as it
    /// does the inherited part of a search path.
    pub fn command_line(&self, command: &Command) -> String {
        command.to_shell(|word| match search_path::around_inherited(word) {
            Some((name, before, after)) => {
                let after = if after.is_empty() { String::new() } else { self.quote(after) };
                format!("{}\"${name}\"{after}", self.quote(before))
            }
            None => self.quote(word),
        })
    }

    fn quote(&self, word: &str) -> String {
        if word.is_empty() {
            return shell_quote(word).into();
        }
        let plain = |text: &str| shell_quote(text).into_owned();
        self.rewrite(word, plain, |secret| format!("\"${{{}:?}}\"", secret.variable))
    }

    /// Returns the name of a secret that these bytes hold.
    pub fn find_in(&self, bytes: &[u8]) -> Option<String> {
        let known = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let is_there =
            |secret: &&Secret| memchr::memmem::find(bytes, secret.value.as_bytes()).is_some();
        known.iter().find(is_there).map(|secret| secret.variable.clone())
    }

    pub fn is_empty(&self) -> bool {
        self.0.read().unwrap_or_else(PoisonError::into_inner).is_empty()
    }

    fn rewrite(
        &self,
        text: &str,
        plain: impl Fn(&str) -> String,
        hidden: impl Fn(&Secret) -> String,
    ) -> String {
        let known = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let mut rewritten = String::new();
        for piece in split(text, &known) {
            rewritten += &match piece {
                Piece::Plain(text) => plain(text),
                Piece::Hidden(secret) => hidden(secret),
            };
        }
        rewritten
    }
}

fn split<'a>(text: &'a str, secrets: &'a [Secret]) -> Vec<Piece<'a>> {
    let Some((secret, shorter)) = secrets.split_first() else {
        return if text.is_empty() { Vec::new() } else { vec![Piece::Plain(text)] };
    };
    let mut pieces = Vec::new();
    for (index, between) in text.split(&secret.value).enumerate() {
        if index > 0 {
            pieces.push(Piece::Hidden(secret));
        }
        pieces.extend(split(between, shorter));
    }
    pieces
}

/// A stored value that holds this stands for a secret.
pub const FINGERPRINT_START: &str = "(hidden: ";

pub fn fingerprint(value: &str) -> String {
    format!("{FINGERPRINT_START}{})", Digest::of(value).short())
}

pub fn password_in_url(text: &str) -> Option<&str> {
    let (_, rest) = text.split_once("://")?;
    let authority = rest.split('/').next()?;
    let (user_and_password, _) = authority.rsplit_once('@')?;
    Some(user_and_password.split_once(':')?.1)
}

fn as_variable(name: &str) -> String {
    name.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn knowing(name: &str, value: &str) -> Secrets {
        let secrets = Secrets::default();
        secrets.learn(name, value);
        secrets
    }

    #[test]
    fn a_name_shows_a_secret_only_by_a_whole_word_or_its_ending() {
        for name in ["GH_TOKEN", "PGPASSWORD", "api-key", "AWS_SECRET_ACCESS_KEY", "token_ci"] {
            assert!(Secrets::is_named_as_one(name), "{name}");
        }
        for name in ["USE_TOKENIZER", "MAX_TOKENS", "TOKEN_FILE", "GIT_CONFIG_KEY_0", "KEY"] {
            assert!(!Secrets::is_named_as_one(name), "{name}");
        }
    }

    #[test]
    fn a_secret_is_found_inside_flags_and_urls() {
        for text in [
            "-O2 -DAPI_TOKEN=made-up",
            "-DAPI_TOKEN:STRING=\"made-up\"",
            "--password=made-up",
            "https://user:made-up@example.org/x",
            "https://example.org/x?a=1&private_token=made-up",
        ] {
            assert_eq!(knowing("FLAGS", text).hide("it is made-up."), "it is ***.", "{text}");
        }
    }

    #[test]
    fn a_switch_and_the_path_of_a_key_are_no_secrets() {
        assert!(knowing("USE_TOKEN", "false").is_empty());
        assert!(knowing("SSH_KEY", env!("CARGO_MANIFEST_DIR")).is_empty());
    }

    #[test]
    fn each_line_of_a_secret_is_hidden_by_itself() {
        assert_eq!(knowing("SSH_KEY", "first line\nsecond line\n").hide("> second line"), "> ***");
    }

    #[test]
    fn a_secret_that_starts_another_leaves_none_of_it() {
        let secrets = knowing("A_TOKEN", "made-up");
        secrets.learn("B_TOKEN", "made-up-too");
        assert_eq!(secrets.hide("made-up-too made-up"), "*** ***");
    }

    #[test]
    fn a_quoted_word_takes_its_secret_from_a_variable() {
        let secrets = knowing("api-token", "made up");
        assert_eq!(secrets.quote("-DX=a made up!"), r#"'-DX=a '"${API_TOKEN:?}"'!'"#);
        assert_eq!(secrets.quote(""), "''");
    }
}
