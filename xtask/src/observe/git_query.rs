//! A question that a build asks of git, such as `git describe --dirty`.
//!
//! To answer, git looks at every tracked file, and at its own files, which any `git fetch` changes.
//! So a project depends on the answer instead, and the question is asked again on each run.

use crate::{
    files,
    model::{Command, Digest, shell_join},
    process,
};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct GitQuery {
    pub folder: Utf8PathBuf,
    arguments: Vec<String>,
}

impl GitQuery {
    /// Returns nothing unless git is sure to change nothing when it runs with these arguments.
    pub fn recognise(cwd: &Utf8Path, mut arguments: &[String]) -> Option<Self> {
        let mut folder = cwd.to_owned();
        while let [option, path, rest @ ..] = arguments
            && option == "-C"
        {
            folder = files::normalize(&folder.join(path));
            arguments = rest;
        }
        let words: Vec<&str> = arguments.iter().map(String::as_str).collect();
        only_reads(&words).then(|| Self { folder, arguments: arguments.into() })
    }

    pub fn answer(&self) -> Option<Digest> {
        let command = Command::new(["git"]).args(&self.arguments).cwd(&self.folder);
        let answer = process::capture_regardless(&command.env("GIT_OPTIONAL_LOCKS", 0)).ok()?;
        Some(Digest::of_parts([answer.exit.to_string(), answer.stdout]))
    }
}

fn only_reads(words: &[&str]) -> bool {
    const QUESTIONS: [&str; 12] = [
        "describe",
        "diff",
        "diff-files",
        "diff-index",
        "for-each-ref",
        "log",
        "ls-files",
        "name-rev",
        "rev-list",
        "rev-parse",
        "show",
        "status",
    ];
    match words {
        ["--git-dir" | "--work-tree", _, rest @ ..] => only_reads(rest),
        [option, rest @ ..] if option.starts_with("--") => only_reads(rest),
        ["branch"] | ["branch", "--show-current"] | ["tag"] => true,
        ["tag", "--points-at" | "--list" | "-l", ..] => true,
        ["config", "--get", _] | ["remote", "get-url", _] | ["submodule", "status", ..] => true,
        ["symbolic-ref", options @ .., "HEAD"] => {
            options.iter().all(|option| ["--short", "-q", "--quiet"].contains(option))
        }
        [verb, rest @ ..] => {
            let uses_a_stream = |word: &&str| word.starts_with("--output") || *word == "--stdin";
            QUESTIONS.contains(verb) && !rest.iter().any(uses_a_stream)
        }
        [] => false,
    }
}

impl fmt::Display for GitQuery {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "git {}", shell_join(&self.arguments))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn recognise(line: &str) -> Option<GitQuery> {
        GitQuery::recognise("/src".into(), &Vec::from_iter(line.split(' ').map(String::from)))
    }

    #[test]
    fn a_question_is_asked_again_where_it_was_asked() {
        let query = recognise("-C ../other --no-pager describe --dirty").unwrap();
        assert_eq!(query.folder, "/other");
        assert_eq!(query.to_string(), "git --no-pager describe --dirty");
    }

    #[test]
    fn what_may_change_anything_is_never_run_again() {
        for line in [
            "submodule update --init",
            "tag v1",
            "branch new",
            "config user.name x",
            "symbolic-ref -d HEAD",
            "diff --output=x",
            "-c core.pager=x log",
            "--git-dir log fetch",
        ] {
            assert_eq!(recognise(line), None, "{line}");
        }
    }
}
