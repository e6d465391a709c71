//! A project's configuration with every folder filled in, for another tool to build it by.

use super::{
    bindings::Bindings,
    context::Run,
    forecast::forecast,
    variant_folders::{self, EXPORTED_EXTENSION},
};
use crate::{
    driver::{
        cmake::{self, Generator},
        ctest::Filters,
    },
    model::{Result, UnitId},
    plan::{CMakeRequest, Folders, RunsIn, Unit},
};
use camino::Utf8PathBuf;
use std::{collections::BTreeMap, time::Duration};

pub struct ExportedProject {
    /// This lies beside our own build folder, since we must see every change to that one.
    pub build: Utf8PathBuf,
    pub generator: Generator,
    pub build_type: String,
    pub options: BTreeMap<String, ExportedOption>,
    pub env: BTreeMap<String, String>,
    pub targets: Vec<String>,
    pub tests: Option<ExportedTests>,
}

pub struct ExportedOption {
    pub cache_type: Option<String>,
    pub value: String,
}

pub struct ExportedTests {
    pub env: BTreeMap<String, String>,
    /// Tests don't get these variables of the build's.
    pub without_env: Vec<String>,
    pub filters: Filters,
    pub timeout_each: Option<Duration>,
    pub allow_none: bool,
}

/// Returns one for each project. What they need must be built already.
pub fn export_projects(run: Run) -> Result<BTreeMap<UnitId, ExportedProject>> {
    // This marks the variants' folders as ours, so that `clean` takes the other tool's builds too.
    let _locks = variant_folders::claim(run)?;
    run.write_support_files()?;
    let mut exported = BTreeMap::new();
    for (id, forecast) in forecast(run).into_iter().enumerate() {
        let unit = &run.plan.units[id];
        if unit.as_project().is_some()
            && let Some(request) = unit.recipe.cmake_request()
        {
            exported.insert(id, export_project(run, unit, request, forecast.bindings));
        }
    }
    Ok(exported)
}

fn export_project(
    run: Run,
    unit: &Unit,
    request: &CMakeRequest,
    ours: Bindings,
) -> ExportedProject {
    let build = Utf8PathBuf::from(format!("{}.{EXPORTED_EXTENSION}", ours.own.build));
    let own =
        Folders { source: ours.own.source, prefix: build.join("installed"), build: build.clone() };
    let bindings = Bindings { own, needed: ours.needed };
    let variables = |runs_in| {
        let changes = bindings.empty_command(unit, runs_in, 1).env;
        changes.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    };

    let mut options = BTreeMap::new();
    for (name, option) in &request.options {
        let value = bindings.bind(&option.value, 1);
        options
            .insert(name.clone(), ExportedOption { cache_type: option.cache_type.clone(), value });
    }
    let settings = &unit.package.settings;
    let mut tests = None;
    if unit.tests().is_some() && settings.test.ctest {
        tests = Some(ExportedTests {
            env: variables(RunsIn::Tests),
            without_env: settings.test.without_env.clone(),
            filters: run.options.tests.filters(&settings.test),
            timeout_each: settings.test.timeout_each,
            allow_none: settings.test.allow_none,
        });
    }
    ExportedProject {
        build,
        generator: request.generator,
        build_type: cmake::config(&settings.build_type).into(),
        options,
        env: variables(RunsIn::Build),
        targets: settings.targets.clone(),
        tests,
    }
}
