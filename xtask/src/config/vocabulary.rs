//! Every key of the manifest: its name, its shape, and what it does.

use super::{
    choices::{BuildSystem, GpuVendor, Kind, Sanitizer, Superseded, SyclImplementation, Trigger},
    shape::{
        Key,
        Shape::{
            self, AnyOf, Arguments, Bool, Choice, Count, Duration, Jobs, List, Map, Named, Number,
            Regex, Size, Table, Text,
        },
        key,
    },
};
use crate::model::{ContainerEngine, Phase, Word};

/// A block with this key reaches only the project that it names. It comes from one of CMake's
/// presets, and no manifest can write it.
pub const ONLY_FOR: &str = "only for";
/// Under `test`, this holds the variables of a configure preset that its test preset drops. No
/// manifest can write it either.
pub const WITHOUT_ENV: &str = "without env";

pub const C_STANDARD: Shape = Choice(&["90", "99", "11", "17", "23"]);
pub const CXX_STANDARD: Shape = Choice(&["98", "11", "14", "17", "20", "23", "26"]);

const TEXTS: Shape = List(&Text);
const ENV: Shape = Map(&Text);

pub const CONDITION: Shape = Table(&[&[
    key("os", AnyOf, "`linux` or `macos`."),
    key(
        "compiler",
        AnyOf,
        "The C++ compiler's family, with an optional version bound: `clang>=14`.",
    ),
    key("preset", AnyOf, "A preset that the variant names or inherits."),
    key("vars", Map(&AnyOf), "The values of variables."),
]]);

pub const GUARDS: &[Key] = &[
    key("when", CONDITION, "Applies only if all of this holds."),
    key("unless", CONDITION, "Is left out if all of this holds."),
];

const INVOCATION: &[Key] = &[
    key("run", Arguments, "The program and its arguments."),
    key("cwd", Text, "The folder to run in. The default is the build folder."),
    key("env", ENV, "More environment variables."),
    key("timeout", Duration, "A time limit for this command."),
];

const NAME: &[Key] = &[key("name", Text, "Names it in output, and for merging.")];

pub const STEP: Shape = Table(&[
    NAME,
    INVOCATION,
    GUARDS,
    &[
        key("before", Choice(Phase::WORDS), "The phase that it precedes."),
        key("after", Choice(Phase::WORDS), "The phase that it follows."),
        key("target", Text, "A CMake target to build, instead of `run`."),
        key("always", Bool, "Also runs after a failure."),
    ],
]);

const TEST_COMMAND: Shape =
    Table(&[NAME, INVOCATION, GUARDS, &[key("labels", TEXTS, "Labels to select it by.")]]);

pub const CONTAINER: Shape = Table(&[&[
    key("engine", Choice(ContainerEngine::WORDS), "What runs the image."),
    key(
        "image",
        Text,
        "An image's name, or for Apptainer its file or folder. An empty one means no container.",
    ),
    key("args", Arguments, "More arguments for the engine."),
    key("mounts", TEXTS, "More folders to share: `FOLDER`, `FOLDER:INSIDE` or `FOLDER:INSIDE:ro`."),
    key(
        "gpus",
        Choice(&["nvidia", "amd", "intel", "all", "true", "false"]),
        "Whose GPUs it gets. `true` and `all` mean NVIDIA's.",
    ),
]]);

const TEST: Shape = Table(&[&[
    key("enabled", Bool, "False skips the test phase."),
    key("ctest", Bool, "False skips CTest, and runs only `commands`."),
    key("commands", Named(&TEST_COMMAND), "Programs to run as tests, which CTest doesn't know."),
    key("labels", List(&Regex), "Runs only tests with a label that matches any of these."),
    key("exclude-labels", List(&Regex), "Leaves out tests with a label that matches any of these."),
    key("filter", Regex, "Runs only tests whose name matches."),
    key("exclude", Regex, "Leaves out tests whose name matches."),
    key("timeout-each", Duration, "The time limit for a test that sets none of its own."),
    key("env", ENV, "Environment variables for tests."),
    key("jobs", Jobs, "How many tests run at once. The default is 1."),
    key(
        "retries",
        Count,
        "How often a failed test is run again. One that then passes is reported as flaky.",
    ),
    key("args", Arguments, "More arguments for ctest."),
    key("wrapper", Arguments, "Replaces `wrapper` for tests."),
    key("container", CONTAINER, "Merges over `container` for tests."),
    key("allow-none", Bool, "Passes even if no test runs."),
    key(
        "expect-findings",
        List(&Regex),
        "Tests, such as death tests, in which a sanitizer's report is no failure.",
    ),
]]);

