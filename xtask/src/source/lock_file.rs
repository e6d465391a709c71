//! xtask.lock: the commit for each git ref, and the checksum for each archive that the manifest
//! doesn't pin.

use crate::{
    files,
    model::{Digest, Error, Origin, Provenance, Result, TextFile},
};
use camino::Utf8Path;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

pub const FILE_NAME: &str = "xtask.lock";
const FORMAT: u32 = 1;
const HEADER: &str = "# Written by xtask. Commit it; `xtask update` moves its pins.\n";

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
    const CURE: &str =
        "mend it or restore it from version control; deleting it pins everything afresh";
    let invalid = |cause: toml::de::Error| {
        let file = TextFile::new(FILE_NAME, text, Provenance::LockFile);
        let what =
            if text.contains("\n<<<<<<<") { "it holds a merge conflict" } else { cause.message() };
        Error::input(format!("{FILE_NAME} is invalid: {what}"))
            .at(&Origin { file, span: cause.span().unwrap_or(0..0) })
            .help(CURE)
    };
    #[derive(Deserialize)]
    struct Head {
        format: u32,
    }
    let format = toml::from_str::<Head>(text).map_err(invalid)?.format;
    if format != FORMAT {
        return Err(Error::input(format!(
            "{FILE_NAME} has format {format}, and this xtask reads {FORMAT}"
        ))
        .help("upgrade xtask"));
    }
    let document: Document = toml::from_str(text).map_err(invalid)?;
    if let Some(pin) = document.git.iter().find(|pin| !super::git::is_commit(&pin.commit)) {
        return Err(Error::input(format!(
            "{FILE_NAME} pins `{}` to `{}`, which is no commit",
            pin.reference, pin.commit
        ))
        .help(CURE));
    }
    let commits = document.git.into_iter().map(|pin| {
        (Pinned::Git { url: pin.url, reference: pin.reference }, pin.commit.to_lowercase())
    });
    let archives = document
        .archive
        .into_iter()
        .map(|pin| (Pinned::Archive { from: pin.from }, pin.sha256.to_string()));
    let mut pins = LockFile::new();
    for (pinned, pin) in commits.chain(archives) {
        if pins.insert(pinned.clone(), pin.clone()).is_some_and(|other| other != pin) {
            return Err(
                Error::input(format!("{FILE_NAME} has two pins for {pinned}")).help("keep one")
            );
        }
    }
    Ok(pins)
}

pub fn write(root: &Utf8Path, pins: LockFile) -> Result<()> {
    let mut document = Document { format: FORMAT, ..Document::default() };
    for (pinned, pin) in pins {
        match pinned {
            Pinned::Git { url, reference } => {
                document.git.push(GitPin { url, reference, commit: pin })
            }
            Pinned::Archive { from } => document
                .archive
                .push(ArchivePin { from, sha256: pin.try_into().map_err(Error::failed)? }),
        }
    }
    let text = toml::to_string(&document).map_err(|cause| Error::failed(cause.to_string()))?;
    files::rewrite(&root.join(FILE_NAME), &format!("{HEADER}{text}"))
}

impl std::fmt::Display for Pinned {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Git { url, reference } => write!(f, "`{reference}` of {url}"),
            Self::Archive { from } => f.write_str(from),
        }
    }
}
