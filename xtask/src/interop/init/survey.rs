//! What a project's CMake files say of it, without running them.

use super::code::{Code, PlacedCall, Scope};
use crate::{
    driver::cmake,
    model::{Language, Version, Word},
};
use camino::Utf8Path;
use std::collections::{BTreeMap, BTreeSet};

/// The manifest has a place for each of these. The names are in lower case.
const KNOWN_PACKAGES: [&str; 7] =
    ["kokkos", "kokkoskernels", "adaptivecpp", "gtest", "mpi", "cuda", "cudatoolkit"];
/// These come with the compiler, or are on any machine that builds.
const EVERYDAY_PACKAGES: [&str; 8] =
    ["threads", "openmp", "git", "pkgconfig", "python", "python3", "pythoninterp", "perl"];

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
    /// The top CMakeLists.txt declares these with `option`.
    top_options: BTreeSet<String>,
    /// The project fetches these by itself. The names are in lower case.
    fetched: BTreeSet<String>,
    /// `find_package` is given these names, which we can't work out.
    computed_names: BTreeSet<String>,
}

/// What the `find_package` calls for one package ask for.
#[derive(Default)]
pub struct FindPackage {
    /// This is the name as the project spells it.
    pub name: String,
    /// A call gives its version through variables that we can't work out.
    pub computed_version: Option<String>,
    /// This is the highest version that any call names.
    pub version: Option<Version>,
    pub is_exact: bool,
    /// A call says `REQUIRED`, and is sure to run.
    pub is_required: bool,
}

impl Survey {
    pub fn of(root: &Utf8Path) -> Self {
        Self::of_code(&Code::of(root))
    }

    /// Surveys a project whose only file is its top CMakeLists.txt.
    #[cfg(test)]
    pub fn of_text(text: &str) -> Self {
        let mut code = Code::default();
        code.add_file(text, Scope::Top);
        Self::of_code(&code)
    }

    fn of_code(code: &Code) -> Self {
        let mut survey = Self::default();
        let finders = code.package_finders();
        for placed in &code.calls {
            let command = placed.call.command.as_str();
            if command == "find_package" {
                survey.add_find_package(code, placed, &finders);
            } else if finders.contains(command) {
                survey.add_call_of_finder(code, placed);
            } else {
                survey.add_call(placed);
            }
        }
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

    pub fn fetches(&self, name: &str) -> bool {
        self.fetched.iter().any(|fetched| fetched.contains(name))
    }

    /// Returns a sentence for each thing that the manifest leaves to the user.
    pub fn open_questions(&self) -> Vec<String> {
        let mut questions = Vec::new();
        let mut others = Vec::new();
        for (name, package) in self.packages.iter().filter(|it| !self.defines_project(it.0)) {
            if !KNOWN_PACKAGES.contains(&name.as_str()) {
                if !EVERYDAY_PACKAGES.contains(&name.as_str()) && !self.fetches(name) {
                    others.push(package.name.as_str());
                }
            } else if let Some(version) = &package.computed_version {
                let name = &package.name;
                questions.push(format!("check the version of {name}, which is given as {version}"));
            }
        }
        others.extend(self.computed_names.iter().map(String::as_str));
        if !others.is_empty() {
            questions.push(format!(
                "the project may also look for {}: install what you need, or make it a dependency",
                others.join(", ")
            ));
        }
        questions
    }

    /// Lists the options that turn the project's own tests on and are off by default.
    pub fn test_options(&self) -> BTreeSet<String> {
        let expand = |option: &String| {
            option
                .replace("${PROJECT_NAME}", &self.top_project)
                .replace("${CMAKE_PROJECT_NAME}", &self.top_project)
        };
        self.options_off.iter().map(expand).filter(|option| self.enables_tests(option)).collect()
    }

    /// Accepts `BUILD_TESTS` or, in the project Foo, `FOO_TESTS`; but not `FOO_BUILD_CUDA_TESTS`,
    /// `SKIP_TESTS` or `BENCHMARK_ENABLE_TESTING`.
    fn enables_tests(&self, option: &str) -> bool {
        if !option.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            return false;
        }
        let lower = option.to_lowercase();
        let words: Vec<&str> = lower.split('_').filter(|word| *word != "unit").collect();
        let [before @ .., "test" | "tests" | "testing"] = &words[..] else { return false };
        match before {
            [.., "no" | "not" | "dont", _] => false,
            [] | ["build" | "enable" | "with"] => true,
            [name @ .., "build" | "enable" | "with"] => {
                self.is_own_name(name) || self.starts_other_options(name, &lower)
            }
            ["build" | "enable" | "with", name @ ..] | name => self.is_own_name(name),
        }
    }

    fn is_own_name(&self, words: &[&str]) -> bool {
        let name = words.concat();
        self.projects.iter().any(|project| project.replace(['-', '_'], "") == name)
    }

    /// A project may start its options with a short form of its name.
    fn starts_other_options(&self, words: &[&str], option: &str) -> bool {
        let start = format!("{}_", words.join("_"));
        let mut declared = self.top_options.iter().map(|name| name.to_lowercase());
        !self.fetches(&words.concat())
            && !self.packages.contains_key(&words.concat())
            && declared.any(|other| other != option && other.starts_with(&start))
    }

