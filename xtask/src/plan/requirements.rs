//! What must be on the machine before a build starts.

use super::Unit;
use crate::{
    config::{BuildSystem, Package},
    driver::cmake,
    ecosystem,
    model::{Environment, Error, Facts, Result, Role, Version, shell_join},
};
use camino::Utf8PathBuf;
use std::collections::{BTreeMap, BTreeSet};

/// The build tools that a package has to work with.
#[derive(Default)]
pub struct Tools {
    pub cmake: Option<Version>,
    pub ninja: Option<Version>,
    pub make: Option<(Utf8PathBuf, Version)>,
    pub generator: &'static str,
}

impl Tools {
    pub fn ninja_takes_tokens(&self) -> bool {
        self.ninja.as_ref().is_some_and(|version| version.at_least(&[1, 13]))
    }
}

pub fn check(
    facts: &dyn Facts,
    environment: &Environment,
    test_environment: Option<&Environment>,
    package: &Package,
    needed: &[&Unit],
    problems: &mut Vec<Error>,
) -> Result<Tools> {
    let requires = &package.settings.requires;
    // A tool that the run builds may be what provides a program.
    if !needed.iter().any(|unit| unit.package.tool) {
        let is_missing = |name: &str| {
            std::iter::once(environment)
                .chain(test_environment)
                .all(|place| facts.program(place, name).is_none())
        };
        for (name, origin) in requires.programs.iter().filter(|(name, _)| is_missing(name)) {
            problems.push(
                Error::input(format!("the program `{name}` is required, and wasn't found"))
                    .at(origin)
                    .help("install it, or put it on PATH")
                    .for_lack_of_a_package(),
            );
        }
    }
    if let Some((vendor, _)) = requires
        .gpu
        .zip(test_environment)
        .filter(|(vendor, place)| !ecosystem::has_gpu(facts, place, *vendor))
    {
        let problem =
            Error::input(format!("the tests require an {vendor} GPU, and there is none here"))
                .at(package.origin("requires.gpu"));
        problems.push(problem.help(
            "build here with `--until install`, and run `xtask test --no-build` where there is one",
        ));
    }

    let version = |program: &str| facts.version(environment, program);
    let make = || facts.program(environment, "make").zip(version("make"));
    let mut tools = match package.build_system {
        BuildSystem::CMake => {
            Tools { cmake: version("cmake"), ninja: version("ninja"), make: make(), generator: "" }
        }
        BuildSystem::Autotools if make().is_none() => {
            problems.push(
                Error::input(format!("`{}` needs make, which wasn't found", package.name))
                    .help("install make")
                    .for_lack_of_a_package(),
            );
            return Ok(Tools::default());
        }
        _ => return Ok(Tools::default()),
    };
    let oldest = Version(cmake::OLDEST.into());
    match &tools.cmake {
        None => problems.push(
            Error::input("cmake wasn't found")
                .help(format!("install CMake {oldest} or later, and put it on PATH"))
                .for_lack_of_a_package(),
        ),
        Some(found) if !found.at_least(&oldest.0) => {
            problems.push(
                Error::input(format!("CMake {found} is too old")).help(format!(
                    "install {oldest} or later, for example with `pip install cmake`"
                )),
            );
        }
        Some(_) => {}
    }
    tools.generator = generator(package, &tools, environment)?;
    let lacks = if tools.generator == cmake::MAKE {
        tools.make.is_none()
    } else {
        tools.generator != "Xcode" && tools.ninja.is_none()
    };
    if lacks {
        let problem = Error::input(format!(
            "the generator {} needs a program that wasn't found",
            tools.generator
        ));
        problems.push(
            problem
                .help("install ninja (the package may be called ninja-build) or make")
                .for_lack_of_a_package(),
        );
    }
    Ok(tools)
}

fn generator(package: &Package, tools: &Tools, environment: &Environment) -> Result<&'static str> {
    if let Some(typed) = &package.settings.generator {
        let known = cmake::GENERATORS.into_iter().find(|known| known.eq_ignore_ascii_case(typed));
        let known = known.or(typed.eq_ignore_ascii_case("make").then_some(cmake::MAKE));
        return known.ok_or_else(|| {
            Error::unknown("generator", typed, cmake::GENERATORS).at(package.origin("generator"))
        });
    }
    // A dependency is built once, so sharing the job budget matters more than quick rebuilds.
    let prefers_make = package.role == Role::Dependency
        && !tools.ninja_takes_tokens()
        && environment.wrapper.is_none();
    Ok(if tools.make.is_some() && (prefers_make || tools.ninja.is_none()) {
        cmake::MAKE
    } else {
        cmake::NINJA
    })
}

/// Adds to each problem that a system package may cure the command that installs the variant's.
pub fn name_packages(
    facts: &dyn Facts,
    packages: &BTreeMap<String, BTreeSet<String>>,
    problems: &mut [Error],
) {
    for problem in problems.iter_mut().filter(|problem| problem.lacks_a_package) {
        if let (Some(help), Some(command)) = (&mut problem.help, install_command(facts, packages)) {
            help.push_str(&format!("\nthe packages for this variant: {command}"));
        }
    }
}

fn install_command(
    facts: &dyn Facts,
    packages: &BTreeMap<String, BTreeSet<String>>,
) -> Option<String> {
    let here = facts.enter(&Default::default()).ok()?;
    let managers = [("apt", "apt-get"), ("dnf", "dnf"), ("brew", "brew")];
    let (manager, program) =
        managers.into_iter().find(|(_, program)| facts.program(&here, program).is_some())?;
    let sudo = if facts.is_root() || manager == "brew" { "" } else { "sudo " };
    Some(format!(
        "{sudo}{program} install {}",
        shell_join(packages.get(manager).filter(|names| !names.is_empty())?)
    ))
}
