//! Running a job's commands under the observer.

use crate::{
    model::{Command, Event, Method},
    observe::{Accesses, Observation, Observer},
    plan::{ProjectTree, RunsIn, Unit},
    process,
    run::context::{Run, TaskResult},
};
use camino::{Utf8Path, Utf8PathBuf};
use std::{io, time::SystemTime};

/// What was seen of some work.
pub struct Watch {
    pub started: SystemTime,
    /// This is absent if the work wasn't observed.
    observer: Option<Observer>,
    pub observations: Vec<Observation>,
    /// A command was killed together with its supervisor, so nobody knows what it left behind.
    pub is_lost: bool,
    /// While this is set, an observed command can write only to these folders.
    pub(super) fence: Option<Vec<Utf8PathBuf>>,
}

/// Returns the observer for those of a unit's commands, or else why they can't be observed.
pub fn find_observer(run: Run, unit: &Unit, runs_in: RunsIn) -> Result<Observer, String> {
    let (environment, _) = unit.surroundings(runs_in);
    let variant_folder = &run.plan.variants[unit.variants[0]].folder;
    let shared_folder = variant_folder.with_file_name(ProjectTree::STATE_FOLDER);
    Observer::find(run.facts, environment, &shared_folder)
}

impl Watch {
    pub fn new(observer: Option<Observer>) -> Self {
        Self {
            started: SystemTime::now(),
            observer,
            observations: Vec::new(),
            is_lost: false,
            fence: None,
        }
    }

    pub fn is_observed(&self) -> bool {
        self.observer.is_some()
    }

    pub fn accesses(&self) -> Accesses {
        let mut accesses = Accesses::seen_in(&self.observations);
        if !self.is_observed() {
            accesses.method = Method::Inferred;
        }
        accesses
    }

    /// Says whether the work must be done again without the observer, and tells the user so.
    pub fn needs_privileges(&self, run: Run, label: &str) -> bool {
        let mut observations = self.observations.iter();
        let program = observations.find_map(|seen| seen.privileged_program.as_ref());
        let Some(program) = program.filter(|_| !run.cancel.is_cancelled()) else { return false };
        run.tell(Event::Note(format!(
            "{label} runs {program}, which gains no privileges while it is observed, so that work \
             is done again without the observer"
        )));
        true
    }

    /// Has `start` run the command, behind the supervisor if there is one.
    pub fn run<T>(
        &mut self,
        command: Command,
        folder: &Utf8Path,
        start: impl FnOnce(&Command) -> TaskResult<T>,
    ) -> TaskResult<T> {
        let Some(observer) = &self.observer else { return start(&command) };
        let file: Utf8PathBuf = folder.join("observation.json");
        process::check_folder(&command)?;
        Observer::prepare(&file, self.fence.as_deref())?;
        let result = start(&observer.watch(command.clone(), &file));
        let Some(observation) = Observer::collect(&file)? else {
            self.is_lost = true;
            return result;
        };
        if let Some(code) = observation.start_error {
            return Err(process::cannot_start(&command, &io::Error::from_raw_os_error(code)).into());
        }
        self.observations.push(observation);
        result
    }
}
