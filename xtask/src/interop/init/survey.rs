//! What a project's CMake files say of it, without running them.

use crate::model::cmake_syntax::{self, Call};
use crate::{
    driver::cmake,
    files,
    model::{Language, Version, Word},
};
use camino::Utf8Path;
use std::collections::{BTreeMap, BTreeSet};

/// These folders hold other people's projects, whose needs are their own.
const VENDOR_FOLDERS: [&str; 12] = [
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
    /// The top CMakeLists.txt names these languages, and enables them whatever the options are.
    required_languages: BTreeSet<Language>,
    /// An `enable_language` that may never run names these.
    optional_languages: BTreeSet<Language>,
    /// The `find_package` calls are merged by the package's name, in lower case.
    packages: BTreeMap<String, FindPackage>,
    /// These are the names of all `project()` calls in the tree, in lower case.
    projects: BTreeSet<String>,
    /// The top project's name keeps its case, since options may be named after it.
    top_project: String,
    /// These switches aren't plainly on by default.
    options_off: BTreeSet<String>,
}

/// What the `find_package` calls for one package ask for.
#[derive(Default)]
pub struct FindPackage {
    /// This is the highest version that any call names.
    pub version: Option<Version>,
    pub is_exact: bool,
    /// A call says `REQUIRED`, and is sure to run.
    pub is_required: bool,
}

/// Where a call stands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    /// The call is in the top CMakeLists.txt and outside any block, so it is sure to run.
    Top,
    /// The call is in the top CMakeLists.txt, inside an `if`, a function or a macro.
    TopBlock,
    OtherFile,
}

impl Survey {
    pub fn of(root: &Utf8Path) -> Self {
        let top_file = root.join("CMakeLists.txt");
        let mut survey = Self::default();
        for file in files::walk(root, is_own_source_folder) {
            if file.ends_with("CMakeLists.txt") || file.extension() == Some("cmake") {
                let scope = if file == top_file { Scope::Top } else { Scope::OtherFile };
                survey.add_file(&files::read_lossy(&file).unwrap_or_default(), scope);
            }
        }
        survey
    }

    /// Surveys a project whose only file is its top CMakeLists.txt.
    #[cfg(test)]
    pub fn of_text(text: &str) -> Self {
        let mut survey = Self::default();
        survey.add_file(text, Scope::Top);
        survey
    }

    pub fn requires_language(&self, language: Language) -> bool {
        self.required_languages.contains(&language)
    }

    pub fn may_use_language(&self, language: Language) -> bool {
        self.requires_language(language) || self.optional_languages.contains(&language)
    }

    /// The name must be in lower case.
    pub fn defines_project(&self, name: &str) -> bool {
        self.projects.contains(name)
    }

    /// Looks a package up by its name in lower case. What the tree defines itself, as a library
    /// does for its own examples, is no dependency.
    pub fn dependency(&self, name: &str) -> Option<&FindPackage> {
        if self.defines_project(name) { None } else { self.packages.get(name) }
    }

    /// Lists the options that turn the tests on and are off by default.
    pub fn test_options(&self) -> BTreeSet<String> {
        let expand = |option: &String| {
            option
                .replace("${PROJECT_NAME}", &self.top_project)
                .replace("${CMAKE_PROJECT_NAME}", &self.top_project)
        };
        self.options_off.iter().map(expand).filter(|option| self.enables_tests(option)).collect()
    }

