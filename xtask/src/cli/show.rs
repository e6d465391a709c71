use super::{ending::Ending, global::Global, selection_args::SelectionArgs};
use crate::{
    config::{Leaf, Variant},
    model::{Result, Role},
    plan::Planner,
    report,
};
use serde::Serialize;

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
        let variants = global.workspace()?.resolve(&selection)?;
        for variant in &variants {
            Planner::check(variant)?;
        }
        let document = document(&variants, &selection.overrides.only);
        if self.json { global.print_json(document) } else { global.print(text(&document)) }
    }
}

#[derive(Serialize)]
pub struct Document<'a> {
    variants: Vec<ShownVariant<'a>>,
}

#[derive(Serialize)]
struct ShownVariant<'a> {
    name: &'a str,
    settings: &'a [Leaf],
    skipped: Vec<String>,
    packages: Vec<ShownPackage<'a>>,
}

#[derive(Serialize)]
struct ShownPackage<'a> {
    name: &'a str,
    role: Role,
    settings: Vec<Leaf>,
}

pub fn document<'a>(variants: &'a [Variant], only: &'a [String]) -> Document<'a> {
    let mut shown = Vec::new();
    for variant in variants {
        let packages = variant.selected(only).map(|package| ShownPackage {
            name: &package.name,
            role: package.role,
            settings: package.leaves(),
        });
        shown.push(ShownVariant {
            name: &variant.name,
            settings: &variant.leaves,
            skipped: skipped(variant),
            packages: packages.collect(),
        });
    }
    Document { variants: shown }
}

fn skipped(variant: &Variant) -> Vec<String> {
    let mut lines = Vec::new();
    for (name, reason) in &variant.skipped {
        lines.push(format!("project {name} is skipped: {reason}"));
    }
    for origin in &variant.skipped_cases {
        lines.push(format!("the case at {origin} is skipped"));
    }
    for package in &variant.packages {
        for (name, reason) in package.skipped_steps.iter().chain(&package.skipped_tests) {
            lines.push(format!("`{name}` of {} is skipped: {reason}", package.name));
        }
    }
    lines
}

fn text(document: &Document) -> String {
    let mut sections = Vec::new();
    for variant in &document.variants {
        sections.push(section(&format!("variant {}", variant.name), variant.settings));
        for package in &variant.packages {
            sections
                .push(section(&format!("{} {}", package.role, package.name), &package.settings));
        }
        if !variant.skipped.is_empty() {
            sections.push(variant.skipped.join("\n"));
        }
    }
    sections.join("\n\n")
}

fn section(title: &str, leaves: &[Leaf]) -> String {
    let mut rows = Vec::new();
    for leaf in leaves {
        let origin = match leaf.line {
            Some(line) => format!("{}:{line}", leaf.file),
            None => leaf.file.clone(),
        };
        rows.push(vec![origin, format!("{} = {}", leaf.key, leaf.value)]);
    }
    format!("{title}\n{}", report::table(&rows, 0..0)).trim_end().into()
}
