//! One variant's jobs: one that builds and tests, or one that builds for others that test.

use super::{
    artifacts, jobs,
    names::{Ids, identifier},
    packages::SystemPackages,
    pipeline::{COMPILER_CACHE_FOLDER, Job, KeptFolder, Kind, SAVED_WORK_FOLDER, Step},
    scripts::{self, Invocation},
    system::CiSystem,
    workflow::Workflow,
};
use crate::{
    config::{CiPlace, Manifest, Settings, Variant},
    model::{Coverage, Error, Result, Reuse, Role},
    plan::ProjectTree,
};
use camino::Utf8PathBuf;
use std::{collections::BTreeSet, time::Duration};

/// A job gets this long for its own set-up, beyond the variant's `timeout.total`.
const SET_UP_TIME: Duration = Duration::from_secs(15 * 60);

pub struct VariantJobs<'a> {
    workflow: &'a Workflow<'a>,
    manifest: &'a Manifest,
    variant: &'a Variant,
    /// The jobs run with this, whether by a flag or by the manifest's `cache.reuse`.
    reuse: Reuse,
    reuse_flag: Option<Reuse>,
}

/// This tells one of a variant's jobs from the others.
#[derive(Clone, Default)]
struct Suffix {
    name: String,
    id: String,
    shard: Option<String>,
}

impl<'a> VariantJobs<'a> {
    pub fn new(
        workflow: &'a Workflow<'a>,
        manifest: &'a Manifest,
        variant: &'a Variant,
    ) -> Result<Self> {
        let usual = manifest.reuse()?.unwrap_or(Reuse::None);
        let mut reuse = workflow.settings.reuse.unwrap_or(usual);
        // A job is repeated to find flaky tests, so they must really run.
        if variant.ci.repeat > 1 {
            reuse = if reuse.covers_builds() { Reuse::Builds } else { Reuse::None };
        }
        let reuse_flag = (reuse != usual).then_some(reuse);
        let this = Self { workflow, manifest, variant, reuse, reuse_flag };
        this.check()?;
        Ok(this)
    }

    fn check(&self) -> Result<()> {
        let Variant { name, ci, .. } = self.variant;
        jobs::check_place(self.workflow, &ci.place, name)?;
        if !ci.test_runs_on.is_empty() {
            jobs::check_place(self.workflow, &self.test_place(), name)?;
        }
        if self.shards() > 1 && self.any_package(|settings| settings.coverage.is_some()) {
            let message = format!("each shard of `{name}` would count only a part of its coverage");
            return Err(Error::input(message).help("set `ci.shards = 1` for it"));
        }
        let starts_a_container =
            |it: &Settings| it.container.is_some() || it.test.container.is_some();
        if ci.place.container.is_some() && self.any_package(starts_a_container) {
            let message = format!("`{name}` has both `container` and `ci.container`");
            let help = "keep `ci.container` to run the whole job in the image, or else `container`";
            return Err(Error::input(message).help(help));
        }
        Ok(())
    }

    pub fn add_to(&self, jobs: &mut Vec<Job>, ids: &mut Ids) -> Result<()> {
        let id = ids.take(&identifier(&self.variant.folder), &self.variant.name);
        let mut begin = |kind: Kind, suffix: &Suffix| {
            let mut own_id = id.clone();
            if !suffix.id.is_empty() {
                own_id = ids.take(&format!("{id}{}", suffix.id), &self.variant.name);
            }
            self.begin(kind, suffix, own_id)
        };
        if !self.is_handed_over() {
            for suffix in self.test_suffixes() {
                let mut job = begin(Kind::BuildAndTest, &suffix)?;
                self.build(&mut job, Invocation::BuildAndTest);
                jobs.push(self.end(job));
            }
            return Ok(());
        }

        let suffix = Suffix { name: " (build)".into(), id: "-build".into(), shard: None };
        let mut builder = begin(Kind::Build, &suffix)?;
        self.build(&mut builder, Invocation::Build);
        let script = scripts::pack_build(self.workflow.system);
        builder
            .shape
            .steps
            .extend([Step::Run { title: "Pack the build", script }, Step::SendBuild]);
        let index = jobs.len();
        jobs.push(self.end(builder));
        for suffix in self.test_suffixes() {
            let mut job = begin(Kind::Test, &suffix)?;
            job.builder = Some(index);
            self.test(&mut job, suffix.shard);
            jobs.push(self.end(job));
        }
        Ok(())
    }

