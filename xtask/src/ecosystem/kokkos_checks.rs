//! What is wrong with a variant's Kokkos settings on any machine.

use super::context::is_on;
use crate::{
    config::{Kind, Package, Variant},
    model::{Error, Origin, Result, Role},
};

/// Kokkos takes at most one back end of each group.
const RIVALS: [&[&str]; 2] = [&["openmp", "threads"], &["cuda", "hip", "sycl"]];

/// Fails if the variant can't work, and otherwise returns its warnings.
pub fn check_variant(variant: &Variant) -> Result<Vec<Error>> {
    let kokkos = variant.packages.iter().find(|package| package.kind == Kind::Kokkos);
    check_reach(variant, kokkos)?;
    let mut warnings = Vec::from_iter(kokkos.and_then(unused_gpu));
    for package in &variant.packages {
        check_rivals(package)?;
        if let Some(kokkos) = kokkos
            && package.kind != Kind::Kokkos
            && package.role == Role::Project
        {
            warnings.extend(misplaced_options(package, kokkos));
        }
    }
    Ok(warnings)
}

/// A back end that no Kokkos gets would be reported as tested.
fn check_reach(variant: &Variant, kokkos: Option<&Package>) -> Result<()> {
    if kokkos.and_then(kokkos_setting_of).is_some() {
        return Ok(());
    }
    let Some((setting, origin)) = kokkos_setting_in(variant) else { return Ok(()) };
    let help = match kokkos {
        Some(kokkos) => format!("set it in a preset, or in the table of `{}`", kokkos.name),
        None => "add a [dependency.kokkos] to the project's `needs`, \
                 or say `kind = \"kokkos\"` of the package that holds Kokkos"
            .into(),
    };
    Err(Error::input(format!("`{setting}` reaches no Kokkos")).at(origin).help(help))
}

/// Returns a warning if the variant names a GPU that Kokkos has no back end for.
fn unused_gpu(kokkos: &Package) -> Option<Error> {
    let settings = &kokkos.settings;
    let has = |backend: &str| {
        let option = format!("Kokkos_ENABLE_{}", backend.to_uppercase());
        settings.kokkos_backends.contains(backend) || is_on(settings, &option)
    };
    if ["cuda", "hip", "sycl", "openmptarget", "openacc"].into_iter().any(has) {
        return None;
    }
    let backend = if !settings.cuda_archs.is_empty() {
        "cuda"
    } else if !settings.hip_archs.is_empty() {
        "hip"
    } else {
        return None;
    };
    let message = "the variant names a GPU, but Kokkos has no back end for it and runs on the CPU";
    let origin = kokkos.origin(&format!("{backend}.archs"));
    Some(Error::input(message).at(origin).help(format!("add `+kokkos-{backend}`")))
}

fn kokkos_setting_of(package: &Package) -> Option<(&'static str, &Origin)> {
    let setting = if !package.settings.kokkos_backends.is_empty() {
        "kokkos.backends"
    } else if !package.settings.kokkos_archs.is_empty() {
        "kokkos.archs"
    } else {
        return None;
    };
    Some((setting, package.origin(setting)))
}

fn kokkos_setting_in(variant: &Variant) -> Option<(&'static str, &Origin)> {
    if let Some(found) = variant.packages.iter().find_map(kokkos_setting_of) {
        return Some(found);
    }
    for setting in ["kokkos.backends", "kokkos.archs"] {
        if let Some(origin) = variant.unreached(setting) {
            return Some((setting, origin));
        }
    }
    None
}

fn check_rivals(package: &Package) -> Result<()> {
    for rivals in RIVALS {
        let mut chosen = rivals.to_vec();
        chosen.retain(|backend| package.settings.kokkos_backends.contains(*backend));
        if chosen.len() > 1 {
            let message = format!("Kokkos can't have both the {} back ends", chosen.join(" and "));
            let help = "build each in a variant of its own";
            return Err(Error::input(message).at(package.origin("kokkos.backends")).help(help));
        }
    }
    Ok(())
}

/// Returns a warning for each of Kokkos's options that only the project has.
fn misplaced_options(project: &Package, kokkos: &Package) -> Vec<Error> {
    let mut warnings = Vec::new();
    for (name, option) in &project.settings.options {
        let is_for_kokkos = name.starts_with("Kokkos_ENABLE_") || name.starts_with("Kokkos_ARCH_");
        if is_for_kokkos && !kokkos.settings.options.contains_key(name) {
            let message = format!(
                "the option `{name}` is set on `{}`, where it can't reach Kokkos",
                project.name
            );
            let help = format!("in a preset write `for.{}.options.{name}`", kokkos.name);
            warnings.push(Error::input(message).at(option.origin.as_ref()).help(help));
        }
    }
    warnings
}
