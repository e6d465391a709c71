//! Finding the secrets that settings hold, before anything is planned or shown.

use super::selection::Selection;
use crate::{
    config::{Package, Variant},
    model::{Location, Secrets},
};

pub fn learn_from_selection(secrets: &Secrets, selection: &Selection) {
    for (name, value) in &selection.overrides.defines {
        secrets.learn_from_text(&format!("{name}={value}"));
    }
    for assignment in selection.presets.iter().flat_map(|variant| variant.split('+')) {
        secrets.learn_from_text(assignment);
    }
}

pub fn learn_from_variant(secrets: &Secrets, variant: &Variant) {
    for leaf in &variant.leaves {
        if let (Some(name), Some(value)) = (leaf.key.strip_prefix("vars."), leaf.value.as_str()) {
            secrets.learn(name, value);
        }
    }
    for package in &variant.packages {
        learn_from_names(secrets, package);
        for word in words_of(package) {
            secrets.learn_from_text(&word);
        }
    }
}

fn learn_from_names(secrets: &Secrets, package: &Package) {
    let settings = &package.settings;
    for (name, option) in &settings.options {
        secrets.learn(name, &option.value.to_string());
    }
    let mut tables = vec![&settings.env, &settings.test.env];
    tables.extend(settings.steps.iter().map(|step| &step.invocation.env));
    tables.extend(settings.test.commands.iter().map(|test| &test.invocation.env));
    tables.extend(package.commands.iter().map(|command| &command.env));
    for (name, value) in tables.into_iter().flatten() {
        secrets.learn(name, &value.to_string());
    }
}

/// Returns all the text that the package's settings put into commands.
fn words_of(package: &Package) -> Vec<String> {
    let settings = &package.settings;
    let mut words: Vec<String> = package.templates().iter().map(ToString::to_string).collect();
    words.extend(settings.wrapper.iter().chain(settings.test.wrapper.iter().flatten()).cloned());
    for container in settings.container.iter().chain(&settings.test.container) {
        words.extend(container.args.iter().cloned());
    }
    match &package.source.location {
        Location::Git { url, .. } | Location::Url { url, .. } => words.push(url.clone()),
        Location::Command { argv, .. } => words.extend(argv.iter().map(ToString::to_string)),
        Location::Path(_) => {}
    }
    words
}
