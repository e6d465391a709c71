//! The names that a shell offers: this project's presets, packages, targets and tests.

use super::{ending::Ending, global::Global, paths::current_folder};
use crate::{
    config::Definition,
    engine::{Selection, Workspace},
    model::{ErrorKind, Result},
    plan::ProjectTree,
    run::ProjectNames,
};

/// Print how the last word of a command line may go on, or fail if that isn't a project's name
#[derive(clap::Args)]
pub struct Complete {
    #[arg(allow_hyphen_values = true)]
    line: String,
}

enum NameKind {
    Preset,
    Matrix,
    Package,
    Target,
    Test,
}

impl Complete {
    pub fn run(self, global: &Global, whole: &clap::Command) -> Result<Ending> {
        let mut words = shlex::split(&self.line).unwrap_or_default();
        let last = if self.line.ends_with(' ') { None } else { words.pop() }.unwrap_or_default();
        let (flag, typed) = match last.split_once('=').filter(|_| last.starts_with("--")) {
            Some((flag, value)) => (flag, value),
            None => (words.last().map_or("", String::as_str), last.as_str()),
        };
        let Some(wanted) = wanted(&words, flag, typed, whole) else {
            return Ok(Ending::Failure(ErrorKind::Failed));
        };
        let manifest = values_of(&words, &["--manifest"]).pop();
        let workspace =
            global.workspace_at(manifest.as_deref().map(Into::into), &current_folder()?)?;

        let defined = |section: &str| workspace.manifest.definitions(section);
        let names_of = |all: Vec<Definition>| Vec::from_iter(all.into_iter().map(|it| it.name));
        let (names, typed) = match wanted {
            NameKind::Preset => {
                let mut all = defined("preset");
                all.extend(defined("toolchain"));
                all.extend(workspace.manifest.cmake_definitions(&|_| {}));
                all.retain(|preset| !preset.name.ends_with('*'));
                (names_of(all), typed.rsplit('+').next().unwrap_or_default())
            }
            NameKind::Matrix => (names_of(defined("matrix")), typed),
            NameKind::Package => {
                (workspace.manifest.package_names().iter().cloned().collect(), typed)
            }
            NameKind::Target => {
                (built_names(&workspace, &words)?.targets.into_iter().collect(), typed)
            }
            NameKind::Test => (built_names(&workspace, &words)?.tests.into_iter().collect(), typed),
        };
        for rest in names.iter().filter_map(|name| name.strip_prefix(typed)) {
            global.print(rest)?;
        }
        Ok(Ending::Success)
    }
}

fn wanted(words: &[String], flag: &str, typed: &str, whole: &clap::Command) -> Option<NameKind> {
    if typed.starts_with('-') || words.iter().any(|word| word == "--") {
        return None;
    }
    match flag {
        "-p" | "--preset" => return Some(NameKind::Preset),
        "-m" | "--matrix" => return Some(NameKind::Matrix),
        "--only" => return Some(NameKind::Package),
        "--target" => return Some(NameKind::Target),
        _ => {}
    }
    let command = words.iter().skip(1).find_map(|word| whole.find_subcommand(word))?;
    let is_flag = |argument: &clap::Arg| {
        let short = argument.get_short().map(|letter| format!("-{letter}"));
        let long = argument.get_long().map(|name| format!("--{name}"));
        [short, long].contains(&Some(flag.into()))
    };
    let mut arguments = command.get_arguments().chain(whole.get_arguments());
    let is_a_value = arguments.any(|it| is_flag(it) && it.get_action().takes_values());
    (command.get_name() == "test" && !is_a_value).then_some(NameKind::Test)
}

fn values_of(words: &[String], flags: &[&str]) -> Vec<String> {
    let pairs = words.windows(2).filter(|pair| flags.contains(&pair[0].as_str()));
    pairs.map(|pair| pair[1].clone()).collect()
}

/// These come from what the last configure left, since a shell can't wait for another.
fn built_names(workspace: &Workspace, words: &[String]) -> Result<ProjectNames> {
    let presets = values_of(words, &["-p", "--preset"]);
    let mut names = ProjectNames::default();
    for variant in workspace.resolve(&Selection { presets, ..Selection::default() })? {
        for package in &variant.packages {
            names.add(&ProjectTree::new(&workspace.build_root.join(&variant.folder), package));
            names.tests.extend(package.settings.test.commands.iter().map(|test| test.name.clone()));
        }
    }
    Ok(names)
}
