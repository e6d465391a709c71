//! The docs and the layers, held to the code.

mod guides;

use crate::support::{REPOSITORY, Sandbox, items, named};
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
    sandbox.bare(".", "").bare("tests/consumer", "");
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
        repository().read("docs/reference/commands.md"),
        repository().read("docs/reference/manifest.md"),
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
fn the_worked_example_of_precedence_is_right() {
    let page = repository().read("docs/concepts.md");
    let manifest = page.rsplit("```toml\n").next().unwrap().split("```").next().unwrap();
    let sandbox = Sandbox::new();
    let shown = sandbox.bare(".", "").manifest(manifest).json("show --preset fast+checked");
    let values = |package: &str, key: &str| {
        let rows = items(&named(&shown["variants"][0]["packages"], package)["settings"]);
        let values = rows.filter(|row| row["key"] == key).map(|row| row["value"].to_string());
        values.collect::<Vec<_>>().join(" ").replace(['"', '[', ']'], "")
    };
    for key in ["build-type", "flags.cxx", "options.PRECISION"] {
        let cells = ["solver", "kokkos"].map(|package| values(package, key));
        let cells = cells.map(|cell| if cell.is_empty() { "not set".into() } else { cell });
        let row = format!("| {key} | {} |", cells.join(" | "));
        assert!(page.replace('`', "").contains(&row), "{row}");
    }
}

#[test]
fn every_message_in_troubleshooting_is_in_the_source() {
    let repository = repository();
    let source = repository.sh("find xtask/src -name '*.rs' -exec cat {} +");
    let source = regex_lite::Regex::new(r"\\\n *").unwrap().replace_all(&source, "");
    let page = repository.read("docs/troubleshooting.md");
    let headings = page.lines().filter(|line| line.starts_with("### "));
    let messages = Vec::from_iter(headings.flat_map(|line| line.split('`').skip(1).step_by(2)));
    assert!(messages.len() > 20);
    for message in messages {
        assert!(source.contains(message), "{message}");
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
