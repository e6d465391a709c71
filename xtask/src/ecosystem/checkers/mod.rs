//! Programs that run a test's program, and watch it for faults.
//!
//! To add one, describe it in a file here, list it below, and give it a preset.

mod compute_sanitizer;
mod description;
mod valgrind;

use super::{
    additions::{Additions, Checker},
    context::Context,
};
use crate::{
    config::{CheckerSettings, Package, Sanitizer, Variant},
    model::{Error, Result},
};
use description::Description;

const CHECKERS: [Description; 2] = [valgrind::DESCRIPTION, compute_sanitizer::DESCRIPTION];

fn describe(package: &Package, settings: &CheckerSettings) -> Result<&'static Description> {
    CHECKERS.iter().find(|checker| checker.name == settings.name).ok_or_else(|| {
        let names = CHECKERS.iter().map(|checker| checker.name);
        Error::unknown("checker", &settings.name, names).at(package.origin("checker.name"))
    })
}

/// Fails if the variant can't work on any machine.
pub fn check_variant(variant: &Variant) -> Result<()> {
    for package in &variant.packages {
        let Some(settings) = &package.settings.checker else { continue };
        let Description { name, tools, .. } = describe(package, settings)?;
        if let Some(tool) = settings.tool.as_ref().filter(|tool| !tools.contains(&tool.as_str())) {
            let error = Error::unknown(&format!("tool of {name}"), tool, *tools);
            return Err(error.at(package.origin("checker.tool")));
        }
        // All others take over the allocator or the address space, as a checker does.
        let mut sanitizers = package.settings.sanitizers.iter();
        if let Some(sanitizer) = sanitizers.find(|it| **it != Sanitizer::Undefined) {
            let message = format!("{name} can't run a program with the {sanitizer} sanitizer");
            let help = "give each a variant of its own, with one `--preset` each";
            return Err(Error::input(message).at(package.origin("sanitizers")).help(help));
        }
    }
    Ok(())
}

pub fn apply(context: &Context, additions: &mut Additions) -> Result<()> {
    add_checker(context, additions).inspect_err(|problem| additions.tests.refuse_for(problem))
}

fn add_checker(context: &Context, additions: &mut Additions) -> Result<()> {
    let Some(settings) = &context.settings().checker else { return Ok(()) };
    let description = describe(context.package, settings)?;
    (description.prepare_build)(context, additions);
    let Some(environment) = context.test_environment else { return Ok(()) };

    let name = description.name;
    let in_toolkit = additions.cuda_root().map(|root| root.join("bin").join(name).into_string());
    let mut places = in_toolkit.iter().map(String::as_str).chain([name]);
    let Some(program) = places.find_map(|place| context.facts.program(environment, place)) else {
        let problem = context.problem(
            "checker.name",
            format!("{name} wasn't found"),
            description.installation,
        );
        return Err(problem.for_lack_of_a_package());
    };

    let tool = settings.tool.as_deref().unwrap_or(description.tools[0]);
    let mut argv = vec![program.into_string(), format!("--tool={tool}")];
    argv.extend((description.options)(context, additions, tool));
    for file in &settings.suppressions {
        let origin = context.package.origin("checker.suppressions");
        context.facts.read(file).map_err(|error| error.at(origin))?;
        argv.push(format!("--suppressions={file}"));
    }
    argv.extend(settings.args.iter().cloned());
    let Description { is_finding, idle_phrase, loses_exit_code, .. } = *description;
    let slowdown = settings.slowdown;
    additions.tests.checker =
        Some(Checker { name, argv, is_finding, idle_phrase, loses_exit_code, slowdown });
    Ok(())
}
