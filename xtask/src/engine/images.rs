//! Pulling container images. This comes before planning, which looks inside them.

use super::workspace::Workspace;
use crate::{
    config::Package,
    model::{ContainerEngine, Event, Events, Phase, Result},
    plan::{self, Goal, Launcher},
};

/// Returns whether any image was missing.
pub fn pull_missing(
    workspace: &Workspace,
    package: &Package,
    goal: Goal,
    events: Events,
) -> Result<bool> {
    let mut has_pulled = pull(workspace, Launcher::for_builds(&package.settings), events)?;
    // `xtask fetch` prepares for a run without the network, which may go on to test.
    if goal.runs_tests() || goal == Goal::Until(Phase::Fetch) {
        has_pulled |= pull(workspace, Launcher::for_tests(&package.settings), events)?;
    }
    Ok(has_pulled)
}

/// An engine that doesn't work is left for planning to report.
fn pull(workspace: &Workspace, launcher: Launcher, events: Events) -> Result<bool> {
    let facts = &*workspace.facts;
    let Some(container) = launcher.container else { return Ok(false) };
    let Ok(outside) = launcher.outside_container(facts, workspace.layout()) else {
        return Ok(false);
    };
    let engine = match plan::find_engine(facts, &outside, container) {
        Ok(engine @ (ContainerEngine::Docker | ContainerEngine::Podman)) => engine,
        _ => return Ok(false),
    };
    if !matches!(facts.image(&outside, engine, &container.image), Ok(None)) {
        return Ok(false);
    }
    events(Event::status("Pulling", &container.image));
    let pulled = facts.pull_image(&outside, engine, &container.image);
    pulled.map_err(|error| error.at(&container.origin))?;
    Ok(true)
}
