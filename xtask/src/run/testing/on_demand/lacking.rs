//! Finding, in what tests were seen to use, whatever a whole build might have changed.

use crate::{
    driver::build_graph::RuleIds,
    files,
    model::{TestCase, Verdict},
    observe::{IdSet, Observation, SeenCommand, SeenPath},
    plan::Folders,
    run::{
        job::Job,
        project::Makers,
        project_state::{Extent, ProjectState},
        testing::{rounds::TestResult, suite::TestWatch},
    },
};
use camino::{Utf8Path, Utf8PathBuf};
use std::{cell::OnceCell, collections::HashSet};

/// One reason to build more.
pub struct Lack {
    /// This test will have the same need in later runs.
    pub test: Option<String>,
    pub extent: Extent,
    /// The test looked for this path, which no rule is known to make.
    pub absent: Option<Utf8PathBuf>,
    pub cause: String,
}

impl Lack {
    pub fn of_all(cause: impl Into<String>) -> Self {
        Self { test: None, extent: Extent::whole(), absent: None, cause: cause.into() }
    }

    fn of_test(test: &str, extent: Extent, doing: &str) -> Self {
        Self { test: Some(test.into()), extent, absent: None, cause: format!("`{test}` {doing}") }
    }
}

pub struct Inspector<'a> {
    root: &'a Utf8Path,
    folders: &'a Folders,
    state: &'a ProjectState,
    makers: &'a Makers<'a>,
    built: RuleIds,
    watch: &'a TestWatch,
    /// The tests made these paths from nothing.
    made_by_tests: HashSet<&'a Utf8Path>,
    commands: OnceCell<Option<Extent>>,
}

impl<'a> Inspector<'a> {
    pub fn new(
        job: &'a Job,
        state: &'a ProjectState,
        makers: &'a Makers<'a>,
        extent: &Extent,
        watch: &'a TestWatch,
    ) -> Self {
        let mut made_by_tests = HashSet::new();
        for observation in &watch.watch.observations {
            let ids = observation.commands.iter().flat_map(|command| command.written.keys());
            let written = ids.map(|id| &observation.paths[*id as usize]);
            made_by_tests.extend(written.filter(|it| !it.existed).map(|it| it.path.as_path()));
        }
        let built = makers.reached_by(&extent.targets);
        let folders = &job.bindings.own;
        Self {
            root: job.run.root,
            folders,
            state,
            makers,
            built,
            watch,
            made_by_tests,
            commands: OnceCell::new(),
        }
    }

    pub fn lacks(&self, results: &[TestResult], has_discovery: bool) -> Vec<Lack> {
        let mut lacks = Vec::new();
        let mut seen = HashSet::new();
        for observation in &self.watch.watch.observations {
            for command in &observation.commands {
                let Some(test) = command.test.and_then(|it| self.watch.names.get(it)) else {
                    continue;
                };
                seen.insert(test);
                self.add_lacks_of(test, command, observation, &mut lacks);
            }
            if let Some(program) = &observation.privileged_program {
                lacks.push(Lack::of_all(format!("{program} can't work while it is observed")));
            }
        }
        if self.watch.watch.is_lost {
            lacks.push(Lack::of_all("what they use couldn't be seen"));
        }
        if results.is_empty() && has_discovery {
            lacks.push(Lack::of_all("another program may hold those that were chosen"));
        }
        // A test also doesn't start if its fixture fails, and building more wouldn't help that.
        let failed = results.iter().filter(|it| it.has_failed()).map(|it| &it.case.name);
        let (started, unstarted): (Vec<_>, Vec<_>) = failed.partition(|it| seen.contains(it));
        if let Some(test) = unstarted.first().filter(|_| started.is_empty()) {
            lacks.push(Lack::of_all(format!("`{test}` couldn't be started")));
        }
        // A test that wasn't expected got no number, by which the observer would know it.
        let numbered: HashSet<&String> = self.watch.names.iter().collect();
        let is_unseen = |case: &&TestCase| {
            !numbered.contains(&case.name)
                || (case.verdict == Verdict::Passed && !seen.contains(&case.name))
        };
        if let Some(case) = results.iter().map(|result| &result.case).find(is_unseen) {
            lacks.push(Lack::of_all(format!("what `{}` uses couldn't be seen", case.name)));
        }
        lacks
    }

