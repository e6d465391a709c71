//! Looking at the chosen tests, where the user hasn't asked to run them.

use super::{commands::TestCommands, debugging::Debugging, history::History};
use crate::{
    driver::ctest::{self, ListedTest},
    model::{Error, Result, UnitId, shell_quote},
    plan::{Project, Task, TestPlan, Work},
    process,
    run::{
        context::Run,
        inspection::{DebuggableTest, Inspection, KnownTest},
        job::Job,
        output::Outputs,
        test_choice::TestMode,
    },
};
use std::sync::Arc;

pub fn inspect(job: &Job, project: &Arc<Project>, plan: &TestPlan) -> Result<Vec<Inspection>> {
    let commands = TestCommands::of(job);
    let mut listed = Vec::new();
    if let Some(ctest) = commands.ctest() {
        if commands.choice.mode == TestMode::Print {
            let answer = process::capture(&ctest, job.run.cancel)?;
            let text = answer.or_fail(format!("listing the tests of {}", job.label()))?;
            return Ok(vec![Inspection::Printed(text)]);
        }
        listed = commands.list(ctest, job.run)?;
    }
    let history = History::read(&project.tree);
    let is_admitted = |name: &str| commands.choice.admits(name, history.has_failed(name));
    listed.retain(|test| is_admitted(&test.name));
    let mut programs = commands.programs();
    programs.retain(|(test, _)| is_admitted(&test.name));

    let mut inspections = Vec::new();
    if commands.choice.mode == TestMode::Debug {
        let debugging = Debugging::new(job, project, plan)?;
        let of_ctest = listed.iter().map(|test| (&test.name, debugging.of_ctest(test)));
        let of_manifest =
            programs.into_iter().map(|(test, command)| (&test.name, debugging.of_program(command)));
        for (name, session) in of_ctest.chain(of_manifest) {
            let test = DebuggableTest { name: name.clone(), label: job.label(), session };
            inspections.push(Inspection::Debuggable(Box::new(test)));
        }
        return Ok(inspections);
    }

    let labels_of =
        |test: &ListedTest| test.texts("LABELS").into_iter().map(String::from).collect();
    let of_ctest = listed.iter().map(|test| (&test.name, labels_of(test)));
    let of_manifest = programs.iter().map(|(test, _)| (&test.name, test.labels.clone()));
    for (name, labels) in of_ctest.chain(of_manifest) {
        let last = history.of(name);
        inspections.push(Inspection::Listed(KnownTest {
            variant: job.run.plan.variants[job.unit.variants[0]].name.clone(),
            project: job.unit.name().into(),
            name: name.clone(),
            labels,
            verdict: last.map(|last| last.verdict),
            seconds: last.map(|last| last.seconds),
        }));
    }
    Ok(inspections)
}

/// Under `--debug`, leaves only the one test that is meant, which may be in any of the projects.
pub fn choose_test_to_debug(run: Run, outputs: &mut Outputs) -> Result<()> {
    let choice = &run.options.tests;
    let is_test = |task: &&Task| matches!(task.work, Work::Test(..));
    let has_failed = outputs.inspections.len() < run.plan.tasks.iter().filter(is_test).count();
    if choice.mode != TestMode::Debug || has_failed {
        return Ok(());
    }
    let mut tests = Vec::new();
    for (unit, inspections) in std::mem::take(&mut outputs.inspections) {
        for inspection in inspections {
            if let Inspection::Debuggable(test) = inspection {
                tests.push((unit, test));
            }
        }
    }
    // A test's whole name would otherwise also choose the longer names that hold it.
    let is_named = |test: &DebuggableTest| choice.filters.name.as_ref() == Some(&test.name);
    if tests.iter().any(|(_, test)| is_named(test)) {
        tests.retain(|(_, test)| is_named(test));
    }
    let [(unit, test)] = <[_; 1]>::try_from(tests).map_err(|tests| is_not_one(&tests))?;
    if let Err(error) = &test.session {
        return Err(error.clone());
    }
    outputs.inspections.insert(unit, vec![Inspection::Debuggable(test)]);
    Ok(())
}

fn is_not_one(tests: &[(UnitId, Box<DebuggableTest>)]) -> Error {
    const MOST_NAMED: usize = 10;
    let Some((_, first)) = tests.first() else {
        return Error::input("no test matches").help("`xtask test --list` shows their names");
    };
    let mut message = format!("`--debug` needs one test, and {} match", tests.len());
    for (_, test) in tests.iter().take(MOST_NAMED) {
        message += &format!("\n{}: {}", test.label, test.name);
    }
    Error::input(message).help(if tests.iter().all(|(_, test)| test.name == first.name) {
        "choose one variant with `-p`, and one project with `--only`".into()
    } else {
        format!("name one, as in {}", shell_quote(&ctest::exactly(&first.name)))
    })
}
