//! A matrix, to the names of its variants.

use super::{Manifest, composition::parts, tree::Node};
use crate::model::{Error, Result};
use std::collections::BTreeSet;

const MAX_VARIANTS: usize = 10_000;

impl Manifest {
    pub fn matrix(&self, name: &str) -> Result<Vec<String>> {
        let matrices = self.top.map("matrix");
        let matrix =
            matrices.get(name).ok_or_else(|| Error::unknown("matrix", name, matrices.keys()))?;
        let (axes, exclude, include) =
            (matrix.list("axes"), matrix.list("exclude"), matrix.list("include"));
        let refuse = |problem: String, node: &Node, help: &str| {
            Err(Error::input(format!("the matrix `{name}` {problem}")).at(&node.origin).help(help))
        };

        if let Some(axis) = axes.iter().find(|axis| axis.items().is_empty()) {
            return refuse(
                "has an empty axis".into(),
                axis,
                "remove it, or write [\"\"] for an axis that adds nothing",
            );
        }
        let size = axes.iter().fold(usize::from(!axes.is_empty()), |size, axis| {
            size.saturating_mul(axis.items().len())
        });
        if size.saturating_add(include.len()) > MAX_VARIANTS {
            let problem = format!(
                "has {} variants before exclusions, and the limit is {MAX_VARIANTS}",
                size.saturating_add(include.len())
            );
            return refuse(problem, matrix, "split it, or drop an axis");
        }
        for item in axes.iter().flat_map(Node::items).chain(include) {
            self.compose(item.text(), &item.origin)?;
        }
        let written: BTreeSet<&str> =
            axes.iter().flat_map(Node::items).flat_map(|item| parts(item.text())).collect();
        for rule in exclude {
            if let Some(part) = parts(rule.text()).find(|part| !written.contains(part)) {
                return Err(Error::unknown("axis item", part, &written).at(&rule.origin));
            }
        }

        let mut rows: Vec<Vec<&str>> = if axes.is_empty() { Vec::new() } else { vec![Vec::new()] };
        for axis in axes {
            let extended = |row: Vec<_>| {
                axis.items()
                    .iter()
                    .map(move |item| row.iter().copied().chain(parts(item.text())).collect())
            };
            rows = rows.into_iter().flat_map(extended).collect();
        }
        rows.retain(|row| {
            !exclude.iter().any(|rule| parts(rule.text()).all(|part| row.contains(&part)))
        });
        rows.extend(include.iter().map(|variant| parts(variant.text()).collect()));

        let mut seen = BTreeSet::new();
        let names =
            rows.iter().map(|row| if row.is_empty() { "default".into() } else { row.join("+") });
        let names: Vec<String> = names.filter(|name| seen.insert(name.clone())).collect();
        if names.is_empty() {
            return refuse(
                "has no variants".into(),
                matrix,
                "give it `axes` or `include`, and check that `exclude` leaves some",
            );
        }
        Ok(names)
    }
}
