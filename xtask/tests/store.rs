//! The store survives kills, damage, crowds, full disks and missing permissions, and stays small.

use crate::support::{Sandbox, fixtures::*, items, wait_until};
use rustix::process::Signal;

/// CMake code that makes `started` and then waits for `go`, both in the checkout.
fn gate(sandbox: &Sandbox) -> String {
    let script = sandbox.script(
        "gate",
        &format!(
            "cd {}; touch started; n=0; until [ -e go ] || [ $n = 2400 ]; do sleep 0.05; n=$((n+1)); done",
            sandbox.root
        ),
    );
    format!("execute_process(COMMAND {script})")
}

#[test]
fn a_kill_during_install_leaves_no_entry() {
    let sandbox = Sandbox::new();
    let install = format!(
        "install(CODE [[file(WRITE ${{CMAKE_INSTALL_PREFIX}}/data half)\n{}\nfile(APPEND ${{CMAKE_INSTALL_PREFIX}}/data +rest)]])",
        gate(&sandbox)
    );
    let first = sandbox.bare_app_and_dep().bare_dependency("dep", &install).start("build");
    wait_until("the install starts", || sandbox.exists("started"));
    first.signal(Signal::KILL);
    first.wait();
    assert_eq!(
        items(&sandbox.json("cache list")["items"]).filter(|item| item["kind"] == "entry").count(),
        0
    );
    let prefix = sandbox.write("go", "").ok("build").outcome("dep", "built").prefix("dep");
    assert_eq!(sandbox.read(prefix.join("data")), "half+rest");
    assert!(
        prefix.as_str().ends_with("-0") && sandbox.entries().len() == 1,
        "the dead builder's folder wasn't taken over"
    );
}

#[test]
fn a_removed_or_altered_file_is_noticed_said_and_rebuilt() {
    let sandbox = Sandbox::new();
    let mut prefix = sandbox.bare_app_and_dep().ok("build").prefix("dep");
    sandbox.ok("cache verify");
    let file = format!("{prefix}/share/CMakeLists.txt");
    sandbox.replace_keeping_mtime(&file, &sandbox.read(&file).to_uppercase());
    sandbox.fails("cache verify").says("share/CMakeLists.txt was altered");
    prefix = sandbox
        .ok("build")
        .outcome("dep", "built")
        .says("its entry is damaged: share/CMakeLists.txt was altered")
        .prefix("dep");
    sandbox.sh(&format!("rm -r {prefix}"));
    sandbox.ok("build").outcome("dep", "built").says("share is missing");
    sandbox.sh(
        "for record in ../cache/v1/records/dep/*; do echo '{\"format\": 1, \"pack' >$record; done",
    );
    sandbox.ok("build").outcome("dep", "built").says("can't be read");
    sandbox.ok("build").outcome("dep", "cached");
}

#[test]
fn a_second_run_says_what_it_waits_for_and_a_dead_holder_blocks_nobody() {
    let sandbox = Sandbox::new();
    let first = sandbox.bare_app_and_dep().bare_dependency("dep", &gate(&sandbox)).start("build");
    wait_until("the first run builds", || sandbox.exists("started"));
    let other = sandbox.second_checkout("other");
    let second = other.through(&["sh", "-c", "exec \"$@\" 2>said", "sh"]).start("build");
    wait_until("the second run waits", || {
        other.exists("said")
            && other.read("said").contains("waiting for another xtask that is building dep")
    });
    first.signal(Signal::KILL);
    first.wait();
    sandbox.write("go", "");
    second.wait().exits(0).outcome("dep", "built");
}

/// Returns how often each of two dependencies was built.
fn eight_runs_over_four_checkouts(sandbox: &Sandbox) -> String {
    let note = |name| format!("file(APPEND {}/builds {name})", sandbox.top);
    sandbox
        .app_and_dep()
        .library("dep", &note("d"), "VALUE")
        .bare_dependency("base", &note("b"))
        .sh("tar czf base.tgz base");
    sandbox.append("xtask.toml", "needs = ['base']\n[dependency.base]\nurl = 'base.tgz'");
    let checkouts: Vec<_> =
        (0..4).map(|index| sandbox.second_checkout(&format!("checkout-{index}"))).collect();
    let runs: Vec<_> =
        checkouts.iter().cycle().take(8).map(|checkout| checkout.start("build")).collect();
    runs.into_iter().for_each(|run| assert_eq!(run.wait().exits(0).tests("passed"), ["app"]));
    checkouts.iter().for_each(|checkout| assert_eq!(checkout.prints(""), "1"));
    sandbox.ok("cache verify");
    sandbox.read("../builds")
}

