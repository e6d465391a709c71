//! Workflow commands, which are lines of the log that GitHub's runner acts on.

use crate::model::Digest;

pub fn is_github_actions() -> bool {
    std::env::var("GITHUB_ACTIONS").is_ok_and(|value| value == "true")
}

/// Escapes the data that follows a command's name.
pub fn escape(data: &str) -> String {
    data.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

/// Keeps the runner from taking a tool's output for commands.
pub fn disable_commands_in(text: &str) -> String {
    let looks_like_command = text.contains("##[")
        || text.split(['\n', '\r']).any(|line| line.trim_start().starts_with("::"));
    if !looks_like_command {
        return text.into();
    }
    // No text can hold its own digest, so none can turn commands back on early.
    let token = Digest::of(text);
    format!("::stop-commands::{token}\n{text}\n::{token}::")
}

/// Folds text away under a title.
pub fn group(title: &str, text: &str) -> String {
    format!("::group::{}\n{}\n::endgroup::", escape(title), disable_commands_in(text))
}
