//! What the ecosystems add to a package's build and to its tests.

use super::cuda_arch::CudaArch;
use crate::{
    config::{FlagKind, Sanitizer},
    model::{Compiler, Digest, Error, InputValues, Language, Result, Template, Version},
};
use camino::{Utf8Path, Utf8PathBuf};
use std::{collections::BTreeMap, sync::Arc};

#[derive(Default)]
pub struct Additions {
    /// The user's own options win over these, except for the architectures of a GPU.
    pub options: BTreeMap<String, Template>,
    pub flags: BTreeMap<FlagKind, Vec<String>>,
    /// Every compilation must end up with these flags.
    pub required_flags: BTreeMap<Language, Vec<String>>,
    /// These programs are used in place of the toolchain's.
    pub compilers: BTreeMap<Language, Template>,
    /// These facts about the machine go into the key.
    pub inputs: InputValues,
    /// These variables stay out of the key, so whatever in them affects a build must be in `inputs`
    /// too.
    pub env: BTreeMap<String, Template>,
    /// These folders go first on PATH.
    pub path: Vec<Utf8PathBuf>,
    /// This program goes in front of each compiler.
    pub compiler_launcher: Option<Utf8PathBuf>,
    /// These words go in front of each command.
    pub command_prefix: Vec<String>,
    pub support_files: BTreeMap<Utf8PathBuf, String>,
    pub source_checks: Vec<SourceCheck>,
    pub hints: Vec<Hint>,
    pub warnings: Vec<Error>,
    pub tests: TestAdditions,
    pub coverage: Option<CoverageTool>,
    /// This is clang-tidy's path.
    pub tidy: Option<Utf8PathBuf>,
    /// The package can't work with a sanitizer, and is built without the variant's.
    pub is_unsanitized: bool,
    /// The sanitizers' run-time libraries need these options with this package.
    pub(super) sanitizer_options: Vec<(Sanitizer, &'static str)>,
    pub(super) compiler_driver: CompilerDriver,
    /// That driver compiles and links with this, whatever CMake's compiler is.
    pub(super) real_cxx: Option<Arc<Compiler>>,
    /// This and `hip_archs` have `native` resolved and one spelling, for the ecosystems that build
    /// on them.
    pub(super) cuda: Option<CudaToolkit>,
    pub(super) hip_archs: Vec<String>,
}

/// A driver is a program that takes the compiler's place in the build's rules.
#[derive(Clone, Default)]
pub(super) enum CompilerDriver {
    #[default]
    Absent,
    /// This text changes whenever the driver does.
    KnownBy(Template),
    Unknown,
}

#[derive(Default)]
pub(super) struct CudaToolkit {
    pub root: Option<Utf8PathBuf>,
    pub version: Option<Version>,
    pub archs: Vec<CudaArch>,
}

#[derive(Clone, Default)]
pub struct TestAdditions {
    /// The user's own variables win over these.
    pub env: BTreeMap<String, Template>,
    pub findings: Option<Findings>,
    pub checker: Option<Checker>,
    pub devices: Option<Devices>,
    /// Each of these variables names a folder that parallel tests must not share.
    pub private_folders: Vec<&'static str>,
    /// This says why the tests can't work on this machine.
    pub obstacle: Option<Error>,
    /// This says what may make the tests fail on this machine.
    pub caution: Option<Error>,
    pub checks: Vec<TestCheck>,
    /// Each test starts a thread for every core, unless OMP_NUM_THREADS says otherwise.
    pub is_threaded: bool,
    /// A test may start several processes through a launcher such as `mpiexec`.
    pub has_ranks: bool,
}

impl TestAdditions {
    /// `--no-build` overlooks a variant's problems, as most concern only the build. So a problem
    /// that would make a pass worthless must also stop the tests by itself.
    pub(super) fn refuse_for(&mut self, problem: &Error) {
        self.obstacle = Some(problem.clone());
    }

