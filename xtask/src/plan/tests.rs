//! A manifest goes in, and its graph of tasks comes out.

use super::{
    Goal, Parallelism, Plan, RunsIn,
    scenario::{APP_AND_LIB, Scenario, task_name, unit},
};
use crate::model::{ChangeCost, Phase};
use insta::assert_snapshot;

const TWO_PROJECTS: &str = "
project.core = { git = 'core.git' }
project.tools = { git = 'tools.git', needs = ['core'] }
";

fn graph(plan: &Plan) -> String {
    let name = |id: &usize| task_name(plan, &plan.tasks[*id]);
    let mut lines = Vec::new();
    for task in &plan.tasks {
        let mut line = task_name(plan, task);
        if !task.needs.is_empty() {
            line += &format!(" <- {}", task.needs.iter().map(name).collect::<Vec<_>>().join(", "));
        }
        if let Some(earlier) = &task.after {
            line += &format!("; after {}", name(earlier));
        }
        lines.push(line);
    }
    lines.join("\n")
}

#[test]
fn a_whole_run_fetches_builds_installs_and_tests() {
    assert_snapshot!(graph(&Scenario::new(APP_AND_LIB).plan()), @r"
    fetch lib
    provide lib <- fetch lib
    fetch app
    configure app <- fetch app, provide lib
    build app <- configure app
    install app <- build app
    test app <- install app
    ");
}

#[test]
fn a_run_that_only_fetches_has_no_other_task() {
    let plan = Scenario::new(APP_AND_LIB).goal(Goal::Until(Phase::Fetch)).plan();
    assert_snapshot!(graph(&plan), @r"
    fetch lib
    fetch app
    ");
}

#[test]
fn a_project_that_another_needs_is_installed_however_early_the_run_stops() {
    let plan = Scenario::new(TWO_PROJECTS).goal(Goal::Until(Phase::Configure)).plan();
    assert_snapshot!(graph(&plan), @r"
    fetch core
    configure core <- fetch core
    build core <- configure core
    install core <- build core
    fetch tools
    configure tools <- fetch tools, install core
    ");
}

#[test]
fn testing_without_building_only_checks_the_projects() {
    let plan = Scenario::new(APP_AND_LIB).goal(Goal::TestWithoutBuilding).plan();
    assert_snapshot!(graph(&plan), @r"
    check app
    test app <- check app
    ");
}

#[test]
fn only_the_project_that_was_asked_for_is_tested() {
    let plan = Scenario { only: vec!["tools".into()], ..Scenario::new(TWO_PROJECTS) }.plan();
    assert!(unit(&plan, "core").tests().is_none());
    assert!(unit(&plan, "tools").tests().is_some());
}

#[test]
fn variants_share_a_dependency_that_they_would_build_alike() {
    let manifest = format!("{APP_AND_LIB}[preset.other]\noptions.FAST = true");
    let scenario = Scenario::new(manifest).variants(&["default", "other", "asan"]);
    assert_snapshot!(graph(&scenario.goal(Goal::Until(Phase::Configure)).plan()), @r"
    fetch lib (default and 1 more)
    provide lib (default and 1 more) <- fetch lib (default and 1 more)
    fetch app (default)
    configure app (default) <- fetch app (default), provide lib (default and 1 more)
    configure app (other) <- fetch app (default), provide lib (default and 1 more)
    provide lib (asan) <- fetch lib (default and 1 more)
    configure app (asan) <- fetch app (default), provide lib (asan)
    ");
}

#[test]
fn one_variants_unkeyed_setting_never_decides_how_anothers_dependency_is_built() {
    for setting in ["timeout.build = '1s'", "compiler-cache.program = 'ccache'", "jobs = 1"] {
        let manifest = format!("{APP_AND_LIB}[preset.other]\n{setting}");
        let scenario = Scenario::new(manifest).variants(&["other", "default"]);
        let plan = Scenario { only: vec!["lib".into()], ..scenario }.plan();
        assert_eq!(plan.units[0].short_key(), plan.units[1].short_key());
        let expected = "fetch lib (other)\n\
            provide lib (other) <- fetch lib (other)\n\
            provide lib (default) <- fetch lib (other); after provide lib (other)";
        assert_eq!(graph(&plan), expected, "{setting}");
    }
}

#[test]
fn a_mirror_that_fails_leaves_the_other_variant_its_own_fetch() {
    let mirror = "for.lib.git = 'https://mirror.invalid/lib.git'";
    let manifest = format!("{APP_AND_LIB}[preset.other]\n{mirror}");
    let scenario = Scenario::new(manifest).variants(&["other", "default"]);
    assert_snapshot!(graph(&Scenario { only: vec!["lib".into()], ..scenario }.plan()), @r"
    fetch lib (other)
    provide lib (other) <- fetch lib (other)
    fetch lib (default); after fetch lib (other)
    provide lib (default) <- fetch lib (default); after provide lib (other)
    ");
}

fn app_with(lines: &str) -> Plan {
    Scenario::new(format!("[project.app]\ngit = 'app.git'\n{lines}")).plan()
}

#[test]
fn a_step_that_always_runs_is_known_to_the_tasks_before_it() {
    let plan = app_with("steps = [{ name = 'up', after = 'test', run = ['up'], always = true }]");
    let counts: Vec<usize> = plan.tasks.iter().map(|task| task.steps_after_failure.len()).collect();
    assert_eq!(counts, [0, 1, 1, 1, 0]);
}

#[test]
fn a_test_step_that_takes_the_job_count_still_runs_where_the_tests_do() {
    let plan = app_with("steps = [{ name = 's', before = 'test', run = ['s', '${jobs}'] }]");
    let step = &plan.tasks.last().unwrap().actions[0];
    assert_eq!(step.runs_in, RunsIn::Tests);
    assert_eq!(step.parallelism, Parallelism::Share);
}

#[test]
fn each_change_has_its_cost() {
    let before = app_with("");
    let cost_of = |line| {
        let after = app_with(line);
        let changes = after.units[0].recipe.inputs.changes_since(&before.units[0].recipe.inputs);
        changes.into_iter().map(|(_, cost)| cost).max()
    };
    let cases = [
        ("test.retries = 2", None),
        ("steps = [{ name = 's', after = 'test', run = ['s'] }]", None),
        ("steps = [{ name = 's', after = 'install', run = ['s'] }]", Some(ChangeCost::Reinstall)),
        ("options.FAST = true", Some(ChangeCost::Reconfigure)),
        ("env.CXXFLAGS = '-O1'", Some(ChangeCost::Reconfigure)),
        ("targets = ['one']", Some(ChangeCost::Reconfigure)),
        ("env.ANYTHING_FLAGS = '1'", Some(ChangeCost::CleanBuild)),
        ("steps = [{ name = 's', before = 'build', run = ['s'] }]", Some(ChangeCost::CleanBuild)),
        ("toolchain = 'clang'", Some(ChangeCost::CleanBuild)),
    ];
    for (line, cost) in cases {
        assert_eq!(cost_of(line), cost, "{line}");
    }
}
