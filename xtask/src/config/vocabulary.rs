//! Every key of the manifest: its name, its shape, and what it does. Those for generated CI are in
//! `ci_vocabulary`.

use super::{
    choices::{BuildSystem, GpuVendor, Kind, Sanitizer, SyclImplementation},
    ci_vocabulary::{CI, CI_JOB, CI_WORKFLOW},
    shape::{
        Key,
        Shape::{
            self, AnyOf, Arguments, Bool, Choice, Count, Duration, Jobs, List, Map, Named, Number,
            Regex, Size, Table, Text,
        },
        key,
    },
};
use crate::model::{ContainerEngine, Phase, Reuse, Word};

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
    key("os", AnyOf, "`os` holds on the operating system that it names, `linux` or `macos`."),
    key(
        "compiler",
        AnyOf,
        "`compiler` holds if the C++ compiler is of the family that it names. It may also bound \
         the version, as in `clang>=14`.",
    ),
    key("preset", AnyOf, "`preset` holds if the variant names or inherits that preset."),
    key("vars", Map(&AnyOf), "`vars.NAME` holds if that variable has the given value."),
]]);

pub const GUARDS: &[Key] = &[
    key(
        "when",
        CONDITION,
        "`when` makes this table apply only if every part of the condition holds.",
    ),
    key(
        "unless",
        CONDITION,
        "`unless` leaves this table out if every part of the condition holds.",
    ),
];

const INVOCATION: &[Key] = &[
    key("run", Arguments, "`run` lists the program and its arguments. No shell reads them."),
    key(
        "cwd",
        Text,
        "`cwd` names the directory to run the command in. The default is the build directory.",
    ),
    key("env", ENV, "`env` sets more environment variables for this command."),
    key("timeout", Duration, "`timeout` limits how long this command may run."),
];

const NAME: &[Key] = &[key(
    "name",
    Text,
    "`name` identifies this item in output, and lets a later table change it.",
)];

pub const STEP: Shape = Table(&[
    NAME,
    INVOCATION,
    GUARDS,
    &[
        key("before", Choice(Phase::WORDS), "`before` names the phase that this step runs before."),
        key("after", Choice(Phase::WORDS), "`after` names the phase that this step runs after."),
        key(
            "target",
            Text,
            "`target` names a CMake target that this step builds, instead of using `run`.",
        ),
        key("always", Bool, "`always = true` runs this step even after a failure."),
    ],
]);

const TEST_COMMAND: Shape = Table(&[
    NAME,
    INVOCATION,
    GUARDS,
    &[key(
        "labels",
        TEXTS,
        "`labels` gives this test labels, by which it can be selected or left out.",
    )],
]);

pub const CONTAINER: Shape = Table(&[&[
    key(
        "engine",
        Choice(ContainerEngine::WORDS),
        "`engine` chooses the program that runs the image.",
    ),
    key(
        "image",
        Text,
        "`image` names a Docker or Podman image, or an Apptainer file or directory. An empty \
         string turns the container off.",
    ),
    key("args", Arguments, "`args` passes more arguments to the container engine."),
    key(
        "mounts",
        TEXTS,
        "`mounts` shares more directories with the container. Write each as `DIR`, \
         `DIR:INSIDE` or `DIR:INSIDE:ro`.",
    ),
    key(
        "gpus",
        Choice(&["nvidia", "amd", "intel", "all", "true", "false"]),
        "`gpus` gives the container the GPUs of one vendor. `true` and `all` mean `nvidia`.",
    ),
]]);

