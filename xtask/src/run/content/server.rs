//! Answering the hook's requests while CMake configures.

use super::stand_in;
use crate::{
    driver::fetch_content::{Mailbox, Request, Wanted},
    files,
    model::{Content, ContentForm, Error, ErrorKind, Event, Fetched, Phase, Result, UnitId},
    run::{bindings::Bindings, context::Run, job::Job},
    source::{self, ContentPins, FetchRequest},
};
use camino::{Utf8Path, Utf8PathBuf};
use std::{
    collections::BTreeSet,
    io,
    sync::mpsc::{self, RecvTimeoutError},
    time::{Duration, Instant},
};

const TICK: Duration = Duration::from_millis(10);

/// What one configure asked for.
#[derive(Default)]
pub struct Served {
    pub names: BTreeSet<String>,
    pub fetched: Vec<Fetched>,
    /// These files and folders of this machine were unpacked or copied.
    pub local: Vec<Utf8PathBuf>,
    /// We filled or emptied these folders, and will again for the next configure.
    pub folders: Vec<Utf8PathBuf>,
    /// A request failed, and so did the configure.
    pub error: Option<Error>,
}

struct Server<'a> {
    run: Run<'a>,
    id: UnitId,
    bindings: Bindings,
    served: Served,
}

/// Why a request wasn't met.
enum Miss {
    /// FetchContent may do better, as it has more protocols and ways to log in.
    LeftToCMake(String),
    Fatal(Error),
}

/// Does `work`, which runs CMake, and answers its requests meanwhile.
pub fn serve_during<T>(job: &mut Job, work: impl FnOnce(&mut Job) -> T) -> io::Result<(T, Served)> {
    let mailbox = Mailbox::open(&job.bindings.own.build)?;
    let mut server = Server {
        run: job.run,
        id: job.id,
        bindings: job.bindings.clone(),
        served: Served::default(),
    };
    let (running, ended) = mpsc::channel::<()>();
    let listen = move || {
        while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
            let Some(request) = mailbox.take() else { continue };
            let answer = server.answer(&request);
            if let Err(cause) = mailbox.answer(&request, &answer) {
                server.served.error.get_or_insert(cause.into());
            }
        }
        server.served
    };
    let (served, result) = files::side_by_side(listen, || {
        let _running = running;
        work(job)
    });
    Ok((result, served))
}