    fn add_call(&mut self, PlacedCall { call, scope, .. }: &PlacedCall) {
        let Some((name, rest)) = call.arguments.split_first() else { return };
        let has = |keyword: &str| rest.iter().any(|argument| argument == keyword);
        match call.command.as_str() {
            "project" => {
                self.projects.insert(name.to_lowercase());
                if *scope != Scope::OtherFile {
                    self.top_project.clone_from(name);
                    self.required_languages.extend(languages(rest));
                }
            }
            "enable_language" if *scope == Scope::Top => {
                self.required_languages.extend(languages(&call.arguments));
            }
            "enable_language" => self.optional_languages.extend(languages(&call.arguments)),
            "fetchcontent_declare" | "externalproject_add" | "cpmaddpackage" => {
                let named = if name == "NAME" { rest.first() } else { Some(name) };
                self.fetched.extend(named.map(|name| name.to_lowercase()));
            }
            "option" => {
                if *scope != Scope::OtherFile {
                    self.top_options.insert(name.clone());
                }
                self.add_option(name, rest.get(1));
            }
            "set" if has("CACHE") && has("BOOL") && !has("FORCE") => {
                self.add_option(name, rest.first());
            }
            _ => {}
        }
    }

    fn add_find_package(&mut self, code: &Code, placed: &PlacedCall, finders: &BTreeSet<&str>) {
        let Some((name, rest)) = placed.call.arguments.split_first() else { return };
        match code.expand(name) {
            Some(name) => self.add_package(code, &name, rest, placed.scope),
            None if placed.inside.as_deref().is_some_and(|it| finders.contains(it)) => {}
            None => drop(self.computed_names.insert(name.clone())),
        }
    }

    /// A helper's own order of arguments is unknown, so the package is the one that we know, or
    /// else the first that is no keyword.
    fn add_call_of_finder(&mut self, code: &Code, placed: &PlacedCall) {
        let arguments = &placed.call.arguments;
        let is_known = |word: &String| KNOWN_PACKAGES.contains(&word.to_lowercase().as_str());
        let after_keyword = arguments.first().is_some_and(|it| it == "PACKAGE" || it == "NAME");
        let place = arguments.iter().take(2).position(is_known).unwrap_or(after_keyword.into());
        let Some(name) = arguments.get(place).and_then(|name| code.expand(name)) else { return };
        let mut rest = &arguments[place + 1..];
        if let Some(keyword) = rest.iter().position(|word| word == "VERSION") {
            rest = &rest[keyword + 1..];
        }
        self.add_package(code, &name, rest, placed.scope);
    }

    /// `rest` starts with the version, if there is one.
    fn add_package(&mut self, code: &Code, name: &str, rest: &[String], scope: Scope) {
        let has = |keyword: &str| rest.iter().any(|argument| argument == keyword);
        let package = self.packages.entry(name.to_lowercase()).or_default();
        package.name = name.into();
        package.is_exact |= has("EXACT");
        package.is_required |= has("REQUIRED") && scope == Scope::Top;
        let Some(first) = rest.first() else { return };
        let Some(range) = code.expand(first) else {
            if first.to_uppercase().contains("VER") {
                package.computed_version = Some(first.clone());
            }
            return;
        };
        if let Some(version) = lower_bound(&range)
            && package.version.as_ref().is_none_or(|known| known.0 < version.0)
        {
            package.version = Some(version);
        }
    }

    fn add_option(&mut self, name: &str, default: Option<&String>) {
        let is_on = default.is_some_and(|value| cmake::same_value(value, "ON"));
        if !is_on {
            self.options_off.insert(name.into());
        }
    }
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
    fn a_version_is_read_through_variables_that_have_one_value() {
        let survey = Survey::of_text(
            "set(MAJOR 5) set(LEAST ${MAJOR}.0.1 CACHE STRING \"\") find_package(Kokkos ${LEAST})",
        );
        assert_eq!(survey.dependency("kokkos").unwrap().version, Version::parse("5.0.1"));
        assert!(survey.open_questions().is_empty());
    }

    #[test]
    fn what_can_not_be_worked_out_is_said() {
        let survey = Survey::of_text(
            "set(VER 4) set(VER 5) find_package(Kokkos ${VER})
             find_package(FFTW) find_package(Threads) find_package(${name})",
        );
        insta::assert_snapshot!(survey.open_questions().join("\n"), @"
        check the version of Kokkos, which is given as ${VER}
        the project may also look for FFTW, ${name}: install what you need, or make it a dependency
        ");
    }

    #[test]
    fn packages_are_found_behind_helpers_of_helpers() {
        let survey = Survey::of_text(
            "macro(Look) find_package(${ARG_PACKAGE} ${ARG_VERSION}) endmacro()
             function(need name) look(PACKAGE ${name}) endfunction()
             function(unrelated) message(x) endfunction()
             Look(PACKAGE GTest VERSION 1.10) need(MPI) unrelated(Kokkos)",
        );
        assert_eq!(survey.dependency("gtest").unwrap().version, Version::parse("1.10"));
        assert!(survey.dependency("mpi").is_some() && survey.dependency("kokkos").is_none());
        assert!(survey.open_questions().is_empty());
    }

    #[test]
    fn a_third_partys_option_is_left_alone_but_not_one_with_a_short_name() {
        let text = r#"project(FooBar)
            option(FB_ENABLE_TESTS "") option(FB_WITH_DOCS "")
            set(BENCHMARK_ENABLE_TESTING OFF CACHE BOOL "")
            option(JSON_BUILD_TESTS "" OFF) option(JSON_INSTALL "" OFF)
            FetchContent_Declare(json)"#;
        assert_eq!(test_options(text), ["FB_ENABLE_TESTS"]);
    }

    #[test]
    fn a_library_is_no_dependency_of_its_own_examples() {
        let survey = Survey::of_text("project(Kokkos) find_package(Kokkos)");
        assert!(survey.dependency("kokkos").is_none());
    }
}