const TEST: Shape = Table(&[&[
    key("enabled", Bool, "`enabled = false` skips the test phase."),
    key("ctest", Bool, "`ctest = false` skips CTest, so that only `test.commands` run."),
    key(
        "commands",
        Named(&TEST_COMMAND),
        "`commands` lists programs that CTest doesn't know, to run as tests.",
    ),
    key(
        "labels",
        List(&Regex),
        "`labels` runs only the tests with a label that matches one of these regular expressions.",
    ),
    key(
        "exclude-labels",
        List(&Regex),
        "`exclude-labels` leaves out the tests with a label that matches one of these regular \
         expressions.",
    ),
    key(
        "filter",
        Regex,
        "`filter` runs only the tests whose name matches this regular expression.",
    ),
    key(
        "exclude",
        Regex,
        "`exclude` leaves out the tests whose name matches this regular expression.",
    ),
    key(
        "timeout-each",
        Duration,
        "`timeout-each` limits how long a test may run, unless it sets a limit of its own.",
    ),
    key("env", ENV, "`env` sets environment variables for tests and their steps."),
    key(
        "jobs",
        Jobs,
        "`jobs` says how many tests run at once, as a number or `auto`. The default is 1.",
    ),
    key(
        "side-by-side",
        Bool,
        "`side-by-side = true` lets these tests run while those of other variants and projects do.",
    ),
    key(
        "retries",
        Count,
        "`retries` says how often a failed test is run again. A test that then passes is reported \
         as flaky.",
    ),
    key("args", Arguments, "`args` passes more arguments to ctest."),
    key(
        "wrapper",
        Arguments,
        "`wrapper` goes in front of test commands, in place of the package's `wrapper`.",
    ),
    key(
        "container",
        CONTAINER,
        "`container` changes the package's container for tests, key by key.",
    ),
    key("allow-none", Bool, "`allow-none = true` lets the test phase pass even if no test runs."),
    key(
        "expect-findings",
        List(&Regex),
        "`expect-findings` holds regular expressions for the tests, such as death tests, in which \
         a sanitizer's report is no failure.",
    ),
    key(
        "always-run",
        List(&Regex),
        "`always-run` holds regular expressions for the tests that `--reuse` never skips.",
    ),
    key(
        "unkeyed-env",
        TEXTS,
        "`unkeyed-env` names environment variables that don't affect tests, so that `--reuse` \
         overlooks a change to one. A final `*` stands for any ending.",
    ),
]]);

const REQUIRES: Shape = Table(&[&[
    key(
        "programs",
        TEXTS,
        "`programs` lists programs that must be on PATH before anything is built.",
    ),
    key("gpu", Choice(GpuVendor::WORDS), "`gpu` names the vendor of a GPU that the tests need."),
    key(
        "packages",
        Table(&[&[
            key("apt", TEXTS, "`apt` lists system packages for Debian and Ubuntu."),
            key("dnf", TEXTS, "`dnf` lists system packages for Fedora and RHEL."),
            key("brew", TEXTS, "`brew` lists system packages for Homebrew."),
        ]]),
        "`packages` names the system packages that provide what is required, for `xtask doctor`, \
         the onboarding script and generated workflows.",
    ),
]]);

const FLAGS: Shape = Table(&[&[
    key("c", TEXTS, "`c` lists flags for the C compiler."),
    key("cxx", TEXTS, "`cxx` lists flags for the C++ compiler."),
    key("cuda", TEXTS, "`cuda` lists flags for the CUDA compiler."),
    key("hip", TEXTS, "`hip` lists flags for the HIP compiler."),
    key("fortran", TEXTS, "`fortran` lists flags for the Fortran compiler."),
    key("link", TEXTS, "`link` lists flags for linking executables and shared libraries."),
]]);

const SUPPRESSIONS: Shape = Table(&[&[
    key("address", TEXTS, "`address` lists suppression files for AddressSanitizer."),
    key("undefined", TEXTS, "`undefined` lists suppression files for UndefinedBehaviorSanitizer."),
    key("thread", TEXTS, "`thread` lists suppression files for ThreadSanitizer."),
    key(
        "leak",
        TEXTS,
        "`leak` lists suppression files for LeakSanitizer, whether it runs alone or as part of \
         AddressSanitizer.",
    ),
]]);

const CHECKER: Shape = Table(&[&[
    key(
        "name",
        Text,
        "`name` chooses the checker, `valgrind` or `compute-sanitizer`. An empty string turns it \
         off.",
    ),
    key("tool", Text, "`tool` chooses one of the checker's tools. The default is `memcheck`."),
    key("suppressions", TEXTS, "`suppressions` lists files of findings to ignore."),
    key("args", Arguments, "`args` passes more arguments to the checker."),
    key("slowdown", Count, "`slowdown` is the factor by which the tests' time limits grow."),
]]);

