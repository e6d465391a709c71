//! Whatever a manifest holds, it is read or refused with a cure, and never causes a panic.

use super::{
    Manifest,
    test_support::{dotted_keys, resolve},
    vocabulary::PRESET,
};
use crate::model::{Error, ErrorKind};
use proptest::prelude::*;

/// Gives any key of a preset a value that may or may not suit it.
fn line() -> impl Strategy<Value = String> {
    let keys: Vec<String> = dotted_keys(PRESET).into_iter().map(|(path, _)| path).collect();
    let text = concat!(
        r"(\$\{|\$\$\{|\}|vars\.v|prefix\.|env\.|:-|jobs|app|p",
        r"|\+|=|é|10m|17|address|\.\.|/| ){0,6}",
    );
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

#[track_caller]
fn assert_has_cure(error: &Error) {
    let is_placed_right =
        error.origin.as_ref().is_none_or(|origin| origin.span.start <= origin.file.text.len());
    assert!(error.help.is_some() && error.kind == ErrorKind::Input && is_placed_right, "{error:?}");
}

proptest! {
    #![proptest_config(crate::model::seeded())]

    #[test]
    fn any_preset_resolves_or_is_refused_with_a_cure(
        lines in prop::collection::vec(line(), 1..3),
        variant in "(p|v=é|v=\\$\\{vars.v\\}|cuda-|asan| |\\+){0,4}",
    ) {
        let text = format!("vars.v = '1'\nproject.app.git = 'x'\n[preset.p]\n{}", lines.concat());
        match resolve(&text, &format!("p+{variant}")) {
            Ok(variant) => assert!(variant.packages.len() == 1 && !variant.folder.contains('/')),
            Err(error) => assert_has_cure(&error),
        }
    }

    #[test]
    fn a_damaged_manifest_is_read_or_refused_with_a_cure(text in mutated_manifest()) {
        let variants = Manifest::from_text(&text).and_then(|manifest| {
            manifest.ci(None)?;
            manifest.matrix("ubuntu")
        });
        match variants {
            Ok(variants) => assert!(!variants.is_empty()),
            Err(error) => assert_has_cure(&error),
        }
    }

    #[test]
    fn any_variant_gets_a_folder_of_its_own_below_the_build_folder(value in "[^+\\x00]{0,200}") {
        let text = "vars.v = ''\n[project.app]\ngit = 'x'";
        let folder = resolve(text, &format!("asan+v={value}")).unwrap().folder;
        assert!(folder.starts_with("asan_v-") && !folder.contains('/') && folder.len() <= 255);
    }

    #[test]
    fn escaped_text_comes_through_substitution_unchanged(text in "[$\\{\\}a.:é -]{0,12}") {
        prop_assume!(!text.contains("$${"));
        let escaped = text.replace("${", "$${");
        let manifest = format!("[project.app]\ngit = 'x'\noptions.X = '{escaped}'");
        let variant = resolve(&manifest, "").unwrap();
        assert_eq!(variant.packages[0].settings.options["X"].value.literal(), Some(text.as_str()));
    }
}
