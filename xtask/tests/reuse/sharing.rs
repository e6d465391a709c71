//! Saved work that reaches a new machine, through a remote or a CI system's own cache.

use super::*;
use insta::assert_snapshot;

fn with_remote() -> Sandbox {
    let sandbox = two_programs();
    sandbox.env("XTASK_REMOTE", sandbox.top.join("remote")).on_branch("main")
}

/// Pushes from one machine, and checks that a new one on a new branch does only what an edit costs.
pub fn serves_a_new_machine(sandbox: &Sandbox) {
    sandbox.on_branch("trunk").ok("build --reuse --push").warns(0);
    sandbox.write("l.c", "int v; int f(void) { return 0; }").on_a_new_machine();
    let run = sandbox.on_branch("feature").ok("build --reuse --push").warns(0);
    assert_eq!(run.restored_from(), Some("trunk"));
    assert_eq!(sandbox.made_by(&run), "l.c.o libl.a one");
    assert_eq!(run.tests_that_ran(), "one");

    let run = sandbox.on_a_new_machine().on_branch("feature").ok("build --reuse --push").warns(0);
    assert_eq!(sandbox.made_by(&run) + &run.tests_that_ran() + &run.status("Pushed"), "");
}

#[test]
fn a_folder_serves_a_new_machine() {
    serves_a_new_machine(&with_remote());
}

#[test]
fn a_copy_of_the_store_serves_a_new_machine() {
    let sandbox = two_programs();
    sandbox.ok("build --reuse");
    sandbox.sh("tar -C .. -cf ../kept.tar cache");
    sandbox.on_a_new_machine().sh("tar -C .. -xf ../kept.tar");
    let run = sandbox.on_branch("feature").ok("build --reuse").skips_configure("app");
    assert_eq!(sandbox.made_by(&run) + &run.tests_that_ran(), "");
}

#[test]
fn a_push_sends_only_what_is_new() {
    let sandbox = with_remote();
    sandbox.sh("head -c 3000000 /dev/urandom >large");
    sandbox.append("CMakeLists.txt", "configure_file(large large COPYONLY)");
    let kilobytes = || -> usize { sandbox.sh("du -sk ../remote | cut -f1").parse().unwrap() };
    sandbox.ok("build --reuse --push");
    let first = kilobytes();
    sandbox.write("l.c", "int v; int f(void) { return 0; }").on_a_new_machine();
    sandbox.on_branch("feature").ok("build --reuse --push");
    assert!(first > 2900 && kilobytes() < first + 300, "{first} and then {}", kilobytes());
}

#[test]
fn nothing_is_pushed_without_the_flag() {
    let sandbox = with_remote();
    sandbox.ok("build --reuse");
    assert!(!sandbox.exists("../remote"));
}

#[test]
fn a_missing_or_damaged_pack_means_a_cold_build_and_the_next_push_mends_it() {
    for damage in ["rm *", "for pack in *; do printf x | dd of=$pack conv=notrunc; done"] {
        let sandbox = with_remote();
        sandbox.ok("build --reuse --push");
        sandbox.at("../remote/reuse-1/packs").sh(damage);
        let run = sandbox.on_a_new_machine().ok("build --reuse --push");
        assert_eq!(run.status("Rebuilding"), "Rebuilding app: its saved build is damaged");
        assert_eq!(run.tests_that_ran(), "one two");
        let run = sandbox.on_a_new_machine().ok("build --reuse").skips_configure("app");
        assert_eq!(run.tests_that_ran(), "");
    }
}

#[test]
fn a_remote_says_that_its_build_is_from_another_path() {
    let sandbox = with_remote();
    sandbox.ok("build --reuse --push");
    let run = sandbox.on_a_new_machine().second_checkout("moved").ok("build --reuse");
    assert_snapshot!(run.messages(), @"
    Rebuilding app: its saved build is from another path, [TMP]/checkout
    ");
}

#[test]
fn a_remote_that_is_down_costs_one_warning() {
    let sandbox = two_programs().env("XTASK_REMOTE", "/nonexistent/mount/cache");
    sandbox.ok("build --reuse --push").warns(1);
}

/// Each runner has a checkout and a store of its own, which its mount namespace shows at one path.
#[test]
#[ignore = "needs root"]
fn eight_pushes_at_once_lose_nothing() {
    let sandbox = with_remote();
    sandbox.sh("mkdir ../cache");
    let runner = |number: usize| {
        let own = sandbox.second_checkout(&format!("runner-{number}"));
        own.write("l.c", format!("int v = {number}; int f(void) {{ return 0; }}"));
        own.sh(&format!("rm -rf ../store-{number} && mkdir ../store-{number}"));
        let Sandbox { root, cache, .. } = &sandbox;
        let mount = format!(
            "mount --bind {} {root} && mount --bind {root}/../store-{number} {cache} && \
             cd {root} && exec \"$@\"",
            own.root
        );
        let launcher = ["unshare", "--mount", "sh", "-c", &mount, "sh"];
        sandbox.on_branch(&format!("branch-{number}")).through(&launcher)
    };
    let runners: Vec<Sandbox> = (0..8).map(runner).collect();
    for runner in &runners {
        runner.ok("build --reuse");
    }
    let pushes: Vec<_> = runners.iter().map(|it| it.start("build --reuse --push")).collect();
    for push in pushes {
        push.wait().exits(0).warns(0);
    }
    for number in 0..8 {
        let run = runner(number).ok("build --reuse").skips_configure("app");
        assert_eq!(run.restored_from(), Some(format!("branch-{number}").as_str()));
        assert_eq!(run.tests_that_ran(), "");
    }
}
