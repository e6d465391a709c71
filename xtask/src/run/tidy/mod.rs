//! clang-tidy on a project's own sources, at the end of its build.
//!
//! Each source is checked under the observer, and its findings are saved with all that the tool
//! read: the source, its headers, each .clang-tidy, and the tool itself. While that and the compile
//! command stay the same, the saved findings stand.

mod results;
mod workers;

use super::{
    context::TaskResult,
    freshness,
    job::{self, Job},
    own_sources::OwnSources,
    project_state::{INSTALLED, ProjectState},
    reuse, scope,
};
use crate::{
    config::TidySettings,
    driver::clang_tidy::{self, Compilation, Finding},
    files::FileHashes,
    model::{
        Command, Compiler, CompilerFamily, Digest, Error, Event, Failure, Method, Phase, Result,
        count,
    },
    observe::{Audience, Prober},
    plan::{Project, RunsIn},
    process::Exit,
    store::SavedKey,
};
use results::Results;
use std::{cmp::Reverse, collections::BTreeMap};
use workers::{Report, Workers};

/// The log has them all.
const SHOWN_FINDINGS: usize = 50;

type Sources = BTreeMap<Digest, Compilation>;

pub fn check(job: &mut Job, project: &Project, state: &ProjectState) -> TaskResult {
    let (Some(program), Some(settings)) = (&project.tidy, &job.unit.package.settings.tidy) else {
        return Ok(());
    };
    let run = job.run;
    let tree = &project.tree;
    let TidySettings { args, exclude, .. } = settings;
    let own = OwnSources::of(run, job.unit, tree, state, exclude);
    let command = job
        .bindings
        .empty_command(job.unit, RunsIn::Build, 1)
        .args([program.as_str(), "--quiet"])
        .args(args);
    let sources = choose_sources(job, &own, &command)?;

    let key = reuse::tidy_key(run, job.unit, tree);
    let branches = reuse::branches(run);
    let mut hashes = freshness::open_hashes_for_reuse(tree);
    let mut results = Results::default();
    if !run.options.fresh {
        let found = find_results(job, &key, &branches, &sources, &mut results, &mut hashes);
        reuse::warn_on_failure(run, "saved results of clang-tidy can't be read", found)?;
    }
    let mut due =
        Vec::from_iter(sources.iter().filter(|(id, _)| results.findings_of(id).is_none()));
    // The longest go first, so that the last to end doesn't keep the other cores idle for long.
    due.sort_by_cached_key(|(_, source)| Reverse(source.file.metadata().map_or(0, |it| it.len())));
    let ending = run_on(job, command, &due, &mut results, &mut hashes);

    // What was checked before an interruption needn't be checked again.
    let saved = reuse::save_document(job, key, branches[0].clone(), results::FILE, &results);
    ending?;
    reuse::warn_on_failure(run, "the results of clang-tidy aren't saved", saved)?;
    let all = count(sources.len(), "source");
    let text =
        format!("{}: {all} with clang-tidy, {} unchanged", job.label(), sources.len() - due.len());
    run.tell(Event::status("Checked", text));

    let findings = sources.keys().filter_map(|id| results.findings_of(id)).flatten();
    // A .clang-tidy often asks for every header, and means the project's.
    let counts = |it: &&Finding| {
        it.is_compile_error() || it.file.as_ref().is_some_and(|file| own.holds(file))
    };
    judge(job, findings.filter(counts).collect())
}

/// Returns the sources to check, each under a digest of all that is known of its check beforehand.
fn choose_sources(job: &Job, own: &OwnSources, command: &Command) -> TaskResult<Sources> {
    let label = job.label();
    let mut compilations = clang_tidy::read_compilations(&job.bindings.own.build)?;
    if compilations.iter().any(|it| it.file.as_str().contains(".dir/Unity/")) {
        let error =
            Error::input(format!("clang-tidy can't see the sources of a unity build of {label}"));
        return Err(error.help("turn UNITY_BUILD off in this variant").into());
    }
    compilations.retain(|compilation| own.holds(&compilation.file));
    let (compilations, others): (Vec<_>, Vec<_>) =
        compilations.into_iter().partition(Compilation::can_be_checked);
    if compilations.is_empty() {
        let help = "it checks the project's own C and C++ sources, unless nvcc or hipcc compiles \
                    them or `tidy.exclude` matches them";
        return Err(Error::failed(format!("clang-tidy has no source of {label} to check"))
            .help(help)
            .into());
    }
    if !others.is_empty() {
        let others = count(others.len(), "source");
        job.run.tell(Event::Note(format!(
            "clang-tidy leaves out {others} of {label}, for a GPU or not in C or C++"
        )));
    }

    // The observer sees neither variables nor what is read from the store.
    let variables = job.unit.recipe.inputs.iter().filter(|(name, _)| name.starts_with("env."));
    let variables = Vec::from_iter(variables.map(|(name, input)| (name, &input.value)));
    let needs = job.context.received.references();
    let needs =
        Vec::from_iter(needs.values().filter(|it| it.entry != INSTALLED).map(|it| &it.contents));
    let is_clang = job.unit.cxx.as_ref().is_some_and(|cxx| cxx.family == CompilerFamily::Clang);
    let mut sources = Sources::new();
    for compilation in compilations {
        let compilation = if is_clang { compilation } else { compilation.for_clang() };
        let is_native = |word: &String| Compiler::NATIVE.iter().any(|flag| word.contains(flag));
        let cpu = compilation.arguments.iter().any(is_native).then(|| job.run.native_cpu(job.unit));
        let known = (&command.argv, &compilation, &variables, &needs, cpu);
        sources.insert(Digest::of_json(&known), compilation);
    }
    Ok(sources)
}

