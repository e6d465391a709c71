//! What a run is given. None of it changes while the run lasts.

use super::test_choice::TestChoice;
use crate::{
    files,
    model::{
        Cancel, Error, Event, Events, Facts, Failure, Fetched, PinnedSource, Reason, Result, Reuse,
        Secrets,
    },
    observe::SharedAnswers,
    plan::{Plan, Unit},
    remote::Remote,
    source::{ContentPins, FetchRequest, PinMode, Sources, Tree},
    store::Store,
};
use camino::Utf8Path;
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, os::unix::fs::PermissionsExt};

/// A task's failure is a value to report, where an `Error` would end the whole run.
pub type TaskResult<T = ()> = std::result::Result<T, Box<Failure>>;

/// How tasks are run. Which tasks there are is the plan's affair.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Options {
    pub jobs: Option<usize>,
    pub keep_going: bool,
    pub offline: bool,
    /// This holds for what FetchContent fetches. The plan has pinned all other sources.
    pub pin_mode: PinMode,
    pub fresh: bool,
    /// This is absent if neither the command line nor the manifest says.
    pub reuse: Option<Reuse>,
    /// The run's dependencies, and what it saves for reuse, are written to the remote afterwards.
    pub push: bool,
    pub verbose: bool,
    /// Somebody is watching the progress on a terminal.
    pub live: bool,
    pub tests: TestChoice,
    /// The user has named these with `--target`.
    pub targets: Vec<String>,
}

#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub plan: &'a Plan,
    pub store: &'a Store,
    pub remote: Option<&'a Remote>,
    pub facts: &'a dyn Facts,
    pub content_pins: &'a ContentPins,
    pub shared_answers: &'a SharedAnswers,
    pub root: &'a Utf8Path,
    pub options: &'a Options,
    pub events: Events<'a>,
    pub cancel: &'a Cancel,
    pub secrets: &'a Secrets,
}

impl<'a> Run<'a> {
    pub fn tell(self, event: Event) {
        (self.events)(event);
    }

    pub fn sources(self) -> Sources<'a> {
        Sources {
            store: self.store,
            root: self.root,
            offline: self.options.offline,
            events: self.events,
            cancel: self.cancel,
            secrets: self.secrets,
        }
    }

    pub fn obtain_content(self, source: &PinnedSource, request: FetchRequest) -> Result<Tree> {
        self.content_pins.obtain(self.sources(), source, request)
    }

    /// Returns a reason if FetchContent would now be given anything else than it was.
    pub fn moved_pin(self, fetched: &[Fetched]) -> Option<Reason> {
        for Fetched { content, pin } in fetched {
            let name = &content.name;
            let request = FetchRequest::of(name);
            match self.content_pins.pin(self.sources(), content, self.options.pin_mode, request) {
                Ok(Some(now)) if now != *pin => return Some(Reason::PinMoved(name.clone())),
                Ok(_) => {}
                // The configure will ask again, and tell the cause.
                Err(_) => return Some(Reason::SourceNotPinned(name.clone())),
            }
        }
        None
    }

    /// Returns the unit's variables as a fingerprint may hold them.
    pub fn variables(self, unit: &Unit) -> BTreeMap<String, String> {
        let variables = unit.environment.variables.iter();
        variables.map(|(name, value)| (name.clone(), self.secrets.fingerprint(value))).collect()
    }

    /// Returns what `-march=native` means to the unit's compiler here.
    pub fn native_cpu(self, unit: &Unit) -> String {
        let compiler: &[String] = match &unit.cxx {
            Some(compiler) => &compiler.argv,
            None => &[],
        };
        self.facts.native_cpu(&unit.environment, compiler)
    }

    /// Returns the name of a secret whose value the file holds. The path is `as_listed`.
    pub fn secret_in(self, file: &Utf8Path) -> Result<Option<String>> {
        if self.secrets.is_empty() {
            return Ok(None);
        }
        let mut found = None;
        files::in_pieces(self.cancel.reader(fs_err::File::open(files::on_disk(file))?), |piece| {
            found = found.take().or_else(|| self.secrets.find_in(piece));
            Ok(())
        })?;
        Ok(found)
    }

    pub fn write_support_files(self) -> Result<()> {
        for (file, text) in &self.plan.support_files {
            if std::fs::read(file).is_ok_and(|present| present == text.as_bytes()) {
                continue;
            }
            let draft = files::draft_beside(file)?;
            fs_err::write(draft.path(), text)?;
            if text.starts_with("#!") {
                // Whoever may read a script may also run it.
                let mode = draft.as_file().metadata()?.permissions().mode();
                let executable = mode | (mode & 0o444) >> 2;
                fs_err::set_permissions(draft.path(), PermissionsExt::from_mode(executable))?;
            }
            draft.persist(file).map_err(|failure| Error::from(failure.error))?;
        }
        Ok(())
    }
}
