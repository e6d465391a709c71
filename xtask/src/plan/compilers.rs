//! Which compilers a package gets.

use crate::{
    config::{BuildSystem, CompilerName, Package, Settings},
    ecosystem,
    model::{
        Compiler, CompilerFamily, Environment, Error, Facts, Language, Origin, Result, Template,
        Word, shell_join,
    },
};
use camino::Utf8PathBuf;
use std::{collections::BTreeMap, sync::Arc};

#[derive(Default)]
pub struct Compilers {
    pub identified: BTreeMap<Language, Arc<Compiler>>,
    /// CC and its like are set to these. A toolchain file's compilers are left to that file.
    pub commands: BTreeMap<Language, Template>,
    /// Somebody asked for these languages' compilers by name, so the project must use them.
    pub requested: Vec<Language>,
    pub toolchain_file: Option<Utf8PathBuf>,
}

enum Choice<'a> {
    /// A toolchain, an ecosystem or a variable such as CC names it.
    Named(Vec<String>, Option<&'a Origin>),
    /// It lies in a package that isn't built yet, whose key stands for it.
    Provided(&'a Template),
    FromToolchainFile(Vec<String>),
    Default,
}

impl Compilers {
    /// A compiler that can't be found is added to `problems`, and planning goes on without it.
    pub fn choose(
        facts: &dyn Facts,
        environment: &Environment,
        package: &Package,
        problems: &mut Vec<Error>,
    ) -> Self {
        let settings = &package.settings;
        let mut compilers =
            Self { toolchain_file: toolchain_file(environment, settings), ..Self::default() };
        if package.build_system == BuildSystem::Prebuilt {
            return compilers;
        }
        for language in Language::ALL.iter().copied() {
            let choice = choose(facts, environment, settings, language);
            match identify(facts, environment, language, &choice) {
                Ok(found) => compilers.add(language, &choice, found),
                Err(problem) => {
                    problems.push(problem);
                    compilers.add(language, &choice, None);
                }
            }
        }
        if compilers.identified.is_empty()
            && compilers.commands.is_empty()
            && compilers.toolchain_file.is_none()
        {
            let problem = Error::input("there is no C or C++ compiler on PATH");
            problems.push(problem.help("install gcc and g++, or clang").for_lack_of_a_package());
        }
        compilers
    }

    fn add(&mut self, language: Language, choice: &Choice, found: Option<Arc<Compiler>>) {
        let found_command = found.as_ref().map(|compiler| as_command(&compiler.argv));
        let command = match choice {
            Choice::Named(argv, _) => found_command.or_else(|| Some(as_command(argv))),
            Choice::Provided(template) => Some((*template).clone()),
            Choice::Default if self.toolchain_file.is_none() => found_command,
            Choice::Default | Choice::FromToolchainFile(_) => None,
        };
        if let Some(command) = command {
            self.commands.insert(language, command);
        }
        if matches!(choice, Choice::Named(..) | Choice::Provided(_)) {
            self.requested.push(language);
        }
        if let Some(compiler) = found {
            self.identified.insert(language, compiler);
        }
    }
}

/// Returns the C++ compiler as a manifest's conditions know it.
pub fn cxx_name(
    facts: &dyn Facts,
    environment: &Environment,
    settings: &Settings,
) -> Option<CompilerName> {
    let choice = choose(facts, environment, settings, Language::Cxx);
    let compiler = identify(facts, environment, Language::Cxx, &choice).ok()??;
    Some(CompilerName { family: compiler.family, version: compiler.version.clone() })
}

/// CMake takes a lone path as it is, spaces and all, and would keep quotes around one.
fn as_command(argv: &[String]) -> Template {
    match argv {
        [program] => program.as_str().into(),
        _ => shell_join(argv).into(),
    }
}

fn toolchain_file(environment: &Environment, settings: &Settings) -> Option<Utf8PathBuf> {
    if let Some((file, _)) = &settings.toolchain.file {
        return Some(file.clone());
    }
    let inherited = Utf8PathBuf::from(environment.get("CMAKE_TOOLCHAIN_FILE")?);
    inherited.is_absolute().then_some(inherited)
}

/// A toolchain file may choose its compilers by an option, as vcpkg's does.
fn definitions(settings: &Settings) -> Vec<String> {
    let mut definitions = Vec::new();
    for (name, option) in &settings.options {
        definitions.extend(option.value.literal().map(|value| format!("-D{name}={value}")));
    }
    definitions
}

fn choose<'a>(
    facts: &dyn Facts,
    environment: &Environment,
    settings: &'a Settings,
    language: Language,
) -> Choice<'a> {
    if let Some((template, origin)) = settings.toolchain.compilers.get(&language) {
        return match template.literal() {
            Some(program) => Choice::Named(vec![program.into()], Some(origin)),
            None => Choice::Provided(template),
        };
    }
    if let Some(file) = toolchain_file(environment, settings)
        && let Some(list) =
            facts.toolchain_compilers(environment, &file, &definitions(settings)).remove(&language)
    {
        return Choice::FromToolchainFile(list.split(';').map(String::from).collect());
    }
    if let Some(program) = ecosystem::default_compiler(settings, language) {
        return Choice::Named(vec![program.into()], None);
    }
    let Some(line) = environment.get(language.compiler_variable()) else { return Choice::Default };
    // The variable holds either one path, perhaps with spaces, or a command with arguments.
    if facts.program(environment, line).is_none()
        && let Some(argv) = shlex::split(line)
        && !argv.is_empty()
    {
        return Choice::Named(argv, None);
    }
    Choice::Named(vec![line.into()], None)
}