impl Server<'_> {
    fn answer(&mut self, request: &Request) -> String {
        self.served.names.insert(request.name.clone());
        match self.fill(request) {
            Ok(answer) => answer,
            Err(Miss::LeftToCMake(why)) => {
                let label = self.run.plan.label(&self.run.plan.units[self.id]);
                let message = format!(
                    "`{}` is left to the FetchContent of {label}, and so is neither pinned nor \
                     stored: {why}",
                    request.name
                );
                self.run.tell(Event::Warning(Error::input(message)));
                String::new()
            }
            Err(Miss::Fatal(error)) => {
                self.served.error.get_or_insert(error);
                request.refused()
            }
        }
    }

    fn fill(&mut self, request: &Request) -> Result<String, Miss> {
        if let Some(prefix) = self.prefix_of_stand_in(&request.name) {
            let folder = self.bindings.own.build.join(format!("_deps/{}-src", request.name));
            self.clear(request, &folder).map_err(Miss::Fatal)?;
            stand_in::write(&folder, request, &prefix).map_err(Miss::Fatal)?;
            return Ok(request.filled(&folder, false));
        }
        let mirrors = match request.wanted() {
            Wanted::Nothing => return Ok(String::new()),
            Wanted::Unsupported(why) => return Err(Miss::LeftToCMake(why)),
            Wanted::OneOf(mirrors) => mirrors,
        };
        let folder = request.source_folder();
        if !self.is_ours(&folder) {
            return Err(Miss::LeftToCMake(format!("{folder} lies outside its build directory")));
        }
        let mut miss = Miss::LeftToCMake("it has no URL".into());
        for content in &mirrors {
            match self.copy(request, content, &folder) {
                Ok(()) => return Ok(request.filled(&folder, true)),
                Err(found) if !matches!(miss, Miss::Fatal(_)) => miss = found,
                Err(_) => {}
            }
        }
        Err(miss)
    }

    fn prefix_of_stand_in(&self, name: &String) -> Option<Utf8PathBuf> {
        let units = &self.run.plan.units;
        let mut needs = units[self.id].transitive_deps.iter();
        let (need, _) = needs.find(|(_, id)| units[**id].package.stands_in_for.contains(name))?;
        Some(self.bindings.needed.get(need)?.prefix.clone())
    }

    /// Any other folder may hold the user's own work. A dependency's source is only a copy.
    fn is_ours(&self, folder: &Utf8Path) -> bool {
        let own = &self.bindings.own;
        let is_dependency = self.run.plan.units[self.id].as_dependency().is_some();
        let real = files::real_path(folder);
        files::is_below(&real, &files::real_path(&own.build))
            || (is_dependency && files::is_below(&real, &files::real_path(&own.source)))
    }

    fn clear(&mut self, request: &Request, folder: &Utf8Path) -> Result<()> {
        let mut folders = request.stamp_folders(&self.bindings.own.build);
        folders.push(folder.into());
        folders.retain(|folder| self.is_ours(folder));
        for folder in &folders {
            files::remove(folder)?;
        }
        self.served.folders.extend(folders);
        Ok(())
    }

    fn copy(
        &mut self,
        request: &Request,
        content: &Content,
        folder: &Utf8Path,
    ) -> Result<(), Miss> {
        let run = self.run;
        let sources = run.sources();
        run.secrets.learn_from_text(&content.url);
        let limit = run.plan.units[self.id].package.settings.timeouts.get(&Phase::Fetch);
        let deadline = limit.map(|limit| Instant::now() + *limit);
        let fetch =
            FetchRequest { package: &content.name, unit: Some(self.id), log: None, deadline };

        let is_git = matches!(content.form, ContentForm::Git { .. });
        let is_local = !is_git && content.url.starts_with('/');
        let is_in_store = Utf8Path::new(&content.url).starts_with(run.store.root());
        if !is_local && (is_in_store || !content.url.contains(':') && !content.url.starts_with('/'))
        {
            return Err(Miss::LeftToCMake(format!("{} is a temporary address", content.url)));
        }
        // FetchContent holds a download to the hash or commit in its declaration, but knows nothing
        // of xtask.lock.
        let is_locked = content.own_pin().is_none()
            && ContentPins::written(sources, content).map_err(Miss::Fatal)?.is_some();
        let miss = |error: Error| {
            run.content_pins.note_miss();
            if is_locked || sources.offline || error.kind == ErrorKind::Interrupted {
                return Miss::Fatal(error);
            }
            Miss::LeftToCMake(error.message)
        };

        let source = if is_local {
            self.served.local.push(content.url.as_str().into());
            ContentPins::pin_local(sources, content, fetch).map_err(miss)?
        } else {
            let pin = run.content_pins.pin(sources, content, run.options.pin_mode, fetch);
            let pin = pin.map_err(miss)?.ok_or(Miss::LeftToCMake("it has no pin".into()))?;
            Fetched { content: content.clone(), pin }.source(run.root)
        };
        let tree = run.obtain_content(&source, fetch).map_err(miss)?;
        if is_git && source::uses_lfs(&tree.folder) {
            return Err(Miss::LeftToCMake("it has files in Git LFS".into()));
        }
        self.clear(request, folder).and_then(|()| tree.copy_to(folder)).map_err(Miss::Fatal)?;
        if !is_local {
            let content = source::as_stored(sources, content);
            self.served.fetched.push(Fetched { content, pin: source.pin });
        }
        Ok(())
    }
}
