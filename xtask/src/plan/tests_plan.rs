//! The surroundings of a project's tests.

use super::recipe::PackageContext;
use crate::{
    ecosystem::{Additions, TestAdditions},
    model::{Environment, Template},
};
use std::{collections::BTreeMap, sync::Arc};

pub struct TestPlan {
    pub environment: Arc<Environment>,
    /// For every test, over that environment.
    pub env: BTreeMap<String, Template>,
    pub additions: TestAdditions,
}

impl TestPlan {
    pub fn new(
        package_context: &PackageContext,
        additions: &Additions,
        environment: Arc<Environment>,
    ) -> Self {
        let context =
            crate::ecosystem::Context { environment: &environment, ..package_context.context };
        let mut env = additions.env.clone();
        let findings = additions.tests.findings.iter().flat_map(|findings| &findings.options);
        findings.clone().for_each(|(name, _)| drop(env.remove(*name)));
        env.extend(
            additions
                .tests
                .env
                .clone()
                .into_iter()
                .filter(|(name, _)| environment.get(name).is_none()),
        );
        env.extend(PackageContext { context, ..*package_context }.search_paths(additions));
        env.extend(package_context.settings().test.env.clone());
        for (name, ours) in findings {
            // The last value of an option wins, so the user's go last, and those for tests after
            // those inherited.
            let theirs =
                environment.get(name).map(Template::from).into_iter().chain(env.remove(*name));
            env.insert(
                (*name).into(),
                Template::join(std::iter::once(ours.as_str().into()).chain(theirs), ":"),
            );
        }
        Self { env, additions: additions.tests.clone(), environment: environment.clone() }
    }
}
