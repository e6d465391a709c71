//! The files that make `cargo xtask` work in a repository.

use super::NewFile;
use camino::Utf8Path;

const NAME: &str = env!("CARGO_PKG_NAME");

/// Where this program came from, so that the repository can get the same.
pub enum Provenance {
    Registry,
    Git { url: String, commit: String },
    Folder(String),
}

impl Provenance {
    /// `cargo install` keeps a list beside bin/, with keys such as `cmake-xtask 0.1.0
    /// (git+URL#COMMIT)`.
    pub fn find() -> Self {
        let installed = || {
            let list: toml::Table = std::fs::read_to_string(
                std::env::current_exe().ok()?.parent()?.with_file_name(".crates.toml"),
            )
            .ok()?
            .parse()
            .ok()?;
            let row = list
                .get("v1")?
                .as_table()?
                .keys()
                .find(|row| row.starts_with(&format!("{NAME} ")))?;
            Some(row.split_once('(')?.1.strip_suffix(')')?.to_owned())
        };
        let built_in = env!("CARGO_MANIFEST_DIR");
        match installed() {
            Some(source) if source.starts_with("git+") => {
                let (url, commit) = source["git+".len()..].rsplit_once('#').unwrap_or_default();
                Self::Git {
                    url: without_login(url.split('?').next().unwrap_or(url)),
                    commit: commit.into(),
                }
            }
            Some(source) if !source.starts_with("path+") => Self::Registry,
            _ if Utf8Path::new(built_in).join("Cargo.toml").is_file()
                && !built_in.contains("/.cargo/") =>
            {
                Self::Folder(built_in.into())
            }
            _ => Self::Registry,
        }
    }

    pub fn install_command(&self) -> Option<Vec<String>> {
        let Self::Git { url, commit } = self else { return None };
        Some(
            ["cargo", "install", "--locked", "--git", url, "--rev", commit, NAME]
                .map(String::from)
                .into(),
        )
    }

    fn requirement(&self) -> String {
        let quoted = |text: &str| toml::Value::from(text).to_string();
        match self {
            Self::Registry => quoted(env!("CARGO_PKG_VERSION")),
            Self::Git { url, commit } => {
                format!("{{ git = {}, rev = {} }}", quoted(url), quoted(commit))
            }
            Self::Folder(folder) => format!("{{ path = {} }}", quoted(folder)),
        }
    }
}

/// A token in the URL must not be committed.
fn without_login(url: &str) -> String {
    match url.split_once("://") {
        Some((scheme @ ("http" | "https"), rest)) => {
            let host = rest
                .split('/')
                .next()
                .and_then(|authority| authority.rfind('@'))
                .map_or(0, |at| at + 1);
            format!("{scheme}://{}", &rest[host..])
        }
        _ => url.into(),
    }
}

const PROFILE: &str = "\
# xtask must compile fast, yet hash and unpack at full speed.
[profile.dev]
debug = false
incremental = false
package = { sha2.opt-level = 3, flate2.opt-level = 2, lzma-rust2.opt-level = 2, ruzstd.opt-level = 2 }
";

/// A workspace at the top lets the alias work from any folder. A repository with Rust of its own
/// keeps its Cargo.toml.
pub fn files(root: &Utf8Path, provenance: &Provenance) -> Vec<NewFile> {
    let workspace = format!("[workspace]\nmembers = [\"xtask\"]\nresolver = \"3\"\n\n{PROFILE}");
    let has_own_rust = crate::files::read_lossy(&root.join("Cargo.toml"))
        .is_ok_and(|present| present != workspace);
    let package = format!(
        "[package]\nname = \"xtask\"\nedition = \"2024\"\npublish = false\n\n[dependencies]\n{NAME} = {}\n",
        provenance.requirement()
    );
    // Cargo reads only the older name where both exist.
    let config_file =
        if root.join(".cargo/config").exists() { ".cargo/config" } else { ".cargo/config.toml" };
    let file = |name, text: String| NewFile { name, text };
    let mut files = if has_own_rust {
        vec![
            file("xtask/Cargo.toml", format!("{package}\n[workspace]\n\n{PROFILE}")),
            file("xtask/.gitignore", "/target\n".into()),
            file(
                config_file,
                "[alias]\nxtask = \"run --manifest-path xtask/Cargo.toml --\"\n".into(),
            ),
        ]
    } else {
        let config = "[alias]\nxtask = \"run --package xtask --\"\n\n[build]\ntarget-dir = \"build/.xtask/cargo\"\n";
        vec![
            file("Cargo.toml", workspace),
            file("xtask/Cargo.toml", package),
            file(config_file, config.into()),
        ]
    };
    files.push(file(
        "xtask/src/main.rs",
        "fn main() -> std::process::ExitCode {\n    cmake_xtask::main()\n}\n".into(),
    ));
    files.push(file("scripts/onboard.sh", include_str!("onboard.sh").into()));
    files
}
