//! Guessing, before a build, how much of it the chosen tests need.

use crate::{
    driver::{
        build_graph,
        ctest::{self, Filters, ListedTest, TestFiles},
    },
    files,
    model::Event,
    plan::RunsIn,
    run::{
        job::{self, Job},
        project_state::{Expectation, Extent, ProjectState},
        test_choice::TestMode,
        testing::{commands::TestCommands, named_targets::NamedTargets},
    },
};

pub fn expected_needs(job: &Job, state: &ProjectState) -> Expectation {
    let commands = TestCommands::of(job);
    let mut written = TestFiles::default();
    if job.unit.package.settings.test.ctest {
        written = TestFiles::read(&job.bindings.own.build, &job.log_folder);
    }
    if matches!(commands.choice.mode, TestMode::List | TestMode::Print) {
        let extent = Extent { is_whole: written.has_discovery, ..Extent::default() };
        return Expectation { extent, names: None };
    }

    let named = NamedTargets::new(&state.rules);
    let mut extent = Extent::default();
    let mut names = Vec::new();
    for test in chosen_with_fixtures(commands, &written) {
        extent.targets.extend(named.in_test(test).into_iter().cloned());
        names.push(&test.name);
    }
    for (test, command) in commands.programs() {
        let words = command.argv.iter().chain(command.env.values().flatten());
        let folder = command.cwd.clone().unwrap_or_default();
        let words = Vec::from_iter(words.map(|word| files::normalize(&folder.join(word))));
        let words = words.iter().map(|word| word.as_str());
        extent.targets.extend(named.in_words(words).into_iter().cloned());
        names.push(&test.name);
    }
    let mut is_known = true;
    for name in &names {
        match state.build.test_needs.get(*name) {
            Some(needs) => extent.add(&needs.extent),
            None => is_known = false,
        }
    }

    let obstacle = if names.is_empty() && written.has_discovery {
        Some("its programs must be asked for their tests".into())
    } else if commands.choice.mode == TestMode::Debug {
        // Nothing checks the guess under a debugger.
        extent.is_whole |= !is_known;
        None
    } else {
        obstacle_to_checking(job, state, commands)
    };
    if let Some(obstacle) = obstacle {
        job.run.tell(Event::Note(format!("all of {} is built, since {obstacle}", job.label())));
        extent.is_whole = true;
    }
    let names = (!written.has_discovery).then(|| names.into_iter().cloned().collect());
    Expectation { extent, names }
}

/// Returns the tests that will run, if the build has written down those that it discovered. Reading
/// that is quicker than asking CTest.
pub fn discovered_names(job: &Job) -> Option<Vec<String>> {
    let written = TestFiles::read(&job.bindings.own.build, &job.log_folder);
    if written.computes_tests {
        return None;
    }
    let chosen = chosen_with_fixtures(TestCommands::of(job), &written);
    Some(chosen.into_iter().map(|test| test.name.clone()).collect())
}

fn chosen_with_fixtures<'a>(commands: TestCommands, written: &'a TestFiles) -> Vec<&'a ListedTest> {
    // Labels may also come from a folder's properties, so they are left for CTest to judge.
    let Filters { name, exclude, .. } = commands.filters();
    let is_chosen = Filters { name, exclude, ..Filters::default() }.matcher();
    let mut chosen = Vec::from_iter(written.tests.iter().filter(|test| is_chosen(&test.name, &[])));
    chosen.retain(|test| TestFiles::stands_in_for(&test.name).is_none());
    ctest::with_fixtures(chosen, &written.tests)
}

/// Returns why nothing could tell afterwards whether a guess was right.
fn obstacle_to_checking(job: &Job, state: &ProjectState, commands: TestCommands) -> Option<String> {
    if let Err(obstacle) = job::find_observer(job.run, job.unit, RunsIn::Tests) {
        return Some(format!("its tests can't be observed: {obstacle}"));
    }
    if !state.is_observed || !build_graph::is_written_down(&job.bindings.own.build) {
        return Some("its build can't be observed".into());
    }
    let arguments = commands.users_arguments();
    Some(format!("ctest is given `{}`", ctest::unusual_option(&arguments)?))
}
