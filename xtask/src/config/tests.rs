use super::{
    CompilerName, Machine, Manifest, Overrides, Settings,
    vocabulary::{self, Key, Shape},
};
use proptest::prelude::*;

struct NoCompiler;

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
    let matrix = vocabulary::MANIFEST.child("matrix").and_then(|matrices| matrices.child("")).unwrap();
    let keys = [vocabulary::MANIFEST, vocabulary::PACKAGE, vocabulary::PRESET, vocabulary::TOOLCHAIN, matrix]
        .into_iter()
        .flat_map(|shape| paths("", shape));
    let is_named = |path: &String| {
        ["`", "`["].iter().any(|start| ["`", ".NAME"].iter().any(|end| manual.contains(&format!("{start}{path}{end}"))))
    };
    assert_eq!(keys.map(|(path, _)| path).filter(|path| !is_named(path)).collect::<Vec<_>>(), [""; 0]);
}

fn line() -> impl Strategy<Value = String> {
    let keys: Vec<String> = paths("", vocabulary::PRESET).into_iter().map(|(path, _)| path).collect();
    let text = r#"(\$\{|\$\$\{|\}|vars\.v|prefix\.|env\.|:-|jobs|app|p|\+|=|é|10m|17|address|\.\.|/| ){0,6}"#;
    let value = prop_oneof![
        text.prop_map(|text| format!("'{text}'")),
        text.prop_map(|text| format!("['{text}']")),
        "true|-1|4\\.10|\\{\\}|\\[\\]|\\[\\{\\}\\]"
    ];
    (prop::sample::select(keys), value).prop_map(|(key, value)| format!("{key} = {value}\n"))
}

proptest! {
    #[test]
    fn any_preset_resolves_or_is_refused_with_a_cure(lines in prop::collection::vec(line(), 1..3), variant in "(p|v=é|v=\\$\\{vars.v\\}|cuda-|asan| |\\+){0,4}") {
        let text = format!("vars.v = '1'\n[project.app]\ngit = 'x'\n[preset.p]\n{}", lines.concat());
        let resolved = Manifest::from_text(&text).and_then(|manifest| manifest.resolve(&format!("p+{variant}"), &Overrides::default(), &NoCompiler));
        match resolved {
            Ok(variant) => assert!(variant.packages.len() == 1 && !variant.folder.contains('/')),
            Err(error) => assert!(error.help.is_some(), "{text}: {error}"),
        }
    }
}
