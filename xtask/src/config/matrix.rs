//! A matrix, to the names of its variants.

use super::{
    composition::Composition,
    manifest::Manifest,
    names::{DEFAULT_VARIANT, variant_parts},
    view::View,
    vocabulary::MATRIX,
};
use crate::model::{Error, Origin, Result};
use std::collections::BTreeSet;

const MAX_VARIANTS: usize = 10_000;

impl Manifest {
    pub fn matrix(&self, name: &str) -> Result<Vec<String>> {
        let matrices = self.top().table("matrix");
        let Some(table) = matrices.get(name) else {
            return Err(Error::unknown("matrix", name, matrices.keys()));
        };
        let table = View::new(table, MATRIX);
        let matrix = Matrix {
            name,
            origin: table.origin(),
            axes: table.list("axes"),
            exclude: table.list("exclude"),
            include: table.list("include"),
        };
        matrix.check_size()?;
        matrix.check_names(self)?;
        matrix.variants()
    }
}

struct Matrix<'a> {
    name: &'a str,
    origin: &'a Origin,
    axes: Vec<View<'a>>,
    exclude: Vec<View<'a>>,
    include: Vec<View<'a>>,
}

/// The parts of one variant's name.
type Parts<'a> = Vec<&'a str>;

impl<'a> Matrix<'a> {
    fn error(&self, problem: &str) -> Error {
        Error::input(format!("the matrix `{}` {problem}", self.name))
    }

    fn check_size(&self) -> Result<()> {
        let mut combinations: usize = if self.axes.is_empty() { 0 } else { 1 };
        for axis in &self.axes {
            let length = axis.node.items().len();
            if length == 0 {
                return Err(self
                    .error("has an empty axis")
                    .at(axis.origin())
                    .help("remove it, or write [\"\"] for an axis that adds nothing"));
            }
            combinations = combinations.saturating_mul(length);
        }
        let size = combinations.saturating_add(self.include.len());
        if size > MAX_VARIANTS {
            let problem =
                format!("has {size} variants before exclusions, and the limit is {MAX_VARIANTS}");
            return Err(self.error(&problem).at(self.origin).help("split it, or drop an axis"));
        }
        Ok(())
    }

    /// Refuses an unknown preset or variable, and an exclusion that could never match.
    fn check_names(&self, manifest: &Manifest) -> Result<()> {
        let items: Vec<View> = self.axes.iter().flat_map(|axis| axis.items()).collect();
        for item in items.iter().chain(&self.include) {
            Composition::of(manifest, item.text(), item.origin())?;
        }
        let written: BTreeSet<&str> =
            items.iter().flat_map(|item| variant_parts(item.text())).collect();
        for rule in &self.exclude {
            if variant_parts(rule.text()).next().is_none() {
                let error = Error::input("an empty exclusion would match every variant");
                return Err(error.at(rule.origin()).help("name the items that must not meet"));
            }
            if let Some(part) = variant_parts(rule.text()).find(|part| !written.contains(part)) {
                return Err(Error::unknown("axis item", part, &written).at(rule.origin()));
            }
        }
        Ok(())
    }

    fn variants(&self) -> Result<Vec<String>> {
        let mut rows = self.combinations();
        rows.retain(|row| !self.excludes(row));
        rows.extend(self.include.iter().map(|variant| variant_parts(variant.text()).collect()));

        let mut names = Vec::new();
        let mut seen = BTreeSet::new();
        for row in rows {
            let name = if row.is_empty() { DEFAULT_VARIANT.into() } else { row.join("+") };
            if seen.insert(name.clone()) {
                names.push(name);
            }
        }
        if names.is_empty() {
            return Err(self
                .error("has no variants")
                .at(self.origin)
                .help("give it `axes` or `include`, and check that `exclude` leaves some"));
        }
        Ok(names)
    }

    /// Returns every choice of one item from each axis. The last axis changes fastest.
    fn combinations(&self) -> Vec<Parts<'a>> {
        if self.axes.is_empty() {
            return Vec::new();
        }
        let mut rows = vec![Parts::new()];
        for axis in &self.axes {
            let mut longer_rows = Vec::new();
            for row in &rows {
                for item in axis.node.items() {
                    let mut longer = row.clone();
                    longer.extend(variant_parts(item.text()));
                    longer_rows.push(longer);
                }
            }
            rows = longer_rows;
        }
        rows
    }

    fn excludes(&self, row: &[&str]) -> bool {
        self.exclude.iter().any(|rule| variant_parts(rule.text()).all(|part| row.contains(&part)))
    }
}
