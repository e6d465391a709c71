use super::{
    CompilerName, Machine, Manifest, Overrides, Settings, Variant,
    vocabulary::{self, Key, Shape},
};
use crate::model::{Error, ErrorKind, Result};
use proptest::prelude::*;

pub struct NoCompiler;

impl Machine for NoCompiler {
    fn cxx_compiler(&self, _: &Settings) -> Option<CompilerName> {
        None
    }
}

/// Every key below a shape, by its dotted path.
fn paths(prefix: &str, shape: Shape) -> Vec<(String, &'static Key)> {
    let below = |key: &'static Key| {
        let path = format!("{prefix}{}", key.name);
        match key.shape {
            Shape::Table(_) if !matches!(path.as_str(), "when" | "unless" | "test.container") => {
                paths(&format!("{path}."), key.shape)
            }
            _ => vec![(path, key)],
        }
    };
    shape.keys().flat_map(below).collect()
}

#[test]
fn the_manual_names_every_key() {
    let pages = [
        include_str!("../../../docs/manifest.md"),
        include_str!("../../../docs/ci.md"),
        include_str!("../../../docs/clusters.md"),
    ];
    let manual = pages.concat();
    let matrix =
        vocabulary::MANIFEST.child("matrix").and_then(|matrices| matrices.child("")).unwrap();
    let keys = [
        vocabulary::MANIFEST,
        vocabulary::PACKAGE,
        vocabulary::PRESET,
        vocabulary::TOOLCHAIN,
        matrix,
    ]
    .into_iter()
    .flat_map(|shape| paths("", shape));
    let is_named = |path: &String| {
        ["`", "`["].iter().any(|start| {
            ["`", ".NAME"].iter().any(|end| manual.contains(&format!("{start}{path}{end}")))
        })
    };
    assert_eq!(
        keys.map(|(path, _)| path).filter(|path| !is_named(path)).collect::<Vec<_>>(),
        [""; 0]
    );
}

fn line() -> impl Strategy<Value = String> {
    let keys: Vec<String> =
        paths("", vocabulary::PRESET).into_iter().map(|(path, _)| path).collect();
    let text = r#"(\$\{|\$\$\{|\}|vars\.v|prefix\.|env\.|:-|jobs|app|p|\+|=|é|10m|17|address|\.\.|/| ){0,6}"#;
    let value = prop_oneof![
        text.prop_map(|text| format!("'{text}'")),
        text.prop_map(|text| format!("['{text}']")),
        "true|-1|4\\.10|\\{\\}|\\[\\]|\\[\\{\\}\\]"
    ];
    (prop::sample::select(keys), value).prop_map(|(key, value)| format!("{key} = {value}\n"))
}

/// Damages a real manifest: bytes go, come or change places.
fn mutated_manifest() -> impl Strategy<Value = String> {
    let whole = include_str!("../../../examples/pipelines/unified-runtime.toml");
    let edit = (0..whole.len(), 0..30usize, r#"[\[\]{}="'.,#$+*:é\n\\a1-]{0,3}"#);
    prop::collection::vec(edit, 1..4).prop_map(move |edits| {
        let mut bytes = whole.as_bytes().to_vec();
        for (start, length, new) in edits {
            let start = start.min(bytes.len());
            bytes.splice(start..(start + length % 4 * length / 8).min(bytes.len()), new.bytes());
        }
        String::from_utf8_lossy(&bytes).into_owned()
    })
}

fn resolve(text: &str, variant: &str) -> Result<Variant> {
    Manifest::from_text(text)?.resolve(variant, &Overrides::default(), &NoCompiler)
}

#[track_caller]
fn assert_has_cure(error: &Error) {
    let is_placed_right =
        error.origin.as_ref().is_none_or(|origin| origin.span.start <= origin.file.text.len());
    assert!(error.help.is_some() && error.kind == ErrorKind::Input && is_placed_right, "{error:?}");
}

proptest! {
    #![proptest_config(crate::model::seeded())]

    #[test]
    fn any_preset_resolves_or_is_refused_with_a_cure(lines in prop::collection::vec(line(), 1..3), variant in "(p|v=é|v=\\$\\{vars.v\\}|cuda-|asan| |\\+){0,4}") {
        match resolve(&format!("vars.v = '1'\n[project.app]\ngit = 'x'\n[preset.p]\n{}", lines.concat()), &format!("p+{variant}")) {
            Ok(variant) => assert!(variant.packages.len() == 1 && !variant.folder.contains('/')),
            Err(error) => assert_has_cure(&error),
        }
    }

    #[test]
    fn a_damaged_manifest_is_read_or_refused_with_a_cure(text in mutated_manifest()) {
        match Manifest::from_text(&text).and_then(|manifest| manifest.ci().and(manifest.matrix("ubuntu"))) {
            Ok(variants) => assert!(!variants.is_empty()),
            Err(error) => assert_has_cure(&error),
        }
    }

    #[test]
    fn any_variant_gets_a_folder_of_its_own_below_the_build_folder(value in "[^+\\x00]{0,200}") {
        let variant = resolve("vars.v = ''\n[project.app]\ngit = 'x'", &format!("asan+v={value}")).unwrap();
        assert!(variant.folder.starts_with("asan_v-") && !variant.folder.contains('/') && variant.folder.len() <= 255);
    }

    #[test]
    fn escaped_text_comes_through_substitution_unchanged(text in "[$\\{\\}a.:é -]{0,12}") {
        prop_assume!(!text.contains("$${"));
        let variant = resolve(&format!("[project.app]\ngit = 'x'\noptions.X = '{}'", text.replace("${", "$${")), "").unwrap();
        assert_eq!(variant.packages[0].settings.options["X"].value.literal(), Some(text.as_str()));
    }
}

#[test]
fn what_lies_past_a_limit_is_refused() {
    let chain =
        |length: usize, link: &dyn Fn(usize) -> String| (0..length).map(link).collect::<String>();
    let cases = [
        (
            chain(100, &|n| format!("preset.p{n}.inherits = ['p{}']\n", n + 1))
                + "preset.p100 = {}",
            "64 deep",
        ),
        (
            chain(15, &|n| {
                format!("vars.v{n} = '{}'\n", format!("${{vars.v{}}}", n + 1).repeat(9))
            }) + "vars.v15 = 'x'\npreset.p0.env.X = '${vars.v0}'",
            "without end",
        ),
        (
            format!("preset.p0.env.X = '{}{}'", "${env.UNSET_NAME:-".repeat(500), "}".repeat(500)),
            "16 deep",
        ),
        (
            format!("preset.p0.options.X = {}{}", "[".repeat(5_000), "]".repeat(5_000)),
            "invalid TOML",
        ),
    ];
    for (text, cause) in cases {
        let error = resolve(&format!("project.app.git = 'x'\n{text}"), "p0").unwrap_err();
        assert!(error.message.contains(cause), "{error}");
    }
}
