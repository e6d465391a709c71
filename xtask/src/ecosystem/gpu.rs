//! Asking which GPUs a machine has.

use crate::{
    config::GpuVendor,
    model::{Environment, Facts, ProbeLifetime},
};

pub struct Gpu {
    /// As the vendor's visibility variable names it.
    pub id: String,
    /// Such as `90` or `gfx906`.
    pub arch: String,
}

pub const NVIDIA_VISIBLE: &str = "CUDA_VISIBLE_DEVICES";
pub const AMD_VISIBLE: &str = "HIP_VISIBLE_DEVICES";

pub const VISIBLE_DEVICES: [&str; 2] = [NVIDIA_VISIBLE, AMD_VISIBLE];

/// Those that the user has left visible.
pub fn nvidia(facts: &dyn Facts, environment: &Environment) -> Vec<Gpu> {
    let query = ["nvidia-smi", "--query-gpu=index,compute_cap,uuid", "--format=csv,noheader"];
    let table = facts.output(environment, &query, ProbeLifetime::EveryRun).unwrap_or_default();
    let rows: Vec<Vec<&str>> =
        table.lines().map(|row| row.split(',').map(str::trim).collect()).collect();
    let rows: Vec<_> =
        rows.iter().filter(|row| row.len() == 3 && row[1].parse::<f32>().is_ok()).collect();
    let gpu = |id: &str, row: &[&str]| Gpu { id: id.into(), arch: row[1].replace('.', "") };
    let Some(visible) = environment.variables.get(NVIDIA_VISIBLE) else {
        return rows.iter().map(|row| gpu(row[0], row)).collect();
    };
    // A MIG slice isn't in the table. The GPUs of a machine that has them are all of one kind.
    let is_named = |id: &str, row: &[&str]| {
        row[0] == id || id.starts_with("MIG-") || (id.starts_with("GPU-") && row[2].starts_with(id))
    };
    visible
        .split(',')
        .map(str::trim)
        .map_while(|id| rows.iter().find(|row| is_named(id, row)).map(|row| gpu(id, row)))
        .collect()
}

pub fn amd(facts: &dyn Facts, environment: &Environment) -> Vec<Gpu> {
    let programs = ["rocm_agent_enumerator", "/opt/rocm/bin/rocm_agent_enumerator", "amdgpu-arch"];
    let listing = programs
        .iter()
        .find_map(|program| facts.output(environment, &[program], ProbeLifetime::EveryRun))
        .unwrap_or_default();
    let archs =
        listing.lines().map(str::trim).filter(|arch| arch.starts_with("gfx") && *arch != "gfx000");
    let all =
        archs.enumerate().map(|(index, arch)| Gpu { id: index.to_string(), arch: arch.into() });
    let visible = environment.variables.get(AMD_VISIBLE);
    all.filter(|gpu| visible.is_none_or(|visible| visible.split(',').any(|id| id.trim() == gpu.id)))
        .collect()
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

/// Each architecture once.
pub fn archs(gpus: &[Gpu]) -> Vec<String> {
    gpus.iter()
        .map(|gpu| gpu.arch.clone())
        .collect::<std::collections::BTreeSet<_>>()
        .into_iter()
        .collect()
}
