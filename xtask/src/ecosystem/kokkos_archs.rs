//! Kokkos's own names for architectures, and whether the pinned version knows them.

use super::{
    additions::{Additions, SourceCheck},
    context::{Context, is_on},
    cuda_arch::Features,
    gpu,
};
use crate::{
    config::Settings,
    model::{Error, Origin, Result, suggest},
};
use std::{collections::BTreeSet, sync::Arc};

const ARCH_FILE: &str = "cmake/kokkos_arch.cmake";
const GPU_FAMILIES: [&str; 12] = [
    "KEPLER",
    "MAXWELL",
    "PASCAL",
    "VOLTA",
    "TURING",
    "AMPERE",
    "ADA",
    "HOPPER",
    "BLACKWELL",
    "AMD_GFX",
    "VEGA",
    "NAVI",
];

struct KokkosArch {
    /// This follows `Kokkos_ARCH_` in the option's name.
    name: String,
    origin: Origin,
}

fn is_gpu(name: &str) -> bool {
    GPU_FAMILIES.iter().any(|family| name.starts_with(family))
}

/// Says whether Kokkos has the back end on, with no architecture named for it in any way.
pub fn lacks_gpu_arch(context: &Context, backend: &str) -> bool {
    let Some(kokkos) = context.kokkos() else { return false };
    let settings = &kokkos.settings;
    let vendor_archs = if backend == "cuda" { &settings.cuda_archs } else { &settings.hip_archs };
    if !settings.kokkos_backends.contains(backend) || !vendor_archs.is_empty() {
        return false;
    }
    !named_archs(settings).any(|name| is_gpu(&name))
}

/// Yields the architectures that the user gives by Kokkos's own names.
fn named_archs(settings: &Settings) -> impl Iterator<Item = String> {
    let switches = settings.options.keys().filter(|name| is_on(settings, name));
    let in_options = switches.filter_map(|name| name.strip_prefix("Kokkos_ARCH_"));
    settings.kokkos_archs.iter().map(String::as_str).chain(in_options).map(str::to_uppercase)
}

/// The package at hand must be Kokkos itself.
pub fn add_options(context: &Context, additions: &mut Additions) -> Result<()> {
    let mut archs = Vec::new();
    for name in &context.settings().kokkos_archs {
        let origin = context.package.origin("kokkos.archs").clone();
        archs.push(KokkosArch { name: name.to_uppercase(), origin });
    }
    if let Some(arch) = gpu_arch(context, additions)? {
        // AMD_GFX942_APU is one kind of AMD_GFX942, and Kokkos refuses to be given both.
        let finer = format!("{}_", arch.name);
        if !named_archs(context.settings()).any(|name| name.starts_with(&finer)) {
            archs.push(arch);
        }
        if context.settings().kokkos_backends.contains("sycl") {
            additions.switch("Kokkos_ENABLE_UNSUPPORTED_ARCHS", true);
        }
    }
    pass_on_features(context, additions);
    for arch in &archs {
        additions.switch(format!("Kokkos_ARCH_{}", arch.name), true);
    }
    let check = Arc::new(move |text: &str| check_known(&archs, text));
    additions.source_checks.push(SourceCheck { file: ARCH_FILE, check });
    Ok(())
}

/// Translates `cuda.archs` or `hip.archs` into the one architecture that Kokkos can take.
fn gpu_arch(context: &Context, additions: &Additions) -> Result<Option<KokkosArch>> {
    let settings = context.settings();
    let mut names = BTreeSet::new();
    let mut presets = Vec::new();
    let has = |backend: &str| settings.kokkos_backends.contains(backend);
    let mut setting = "cuda.archs";
    if has("cuda") || has("sycl") {
        for arch in additions.cuda_archs() {
            names.insert(nvidia_name(arch.number));
            presets.push(format!("cuda-{}", arch.number));
        }
    }
    if has("hip") || has("sycl") {
        for arch in &additions.hip_archs {
            setting = "hip.archs";
            let processor = gpu::amd_processor(arch);
            names.insert(format!("AMD_{}", processor.to_uppercase()));
            presets.push(format!("hip-{processor}"));
        }
    }
    if !has("cuda") && !has("hip") && !has("sycl") {
        return Ok(None);
    }
    if names.len() > 1 || settings.cuda_archs.iter().any(|arch| arch.starts_with("all")) {
        let message =
            "Kokkos compiles for one GPU architecture at a time, and this variant has several";
        let help =
            format!("build each in a variant of its own, with a matrix: `axes = [{presets:?}]`");
        return Err(context.problem(setting, message, help));
    }
    let Some(name) = names.pop_first() else { return Ok(None) };
    Ok(Some(KokkosArch { name, origin: context.package.origin(setting).clone() }))
}

