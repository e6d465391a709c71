//! Which variants a command works on, and what its command line changes in them.

use crate::{
    config::{Machine, Manifest, Overrides, Variant},
    model::{Cancel, Error, Result, variable},
};
use std::collections::{BTreeMap, BTreeSet};

const DEFAULT_VARIABLE: &str = "XTASK_PRESET";

#[derive(Clone, Default)]
pub struct Selection {
    pub presets: Vec<String>,
    pub matrices: Vec<String>,
    pub overrides: Overrides,
    pub in_place: InPlace,
}

/// Whether a command may build dependencies in place.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum InPlace {
    /// It works on the store's entries, or its builds are to be shared.
    #[default]
    Never,
    Allowed,
    /// It is allowed, and what the variant built before doesn't count.
    Afresh,
}

impl Selection {
    /// Says whether the user named no variant, and so gets the default.
    pub fn is_empty(&self) -> bool {
        self.presets.is_empty() && self.matrices.is_empty()
    }

    pub fn variant_names(&self, manifest: &Manifest) -> Result<Vec<String>> {
        let mut names = self.presets.clone();
        for matrix in &self.matrices {
            names.extend(manifest.matrix(matrix)?);
        }
        if names.is_empty() {
            names.push(default_variant(manifest));
        }
        let mut seen = BTreeSet::new();
        names.retain(|name| seen.insert(name.trim().to_owned()));
        Ok(names)
    }

    pub(super) fn resolve(
        &self,
        manifest: &Manifest,
        machine: &dyn Machine,
        cancel: &Cancel,
    ) -> Result<Vec<Variant>> {
        let mut variants = Vec::new();
        for name in self.variant_names(manifest)? {
            cancel.check()?;
            let resolved = manifest.resolve(&name, &self.overrides, machine);
            let is_from_variable = self.is_empty() && variable(DEFAULT_VARIABLE).is_some();
            variants.push(resolved.map_err(|error| match error.origin {
                None if is_from_variable => {
                    error.context(format!("with {DEFAULT_VARIABLE}={name}"))
                }
                _ => error,
            })?);
        }
        check_folders_differ(&variants)?;
        for name in &self.overrides.only {
            check_takes_part(name, &variants)?;
        }
        Ok(variants)
    }
}

/// Returns the variant for a command that names none.
pub fn default_variant(manifest: &Manifest) -> String {
    variable(DEFAULT_VARIABLE).unwrap_or_else(|| manifest.default_variant().into())
}

fn check_folders_differ(variants: &[Variant]) -> Result<()> {
    let mut owners = BTreeMap::new();
    for variant in variants {
        if let Some(other) = owners.insert(&variant.folder, &variant.name) {
            let message = format!(
                "the variants `{other}` and `{}` would share the directory {}",
                variant.name, variant.folder
            );
            return Err(Error::input(message).help("run them apart, or rename a preset"));
        }
    }
    Ok(())
}

fn check_takes_part(name: &str, variants: &[Variant]) -> Result<()> {
    let mut packages = variants.iter().flat_map(|variant| &variant.packages);
    if packages.any(|package| package.name == name) {
        return Ok(());
    }
    Err(Error::input(format!("`{name}` isn't built by the chosen variants")).help(
        "a dependency must be needed, and a project not be left out by `projects` or a condition; \
         see `xtask show`",
    ))
}
