//! A job's steps, as scripts and as GitHub's own actions.

use super::{
    expressions::{expression, inert, literal, text},
    matrix::Matrix,
};
use crate::{
    config::{CiSettings, OwnAction, OwnStep},
    interop::ci::{
        packages::SystemPackages,
        pipeline::{
            HANDED_OVER_FOLDER, Job, KeptFolder, Pipeline, REPORTS_FOLDER, STORE_FOLDER, Step,
            TOOL_FOLDER,
        },
        scripts,
        yaml::{Yaml, map, quoted, raw},
    },
};
use std::collections::BTreeMap;

const PLATFORM: &str = "${{ runner.os }}-${{ runner.arch }}";
/// The step `xtask-wanted` names the store that the variant needs.
const WANTED_KEY: &str = "${{ steps.xtask-wanted.outputs.key }}";

pub fn steps(pipeline: &Pipeline, matrix: &mut Matrix) -> Yaml {
    let shape = &matrix.jobs[0].shape;
    let mut all = Vec::new();
    // A job with a condition of its own may be meant for the case that another has failed.
    if !shape.needs.is_empty() && !shape.kind.is_conditional() {
        all.push(at_the_top(pipeline, refuse_failed_needs()));
    }
    for step in &shape.steps {
        all.extend(translate(pipeline, matrix, step));
    }
    Yaml::List(all)
}

fn translate(pipeline: &Pipeline, matrix: &mut Matrix, step: &Step) -> Vec<Yaml> {
    let settings = &pipeline.workflow.settings;
    let jobs = matrix.jobs;
    let mut own_id = || matrix.id("id", |job| &job.id);
    match step {
        Step::RefuseLabel(label) => vec![at_the_top(pipeline, refuse_label(label))],
        Step::PrepareImage(lines) => vec![at_the_top(pipeline, script("Prepare the image", lines))],
        Step::Checkout => vec![checkout(settings)],
        Step::Own(step) => vec![own_step(pipeline, step)],
        Step::InstallPackages => {
            let lines = SystemPackages::install_script(jobs.iter().map(|job| &job.packages));
            Vec::from_iter(lines.map(|lines| script("Install packages", &lines)))
        }
        Step::KeepTool => {
            let key = format!("xtask-tool-{PLATFORM}-${{{{ env.XTASK_CI_TOOL }}}}");
            vec![action("actions/cache@v5", cache_inputs(in_temp(TOOL_FOLDER), &key))]
        }
        Step::Run { title, script: lines } => vec![script(title, lines)],
        Step::RunXtask { title, script: lines } => {
            vec![script(title, lines).with("env", secrets(settings).unless_empty())]
        }
        Step::RestoreStore { selection } => restore_store(selection).into(),
        Step::SaveStore => save_store().into(),
        Step::RestoreFolders(folders) => {
            let (inputs, any_run) = kept_folder_inputs(folders, &own_id());
            vec![action("actions/cache/restore@v5", inputs.with("restore-keys", raw(any_run)))]
        }
        Step::SaveFolders(folders) => {
            let (inputs, _) = kept_folder_inputs(folders, &own_id());
            vec![action("actions/cache/save@v5", inputs).with("if", expression("!cancelled()"))]
        }
        Step::SendBuild => vec![send_build(&own_id())],
        Step::ReceiveBuild => {
            let builder = |job: &Job| {
                let id = job.builder.map_or("", |index| &pipeline.jobs[index].id);
                quoted(format!("build-{id}"))
            };
            let inputs = map([
                ("name", matrix.value("build", builder)),
                ("path", in_temp(HANDED_OVER_FOLDER)),
            ]);
            vec![action("actions/download-artifact@v7", inputs)]
        }
        Step::UploadReports => {
            vec![upload(&format!("reports-{}", own_id()), in_temp(REPORTS_FOLDER))]
        }
        Step::UploadArtifacts => {
            let name = format!("files-{}", own_id());
            vec![upload(&name, matrix.value("artifacts", |job| text(&job.artifacts.join("\n"))))]
        }
    }
}

fn script(name: &str, lines: &str) -> Yaml {
    map([("name", raw(name)), ("run", Yaml::Script(inert(lines.trim_end())))])
}

fn action(name: &str, inputs: Yaml) -> Yaml {
    map([("uses", raw(name)), ("with", inputs)])
}

fn in_temp(folder: &str) -> Yaml {
    quoted(format!("${{{{ runner.temp }}}}/{folder}"))
}

/// Other scripts start in the manifest's folder, which isn't there before the checkout.
fn at_the_top(pipeline: &Pipeline, step: Yaml) -> Yaml {
    step.with("working-directory", pipeline.workflow.checkout.is_in_subfolder().then(|| raw(".")))
}

fn refuse_failed_needs() -> Yaml {
    let has_failed = "contains(needs.*.result, 'failure') || contains(needs.*.result, 'cancelled')";
    script("Check the jobs before", "echo 'A job that this one needs did not pass.'\nexit 1")
        .with("if", expression(has_failed))
}

/// Each job fails by itself, since one that is skipped counts as passed.
fn refuse_label(label: &str) -> Yaml {
    let has_label =
        format!("contains(github.event.pull_request.labels.*.name, {})", literal(label));
    script("Check the labels", &scripts::refuse_label(label)).with("if", expression(&has_label))
}

