//! Where this program was installed from, so that a repository and its CI can get the same one.

use camino::Utf8Path;

pub const CRATE_NAME: &str = env!("CARGO_PKG_NAME");

#[derive(Debug, PartialEq, Eq)]
pub enum InstallSource {
    Registry,
    Git { url: String, commit: String },
    Folder(String),
}

impl InstallSource {
    pub fn find() -> Self {
        match installed_source_id() {
            Some(id) if !id.starts_with("path+") => Self::from_source_id(&id),
            _ => Self::from_build_folder(env!("CARGO_MANIFEST_DIR")),
        }
    }

    /// Reads one of Cargo's source ids, such as `git+URL?branch=main#COMMIT`.
    fn from_source_id(id: &str) -> Self {
        let Some(location) = id.strip_prefix("git+") else { return Self::Registry };
        let (url, commit) = location.rsplit_once('#').unwrap_or_default();
        let without_query = url.split('?').next().unwrap_or(url);
        Self::Git { url: without_login(without_query), commit: commit.into() }
    }

    /// A folder counts only if it is still there, and is not one of Cargo's own downloads.
    fn from_build_folder(folder: &str) -> Self {
        if Utf8Path::new(folder).join("Cargo.toml").is_file() && !folder.contains("/.cargo/") {
            Self::Folder(folder.into())
        } else {
            Self::Registry
        }
    }

    /// Gives a value for `ci.install`, where the default wouldn't install this same program.
    pub fn install_command(&self) -> Option<Vec<String>> {
        let Self::Git { url, commit } = self else { return None };
        let words = ["cargo", "install", "--locked", "--git", url, "--rev", commit, CRATE_NAME];
        Some(words.map(String::from).into())
    }

    /// Gives the value for this crate in a Cargo.toml's `[dependencies]`.
    pub fn dependency_spec(&self) -> String {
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
    fn a_registrys_release_needs_no_install_command() {
        let source = InstallSource::from_source_id("registry+https://example.org/index");
        assert_eq!(source, InstallSource::Registry);
        assert_eq!(source.install_command(), None);
    }
}