/// Kokkos's names have no room for the `a` of `90a`, or the `:xnack+` of `gfx90a:xnack+`.
fn pass_on_features(context: &Context, additions: &mut Additions) {
    let backends = &context.settings().kokkos_backends;
    let special = additions.cuda_archs().iter().find(|arch| arch.features != Features::Common);
    if let Some(arch) = special.filter(|_| backends.contains("cuda")) {
        let message = format!(
            "Kokkos compiles for plain {}, without the features of {}",
            arch.number,
            arch.name()
        );
        let help = "only the project's own CUDA sources get them";
        additions.warnings.push(context.problem("cuda.archs", message, help));
    }
    if !backends.contains("hip") || !additions.hip_archs.iter().any(|arch| arch.contains(':')) {
        return;
    }
    // These options replace Kokkos's own flag, which clang refuses beside one with features.
    let flags: Vec<String> =
        additions.hip_archs.iter().map(|arch| format!("--offload-arch={arch}")).collect();
    additions.option("Kokkos_IMPL_AMDGPU_LINK", flags.join(";"));
    additions.option("Kokkos_IMPL_AMDGPU_FLAGS", flags.join(";"));
    let too_old = context.problem(
        "hip.archs",
        "this version of Kokkos can't compile for an architecture with features",
        "pin a newer Kokkos, or drop what follows the `:`",
    );
    let check =
        Arc::new(
            move |text: &str| {
                if text.contains("IMPL_AMDGPU_FLAGS") { Ok(()) } else { Err(too_old.clone()) }
            },
        );
    additions.source_checks.push(SourceCheck { file: ARCH_FILE, check });
}

fn nvidia_name(number: u32) -> String {
    let family = match number {
        ..50 => "KEPLER",
        50..60 => "MAXWELL",
        60..70 => "PASCAL",
        70..75 => "VOLTA",
        75..80 => "TURING",
        80..89 => "AMPERE",
        89 => "ADA",
        90..100 => "HOPPER",
        100.. => "BLACKWELL",
    };
    format!("{family}{number}")
}

/// `text` is the pinned version's kokkos_arch.cmake.
fn check_known(archs: &[KokkosArch], text: &str) -> Result<()> {
    let known = declared_names(text);
    if known.is_empty() {
        // The file has a form that we can't read, so Kokkos is left to judge.
        return Ok(());
    }
    let Some(KokkosArch { name, origin }) = archs.iter().find(|arch| !known.contains(&arch.name))
    else {
        return Ok(());
    };
    let help = if is_gpu(name) {
        format!(
            "pin a newer Kokkos, or choose among {}",
            gpus_of_same_vendor(name, &known).join(", ")
        )
    } else {
        suggest(name, &known)
    };
    let message = format!("this version of Kokkos has no architecture {name}");
    Err(Error::input(message).at(origin).help(help))
}

fn declared_names(text: &str) -> BTreeSet<String> {
    let mut known = BTreeSet::new();
    for line in text.lines() {
        let line = line.trim().to_uppercase();
        let words: Vec<&str> =
            line.split(['(', ')', ' ', '\t']).filter(|word| !word.is_empty()).collect();
        match words[..] {
            ["KOKKOS_ARCH_OPTION" | "DECLARE_AND_CHECK_HOST_ARCH", name, ..]
                if !name.contains('$') =>
            {
                known.insert(name.to_owned());
            }
            ["LIST", "APPEND", "SUPPORTED_AMD_ARCHS", ref names @ ..] => {
                known.extend(names.iter().map(|name| (*name).to_owned()));
            }
            _ => {}
        }
    }
    known
}

fn gpus_of_same_vendor<'a>(name: &str, known: &'a BTreeSet<String>) -> Vec<&'a str> {
    let mut gpus = Vec::new();
    for other in known {
        // These are older names for what AMD_GFX also lists.
        let is_alias = other.starts_with("VEGA") || other.starts_with("NAVI");
        if is_gpu(other) && !is_alias && other.starts_with("AMD") == name.starts_with("AMD") {
            gpus.push(other.as_str());
        }
    }
    gpus
}
