//! What is pushed and restored, and to which remote.

use super::{bare_app_and_dep, stack};
use crate::support::{Sandbox, fixtures::*};
use insta::assert_snapshot;

#[test]
fn only_a_push_writes_and_another_store_restores_with_its_paths_rewritten() {
    let sandbox = stack().with_folder_remote();
    sandbox.ok("build -p debug+asan").has_no_messages();
    assert!(!sandbox.exists("../remote"));
    let push = "cache push -p debug+asan";
    assert_snapshot!(sandbox.ok(push).status("Finished"), @"
    Finished 2 entries pushed, and 0 already in [TMP]/remote
    ");
    assert_snapshot!(sandbox.ok(push).status("Finished"), @"
    Finished 0 entries pushed, and 2 already in [TMP]/remote
    ");

    let other = sandbox.elsewhere("other");
    let run = other.ok("build -p debug+asan").has_no_messages();
    let run = run.outcome("base", "restored").outcome("dep", "restored");
    let paths = other.read(run.prefix("dep").join("share/paths"));
    assert_eq!(paths, format!("{};{}", run.prefix("dep"), run.prefix("base")));
    assert_eq!(other.prints("-p debug+asan"), "42");
    other.env("XTASK_REMOTE", "off").ok("build -p debug+asan").outcome("dep", "cached");
    other.ok("cache verify");
    assert_snapshot!(other.ok(push).status("Finished"), @"
    Finished 0 entries pushed, and 2 already in [TMP]/remote
    ");
}

#[test]
fn a_push_of_a_variant_that_was_not_built_is_refused() {
    let sandbox = bare_app_and_dep().with_folder_remote();
    sandbox.ok("build -p debug --only dep");
    assert_snapshot!(sandbox.refuses("cache push").messages(), @"
    warning: dep hasn't been built with these settings
     |
     = help: build it first, and choose the same presets here
    error: there is nothing to push
     |
     = help: give the `--preset` or `--matrix` that you built
    ");
}

#[test]
fn a_push_without_a_remote_is_refused() {
    assert_snapshot!(bare_app_and_dep().refuses("build --push").messages(), @"
    error: there is no remote to push to
     |
     = help: set XTASK_REMOTE, or `cache.remote`
    ");
}

#[test]
fn what_is_built_on_a_restored_entry_can_be_pushed_and_restored_in_turn() {
    let sandbox = stack().with_folder_remote();
    assert_snapshot!(sandbox.ok("build --only base --push").messages(), @"
    Pushed base ([SIZE]) to [TMP]/remote
    ");
    let run = sandbox.elsewhere("second").ok("build --push");
    let run = run.outcome("base", "restored").outcome("dep", "built");
    assert_snapshot!(run.messages(), @"Pushed dep ([SIZE]) to [TMP]/remote");
    sandbox.elsewhere("third").ok("build").outcome("base", "restored").outcome("dep", "restored");
    sandbox.ok("build").outcome("base", "cached").outcome("dep", "restored");
}

#[test]
fn a_restored_entry_needs_no_source() {
    let sandbox = bare_app_and_dep().with_folder_remote();
    sandbox.commit("dep");
    sandbox.sh("mv dep ../upstream");
    let source = format!("git = '{}/upstream'", sandbox.top);
    sandbox.manifest(&APP_AND_DEP.replace("path = 'dep'", &source)).ok("build --push");
    sandbox.sh("rm -rf ../upstream");

    let other = sandbox.elsewhere("other");
    let run = other.ok("build --locked").outcome("dep", "restored");
    assert_eq!(run.phases("dep"), "");
    assert!(sandbox.cache.join("v1/sources").exists());
    assert!(!other.cache.join("v1/sources").exists());
}

#[test]
fn an_entry_is_checked_against_this_hosts_files_and_a_key_keeps_a_build_for_each_kind_of_host() {
    let sandbox = Sandbox::new().with_folder_remote();
    let flags = format!("flags.c = ['-include', '{}/system.h']", sandbox.top);
    sandbox.app_and_dep().append("xtask.toml", &flags);
    sandbox.write("../system.h", "#define VALUE 7\n").ok("build --push");

    sandbox.write("../system.h", "#define VALUE 8\n");
    let run = sandbox.elsewhere("other").ok("build --push").outcome("dep", "built");
    assert_snapshot!(run.messages(), @"
    Rebuilding dep: the remote's build doesn't suit: [TMP]/system.h changed: `[HASH]` ->
        `[HASH]`
    Pushed dep ([SIZE]) to [TMP]/remote
    ");
    assert_eq!(sandbox.remote_files("*.json").len(), 2);

    for value in ["7", "8"] {
        sandbox.write("../system.h", format!("#define VALUE {value}\n"));
        let host = sandbox.elsewhere(value);
        host.ok("build").outcome("dep", "restored");
        assert_eq!(host.prints(""), value);
    }
}

#[test]
fn pushes_of_one_key_at_once_leave_a_whole_entry() {
    let sandbox = stack().with_folder_remote();
    let pushers = ["a", "b", "c"].map(|name| sandbox.elsewhere(name));
    for pusher in &pushers {
        pusher.ok("build --only base");
    }
    for round in 0..5 {
        sandbox.sh("rm -rf ../remote");
        let pushes = pushers.each_ref().map(|pusher| pusher.start("cache push --only base"));
        for push in pushes {
            push.wait().exits(0);
        }
        let reader = sandbox.with_cache(format!("reader-{round}"));
        reader.ok("build --only base").outcome("base", "restored").has_no_messages();
    }
}

#[test]
fn the_environment_beats_the_local_file_which_beats_the_manifest() {
    let sandbox = bare_app_and_dep();
    sandbox.append("xtask.toml", "[cache]\nremote = '../remote'").at("app").ok("build --push");
    let own_remote = format!("cache.remote = 'file://{}/my%20own'", sandbox.top);
    sandbox.write("xtask.local.toml", own_remote).ok("cache push");
    sandbox.env("XTASK_REMOTE", "../third").ok("cache push");
    assert_eq!(sandbox.sh("cd .. && ls -d */v1/dep"), "my own/v1/dep\nremote/v1/dep\nthird/v1/dep");
}
