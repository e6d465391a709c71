//! The place where a package's commands run.

use super::Planner;
use crate::{
    config::Settings,
    model::{EnvChanges, Environment, Error, Facts, Site, UnitId, Wrapper},
};
use camino::Utf8Path;
use std::{collections::BTreeMap, sync::Arc};

/// Variables that name a package's folder wait until the command runs.
pub fn site(root: &Utf8Path, settings: &Settings, wrapper: &[String]) -> Site {
    let env: EnvChanges =
        settings.env.iter().filter_map(|(name, value)| Some((name.clone(), Some(value.literal()?.into())))).collect();
    Site {
        wrapper: (!wrapper.is_empty()).then(|| Wrapper { argv: wrapper.into(), cwd: root.into(), env: env.clone() }),
        env,
        modules: settings.toolchain.modules.clone(),
        setup: settings.toolchain.setup.clone(),
    }
}

pub fn enter(
    planner: &Planner,
    settings: &Settings,
    wrapper: &[String],
    needs: &BTreeMap<String, UnitId>,
    problems: &mut Vec<Error>,
) -> Arc<Environment> {
    let mut site = site(planner.root, settings, wrapper);
    let entered = planner.facts.enter(&site).and_then(|environment| {
        // A loaded module's Kokkos_ROOT would beat the Kokkos that the manifest asks for.
        let plain = |name: &str| name.to_lowercase().replace(['-', '_'], "");
        let is_rival = |variable: &&String| {
            let package = variable.strip_suffix("_ROOT").or_else(|| variable.strip_suffix("_DIR"));
            package.is_some_and(|package| {
                !settings.env.contains_key(*variable) && needs.keys().any(|name| plain(name) == plain(package))
            })
        };
        site.env.extend(environment.variables.keys().filter(is_rival).map(|name| (name.clone(), None)));
        planner.facts.enter(&site)
    });
    entered.unwrap_or_else(|problem| {
        problems.push(problem);
        unreachable_site(planner.facts, site)
    })
}

/// Planning goes on as if the site were this machine, so that `plan` can still show the commands.
fn unreachable_site(facts: &dyn Facts, site: Site) -> Arc<Environment> {
    let here = facts.enter(&Site { env: site.env, ..Site::default() }).unwrap_or_default();
    let (variables, changes) = (here.variables.clone(), here.changes.clone());
    Arc::new(Environment { id: here.id, wrapper: site.wrapper, variables, changes, activated: BTreeMap::new() })
}
