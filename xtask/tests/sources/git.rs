//! Sources from git.

use super::{built_version, commit_version, upstream, use_source, with_git_setting};
use crate::support::{Sandbox, fixtures::*};
use insta::assert_snapshot;

/// Tags version 1 as v1.0, and commits version 2 after it. Returns the tagged commit.
fn tag_and_move_on(sandbox: &Sandbox) -> String {
    let tagged = sandbox.commit("../upstream");
    sandbox.sh("git -C ../upstream -c user.name=t -c user.email=t@example.org tag -a -m tag v1.0");
    commit_version(sandbox, "2");
    tagged
}

#[test]
fn a_tag_its_commit_and_a_short_form_of_that_share_one_entry() {
    let sandbox = upstream("");
    let tagged = tag_and_move_on(&sandbox);
    for reference in ["v1.0", &tagged, &tagged[..9]] {
        use_source(&sandbox, &format!("git = '../upstream'\nref = '{reference}'"));
        assert_eq!(built_version(&sandbox, ""), "1");
    }
    assert_eq!(sandbox.entries().len(), 1);
}

#[test]
fn a_misspelt_tag_gets_a_suggestion() {
    let sandbox = upstream("git = '../upstream'\nref = 'v1.O'");
    tag_and_move_on(&sandbox);
    assert_snapshot!(sandbox.refuses("build").messages(), @"
    error: [TMP]/upstream has no tag, branch or commit `v1.O`
     --> xtask.toml:6:7
      |
    6 | ref = 'v1.O'
      |       ^^^^^^
      |
      = help: did you mean `v1.0`?
    ");
}

#[test]
fn an_unlocked_branch_is_followed_unless_offline_and_is_never_pinned() {
    let sandbox = upstream("git = '../upstream'\nref = 'v1.0'");
    tag_and_move_on(&sandbox);
    // The tag's pin starts a lock file.
    sandbox.ok("fetch");
    use_source(&sandbox, "git = '../upstream'\nref = 'main'\nlock = false");
    assert_eq!(built_version(&sandbox, ""), "2");
    commit_version(&sandbox, "3");
    assert_eq!(built_version(&sandbox, "--offline"), "2");
    assert_eq!(built_version(&sandbox, ""), "3");
    assert!(!sandbox.read("xtask.lock").contains("main"));
}

/// The dependency is the submodule `inner` of the repository that the manifest names.
fn upstream_as_submodule(subdir: &str) -> Sandbox {
    let source = format!("git = 'file://TOP/outer'\nsubmodules = true\nsubdir = '{subdir}'");
    let sandbox = upstream(&source);
    sandbox.commit("../upstream");
    sandbox.write("../outer/README", "").commit("../outer");
    sandbox
        .sh("cd ../outer && git -c protocol.file.allow=always submodule add -q ../upstream inner");
    sandbox.commit("../outer");
    sandbox
}

#[test]
fn submodules_and_subdir_are_fetched() {
    assert_eq!(built_version(&upstream_as_submodule("inner"), ""), "1");
}

#[test]
fn a_misspelt_subdir_gets_a_suggestion() {
    assert_snapshot!(upstream_as_submodule("iner").refuses("build").messages(), @"
    Locking dep `HEAD` of file://[TMP]/outer: [HASH]
    error: the source of `dep` has no directory `iner`
     --> xtask.toml:5:7
      |
    5 | git = 'file://[TMP]/outer'
      | [CARETS]
      |
      = help: correct `subdir`; did you mean `inner`?
    ");
}

#[test]
fn a_warm_build_never_contacts_a_git_server() {
    let sandbox = upstream("git = 'file://TOP/upstream'\nref = 'main'");
    sandbox.commit("../upstream");
    sandbox.ok("build");
    sandbox.sh("rm -rf ../upstream");
    sandbox.second_checkout("other").ok("build").outcome("dep", "cached");
    sandbox.ok("build --preset debug").outcome("dep", "built");
}

#[test]
fn a_project_can_come_from_git_too() {
    let sandbox = upstream("");
    sandbox.manifest("[project.dep]\ngit = '../upstream'").commit("../upstream");
    assert_eq!(built_version(&sandbox, ""), "1");
    commit_version(&sandbox, "2");
    sandbox.ok("update");
    assert_eq!(built_version(&sandbox, ""), "2");
}

#[test]
fn the_users_git_settings_do_not_change_a_checkout() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().commit("dep");
    sandbox.manifest(&APP_AND_DEP.replace("path = 'dep'", "git = 'dep'"));
    sandbox.write("../settings/git/attributes", "* text eol=crlf\n");
    let run = sandbox
        .env("XDG_CONFIG_HOME", sandbox.top.join("settings"))
        .env("GIT_DEFAULT_HASH", "sha256")
        .ok("build");
    let installed = sandbox.read(run.prefix("dep").join("share/CMakeLists.txt"));
    assert_eq!(installed, sandbox.read("dep/CMakeLists.txt"));
}

#[test]
fn a_filter_that_the_user_has_set_up_does_not_change_a_checkout() {
    let sandbox = upstream("git = '../upstream'");
    sandbox.write("../upstream/.gitattributes", "version filter=mine\n").commit("../upstream");
    assert_eq!(built_version(&with_git_setting(&sandbox, "filter.mine.smudge", "echo 2"), ""), "1");
}

#[test]
#[ignore = "needs Git LFS"]
fn files_in_lfs_are_pointers_for_everybody_unless_they_are_asked_for() {
    let sandbox = upstream("git = 'file://TOP/upstream'");
    sandbox.sh(
        "cd ../upstream && git init -q -b main && git lfs install --local && git lfs track version",
    );
    sandbox.commit("../upstream");
    let with_filter = with_git_setting(&sandbox, "filter.lfs.process", "git-lfs filter-process");
    assert_snapshot!(with_filter.ok("fetch").messages(), @"
    Locking dep `HEAD` of file://[TMP]/upstream: [HASH]
    warning: `dep` has files in Git LFS, and got only pointers
     --> xtask.toml:5:7
      |
    5 | git = 'file://[TMP]/upstream'
      | [CARETS]
      |
      = help: if the build needs them, set `lfs = true`
    ");
    assert!(built_version(&with_filter, "").contains("oid sha256:"));
    sandbox.append("xtask.toml", "lfs = true");
    assert_eq!(built_version(&sandbox, ""), "1");
}
