//! The settings of a whole workflow: `[ci]`, with a matrix's `ci` laid over it.

use super::{
    choices::{Superseded, Trigger},
    ci_job::{CiPlace, PlainJob},
    ci_values::{cron, permissions, repository, secret_name},
    ci_vocabulary::CI,
    manifest::Manifest,
    reader::Reader,
    tree::{Node, Value},
    view::View,
    vocabulary::MATRIX,
};
use crate::model::{Error, Result, Reuse};
use std::collections::{BTreeMap, BTreeSet};

const STARTING_KEYS: [&str; 3] = ["on", "schedule", "tags"];

pub struct CiSettings {
    pub name: Option<String>,
    pub triggers: BTreeSet<Trigger>,
    pub schedule: Vec<String>,
    pub branches: Vec<String>,
    pub tags: Vec<String>,
    pub paths: Vec<String>,
    pub paths_ignore: Vec<String>,
    pub cancel: Superseded,
    pub permissions: BTreeMap<String, String>,
    pub blocking_labels: Vec<String>,
    pub repository: Option<String>,
    pub submodules: bool,
    pub history: bool,
    pub install: Vec<String>,
    pub secrets: Vec<String>,
    pub push: bool,
    pub reuse: Option<Reuse>,
    /// The job that checks whether the file is current runs here, if there is one.
    pub check: Option<CiPlace>,
    pub jobs: Vec<PlainJob>,
}

impl Manifest {
    /// Returns the settings of a matrix's own workflow, or with `None` those of `[ci]` alone.
    pub fn ci(&self, matrix: Option<&str>) -> Result<CiSettings> {
        let mut table = self.top().table("ci").clone();
        if let Some(own) = matrix.and_then(|name| self.matrix_table(name)?.get("ci")) {
            // A workflow for tags must not also start on the schedule of `[ci]`, nor the reverse.
            if STARTING_KEYS.iter().any(|key| own.has(key)) {
                for key in STARTING_KEYS {
                    table.insert(key.into(), Node::new(Value::List(Vec::new()), own.origin()));
                }
            }
            table.extend(own.node.table().clone());
        }
        let node = Node::new(Value::Table(table), self.top().origin());
        let view = View::new(&node, CI);
        let settings = CiSettings::read(self.top_reader().on(view))?;
        settings.check(view)?;
        Ok(settings)
    }

    pub fn has_own_workflow(&self, matrix: &str) -> bool {
        self.matrix_table(matrix).is_some_and(|table| table.has("ci"))
    }

    /// Such a matrix has no variants, and serves only to name a workflow.
    pub fn has_only_plain_jobs(&self, matrix: &str) -> bool {
        self.matrix_table(matrix)
            .is_some_and(|it| it.has("ci.jobs") && !it.has("axes") && !it.has("include"))
    }

    fn matrix_table(&self, name: &str) -> Option<View<'_>> {
        Some(View::new(self.top().table("matrix").get(name)?, MATRIX))
    }
}

impl CiSettings {
    fn read(reader: Reader) -> Result<Self> {
        let mut jobs = Vec::new();
        for (name, table) in reader.view.entries("jobs") {
            jobs.push(PlainJob::read(name, table.node, reader)?);
        }
        let has_check = reader.flag("check").unwrap_or(true);
        Ok(Self {
            name: reader.one("name", Reader::text)?.filter(|name| !name.trim().is_empty()),
            triggers: read_triggers(reader)?,
            schedule: reader.distinct("schedule", cron)?,
            branches: reader.distinct("branches", Reader::text)?,
            tags: reader.distinct("tags", Reader::text)?,
            paths: reader.distinct("paths", Reader::text)?,
            paths_ignore: reader.distinct("paths-ignore", Reader::text)?,
            cancel: reader
                .one("cancel-superseded", Reader::word)?
                .unwrap_or(Superseded::PullRequests),
            permissions: permissions(reader)?,
            blocking_labels: reader.distinct("blocking-labels", Reader::text)?,
            repository: reader.one("repository", repository)?,
            submodules: reader.flag("submodules").unwrap_or(false),
            history: reader.flag("history").unwrap_or(false),
            install: reader.many("install", Reader::text)?,
            secrets: reader.distinct("secrets", secret_name)?,
            push: reader.flag("push").unwrap_or(false),
            reuse: reader.one("reuse", Reader::word)?,
            check: if has_check { Some(CiPlace::read_default(reader)) } else { None },
            jobs,
        })
    }

    fn check(&self, view: View) -> Result<()> {
        if !self.paths.is_empty() && !self.paths_ignore.is_empty() {
            return Err(Error::input("a workflow can't have both `paths` and `paths-ignore`")
                .at(view.origin_of("paths-ignore"))
                .help("keep `paths`, and put a `!` in front of those to ignore"));
        }
        if let Some([program]) = view.peek("install").map(Node::items)
            && program.text().contains(' ')
        {
            return Err(Error::input("`ci.install` has a whole command line as its program")
                .at(&program.origin)
                .help("write each word as an item, or use [\"sh\", \"-c\", \"LINE\"]"));
        }
        if self.triggers.is_empty() && self.schedule.is_empty() && self.tags.is_empty() {
            return Err(Error::input("nothing would start the workflow")
                .at(view.origin_of("on"))
                .help("name a trigger in `on`, or give a `schedule` or `tags`"));
        }
        Ok(())
    }
}

fn read_triggers(reader: Reader) -> Result<BTreeSet<Trigger>> {
    match reader.one("on", |list| list.items(Reader::word))? {
        Some(triggers) => Ok(triggers.into_iter().collect()),
        None => Ok([Trigger::Push, Trigger::PullRequest].into()),
    }
}
