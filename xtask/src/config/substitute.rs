//! `${...}` in strings. What the manifest knows is filled in here; folders and the job count stay
//! as slots.

use super::tree::{Node, Table, Value};
use crate::model::{Error, Place, Result, Slot, Template, Word};
use camino::Utf8Path;
use std::collections::BTreeSet;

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
/// Variables may use variables. The limits end a circle, and a chain that doubles at each link.
const MAX_DEPTH: usize = 16;
const MAX_EXPANSIONS: usize = 10_000;

#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub root: &'a Utf8Path,
    pub variant: &'a str,
    pub build_type: Option<&'a str>,
    pub vars: &'a Table,
    pub packages: &'a BTreeSet<String>,
}

impl Scope<'_> {
    pub fn expand(&self, node: &Node) -> Result<Template> {
        self.expand_within(node, 0, &mut 0)
    }

    fn expand_within(&self, node: &Node, depth: usize, expansions: &mut usize) -> Result<Template> {
        let (mut template, mut rest) = (Template::default(), node.text());
        while let Some((before, after)) = rest.split_once("${") {
            if let Some(before) = before.strip_suffix('$') {
                (template, rest) = (template.then(before).then("${"), after);
                continue;
            }
            let unclosed = || {
                Error::input("`${` is never closed")
                    .at(&node.origin)
                    .help("add `}`, or write `$${` for a literal `${`")
            };
            let (name, after) = split_at_closing_brace(after).ok_or_else(unclosed)?;
            let value = self
                .value(name, node, depth, expansions)
                .map_err(|error| error.at(&node.origin))?;
            (template, rest) = (template.then(before).then(value), after);
        }
        Ok(template.then(rest))
    }

    fn value(
        &self,
        name: &str,
        node: &Node,
        depth: usize,
        expansions: &mut usize,
    ) -> Result<Template> {
        let (head, tail) =
            name.split_once('.').map_or((name, None), |(head, tail)| (head, Some(tail)));
        match (head, tail) {
            ("root", None) => Ok(self.root.as_str().into()),
            ("variant", None) => Ok(self.variant.into()),
            ("jobs", None) => Ok(Slot::Jobs.into()),
            ("out", None) => Ok(Slot::Out.into()),
            ("build-type", None) => self.build_type.map(Template::from).ok_or_else(|| {
                Error::input("`${build-type}` is not known here").help("it can be used in a package's other settings")
            }),
            ("env", Some(variable)) => match variable.split_once(":-") {
                Some(_) if depth >= MAX_DEPTH => {
                    Err(Error::input(format!("defaults nest more than {MAX_DEPTH} deep")).help("flatten them"))
                }
                Some((variable, default)) => match std::env::var(variable) {
                    Ok(value) if !value.is_empty() => Ok(value.into()),
                    _ => {
                        self.expand_within(&Node::new(Value::Text(default.into()), &node.origin), depth + 1, expansions)
                    }
                },
                None => std::env::var(variable).map(Template::from).map_err(|_| {
                    Error::input(format!("the environment variable `{variable}` is not set"))
                        .help(format!("set it, or give a default: `${{env.{variable}:-default}}`"))
                }),
            },
            ("vars", Some(variable)) => {
                *expansions += 1;
                if depth >= MAX_DEPTH || *expansions > MAX_EXPANSIONS {
                    return Err(Error::input(format!("the variable `{variable}` expands without end"))
                        .help(format!("a variable can't use itself, or go more than {MAX_DEPTH} variables deep")));
                }
                let node =
                    self.vars.get(variable).ok_or_else(|| Error::unknown("variable", variable, self.vars.keys()))?;
                self.expand_within(node, depth + 1, expansions)
            }
            _ => match (Place::from_word(head), tail) {
                (Some(_), Some(package)) if !self.packages.contains(package) => {
                    Err(Error::unknown("package", package, self.packages))
                }
                (Some(place), package) => Ok(Template::folder(place, package)),
                (None, _) if name.chars().all(|c| c.is_ascii_uppercase() || c == '_') => {
                    Err(Error::input(format!("unknown name `${{{name}}}`")).help(format!(
                        "write `${{env.{name}}}` for an environment variable, or `$${{{name}}}` to keep the text"
                    )))
                }
                (None, _) => Err(Error::unknown("name", name, NAMES)),
            },
        }
    }
}

/// A default may hold `${...}` of its own.
fn split_at_closing_brace(text: &str) -> Option<(&str, &str)> {
    let mut open = 1;
    let end = text.char_indices().find(|(index, character)| {
        open += i32::from(text[*index..].starts_with("${")) - i32::from(*character == '}');
        open == 0
    })?;
    Some((&text[..end.0], &text[end.0 + 1..]))
}
