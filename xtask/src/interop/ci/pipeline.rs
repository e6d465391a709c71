//! A workflow's jobs, in terms that belong to no CI system.

use super::{packages::SystemPackages, runner::Runner, workflow::Workflow};
use crate::{
    config::{Login, OwnStep},
    model::Origin,
};
use camino::Utf8PathBuf;
use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

/// These folders lie in the job's temporary one.
pub const TOOL_FOLDER: &str = "xtask-tool";
pub const STORE_FOLDER: &str = "xtask-store";
pub const SAVED_WORK_FOLDER: &str = "xtask-store/v1/reuse-1";
pub const COMPILER_CACHE_FOLDER: &str = "xtask-compiler-cache";
pub const REPORTS_FOLDER: &str = "xtask-reports";
pub const HANDED_OVER_FOLDER: &str = "xtask-build";

pub struct Pipeline<'a> {
    pub workflow: Workflow<'a>,
    pub jobs: Vec<Job>,
}

/// A job's place in its pipeline's list.
pub type JobIndex = usize;

/// One run on one runner.
pub struct Job {
    /// Branch protection knows the job by this name, so it must not change between releases.
    pub name: String,
    /// This is unique in the pipeline, and names the job's artifacts and caches.
    pub id: String,
    pub runner: Runner,
    pub time_limit: Option<Duration>,
    /// Scripts read what differs between variants from these, so that variants can share them.
    pub variables: BTreeMap<&'static str, String>,
    pub packages: SystemPackages,
    /// These patterns start at the top of the repository.
    pub artifacts: Vec<String>,
    /// The run writes its Cobertura file here, if it measures coverage.
    pub coverage_file: Option<Utf8PathBuf>,
    /// This is the variant or the plain job that it belongs to, as a `needs` would name that.
    pub subject: String,
    pub needs_as_written: Vec<(String, Origin)>,
    /// This job tests what that one has built.
    pub builder: Option<JobIndex>,
    pub shape: Shape,
}

/// Jobs of one shape differ only in values, and so can be written once.
#[derive(Clone, PartialEq, Eq)]
pub struct Shape {
    pub kind: Kind,
    pub steps: Vec<Step>,
    pub login: Option<Login>,
    pub is_skipped_in_forks: bool,
    /// These must pass first.
    pub needs: BTreeSet<JobIndex>,
    /// These wait for this job. If it shared its shape with one that they don't need, they would
    /// wait for that too.
    pub needed_by: BTreeSet<JobIndex>,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Kind {
    BuildAndTest,
    Build,
    Test,
    /// It checks that the generated file is current.
    Check,
    Plain {
        condition: Option<String>,
        permissions: BTreeMap<String, String>,
    },
}

#[derive(Clone, PartialEq, Eq)]
pub enum Step {
    RefuseLabel(String),
    /// This script runs before the checkout.
    PrepareImage(String),
    Checkout,
    Own(OwnStep),
    InstallPackages,
    /// What the next step installs is kept between runs.
    KeepTool,
    /// This script runs in the manifest's folder.
    Run {
        title: &'static str,
        script: String,
    },
    /// This one also gets the workflow's secrets.
    RunXtask {
        title: &'static str,
        script: String,
    },
    /// `selection` holds the arguments by which xtask chooses the variant.
    RestoreStore {
        selection: String,
    },
    SaveStore,
    RestoreFolders(Vec<KeptFolder>),
    SaveFolders(Vec<KeptFolder>),
    SendBuild,
    ReceiveBuild,
    UploadReports,
    UploadArtifacts,
}

/// A folder that changes in every run, and that the next run of the same job starts from.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum KeptFolder {
    InTemp(&'static str),
    InRepository(Utf8PathBuf),
}

impl Pipeline<'_> {
    /// Returns the jobs of each shape, in the order in which the shapes first come.
    pub fn groups(&self) -> Vec<Vec<&Job>> {
        let mut groups: Vec<Vec<&Job>> = Vec::new();
        for job in &self.jobs {
            match groups.iter_mut().find(|group| group[0].shape == job.shape) {
                Some(group) if !job.shape.kind.is_plain() => group.push(job),
                _ => groups.push(vec![job]),
            }
        }
        groups
    }
}

impl Kind {
    pub fn is_plain(&self) -> bool {
        matches!(self, Self::Plain { .. })
    }

    /// GitHub skips such a job when its condition doesn't hold, or a job that it needs has failed.
    pub fn is_conditional(&self) -> bool {
        matches!(self, Self::Plain { condition: Some(_), .. })
    }

    pub fn noun(&self) -> &'static str {
        match self {
            Self::BuildAndTest => "variants",
            Self::Build => "builds",
            Self::Test => "tests",
            Self::Check => "check",
            Self::Plain { .. } => "job",
        }
    }
}
