//! A variant's name, such as `clang+asan+kokkos=4.4.01`, to the presets that it applies, in order.

use super::{
    Manifest,
    tree::{Node, Table, Value},
};
use crate::model::{Digest, Error, Origin, Provenance, Result};
use std::{borrow::Cow, collections::BTreeSet};

const MAX_INHERITANCE: usize = 64;
/// In a preset named like `cuda-*`, this stands for what the `*` matched.
const MATCHED: &str = "${*}";

#[derive(Default)]
pub struct Composition<'a> {
    /// Parents first.
    pub presets: Vec<(String, Cow<'a, Node>)>,
    pub names: BTreeSet<String>,
    pub vars: Table,
}

pub fn parts(variant: &str) -> impl Iterator<Item = &str> {
    variant.split('+').map(str::trim).filter(|part| !part.is_empty())
}

/// Make and projects' regexes trip on most punctuation.
pub fn folder_name(variant: &str) -> String {
    const LONGEST: usize = 120;
    let safe = |c: char| match c {
        '+' => '_',
        _ if c.is_alphanumeric() || c == '.' => c,
        _ => '-',
    };
    let name: String = variant.chars().map(safe).collect();
    if name.len() <= LONGEST {
        return name;
    }
    format!("{}-{}", name.chars().take(40).collect::<String>(), Digest::of(variant).short())
}

impl Manifest {
    pub(super) fn compose(&self, variant: &str, origin: &Origin) -> Result<Composition<'_>> {
        let mut composition =
            Composition { vars: self.top.map("vars").clone(), ..Composition::default() };
        self.apply(variant, origin, &mut composition, &mut Vec::new())?;
        Ok(composition)
    }

    fn apply<'a>(
        &'a self,
        variant: &str,
        origin: &Origin,
        into: &mut Composition<'a>,
        heirs: &mut Vec<String>,
    ) -> Result<()> {
        let located = |error: Error| match origin.provenance() {
            Provenance::CommandLine => error,
            _ => error.at(origin),
        };
        for name in parts(variant).filter(|part| !part.contains('=')) {
            if heirs.iter().any(|heir| heir == name) {
                let error = Error::input(format!(
                    "presets inherit in a circle: {} -> {name}",
                    heirs.join(" -> ")
                ));
                return Err(located(error.help("remove one of these from its `inherits`")));
            }
            if heirs.len() >= MAX_INHERITANCE {
                return Err(located(
                    Error::input(format!("presets inherit more than {MAX_INHERITANCE} deep"))
                        .help("flatten the chain"),
                ));
            }
            // One that is typed applies where it is typed, so that `ci+debug` is Debug whatever
            // `ci` inherits.
            if !into.names.insert(name.into()) && !heirs.is_empty() {
                continue;
            }
            into.presets.retain(|(applied, _)| applied != name);
            let definitions = self.preset(name).map_err(located)?;
            heirs.push(name.into());
            for parent in inherited(&definitions) {
                self.apply(parent.text(), &parent.origin, into, heirs)?;
            }
            heirs.pop();
            into.vars
                .extend(definitions.iter().flat_map(|definition| definition.map("vars").clone()));
            into.presets
                .extend(definitions.into_iter().map(|definition| (name.into(), definition)));
        }
        // What is spelt out beats what a preset beside it brings, whichever comes first.
        for (name, value) in parts(variant).filter_map(|part| part.split_once('=')) {
            if !self.variables.contains(name.trim()) {
                let mut error = Error::unknown("variable", name, &self.variables);
                if self.variables.is_empty() {
                    error = error.help(format!(
                        "declare it with a default in the manifest: `vars.{name} = \"...\"`"
                    ));
                }
                return Err(located(error));
            }
            into.vars
                .insert(name.trim().into(), Node::new(Value::Text(value.trim().into()), origin));
        }
        Ok(())
    }

    /// The definitions that a name stands for: a toolchain's, a preset's, or those of a family such
    /// as `cuda-*`.
    pub(super) fn preset(&self, name: &str) -> Result<Vec<Cow<'_, Node>>> {
        if let Some(name) = name.strip_prefix(super::cmake_presets::PREFIX) {
            return Ok(self.cmake_preset(name)?.into_iter().map(Cow::Owned).collect());
        }
        let toolchain = self.top.map("toolchain").get(name);
        let toolchain = toolchain.map(|node| {
            Cow::Owned(Node::nested(&["toolchain"], Value::Text(name.into()), &node.origin))
        });
        let own = self
            .presets
            .get(name)
            .filter(|_| !name.ends_with('*'))
            .into_iter()
            .flatten()
            .map(Cow::Borrowed);
        let mut definitions: Vec<_> = toolchain.into_iter().chain(own).collect();
        let family = self.presets.iter().rev().find_map(|(pattern, layers)| {
            let matched = name
                .strip_prefix(pattern.strip_suffix('*')?)
                .filter(|rest| !rest.is_empty() && *rest != "*")?;
            // `cuda-90` is of the family and merges over it, but a user's `cuda-ci` is a preset of
            // its own.
            let is_member = definitions.is_empty()
                || matched.trim_start_matches("gfx").starts_with(|c: char| c.is_ascii_digit())
                || matched == "native";
            is_member.then_some((layers, matched))
        });
        if let Some((layers, matched)) = family {
            definitions.splice(
                0..0,
                layers.iter().map(|layer| Cow::Owned(with_match(layer.clone(), matched))),
            );
        }
        if name.ends_with('*') {
            return Err(Error::input(format!("`{name}` is a family of presets"))
                .help("name one of them, with something in place of the `*`"));
        }
        if definitions.is_empty() && name != "default" {
            let error = Error::unknown(
                "preset",
                name,
                self.presets.keys().chain(self.top.map("toolchain").keys()),
            );
            return Err(if self.cmake_preset(name).is_ok() {
                error.help(format!("for CMake's preset, write `cmake:{name}`"))
            } else {
                error
            });
        }
        Ok(definitions)
    }
}

fn inherited<'a>(definitions: &'a [Cow<Node>]) -> impl Iterator<Item = &'a Node> {
    let resets = |definition: &Cow<Node>| {
        definition.list("reset").iter().any(|path| path.text() == "inherits")
    };
    let from = definitions.iter().rposition(resets).unwrap_or(0);
    definitions[from..].iter().flat_map(|definition| definition.list("inherits"))
}

fn with_match(mut node: Node, matched: &str) -> Node {
    node.value = match node.value {
        Value::Text(text) => Value::Text(text.replace(MATCHED, matched)),
        Value::Typed(kind, inner) => Value::Typed(kind, Box::new(with_match(*inner, matched))),
        Value::List(items) => {
            Value::List(items.into_iter().map(|item| with_match(item, matched)).collect())
        }
        Value::Table(table) => Value::Table(
            table.into_iter().map(|(key, item)| (key, with_match(item, matched))).collect(),
        ),
        flag @ Value::Bool(_) => flag,
    };
    node
}
