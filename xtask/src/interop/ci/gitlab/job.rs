//! One job. GitLab has keys for what GitHub does in steps: the checkout, caches and artifacts.

use super::own_steps;
use crate::{
    interop::ci::{
        packages::SystemPackages,
        pipeline::{
            HANDED_OVER_FOLDER, Job, KeptFolder, Pipeline, REPORTS_FOLDER, STORE_FOLDER, Step,
            TOOL_FOLDER,
        },
        scripts,
        yaml::{Yaml, list, map, quoted, raw},
    },
    model::{shell_quote, whole_minutes},
    plan::ProjectTree,
};
use camino::Utf8PathBuf;

/// GitLab finds a job's figure in its log by this.
const COVERAGE_LINE: &str = r"/\d+\.\d+% \(\d+ of \d+ lines\)/";
/// A job can't have one of these names. `on` would be read as a boolean.
const KEYWORDS: [&str; 17] = [
    "after_script",
    "before_script",
    "cache",
    "default",
    "false",
    "image",
    "include",
    "nil",
    "on",
    "pages",
    "services",
    "spec",
    "stages",
    "true",
    "types",
    "variables",
    "workflow",
];

pub struct Jobs<'a> {
    pub pipeline: &'a Pipeline<'a>,
    /// This goes in front of each job's name.
    pub prefix: String,
    pub rules: Yaml,
}

