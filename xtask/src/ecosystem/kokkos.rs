//! Kokkos: its options, the C++ standard that it shares, and nvcc_wrapper.

use super::{
    additions::{Additions, Hint},
    context::Context,
    kokkos_archs,
};
use crate::{
    config::{Kind, Package, Settings},
    model::{CompilerFamily, Error, Language, Location, Place, Result, Template},
};

const HINTS: [Hint; 2] = [
    Hint {
        phrase: "Could NOT find OpenMP",
        help: "clang needs its OpenMP library: install libomp-dev, or libomp with Homebrew",
    },
    Hint {
        phrase: "has no member \"clockRate\"",
        help: "Kokkos 4 doesn't compile with CUDA 13: use CUDA 12, or Kokkos 5",
    },
];

pub fn default_compiler(settings: &Settings, language: Language) -> Option<&'static str> {
    if language != Language::Cxx {
        None
    } else if settings.kokkos_backends.contains("hip") {
        Some("hipcc")
    } else if settings.kokkos_backends.contains("sycl") {
        Some("icpx")
    } else {
        None
    }
}

pub fn apply(context: &Context, additions: &mut Additions) -> Result<()> {
    let Some(kokkos) = context.kokkos() else { return Ok(()) };
    additions.hints.extend(HINTS);
    if let Some(standard) = shared_standard(context, kokkos)? {
        additions.option("CMAKE_CXX_STANDARD", standard.to_string());
    }
    if kokkos.settings.kokkos_backends.contains("cuda") {
        choose_nvcc_wrapper(context, kokkos, additions);
    }
    if context.package.kind != Kind::Kokkos {
        return Ok(());
    }
    for backend in &kokkos.settings.kokkos_backends {
        additions.switch(format!("Kokkos_ENABLE_{}", backend.to_uppercase()), true);
    }
    kokkos_archs::add_options(context, additions)
}

/// Kokkos's headers change with the standard, so it and all that depend on it must agree.
fn shared_standard(context: &Context, kokkos: &Package) -> Result<Option<u32>> {
    let mut choices = Vec::new();
    for package in &context.variant.packages {
        let has_kokkos = package.name == kokkos.name
            || context.transitive_deps[&package.name].contains(&kokkos.name);
        if has_kokkos && let Some(standard) = package.settings.cxx_standard {
            choices.push((package, standard));
        }
    }
    let Some(&(first, standard)) = choices.first() else { return Ok(None) };
    for (other, other_standard) in choices {
        if other_standard != standard {
            let message = format!(
                "`{}` is C++{standard} and `{}` is C++{other_standard}, but they share Kokkos",
                first.name, other.name
            );
            let help = "set one `cxx-standard`, in a preset";
            return Err(Error::input(message).at(other.origin("cxx-standard")).help(help));
        }
    }
    if standard < 14 {
        let error = Error::input(format!("Kokkos can't be built as C++{standard}"));
        return Err(error.at(first.origin("cxx-standard")).help("use 17 or later"));
    }
    Ok(Some(standard))
}

fn choose_nvcc_wrapper(context: &Context, kokkos: &Package, additions: &mut Additions) {
    let Some(host) = context.cxx() else { return };
    if matches!(host.family, CompilerFamily::Clang | CompilerFamily::Nvhpc) {
        // These compile CUDA by themselves.
        return;
    }
    if let Some(root) = additions.cuda_root() {
        // nvcc_wrapper looks for nvcc under this folder.
        additions.variable("CUDA_ROOT", &root);
    }
    let as_language = kokkos.settings.options.get("Kokkos_ENABLE_COMPILE_AS_CMAKE_LANGUAGE");
    if as_language.is_some_and(|option| option.value.literal() != Some("OFF"))
        || context.cxx_is_named("nvcc_wrapper")
    {
        return;
    }
    additions.variable("NVCC_WRAPPER_DEFAULT_COMPILER", host.argv[0].as_str());
    let folder = if kokkos.name != context.package.name {
        Template::folder(Place::Prefix, Some(&kokkos.name))
    } else if is_embedded(context, kokkos) {
        // Kokkos's own launcher then redirects the compiler.
        return;
    } else {
        Template::folder(Place::Source, None)
    };
    additions.compilers.insert(Language::Cxx, folder.then("/bin/nvcc_wrapper"));
}

/// Says whether Kokkos lies somewhere inside the package's source, rather than at its top.
fn is_embedded(context: &Context, kokkos: &Package) -> bool {
    let Location::Path(folder) = &kokkos.source.location else { return false };
    let wrapper = folder.join(&kokkos.source.subdir).join("bin/nvcc_wrapper");
    context.facts.real_path(&wrapper).is_none()
}
