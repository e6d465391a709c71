//! Deciding `when` and `unless`.

use super::{guard::Guard, manifest::Manifest, settings::Settings, substitute::Scope, view::View};
use crate::model::{CompilerFamily, Error, Result, Version};
use std::{cmp::Ordering, collections::BTreeSet};

const SYSTEMS: [&str; 2] = ["linux", "macos"];
const FAMILIES: [CompilerFamily; 5] = [
    CompilerFamily::Gcc,
    CompilerFamily::Clang,
    CompilerFamily::AppleClang,
    CompilerFamily::Intel,
    CompilerFamily::Nvhpc,
];

#[derive(Clone, Debug)]
pub struct CompilerName {
    pub family: CompilerFamily,
    pub version: Version,
}

/// What conditions ask of the machine.
pub trait Machine {
    fn os(&self) -> &str {
        std::env::consts::OS
    }

    /// Returns `None` if the compiler is missing, or not built yet.
    fn cxx_compiler(&self, settings: &Settings) -> Option<CompilerName>;
}

/// All that a condition can ask about.
pub struct Context<'a> {
    pub manifest: &'a Manifest,
    pub presets: &'a BTreeSet<String>,
    pub scope: Scope<'a>,
    pub os: &'a str,
    /// This may start a process, so it is called only if the answer matters.
    pub compiler: &'a dyn Fn() -> Result<Option<CompilerName>>,
}

pub enum Decision {
    Applies,
    Skipped {
        reason: String,
    },
    /// The answer depends on a compiler that can't be asked.
    Undecided(Error),
}

impl Context<'_> {
    pub fn decide(&self, guard: &Guard) -> Result<Decision> {
        let mut decision = Decision::Applies;
        if let Some(when) = guard.when() {
            match self.holds(when)? {
                Some(true) => {}
                Some(false) => return Ok(skipped("`when` doesn't hold", when)),
                None => decision = undecided(when),
            }
        }
        if let Some(unless) = guard.unless() {
            match self.holds(unless)? {
                Some(true) => return Ok(skipped("`unless` holds", unless)),
                Some(false) => {}
                None => decision = undecided(unless),
            }
        }
        Ok(decision)
    }

    /// Returns `None` if the answer depends on a missing compiler. Every part is looked at, even
    /// after one fails, so that a misspelling shows on every machine.
    fn holds(&self, condition: View) -> Result<Option<bool>> {
        let mut holds = true;
        if let Some(systems) = condition.get("os") {
            holds &= self.any_matches(systems, |os| self.is_os(os))?;
        }
        if let Some(presets) = condition.get("preset") {
            holds &= self.any_matches(presets, |name| self.has_preset(name))?;
        }
        for (name, choices) in condition.entries("vars") {
            let value = self.variable(name).map_err(|error| error.at(choices.origin()))?;
            holds &= self.any_matches(choices, |choice| Ok(choice == value))?;
        }

        let Some(bounds) = condition.get("compiler") else { return Ok(Some(holds)) };
        let compiler = if holds { (self.compiler)()? } else { None };
        let matches = self.any_matches(bounds, |bound| {
            let bound = CompilerBound::parse(bound)?;
            Ok(compiler.as_ref().is_some_and(|compiler| bound.accepts(compiler)))
        })?;
        if holds && compiler.is_none() {
            return Ok(None);
        }
        Ok(Some(holds && matches))
    }

    fn any_matches(&self, choices: View, matches: impl Fn(&str) -> Result<bool>) -> Result<bool> {
        let mut found = false;
        for choice in choices.node.items() {
            let text = self.scope.expand(choice)?.to_string();
            found |= matches(&text).map_err(|error| error.at(&choice.origin))?;
        }
        Ok(found)
    }

    fn is_os(&self, os: &str) -> Result<bool> {
        match SYSTEMS.into_iter().find(|known| known.eq_ignore_ascii_case(os)) {
            Some(known) => Ok(known == self.os),
            None => Err(Error::unknown("operating system", os, SYSTEMS)),
        }
    }

    fn has_preset(&self, name: &str) -> Result<bool> {
        // This refuses a name that no preset has.
        self.manifest.preset(name)?;
        Ok(self.presets.contains(name))
    }

    /// A variable that only presets outside this variant declare is empty.
    fn variable(&self, name: &str) -> Result<String> {
        if !self.manifest.variables.contains(name) {
            return Err(Error::unknown("variable", name, &self.manifest.variables));
        }
        match self.scope.vars.get(name) {
            Some(value) => Ok(self.scope.expand(value)?.to_string()),
            None => Ok(String::new()),
        }
    }
}

