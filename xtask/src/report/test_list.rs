//! The table that `xtask test --list` prints.

use super::text::{duration, table};
use crate::run::KnownTest;

/// The variant and the project get a column only where the tests differ in them.
pub fn test_list(tests: &[KnownTest]) -> String {
    let has_variants = tests.windows(2).any(|pair| pair[0].variant != pair[1].variant);
    let has_projects = tests.windows(2).any(|pair| pair[0].project != pair[1].project);
    let row = |cells: [String; 6]| {
        let shown = [has_variants, has_projects, true, true, true, true];
        Vec::from_iter(
            cells.into_iter().zip(shown).filter(|(_, is_shown)| *is_shown).map(|it| it.0),
        )
    };
    let mut rows =
        vec![row(["variant", "project", "test", "labels", "last run", "time"].map(String::from))];
    for test in tests {
        rows.push(row([
            test.variant.clone(),
            test.project.clone(),
            test.name.clone(),
            test.labels.join(", "),
            test.verdict.map_or("-".into(), |verdict| verdict.to_string()),
            test.seconds.map(duration).unwrap_or_default(),
        ]));
    }
    let last = rows[0].len() - 1;
    table(&rows, last..last + 1)
}
