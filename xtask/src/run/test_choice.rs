//! What the command line says about tests.

use crate::{config::TestSettings, driver::ctest::Filters, model::Digest};
use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TestChoice {
    pub mode: TestMode,
    /// A variant in which no test runs fails.
    pub must_run_a_test: bool,
    /// A project that defines no tests fails, and doesn't only warn.
    pub requires_tests: bool,
    /// Each of these replaces the manifest's.
    pub filters: Filters,
    pub shard: Option<Shard>,
    pub rerun_failed: bool,
    pub repeat: usize,
    pub ctest_args: Vec<String>,
}

/// What is done with the chosen tests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum TestMode {
    #[default]
    Run,
    List,
    /// CTest's own arguments make it print something, and run nothing.
    Print,
    Debug,
}

impl TestChoice {
    /// Says whether a test that the filters choose is in the shard, and among those to run again.
    pub fn admits(&self, name: &str, has_failed: bool) -> bool {
        self.shard.is_none_or(|shard| shard.holds(name)) && (has_failed || !self.rerun_failed)
    }

    pub fn is_selective(&self) -> bool {
        self.rerun_failed || !self.filters.arguments().is_empty()
    }

    /// Says which part of the tests is chosen, unless all are.
    pub fn describe_part(&self) -> Option<String> {
        let mut words = self.filters.arguments();
        if let Some(shard) = self.shard {
            words.push(format!("--shard={shard}"));
        }
        if self.rerun_failed {
            words.push("--rerun-failed".into());
        }
        (!words.is_empty()).then(|| words.join(" "))
    }

    pub fn filters(&self, settings: &TestSettings) -> Filters {
        let or = |given: &[String], written: &[String]| {
            if given.is_empty() { written.to_vec() } else { given.to_vec() }
        };
        Filters {
            name: self.filters.name.clone().or_else(|| settings.filter.clone()),
            exclude: self.filters.exclude.clone().or_else(|| settings.exclude.clone()),
            labels: or(&self.filters.labels, &settings.labels),
            exclude_labels: or(&self.filters.exclude_labels, &settings.exclude_labels),
        }
    }
}

/// A test's shard follows from its name alone, so machines agree on it even if they list tests
/// differently.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Shard {
    /// Shards are numbered from 1.
    index: u64,
    count: u64,
}

impl Shard {
    pub fn holds(self, test: &str) -> bool {
        let hash = u64::from_str_radix(Digest::of(test).short(), 16).unwrap_or(0);
        hash % self.count + 1 == self.index
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (index, count) = text.split_once('/').unwrap_or_default();
        let (Ok(index), Ok(count)) = (index.trim().parse(), count.trim().parse()) else {
            return Err("write I/N, such as 2/4".into());
        };
        if !(1..=count).contains(&index) {
            return Err(format!(
                "there is no shard {index} of {count}: they are numbered from 1 to N"
            ));
        }
        Ok(Self { index, count })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #![proptest_config(crate::model::seeded())]

        #[test]
        fn shards_cover_any_name_exactly_once(name: String, count in 1..40u64) {
            let shards = (1..=count).map(|index| Shard { index, count });
            assert_eq!(shards.filter(|shard| shard.holds(&name)).count(), 1);
        }
    }
}
