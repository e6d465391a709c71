//! What each ecosystem knows: the options, flags and variables that its settings mean, and what
//! can't work.
//!
//! An ecosystem is a function from a package's situation to additions. It learns of the machine
//! only through `Facts`.

mod adaptivecpp;
mod additions;
mod checkers;
mod compiler_cache;
mod context;
mod coverage;
mod cuda;
mod cuda_arch;
mod dpcpp;
mod gpu;
mod hip;
mod kokkos;
mod kokkos_archs;
mod kokkos_checks;
mod mpi;
mod optional_inputs;
mod registry;
mod sanitizer_checks;
mod sanitizer_options;
mod sanitizers;
mod sycl;
mod sycl_archs;
#[cfg(test)]
mod tests;
mod tidy;

pub use adaptivecpp::is_compile_variable as steers_acpp;
pub use additions::{
    Additions, Checker, CoverageTool, Findings, Hint, SourceCheck, TestAdditions, TestCheck,
};
pub use context::Context;
pub use gpu::{VISIBLE_DEVICES, describe_gpus, has_gpu};
pub use mpi::identify as identify_mpi;
pub use optional_inputs::OptionalInputs;
pub use registry::{OPTIONAL_INPUTS, additions, check_variant, default_compiler, settings_in_use};