const COVERAGE: Shape = Table(&[&[
    key("enabled", Bool, "`enabled = true` counts the lines that the tests run."),
    key("min-lines", Number, "`min-lines` is the percentage of lines that the tests must run."),
    key(
        "exclude",
        List(&Regex),
        "`exclude` lists regular expressions for the paths of sources that don't count.",
    ),
]]);

const TIDY: Shape = Table(&[&[
    key(
        "enabled",
        Bool,
        "`enabled = true` runs clang-tidy on the sources that the build compiles.",
    ),
    key("program", Text, "`program` names the clang-tidy to use."),
    key("args", Arguments, "`args` passes more arguments to clang-tidy."),
    key(
        "exclude",
        List(&Regex),
        "`exclude` lists regular expressions for the paths of sources and headers to leave out.",
    ),
]]);

/// These reach only projects, also from the top of the manifest.
pub const ANALYSES: &[Key] = &[
    key("coverage", COVERAGE, "`coverage` holds the settings for measuring line coverage."),
    key("tidy", TIDY, "`tidy` holds the settings for clang-tidy."),
];

const TIMEOUTS: Shape = Table(&[&[
    key("fetch", Duration, "`fetch` limits how long fetching a package's source may take."),
    key("configure", Duration, "`configure` limits how long configuring a package may take."),
    key("build", Duration, "`build` limits how long building a package may take."),
    key("install", Duration, "`install` limits how long installing a package may take."),
    key("test", Duration, "`test` limits how long all of a project's tests may take together."),
    key(
        "total",
        Duration,
        "`total` limits how long the whole variant may take. It belongs at a preset's top level.",
    ),
]]);

const COMPILER_CACHE: Shape = Table(&[&[
    key(
        "program",
        Text,
        "`program` is `ccache`, `sccache`, or the path of either. The default is `ccache`.",
    ),
    key("dir", Text, "`dir` names the directory in which the compiler cache keeps its results."),
    key("max-size", Size, "`max-size` limits the size of the compiler cache."),
    key(
        "share-checkouts",
        Bool,
        "`share-checkouts = true` lets checkouts in different directories share ccache's results. \
         It changes what `__FILE__` gives.",
    ),
]]);

pub const ENV_KEYING: &[Key] = &[
    key(
        "keyed-env",
        TEXTS,
        "`keyed-env` names more inherited environment variables that affect builds, so that a \
         change to one causes a rebuild. A final `*` stands for any ending.",
    ),
    key(
        "unkeyed-env",
        TEXTS,
        "`unkeyed-env` names environment variables that don't affect builds, so that a change to \
         one causes no rebuild.",
    ),
];

