//! One package's settings, as types.

use super::{
    analyses::{CheckerSettings, CoverageSettings, TidySettings},
    choices::{Sanitizer, SyclImplementation},
    container::Container,
    options::{CacheValue, read_options},
    reader::Reader,
    scalars,
    shape::Shape,
    step::Step,
    test_settings::TestSettings,
    toolchain::{Requires, Toolchain},
    view::View,
    vocabulary::{C_STANDARD, CXX_STANDARD},
};
use crate::model::{Error, Language, Phase, Result, Template, Word};
use camino::Utf8PathBuf;
use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

const BUILD_TYPES: [&str; 4] = ["Debug", "Release", "RelWithDebInfo", "MinSizeRel"];

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub toolchain: Toolchain,
    pub build_type: String,
    pub c_standard: Option<u32>,
    pub cxx_standard: Option<u32>,
    pub flags: BTreeMap<FlagKind, Vec<Template>>,
    pub sanitizers: BTreeSet<Sanitizer>,
    pub no_sanitize: BTreeSet<String>,
    pub suppressions: BTreeMap<Sanitizer, Vec<Utf8PathBuf>>,
    pub cuda_archs: Vec<String>,
    pub hip_archs: Vec<String>,
    pub kokkos_backends: BTreeSet<String>,
    pub kokkos_archs: BTreeSet<String>,
    pub sycl_implementation: Option<SyclImplementation>,
    pub sycl_targets: Vec<String>,
    pub mpi: Option<String>,
    /// This holds the toolchain's variables, with the package's over them.
    pub env: BTreeMap<String, Template>,
    pub keyed_env: Vec<String>,
    pub unkeyed_env: Vec<String>,
    pub compiler_cache: Option<CompilerCache>,
    pub wrapper: Vec<String>,
    pub container: Option<Container>,
    pub timeouts: BTreeMap<Phase, Duration>,
    pub jobs: Option<usize>,
    pub memory_per_job: Option<u64>,
    pub requires: Requires,
    pub options: BTreeMap<String, CacheValue>,
    pub generator: Option<String>,
    pub targets: Vec<String>,
    pub build_args: Vec<Template>,
    pub install: bool,
    pub steps: Vec<Step>,
    pub test: TestSettings,
    pub coverage: Option<CoverageSettings>,
    pub tidy: Option<TidySettings>,
    pub checker: Option<CheckerSettings>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FlagKind {
    Compile(Language),
    Link,
}

#[derive(Clone, Debug)]
pub struct CompilerCache {
    pub program: String,
    pub dir: Option<Utf8PathBuf>,
    pub max_size: Option<u64>,
    pub share_checkouts: bool,
}

impl Settings {
    /// The build type is read before the rest, as they may use `${build-type}`.
    pub(super) fn read_build_type(reader: Reader) -> Result<String> {
        Ok(reader.one("build-type", build_type)?.unwrap_or_else(|| "RelWithDebInfo".into()))
    }

