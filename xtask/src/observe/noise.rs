//! What commands use without its making a difference to what they build.
//!
//! Kept in a fingerprint, these would cost a hit on another host, or in the very next run.

use crate::model::matches_any;
use camino::Utf8Path;

/// These tell of the kernel, the host's name, its users, its network or its language.
const SYSTEM_NOISE: [&str; 30] = [
    "/proc/",
    "/sys/",
    "/dev/",
    "/run/nscd/",
    "/run/systemd/",
    "/var/run/",
    "/etc/ca-certificates",
    "/etc/gai.conf",
    "/etc/gitattributes",
    "/etc/gitconfig",
    "/etc/gnutls/",
    "/etc/group",
    "/etc/host",
    "/etc/ld.so.",
    "/etc/locale",
    "/etc/localtime",
    "/etc/machine-id",
    "/etc/nsswitch.conf",
    "/etc/passwd",
    "/etc/pki/",
    "/etc/resolv.conf",
    "/etc/selinux/",
    "/etc/ssl/",
    "/usr/lib/locale/",
    "/usr/lib/ssl/",
    "/usr/share/i18n/",
    "/usr/share/locale",
    "/usr/share/terminfo/",
    "/usr/share/zoneinfo/",
    "/usr/lib/terminfo/",
];

/// These are mostly caches and personal settings, wherever they lie.
const NOISY_PARTS: [&str; 13] = [
    // CMake looks for these three programs beside itself whenever it starts.
    "bin/ccmake",
    "bin/cmake-gui",
    "bin/cmcldeps",
    "/.cache/ccache",
    "/.cache/sccache",
    "/.ccache",
    "/.config/ccache",
    "/.config/git",
    "/.config/sccache",
    "/.git/index",
    "/.gitconfig",
    "/.netrc",
    "/ccache-tmp",
];

pub fn is_noise(path: &Utf8Path) -> bool {
    is_noise_to_all(path) || NOISY_PARTS.iter().any(|part| path.as_str().contains(part))
}

/// Tests overlook less than builds do, since one may be about git's index or a dotfile.
pub fn is_noise_to_all(path: &Utf8Path) -> bool {
    let path = path.as_str();
    // People do build in this folder, for its speed.
    let is_shared_memory = path.starts_with("/dev/shm/");
    let is_it_or_below =
        |start: &&str| path.starts_with(start) || start.strip_suffix('/') == Some(path);
    let is_a_library = path.starts_with("/usr/lib") || path.starts_with("/lib");
    (SYSTEM_NOISE.iter().any(is_it_or_below) && !is_shared_memory)
        || (is_a_library && (path.contains("/gconv/") || path.contains("/libnss_")))
        || path.contains("/__pycache__")
}

/// Says whether a file is one of the notes that CMake, CTest, Ninja and Make keep for themselves.
pub fn is_bookkeeping(name: &str) -> bool {
    let names = ["Testing", ".cmake", "depend.make", "progress.make", "install_manifest.txt"];
    names.contains(&name) || name.starts_with(".ninja_") || name.starts_with("compiler_depend.")
}

/// Says whether a name in a folder is one that editors and tools leave lying about.
pub fn is_litter(name: &str) -> bool {
    let names = [".git", ".DS_Store", ".cache", ".idea", ".vscode", "__pycache__", "xtask.lock"];
    let is_vims = name.starts_with('.') && name.rsplit('.').next().is_some_and(is_swap_extension);
    names.contains(&name)
        || is_vims
        || name.ends_with('~')
        || name.starts_with(".#")
        || name.starts_with(".nfs")
        || (name.starts_with('#') && name.ends_with('#'))
}

fn is_swap_extension(extension: &str) -> bool {
    extension.len() == 3 && extension.starts_with("sw")
}