fn skipped(why: &str, condition: View) -> Decision {
    Decision::Skipped { reason: format!("{why} ({})", condition.origin()) }
}

fn undecided(condition: View) -> Decision {
    Decision::Undecided(
        Error::input("this condition can't be decided, as the C++ compiler isn't there to ask")
            .at(condition.origin())
            .help("install it, or test `preset` or `vars` instead"),
    )
}

/// A family with an optional bound on its version, such as `clang>=14`.
struct CompilerBound {
    family: CompilerFamily,
    version: Version,
    /// This is given how a compiler's version compares with `version`.
    is_within: fn(Ordering) -> bool,
}

impl CompilerBound {
    fn parse(text: &str) -> Result<Self> {
        const SIGNS: [char; 3] = ['<', '>', '='];
        let (family, comparison) = text.split_at(text.find(SIGNS).unwrap_or(text.len()));
        let family = parse_family(family)?;
        if comparison.is_empty() {
            return Ok(Self { family, version: Version::default(), is_within: |_| true });
        }

        let invalid = || {
            Error::input(format!("`{text}` is not a version bound"))
                .help("write, for example, `clang>=14`")
        };
        let number = comparison.trim_start_matches(SIGNS);
        let operator = &comparison[..comparison.len() - number.len()];
        let is_within = match operator {
            ">=" => Ordering::is_ge,
            ">" => Ordering::is_gt,
            "<=" => Ordering::is_le,
            "<" => Ordering::is_lt,
            "=" | "==" => Ordering::is_eq,
            _ => return Err(invalid()),
        };
        let version = Version::parse(number.trim()).ok_or_else(invalid)?;
        Ok(Self { family, version, is_within })
    }

    fn accepts(&self, compiler: &CompilerName) -> bool {
        let ordering = compiler.version.compare(&self.version.0);
        compiler.family == self.family && (self.is_within)(ordering)
    }
}

fn parse_family(text: &str) -> Result<CompilerFamily> {
    let name = text.trim().to_lowercase();
    FAMILIES.into_iter().find(|known| known.to_string() == name).ok_or_else(|| {
        Error::unknown("compiler family", &name, FAMILIES.map(|known| known.to_string()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn accepts_clang_14_0_6(bound: &str) -> bool {
        let clang =
            CompilerName { family: CompilerFamily::Clang, version: Version(vec![14, 0, 6]) };
        CompilerBound::parse(bound).unwrap().accepts(&clang)
    }

    #[test]
    fn a_bound_compares_only_the_digits_that_it_has() {
        assert!(accepts_clang_14_0_6("clang = 14"));
        assert!(!accepts_clang_14_0_6("clang>14"));
        assert!(accepts_clang_14_0_6("clang>14.0.5"));
    }

    #[test]
    fn a_family_alone_accepts_any_version_of_it() {
        assert!(accepts_clang_14_0_6("Clang"));
        assert!(!accepts_clang_14_0_6("apple-clang"));
    }

    #[test]
    fn a_bound_needs_a_known_operator_and_a_number() {
        assert!(CompilerBound::parse("clang=>14").is_err());
        assert!(CompilerBound::parse("clang>=").is_err());
    }
}
