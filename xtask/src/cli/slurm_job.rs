use super::{ending::Ending, global::Global, paths::current_folder};
use crate::{
    engine::{BuildRequest, Executor, Selection},
    files,
    model::{Error, Event, Events, Result},
    run::{JobRequest, Message, Options},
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
        let Some(request) = files::read_json(&self.request) else {
            return Err(Error::input(format!("{} can't be read", self.request)));
        };
        let reporter = global.reporter();
        let file = Message::file_for(&self.request);
        // The lock keeps lines whole. A lost one could be a failure, so after it the job has no
        // last word.
        let sent = Mutex::new(Ok(()));
        let events = |mut event: Event| {
            event.hide(&global.secrets);
            let mut sent = sent.lock().unwrap_or_else(PoisonError::into_inner);
            let message = Message::Event(event);
            if sent.is_ok() {
                *sent = message.send(&file);
            }
            if let Message::Event(event) = message {
                reporter.handle(event);
            }
        };
        let mut error = build(request, global, &events).err();
        if let Some(error) = &mut error {
            error.hide(&global.secrets);
        }
        sent.into_inner().unwrap_or_else(PoisonError::into_inner)?;
        Message::Ended(error.clone()).send(&file)?;
        Ok(reporter.finish(error).failure_kind().into())
    }
}

fn build(request: JobRequest, global: &Global, events: Events) -> Result<()> {
    let JobRequest { manifest, manifest_digest, variant, overrides, goal, options } = request;
    let workspace = global.workspace_at(manifest.as_deref(), &current_folder()?)?;
    if workspace.manifest.digest != manifest_digest {
        let error = Error::failed("the manifest changed while the job waited");
        return Err(error.help("submit it again"));
    }
    let request = BuildRequest {
        selection: Selection { presets: vec![variant], overrides, ..Selection::default() },
        goal,
        executor: Executor::Local,
        // The submitting process has pinned every source.
        options: Options { pin_mode: PinMode::Look, ..options },
    };
    workspace.build(&request, events).map(drop)
}