/// CMake is keyed by its version, so where its own modules lie makes no difference.
pub fn is_part_of_cmake(path: &Utf8Path) -> bool {
    let Some((_, rest)) = path.as_str().rsplit_once("/share/cmake") else { return false };
    let (version, inside) = rest.split_once('/').unwrap_or((rest, ""));
    let is_version = version.chars().all(|c| c.is_ascii_digit() || c == '-' || c == '.');
    is_version && (inside.starts_with("Modules") || inside.starts_with("Templates"))
}

/// The shell sets these, and they differ between runs that are otherwise the same.
pub fn is_shell_variable(name: &str) -> bool {
    ["PWD", "OLDPWD", "SHLVL", "_"].contains(&name)
}

/// Says whether a variable only tells who runs a build, and where. What PATH leads to is watched by
/// itself.
pub fn is_personal_variable(name: &str) -> bool {
    const NAMES: [&str; 15] = [
        "HOME", "HOST", "HOSTNAME", "LANG", "LANGUAGE", "LOGNAME", "PATH", "SHELL", "TEMP", "TERM",
        "TMP", "TMPDIR", "USER", "USERNAME", "VERBOSE",
    ];
    NAMES.contains(&name) || name.starts_with("LC_") || is_shell_variable(name)
}

/// Says whether a variable only tells one run, job or terminal from the next. Any other may steer a
/// test, as `CI` and `GITHUB_ACTIONS` often do.
pub fn is_variable_of_one_run(name: &str) -> bool {
    #[rustfmt::skip]
    const NOISE: &[&str] = &[
        "XTASK_*", "MAKEFLAGS", "MFLAGS", "MAKELEVEL", "CARGO_MAKEFLAGS",
        // The host, the login and the terminal set these.
        "HOST", "HOSTNAME", "INVOCATION_ID", "JOURNAL_STREAM", "SYSTEMD_EXEC_PID", "XDG_SESSION_*",
        "SSH_*", "TMUX", "TMUX_PANE", "STY", "WINDOW", "WINDOWID", "GPG_TTY", "COLUMNS", "LINES",
        "GNOME_TERMINAL_*", "KITTY_*", "KONSOLE_*", "TERM_SESSION_ID", "VSCODE_*", "WSL_INTEROP",
        // CI systems set these.
        "GITHUB_*", "ACTIONS_*", "RUNNER_NAME", "RUNNER_TRACKING_ID", "ImageVersion",
        "CI_COMMIT_*", "CI_CONCURRENT_*", "CI_DEPENDENCY_PROXY_*", "CI_JOB_*", "CI_MERGE_REQUEST_*",
        "CI_OPEN_MERGE_REQUESTS", "CI_PIPELINE_*", "CI_REGISTRY_*", "CI_REPOSITORY_URL",
        "CI_RUNNER_*", "CI_SERVER_*", "GITLAB_*", "BUILDKITE_*", "CIRCLE_*",
        "CHANGE_AUTHOR*", "CHANGE_BRANCH", "CHANGE_ID", "CHANGE_TARGET", "CHANGE_TITLE",
        "BUILD_DISPLAY_NAME", "BUILD_ID", "BUILD_NUMBER", "BUILD_TAG", "BUILD_URL", "BRANCH_NAME",
        "CHANGE_URL", "EXECUTOR_NUMBER", "GIT_BRANCH", "GIT_COMMIT", "GIT_PREVIOUS_*", "HUDSON_*",
        "JENKINS_*", "NODE_NAME", "RUN_DISPLAY_URL", "RUN_CHANGES_DISPLAY_URL",
        // Slurm sets these. Those that give a job's size do count.
        "SLURMD_NODENAME", "SLURM_JOBID", "SLURM_JOB_END_TIME", "SLURM_JOB_ID", "SLURM_JOB_NAME",
        "SLURM_JOB_NODELIST", "SLURM_JOB_START_TIME", "SLURM_NODELIST", "SLURM_SUBMIT_HOST",
        "SLURM_TASK_PID", "SLURM_TOPOLOGY_ADDR",
    ];
    let names_the_system = ["GITHUB_ACTIONS", "GITLAB_CI"].contains(&name);
    is_shell_variable(name) || (matches_any(NOISE, name) && !names_the_system)
}
