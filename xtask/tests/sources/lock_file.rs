//! Pins in xtask.lock.

use super::{built_version, commit_version, pack, upstream, with_git_setting};
use crate::support::Sandbox;
use insta::assert_snapshot;

const MAIN_BRANCH: &str = "git = 'file://TOP/upstream'\nref = 'main'";

fn unpinned() -> Sandbox {
    let sandbox = upstream(MAIN_BRANCH);
    sandbox.commit("../upstream");
    sandbox
}

#[test]
fn locked_refuses_a_source_that_has_no_pin() {
    let sandbox = unpinned();
    assert_snapshot!(sandbox.refuses("build --locked").messages(), @"
    error: xtask.lock has no pin for `main` of file://[TMP]/upstream, and `--locked` forbids
        adding one
     --> xtask.toml:6:7
      |
    6 | ref = 'main'
      |       ^^^^^^
      |
      = help: run `xtask fetch` without `--locked`, and commit xtask.lock
    ");
    assert!(!sandbox.exists("xtask.lock"));
}

#[test]
fn plan_pins_nothing() {
    let sandbox = unpinned();
    assert_snapshot!(sandbox.ok("plan").output_lines_with("pinned"), @"
    # dependency dep, not known yet: the source of `dep` isn't pinned yet
    # source: file://[TMP]/upstream at main (not pinned yet)
    # project app, not known yet: the source of `dep` isn't pinned yet
    ");
    assert!(!sandbox.exists("xtask.lock"));
}

#[test]
fn the_lock_file_decides_the_commit_until_update_moves_it() {
    let sandbox = upstream(MAIN_BRANCH);
    let first = sandbox.commit("../upstream");
    assert_eq!(built_version(&sandbox, ""), "1");
    assert!(sandbox.read("xtask.lock").contains(&first));

    let second = commit_version(&sandbox, "2");
    // The old protocol gives out only what a ref points at, so a shallow fetch misses the pin.
    let elsewhere = sandbox.second_checkout("elsewhere").with_cache("other-cache");
    let old_protocol = with_git_setting(&elsewhere, "protocol.version", "0");
    assert_eq!(built_version(&old_protocol, "--locked"), "1");

    let run = sandbox.ok("update dep");
    let run = run.masking(&first[..12], "[FIRST]").masking(&second[..12], "[SECOND]");
    assert_snapshot!(run.messages(), @"
    Updating dep `main` of file://[TMP]/upstream: [FIRST] -> [SECOND]
    ");
    assert_eq!(built_version(&sandbox, "--locked"), "2");
}

#[test]
fn the_first_download_pins_an_archive_and_a_changed_one_is_refused_until_update() {
    let sandbox = upstream("url = 'file://TOP/dep.tgz'");
    pack(&sandbox);
    assert_eq!(built_version(&sandbox, ""), "1");
    let pinned = sandbox.sha256("../dep.tgz");

    pack(sandbox.write("../upstream/version", "2"));
    let changed = sandbox.sha256("../dep.tgz");
    let elsewhere = sandbox.with_cache("other-cache");
    let run = elsewhere.refuses("build").masking(pinned, "[PINNED]").masking(changed, "[CHANGED]");
    assert_snapshot!(run.messages(), @"
    error: the archive of `dep` has the wrong checksum
     --> xtask.toml:5:7
      |
    5 | url = 'file://[TMP]/dep.tgz'
      | [CARETS]
      |
      = expected [PINNED]
           found [CHANGED]
      = help: if you trust the new archive, correct `sha256`, or for a pin in xtask.lock run
        `xtask update dep`
    ");

    elsewhere.ok("update");
    assert_eq!(built_version(&elsewhere, ""), "2");
}

/// Runs `command` to get a lock file, and then passes that through `edit`.
fn with_edited_lock_file(command: &str, edit: fn(String) -> String) -> Sandbox {
    let sandbox = upstream("git = '../upstream'");
    sandbox.commit("../upstream");
    sandbox.ok(command);
    sandbox.write("xtask.lock", edit(sandbox.read("xtask.lock")));
    sandbox
}

#[test]
fn a_lock_file_may_have_a_byte_order_mark_and_windows_line_ends() {
    let save = |lock: String| format!("\u{feff}{}", lock.replace('\n', "\r\n"));
    with_edited_lock_file("build", save).ok("build --locked").outcome("dep", "cached");
}

#[test]
fn a_lock_file_with_a_merge_conflict_is_refused() {
    let sandbox = with_edited_lock_file("fetch", |lock| lock + "<<<<<<< HEAD\n");
    assert_snapshot!(sandbox.refuses("build").messages(), @"
    error: xtask.lock is invalid: it holds a merge conflict
     --> xtask.lock:8:9
      |
    8 | <<<<<<< HEAD
      |         ^
      |
      = help: repair it or restore it from version control; deleting it pins everything afresh
    ");
}

#[test]
fn a_lock_file_of_a_later_format_is_refused() {
    let sandbox = with_edited_lock_file("fetch", |lock| lock.replace("format = 1", "format = 3"));
    assert_snapshot!(sandbox.refuses("build").messages(), @"
    error: xtask.lock has format 3, and this xtask reads up to 2
     |
     = help: upgrade xtask
    ");
}
