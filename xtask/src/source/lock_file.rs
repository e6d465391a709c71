//! xtask.lock: the commit for each git ref, and the checksum for each archive that the manifest
//! doesn't pin. Format 2 adds the same for what FetchContent fetches.

use super::git;
use crate::{
    files,
    model::{Digest, Error, Origin, Provenance, Result, TextFile},
};
use camino::Utf8Path;
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, fmt};

pub const FILE_NAME: &str = "xtask.lock";
const FORMAT: u32 = 2;
/// A file with no pin of the newer kind keeps this format, which the first release can read too.
const FIRST_FORMAT: u32 = 1;
const HEADER: &str = "# Written by xtask. Commit it; `xtask update` moves its pins.\n";
const HELP_IF_INVALID: &str =
    "repair it or restore it from version control; deleting it pins everything afresh";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pinned {
    Git { url: String, reference: String },
    Archive { from: String },
    Content(ContentKey),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ContentKey {
    pub name: String,
    pub url: String,
    /// Only a git repository has this.
    pub reference: Option<String>,
    /// A download may be declared with a hash other than SHA-256.
    pub hash: Option<String>,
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
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    fetched: Vec<ContentPin>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ContentPin {
    name: String,
    url: String,
    #[serde(rename = "ref")]
    reference: Option<String>,
    hash: Option<String>,
    /// This is a commit, or a download's SHA-256 checksum.
    pin: String,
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
    let bytes = files::read_at_most(&file, files::WRITTEN_FILE_LIMIT)
        .map_err(|cause| Error::input(cause.to_string()).help(HELP_IF_INVALID))?;
    let text = String::from_utf8(bytes)
        .map_err(|_| Error::input(format!("{FILE_NAME} isn't UTF-8")).help("save it as UTF-8"))?;
    parse(&text)
}

fn parse(text: &str) -> Result<LockFile> {
    check_format(text)?;
    let document: Document = toml::from_str(text).map_err(|cause| invalid(text, &cause))?;
    let mut pins = LockFile::new();
    for GitPin { url, reference, commit } in document.git {
        check_is_hash(&reference, &commit, "commit")?;
        add_pin(&mut pins, Pinned::Git { url, reference }, commit.to_lowercase())?;
    }
    for ArchivePin { from, sha256 } in document.archive {
        add_pin(&mut pins, Pinned::Archive { from }, sha256.to_string())?;
    }
    for ContentPin { name, url, reference, hash, pin } in document.fetched {
        check_is_hash(&name, &pin, "commit or checksum")?;
        let key = Pinned::Content(ContentKey { name, url, reference, hash });
        add_pin(&mut pins, key, pin.to_lowercase())?;
    }
    Ok(pins)
}

fn check_is_hash(name: &str, pin: &str, kind: &str) -> Result<()> {
    if git::is_commit(pin) {
        return Ok(());
    }
    let message = format!("{FILE_NAME} pins `{name}` to `{pin}`, which is not a {kind}");
    Err(Error::input(message).help(HELP_IF_INVALID))
}

/// The format is read by itself, since a later one may have keys that this one refuses.
fn check_format(text: &str) -> Result<()> {
    #[derive(Deserialize)]
    struct Head {
        format: u32,
    }
    let Head { format } = toml::from_str(text).map_err(|cause| invalid(text, &cause))?;
    if !(FIRST_FORMAT..=FORMAT).contains(&format) {
        let message =
            format!("{FILE_NAME} has format {format}, and this xtask reads up to {FORMAT}");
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
    let mut document = Document { format: FIRST_FORMAT, ..Document::default() };
    for (key, pin) in pins {
        match key {
            Pinned::Git { url, reference } => {
                document.git.push(GitPin { url, reference, commit: pin });
            }
            Pinned::Archive { from } => {
                let sha256 = Digest::try_from(pin).map_err(Error::failed)?;
                document.archive.push(ArchivePin { from, sha256 });
            }
            Pinned::Content(ContentKey { name, url, reference, hash }) => {
                document.format = FORMAT;
                document.fetched.push(ContentPin { name, url, reference, hash, pin });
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
            Self::Content(ContentKey { url, reference: Some(reference), .. }) => {
                write!(f, "`{reference}` of {url}")
            }
            Self::Content(ContentKey { url, .. }) => f.write_str(url),
        }
    }
}
