//! The store survives kills, damage, crowds, full disks and missing permissions, and stays small.

use crate::support::{Sandbox, fixtures::*, items, wait_until};
use camino::Utf8PathBuf;
use insta::assert_snapshot;
use rustix::process::Signal;

/// Returns CMake code that makes the file `started` and then waits for `go`, both in the checkout.
fn gate(sandbox: &Sandbox) -> String {
    let body = format!(
        r"
        cd {}
        touch started
        n=0
        until [ -e go ] || [ $n = 2400 ]; do sleep 0.05; n=$((n+1)); done",
        sandbox.root
    );
    format!("execute_process(COMMAND {})", sandbox.script("gate", &body))
}

#[test]
fn a_kill_during_install_leaves_no_entry() {
    let sandbox = Sandbox::new();
    let install = r"
        install(CODE [[
            file(WRITE ${CMAKE_INSTALL_PREFIX}/data half)
            @GATE@
            file(APPEND ${CMAKE_INSTALL_PREFIX}/data +rest)
        ]])";
    sandbox.bare_app_and_dep().bare_dependency("dep", &install.replace("@GATE@", &gate(&sandbox)));
    let first = sandbox.start("build");
    // An install can't write into the checkout, so its own file shows that it has started.
    let has_data = |entry: &String| sandbox.exists(format!("../cache/v1/entries/{entry}/data"));
    wait_until("the install starts", || sandbox.entries().iter().any(has_data));
    first.signal(Signal::KILL);
    first.wait();
    let listed = sandbox.json("cache list");
    assert_eq!(items(&listed["items"]).filter(|item| item["kind"] == "entry").count(), 0);

    let prefix = sandbox.write("go", "").ok("build").outcome("dep", "built").prefix("dep");
    assert_eq!(sandbox.read(prefix.join("data")), "half+rest");
    assert!(prefix.as_str().ends_with("-0"), "the dead builder's directory wasn't taken over");
    assert_eq!(sandbox.entries().len(), 1);
}

/// Builds a dependency, and returns its prefix.
fn built_dependency(sandbox: &Sandbox) -> Utf8PathBuf {
    sandbox.bare_app_and_dep().ok("build").prefix("dep")
}

