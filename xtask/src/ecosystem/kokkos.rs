//! Kokkos: back ends, architectures, the C++ standard, and nvcc_wrapper.

use super::{Additions, Context, Hint, SourceCheck, hip};
use crate::{
    config::{Kind, Package, Settings, Variant},
    model::{
        CompilerFamily, Error, Language, Location, Origin, Place, Result, Role, Template, suggest,
    },
};
use std::{collections::BTreeSet, sync::Arc};

const GPU_BACKENDS: [&str; 3] = ["cuda", "hip", "sycl"];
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
    let has = |backend| language == Language::Cxx && settings.kokkos_backends.contains(backend);
    has("hip").then_some("hipcc").or(has("sycl").then_some("icpx"))
}

pub fn kokkos_of<'a>(context: &Context<'a>) -> Option<&'a Package> {
    Some(context.package)
        .filter(|package| package.kind == Kind::Kokkos)
        .or_else(|| context.needed(Kind::Kokkos))
}

/// Whether the back end is on, with no architecture for it named in Kokkos's own terms.
pub fn lacks_gpu_arch(context: &Context, backend: &str) -> bool {
    let Some(settings) = kokkos_of(context).map(|kokkos| &kokkos.settings) else { return false };
    let options = settings.options.keys().filter_map(|name| name.strip_prefix("Kokkos_ARCH_"));
    let mut named =
        settings.kokkos_archs.iter().map(String::as_str).chain(options).map(str::to_uppercase);
    let has_own =
        !if backend == "cuda" { &settings.cuda_archs } else { &settings.hip_archs }.is_empty();
    settings.kokkos_backends.contains(backend)
        && !has_own
        && !named.any(|arch| GPU_FAMILIES.iter().any(|family| arch.starts_with(family)))
}

pub fn apply(context: &Context, additions: &mut Additions) -> Result<()> {
    let Some(kokkos) = kokkos_of(context) else { return Ok(()) };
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
    let mut archs: Vec<(String, Origin)> = kokkos
        .settings
        .kokkos_archs
        .iter()
        .map(|arch| (arch.to_uppercase(), kokkos.origin("kokkos.archs").clone()))
        .collect();
    archs.extend(gpu_arch(context, additions)?);
    for (arch, _) in &archs {
        additions.switch(format!("Kokkos_ARCH_{arch}"), true);
    }
    let check = Arc::new(move |text: &str| check_archs(&archs, text));
    additions.source_checks.push(SourceCheck { file: "cmake/kokkos_arch.cmake", check });
    Ok(())
}

/// Kokkos's headers change with the standard, so it and all above it must agree.
fn shared_standard(context: &Context, kokkos: &Package) -> Result<Option<u32>> {
    let is_above = |package: &&Package| {
        package.name == kokkos.name || context.transitive_deps[&package.name].contains(&kokkos.name)
    };
    let mut chosen = context
        .variant
        .packages
        .iter()
        .filter(is_above)
        .filter_map(|package| Some((package, package.settings.cxx_standard?)));
    let Some((first, standard)) = chosen.next() else { return Ok(None) };
    if let Some((other, different)) = chosen.find(|(_, other)| *other != standard) {
        let message = format!(
            "`{}` is C++{standard} and `{}` is C++{different}, but they share Kokkos",
            first.name, other.name
        );
        return Err(Error::input(message)
            .at(other.origin("cxx-standard"))
            .help("set one `cxx-standard`, in a preset"));
    }
    if standard < 14 {
        return Err(Error::input(format!("Kokkos can't be built as C++{standard}"))
            .at(first.origin("cxx-standard"))
            .help("use 17 or later"));
    }
    Ok(Some(standard))
}

fn choose_nvcc_wrapper(context: &Context, kokkos: &Package, additions: &mut Additions) {
    let as_language = kokkos.settings.options.get("Kokkos_ENABLE_COMPILE_AS_CMAKE_LANGUAGE");
    let Some(host) = context
        .cxx()
        .filter(|host| !matches!(host.family, CompilerFamily::Clang | CompilerFamily::Nvhpc))
    else {
        return;
    };
    if let Some(root) = additions.cuda.as_ref().and_then(|toolkit| toolkit.root.clone()) {
        // Where nvcc_wrapper looks for nvcc.
        additions.env.insert("CUDA_ROOT".into(), (&root).into());
    }
    if as_language.is_some_and(|option| option.value.literal() != Some("OFF"))
        || context.cxx_is_named("nvcc_wrapper")
    {
        return;
    }
    additions.env.insert("NVCC_WRAPPER_DEFAULT_COMPILER".into(), host.argv[0].as_str().into());
    let folder = match (&kokkos.source.location, kokkos.name == context.package.name) {
        (_, false) => Template::folder(Place::Prefix, Some(&kokkos.name)),
        // Kokkos lies somewhere inside this project, and its own launcher then redirects the
        // compiler.
        (Location::Path(folder), _)
            if context
                .facts
                .real_path(&folder.join(&kokkos.source.subdir).join("bin/nvcc_wrapper"))
                .is_none() =>
        {
            return;
        }
        _ => Template::folder(Place::Source, None),
    };
    additions.compilers.insert(Language::Cxx, folder.then("/bin/nvcc_wrapper"));
}

