//! Each test plays a build's commands by hand in an empty folder, so none starts a process.

use super::{BuildFolder, BuildRun, Journal};
use crate::{
    files,
    model::Environment,
    observe::{Observation, Rule, RuleName, Scope, Write},
};
use camino::Utf8PathBuf;
use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, SystemTime},
};

/// A command is its target, what it reads, and what else it writes. What it writes holds all that
/// it read.
type Command<'a> = (&'a str, &'a [&'a str], &'a [&'a str]);

struct Project {
    _cleanup: tempfile::TempDir,
    root: Utf8PathBuf,
    journal: Journal,
}

impl Project {
    fn new(sources: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = files::real_path(&files::utf8(folder.path().into()).unwrap());
        let project = Self { _cleanup: folder, root, journal: Journal::default() };
        for source in sources {
            project.write(source, "old");
        }
        project
    }

    fn write(&self, name: &str, text: &str) {
        files::write_atomically(&self.root.join(name), text).unwrap();
    }

    fn with_folder<T>(&mut self, work: impl FnOnce(&mut Journal, &BuildFolder) -> T) -> T {
        let scope = Scope {
            environment: &Environment::default(),
            users_folders: Vec::new(),
            excluded: Vec::new(),
            included: Vec::new(),
            ignored_variables: Vec::new(),
            ignored_programs: Vec::new(),
            has_our_search_paths: true,
        };
        let folder = BuildFolder {
            root: &self.root,
            build: &self.root.join("build"),
            prefix: &self.root.join("prefix"),
            scope,
            variables: BTreeMap::new(),
            protected: Vec::new(),
            fetched: Vec::new(),
            artifacts: &BTreeSet::new(),
            is_restored: false,
        };
        work(&mut self.journal, &folder)
    }

    /// Runs the commands in order, and returns the targets that need another round.
    fn build(&mut self, commands: &[Command]) -> Vec<String> {
        // No source changes while these builds run, so they may as well start in the future.
        let started = SystemTime::now() + Duration::from_secs(60);
        let mut run = BuildRun::new(Observation::default(), started, true);
        for (time, (target, inputs, byproducts)) in (0..).step_by(2).zip(commands) {
            let name = RuleName::Target(self.root.join(target));
            let place = run.add_rule(Rule { folder: self.root.join("build"), name }, None);
            let paths = inputs.iter().map(|input| self.root.join(input));
            let text: String =
                paths.clone().map(|path| files::read_lossy(&path).unwrap_or_default()).collect();
            run.rules[place].seen.read = paths.map(|path| run.id(&path)).collect();
            for output in byproducts.iter().chain([target]) {
                let id = run.id(&self.root.join(output));
                run.rules[place].seen.written.insert(id, Write::Replaced);
                self.write(output, &text);
            }
            run.rules[place].seen.started = time;
            run.rules[place].seen.ended = time + 1;
        }
        let due = self.with_folder(|journal, folder| journal.update(&run, folder).unwrap());
        due.iter().map(|rule| rule.target().unwrap().file_name().unwrap().into()).collect()
    }

    /// Does what comes before a build, and returns what is left in the build folder.
    fn clean(&mut self) -> Vec<String> {
        self.with_folder(|journal, folder| {
            journal.find_stale_work(folder).unwrap();
            journal.remove_stale_work(folder).unwrap();
        });
        let left = files::children(&self.root.join("build"));
        left.iter().map(|path| path.file_name().unwrap().into()).collect()
    }
}

const COMPILE_A: Command = ("build/a.o", &["a.c", "optional.h"], &["build/a.d"]);
const COMPILE_B: Command = ("build/b.o", &["b.c"], &[]);

#[test]
fn only_the_outputs_of_a_command_whose_input_changed_are_removed() {
    let mut project = Project::new(&["a.c", "b.c"]);
    project.build(&[COMPILE_A, COMPILE_B]);
    assert_eq!(project.clean(), ["a.d", "a.o", "b.o"]);
    project.write("a.c", "new");
    assert_eq!(project.clean(), ["b.o"]);
}

#[test]
fn the_change_that_is_named_does_not_depend_on_which_command_ran_first() {
    for commands in [[COMPILE_A, COMPILE_B], [COMPILE_B, COMPILE_A]] {
        for (changed, named) in [(["a.c", "b.c"], "a.c"), (["build/a.o", "build/b.o"], "a.o")] {
            let mut project = Project::new(&["a.c", "b.c"]);
            project.build(&commands);
            for name in changed {
                project.write(name, "new");
            }
            let reason = project.with_folder(|journal, folder| journal.find_stale_work(folder));
            let reason = reason.unwrap().unwrap().to_string();
            assert!(reason.contains(named), "{reason}");
        }
    }
}

#[test]
fn a_file_that_was_absent_counts_when_it_appears() {
    let mut project = Project::new(&["a.c", "b.c"]);
    project.build(&[COMPILE_A, COMPILE_B]);
    project.write("optional.h", "");
    assert_eq!(project.clean(), ["b.o"]);
}

#[test]
fn a_missing_byproduct_makes_its_command_run() {
    let mut project = Project::new(&["a.c", "b.c"]);
    project.build(&[COMPILE_A, COMPILE_B]);
    files::remove(&project.root.join("build/a.d")).unwrap();
    assert_eq!(project.clean(), ["b.o"]);
}

const GENERATE: Command = ("build/stamp", &["spec"], &["build/made.h"]);
const USE_IT: Command = ("build/user.o", &["build/made.h"], &[]);

fn with_an_edited_generator() -> Project {
    let mut project = Project::new(&["spec"]);
    assert!(project.build(&[GENERATE, USE_IT]).is_empty());
    project.write("spec", "new");
    assert_eq!(project.clean(), ["made.h", "user.o"]);
    project
}

#[test]
fn a_reader_that_ran_after_the_writer_needs_no_other_round() {
    assert!(with_an_edited_generator().build(&[GENERATE, USE_IT]).is_empty());
}

#[test]
fn a_reader_that_the_build_tool_passed_over_needs_another_round() {
    assert_eq!(with_an_edited_generator().build(&[GENERATE]), ["user.o"]);
}

#[test]
fn a_reader_that_ran_too_early_needs_another_round() {
    assert_eq!(with_an_edited_generator().build(&[USE_IT, GENERATE]), ["user.o"]);
}

#[test]
fn a_file_that_is_no_longer_written_goes_and_its_reader_needs_another_round() {
    let mut project = with_an_edited_generator();
    assert_eq!(project.build(&[("build/stamp", &["spec"], &[])]), ["user.o"]);
    assert_eq!(project.clean(), ["stamp"]);
}
