//! How much of a project's earlier work a run may take from the store.

use super::words;

words!(Reuse { All = "all", Builds = "builds", Tests = "tests", None = "none" });

impl Reuse {
    pub fn covers_builds(self) -> bool {
        matches!(self, Self::All | Self::Builds)
    }

    pub fn covers_tests(self) -> bool {
        matches!(self, Self::All | Self::Tests)
    }
}
