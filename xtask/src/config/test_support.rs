//! What the tests of this module share with each other, and with those of the planner.

use super::{CompilerName, Machine, Manifest, Overrides, Settings, Variant, shape::Shape};
use crate::model::Result;

pub struct NoCompiler;

impl Machine for NoCompiler {
    fn cxx_compiler(&self, _: &Settings) -> Option<CompilerName> {
        None
    }
}

pub fn resolve(text: &str, variant: &str) -> Result<Variant> {
    Manifest::from_text(text)?.resolve(variant, &Overrides::default(), &NoCompiler)
}

/// Returns the dotted path of every key that a package's table takes.
pub fn package_keys() -> Vec<String> {
    dotted_keys(super::vocabulary::PACKAGE).into_iter().map(|(path, _)| path).collect()
}

/// Returns every key of a table by its dotted path, as the manual names it, with its shape.
pub(super) fn dotted_keys(table: Shape) -> Vec<(String, Shape)> {
    let mut keys = Vec::new();
    add_dotted_keys("", table, &mut keys);
    keys
}

fn add_dotted_keys(prefix: &str, table: Shape, keys: &mut Vec<(String, Shape)>) {
    // The manual describes these tables as a whole.
    const WHOLE: [&str; 3] = ["when", "unless", "test.container"];
    for key in table.keys() {
        let path = format!("{prefix}{}", key.name);
        if matches!(key.shape, Shape::Table(_)) && !WHOLE.contains(&path.as_str()) {
            add_dotted_keys(&format!("{path}."), key.shape, keys);
        } else {
            keys.push((path, key.shape));
        }
    }
}