/// What reaches every package from a preset's top level, with `ENV_KEYING`.
const FOR_EVERY_PACKAGE: &[Key] = &[
    key(
        "toolchain",
        Text,
        "`toolchain` names the toolchain to build with. Without one, CC and CXX decide.",
    ),
    key(
        "build-type",
        Text,
        "`build-type` sets the CMake build type. The default is RelWithDebInfo.",
    ),
    key("c-standard", C_STANDARD, "`c-standard` sets the C standard, such as 11."),
    key(
        "cxx-standard",
        CXX_STANDARD,
        "`cxx-standard` sets the C++ standard, such as 20, for CUDA and HIP too.",
    ),
    key("flags", FLAGS, "`flags` adds compiler and linker flags. Write one argument to an item."),
    key(
        "sanitizers",
        List(&Choice(Sanitizer::WORDS)),
        "`sanitizers` lists the sanitizers to build and test with.",
    ),
    key("no-sanitize", TEXTS, "`no-sanitize` lists sanitizer checks to turn off, such as `vptr`."),
    key(
        "suppressions",
        SUPPRESSIONS,
        "`suppressions` lists files of findings to ignore, for each sanitizer.",
    ),
    key("checker", CHECKER, "`checker` runs the tests' programs under a tool such as Valgrind."),
    key(
        "cuda",
        Table(&[&[key(
            "archs",
            List(&Number),
            "`archs` lists the CUDA architectures to compile for, such as `80`, `90a`, `86-real` \
             or `native`.",
        )]]),
        "`cuda` holds the settings for CUDA code.",
    ),
    key(
        "hip",
        Table(&[&[key(
            "archs",
            TEXTS,
            "`archs` lists the AMD architectures to compile for, such as `gfx906` or `native`.",
        )]]),
        "`hip` holds the settings for HIP code.",
    ),
    key(
        "kokkos",
        Table(&[&[
            key(
                "backends",
                List(&Choice(&["serial", "threads", "openmp", "cuda", "hip", "sycl"])),
                "`backends` lists the Kokkos back ends to enable.",
            ),
            key(
                "archs",
                TEXTS,
                "`archs` lists the architectures to build Kokkos for, by its own names, such as \
                 `zen3` or `native`.",
            ),
        ]]),
        "`kokkos` says how Kokkos is built.",
    ),
    key(
        "sycl",
        Table(&[&[
            key(
                "implementation",
                Choice(SyclImplementation::WORDS),
                "`implementation` chooses which SYCL compiler to use.",
            ),
            key(
                "targets",
                TEXTS,
                "`targets` lists what to compile SYCL code for, such as `omp`, `generic`, `cuda` \
                 or `hip`.",
            ),
        ]]),
        "`sycl` holds the settings for SYCL code.",
    ),
    key(
        "mpi",
        Text,
        "`mpi` chooses an MPI: `openmpi`, `mpich`, or the directory that one is installed in.",
    ),
    key("env", ENV, "`env` sets environment variables for every command."),
    key(
        "compiler-cache",
        COMPILER_CACHE,
        "`compiler-cache` runs the compilers through ccache or sccache.",
    ),
    key(
        "wrapper",
        Arguments,
        "`wrapper` is a command, such as `srun`, that goes in front of every command.",
    ),
    key("container", CONTAINER, "`container` describes a container that every command runs in."),
    key(
        "timeout",
        TIMEOUTS,
        "`timeout` sets time limits, past which a phase or the variant is stopped and fails.",
    ),
    key("jobs", Count, "`jobs` limits how many jobs one package's build runs at once."),
    key(
        "memory-per-job",
        Size,
        "`memory-per-job` says how much memory one job needs, so that no more jobs run than fit in \
         free memory.",
    ),
    key(
        "requires",
        REQUIRES,
        "`requires` says what must be on the machine, such as programs or a GPU.",
    ),
    key(
        "reset",
        TEXTS,
        "`reset` lists settings, such as `flags.cxx`, whose earlier values are dropped.",
    ),
];

/// What reaches only projects from a preset's top level, so that variants share dependencies.
pub const FOR_PROJECTS: &[Key] = &[
    key("options", Map(&Shape::Option), "`options` sets CMake cache variables."),
    key("needs", TEXTS, "`needs` lists the packages that this one is built against."),
    key(
        "generator",
        Text,
        "`generator` chooses the CMake generator. The default is Ninja where it is installed, and \
         otherwise Make.",
    ),
    key("targets", TEXTS, "`targets` lists the targets to build. The default is all of them."),
    key(
        "build-args",
        Arguments,
        "`build-args` passes more arguments to `cmake --build`, or to `make`.",
    ),
    key("install", Bool, "`install = false` skips a project's install phase."),
    key(
        "steps",
        Named(&STEP),
        "`steps` lists extra commands to run, and targets to build, before or after a phase.",
    ),
    key("test", TEST, "`test` says which of a project's tests run, and how."),
];

const SLURM: Shape = Table(&[&[
    key("partition", Text, "`partition` names the Slurm partition to submit the job to."),
    key("account", Text, "`account` names the Slurm account that the job is charged to."),
    key("time", Text, "`time` limits how long the job may run, such as `30m` or `01:00:00`."),
    key("cpus", Count, "`cpus` says how many cores the job asks for."),
    key("gpus", Text, "`gpus` says which GPUs the job asks for, such as `1` or `a100:2`."),
    key("args", Arguments, "`args` passes more arguments to sbatch."),
]]);

