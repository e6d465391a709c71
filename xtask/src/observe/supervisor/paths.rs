//! Numbering the paths that commands use, each under one spelling.

use crate::{
    files,
    observe::{noise, observation::SeenPath},
};
use camino::{Utf8Path, Utf8PathBuf};
use std::{collections::HashMap, os::unix::fs::FileTypeExt};

/// These name the places where a compiler cache keeps its files.
pub const CACHE_VARIABLES: [&str; 4] =
    ["CCACHE_DIR", "CCACHE_TEMPDIR", "CCACHE_LOGFILE", "SCCACHE_DIR"];

pub struct Paths {
    pub seen: Vec<SeenPath>,
    /// Every spelling that has been used maps to its path's number. Noise has none.
    ids: HashMap<String, Option<u32>>,
    cache_folders: Vec<Utf8PathBuf>,
    is_noise: fn(&Utf8Path) -> bool,
}

impl Paths {
    pub fn new(is_for_tests: bool) -> Self {
        let mut cache_folders = Vec::new();
        for name in CACHE_VARIABLES {
            if let Some(folder) = crate::model::variable(name) {
                cache_folders.push(files::normalize(folder.as_str().into()));
            }
        }
        let is_noise = if is_for_tests { noise::is_noise_to_all } else { noise::is_noise };
        Self { seen: Vec::new(), ids: HashMap::new(), cache_folders, is_noise }
    }

    pub fn path(&self, id: u32) -> &Utf8Path {
        &self.seen[id as usize].path
    }

    /// `spelling` is an absolute path. Nearly every call finds it known already.
    pub fn id(&mut self, spelling: &str) -> Option<u32> {
        if let Some(id) = self.ids.get(spelling) {
            return *id;
        }
        let path = files::tidy(spelling.into());
        let id = match self.ids.get(path.as_str()) {
            Some(id) => *id,
            None => self.add(path),
        };
        self.ids.insert(spelling.into(), id);
        id
    }

    fn add(&mut self, path: Utf8PathBuf) -> Option<u32> {
        let is_in_cache = self.cache_folders.iter().any(|folder| path.starts_with(folder));
        if is_in_cache || (self.is_noise)(&path) {
            return None;
        }
        let kind = path.metadata().map(|metadata| metadata.file_type());
        if kind.as_ref().is_ok_and(|kind| kind.is_fifo() || kind.is_socket()) {
            return None;
        }
        let id = self.seen.len() as u32;
        self.ids.insert(path.to_string(), Some(id));
        self.seen.push(SeenPath { path, existed: kind.is_ok() });
        Some(id)
    }
}