const REQUIRES: Shape = Table(&[&[
    key("programs", TEXTS, "Programs that must be on PATH."),
    key("gpu", Choice(GpuVendor::WORDS), "A GPU that the tests need."),
    key(
        "packages",
        Table(&[&[
            key("apt", TEXTS, "For Debian and Ubuntu."),
            key("dnf", TEXTS, "For Fedora and RHEL."),
            key("brew", TEXTS, "For Homebrew."),
        ]]),
        "System packages that provide what is required.",
    ),
]]);

const FLAGS: Shape = Table(&[&[
    key("c", TEXTS, "For the C compiler."),
    key("cxx", TEXTS, "For the C++ compiler."),
    key("cuda", TEXTS, "For the CUDA compiler."),
    key("hip", TEXTS, "For the HIP compiler."),
    key("fortran", TEXTS, "For the Fortran compiler."),
    key("link", TEXTS, "For linking executables and shared libraries."),
]]);

const SUPPRESSIONS: Shape = Table(&[&[
    key("address", TEXTS, "For AddressSanitizer."),
    key("undefined", TEXTS, "For UndefinedBehaviorSanitizer."),
    key("thread", TEXTS, "For ThreadSanitizer."),
    key("leak", TEXTS, "For LeakSanitizer, alone or as part of AddressSanitizer."),
]]);

const TIMEOUTS: Shape = Table(&[&[
    key("fetch", Duration, "For fetching the source."),
    key("configure", Duration, "For configuring."),
    key("build", Duration, "For building."),
    key("install", Duration, "For installing."),
    key("test", Duration, "For all of a project's tests."),
    key("total", Duration, "For the whole variant. Only at a preset's top level."),
]]);

const COMPILER_CACHE: Shape = Table(&[&[
    key("program", Text, "`ccache`, `sccache`, or the path of one."),
    key("dir", Text, "The folder of its cache."),
    key("max-size", Size, "The size limit of its cache."),
    key("share-checkouts", Bool, "Lets checkouts share ccache's results. It changes `__FILE__`."),
]]);

pub const ENV_KEYING: &[Key] = &[
    key("keyed-env", TEXTS, "More inherited variables that affect builds, and so belong in keys."),
    key("unkeyed-env", TEXTS, "Variables that don't affect builds, and so stay out of keys."),
];

/// What reaches every package from a preset's top level, with `ENV_KEYING`.
const FOR_EVERY_PACKAGE: &[Key] = &[
    key("toolchain", Text, "The name of a toolchain."),
    key("build-type", Text, "The CMake build type. The default is RelWithDebInfo."),
    key("c-standard", C_STANDARD, "The C standard."),
    key("cxx-standard", CXX_STANDARD, "The C++ standard, for CUDA and HIP too."),
    key("flags", FLAGS, "Compiler and linker flags, one argument to an item."),
    key("sanitizers", List(&Choice(Sanitizer::WORDS)), "The sanitizers to build and test with."),
    key("no-sanitize", TEXTS, "Checks to leave out, such as `vptr`."),
    key("suppressions", SUPPRESSIONS, "Suppression files, by sanitizer."),
    key(
        "cuda",
        Table(&[&[key("archs", List(&Number), "Such as `80`, `90a`, `86-real` or `native`.")]]),
        "CUDA.",
    ),
    key("hip", Table(&[&[key("archs", TEXTS, "Such as `gfx906` or `native`.")]]), "HIP."),
    key(
        "kokkos",
        Table(&[&[
            key(
                "backends",
                List(&Choice(&["serial", "threads", "openmp", "cuda", "hip", "sycl"])),
                "The back ends to enable.",
            ),
            key("archs", TEXTS, "Kokkos's architecture names, such as `zen3` or `native`."),
        ]]),
        "Kokkos.",
    ),
    key(
        "sycl",
        Table(&[&[
            key("implementation", Choice(SyclImplementation::WORDS), "Which SYCL to use."),
            key(
                "targets",
                TEXTS,
                "What to compile for, such as `omp`, `generic`, `cuda` or `hip`.",
            ),
        ]]),
        "SYCL.",
    ),
    key("mpi", Text, "`openmpi`, `mpich`, or the prefix of an MPI."),
    key("env", ENV, "Environment variables for every command."),
    key("compiler-cache", COMPILER_CACHE, "A compiler cache."),
    key("wrapper", Arguments, "A command that goes in front of every command."),
    key("container", CONTAINER, "A container that every command runs in."),
    key("timeout", TIMEOUTS, "Hard time limits."),
    key("jobs", Count, "The most jobs that one package's build runs at once."),
    key("memory-per-job", Size, "The memory to allow for each job."),
    key("requires", REQUIRES, "What must be on the machine."),
    key("reset", TEXTS, "Settings whose earlier values are dropped, such as `flags.cxx`."),
];

