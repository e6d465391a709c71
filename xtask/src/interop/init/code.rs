//! A project's own CMake code, as a list of calls.

use crate::{
    files,
    model::cmake_syntax::{self, Call},
};
use camino::Utf8Path;
use std::collections::{BTreeMap, BTreeSet};

/// These folders hold other people's projects, whose needs are their own.
const VENDOR_FOLDERS: [&str; 12] = [
    "third_party",
    "third-party",
    "thirdparty",
    "3rdparty",
    "external",
    "externals",
    "extern",
    "vendor",
    "deps",
    "_deps",
    "tpl",
    "tpls",
];
/// A variable may be set from others this many times over.
const MAX_EXPANSIONS: usize = 8;

#[derive(Default)]
pub struct Code {
    pub calls: Vec<PlacedCall>,
    /// Each variable maps to all the single values that it is set to anywhere.
    values: BTreeMap<String, BTreeSet<String>>,
}

pub struct PlacedCall {
    pub call: Call,
    pub scope: Scope,
    /// It stands in the function or macro of this name, which is in lower case.
    pub inside: Option<String>,
}

/// Where a call stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// The call is in the top CMakeLists.txt and outside any block, so it is sure to run.
    Top,
    /// The call is in the top CMakeLists.txt, inside an `if`, a function or a macro.
    TopBlock,
    OtherFile,
}

impl Code {
    pub fn of(root: &Utf8Path) -> Self {
        let top_file = root.join("CMakeLists.txt");
        let mut code = Self::default();
        for file in files::walk(root, |folder| folder == root || is_own_source_folder(folder)) {
            if file.ends_with("CMakeLists.txt") || file.extension() == Some("cmake") {
                let scope = if file == top_file { Scope::Top } else { Scope::OtherFile };
                code.add_file(&files::read_lossy(&file).unwrap_or_default(), scope);
            }
        }
        code
    }

    pub fn add_file(&mut self, text: &str, file_scope: Scope) {
        let mut depth = 0usize;
        let mut definitions: Vec<String> = Vec::new();
        for call in cmake_syntax::calls(text) {
            match (call.command.as_str(), call.arguments.as_slice()) {
                ("if", _) => depth += 1,
                ("endif", _) => depth = depth.saturating_sub(1),
                ("function" | "macro", [name, ..]) => definitions.push(name.to_lowercase()),
                ("endfunction" | "endmacro", _) => drop(definitions.pop()),
                ("set", [name, value, rest @ ..])
                    if rest.first().is_none_or(|it| it == "CACHE") =>
                {
                    self.values.entry(name.clone()).or_default().insert(value.clone());
                }
                _ => {}
            }
            let is_in_block = depth > 0 || !definitions.is_empty();
            let scope =
                if file_scope == Scope::Top && is_in_block { Scope::TopBlock } else { file_scope };
            self.calls.push(PlacedCall { call, scope, inside: definitions.last().cloned() });
        }
    }

    /// Replaces the variables in an argument, if each of them is only ever given one value.
    pub fn expand(&self, argument: &str) -> Option<String> {
        let mut text = argument.to_owned();
        for _ in 0..MAX_EXPANSIONS {
            let Some((before, rest)) = text.rsplit_once("${") else { return Some(text) };
            let (name, after) = rest.split_once('}')?;
            let values = self.values.get(name).filter(|values| values.len() == 1)?;
            text = format!("{before}{}{after}", values.first()?);
        }
        None
    }

    /// Returns the functions and macros that look for whatever package they are given.
    pub fn package_finders(&self) -> BTreeSet<&str> {
        let mut finders = BTreeSet::from(["find_package"]);
        loop {
            let known = finders.len();
            for PlacedCall { call, inside, .. } in &self.calls {
                let passes_on = call.arguments.iter().any(|it| self.expand(it).is_none());
                if passes_on && finders.contains(call.command.as_str()) {
                    finders.extend(inside.as_deref());
                }
            }
            if finders.len() == known {
                finders.remove("find_package");
                return finders;
            }
        }
    }
}

/// A folder with a licence of its own, or a submodule, is somebody else's too.
fn is_own_source_folder(folder: &Utf8Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_lowercase();
    let is_licence = |file: &Utf8Path| {
        let name = file.file_name().unwrap_or_default().to_uppercase();
        name.starts_with("LICEN") || name.starts_with("COPYING") || name == ".GIT"
    };
    let is_another_project = folder.join("CMakeLists.txt").exists()
        && files::children(folder).iter().any(|file| is_licence(file));
    files::is_source_folder(folder)
        && !name.starts_with('.')
        && !VENDOR_FOLDERS.contains(&name.as_str())
        && !is_another_project
}
