//! Asking which GPUs a machine has.

use crate::{
    config::GpuVendor,
    model::{Environment, Facts, ProbeLifetime},
};
use std::collections::BTreeSet;

pub struct Gpu {
    /// The vendor's visibility variable knows the GPU by this.
    pub id: String,
    /// An architecture looks like `90` or `gfx906`.
    pub arch: String,
}

pub const NVIDIA_VISIBLE: &str = "CUDA_VISIBLE_DEVICES";
pub const AMD_VISIBLE: &str = "HIP_VISIBLE_DEVICES";

pub const VISIBLE_DEVICES: [&str; 2] = [NVIDIA_VISIBLE, AMD_VISIBLE];

/// One row of nvidia-smi's table describes one GPU.
struct NvidiaRow<'a> {
    index: &'a str,
    capability: &'a str,
    uuid: &'a str,
}

impl NvidiaRow<'_> {
    /// A MIG slice isn't in the table. The GPUs of a machine that has them are all of one kind, so
    /// any row will do.
    fn is_named(&self, id: &str) -> bool {
        self.index == id
            || id.starts_with("MIG-")
            || (id.starts_with("GPU-") && self.uuid.starts_with(id))
    }

    fn gpu(&self, id: &str) -> Gpu {
        Gpu { id: id.into(), arch: self.capability.replace('.', "") }
    }
}

/// Returns the NVIDIA GPUs that the user has left visible.
pub fn nvidia(facts: &dyn Facts, environment: &Environment) -> Vec<Gpu> {
    let query = ["nvidia-smi", "--query-gpu=index,compute_cap,uuid", "--format=csv,noheader"];
    let table = facts.output(environment, &query, ProbeLifetime::EveryRun).unwrap_or_default();
    let mut rows = Vec::new();
    for line in table.lines() {
        let fields: Vec<&str> = line.split(',').map(str::trim).collect();
        if let [index, capability, uuid] = fields[..]
            && capability.parse::<f32>().is_ok()
        {
            rows.push(NvidiaRow { index, capability, uuid });
        }
    }
    let Some(visible) = environment.variables.get(NVIDIA_VISIBLE) else {
        return rows.iter().map(|row| row.gpu(row.index)).collect();
    };
    let mut gpus = Vec::new();
    for id in visible.split(',').map(str::trim) {
        // CUDA too ignores everything after an id that names no GPU.
        let Some(row) = rows.iter().find(|row| row.is_named(id)) else { break };
        gpus.push(row.gpu(id));
    }
    gpus
}

/// Returns the AMD GPUs that the user has left visible.
pub fn amd(facts: &dyn Facts, environment: &Environment) -> Vec<Gpu> {
    let programs = ["rocm_agent_enumerator", "/opt/rocm/bin/rocm_agent_enumerator", "amdgpu-arch"];
    let listing = programs
        .iter()
        .find_map(|program| facts.output(environment, &[program], ProbeLifetime::EveryRun))
        .unwrap_or_default();
    let mut gpus = Vec::new();
    for arch in listing.lines().map(str::trim) {
        // The CPU is listed as gfx000.
        if arch.starts_with("gfx") && arch != "gfx000" {
            gpus.push(Gpu { id: gpus.len().to_string(), arch: arch.into() });
        }
    }
    if let Some(visible) = environment.variables.get(AMD_VISIBLE) {
        gpus.retain(|gpu| visible.split(',').any(|id| id.trim() == gpu.id));
    }
    gpus
}

/// Returns an AMD architecture without its features, such as `:xnack+`.
pub fn amd_processor(arch: &str) -> &str {
    arch.split(':').next().unwrap_or(arch)
}

pub fn has_gpu(facts: &dyn Facts, environment: &Environment, vendor: GpuVendor) -> bool {
    match vendor {
        GpuVendor::Nvidia => !nvidia(facts, environment).is_empty(),
        GpuVendor::Amd => !amd(facts, environment).is_empty(),
        GpuVendor::Intel => {
            let intel = ["sh", "-c", "grep -qs 0x8086 /sys/class/drm/renderD*/device/vendor"];
            facts.output(environment, &intel, ProbeLifetime::EveryRun).is_some()
        }
    }
}

/// Returns each of the GPUs' architectures once.
pub fn archs(gpus: &[Gpu]) -> Vec<String> {
    let distinct: BTreeSet<String> = gpus.iter().map(|gpu| gpu.arch.clone()).collect();
    distinct.into_iter().collect()
}
