//! As much of Make's language as CMake writes.
//!
//! CMakeFiles/Makefile2 says which targets need which. Each target has a folder, such as `t.dir`,
//! whose build.make has the rules for its files.

use super::rule::{BuildRule, resolve};
use crate::{driver::depfiles, files, model::cmake_syntax};
use camino::{Utf8Path, Utf8PathBuf};
use std::collections::BTreeMap;

type Rules = BTreeMap<Utf8PathBuf, BuildRule>;

pub fn read(build: &Utf8Path) -> Option<Vec<BuildRule>> {
    let mut rules = Rules::new();
    add_file(build, &build.join("CMakeFiles/Makefile2"), &mut rules)?;
    let mut folders = Vec::new();
    for (target, rule) in &mut rules {
        // These recipes only start another Make, on the goals that are put in their place here.
        rule.recipe.clear();
        let Some(folder) = target.parent().filter(|folder| folder.extension() == Some("dir"))
        else {
            continue;
        };
        if target.ends_with("rule") {
            rule.inputs.push(folder.join("all"));
        } else if target.ends_with("all") {
            rule.inputs.extend([folder.join("depend"), folder.join("build")]);
            folders.push(folder.to_owned());
        }
    }
    for folder in folders {
        add_target(build, &folder, &mut rules);
    }
    Some(rules.into_values().collect())
}

fn add_target(build: &Utf8Path, folder: &Utf8Path, all: &mut Rules) {
    let mut rules = Rules::new();
    for name in ["build.make", "depend.make"] {
        add_file(build, &folder.join(name), &mut rules);
    }
    for (output, depfile) in depfiles_of(build, folder) {
        if let Some(rule) = rules.get_mut(&output) {
            rule.depfile = Some(depfile);
        }
    }
    // A rule's flags and its link line are kept in files beside it.
    let mut side_files = Vec::new();
    for name in ["flags.make", "link.txt"] {
        let path = folder.join(name);
        side_files.push((files::read_lossy(&path).unwrap_or_default(), path));
    }
    for rule in rules.values_mut().filter(|rule| !rule.recipe.is_empty()) {
        rule.is_custom = !rule.is_compile() && !rule.recipe.contains(" cmake_link_script ");
        for (text, path) in &side_files {
            if rule.inputs.contains(path) {
                rule.recipe.push_str(text);
            }
        }
        let is_cmakes = |path: &Utf8PathBuf| {
            path.starts_with(folder)
                && matches!(path.extension(), Some("make" | "txt" | "ts" | "stamp"))
        };
        rule.inputs.retain(|input| !is_cmakes(input));
    }
    for (target, mut rule) in rules {
        // Every target that uses a generated file has a copy of its rule. A program often has the
        // name by which Makefile2 knows its target.
        let known = all.entry(target).or_default();
        if known.recipe.is_empty() {
            rule.order_only.append(&mut known.inputs);
            rule.order_only.append(&mut known.order_only);
            *known = rule;
        }
    }
}

fn add_file(build: &Utf8Path, file: &Utf8Path, rules: &mut Rules) -> Option<()> {
    let text = files::read_lossy(file).ok()?.replace("\\\n", " ").replace("$(EQUALS)", "=");
    let mut current: Option<Utf8PathBuf> = None;
    for line in text.lines() {
        if let Some(command) = line.strip_prefix('\t') {
            if let Some(rule) = current.as_ref().and_then(|target| rules.get_mut(target))
                && !is_bookkeeping(command)
            {
                rule.recipe.push_str(&command.replace("$$", "$"));
                rule.recipe.push('\n');
            }
            continue;
        }
        let Some((target, inputs)) = split_rule(line) else { continue };
        let target = resolve(build, &target);
        let rule = rules.entry(target.clone()).or_default();
        rule.outputs = vec![target.clone()];
        rule.inputs.extend(inputs.iter().map(|input| resolve(build, input)));
        current = Some(target);
    }
    Some(())
}

fn split_rule(line: &str) -> Option<(String, Vec<String>)> {
    if line.starts_with(['#', '$', '%']) || line.starts_with(".PHONY") {
        return None;
    }
    let (target, inputs) = line.split_once(": ").or_else(|| Some((line.strip_suffix(':')?, "")))?;
    let [target] = depfiles::words(target).try_into().ok()?;
    Some((target, depfiles::words(inputs)))
}

fn is_bookkeeping(command: &str) -> bool {
    let verbs = ["cmake_echo_color", "cmake_depends", "touch_nocreate", "cmake_copy_f90_mod"];
    verbs.iter().any(|verb| command.contains(&format!("$(CMAKE_COMMAND) -E {verb} ")))
        || command.ends_with(".provides.build")
}

/// Returns each output that has a depfile, with that file.
fn depfiles_of(build: &Utf8Path, folder: &Utf8Path) -> Vec<(Utf8PathBuf, Utf8PathBuf)> {
    let text = files::read_lossy(&folder.join("DependInfo.cmake")).unwrap_or_default();
    let mut found = Vec::new();
    for call in cmake_syntax::calls(&text) {
        if let Some((name, values)) = call.arguments.split_first()
            && name == "CMAKE_DEPENDS_DEPENDENCY_FILES"
        {
            // Each row is a source, an output, a format and a depfile.
            for row in values.chunks_exact(4) {
                found.push((resolve(build, &row[1]), resolve(build, &row[3])));
            }
        }
    }
    found
}
