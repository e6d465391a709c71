//! CMake's macros and conditions.

use super::files::Preset;
use crate::model::{Error, Result};
use camino::Utf8Path;
use serde_json::Value;
use std::cell::Cell;

/// They end a circle of variables, and a chain that doubles at each link.
const MAX_DEPTH: usize = 64;
const MAX_EXPANSIONS: usize = 100_000;
const MAX_LENGTH: usize = 1 << 20;

pub struct Macros<'a> {
    source: &'a Utf8Path,
    folder: &'a Utf8Path,
    preset: Option<&'a Preset>,
    expansions: Cell<usize>,
}

impl<'a> Macros<'a> {
    pub fn of_file(source: &'a Utf8Path, folder: &'a Utf8Path) -> Self {
        Self { source, folder, preset: None, expansions: Cell::new(0) }
    }

    pub fn of_preset(source: &'a Utf8Path, preset: &'a Preset) -> Self {
        Self { preset: Some(preset), ..Self::of_file(source, &preset.folder) }
    }

    pub fn expand(&self, text: &str) -> Result<String> {
        self.expand_within(text, 0)
    }

    fn expand_within(&self, text: &str, depth: usize) -> Result<String> {
        let (mut expanded, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once('$') {
            expanded.push_str(before);
            let opened = ["", "env", "penv", "vendor"]
                .into_iter()
                .find_map(|space| Some((space, after.strip_prefix(space)?.strip_prefix('{')?)));
            let Some((space, after)) = opened else {
                // CMake takes the next character as it is too, so `$${a}` is no macro.
                let taken = after.chars().next().map_or(0, char::len_utf8);
                expanded.extend(["$", &after[..taken]]);
                rest = &after[taken..];
                continue;
            };
            let unclosed = || {
                Error::input(format!("a macro in `{text}` is never closed"))
                    .help("add `}`, or write `${dollar}` for a `$`")
            };
            let (name, after) = after.split_once('}').ok_or_else(unclosed)?;
            self.expansions.set(self.expansions.get() + 1);
            if depth > MAX_DEPTH
                || self.expansions.get() > MAX_EXPANSIONS
                || expanded.len() > MAX_LENGTH
            {
                return Err(Error::input(format!("`${space}{{{name}}}` expands without end"))
                    .help("for the inherited value, write `$penv{NAME}`"));
            }
            expanded.push_str(&self.value(space, name, depth)?);
            rest = after;
        }
        Ok(expanded + rest)
    }

    fn value(&self, space: &str, name: &str, depth: usize) -> Result<String> {
        let fields = self.preset.map(|preset| &preset.fields);
        let own = fields.and_then(|fields| fields.environment.get(name)?.as_ref());
        Ok(match (space, name, fields) {
            ("env", _, _) if own.is_some() => {
                self.expand_within(own.map_or("", String::as_str), depth + 1)?
            }
            ("env" | "penv", _, _) if !name.is_empty() => std::env::var(name).unwrap_or_default(),
            ("", "sourceDir", _) => self.source.to_string(),
            ("", "sourceParentDir", _) => self.source.parent().unwrap_or(self.source).to_string(),
            ("", "sourceDirName", _) => self.source.file_name().unwrap_or_default().into(),
            ("", "fileDir", _) => self.folder.to_string(),
            ("", "hostSystemName", _) => rustix::system::uname().sysname().to_string_lossy().into(),
            ("", "dollar", _) => "$".into(),
            ("", "pathListSep", _) => ":".into(),
            ("", "presetName", Some(fields)) => fields.name.clone(),
            ("", "generator", Some(fields)) => fields.generator.clone(),
            _ => {
                let help = if space == "vendor" {
                    "only its IDE can use this preset"
                } else {
                    "see `cmake --help-manual cmake-presets`"
                };
                return Err(
                    Error::input(format!("the macro `${space}{{{name}}}` isn't known")).help(help)
                );
            }
        })
    }

    pub fn holds(&self, condition: &Value) -> Result<bool> {
        let wrong = || {
            Error::input(format!("the condition {condition} is not valid"))
                .help("see `cmake --help-manual cmake-presets`")
        };
        let text = |value: &Value| self.expand(value.as_str().ok_or_else(wrong)?);
        let list = |key: &str| condition[key].as_array().ok_or_else(wrong);
        // CMake stops at the first that decides, so a later one may be faulty.
        let any = |items: &[Value], test: &dyn Fn(&Value) -> Result<bool>| {
            items.iter().map(test).find(|result| !matches!(result, Ok(false))).unwrap_or(Ok(false))
        };
        let kind = match condition {
            Value::Null => return Ok(true),
            Value::Bool(holds) => return Ok(*holds),
            _ => condition["type"].as_str().ok_or_else(wrong)?,
        };
        let positive = match kind {
            "const" => condition["value"].as_bool().ok_or_else(wrong)?,
            "equals" | "notEquals" => text(&condition["lhs"])? == text(&condition["rhs"])?,
            "inList" | "notInList" => {
                any(list("list")?, &|item| Ok(text(item)? == text(&condition["string"])?))?
            }
            "matches" | "notMatches" => regex_lite::Regex::new(&text(&condition["regex"])?)
                .map_err(|_| wrong())?
                .is_match(&text(&condition["string"])?),
            "anyOf" => any(list("conditions")?, &|inner| self.holds(inner))?,
            "allOf" => !any(list("conditions")?, &|inner| self.holds(inner).map(|holds| !holds))?,
            "not" => self.holds(&condition["condition"])?,
            _ => return Err(wrong()),
        };
        Ok(positive != kind.starts_with("not"))
    }
}
