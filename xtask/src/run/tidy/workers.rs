//! Running clang-tidy on many sources at once, each under an observer of its own.

use crate::{
    driver::clang_tidy::{self, Compilation},
    files,
    model::{Cancel, Command},
    observe::Observer,
    process::{self, Captured},
    run::{context::TaskResult, job::Watch},
};
use camino::{Utf8Path, Utf8PathBuf};
use std::{
    collections::BTreeSet,
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicBool, AtomicUsize, Ordering},
        mpsc,
    },
    thread,
    time::Duration,
};

const TICK: Duration = Duration::from_millis(100);

pub struct Workers<'a> {
    /// This is clang-tidy with its options.
    pub command: Command,
    pub observer: Option<Observer>,
    pub cancel: &'a Cancel,
    /// Each worker has a folder in this one.
    pub folder: Utf8PathBuf,
    pub count: usize,
}

/// What came of one source.
pub struct Report {
    /// This is the source's place among those given.
    pub place: usize,
    pub output: Captured,
    pub watch: Watch,
}

/// What the workers share.
#[derive(Default)]
struct Shared {
    next: AtomicUsize,
    must_stop: AtomicBool,
    /// clang has refused these flags of another compiler's.
    unknown_flags: Mutex<BTreeSet<String>>,
}

impl Workers<'_> {
    /// `receive` gets each report on this thread, and none a few times a second. Its first failure
    /// stops the workers.
    pub fn check(
        &self,
        sources: &[&Compilation],
        mut receive: impl FnMut(Option<Report>) -> TaskResult,
    ) -> TaskResult {
        let shared = Shared::default();
        let (sender, reports) = mpsc::channel();
        thread::scope(|scope| {
            for number in 0..self.count {
                let sender = sender.clone();
                let shared = &shared;
                scope.spawn(move || self.work(number, sources, shared, &sender));
            }
            drop(sender);
            loop {
                let result = match reports.recv_timeout(TICK) {
                    Ok(report) => report.and_then(|report| receive(Some(report))),
                    Err(mpsc::RecvTimeoutError::Timeout) => receive(None),
                    Err(mpsc::RecvTimeoutError::Disconnected) => return Ok(()),
                };
                if result.is_err() {
                    shared.must_stop.store(true, Ordering::Relaxed);
                    return result;
                }
            }
        })
    }

    fn work(
        &self,
        number: usize,
        sources: &[&Compilation],
        shared: &Shared,
        sender: &mpsc::Sender<TaskResult<Report>>,
    ) {
        let folder = self.folder.join(number.to_string());
        while !shared.must_stop.load(Ordering::Relaxed) {
            let place = shared.next.fetch_add(1, Ordering::Relaxed);
            let Some(source) = sources.get(place) else { return };
            let result = self.check_one(source, &folder, shared);
            let _ = sender.send(result.map(|(output, watch)| Report { place, output, watch }));
        }
    }

    /// The source gets a database of its own, since clang-tidy would run every entry for its file.
    fn check_one(
        &self,
        source: &Compilation,
        folder: &Utf8Path,
        shared: &Shared,
    ) -> TaskResult<(Captured, Watch)> {
        let unknown_flags = || shared.unknown_flags.lock().unwrap_or_else(PoisonError::into_inner);
        let command = self.command.clone().args(["-p", folder.as_str(), source.file.as_str()]);
        let mut source = source.clone();
        loop {
            let unknown = unknown_flags().clone();
            source.arguments.retain(|word| !unknown.contains(word));
            files::write_json(&folder.join(files::COMPILE_COMMANDS), &[&source])?;
            let mut watch = Watch::new(self.observer.clone());
            let output = watch.run(command.clone(), folder, |command| {
                let mut keep_going = || !shared.must_stop.load(Ordering::Relaxed);
                Ok(process::capture_while(command, self.cancel, &mut keep_going)?)
            })?;
            let mut refused = clang_tidy::unknown_flags(&output.stdout);
            refused.retain(|flag| source.arguments.contains(flag));
            if refused.is_empty() {
                return Ok((output, watch));
            }
            unknown_flags().extend(refused);
        }
    }
}
