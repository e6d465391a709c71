//! A dependency under edit is built a change at a time, at a prefix that stays.

use crate::support::{Sandbox, fixtures::*};
use insta::assert_snapshot;

/// `dep` has a second source, which no test edits.
fn app_and_dep() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.app_and_dep().append("dep/CMakeLists.txt", "target_sources(dep PRIVATE other.c)");
    sandbox.write("dep/other.c", "int other;");
    sandbox
}

fn edit(sandbox: &Sandbox, folder: &str, value: &str) {
    sandbox.replace_keeping_mtime(&format!("{folder}/dep.c"), &library_source("dep", value));
}

#[track_caller]
fn assert_an_edit_costs_one_object(sandbox: &Sandbox, folder: &str, arguments: &str) {
    let entries = sandbox.entries();
    edit(sandbox, folder, "7");
    let run = sandbox.ok(&format!("build {arguments}")).outcome("dep", "built");
    assert_eq!(sandbox.sh("grep -c Building build/default/.xtask/dep/build.log"), "1");
    assert_eq!(sandbox.made_by(&run), "app");
    assert_eq!(sandbox.prints(arguments), "7");
    assert_eq!(sandbox.entries(), entries);
    sandbox.ok(&format!("build {arguments}")).outcome("dep", "cached").has_no_messages();
    sandbox.ok(&format!("test --no-build {arguments}"));
}

#[test]
fn a_folder_from_the_command_line_is_built_in_place_from_the_start() {
    let sandbox = app_and_dep();
    sandbox.sh("cp -r dep ../mine");
    sandbox.ok("build --source dep=../mine").has_no_messages();
    assert_an_edit_costs_one_object(&sandbox, "../mine", "--source dep=../mine");
    assert_eq!(sandbox.entries(), [""; 0]);
    assert_eq!(sandbox.sh("ls ../mine"), sandbox.sh("ls dep"));
    assert_eq!(sandbox.prints(""), "1");
}

#[test]
fn several_variants_share_one_stored_build_of_such_a_folder() {
    let sandbox = app_and_dep();
    sandbox.append("xtask.toml", "[preset.other]");
    sandbox.ok("build --source dep=dep -p default -p other");
    assert_eq!(sandbox.entries().len(), 1);
}

#[test]
fn a_path_moves_into_place_at_its_first_edit_and_back_with_fresh() {
    let sandbox = app_and_dep();
    sandbox.ok("build");
    edit(&sandbox, "dep", "2");
    assert_snapshot!(sandbox.ok("build").status("Note"), @"
    Note dep is being edited, so `default` builds it in place until `--fresh`
    ");
    assert_an_edit_costs_one_object(&sandbox, "dep", "");

    assert!(sandbox.ok("build --fresh").prefix("dep").starts_with(&sandbox.cache));
    assert!(sandbox.ok("build").outcome("dep", "cached").prefix("dep").starts_with(&sandbox.cache));
}

#[test]
fn a_change_that_is_committed_or_pushed_goes_into_the_store() {
    let sandbox = app_and_dep();
    sandbox.ok("build");
    edit(&sandbox, "dep", "2");
    sandbox.commit("dep");
    assert_eq!(sandbox.prints(""), "2");
    assert_eq!(sandbox.entries().len(), 2);

    edit(&sandbox, "dep", "3");
    assert_eq!(sandbox.env("XTASK_REMOTE", "../remote").prints("--push"), "3");
    assert_eq!(sandbox.entries().len(), 3);
}

#[test]
fn the_dependencies_above_it_go_along_and_see_its_edits() {
    let sandbox = app_and_dep();
    sandbox.library("base", "", "0").write("base/base.h", "#define BASE 4");
    sandbox.library(
        "dep",
        "find_package(base REQUIRED)\ninclude_directories(${base_DIR}/../../../include)",
        "BASE",
    );
    sandbox.write("dep/dep.c", "#include <base.h>\nint dep(void) { return BASE; }").commit("dep");
    sandbox.manifest(&APP_AND_DEP.replace("path = 'dep'", "git = 'dep'\nref = 'main'"));
    sandbox.append(
        "xtask.toml",
        "needs = ['base']\n[dependency.base]\npath = 'base'\nin-place = true",
    );
    assert_eq!(sandbox.prints(""), "4");
    sandbox.replace_keeping_mtime("base/base.h", "#define BASE 5");
    assert_eq!(sandbox.prints(""), "5");
    assert_eq!(sandbox.entries(), [""; 0]);
}

#[test]
fn the_setting_keeps_a_dependency_in_the_store_and_with_it_those_below() {
    let sandbox = app_and_dep();
    let base = "[dependency.base]\npath = 'base'\nin-place = true";
    sandbox.append("xtask.toml", &format!("in-place = false\nneeds = ['base']\n{base}"));
    let run = sandbox.library("base", "", "0").ok("build --source dep=dep");
    assert_snapshot!(run.messages(), @"
    warning: `base` isn't built in place, since `dep` can't be
      --> xtask.toml:11:12
       |
    11 | in-place = true
       |            ^^^^
       |
       = help: it and each dependency above it must be built by CMake, and not be a `tool`
    ");
    assert_eq!(sandbox.entries().len(), 2);
}