impl Jobs<'_> {
    pub fn name(&self, job: &Job) -> String {
        let name = format!("{}{}", self.prefix, job.name);
        // A job whose name starts with a dot would be hidden, and never run.
        if KEYWORDS.contains(&name.as_str()) || name.starts_with('.') {
            format!("xtask: {name}")
        } else {
            name
        }
    }

    /// `group` holds the jobs of the same shape, which get the same script.
    pub fn keys(&self, job: &Job, group: &[&Job]) -> Vec<(String, Yaml)> {
        let image = |name: &String| {
            map([("name", text(name)), ("entrypoint", list([quoted("")]))]).on_one_line()
        };
        let tags = list(job.runner.labels.iter().map(|tag| text(tag))).unless_empty();
        let time_limit = job.time_limit.map(|limit| format!("{} minutes", whole_minutes(limit)));
        let saves_store = job.shape.steps.contains(&Step::SaveStore);
        let keys = [
            ("needs", self.needs(job).unless_empty().map(Yaml::on_one_line)),
            ("tags", tags.map(Yaml::on_one_line)),
            ("image", job.runner.image.as_ref().map(image)),
            ("timeout", time_limit.map(quoted)),
            ("variables", Some(self.variables(job))),
            ("rules", Some(self.rules.clone())),
            ("cache", self.cache(job)),
            ("script", Some(self.script(job, group))),
            ("after_script", saves_store.then(|| self.trim_store())),
            ("coverage", job.coverage_file.as_ref().map(|_| quoted(COVERAGE_LINE))),
            ("artifacts", self.artifacts(job)),
        ];
        keys.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect()
    }

    /// GitLab caches and uploads only what lies in the checkout.
    fn temp(&self) -> Utf8PathBuf {
        let build_root = self.pipeline.workflow.checkout.folder.join(ProjectTree::BUILD_ROOT);
        build_root.join(ProjectTree::STATE_FOLDER).join("ci")
    }

    fn in_temp(&self, name: &str) -> Yaml {
        text(self.temp().join(name).as_str())
    }

    fn needs(&self, job: &Job) -> Yaml {
        let mut needs = Vec::new();
        for index in job.builder.iter().chain(&job.shape.needs) {
            let other = &self.pipeline.jobs[*index];
            if !own_steps::is_left_out(self.pipeline, other) {
                let is_builder = job.builder == Some(*index);
                needs
                    .push(map([("job", quoted(self.name(other))), ("artifacts", raw(is_builder))]));
            }
        }
        Yaml::List(needs)
    }

    fn variables(&self, job: &Job) -> Yaml {
        let settings = &self.pipeline.workflow.settings;
        let mut variables = map([("XTASK_CI_JOB", quoted(&job.id))]);
        for (name, value) in &job.variables {
            let mut written = quoted(value);
            if value.contains(['$', '%']) {
                written = map([("value", written), ("expand", raw(false))]);
            }
            variables.insert(name, written);
        }
        variables
            .with("GIT_SUBMODULE_STRATEGY", settings.submodules.then(|| quoted("recursive")))
            .with("GIT_DEPTH", settings.history.then(|| quoted(0)))
    }

    fn cache(&self, job: &Job) -> Option<Yaml> {
        let mut key = format!("{}-$XTASK_CI_JOB", self.pipeline.workflow.stem);
        let mut paths = Vec::new();
        for step in &job.shape.steps {
            match step {
                Step::KeepTool => {
                    key += "-$XTASK_CI_TOOL";
                    paths.push(self.in_temp(TOOL_FOLDER));
                }
                Step::SaveStore => paths.push(self.in_temp(STORE_FOLDER)),
                Step::SaveFolders(folders) => paths.extend(folders.iter().map(|it| match it {
                    KeptFolder::InTemp(name) => self.in_temp(name),
                    KeptFolder::InRepository(path) => text(path.as_str()),
                })),
                _ => {}
            }
        }
        let paths = Yaml::List(paths).unless_empty()?.on_one_line();
        Some(map([("key", quoted(key)), ("paths", paths), ("when", raw("always"))]))
    }

    fn script(&self, job: &Job, group: &[&Job]) -> Yaml {
        let mut scripts = vec![self.enter()];
        for step in &job.shape.steps {
            scripts.extend(match step {
                Step::RefuseLabel(label) => Some(refuse_label(label)),
                Step::PrepareImage(script)
                | Step::Run { script, .. }
                | Step::RunXtask { script, .. } => Some(script.clone()),
                Step::Own(step) => own_steps::script(step),
                Step::InstallPackages => {
                    SystemPackages::install_script(group.iter().map(|job| &job.packages))
                }
                _ => None,
            });
        }
        list(scripts.iter().map(|script| Yaml::Script(script.trim_end().into())))
    }

    /// Returns the lines that every shell of a job starts with.
    fn enter(&self) -> String {
        let checkout = &self.pipeline.workflow.checkout;
        let temp = self.temp();
        let mut lines = format!(
            "XTASK_CI_TEMP=\"$CI_PROJECT_DIR\"/{}\nmkdir -p \"$XTASK_CI_TEMP\"\n",
            shell_quote(temp.as_str())
        );
        if checkout.is_in_subfolder() {
            lines += &format!("cd {}\n", shell_quote(&format!("./{}", checkout.folder)));
        }
        lines
    }

    /// This runs in a new shell, also after a failure, and before the cache is saved.
    fn trim_store(&self) -> Yaml {
        list([Yaml::Script(format!(
            "{}export PATH=\"$XTASK_CI_TEMP/{TOOL_FOLDER}/bin:$PATH\"\n\
             XTASK_CACHE_DIR=\"$XTASK_CI_TEMP/{STORE_FOLDER}\" {}",
            self.enter(),
            scripts::TRIM_STORE
        ))])
    }

    fn artifacts(&self, job: &Job) -> Option<Yaml> {
        if !job.shape.steps.contains(&Step::UploadReports) {
            return None;
        }
        let mut paths = vec![self.in_temp(REPORTS_FOLDER)];
        let mut excluded = Vec::new();
        if job.shape.steps.contains(&Step::SendBuild) {
            paths.push(self.in_temp(HANDED_OVER_FOLDER));
        }
        for pattern in &job.artifacts {
            match pattern.strip_prefix('!') {
                Some(pattern) => excluded.push(text(pattern)),
                None => paths.push(text(pattern)),
            }
        }
        let cobertura = |file: &Utf8PathBuf| {
            map([("coverage_format", raw("cobertura")), ("path", text(file.as_str()))])
        };
        let reports = map([("junit", self.in_temp(&format!("{REPORTS_FOLDER}/junit.xml")))])
            .with("coverage_report", job.coverage_file.as_ref().map(cobertura));
        let artifacts = map([("when", raw("always")), ("paths", Yaml::List(paths).on_one_line())])
            .with("exclude", Yaml::List(excluded).unless_empty())
            .with("reports", reports);
        Some(artifacts)
    }
}

/// Makes a string in which GitLab expands no variable.
fn text(value: &str) -> Yaml {
    quoted(value.replace('$', "$$"))
}

fn refuse_label(label: &str) -> String {
    format!(
        "case \",$CI_MERGE_REQUEST_LABELS,\" in *,{},*)\n{}\nesac",
        shell_quote(label),
        scripts::refuse_label(label)
    )
}