/// What describes a variant as a whole.
pub const FOR_THE_VARIANT: &[Key] = &[
    key(
        "projects",
        Arguments,
        "`projects` lists the projects to build. The default is all of them.",
    ),
    key(
        "allow-failure",
        Bool,
        "`allow-failure = true` lets the run pass even if this variant fails.",
    ),
    key("ci", CI_JOB, "`ci` describes this variant's job in a generated workflow."),
    key("slurm", SLURM, "`slurm` says what this variant's job asks of Slurm."),
];

pub const PACKAGE_ONLY: &[Key] = &[
    key("git", Text, "`git` fetches the source from the git repository at this URL."),
    key(
        "ref",
        Text,
        "`ref` names the tag, branch or commit to fetch. The default is the repository's HEAD.",
    ),
    key("submodules", Bool, "`submodules = true` also fetches the repository's submodules."),
    key(
        "lfs",
        Bool,
        "`lfs = true` fetches the files in Git LFS, which are otherwise only pointers.",
    ),
    key(
        "history",
        Bool,
        "`history = true` keeps the repository with its commits and tags, as `git describe` needs.",
    ),
    key(
        "lock",
        Bool,
        "`lock = false` follows a branch as it moves, instead of pinning its commit in xtask.lock.",
    ),
    key("url", Text, "`url` fetches the source as an archive, by http, https or file."),
    key(
        "fetch-command",
        Arguments,
        "`fetch-command` fetches the source with a command that writes an archive to `${out}`.",
    ),
    key(
        "sha256",
        Text,
        "`sha256` gives the checksum that the archive must have. Without it, the first download \
         pins one.",
    ),
    key("path", Text, "`path` takes the source from a local directory."),
    key("subdir", Text, "`subdir` names the directory to build, inside the source."),
    key(
        "patches",
        TEXTS,
        "`patches` lists patch files, which are applied in order to a fresh copy of the source.",
    ),
    key(
        "build-system",
        Choice(BuildSystem::WORDS),
        "`build-system` says how a dependency is built. The default is `cmake`.",
    ),
    key(
        "configure-args",
        Arguments,
        "`configure-args` passes more arguments to CMake's configure, such as `-C` and a file, or \
         to an autotools `configure` script.",
    ),
    key(
        "commands",
        List(&Table(&[INVOCATION])),
        "`commands` lists the commands that build and install a dependency with `build-system = \
         \"commands\"`.",
    ),
    key(
        "tool",
        Bool,
        "`tool = true` marks a dependency that runs during builds, as a compiler does. By default \
         it is built as Release without sanitizers, and its bin/ goes on PATH.",
    ),
    key(
        "in-place",
        Bool,
        "`in-place` says whether a dependency is built in the variant's directory, a change at a \
         time, and not into the store. By default it is while its directory is being edited.",
    ),
    key(
        "stands-in-for",
        TEXTS,
        "`stands-in-for` lists names that FetchContent or CPM would fetch. A package that needs \
         this dependency gets its installed targets instead.",
    ),
    key(
        "kind",
        Choice(Kind::WORDS),
        "`kind = \"kokkos\"` marks this package as Kokkos, so that `kokkos.backends` becomes its \
         `Kokkos_ENABLE_*` options. `adaptivecpp` marks it as AdaptiveCpp, and `plain` as neither. \
         A package that is named after a kind has it by default.",
    ),
];

/// A package's table, and all that the layers over it can add.
pub const PACKAGE: Shape =
    Table(&[PACKAGE_ONLY, FOR_EVERY_PACKAGE, ENV_KEYING, FOR_PROJECTS, ANALYSES, GUARDS]);

const FOR: &[Key] = &[key(
    "for",
    Map(&Table(&[PACKAGE_ONLY, FOR_EVERY_PACKAGE, ENV_KEYING, FOR_PROJECTS, ANALYSES])),
    "`for.NAME` holds settings for one package, `for.projects` for every project, and \
     `for.dependencies` for every dependency.",
)];

const CASE: Shape =
    Table(&[GUARDS, FOR_EVERY_PACKAGE, ENV_KEYING, FOR_PROJECTS, ANALYSES, FOR_THE_VARIANT, FOR]);

