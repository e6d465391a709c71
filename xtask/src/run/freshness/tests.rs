//! Each test changes one thing about a built project, on a disk that exists only in memory.

use super::{ProjectQuery, disk::Disk};
use crate::{
    model::{Decision, Digest},
    observe::{Answer, Answers, Mentions, Probe},
    plan::{Plan, scenario::Scenario},
    run::project_state::{BusyMark, ProjectState},
};
use camino::{Utf8Path, Utf8PathBuf};
use insta::assert_snapshot;
use std::collections::{BTreeMap, BTreeSet};

const ROOT: &str = "/checkout";
const CMAKE_CACHE: &str = "build/default/app/CMakeCache.txt";

#[derive(Default)]
struct FakeDisk {
    files: BTreeMap<Utf8PathBuf, &'static str>,
    variables: BTreeMap<String, String>,
    has_nested_build: bool,
}

impl Answers for FakeDisk {
    fn answer(&mut self, probe: &Probe, _: &Mentions) -> Answer {
        let file = probe.path().and_then(|name| self.files.get(&Utf8Path::new(ROOT).join(name)));
        match (probe, file) {
            (Probe::Contents(_), Some(text)) => Answer::Digest(Digest::of(text)),
            (Probe::Presence(_), Some(_)) => Answer::File { target: None, mode: 0o644 },
            (Probe::Variable(name), _) => {
                self.variables.get(name).cloned().map_or(Answer::Nothing, Answer::Text)
            }
            _ => Answer::Nothing,
        }
    }
}

impl Disk for FakeDisk {
    fn exists(&self, path: &Utf8Path) -> bool {
        self.files.keys().any(|file| file.starts_with(path))
    }

    fn has_nested_build(&self, _: &Utf8Path) -> bool {
        self.has_nested_build
    }
}

struct BuiltProject {
    plan: Plan,
    state: ProjectState,
    disk: FakeDisk,
    altered_by_tests: BTreeSet<Utf8PathBuf>,
}

fn plan(lines: &str) -> Plan {
    Scenario::new(format!("[project.app]\ngit = 'app.git'\n{lines}")).plan()
}

impl BuiltProject {
    fn new() -> Self {
        let mut project = Self {
            plan: plan(""),
            state: ProjectState::default(),
            disk: FakeDisk::default(),
            altered_by_tests: BTreeSet::new(),
        };
        project.state.inputs = project.plan.units[0].recipe.inputs.clone();
        project.state.configure.is_complete = true;
        project.write(CMAKE_CACHE, "old");
        project.state.configure.cmake_cache = Some(Digest::of("old"));
        project.write("CMakeLists.txt", "old");
        let read = &mut project.state.configure.read;
        read.insert(Probe::Contents("CMakeLists.txt".into()), Answer::Digest(Digest::of("old")));
        read.insert(Probe::Presence("/usr/include/zlib.h".into()), Answer::Nothing);
        read.insert(Probe::Variable("FLAVOUR".into()), Answer::Nothing);
        project
    }

    fn write(&mut self, name: &str, text: &'static str) -> &mut Self {
        self.disk.files.insert(Utf8Path::new(ROOT).join(name), text);
        self
    }

    fn set(&mut self, lines: &str) -> &mut Self {
        self.plan = plan(lines);
        self
    }

    fn decide(&mut self) -> String {
        let unit = &self.plan.units[0];
        let query = ProjectQuery {
            root: ROOT.into(),
            tree: &unit.as_project().unwrap().tree,
            inputs: unit.recipe.inputs.clone(),
            deps: BTreeMap::new(),
            variables: self.disk.variables.clone(),
            native_cpu: Box::new(|| "zen3".into()),
            moved_pin: Box::new(|_| None),
            is_fresh_requested: false,
            is_observed: true,
            altered_by_tests: self.altered_by_tests.clone(),
        };
        let Decision::Stale(stale) = query.decide(Some(&self.state), &mut self.disk) else {
            return "fresh".into();
        };
        let mut text = format!("{:?}: {}", stale.remedy, stale.reason);
        if stale.must_undo_steps {
            text += "\nundo the steps after the install";
        }
        text
    }
}

