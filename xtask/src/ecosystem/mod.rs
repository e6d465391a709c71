//! What each ecosystem knows: the options, flags and variables that its settings mean, and what
//! can't work.
//!
//! An ecosystem is a function from a package's situation to additions. It learns of the machine
//! only through `Facts`.

mod compiler_cache;
mod cuda;
mod gpu;
mod hip;
mod kokkos;
mod mpi;
mod sanitizers;
mod sycl;
#[cfg(test)]
mod tests;

pub use gpu::{VISIBLE_DEVICES, has_gpu};
pub use mpi::identify as identify_mpi;

use crate::{
    config::{FlagKind, Kind, Package, Settings, Variant},
    model::{Compiler, Digest, Environment, Error, Facts, InputValues, Language, Result, Template},
};
use camino::{Utf8Path, Utf8PathBuf};
use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

/// Later ones may read what earlier ones added.
const ECOSYSTEMS: [fn(&Context, &mut Additions) -> Result<()>; 7] = [
    cuda::apply,
    hip::apply,
    kokkos::apply,
    sycl::apply,
    mpi::apply,
    sanitizers::apply,
    compiler_cache::apply,
];

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub package: &'a Package,
    pub variant: &'a Variant,
    /// For each package of the variant, all those beneath it.
    pub transitive_deps: &'a BTreeMap<String, BTreeSet<String>>,
    pub compilers: &'a BTreeMap<Language, Arc<Compiler>>,
    pub facts: &'a dyn Facts,
    pub environment: &'a Environment,
    /// Where the package's tests run, if this run has them.
    pub test_environment: Option<&'a Environment>,
    pub root: &'a Utf8Path,
    pub support_folder: &'a Utf8Path,
}

#[derive(Default)]
pub struct Additions {
    /// The user's own options win over these.
    pub options: BTreeMap<String, Template>,
    pub flags: BTreeMap<FlagKind, Vec<String>>,
    /// Flags that every compilation must end up with.
    pub required_flags: BTreeMap<Language, Vec<String>>,
    /// Programs to use in place of the toolchain's.
    pub compilers: BTreeMap<Language, Template>,
    /// What it found out that belongs in the key.
    pub inputs: InputValues,
    /// Outside the key. What in them affects a build must be in `inputs` too.
    pub env: BTreeMap<String, Template>,
    /// Folders that go first on PATH.
    pub path: Vec<Utf8PathBuf>,
    /// Goes in front of each compiler.
    pub compiler_launcher: Option<Utf8PathBuf>,
    /// Goes in front of each command.
    pub command_prefix: Vec<String>,
    pub support_files: BTreeMap<Utf8PathBuf, String>,
    pub source_checks: Vec<SourceCheck>,
    pub hints: Vec<Hint>,
    pub warnings: Vec<Error>,
    pub tests: TestAdditions,
    /// With `native` resolved and in one spelling, for the ecosystems that build on them.
    cuda: Option<cuda::Toolkit>,
    hip_archs: Vec<String>,
}

#[derive(Clone, Default)]
pub struct TestAdditions {
    /// The user's own variables win over these.
    pub env: BTreeMap<String, Template>,
    pub findings: Option<Findings>,
    pub devices: Option<Devices>,
    /// Variables that name a folder which parallel tests must not share.
    pub private_folders: Vec<&'static str>,
    /// Why the tests can't work here.
    pub obstacle: Option<Error>,
    /// What may make them fail here.
    pub caution: Option<Error>,
}

/// Reports that a program's run-time library writes, which fail its test whatever the exit code.
#[derive(Clone)]
pub struct Findings {
    /// Variables that hold `:`-separated options, each with those that go before the user's.
    pub options: BTreeMap<&'static str, String>,
    /// The option that takes the path to write reports to.
    pub log_option: &'static str,
    /// Text that tells a finding from a remark.
    pub markers: &'static [&'static str],
    /// Why the test failed.
    pub message: &'static str,
    /// The start of the line from which on a report is of no use to its reader.
    pub appendix: &'static str,
}

#[derive(Clone)]
pub struct Devices {
    pub variable: &'static str,
    pub ids: Vec<String>,
}

