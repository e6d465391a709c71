//! Input that is unusual or huge either works, or is refused at once and for its true cause.

use crate::support::{Sandbox, fixtures::*, wait_until};
use insta::assert_snapshot;

/// Allocating beyond this many megabytes then aborts the run.
fn with_memory_limit(sandbox: &Sandbox, megabytes: usize) -> Sandbox {
    let line = format!("ulimit -c 0 && ulimit -d {} && exec \"$@\"", megabytes << 10);
    sandbox.through(&["sh", "-c", &line, "sh"])
}

fn with_source(sandbox: &Sandbox, source: &str) {
    sandbox.manifest(&APP_AND_DEP.replace("path = 'dep'", source));
}

#[test]
#[cfg(target_os = "linux")]
fn names_that_are_not_utf8_are_fetched_built_and_shared() {
    const NAME: &str = "\"$(printf 'caf\\351')\"";
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().bare_dependency("dep", "install(DIRECTORY data TYPE DATA)");
    sandbox.sh(&format!("mkdir -p dep/data/{NAME} && echo 1 > dep/data/{NAME}/{NAME}"));
    sandbox.sh("tar -cf dep.tar dep");
    sandbox.commit("dep");
    for source in ["path = 'dep'", "git = 'dep'", "url = 'dep.tar'"] {
        with_source(&sandbox, source);
        let sandbox = sandbox.env("XTASK_REMOTE", sandbox.top.join("remote"));
        sandbox.ok("build --push").outcome("dep", "built");
        let run = sandbox.with_cache("other").ok("build").outcome("dep", "restored");
        let prefix = run.prefix("dep");
        assert_eq!(sandbox.sh(&format!("cat {prefix}/share/data/{NAME}/{NAME}")), "1");
    }
}

#[test]
fn an_archive_that_is_padded_with_zeros_is_unpacked() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep();
    for (file, option) in [("a.tgz", "czf"), ("a.tbz", "cjf"), ("a.txz", "cJf")] {
        sandbox
            .sh(&format!("cmake -E tar {option} {file} dep && head -c 4096 /dev/zero >> {file}"));
        with_source(&sandbox, &format!("url = '{file}'"));
        sandbox.ok("build");
    }
}

#[test]
fn a_plain_tar_that_is_cut_between_entries_is_not_pinned() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().write("dep/second", "2");
    sandbox.sh("tar --format=ustar -cf whole.tar dep/CMakeLists.txt dep/second");
    sandbox.sh("head -c 1024 whole.tar > cut.tar");
    with_source(&sandbox, "url = 'cut.tar'");
    assert_snapshot!(sandbox.refuses("fetch").messages(), @"
    error: the archive is cut short, or is not an archive: it lacks the mark that ends a tar
        file
     --> xtask.toml:5:7
      |
    5 | url = 'cut.tar'
      |       ^^^^^^^^^
      |
      = help: it must be a whole zip or tar file, plain or compressed with gzip, xz, bzip2 or
        zstd
    ");
    assert!(!sandbox.exists("xtask.lock"));
}

#[test]
fn a_tests_colours_reach_only_a_terminal() {
    let sandbox = Sandbox::bare_project(
        "test.commands = [{ name = 'own', run = ['${root}/red'] }]",
        "add_test(NAME t COMMAND ${CMAKE_SOURCE_DIR}/../red)",
    );
    sandbox.script("red", r"printf '\033[2J\033[31mred\033[m\n'; exit 1");
    let coloured = sandbox.env("CLICOLOR_FORCE", 1).fails("test --junit j.xml --html r.html");
    assert_eq!(coloured.stderr.matches("\x1b[31mred").count(), 2, "{coloured}");
    assert!(!coloured.stderr.contains("\x1b[2J"));
    for plain in [sandbox.read("j.xml"), sandbox.read("r.html"), sandbox.fails("test").stderr] {
        assert!(plain.contains("red") && !plain.contains("[31m") && !plain.contains("NON-XML"));
    }
}

fn with_many_tests(count: usize, command: &str) -> Sandbox {
    let sandbox = Sandbox::bare_project(
        "",
        "set_property(DIRECTORY PROPERTY TEST_INCLUDE_FILES ${CMAKE_SOURCE_DIR}/many.cmake)",
    );
    let tests = (0..count).map(|number| format!("add_test(t{number} {command})\n"));
    sandbox.write("app/many.cmake", tests.collect::<String>());
    sandbox
}

#[test]
fn a_shard_of_fifty_thousand_tests_is_chosen() {
    // The first test to fail ends the run, which would otherwise take minutes.
    let run = with_many_tests(50_000, "false").fails("test --shard 1/2 -- --stop-on-failure");
    assert_eq!(run.tests("failed").len(), 1);
}

