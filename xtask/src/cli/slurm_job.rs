use super::{Ending, Global, current_folder};
use crate::{
    engine::{Executor, Selection, Workspace},
    files,
    model::{Error, Event, Result},
    run::{JobRequest, Message},
    source::PinMode,
};
use camino::Utf8PathBuf;
use std::sync::{Mutex, PoisonError};

/// What `--on slurm` runs on a node
#[derive(clap::Args)]
pub struct SlurmJob {
    request: Utf8PathBuf,
}

impl SlurmJob {
    pub fn run(self, global: &Global) -> Result<Ending> {
        let JobRequest { manifest, manifest_digest, variant, overrides, options } =
            files::read_json(&self.request)
                .ok_or_else(|| Error::input(format!("{} can't be read", self.request)))?;
        let (reporter, file) = (global.reporter(), Message::file_for(&self.request));
        // The lock keeps lines whole. A lost one could be a failure, so after it the job has no
        // last word.
        let sent = Mutex::new(Ok(()));
        let events = |event: Event| {
            let (mut sent, message) =
                (sent.lock().unwrap_or_else(PoisonError::into_inner), Message::Event(event));
            if sent.is_ok() {
                *sent = message.send(&file);
            }
            if let Message::Event(event) = message {
                reporter.handle(event);
            }
        };
        let selection = Selection { presets: vec![variant], matrices: Vec::new(), overrides };
        let build = || {
            let workspace =
                Workspace::open(manifest.as_deref(), &current_folder()?, &global.cancel)?;
            if workspace.manifest.digest != manifest_digest {
                return Err(Error::failed("the manifest changed while the job waited")
                    .help("submit it again"));
            }
            // The submitting process has pinned every source.
            workspace.build(&selection, &options, PinMode::Look, Executor::Local, &events)
        };
        let ending = build().err();
        sent.into_inner().unwrap_or_else(PoisonError::into_inner)?;
        Message::Ended(ending.clone()).send(&file)?;
        Ok(reporter.finish(ending).failure_kind())
    }
}
