//! A variant's name to the variant: the steps, in order.

use super::{
    ci_job::CiJob,
    composition::Composition,
    condition::Machine,
    layers::{Layers, Overrides},
    lints,
    manifest::Manifest,
    names::{ALL_DEPENDENCIES, DEFAULT_VARIANT, variant_folder, variant_parts},
    needs::build_order,
    package::Package,
    reader::Reader,
    resolver::Resolver,
    slurm::Allocation,
    substitute::Scope,
    tree::{Leaf, Node},
    variant::Variant,
    view::View,
    vocabulary::PRESET,
};
use crate::model::{Error, Origin, Place, Provenance, Result, Role};
use std::cell::RefCell;

impl Manifest {
    pub fn resolve(
        &self,
        name: &str,
        overrides: &Overrides,
        machine: &dyn Machine,
    ) -> Result<Variant> {
        let is_blank = variant_parts(name).next().is_none();
        let name = if is_blank { DEFAULT_VARIANT } else { name.trim() };
        let composition = Composition::of(self, name, &self.origin_of_variant(name))?;
        for package in overrides.only.iter().chain(overrides.sources.keys()) {
            // This refuses a name that no package has.
            self.package(package)?;
        }

        let scope = Scope {
            root: &self.root,
            variant: name,
            build_type: None,
            vars: &composition.vars,
            packages: &self.package_names,
            expanded_bytes: &self.expanded_bytes,
        };
        let resolver = Resolver {
            manifest: self,
            composition: &composition,
            scope,
            machine,
            undecided: RefCell::default(),
        };
        let layers = resolver.layers(overrides)?;
        let merged = layers.variant();
        let reader = Reader { view: View::new(&merged, PRESET), scope };
        let order = build_order(&resolver, &layers, &self.selected_projects(reader)?)?;

        let variant = Variant {
            name: name.into(),
            folder: variant_folder(name),
            has_manifest: self.file.is_some(),
            unreached: unreached_tables(&layers, &order.packages),
            packages: order.packages,
            skipped: order.skipped.into_iter().collect(),
            skipped_cases: skipped_cases(&composition, &layers),
            allow_failure: reader.flag("allow-failure").unwrap_or(false),
            time_limit: reader.one("timeout.total", Reader::duration)?,
            ci: CiJob::read(self.top(), reader)?,
            allocation: Allocation::read(reader)?,
            sanitizers: reader.many("sanitizers", Reader::word)?,
            undecided: resolver.undecided.take(),
            warnings: [
                lints::overruled_presets(self, name),
                lints::replaced_built_ins(self, &composition.names),
            ]
            .concat(),
            named_by_for: lints::named_by_for(&layers),
            leaves: leaves(&composition, reader.view),
        };
        check_mentions(self, &variant.packages)?;
        Ok(variant)
    }

    fn origin_of_variant(&self, name: &str) -> Origin {
        match self.top().peek("default-preset") {
            Some(written) if written.text() == name => written.origin.clone(),
            _ => Origin::named("--preset", Provenance::CommandLine),
        }
    }

    fn selected_projects(&self, variant: Reader) -> Result<Vec<String>> {
        let all: Vec<String> = self.projects().map(|(name, _)| name.clone()).collect();
        let project = |value: Reader| {
            let name = value.text()?;
            if all.contains(&name) { Ok(name) } else { Err(Error::unknown("project", &name, &all)) }
        };
        let named = variant.one("projects", |list| list.items(project))?;
        let selected = named.unwrap_or(all);
        if selected.is_empty() {
            let help = "add a [project.NAME] table with the `path` of a CMake project, and name it \
                        in any `projects`";
            return Err(Error::input("there is no project to build")
                .at(variant.view.origin_of("projects"))
                .help(help));
        }
        Ok(selected)
    }
}

/// Returns the `for.dependencies` tables if there are projects but no dependencies.
fn unreached_tables(layers: &Layers, packages: &[Package]) -> Vec<Node> {
    if packages.is_empty() || packages.iter().any(|package| package.role == Role::Dependency) {
        return Vec::new();
    }
    layers.for_tables(ALL_DEPENDENCIES).into_iter().cloned().collect()
}

fn skipped_cases(composition: &Composition, layers: &Layers) -> Vec<Origin> {
    let mut skipped = Vec::new();
    for case in composition.presets().flat_map(|preset| preset.list("case")) {
        let applies = layers.blocks.iter().any(|block| std::ptr::eq(block.node, case.node));
        if !applies {
            skipped.push(case.origin().clone());
        }
    }
    skipped
}

/// Returns the rows that `xtask show` prints for the variant itself.
fn leaves(composition: &Composition, variant: View) -> Vec<Leaf> {
    let mut rows = Vec::new();
    for (name, value) in &composition.vars {
        value.add_leaves(&format!("vars.{name}"), &mut rows);
    }
    for key in ["projects", "allow-failure", "timeout.total", "ci", "slurm"] {
        if let Some(value) = variant.peek(key) {
            value.add_leaves(key, &mut rows);
        }
    }
    rows
}

/// Refuses `${build.NAME}` of a dependency.
fn check_mentions(manifest: &Manifest, packages: &[Package]) -> Result<()> {
    for package in packages {
        for (place, name) in package.mentions() {
            if place == Place::Build && manifest.package(&name)?.role == Role::Dependency {
                let message = format!(
                    "`{}` uses `${{build.{name}}}`, but a dependency's build directory isn't kept",
                    package.name
                );
                return Err(Error::input(message)
                    .at(package.origin(""))
                    .help(format!("use `${{prefix.{name}}}` or `${{source.{name}}}`")));
            }
        }
    }
    Ok(())
}
