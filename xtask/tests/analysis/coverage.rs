//! The preset `coverage`, with the real gcov and llvm-cov.

use super::c_project;
use crate::support::{REPOSITORY, Sandbox, fixtures::*};
use insta::{allow_duplicates, assert_snapshot};

const LIBRARY: &str = "int sign(int x) {\n\
    if (x < 0)\n\
        return -1;\n\
    return 1;\n\
}\n";
const MAIN: &str = "int sign(int);\n\
    int main(int count, char **words) { return sign(count > 1 ? -1 : 1) == 0; }\n";
const LISTS: &str = "
    add_library(sign sign.c unused.c)
    add_executable(main main.c)
    target_link_libraries(main sign)
    add_test(NAME positive COMMAND main)";

fn project(settings: &str, body: &str) -> Sandbox {
    let sandbox = c_project(settings, &format!("{LISTS}\n{body}"));
    sandbox.write("app/sign.c", LIBRARY).write("app/main.c", MAIN);
    sandbox.write("app/unused.c", "int unused(void) { return 0; }\n");
    sandbox
}

/// Returns a line such as `sign.c 1:2 3:0` for each file in lcov's report.
fn counts(sandbox: &Sandbox, folder: &str) -> String {
    let mut text = String::new();
    for line in sandbox.read(format!("build/{folder}/lcov.info")).lines() {
        if let Some(file) = line.strip_prefix("SF:") {
            text += &format!("\n{}", file.rsplit('/').next().unwrap());
        } else if let Some(count) = line.strip_prefix("DA:") {
            text += &format!(" {}", count.replace(',', ":"));
        }
    }
    text.trim().into()
}

fn count_at(sandbox: &Sandbox, variant: &str, file: &str, line: u32) -> u64 {
    let all = counts(sandbox, &format!("{}/coverage", variant.replace('+', "_")));
    let row = all.lines().find(|row| row.starts_with(file)).unwrap();
    let count = row.split(' ').find_map(|pair| pair.strip_prefix(&format!("{line}:")));
    count.unwrap_or_else(|| panic!("no line {line} in {row}")).parse().unwrap()
}