#[test]
#[cfg(target_os = "linux")]
fn much_output_of_many_failed_tests_is_not_all_kept() {
    let sandbox = with_many_tests(300, r#"sh -c "seq 100000 115000; exit 1""#);
    assert_eq!(sandbox.fails("test --junit j.xml").tests("failed").len(), 300);
    let report = sandbox.read("j.xml");
    assert!(report.len() < 15 << 20, "{}", report.len());
    assert_eq!(report.matches("\n115000").count(), 300);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "slow"]
fn a_large_install_is_pushed_and_restored_in_little_memory() {
    let sandbox = Sandbox::new().env("API_TOKEN", "a secret to look for");
    let sandbox = sandbox.env("XTASK_REMOTE", sandbox.top.join("remote"));
    sandbox.script("dep/make", "truncate -s 200M $1/lib.a && yes $1 | head -c 200M > $1/text");
    sandbox.bare("app", "").manifest(&format!(
        "{APP_AND_DEP}build-system = 'commands'\ncommands = [{{ run = ['./make', '${{prefix}}'] }}]"
    ));
    sandbox.ok("build --only dep");
    with_memory_limit(&sandbox, 150).ok("cache push");
    let other = with_memory_limit(&sandbox.with_cache("other"), 150);
    let prefix = other.ok("build --only dep").outcome("dep", "restored").prefix("dep");
    assert_eq!(sandbox.sh(&format!("tail -n 2 {prefix}/text | head -n 1")), prefix);
}

#[test]
#[cfg(target_os = "linux")]
fn what_would_exhaust_memory_is_refused() {
    let sandbox = with_memory_limit(&Sandbox::bare_project("", ""), 1000);
    let doubling = "[preset.'f-*']\ninherits = ['f-${*}${*}']";
    let mut messages = sandbox.manifest(&format!("{APP}{doubling}")).refusals(&["plan -p f-x"]);

    let (long, uses) = ("x".repeat(1 << 20), |name| format!("${{vars.{name}}}").repeat(90));
    let variables = format!("vars.a = '{long}'\nvars.b = '{}'\n", uses("a"));
    sandbox.manifest(&format!("{variables}{APP}options.A = '{}'", uses("b")));
    let run = sandbox.refuses("plan");
    messages += &format!("\n{}\n", run.messages().lines().next().unwrap());

    sandbox.manifest(APP).sh("truncate -s 8G xtask.lock");
    messages += &sandbox.refusals(&["plan"]);
    assert_snapshot!(messages, @"
    $ xtask plan -p f-x
    error: a preset's name is over 100 characters long
     --> xtask.toml:4:13
      |
    4 | inherits = ['f-${*}${*}']
      |             ^^^^^^^^^^^^
      |
      = help: look for a family that inherits a longer member of itself
    error: `a` and the other variables expand to more than [SIZE]
    $ xtask plan
    error: [TMP]/checkout/xtask.lock is larger than the limit of [SIZE]
     |
     = help: repair it or restore it from version control; deleting it pins everything afresh
    ");
}

#[test]
fn a_hundred_thousand_presets_are_listed_with_their_lines() {
    let presets: String = (0..100_000).map(|number| format!("[preset.p{number}]\n")).collect();
    let listed = Sandbox::bare_project(&presets, "").json("list");
    assert_eq!(crate::support::named(&listed["presets"], "p99999")["line"], 100_002);
}

#[test]
fn the_first_signal_ends_a_command_that_changes_nothing() {
    // It can't get past reading this lock file by itself.
    let sandbox = Sandbox::bare_project("", "");
    sandbox.sh("mkfifo xtask.lock");
    let running = sandbox.start("plan");
    let lock_file = sandbox.root.join("xtask.lock");
    let flags = rustix::fs::OFlags::WRONLY | rustix::fs::OFlags::NONBLOCK;
    let writer = std::cell::RefCell::new(None);
    wait_until("it reads", || {
        writer.replace(rustix::fs::open(lock_file.as_str(), flags, rustix::fs::Mode::empty()).ok());
        writer.borrow().is_some()
    });
    running.signal(rustix::process::Signal::TERM);
    running.wait().exits(143);
}

#[test]
#[ignore = "needs root"]
fn a_disk_that_fills_at_any_point_of_a_configure_is_named() {
    let sandbox = Sandbox::bare_project("", "add_test(NAME t COMMAND true)");
    sandbox.sh("mkdir build");
    let mut failures = 0;
    for kilobytes in (40..=96).step_by(4) {
        let mount = format!("mount -t tmpfs -o size={kilobytes}k none build && exec \"$@\"");
        let run = sandbox.through(&["unshare", "--mount", "sh", "-c", &mount, "sh"]).run("test");
        if run.code != 0 {
            run.says("the disk is full");
            failures += 1;
        }
    }
    assert!(failures > 0);
}

#[test]
fn a_workflows_name_stays_text() {
    let sandbox = Sandbox::bare_project("[ci]\nname = 'n $${{ secrets.A }}'", "");
    sandbox.ok("ci github");
    let workflow = sandbox.read(".github/workflows/xtask.yml");
    assert_snapshot!(workflow.lines().find(|line| line.starts_with("name:")).unwrap(), @r#"
    name: "n ${{ '${{' }} secrets.A }}"
    "#);
}
