//! A plan's packages as a graph for Mermaid.

use crate::plan::{Plan, UnitKind};

pub fn graph(plan: &Plan) -> String {
    let mut lines = vec!["flowchart LR".to_owned()];
    for (id, unit) in plan.units.iter().enumerate() {
        let label = escape(&plan.label(unit));
        lines.push(match unit.kind {
            UnitKind::Project(_) => format!("  n{id}[\"{label}\"]"),
            UnitKind::Dependency(_) => format!("  n{id}([\"{label}\"])"),
        });
        for dep in unit.direct_deps() {
            lines.push(format!("  n{dep} --> n{id}"));
        }
    }
    lines.join("\n")
}

fn escape(label: &str) -> String {
    let mut escaped = String::new();
    for character in label.chars() {
        if character.is_alphanumeric() || " ()+-.=_".contains(character) {
            escaped.push(character);
        } else {
            escaped.push_str(&format!("#{};", character as u32));
        }
    }
    escaped
}
