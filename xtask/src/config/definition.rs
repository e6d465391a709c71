//! What `xtask list` shows of a preset, toolchain or matrix.

use crate::model::{Origin, Provenance};
use serde::Serialize;

#[derive(Serialize)]
pub struct Definition {
    pub name: String,
    pub description: String,
    pub file: String,
    pub line: Option<usize>,
    #[serde(rename = "built-in")]
    pub built_in: bool,
}

impl Definition {
    pub(super) fn new(name: &str, description: &str, origin: &Origin) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            file: origin.file.name.clone(),
            line: origin.line(),
            built_in: origin.provenance() == Provenance::BuiltIn,
        }
    }
}
