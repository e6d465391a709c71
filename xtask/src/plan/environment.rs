//! The place where a package's commands run.

use super::{Compilers, Planner};
use crate::{
    config::{CompilerName, Container, Settings},
    model::{EnvChanges, EnvSpec, Environment, Error, Facts, Result, UnitId, Wrapper},
};
use camino::Utf8PathBuf;
use std::{collections::BTreeMap, sync::Arc};

/// What stands between this machine and a command.
#[derive(Clone, Copy)]
pub struct Launcher<'a> {
    pub wrapper: &'a [String],
    pub container: Option<&'a Container>,
    pub without_env: &'a [String],
}

impl<'a> Launcher<'a> {
    pub fn to_build(settings: &'a Settings) -> Self {
        Self {
            wrapper: &settings.wrapper,
            container: settings.container.as_ref(),
            without_env: &[],
        }
    }

    pub fn to_test(settings: &'a Settings) -> Self {
        Self {
            wrapper: settings.test.wrapper.as_ref().unwrap_or(&settings.wrapper),
            container: settings.test.container.as_ref(),
            without_env: &settings.test.without_env,
        }
    }
}

impl Planner<'_> {
    /// The site without its container. Variables that name a package's folder wait until the
    /// command runs.
    fn spec_without_container(&self, settings: &Settings, launcher: Launcher) -> EnvSpec {
        let env: EnvChanges = settings
            .env
            .iter()
            .filter(|(name, _)| !launcher.without_env.contains(name))
            .filter_map(|(name, value)| Some((name.clone(), Some(value.literal()?.into()))))
            .collect();
        let wrapper = || Wrapper {
            argv: launcher.wrapper.into(),
            cwd: self.root.into(),
            env: env.clone(),
            container: None,
        };
        EnvSpec {
            wrapper: (!launcher.wrapper.is_empty()).then(wrapper),
            env,
            modules: settings.toolchain.modules.clone(),
            setup: settings.toolchain.setup.clone(),
        }
    }

    /// Where the way's container is started from.
    pub fn outside(&self, settings: &Settings, launcher: Launcher) -> Result<Arc<Environment>> {
        self.facts.enter(&EnvSpec {
            wrapper: self.spec_without_container(settings, launcher).wrapper,
            ..EnvSpec::default()
        })
    }

    /// For conditions, which are decided before planning.
    pub fn cxx_name(&self, settings: &Settings) -> Option<CompilerName> {
        let mut problems = Vec::new();
        let environment = self.enter(
            settings,
            Launcher::to_build(settings),
            &[],
            &BTreeMap::new(),
            &mut problems,
        );
        problems.is_empty().then(|| Compilers::cxx_name(self.facts, &environment, settings))?
    }

    /// `sources` are the local folders that a container must see.
    pub(super) fn enter(
        &self,
        settings: &Settings,
        launcher: Launcher,
        sources: &[Utf8PathBuf],
        needs: &BTreeMap<String, UnitId>,
        problems: &mut Vec<Error>,
    ) -> Arc<Environment> {
        let mut spec = self.spec_without_container(settings, launcher);
        let enclosed = launcher.container.map_or(Ok(()), |container| {
            let cache = settings.compiler_cache.iter().filter_map(|cache| cache.dir.clone());
            self.add_container(
                &mut spec,
                container,
                &cache.chain(sources.iter().cloned()).collect::<Vec<_>>(),
            )
        });
        let entered = enclosed.and_then(|()| self.facts.enter(&spec)).and_then(|environment| {
            // A loaded module's Kokkos_ROOT would beat the Kokkos that the manifest asks for.
            let plain = |name: &str| name.to_lowercase().replace(['-', '_'], "");
            let is_rival = |variable: &&String| {
                let package =
                    variable.strip_suffix("_ROOT").or_else(|| variable.strip_suffix("_DIR"));
                package.is_some_and(|package| {
                    !settings.env.contains_key(*variable)
                        && needs.keys().any(|name| plain(name) == plain(package))
                })
            };
            spec.env.extend(
                environment.variables.keys().filter(is_rival).map(|name| (name.clone(), None)),
            );
            self.facts.enter(&spec)
        });
        entered.unwrap_or_else(|problem| {
            problems.push(problem);
            stand_in_environment(self.facts, spec)
        })
    }
}

/// Planning goes on as if the site were this machine, so that `plan` can still show the commands.
fn stand_in_environment(facts: &dyn Facts, spec: EnvSpec) -> Arc<Environment> {
    let here = facts.enter(&EnvSpec { env: spec.env, ..EnvSpec::default() }).unwrap_or_default();
    let (variables, changes) = (here.variables.clone(), here.changes.clone());
    Arc::new(Environment {
        id: here.id,
        wrapper: spec.wrapper,
        variables,
        changes,
        ..Environment::default()
    })
}
