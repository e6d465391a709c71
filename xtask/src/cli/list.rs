use super::{Ending, Global, print, print_json};
use crate::{config::Definition, model::Result, report};
use serde_json::json;

/// List presets, toolchains and matrices
#[derive(clap::Args)]
pub struct List {
    /// List this matrix's variants instead
    #[arg(short, long, value_name = "NAME")]
    matrix: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl List {
    pub fn run(self, global: &Global) -> Result<Ending> {
        let manifest = global.workspace()?.manifest;
        if let Some(name) = &self.matrix {
            let variants = manifest.matrix(name)?;
            return if self.json {
                print_json(json!({ "variants": variants }))
            } else {
                print(variants.join("\n"))
            };
        }
        if self.json {
            return print_json(document(&manifest, &global.events())?);
        }
        let [presets, toolchains, matrices] =
            ["preset", "toolchain", "matrix"].map(|section| manifest.definitions(section));
        let cmake = manifest.cmake_definitions(&global.events());
        let (built_in, own): (Vec<_>, Vec<_>) =
            presets.into_iter().partition(|preset| preset.built_in);
        let sections = [
            ("Presets", own),
            ("CMake's presets", cmake),
            ("Built-in presets", built_in),
            ("Toolchains", toolchains),
            ("Matrices", matrices),
        ];
        let render = |(title, rows): &(&str, Vec<Definition>)| {
            let rows: Vec<_> =
                rows.iter().map(|row| vec![row.name.clone(), row.description.clone()]).collect();
            format!("{title}:\n{}\n\n", report::table(&rows, 0..0))
        };
        let text: String =
            sections.iter().filter(|(_, rows)| !rows.is_empty()).map(render).collect();
        print(format_args!(
            "{text}The default variant is `{}`. Join presets with `+`, as in `--preset clang+asan`.",
            manifest.default_variant()
        ))
    }
}

pub fn document(
    manifest: &crate::config::Manifest,
    events: crate::model::Events,
) -> Result<serde_json::Value> {
    let [presets, toolchains, matrices] =
        ["preset", "toolchain", "matrix"].map(|section| manifest.definitions(section));
    let cmake = manifest.cmake_definitions(events);
    let with_variants = |matrix: &Definition| {
        let mut row = json!(matrix);
        row["variants"] = manifest.matrix(&matrix.name)?.into();
        Ok(row)
    };
    let matrices = matrices.iter().map(with_variants).collect::<Result<Vec<_>>>()?;
    Ok(
        json!({ "default-preset": manifest.default_variant(), "presets": presets, "cmake-presets": cmake, "toolchains": toolchains, "matrices": matrices }),
    )
}