#[test]
fn an_unchanged_project_is_fresh() {
    assert_eq!(BuiltProject::new().decide(), "fresh");
}

#[test]
fn a_file_that_the_configure_never_read_is_left_to_the_journal() {
    assert_eq!(BuiltProject::new().write("solver.h", "new").decide(), "fresh");
}

#[test]
fn a_file_that_the_configure_read_counts() {
    assert_snapshot!(BuiltProject::new().write("CMakeLists.txt", "new").decide(), @"
    Reconfigure: CMakeLists.txt changed: `cba06b5736faf67e` -> `11507a0e2f5e69d5`
    ");
}

#[test]
fn a_file_that_the_configure_found_absent_counts() {
    assert_snapshot!(BuiltProject::new().write("/usr/include/zlib.h", "new").decide(), @"
    Reconfigure: /usr/include/zlib.h was added, which it looks for
    ");
}

#[test]
fn a_generated_file_that_a_test_has_altered_is_made_again() {
    let mut project = BuiltProject::new();
    project.altered_by_tests.insert("/checkout/build/default/app/input.txt".into());
    assert_eq!(project.decide(), "fresh");
    project.state.configure.generated.clone_from(&project.altered_by_tests);
    assert_snapshot!(project.decide(), @"
    Reconfigure: build/default/app/input.txt isn't as the build left it
    ");
}

#[test]
fn inferred_work_never_passes_for_observed() {
    let mut project = BuiltProject::new();
    project.state.is_observed = false;
    assert_snapshot!(project.decide(), @"Wipe: it was built without the observer");
}

#[test]
fn a_build_without_its_journal_is_not_trusted() {
    let mut project = BuiltProject::new();
    project.state.build.is_complete = true;
    assert_snapshot!(project.decide(), @"Wipe: nothing is known of its build directory");
}

#[test]
fn the_costliest_change_gives_the_reason_and_the_lesser_ones_keep_their_remedies() {
    let mut project = BuiltProject::new();
    project.set("steps = [{ name = 'pack', after = 'install', run = ['pack'] }]");
    assert_snapshot!(project.write("CMakeLists.txt", "new").decide(), @"
    Reconfigure: CMakeLists.txt changed: `cba06b5736faf67e` -> `11507a0e2f5e69d5`
    undo the steps after the install
    ");
}

#[test]
fn a_variable_that_the_configure_consulted_counts() {
    let mut project = BuiltProject::new();
    project.disk.variables.insert("UNRELATED".into(), "1".into());
    assert_eq!(project.decide(), "fresh");
    project.disk.variables.insert("FLAVOUR".into(), "mint".into());
    assert_snapshot!(project.decide(), @"Reconfigure: env.FLAVOUR changed: (none) -> `mint`");
}

#[test]
fn a_cache_that_somebody_else_edited_is_made_again() {
    assert_snapshot!(BuiltProject::new().write(CMAKE_CACHE, "new").decide(), @r"
    Reconfigure: its CMakeCache.txt was changed by something else
    ");
}

#[test]
fn a_step_after_the_install_costs_no_build() {
    let step = "steps = [{ name = 'pack', after = 'install', run = ['pack'] }]";
    assert_snapshot!(BuiltProject::new().set(step).decide(), @"
    Reinstall: steps.1 changed: (none) -> `after install: pack`
    undo the steps after the install
    ");
}

#[test]
fn an_option_costs_a_clean_build_only_around_a_nested_one() {
    let mut project = BuiltProject::new();
    assert_snapshot!(project.set("options.FAST = true").decide(), @r"
    Reconfigure: options.FAST changed: (none) -> `ON`
    ");
    project.disk.has_nested_build = true;
    assert_snapshot!(project.decide(), @"Wipe: options.FAST changed: (none) -> `ON`");
}

#[test]
fn a_killed_run_is_not_trusted() {
    let mut project = BuiltProject::new();
    let mark = BusyMark::of(&project.plan.units[0].as_project().unwrap().tree);
    assert_snapshot!(project.write(mark.0.as_str(), "").decide(), @r"
    Wipe: the last run was killed, and may have left files cut short
    ");
}
