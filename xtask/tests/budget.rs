//! One job budget over all builds and tests.

use crate::support::{Sandbox, XTASK, fixtures::*};

/// CMake code for jobs that log their start and end. Each waits until `together` jobs of its
/// package have started.
fn jobs(sandbox: &Sandbox, package: &str, count: usize, together: usize) -> String {
    let top = &sandbox.top;
    let job = sandbox.script("job", &format!(
        "echo + >>{top}/jobs; echo >>{top}/started-$1; n=0\n\
         until [ $(wc -l <{top}/started-$1) -ge $2 ]; do sleep 0.05; n=$((n+1)); [ $n -lt 1200 ] || exit 1; done\nsleep 0.1; echo - >>{top}/jobs"
    ));
    format!(
        "foreach(n RANGE 1 {count})\nadd_custom_target(job${{n}} ALL {job} {package} {together})\nadd_test(NAME job${{n}} COMMAND {job} {package} 1)\nendforeach()"
    )
}

fn most_at_once(sandbox: &Sandbox) -> i32 {
    let changes: Vec<i32> =
        sandbox.read("../jobs").lines().map(|line| if line == "+" { 1 } else { -1 }).collect();
    (0..=changes.len()).map(|end| changes[..end].iter().sum()).max().unwrap()
}

/// The jobs of `last` dawdle until four of them have run at once, which they can only when the
/// others are done.
fn the_budget_is_never_exceeded_and_wholly_used(sandbox: &Sandbox) {
    let mut manifest = format!(
        "{APP}needs = ['a', 'b', 'c', 'last']\ntest.jobs = 'auto'\n[dependency.last]\npath = 'last'\n"
    );
    for name in ["a", "b", "c"] {
        sandbox.bare_dependency(name, &jobs(sandbox, name, 3, 1));
        manifest += &format!("[dependency.{name}]\npath = '{name}'\n");
    }
    let dawdle = sandbox.script(
        "dawdle",
        &format!(
            "cd {}; [ -e all-four ] && exit; echo + >>jobs; touch last-$1; sleep 0.5\n\
         [ $(ls | grep -c last-) -lt 4 ] || touch all-four; rm last-$1; echo - >>jobs",
            sandbox.top
        ),
    );
    sandbox.bare_dependency(
        "last",
        &format!(
            "foreach(n RANGE 80)\nadd_custom_target(job${{n}} ALL {dawdle} ${{n}})\nendforeach()"
        ),
    );
    sandbox.manifest(&manifest).bare("app", &jobs(sandbox, "app", 6, 1));
    let greedy = sandbox
        .env("CMAKE_BUILD_PARALLEL_LEVEL", 32)
        .env("CTEST_PARALLEL_LEVEL", 32)
        .env("MAKEFLAGS", "-j32");
    greedy.ok("build -j 4 --preset default --preset werror");
    assert_eq!((most_at_once(sandbox), sandbox.exists("../all-four")), (4, true));
}

#[test]
fn the_budget_holds_with_the_systems_tools() {
    the_budget_is_never_exceeded_and_wholly_used(&Sandbox::new());
}

#[test]
#[ignore = "needs Ninja 1.13 and Make 4.4"]
fn the_budget_holds_with_new_tools() {
    the_budget_is_never_exceeded_and_wholly_used(&Sandbox::new().with_new_tools());
}

#[test]
#[ignore = "needs Ninja 1.13 and CMake 4"]
fn an_old_make_shares_the_budget_beneath_a_new_ninja_and_beneath_a_new_cmake() {
    for generator in ["Ninja", "Unix Makefiles"] {
        let sandbox = Sandbox::new();
        sandbox.sh(&format!(
            "mkdir ../bin && cd ../bin && for tool in cmake ctest ninja; do ln -s {}/bin/$tool; done",
            crate::support::tools::prefix("new-tools")
        ));
        sandbox
            .bare("inner", &jobs(&sandbox, "inner", 6, 3))
            .sh("cmake -S inner -B ../inner -G 'Unix Makefiles'");
        let make = if generator == "Ninja" { "make" } else { "$(MAKE)" };
        sandbox
            .manifest(&format!("{APP}generator = '{generator}'"))
            .bare("app", &format!("add_custom_target(nested ALL {make} -C {}/inner)", sandbox.top));
        sandbox.path_first(sandbox.top.join("bin")).ok("build -j 3");
        assert_eq!(most_at_once(&sandbox), 3);
    }
}

