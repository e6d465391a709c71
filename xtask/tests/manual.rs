//! The docs and the layers, held to the code.

use crate::support::{REPOSITORY, Sandbox, items};
use camino::Utf8Path;

fn repository() -> Sandbox {
    Sandbox::new().at(REPOSITORY)
}

fn pages() -> Vec<(String, String)> {
    let repository = repository();
    repository
        .sh("ls README.md docs/*.md docs/*/*.md")
        .lines()
        .map(|page| (page.into(), repository.read(page)))
        .collect()
}

#[test]
fn every_manifest_in_the_manual_is_valid() {
    let sandbox = Sandbox::new();
    sandbox.bare(".", "");
    let pages = pages();
    let blocks = pages
        .iter()
        .flat_map(|(_, text)| text.split("```toml\n").skip(1))
        .filter_map(|rest| rest.split("```").next());
    let manifests: Vec<&str> = blocks.filter(|block| !block.starts_with("format = ")).collect();
    assert!(manifests.len() > 5);
    for manifest in manifests {
        let listed = sandbox.manifest(manifest).json("list");
        let own = |section: &str| {
            items(&listed[section])
                .filter(|row| row["built-in"] == false)
                .map(|row| row["name"].clone())
                .collect::<Vec<_>>()
        };
        let presets = own("presets")
            .into_iter()
            .chain(own("toolchains"))
            .map(|name| format!("--preset {name}"));
        for choice in presets
            .chain(own("matrices").iter().map(|name| format!("--matrix {name}")))
            .chain([String::new()])
        {
            sandbox.ok(&format!("show {choice}"));
        }
    }
}

#[test]
fn the_manual_names_every_command_flag_and_built_in() {
    let (sandbox, commands, manifest) = (
        Sandbox::new(),
        repository().read("docs/commands.md"),
        repository().read("docs/manifest.md"),
    );
    let mut open = vec![String::new()];
    while let Some(command) = open.pop() {
        let help = sandbox.ok(&format!("{command} --help")).stdout;
        let below = help
            .lines()
            .skip_while(|line| *line != "Commands:")
            .skip(1)
            .map_while(|line| line.split_whitespace().next());
        open.extend(
            below
                .filter(|name| *name != "help")
                .map(|name| format!("{command} {name}").trim().to_owned()),
        );
        assert!(commands.contains(&format!("`{command}")), "{command}");
        let flags = help.split("Examples:").next().unwrap().split_whitespace().filter(|word| {
            word.starts_with("--")
                && !["--help", "--version", "--verbose", "--quiet"].contains(word)
        });
        for flag in flags {
            let name = flag.split([',', '[']).next().unwrap();
            assert!(commands.contains(name), "{command} {flag}");
        }
    }
    let listed = sandbox.bare(".", "").json("list");
    for built_in in items(&listed["presets"]).chain(items(&listed["toolchains"])) {
        assert!(
            manifest.contains(&format!("`{}`", built_in["name"].as_str().unwrap())),
            "{built_in}"
        );
    }
}

#[test]
fn every_link_in_the_manual_leads_somewhere() {
    for (page, text) in pages() {
        for link in text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split(')').next())
            .filter(|link| !link.contains("://"))
        {
            let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if path.is_empty() {
                page.clone().into()
            } else {
                Utf8Path::new(&page).with_file_name(path)
            };
            let slug = |heading: &str| {
                heading
                    .trim_start_matches('#')
                    .trim()
                    .to_lowercase()
                    .replace(' ', "-")
                    .replace(['\'', '`'], "")
            };
            let has_anchor = || {
                repository()
                    .read(&target)
                    .lines()
                    .any(|line| line.starts_with('#') && slug(line) == anchor)
            };
            assert!(
                repository().exists(&target) && (anchor.is_empty() || has_anchor()),
                "{page}: {link}"
            );
        }
    }
}

#[test]
fn each_module_imports_only_from_those_below_it() {
    let repository = repository();
    let page = repository.read("docs/architecture.md");
    let layers: Vec<&str> =
        page.lines().filter_map(|row| row.strip_prefix("| `")?.split(['`', '/']).next()).collect();
    let find = "find . -name '*.rs' ! -name lib.rs ! -name main.rs ! -name style_tests.rs";
    for file in repository.at("xtask/src").sh(find).lines() {
        let module = file[2..].split(['/', '.']).next().unwrap();
        let rank = layers.iter().position(|layer| *layer == module).unwrap();
        let text = repository.read(format!("xtask/src/{file}"));
        let grouped = text
            .split("use crate::{")
            .skip(1)
            .flat_map(|rest| rest.split(';').next().unwrap().lines())
            .filter(|line| !line.starts_with("     "));
        let named = grouped
            .flat_map(|line| line.split('{').next().unwrap().split(','))
            .chain(text.split("crate::").skip(1));
        for used in
            named.filter_map(|path| path.trim().split(|c: char| !c.is_alphanumeric()).next())
        {
            assert!(!layers[..rank].contains(&used), "{file} imports `{used}`");
        }
        let does_io = ["fs_err", "std::fs", "process::", " files::", " files,"]
            .iter()
            .any(|mark| text.contains(mark));
        assert!(!does_io || !["plan", "ecosystem"].contains(&module), "{file} does I/O");
    }
}
