//! What a project's CMake files say of it, without running them.

use crate::{files, model::Version};
use camino::Utf8Path;
use regex_lite::Regex;
use std::collections::{BTreeMap, BTreeSet};

/// Other people's projects, whose needs are their own.
const BUNDLES: [&str; 12] = [
    "third_party",
    "third-party",
    "thirdparty",
    "3rdparty",
    "external",
    "externals",
    "extern",
    "vendor",
    "deps",
    "_deps",
    "tpl",
    "tpls",
];

#[derive(Default)]
pub struct Survey {
    /// In upper case. Those of `enable_language` may be optional.
    pub languages: BTreeSet<String>,
    pub optional_languages: BTreeSet<String>,
    /// By name in lower case.
    pub wanted: BTreeMap<String, Wish>,
    /// In lower case: the names of the `project()` calls in the tree.
    pub projects: BTreeSet<String>,
    /// As it is written.
    top_project: String,
    /// Switches that aren't plainly on by default.
    options: BTreeSet<String>,
}

#[derive(Default)]
pub struct Wish {
    pub version: Option<Version>,
    pub is_exact: bool,
    /// Required, and outside any `if`.
    pub is_certain: bool,
}

impl Survey {
    pub fn of(root: &Utf8Path) -> Self {
        let enter = |folder: &Utf8Path| {
            let name = folder.file_name().unwrap_or_default().to_lowercase();
            files::is_source_folder(folder)
                && !name.starts_with('.')
                && !BUNDLES.contains(&name.as_str())
        };
        let mut survey = Self::default();
        for file in files::walk(root, enter)
            .filter(|file| file.ends_with("CMakeLists.txt") || file.extension() == Some("cmake"))
        {
            let is_top = file == root.join("CMakeLists.txt");
            let mut depth = 0usize;
            for (command, arguments) in commands(&files::read_lossy(&file).unwrap_or_default()) {
                match command.as_str() {
                    "if" | "function" | "macro" => depth += 1,
                    "endif" | "endfunction" | "endmacro" => depth = depth.saturating_sub(1),
                    _ => survey.note(&command, &arguments, is_top, is_top && depth == 0),
                }
            }
        }
        let named = |option: &String| {
            ["${PROJECT_NAME}", "${CMAKE_PROJECT_NAME}"]
                .iter()
                .fold(option.clone(), |option, variable| {
                    option.replace(variable, &survey.top_project)
                })
        };
        Self { options: survey.options.iter().map(named).collect(), ..survey }
    }

    fn note(&mut self, command: &str, arguments: &[String], is_top: bool, always_runs: bool) {
        let Some((first, rest)) = arguments.split_first() else { return };
        let languages = |words: &[String]| {
            words
                .iter()
                .map(|word| word.to_uppercase())
                .filter(|word| ["C", "CXX", "CUDA", "HIP", "FORTRAN"].contains(&word.as_str()))
                .collect::<Vec<_>>()
        };
        let has = |word: &str| rest.iter().any(|argument| argument == word);
        match command {
            "project" => {
                self.projects.insert(first.to_lowercase());
                if is_top {
                    self.top_project.clone_from(first);
                    let named = languages(rest);
                    self.languages.extend(if named.is_empty() && !has("NONE") {
                        vec!["C".into(), "CXX".into()]
                    } else {
                        named
                    });
                }
            }
            "enable_language" if always_runs => self.languages.extend(languages(arguments)),
            "enable_language" => self.optional_languages.extend(languages(arguments)),
            "find_package" => {
                let wish = self.wanted.entry(first.to_lowercase()).or_default();
                let least =
                    rest.first().and_then(|range| Version::parse(range.split("...").next()?));
                wish.version = wish
                    .version
                    .take()
                    .into_iter()
                    .chain(least)
                    .max_by_key(|version| version.0.clone());
                wish.is_exact |= has("EXACT");
                wish.is_certain |= has("REQUIRED") && always_runs;
            }
            "option" => self.options.extend((!is_on(rest.get(1))).then(|| first.clone())),
            "set" if has("CACHE") && has("BOOL") && !has("FORCE") => {
                self.options.extend((!is_on(rest.first())).then(|| first.clone()))
            }
            _ => {}
        }
    }

    /// Such as `BUILD_TESTS` or, in the project Foo, `FOO_TESTS`; but not `FOO_BUILD_CUDA_TESTS` or
    /// `SKIP_TESTS`.
    pub fn test_options(&self) -> Vec<&String> {
        let is_for_tests = |option: &&String| {
            let lower = option.to_lowercase();
            let words: Vec<&str> = lower.split('_').filter(|word| *word != "unit").collect();
            let is_project = |words: &[&str]| {
                words.is_empty()
                    || self
                        .projects
                        .iter()
                        .any(|name| name.replace(['-', '_'], "") == words.concat())
            };
            match &words[..] {
                [.., "no" | "not" | "dont", _, _] => false,
                [.., "build" | "enable" | "with", "test" | "tests" | "testing"] => true,
                ["build" | "enable" | "with", name @ .., "test" | "tests" | "testing"]
                | [name @ .., "test" | "tests" | "testing"] => is_project(name),
                _ => false,
            }
        };
        self.options
            .iter()
            .filter(|option| option.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
            .filter(is_for_tests)
            .collect()
    }
}

fn is_on(default: Option<&String>) -> bool {
    default.is_some_and(|value| crate::driver::cmake::same_value(value, "ON"))
}

/// Each command in lower case, with its arguments unquoted.
fn commands(text: &str) -> Vec<(String, Vec<String>)> {
    let Ok(token) = Regex::new(
        r#"(?s)#\[=*\[.*?\]=*\]|#[^\n]*|\[=*\[.*?\]=*\]|"(?:[^"\\]|\\.)*"|[()]|[^\s()#"]+"#,
    ) else {
        return Vec::new();
    };
    let (mut commands, mut name, mut depth): (Vec<(String, Vec<String>)>, _, usize) =
        (Vec::new(), "", 0);
    for word in token
        .find_iter(text.trim_start_matches('\u{feff}'))
        .map(|found| found.as_str())
        .filter(|word| !word.starts_with('#'))
    {
        match (word, depth) {
            ("(", _) => {
                commands.extend((depth == 0).then(|| (name.to_lowercase(), Vec::new())));
                depth += 1;
            }
            (")", _) => depth = depth.saturating_sub(1),
            (_, 0) => name = word,
            _ => commands
                .last_mut()
                .into_iter()
                .for_each(|(_, arguments)| arguments.push(word.trim_matches('"').into())),
        }
    }
    commands
}
