//! Finding the manifest's files on disk, and parsing them.

use super::{
    names::{FILE_NAME, LOCAL_FILE_NAME},
    parse::parse,
    tree::Node,
};
use crate::{
    files,
    model::{Error, Provenance, Result},
};
use camino::{Utf8Path, Utf8PathBuf};
use std::io;

const MAX_FILE_SIZE: u64 = 4 << 20;

pub struct ManifestFiles {
    pub root: Utf8PathBuf,
    /// A plain CMake project has no manifest.
    manifest: Option<Utf8PathBuf>,
}

impl ManifestFiles {
    /// Finds the manifest that is named, or the nearest at or above `cwd`, or failing that a plain
    /// CMake project.
    pub fn find(named: Option<&Utf8Path>, cwd: &Utf8Path) -> Result<Self> {
        let manifest = match named.map(|typed| files::user_path(cwd, typed.as_str())) {
            Some(folder) if folder.is_dir() => Some(folder.join(FILE_NAME)),
            Some(file) => Some(file),
            None => cwd.ancestors().map(|folder| folder.join(FILE_NAME)).find(|file| file.exists()),
        };
        let root = match manifest.as_deref().and_then(Utf8Path::parent) {
            Some(folder) => files::real_path(folder),
            None => plain_project_root(cwd)?.into(),
        };
        Ok(Self { root, manifest })
    }

    /// Returns the manifest's path below the root, in which links are resolved.
    pub fn manifest(&self) -> Option<Utf8PathBuf> {
        Some(self.root.join(self.manifest.as_deref()?.file_name()?))
    }

    /// Parses the manifest, and the files in presets/ and toolchains/.
    pub fn parse_shared(&self) -> Result<Vec<Node>> {
        // Without a manifest, a folder named presets/ is the project's own affair.
        let Some(manifest) = &self.manifest else { return Ok(Vec::new()) };
        let mut parsed = vec![self.parse(manifest, Provenance::Manifest)?];
        for folder in ["presets", "toolchains"] {
            for file in files::children(&self.root.join(folder)) {
                if file.extension() == Some("toml") && !is_hidden(&file) {
                    parsed.push(self.parse(&file, Provenance::Manifest).map_err(say_why_read)?);
                }
            }
        }
        Ok(parsed)
    }

    pub fn parse_local(&self) -> Result<Option<Node>> {
        let file = self.root.join(LOCAL_FILE_NAME);
        if !file.exists() {
            return Ok(None);
        }
        // A file that is named as the manifest is that and no more, whatever it is called.
        if self.manifest.as_deref().map(files::real_path) == Some(files::real_path(&file)) {
            return Ok(None);
        }
        Ok(Some(self.parse(&file, Provenance::LocalFile)?))
    }

    fn parse(&self, file: &Utf8Path, provenance: Provenance) -> Result<Node> {
        let name = file.strip_prefix(&self.root).unwrap_or(file).as_str();
        if file.metadata().is_ok_and(|metadata| metadata.len() > MAX_FILE_SIZE) {
            return Err(Error::input(format!("{name} is larger than 4 MiB"))
                .help("split its presets into presets/*.toml"));
        }
        let text = fs_err::read_to_string(file).map_err(unreadable)?;
        parse(name, &text, provenance)
    }
}

fn is_hidden(path: &Utf8Path) -> bool {
    path.file_name().is_some_and(|name| name.starts_with('.'))
}

fn unreadable(cause: io::Error) -> Error {
    let help = if cause.kind() == io::ErrorKind::NotFound {
        "check its name; to write a first one, run `xtask init` in the project, with no \
         `--manifest`"
    } else {
        "it must be a readable TOML file, saved as UTF-8"
    };
    Error::input(cause.to_string()).help(help)
}

/// The file may belong to the project, and not be meant for this tool at all.
fn say_why_read(error: Error) -> Error {
    let help = format!(
        "{}\nevery .toml file in presets/ and toolchains/ is part of the manifest",
        error.help.as_deref().unwrap_or_default()
    );
    error.help(help)
}

/// From a subfolder, the CMakeLists.txt to start at is the nearest that can stand alone.
fn plain_project_root(cwd: &Utf8Path) -> Result<&Utf8Path> {
    let mut root = cwd.ancestors().find(|folder| is_standalone_project(folder));
    if root.is_none() {
        root = cwd.ancestors().find(|folder| read_cmake_lists(folder).is_some());
    }
    refuse_manifest_in_other_case(root.unwrap_or(cwd))?;
    root.ok_or_else(|| {
        Error::input(format!("there is no {FILE_NAME} or CMakeLists.txt in {cwd} or above it"))
            .help("run this inside a CMake project, or name a manifest with `--manifest FILE`")
    })
}

fn read_cmake_lists(folder: &Utf8Path) -> Option<String> {
    files::read_lossy(&folder.join("CMakeLists.txt")).ok()
}

fn is_standalone_project(folder: &Utf8Path) -> bool {
    read_cmake_lists(folder)
        .is_some_and(|text| text.to_lowercase().contains("cmake_minimum_required"))
}

/// On macOS such a file would have been found, so to ignore it here would be a surprise.
fn refuse_manifest_in_other_case(folder: &Utf8Path) -> Result<()> {
    for file in files::children(folder) {
        if file.file_name().is_some_and(|name| name.eq_ignore_ascii_case(FILE_NAME)) {
            return Err(Error::input(format!("{file} isn't taken for the manifest"))
                .help(format!("make it a file named {FILE_NAME}, in lower case")));
        }
    }
    Ok(())
}
