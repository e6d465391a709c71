//! How many cores and how much memory this process may really use.

use camino::{Utf8Path, Utf8PathBuf};

fn slurm_number(name: &str) -> Option<u64> {
    std::env::var(name).ok()?.parse().ok().filter(|number| *number > 0)
}

/// The standard library respects affinity and cgroup quotas. Slurm may enforce neither.
pub fn default_jobs() -> usize {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let allocated =
        slurm_number("SLURM_CPUS_PER_TASK").or_else(|| slurm_number("SLURM_CPUS_ON_NODE"));
    allocated.map_or(cores, |allocated| cores.min(allocated as usize))
}

/// The least of what the machine, each enclosing cgroup and a Slurm allocation have left.
pub fn available_memory() -> Option<u64> {
    let per_cpu = || slurm_number("SLURM_MEM_PER_CPU")?.checked_mul(default_jobs() as u64);
    let allocated = slurm_number("SLURM_MEM_PER_NODE")
        .or_else(per_cpu)
        .map(|mebibytes| mebibytes.saturating_mul(1 << 20));
    available_under("/".into()).into_iter().chain(allocated).min()
}

fn available_under(root: &Utf8Path) -> Option<u64> {
    let read = |file: Utf8PathBuf| std::fs::read_to_string(file).unwrap_or_default();
    let field = |text: &str, name: &str| {
        text.lines().find_map(|line| {
            line.strip_prefix(name)?.split_whitespace().next()?.parse::<u64>().ok()
        })
    };
    let machine =
        field(&read(root.join("proc/meminfo")), "MemAvailable:").map(|kibibytes| kibibytes << 10);
    let groups = read(root.join("proc/self/cgroup"));
    let versions = [
        ("0::/", "sys/fs/cgroup", "memory.max", "memory.current", "inactive_file "),
        (
            ":memory:/",
            "sys/fs/cgroup/memory",
            "memory.limit_in_bytes",
            "memory.usage_in_bytes",
            "total_inactive_file ",
        ),
    ];
    let in_groups = versions.into_iter().flat_map(|(marker, mount, limit, usage, reclaimable)| {
        let group = groups.lines().find_map(|line| Some(Utf8Path::new(line.split_once(marker)?.1)));
        group.into_iter().flat_map(Utf8Path::ancestors).filter_map(move |group| {
            let file = |name: &str| read(root.join(mount).join(group).join(name));
            let limit = field(&file(limit), "")?;
            let used = field(&file(usage), "")?
                .saturating_sub(field(&file("memory.stat"), reclaimable).unwrap_or(0));
            Some(limit.saturating_sub(used))
        })
    });
    in_groups.chain(machine).min()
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