#[test]
fn a_project_alone_gets_the_whole_budget_and_jobs_caps_a_package() {
    for (setting, expected) in [("", 3), ("jobs = 2", 2)] {
        let sandbox = Sandbox::new();
        sandbox
            .manifest(&format!("{APP}{setting}"))
            .bare("app", &jobs(&sandbox, "app", 6, expected))
            .ok("build -j 3");
        assert_eq!(most_at_once(&sandbox), expected as i32);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_parents_jobserver_is_joined() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().bare_dependency("dep", &jobs(&sandbox, "dep", 12, 4));
    // The parent's other job holds one of its five slots to the end.
    sandbox.write("Makefile", format!("all: ours other\nours:\n\t+{XTASK} build; code=$$?; touch done; exit $$code\nother:\n\tuntil [ -e done ]; do sleep 0.1; done\n"));
    sandbox.env("SLURM_CPUS_PER_TASK", 1).sh("make -j5");
    assert_eq!(most_at_once(&sandbox), 4);
}

#[test]
fn the_default_respects_a_slurm_allocation_and_memory_per_job_caps_the_budget() {
    let sandbox = Sandbox::new();
    sandbox
        .manifest(APP)
        .bare("app", &jobs(&sandbox, "app", 4, 1))
        .env("SLURM_CPUS_PER_TASK", 1)
        .ok("build");
    assert_eq!(most_at_once(&sandbox), 1);
    sandbox
        .append("xtask.toml", "memory-per-job = '100MiB'")
        .env("SLURM_MEM_PER_NODE", 250)
        .ok("build -j 8")
        .says("running 2 jobs at once instead of 8");
    assert!(most_at_once(&sandbox) <= 2);
}

#[test]
#[cfg(target_os = "linux")]
fn the_default_respects_affinity() {
    let sandbox = Sandbox::new();
    let core = sandbox.sh("taskset -cp $$ | sed 's/.*: //; s/[-,].*//'");
    sandbox
        .manifest(APP)
        .bare("app", "")
        .through(&["taskset", "-c", &core])
        .ok("plan")
        .says("--parallel 1");
}

#[test]
#[cfg(target_os = "linux")]
fn no_package_starts_while_memory_is_short() {
    let sandbox = Sandbox::new();
    // The machine's memory is read from a file that the first job empties.
    let redirect = format!(
        "#define _GNU_SOURCE\n#include <fcntl.h>\n#include <string.h>\n#include <sys/syscall.h>\n#include <unistd.h>\n#include <stdarg.h>\n\
         int open64(const char *path, int flags, ...) {{ va_list more; va_start(more, flags);\n\
         return syscall(SYS_openat, AT_FDCWD, strcmp(path, \"/proc/meminfo\") ? path : \"{}/meminfo\", flags, va_arg(more, int)); }}",
        sandbox.top
    );
    let starve = sandbox.script("starve", &format!("cd {}; echo 'MemAvailable: 1000 kB' >meminfo\nn=0; until grep -q 'memory is short' said || [ $n = 1200 ]; do sleep 0.05; n=$((n+1)); done", sandbox.top));
    sandbox
        .write("../meminfo", "MemAvailable: 90000000 kB")
        .bare("app", "")
        .bare_dependency("first", &format!("add_custom_target(starve ALL {starve})"));
    let mut manifest = format!("{APP}needs = ['a', 'b']\n[dependency.first]\npath = 'first'\n");
    for name in ["a", "b"] {
        sandbox.bare_dependency(name, &jobs(&sandbox, name, 3, 1));
        manifest += &format!("[dependency.{name}]\npath = '{name}'\nneeds = ['first']\n");
    }
    let run = sandbox
        .manifest(&manifest)
        .with_preload(&redirect)
        .through(&["sh", "-c", "exec \"$@\" 2>../said", "sh"])
        .ok("build -j 4");
    assert!(sandbox.read("../said").contains("memory is short"));
    assert_eq!(most_at_once(&sandbox), 1, "{}", run.report);
}

#[test]
fn a_compiler_killed_for_memory_is_retried_with_fewer_jobs_and_named_if_that_fails_too() {
    let sandbox = Sandbox::new();
    // The kernel's way of ending a compiler, the first so many times.
    let victim = |times| {
        format!(
            "case \"$*\" in *main.c*) echo >>{0}/kills; [ $(wc -l <{0}/kills) -gt {times} ] || kill -9 $$ ;; esac\nexec $(gcc -print-prog-name=cc1) \"$@\"",
            sandbox.top
        )
    };
    sandbox
        .manifest(&format!("{APP}flags.c = ['-B{}/programs/']", sandbox.top))
        .app("", PRINT_VALUE)
        .script("../programs/cc1", &victim(1));
    sandbox.ok("build -j 4").says("killed for lack of memory; going on with 2 jobs");
    sandbox.script("../programs/cc1", &victim(99));
    sandbox
        .fails("build -j 4 --fresh")
        .says("going on with 1 job")
        .says("help: a compiler was killed for lack of memory");
}

#[test]
fn the_package_that_took_longest_starts_first() {
    let sandbox = Sandbox::new();
    sandbox.manifest(&format!(
        "{APP}needs = ['quick', 'slow']\n[dependency.quick]\npath = 'quick'\n[dependency.slow]\npath = 'slow'"
    ));
    sandbox
        .bare("app", "")
        .bare_dependency("quick", "")
        .bare_dependency("slow", "add_custom_target(wait ALL sleep 1)")
        .ok("build -j 1");
    let remembered = format!("../cache/v1/hosts/{}/durations.json", sandbox.sh("uname -n"));
    assert!(sandbox.read(&remembered).contains("slow"));
    for (durations, preset, first) in [
        (r#"{"quick": 1, "slow": 9}"#, "debug", "slow"),
        (r#"{"quick": 9, "slow": 1}"#, "release", "quick"),
    ] {
        let run =
            sandbox.write(&remembered, durations).ok(&format!("build -j 1 --preset {preset}"));
        assert_eq!(
            run.stderr.lines().find(|line| line.contains("Configuring")).unwrap().trim(),
            format!("Configuring {first}")
        );
    }
}

#[test]
#[ignore = "needs Ninja 1.13 beside Make 4.3"]
fn a_project_may_call_an_old_make_by_its_path_under_the_new_ninja() {
    let sandbox = Sandbox::new();
    sandbox.sh(&format!(
        "mkdir bin && ln -s {}/bin/ninja bin",
        crate::support::tools::prefix("new-tools")
    ));
    sandbox.manifest(APP).write("app/rules", "all:\n\ttouch made\n");
    sandbox.bare("app", "add_custom_target(m ALL COMMAND /usr/bin/make -f ${CMAKE_SOURCE_DIR}/rules)\nadd_test(NAME t COMMAND test -e made)");
    sandbox.path_first(sandbox.root.join("bin")).ok("test -j 2");
}
