//! Several jobs of one shape, as one job with a matrix.

use super::expressions::{expression, text};
use crate::interop::ci::{
    pipeline::Job,
    yaml::{Yaml, list, map, raw},
};

/// A value in which the jobs differ becomes a column, and any other stays where it is used.
pub struct Matrix<'a> {
    pub jobs: &'a [&'a Job],
    columns: Vec<(String, Vec<Yaml>)>,
}

impl<'a> Matrix<'a> {
    pub fn new(jobs: &'a [&'a Job]) -> Self {
        Self { jobs, columns: Vec::new() }
    }

    pub fn value(&mut self, name: &str, of_job: impl Fn(&Job) -> Yaml) -> Yaml {
        match self.column(name, &of_job) {
            Some(column) => expression(&format!("matrix.{column}")),
            None => of_job(self.jobs[0]),
        }
    }

    /// Returns text that can go into a longer string. `of_job` must give one of our own ids.
    pub fn id(&mut self, name: &str, of_job: impl Fn(&Job) -> &str) -> String {
        match self.column(name, &|job| text(of_job(job))) {
            Some(column) => format!("${{{{ matrix.{column} }}}}"),
            None => of_job(self.jobs[0]).into(),
        }
    }

    /// Returns the name of the column with these values, or nothing if they are all the same.
    fn column(&mut self, name: &str, of_job: &dyn Fn(&Job) -> Yaml) -> Option<String> {
        let values: Vec<Yaml> = self.jobs.iter().map(|job| of_job(job)).collect();
        if values.iter().all(|value| *value == values[0]) {
            return None;
        }
        if let Some((same, _)) = self.columns.iter().find(|(_, known)| *known == values) {
            return Some(same.clone());
        }
        self.columns.push((name.into(), values));
        Some(name.into())
    }

    pub fn strategy(&self) -> Option<Yaml> {
        if self.jobs.len() == 1 {
            return None;
        }
        let row = |index: usize| {
            let cells = self.columns.iter().map(|(name, all)| (name.clone(), all[index].clone()));
            Yaml::Map(cells.collect()).on_one_line()
        };
        let rows = list((0..self.jobs.len()).map(row));
        Some(map([("fail-fast", raw(false)), ("matrix", map([("include", rows)]))]))
    }
}
