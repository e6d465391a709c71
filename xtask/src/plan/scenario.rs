//! Plans made from a few lines of manifest on a fake machine, for the tests of this layer and of
//! those above it.

use super::{
    layout::Layout,
    output::Plan,
    planner::Planner,
    task::{Goal, Task, Work},
    unit::Unit,
};
use crate::{
    config::{Manifest, Overrides, test_support::NoCompiler},
    model::{Digest, FakeFacts, Location, Phase, PinnedSource, Result, Secrets, Source},
};
use camino::Utf8Path;
use std::collections::BTreeMap;

/// Lines that are appended to this go into the dependency's table.
pub const APP_AND_LIB: &str = "
[project.app]
git = 'https://example.invalid/app.git'
needs = ['lib']

[dependency.lib]
git = 'https://example.invalid/lib.git'
";

pub struct Scenario {
    pub manifest: String,
    pub variants: Vec<&'static str>,
    pub goal: Goal,
    pub only: Vec<String>,
    pub facts: FakeFacts,
}

impl Scenario {
    pub fn new(manifest: impl Into<String>) -> Self {
        Self {
            manifest: manifest.into(),
            variants: vec!["default"],
            goal: Goal::Until(Phase::Test),
            only: Vec::new(),
            facts: FakeFacts::workstation(),
        }
    }

    pub fn variants(self, variants: &[&'static str]) -> Self {
        Self { variants: variants.into(), ..self }
    }

    pub fn goal(self, goal: Goal) -> Self {
        Self { goal, ..self }
    }

    #[track_caller]
    pub fn plan(&self) -> Plan {
        self.try_plan().unwrap()
    }

    pub fn try_plan(&self) -> Result<Plan> {
        let manifest = Manifest::from_text(&self.manifest)?;
        let layout = Layout {
            root: Utf8Path::new("/checkout"),
            build_root: Utf8Path::new("/checkout/build"),
            store_root: Utf8Path::new("/store"),
            is_store_writable: true,
        };
        let overrides = Overrides { only: self.only.clone(), ..Overrides::default() };
        let secrets = Secrets::default();
        let mut planner = Planner::new(&self.facts, &secrets, layout, self.goal, &self.only);
        for name in &self.variants {
            let variant = manifest.resolve(name, &overrides, &NoCompiler)?;
            let mut sources = BTreeMap::new();
            for package in &variant.packages {
                sources.insert(package.name.clone(), pin(&package.source));
            }
            planner.add_variant(&variant, &sources, Planner::check(&variant)?)?;
        }
        Ok(planner.finish())
    }
}

/// Mirrors have the same last segment in their URLs, and so get the same pin.
fn pin(source: &Source) -> PinnedSource {
    let Location::Git { url, reference, .. } = &source.location else {
        panic!("a scenario's packages must all come from git");
    };
    let name = url.rsplit('/').next().unwrap();
    let pin = Digest::of_parts([name, reference]).short().to_owned();
    let patches = source.patches.iter().map(|patch| Digest::of(patch.as_str())).collect();
    PinnedSource { source: source.clone(), pin, patches }
}

#[track_caller]
pub fn unit<'a>(plan: &'a Plan, name: &str) -> &'a Unit {
    plan.units.iter().find(|unit| unit.name() == name).unwrap()
}

/// Returns a name such as "build app (asan)".
pub fn task_name(plan: &Plan, task: &Task) -> String {
    let verb = match task.work {
        Work::Fetch(_) => "fetch",
        Work::BuildDependency(_) => "provide",
        Work::Discover(_) => "discover",
        Work::Configure(_) => "configure",
        Work::Build(_) => "build",
        Work::BuildTargets(_) => "build targets of",
        Work::BuildForTests(_) => "build for the tests of",
        Work::Install(_) => "install",
        Work::Check(_) => "check",
        Work::Test(..) => "test",
    };
    format!("{verb} {}", plan.label(&plan.units[task.unit]))
}
