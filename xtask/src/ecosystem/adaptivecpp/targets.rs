//! What AdaptiveCpp compiles for: the value of ACPP_TARGETS.

use crate::{
    config::GpuVendor,
    ecosystem::{additions::Additions, context::Context, sycl_archs},
    model::{Error, Result},
};
use std::fmt;

const BACKENDS: [&str; 4] = ["omp", "generic", "cuda", "hip"];

/// With no target, the install's own default holds.
pub struct Targets(Vec<String>);

impl Targets {
    /// A GPU target that names no architecture gets the variant's.
    pub fn of_settings(context: &Context, additions: &Additions) -> Result<Self> {
        let mut targets = Vec::new();
        for target in Self::as_typed(&context.settings().sycl_targets).0 {
            let backend = backend_of(&target);
            if !BACKENDS.contains(&backend) {
                let error = Error::unknown("AdaptiveCpp target", &target, BACKENDS);
                return Err(error.at(context.package.origin("sycl.targets")));
            }
            if matches!(backend, "omp" | "generic") || target.contains(':') || is_nvcxx(&target) {
                targets.push(target);
                continue;
            }
            let archs = sycl_archs::of_backend(additions, backend);
            if archs.is_empty() {
                return Err(sycl_archs::missing(context, backend));
            }
            targets.push(format!("{target}:{}", archs.join(",")));
        }
        Ok(Self(targets))
    }

    pub fn as_typed(lists: &[impl AsRef<str>]) -> Self {
        Self(lists.iter().flat_map(|list| list.as_ref().split(';')).map(String::from).collect())
    }

    /// The user's own option beats the settings, and the variable serves where both are silent.
    pub fn overruled(self, context: &Context) -> Self {
        let inherited = context.environment.get("ACPP_TARGETS").filter(|_| self.is_empty());
        match context.option("ACPP_TARGETS").or(inherited) {
            Some(list) => Self::as_typed(&[list]),
            None => self,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has_backend(&self, backend: &str) -> bool {
        self.0.iter().any(|target| backend_of(target) == backend)
    }

    /// Says whether any C++ compiler can compile for all of them.
    pub fn are_plain_cxx(&self) -> bool {
        !self.is_empty() && self.0.iter().all(|target| is_plain_cxx(target))
    }

    /// Says whether they are compiled by clang, with AdaptiveCpp's plugin.
    pub fn need_plugin(&self) -> bool {
        self.is_empty() || self.0.iter().any(|target| !is_plain_cxx(target) && !is_nvcxx(target))
    }

    /// `generic` runs on each kind of GPU that the variant has an architecture for, or requires.
    pub fn gpu_backends(&self, context: &Context, additions: &Additions) -> Vec<&'static str> {
        let mut backends = Vec::new();
        for (backend, vendor) in
            [("cuda", GpuVendor::Nvidia), ("hip", GpuVendor::Amd), ("ocl", GpuVendor::Intel)]
        {
            let is_wanted = !sycl_archs::of_backend(additions, backend).is_empty()
                || context.settings().requires.gpu == Some(vendor);
            if self.has_backend(backend) || (self.has_backend("generic") && is_wanted) {
                backends.push(backend);
            }
        }
        backends
    }
}

impl fmt::Display for Targets {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.join(";"))
    }
}

/// The back end of `cuda.explicit-multipass:sm_61` is `cuda`.
fn backend_of(target: &str) -> &str {
    target.split(['.', ':', '-']).next().unwrap_or(target)
}

fn is_plain_cxx(target: &str) -> bool {
    matches!(target, "omp" | "omp.library-only")
}

fn is_nvcxx(target: &str) -> bool {
    target.starts_with("cuda-nvcxx")
}
