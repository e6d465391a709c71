//! As much of Ninja's language as CMake writes.

use super::rule::{BuildRule, resolve};
use crate::files;
use camino::Utf8Path;

fn file_name(config: Option<&str>) -> String {
    match config {
        Some(config) => format!("build-{config}.ninja"),
        None => "build.ninja".into(),
    }
}

pub fn read(build: &Utf8Path, config: Option<&str>) -> Option<Vec<BuildRule>> {
    let mut rules = Vec::new();
    add_file(build, &file_name(config), &mut rules)?;
    Some(rules)
}

fn add_file(build: &Utf8Path, name: &str, rules: &mut Vec<BuildRule>) -> Option<()> {
    let text = files::read_lossy(&build.join(name)).ok()?;
    let mut lines = text.lines();
    let mut is_in_rule = false;
    while let Some(line) = lines.next() {
        let mut line = line.to_owned();
        while is_continued(&line) {
            line.pop();
            line.push_str(lines.next().unwrap_or_default().trim_start());
        }
        if let Some(binding) = line.strip_prefix("  ") {
            if let Some(rule) = rules.last_mut().filter(|_| is_in_rule) {
                add_binding(build, rule, binding);
            }
            continue;
        }
        is_in_rule = false;
        match line.split_once(' ') {
            Some(("include" | "subninja", name)) => add_file(build, &words(name).concat(), rules)?,
            Some(("build", rest)) => {
                let rule = parse_rule(build, rest)?;
                is_in_rule = !rule.recipe.is_empty();
                rules.push(rule);
            }
            _ => {}
        }
    }
    Some(())
}

fn is_continued(line: &str) -> bool {
    (line.len() - line.trim_end_matches('$').len()) % 2 == 1
}

fn add_binding(build: &Utf8Path, rule: &mut BuildRule, binding: &str) {
    // These only name our own folders, or say what to print.
    let is_idle = ["DESC", "OBJECT_", "TARGET_", "DEP_FILE"].iter().any(|n| binding.starts_with(n));
    if let Some((name, value)) = binding.split_once(" = ").filter(|_| !is_idle) {
        let value = value.replace("$$", "$");
        rule.recipe.push('\n');
        rule.recipe.push_str(&value);
        match name {
            "COMMAND" => rule.line = Some(value),
            "depfile" => rule.depfile = Some(resolve(build, &value.replace("$ ", " "))),
            _ => {}
        }
    }
}

fn parse_rule(build: &Utf8Path, line: &str) -> Option<BuildRule> {
    let words = words(line);
    let colon = words.iter().position(|word| word == ":")?;
    let (kind, inputs) = words[colon + 1..].split_first()?;
    let order_only = inputs.iter().position(|word| word == "||").unwrap_or(inputs.len());
    let paths = |words: &[String]| -> Vec<_> {
        let names = words.iter().filter(|word| !word.starts_with('|'));
        names.map(|name| resolve(build, name)).collect()
    };
    let mut rule = BuildRule {
        outputs: paths(&words[..colon]),
        inputs: paths(&inputs[..order_only]),
        order_only: paths(&inputs[order_only..]),
        recipe: if kind == "phony" { String::new() } else { kind.clone() },
        is_custom: kind == "CUSTOM_COMMAND",
        ..BuildRule::default()
    };
    // CMake names each output of a custom command twice.
    let mut seen = std::collections::HashSet::new();
    rule.outputs.retain(|output| seen.insert(output.to_string()));
    rule.outputs.first()?;
    Some(rule)
}

/// The only variable that CMake puts in a path is the build folder, which is left out.
fn words(line: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        let literal = match character {
            ' ' => {
                words.push(String::new());
                continue;
            }
            ':' => {
                words.extend([":".into(), String::new()]);
                continue;
            }
            '$' => match characters.next() {
                Some('{') => characters.find(|next| *next == '}').and(None),
                escaped => escaped,
            },
            _ => Some(character),
        };
        if let Some(word) = words.last_mut() {
            word.extend(literal);
        }
    }
    words.retain(|word| !word.is_empty());
    words
}
