//! A GitHub Actions workflow. It asks nothing of the compilers, so that `--check` agrees on every
//! machine.

mod artifacts;
mod common;
mod job;
mod runner;
mod steps;
mod triggers;
mod yaml;

use crate::{
    config::{CiSettings, FILE_NAME, Manifest, Overrides},
    model::{Digest, Result, shell_join},
    plan::Planner,
};
use camino::{Utf8Path, Utf8PathBuf};
use common::Common;
use runner::{Runner, SystemPackages};
use std::collections::BTreeSet;
use yaml::{Yaml, map, raw};

/// Every workflow that xtask writes starts with this.
const HEADING: &str = "# Written by `xtask ci github";
const LONGEST_FILE_STEM: usize = 100;
const LONGEST_IDENTIFIER: usize = 80;

pub struct Workflow {
    pub file: Utf8PathBuf,
    pub text: String,
    /// Running this command writes the file again.
    pub command: String,
}

impl Workflow {
    /// `variants` are what the `presets` and `matrices` on the command line expand to.
    pub fn new(
        manifest: &Manifest,
        variants: &[String],
        presets: &[String],
        matrices: &[String],
    ) -> Result<Self> {
        let ci = manifest.ci()?;
        let root = &manifest.root;
        let repository =
            root.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(root);
        let manifest_name = manifest.file.as_deref().and_then(Utf8Path::file_name);
        let common = Common {
            ci: &ci,
            root,
            folder: root.strip_prefix(repository).unwrap_or(root),
            manifest: manifest_name.filter(|name| *name != FILE_NAME),
        };

        let stem = file_stem(presets, matrices);
        let name = ci.name.clone().unwrap_or_else(|| stem.clone());
        let workflow = map([("name", yaml::text(&name))])
            .with("on", triggers::triggers(&ci))
            .with("permissions", permissions(&ci))
            .with("concurrency", triggers::concurrency(&stem, ci.cancel))
            .with("defaults", defaults(&common))
            .with("jobs", jobs(manifest, &common, variants)?);
        let command = generating_command(&common, presets, matrices);
        Ok(Self {
            file: repository.join(format!(".github/workflows/{stem}.yml")),
            text: heading(&command) + &workflow.document(),
            command,
        })
    }

    pub fn is_generated(text: &str) -> bool {
        text.starts_with(HEADING)
    }
}

fn jobs(manifest: &Manifest, common: &Common, variants: &[String]) -> Result<Yaml> {
    let mut jobs = map([]);
    let mut taken_ids = BTreeSet::new();
    for name in variants {
        let variant = manifest.resolve(name, &Overrides::default(), &Runner::OtherLinux)?;
        Planner::check(&variant)?;
        let packages = SystemPackages::of(manifest, name, &variant)?;
        let mut id = identifier(&variant.folder);
        let is_unique = taken_ids.insert(id.to_lowercase());
        if !is_unique {
            id = format!("{id}-{}", &Digest::of(name).short()[..6]);
        }
        jobs.insert(&id, job::job(common, &variant, &id, &packages)?);
    }
    Ok(jobs)
}

fn permissions(ci: &CiSettings) -> Yaml {
    let mut permissions = map([]);
    for (scope, level) in &ci.permissions {
        permissions.insert(scope, raw(level));
    }
    // The checkout needs this one.
    if !ci.permissions.contains_key("contents") {
        permissions.insert("contents", raw("read"));
    }
    permissions
}

fn defaults(common: &Common) -> Yaml {
    let mut run = map([("shell", raw("bash"))]);
    let is_in_subfolder = common.folder.file_name().is_some();
    if is_in_subfolder {
        run.insert("working-directory", yaml::text(common.folder.as_str()));
    }
    map([("run", run)])
}

fn file_stem(presets: &[String], matrices: &[String]) -> String {
    let mut stem = String::from("xtask");
    for name in matrices.iter().chain(presets) {
        stem.push('-');
        stem.push_str(&identifier(name));
    }
    stem.chars().take(LONGEST_FILE_STEM).collect()
}

fn generating_command(common: &Common, presets: &[String], matrices: &[String]) -> String {
    let mut words = vec!["xtask", "ci", "github"];
    if let Some(name) = common.manifest {
        words.extend(["--manifest", name]);
    }
    for matrix in matrices {
        words.extend(["--matrix", matrix]);
    }
    for preset in presets {
        words.extend(["--preset", preset]);
    }
    shell_join(words)
}

fn heading(command: &str) -> String {
    // A line end in a name must not end the comment.
    let one_line = command.replace(|c: char| c.is_control() || c.is_whitespace(), " ");
    format!("# Written by `{one_line}`. To change it, edit the manifest and run that again.\n")
}

/// Makes a name fit for a job's id, an artifact and a file. YAML reads the result as a string.
fn identifier(name: &str) -> String {
    let safe: String = name
        .chars()
        .map(|c| if c.is_ascii_alphanumeric() || c == '_' { c } else { '-' })
        .take(LONGEST_IDENTIFIER)
        .collect();
    let is_keyword = ["true", "false", "null"].contains(&safe.to_lowercase().as_str());
    if is_keyword || !safe.starts_with(|c: char| c.is_ascii_alphabetic()) {
        format!("_{safe}")
    } else {
        safe
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_identifier_holds_no_punctuation() {
        assert_eq!(identifier("asan+kokkos=4.5"), "asan-kokkos-4-5");
    }

    #[test]
    fn an_identifier_is_never_a_number_or_a_keyword() {
        assert_eq!(["17", "True", "null"].map(identifier), ["_17", "_True", "_null"]);
    }

    #[test]
    fn a_heading_is_one_line_that_marks_the_file_as_generated() {
        let heading = heading("xtask ci github --preset 'a\nb\u{2028}c'");
        assert!(Workflow::is_generated(&heading));
        assert!(heading.contains("--preset 'a b c'`"), "{heading}");
    }
}