fn checkout(settings: &CiSettings) -> Yaml {
    let mut inputs = map([("persist-credentials", raw(false))]);
    if settings.submodules {
        inputs.insert("submodules", raw("recursive"));
    }
    if settings.history {
        inputs.insert("fetch-depth", raw(0));
    }
    action("actions/checkout@v6", inputs.on_one_line())
}

/// This is the only text of the manifest's that GitHub gets to evaluate.
fn own_step(pipeline: &Pipeline, step: &OwnStep) -> Yaml {
    let table = |values: &BTreeMap<String, String>| {
        let rows = values.iter().map(|(name, value)| (name.clone(), quoted(value)));
        Yaml::Map(rows.collect()).unless_empty()
    };
    let start = map([])
        .with("name", step.name.as_ref().map(quoted))
        .with("id", step.id.as_ref().map(quoted))
        .with("if", step.condition.as_ref().map(quoted));
    let with_action = match &step.action {
        OwnAction::Uses { action, inputs } => {
            start.with("uses", quoted(action)).with("with", table(inputs))
        }
        OwnAction::Run(lines) => {
            at_the_top(pipeline, start.with("run", Yaml::Script(lines.clone())))
        }
    };
    with_action.with("env", table(&step.env))
}

fn secrets(settings: &CiSettings) -> Yaml {
    let secret = |name: &String| (name.clone(), expression(&format!("secrets.{name}")));
    Yaml::Map(settings.secrets.iter().map(secret).collect())
}

fn cache_inputs(path: Yaml, key: &str) -> Yaml {
    map([("path", path), ("key", raw(key))])
}

fn restore_store(selection: &str) -> [Yaml; 2] {
    let lines = format!(
        "key=$(xtask cache key {selection})\n\
         echo \"key=xtask-store-$RUNNER_OS-$RUNNER_ARCH-$XTASK_CI_STORE.$key\" >>\"$GITHUB_OUTPUT\""
    );
    let name = script("Name the store", &lines).with("id", raw("xtask-wanted"));
    // A store for other dependencies may hold some of these, and then even another job's may.
    let any_store = format!("xtask-store-{PLATFORM}-");
    let fallbacks = format!("{WANTED_KEY}\n{any_store}${{{{ env.XTASK_CI_STORE }}}}.\n{any_store}");
    let inputs = cache_inputs(in_temp(STORE_FOLDER), WANTED_KEY)
        .with("restore-keys", Yaml::Script(fallbacks));
    [name, action("actions/cache/restore@v5", inputs).with("id", raw("xtask-restored"))]
}

/// A saved cache can't change, yet a new runner image can make an entry stale under the same key.
/// So the name ends in a sum of what the store holds: its `records`, and those in `reuse-1`.
fn save_store() -> [Yaml; 2] {
    let lines = format!(
        "{}\n\
         sum=$(find \"$XTASK_CACHE_DIR\" -path '*/v1/re*/*.json' -exec cksum {{}} + \
         | sort | cksum)\n\
         echo \"key=$WANTED-${{sum%% *}}\" >>\"$GITHUB_OUTPUT\"",
        scripts::TRIM_STORE
    );
    let trim = script("Trim the store", &lines)
        .with("id", raw("xtask-held"))
        .with("if", expression("!cancelled() && steps.xtask-wanted.outcome == 'success'"))
        .with("env", map([("WANTED", quoted(WANTED_KEY))]).on_one_line());
    let has_changed = "!cancelled() && steps.xtask-held.outcome == 'success' && \
        steps.xtask-held.outputs.key != steps.xtask-restored.outputs.cache-matched-key";
    let inputs = cache_inputs(in_temp(STORE_FOLDER), "${{ steps.xtask-held.outputs.key }}");
    [trim, action("actions/cache/save@v5", inputs).with("if", expression(has_changed))]
}

/// Also returns the start that this job's keys have in every run.
fn kept_folder_inputs(folders: &[KeptFolder], job_id: &str) -> (Yaml, String) {
    let path = |folder: &KeptFolder| match folder {
        KeptFolder::InTemp(name) => format!("${{{{ runner.temp }}}}/{name}"),
        KeptFolder::InRepository(path) => inert(path.as_str()),
    };
    let paths = Vec::from_iter(folders.iter().map(path)).join("\n");
    let any_run = format!("xtask-kept-{PLATFORM}-{job_id}.");
    let key = format!("{any_run}${{{{ github.run_id }}}}-${{{{ github.run_attempt }}}}");
    (cache_inputs(Yaml::Script(paths), &key), any_run)
}

/// A test job finds no artifact if its build failed, and so fails too.
fn send_build(job_id: &str) -> Yaml {
    let inputs = map([
        ("name", raw(format!("build-{job_id}"))),
        ("path", in_temp(HANDED_OVER_FOLDER)),
        ("compression-level", raw(0)),
        ("retention-days", raw(3)),
        ("overwrite", raw(true)),
    ]);
    action("actions/upload-artifact@v6", inputs)
}

fn upload(name: &str, path: Yaml) -> Yaml {
    let inputs = map([
        ("name", raw(name)),
        ("path", path),
        ("if-no-files-found", raw("ignore")),
        // Otherwise a hidden folder would be skipped, such as `.xtask` with its logs.
        ("include-hidden-files", raw(true)),
        ("overwrite", raw(true)),
    ]);
    action("actions/upload-artifact@v6", inputs).with("if", raw("always()"))
}
