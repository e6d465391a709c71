//! xtask.lock: the commit for each git ref, and the checksum for each archive that the manifest
//! doesn't pin.

use super::git;
use crate::{
    files,
    model::{Digest, Error, Origin, Provenance, Result, TextFile},
};
use camino::Utf8Path;
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, fmt};

pub const FILE_NAME: &str = "xtask.lock";
const FORMAT: u32 = 1;
const HEADER: &str = "# Written by xtask. Commit it; `xtask update` moves its pins.\n";
const HELP_IF_INVALID: &str =
    "mend it or restore it from version control; deleting it pins everything afresh";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pinned {
    Git { url: String, reference: String },
    Archive { from: String },
}

pub type LockFile = BTreeMap<Pinned, String>;

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    format: u32,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    git: Vec<GitPin>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    archive: Vec<ArchivePin>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct GitPin {
    url: String,
    #[serde(rename = "ref")]
    reference: String,
    commit: String,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ArchivePin {
    from: String,
    sha256: Digest,
}

pub fn read(root: &Utf8Path) -> Result<LockFile> {
    let file = root.join(FILE_NAME);
    if !file.exists() {
        return Ok(LockFile::new());
    }
    let text = fs_err::read_to_string(file)
        .map_err(|cause| Error::input(cause.to_string()).help("save it as UTF-8"))?;
    parse(&text)
}

fn parse(text: &str) -> Result<LockFile> {
    check_format(text)?;
    let document: Document = toml::from_str(text).map_err(|cause| invalid(text, &cause))?;
    let mut pins = LockFile::new();
    for GitPin { url, reference, commit } in document.git {
        if !git::is_commit(&commit) {
            let message =
                format!("{FILE_NAME} pins `{reference}` to `{commit}`, which is no commit");
            return Err(Error::input(message).help(HELP_IF_INVALID));
        }
        add_pin(&mut pins, Pinned::Git { url, reference }, commit.to_lowercase())?;
    }
    for ArchivePin { from, sha256 } in document.archive {
        add_pin(&mut pins, Pinned::Archive { from }, sha256.to_string())?;
    }
    Ok(pins)
}

/// The format is read by itself, since a later one may have keys that this one refuses.
fn check_format(text: &str) -> Result<()> {
    #[derive(Deserialize)]
    struct Head {
        format: u32,
    }
    let Head { format } = toml::from_str(text).map_err(|cause| invalid(text, &cause))?;
    if format != FORMAT {
        let message = format!("{FILE_NAME} has format {format}, and this xtask reads {FORMAT}");
        return Err(Error::input(message).help("upgrade xtask"));
    }
    Ok(())
}

fn invalid(text: &str, cause: &toml::de::Error) -> Error {
    let file = TextFile::new(FILE_NAME, text, Provenance::LockFile);
    let what =
        if text.contains("\n<<<<<<<") { "it holds a merge conflict" } else { cause.message() };
    Error::input(format!("{FILE_NAME} is invalid: {what}"))
        .at(&Origin { file, span: cause.span().unwrap_or(0..0) })
        .help(HELP_IF_INVALID)
}

/// A merge can leave the same pin twice, which does no harm.
fn add_pin(pins: &mut LockFile, key: Pinned, pin: String) -> Result<()> {
    if pins.get(&key).is_some_and(|other| *other != pin) {
        return Err(Error::input(format!("{FILE_NAME} has two pins for {key}")).help("keep one"));
    }
    pins.insert(key, pin);
    Ok(())
}

pub fn write(root: &Utf8Path, pins: LockFile) -> Result<()> {
    let mut document = Document { format: FORMAT, ..Document::default() };
    for (key, pin) in pins {
        match key {
            Pinned::Git { url, reference } => {
                document.git.push(GitPin { url, reference, commit: pin });
            }
            Pinned::Archive { from } => {
                let sha256 = Digest::try_from(pin).map_err(Error::failed)?;
                document.archive.push(ArchivePin { from, sha256 });
            }
        }
    }
    let text = toml::to_string(&document).map_err(|cause| Error::failed(cause.to_string()))?;
    files::rewrite(&root.join(FILE_NAME), &format!("{HEADER}{text}"))
}

impl fmt::Display for Pinned {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Git { url, reference } => write!(f, "`{reference}` of {url}"),
            Self::Archive { from } => f.write_str(from),
        }
    }
}
