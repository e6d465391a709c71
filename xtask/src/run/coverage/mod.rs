//! Gathering the lines that a run's tests covered.
//!
//! One project's tests may run another's code. So the counts are cleared before a run's first task
//! and read after its last, for each variant as a whole.

mod tools;

use super::{
    context::Run, output::Outputs, own_sources::OwnSources, project_state::ProjectState,
    test_choice::TestMode,
};
use crate::{
    ecosystem::CoverageTool,
    files,
    model::{Coverage, Error, Event, Result, UnitId},
    plan::{Project, Unit},
};
use camino::{Utf8Path, Utf8PathBuf};
use tools::{Reader, with_extension};

/// A project whose lines are counted.
struct Measured<'a> {
    id: UnitId,
    unit: &'a Unit,
    project: &'a Project,
    tool: &'a CoverageTool,
}

fn measured_in(run: Run<'_>, variant: usize) -> Vec<Measured<'_>> {
    let ids = &run.plan.variants[variant].units;
    let is_tested = |id: &UnitId| run.plan.units[*id].tests().is_some();
    if run.options.tests.mode != TestMode::Run || !ids.iter().any(is_tested) {
        return Vec::new();
    }
    let measured = |id: &UnitId| {
        let unit = &run.plan.units[*id];
        let project = unit.as_project()?;
        Some(Measured { id: *id, unit, project, tool: project.coverage.as_ref()? })
    };
    ids.iter().filter_map(measured).collect()
}

pub fn is_measured(run: Run, variant: usize) -> bool {
    !measured_in(run, variant).is_empty()
}

/// Returns the files in which programs have left counts.
fn counts(variant_folder: &Utf8Path, projects: &[Measured]) -> Vec<Utf8PathBuf> {
    let mut found = with_extension(&variant_folder.join(CoverageTool::PROFILES), "profraw");
    for Measured { project, .. } in projects {
        found.extend(with_extension(&project.tree.folders.build, "gcda"));
    }
    found
}

/// Removes the counts and the reports of earlier runs, and of programs that were run by hand.
pub fn clear(run: Run) -> Result<()> {
    for (index, variant) in run.plan.variants.iter().enumerate() {
        let projects = measured_in(run, index);
        if projects.is_empty() {
            continue;
        }
        files::remove(&variant.folder.join(Coverage::FOLDER))?;
        for file in counts(&variant.folder, &projects) {
            files::remove(&file)?;
        }
        // gcc's library complains of counts that an older build of a program has left.
        for Measured { project, .. } in &projects {
            files::remove(&project.tree.state.join(CoverageTool::COUNTS_OF_BUILDS))?;
        }
    }
    Ok(())
}

pub fn gather(run: Run, outputs: &Outputs) -> Result<()> {
    for variant in 0..run.plan.variants.len() {
        if let Err(error) = gather_variant(run, variant, outputs) {
            run.cancel.check()?;
            run.tell(Event::VariantFailed { variant, error });
        }
    }
    Ok(())
}

fn gather_variant(run: Run, index: usize, outputs: &Outputs) -> Result<()> {
    let variant = &run.plan.variants[index];
    let projects = measured_in(run, index);
    let mut tested = variant.units.iter().filter(|id| run.plan.units[**id].tests().is_some());
    let has_passed = tested.all(|id| outputs.suites.contains_key(id));
    // What ran before a test failed is worth showing, but a build that failed has no figures.
    if projects.is_empty() || (!has_passed && counts(&variant.folder, &projects).is_empty()) {
        return Ok(());
    }
    let read =
        |it: &Measured| ProjectState::read(&it.project.tree).filter(|it| it.build.is_complete);
    let Some(states) = projects.iter().map(read).collect::<Option<Vec<_>>>() else { return Ok(()) };

    let mut parts = Vec::new();
    for (measured, state) in projects.iter().zip(&states) {
        let reader =
            Reader { run, unit: measured.unit, build: &measured.project.tree.folders.build };
        parts.extend(match measured.tool {
            CoverageTool::Gcov(gcov) => reader.by_gcov(gcov)?,
            CoverageTool::Llvm { cov, profdata } => {
                let profiles = variant.folder.join(CoverageTool::PROFILES);
                reader.by_llvm(cov, profdata, &profiles, &state.rules.artifacts)?
            }
        });
    }
    let mut unclaimed = Coverage::default();
    for (file, lines) in Coverage::sum(&parts).0.into_iter().filter(|(_, it)| !it.is_empty()) {
        unclaimed.add(files::real_path(&file), lines);
    }
    let mut shortfall = Ok(());
    for (measured, state) in projects.iter().zip(&states) {
        let Some(settings) = &measured.unit.package.settings.coverage else { continue };
        let own =
            OwnSources::of(run, measured.unit, &measured.project.tree, state, &settings.exclude);
        let (its, others) = unclaimed.0.into_iter().partition(|(file, _)| own.holds(file));
        unclaimed = Coverage(others);
        let coverage = Coverage(its);
        if let Some(least) = settings.min_lines.filter(|_| has_passed) {
            shortfall = shortfall.and(judge(run, measured.unit, &coverage, least));
        }
        if coverage.0.is_empty() {
            let message =
                format!("coverage has found no line of {}", run.plan.label(measured.unit));
            let help = "only C, C++ and Fortran count; check `coverage.exclude`";
            run.tell(Event::Warning(Error::input(message).help(help)));
        }
        run.tell(Event::Covered { unit: measured.id, coverage });
    }
    shortfall
}

fn judge(run: Run, unit: &Unit, coverage: &Coverage, least: f64) -> Result<()> {
    let label = run.plan.label(unit);
    if run.options.tests.describe_part().is_some() {
        let text = format!("`coverage.min-lines` of {label} isn't applied to a part of the tests");
        run.tell(Event::Note(text));
        return Ok(());
    }
    let totals = coverage.totals();
    if totals.percent() >= least {
        return Ok(());
    }
    Err(Error::failed(format!("the tests cover {totals} of {label}, and must cover {least}%"))
        .at(unit.package.origin("coverage.min-lines")))
}
