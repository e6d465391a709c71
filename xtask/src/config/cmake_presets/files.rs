//! CMakePresets.json and CMakeUserPresets.json with all that they include, and inheritance among
//! their presets.

use super::macros::Macros;
use crate::{
    files,
    model::{Error, Origin, Provenance, Result, TextFile},
};
use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;
use serde_json::Value;
use std::{collections::BTreeMap, mem::take, sync::Arc};

pub const SHARED_FILE: &str = "CMakePresets.json";
pub const USER_FILE: &str = "CMakeUserPresets.json";
const MAX_DEPTH: usize = 64;
const MAX_FILE_SIZE: u64 = 16 << 20;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Document {
    version: u32,
    #[serde(default)]
    include: Vec<String>,
    #[serde(default)]
    configure_presets: Vec<Fields>,
    #[serde(default)]
    build_presets: Vec<Named>,
    #[serde(default)]
    test_presets: Vec<Fields>,
}

#[derive(Deserialize)]
struct Named {
    name: String,
    #[serde(default)]
    vendor: Value,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Fields {
    pub name: String,
    pub hidden: bool,
    inherits: Value,
    pub display_name: String,
    pub description: String,
    pub generator: String,
    /// Of a test preset.
    pub configure_preset: String,
    pub inherit_configure_environment: Option<bool>,
    pub toolchain_file: String,
    pub cache_variables: BTreeMap<String, Value>,
    pub environment: BTreeMap<String, Option<String>>,
    /// A `null` that is written isn't replaced by a parent's condition, as an absent one is.
    #[serde(deserialize_with = "written")]
    pub condition: Option<Value>,
    vendor: Value,
}

fn written<'de, D: serde::Deserializer<'de>>(
    deserializer: D,
) -> std::result::Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

#[derive(Clone)]
pub struct Preset {
    pub fields: Fields,
    /// Of the file that defines it.
    pub folder: Utf8PathBuf,
    pub origin: Origin,
    pub is_exported: bool,
}

/// The presets of one source folder.
#[derive(Default)]
pub struct Presets {
    pub configure: Family,
    pub test: Family,
    /// Of configure, build and test presets that this tool didn't export.
    pub own_names: Vec<String>,
    read: Vec<Utf8PathBuf>,
}

/// Presets of one kind, which can inherit from each other.
#[derive(Default)]
pub struct Family(pub BTreeMap<String, Preset>);

/// The key under `vendor` that marks an exported preset.
pub const VENDOR: &str = "cmake-xtask";

/// A file's JSON, with its text.
pub fn read_document<T: serde::de::DeserializeOwned>(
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
    let file = TextFile::new(name, text.trim_start_matches('\u{feff}'), Provenance::CMakePresets);
    let document = serde_json::from_str(&file.text).map_err(|cause| {
        let start = file.text.split_inclusive('\n').take(cause.line().saturating_sub(1)).map(str::len).sum();
        Error::input(format!("{name} is not valid: {cause}"))
            .at(&Origin { file: file.clone(), span: start..file.text.len() })
            .help("JSON takes straight quotes and plain spaces, and no comments or trailing commas; `cmake --list-presets` checks the rest")
    })?;
    Ok((document, file))
}

impl Presets {
    /// Files are named from `root` in messages.
    pub fn read(source: &Utf8Path, root: &Utf8Path) -> Result<Self> {
        let mut presets = Self::default();
        for file in [SHARED_FILE, USER_FILE]
            .map(|name| source.join(name))
            .iter()
            .filter(|file| file.exists())
        {
            presets.add_file(file, source, root, &mut Vec::new())?;
        }
        Ok(presets)
    }

    fn add_file(
        &mut self,
        file: &Utf8Path,
        source: &Utf8Path,
        root: &Utf8Path,
        includers: &mut Vec<Utf8PathBuf>,
    ) -> Result<()> {
        let (real, name) =
            (files::real_path(file), file.strip_prefix(root).unwrap_or(file).as_str());
        if includers.contains(&real) || includers.len() >= MAX_DEPTH {
            return Err(Error::input(format!(
                "{name} includes itself, or lies more than {MAX_DEPTH} includes deep"
            ))
            .help("remove an `include`"));
        }
        if self.read.contains(&real) {
            return Ok(());
        }
        self.read.push(real.clone());
        let (document, text) = read_document::<Document>(file, name)?;
        let folder = file.parent().unwrap_or(source);
        let builds =
            document.build_presets.into_iter().filter(|preset| preset.vendor.get(VENDOR).is_none());
        self.own_names.extend(builds.map(|preset| preset.name));
        for (family, written) in [
            (&mut self.configure, document.configure_presets),
            (&mut self.test, document.test_presets),
        ] {
            for mut fields in written {
                if document.version >= 12 {
                    fields.fix_folder(folder);
                }
                let (origin, is_exported) = (
                    find(&Origin { file: text.clone(), span: 0..0 }, &fields.name),
                    fields.vendor.get(VENDOR).is_some(),
                );
                self.own_names.extend((!is_exported).then(|| fields.name.clone()));
                family.add(Preset { is_exported, folder: folder.into(), origin, fields })?;
            }
        }
        includers.push(real);
        for include in &document.include {
            let origin = find(&Origin { file: text.clone(), span: 0..0 }, include);
            let expanded = if document.version >= 7 {
                Macros::of_file(source, folder).expand(include)
            } else {
                Ok(include.clone())
            };
            expanded
                .and_then(|path| {
                    self.add_file(&files::normalize(&folder.join(path)), source, root, includers)
                })
                .map_err(|error| error.at(&origin))?;
        }
        includers.pop();
        Ok(())
    }
}

impl Family {
    /// One that this tool exported gives way to the user's.
    fn add(&mut self, preset: Preset) -> Result<()> {
        match self.0.get(&preset.fields.name).filter(|first| !first.is_exported) {
            Some(_) if preset.is_exported => {}
            Some(first) => {
                let error = Error::input(format!(
                    "the CMake preset `{}` is defined twice; the first is at {}",
                    first.fields.name, first.origin
                ));
                return Err(error.at(&preset.origin).help("rename one"));
            }
            None => drop(self.0.insert(preset.fields.name.clone(), preset)),
        }
        Ok(())
    }

