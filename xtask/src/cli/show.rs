use super::{Ending, Global, arguments::SelectionArgs, print, print_json};
use crate::{
    config::{Leaf, Package, Variant},
    model::Result,
    plan::Planner,
    report,
};
use serde_json::json;

/// Show a variant's settings, each with the file and line that it came from
#[derive(clap::Args)]
pub struct Show {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    selection_args: SelectionArgs,
}

impl Show {
    pub fn run(self, global: &Global) -> Result<Ending> {
        let selection = self.selection_args.selection()?;
        let (variants, only) =
            (global.workspace()?.resolve(&selection)?, &selection.overrides.only);
        variants.iter().try_for_each(|variant| Planner::check(variant).map(drop))?;
        if self.json {
            return print_json(document(&variants, only));
        }
        let mut sections = Vec::new();
        for variant in &variants {
            sections.push(section(&format!("variant {}", variant.name), &variant.leaves));
            sections.extend(variant.selected(only).map(|package| {
                section(&format!("{} {}", package.role, package.name), &package.leaves())
            }));
            sections.extend(Some(skipped(variant).join("\n")).filter(|text| !text.is_empty()));
        }
        print(sections.join("\n\n"))
    }
}

fn section(title: &str, leaves: &[Leaf]) -> String {
    let row = |leaf: &Leaf| {
        let origin =
            leaf.line.map_or_else(|| leaf.file.clone(), |line| format!("{}:{line}", leaf.file));
        vec![origin, format!("{} = {}", leaf.key, leaf.value)]
    };
    format!("{title}\n{}", report::table(&leaves.iter().map(row).collect::<Vec<_>>(), 0..0))
        .trim_end()
        .into()
}

fn skipped(variant: &Variant) -> Vec<String> {
    let projects =
        variant.skipped.iter().map(|(name, reason)| format!("project {name} is skipped: {reason}"));
    let cases =
        variant.skipped_cases.iter().map(|origin| format!("the case at {origin} is skipped"));
    let commands = variant.packages.iter().flat_map(|package| {
        let rows = package.skipped_steps.iter().chain(&package.skipped_tests);
        rows.map(|(name, reason)| format!("`{name}` of {} is skipped: {reason}", package.name))
    });
    projects.chain(cases).chain(commands).collect()
}

pub fn document(variants: &[Variant], only: &[String]) -> serde_json::Value {
    let package = |package: &Package| json!({ "name": package.name, "role": package.role, "settings": package.leaves() });
    let variant = |variant: &Variant| json!({ "name": variant.name, "settings": variant.leaves, "skipped": skipped(variant), "packages": variant.selected(only).map(package).collect::<Vec<_>>() });
    json!({ "variants": variants.iter().map(variant).collect::<Vec<_>>() })
}
