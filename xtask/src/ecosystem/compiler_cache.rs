//! ccache and sccache.

use super::{Additions, Context, kokkos::kokkos_of};
use crate::{
    config::FlagKind,
    model::{CompilerFamily, Digest, Error, Language, Result, Role},
};

pub fn apply(context: &Context, additions: &mut Additions) -> Result<()> {
    let Some(cache) = &context.settings().compiler_cache else { return Ok(()) };
    let is_sccache = cache.program.ends_with("sccache");
    if !suits_kokkos(context, additions, is_sccache) {
        let warning = Error::input(format!(
            "{} is left off for `{}`, as it would break Kokkos's CUDA build",
            cache.program, context.package.name
        ));
        additions
            .warnings
            .push(warning.help("ccache works with it where the compiler is nvcc_wrapper or clang"));
        return Ok(());
    }
    let mut set = |name: &str, value: String| drop(additions.env.insert(name.into(), value.into()));
    if let Some(folder) = &cache.dir {
        set(if is_sccache { "SCCACHE_DIR" } else { "CCACHE_DIR" }, folder.to_string());
    }
    match cache.max_size.map(|bytes| bytes.div_ceil(1 << 20)) {
        Some(mebibytes) if is_sccache => set("SCCACHE_CACHE_SIZE", format!("{mebibytes}M")),
        Some(mebibytes) => set("CCACHE_MAXSIZE", format!("{mebibytes}Mi")),
        None => {}
    }
    if !is_sccache {
        // By itself ccache knows a compiler by its file's time, and is fooled by a wrapper script.
        let known = context
            .compilers
            .values()
            .map(|compiler| compiler.identity.as_str())
            .chain(additions.inputs.get("compiler.cuda"));
        if context
            .settings()
            .toolchain
            .compilers
            .keys()
            .all(|language| context.compilers.contains_key(language))
        {
            set("CCACHE_COMPILERCHECK", format!("string:{}", Digest::of_parts(known).short()));
        }
        if cache.share_checkouts && context.package.role == Role::Project {
            set("CCACHE_BASEDIR", context.root.to_string());
            for language in [Language::C, Language::Cxx] {
                additions.add_flags(
                    FlagKind::Compile(language),
                    [format!("-fdebug-prefix-map={}=.", context.root)],
                );
            }
        }
    }
    let found = context.facts.program(context.environment, &cache.program);
    additions.compiler_launcher =
        Some(found.clone().unwrap_or_else(|| cache.program.clone().into()));
    let missing = || {
        context
            .problem(
                "compiler-cache",
                format!("the compiler cache `{}` isn't installed", cache.program),
                "install it, or drop `compiler-cache`",
            )
            .for_lack_of_a_package()
    };
    found.map(drop).ok_or_else(missing)
}

/// With any other compiler, Kokkos puts a launcher of its own in front, and refuses a second.
fn suits_kokkos(context: &Context, additions: &Additions, is_sccache: bool) -> bool {
    let is_wrapped =
        additions.compilers.contains_key(&Language::Cxx) || context.cxx_is_named("nvcc_wrapper");
    !kokkos_of(context).is_some_and(|kokkos| kokkos.settings.kokkos_backends.contains("cuda"))
        || context.cxx().is_some_and(|compiler| compiler.family == CompilerFamily::Clang)
        || (is_wrapped && !is_sccache)
}
