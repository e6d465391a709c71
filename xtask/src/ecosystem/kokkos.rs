//! Kokkos: its options, the C++ standard that it shares, and nvcc_wrapper.

use super::{
    additions::{Additions, Hint, SourceCheck},
    context::{Context, is_on},
    kokkos_archs,
};
use crate::{
    config::{Kind, Package, Settings},
    model::{
        CompilerFamily, Error, Language, Location, Place, Result, Template, Version, cmake_syntax,
    },
};
use std::sync::Arc;

const HINTS: [Hint; 3] = [
    Hint {
        phrase: "Could NOT find OpenMP",
        help: "clang needs its OpenMP library: install libomp-dev, or libomp with Homebrew",
    },
    Hint { phrase: "has no member \"clockRate\"", help: FOR_CUDA_13 },
    // An older nvcc_wrapper asks for this by default, already in CMake's check of the compiler.
    Hint { phrase: "Unsupported gpu architecture 'sm_70'", help: FOR_CUDA_13 },
];
const FOR_CUDA_13: &str = "CUDA 13 needs Kokkos 4.7.01 or later: pin that, or use CUDA 12";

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
    let standard = shared_standard(context, kokkos)?;
    if let Some(standard) = standard {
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
    add_version_check(kokkos, standard, additions);
    kokkos_archs::add_options(context, additions)
}

fn add_version_check(kokkos: &Package, standard: Option<u32>, additions: &mut Additions) {
    let uses_cuda = kokkos.settings.kokkos_backends.contains("cuda");
    let toolkit = additions.cuda.as_ref().filter(|_| uses_cuda);
    let cuda = toolkit.and_then(|toolkit| toolkit.version.clone());
    let origin = kokkos.source.origin.clone();
    let check =
        Arc::new(move |lists: &str| match cmake_syntax::version_set_in(lists, "Kokkos_VERSION") {
            Some(version) => {
                check_version(&version, cuda.as_ref(), standard).map_err(|error| error.at(&origin))
            }
            None => Ok(()),
        });
    additions.source_checks.push(SourceCheck { file: "CMakeLists.txt", check });
}

fn check_version(kokkos: &Version, cuda: Option<&Version>, standard: Option<u32>) -> Result<()> {
    if let Some(cuda) = cuda
        && cuda.at_least(&[13])
        && !kokkos.at_least(&[4, 7, 1])
    {
        let message = format!("Kokkos {kokkos} doesn't compile with CUDA {cuda}");
        return Err(Error::input(message).help(FOR_CUDA_13));
    }
    if let Some(standard @ ..20) = standard
        && kokkos.at_least(&[5])
    {
        let message = format!("Kokkos {kokkos} can't be built as C++{standard}");
        return Err(Error::input(message).help("set `cxx-standard = 20`, or pin Kokkos 4"));
    }
    Ok(())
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
    if matches!(standard, 98 | 11) {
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
    if is_on(&kokkos.settings, "Kokkos_ENABLE_COMPILE_AS_CMAKE_LANGUAGE")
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
