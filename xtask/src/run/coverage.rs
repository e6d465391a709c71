//! Gathering the lines that a run's tests covered.
//!
//! One project's tests may run another's code. So the counts are cleared before a run's first task
//! and read after its last, for each variant as a whole.

use super::{
    context::Run, output::Outputs, own_sources::OwnSources, project_state::ProjectState,
    test_choice::TestMode,
};
use crate::{
    driver::coverage::{GCOV_OPTIONS, read_gcov, read_lcov},
    ecosystem::CoverageTool,
    files,
    model::{Coverage, Error, Event, Result, UnitId, shell_join},
    plan::{Project, Unit},
    process,
};
use camino::{Utf8Path, Utf8PathBuf};

/// gcov's output for a C++ object can be megabytes.
const OBJECTS_AT_ONCE: usize = 8;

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

fn with_extension(folder: &Utf8Path, extension: &str) -> Vec<Utf8PathBuf> {
    files::walk(folder, |_| true).filter(|file| file.extension() == Some(extension)).collect()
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

    let mut unclaimed = read_counts(run, &variant.folder, &projects, &states)?;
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

/// Returns the counts of all the projects' sources and headers, by their real paths.
fn read_counts(
    run: Run,
    variant_folder: &Utf8Path,
    projects: &[Measured],
    states: &[ProjectState],
) -> Result<Coverage> {
    let mut parts = Vec::new();
    let mut for_llvm = Vec::new();
    for (measured, state) in projects.iter().zip(states) {
        match measured.tool {
            CoverageTool::Gcov(gcov) => parts.extend(by_gcov(run, measured, gcov)?),
            CoverageTool::Llvm { cov, profdata } => for_llvm.push((measured, state, cov, profdata)),
        }
    }
    if let Some((measured, _, cov, profdata)) = for_llvm.first() {
        let objects = for_llvm.iter().flat_map(|(_, state, ..)| &state.rules.artifacts);
        let objects = Vec::from_iter(objects.filter(|file| has_llvm_mapping(file)));
        let folder = variant_folder.join(CoverageTool::PROFILES);
        if !objects.is_empty() {
            parts.push(by_llvm(run, measured, [cov, profdata], &folder, &objects)?);
        }
    }
    let mut all = Coverage::default();
    for (file, lines) in Coverage::sum(&parts).0.into_iter().filter(|(_, it)| !it.is_empty()) {
        all.add(files::real_path(&file), lines);
    }
    Ok(all)
}

/// A tool runs where the compilers do, as it comes with them.
fn ask(run: Run, measured: &Measured, argv: Vec<String>) -> Result<String> {
    let doing = format!("`{}`", argv[0]);
    let command = measured.unit.environment.command(argv).cwd(&measured.project.tree.folders.build);
    process::capture_while(&command, run.cancel, &mut || true)?.or_fail(doing)
}

/// An object that never ran has notes and no counts, and gcov gives zeros for it.
fn by_gcov(run: Run, measured: &Measured, gcov: &Utf8Path) -> Result<Vec<Coverage>> {
    let mut notes = with_extension(&measured.project.tree.folders.build, "gcno");
    // CMake's own probes of the compiler leave notes without objects.
    notes.retain(|file| file.with_extension("o").exists());
    let batches = Vec::from_iter(notes.chunks(OBJECTS_AT_ONCE));
    let read = |batch: &&[Utf8PathBuf]| {
        let words = [gcov.as_str()].into_iter().chain(GCOV_OPTIONS);
        let argv = words.chain(batch.iter().map(|file| file.as_str())).map(String::from);
        read_gcov(&ask(run, measured, argv.collect())?)
    };
    files::on_all_cores(&batches, 1, read).into_iter().collect()
}

fn has_llvm_mapping(file: &Utf8Path) -> bool {
    files::holds(file, "__llvm_covmap")
}

fn by_llvm(
    run: Run,
    measured: &Measured,
    [cov, profdata]: [&Utf8PathBuf; 2],
    folder: &Utf8Path,
    objects: &[&Utf8PathBuf],
) -> Result<Coverage> {
    // There can be more files than a command line holds, and the empty one stands in for none.
    let with_file_of = |name: &str, words: Vec<String>| -> Result<String> {
        files::write_atomically(&folder.join(name), shell_join(words))?;
        Ok(format!("@{folder}/{name}"))
    };
    let empty = folder.join("empty.proftext");
    files::write_atomically(&empty, "")?;
    let profiles = with_extension(folder, "profraw").into_iter().chain([empty]);
    let profiles = with_file_of("profiles", profiles.map(Into::into).collect())?;
    let merged = folder.join("merged.profdata");
    ask(
        run,
        measured,
        vec![profdata.to_string(), "merge".into(), format!("-o={merged}"), profiles],
    )?;

    let objects = objects.iter().map(|file| format!("-object={file}")).collect();
    let mut argv = vec![cov.to_string(), "export".into(), "-format=lcov".into()];
    argv.extend([format!("-instr-profile={merged}"), with_file_of("objects", objects)?]);
    Ok(read_lcov(&ask(run, measured, argv)?))
}
