//! The targets whose programs and libraries a test names.

use crate::{driver::ctest::ListedTest, run::project_state::BuildRules};
use std::collections::{BTreeSet, HashMap};

pub struct NamedTargets<'a> {
    by_artifact: HashMap<&'a str, &'a String>,
    /// The artifacts' paths have these lengths.
    lengths: BTreeSet<usize>,
}

impl<'a> NamedTargets<'a> {
    pub fn new(rules: &'a BuildRules) -> Self {
        let mut by_artifact = HashMap::new();
        for (target, artifacts) in &rules.targets {
            by_artifact.extend(artifacts.iter().map(|file| (file.as_str(), target)));
        }
        Self { lengths: by_artifact.keys().map(|file| file.len()).collect(), by_artifact }
    }

    pub fn in_test(&self, test: &ListedTest) -> BTreeSet<&'a String> {
        let values = test.properties.iter().flat_map(|property| test.texts(&property.name));
        self.in_words(test.command.iter().map(String::as_str).chain(values))
    }

    /// A path may be a part of a word, as in `-DPROGRAM=/build/solver` or a shell's line.
    pub fn in_words<'w>(&self, words: impl Iterator<Item = &'w str>) -> BTreeSet<&'a String> {
        let continues_a_name = |next: char| next.is_alphanumeric() || "_-.+/".contains(next);
        let mut targets = BTreeSet::new();
        for word in words {
            for (start, _) in word.match_indices('/') {
                for length in &self.lengths {
                    if let Some((path, rest)) = word[start..].split_at_checked(*length)
                        && !rest.starts_with(continues_a_name)
                    {
                        targets.extend(self.by_artifact.get(path));
                    }
                }
            }
        }
        targets
    }
}
