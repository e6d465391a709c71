//! Coverage, clang-tidy, Valgrind and Compute Sanitizer.

mod compute_sanitizer;
mod coverage;
mod tidy;
mod valgrind;

use crate::support::{REPOSITORY, Sandbox, fixtures::*};
use insta::assert_snapshot;

/// The project `app` in C, with `body` as its CMakeLists.txt.
fn c_project(settings: &str, body: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let lists = format!("{HEAD}project(app C)\nenable_testing()\n{body}\n");
    sandbox.manifest(&format!("{APP}{settings}")).write("app/CMakeLists.txt", lists);
    sandbox
}

#[test]
fn a_manifests_own_preset_of_such_a_name_keeps_its_meaning_and_gets_a_warning() {
    let own = "[preset.valgrind]\ntest.wrapper = ['env']\n[preset.coverage]\nflags.c = ['-DOWN']";
    let sandbox = Sandbox::bare_project(own, "add_test(NAME fine COMMAND true)");
    assert_snapshot!(sandbox.ok("build -p valgrind+coverage").messages(), @r#"
    warning: this preset takes the place of the built-in `coverage`
     --> xtask.toml:5:9
      |
    5 | [preset.coverage]
      |         ^^^^^^^^
      |
      = help: set `coverage.enabled` in it: to true for both, or else to false
    warning: this preset takes the place of the built-in `valgrind`
     --> xtask.toml:3:9
      |
    3 | [preset.valgrind]
      |         ^^^^^^^^
      |
      = help: set `checker.name` in it: to `valgrind` for both, or else to ""
    "#);
    assert_eq!(sandbox.planned("-p coverage", "app").variable("configure", "CFLAGS"), "-DOWN");

    sandbox.append("xtask.toml", "coverage.min-lines = 1");
    let planned = sandbox.planned("-p coverage", "app");
    assert!(planned.variable("configure", "CFLAGS").contains("--coverage"));
}

#[test]
fn what_cannot_work_is_refused_before_anything_is_built() {
    let presets = "
        [preset.percent]
        coverage.min-lines = 120
        [preset.other]
        checker.name = 'valgrnd'
        [preset.tool]
        checker.tool = 'racecheck'
        [preset.program]
        tidy.program = 'clang-tidy-none'";
    let sandbox = c_project(presets, "");
    let lines = [
        "build -p percent",
        "build -p other",
        "build -p valgrind+tool",
        "build -p valgrind+asan",
        "build -p compute-sanitizer+tsan",
    ];
    assert_snapshot!(sandbox.refusals(&lines), @r#"
    $ xtask build -p percent
    error: `120` is not a percentage
     --> xtask.toml:5:30
      |
    5 |         coverage.min-lines = 120
      |                              ^^^
      |
      = help: write a number from 0 to 100, such as 80 or 72.5
    $ xtask build -p other
    error: unknown checker `valgrnd`
     --> xtask.toml:7:24
      |
    7 |         checker.name = 'valgrnd'
      |                        ^^^^^^^^^
      |
      = help: did you mean `valgrind`?
    $ xtask build -p valgrind+tool
    error: unknown tool of valgrind `racecheck`
     --> xtask.toml:9:24
      |
    9 |         checker.tool = 'racecheck'
      |                        ^^^^^^^^^^^
      |
      = help: expected one of: memcheck, helgrind, drd
    $ xtask build -p valgrind+asan
    error: valgrind can't run a program with the address sanitizer
     --> <built-in>/presets/sanitizers.toml:3:15
      |
    3 | sanitizers = ["address"]
      |               ^^^^^^^^^
      |
      = help: give each a variant of its own, with one `--preset` each
    $ xtask build -p compute-sanitizer+tsan
    error: compute-sanitizer can't run a program with the thread sanitizer
      --> <built-in>/presets/sanitizers.toml:11:15
       |
    11 | sanitizers = ["thread"]
       |               ^^^^^^^^
       |
       = help: give each a variant of its own, with one `--preset` each
    "#);
    // The rest of this message depends on the machine's package manager.
    let run = sandbox.refuses("build -p tidy+program");
    assert_snapshot!(run.messages().lines().next().unwrap(), @"
    error: clang-tidy-none wasn't found
    ");
    assert!(!sandbox.exists("build"));
}

#[test]
#[ignore = "needs clang-tidy and Valgrind, and builds Kokkos"]
fn the_kokkos_example_passes_each_and_fails_it_with_a_fault_planted() {
    let sandbox = Sandbox::new().with_shared_store();
    sandbox.sh(&format!(
        "mkdir examples && cp -r {REPOSITORY}/examples/heat examples && \
         cp -r {REPOSITORY}/scripts {REPOSITORY}/xtask.toml ."
    ));
    sandbox.append("xtask.toml", "[coverage]\nmin-lines = 90");
    let all = "build -k -p coverage -p tidy -p valgrind";
    sandbox.ok(all);

    let mut fault = String::from("\nint *volatile lost = [] { return new int[4]; }() + 9;\n");
    fault += "[[maybe_unused]] volatile int past_the_end = lost[-5];\n";
    fault += "int never_called(int *pointer) {\n  pointer = nullptr;\n";
    fault += &"  ++*pointer;\n".repeat(40);
    sandbox.append("examples/heat/src/plate.cpp", &(fault + "  return 0;\n}"));
    let run = sandbox.fails(all).says("Invalid read of size 4").says("core.NullDereference");
    let errors =
        crate::support::items(&run.report["variants"]).map(|it| it["error"].as_str().unwrap());
    let errors = Vec::from_iter(errors.map(|error| error.replace(char::is_numeric, "")));
    assert_snapshot!(errors.join("\n"), @"
    the tests cover .% ( of  lines) of heat (coverage), and must cover %
    clang-tidy has  finding in heat (tidy)
     tests of heat (valgrind) failed
    ");
}
