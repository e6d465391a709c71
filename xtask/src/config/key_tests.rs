//! These tests hold the vocabulary, the code that reads it, and the manual together.

use super::{
    Manifest, Overrides,
    shape::{Key, KeyId, Shape},
    test_support::{NoCompiler, dotted_keys, resolve},
    tree::Node,
    view::{View, reads},
    vocabulary::{MANIFEST, MATRIX, PACKAGE, PRESET, TOOLCHAIN},
};
use crate::model::{Origin, Provenance};
use std::collections::BTreeMap;

/// A reader asks for its key whether or not that is written. So this needn't have every key, only
/// one of each table that has a reader of its own, and one of each kind of source.
const EVERY_TABLE: &str = r#"
toolchain.mine = {}
matrix.all.include = ["full"]
ci.jobs.plain = { container.image = "x", steps = [{ run = "x" }] }

[dependency]
from-git = { git = "x", build-system = "commands", commands = [{ run = ["make"] }] }
from-url = { url = "x" }
from-command = { fetch-command = ["get", "${out}"] }
from-path = { path = "/", build-system = "prebuilt" }

[project.app]
git = "x"
needs = ["from-git", "from-url", "from-command", "from-path"]
compiler-cache = {}
container.image = "x"
steps = [{ name = "step", after = "build", run = ["x"] }]
test.commands = [{ name = "test", run = ["x"] }]

[preset.full]
toolchain = "mine"
case = [{ when = {} }]
"#;

/// Returns every row of the vocabulary, with one of the paths that lead to it.
fn rows() -> BTreeMap<KeyId, (String, &'static Key)> {
    let mut rows = BTreeMap::new();
    let mut tables = vec![(String::new(), MANIFEST)];
    while let Some((prefix, table)) = tables.pop() {
        for key in table.keys() {
            let path = format!("{prefix}{}", key.name);
            tables.push((format!("{path}."), key.shape));
            tables.push((format!("{path}.*."), key.shape.item()));
            rows.insert(key.id, (path, key));
        }
    }
    rows
}

/// A reader that asks for a key which the vocabulary lacks panics here too.
#[test]
fn every_key_is_read() {
    reads::take();
    let manifest = Manifest::from_text(EVERY_TABLE).unwrap();
    manifest.resolve("full", &Overrides::default(), &NoCompiler).unwrap();
    manifest.matrix("all").unwrap();
    manifest.ci(Some("all")).unwrap();
    manifest.remote(&manifest.root).unwrap();
    manifest.cache_size_limit().unwrap();
    manifest.reuse().unwrap();
    manifest.definitions("preset");
    let read = reads::take();

    let mut unread = Vec::new();
    for (id, (path, _)) in rows() {
        if !read.contains(id) {
            unread.push(format!("`{path}` at {id}"));
        }
    }
    assert!(
        unread.is_empty(),
        "nothing reads {unread:#?}; add a reader, or add the table that it reads to EVERY_TABLE"
    );
}

#[test]
#[should_panic(expected = "`test.retrys`")]
fn asking_for_a_key_that_the_vocabulary_lacks_panics_though_nothing_is_written() {
    let empty = Node::empty_table(&Origin::named("test", Provenance::Manifest));
    View::new(&empty, PACKAGE).get("test.retrys");
}

/// This fails if a setting that takes folders is missing from `Package::templates`.
#[test]
fn every_setting_that_takes_another_packages_folder_makes_it_a_need() {
    const PLACES: [&str; 2] = [
        "[project.app]\ngit = 'x'",
        "project.app = { git = 'x', needs = ['lib'] }\n\
         [dependency.lib]\ngit = 'x'\nbuild-system = 'autotools'",
    ];
    let mut accepted = Vec::new();
    for (path, shape) in dotted_keys(PACKAGE) {
        let value = match shape {
            Shape::List(_) | Shape::Arguments => "['${prefix.other}']",
            Shape::Map(_) => "{ NAME = '${prefix.other}' }",
            _ => "'${prefix.other}'",
        };
        for place in PLACES {
            let text = format!("dependency.other.git = 'x'\n{place}\n{path} = {value}");
            if let Ok(variant) = resolve(&text, "") {
                assert_eq!(variant.packages[0].name, "other", "`{path}` makes no need");
                accepted.push(path.clone());
            }
        }
    }
    for path in ["flags.cxx", "options", "configure-args", "test.args"] {
        assert!(accepted.contains(&path.into()), "`{path}` was never tried");
    }
}

#[test]
fn the_manual_names_every_key() {
    let manual = concat!(
        include_str!("../../../docs/reference/manifest.md"),
        include_str!("../../../docs/reference/ci.md"),
        include_str!("../../../docs/reference/containers.md"),
        include_str!("../../../docs/reference/slurm.md"),
    );
    for table in [MANIFEST, PACKAGE, PRESET, TOOLCHAIN, MATRIX] {
        for (path, _) in dotted_keys(table) {
            let spellings =
                [format!("`{path}`"), format!("`{path}.NAME"), format!("`[{path}.NAME")];
            let is_named = spellings.iter().any(|spelling| manual.contains(spelling));
            assert!(is_named, "the manual doesn't name `{path}`");
        }
    }
}
