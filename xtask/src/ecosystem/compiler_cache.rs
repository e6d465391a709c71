//! ccache and sccache.

use super::{
    adaptivecpp,
    additions::{Additions, CompilerDriver},
    context::Context,
};
use crate::{
    config::FlagKind,
    model::{CompilerFamily, Digest, Error, Language, Result, Role, Template},
};

pub fn apply(context: &Context, additions: &mut Additions) -> Result<()> {
    let Some(cache) = &context.settings().compiler_cache else { return Ok(()) };
    let is_sccache = cache.program.ends_with("sccache");
    if let Some((harm, help)) = obstacle(context, additions, is_sccache) {
        let name = &context.package.name;
        let message = format!("{} is left off for `{name}`, as it would {harm}", cache.program);
        additions.warnings.push(Error::input(message).help(help));
        return Ok(());
    }
    if let Some(folder) = &cache.dir {
        additions.variable(if is_sccache { "SCCACHE_DIR" } else { "CCACHE_DIR" }, folder);
    }
    if let Some(bytes) = cache.max_size {
        let mebibytes = bytes.div_ceil(1 << 20);
        if is_sccache {
            additions.variable("SCCACHE_CACHE_SIZE", format!("{mebibytes}M"));
        } else {
            additions.variable("CCACHE_MAXSIZE", format!("{mebibytes}Mi"));
        }
    }
    if !is_sccache {
        identify_compilers(context, additions);
        if cache.share_checkouts && context.package.role == Role::Project {
            share_between_checkouts(context, additions);
        }
    }
    let Some(program) = context.facts.program(context.environment, &cache.program) else {
        // A plan can still be shown with the name alone.
        additions.compiler_launcher = Some(cache.program.clone().into());
        let message = format!("the compiler cache `{}` isn't installed", cache.program);
        let help = "install it, or drop `compiler-cache`";
        return Err(context.problem("compiler-cache", message, help).for_lack_of_a_package());
    };
    additions.compiler_launcher = Some(program);
    Ok(())
}

/// By itself ccache knows a compiler by its file's time, and is fooled by a wrapper script.
fn identify_compilers(context: &Context, additions: &mut Additions) {
    let named = &context.settings().toolchain.compilers;
    if named.keys().any(|language| !context.compilers.contains_key(language)) {
        return;
    }
    let mut parts: Vec<&str> = Vec::new();
    parts.extend(context.compilers.values().map(|compiler| compiler.identity.as_str()));
    for name in ["compiler.cuda", "compiler.acpp", "compiler.acpp-cpu"] {
        parts.extend(additions.inputs.get(name));
    }
    for (name, value) in &context.environment.variables {
        if adaptivecpp::is_compile_variable(name) {
            parts.extend([name.as_str(), value]);
        }
    }
    let mut check = Template::from(format!("string:{}", Digest::of_parts(parts).short()));
    if let CompilerDriver::KnownBy(driver) = &additions.compiler_driver {
        check = check.then(" ").then(driver.clone());
    }
    additions.variable("CCACHE_COMPILERCHECK", check);
}

fn share_between_checkouts(context: &Context, additions: &mut Additions) {
    additions.variable("CCACHE_BASEDIR", context.root.as_str());
    for language in [Language::C, Language::Cxx] {
        let flag = format!("-fdebug-prefix-map={}=.", context.root);
        additions.add_flags(FlagKind::Compile(language), [flag]);
    }
}

/// Returns the harm that the cache would do to this package, and when it does none.
fn obstacle(
    context: &Context,
    additions: &Additions,
    is_sccache: bool,
) -> Option<(&'static str, &'static str)> {
    if !suits_kokkos(context, additions, is_sccache) {
        let help = "ccache works with it where the compiler is nvcc_wrapper or clang";
        return Some(("break Kokkos's CUDA build", help));
    }
    match additions.compiler_driver {
        CompilerDriver::Absent => None,
        CompilerDriver::KnownBy(_) if !is_sccache => None,
        CompilerDriver::KnownBy(_) | CompilerDriver::Unknown => {
            let help = "ccache works where AdaptiveCpp is a dependency, or its `acpp` is on PATH";
            Some(("not notice a change of AdaptiveCpp", help))
        }
    }
}

/// For CUDA with any compiler but clang or nvcc_wrapper, Kokkos puts a launcher of its own in
/// front, and refuses a second.
fn suits_kokkos(context: &Context, additions: &Additions, is_sccache: bool) -> bool {
    let Some(kokkos) = context.kokkos() else { return true };
    let is_clang = context.cxx().is_some_and(|compiler| compiler.family == CompilerFamily::Clang);
    if !kokkos.settings.kokkos_backends.contains("cuda") || is_clang {
        return true;
    }
    let is_wrapped =
        additions.compilers.contains_key(&Language::Cxx) || context.cxx_is_named("nvcc_wrapper");
    is_wrapped && !is_sccache
}