    fn add_lacks_of(
        &self,
        test: &str,
        command: &SeenCommand,
        observation: &Observation,
        lacks: &mut Vec<Lack>,
    ) {
        if command.is_partial || command.has_reached_a_server {
            lacks.push(Lack::of_test(test, Extent::whole(), "does work that can't be seen"));
        }
        let path_of = |id: u32| &observation.paths[id as usize];
        for SeenPath { path, .. } in command.listed.iter().map(path_of) {
            let extent = if self.is_ours(path) {
                Some(Extent::whole())
            } else if self.is_in_the_checkout(path) {
                self.makers.lacking_in(path, &self.built).or_else(|| self.lacking_commands())
            } else {
                None
            };
            if let Some(extent) = extent.filter(|_| !self.made_by_tests.contains(path.as_path())) {
                lacks.push(Lack::of_test(test, extent, &format!("lists {}", self.name(path))));
            }
        }

        let used = IdSet::union([&command.read, &command.measured, &command.probed]);
        let used = Vec::from_iter(used.iter().map(path_of));
        let searched = self.searched_in_passing(&used);
        let known = self.state.build.test_needs.get(test);
        for SeenPath { path, existed } in used {
            if self.made_by_tests.contains(path.as_path()) {
                continue;
            }
            let is_new_absence = !existed
                && self.is_ours(path)
                && !searched.contains(path.as_path())
                && known.is_none_or(|needs| !needs.absent.contains(path));
            // Nothing says what a command will write before it has run.
            let is_data = (self.is_ours(path) || self.is_in_the_checkout(path))
                && !searched.contains(path.as_path())
                && self.makers.rule_for(path).is_none()
                && !path.is_dir();
            let of_commands = || is_data.then(|| self.lacking_commands()).flatten();
            if let Some(extent) = self.extent_for(path, *existed).or_else(of_commands) {
                lacks.push(Lack::of_test(test, extent, &format!("uses {}", self.name(path))));
            } else if is_new_absence {
                let doing = format!("looks for {}", self.name(path));
                let lack = Lack::of_test(test, Extent::default(), &doing);
                lacks.push(Lack { absent: Some(path.clone()), ..lack });
            }
        }
    }

    /// Returns what more must be built for the path to be as a whole build would leave it.
    fn extent_for(&self, path: &Utf8Path, existed: bool) -> Option<Extent> {
        let [place, target] = files::real_paths(path);
        for path in [path, &place, &target] {
            if let Some(extent) = self.makers.lacking_for(path, &self.built) {
                return Some(extent);
            }
            // What was once built by name is kept up to date by no later build.
            let is_left_over =
                self.makers.rule_for(path).is_some_and(|id| !self.built.contains(&id));
            let is_installed = files::is_below(path, &self.folders.prefix);
            if existed && (is_left_over || is_installed) && !path.is_dir() {
                return Some(Extent::whole());
            }
        }
        None
    }

    /// The loader tries many places for a library before the right one, and a symbolizer for debug
    /// information that needn't exist. Returns those places, and their folders.
    fn searched_in_passing<'p>(&self, used: &[&'p SeenPath]) -> HashSet<&'p Utf8Path> {
        let (found, absent): (Vec<&SeenPath>, Vec<_>) = used.iter().partition(|it| it.existed);
        let found: HashSet<&str> = found.iter().filter_map(|it| it.path.file_name()).collect();
        let mut searched = HashSet::new();
        for SeenPath { path, .. } in absent.into_iter().filter(|it| self.is_ours(&it.path)) {
            let name = path.file_name().unwrap_or_default();
            let is_library = name.ends_with(".so") || name.contains(".so.");
            let is_debug_information = matches!(path.extension(), Some("dwp" | "debug"))
                || path.as_str().contains(".dSYM/");
            if is_debug_information || (is_library && found.contains(name) && !self.installs(path))
            {
                searched.extend(path.ancestors());
            }
        }
        searched
    }

    /// Says whether the install may put one of the project's libraries there.
    fn installs(&self, path: &Utf8Path) -> bool {
        let name = path.file_name().unwrap_or_default();
        let mut own = self.state.rules.artifacts.iter().filter_map(|file| file.file_name());
        // A library's own name may be longer, by its version.
        path.starts_with(&self.folders.prefix) && own.any(|own| own.starts_with(name))
    }

    fn lacking_commands(&self) -> Option<Extent> {
        let Folders { source, build, .. } = self.folders;
        self.commands
            .get_or_init(|| self.makers.lacking_commands(&self.built, source, build))
            .clone()
    }

    fn is_in_the_checkout(&self, path: &Utf8Path) -> bool {
        path.starts_with(self.root) || path.starts_with(&self.folders.source)
    }

    fn is_ours(&self, path: &Utf8Path) -> bool {
        path.starts_with(&self.folders.build) || path.starts_with(&self.folders.prefix)
    }

    fn name<'p>(&self, path: &'p Utf8Path) -> &'p Utf8Path {
        path.strip_prefix(self.root).unwrap_or(path)
    }
}