    /// The preset with all that it inherits. Its own fields win, and then those of the earlier
    /// parent.
    pub fn flattened(&self, name: &str) -> Result<Preset> {
        self.flatten(name, &mut Vec::new(), &mut BTreeMap::new())
    }

    fn flatten<'a>(
        &'a self,
        name: &'a str,
        heirs: &mut Vec<&'a str>,
        done: &mut BTreeMap<&'a str, Preset>,
    ) -> Result<Preset> {
        if let Some(preset) = done.get(name) {
            return Ok(preset.clone());
        }
        let written =
            self.0.get(name).ok_or_else(|| Error::unknown("CMake preset", name, self.0.keys()))?;
        if heirs.contains(&name) || heirs.len() >= MAX_DEPTH {
            let error = Error::input(format!(
                "the CMake preset `{name}` inherits from itself, or more than {MAX_DEPTH} deep"
            ));
            return Err(error.at(&written.origin).help("remove one of the `inherits`"));
        }
        let (mut preset, inherits) = (written.clone(), &written.fields.inherits);
        heirs.push(name);
        for parent in inherits
            .as_array()
            .map_or(std::slice::from_ref(inherits), Vec::as_slice)
            .iter()
            .filter_map(Value::as_str)
        {
            let parent = self
                .flatten(parent, heirs, done)
                .map_err(|error| error.at(&written.origin))?
                .fields;
            let own = &mut preset.fields;
            for (field, inherited) in [
                (&mut own.generator, parent.generator),
                (&mut own.toolchain_file, parent.toolchain_file),
                (&mut own.configure_preset, parent.configure_preset),
            ] {
                if field.is_empty() {
                    *field = inherited;
                }
            }
            own.inherit_configure_environment =
                own.inherit_configure_environment.or(parent.inherit_configure_environment);
            own.condition =
                own.condition.take().or(parent.condition.filter(|condition| !condition.is_null()));
            own.cache_variables =
                parent.cache_variables.into_iter().chain(take(&mut own.cache_variables)).collect();
            own.environment =
                parent.environment.into_iter().chain(take(&mut own.environment)).collect();
        }
        heirs.pop();
        done.insert(name, preset.clone());
        Ok(preset)
    }
}

impl Fields {
    /// From version 12 on, `${fileDir}` means the file that it is written in, whoever inherits it.
    fn fix_folder(&mut self, folder: &Utf8Path) {
        fn visit(value: &mut Value, fix: &dyn Fn(&mut String)) {
            match value {
                Value::String(text) => fix(text),
                Value::Array(items) => items.iter_mut().for_each(|item| visit(item, fix)),
                Value::Object(fields) => fields.values_mut().for_each(|field| visit(field, fix)),
                _ => {}
            }
        }
        let fix = |text: &mut String| {
            *text = text.replace("${fileDir}", &folder.as_str().replace('$', "${dollar}"))
        };
        self.cache_variables
            .values_mut()
            .chain(&mut self.condition)
            .for_each(|value| visit(value, &fix));
        self.environment.values_mut().flatten().chain([&mut self.toolchain_file]).for_each(fix);
    }
}

/// JSON parsers keep no places, so a string is looked for: after `near`, or failing that anywhere.
pub fn find(near: &Origin, string: &str) -> Origin {
    let (text, quoted) = (&near.file.text, Value::from(string).to_string());
    let is_name = |start: &usize| {
        text[..*start]
            .trim_end()
            .strip_suffix(':')
            .is_some_and(|before| before.trim_end().ends_with("\"name\""))
    };
    let places = || text.match_indices(&quoted).map(|(start, _)| start);
    let start = places()
        .find(|start| if near.span.is_empty() { is_name(start) } else { *start > near.span.start })
        .or_else(|| places().next());
    start.map_or_else(
        || near.clone(),
        |start| Origin { file: near.file.clone(), span: start..start + quoted.len() },
    )
}
