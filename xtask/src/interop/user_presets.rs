//! Variants as presets in CMakeUserPresets.json, for IDEs and plain CMake.
//!
//! The file is the user's too. Our presets carry a mark under `vendor`, and no other is touched.

use crate::{
    config::{self, CMakePresets, USER_PRESETS_FILE, VENDOR, Variant},
    driver::cmake,
    files,
    model::{Error, Event, Result, UnitId},
    run::{self, ExportedProject, ExportedTests, Run},
};
use camino::Utf8Path;
use serde_json::{Map, Value, json};
use std::collections::{BTreeMap, BTreeSet};

/// This is the first version of the file that lets a preset be as short as ours.
const VERSION: u64 = 3;

type Document = Map<String, Value>;

/// Returns the packages to build before exporting.
pub fn needed_by_exports(variants: &[Variant], only: &[String]) -> Result<Vec<String>> {
    let mut needs = BTreeSet::new();
    for package in variants.iter().flat_map(|variant| variant.selected(only)) {
        if package.local_folder().is_none() {
            continue;
        }
        let settings = &package.settings;
        if settings.container.is_some() || !settings.wrapper.is_empty() {
            let key = if settings.container.is_some() { "container" } else { "wrapper" };
            let message =
                format!("a CMake preset can't hold the {key} that `{}` is built in", package.name);
            return Err(Error::input(message)
                .at(package.origin(key))
                .help("export a variant without it, or do so from inside it"));
        }
        if !package.configure_args.is_empty() {
            let message =
                format!("a CMake preset can't hold the `configure-args` of `{}`", package.name);
            return Err(Error::input(message)
                .at(package.origin("configure-args"))
                .help("write what they set as `options`"));
        }
        needs.extend(package.needs.iter().map(|(name, _)| name.clone()));
    }
    Ok(needs.into_iter().collect())
}

pub fn export_presets(run: Run) -> Result<()> {
    let mut by_folder: BTreeMap<&Utf8Path, Vec<UnitId>> = BTreeMap::new();
    for (id, unit) in run.plan.units.iter().enumerate() {
        if let Some(project) = unit.as_project()
            && unit.package.local_folder().is_some()
        {
            by_folder.entry(&project.tree.folders.source).or_default().push(id);
        }
    }
    if by_folder.is_empty() {
        return Err(Error::input("no project of the chosen variants lies in a local directory")
            .help("give one a `path`"));
    }
    let exported = run::export_projects(run)?;
    for (folder, units) in by_folder {
        export_to_folder(run, folder, &units, &exported)?;
    }
    Ok(())
}

fn export_to_folder(
    run: Run,
    folder: &Utf8Path,
    units: &[UnitId],
    exported: &BTreeMap<UnitId, ExportedProject>,
) -> Result<()> {
    let file = folder.join(USER_PRESETS_FILE);
    let taken = CMakePresets::read(folder, run.root)?.own_names;
    let mut document = open_document(&file)?;
    for presets in document.values_mut().filter_map(Value::as_array_mut) {
        // The user has come to use its name, and CMake refuses a file in which two share one.
        presets.retain(|old| !(is_ours(old) && taken.iter().any(|name| old["name"] == *name)));
    }

    let projects: BTreeSet<&str> = units.iter().map(|id| run.plan.units[*id].name()).collect();
    let mut names = Vec::new();
    for id in units {
        let unit = &run.plan.units[*id];
        let variant = &run.plan.variants[unit.variants[0]].name;
        let mut name = variant.clone();
        if projects.len() > 1 {
            name = format!("{variant}-{}", unit.name());
        }
        while taken.contains(&name) {
            name.insert_str(0, "xtask-");
        }
        let mark = json!({ VENDOR: { "variant": variant, "project": unit.name() } });
        Export { name: &name, mark, project: &exported[id] }.add_to(&mut document)?;
        names.push(name);
    }
    files::rewrite(&file, &format!("{:#}\n", Value::Object(document)))?;
    run.tell(Event::status("Exported", format!("{} to {file}", names.join(", "))));
    Ok(())
}