    fn test_labels(&self) -> &[String] {
        match self.workflow.system {
            CiSystem::GitHub => &self.variant.ci.test_runs_on,
            CiSystem::GitLab => &self.variant.ci.test_runner_tags,
        }
    }

    fn is_handed_over(&self) -> bool {
        self.shards() > 1 || (self.has_tests() && !self.test_labels().is_empty())
    }

    fn has_tests(&self) -> bool {
        let mut projects = self.variant.packages.iter().filter(|it| it.role == Role::Project);
        projects.any(|project| project.settings.test.enabled)
    }

    fn shards(&self) -> usize {
        if self.has_tests() { self.variant.ci.shards } else { 1 }
    }

    /// Returns one for each job that runs tests.
    fn test_suffixes(&self) -> Vec<Suffix> {
        let ci = &self.variant.ci;
        let mut all = Vec::new();
        for shard in 1..=self.shards() {
            for round in 1..=ci.repeat {
                let mut suffix = Suffix::default();
                if self.shards() > 1 {
                    let part = format!("{shard}/{}", ci.shards);
                    suffix.name = format!(" ({part})");
                    suffix.id = format!("-shard-{shard}");
                    suffix.shard = Some(part);
                }
                if ci.repeat > 1 {
                    suffix.name += &format!(" #{round}");
                    suffix.id += &format!("-{round}");
                }
                all.push(suffix);
            }
        }
        all
    }

    /// A fork has no such runner, and so skips the tests.
    fn test_place(&self) -> CiPlace {
        let ci = &self.variant.ci;
        CiPlace {
            runs_on: ci.test_runs_on.clone(),
            fork_runs_on: Vec::new(),
            runner_tags: ci.test_runner_tags.clone(),
            container: ci.place.container.clone(),
        }
    }

    fn place(&self, kind: &Kind) -> CiPlace {
        let ci = &self.variant.ci;
        let mut place = ci.place.clone();
        if *kind == Kind::Test && !self.test_labels().is_empty() {
            place = self.test_place();
        }
        if *kind != Kind::Build
            && let Some(container) = &mut place.container
        {
            container.args.extend(ci.test_container_args.iter().cloned());
        }
        place
    }

    /// Returns a job that ends with xtask installed.
    fn begin(&self, kind: Kind, suffix: &Suffix, id: String) -> Result<Job> {
        let Variant { name, ci, time_limit, .. } = self.variant;
        let place = self.place(&kind);
        let mut job =
            jobs::begin(self.workflow, &place, kind, &format!("{name}{}", suffix.name), id);
        job.subject.clone_from(name);
        job.time_limit = ci.timeout.or(time_limit.map(|limit| limit + SET_UP_TIME));
        job.packages = SystemPackages::of(self.manifest, name, &job.runner)?;
        job.variables.extend(job.packages.variables());
        job.artifacts = artifacts::patterns(&self.workflow.checkout, self.variant)?;
        if job.shape.kind != Kind::Test {
            job.needs_as_written.clone_from(&ci.needs);
        }
        job.variables.insert("XTASK_PRESET", name.clone());
        if !ci.steps_before.is_empty() || !ci.steps_after.is_empty() {
            job.variables.insert("XTASK_VARIANT_DIR", self.variant_folder().into());
        }
        job.shape.steps.extend(ci.steps_before.iter().cloned().map(Step::Own));
        job.shape.steps.push(Step::InstallPackages);
        jobs::install_xtask(self.workflow, &mut job);
        Ok(job)
    }

