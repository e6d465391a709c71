//! Which sanitizers can't go together, and which a compiler can't provide.

use super::context::Context;
use crate::{
    config::{
        Package,
        Sanitizer::{self, Address, Leak, Memory, Thread},
        Variant,
    },
    model::{CompilerFamily, Error, Language, Result, Role},
};
use std::collections::BTreeSet;

const RIVALS: [(Sanitizer, Sanitizer); 5] =
    [(Address, Thread), (Address, Memory), (Thread, Memory), (Thread, Leak), (Memory, Leak)];

/// Fails if the variant can't work on any machine, and otherwise returns its warnings.
pub fn check_variant(variant: &Variant) -> Result<Vec<Error>> {
    let mut expected: BTreeSet<&Sanitizer> = variant.sanitizers.iter().collect();
    for package in &variant.packages {
        if package.role == Role::Project {
            expected.extend(&package.settings.sanitizers);
        }
    }
    let mut warnings = Vec::new();
    for package in &variant.packages {
        check_rivals(package)?;
        if package.role != Role::Dependency || package.tool {
            continue;
        }
        for &sanitizer in &expected {
            if !package.settings.sanitizers.contains(sanitizer) {
                warnings.push(judge_missing(package, *sanitizer)?);
            }
        }
    }
    Ok(warnings)
}

fn check_rivals(package: &Package) -> Result<()> {
    let sanitizers = &package.settings.sanitizers;
    for (one, other) in RIVALS {
        if sanitizers.contains(&one) && sanitizers.contains(&other) {
            let message = format!("the {one} and {other} sanitizers can't be in one program");
            let help = "build each in a variant of its own, with one `--preset` each";
            return Err(Error::input(message).at(package.origin("sanitizers")).help(help));
        }
    }
    Ok(())
}

/// Fails if the sanitizer must be in all of a program, and otherwise returns a warning.
fn judge_missing(dependency: &Package, sanitizer: Sanitizer) -> Result<Error> {
    let name = &dependency.name;
    let message = format!("the dependency `{name}` is built without the {sanitizer} sanitizer");
    let problem = Error::input(message).at(dependency.origin(""));
    if matches!(sanitizer, Thread | Memory) {
        let help = "that gives false reports; \
                    set `sanitizers` at a preset's top level, and don't `reset` it";
        return Err(problem.help(help));
    }
    let help = "errors inside it will go unseen; `sanitizers` at a preset's top level reaches it";
    Ok(problem.help(help))
}

pub fn check_compilers(context: &Context) -> Result<()> {
    let sanitizers = &context.settings().sanitizers;
    for language in [Language::C, Language::Cxx] {
        let Some(compiler) = context.compiler(language) else { continue };
        let program = &compiler.argv[0];
        let family = compiler.family;
        if sanitizers.contains(&Memory)
            && !matches!(family, CompilerFamily::Clang | CompilerFamily::Intel)
        {
            let message = format!("the memory sanitizer needs clang, and {program} is {family}");
            return Err(context.problem("sanitizers", message, "use `clang+msan`"));
        }
        if sanitizers.contains(&Leak) && family == CompilerFamily::AppleClang {
            let message = "Apple's clang has no leak sanitizer";
            let help = "use Homebrew's llvm as the toolchain";
            return Err(context.problem("sanitizers", message, help));
        }
    }
    Ok(())
}

/// Distributions package the sanitizers' libraries apart from the compiler.
pub fn check_libraries(context: &Context) -> Result<()> {
    let Some(compiler) = context.cxx() else { return Ok(()) };
    let is_plain = matches!(compiler.family, CompilerFamily::Gcc | CompilerFamily::Clang)
        && compiler.argv.len() == 1
        && !context.cxx_is_named("hipcc");
    let is_native = cfg!(target_os = "linux") && context.settings().toolchain.file.is_none();
    if !is_plain || !is_native {
        return Ok(());
    }
    let program = compiler.argv[0].as_str();
    let link = [program, "-x", "c++", "/dev/null", "-Wl,--defsym=main=0", "-o", "/dev/null"];
    for sanitizer in &context.settings().sanitizers {
        let flag = format!("-fsanitize={sanitizer}");
        let mut link_sanitized = link.to_vec();
        link_sanitized.push(&flag);
        // If the empty program fails to link without the flag too, the probe says nothing.
        if context.succeeds(&link_sanitized) || !context.succeeds(&link) {
            continue;
        }
        let message = format!("{program} can't link a program with the {sanitizer} sanitizer");
        let help = if compiler.family == CompilerFamily::Gcc {
            "install gcc's libraries for it: libasan, libubsan, libtsan or liblsan".into()
        } else {
            let major = compiler.version.0[0];
            format!("install clang's libraries for it: libclang-rt-{major}-dev, or compiler-rt")
        };
        return Err(context.problem("sanitizers", message, help).for_lack_of_a_package());
    }
    Ok(())
}
