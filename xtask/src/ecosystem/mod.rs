//! What each ecosystem knows: the options, flags and variables that its settings mean, and what
//! can't work.
//!
//! An ecosystem is a function from a package's situation to additions. It learns of the machine
//! only through `Facts`.

mod additions;
mod compiler_cache;
mod context;
mod cuda;
mod cuda_arch;
mod gpu;
mod hip;
mod kokkos;
mod kokkos_archs;
mod kokkos_checks;
mod mpi;
mod registry;
mod sanitizer_checks;
mod sanitizer_options;
mod sanitizers;
mod sycl;
#[cfg(test)]
mod tests;

pub use additions::{Additions, Findings, Hint, SourceCheck, TestAdditions};
pub use context::Context;
pub use gpu::{VISIBLE_DEVICES, has_gpu};
pub use mpi::identify as identify_mpi;
pub use registry::{additions, check_variant, default_compiler, settings_in_use};