/// The remote is asked only if the store leaves some source without a result.
fn find_results(
    job: &Job,
    key: &SavedKey,
    branches: &[String],
    sources: &Sources,
    results: &mut Results,
    hashes: &mut FileHashes,
) -> Result<()> {
    let run = job.run;
    let _hold = run.store.hold_saved();
    let variables = run.variables(job.unit);
    let mut disk = Prober::new(run.root, &variables, Audience::ThisFolder, hashes);
    let lacks_some = |results: &Results| sources.keys().any(|id| results.findings_of(id).is_none());
    let mut consider = |results: &mut Results, candidates| -> Result<()> {
        for candidate in candidates {
            if lacks_some(results)
                && let Some(old) = reuse::load_document(run, &candidate, results::FILE)?
            {
                results.adopt(old, sources.keys(), &mut disk);
            }
        }
        Ok(())
    };
    consider(results, reuse::local_candidates(run, key, branches))?;
    if lacks_some(results) {
        consider(results, reuse::remote_candidates(run, key, branches)?)?;
    }
    Ok(())
}

fn run_on(
    job: &mut Job,
    command: Command,
    due: &[(&Digest, &Compilation)],
    results: &mut Results,
    hashes: &mut FileHashes,
) -> TaskResult {
    if due.is_empty() {
        return Ok(());
    }
    let log = job.begin(Phase::Build)?;
    let run = job.run;
    let most = job.unit.package.settings.jobs.unwrap_or(usize::MAX).min(due.len());
    let share = job.context.budget.pool.share(most);
    let workers = Workers {
        observer: job::find_observer(run, job.unit, RunsIn::Build).ok(),
        cancel: run.cancel,
        folder: job.log_folder.join("tidy"),
        count: share.jobs,
        command,
    };
    let scope = scope::with_own_folders(job);
    let mut done = 0;
    workers.check(&Vec::from_iter(due.iter().map(|(_, source)| *source)), |report| {
        if log.is_out_of_time() {
            let error = Error::failed(format!("clang-tidy ran out of time on {}", job.label()));
            return Err(failure(job, error.help("raise `timeout.build`"), String::new()));
        }
        let Some(Report { place, output, watch }) = report else { return Ok(()) };
        let (id, source) = due[place];
        let shown = workers.command.clone().args([
            "-p",
            job.bindings.own.build.as_str(),
            source.file.as_str(),
        ]);
        log.append(&format!(
            "$ {}\n{}{}",
            run.secrets.command_line(&shown),
            output.stdout,
            output.stderr
        ))?;
        done += 1;
        run.tell(Event::Progress {
            unit: Some(job.id),
            text: format!("clang-tidy {done}/{}", due.len()),
        });

        let findings = clang_tidy::read_findings(&output.stdout, &source.directory);
        let is_explained =
            output.exit == Exit::SUCCESS || (output.exit == Exit::Code(1) && !findings.is_empty());
        if !is_explained || clang_tidy::has_ignored_its_configuration(&output.stderr) {
            let error = Error::failed(format!("clang-tidy couldn't check {}", source.file));
            return Err(failure(job, error, output.stderr.trim_end().into()));
        }
        let accesses = watch.accesses();
        let is_seen = accesses.method == Method::Observed && !watch.is_lost;
        let read =
            is_seen.then(|| scope::fingerprint(job, &accesses, &scope, watch.started, hashes));
        results.add(id.clone(), read.as_ref(), findings);
        Ok(())
    })
}

/// A finding in a header comes from every source that includes it, and is told once.
fn judge(job: &mut Job, mut findings: Vec<&Finding>) -> TaskResult {
    findings.sort();
    findings.dedup_by_key(|finding| &finding.headline);
    if findings.is_empty() {
        return Ok(());
    }
    let texts = Vec::from_iter(findings.iter().map(|it| format!("{}{}", it.headline, it.details)));
    job.begin(Phase::Build)?.append(&format!("All findings:\n{}", texts.join("\n")))?;
    let mut error = Error::failed(format!(
        "clang-tidy has {} in {}",
        count(texts.len(), "finding"),
        job.label()
    ));
    if texts.len() > SHOWN_FINDINGS {
        error =
            error.help(format!("these are the first {SHOWN_FINDINGS}, and the log ends with all"));
    }
    Err(failure(job, error, texts[..texts.len().min(SHOWN_FINDINGS)].join("\n")))
}

fn failure(job: &Job, error: Error, excerpt: String) -> Box<Failure> {
    Box::new(Failure { excerpt, log: Some(job.log_of(Phase::Build)), ..Failure::new(error) })
}
