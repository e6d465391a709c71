//! Each ecosystem as one switch.

mod compiler_cache;
mod cuda;
mod doctor;
mod hip;
mod kokkos;
mod mpi;
mod sycl;
mod toolchains;

use crate::support::{Sandbox, tools};

impl Sandbox {
    /// Stands in for nvidia-smi, on a machine with GPUs of these compute capabilities.
    pub fn with_nvidia_gpus(&self, capabilities: &[&str]) -> Self {
        let rows: String = capabilities
            .iter()
            .enumerate()
            .map(|(index, capability)| format!("echo {index}, {capability}, GPU-{index}abc\n"))
            .collect();
        self.script(self.top.join("gpus/nvidia-smi").as_str(), &rows);
        self.path_first(self.top.join("gpus"))
    }

    pub fn with_cuda(&self, major: u32) -> Self {
        self.env("CUDAToolkit_ROOT", tools::prefix(&format!("cuda-{major}")))
    }

    /// The architectures that a program or library holds machine code for.
    pub fn gpu_code(&self, file: &str) -> String {
        let cuobjdump = tools::prefix("cuda-13").join("bin/cuobjdump");
        self.sh(&format!("{cuobjdump} -lelf {file} | grep -o 'sm_[0-9a-z]*' | sort -u | xargs"))
    }

    /// Keeps ranks on this machine's memory and loopback.
    pub fn with_local_mpi(&self) -> Self {
        let local = [
            ("OMPI_MCA_btl", "self,vader"),
            ("OMPI_MCA_oob_tcp_if_include", "lo"),
            ("UCX_TLS", "self,sm"),
            ("HYDRA_IFACE", "lo"),
        ];
        local.iter().fold(self.clone(), |sandbox, (name, value)| sandbox.env(name, value))
    }
}