#[test]
fn eight_runs_at_once_pass_and_build_each_dependency_once() {
    assert_eq!(eight_runs_over_four_checkouts(&Sandbox::new()), "bd");
}

#[test]
#[cfg(target_os = "linux")]
fn eight_runs_at_once_pass_where_locks_are_unavailable() {
    let sandbox = Sandbox::new();
    let no_locks = format!(
        "#include <errno.h>\n#include <fcntl.h>\n#include <unistd.h>\nint flock(int fd, int how) {{ close(creat(\"{}/refused\", 0666)); errno = ENOLCK; return -1; }}",
        sandbox.top
    );
    eight_runs_over_four_checkouts(&sandbox.with_preload(&no_locks));
    assert!(sandbox.exists("../refused"));
}

#[test]
fn the_umask_and_a_setgid_folder_are_honoured() {
    let sandbox = Sandbox::new().through(&["sh", "-c", "umask 002 && exec \"$@\"", "sh"]);
    sandbox.bare_app_and_dep().sh("mkdir ../cache && chmod 2775 ../cache");
    sandbox.ok("build");
    assert_eq!(sandbox.sh("find ../cache ! -type l ! -perm -044"), "");
    assert_eq!(
        sandbox.sh("find ../cache/v1/records ../cache/v1/locks ../cache/v1/sources ! -perm -020"),
        ""
    );
    assert_eq!(sandbox.sh("find ../cache/v1/entries -maxdepth 1 ! -perm -2070"), "");
}

/// Root ignores permissions, unless it gives up the right to.
fn bound_by_permissions(sandbox: &Sandbox) -> Sandbox {
    let drop_rights = ["setpriv", "--bounding-set=-dac_override,-dac_read_search,-fowner"];
    sandbox.through(if rustix::process::geteuid().is_root() { &drop_rights } else { &[] })
}