/// A check on a file of the package's source, which can be made only once that is fetched.
#[derive(Clone)]
pub struct SourceCheck {
    pub file: &'static str,
    pub check: Arc<TextCheck>,
}

type TextCheck = dyn Fn(&str) -> Result<()> + Send + Sync;

/// The cure for a failure whose output holds a phrase.
#[derive(Clone, Copy)]
pub struct Hint {
    pub phrase: &'static str,
    pub help: &'static str,
}

/// Also returns what is missing or impossible. The additions are then as complete as they can be.
pub fn additions(context: &Context) -> (Additions, Vec<Error>) {
    let mut additions = Additions::default();
    let problems =
        ECOSYSTEMS.iter().filter_map(|apply| apply(context, &mut additions).err()).collect();
    (additions, problems)
}

/// What is wrong with the variant on any machine, and then its warnings.
pub fn check_variant(variant: &Variant) -> Result<Vec<Error>> {
    Ok([kokkos::check_variant(variant)?, sanitizers::check_variant(variant)?].concat())
}

/// The compiler to use where no toolchain names one.
pub fn default_compiler(settings: &Settings, language: Language) -> Option<&'static str> {
    kokkos::default_compiler(settings, language)
        .or_else(|| sycl::default_compiler(settings, language))
}

/// Returns the ecosystems' settings that have a value, each as the user wrote it.
pub fn settings_in_use(settings: &Settings) -> Vec<(&'static str, String)> {
    fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
        items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
    }
    let mut in_use = vec![
        ("no-sanitize", list(&settings.no_sanitize)),
        ("cuda.archs", list(&settings.cuda_archs)),
        ("hip.archs", list(&settings.hip_archs)),
        ("kokkos.backends", list(&settings.kokkos_backends)),
        ("kokkos.archs", list(&settings.kokkos_archs)),
        ("sycl.implementation", list(settings.sycl_implementation)),
        ("sycl.targets", list(&settings.sycl_targets)),
        ("mpi", list(&settings.mpi)),
    ];
    in_use.retain(|(_, value)| !value.is_empty());
    in_use
}

impl<'a> Context<'a> {
    fn settings(&self) -> &'a Settings {
        &self.package.settings
    }

    fn cxx(&self) -> Option<&'a Compiler> {
        self.compilers.get(&Language::Cxx).map(Arc::as_ref)
    }

    fn cxx_is_named(&self, name: &str) -> bool {
        self.cxx()
            .is_some_and(|compiler| Utf8Path::new(&compiler.argv[0]).file_name() == Some(name))
    }

    /// The package of this kind that it builds against.
    fn needed(&self, kind: Kind) -> Option<&'a Package> {
        let transitive_deps = self
            .transitive_deps
            .get(&self.package.name)
            .filter(|transitive_deps| !transitive_deps.is_empty())?;
        self.variant
            .packages
            .iter()
            .find(|package| package.kind == kind && transitive_deps.contains(&package.name))
    }

    fn problem(&self, setting: &str, message: impl Into<String>, help: impl Into<String>) -> Error {
        Error::input(message).at(self.package.origin(setting)).help(help)
    }
}

impl Additions {
    fn option(&mut self, name: impl Into<String>, value: impl Into<Template>) {
        self.options.insert(name.into(), value.into());
    }

    fn switch(&mut self, name: impl Into<String>, on: bool) {
        self.option(name, if on { "ON" } else { "OFF" });
    }

    fn add_flags(&mut self, kind: FlagKind, flags: impl IntoIterator<Item = String>) {
        self.flags.entry(kind).or_default().extend(flags);
    }

    /// Returns a folder that holds the files. It is named after their contents, so it never
    /// changes.
    pub fn support(&mut self, support_folder: &Utf8Path, files: &[(&str, String)]) -> Utf8PathBuf {
        let folder = support_folder
            .join(Digest::of_parts(files.iter().flat_map(|(name, text)| [*name, text])).short());
        self.support_files
            .extend(files.iter().map(|(name, text)| (folder.join(name), text.clone())));
        folder
    }
}
