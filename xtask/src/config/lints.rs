//! What a variant's name or its presets say to no effect.

use super::{
    layers::Layers,
    manifest::Manifest,
    names::{ALL_DEPENDENCIES, ALL_PROJECTS, variant_parts},
    variant::Variant,
};
use crate::model::{Error, Origin, Provenance};
use std::collections::{BTreeMap, BTreeSet};

/// Each of these settings holds one value, so a later preset replaces an earlier one's.
const SINGLE_CHOICES: [&str; 3] = ["toolchain", "build-type", "checker"];

/// `gcc+clang` looks like two variants, and is one. A preset that does more than make such a choice
/// may well be meant to be overruled in it, as in `ci+debug`.
pub fn overruled_presets(manifest: &Manifest, variant: &str) -> Vec<Error> {
    let mut warnings = Vec::new();
    let mut chosen_by: BTreeMap<&str, &str> = BTreeMap::new();
    for name in variant_parts(variant) {
        let definitions = manifest.preset(name).unwrap_or_default();
        let keys = definitions.iter().flat_map(|definition| definition.table().keys());
        let keys =
            Vec::from_iter(keys.filter(|key| !["description", "requires"].contains(&key.as_str())));
        for setting in SINGLE_CHOICES {
            if keys.is_empty() || keys.iter().any(|key| *key != setting) {
                continue;
            }
            if let Some(earlier) = chosen_by.insert(setting, name).filter(|it| *it != name) {
                let message = format!(
                    "`{earlier}` does nothing in `{variant}`, since `{name}` replaces its \
                     `{setting}`"
                );
                let help = format!("for a variant with each, write `-p {earlier} -p {name}`");
                warnings.push(Error::input(message).help(help));
            }
        }
    }
    warnings
}

/// Whoever meant to add to a built-in preset would otherwise get a green run without its checks.
pub fn replaced_built_ins(manifest: &Manifest, presets: &BTreeSet<String>) -> Vec<Error> {
    let mut warnings = Vec::new();
    for name in presets {
        let Some((own, table)) = manifest.replaced_built_in(name) else { continue };
        let help = match table {
            "checker" => format!("set `checker.name` in it: to `{name}` for both, or else to \"\""),
            _ => format!("set `{table}.enabled` in it: to true for both, or else to false"),
        };
        let message = format!("this preset takes the place of the built-in `{name}`");
        warnings.push(Error::input(message).at(&own.origin).help(help));
    }
    warnings
}

/// Returns the packages that the user's own `for` tables name, each with the place of one.
pub fn named_by_for(layers: &Layers) -> BTreeMap<String, Origin> {
    let mut named = BTreeMap::new();
    for (name, table) in layers.blocks.iter().flat_map(|block| block.table("for")) {
        let is_users =
            matches!(table.origin.provenance(), Provenance::Manifest | Provenance::LocalFile);
        if is_users && name != ALL_DEPENDENCIES && name != ALL_PROJECTS {
            named.insert(name.clone(), table.origin.clone());
        }
    }
    named
}

/// A preset may serve variants with different packages, so a table need reach only one of them.
pub fn unreached_for_tables(variants: &[Variant]) -> Vec<Error> {
    let takes_part = |name: &String| {
        variants.iter().any(|variant| {
            variant.packages.iter().any(|package| package.name == *name)
                || variant.skipped.iter().any(|(project, _)| project == name)
        })
    };
    let named: BTreeMap<_, _> = variants.iter().flat_map(|variant| &variant.named_by_for).collect();
    let mut warnings = Vec::new();
    for (name, origin) in named.into_iter().filter(|(name, _)| !takes_part(name)) {
        let message = format!("`for.{name}` does nothing, since `{name}` isn't built");
        let help = "a dependency must be in some package's `needs`, and a project in `projects`";
        warnings.push(Error::input(message).at(origin).help(help));
    }
    warnings
}
