//! A variant's name, such as `clang+asan+kokkos=4.4.01`, to the presets that it applies, in order.

use super::{
    manifest::Manifest,
    merge::resets,
    names::variant_parts,
    tree::{Node, Table, Value},
    view::View,
    vocabulary::PRESET,
};
use crate::model::{Error, Origin, Provenance, Result};
use std::{borrow::Cow, collections::BTreeSet};

const MAX_INHERITANCE: usize = 64;

pub struct Composition<'a> {
    manifest: &'a Manifest,
    /// Parents come before the presets that inherit from them.
    applied: Vec<AppliedPreset<'a>>,
    /// This names every preset that the variant names or inherits.
    pub names: BTreeSet<String>,
    pub vars: Table,
    /// These presets' parents are being applied. The first was named by the variant.
    chain: Vec<String>,
}

struct AppliedPreset<'a> {
    name: String,
    definitions: Vec<Cow<'a, Node>>,
}

impl<'a> Composition<'a> {
    /// The variant's name was written at `origin`.
    pub fn of(manifest: &'a Manifest, variant: &str, origin: &Origin) -> Result<Self> {
        let mut composition = Self {
            manifest,
            applied: Vec::new(),
            names: BTreeSet::new(),
            vars: manifest.top().table("vars").clone(),
            chain: Vec::new(),
        };
        composition.apply(variant, origin)?;
        Ok(composition)
    }

    /// Returns the tables of its presets, lowest first.
    pub fn presets(&self) -> impl Iterator<Item = View<'_>> {
        let definitions = self.applied.iter().flat_map(|preset| &preset.definitions);
        definitions.map(|definition| View::new(definition, PRESET))
    }

    /// Applies a variant's name, or an item of `inherits`, which is written alike.
    fn apply(&mut self, variant: &str, origin: &Origin) -> Result<()> {
        // The command line has no line to show.
        let manifest = self.manifest;
        let locate = |error: Error| {
            let error = manifest.blame_cut_name(variant).unwrap_or(error);
            if origin.provenance() == Provenance::CommandLine { error } else { error.at(origin) }
        };
        for name in variant_parts(variant).filter(|part| !part.contains('=')) {
            self.apply_preset(name).map_err(locate)?;
        }
        // What is spelt out beats what a preset beside it brings, whichever comes first.
        for (name, value) in variant_parts(variant).filter_map(|part| part.split_once('=')) {
            self.assign(name, value, origin).map_err(locate)?;
        }
        Ok(())
    }

    fn apply_preset(&mut self, name: &str) -> Result<()> {
        self.check_chain(name)?;
        // One that is typed applies where it is typed, so that `ci+debug` is Debug whatever `ci`
        // inherits. One that is inherited applies only the first time.
        let is_new = self.names.insert(name.into());
        let is_inherited = !self.chain.is_empty();
        if is_inherited && !is_new {
            return Ok(());
        }
        self.applied.retain(|preset| preset.name != name);

        let definitions = self.manifest.preset(name)?;
        self.chain.push(name.into());
        for parent in parents(&definitions) {
            self.apply(parent.text(), parent.origin())?;
        }
        self.chain.pop();

        for definition in &definitions {
            self.vars.extend(View::new(definition, PRESET).table("vars").clone());
        }
        self.applied.push(AppliedPreset { name: name.into(), definitions });
        Ok(())
    }

    fn check_chain(&self, name: &str) -> Result<()> {
        if self.chain.iter().any(|heir| heir == name) {
            let chain = self.chain.join(" -> ");
            return Err(Error::input(format!("presets inherit in a circle: {chain} -> {name}"))
                .help("remove one of these from its `inherits`"));
        }
        if self.chain.len() >= MAX_INHERITANCE {
            return Err(Error::input(format!("presets inherit more than {MAX_INHERITANCE} deep"))
                .help("flatten the chain"));
        }
        Ok(())
    }

    fn assign(&mut self, name: &str, value: &str, origin: &Origin) -> Result<()> {
        let declared = &self.manifest.variables;
        if !declared.contains(name.trim()) {
            let error = Error::unknown("variable", name, declared);
            if declared.is_empty() {
                return Err(error.help(format!(
                    "declare it with a default in the manifest: `vars.{name} = \"...\"`"
                )));
            }
            return Err(error);
        }
        self.vars.insert(name.trim().into(), Node::new(Value::Text(value.trim().into()), origin));
        Ok(())
    }
}

/// Returns what one preset's definitions inherit, since the last that resets `inherits`.
fn parents<'a>(definitions: &'a [Cow<Node>]) -> Vec<View<'a>> {
    let mut parents = Vec::new();
    for definition in definitions {
        if resets(definition).iter().any(|path| path.text() == "inherits") {
            parents.clear();
        }
        parents.extend(View::new(definition, PRESET).list("inherits"));
    }
    parents
}
