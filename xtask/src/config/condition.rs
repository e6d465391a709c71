//! `when` and `unless`.

use super::{Manifest, Settings, substitute::Scope, tree::Node};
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

    /// `None` if it is missing, or not built yet.
    fn cxx_compiler(&self, settings: &Settings) -> Option<CompilerName>;
}

#[derive(Clone, Debug, Default)]
pub struct Guard {
    when: Option<Node>,
    unless: Option<Node>,
}

pub struct Situation<'a> {
    pub manifest: &'a Manifest,
    pub presets: &'a BTreeSet<String>,
    pub scope: Scope<'a>,
    pub os: &'a str,
    pub compiler: &'a dyn Fn() -> Result<Option<CompilerName>>,
}

pub enum Ruling {
    Applies,
    /// With the reason.
    LeftOut(String),
    /// It hangs on a compiler that can't be asked.
    Undecided(Error),
}

impl Guard {
    pub fn of(table: &Node) -> Self {
        Self { when: table.get("when").cloned(), unless: table.get("unless").cloned() }
    }

    pub fn asks_for_compiler(&self) -> bool {
        self.when.iter().chain(&self.unless).any(|condition| condition.get("compiler").is_some())
    }

    pub fn rule(&self, situation: &Situation) -> Result<Ruling> {
        let mut ruling = Ruling::Applies;
        for (word, condition, wanted) in
            [("when", &self.when, true), ("unless", &self.unless, false)]
        {
            let Some(condition) = condition else { continue };
            match situation.holds(condition)? {
                Some(holds) if holds == wanted => {}
                Some(_) => {
                    let verb = if wanted { "doesn't hold" } else { "holds" };
                    return Ok(Ruling::LeftOut(format!("`{word}` {verb} ({})", condition.origin)));
                }
                None => {
                    let error = Error::input(
                        "this condition can't be decided, as the C++ compiler isn't there to ask",
                    );
                    ruling = Ruling::Undecided(
                        error
                            .at(&condition.origin)
                            .help("install it, or test `preset` or `vars` instead"),
                    );
                }
            }
        }
        Ok(ruling)
    }
}

impl Situation<'_> {
    /// Every part is looked at, even after one fails, so that a misspelling shows on every machine.
    fn holds(&self, condition: &Node) -> Result<Option<bool>> {
        let any = |choices: &Node, matches: &dyn Fn(&str) -> Result<bool>| {
            choices.items().iter().try_fold(false, |found, choice| {
                let text = self.scope.expand(choice)?.to_string();
                Ok::<_, Error>(matches(&text).map_err(|error| error.at(&choice.origin))? || found)
            })
        };
        let mut holds = true;
        if let Some(systems) = condition.get("os") {
            holds &= any(systems, &|os| match SYSTEMS
                .iter()
                .find(|known| known.eq_ignore_ascii_case(os))
            {
                Some(known) => Ok(*known == self.os),
                None => Err(Error::unknown("operating system", os, SYSTEMS)),
            })?;
        }
        if let Some(presets) = condition.get("preset") {
            holds &= any(presets, &|name| {
                self.manifest.preset(name).map(|_| self.presets.contains(name))
            })?;
        }
        for (name, values) in condition.map("vars") {
            if !self.manifest.variables.contains(name) {
                return Err(
                    Error::unknown("variable", name, &self.manifest.variables).at(&values.origin)
                );
            }
            let value = self
                .scope
                .vars
                .get(name)
                .map(|node| self.scope.expand(node))
                .transpose()?
                .unwrap_or_default();
            holds &= any(values, &|wanted| Ok(wanted == value.to_string()))?;
        }
        if let Some(bounds) = condition.get("compiler") {
            let compiler = if holds { (self.compiler)()? } else { None };
            let matches = any(bounds, &|bound| compiler_matches(bound, compiler.as_ref()))?;
            return Ok(if holds { compiler.map(|_| matches) } else { Some(false) });
        }
        Ok(Some(holds))
    }
}

fn compiler_matches(bound: &str, compiler: Option<&CompilerName>) -> Result<bool> {
    let (family, comparison) = bound.split_at(bound.find(['<', '>', '=']).unwrap_or(bound.len()));
    let family = family.trim().to_lowercase();
    let Some(family) = FAMILIES.into_iter().find(|known| known.to_string() == family) else {
        let known = FAMILIES.map(|known| known.to_string());
        return Err(Error::unknown("compiler family", &family, known));
    };
    let number = comparison.trim_start_matches(['<', '>', '=']);
    let accepts: fn(Ordering) -> bool =
        match (&comparison[..comparison.len() - number.len()], Version::parse(number.trim())) {
            ("", _) => |_| true,
            (">=", Some(_)) => Ordering::is_ge,
            (">", Some(_)) => Ordering::is_gt,
            ("<=", Some(_)) => Ordering::is_le,
            ("<", Some(_)) => Ordering::is_lt,
            ("=" | "==", Some(_)) => Ordering::is_eq,
            _ => {
                return Err(Error::input(format!("`{bound}` is not a version bound"))
                    .help("write, for example, `clang>=14`"));
            }
        };
    let wanted = Version::parse(number.trim()).unwrap_or_default();
    Ok(compiler.is_some_and(|compiler| {
        compiler.family == family && accepts(compiler.version.compare(&wanted.0))
    }))
}
