//! Bringing a project's tree up to date, with the result that a fresh tree would give.

mod compile_commands;
mod folders;
mod freshness;
mod in_tree;
mod install;
mod invalidate;
mod reconfigure;
mod state;

pub use compile_commands::link_compile_commands;
pub use folders::{claim_variant_folders, clean};
pub use freshness::{Remedy, assess, inputs_with};
pub use state::State;

use super::{Installed, Shared, TaskResult, configure, fetch, job::Job, observed};
use crate::{
    driver::{cmake, depfiles},
    files::{self, FileHashes, Item, Stamp},
    model::{Command, Digest, Error, Event, InputValues, Outcome, Phase, UnitId},
    plan::{self, Action, ActionKind, ProjectTree},
    process::{self, Exit},
    store::EntryRef,
};
use camino::Utf8PathBuf;
use std::time::SystemTime;

struct Project<'a> {
    tree: &'a ProjectTree,
    inputs: InputValues,
    state: State,
    hashes: FileHashes,
}

pub fn build(shared: &Shared, id: UnitId) -> TaskResult {
    let (run, unit) = (shared.run, &shared.run.plan.units[id]);
    let tree = unit.tree.as_ref().ok_or_else(|| Error::failed("a project has no tree"))?;
    let mut job = Job::new(shared, id, tree.folders.clone(), tree.state.clone());
    let inputs =
        inputs_with(unit, shared.needed(id).map(|(name, installed)| (name, &installed.reference)));
    let mut project = Project {
        tree,
        inputs,
        state: State::read(tree),
        hashes: FileHashes::open(tree.state.join("hashes.json")),
    };
    if run.options.tests.no_build {
        return project.accept_as_built(&job);
    }
    let saved = project.state.clone();
    project.prepare(&job)?;
    // What others build against must be installed, however early the run stops.
    let until =
        if run.plan.is_needed(id) { Phase::Install } else { run.options.until.min(Phase::Install) };
    let result = project.advance(&mut job, until);
    project.state.is_built = result.is_ok() && (until >= Phase::Build || project.state.is_built);
    project.state.needed.clone_from(&job.bindings.needed);
    if project.state != saved {
        project.state.write(tree)?;
    }
    State::mark_idle(tree)?;
    job.end_phase();
    result?;

    configure::report_options(&job, &project.state.unused_options, &project.state.overruled);
    job.tell(Event::Finished {
        unit: id,
        outcome: Outcome::Built,
        prefix: tree.folders.prefix.clone(),
    });
    let _ = shared.units[id].installed.set(Installed {
        folders: tree.folders.clone(),
        reference: project.state.reference(),
        packages: project
            .state
            .prefix_files
            .iter()
            .filter_map(|name| cmake::config_package(name))
            .collect(),
        entry: None,
        _source: None,
    });
    Ok(())
}

