//! Line coverage: the flags that count, where the counts go, and the tool that reads them.

use super::{
    additions::{Additions, CoverageTool, Hint},
    context::Context,
};
use crate::{
    config::FlagKind,
    model::{Compiler, CompilerFamily, Language, Place, Result, Template},
};
use camino::Utf8PathBuf;

const SETTING: &str = "coverage.enabled";
/// Optimised code has lost lines, and threads would lose each other's counts.
const EXACT_COUNTS: [&str; 2] = ["-O0", "-fprofile-update=atomic"];
const NO_LIBRARY: Hint = Hint {
    phrase: "libclang_rt.profile",
    help: "clang's library for coverage is missing: \
           install libclang-rt-dev for its version, or compiler-rt",
};

pub fn apply(context: &Context, additions: &mut Additions) -> Result<()> {
    add_coverage(context, additions).inspect_err(|problem| additions.tests.refuse_for(problem))
}

fn add_coverage(context: &Context, additions: &mut Additions) -> Result<()> {
    if context.settings().coverage.is_none() {
        return Ok(());
    }
    if context.package.name == "coverage" {
        let message = "a project named `coverage` would be built where the reports go";
        return Err(context.problem("", message, "rename the project"));
    }
    let compilers = [Language::Cxx, Language::C].map(|language| context.compiler(language));
    let Some(compiler) = compilers.into_iter().flatten().next() else {
        let message = "coverage must know the compiler before the build";
        return Err(context.problem(SETTING, message, "name it in a toolchain's `c` or `cxx`"));
    };
    let family = compiler.family;
    let is_mixed = compilers.into_iter().flatten().any(|other| other.family != family);
    let (switches, variable): (&[&str], _) = match family {
        CompilerFamily::Gcc if !is_mixed => (&["--coverage"], "GCOV_PREFIX"),
        CompilerFamily::Clang if !is_mixed && cfg!(target_os = "linux") => {
            // This tells which program a file of counts is from.
            additions.add_flags(FlagKind::Link, ["-Wl,--build-id=sha1".into()]);
            additions.hints.push(NO_LIBRARY);
            (&["-fprofile-instr-generate", "-fcoverage-mapping"], "LLVM_PROFILE_FILE")
        }
        _ => {
            let message = "coverage needs gcc, or clang on Linux, and the same one for C and C++";
            return Err(context.problem(
                SETTING,
                message,
                "use `gcc+coverage` or `clang+coverage`",
            ));
        }
    };
    add_flags(context, additions, family, switches);
    direct_counts(context, additions, family, variable)?;

    let find = |tool| matching_tool(context, compiler, tool);
    additions.coverage = Some(match family {
        CompilerFamily::Gcc => CoverageTool::Gcov(find("gcov")?),
        _ => CoverageTool::Llvm { cov: find("llvm-cov")?, profdata: find("llvm-profdata")? },
    });
    Ok(())
}

fn add_flags(
    context: &Context,
    additions: &mut Additions,
    family: CompilerFamily,
    switches: &[&str],
) {
    let switches = Vec::from_iter(switches.iter().map(ToString::to_string));
    let mut languages = vec![Language::C, Language::Cxx];
    let fortran = context.compiler(Language::Fortran);
    if family == CompilerFamily::Gcc && fortran.is_none_or(|it| it.family == family) {
        languages.push(Language::Fortran);
    }
    for language in languages {
        let flags = switches.iter().cloned().chain(EXACT_COUNTS.map(String::from));
        additions.add_flags(FlagKind::Compile(language), flags);
        additions.required_flags.entry(language).or_default().extend(switches.clone());
    }
    additions.add_flags(FlagKind::Link, switches.into_iter().take(1));
}

/// A build runs programs too, such as generators, and what they count must not be the tests'.
fn direct_counts(
    context: &Context,
    additions: &mut Additions,
    family: CompilerFamily,
    variable: &str,
) -> Result<()> {
    if context.test_variable(variable).is_some() {
        let message =
            format!("{variable} would send the tests' counts where xtask can't find them");
        return Err(context.problem(SETTING, message, "unset it"));
    }
    let in_variant =
        |path: String| Template::folder(Place::Build, None).then(format!("/../{path}"));
    let discarded = format!(".xtask/{}/{}", context.package.name, CoverageTool::COUNTS_OF_BUILDS);
    // Two programs of the same shape get the same `%m`, so each process has files of its own.
    let name = "%p-%m.profraw";
    let (of_builds, of_tests) = match family {
        // With no prefix, the counts lie beside the objects.
        CompilerFamily::Gcc => (in_variant(discarded), Template::from("")),
        _ => (
            in_variant(format!("{discarded}/{name}")),
            in_variant(format!("{}/{name}", CoverageTool::PROFILES)),
        ),
    };
    additions.variable(variable, of_builds);
    additions.tests.env.insert(variable.into(), of_tests);
    Ok(())
}

/// The format of the counts changes with each major version.
fn matching_tool(context: &Context, compiler: &Compiler, tool: &str) -> Result<Utf8PathBuf> {
    let major = compiler.version.0.first().copied().unwrap_or_default();
    for name in context.names_of_tool(compiler, tool) {
        if let Some(program) = context.facts.program(context.environment, &name)
            && let Some(version) = context.facts.version(context.environment, program.as_str())
            && version.0.first() == Some(&major)
        {
            return Ok(program);
        }
    }
    let package = if compiler.family == CompilerFamily::Gcc { "gcc" } else { "llvm" };
    let message = format!("there is no {tool} for {} {}", compiler.family, compiler.version);
    let help = format!("install it; the package is {package}-{major} on Debian and Ubuntu");
    Err(context.problem(SETTING, message, help).for_lack_of_a_package())
}
