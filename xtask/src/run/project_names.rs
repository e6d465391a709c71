//! The targets and tests that configured projects are known to have.

use super::project_state::ProjectState;
use crate::{driver::ctest::TestFiles, plan::ProjectTree};
use std::collections::BTreeSet;

#[derive(Default)]
pub struct ProjectNames {
    pub targets: BTreeSet<String>,
    pub tests: BTreeSet<String>,
}

impl ProjectNames {
    pub fn add(&mut self, tree: &ProjectTree) {
        let Some(state) = ProjectState::read(tree) else { return };
        self.targets.extend(state.rules.targets.into_keys());
        let tests = TestFiles::read(&tree.folders.build, &tree.state)
            .tests
            .into_iter()
            .map(|test| test.name);
        self.tests.extend(tests.filter(|name| TestFiles::stands_in_for(name).is_none()));
    }
}
