//! Each ecosystem on a fake machine: a variant goes in, and additions and problems come out.

mod adaptivecpp;
mod compiler_cache;
mod cuda;
mod hip;
mod kokkos;
mod mpi;
mod sanitizers;
mod scenario;
mod sycl;
mod without_a_build;
