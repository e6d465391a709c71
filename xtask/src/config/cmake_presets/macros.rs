//! CMake's macros, such as `${sourceDir}` and `$env{NAME}`.

use super::document::{Fields, Preset};
use crate::model::{Error, Result};
use camino::Utf8Path;
use std::{cell::Cell, fmt};

// These limits end a circle of variables, and a chain that doubles at each link.
const MAX_DEPTH: usize = 64;
const MAX_EXPANSIONS: usize = 100_000;
const MAX_LENGTH: usize = 1 << 20;

pub const SEE_THE_MANUAL: &str = "see `cmake --help-manual cmake-presets`";

/// The part of a macro between `$` and `{`.
#[derive(Clone, Copy)]
enum Namespace {
    Plain,
    Env,
    ParentEnv,
    Vendor,
}

impl Namespace {
    const ALL: [Self; 4] = [Self::Plain, Self::Env, Self::ParentEnv, Self::Vendor];

    fn opening(self) -> &'static str {
        match self {
            Self::Plain => "{",
            Self::Env => "env{",
            Self::ParentEnv => "penv{",
            Self::Vendor => "vendor{",
        }
    }
}

#[derive(Clone, Copy)]
struct Macro<'a> {
    namespace: Namespace,
    name: &'a str,
}

impl fmt::Display for Macro<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "${}{}}}", self.namespace.opening(), self.name)
    }
}

/// What the macros stand for in one file or preset.
pub struct Macros<'a> {
    source: &'a Utf8Path,
    folder: &'a Utf8Path,
    preset: Option<&'a Fields>,
    expansions: Cell<usize>,
}

impl<'a> Macros<'a> {
    pub fn of_file(source: &'a Utf8Path, folder: &'a Utf8Path) -> Self {
        Self { source, folder, preset: None, expansions: Cell::new(0) }
    }

    pub fn of_preset(source: &'a Utf8Path, preset: &'a Preset) -> Self {
        Self { preset: Some(&preset.fields), ..Self::of_file(source, &preset.folder) }
    }

    pub fn expand(&self, text: &str) -> Result<String> {
        self.expand_at_depth(text, 0)
    }

    fn expand_at_depth(&self, text: &str, depth: usize) -> Result<String> {
        let mut expanded = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once('$') {
            expanded.push_str(before);
            let opened = Namespace::ALL.into_iter().find(|it| after.starts_with(it.opening()));
            let Some(namespace) = opened else {
                // CMake takes the next character as it is too, so `$${a}` is no macro.
                let mut characters = after.chars();
                expanded.push('$');
                expanded.extend(characters.next());
                rest = characters.as_str();
                continue;
            };
            let inside = &after[namespace.opening().len()..];
            let Some((name, after_macro)) = inside.split_once('}') else {
                return Err(Error::input(format!("a macro in `{text}` is never closed"))
                    .help("add `}`, or write `${dollar}` for a `$`"));
            };
            let found = Macro { namespace, name };

            self.expansions.set(self.expansions.get() + 1);
            let is_endless = depth > MAX_DEPTH
                || self.expansions.get() > MAX_EXPANSIONS
                || expanded.len() > MAX_LENGTH;
            if is_endless {
                return Err(Error::input(format!("`{found}` expands without end"))
                    .help("for the inherited value, write `$penv{NAME}`"));
            }
            expanded.push_str(&self.value(found, depth)?);
            rest = after_macro;
        }
        Ok(expanded + rest)
    }

    fn value(&self, found: Macro, depth: usize) -> Result<String> {
        let unknown = |help| Error::input(format!("the macro `{found}` isn't known")).help(help);
        let value = match found.namespace {
            Namespace::Plain => self.plain_value(found.name),
            Namespace::Env => match self.presets_variable(found.name) {
                Some(own) => Some(self.expand_at_depth(own, depth + 1)?),
                None => inherited_variable(found.name),
            },
            Namespace::ParentEnv => inherited_variable(found.name),
            Namespace::Vendor => return Err(unknown("only its IDE can use this preset")),
        };
        value.ok_or_else(|| unknown(SEE_THE_MANUAL))
    }

    fn plain_value(&self, name: &str) -> Option<String> {
        Some(match name {
            "sourceDir" => self.source.to_string(),
            "sourceParentDir" => self.source.parent().unwrap_or(self.source).to_string(),
            "sourceDirName" => self.source.file_name().unwrap_or_default().into(),
            "fileDir" => self.folder.to_string(),
            "hostSystemName" => rustix::system::uname().sysname().to_string_lossy().into(),
            "dollar" => "$".into(),
            "pathListSep" => ":".into(),
            "presetName" => self.preset?.name.clone(),
            "generator" => self.preset?.generator.clone(),
            _ => return None,
        })
    }

    fn presets_variable(&self, name: &str) -> Option<&str> {
        self.preset?.environment.get(name)?.as_deref()
    }
}

/// A variable that isn't set is empty, but one with no name is a mistake.
fn inherited_variable(name: &str) -> Option<String> {
    if name.is_empty() {
        return None;
    }
    Some(std::env::var(name).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn expand(text: &str) -> Result<String> {
        let environment = json!({ "OUT": "${sourceDir}/${presetName}", "LOOP": "$env{LOOP}" });
        let preset = Preset::from_json(json!({ "name": "p", "environment": environment }));
        Macros::of_preset("/source".into(), &preset).expand(text)
    }

    #[test]
    fn a_presets_own_variable_is_expanded_in_turn() {
        assert_eq!(expand("$env{OUT}/bin").unwrap(), "/source/p/bin");
    }

    #[test]
    fn a_dollar_that_opens_no_macro_stays_with_what_follows() {
        assert_eq!(expand("$${sourceDir} $é $").unwrap(), "$${sourceDir} $é $");
    }

    #[test]
    fn a_variable_that_uses_itself_is_refused() {
        assert_eq!(expand("$env{LOOP}").unwrap_err().message, "`$env{LOOP}` expands without end");
    }
}
