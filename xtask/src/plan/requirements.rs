//! What must be on the machine before a build starts.

use crate::{
    config::{BuildSystem, Package},
    driver::cmake::{self, Generator},
    ecosystem,
    model::{Environment, Error, Facts, Result, Version, Word, shell_join},
};
use camino::Utf8PathBuf;
use std::collections::{BTreeMap, BTreeSet};

/// A package that the one being planned needs, directly or not.
pub struct Need<'a> {
    pub name: &'a str,
    /// A project has no key, and nor has a dependency whose source isn't pinned.
    pub key: Option<&'a str>,
    pub is_tool: bool,
    pub stands_in_for: &'a [String],
    /// It comes from git, and is built without its repository.
    pub lacks_history: bool,
}

/// The build tools that a package has to work with.
#[derive(Clone)]
pub struct Tools {
    pub cmake: Option<Version>,
    pub ninja: Option<Version>,
    pub make: Option<Make>,
    /// A package that CMake doesn't build counts as using Make, whose jobserver it is offered.
    pub generator: Generator,
}

#[derive(Clone)]
pub struct Make {
    pub path: Utf8PathBuf,
    pub version: Version,
}

impl Tools {
    /// Finds the tools, and adds to `problems` those that are missing or too old.
    pub fn find(
        facts: &dyn Facts,
        environment: &Environment,
        package: &Package,
        problems: &mut Vec<Error>,
    ) -> Result<Self> {
        let mut tools = Self { cmake: None, ninja: None, make: None, generator: Generator::Make };
        match package.build_system {
            BuildSystem::CMake => {
                tools.cmake = facts.version(environment, "cmake");
                tools.ninja = facts.version(environment, "ninja");
                tools.make = find_make(facts, environment);
                tools.generator = tools.choose_generator(package, environment)?;
                problems.extend(tools.check_cmake().err());
                problems.extend(tools.check_generator().err());
            }
            BuildSystem::Autotools if find_make(facts, environment).is_none() => {
                let message = format!("`{}` needs make, which wasn't found", package.name);
                problems.push(Error::input(message).help("install make").for_lack_of_a_package());
            }
            _ => {}
        }
        Ok(tools)
    }

    pub fn ninja_takes_tokens(&self) -> bool {
        self.ninja.as_ref().is_some_and(|version| version.at_least(&[1, 13]))
    }

    /// Returns the tools with which a dependency could build C++ modules, if these can't.
    pub fn for_modules(&self, package: &Package) -> Option<Self> {
        let is_new = |version: &Option<Version>, least: &[u32]| {
            version.as_ref().is_some_and(|version| version.at_least(least))
        };
        let can_switch = self.generator == Generator::Make
            && package.settings.generator.is_none()
            && is_new(&self.cmake, &[3, 28])
            && is_new(&self.ninja, &[1, 11]);
        can_switch.then(|| Self { generator: Generator::Ninja, ..self.clone() })
    }

    fn choose_generator(&self, package: &Package, environment: &Environment) -> Result<Generator> {
        if let Some(typed) = &package.settings.generator {
            if typed.eq_ignore_ascii_case("make") {
                return Ok(Generator::Make);
            }
            return Generator::from_word(typed).ok_or_else(|| {
                Error::unknown("generator", typed, Generator::WORDS).at(package.origin("generator"))
            });
        }
        // A dependency is built once, so sharing the job budget matters more than quick rebuilds.
        let prefers_make =
            !package.has_own_folder && !self.ninja_takes_tokens() && environment.wrapper.is_none();
        if self.make.is_some() && (prefers_make || self.ninja.is_none()) {
            Ok(Generator::Make)
        } else {
            Ok(Generator::Ninja)
        }
    }

    fn check_cmake(&self) -> Result<()> {
        let oldest = Version(cmake::OLDEST.into());
        match &self.cmake {
            Some(found) if found.at_least(&oldest.0) => Ok(()),
            Some(found) => Err(Error::input(format!("CMake {found} is too old"))
                .help(format!("install {oldest} or later, for example with `pip install cmake`"))),
            None => Err(Error::input("cmake wasn't found")
                .help(format!("install CMake {oldest} or later, and put it on PATH"))
                .for_lack_of_a_package()),
        }
    }

    fn check_generator(&self) -> Result<()> {
        let has_program = match self.generator {
            Generator::Make => self.make.is_some(),
            Generator::Ninja | Generator::NinjaMultiConfig => self.ninja.is_some(),
            Generator::Xcode => true,
        };
        if has_program {
            return Ok(());
        }
        let message = format!("the generator {} needs a program that wasn't found", self.generator);
        Err(Error::input(message)
            .help("install ninja (the package may be called ninja-build) or make")
            .for_lack_of_a_package())
    }
}

fn find_make(facts: &dyn Facts, environment: &Environment) -> Option<Make> {
    let path = facts.program(environment, "make")?;
    Some(Make { path, version: facts.version(environment, "make")? })
}

/// Returns a problem for each thing in the package's `requires` that is missing.
pub fn check_requires(
    facts: &dyn Facts,
    environment: &Environment,
    test_environment: Option<&Environment>,
    package: &Package,
    needs: &[Need],
) -> Vec<Error> {
    let requires = &package.settings.requires;
    let mut problems = Vec::new();

    // A tool that the run builds may be what provides a program.
    if !needs.iter().any(|need| need.is_tool) {
        for (name, origin) in &requires.programs {
            let is_found = facts.program(environment, name).is_some()
                || test_environment.is_some_and(|tests| facts.program(tests, name).is_some());
            if !is_found {
                let message = format!("the program `{name}` is required, and wasn't found");
                let problem =
                    Error::input(message).at(origin).help("install it, or put it on PATH");
                problems.push(problem.for_lack_of_a_package());
            }
        }
    }

    if let (Some(vendor), Some(tests)) = (requires.gpu, test_environment)
        && !ecosystem::has_gpu(facts, tests, vendor)
    {
        let message = format!("the tests require an {vendor} GPU, and there is none here");
        let help =
            "build here with `--until install`, and run `xtask test --no-build` where there is one";
        problems.push(Error::input(message).at(package.origin("requires.gpu")).help(help));
    }
    problems
}

/// Adds the command that installs the variant's system packages to each problem that it may cure.
pub fn suggest_system_packages(
    facts: &dyn Facts,
    packages: &BTreeMap<String, BTreeSet<String>>,
    problems: &mut [Error],
) {
    for problem in problems {
        if problem.lacks_a_package
            && let Some(help) = &mut problem.help
            && let Some(command) = install_command(facts, packages)
        {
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
    let names = packages.get(manager).filter(|names| !names.is_empty())?;
    let sudo = if facts.is_root() || manager == "brew" { "" } else { "sudo " };
    Some(format!("{sudo}{program} install {}", shell_join(names)))
}