    /// Accepts `BUILD_TESTS` or, in the project Foo, `FOO_TESTS`; but not `FOO_BUILD_CUDA_TESTS` or
    /// `SKIP_TESTS`.
    fn enables_tests(&self, option: &str) -> bool {
        if !option.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            return false;
        }
        let lower = option.to_lowercase();
        let words: Vec<&str> = lower.split('_').filter(|word| *word != "unit").collect();
        let [before @ .., "test" | "tests" | "testing"] = &words[..] else { return false };
        match before {
            [.., "no" | "not" | "dont", _] => false,
            [] | [.., "build" | "enable" | "with"] => true,
            ["build" | "enable" | "with", name @ ..] | name => {
                let name = name.concat();
                self.projects.iter().any(|project| project.replace(['-', '_'], "") == name)
            }
        }
    }

    fn add_file(&mut self, text: &str, file_scope: Scope) {
        let mut depth = 0usize;
        for call in cmake_syntax::calls(text) {
            match call.command.as_str() {
                "if" | "function" | "macro" => depth += 1,
                "endif" | "endfunction" | "endmacro" => depth = depth.saturating_sub(1),
                _ if file_scope == Scope::Top && depth > 0 => self.add_call(&call, Scope::TopBlock),
                _ => self.add_call(&call, file_scope),
            }
        }
    }

    fn add_call(&mut self, call: &Call, scope: Scope) {
        let Some((name, rest)) = call.arguments.split_first() else { return };
        let has = |keyword: &str| rest.iter().any(|argument| argument == keyword);
        match call.command.as_str() {
            "project" => {
                self.projects.insert(name.to_lowercase());
                if scope != Scope::OtherFile {
                    self.top_project.clone_from(name);
                    self.required_languages.extend(languages(rest));
                }
            }
            "enable_language" if scope == Scope::Top => {
                self.required_languages.extend(languages(&call.arguments));
            }
            "enable_language" => self.optional_languages.extend(languages(&call.arguments)),
            "find_package" => {
                let package = self.packages.entry(name.to_lowercase()).or_default();
                if let Some(version) = rest.first().and_then(|range| lower_bound(range))
                    && package.version.as_ref().is_none_or(|known| known.0 < version.0)
                {
                    package.version = Some(version);
                }
                package.is_exact |= has("EXACT");
                package.is_required |= has("REQUIRED") && scope == Scope::Top;
            }
            "option" => self.add_option(name, rest.get(1)),
            "set" if has("CACHE") && has("BOOL") && !has("FORCE") => {
                self.add_option(name, rest.first());
            }
            _ => {}
        }
    }

    fn add_option(&mut self, name: &str, default: Option<&String>) {
        let is_on = default.is_some_and(|value| cmake::same_value(value, "ON"));
        if !is_on {
            self.options_off.insert(name.into());
        }
    }
}

fn is_own_source_folder(folder: &Utf8Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_lowercase();
    files::is_source_folder(folder)
        && !name.starts_with('.')
        && !VENDOR_FOLDERS.contains(&name.as_str())
}

fn languages(arguments: &[String]) -> impl Iterator<Item = Language> {
    arguments.iter().filter_map(|argument| Language::from_word(argument))
}

/// Reads a version, or the start of a range such as `4.1...4.5`.
fn lower_bound(range: &str) -> Option<Version> {
    Version::parse(range.split("...").next()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn test_options(text: &str) -> Vec<String> {
        Survey::of_text(text).test_options().into_iter().collect()
    }

    #[test]
    fn options_for_all_tests_are_found() {
        let text = r#"project(Foo-Bar)
            option(BUILD_TESTS "" OFF)
            option(FOO_BAR_UNIT_TESTS "")
            set(WITH_FOOBAR_TESTING OFF CACHE BOOL "")"#;
        assert_eq!(
            test_options(text),
            ["BUILD_TESTS", "FOO_BAR_UNIT_TESTS", "WITH_FOOBAR_TESTING"]
        );
    }

    #[test]
    fn options_for_some_tests_or_against_them_are_left_alone() {
        let text = r#"project(Foo)
            option(FOO_BUILD_CUDA_TESTS "")
            option(SKIP_TESTS "")
            option(DONT_BUILD_TESTS "")"#;
        assert!(test_options(text).is_empty());
    }

    #[test]
    fn an_option_that_is_on_already_is_left_alone() {
        assert!(test_options(r#"option(BUILD_TESTS "" YES)"#).is_empty());
    }

    #[test]
    fn an_option_can_be_named_after_the_project() {
        assert_eq!(test_options(r#"project(Foo) option(${PROJECT_NAME}_TESTS "")"#), ["Foo_TESTS"]);
    }

    #[test]
    fn what_a_block_holds_is_optional() {
        let survey =
            Survey::of_text("if(X) find_package(MPI REQUIRED) enable_language(CUDA) endif()");
        assert!(!survey.dependency("mpi").unwrap().is_required);
        assert!(survey.may_use_language(Language::Cuda));
        assert!(!survey.requires_language(Language::Cuda));
    }

    #[test]
    fn the_highest_version_that_is_asked_for_counts() {
        let survey = Survey::of_text("find_package(Kokkos 4.10...5) find_package(Kokkos 4.2)");
        assert_eq!(survey.dependency("kokkos").unwrap().version, Version::parse("4.10"));
    }

    #[test]
    fn a_library_is_no_dependency_of_its_own_examples() {
        let survey = Survey::of_text("project(Kokkos) find_package(Kokkos)");
        assert!(survey.dependency("kokkos").is_none());
    }
}
