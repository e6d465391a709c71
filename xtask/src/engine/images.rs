//! Pulling container images. This comes before planning, which looks inside them.

use super::workspace::Workspace;
use crate::{
    config::{Container, Package},
    model::{ContainerEngine, Environment, Event, Events, Phase, Result},
    plan::{self, Goal, Launcher},
};
use std::sync::Arc;

pub struct MissingImage<'a> {
    container: &'a Container,
    engine: ContainerEngine,
    /// The engine is started from here.
    outside: Arc<Environment>,
}

pub fn missing<'a>(
    workspace: &Workspace,
    package: &'a Package,
    goal: Goal,
) -> Vec<MissingImage<'a>> {
    let mut launchers = vec![Launcher::for_builds(&package.settings)];
    // `xtask fetch` prepares for a run without the network, which may go on to test.
    if goal.runs_tests() || goal == Goal::Until(Phase::Fetch) {
        launchers.push(Launcher::for_tests(&package.settings));
    }
    launchers.into_iter().filter_map(|launcher| MissingImage::of(workspace, launcher)).collect()
}

impl<'a> MissingImage<'a> {
    /// An engine that doesn't work is left for planning to report.
    fn of(workspace: &Workspace, launcher: Launcher<'a>) -> Option<Self> {
        let facts = &*workspace.facts;
        let container = launcher.container?;
        let outside = launcher.outside_container(facts, workspace.layout()).ok()?;
        let engine = plan::find_engine(facts, &outside, container).ok()?;
        let image = Self { container, engine, outside };
        (engine != ContainerEngine::Apptainer && image.is_missing(workspace)).then_some(image)
    }

    fn is_missing(&self, workspace: &Workspace) -> bool {
        matches!(workspace.facts.image(&self.outside, self.engine, &self.container.image), Ok(None))
    }

    /// Another package may have had the same image pulled meanwhile.
    pub fn pull(&self, workspace: &Workspace, events: Events) -> Result<()> {
        if !self.is_missing(workspace) {
            return Ok(());
        }
        let Container { image, origin, .. } = self.container;
        events(Event::status("Pulling", image));
        workspace.facts.pull_image(&self.outside, self.engine, image).map_err(|it| it.at(origin))
    }
}
