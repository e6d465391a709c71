use super::{ending::Ending, global::Global};
use crate::{
    config::{Definition, Manifest},
    engine::default_variant,
    model::{Events, Result},
    report,
};
use serde::Serialize;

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
        let events = global.events();
        match &self.matrix {
            Some(name) if self.json => {
                global.print_json(Variants { variants: manifest.matrix(name)? })
            }
            Some(name) => global.print(manifest.matrix(name)?.join("\n")),
            None if self.json => global.print_json(document(&manifest, &events)?),
            None => global.print(text(&manifest, &events)),
        }
    }
}

fn text(manifest: &Manifest, events: Events) -> String {
    let presets = manifest.definitions("preset");
    let (built_in, own) = presets.into_iter().partition(|preset| preset.built_in);
    let sections: [(&str, Vec<Definition>); 5] = [
        ("Presets", own),
        ("CMake's presets", manifest.cmake_definitions(events)),
        ("Built-in presets", built_in),
        ("Toolchains", manifest.definitions("toolchain")),
        ("Matrices", manifest.definitions("matrix")),
    ];
    let mut paragraphs = Vec::new();
    for (title, definitions) in sections {
        let rows: Vec<_> =
            definitions.into_iter().map(|row| vec![row.name, row.description]).collect();
        if !rows.is_empty() {
            paragraphs.push(format!("{title}:\n{}", report::table(&rows, 0..0)));
        }
    }
    paragraphs.push(format!(
        "The default variant is `{}`. Join presets with `+`, as in `--preset clang+asan`.",
        default_variant(manifest)
    ));
    paragraphs.join("\n\n")
}

#[derive(Serialize)]
struct Variants {
    variants: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Document<'a> {
    default_preset: &'a str,
    presets: Vec<Definition>,
    cmake_presets: Vec<Definition>,
    toolchains: Vec<Definition>,
    matrices: Vec<Matrix>,
}

#[derive(Serialize)]
struct Matrix {
    #[serde(flatten)]
    definition: Definition,
    variants: Vec<String>,
}

pub fn document<'a>(manifest: &'a Manifest, events: Events) -> Result<Document<'a>> {
    let mut matrices = Vec::new();
    for definition in manifest.definitions("matrix") {
        matrices.push(Matrix { variants: manifest.matrix(&definition.name)?, definition });
    }
    Ok(Document {
        default_preset: manifest.default_variant(),
        presets: manifest.definitions("preset"),
        cmake_presets: manifest.cmake_definitions(events),
        toolchains: manifest.definitions("toolchain"),
        matrices,
    })
}
