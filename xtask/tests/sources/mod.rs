//! Fetching, pinning and unpacking.

mod archives;
mod downloads;
mod git;
mod lock_file;

use crate::support::{Sandbox, fixtures::*};
use insta::assert_snapshot;

/// Writes a dependency in ../upstream that installs its file `version`, and a manifest that gets
/// it from `source`.
fn upstream(source: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.bare("app", "add_test(NAME fine COMMAND true)");
    sandbox.bare("../upstream", "install(FILES version DESTINATION .)");
    sandbox.write("../upstream/version", "1\n");
    use_source(&sandbox, source);
    sandbox
}

/// In `source`, TOP stands for the folder that holds the checkout.
fn use_source(sandbox: &Sandbox, source: &str) {
    let source = source.replace("TOP", sandbox.top.as_str());
    sandbox.manifest(&APP_AND_DEP.replace("path = 'dep'", &source));
}

/// Packs ../upstream into ../dep.tgz.
fn pack(sandbox: &Sandbox) {
    sandbox.sh("tar czf ../dep.tgz -C .. upstream");
}

/// Commits a new version upstream, and returns the commit.
fn commit_version(sandbox: &Sandbox, version: &str) -> String {
    sandbox.write("../upstream/version", version).commit("../upstream")
}

fn with_git_setting(sandbox: &Sandbox, key: &str, value: &str) -> Sandbox {
    sandbox.env("GIT_CONFIG_COUNT", 1).env("GIT_CONFIG_KEY_0", key).env("GIT_CONFIG_VALUE_0", value)
}

/// Builds, and returns the version that the dependency installed.
#[track_caller]
fn built_version(sandbox: &Sandbox, arguments: &str) -> String {
    let prefix = sandbox.ok(&format!("build {arguments}")).prefix("dep");
    sandbox.read(prefix.join("version")).trim().into()
}

const PATCH: &str = "\
--- a/version
+++ b/version
@@ -1 +1,2 @@
 1
+patched
";

/// The dependency's build appends "built" to its source's version.
fn patched_upstream(patch: &str) -> Sandbox {
    let sandbox = upstream("url = '../dep.tgz'\npatches = ['more.patch']");
    sandbox.append("../upstream/CMakeLists.txt", "file(APPEND ${CMAKE_SOURCE_DIR}/version built)");
    pack(&sandbox);
    sandbox.write("more.patch", patch);
    sandbox
}

#[test]
fn a_patch_applies_once_to_a_copy_and_builds_never_write_into_the_stored_source() {
    let sandbox = patched_upstream(PATCH);
    assert_eq!(built_version(&sandbox, ""), "1\npatched\nbuilt");
    assert_eq!(built_version(&sandbox, "--preset debug"), "1\npatched\nbuilt");
    sandbox.ok("cache verify");
}

#[test]
fn an_edited_patch_applies_anew_even_with_windows_line_ends() {
    let sandbox = patched_upstream(PATCH);
    sandbox.ok("build --only dep");
    sandbox.write("more.patch", PATCH.replace("patched", "again").replace('\n', "\r\n"));
    assert_eq!(built_version(&sandbox, ""), "1\nagain\nbuilt");
}

#[test]
fn a_patch_that_does_not_apply_is_refused_and_spoils_nothing() {
    let sandbox = patched_upstream(&PATCH.replace(" 1\n", " 9\n"));
    assert_snapshot!(sandbox.refuses("build").messages(), @"
    Locking dep ../dep.tgz: [HASH]
    error: the patch [TMP]/checkout/more.patch doesn't apply to `dep`:
     --> xtask.toml:5:7
      |
    5 | url = '../dep.tgz'
      |       ^^^^^^^^^^^^
      |
      = error: patch failed: version:1
        error: version: patch does not apply
      = help: make it again with `git diff` against this version, with paths from the top of
        the source
    ");
    sandbox.ok("cache verify");
}

#[test]
fn a_fetch_commands_failure_is_shown() {
    let sandbox = upstream("fetch-command = ['./get', '${out}']");
    sandbox.script("get", "echo no such release >&2; exit 3");
    let run = sandbox.fails("build").says("no such release");
    assert_snapshot!(run.messages(), @"
    error: `(cd [TMP]/checkout && ./get [TMP]/cache/v1/scratch/[RANDOM]/archive)` failed (exit
        code 3):
     --> xtask.toml:5:17
      |
    5 | fetch-command = ['./get', '${out}']
      |                 ^^^^^^^^^^^^^^^^^^^
      |
      = no such release
    ");
}

#[test]
fn a_fetch_command_writes_the_archive_and_runs_only_once() {
    let sandbox = upstream("fetch-command = ['./get', '${out}']");
    sandbox.script("get", r#"tar czf "$1" -C .. upstream"#);
    assert_eq!(built_version(&sandbox, ""), "1");
    sandbox.script("get", "exit 1");
    assert_eq!(built_version(&sandbox, "--preset debug"), "1");
}

fn fetched_upstream() -> Sandbox {
    let sandbox = upstream("url = '../dep.tgz'");
    pack(&sandbox);
    sandbox.ok("fetch");
    sandbox
}

#[test]
fn the_source_flag_replaces_a_packages_source_for_one_run() {
    let sandbox = fetched_upstream();
    sandbox.write("../upstream/version", "local");
    assert_eq!(built_version(&sandbox, "--source dep=../upstream"), "local");
    assert_eq!(built_version(&sandbox, ""), "1");
}

#[test]
fn a_damaged_stored_source_is_fetched_again() {
    let sandbox = fetched_upstream();
    sandbox.sh("for file in ../cache/v1/sources/*/tree/version; do echo spoilt >$file; done");
    assert_snapshot!(sandbox.fails("cache verify").output(), @"
    the source of dep: version was altered
    ");
    assert_eq!(built_version(&sandbox, ""), "1");
}
