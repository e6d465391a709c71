//! One of CMake's preset files, as types.

use crate::model::{Error, Origin, Provenance, Result, TextFile};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Deserializer, de::DeserializeOwned};
use serde_json::Value;
use std::{collections::BTreeMap, sync::Arc};

/// This key under `vendor` marks a preset that this tool exported.
pub const VENDOR: &str = "cmake-xtask";
const MAX_FILE_SIZE: u64 = 16 << 20;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Document {
    pub version: u32,
    #[serde(default)]
    pub include: Vec<String>,
    #[serde(default)]
    pub configure_presets: Vec<Fields>,
    #[serde(default)]
    pub build_presets: Vec<Named>,
    #[serde(default)]
    pub test_presets: Vec<Fields>,
}

/// Of a build preset, only the name matters here.
#[derive(Deserialize)]
pub struct Named {
    pub name: String,
    #[serde(default)]
    vendor: Value,
}

/// The fields of a configure preset or a test preset.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Fields {
    pub name: String,
    pub hidden: bool,
    inherits: Value,
    pub display_name: String,
    pub description: String,
    pub generator: String,
    /// Only a test preset has this.
    pub configure_preset: String,
    pub inherit_configure_environment: Option<bool>,
    pub toolchain_file: String,
    pub binary_dir: String,
    pub cache_variables: BTreeMap<String, Value>,
    pub environment: BTreeMap<String, Option<String>>,
    /// A `null` that is written isn't replaced by a parent's condition, as an absent one is.
    #[serde(deserialize_with = "keep_null")]
    pub condition: Option<Value>,
    vendor: Value,
}

fn keep_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

#[derive(Clone)]
pub struct Preset {
    pub fields: Fields,
    /// The file that defines the preset lies in this folder.
    pub folder: Utf8PathBuf,
    pub origin: Origin,
}

impl Named {
    pub fn is_exported(&self) -> bool {
        self.vendor.get(VENDOR).is_some()
    }
}

impl Fields {
    pub fn is_exported(&self) -> bool {
        self.vendor.get(VENDOR).is_some()
    }

    /// `inherits` is one name, or a list of them.
    pub fn parents(&self) -> Vec<&str> {
        match &self.inherits {
            Value::String(name) => vec![name],
            Value::Array(names) => names.iter().filter_map(Value::as_str).collect(),
            _ => Vec::new(),
        }
    }

    /// Returns the environment variables that aren't `null`.
    pub fn variables_set(&self) -> impl Iterator<Item = (&String, &String)> {
        self.environment.iter().filter_map(|(name, value)| Some((name, value.as_ref()?)))
    }

    /// Expands `${fileDir}` now, so that it means this folder whoever inherits the value.
    pub fn expand_file_dir(&mut self, folder: &Utf8Path) {
        let folder = folder.as_str().replace('$', "${dollar}");
        let mut texts = vec![&mut self.toolchain_file, &mut self.binary_dir];
        texts.extend(self.environment.values_mut().flatten());
        for value in self.cache_variables.values_mut().chain(&mut self.condition) {
            texts.extend(strings_in(value));
        }
        for text in texts {
            *text = text.replace("${fileDir}", &folder);
        }
    }
}

fn strings_in(value: &mut Value) -> Vec<&mut String> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter_mut().flat_map(strings_in).collect(),
        Value::Object(fields) => fields.values_mut().flat_map(strings_in).collect(),
        _ => Vec::new(),
    }
}

/// Returns a file's JSON, with its text. Messages call the file `name`.
pub fn read_document<T: DeserializeOwned>(
    file: &Utf8Path,
    name: &str,
) -> Result<(T, Arc<TextFile>)> {
    if file.metadata().is_ok_and(|metadata| metadata.len() > MAX_FILE_SIZE) {
        return Err(Error::input(format!("{name} is larger than 16 MiB"))
            .help("check that it is the right file"));
    }
    let text = fs_err::read_to_string(file).map_err(|cause| {
        Error::input(cause.to_string()).help("it must be a readable JSON file, saved as UTF-8")
    })?;
    let without_byte_order_mark = text.trim_start_matches('\u{feff}');
    let file = TextFile::new(name, without_byte_order_mark, Provenance::CMakePresets);
    let document = serde_json::from_str(&file.text).map_err(|cause| invalid_json(&file, &cause))?;
    Ok((document, file))
}

fn invalid_json(file: &Arc<TextFile>, cause: &serde_json::Error) -> Error {
    let lines_before = file.text.split_inclusive('\n').take(cause.line().saturating_sub(1));
    let start = lines_before.map(str::len).sum();
    let origin = Origin { file: file.clone(), span: start..file.text.len() };
    Error::input(format!("{} is not valid: {cause}", file.name)).at(&origin).help(
        "JSON takes straight quotes and plain spaces, and no comments or trailing commas; \
         `cmake --list-presets` checks the rest",
    )
}

// JSON parsers keep no places, so the place of a string is found by searching the text.

/// Finds a string where it is the value of a `"name"`, or failing that anywhere.
pub fn find_name(file: &Arc<TextFile>, string: &str) -> Origin {
    let is_a_name = |start: usize| {
        let before_colon = file.text[..start].trim_end().strip_suffix(':');
        before_colon.is_some_and(|before| before.trim_end().ends_with("\"name\""))
    };
    find(file, string, is_a_name).unwrap_or_else(|| Origin { file: file.clone(), span: 0..0 })
}

impl Preset {
    /// Finds a string after the preset's name, or failing that anywhere in its file.
    pub fn origin_of(&self, string: &str) -> Origin {
        let is_after_the_name = |start: usize| start > self.origin.span.start;
        find(&self.origin.file, string, is_after_the_name).unwrap_or_else(|| self.origin.clone())
    }
}

fn find(file: &Arc<TextFile>, string: &str, is_best: impl Fn(usize) -> bool) -> Option<Origin> {
    let quoted = Value::from(string).to_string();
    let mut starts = file.text.match_indices(&quoted).map(|(start, _)| start);
    let start = starts.find(|start| is_best(*start)).or_else(|| file.text.find(&quoted))?;
    Some(Origin { file: file.clone(), span: start..start + quoted.len() })
}

#[cfg(test)]
impl Preset {
    pub fn from_json(fields: Value) -> Self {
        Self {
            fields: serde_json::from_value(fields).unwrap(),
            folder: "/source".into(),
            origin: Origin::named("CMakePresets.json", Provenance::CMakePresets),
        }
    }
}