#[test]
fn lines_are_counted_and_every_report_has_them() {
    let sandbox = project("", "");
    let summary = sandbox.top.join("summary.md");
    let in_ci = sandbox.env("GITHUB_ACTIONS", true).env("GITHUB_STEP_SUMMARY", &summary);
    let run = in_ci.ok("build -p coverage --html report.html");
    assert_snapshot!(counts(&sandbox, "coverage/coverage"), @"
    main.c 2:1
    sign.c 1:1 2:1 3:0 4:1
    unused.c 1:0
    ");
    assert_snapshot!(run.status("Covered"), @"
    Covered coverage: 66.6% (4 of 6 lines); see build/coverage/coverage/index.html
    ");
    assert_snapshot!(run.report["coverage"], @r#"
    {"lines":6,"covered":4,"percent":66.66666666666667}
    "#);
    assert_eq!(run.package("app")["coverage"], run.report["variants"][0]["coverage"]);
    assert_snapshot!(run.stderr.split("\n\n").find(|it| it.contains("missed")).unwrap(), @"
    file          lines  missed  covered
    app/sign.c        4       1    75.0%
    app/unused.c      1       1     0.0%
    app/main.c        1       0   100.0%
    ");

    for page in [summary.as_str(), "report.html", "build/coverage/coverage/index.html"] {
        assert!(sandbox.read(page).contains("(4 of 6 lines)"), "{page}");
    }
    assert!(sandbox.read("build/coverage/coverage/index.html").contains("if (x &lt; 0)"));
    let missed = r#"//class[@filename="app/sign.c"]/lines/line[@hits="0"]"#;
    assert_eq!(sandbox.count_in_xml("build/coverage/coverage/cobertura.xml", missed), 1);
}

/// The build runs the program, and so does the user between two runs. Neither may count.
fn assert_only_this_runs_tests_count(variant: &str) {
    let body = "add_custom_command(TARGET main POST_BUILD COMMAND main negative)";
    let sandbox = project("", body);
    let build = format!("build -p {variant}");
    for _ in 0..2 {
        sandbox.ok(&build);
        assert_eq!(count_at(&sandbox, variant, "sign.c", 2), 1);
        assert_eq!(count_at(&sandbox, variant, "sign.c", 3), 0);
        assert_eq!(count_at(&sandbox, variant, "unused.c", 1), 0);
        sandbox.ok(&format!("run -p {variant} -- build/{}/app/main x", variant.replace('+', "_")));
    }
    assert_eq!(sandbox.ok(&build).phases("app"), "test");

    sandbox.write("app/sign.c", format!("\n{LIBRARY}"));
    let run = sandbox.ok(&format!("{build} --reuse"));
    assert_eq!(count_at(&sandbox, variant, "sign.c", 3), 1);
    assert!(
        !sandbox
            .read(run.package("app")["phases"][0]["log"].as_str().unwrap())
            .contains("profiling")
    );
    sandbox.sh("rm -r build");
    let run = sandbox.ok(&format!("{build} --reuse"));
    allow_duplicates! {
        assert_snapshot!(run.status("Note"), @"
        Note no test of app is reused, since coverage counts them all
        ");
    }
    assert_eq!(count_at(&sandbox, variant, "sign.c", 3), 1);
}

/// Each of 4 tests has 4 threads that call the function 20,000 times, and one test runs twice.
fn assert_no_count_is_lost(variant: &str) {
    let body = r#"
        target_link_libraries(main pthread)
        add_test(NAME second COMMAND main)
        add_test(NAME third COMMAND main)
        add_test(NAME flaky COMMAND sh -c "./main; test -e tried || ! touch tried")"#;
    let main = "#include <pthread.h>
        int sign(int);
        void *work(void *unused) { for (int i = 0; i < 20000; i++) sign(i); return 0; }
        int main(void) {
            pthread_t threads[4];
            for (int i = 0; i < 4; i++) pthread_create(threads + i, 0, work, 0);
            for (int i = 0; i < 4; i++) pthread_join(threads[i], 0);
        }";
    let sandbox = project("test = { jobs = 4, retries = 1 }", body);
    sandbox.write("app/main.c", main).ok(&format!("build -j 4 -p {variant}"));
    assert_eq!(count_at(&sandbox, variant, "sign.c", 2), 5 * 4 * 20_000);
}

/// `base` has no tests, and those of `app` run its code.
fn assert_each_project_gets_its_own_lines(variant: &str) {
    let body = r#"
        find_package(dep REQUIRED)
        find_package(base REQUIRED)
        include(FetchContent)
        FetchContent_Declare(fetched SOURCE_DIR ${CMAKE_BINARY_DIR}/fetched URL ${CMAKE_SOURCE_DIR}/../fetched.tar)
        FetchContent_MakeAvailable(fetched)
        file(WRITE ${CMAKE_SOURCE_DIR}/configured.c "int configured(void) { return 1; }")
        add_custom_command(OUTPUT ${CMAKE_SOURCE_DIR}/made.c VERBATIM
            COMMAND sh -c "echo 'int made(void) { return 1; }' > ${CMAKE_SOURCE_DIR}/made.c")
        target_sources(main PRIVATE configured.c made.c ${CMAKE_BINARY_DIR}/fetched/fetched.c)
        target_link_libraries(main dep base)"#;
    let settings = "needs = ['dep', 'base']\ncoverage.exclude = ['^unused']\n\
                    [project.base]\npath = 'base'\ntest.enabled = false\n[dependency.dep]\npath = 'dep'";
    let sandbox = project(settings, body);
    sandbox.library("dep", "", "0").library("base", "", "0");
    sandbox.write("dep/dep.h", "int dep(void);\nstatic inline int inlined(void) { return 0; }");
    sandbox
        .write("fetched.c", "int fetched(void) { return 0; }")
        .sh("tar -cf fetched.tar fetched.c");
    let main =
        "#include <dep.h>\nint base(void);\nint main(void) { return dep() + inlined() + base(); }";
    let run = sandbox.write("app/main.c", main).ok(&format!("build -p {variant}"));
    let all = counts(&sandbox, &format!("{}/coverage", variant.replace('+', "_")));
    let names = Vec::from_iter(all.lines().filter_map(|row| row.split(' ').next()));
    assert_eq!(names, ["main.c", "sign.c", "base.c"]);
    assert_eq!(run.package("base")["coverage"]["percent"], 100.0);
    sandbox
        .ok(&format!("build --only dep -p {}", variant.replace("coverage", "default")))
        .outcome("dep", "cached");
}

/// `twin` has the same shape as `main`, `other` has another, and neither runs.
fn assert_each_program_has_its_own_main(variant: &str) {
    let body = "link_libraries(sign)\nadd_executable(twin twin.c)\nadd_executable(other other.c)
        add_executable(spare EXCLUDE_FROM_ALL spare.c)";
    let sandbox = project("", body);
    sandbox.write("app/twin.c", MAIN).write("app/spare.c", MAIN);
    sandbox.write("app/other.c", "\nint main(void) { return 0; }\n");
    sandbox.ok(&format!("build -p {variant} --target spare"));
    sandbox.ok(&format!("build -p {variant}"));
    let counted = ["main.c", "twin.c", "other.c"].map(|file| count_at(&sandbox, variant, file, 2));
    assert_eq!(counted, [1, 0, 0]);
    assert_eq!(sandbox.sh("cat build/*/coverage/lcov.info | grep -c spare || true"), "0");
}

#[test]
fn under_gcc_a_program_that_never_ran_counts_as_zero_unless_it_was_built_by_name() {
    assert_each_program_has_its_own_main("gcc+coverage");
}

#[test]
fn under_gcc_only_this_runs_tests_count() {
    assert_only_this_runs_tests_count("gcc+coverage");
}

#[test]
fn under_gcc_threads_parallel_tests_and_retries_lose_no_count() {
    assert_no_count_is_lost("gcc+coverage");
}

#[test]
fn under_gcc_dependencies_and_fetched_and_generated_code_are_left_out() {
    assert_each_project_gets_its_own_lines("gcc+coverage");
}

#[test]
#[ignore = "needs clang"]
fn clang_counts_alike() {
    assert_only_this_runs_tests_count("clang+coverage");
    assert_no_count_is_lost("clang+coverage");
    assert_each_program_has_its_own_main("clang+coverage");
    assert_each_project_gets_its_own_lines("clang+coverage");
}

#[test]
#[ignore = "needs clang, Open MPI and MPICH"]
fn every_rank_counts() {
    let sandbox = Sandbox::new().with_local_mpi();
    sandbox.sh(&format!("cp {REPOSITORY}/examples/mpi/* ."));
    let line = sandbox.read("ring.c").lines().position(|line| line.contains("MPI_Init")).unwrap();
    for variant in ["gcc+openmpi+coverage", "clang+mpich+coverage"] {
        sandbox.ok(&format!("build -p {variant}"));
        assert_eq!(count_at(&sandbox, variant, "ring.c", line as u32 + 1), 2);
    }
}

#[test]
fn the_gate_fails_a_variant_unless_only_a_part_of_the_tests_ran() {
    let sandbox = project("", "add_test(NAME negative COMMAND main x)");
    sandbox.append("xtask.toml", "[coverage]\nmin-lines = 83.4");
    assert_snapshot!(sandbox.fails("build -p coverage").messages(), @"
    error: coverage: the tests cover 83.3% (5 of 6 lines) of app, and must cover 83.4%
     --> xtask.toml:5:13
      |
    5 | min-lines = 83.4
      |             ^^^^
    Covered coverage: 83.3% (5 of 6 lines); see build/coverage/coverage/index.html
    ");
    assert_snapshot!(sandbox.ok("test -p coverage positive").messages(), @"
    Note `coverage.min-lines` of app isn't applied to a part of the tests
    Covered coverage: 66.6% (4 of 6 lines); see build/coverage/coverage/index.html
    ");
    sandbox.manifest(&format!("{APP}coverage.min-lines = '83.3%'")).ok("build -p coverage");
}

#[test]
fn a_failed_test_leaves_figures_and_a_failed_build_leaves_none() {
    let sandbox = project("", "add_test(NAME broken COMMAND false)");
    assert_eq!(sandbox.fails("build -p coverage").report["coverage"]["covered"], 4);
    let run = sandbox.write("app/sign.c", "no C").fails("build -p coverage");
    assert!(run.report["coverage"].is_null() && !sandbox.exists("build/coverage/coverage"));
}

#[test]
fn the_variants_of_a_run_are_merged() {
    let body = "if(NEGATIVE)\nadd_test(NAME negative COMMAND main x)\nendif()";
    let sandbox = project("[preset.negative]\noptions.NEGATIVE = true", body);
    let run = sandbox.ok("build -p coverage -p coverage+negative");
    assert_snapshot!(run.status("Covered"), @"
    Covered all variants: 83.3% (5 of 6 lines); see build/merged-coverage/index.html
    Covered coverage+negative: 83.3% (5 of 6 lines); see
        build/coverage_negative/coverage/index.html
    Covered coverage: 66.6% (4 of 6 lines); see build/coverage/coverage/index.html
    ");
    assert_snapshot!(counts(&sandbox, "merged-coverage"), @"
    main.c 2:3
    sign.c 1:3 2:3 3:1 4:2
    unused.c 1:0
    ");
    sandbox.ok("clean");
    assert!(!sandbox.exists("build/merged-coverage"));
}

#[test]
fn a_gcov_of_another_version_is_not_used() {
    let sandbox = project("[toolchain.old]\nc = './cc'\ncxx = './cc'", "");
    sandbox.script("cc", r#"exec gcc -U__GNUC__ -D__GNUC__=99 "$@" 2>/dev/null"#);
    let run = sandbox.refuses("build -p old+coverage");
    assert!(run.stderr.starts_with("error: there is no gcov for gcc 99"), "{run}");
}
