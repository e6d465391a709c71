//! A manifest's text and a variant's name go in, and packages come out.

use super::{
    Manifest, Overrides, Package, Variant,
    test_support::{NoCompiler, resolve},
};

fn package<'a>(variant: &'a Variant, name: &str) -> &'a Package {
    variant.packages.iter().find(|package| package.name == name).unwrap()
}

fn names(variant: &Variant) -> Vec<&str> {
    variant.packages.iter().map(|package| package.name.as_str()).collect()
}

/// Each layer appends its own name to `keyed-env`, which then shows the order of the layers.
const EVERY_LAYER: &str = r#"
keyed-env = ["top"]
project.app = { git = "x", needs = ["lib"], keyed-env = ["own"] }
dependency.lib = { git = "x", keyed-env = ["own"] }

[preset.p]
keyed-env = ["preset"]
options.X = "preset"
for.projects.keyed-env = ["for.projects"]
for.dependencies.keyed-env = ["for.dependencies"]
for.app.keyed-env = ["for.app"]
for.lib.keyed-env = ["for.lib"]
"#;

#[test]
fn a_preset_applies_over_a_projects_own_table() {
    let variant = resolve(EVERY_LAYER, "p").unwrap();
    let applied = &package(&variant, "app").settings.keyed_env;
    assert_eq!(applied, &["top", "own", "preset", "for.projects", "for.app"]);
}

#[test]
fn a_preset_applies_under_a_dependencys_own_table() {
    let variant = resolve(EVERY_LAYER, "p").unwrap();
    let applied = &package(&variant, "lib").settings.keyed_env;
    assert_eq!(applied, &["top", "preset", "for.dependencies", "own", "for.lib"]);
}

#[test]
fn a_define_beats_a_presets_option_and_neither_reaches_a_dependency() {
    let overrides = Overrides { defines: vec![("X".into(), "typed".into())], ..Default::default() };
    let manifest = Manifest::from_text(EVERY_LAYER).unwrap();
    let variant = manifest.resolve("p", &overrides, &NoCompiler).unwrap();
    assert_eq!(package(&variant, "app").settings.options["X"].value.literal(), Some("typed"));
    assert!(package(&variant, "lib").settings.options.is_empty());
}

#[test]
fn a_tool_is_built_as_release_without_the_variants_sanitizers() {
    let text = "project.app = { git = 'x', needs = ['cc'] }\n\
                dependency.cc = { git = 'x', tool = true }";
    let variant = resolve(text, "debug+asan").unwrap();
    let tool = &package(&variant, "cc").settings;
    assert_eq!(tool.build_type, "Release");
    assert!(tool.sanitizers.is_empty());
    assert!(!package(&variant, "app").settings.sanitizers.is_empty());
}

#[test]
fn a_project_that_needs_a_skipped_one_is_skipped_with_what_only_it_needs() {
    let text = r#"
        dependency.lib.git = "x"
        project.app = { git = "x", needs = ["lib", "base"] }
        project.base = { git = "x", when.preset = "debug" }
        project.other.git = "x"
    "#;
    assert_eq!(names(&resolve(text, "debug").unwrap()), ["lib", "base", "app", "other"]);
    assert_eq!(names(&resolve(text, "release").unwrap()), ["other"]);
}

fn reads_environment(setting: &str) -> bool {
    let text = format!(
        "vars.v = '${{env.X:-x}}'\n\
         toolchain.mine.env.A = '${{env.X:-x}}'\n\
         [project.app]\ngit = 'x'\n{setting}"
    );
    resolve(&text, "").unwrap().packages[0].reads_environment
}

#[test]
fn a_package_reads_the_environment_through_its_env_steps_or_wrapper() {
    assert!(reads_environment("env.A = '${env.PATH}'"));
    assert!(reads_environment("env.A = '${vars.v}'"));
    assert!(reads_environment("toolchain = 'mine'"));
    assert!(reads_environment("wrapper = ['nice', '${env.X:-x}']"));
    assert!(reads_environment("steps = [{ name = 's', after = 'build', run = ['${env.X:-x}'] }]"));
}

#[test]
fn escaped_text_and_other_settings_dont_count_as_reading_the_environment() {
    assert!(!reads_environment("env.A = '${root} $${env.PATH}'"));
    assert!(!reads_environment("options.A = '${env.PATH}'"));
    assert!(!reads_environment("test.env.A = '${env.PATH}'"));
}

#[track_caller]
fn assert_past_limit(presets: &str, cause: &str) {
    let error = resolve(&format!("project.app.git = 'x'\n{presets}"), "p0").unwrap_err();
    assert!(error.message.contains(cause), "{error}");
}

#[test]
fn presets_that_inherit_too_deep_are_refused() {
    let mut text = String::from("preset.p100 = {}\n");
    for number in 0..100 {
        text += &format!("preset.p{number}.inherits = ['p{}']\n", number + 1);
    }
    assert_past_limit(&text, "64 deep");
}

#[test]
fn variables_that_multiply_at_each_link_are_refused() {
    let mut text = String::from("preset.p0.env.X = '${vars.v0}'\nvars.v15 = 'x'\n");
    for number in 0..15 {
        let next = format!("${{vars.v{}}}", number + 1);
        text += &format!("vars.v{number} = '{}'\n", next.repeat(9));
    }
    assert_past_limit(&text, "without end");
}

#[test]
fn defaults_that_nest_too_deep_are_refused() {
    let value = "${env.UNSET_NAME:-".repeat(500) + &"}".repeat(500);
    assert_past_limit(&format!("preset.p0.env.X = '{value}'"), "16 deep");
}

#[test]
fn arrays_that_nest_too_deep_are_refused() {
    let value = "[".repeat(5_000) + &"]".repeat(5_000);
    assert_past_limit(&format!("preset.p0.options.X = {value}"), "invalid TOML");
}
