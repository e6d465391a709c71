//! Each ecosystem as one switch.

mod adaptivecpp;
mod compiler_cache;
mod cuda;
mod doctor;
mod hip;
mod kokkos;
mod mpi;
mod sycl;
mod toolchains;

use crate::support::{Sandbox, fixtures::APP, tools};

/// An app that compiles nothing and has one test. `settings` follow its table in the manifest.
fn bare_app(settings: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.manifest(&format!("{APP}{settings}")).bare("app", "add_test(NAME fine COMMAND true)");
    sandbox
}

impl Sandbox {
    /// Stands in for nvidia-smi, on a machine with GPUs of these compute capabilities.
    pub fn with_nvidia_gpus(&self, capabilities: &[&str]) -> Self {
        let mut script = String::new();
        for (index, capability) in capabilities.iter().enumerate() {
            script += &format!("echo {index}, {capability}, GPU-{index}abc\n");
        }
        self.script(self.top.join("gpus/nvidia-smi").as_str(), &script);
        self.path_first(self.top.join("gpus"))
    }

    pub fn with_cuda(&self, major: u32) -> Self {
        self.env("CUDAToolkit_ROOT", tools::prefix(&format!("cuda-{major}")))
    }

    /// Returns the architectures that a program or library holds machine code for.
    pub fn gpu_code(&self, file: &str) -> String {
        let cuobjdump = tools::prefix("cuda-13").join("bin/cuobjdump");
        self.sh(&format!("{cuobjdump} -lelf {file} | grep -o 'sm_[0-9a-z]*' | sort -u | xargs"))
    }

    /// Keeps ranks on this machine's memory and loopback.
    pub fn with_local_mpi(&self) -> Self {
        self.env("OMPI_MCA_btl", "self,vader")
            .env("OMPI_MCA_oob_tcp_if_include", "lo")
            .env("UCX_TLS", "self,sm")
            .env("HYDRA_IFACE", "lo")
    }
}
