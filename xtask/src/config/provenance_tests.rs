//! A file is trusted for what it is, never for what it is called.

use super::{Manifest, Overrides, Variant, test_support::NoCompiler};
use crate::model::Result;
use camino::Utf8Path;

/// Writes the files into a new folder, and loads the first of them as the manifest.
fn load(files: &[(&str, &str)]) -> (tempfile::TempDir, Manifest) {
    let folder = tempfile::tempdir().unwrap();
    let root = Utf8Path::from_path(folder.path()).unwrap();
    std::fs::write(root.join("CMakeLists.txt"), "").unwrap();
    for (name, text) in files {
        std::fs::write(root.join(name), text).unwrap();
    }
    let manifest = Manifest::find(Some(files[0].0.into()), root).unwrap();
    (folder, manifest)
}

fn resolve(files: &[(&str, &str)], variant: &str) -> Result<Variant> {
    let (_folder, manifest) = load(files);
    manifest.resolve(variant, &Overrides::default(), &NoCompiler)
}

fn remote_is_trusted(files: &[(&str, &str)]) -> bool {
    let (_folder, manifest) = load(files);
    manifest.remote(&manifest.root).unwrap().unwrap().is_users_own
}

const REMOTE: &str = "cache.remote = 'shared'";

#[test]
fn the_remote_of_the_local_file_is_trusted() {
    assert!(remote_is_trusted(&[("xtask.toml", ""), ("xtask.local.toml", REMOTE)]));
}

#[test]
fn the_remote_of_a_manifest_named_like_the_local_file_is_not_trusted() {
    assert!(!remote_is_trusted(&[("xtask.local.toml", REMOTE)]));
}

#[test]
fn a_manifest_named_like_the_source_flag_may_not_keep_stray_keys() {
    let error = resolve(&[("--source", "project.app = { path = '.', ref = 'v1' }")], "");
    assert!(error.unwrap_err().message.contains("`ref` goes with `git`"));
}

#[test]
fn a_manifest_named_like_cmakes_presets_may_not_set_a_variable_that_a_setting_owns() {
    let error = resolve(&[("m.json", "project.app.options.CMAKE_CXX_FLAGS = '-O1'")], "");
    assert!(error.unwrap_err().message.contains("belongs to the setting"));
}

#[test]
fn a_file_that_cmakes_presets_include_is_one_of_them_whatever_its_name() {
    let included = r#"{ "version": 4, "configurePresets": [
        { "name": "p", "cacheVariables": { "CMAKE_CXX_FLAGS": "-O1" } }
    ] }"#;
    let files = [
        ("xtask.toml", ""),
        ("CMakePresets.json", r#"{ "version": 4, "include": ["more.presets"] }"#),
        ("more.presets", included),
    ];
    let variant = resolve(&files, "cmake:p").unwrap();
    assert!(variant.packages[0].settings.options.contains_key("CMAKE_CXX_FLAGS"));
}

#[test]
fn a_manifest_named_like_a_built_in_is_not_listed_as_one() {
    let (_folder, manifest) = load(&[("<built-in>", "preset.mine = {}")]);
    let presets = manifest.definitions("preset");
    let is_built_in = |name| presets.iter().find(|preset| preset.name == name).unwrap().built_in;
    assert!(!is_built_in("mine"));
    assert!(is_built_in("asan"));
}
