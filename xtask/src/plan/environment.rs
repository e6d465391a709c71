//! The environment in which a package's commands run.

use super::{compilers, container, layout::Layout};
use crate::{
    config::{CompilerName, Container, Settings},
    model::{EnvChanges, EnvSpec, Environment, Error, Facts, Result, Wrapper},
};
use camino::Utf8PathBuf;
use std::sync::Arc;

/// What stands between this machine and a command. A package's tests may have their own.
#[derive(Clone, Copy)]
pub struct Launcher<'a> {
    settings: &'a Settings,
    wrapper: &'a [String],
    pub container: Option<&'a Container>,
    without_env: &'a [String],
}

impl<'a> Launcher<'a> {
    pub fn for_builds(settings: &'a Settings) -> Self {
        Self {
            settings,
            wrapper: &settings.wrapper,
            container: settings.container.as_ref(),
            without_env: &[],
        }
    }

    pub fn for_tests(settings: &'a Settings) -> Self {
        Self {
            settings,
            wrapper: settings.test.wrapper.as_ref().unwrap_or(&settings.wrapper),
            container: settings.test.container.as_ref(),
            without_env: &settings.test.without_env,
        }
    }

    fn spec_without_container(self, layout: Layout) -> EnvSpec {
        let mut env = EnvChanges::new();
        for (name, value) in &self.settings.env {
            // A variable that names a package's folder waits until the command runs.
            if let Some(text) = value.literal()
                && !self.without_env.contains(name)
            {
                env.insert(name.clone(), Some(text.into()));
            }
        }
        let mut wrapper = None;
        if !self.wrapper.is_empty() {
            let argv = self.wrapper.into();
            wrapper =
                Some(Wrapper { argv, cwd: layout.root.into(), env: env.clone(), container: None });
        }
        let toolchain = &self.settings.toolchain;
        EnvSpec { wrapper, env, modules: toolchain.modules.clone(), setup: toolchain.setup.clone() }
    }

    /// Returns the environment from which the container is started.
    pub fn outside_container(self, facts: &dyn Facts, layout: Layout) -> Result<Arc<Environment>> {
        let wrapper = self.spec_without_container(layout).wrapper;
        facts.enter(&EnvSpec { wrapper, ..EnvSpec::default() })
    }

    /// A container is to see the local `sources`. `needs` names the packages that the run provides.
    ///
    /// If the environment can't be entered, that is added to `problems` and planning goes on as if
    /// it were this machine's, so that `plan` can still show the commands.
    pub(super) fn enter(
        self,
        facts: &dyn Facts,
        layout: Layout,
        sources: &[Utf8PathBuf],
        needs: &[&str],
        problems: &mut Vec<Error>,
    ) -> Arc<Environment> {
        let mut spec = self.spec_without_container(layout);
        match self.try_enter(facts, layout, &mut spec, sources, needs) {
            Ok(environment) => environment,
            Err(problem) => {
                problems.push(problem);
                stand_in_environment(facts, spec)
            }
        }
    }

    fn try_enter(
        self,
        facts: &dyn Facts,
        layout: Layout,
        spec: &mut EnvSpec,
        sources: &[Utf8PathBuf],
        needs: &[&str],
    ) -> Result<Arc<Environment>> {
        if let Some(container) = self.container {
            let cache = self.settings.compiler_cache.as_ref().and_then(|cache| cache.dir.clone());
            let shared: Vec<Utf8PathBuf> = cache.into_iter().chain(sources.to_vec()).collect();
            container::put_in_container(facts, layout, spec, container, &shared)?;
        }
        // A loaded module's Kokkos_ROOT would beat the Kokkos that the manifest asks for.
        for name in facts.enter(spec)?.variables.keys() {
            if points_at_one_of(needs, name) && !self.settings.env.contains_key(name) {
                spec.env.insert(name.clone(), None);
            }
        }
        facts.enter(spec)
    }
}

/// Says whether `find_package` would take the variable as a hint for one of these packages.
fn points_at_one_of(packages: &[&str], variable: &str) -> bool {
    let Some(hinted) = variable.strip_suffix("_ROOT").or_else(|| variable.strip_suffix("_DIR"))
    else {
        return false;
    };
    let plain = |name: &str| name.to_lowercase().replace(['-', '_'], "");
    packages.iter().any(|package| plain(package) == plain(hinted))
}

fn stand_in_environment(facts: &dyn Facts, spec: EnvSpec) -> Arc<Environment> {
    let here = facts.enter(&EnvSpec { env: spec.env, ..EnvSpec::default() }).unwrap_or_default();
    Arc::new(Environment {
        id: here.id,
        wrapper: spec.wrapper,
        variables: here.variables.clone(),
        changes: here.changes.clone(),
        ..Environment::default()
    })
}

/// Returns the C++ compiler for a manifest's conditions, which are decided before planning.
pub fn cxx_name(facts: &dyn Facts, layout: Layout, settings: &Settings) -> Option<CompilerName> {
    let mut problems = Vec::new();
    let environment = Launcher::for_builds(settings).enter(facts, layout, &[], &[], &mut problems);
    if !problems.is_empty() {
        return None;
    }
    compilers::cxx_name(facts, &environment, settings)
}