const DESCRIPTION: &[Key] = &[key(
    "description",
    Text,
    "`description` is the line that `xtask list` shows beside the name.",
)];
const VARS: &[Key] = &[key(
    "vars",
    Map(&Text),
    "`vars` sets variables, which `${vars.NAME}` and conditions can use.",
)];

pub const PRESET: Shape = Table(&[
    DESCRIPTION,
    VARS,
    &[
        key("inherits", TEXTS, "`inherits` lists presets that apply before this one."),
        key(
            "case",
            List(&CASE),
            "`case` lists blocks of settings, each of which applies only under its own condition.",
        ),
    ],
    FOR_EVERY_PACKAGE,
    ENV_KEYING,
    FOR_PROJECTS,
    ANALYSES,
    FOR_THE_VARIANT,
    FOR,
]);

pub const TOOLCHAIN: Shape = Table(&[
    DESCRIPTION,
    &[
        key("c", Text, "`c` names the C compiler."),
        key("cxx", Text, "`cxx` names the C++ compiler."),
        key("cuda", Text, "`cuda` names the CUDA compiler."),
        key("hip", Text, "`hip` names the HIP compiler."),
        key("fortran", Text, "`fortran` names the Fortran compiler."),
        key("file", Text, "`file` names a CMake toolchain file."),
        key("env", ENV, "`env` sets environment variables that the compilers need."),
        key(
            "modules",
            TEXTS,
            "`modules` lists environment modules to load before the compilers are used.",
        ),
        key("setup", Text, "`setup` names a bash script to source before the compilers are used."),
        key(
            "requires",
            REQUIRES,
            "`requires` says what must be on the machine, such as programs or a GPU.",
        ),
    ],
]);

pub const MATRIX: Shape = Table(&[
    DESCRIPTION,
    &[
        key(
            "axes",
            List(&TEXTS),
            "`axes` holds lists of presets. Every combination of one item from each list is a \
             variant. An item may be empty.",
        ),
        key(
            "exclude",
            TEXTS,
            "`exclude` drops variants. An item such as `clang+debug` drops each variant that is \
             written with all of its parts.",
        ),
        key("include", TEXTS, "`include` adds more variants, after the exclusions."),
        key(
            "ci",
            CI_WORKFLOW,
            "`ci` gives this matrix a workflow of its own. Each key replaces that of `[ci]`.",
        ),
    ],
]);

const CACHE: Shape = Table(&[&[
    key(
        "max-size",
        Size,
        "`max-size` limits the size of the store, where built dependencies are kept. The default \
         is 20GiB.",
    ),
    key(
        "remote",
        Text,
        "`remote` names a cache that machines share: a directory, or an http, https or s3 URL.",
    ),
    key(
        "remote-timeout",
        Duration,
        "`remote-timeout` says how long to wait for a remote cache that doesn't answer.",
    ),
    key(
        "reuse",
        Choice(Reuse::WORDS),
        "`reuse` saves projects' builds and passed tests in the store, and takes them from there \
         while their inputs are unchanged. The default is `none`.",
    ),
]]);

pub const MANIFEST: Shape = Table(&[
    &[
        key(
            "default-preset",
            Text,
            "`default-preset` names the variant to build when the command line names none.",
        ),
        key(
            "project",
            Map(&PACKAGE),
            "`[project.NAME]` describes a CMake project that you work on. It is built \
             incrementally, and tested.",
        ),
        key(
            "dependency",
            Map(&PACKAGE),
            "`[dependency.NAME]` describes a package that projects need. It is built once, and \
             then reused.",
        ),
        key(
            "preset",
            Map(&PRESET),
            "`[preset.NAME]` gives a name to a set of settings, for use with `--preset`.",
        ),
        key(
            "toolchain",
            Map(&TOOLCHAIN),
            "`[toolchain.NAME]` gives a name to a set of compilers. The name is a preset too.",
        ),
        key(
            "matrix",
            Map(&MATRIX),
            "`[matrix.NAME]` gives a name to a list of variants, for use with `--matrix`.",
        ),
        key("cache", CACHE, "`cache` says how built dependencies are kept and shared."),
        key("ci", CI, "`ci` describes the CI workflow that xtask generates."),
    ],
    VARS,
    ENV_KEYING,
    ANALYSES,
]);
