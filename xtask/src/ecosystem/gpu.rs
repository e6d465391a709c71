//! Asking which GPUs a machine has.

use crate::{
    config::GpuVendor,
    model::{Environment, Facts, ProbeLifetime},
};
use std::{cmp::Reverse, collections::BTreeSet};

pub struct Gpu {
    /// The vendor's visibility variable knows the GPU by this.
    pub id: String,
    /// An architecture looks like `90` or `gfx906`.
    pub arch: String,
}

pub const NVIDIA_VISIBLE: &str = "CUDA_VISIBLE_DEVICES";
pub const AMD_VISIBLE: &str = "HIP_VISIBLE_DEVICES";

/// Slurm sets this. It hides GPUs from HIP, which numbers those that are left from 0.
const ROCR_VISIBLE: &str = "ROCR_VISIBLE_DEVICES";

/// A container that has the GPUs must have these variables too.
pub const VISIBLE_DEVICES: [&str; 5] =
    [NVIDIA_VISIBLE, "CUDA_DEVICE_ORDER", AMD_VISIBLE, ROCR_VISIBLE, "ZE_AFFINITY_MASK"];

/// One row of nvidia-smi's table describes one GPU.
struct NvidiaRow<'a> {
    arch: u32,
    uuid: &'a str,
}

impl NvidiaRow<'_> {
    fn gpu(&self, id: &str) -> Gpu {
        Gpu { id: id.into(), arch: self.arch.to_string() }
    }
}

/// Returns the NVIDIA GPUs that the user has left visible.
pub fn nvidia(facts: &dyn Facts, environment: &Environment) -> Vec<Gpu> {
    let query = ["nvidia-smi", "--query-gpu=index,compute_cap,uuid", "--format=csv,noheader"];
    let table = facts.output(environment, &query, ProbeLifetime::EveryRun).unwrap_or_default();
    let mut rows = Vec::new();
    for line in table.lines() {
        let fields: Vec<&str> = line.split(',').map(str::trim).collect();
        if let [_, capability, uuid] = fields[..]
            && let Ok(arch) = capability.replace('.', "").parse()
        {
            rows.push(NvidiaRow { arch, uuid });
        }
    }
    // nvidia-smi numbers GPUs by their slots. CUDA puts the fastest first, which is all but always
    // the newest. A UUID means the same to both.
    if environment.get("CUDA_DEVICE_ORDER") != Some("PCI_BUS_ID") {
        rows.sort_by_key(|row| Reverse(row.arch));
    }
    let Some(visible) = environment.variables.get(NVIDIA_VISIBLE) else {
        return rows.iter().map(|row| row.gpu(row.uuid)).collect();
    };
    let mut gpus = Vec::new();
    for id in visible.split(',').map(str::trim) {
        let row = match id.parse::<usize>() {
            Ok(number) => rows.get(number),
            // A slice isn't in the table, and the GPUs of a machine that has slices are all alike.
            Err(_) if id.starts_with("MIG-") => rows.first(),
            Err(_) => rows.iter().find(|row| id.starts_with("GPU-") && row.uuid.starts_with(id)),
        };
        // CUDA too ignores everything after an id that names no GPU.
        let Some(row) = row else { break };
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
    let mut archs: Vec<&str> = listing.lines().map(str::trim).collect();
    // The CPU is listed as gfx000.
    archs.retain(|arch| arch.starts_with("gfx") && *arch != "gfx000");
    if let Some(visible) = environment.variables.get(ROCR_VISIBLE) {
        archs = left_by_rocr(&archs, visible);
    }
    let mut gpus = Vec::new();
    for (number, arch) in archs.into_iter().enumerate() {
        gpus.push(Gpu { id: number.to_string(), arch: arch.into() });
    }
    if let Some(visible) = environment.variables.get(AMD_VISIBLE) {
        gpus.retain(|gpu| visible.split(',').any(|id| id.trim() == gpu.id));
    }
    gpus
}

/// Some listing programs obey the variable, and some don't. It may also hold UUIDs, which no
/// listing has.
fn left_by_rocr<'a>(archs: &[&'a str], visible: &str) -> Vec<&'a str> {
    let ids: Vec<&str> = visible.split(',').map(str::trim).filter(|id| !id.is_empty()).collect();
    let by_number: Option<Vec<&str>> =
        ids.iter().map(|id| archs.get(id.parse::<usize>().ok()?).copied()).collect();
    by_number.unwrap_or_else(|| archs.iter().copied().take(ids.len()).collect())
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

/// Describes the machine's kinds of GPU and their drivers, alike on all machines of one make.
pub fn describe_gpus(facts: &dyn Facts, environment: &Environment) -> String {
    let ask = |argv: &[&str]| facts.output(environment, argv, ProbeLifetime::EveryRun);
    let nvidia = ask(&["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]);
    let mut parts: Vec<String> = nvidia.unwrap_or_default().lines().map(String::from).collect();
    parts.extend(amd(facts, environment).into_iter().map(|gpu| gpu.arch));
    // Other vendors' drivers come with the kernel, unless they are modules with versions.
    let others = "cat /sys/class/drm/renderD*/device/device && uname -r && \
                  { cat /sys/module/amdgpu/version || true; }";
    parts.extend(ask(&["sh", "-c", others]).iter().flat_map(|text| text.lines()).map(String::from));
    parts.join("; ")
}
