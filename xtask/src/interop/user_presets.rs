//! Variants as presets in CMakeUserPresets.json, for IDEs and plain CMake.

use crate::{
    config::{self, CMakePresets, USER_PRESETS_FILE, VENDOR, Variant},
    driver::cmake,
    files,
    model::{Error, Event, Result, UnitId},
    run::{ExportedProject, Run},
};
use camino::Utf8Path;
use serde_json::{Map, Value, json};
use std::collections::{BTreeMap, BTreeSet};

/// The first that lets a preset be as short as ours.
const VERSION: u64 = 3;
const LISTS: [&str; 3] = ["configurePresets", "buildPresets", "testPresets"];

/// The packages to build before exporting.
pub fn needed_by_exports(variants: &[Variant], only: &[String]) -> Result<Vec<String>> {
    let mut needs = BTreeSet::new();
    for package in variants
        .iter()
        .flat_map(|variant| variant.selected(only))
        .filter(|package| package.local_folder().is_some())
    {
        let (key, is_wrapped) = if package.settings.container.is_some() {
            ("container", true)
        } else {
            ("wrapper", !package.settings.wrapper.is_empty())
        };
        if is_wrapped {
            let error = Error::input(format!(
                "a CMake preset can't hold the {key} that `{}` is built in",
                package.name
            ));
            return Err(error
                .at(package.origin(key))
                .help("export a variant without it, or do so from inside it"));
        }
        needs.extend(package.needs.iter().map(|(name, _)| name.clone()));
    }
    Ok(needs.into_iter().collect())
}

pub fn export_presets(run: Run) -> Result<()> {
    let mut by_folder: BTreeMap<&Utf8Path, Vec<UnitId>> = BTreeMap::new();
    for (id, unit) in
        run.plan.units.iter().enumerate().filter(|(_, unit)| unit.package.local_folder().is_some())
    {
        unit.tree
            .iter()
            .for_each(|tree| by_folder.entry(&tree.folders.source).or_default().push(id));
    }
    if by_folder.is_empty() {
        return Err(Error::input("no project of the chosen variants lies in a local folder")
            .help("give one a `path`"));
    }
    let exported_projects = run.export_projects()?;
    for (folder, units) in by_folder {
        let file = folder.join(USER_PRESETS_FILE);
        let taken = CMakePresets::read(folder, run.root)?.own_names;
        let mut document: Map<String, Value> =
            if file.exists() { config::read_document(&file, file.as_str())?.0 } else { Map::new() };
        document.insert(
            "version".into(),
            document.get("version").and_then(Value::as_u64).unwrap_or(0).max(VERSION).into(),
        );
        let projects: BTreeSet<&String> =
            units.iter().map(|id| &run.plan.units[*id].package.name).collect();
        for items in document.values_mut().filter_map(Value::as_array_mut) {
            // The user has come to use its name, and CMake refuses a file in which two share one.
            items.retain(|old| {
                old["vendor"].get(VENDOR).is_none()
                    || !taken.iter().any(|name| old["name"] == *name)
            });
        }
        let mut names = Vec::new();
        for id in units {
            let unit = &run.plan.units[id];
            let (variant, project) =
                (&run.plan.variants[unit.variants[0]].name, &unit.package.name);
            let mut name =
                if projects.len() > 1 { format!("{variant}-{project}") } else { variant.clone() };
            while taken.contains(&name) {
                name.insert_str(0, "xtask-");
            }
            let mark = json!({ VENDOR: { "variant": variant, "project": project } });
            for (list, preset) in
                LISTS.into_iter().zip(presets(&name, &mark, &exported_projects[&id]))
            {
                if let Value::Array(items) = document.entry(list).or_insert(json!([])) {
                    let is_replaced = |old: &Value| {
                        old["vendor"].get(VENDOR).is_some()
                            && (old["vendor"] == mark || old["name"] == *name)
                    };
                    let place = items.iter().position(is_replaced).unwrap_or(items.len());
                    if list == LISTS[0] && items.get(place) != preset.as_ref() {
                        // Its cache would keep the old dependencies, flags and options.
                        cmake::forget_configuration(&exported_projects[&id].build)?;
                    }
                    items.retain(|old| !is_replaced(old));
                    items.splice(place..place, preset);
                }
            }
            names.push(name);
        }
        files::rewrite(&file, &format!("{:#}\n", Value::Object(document)))?;
        (run.events)(Event::status("Exported", format!("{} to {file}", names.join(", "))));
    }
    Ok(())
}

/// One for each of `LISTS`.
fn presets(name: &str, mark: &Value, exported_project: &ExportedProject) -> [Option<Value>; 3] {
    let inert = |text: &str| Value::from(text.replace('$', "${dollar}"));
    let environment = |variables: &BTreeMap<String, String>| {
        variables.iter().map(|(name, value)| (name.clone(), inert(value))).collect::<Map<_, _>>()
    };
    let variable = |(name, (cache_type, value)): (&String, &(Option<String>, String))| {
        (
            name.clone(),
            cache_type
                .as_ref()
                .map_or(inert(value), |kind| json!({ "type": kind, "value": inert(value) })),
        )
    };
    let configure = json!({
        "name": name,
        "description": "Written by `xtask export-presets`",
        "vendor": mark,
        "generator": exported_project.generator,
        "binaryDir": inert(exported_project.build.as_str()),
        "cacheVariables": exported_project.options.iter().map(variable).collect::<Map<_, _>>(),
        "environment": environment(&exported_project.env),
    });
    let later = json!({ "name": name, "vendor": mark, "configurePreset": name, "configuration": exported_project.build_type });
    let mut build = later.clone();
    if !exported_project.targets.is_empty() {
        build["targets"] = exported_project.targets.iter().map(|target| inert(target)).collect();
    }
    let test = exported_project.tests.as_ref().map(|tests| {
        let mut test = later;
        let unset = tests.without_env.iter().map(|name| (name.clone(), Value::Null));
        test["environment"] = unset.chain(environment(&tests.env)).collect();
        test["output"]["outputOnFailure"] = true.into();
        test["execution"]["noTestsAction"] =
            if tests.allow_none { "ignore" } else { "error" }.into();
        if let Some(limit) = tests.timeout_each {
            test["execution"]["timeout"] = limit.as_secs().max(1).into();
        }
        let (filters, any) =
            (&tests.filters, |labels: &[String]| (!labels.is_empty()).then(|| labels.join("|")));
        let choices = [
            ("include", "name", filters.name.clone()),
            ("include", "label", any(&filters.labels)),
            ("exclude", "name", filters.exclude.clone()),
            ("exclude", "label", any(&filters.exclude_labels)),
        ];
        for (side, by, pattern) in choices {
            pattern.into_iter().for_each(|pattern| test["filter"][side][by] = inert(&pattern));
        }
        test
    });
    [Some(configure), Some(build), test]
}
