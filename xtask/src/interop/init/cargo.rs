//! The files that make `cargo xtask` work in a repository.

use super::new_file::NewFile;
use crate::interop::install_source::{CRATE_NAME, InstallSource};
use camino::Utf8Path;

const PROFILE: &str = "\
# xtask must compile fast, yet hash and unpack at full speed.
[profile.dev]
debug = false
incremental = false
package = { sha2.opt-level = 3, flate2.opt-level = 2, lzma-rust2.opt-level = 2, \
ruzstd.opt-level = 2 }
";

const WORKSPACE: &str = r#"[workspace]
members = ["xtask"]
resolver = "3"
"#;

const PACKAGE: &str = r#"[package]
name = "xtask"
edition = "2024"
publish = false
"#;

const CONFIG_FOR_WORKSPACE: &str = r#"[alias]
xtask = "run --package xtask --"

[build]
target-dir = "build/.xtask/cargo"
"#;

const CONFIG_FOR_SEPARATE_CRATE: &str = r#"[alias]
xtask = "run --manifest-path xtask/Cargo.toml --"
"#;

const MAIN: &str = "\
fn main() -> std::process::ExitCode {
    cmake_xtask::main()
}
";

/// A workspace at the top lets the alias work from any folder. A repository with Rust of its own
/// keeps its Cargo.toml, and gets a separate crate instead.
pub fn files(root: &Utf8Path, source: &InstallSource) -> Vec<NewFile> {
    let workspace = format!("{WORKSPACE}\n{PROFILE}");
    let package =
        format!("{PACKAGE}\n[dependencies]\n{CRATE_NAME} = {}\n", source.dependency_spec());
    let has_own_rust = crate::files::read_lossy(&root.join("Cargo.toml"))
        .is_ok_and(|present| present != workspace);
    // Cargo reads only the older name where both exist.
    let config_file =
        if root.join(".cargo/config").exists() { ".cargo/config" } else { ".cargo/config.toml" };

    let mut files = if has_own_rust {
        vec![
            NewFile::new("xtask/Cargo.toml", format!("{package}\n[workspace]\n\n{PROFILE}")),
            NewFile::new("xtask/.gitignore", "/target\n"),
            NewFile::new(config_file, CONFIG_FOR_SEPARATE_CRATE),
        ]
    } else {
        vec![
            NewFile::new("Cargo.toml", workspace),
            NewFile::new("xtask/Cargo.toml", package),
            NewFile::new(config_file, CONFIG_FOR_WORKSPACE),
        ]
    };
    files.push(NewFile::new("xtask/src/main.rs", MAIN));
    files.push(NewFile::new("scripts/onboard.sh", include_str!("onboard.sh")));
    files
}
