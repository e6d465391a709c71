//! CTest's list of a project's tests.

use crate::model::{Error, Result};
use camino::Utf8Path;
use serde::Deserialize;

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

    fn ranks(&self) -> Option<usize> {
        let is_launcher = |word: &String| {
            let name = Utf8Path::new(word).file_stem().unwrap_or_default();
            ["mpiexec", "mpirun"].contains(&name)
        };
        let arguments = &self.command[self.command.iter().position(is_launcher)?..];
        let pair = arguments.windows(2).find(|pair| pair[0] == "-n" || pair[0] == "-np")?;
        pair[1].parse().ok()
    }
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