impl Project<'_> {
    /// Under `--no-build`, where this machine may lack the compilers and the store's write access.
    fn accept_as_built(&mut self, job: &Job) -> TaskResult {
        if !self.state.is_built || State::was_killed(self.tree) {
            let error = Error::input(format!(
                "{} hasn't been built, and `--no-build` forbids building it",
                job.label()
            ));
            return Err(error
                .help("run `xtask build --until install` with the same presets first")
                .into());
        }
        let in_tree = [&self.state.outside_artifacts, &self.state.written];
        if let Some(file) = in_tree
            .iter()
            .find_map(|files| files.changed_files(job.shared.run.root, &mut self.hashes).next())
        {
            return Err(Error::input(format!("since {} was built, {}", job.label(), file.reason))
                .help("build it again")
                .into());
        }
        if let Some(change) = self
            .inputs
            .changes_since(&self.state.inputs)
            .into_iter()
            .find(|change| plan::is_users(change, &job.unit.package.settings))
        {
            let error =
                Error::input(format!("{} was built with other settings: {change}", job.label()));
            return Err(error
                .help("build it again, or test with the settings that it was built with")
                .into());
        }
        job.tell(Event::Finished {
            unit: job.id,
            outcome: Outcome::Cached,
            prefix: self.tree.folders.prefix.clone(),
        });
        Ok(())
    }

    /// Throws away whatever can't be trusted.
    fn prepare(&mut self, job: &Job) -> TaskResult {
        let (run, folders) = (job.shared.run, &self.tree.folders);
        let assessment = assess(run, job.unit, &self.state, &self.inputs, &mut self.hashes);
        State::await_killed_run(self.tree);
        State::mark_busy(self.tree)?;
        assessment.map_or(Ok(()), |assessment| self.apply(job, assessment))?;
        if job.unit.source.is_some() && !folders.source.exists() {
            fetch::obtain(job.shared, job.id)?.copy_to(&self.tree.state.join("source"))?;
        }
        fs_err::create_dir_all(&folders.build)?;
        install::remove_strays(&folders.prefix, &self.state)
    }

    fn apply(&mut self, job: &Job, assessment: freshness::Assessment) -> TaskResult {
        let folders = &self.tree.folders;
        let verb = match assessment.remedy {
            Remedy::Wipe => "Rebuilding",
            Remedy::Reconfigure => "Reconfiguring",
            Remedy::Recompile => "",
        };
        if !verb.is_empty() && folders.build.exists() {
            job.tell(Event::Stale { unit: job.id, verb: verb.into(), reason: assessment.reason });
        }
        if assessment.remedy == Remedy::Wipe {
            [&folders.build, &folders.prefix, &self.tree.state.join("source")]
                .iter()
                .try_for_each(|folder| files::remove(folder))?;
            self.state = State::new();
            return Ok(());
        }
        self.state.is_configured &= assessment.remedy == Remedy::Recompile;
        self.state.is_built = false;
        if assessment.must_relink {
            self.state.remove_artifacts()?;
        }
        self.state.remove_what_was_made_from(&assessment.changed_sources, &folders.build)?;
        self.state.sources.refresh(job.shared.run.root, &mut self.hashes);
        Ok(())
    }

    fn advance(&mut self, job: &mut Job, until: Phase) -> TaskResult {
        let actions = &job.unit.recipe.actions;
        let has_early_steps = actions.first().is_some_and(|action| action.kind != ActionKind::Main);
        let result = job.walk(Phase::Configure..=until, &mut |job, action| match action.phase {
            Phase::Configure => {
                if has_early_steps && self.state.is_configured {
                    let assessment = freshness::of_files(
                        job.shared.run,
                        job.unit,
                        &self.state,
                        &mut self.hashes,
                    );
                    assessment
                        .map_or(Ok(()), |assessment| self.apply(job, assessment.without_wipe()))?;
                }
                if !self.state.is_configured {
                    reconfigure::configure(self, job, action)?;
                }
                in_tree::claim(job, &self.state)
            }
            Phase::Build => self.compile(job, action),
            _ => install::install(self, job, action),
        });
        self.state.prefix_files = install::list(&self.tree.folders.prefix);
        self.state.cache = self.hashes.digest(&self.tree.folders.build.join("CMakeCache.txt")).ok();
        result
    }

    /// Ninja can say so in a fraction of the time that `cmake --build` takes to start.
    fn has_nothing_to_compile(&self, job: &Job, action: &Action) -> bool {
        let (settings, build) = (&job.unit.package.settings, &self.tree.folders.build);
        let is_plain = self.state.is_built
            && settings.build_args.is_empty()
            && job.unit.environment.wrapper.is_none();
        let is_as_left = Stamp::of_path(&build.join(".ninja_log")) == self.state.ninja_log;
        let Some(ninja) = self.state.ninja.as_ref().filter(|_| is_plain && is_as_left) else {
            return false;
        };
        let dry_run = Command {
            argv: vec![ninja.into(), "-n".into()],
            ..job.bindings.command(job.unit, action, 1)
        };
        process::capture(&dry_run.args(&settings.targets), job.shared.run.cancel).is_ok_and(
            |answer| {
                answer.exit == Exit::SUCCESS && answer.stdout.trim() == "ninja: no work to do."
            },
        )
    }

    fn compile(&mut self, job: &mut Job, action: &Action) -> TaskResult {
        if self.has_nothing_to_compile(job, action) {
            return Ok(());
        }
        let started = SystemTime::now();
        // An ExternalProject's install would call a file that changed within the second up to date.
        let must_copy = self.state.has_stale_nested_build;
        let result = job.perform_with(action, &|command| {
            if must_copy { command.env("CMAKE_INSTALL_ALWAYS", 1) } else { command }
        });
        self.state.has_stale_nested_build &= result.is_err();
        // Also after a failure, since the objects that did compile will be kept.
        let build = &self.tree.folders.build;
        let ninja_log = Stamp::of_path(&build.join(".ninja_log"));
        if ninja_log.is_none() || ninja_log != self.state.ninja_log {
            let (root, read) = (job.shared.run.root, depfiles::in_build_folder(build).into_keys());
            let (own, others): (Vec<_>, Vec<_>) = read
                .chain(self.state.custom_readers.keys().cloned())
                .partition(|path| path.starts_with(build));
            self.state.sources.replace_files(
                others.into_iter().filter(|path| observed::is_foreign(job, path)),
                root,
                Some(started),
                &mut self.hashes,
            );
            self.state.own_sources.replace_files(own, root, None, &mut self.hashes);
            in_tree::record_artifacts(job, &mut self.state, &mut self.hashes);
            self.state.ninja_log = ninja_log;
        }
        job.shared.run.cancel.check()?;
        let excerpt = result?.output().warnings();
        if !excerpt.is_empty() {
            job.tell(Event::CompilerWarnings {
                unit: job.id,
                excerpt,
                log: job.log_of(Phase::Build),
            });
        }
        Ok(())
    }
}

impl State {
    /// Projects above configure again when files come or go, or one changes that a configure check
    /// may read. They see the others change by mtime.
    pub fn reference(&self) -> EntryRef {
        let describe = |name: &Utf8PathBuf| match self.installed.0.get(name.as_str()) {
            Some(Item::File { sha256, .. })
                if name.starts_with("include")
                    || matches!(name.extension(), Some("cmake" | "pc" | "h" | "hpp")) =>
            {
                format!("{name} {sha256}")
            }
            _ => name.to_string(),
        };
        EntryRef {
            entry: "installed".into(),
            contents: Digest::of_parts(self.prefix_files.iter().map(describe)),
            origin: None,
        }
    }
}
