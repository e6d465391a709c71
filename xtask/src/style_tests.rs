//! Rules for this crate's own source that rustfmt and clippy can't enforce.

use camino::{Utf8Path, Utf8PathBuf};
use regex_lite::{Captures, Regex};
use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

const SOURCE_ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/xtask/src");
const MAX_COLUMNS: usize = 100;
static INNERMOST_GROUP: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"((?:\w+::)+)\{([^{}]*)\}").unwrap());

/// Each file of a folder, named without `.rs`, maps to its text.
type Folder = BTreeMap<String, String>;
/// Each file of a folder maps to the files of that folder that it imports.
type Imports = BTreeMap<String, BTreeSet<String>>;

/// rustfmt leaves comments, string literals and macros as long as it finds them.
#[test]
fn no_line_is_over_100_columns() {
    let mut too_long = Vec::new();
    for (path, folder) in source_folders() {
        for (file, text) in folder {
            for (index, line) in text.lines().enumerate() {
                if line.chars().count() > MAX_COLUMNS {
                    too_long.push(format!("{}.rs:{}", path.join(&file), index + 1));
                }
            }
        }
    }
    assert!(too_long.is_empty(), "these lines are too long:\n{}", too_long.join("\n"));
}

/// Files in a circle can't be read one after the other.
#[test]
fn no_files_of_a_folder_import_each_other_in_a_circle() {
    let mut circles = Vec::new();
    for (path, folder) in source_folders() {
        let imports = imports_within(&path, &folder);
        for file in imports.keys() {
            let mut trail = vec![file.as_str()];
            if leads_back(&imports, &mut trail) {
                circles.push(format!("{path}/: {} -> {file}", trail.join(" -> ")));
            }
        }
    }
    assert!(circles.is_empty(), "these files import in a circle:\n{}", circles.join("\n"));
}

/// The paths are relative to xtask/src.
fn source_folders() -> BTreeMap<Utf8PathBuf, Folder> {
    let root = Utf8Path::new(SOURCE_ROOT);
    let mut folders: BTreeMap<Utf8PathBuf, Folder> = BTreeMap::new();
    for entry in walkdir::WalkDir::new(root) {
        let file = Utf8PathBuf::from_path_buf(entry.unwrap().into_path()).unwrap();
        if file.extension() == Some("rs") {
            let path = file.parent().unwrap().strip_prefix(root).unwrap();
            let text = std::fs::read_to_string(&file).unwrap();
            folders.entry(path.into()).or_default().insert(file.file_stem().unwrap().into(), text);
        }
    }
    assert!(!folders.is_empty(), "{root} holds no source");
    folders
}

/// A name that mod.rs re-exports counts as imported from the file that defines it.
fn imports_within(path: &Utf8Path, folder: &Folder) -> Imports {
    let reexport = Regex::new(r"pub(?:\(\w+\))? use [^;]*;").unwrap();
    let mut home_of = BTreeMap::new();
    for statement in reexport.find_iter(folder.get("mod").map_or("", String::as_str)) {
        for item in paths_in(statement.as_str()) {
            let (file, _) = item.split_once("::").unwrap();
            let (_, name) = item.rsplit_once("::").unwrap();
            home_of.insert(name.to_owned(), file.to_owned());
        }
    }

    let from_crate = format!("crate::{}::", path.as_str().replace('/', "::"));
    let mut imports = Imports::new();
    for (file, text) in folder {
        if path.ends_with("tests") || file.ends_with("tests") {
            continue;
        }
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let mut imported = BTreeSet::new();
        for item in paths_in(&reexport.replace_all(code, "")) {
            let inside = match item.strip_prefix(&from_crate) {
                Some(inside) => Some(inside),
                None if file == "mod" => Some(item.as_str()),
                None => item.strip_prefix("super::"),
            };
            let Some(name) = inside.and_then(|inside| inside.split("::").next()) else { continue };
            if folder.contains_key(name) {
                imported.insert(name.to_owned());
            } else if file != "mod" && name != "super" && !is_subfolder(path, name) {
                imported.insert(home_of.get(name).map_or("mod", String::as_str).to_owned());
            }
        }
        imported.remove(file);
        imports.insert(file.clone(), imported);
    }
    imports
}

fn is_subfolder(path: &Utf8Path, name: &str) -> bool {
    Utf8Path::new(SOURCE_ROOT).join(path).join(name).is_dir()
}

/// Returns every path outside comments, with `a::{b, c}` spelled out as `a::b` and `a::c`.
fn paths_in(code: &str) -> Vec<String> {
    let lines: Vec<&str> = code.lines().filter(|line| !line.trim().starts_with("//")).collect();
    let mut code = lines.join("\n");
    while INNERMOST_GROUP.is_match(&code) {
        code = INNERMOST_GROUP.replace_all(&code, spell_out).into_owned();
    }
    let words = code.split(|c: char| !c.is_alphanumeric() && c != '_' && c != ':');
    words.filter(|word| word.contains("::")).map(String::from).collect()
}

fn spell_out(group: &Captures) -> String {
    let items = group[2].split(',').map(str::trim).filter(|item| !item.is_empty());
    let paths: Vec<String> = items.map(|item| format!("{}{item}", &group[1])).collect();
    paths.join(", ")
}

/// Extends `trail` until its last file imports its first. It passes only files that sort after the
/// first, so that each circle is found from one of its files alone.
fn leads_back<'a>(imports: &'a Imports, trail: &mut Vec<&'a str>) -> bool {
    let first = trail[0];
    let Some(imported) = imports.get(trail[trail.len() - 1]) else { return false };
    if imported.contains(first) {
        return true;
    }
    for next in imported {
        if next.as_str() > first && !trail.contains(&next.as_str()) {
            trail.push(next);
            if leads_back(imports, trail) {
                return true;
            }
            trail.pop();
        }
    }
    false
}
