//! One job budget over all builds and tests.

use crate::support::{Sandbox, fixtures::*, tools};
use insta::assert_snapshot;

/// Returns CMake code for `count` jobs, and as many tests, that log their start and end. Each job
/// waits until `together` jobs of its package have started.
fn jobs(sandbox: &Sandbox, package: &str, count: usize, together: usize) -> String {
    let top = &sandbox.top;
    let wait = wait_in_shell(&format!("[ $(wc -l <{top}/started-$1) -ge $2 ]"));
    let body = format!(
        r"echo + >>{top}/jobs
        echo >>{top}/started-$1
        {wait}
        sleep 0.1
        echo - >>{top}/jobs"
    );
    let job = sandbox.script("job", &body);
    format!(
        r"foreach(n RANGE 1 {count})
            add_custom_target(job${{n}} ALL {job} {package} {together})
            add_test(NAME job${{n}} COMMAND {job} {package} 1)
        endforeach()"
    )
}

fn most_at_once(sandbox: &Sandbox) -> usize {
    let mut running = 0;
    let mut most = 0;
    for line in sandbox.read("../jobs").lines() {
        if line == "+" {
            running += 1;
        } else {
            running -= 1;
        }
        most = most.max(running);
    }
    most
}

/// Returns CMake code for jobs that are slow until four of them have run at once. They then leave
/// the file `all-four`.
fn slow_jobs(sandbox: &Sandbox) -> String {
    let top = &sandbox.top;
    let body = format!(
        r"cd {top}
        [ -e all-four ] && exit
        echo + >>jobs
        touch last-$1
        sleep 0.5
        [ $(ls | grep -c last-) -lt 4 ] || touch all-four
        rm last-$1
        echo - >>jobs"
    );
    let job = sandbox.script("slow-job", &body);
    format!(
        r"foreach(n RANGE 80)
            add_custom_target(job${{n}} ALL {job} ${{n}})
        endforeach()"
    )
}