/// What reaches only projects from a preset's top level, so that variants share dependencies.
pub const FOR_PROJECTS: &[Key] = &[
    key("options", Map(&Shape::Option), "CMake cache variables."),
    key("needs", TEXTS, "The packages that it builds against."),
    key("generator", Text, "The CMake generator."),
    key("targets", TEXTS, "The targets to build. The default is all."),
    key("build-args", Arguments, "More arguments for `cmake --build`, or for `make`."),
    key("install", Bool, "False skips a project's install phase."),
    key("steps", Named(&STEP), "Extra commands and targets around the phases."),
    key("test", TEST, "The test phase."),
];

const SLURM: Shape = Table(&[&[
    key("partition", Text, "The partition to submit to."),
    key("account", Text, "The account to charge."),
    key("time", Text, "The job's time limit, such as `30m` or `01:00:00`."),
    key("cpus", Count, "The cores for the job."),
    key("gpus", Text, "The GPUs for the job, such as `1` or `a100:2`."),
    key("args", Arguments, "More arguments for sbatch."),
]]);

/// A preset's `ci` merges over the same keys of `[ci]`.
const CI_JOB_KEYS: &[Key] = &[
    key("runs-on", AnyOf, "The runner's label, or all of its labels."),
    key(
        "fork-runs-on",
        AnyOf,
        "The runner outside `repository`, where the job is otherwise skipped.",
    ),
    key("timeout", Duration, "The time limit of the whole job."),
    key("repeat", Count, "Runs the job this many times, side by side."),
    key("artifacts", TEXTS, "More files to upload, as patterns."),
    key(
        "cache",
        Bool,
        "False leaves the store on the runner, and doesn't use the CI system's cache.",
    ),
];

pub const CI_JOB: Shape = Table(&[CI_JOB_KEYS]);

const CI: Shape = Table(&[
    CI_JOB_KEYS,
    &[
        key("name", Text, "The workflow's name."),
        key(
            "on",
            List(&Choice(Trigger::WORDS)),
            "What starts it. The default is `push` and `pull-request`.",
        ),
        key("schedule", TEXTS, "Cron lines that start it too."),
        key("branches", TEXTS, "Only pushes to these branches, and pull requests into them."),
        key("paths", TEXTS, "Only if one of these files changed."),
        key("paths-ignore", TEXTS, "Not if only these files changed."),
        key("cancel-superseded", Choice(Superseded::WORDS), "Whose older runs a new one cancels."),
        key(
            "permissions",
            Map(&Choice(&["read", "write", "none"])),
            "What the job's token may do.",
        ),
        key("blocking-labels", TEXTS, "Labels that fail a pull request before anything is built."),
        key("repository", Text, "Runs only in this repository: `OWNER/NAME`, or its id."),
        key("submodules", Bool, "Also checks out submodules."),
        key("history", Bool, "Checks out every commit and tag, as `git describe` needs."),
        key("install", Arguments, "The command that installs xtask."),
        key("secrets", TEXTS, "Secrets that the build gets as variables, such as XTASK_REMOTE."),
        key("push", Bool, "Writes to the remote cache, unless a pull request started the run."),
    ],
]);

/// What describes a variant as a whole.
pub const FOR_THE_VARIANT: &[Key] = &[
    key("projects", Arguments, "The projects to build. The default is all."),
    key("allow-failure", Bool, "The run passes even if this variant fails."),
    key("ci", CI_JOB, "Its job in a generated workflow."),
    key("slurm", SLURM, "What its job asks of Slurm."),
];