/// Returns no compiler where nobody asked for one and there is none, or it is yet to be built.
fn identify(
    facts: &dyn Facts,
    environment: &Environment,
    language: Language,
    choice: &Choice,
) -> Result<Option<Arc<Compiler>>> {
    let (argv, origin) = match choice {
        Choice::Named(argv, origin) => (argv, *origin),
        Choice::FromToolchainFile(argv) => (argv, None),
        Choice::Provided(_) => return Ok(None),
        Choice::Default => {
            let Some(program) = find_default(facts, environment, language) else { return Ok(None) };
            return Ok(Some(facts.compiler(environment, language, &[program.into()])?));
        }
    };
    let Some(program) = find_named(facts, environment, &argv[0]) else {
        let message = format!("the {} compiler `{}` wasn't found", language.cmake_name(), argv[0]);
        return Err(Error::input(message)
            .at(origin)
            .help("install it, put it on PATH or load its module, or choose another toolchain")
            .for_lack_of_a_package());
    };
    let mut resolved = argv.clone();
    resolved[0] = program.into();
    let compiler = facts.compiler(environment, language, &resolved)?;

    // A name in a variable such as CC is the user's own affair, as it is for plain CMake.
    let Some(families) = families_named(&argv[0]).filter(|_| origin.is_some()) else {
        return Ok(Some(compiler));
    };
    if families.contains(&compiler.family) {
        return Ok(Some(compiler));
    }
    // On macOS `gcc` is Apple's clang, and Homebrew's gcc has a number.
    if let Some(program) = find_numbered(facts, environment, &argv[0]) {
        let numbered = facts.compiler(environment, language, &[program.into()])?;
        if families.contains(&numbered.family) {
            return Ok(Some(numbered));
        }
    }
    let message = format!(
        "the toolchain asks for {}, but {} is {} {}",
        families[0], resolved[0], compiler.family, compiler.version
    );
    let help = "install the real one or put it first on PATH, or choose another toolchain";
    Err(Error::input(message).at(origin).help(help).for_lack_of_a_package())
}

/// Returns what a compiler of this name must be. A path is taken to mean just what it leads to.
fn families_named(name: &str) -> Option<&'static [CompilerFamily]> {
    use CompilerFamily::{AppleClang, Clang, Gcc, Intel};
    match name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-') {
        "gcc" | "g++" => Some(&[Gcc]),
        "clang" | "clang++" => Some(&[Clang, AppleClang, Intel]),
        "icx" | "icpx" => Some(&[Intel]),
        _ => None,
    }
}

fn find_default(
    facts: &dyn Facts,
    environment: &Environment,
    language: Language,
) -> Option<Utf8PathBuf> {
    let usual: &[&str] = match language {
        Language::C => &["cc", "gcc", "clang"],
        Language::Cxx => &["c++", "g++", "clang++"],
        _ => &[],
    };
    usual.iter().find_map(|name| facts.program(environment, name))
}

fn find_named(facts: &dyn Facts, environment: &Environment, name: &str) -> Option<Utf8PathBuf> {
    facts.program(environment, name).or_else(|| find_numbered(facts, environment, name))
}

/// Debian's clang-19 brings no plain `clang`. Behind a wrapper, each guess would cost a process.
fn find_numbered(facts: &dyn Facts, environment: &Environment, name: &str) -> Option<Utf8PathBuf> {
    if !matches!(name, "clang" | "clang++" | "gcc" | "g++") || environment.wrapper.is_some() {
        return None;
    }
    (9..=30).rev().find_map(|version| facts.program(environment, &format!("{name}-{version}")))
}