fn gpu_arch(context: &Context, additions: &Additions) -> Result<Option<(String, Origin)>> {
    let backends = &context.settings().kokkos_backends;
    let cuda = additions.cuda.iter().flat_map(|toolkit| &toolkit.archs).map(|arch| arch.number);
    let (setting, presets, names): (_, Vec<String>, BTreeSet<String>) = if backends.contains("cuda")
    {
        (
            "cuda.archs",
            cuda.clone().map(|number| format!("cuda-{number}")).collect(),
            cuda.map(nvidia_name).collect(),
        )
    } else if backends.contains("hip") {
        let archs = additions.hip_archs.iter().map(|arch| hip::processor(arch));
        (
            "hip.archs",
            archs.clone().map(|arch| format!("hip-{arch}")).collect(),
            archs.map(|arch| format!("AMD_{}", arch.to_uppercase())).collect(),
        )
    } else {
        return Ok(None);
    };
    if names.len() > 1 || context.settings().cuda_archs.iter().any(|arch| arch.starts_with("all")) {
        let help =
            format!("build each in a variant of its own, with a matrix: `axes = [{presets:?}]`");
        return Err(context.problem(
            setting,
            "Kokkos compiles for one GPU architecture at a time, and this variant has several",
            help,
        ));
    }
    Ok(names.into_iter().next().map(|name| (name, context.package.origin(setting).clone())))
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

/// `text` is the pinned version's own list.
fn check_archs(archs: &[(String, Origin)], text: &str) -> Result<()> {
    let mut known: BTreeSet<String> = BTreeSet::new();
    for line in text.lines().map(|line| line.trim().to_uppercase()) {
        let words: Vec<&str> =
            line.split(['(', ')', ' ', '\t']).filter(|word| !word.is_empty()).collect();
        match words[..] {
            ["KOKKOS_ARCH_OPTION" | "DECLARE_AND_CHECK_HOST_ARCH", name, ..]
                if !name.contains('$') =>
            {
                known.insert(name.into());
            }
            ["LIST", "APPEND", "SUPPORTED_AMD_ARCHS", ref names @ ..] => {
                known.extend(names.iter().map(|name| (*name).to_owned()))
            }
            _ => {}
        }
    }
    let Some((arch, origin)) =
        archs.iter().find(|(arch, _)| !known.is_empty() && !known.contains(arch))
    else {
        return Ok(());
    };
    let is_gpu = |name: &str| GPU_FAMILIES.iter().any(|family| name.starts_with(family));
    let help = if is_gpu(arch) {
        let is_same_vendor = |name: &&String| {
            is_gpu(name)
                && name.starts_with("AMD") == arch.starts_with("AMD")
                && !name.starts_with("VEGA")
                && !name.starts_with("NAVI")
        };
        format!(
            "pin a newer Kokkos, or choose among {}",
            known.iter().filter(is_same_vendor).cloned().collect::<Vec<_>>().join(", ")
        )
    } else {
        suggest(arch, &known)
    };
    Err(Error::input(format!("this version of Kokkos has no architecture {arch}"))
        .at(origin)
        .help(help))
}

/// A back end that no Kokkos gets would be reported as tested.
fn check_reach(variant: &Variant, kokkos: Option<&Package>) -> Result<()> {
    let given = |package: &Package| {
        let settings = &package.settings;
        let lists = [
            ("kokkos.backends", &settings.kokkos_backends),
            ("kokkos.archs", &settings.kokkos_archs),
        ];
        lists
            .into_iter()
            .find(|(_, values)| !values.is_empty())
            .map(|(setting, _)| (setting, package.origin(setting).clone()))
    };
    let unreached = ["kokkos.backends", "kokkos.archs"]
        .into_iter()
        .find_map(|setting| Some((setting, variant.unreached(setting)?.clone())));
    let misplaced = variant.packages.iter().find_map(given).or(unreached);
    let Some((setting, origin)) = misplaced.filter(|_| kokkos.and_then(given).is_none()) else {
        return Ok(());
    };
    let help = match kokkos {
        Some(kokkos) => format!("set it in a preset, or in the table of `{}`", kokkos.name),
        None => "add a [dependency.kokkos] to the project's `needs`, or say `kind = \"kokkos\"` of the package that holds Kokkos".into(),
    };
    Err(Error::input(format!("`{setting}` reaches no Kokkos")).at(&origin).help(help))
}

pub fn check_variant(variant: &Variant) -> Result<Vec<Error>> {
    let kokkos = variant.packages.iter().find(|package| package.kind == Kind::Kokkos);
    check_reach(variant, kokkos)?;
    let mut warnings = Vec::new();
    for package in &variant.packages {
        let settings = &package.settings;
        let backends = &settings.kokkos_backends;
        let clash = [&["openmp", "threads"][..], &GPU_BACKENDS]
            .into_iter()
            .map(|rivals| rivals.iter().filter(|name| backends.contains(**name)));
        if let Some(both) =
            clash.map(|rivals| rivals.copied().collect::<Vec<_>>()).find(|chosen| chosen.len() > 1)
        {
            let error = Error::input(format!(
                "Kokkos can't have both the {} back ends",
                both.join(" and ")
            ));
            return Err(error
                .at(package.origin("kokkos.backends"))
                .help("build each in a variant of its own"));
        }
        let Some(kokkos) =
            kokkos.filter(|_| package.kind != Kind::Kokkos && package.role == Role::Project)
        else {
            continue;
        };
        let is_kokkos_own = |name: &&String| {
            ["Kokkos_ENABLE_", "Kokkos_ARCH_"].iter().any(|start| name.starts_with(start))
        };
        for name in settings
            .options
            .keys()
            .filter(is_kokkos_own)
            .filter(|name| !kokkos.settings.options.contains_key(*name))
        {
            let warning = Error::input(format!(
                "the option `{name}` is set on `{}`, where it can't reach Kokkos",
                package.name
            ));
            let help = format!("in a preset write `for.{}.options.{name}`", kokkos.name);
            warnings.push(warning.at(settings.options[name].origin.as_ref()).help(help));
        }
    }
    Ok(warnings)
}