fn open_document(file: &Utf8Path) -> Result<Document> {
    let mut document = Document::new();
    if file.exists() {
        document = config::read_document(file, file.as_str())?.0;
    }
    let version = document.get("version").and_then(Value::as_u64).unwrap_or(0);
    document.insert("version".into(), version.max(VERSION).into());
    Ok(document)
}

fn is_ours(preset: &Value) -> bool {
    preset["vendor"].get(VENDOR).is_some()
}

/// One project in one variant becomes a configure, a build and a test preset of one name.
struct Export<'a> {
    name: &'a str,
    mark: Value,
    project: &'a ExportedProject,
}

impl Export<'_> {
    fn add_to(&self, document: &mut Document) -> Result<()> {
        if self.replace(document, "configurePresets", Some(self.configure_preset())) {
            // Its cache would keep the old dependencies, flags and options.
            cmake::forget_configuration(&self.project.build)?;
        }
        self.replace(document, "buildPresets", Some(self.build_preset()));
        let test_preset = self.project.tests.as_ref().map(|tests| self.test_preset(tests));
        self.replace(document, "testPresets", test_preset);
        Ok(())
    }

    /// Puts the preset where its predecessor was, and returns whether the two differ.
    fn replace(&self, document: &mut Document, list: &str, new: Option<Value>) -> bool {
        let Value::Array(presets) = document.entry(list).or_insert(json!([])) else { return false };
        let is_replaced =
            |old: &Value| is_ours(old) && (old["vendor"] == self.mark || old["name"] == self.name);
        let place = presets.iter().position(is_replaced).unwrap_or(presets.len());
        let differs = presets.get(place) != new.as_ref();
        presets.retain(|old| !is_replaced(old));
        if let Some(new) = new {
            presets.insert(place, new);
        }
        differs
    }

    fn configure_preset(&self) -> Value {
        let mut variables = Map::new();
        for (name, option) in &self.project.options {
            let value = match &option.cache_type {
                Some(cache_type) => json!({ "type": cache_type, "value": inert(&option.value) }),
                None => inert(&option.value),
            };
            variables.insert(name.clone(), value);
        }
        json!({
            "name": self.name,
            "description": "Written by `xtask export-presets`",
            "vendor": self.mark,
            "generator": self.project.generator.to_string(),
            "binaryDir": inert(self.project.build.as_str()),
            "cacheVariables": variables,
            "environment": environment(&self.project.env),
        })
    }

    /// Returns what the build and test presets have in common.
    fn later_preset(&self) -> Value {
        json!({
            "name": self.name,
            "vendor": self.mark,
            "configurePreset": self.name,
            "configuration": self.project.build_type,
        })
    }

    fn build_preset(&self) -> Value {
        let mut preset = self.later_preset();
        if !self.project.targets.is_empty() {
            preset["targets"] = self.project.targets.iter().map(|target| inert(target)).collect();
        }
        preset
    }

    fn test_preset(&self, tests: &ExportedTests) -> Value {
        let mut preset = self.later_preset();
        let unset = tests.without_env.iter().map(|name| (name.clone(), Value::Null));
        preset["environment"] = unset.chain(environment(&tests.env)).collect();
        preset["output"]["outputOnFailure"] = true.into();
        let if_no_tests = if tests.allow_none { "ignore" } else { "error" };
        preset["execution"]["noTestsAction"] = if_no_tests.into();
        if let Some(limit) = tests.timeout_each {
            preset["execution"]["timeout"] = limit.as_secs().max(1).into();
        }

        let any_of = |labels: &[String]| (!labels.is_empty()).then(|| labels.join("|"));
        let filters = [
            ("include", "name", tests.filters.name.clone()),
            ("include", "label", any_of(&tests.filters.labels)),
            ("exclude", "name", tests.filters.exclude.clone()),
            ("exclude", "label", any_of(&tests.filters.exclude_labels)),
        ];
        for (side, by, pattern) in filters {
            if let Some(pattern) = pattern {
                preset["filter"][side][by] = inert(&pattern);
            }
        }
        preset
    }
}

/// CMake expands macros in a preset's text, and ours has been expanded already.
fn inert(text: &str) -> Value {
    text.replace('$', "${dollar}").into()
}

fn environment(variables: &BTreeMap<String, String>) -> Map<String, Value> {
    variables.iter().map(|(name, value)| (name.clone(), inert(value))).collect()
}
