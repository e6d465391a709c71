//! The place where a package's commands run.

use super::{Compilers, Planner};
use crate::{
    config::{CompilerName, Container, Settings},
    model::{EnvChanges, Environment, Error, Facts, Result, Site, UnitId, Wrapper},
};
use camino::Utf8PathBuf;
use std::{collections::BTreeMap, sync::Arc};

/// What stands between this machine and a command.
#[derive(Clone, Copy)]
pub struct Way<'a> {
    pub wrapper: &'a [String],
    pub container: Option<&'a Container>,
    pub without_env: &'a [String],
}

impl<'a> Way<'a> {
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
    fn bare_site(&self, settings: &Settings, way: Way) -> Site {
        let env: EnvChanges = settings
            .env
            .iter()
            .filter(|(name, _)| !way.without_env.contains(name))
            .filter_map(|(name, value)| Some((name.clone(), Some(value.literal()?.into()))))
            .collect();
        let wrapper = || Wrapper {
            argv: way.wrapper.into(),
            cwd: self.root.into(),
            env: env.clone(),
            container: None,
        };
        Site {
            wrapper: (!way.wrapper.is_empty()).then(wrapper),
            env,
            modules: settings.toolchain.modules.clone(),
            setup: settings.toolchain.setup.clone(),
        }
    }

    /// Where the way's container is started from.
    pub fn outside(&self, settings: &Settings, way: Way) -> Result<Arc<Environment>> {
        self.facts
            .enter(&Site { wrapper: self.bare_site(settings, way).wrapper, ..Site::default() })
    }

    /// For conditions, which are decided before planning.
    pub fn cxx_name(&self, settings: &Settings) -> Option<CompilerName> {
        let mut problems = Vec::new();
        let environment =
            self.enter(settings, Way::to_build(settings), &[], &BTreeMap::new(), &mut problems);
        problems.is_empty().then(|| Compilers::cxx_name(self.facts, &environment, settings))?
    }

    /// `sources` are the local folders that a container must see.
    pub(super) fn enter(
        &self,
        settings: &Settings,
        way: Way,
        sources: &[Utf8PathBuf],
        needs: &BTreeMap<String, UnitId>,
        problems: &mut Vec<Error>,
    ) -> Arc<Environment> {
        let mut site = self.bare_site(settings, way);
        let enclosed = way.container.map_or(Ok(()), |container| {
            let cache = settings.compiler_cache.iter().filter_map(|cache| cache.dir.clone());
            self.enclose(
                &mut site,
                container,
                &cache.chain(sources.iter().cloned()).collect::<Vec<_>>(),
            )
        });
        let entered = enclosed.and_then(|()| self.facts.enter(&site)).and_then(|environment| {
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
            site.env.extend(
                environment.variables.keys().filter(is_rival).map(|name| (name.clone(), None)),
            );
            self.facts.enter(&site)
        });
        entered.unwrap_or_else(|problem| {
            problems.push(problem);
            unreachable_site(self.facts, site)
        })
    }
}

/// Planning goes on as if the site were this machine, so that `plan` can still show the commands.
fn unreachable_site(facts: &dyn Facts, site: Site) -> Arc<Environment> {
    let here = facts.enter(&Site { env: site.env, ..Site::default() }).unwrap_or_default();
    let (variables, changes) = (here.variables.clone(), here.changes.clone());
    Arc::new(Environment {
        id: here.id,
        wrapper: site.wrapper,
        variables,
        changes,
        ..Environment::default()
    })
}