#[test]
fn a_read_only_cache_still_hits_and_a_miss_names_the_cure() {
    let sandbox = bound_by_permissions(&Sandbox::new());
    sandbox.app_and_dep().ok("build");
    sandbox.sh("chmod -R a-w ../cache");
    let hit = sandbox.second_checkout("other").run("build");
    let miss = sandbox.run("build --preset debug");
    sandbox.sh("chmod -R u+w ../cache");
    hit.exits(0).outcome("dep", "cached");
    miss.exits(1).says("can't write to the cache").says("XTASK_CACHE_DIR");
    sandbox.ok("cache verify");
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_gets_a_clear_error_and_leaves_the_store_valid() {
    // Writes to the files that FULL_AT names fail as on a full disk.
    let full = "#define _GNU_SOURCE\n#include <errno.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n#include <sys/syscall.h>\n#include <unistd.h>\n\
        ssize_t write(int fd, const void *data, size_t size) {\n char link[64], path[4096] = {0};\n sprintf(link, \"/proc/self/fd/%d\", fd);\n\
        if (readlink(link, path, 4095) > 0 && strstr(path, getenv(\"FULL_AT\"))) { errno = ENOSPC; return -1; }\n return syscall(SYS_write, fd, data, size); }";
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().bare_dependency("dep", "install(CODE [[execute_process(COMMAND dd if=/dev/zero of=${CMAKE_INSTALL_PREFIX}/data count=1 COMMAND_ERROR_IS_FATAL ANY)]])");
    sandbox.sh("tar czf dep.tgz dep && sed -i \"s/path = 'dep'/url = 'dep.tgz'/\" xtask.toml");
    for place in ["/scratch/", "/data", "/records/"] {
        sandbox.with_preload(full).env("FULL_AT", place).fails("build").says("the disk is full");
        assert_eq!(sandbox.entries(), [""; 0], "{place}");
        sandbox.ok("cache verify");
    }
    sandbox.ok("build").outcome("dep", "built");
}

#[test]
fn a_moved_store_is_rebuilt_and_says_why() {
    let sandbox = Sandbox::new();
    sandbox.app_and_dep().ok("build");
    sandbox.sh("mv ../cache ../moved");
    sandbox.with_cache("moved").ok("build").outcome("dep", "built").says("the store was moved");
}

#[test]
fn installs_work_while_building_into_lib64_and_despite_inherited_variables() {
    let sandbox =
        Sandbox::new().env("DESTDIR", "/nonexistent").env("CMAKE_INSTALL_MODE", "ABS_SYMLINK");
    let early = "add_custom_target(early ALL ${CMAKE_COMMAND} -E copy ${CMAKE_SOURCE_DIR}/CMakeLists.txt ${CMAKE_INSTALL_PREFIX}/early)";
    sandbox.app_and_dep().library("dep", early, "VALUE").append("app/CMakeLists.txt", early);
    sandbox.append(
        "xtask.toml",
        "options = { CMAKE_INSTALL_LIBDIR = 'lib64', BUILD_SHARED_LIBS = true }",
    );
    assert_eq!(sandbox.prints(""), "1");
    let run = sandbox.ok("build");
    assert!(run.prefix("dep").join("early").exists() && run.prefix("app").join("early").exists());
    assert_eq!(
        sandbox.sh(&format!("find {} {} -type l", run.prefix("dep"), run.prefix("app"))),
        ""
    );
    assert!(run.prefix("dep").join("lib64").is_dir());
}

#[test]
fn a_dependency_that_installs_nothing_is_an_error() {
    let sandbox = Sandbox::new();
    sandbox
        .bare_app_and_dep()
        .bare("dep", "")
        .fails("build")
        .says("dep installed nothing")
        .outcome("app", "skipped");
    assert!(sandbox.entries().is_empty());
}

/// A dependency of a little over 100 kB, with an entry for each value of the variable `n`.
fn heavy_dependency(sandbox: &Sandbox) {
    sandbox
        .bare_app_and_dep()
        .manifest(&format!("vars.n = '0'\n{APP_AND_DEP}options.N = '${{vars.n}}'"));
    sandbox.bare_dependency(
        "dep",
        "string(REPEAT ${N} 100000 text)\ninstall(CODE \"file(WRITE \\${CMAKE_INSTALL_PREFIX}/data ${text})\")",
    );
}

#[test]
fn gc_removes_the_least_recently_used_first_and_only_what_is_ours() {
    let sandbox = Sandbox::new();
    heavy_dependency(&sandbox);
    let [first, second, third] =
        [1, 2, 3].map(|n| sandbox.ok(&format!("build --preset n={n} --only dep")).prefix("dep"));
    sandbox.ok("build --preset n=1 --only dep").outcome("dep", "cached");
    sandbox.write("../cache/mine", "").write("../cache/v1/entries/mine/file", "");
    sandbox.ok("cache list").says("3 entries and 1 source");
    sandbox
        .ok("cache gc --max-size 250kB --dry-run")
        .says(second.file_name().unwrap())
        .says("Would remove 1 entry");
    assert!(second.exists());
    sandbox.ok("cache gc --max-size 250kB");
    assert_eq!([first.exists(), second.exists(), third.exists()], [true, false, true]);
    sandbox.sh(&format!(
        "touch -t 200001010000 ../cache/v1/records/dep/{}.json",
        first.file_name().unwrap()
    ));
    sandbox.ok("cache gc --max-age 30d");
    assert_eq!([first.exists(), third.exists()], [false, true]);
    sandbox.ok("cache gc --max-size 0B");
    assert_eq!(sandbox.entries(), ["mine"]);
    assert!(sandbox.exists("../cache/mine"));
}

#[test]
fn the_size_limit_is_kept_unasked_but_never_at_the_cost_of_the_running_build() {
    let sandbox = Sandbox::new().env("XTASK_CACHE_MAX_SIZE", "1kB");
    heavy_dependency(&sandbox);
    sandbox.ok("build --preset n=1");
    let prefix =
        sandbox.ok("build --preset n=2").says("from the cache, to keep it under").prefix("dep");
    assert_eq!(sandbox.entries(), [prefix.file_name().unwrap()]);
}

#[test]
fn gc_spares_what_another_run_is_using_and_what_that_needs() {
    let sandbox = Sandbox::new();
    sandbox
        .bare_app_and_dep()
        .append("xtask.toml", "needs = ['base']\n[dependency.base]\npath = 'base'")
        .bare_dependency("base", "");
    let running = sandbox.append("app/CMakeLists.txt", &gate(&sandbox)).start("build");
    wait_until("the project configures", || sandbox.exists("started"));
    sandbox.ok("cache gc --max-size 0B");
    assert_eq!(sandbox.entries().len(), 2);
    sandbox.write("go", "");
    running.wait().exits(0);
    sandbox.ok("cache gc --max-size 0B");
    assert!(sandbox.entries().is_empty());
}
