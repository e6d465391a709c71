//! The list of ecosystems, and the questions that are put to all of them.

use super::{
    additions::Additions, checkers, compiler_cache, context::Context, coverage, cuda, hip, kokkos,
    kokkos_checks, mpi, optional_inputs::OptionalInputs, sanitizer_checks, sanitizers, sycl, tidy,
};
use crate::{
    config::{Settings, Variant},
    model::{Error, Language, Result},
};

/// The order matters, as a later ecosystem may read what an earlier one added.
const ECOSYSTEMS: [fn(&Context, &mut Additions) -> Result<()>; 10] = [
    cuda::apply,
    hip::apply,
    kokkos::apply,
    sycl::apply,
    mpi::apply,
    sanitizers::apply,
    checkers::apply,
    coverage::apply,
    tidy::apply,
    compiler_cache::apply,
];

pub static OPTIONAL_INPUTS: [OptionalInputs; 3] = [cuda::OPTIONAL, hip::OPTIONAL, mpi::OPTIONAL];

/// Also returns what is missing or impossible. The additions are then as complete as they can be.
pub fn additions(context: &Context) -> (Additions, Vec<Error>) {
    let mut additions = Additions::default();
    let mut problems = Vec::new();
    for apply in ECOSYSTEMS {
        if let Err(problem) = apply(context, &mut additions) {
            problems.push(problem);
        }
    }
    (additions, problems)
}

/// Fails if the variant can't work on any machine, and otherwise returns its warnings.
pub fn check_variant(variant: &Variant) -> Result<Vec<Error>> {
    checkers::check_variant(variant)?;
    let mut warnings = kokkos_checks::check_variant(variant)?;
    warnings.extend(sanitizer_checks::check_variant(variant)?);
    Ok(warnings)
}

/// Returns the compiler to use where no toolchain names one.
pub fn default_compiler(settings: &Settings, language: Language) -> Option<&'static str> {
    kokkos::default_compiler(settings, language)
        .or_else(|| sycl::default_compiler(settings, language))
}

/// Returns the ecosystems' settings that have a value, each as the user wrote it.
pub fn settings_in_use(settings: &Settings) -> Vec<(&'static str, String)> {
    fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
        items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
    }
    let mut in_use = vec![
        ("no-sanitize", list(&settings.no_sanitize)),
        ("cuda.archs", list(&settings.cuda_archs)),
        ("hip.archs", list(&settings.hip_archs)),
        ("kokkos.backends", list(&settings.kokkos_backends)),
        ("kokkos.archs", list(&settings.kokkos_archs)),
        ("sycl.implementation", list(settings.sycl_implementation)),
        ("sycl.targets", list(&settings.sycl_targets)),
        ("mpi", list(&settings.mpi)),
    ];
    in_use.retain(|(_, value)| !value.is_empty());
    in_use
}
