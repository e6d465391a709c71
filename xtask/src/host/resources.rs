//! How many cores and how much memory this process may really use.

use crate::{model::Command, process};
use camino::Utf8Path;
use std::sync::LazyLock;

/// The two versions of cgroups keep the same figures under different names.
struct CgroupVersion {
    /// In /proc/self/cgroup, the path of this process's group follows this text.
    marker: &'static str,
    mount: &'static str,
    limit_file: &'static str,
    usage_file: &'static str,
    /// This line of memory.stat counts the page cache that the kernel can take back.
    reclaimable: &'static str,
}

const CGROUP_VERSIONS: [CgroupVersion; 2] = [
    CgroupVersion {
        marker: "0::/",
        mount: "sys/fs/cgroup",
        limit_file: "memory.max",
        usage_file: "memory.current",
        reclaimable: "inactive_file ",
    },
    CgroupVersion {
        marker: ":memory:/",
        mount: "sys/fs/cgroup/memory",
        limit_file: "memory.limit_in_bytes",
        usage_file: "memory.usage_in_bytes",
        reclaimable: "total_inactive_file ",
    },
];

fn slurm_number(name: &str) -> Option<u64> {
    std::env::var(name).ok()?.parse().ok().filter(|number| *number > 0)
}

/// The standard library respects affinity and cgroup quotas.
pub fn machine_cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Slurm may enforce neither affinity nor a quota.
pub fn default_jobs() -> usize {
    let cores = machine_cores();
    let allocated =
        slurm_number("SLURM_CPUS_PER_TASK").or_else(|| slurm_number("SLURM_CPUS_ON_NODE"));
    allocated.map_or(cores, |allocated| cores.min(allocated as usize))
}

/// Returns the least of what the machine, each enclosing cgroup and a Slurm allocation have left.
pub fn available_memory() -> Option<u64> {
    let per_cpu = || slurm_number("SLURM_MEM_PER_CPU")?.checked_mul(default_jobs() as u64);
    let allocated = slurm_number("SLURM_MEM_PER_NODE")
        .or_else(per_cpu)
        .map(|mebibytes| mebibytes.saturating_mul(1 << 20));
    let here = if cfg!(target_os = "macos") { *MEMORY_OF_MAC } else { available_under("/".into()) };
    here.into_iter().chain(allocated).min()
}

/// macOS compresses and swaps as it needs, so all of its memory counts.
static MEMORY_OF_MAC: LazyLock<Option<u64>> = LazyLock::new(|| {
    let command = Command::new(["/usr/sbin/sysctl", "-n", "hw.memsize"]);
    process::capture_regardless(&command).ok()?.stdout.trim().parse().ok()
});

fn available_under(root: &Utf8Path) -> Option<u64> {
    let mut amounts = Vec::new();
    if let Some(kibibytes) = number_after("MemAvailable:", &root.join("proc/meminfo")) {
        amounts.push(kibibytes << 10);
    }
    let groups = std::fs::read_to_string(root.join("proc/self/cgroup")).unwrap_or_default();
    for version in &CGROUP_VERSIONS {
        let Some((_, own)) = groups.lines().find_map(|line| line.split_once(version.marker)) else {
            continue;
        };
        for group in Utf8Path::new(own).ancestors() {
            if let Some(bytes) = available_in_group(version, &root.join(version.mount).join(group))
            {
                amounts.push(bytes);
            }
        }
    }
    amounts.into_iter().min()
}

/// Returns `None` for a group with no limit.
fn available_in_group(version: &CgroupVersion, folder: &Utf8Path) -> Option<u64> {
    let limit = number_after("", &folder.join(version.limit_file))?;
    let used = number_after("", &folder.join(version.usage_file))?;
    let reclaimable = number_after(version.reclaimable, &folder.join("memory.stat")).unwrap_or(0);
    Some(limit.saturating_sub(used.saturating_sub(reclaimable)))
}

/// Returns the first number in the file that follows `label` at the start of a line.
fn number_after(label: &str, file: &Utf8Path) -> Option<u64> {
    let text = std::fs::read_to_string(file).ok()?;
    text.lines().find_map(|line| line.strip_prefix(label)?.split_whitespace().next()?.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_enclosing_cgroup_decides_and_its_page_cache_counts_as_free() {
        let folder = tempfile::tempdir().unwrap();
        let root = Utf8Path::from_path(folder.path()).unwrap();
        let write = |name: &str, text: &str| {
            crate::files::write_atomically(&root.join(name), text).unwrap()
        };
        write("proc/meminfo", "MemTotal: 900 kB\nMemAvailable:   800 kB\n");
        assert_eq!(available_under(root), Some(800 << 10));
        write("proc/self/cgroup", "0::/job/step\n");
        write("sys/fs/cgroup/job/step/memory.max", "max\n");
        write("sys/fs/cgroup/job/memory.max", "5000\n");
        write("sys/fs/cgroup/job/memory.current", "4000\n");
        write("sys/fs/cgroup/job/memory.stat", "anon 3000\ninactive_file 500\n");
        assert_eq!(available_under(root), Some(1500));
    }
}
