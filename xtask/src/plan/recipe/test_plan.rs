//! The surroundings of a project's tests.

use super::{Recipe, context::PackageContext, variables};
use crate::{
    ecosystem::{self, Additions, TestAdditions},
    model::{Environment, Language, Template, Word},
};
use std::{collections::BTreeMap, sync::Arc};

pub struct TestPlan {
    pub environment: Arc<Environment>,
    /// Every test gets these variables on top of that environment.
    pub env: BTreeMap<String, Template>,
    pub additions: TestAdditions,
}

impl TestPlan {
    pub fn new(
        context: &PackageContext,
        additions: &Additions,
        recipe: &Recipe,
        environment: Arc<Environment>,
    ) -> Self {
        let mut finding_options = BTreeMap::new();
        if let Some(findings) = &additions.tests.findings {
            finding_options.clone_from(&findings.options);
        }

        // The build's own sanitizer options turn leak checks off, so tests don't inherit them.
        let mut env = additions.env.clone();
        env.retain(|name, _| !finding_options.contains_key(name.as_str()));
        for (name, value) in &additions.tests.env {
            if environment.get(name).is_none() {
                env.insert(name.clone(), value.clone());
            }
        }
        env.extend(for_nested_builds(recipe));
        let ecosystem = ecosystem::Context { environment: &environment, ..context.ecosystem };
        env.extend(variables::search_paths(&PackageContext { ecosystem, ..*context }, additions));
        env.extend(context.settings().test.env.clone());

        // The last value of an option wins, so ours go first, then the inherited, then `test.env`.
        for (name, ours) in finding_options {
            let mut parts = vec![Template::from(ours)];
            parts.extend(environment.get(name).map(Template::from));
            parts.extend(env.remove(name));
            env.insert(name.into(), Template::join(parts, ":"));
        }
        Self { env, additions: additions.tests.clone(), environment }
    }
}

/// A test may itself build something, which must get the variant's compilers and flags too.
fn for_nested_builds(recipe: &Recipe) -> BTreeMap<String, Template> {
    let mut names = vec!["LDFLAGS"];
    for language in Language::ALL {
        names.extend([language.compiler_variable(), language.flags_variable()]);
    }
    let mut variables = recipe.env.clone();
    variables.retain(|name, _| names.contains(&name.as_str()));
    variables
}
