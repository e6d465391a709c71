//! `${...}` in strings. What the manifest knows is filled in here; folders and the job count stay
//! as slots.

use super::tree::{Node, Table, Value};
use crate::model::{Error, Origin, Place, Result, Slot, Template, Word};
use camino::Utf8Path;
use std::{
    collections::BTreeSet,
    sync::atomic::{AtomicUsize, Ordering},
};

const NAMES: [&str; 10] = [
    "root",
    "variant",
    "build-type",
    "jobs",
    "source",
    "build",
    "prefix",
    "out",
    "vars.NAME",
    "env.NAME",
];

/// Variables may use variables. This limit ends a circle of them.
const MAX_DEPTH: usize = 16;
/// This limit ends a chain of variables that doubles at each link.
const MAX_EXPANSIONS: usize = 10_000;
/// Variables may bring this many bytes into all the strings that one command reads.
const MAX_EXPANDED_BYTES: usize = 256 << 20;

/// A scope holds what the names in `${...}` stand for.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub root: &'a Utf8Path,
    pub variant: &'a str,
    /// Only a package has a build type, and only once that has been read.
    pub build_type: Option<&'a str>,
    pub vars: &'a Table,
    pub packages: &'a BTreeSet<String>,
    pub expanded_bytes: &'a AtomicUsize,
}

impl Scope<'_> {
    pub fn expand(&self, node: &Node) -> Result<Template> {
        Expansion::new(self).expand(node.text(), &node.origin, 0)
    }

    /// Returns whether any text in a value uses `${env.NAME}`, itself or through a variable.
    pub fn reads_environment(&self, node: &Node) -> bool {
        match &node.value {
            Value::Bool(_) => false,
            Value::Text(text) => {
                let mut expansion = Expansion::new(self);
                // Whoever reads the value reports any mistake in it.
                let _ = expansion.expand(text, &node.origin, 0);
                expansion.has_read_environment
            }
            Value::Typed(_, inner) => self.reads_environment(inner),
            Value::List(items) => items.iter().any(|item| self.reads_environment(item)),
            Value::Table(table) => table.values().any(|value| self.reads_environment(value)),
        }
    }
}

/// The expansion of one string, with all the variables that it uses.
struct Expansion<'a> {
    scope: &'a Scope<'a>,
    variables_used: usize,
    has_read_environment: bool,
}

impl<'a> Expansion<'a> {
    fn new(scope: &'a Scope<'a>) -> Self {
        Self { scope, variables_used: 0, has_read_environment: false }
    }

    fn expand(&mut self, text: &str, origin: &Origin, depth: usize) -> Result<Template> {
        let mut template = Template::default();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once("${") {
            if let Some(before_escape) = before.strip_suffix('$') {
                template = template.then(before_escape).then("${");
                rest = after;
                continue;
            }
            let Some((name, after_brace)) = split_at_closing_brace(after) else {
                return Err(Error::input("`${` is never closed")
                    .at(origin)
                    .help("add `}`, or write `$${` for a literal `${`"));
            };
            let value = self.value(name, origin, depth).map_err(|error| error.at(origin))?;
            template = template.then(before).then(value);
            rest = after_brace;
        }
        Ok(template.then(rest))
    }

    fn value(&mut self, name: &str, origin: &Origin, depth: usize) -> Result<Template> {
        if let Some(reference) = name.strip_prefix("env.") {
            return self.environment_variable(reference, origin, depth);
        }
        if let Some(variable) = name.strip_prefix("vars.") {
            return self.variable(variable, depth);
        }
        match name {
            "root" => Ok(self.scope.root.as_str().into()),
            "variant" => Ok(self.scope.variant.into()),
            "jobs" => Ok(Slot::Jobs.into()),
            "out" => Ok(Slot::Out.into()),
            "build-type" => self.build_type(),
            _ => self.folder(name),
        }
    }

    fn build_type(&self) -> Result<Template> {
        match self.scope.build_type {
            Some(build_type) => Ok(build_type.into()),
            None => Err(Error::input("`${build-type}` is not known here")
                .help("it can be used in a package's other settings")),
        }
    }

