//! Each test changes one thing about a built project, on a disk that exists only in memory.

use super::{ProjectQuery, disk::Disk};
use crate::{
    driver::trace::Glob,
    model::{Decision, Digest},
    plan::{Plan, scenario::Scenario},
    run::project_state::{BusyMark, ProjectState},
    store::{FileDigests, ObservedInputs},
};
use camino::{Utf8Path, Utf8PathBuf};
use insta::assert_snapshot;
use std::collections::BTreeMap;

const ROOT: &str = "/checkout";
const CMAKE_CACHE: &str = "build/default/app/CMakeCache.txt";

#[derive(Default)]
struct FakeDisk {
    files: BTreeMap<Utf8PathBuf, &'static str>,
    has_nested_build: bool,
}

impl FileDigests for FakeDisk {
    fn digest_of(&mut self, path: &Utf8Path) -> Option<Digest> {
        self.files.get(path).map(Digest::of)
    }
}

impl Disk for FakeDisk {
    fn exists(&self, path: &Utf8Path) -> bool {
        self.files.keys().any(|file| file.starts_with(path))
    }

    fn glob(&self, _: &Glob) -> Vec<Utf8PathBuf> {
        Vec::new()
    }

    fn has_nested_build(&self, _: &Utf8Path) -> bool {
        self.has_nested_build
    }
}

struct BuiltProject {
    plan: Plan,
    state: ProjectState,
    disk: FakeDisk,
    variables: BTreeMap<String, String>,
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
            variables: BTreeMap::new(),
        };
        project.state.inputs = project.plan.units[0].recipe.inputs.clone();
        project.state.configure.is_complete = true;
        project.write(CMAKE_CACHE, "old");
        project.state.configure.cmake_cache = Some(Digest::of("old"));
        project.state.configure.read = project.observe(&["CMakeLists.txt"]);
        project.state.configure.read.env.insert("FLAVOUR".into(), None);
        project.state.configure.found = project.observe(&["/usr/lib/libz.so"]);
        project.state.build.sources = project.observe(&["solver.h", "/usr/include/zlib.h"]);
        project
    }

    fn observe(&mut self, names: &[&str]) -> ObservedInputs {
        let mut observed = ObservedInputs::default();
        for name in names {
            self.write(name, "old");
            observed.files.insert(name.into(), Some(Digest::of("old")));
        }
        observed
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
            variables: &self.variables,
            native_cpu: Box::new(|| "zen3".into()),
            is_fresh_requested: false,
        };
        let Decision::Stale(stale) = query.decide(Some(&self.state), &mut self.disk) else {
            return "fresh".into();
        };
        let mut text = format!("{:?}: {}", stale.remedy, stale.reason);
        for source in &stale.changed_sources {
            text += &format!("\nremove what was made from {source}");
        }
        if stale.must_relink {
            text += "\nlink again";
        }
        text
    }
}

#[test]
fn an_unchanged_project_is_fresh() {
    assert_eq!(BuiltProject::new().decide(), "fresh");
}

#[test]
fn an_edited_header_costs_only_what_was_made_from_it() {
    assert_snapshot!(BuiltProject::new().write("solver.h", "new").decide(), @r"
    Recompile: solver.h changed: `cba06b5736faf67e` -> `11507a0e2f5e69d5`
    remove what was made from /checkout/solver.h
    ");
}

#[test]
fn a_system_header_may_also_have_decided_a_check() {
    assert_snapshot!(BuiltProject::new().write("/usr/include/zlib.h", "new").decide(), @r"
    Reconfigure: /usr/include/zlib.h changed: `cba06b5736faf67e` -> `11507a0e2f5e69d5`
    remove what was made from /usr/include/zlib.h
    ");
}

#[test]
fn a_system_library_may_have_gone_into_anything() {
    assert_snapshot!(BuiltProject::new().write("/usr/lib/libz.so", "new").decide(), @r"
    Wipe: /usr/lib/libz.so changed: `cba06b5736faf67e` -> `11507a0e2f5e69d5`
    link again
    ");
}

#[test]
fn the_costliest_change_gives_the_reason_and_the_lesser_ones_keep_their_remedies() {
    let mut project = BuiltProject::new();
    assert_snapshot!(project.write("solver.h", "new").set("targets = ['one']").decide(), @r"
    Reconfigure: targets changed: (none) -> `one`
    remove what was made from /checkout/solver.h
    link again
    ");
}

#[test]
fn a_variable_that_the_configure_consulted_counts() {
    let mut project = BuiltProject::new();
    project.variables.insert("UNRELATED".into(), "1".into());
    assert_eq!(project.decide(), "fresh");
    project.variables.insert("FLAVOUR".into(), "mint".into());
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
    assert_snapshot!(BuiltProject::new().set(step).decide(), @r"
    Reinstall: steps.1 changed: (none) -> `after install: pack`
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
