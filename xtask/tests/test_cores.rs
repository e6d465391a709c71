//! The cores that tests take of the job budget, and suites that run side by side.

use crate::support::{Sandbox, fixtures::*};

/// Each variant's test waits for the other's to start, for two seconds or else for two minutes.
fn with_tests_that_meet(settings: &str, is_patient: bool) -> Sandbox {
    let sandbox = Sandbox::new();
    let top = &sandbox.top;
    let both_run = format!("[ $(ls {top}/running | wc -l) = 2 ]");
    let wait = wait_in_shell(&both_run).replace("2400", if is_patient { "2400" } else { "40" });
    let leave = if is_patient { String::new() } else { format!("trap 'rm {top}/running/$$' EXIT") };
    let body = format!("mkdir -p {top}/running && touch {top}/running/$$\n{leave}\n{wait}");
    let test = format!("add_test(NAME meet COMMAND {})", sandbox.script("meet", &body));
    sandbox.manifest(&format!("{APP}{settings}")).bare("app", &test);
    sandbox
}

#[test]
fn suites_run_side_by_side_only_if_that_is_allowed_and_there_are_cores() {
    let both = "test -k -p debug -p release";
    with_tests_that_meet("test.side-by-side = true", true).ok(&format!("{both} -j 2"));
    for (settings, jobs) in [("", 2), ("test.side-by-side = true", 1)] {
        let run = with_tests_that_meet(settings, false).fails(&format!("{both} -j {jobs}"));
        assert_eq!(run.tests("failed").len(), 2);
    }
}

/// Its test prints the threads that it may start.
fn printing_threads(body: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let test = r#"add_test(NAME threads COMMAND sh -c "echo threads=$OMP_NUM_THREADS.")"#;
    sandbox.manifest(APP).app(&format!("{body}\n{test}"), PRINT_VALUE);
    sandbox
}

#[test]
fn only_tests_with_openmp_are_held_to_the_cores_that_they_were_given() {
    let line = "test -v -j 1 -- -V";
    printing_threads("").ok(line).says("threads=.");
    let with_openmp = printing_threads("find_package(OpenMP)\nlink_libraries(OpenMP::OpenMP_C)");
    let cores = std::thread::available_parallelism().unwrap().get();
    with_openmp.ok(line).says(if cores > 1 { "threads=2." } else { "threads=." });
    with_openmp.ok(&format!("test -v -j {cores} -- -V")).says("threads=.");
    with_openmp.env("OMP_NUM_THREADS", 7).ok(line).says("threads=7.");
}

#[test]
fn parallel_tests_count_by_their_ranks() {
    let sandbox = Sandbox::new();
    let top = &sandbox.top;
    // Each launch notes how many are under way. Two of four ranks each fill eight cores.
    let launch = format!(
        r#"[ "$1" != --version ] || exit 0
        [ "$3" != ./two-ranks ] || exec echo ranks that met: 2
        mkdir -p {top}/running && touch {top}/running/$$
        sleep 0.3 && ls {top}/running | wc -l >>{top}/counts && rm {top}/running/$$"#
    );
    let launcher = sandbox.script("../mpi/bin/mpiexec", &launch);
    sandbox.script("../mpi/bin/mpicc", "true");
    let tests = format!(
        "foreach(n RANGE 5)\nadd_test(NAME t${{n}} COMMAND {launcher} -n 4 app)\nendforeach()"
    );
    sandbox.manifest(&format!("{APP}mpi = '../mpi'\ntest.jobs = 'auto'")).bare("app", &tests);
    sandbox.ok("test -j 8").has_no_messages();
    assert_eq!(sandbox.sh("sort -n ../counts | tail -n 1").trim(), "2");
}