    /// The reference is `NAME` or `NAME:-default`.
    fn environment_variable(
        &mut self,
        reference: &str,
        origin: &Origin,
        depth: usize,
    ) -> Result<Template> {
        self.has_read_environment = true;
        let name = reference.split(":-").next().unwrap_or_default();
        self.count_bytes(name, &std::env::var(name).unwrap_or_default())?;
        let Some((name, default)) = reference.split_once(":-") else {
            return required_environment_variable(reference);
        };
        if depth >= MAX_DEPTH {
            let message = format!("defaults nest more than {MAX_DEPTH} deep");
            return Err(Error::input(message).help("flatten them"));
        }
        match std::env::var(name) {
            Ok(value) if !value.is_empty() => Ok(value.into()),
            _ => self.expand(default, origin, depth + 1),
        }
    }

    fn variable(&mut self, name: &str, depth: usize) -> Result<Template> {
        self.variables_used += 1;
        if depth >= MAX_DEPTH || self.variables_used > MAX_EXPANSIONS {
            let help =
                format!("a variable can't use itself, or go more than {MAX_DEPTH} variables deep");
            let message = format!("the variable `{name}` expands without end");
            return Err(Error::input(message).help(help));
        }
        let vars = self.scope.vars;
        let node = vars.get(name).ok_or_else(|| Error::unknown("variable", name, vars.keys()))?;
        self.count_bytes(name, node.text())?;
        self.expand(node.text(), &node.origin, depth + 1)
    }

    fn count_bytes(&self, name: &str, value: &str) -> Result<()> {
        let before = self.scope.expanded_bytes.fetch_add(value.len(), Ordering::Relaxed);
        if before + value.len() <= MAX_EXPANDED_BYTES {
            return Ok(());
        }
        let limit = bytesize::ByteSize(MAX_EXPANDED_BYTES as u64);
        Err(Error::input(format!("`{name}` and the other variables expand to more than {limit}"))
            .help("put long text in a file, and pass its path"))
    }

    /// The name is a place such as `prefix`, or another package's such as `prefix.kokkos`.
    fn folder(&self, name: &str) -> Result<Template> {
        let (place, package) = match name.split_once('.') {
            Some((place, package)) => (place, Some(package)),
            None => (name, None),
        };
        let place = Place::from_word(place).ok_or_else(|| unknown_name(name))?;
        if let Some(package) = package
            && !self.scope.packages.contains(package)
        {
            return Err(Error::unknown("package", package, self.scope.packages));
        }
        Ok(Template::folder(place, package))
    }
}

fn required_environment_variable(name: &str) -> Result<Template> {
    match std::env::var(name) {
        Ok(value) => Ok(value.into()),
        Err(_) => Err(Error::input(format!("the environment variable `{name}` is not set"))
            .help(format!("set it, or give a default: `${{env.{name}:-default}}`"))),
    }
}

fn unknown_name(name: &str) -> Error {
    let looks_like_a_shells = name.chars().all(|c| c.is_ascii_uppercase() || c == '_');
    if !looks_like_a_shells {
        return Error::unknown("name", name, NAMES);
    }
    Error::input(format!("unknown name `${{{name}}}`")).help(format!(
        "write `${{env.{name}}}` for an environment variable, or `$${{{name}}}` to keep the text"
    ))
}

/// Braces are counted, because a default may hold `${...}` of its own.
fn split_at_closing_brace(text: &str) -> Option<(&str, &str)> {
    let mut open = 1;
    for (index, character) in text.char_indices() {
        if text[index..].starts_with("${") {
            open += 1;
        } else if character == '}' {
            open -= 1;
        }
        if open == 0 {
            return Some((&text[..index], &text[index + 1..]));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Provenance;

    fn expand(text: &str) -> Result<String> {
        let origin = Origin::named("test", Provenance::Manifest);
        let node = |text: &str| Node::new(Value::Text(text.into()), &origin);
        let scope = Scope {
            root: "/top".into(),
            variant: "ci",
            build_type: None,
            vars: &Table::from([("place".into(), node("${root}/${variant}"))]),
            packages: &BTreeSet::from(["kokkos".into()]),
            expanded_bytes: &AtomicUsize::default(),
        };
        Ok(scope.expand(&node(text))?.to_string())
    }

    #[test]
    fn a_default_may_use_variables_that_use_other_names() {
        assert_eq!(expand("${env.NEVER_SET_BY_ANYONE:-${vars.place}}/x").unwrap(), "/top/ci/x");
    }

    #[test]
    fn folders_and_jobs_stay_as_slots() {
        assert_eq!(expand("${prefix.kokkos} ${jobs}").unwrap(), "${prefix.kokkos} ${jobs}");
    }

    #[test]
    fn the_folder_of_an_unknown_package_is_refused() {
        assert_eq!(expand("${prefix.kokos}").unwrap_err().message, "unknown package `kokos`");
    }
}