    /// `devices` are those of the `visible` GPUs that can run the code.
    pub(super) fn use_devices(&mut self, devices: Devices, visible: usize) {
        if devices.ids.len() < visible {
            self.env.insert(devices.variable.into(), devices.ids.join(",").into());
        }
        self.devices = Some(devices);
    }
}

/// Some faults of a machine make tests pass that should fail. A check is a command that runs
/// before the tests, in their surroundings, to rule one out.
#[derive(Clone)]
pub struct TestCheck {
    /// This completes "xtask couldn't check", for when the command itself fails.
    pub claim: &'static str,
    pub argv: Vec<Template>,
    pub env: BTreeMap<String, Template>,
    /// This is given the command's output.
    pub is_proved_by: fn(&str) -> bool,
    pub failure: Error,
    /// Without this the failure is only a warning.
    pub is_fatal: bool,
}

/// A program's run-time library may write reports, which fail its test whatever the exit code.
#[derive(Clone)]
pub struct Findings {
    /// Each variable maps to our `:`-separated options for it, which go before the user's.
    pub options: BTreeMap<&'static str, String>,
    /// This option takes the path to write reports to.
    pub log_option: &'static str,
    /// A report is a finding, and no mere remark, if the library wrote one of these in it.
    pub markers: &'static [&'static str],
    /// A test's own output may hold such words too, so there a stricter test finds a report.
    pub starts_in_output: fn(&str) -> bool,
    /// The user is shown this as the reason for the failure. Nothing is decided by it.
    pub message: &'static str,
    /// A report is cut at the line that starts with this, as the rest is of no use to its reader.
    pub appendix: &'static str,
}

/// A checker is a program that runs another, and writes what it finds to a log.
#[derive(Clone)]
pub struct Checker {
    pub name: &'static str,
    /// `--log-file=` and then the program to check follow these words.
    pub argv: Vec<String>,
    /// This is given each line of a log.
    pub is_finding: fn(&str) -> bool,
    /// A log with this in it is of a program that did nothing which the checker looks at.
    pub idle_phrase: Option<&'static str>,
    /// Such a checker may exit with 0 after a program that failed. It must follow child processes,
    /// so that a shell between the two can keep the program's exit code.
    pub loses_exit_code: bool,
    /// Tests' own time limits grow by this factor.
    pub slowdown: u32,
}

/// What turns the counters of a compiler into lines.
#[derive(Clone)]
pub enum CoverageTool {
    Gcov(Utf8PathBuf),
    Llvm { cov: Utf8PathBuf, profdata: Utf8PathBuf },
}

impl CoverageTool {
    /// Under clang, all of a variant's tests leave their counters in this folder of the variant's.
    pub const PROFILES: &str = ".xtask/.profiles";
    /// What the programs that a build runs count goes into this folder, among a project's notes.
    pub const COUNTS_OF_BUILDS: &str = "counts-of-builds";
}

#[derive(Clone)]
pub struct Devices {
    pub variable: &'static str,
    pub ids: Vec<String>,
}

/// Some checks need a file of the package's source, so they wait until that is fetched.
#[derive(Clone)]
pub struct SourceCheck {
    pub file: &'static str,
    pub check: Arc<TextCheck>,
}

type TextCheck = dyn Fn(&str) -> Result<()> + Send + Sync;

/// A failure whose output holds `phrase` is shown with `help`.
#[derive(Clone, Copy)]
pub struct Hint {
    pub phrase: &'static str,
    pub help: &'static str,
}

impl Additions {
    pub(super) fn option(&mut self, name: impl Into<String>, value: impl Into<Template>) {
        self.options.insert(name.into(), value.into());
    }

    pub(super) fn switch(&mut self, name: impl Into<String>, on: bool) {
        self.option(name, if on { "ON" } else { "OFF" });
    }

    pub(super) fn variable(&mut self, name: &str, value: impl Into<Template>) {
        self.env.insert(name.into(), value.into());
    }

    pub(super) fn add_flags(&mut self, kind: FlagKind, flags: impl IntoIterator<Item = String>) {
        self.flags.entry(kind).or_default().extend(flags);
    }

    pub(super) fn cuda_root(&self) -> Option<Utf8PathBuf> {
        self.cuda.as_ref()?.root.clone()
    }

    pub(super) fn cuda_archs(&self) -> &[CudaArch] {
        self.cuda.as_ref().map_or(&[], |toolkit| &toolkit.archs)
    }

    /// Returns a folder that holds the files. It is named after their contents, so it never
    /// changes.
    pub fn support(&mut self, support_folder: &Utf8Path, files: &[(&str, String)]) -> Utf8PathBuf {
        let digest = Digest::of_parts(files.iter().flat_map(|(name, text)| [*name, text]));
        let folder = support_folder.join(digest.short());
        for (name, text) in files {
            self.support_files.insert(folder.join(name), text.clone());
        }
        folder
    }
}
