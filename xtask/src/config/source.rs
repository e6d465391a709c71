//! Where a package's source comes from: `git`, `url`, `fetch-command` or `path`, and their
//! companions.

use super::{choices::SourceKind, merge::source_kinds, reader::Reader, view::View};
use crate::{
    files,
    model::{
        Digest, Error, Location, Repository, Result, Role, Slot, Source, Template, Unpacking, Word,
    },
};
use camino::Utf8PathBuf;

/// The reader stands on the package's merged table.
pub fn read_source(role: Role, reader: Reader) -> Result<Source> {
    let package = reader.view;
    let kind = source_kinds(package.node).next();
    let kind_origin = kind.and_then(|kind| package.origin_of(&kind.to_string()));

    // A user who replaces a source, with `--source` or in the local file, can't help it that
    // shared presets still set the keys of the old one.
    let is_replaced = kind_origin.is_some_and(|origin| origin.provenance().is_users_own());
    if !is_replaced {
        refuse_stray_companions(package, kind)?;
    }

    let location = read_location(role, reader)?;
    let mut subdir = reader.one("subdir", subdir)?.unwrap_or_default();
    if is_replaced
        && let Location::Path(folder) = &location
        && !folder.join(&subdir).is_dir()
    {
        // `--source` may name the folder to build itself.
        subdir.clear();
    }

    let patches: Vec<Utf8PathBuf> = reader.many("patches", patch)?;
    let is_built_in_place = role == Role::Project && matches!(location, Location::Path(_));
    if is_built_in_place && !patches.is_empty() {
        let message = "a project in a local directory is built where it is, and can't be patched";
        return Err(Error::input(message)
            .at(package.origin_of("patches"))
            .help("edit its files, or make it a dependency"));
    }

    // A failed fetch points at the most exact thing that the manifest says of the source.
    let origin = package
        .origin_of("sha256")
        .or(package.origin_of("ref"))
        .or(kind_origin)
        .unwrap_or(package.origin());
    Ok(Source { location, patches, subdir, origin: origin.clone() })
}

/// Refuses a key, such as `ref`, that belongs to another kind of source than the package has.
fn refuse_stray_companions(package: View, kind: Option<SourceKind>) -> Result<()> {
    let allowed = kind.map(SourceKind::companions).unwrap_or_default();
    for other in SourceKind::ALL {
        for key in other.companions() {
            if package.has(key) && !allowed.contains(key) {
                let message =
                    format!("`{key}` goes with `{other}`, which this package doesn't have");
                return Err(Error::input(message).at(package.origin_of(key)).help("remove it"));
            }
        }
    }
    Ok(())
}

fn read_location(role: Role, reader: Reader) -> Result<Location> {
    let sha256 = reader.one("sha256", checksum)?;
    if let Some(url) = reader.one("git", url)? {
        let has_history = reader.flag("history") == Some(true);
        return Ok(Location::Git {
            url,
            reference: reader.one("ref", git_reference)?.unwrap_or_else(|| "HEAD".into()),
            submodules: reader.flag("submodules").unwrap_or(false),
            lfs: reader.flag("lfs").unwrap_or(false),
            repository: if has_history { Repository::Whole } else { Repository::Dropped },
            lock: reader.flag("lock").unwrap_or(true),
        });
    }
    if let Some(url) = reader.one("url", url)? {
        return Ok(Location::Url { url, sha256, unpacking: Unpacking::Usual });
    }
    if let Some(argv) = reader.one("fetch-command", fetch_command)? {
        return Ok(Location::Command { argv, sha256 });
    }
    if let Some(folder) = reader.one("path", Reader::path)? {
        return Ok(Location::Path(files::real_path(&folder)));
    }
    match role {
        Role::Project => Ok(Location::Path(reader.scope.root.into())),
        Role::Dependency => Err(Error::input("this dependency has no source")
            .help("give it one of `git`, `url`, `fetch-command` and `path`")),
    }
}

fn checksum(value: Reader) -> Result<Digest> {
    let text = value.text()?.trim().to_owned();
    Digest::try_from(text).map_err(|cause| Error::input(cause).help("`sha256sum FILE` prints it"))
}

fn url(value: Reader) -> Result<String> {
    let text = value.text()?;
    if text.is_empty() || text.starts_with('-') {
        return Err(Error::input(format!("`{text}` is not a URL"))
            .help("write one such as \"https://example.org/project.git\""));
    }
    Ok(text)
}

fn git_reference(value: Reader) -> Result<String> {
    let text = value.text()?;
    if text.is_empty() || text.starts_with(['-', '+']) || text.contains([' ', ':', '*']) {
        return Err(Error::input(format!("`{text}` is not a git ref"))
            .help("name one tag, branch or commit"));
    }
    Ok(text)
}

fn fetch_command(value: Reader) -> Result<Vec<Template>> {
    let argv = value.items(Reader::expanded)?;
    let slots: Vec<&Slot> = argv.iter().flat_map(Template::slots).collect();
    if slots.is_empty() || slots.iter().any(|slot| **slot != Slot::Out) {
        return Err(Error::input(
            "a `fetch-command` must use `${out}`, and no package's directory",
        )
        .help("pass `${out}` as the archive to write"));
    }
    Ok(argv)
}

fn subdir(value: Reader) -> Result<Utf8PathBuf> {
    let path = Utf8PathBuf::from(value.text()?);
    if !files::stays_inside(&path) {
        return Err(Error::input(format!("`{path}` is not inside the source"))
            .help("write a relative path without `..`"));
    }
    Ok(files::normalize(&path))
}

fn patch(value: Reader) -> Result<Utf8PathBuf> {
    let file = value.path()?;
    if !file.is_file() {
        return Err(Error::input(format!("there is no patch at {file}"))
            .help("paths start at the manifest's directory"));
    }
    Ok(file)
}
