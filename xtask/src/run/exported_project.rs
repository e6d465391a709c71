//! A project's configuration with every folder filled in, for another tool to build it by.

use super::{Run, bindings::Bindings, project};
use crate::{
    config::Invocation,
    driver::ctest::Filters,
    model::{Command, Result, UnitId},
    plan::Folders,
};
use camino::Utf8PathBuf;
use std::{collections::BTreeMap, time::Duration};

pub struct ExportedProject {
    /// Beside our own build folder, whose every change we must see.
    pub build: Utf8PathBuf,
    pub generator: &'static str,
    pub build_type: String,
    /// Each with its type, if it has one.
    pub options: BTreeMap<String, (Option<String>, String)>,
    pub env: BTreeMap<String, String>,
    pub targets: Vec<String>,
    pub tests: Option<ExportedTests>,
}

impl ExportedProject {
    /// Of its build folder.
    pub const EXTENSION: &str = "ide";
}

pub struct ExportedTests {
    pub env: BTreeMap<String, String>,
    /// The build's variables that tests don't get.
    pub without_env: Vec<String>,
    pub filters: Filters,
    pub timeout_each: Option<Duration>,
    pub allow_none: bool,
}

impl Run<'_> {
    /// One for each project. What they need must be built already.
    pub fn export_projects(self) -> Result<BTreeMap<UnitId, ExportedProject>> {
        // This marks the variants' folders as ours, so that `clean` takes the other tool's builds
        // too.
        let _turns = project::claim_variant_folders(self)?;
        self.write_support_files()?;
        let mut exported_projects = BTreeMap::new();
        for (id, (unit, forecast)) in self.plan.units.iter().zip(self.forecast()).enumerate() {
            let (Some(tree), Some(request)) = (&unit.tree, &unit.recipe.cmake) else { continue };
            let build =
                Utf8PathBuf::from(format!("{}.{}", tree.folders.build, ExportedProject::EXTENSION));
            let own = Folders {
                source: tree.folders.source.clone(),
                prefix: build.join("installed"),
                build: build.clone(),
            };
            let (bindings, settings) =
                (Bindings { own, ..forecast.bindings }, &unit.package.settings);
            let variables = |environment, env| {
                let Command { env, .. } =
                    bindings.invoke(unit, environment, env, &Invocation::default(), 1);
                env.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
            };
            let options = request.options.iter().map(|(name, option)| {
                (name.clone(), (option.cache_type.clone(), bindings.bind(&option.value, 1)))
            });
            let tests =
                unit.tests.as_ref().filter(|_| settings.test.ctest).map(|tests| ExportedTests {
                    env: variables(&tests.environment, &tests.env),
                    without_env: settings.test.without_env.clone(),
                    filters: self.options.tests.filters(&settings.test),
                    timeout_each: settings.test.timeout_each,
                    allow_none: settings.test.allow_none,
                });
            let exported_project = ExportedProject {
                generator: request.generator,
                build_type: crate::driver::cmake::config(&settings.build_type).into(),
                options: options.collect(),
                env: variables(&unit.environment, &unit.recipe.env),
                targets: settings.targets.clone(),
                build,
                tests,
            };
            exported_projects.insert(id, exported_project);
        }
        Ok(exported_projects)
    }
}