#[test]
fn an_entry_with_an_altered_file_fails_verify_and_is_rebuilt() {
    let sandbox = Sandbox::new();
    let file = built_dependency(&sandbox).join("share/CMakeLists.txt");
    sandbox.ok("cache verify");
    sandbox.replace_keeping_mtime(file.as_str(), &sandbox.read(&file).to_uppercase());
    assert_snapshot!(sandbox.fails("cache verify").output(), @"
    dep-[HASH]-0: share/CMakeLists.txt was altered
    ");
    let run = sandbox.ok("build").outcome("dep", "built");
    assert_snapshot!(run.status("Rebuilding"), @"
    Rebuilding dep: its entry is damaged: share/CMakeLists.txt was altered
    ");
}

#[test]
fn an_entry_whose_folder_was_removed_is_rebuilt() {
    let sandbox = Sandbox::new();
    std::fs::remove_dir_all(built_dependency(&sandbox)).unwrap();
    let run = sandbox.ok("build").outcome("dep", "built");
    assert_snapshot!(run.status("Rebuilding"), @"
    Rebuilding dep: its entry is damaged: share is missing
    ");
}

#[test]
fn an_entry_whose_record_is_cut_short_is_rebuilt_once() {
    let sandbox = Sandbox::new();
    let prefix = built_dependency(&sandbox);
    let record = format!("../cache/v1/records/dep/{}.json", prefix.file_name().unwrap());
    sandbox.write(&record, "{\"format\": 1, \"pack\n");
    let run = sandbox.ok("build").outcome("dep", "built");
    assert_snapshot!(run.status("Rebuilding"), @"
    Rebuilding dep: its record [TMP]/cache/v1/records/dep/dep-[HASH]-0.json can't be read
    ");
    sandbox.ok("build").outcome("dep", "cached");
}

#[test]
fn a_second_run_says_what_it_waits_for_and_a_dead_holder_blocks_nobody() {
    let sandbox = Sandbox::new();
    let first = sandbox.bare_app_and_dep().bare_dependency("dep", &gate(&sandbox)).start("build");
    wait_until("the first run builds", || sandbox.exists("started"));

    let other = sandbox.second_checkout("other");
    other.write("../stderr", "");
    let second = other.through(&["sh", "-c", r#"exec "$@" 2>../stderr"#, "sh"]).start("build");
    wait_until("the second run waits", || other.read("../stderr").contains("building dep"));
    first.signal(Signal::KILL);
    first.wait();
    sandbox.write("go", "");

    let mut run = second.wait().exits(0).outcome("dep", "built");
    run.stderr = other.read("../stderr");
    assert_snapshot!(run.status("Blocking"), @"
    Blocking waiting for another xtask that is building dep
    ");
}

/// Returns a `b` for each build of `base`, and a `d` for each build of `dep`.
fn eight_runs_over_four_checkouts(sandbox: &Sandbox) -> String {
    let note_build = |letter| format!("file(APPEND {}/builds {letter})", sandbox.top);
    sandbox.app_and_dep().library("dep", &note_build("d"), "VALUE");
    sandbox.bare_dependency("base", &note_build("b")).sh("tar czf base.tgz base");
    sandbox.append("xtask.toml", "needs = ['base']\n[dependency.base]\nurl = 'base.tgz'");

    let checkouts = ["a", "b", "c", "d"].map(|name| sandbox.second_checkout(name));
    let runs: Vec<_> =
        checkouts.iter().cycle().take(8).map(|checkout| checkout.start("build")).collect();
    for run in runs {
        assert_eq!(run.wait().exits(0).tests("passed"), ["app"]);
    }
    for checkout in checkouts {
        assert_eq!(checkout.prints(""), "1");
    }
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
    let no_locks = r#"
        #include <errno.h>
        #include <fcntl.h>
        #include <unistd.h>
        int flock(int fd, int how) {
          close(creat("@TOP@/refused", 0666));
          errno = ENOLCK;
          return -1;
        }"#;
    let no_locks = no_locks.replace("@TOP@", sandbox.top.as_str());
    eight_runs_over_four_checkouts(&sandbox.with_preload(&no_locks));
    assert!(sandbox.exists("../refused"));
}

#[test]
fn the_umask_and_a_setgid_folder_are_honoured() {
    let sandbox = Sandbox::new().through(&["sh", "-c", r#"umask 002 && exec "$@""#, "sh"]);
    sandbox.bare_app_and_dep().sh("mkdir ../cache && chmod 2775 ../cache");
    sandbox.ok("build");
    assert_eq!(sandbox.sh("find ../cache ! -type l ! -perm -044"), "");
    assert_eq!(sandbox.sh("cd ../cache/v1 && find records locks sources ! -perm -020"), "");
    assert_eq!(sandbox.sh("find ../cache/v1/entries -maxdepth 1 ! -perm -2070"), "");
}

/// Root ignores permissions, unless it gives up the right to.
fn bound_by_permissions(sandbox: Sandbox) -> Sandbox {
    if !rustix::process::geteuid().is_root() {
        return sandbox;
    }
    sandbox.through(&["setpriv", "--bounding-set=-dac_override,-dac_read_search,-fowner"])
}

#[test]
fn a_read_only_cache_still_hits_and_a_miss_names_the_cure() {
    let sandbox = bound_by_permissions(Sandbox::new());
    sandbox.app_and_dep().ok("build");
    sandbox.sh("chmod -R a-w ../cache");
    let hit = sandbox.second_checkout("other").run("build");
    let miss = sandbox.run("build --preset debug");
    // The checks come after this, so that the folder can be removed if one of them fails.
    sandbox.sh("chmod -R u+w ../cache");
    hit.exits(0).outcome("dep", "cached");
    assert_snapshot!(miss.exits(1).messages(), @r#"
    error: can't write to the cache [TMP]/cache/v1: Permission denied (os error [CODE]) at path
        "[TMP]/cache/v1/.tmp[RANDOM]"
     |
     = help: get access to it, or point XTASK_CACHE_DIR or XTASK_BUILD_DIR at a directory that
        you can write to
    "#);
    sandbox.ok("cache verify");
}

/// Makes writes fail as on a full disk, for the files whose paths hold the text in FULL_AT.
#[cfg(target_os = "linux")]
const FULL_DISK: &str = r#"
    #define _GNU_SOURCE
    #include <errno.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    #include <sys/syscall.h>
    #include <unistd.h>
    ssize_t write(int fd, const void *data, size_t size) {
      char link[64], path[4096] = {0};
      sprintf(link, "/proc/self/fd/%d", fd);
      if (readlink(link, path, 4095) > 0 && strstr(path, getenv("FULL_AT"))) {
        errno = ENOSPC;
        return -1;
      }
      return syscall(SYS_write, fd, data, size);
    }"#;

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_gets_a_clear_error_and_leaves_the_store_valid() {
    let sandbox = Sandbox::new();
    let install_data = r"
        install(CODE [[
            execute_process(COMMAND dd if=/dev/zero of=${CMAKE_INSTALL_PREFIX}/data count=1
                COMMAND_ERROR_IS_FATAL ANY)
        ]])";
    sandbox.bare_app_and_dep().bare_dependency("dep", install_data).sh("tar czf dep.tgz dep");
    sandbox.manifest(&APP_AND_DEP.replace("path = 'dep'", "url = 'dep.tgz'"));

    let with_full_disk = sandbox.with_preload(FULL_DISK);
    let failures = ["/scratch/", "/data", "/records/"].map(|place| {
        let run = with_full_disk.env("FULL_AT", place).fails("build");
        assert_eq!(sandbox.entries().len(), 0, "{place}");
        sandbox.ok("cache verify");
        run.messages()
    });
    assert_snapshot!(failures.join("\n"), @r#"
    error: failed to write to file
        `[TMP]/cache/v1/scratch/[RANDOM]/tree.unpacked/dep/CMakeLists.txt`: No space left on
        device (os error [CODE])
     --> xtask.toml:5:7
      |
    5 | url = 'dep.tgz'
      |       ^^^^^^^^^
      |
      = help: the disk is full: free some space, for example with `xtask cache gc --max-size
        1GiB` or `xtask clean`, or point XTASK_CACHE_DIR and XTASK_BUILD_DIR at another disk
    Locking dep dep.tgz: [HASH]
    error: the install phase of dep failed (exit code 1)
     |
     = help: the disk is full: free some space, for example with `xtask cache gc --max-size
        1GiB` or `xtask clean`, or point XTASK_CACHE_DIR and XTASK_BUILD_DIR at another disk
    error: No space left on device (os error [CODE]) at path
        "[TMP]/cache/v1/records/dep/.tmp[RANDOM]"
     |
     = help: the disk is full: free some space, for example with `xtask cache gc --max-size
        1GiB` or `xtask clean`, or point XTASK_CACHE_DIR and XTASK_BUILD_DIR at another disk
    "#);
    sandbox.ok("build").outcome("dep", "built");
}

#[test]
fn a_moved_store_is_rebuilt_and_says_why() {
    let sandbox = Sandbox::new();
    sandbox.app_and_dep().ok("build");
    sandbox.sh("mv ../cache ../moved");
    let run = sandbox.with_cache("moved").ok("build").outcome("dep", "built");
    assert_snapshot!(run.status("Rebuilding"), @"
    Rebuilding dep: the store was moved, and the entry was built for
        [TMP]/cache/v1/entries/dep-[HASH]-0
    ");
}

#[test]
fn installs_work_while_building_into_lib64_and_despite_inherited_variables() {
    let sandbox = Sandbox::new();
    let sandbox =
        sandbox.env("DESTDIR", sandbox.top.join("stray")).env("CMAKE_INSTALL_MODE", "ABS_SYMLINK");
    let install_early = r"
        add_custom_target(early ALL ${CMAKE_COMMAND} -E copy
            ${CMAKE_SOURCE_DIR}/CMakeLists.txt ${CMAKE_INSTALL_PREFIX}/early)";
    sandbox.app_and_dep().library("dep", install_early, "VALUE");
    sandbox.append("app/CMakeLists.txt", install_early);
    let options = "options = { CMAKE_INSTALL_LIBDIR = 'lib64', BUILD_SHARED_LIBS = true }";
    sandbox.append("xtask.toml", options);

    assert_eq!(sandbox.prints(""), "1");
    let run = sandbox.ok("build");
    assert!(run.prefix("dep").join("lib64").is_dir());
    for prefix in [run.prefix("dep"), run.prefix("app")] {
        assert!(prefix.join("early").exists(), "{prefix}");
        assert_eq!(sandbox.sh(&format!("find {prefix} -type l")), "");
    }
}

#[test]
fn a_dependency_that_installs_nothing_is_an_error() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().bare("dep", "");
    let run = sandbox.fails("build").outcome("app", "skipped");
    assert_snapshot!(run.messages(), @"
    error: dep installed nothing into [TMP]/cache/v1/entries/dep-[HASH]-0
     |
     = help: a dependency must install into `${prefix}`; look for an option that turns its
        install rules on
    ");
    assert!(sandbox.entries().is_empty());
}

/// The dependency installs a little over 100 kB, and has an entry for each value of `n`.
fn heavy_dependency() -> Sandbox {
    let sandbox = Sandbox::new();
    let install_data = r#"
        string(REPEAT ${N} 100000 text)
        install(CODE "file(WRITE \${CMAKE_INSTALL_PREFIX}/data ${text})")"#;
    sandbox.bare_app_and_dep().bare_dependency("dep", install_data);
    sandbox.manifest(&format!("vars.n = '0'\n{APP_AND_DEP}options.N = '${{vars.n}}'"));
    sandbox
}

/// Builds the heavy dependency, and returns its prefix.
fn heavy_entry(sandbox: &Sandbox, n: u32) -> Utf8PathBuf {
    sandbox.ok(&format!("build --preset n={n} --only dep")).prefix("dep")
}

#[test]
fn gc_removes_the_least_recently_used_first_and_a_dry_run_only_names_it() {
    let sandbox = heavy_dependency();
    let [first, second, third] = [1, 2, 3].map(|n| heavy_entry(&sandbox, n));
    sandbox.ok("build --preset n=1 --only dep").outcome("dep", "cached");

    let run = sandbox.ok("cache gc --max-size 250kB --dry-run");
    assert!(run.stdout.contains(second.file_name().unwrap()), "{run}");
    assert_snapshot!(run.filtered(run.stderr.trim()), @"
    Would remove 1 entry and 0 sources, [SIZE]
    ");
    assert!(second.exists());

    sandbox.ok("cache gc --max-size 250kB");
    assert_eq!([first.exists(), second.exists(), third.exists()], [true, false, true]);
}

#[test]
fn gc_removes_what_is_older_than_max_age() {
    let sandbox = heavy_dependency();
    let [old, recent] = [1, 2].map(|n| heavy_entry(&sandbox, n));
    let record = format!("../cache/v1/records/dep/{}.json", old.file_name().unwrap());
    sandbox.sh(&format!("touch -t 200001010000 {record}"));
    sandbox.ok("cache gc --max-age 30d");
    assert!(!old.exists());
    assert!(recent.exists());
}

#[test]
fn gc_forgets_the_old_digests_of_large_files() {
    let sandbox = Sandbox::new().env("XTASK_TEST_DIGESTS", "");
    sandbox.app_and_dep().ok("build");
    // The compiler's own programs are large enough to be remembered.
    let memories = || sandbox.sh("find ../cache -path '*/large-files/*' | sort");
    let before = memories();
    let (old, recent) = before.split_once('\n').unwrap();
    sandbox.sh(&format!("touch -t 200001010000 '{old}'"));
    sandbox.ok("cache gc");
    assert_eq!(memories(), recent);
}

#[test]
fn list_counts_and_gc_removes_only_what_is_ours() {
    let sandbox = heavy_dependency();
    for n in [1, 2] {
        heavy_entry(&sandbox, n);
    }
    sandbox.write("../cache/mine", "").write("../cache/v1/entries/mine/file", "");
    let run = sandbox.ok("cache list");
    assert_snapshot!(run.output_lines_with(sandbox.cache.as_str()), @"
    2 entries and 1 source, [SIZE] in [TMP]/cache/v1
    ");

    sandbox.ok("cache gc --max-size 0B");
    assert_eq!(sandbox.entries(), ["mine"]);
    assert!(sandbox.exists("../cache/mine"));
}

#[test]
fn the_size_limit_is_kept_unasked_but_never_at_the_cost_of_the_running_build() {
    let sandbox = heavy_dependency().env("XTASK_CACHE_MAX_SIZE", "1kB");
    sandbox.ok("build --preset n=1");
    let run = sandbox.ok("build --preset n=2");
    assert_snapshot!(run.messages(), @"
    Rebuilding dep: options.N changed: `1` -> `2`
    Note removed 1 old item from the cache, to keep it under [SIZE]: dep
    ");
    let prefix = run.prefix("dep");
    assert_eq!(sandbox.entries(), [prefix.file_name().unwrap()]);
}

#[test]
fn gc_spares_what_another_run_is_using_and_what_that_needs() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().bare_dependency("base", "");
    sandbox.append("xtask.toml", "needs = ['base']\n[dependency.base]\npath = 'base'");
    let running = sandbox.append("app/CMakeLists.txt", &gate(&sandbox)).start("build");
    wait_until("the project configures", || sandbox.exists("started"));
    sandbox.ok("cache gc --max-size 0B");
    assert_eq!(sandbox.entries().len(), 2);

    sandbox.write("go", "");
    running.wait().exits(0);
    sandbox.ok("cache gc --max-size 0B");
    assert!(sandbox.entries().is_empty());
}
