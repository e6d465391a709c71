//! ccache and sccache.

use super::{additions::Additions, context::Context};
use crate::{
    config::FlagKind,
    model::{CompilerFamily, Digest, Error, Language, Result, Role},
};

pub fn apply(context: &Context, additions: &mut Additions) -> Result<()> {
    let Some(cache) = &context.settings().compiler_cache else { return Ok(()) };
    let is_sccache = cache.program.ends_with("sccache");
    if !suits_kokkos(context, additions, is_sccache) {
        let message = format!(
            "{} is left off for `{}`, as it would break Kokkos's CUDA build",
            cache.program, context.package.name
        );
        let help = "ccache works with it where the compiler is nvcc_wrapper or clang";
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
    let identities = context.compilers.values().map(|compiler| compiler.identity.as_str());
    let digest = Digest::of_parts(identities.chain(additions.inputs.get("compiler.cuda")));
    additions.variable("CCACHE_COMPILERCHECK", format!("string:{}", digest.short()));
}

fn share_between_checkouts(context: &Context, additions: &mut Additions) {
    additions.variable("CCACHE_BASEDIR", context.root.as_str());
    for language in [Language::C, Language::Cxx] {
        let flag = format!("-fdebug-prefix-map={}=.", context.root);
        additions.add_flags(FlagKind::Compile(language), [flag]);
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
