//! A toolchain's table, and the `requires` table that toolchains and packages share, as types.

use super::{choices::GpuVendor, cross, reader::Reader};
use crate::model::{Error, Language, Origin, Result, Template, Word};
use camino::Utf8PathBuf;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, Default)]
pub struct Toolchain {
    pub compilers: BTreeMap<Language, (Template, Origin)>,
    pub file: Option<(Utf8PathBuf, Origin)>,
    pub modules: Vec<String>,
    pub setup: Option<Utf8PathBuf>,
}

#[derive(Clone, Debug, Default)]
pub struct Requires {
    pub programs: Vec<(String, Origin)>,
    pub gpu: Option<GpuVendor>,
    /// System packages are listed by their package manager.
    pub packages: BTreeMap<String, BTreeSet<String>>,
}

impl Toolchain {
    pub(super) fn read(reader: Reader) -> Result<Self> {
        let mut compilers = BTreeMap::new();
        for language in Language::ALL {
            let key = language.to_string();
            let compiler = reader.one(&key, |value| value.with_origin(Reader::program_template))?;
            if let Some(compiler) = compiler {
                compilers.insert(*language, compiler);
            }
        }
        Ok(Self {
            compilers,
            file: reader.one("file", |value| value.with_origin(Reader::path))?,
            modules: reader.many("modules", Reader::text)?,
            setup: reader.one("setup", Reader::path)?,
        })
    }

    pub(super) fn is_cross(&self) -> bool {
        let mut commands = self.compilers.values().map(|(command, _)| command.to_string());
        commands.any(|command| cross::compiler_names_another_processor(&command))
            || self.file.as_ref().is_some_and(|(file, _)| cross::file_names_a_system(file))
    }
}

impl Requires {
    /// Adds what a toolchain's or a package's table requires.
    pub(super) fn add(&mut self, reader: Reader) -> Result<()> {
        let programs: Vec<_> =
            reader.many("requires.programs", |value| value.with_origin(Reader::program))?;
        self.programs.extend(programs);
        if let Some(gpu) = reader.one("requires.gpu", Reader::word)? {
            self.gpu = Some(gpu);
        }
        for (manager, list) in reader.view.entries("requires.packages") {
            let packages = reader.on(list).items(system_package)?;
            self.packages.entry(manager.clone()).or_default().extend(packages);
        }
        Ok(())
    }
}

/// These go to `apt-get install` as root, where one that began with `-` would be an option.
fn system_package(value: Reader) -> Result<String> {
    let name = value.text()?;
    let is_valid = name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "+-._@/:=~".contains(c));
    if !is_valid {
        return Err(Error::input(format!("`{name}` is not the name of a system package"))
            .help("write one package to an item"));
    }
    Ok(name)
}