/// The dependency `last` can run four jobs at once only when the others have handed theirs back.
fn the_budget_is_never_exceeded_and_wholly_used(sandbox: &Sandbox) {
    sandbox.manifest(&format!(
        r"{APP}needs = ['a', 'b', 'c', 'last']
        test.jobs = 'auto'
        [dependency]
        last.path = 'last'
        a.path = 'a'
        b.path = 'b'
        c.path = 'c'"
    ));
    for name in ["a", "b", "c"] {
        sandbox.bare_dependency(name, &jobs(sandbox, name, 3, 1));
    }
    sandbox.bare_dependency("last", &slow_jobs(sandbox));
    sandbox.bare("app", &jobs(sandbox, "app", 6, 1));

    let greedy = sandbox
        .env("CMAKE_BUILD_PARALLEL_LEVEL", 32)
        .env("CTEST_PARALLEL_LEVEL", 32)
        .env("MAKEFLAGS", "-j32");
    greedy.ok("build -j 4 --preset default --preset werror");
    assert_eq!(most_at_once(sandbox), 4);
    assert!(sandbox.exists("../all-four"));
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

/// Puts only these of the new tools first on `PATH`, so that Make stays the system's old one.
fn with_new(sandbox: &Sandbox, programs: &[&str]) -> Sandbox {
    let prefix = tools::prefix("new-tools");
    for program in programs {
        sandbox.sh(&format!("mkdir -p ../bin && ln -s {prefix}/bin/{program} ../bin"));
    }
    sandbox.path_first(sandbox.top.join("bin"))
}

fn a_nested_old_make_shares_the_budget(generator: &str, make: &str) {
    let sandbox = Sandbox::new();
    let top = &sandbox.top;
    sandbox.bare("inner", &jobs(&sandbox, "inner", 6, 3));
    sandbox.sh("cmake -S inner -B ../inner -G 'Unix Makefiles'");
    sandbox.manifest(&format!("{APP}generator = '{generator}'"));
    sandbox.bare("app", &format!("add_custom_target(nested ALL {make} -C {top}/inner)"));
    with_new(&sandbox, &["cmake", "ctest", "ninja"]).ok("build -j 3");
    assert_eq!(most_at_once(&sandbox), 3);
}

#[test]
#[ignore = "needs Ninja 1.13 and CMake 4"]
fn an_old_make_shares_the_budget_beneath_a_new_ninja() {
    a_nested_old_make_shares_the_budget("Ninja", "make");
}

#[test]
#[ignore = "needs Ninja 1.13 and CMake 4"]
fn an_old_make_shares_the_budget_beneath_a_new_cmake() {
    a_nested_old_make_shares_the_budget("Unix Makefiles", "$(MAKE)");
}

#[test]
#[ignore = "needs Ninja 1.13 beside Make 4.3"]
fn a_project_may_call_an_old_make_by_its_path_under_the_new_ninja() {
    let sandbox = Sandbox::bare_project(
        "",
        r"add_custom_target(m ALL COMMAND /usr/bin/make -f ${CMAKE_SOURCE_DIR}/rules)
        add_test(NAME t COMMAND test -e made)",
    );
    sandbox.write("app/rules", "all:\n\ttouch made\n");
    with_new(&sandbox, &["ninja"]).ok("test -j 2");
}

/// Returns a project with six jobs, of which `together` must run at once.
fn project_with_jobs(settings: &str, together: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.manifest(&format!("{APP}{settings}"));
    sandbox.bare("app", &jobs(&sandbox, "app", 6, together));
    sandbox
}

#[test]
fn a_project_alone_gets_the_whole_budget() {
    let sandbox = project_with_jobs("", 3);
    sandbox.ok("build -j 3");
    assert_eq!(most_at_once(&sandbox), 3);
}

#[test]
fn the_jobs_setting_caps_a_package() {
    let sandbox = project_with_jobs("jobs = 2", 2);
    sandbox.ok("build -j 3");
    assert_eq!(most_at_once(&sandbox), 2);
}

#[test]
fn the_default_respects_a_slurm_allocation() {
    let sandbox = project_with_jobs("", 1);
    sandbox.env("SLURM_CPUS_PER_TASK", 1).ok("build");
    assert_eq!(most_at_once(&sandbox), 1);
}

#[test]
fn memory_per_job_caps_the_budget() {
    let sandbox = project_with_jobs("memory-per-job = '100MiB'", 1);
    let run = sandbox.env("SLURM_MEM_PER_NODE", 250).ok("build -j 8");
    assert_snapshot!(run.messages(), @"
    Note running 2 jobs at once instead of 8, to leave each [SIZE] of memory
    ");
    assert!(most_at_once(&sandbox) <= 2);
}

#[test]
#[cfg(target_os = "linux")]
fn the_default_respects_affinity() {
    let sandbox = Sandbox::bare_project("", "");
    let core = sandbox.sh("taskset -cp $$ | sed 's/.*: //; s/[-,].*//'");
    let planned = sandbox.through(&["taskset", "-c", &core]).planned("", "app");
    let build = planned.line("build", "cmake");
    assert!(build.ends_with("--parallel 1"), "{build}");
}

#[test]
#[cfg(target_os = "linux")]
fn a_parents_jobserver_is_joined() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().bare_dependency("dep", &jobs(&sandbox, "dep", 12, 4));
    // The parent's other job holds one of its five slots to the end.
    let xtask = crate::support::XTASK;
    let makefile = format!(
        "all: ours other\n\
         ours:\n\
         \t+{xtask} build; code=$$?; touch done; exit $$code\n\
         other:\n\
         \tuntil [ -e done ]; do sleep 0.1; done\n"
    );
    sandbox.write("Makefile", makefile).env("SLURM_CPUS_PER_TASK", 1).sh("make -j5");
    assert_eq!(most_at_once(&sandbox), 4);
}

#[test]
#[cfg(target_os = "linux")]
fn no_package_starts_while_memory_is_short() {
    use crate::support::messages::MEMORY_IS_SHORT;

    let sandbox = Sandbox::new();
    let top = &sandbox.top;
    sandbox.manifest(&format!(
        r"{APP}needs = ['a', 'b']
        [dependency]
        first = {{ path = 'first' }}
        a = {{ path = 'a', needs = ['first'] }}
        b = {{ path = 'b', needs = ['first'] }}"
    ));
    sandbox.bare("app", "");
    for name in ["a", "b"] {
        sandbox.bare_dependency(name, &jobs(&sandbox, name, 3, 1));
    }
    // The machine's memory is read from a file. The first job lowers it, and lasts until xtask has
    // noticed.
    sandbox.write("../meminfo", "MemAvailable: 90000000 kB");
    let wait = wait_in_shell(&format!("grep -q '{MEMORY_IS_SHORT}' {top}/stderr"));
    let starve =
        sandbox.script("starve", &format!("echo 'MemAvailable: 1000 kB' >{top}/meminfo\n{wait}"));
    sandbox.bare_dependency("first", &format!("add_custom_target(starve ALL {starve})"));

    let run = sandbox
        .with_redirected_file("/proc/meminfo", &format!("{top}/meminfo"))
        .through(&["sh", "-c", r#"exec "$@" 2>../stderr"#, "sh"])
        .ok("build -j 4");
    assert!(sandbox.read("../stderr").contains(MEMORY_IS_SHORT));
    assert_eq!(most_at_once(&sandbox), 1, "{}", run.report);
}

/// Returns a project whose compiler ends as the kernel would end it, the first so many times.
fn project_with_killed_compiler(times: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    let top = &sandbox.top;
    let compiler = format!(
        r#"case "$*" in *main.c*)
            echo >>{top}/kills
            [ $(wc -l <{top}/kills) -gt {times} ] || kill -9 $$ ;;
        esac
        exec $(gcc -print-prog-name=cc1) "$@""#
    );
    sandbox.script("../programs/cc1", &compiler);
    sandbox.manifest(&format!("{APP}flags.c = ['-B{top}/programs/']")).app("", PRINT_VALUE);
    sandbox
}

#[test]
fn a_compiler_killed_for_memory_is_retried_with_fewer_jobs() {
    let run = project_with_killed_compiler(1).ok("build -j 4");
    assert_snapshot!(run.messages(), @"
    warning: a compiler of app was killed for lack of memory; going on with 2 jobs
     |
     = help: `memory-per-job` avoids this from the start
    ");
}

#[test]
fn a_compiler_killed_for_memory_even_with_one_job_is_named_as_the_cause() {
    let run = project_with_killed_compiler(99).fails("build -j 4");
    assert_snapshot!(run.messages(), @"
    warning: a compiler of app was killed for lack of memory; going on with 2 jobs
     |
     = help: `memory-per-job` avoids this from the start
    warning: a compiler of app was killed for lack of memory; going on with 1 job
     |
     = help: `memory-per-job` avoids this from the start
    error: the build phase of app failed (exit code [CODE])
     |
     = help: a compiler was killed for lack of memory: give the machine more, or build with
        less optimisation
    ");
}

#[test]
fn the_package_that_took_longest_starts_first() {
    let sandbox = Sandbox::bare_project(
        r"needs = ['quick', 'slow']
        [dependency]
        quick.path = 'quick'
        slow.path = 'slow'",
        "",
    );
    sandbox.bare_dependency("quick", "");
    sandbox.bare_dependency("slow", "add_custom_target(wait ALL sleep 1)");
    sandbox.ok("build -j 1");
    let remembered = format!("../cache/v1/hosts/{}/durations.json", sandbox.sh("uname -n"));
    assert!(sandbox.read(&remembered).contains("slow"));

    let first_to_start = |durations, preset| {
        let run = sandbox.write(&remembered, durations).ok(&format!("build -j 1 -p {preset}"));
        let start = |name| run.package(name)["phases"][0]["start"].as_f64().unwrap();
        if start("quick") < start("slow") { "quick" } else { "slow" }
    };
    assert_eq!(first_to_start(r#"{"quick": 1, "slow": 9}"#, "debug"), "slow");
    assert_eq!(first_to_start(r#"{"quick": 9, "slow": 1}"#, "release"), "quick");
}
