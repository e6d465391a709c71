//! Lists presets/ and toolchains/ for embedding, so that a new built-in is one new file.

use std::{env, error::Error, fs, path::Path};

fn main() -> Result<(), Box<dyn Error>> {
    let mut rows = Vec::new();
    for folder in ["presets", "toolchains"] {
        println!("cargo::rerun-if-changed={folder}");
        for entry in fs::read_dir(folder)? {
            let name = format!("{folder}/{}", entry?.file_name().to_string_lossy());
            if name.ends_with(".toml") {
                rows.push(format!("({name:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {name:?}))),"));
            }
        }
    }
    rows.sort();
    fs::write(
        Path::new(&env::var("OUT_DIR")?).join("built_ins.rs"),
        format!("&[{}]", rows.join("\n")),
    )?;
    Ok(())
}