pub const PACKAGE_ONLY: &[Key] = &[
    key("git", Text, "The URL of a git repository."),
    key("ref", Text, "A tag, branch or commit. The default is the repository's HEAD."),
    key("submodules", Bool, "Also fetches submodules."),
    key("lock", Bool, "False follows a branch, instead of pinning it in xtask.lock."),
    key("url", Text, "An archive, by http, https or file."),
    key("fetch-command", Arguments, "A command that writes an archive to `${out}`."),
    key("sha256", Text, "The archive's checksum."),
    key("path", Text, "A local folder."),
    key("subdir", Text, "The folder to build, inside the source."),
    key("patches", TEXTS, "Patch files, applied in order to a pristine copy."),
    key(
        "build-system",
        Choice(BuildSystem::WORDS),
        "How a dependency is built. The default is `cmake`.",
    ),
    key("configure-args", Arguments, "More arguments for an autotools `configure`."),
    key(
        "commands",
        List(&Table(&[INVOCATION])),
        "What builds and installs a `commands` dependency.",
    ),
    key("tool", Bool, "It runs during builds: Release, no sanitizers, and its bin/ on PATH."),
    key("kind", Choice(Kind::WORDS), "The ecosystem whose settings become its options."),
];

/// A package's table, and all that the layers over it can add.
pub const PACKAGE: Shape =
    Table(&[PACKAGE_ONLY, FOR_EVERY_PACKAGE, ENV_KEYING, FOR_PROJECTS, GUARDS]);

const FOR: &[Key] = &[key(
    "for",
    Map(&Table(&[PACKAGE_ONLY, FOR_EVERY_PACKAGE, ENV_KEYING, FOR_PROJECTS])),
    "Settings for one package, for `projects` or for `dependencies`.",
)];

const CASE: Shape =
    Table(&[GUARDS, FOR_EVERY_PACKAGE, ENV_KEYING, FOR_PROJECTS, FOR_THE_VARIANT, FOR]);

const DESCRIPTION: &[Key] = &[key("description", Text, "One line for `xtask list`.")];
const VARS: &[Key] = &[key("vars", Map(&Text), "Variables, for `${vars.NAME}` and conditions.")];

pub const PRESET: Shape = Table(&[
    DESCRIPTION,
    VARS,
    &[
        key("inherits", TEXTS, "Presets that apply first."),
        key("case", List(&CASE), "Blocks of settings under a condition."),
    ],
    FOR_EVERY_PACKAGE,
    ENV_KEYING,
    FOR_PROJECTS,
    FOR_THE_VARIANT,
    FOR,
]);

pub const TOOLCHAIN: Shape = Table(&[
    DESCRIPTION,
    &[
        key("c", Text, "The C compiler."),
        key("cxx", Text, "The C++ compiler."),
        key("cuda", Text, "The CUDA compiler."),
        key("hip", Text, "The HIP compiler."),
        key("fortran", Text, "The Fortran compiler."),
        key("file", Text, "A CMake toolchain file."),
        key("env", ENV, "Environment variables that the compilers need."),
        key("modules", TEXTS, "Environment modules to load."),
        key("setup", Text, "A bash script to source."),
        key("requires", REQUIRES, "What must be on the machine."),
    ],
]);

pub const MATRIX: Shape = Table(&[
    DESCRIPTION,
    &[
        key(
            "axes",
            List(&TEXTS),
            "Every combination of one item from each list is a variant. An item may be empty.",
        ),
        key(
            "exclude",
            TEXTS,
            "Drops each variant that is written with all the parts of one of these.",
        ),
        key("include", TEXTS, "More variants, added after the exclusions."),
    ],
]);

const CACHE: Shape = Table(&[&[
    key("max-size", Size, "The size that the store is kept under."),
    key("remote", Text, "A shared cache: a folder, or an http, https or s3 URL."),
    key("remote-timeout", Duration, "How long the remote may be silent."),
]]);

pub const MANIFEST: Shape = Table(&[
    &[
        key("default-preset", Text, "The variant to build when none is named."),
        key("project", Map(&PACKAGE), "The CMake trees being worked on."),
        key("dependency", Map(&PACKAGE), "What is built once into the store."),
        key("preset", Map(&PRESET), "Named bundles of settings."),
        key("toolchain", Map(&TOOLCHAIN), "Named compilers."),
        key("matrix", Map(&MATRIX), "Named lists of variants."),
        key("cache", CACHE, "The store."),
        key("ci", CI, "Generated CI workflows."),
    ],
    VARS,
    ENV_KEYING,
]);
