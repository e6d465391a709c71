//! Which compilers a package gets.

use crate::{
    config::{BuildSystem, CompilerName, Package, Settings},
    ecosystem,
    model::{
        Compiler, Environment, Error, Facts, Language, Origin, Result, Template, Word, shell_join,
    },
};
use camino::Utf8PathBuf;
use std::{collections::BTreeMap, sync::Arc};

#[derive(Default)]
pub struct Compilers {
    pub identified: BTreeMap<Language, Arc<Compiler>>,
    /// What CC and its like are set to. A toolchain file's compilers are left to it.
    pub commands: BTreeMap<Language, Template>,
    /// Those that somebody asked for by name, which the project then must use.
    pub requested: Vec<Language>,
    pub toolchain_file: Option<Utf8PathBuf>,
}

enum Choice<'a> {
    Named(Vec<String>, Option<&'a Origin>),
    /// It lies in a package that isn't built yet, whose key stands for it.
    Provided(&'a Template),
    FromFile(Vec<String>),
    Default,
}

impl Compilers {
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
            let choice = choice(facts, environment, settings, language);
            let found = identify(facts, environment, language, &choice).unwrap_or_else(|problem| {
                problems.push(problem);
                None
            });
            let command = match (&choice, &found) {
                (Choice::FromFile(_), _) => None,
                (Choice::Default, _) if compilers.toolchain_file.is_some() => None,
                (Choice::Provided(template), _) => Some((*template).clone()),
                (_, Some(Compiler { argv, .. })) | (Choice::Named(argv, _), None)
                    if argv.len() == 1 =>
                {
                    Some(argv[0].as_str().into())
                }
                (_, Some(Compiler { argv, .. })) | (Choice::Named(argv, _), None) => {
                    Some(shell_join(argv).into())
                }
                (Choice::Default, None) => None,
            };
            compilers.commands.extend(command.map(|command| (language, command)));
            compilers.requested.extend(
                matches!(choice, Choice::Named(..) | Choice::Provided(_)).then_some(language),
            );
            compilers.identified.extend(found.map(|compiler| (language, Arc::new(compiler))));
        }
        if compilers.identified.is_empty()
            && compilers.commands.is_empty()
            && compilers.toolchain_file.is_none()
        {
            problems.push(
                Error::input("there is no C or C++ compiler on PATH")
                    .help("install gcc and g++, or clang")
                    .for_lack_of_a_package(),
            );
        }
        compilers
    }

    pub fn cxx_name(
        facts: &dyn Facts,
        environment: &Environment,
        settings: &Settings,
    ) -> Option<CompilerName> {
        let compiler = identify(
            facts,
            environment,
            Language::Cxx,
            &choice(facts, environment, settings, Language::Cxx),
        )
        .ok()??;
        Some(CompilerName { family: compiler.family, version: compiler.version })
    }
}

fn toolchain_file(environment: &Environment, settings: &Settings) -> Option<Utf8PathBuf> {
    let written = settings.toolchain.file.as_ref().map(|(file, _)| file.clone());
    written.or_else(|| {
        environment
            .get("CMAKE_TOOLCHAIN_FILE")
            .map(Utf8PathBuf::from)
            .filter(|file| file.is_absolute())
    })
}

fn choice<'a>(
    facts: &dyn Facts,
    environment: &Environment,
    settings: &'a Settings,
    language: Language,
) -> Choice<'a> {
    if let Some((template, origin)) = settings.toolchain.compilers.get(&language) {
        return template.literal().map_or(Choice::Provided(template), |program| {
            Choice::Named(vec![program.into()], Some(origin))
        });
    }
    if let Some(list) = toolchain_file(environment, settings)
        .and_then(|file| facts.toolchain_compilers(environment, &file).remove(&language))
    {
        return Choice::FromFile(list.split(';').map(String::from).collect());
    }
    if let Some(program) = ecosystem::default_compiler(settings, language) {
        return Choice::Named(vec![program.into()], None);
    }
    match environment.get(language.compiler_variable()) {
        Some(line) if facts.program(environment, line).is_some() => {
            Choice::Named(vec![line.into()], None)
        }
        Some(line) => Choice::Named(
            shlex::split(line).filter(|argv| !argv.is_empty()).unwrap_or_else(|| vec![line.into()]),
            None,
        ),
        None => Choice::Default,
    }
}

fn identify(
    facts: &dyn Facts,
    environment: &Environment,
    language: Language,
    choice: &Choice,
) -> Result<Option<Compiler>> {
    let argv = match choice {
        Choice::Provided(_) => return Ok(None),
        Choice::Default => {
            let usual: &[&str] = match language {
                Language::C => &["cc", "gcc", "clang"],
                Language::Cxx => &["c++", "g++", "clang++"],
                _ => &[],
            };
            let Some(program) = usual.iter().find_map(|name| facts.program(environment, name))
            else {
                return Ok(None);
            };
            vec![program.into()]
        }
        Choice::Named(argv, _) | Choice::FromFile(argv) => {
            let origin = if let Choice::Named(_, origin) = choice { *origin } else { None };
            let program = find(facts, environment, &argv[0]).ok_or_else(|| {
                Error::input(format!(
                    "the {} compiler `{}` wasn't found",
                    language.cmake_name(),
                    argv[0]
                ))
                .at(origin)
                .help("install it, put it on PATH or load its module, or choose another toolchain")
                .for_lack_of_a_package()
            })?;
            std::iter::once(program.into()).chain(argv[1..].iter().cloned()).collect()
        }
    };
    Ok(Some(Compiler::clone(&*facts.compiler(environment, language, &argv)?)))
}

/// Debian's clang-19 brings no plain `clang`.
fn find(facts: &dyn Facts, environment: &Environment, name: &str) -> Option<Utf8PathBuf> {
    let versions = (9..=30)
        .rev()
        .filter(|_| matches!(name, "clang" | "clang++") && environment.wrapper.is_none());
    std::iter::once(name.to_owned())
        .chain(versions.map(|version| format!("{name}-{version}")))
        .find_map(|name| facts.program(environment, &name))
}
