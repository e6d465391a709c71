//! CTest's list of a project's tests.

use crate::model::{Command, EnvChanges, Error, Result};
use camino::Utf8Path;
use serde::Deserialize;
use std::collections::{BTreeMap, HashMap};

/// Without fixtures, a test's place in the listing is the number that `-I` knows it by.
pub const LIST: [&str; 3] = ["--show-only=json-v1", "-FA", ".*"];

#[derive(Deserialize)]
pub struct ListedTest {
    pub name: String,
    /// A test whose program isn't built has none.
    #[serde(default)]
    pub command: Vec<String>,
    #[serde(default)]
    pub properties: Vec<Property>,
}

#[derive(Deserialize)]
pub struct Property {
    pub name: String,
    pub value: serde_json::Value,
}

impl ListedTest {
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), command: Vec::new(), properties: Vec::new() }
    }

    /// Returns how many processes it runs at once: as it says, or as it asks of MPI's launcher.
    pub fn processes(&self) -> usize {
        let declared =
            self.property("PROCESSORS").and_then(|value| value.as_u64()?.try_into().ok());
        declared.or_else(|| self.ranks()).unwrap_or(1).max(1)
    }

    pub fn property(&self, name: &str) -> Option<&serde_json::Value> {
        Some(&self.properties.iter().find(|property| property.name == name)?.value)
    }

    /// Returns the texts in a property that is one text or a list of them.
    pub fn texts(&self, name: &str) -> Vec<&str> {
        match self.property(name) {
            Some(serde_json::Value::Array(items)) => {
                items.iter().filter_map(|it| it.as_str()).collect()
            }
            other => Vec::from_iter(other.and_then(|value| value.as_str())),
        }
    }

    /// Gives a command the variables that CTest would give the test. The command would otherwise
    /// see the `inherited` ones.
    pub fn set_variables(&self, command: &mut Command, inherited: &BTreeMap<String, String>) {
        for assignment in self.texts("ENVIRONMENT") {
            let (name, value) = assignment.split_once('=').unwrap_or((assignment, ""));
            command.env.insert(name.into(), Some(value.into()));
        }
        let unmodified = command.env.clone();
        for change in self.texts("ENVIRONMENT_MODIFICATION") {
            let Some((name, rest)) = change.split_once('=') else { continue };
            let (operation, value) = rest.split_once(':').unwrap_or((rest, ""));
            let value_in =
                |env: &EnvChanges| env.get(name).cloned().unwrap_or(inherited.get(name).cloned());
            let old = value_in(&command.env).unwrap_or_default();
            let separator = match operation.split('_').next() {
                Some("path") if !old.is_empty() => ":",
                Some("cmake") if !old.is_empty() => ";",
                _ => "",
            };
            let new = match operation {
                "unset" => None,
                "reset" => value_in(&unmodified),
                _ if operation.ends_with("append") => Some(format!("{old}{separator}{value}")),
                _ if operation.ends_with("prepend") => Some(format!("{value}{separator}{old}")),
                _ => Some(value.into()),
            };
            command.env.insert(name.into(), new);
        }
    }

    fn ranks(&self) -> Option<usize> {
        let start = self.command.iter().position(|word| is_mpi_launcher(word))?;
        let arguments = &self.command[start..];
        let pair = arguments.windows(2).find(|pair| pair[0] == "-n" || pair[0] == "-np")?;
        pair[1].parse().ok()
    }
}

pub fn is_mpi_launcher(word: &str) -> bool {
    matches!(Utf8Path::new(word).file_stem(), Some("mpiexec" | "mpirun" | "srun"))
}

/// Returns the `chosen` tests, and then those that CTest runs as their fixtures.
pub fn with_fixtures<'a>(
    mut chosen: Vec<&'a ListedTest>,
    all: &'a [ListedTest],
) -> Vec<&'a ListedTest> {
    let mut fixtures: HashMap<&str, Vec<&ListedTest>> = HashMap::new();
    for test in all {
        for fixture in [test.texts("FIXTURES_SETUP"), test.texts("FIXTURES_CLEANUP")].concat() {
            fixtures.entry(fixture).or_default().push(test);
        }
    }
    let mut next = 0;
    while let Some(test) = chosen.get(next) {
        for fixture in test.texts("FIXTURES_REQUIRED") {
            chosen.extend(fixtures.remove(fixture).unwrap_or_default());
        }
        next += 1;
    }
    chosen
}

pub fn parse_listing(output: &str) -> Result<Vec<ListedTest>> {
    #[derive(Deserialize)]
    struct Listing {
        tests: Vec<ListedTest>,
    }
    // Scripts that discover tests may print before it, and a folder with no tests prints nothing.
    let Some(start) = output.find("{\n  \"backtraceGraph\"") else { return Ok(Vec::new()) };
    let mut documents = serde_json::Deserializer::from_str(&output[start..]).into_iter::<Listing>();
    match documents.next() {
        Some(Ok(listing)) => Ok(listing.tests),
        Some(Err(cause)) => {
            Err(Error::failed(format!("can't read ctest's list of tests: {cause}")))
        }
        None => Ok(Vec::new()),
    }
}
