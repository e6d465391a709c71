//! Where this program was installed from, so that a repository and its CI can get the same one.

use camino::Utf8Path;

pub const CRATE_NAME: &str = env!("CARGO_PKG_NAME");
const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Debug, PartialEq, Eq)]
pub enum InstallSource {
    /// scripts/dist.sh built it, to be published in the folder at this URL.
    Release {
        url: String,
    },
    /// Cargo installed it from the registry with this index.
    Registry {
        index: String,
    },
    Git {
        url: String,
        commit: String,
    },
    Folder(String),
    Unknown,
}

impl InstallSource {
    pub fn find() -> Self {
        if let Some(url) = option_env!("XTASK_RELEASE_URL").filter(|url| !url.is_empty()) {
            return Self::Release { url: without_login(url.trim_end_matches('/')) };
        }
        match installed_source_id() {
            Some(id) if !id.starts_with("path+") => Self::from_source_id(&id),
            _ => Self::from_build_folder(env!("CARGO_MANIFEST_DIR")),
        }
    }

    /// Reads one of Cargo's source ids, such as `git+URL?branch=main#COMMIT`.
    fn from_source_id(id: &str) -> Self {
        let Some(location) = id.strip_prefix("git+") else {
            return Self::Registry { index: without_login(id.trim_start_matches("registry+")) };
        };
        let (url, commit) = location.rsplit_once('#').unwrap_or_default();
        let without_query = url.split('?').next().unwrap_or(url);
        Self::Git { url: without_login(without_query), commit: commit.into() }
    }

    /// A folder counts only if it is still there, and is not one of Cargo's own downloads.
    fn from_build_folder(folder: &str) -> Self {
        if Utf8Path::new(folder).join("Cargo.toml").is_file() && !folder.contains("/.cargo/") {
            Self::Folder(folder.into())
        } else {
            Self::Unknown
        }
    }

    /// Gives the command by which Cargo would install this same program on another machine.
    pub fn install_command(&self) -> Option<Vec<String>> {
        let source: [&str; 4] = match self {
            Self::Git { url, commit } => ["--git", url, "--rev", commit],
            Self::Registry { index } => ["--index", index, "--version", VERSION],
            Self::Release { .. } | Self::Folder(_) | Self::Unknown => return None,
        };
        let words = [&["cargo", "install", "--locked"][..], &source, &[CRATE_NAME]].concat();
        Some(words.into_iter().map(String::from).collect())
    }

    /// Gives the value for this crate in a Cargo.toml's `[dependencies]`. A bare version is given
    /// only if a registry is known to have it, since a stranger could take the name there.
    pub fn dependency_spec(&self) -> String {
        let quoted = |text: &str| toml::Value::from(text).to_string();
        match self {
            Self::Registry { .. } => quoted(VERSION),
            Self::Git { url, commit } => {
                format!("{{ git = {}, rev = {} }}", quoted(url), quoted(commit))
            }
            Self::Folder(folder) => format!("{{ path = {} }}", quoted(folder)),
            Self::Release { .. } | Self::Unknown => format!("{{ path = \"../../{CRATE_NAME}\" }}"),
        }
    }
}

/// `cargo install` keeps a list beside bin/, with keys such as `NAME VERSION (SOURCE_ID)`.
fn installed_source_id() -> Option<String> {
    let program = std::env::current_exe().ok()?;
    let list_file = program.parent()?.with_file_name(".crates.toml");
    let list: toml::Table = std::fs::read_to_string(list_file).ok()?.parse().ok()?;
    let installed = list.get("v1")?.as_table()?;
    let key = installed.keys().find(|key| key.starts_with(&format!("{CRATE_NAME} ")))?;
    let (_, id) = key.strip_suffix(')')?.split_once('(')?;
    Some(id.to_owned())
}

/// A token in the URL must not be committed.
fn without_login(url: &str) -> String {
    let Some((scheme @ ("http" | "https"), rest)) = url.split_once("://") else {
        return url.into();
    };
    let authority = rest.split('/').next().unwrap_or(rest);
    match authority.rfind('@') {
        Some(at) => format!("{scheme}://{}", &rest[at + 1..]),
        None => url.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_git_source_loses_its_login_and_its_branch() {
        let source =
            InstallSource::from_source_id("git+https://me:t@k@example.org/a@b?branch=main#abc");
        assert_eq!(source.dependency_spec(), r#"{ git = "https://example.org/a@b", rev = "abc" }"#);
    }

    #[test]
    fn an_ssh_url_keeps_its_user() {
        assert_eq!(without_login("ssh://git@example.org/x"), "ssh://git@example.org/x");
    }

    #[test]
    fn a_registrys_release_is_installed_from_that_registry() {
        let source = InstallSource::from_source_id("sparse+https://example.org/index/");
        let command = source.install_command().unwrap().join(" ");
        assert!(command.contains("--index sparse+https://example.org/index/ --version"));
    }

    #[test]
    fn a_program_of_unknown_origin_names_no_registry() {
        let source = InstallSource::from_build_folder("/gone");
        assert_eq!(source.install_command(), None);
        assert!(source.dependency_spec().starts_with("{ path = "));
    }
}
