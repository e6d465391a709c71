//! Reading CMakePresets.json and CMakeUserPresets.json, with all that they include.

use super::{
    document::{Document, Preset, find_name, read_document},
    inheritance::PresetSet,
    macros::Macros,
};
use crate::{
    files,
    model::{Error, Result, TextFile},
};
use camino::{Utf8Path, Utf8PathBuf};
use std::{mem::take, sync::Arc};

const SHARED_FILE: &str = "CMakePresets.json";
pub const USER_FILE: &str = "CMakeUserPresets.json";
const MAX_DEPTH: usize = 64;

/// From this version of the format on, an `include` may hold macros.
const VERSION_WITH_MACROS_IN_INCLUDES: u32 = 7;
/// From this version on, `${fileDir}` means the file that it is written in, whoever inherits it.
const VERSION_WITH_FIXED_FILE_DIR: u32 = 12;

/// The presets of one source folder.
#[derive(Default)]
pub struct Presets {
    pub configure: PresetSet,
    pub test: PresetSet,
    /// This names the configure, build and test presets that this tool didn't export.
    pub own_names: Vec<String>,
}

impl Presets {
    /// Messages name the files from `root`.
    pub fn read(source: &Utf8Path, root: &Utf8Path) -> Result<Self> {
        let mut loader =
            Loader { source, root, presets: Self::default(), read: Vec::new(), chain: Vec::new() };
        for name in [SHARED_FILE, USER_FILE] {
            let file = source.join(name);
            if file.exists() {
                loader.add_file(&file)?;
            }
        }
        Ok(loader.presets)
    }
}

struct Loader<'a> {
    source: &'a Utf8Path,
    root: &'a Utf8Path,
    presets: Presets,
    /// These files have been read, and aren't read again if another includes them too.
    read: Vec<Utf8PathBuf>,
    /// These files' includes are being read. Each includes the next.
    chain: Vec<Utf8PathBuf>,
}

impl Loader<'_> {
    fn add_file(&mut self, file: &Utf8Path) -> Result<()> {
        let real = files::real_path(file);
        let name = file.strip_prefix(self.root).unwrap_or(file).as_str();
        if self.chain.contains(&real) || self.chain.len() >= MAX_DEPTH {
            let message =
                format!("{name} includes itself, or lies more than {MAX_DEPTH} includes deep");
            return Err(Error::input(message).help("remove an `include`"));
        }
        if self.read.contains(&real) {
            return Ok(());
        }
        self.read.push(real.clone());

        let (mut document, text) = read_document::<Document>(file, name)?;
        let folder = file.parent().unwrap_or(self.source);
        self.add_presets(&mut document, &text, folder)?;

        self.chain.push(real);
        for include in &document.include {
            self.add_include(include, document.version, folder)
                .map_err(|error| error.at(&find_name(&text, include)))?;
        }
        self.chain.pop();
        Ok(())
    }

    /// Moves a document's presets into `self.presets`.
    fn add_presets(
        &mut self,
        document: &mut Document,
        text: &Arc<TextFile>,
        folder: &Utf8Path,
    ) -> Result<()> {
        let presets = &mut self.presets;
        for preset in &document.build_presets {
            if !preset.is_exported() {
                presets.own_names.push(preset.name.clone());
            }
        }
        let kinds = [
            (&mut presets.configure, take(&mut document.configure_presets)),
            (&mut presets.test, take(&mut document.test_presets)),
        ];
        for (set, written) in kinds {
            for mut fields in written {
                if document.version >= VERSION_WITH_FIXED_FILE_DIR {
                    fields.expand_file_dir(folder);
                }
                if !fields.is_exported() {
                    presets.own_names.push(fields.name.clone());
                }
                let origin = find_name(text, &fields.name);
                set.add(Preset { fields, folder: folder.into(), origin })?;
            }
        }
        Ok(())
    }

    fn add_include(&mut self, include: &str, version: u32, folder: &Utf8Path) -> Result<()> {
        let path = if version >= VERSION_WITH_MACROS_IN_INCLUDES {
            Macros::of_file(self.source, folder).expand(include)?
        } else {
            include.into()
        };
        self.add_file(&files::normalize(&folder.join(path)))
    }
}
