//! The `options` table, and the CMake variables that may not be set in it.

use super::{reader::Reader, shape::Shape, tree::Value, view::View};
use crate::model::{Error, Language, Origin, Provenance, Result, Template, Word};
use std::{collections::BTreeMap, fmt};

#[derive(Clone, Debug)]
pub struct CacheValue {
    pub value: Template,
    pub cache_type: Option<String>,
    /// This is where the user wrote it. This tool's own options have no origin.
    pub origin: Option<Origin>,
}

pub fn read_options(package: Reader) -> Result<BTreeMap<String, CacheValue>> {
    let mut options = BTreeMap::new();
    for (name, value) in package.view.entries("options") {
        check_may_be_set(name, value.origin())?;
        options.insert(name.clone(), read_value(package.on(value))?);
    }
    Ok(options)
}

fn check_may_be_set(name: &str, origin: &Origin) -> Result<()> {
    if name == "CMAKE_INSTALL_PREFIX" {
        return Err(Error::input("xtask chooses each package's install prefix").at(origin).help(
            "to install a project elsewhere too, run `cmake --install ${build} --prefix DIR`, by \
             hand or in a step",
        ));
    }
    // A value from one of CMake's presets is passed on as CMake would pass it.
    if origin.provenance() == Provenance::CMakePresets {
        return Ok(());
    }
    let Some(setting) = OwningSetting::of(name) else { return Ok(()) };
    let message = format!("the option `{name}` belongs to the setting `{setting}`");
    Err(Error::input(message).at(origin).help(format!(
        "set `{setting}` in a preset or package, so that every phase and key agrees on it"
    )))
}

fn read_value(mut reader: Reader) -> Result<CacheValue> {
    let mut cache_type = None;
    if let Value::Typed(written_type, inner) = &reader.view.node.value {
        cache_type = Some(written_type.clone());
        reader = reader.on(View::new(inner, Shape::Option));
    }
    let value = match reader.view.node.value {
        Value::Bool(true) => "ON".into(),
        Value::Bool(false) => "OFF".into(),
        Value::List(_) => Template::join(reader.items(Reader::template)?, ";"),
        _ => reader.template()?,
    };
    Ok(CacheValue { value, cache_type, origin: Some(reader.origin().clone()) })
}

/// A setting that decides a CMake variable. It is displayed as its key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OwningSetting {
    Flags(Language),
    LinkFlags,
    Architectures(Language),
    Standard(Language),
    Compiler(Language),
    ToolchainFile,
    BuildType,
    Generator,
}

impl OwningSetting {
    pub fn of(variable: &str) -> Option<Self> {
        let name = variable.strip_prefix("CMAKE_")?;
        match name {
            "BUILD_TYPE" | "CONFIGURATION_TYPES" => Some(Self::BuildType),
            "EXE_LINKER_FLAGS" | "SHARED_LINKER_FLAGS" | "MODULE_LINKER_FLAGS" => {
                Some(Self::LinkFlags)
            }
            "TOOLCHAIN_FILE" => Some(Self::ToolchainFile),
            "GENERATOR" => Some(Self::Generator),
            _ => Language::ALL.iter().find_map(|language| Self::of_language(name, *language)),
        }
    }

    fn of_language(name: &str, language: Language) -> Option<Self> {
        let has_standard = matches!(language, Language::C | Language::Cxx);
        match name.strip_prefix(language.cmake_name())? {
            "_FLAGS" => Some(Self::Flags(language)),
            "_COMPILER" => Some(Self::Compiler(language)),
            "_ARCHITECTURES" => Some(Self::Architectures(language)),
            "_STANDARD" if has_standard => Some(Self::Standard(language)),
            _ => None,
        }
    }
}

impl fmt::Display for OwningSetting {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Flags(language) => write!(f, "flags.{language}"),
            Self::LinkFlags => f.write_str("flags.link"),
            Self::Architectures(language) => write!(f, "{language}.archs"),
            Self::Standard(language) => write!(f, "{language}-standard"),
            Self::Compiler(_) | Self::ToolchainFile => f.write_str("toolchain"),
            Self::BuildType => f.write_str("build-type"),
            Self::Generator => f.write_str("generator"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_belongs_to_the_setting_of_its_own_language() {
        assert_eq!(OwningSetting::of("CMAKE_C_FLAGS"), Some(OwningSetting::Flags(Language::C)));
        assert_eq!(OwningSetting::of("CMAKE_CUDA_FLAGS").unwrap().to_string(), "flags.cuda");
    }

    #[test]
    fn a_variable_that_only_resembles_an_owned_one_is_free() {
        assert_eq!(OwningSetting::of("CMAKE_CXX_FLAGS_DEBUG"), None);
        assert_eq!(OwningSetting::of("CMAKE_CUDA_STANDARD"), None);
    }
}
