//! `--no-build` overlooks a variant's problems, and must not lose its tests' guards with them.

use super::scenario::Scenario;

#[test]
fn a_problem_that_would_make_a_pass_worthless_stops_the_tests() {
    let scenarios = [
        Scenario::new("ubsan").setting("suppressions.undefined = ['/proc/missing']"),
        Scenario::new("valgrind")
            .setting("checker.suppressions = ['/proc/missing']")
            .machine(|facts| facts.with_program("valgrind", "")),
        Scenario::new("coverage"),
        Scenario::new("cuda-native").nvidia_gpus(""),
        Scenario::new("hip-native").amd_gpus(""),
    ];
    for scenario in scenarios {
        let outcome = scenario.app();
        let obstacle = outcome.additions.tests.obstacle.as_ref().map(|it| &it.message);
        assert_eq!(obstacle, Some(&outcome.only_problem().message));
    }
}

#[test]
fn a_gpu_is_still_looked_for_where_adaptivecpps_compiler_is_missing() {
    let outcome = Scenario::new("acpp-cuda+cuda-80").app();
    assert!(
        outcome.problems.iter().any(|problem| problem.message.starts_with("AdaptiveCpp isn't"))
    );
    let checks = &outcome.additions.tests.checks;
    assert_eq!(Vec::from_iter(checks.iter().map(|it| it.argv[0].to_string())), ["acpp-info"]);
}

#[test]
fn an_mpi_that_cannot_be_checked_gets_a_warning() {
    let outcome = Scenario::new("default").setting("mpi = '/missing'").app();
    let caution = outcome.additions.tests.caution.unwrap().message;
    assert!(caution.starts_with("xtask couldn't check that two MPI ranks meet"), "{caution}");
}
