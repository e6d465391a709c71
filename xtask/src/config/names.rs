//! The rules for names: of the manifest's files, of what it defines, and of variants.

use super::choices::Section;
use crate::model::{Digest, Error, Result};
use camino::Utf8Path;

pub const FILE_NAME: &str = "xtask.toml";
pub const LOCAL_FILE_NAME: &str = "xtask.local.toml";

/// `for.projects` reaches every project.
pub const ALL_PROJECTS: &str = "projects";
/// `for.dependencies` reaches every dependency.
pub const ALL_DEPENDENCIES: &str = "dependencies";
/// No package can have these names. `install` is a folder beside the projects' build folders.
const RESERVED: [&str; 3] = [ALL_PROJECTS, ALL_DEPENDENCIES, "install"];

/// The variant of this name has no presets, unless the manifest defines one of the same name.
pub const DEFAULT_VARIANT: &str = "default";

pub const LONGEST_NAME: usize = 100;

fn is_name_character(c: char) -> bool {
    c.is_alphanumeric() || "-_.".contains(c)
}

/// Checks the name in `[section.name]`. Names become folders, so none may climb out of one.
pub fn check_name(section: Section, name: &str) -> Result<()> {
    // Only presets come in families, such as `cuda-*`.
    let stem = match section {
        Section::Preset => name.strip_suffix('*').unwrap_or(name),
        _ => name,
    };
    let is_valid = stem.starts_with(char::is_alphanumeric)
        && stem.chars().all(is_name_character)
        && name.len() <= LONGEST_NAME;
    if !is_valid {
        return Err(Error::input(format!("`{name}` can't be the name of a {section}")).help(
            "start with a letter or digit, and go on with up to 100 letters, digits, `-`, `_` \
             and `.`",
        ));
    }
    if matches!(section, Section::Project | Section::Dependency) && RESERVED.contains(&name) {
        let message = format!("`{name}` is a reserved name");
        return Err(Error::input(message).help("give the package another"));
    }
    Ok(())
}

/// Returns the folder's name, made fit to be a package's.
pub fn project_name(root: &Utf8Path) -> String {
    let name = root.file_name().unwrap_or_default().replace(|c| !is_name_character(c), "-");
    match name.trim_start_matches(['-', '.', '_']) {
        "" => "project".into(),
        name if RESERVED.contains(&name) => format!("{name}-project"),
        name => name.into(),
    }
}

/// Splits a variant's name, such as `clang+asan+kokkos=4.4.01`, into presets and assignments.
pub fn variant_parts(variant: &str) -> impl Iterator<Item = &str> {
    variant.split('+').map(str::trim).filter(|part| !part.is_empty())
}

/// Names a variant's build folder. Make, and projects' regexes, trip on most punctuation.
pub fn variant_folder(variant: &str) -> String {
    const LONGEST: usize = 120;
    let safe = |c: char| match c {
        '+' => '_',
        _ if c.is_alphanumeric() || c == '.' => c,
        _ => '-',
    };
    let name: String = variant.chars().map(safe).collect();
    if name.len() <= LONGEST {
        return name;
    }
    let start: String = name.chars().take(40).collect();
    format!("{start}-{}", Digest::of(variant).short())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_folder_gives_a_valid_project_name() {
        let names = ["/a/.my app", "/a/install", "/"].map(|root| project_name(root.into()));
        assert_eq!(names, ["my-app", "install-project", "project"]);
    }

    #[test]
    fn only_a_presets_name_may_end_in_a_star() {
        assert!(check_name(Section::Preset, "cuda-*").is_ok());
        assert!(check_name(Section::Toolchain, "cuda-*").is_err());
    }

    #[test]
    fn long_variants_that_start_alike_get_different_folders() {
        let start = "x".repeat(200);
        assert_ne!(variant_folder(&format!("{start}+a")), variant_folder(&format!("{start}+b")));
    }
}