    fn build(&self, job: &mut Job, invocation: Invocation) {
        let workflow = self.workflow;
        let is_cached = self.variant.ci.cache;
        let folders = if is_cached { self.compiler_caches() } else { Vec::new() };
        let steps = &mut job.shape.steps;
        // A build that is handed over takes its store along, so that can't be the runner's own.
        if is_cached || self.is_handed_over() {
            steps.push(scripts::place_store(workflow.system, !folders.is_empty()));
        }
        if is_cached {
            // Variants with the same dependencies share a store, unless it holds their own work.
            let has_own_work =
                self.reuse != Reuse::None || self.any_package(|settings| settings.tidy.is_some());
            let owner = if has_own_work { job.id.as_str() } else { "shared" };
            job.variables.insert("XTASK_CI_STORE", owner.into());
            steps.push(Step::RestoreStore { selection: scripts::selection(workflow) });
        }
        steps.extend(with_kept(folders, scripts::run_xtask(workflow, invocation, self.reuse_flag)));
        if is_cached {
            steps.push(Step::SaveStore);
        }
    }

    fn test(&self, job: &mut Job, shard: Option<String>) {
        let system = self.workflow.system;
        job.variables.insert("XTASK_CI_SHARD", shard.unwrap_or("1/1".into()));
        let mut folders = Vec::new();
        if self.variant.ci.cache && self.reuse.covers_tests() {
            folders.push(KeptFolder::InTemp(SAVED_WORK_FOLDER));
        }
        let unpack = Step::Run { title: "Unpack the build", script: scripts::unpack_build(system) };
        let run = scripts::run_xtask(self.workflow, Invocation::Test, self.reuse_flag);
        job.shape.steps.extend([scripts::place_store(system, false), Step::ReceiveBuild, unpack]);
        job.shape.steps.extend(with_kept(folders, run));
    }

    fn end(&self, mut job: Job) -> Job {
        job.shape.steps.push(Step::UploadReports);
        if !job.artifacts.is_empty() {
            job.shape.steps.push(Step::UploadArtifacts);
        }
        if job.shape.kind != Kind::Build {
            job.shape.steps.extend(self.variant.ci.steps_after.iter().cloned().map(Step::Own));
            if self.any_package(|settings| settings.coverage.is_some()) {
                let folder = self.variant_folder().join(Coverage::FOLDER);
                job.coverage_file = Some(folder.join(Coverage::COBERTURA_FILE));
            }
        }
        job
    }

    /// A `dir` outside the repository is the runner's own, and outlives the job by itself.
    fn compiler_caches(&self) -> Vec<KeptFolder> {
        let checkout = &self.workflow.checkout;
        let mut folders = BTreeSet::new();
        for package in &self.variant.packages {
            let Some(cache) = &package.settings.compiler_cache else { continue };
            if let Some(dir) = &cache.dir {
                if let Ok(inside) = dir.strip_prefix(checkout.top) {
                    folders.insert(KeptFolder::InRepository(inside.into()));
                }
            } else if package.settings.container.is_some() {
                // The job's variables stay outside, so the cache goes to the container's home.
                let home = self.build_root().join(ProjectTree::STATE_FOLDER).join("home");
                folders.insert(KeptFolder::InRepository(home.join(".cache")));
            } else {
                folders.insert(KeptFolder::InTemp(COMPILER_CACHE_FOLDER));
            }
        }
        folders.into_iter().collect()
    }

    fn build_root(&self) -> Utf8PathBuf {
        self.workflow.checkout.folder.join(ProjectTree::BUILD_ROOT)
    }

    fn variant_folder(&self) -> Utf8PathBuf {
        self.build_root().join(&self.variant.folder)
    }

    fn any_package(&self, holds: impl Fn(&Settings) -> bool) -> bool {
        self.variant.packages.iter().any(|package| holds(&package.settings))
    }
}

fn with_kept(folders: Vec<KeptFolder>, step: Step) -> Vec<Step> {
    if folders.is_empty() {
        return vec![step];
    }
    vec![Step::RestoreFolders(folders.clone()), step, Step::SaveFolders(folders)]
}