    /// Reads a package's merged table, with the table of the toolchain that it uses.
    pub(super) fn read<'a>(reader: Reader<'a>, toolchain: Option<View<'a>>) -> Result<Self> {
        let mut settings = Self {
            build_type: reader.scope.build_type.unwrap_or_default().into(),
            c_standard: reader.one("c-standard", |value| standard(value, C_STANDARD))?,
            cxx_standard: reader.one("cxx-standard", |value| standard(value, CXX_STANDARD))?,
            flags: read_flags(reader)?,
            sanitizers: reader.many("sanitizers", Reader::word)?,
            no_sanitize: reader.many("no-sanitize", Reader::lowercase)?,
            cuda_archs: reader.distinct("cuda.archs", Reader::lowercase)?,
            hip_archs: reader.distinct("hip.archs", Reader::lowercase)?,
            kokkos_backends: reader.many("kokkos.backends", Reader::lowercase)?,
            kokkos_archs: reader.many("kokkos.archs", Reader::lowercase)?,
            sycl_implementation: reader.one("sycl.implementation", Reader::word)?,
            sycl_targets: reader.distinct("sycl.targets", Reader::text)?,
            mpi: reader.one("mpi", Reader::program)?,
            keyed_env: reader.many("keyed-env", Reader::text)?,
            unkeyed_env: reader.many("unkeyed-env", Reader::text)?,
            compiler_cache: reader.one("compiler-cache", CompilerCache::read)?,
            wrapper: reader.one("wrapper", Reader::command)?.unwrap_or_default(),
            jobs: reader.one("jobs", Reader::count)?.map(|jobs| jobs.max(1)),
            memory_per_job: reader.one("memory-per-job", Reader::size)?,
            options: read_options(reader)?,
            generator: reader.one("generator", Reader::text)?,
            targets: reader.distinct("targets", Reader::text)?,
            build_args: reader.many("build-args", Reader::template)?,
            install: reader.flag("install").unwrap_or(true),
            steps: reader.many("steps", Step::read)?,
            container: Container::of_package(reader)?,
            test: TestSettings::read(reader)?,
            coverage: CoverageSettings::read(reader)?,
            tidy: TidySettings::read(reader)?,
            checker: CheckerSettings::read(reader)?,
            suppressions: read_suppressions(reader)?,
            timeouts: read_timeouts(reader)?,
            toolchain: Toolchain::default(),
            env: BTreeMap::new(),
            requires: Requires::default(),
        };
        if let Some(toolchain) = toolchain {
            let toolchain = reader.on(toolchain);
            settings.toolchain = Toolchain::read(toolchain)?;
            settings.add_env_and_requires(toolchain)?;
        }
        settings.add_env_and_requires(reader)?;
        settings.allow_for_the_checker();
        Ok(settings)
    }

    fn allow_for_the_checker(&mut self) {
        let Some(checker) = &self.checker else { return };
        let of_programs = self.test.commands.iter_mut().flat_map(|it| &mut it.invocation.timeout);
        let of_phase = self.timeouts.get_mut(&Phase::Test);
        for limit in of_programs.chain(&mut self.test.timeout_each).chain(of_phase) {
            *limit *= checker.slowdown;
        }
    }

    /// Both a toolchain and a package have these keys.
    fn add_env_and_requires(&mut self, reader: Reader) -> Result<()> {
        self.env.extend(reader.env("env")?);
        self.requires.add(reader)
    }
}

/// CMake takes any name, and would build a misspelt one with no optimisation. So a name that is
/// one slip away from a standard one is refused.
fn build_type(value: Reader) -> Result<String> {
    let typed = value.text()?;
    for known in BUILD_TYPES {
        if known.eq_ignore_ascii_case(&typed) {
            return Ok(known.into());
        }
        if strsim::damerau_levenshtein(&known.to_lowercase(), &typed.to_lowercase()) <= 1 {
            return Err(Error::unknown("build type", &typed, BUILD_TYPES));
        }
    }
    Ok(typed)
}

/// The parser couldn't check a standard that comes from a variable, so it is checked here.
fn standard(value: Reader, choices: Shape) -> Result<u32> {
    scalars::check(&value.text()?, choices)?;
    Ok(value.count()? as u32)
}

fn read_flags(reader: Reader) -> Result<BTreeMap<FlagKind, Vec<Template>>> {
    let mut flags = BTreeMap::new();
    for kind in FlagKind::all() {
        flags.insert(kind, reader.many(&kind.setting(), Reader::template)?);
    }
    Ok(flags)
}

/// Every sanitizer gets an entry, though the vocabulary has no key for MemorySanitizer's.
fn read_suppressions(reader: Reader) -> Result<BTreeMap<Sanitizer, Vec<Utf8PathBuf>>> {
    let mut suppressions = BTreeMap::new();
    for sanitizer in Sanitizer::ALL {
        let files = match sanitizer {
            Sanitizer::Memory => Vec::new(),
            _ => reader.distinct(&format!("suppressions.{sanitizer}"), Reader::path)?,
        };
        suppressions.insert(*sanitizer, files);
    }
    Ok(suppressions)
}

fn read_timeouts(reader: Reader) -> Result<BTreeMap<Phase, Duration>> {
    let mut timeouts = BTreeMap::new();
    for phase in Phase::ALL {
        if let Some(limit) = reader.one(&format!("timeout.{phase}"), Reader::duration)? {
            timeouts.insert(*phase, limit);
        }
    }
    Ok(timeouts)
}

impl FlagKind {
    pub fn all() -> impl Iterator<Item = Self> {
        Language::ALL.iter().copied().map(Self::Compile).chain([Self::Link])
    }

    /// Returns the key that holds these flags.
    pub fn setting(self) -> String {
        match self {
            Self::Compile(language) => format!("flags.{language}"),
            Self::Link => "flags.link".into(),
        }
    }
}

impl CompilerCache {
    fn read(reader: Reader) -> Result<Self> {
        Ok(Self {
            program: reader.one("program", Reader::program)?.unwrap_or_else(|| "ccache".into()),
            dir: reader.one("dir", Reader::path)?,
            max_size: reader.one("max-size", Reader::size)?,
            share_checkouts: reader.flag("share-checkouts").unwrap_or(false),
        })
    }
}
