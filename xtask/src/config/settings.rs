//! One package's settings, as types.

use super::{
    Container, TestSettings,
    condition::Guard,
    reader::{self, Reader},
    tree::{Node, Value},
    vocabulary::PACKAGE,
};
use crate::model::{Error, Language, Origin, Phase, Provenance, Result, Template, Word, words};
use camino::Utf8PathBuf;
use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

words!(Sanitizer { Address = "address", Undefined = "undefined", Thread = "thread", Memory = "memory", Leak = "leak" });
words!(SyclImplementation { AdaptiveCpp = "adaptivecpp", Dpcpp = "dpcpp" });
words!(GpuVendor { Nvidia = "nvidia", Amd = "amd", Intel = "intel" });

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FlagKind {
    Compile(Language),
    Link,
}

impl FlagKind {
    pub fn all() -> impl Iterator<Item = Self> {
        Language::ALL.iter().copied().map(Self::Compile).chain([Self::Link])
    }

    pub fn setting(self) -> String {
        match self {
            Self::Compile(language) => format!("flags.{language}"),
            Self::Link => "flags.link".into(),
        }
    }
}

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
    /// The toolchain's variables, then the package's.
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
}

#[derive(Clone, Debug, Default)]
pub struct Toolchain {
    pub compilers: BTreeMap<Language, (Template, Origin)>,
    pub file: Option<(Utf8PathBuf, Origin)>,
    pub modules: Vec<String>,
    pub setup: Option<Utf8PathBuf>,
}

#[derive(Clone, Debug)]
pub struct CacheValue {
    pub value: Template,
    pub cache_type: Option<String>,
    /// Where the user wrote it. This tool's own options have none.
    pub origin: Option<Origin>,
}

#[derive(Clone, Debug)]
pub struct CompilerCache {
    pub program: String,
    pub dir: Option<Utf8PathBuf>,
    pub max_size: Option<u64>,
    pub share_checkouts: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Requires {
    pub programs: Vec<(String, Origin)>,
    pub gpu: Option<GpuVendor>,
    /// By package manager.
    pub packages: BTreeMap<String, BTreeSet<String>>,
}

#[derive(Clone, Debug, Default)]
pub struct Invocation {
    pub argv: Vec<Template>,
    pub cwd: Option<Template>,
    pub env: BTreeMap<String, Template>,
    pub timeout: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    Before(Phase),
    After(Phase),
}

impl Position {
    pub fn is_around(self, phase: Phase) -> bool {
        self == Self::Before(phase) || self == Self::After(phase)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StepAction {
    Run,
    Target(String),
}

#[derive(Clone, Debug)]
pub struct Step {
    pub name: String,
    pub position: Position,
    pub action: StepAction,
    pub invocation: Invocation,
    pub always: bool,
    pub(super) guard: Guard,
}

const BUILD_TYPES: [&str; 4] = ["Debug", "Release", "RelWithDebInfo", "MinSizeRel"];

impl Settings {
    pub(super) fn build_type(reader: Reader) -> Result<String> {
        let parse = |value: Reader| {
            let typed = value.text()?;
            let near = BUILD_TYPES.iter().find(|known| {
                strsim::damerau_levenshtein(&known.to_lowercase(), &typed.to_lowercase()) <= 1
            });
            match near {
                Some(known) if known.eq_ignore_ascii_case(&typed) => Ok((*known).to_owned()),
                // CMake takes any name, and would build a misspelt one with no optimisation.
                Some(_) => Err(Error::unknown("build type", &typed, BUILD_TYPES)),
                None => Ok(typed),
            }
        };
        Ok(reader.one("build-type", parse)?.unwrap_or_else(|| "RelWithDebInfo".into()))
    }

    pub(super) fn read(reader: Reader, toolchain: Option<&Node>) -> Result<Self> {
        let lower = |value: Reader| Ok(value.text()?.to_lowercase());
        let mut settings = Self {
            build_type: reader.scope.build_type.unwrap_or_default().into(),
            c_standard: reader.one("c-standard", |value| standard(value, "c-standard"))?,
            cxx_standard: reader.one("cxx-standard", |value| standard(value, "cxx-standard"))?,
            flags: FlagKind::all()
                .map(|kind| Ok((kind, reader.many(&kind.setting(), Reader::template)?)))
                .collect::<Result<_>>()?,
            sanitizers: reader.many("sanitizers", Reader::word)?,
            no_sanitize: reader.many("no-sanitize", lower)?,
            cuda_archs: reader.distinct("cuda.archs", lower)?,
            hip_archs: reader.distinct("hip.archs", lower)?,
            kokkos_backends: reader.many("kokkos.backends", lower)?,
            kokkos_archs: reader.many("kokkos.archs", lower)?,
            sycl_implementation: reader.one("sycl.implementation", Reader::word)?,
            sycl_targets: reader.distinct("sycl.targets", Reader::text)?,
            mpi: reader.one("mpi", program_text)?,
            keyed_env: reader.many("keyed-env", Reader::text)?,
            unkeyed_env: reader.many("unkeyed-env", Reader::text)?,
            compiler_cache: reader.one("compiler-cache", CompilerCache::read)?,
            wrapper: reader.one("wrapper", Reader::command)?.unwrap_or_default(),
            jobs: reader.one("jobs", Reader::count)?.map(|jobs| jobs.max(1)),
            memory_per_job: reader.one("memory-per-job", Reader::size)?,
            options: reader
                .node
                .map("options")
                .iter()
                .map(|(name, node)| option(name, reader.on(node)))
                .collect::<Result<_>>()?,
            generator: reader.one("generator", Reader::text)?,
            targets: reader.distinct("targets", Reader::text)?,
            build_args: reader.many("build-args", Reader::template)?,
            install: reader.node.flag("install").unwrap_or(true),
            steps: reader.many("steps", Step::read)?,
            test: TestSettings::read(reader)?,
            ..Self::default()
        };
        (settings.container, settings.test.container) = Container::read_both(reader)?;
        for sanitizer in Sanitizer::ALL {
            settings.suppressions.insert(
                *sanitizer,
                reader.distinct(&format!("suppressions.{sanitizer}"), Reader::path)?,
            );
        }
        for phase in Phase::ALL {
            settings.timeouts.extend(
                reader
                    .one(&format!("timeout.{phase}"), Reader::duration)?
                    .map(|limit| (*phase, limit)),
            );
        }
        if let Some(node) = toolchain {
            settings.toolchain = Toolchain::read(reader.on(node))?;
        }
        for node in toolchain.into_iter().chain([reader.node]) {
            settings.env.extend(reader.on(node).env("env")?);
            settings.requires.add(reader.on(node))?;
        }
        Ok(settings)
    }
}

fn standard(value: Reader, key: &str) -> Result<u32> {
    let text = value.text()?;
    PACKAGE.child(key).map_or(Ok(()), |shape| reader::check_text(&text, shape))?;
    Ok(value.count()? as u32)
}

fn program_text(value: Reader) -> Result<String> {
    let text = value.text()?;
    Ok(if text.contains('/') { value.path()?.into() } else { text })
}

fn option(name: &str, reader: Reader) -> Result<(String, CacheValue)> {
    if name == "CMAKE_INSTALL_PREFIX" {
        let error =
            Error::input("xtask chooses each package's install prefix").at(&reader.node.origin);
        return Err(error.help(
            "to install a project elsewhere too, run `cmake --install ${build} --prefix DIR`, by hand or in a step",
        ));
    }
    // A value from one of CMake's presets is passed on as CMake would pass it.
    if let Some(setting) = owner_of(name)
        && reader.node.origin.provenance() != Provenance::CMakePresets
    {
        let error = Error::input(format!("the option `{name}` belongs to the setting `{setting}`"))
            .at(&reader.node.origin);
        return Err(error.help(format!(
            "set `{setting}` in a preset or package, so that every phase and key agrees on it"
        )));
    }
    let (cache_type, node) = match &reader.node.value {
        Value::Typed(cache_type, inner) => (Some(cache_type.clone()), &**inner),
        _ => (None, reader.node),
    };
    let value = match &node.value {
        Value::Bool(on) => if *on { "ON" } else { "OFF" }.into(),
        Value::List(items) => Template::join(
            items.iter().map(|item| reader.on(item).template()).collect::<Result<Vec<_>>>()?,
            ";",
        ),
        _ => reader.on(node).template()?,
    };
    Ok((name.into(), CacheValue { value, cache_type, origin: Some(node.origin.clone()) }))
}

/// The setting that decides a CMake variable.
pub(super) fn owner_of(option: &str) -> Option<String> {
    let name = option.strip_prefix("CMAKE_")?;
    let by_language = Language::ALL.iter().find_map(|language| {
        match name.strip_prefix(language.cmake_name())? {
            "_FLAGS" => Some(format!("flags.{language}")),
            "_COMPILER" => Some("toolchain".into()),
            "_ARCHITECTURES" => Some(format!("{language}.archs")),
            "_STANDARD" if matches!(language, Language::C | Language::Cxx) => {
                Some(format!("{language}-standard"))
            }
            _ => None,
        }
    });
    by_language.or(match name {
        "BUILD_TYPE" | "CONFIGURATION_TYPES" => Some("build-type".into()),
        "EXE_LINKER_FLAGS" | "SHARED_LINKER_FLAGS" | "MODULE_LINKER_FLAGS" => {
            Some("flags.link".into())
        }
        "TOOLCHAIN_FILE" => Some("toolchain".into()),
        "GENERATOR" => Some("generator".into()),

        _ => None,
    })
}

impl Toolchain {
    fn read(reader: Reader) -> Result<Self> {
        let mut compilers = BTreeMap::new();
        for language in Language::ALL {
            let compiler = reader.one(&language.to_string(), |value| {
                Ok((value.program()?, value.node.origin.clone()))
            })?;
            compilers.extend(compiler.map(|compiler| (*language, compiler)));
        }
        Ok(Self {
            compilers,
            file: reader.one("file", |value| Ok((value.path()?, value.node.origin.clone())))?,
            modules: reader.many("modules", Reader::text)?,
            setup: reader.one("setup", Reader::path)?,
        })
    }
}

impl CompilerCache {
    fn read(reader: Reader) -> Result<Self> {
        Ok(Self {
            program: reader.one("program", program_text)?.unwrap_or_else(|| "ccache".into()),
            dir: reader.one("dir", Reader::path)?,
            max_size: reader.one("max-size", Reader::size)?,
            share_checkouts: reader.node.flag("share-checkouts").unwrap_or(false),
        })
    }
}

impl Requires {
    fn add(&mut self, reader: Reader) -> Result<()> {
        let programs: Vec<_> = reader.many("requires.programs", |value| {
            Ok((program_text(value)?, value.node.origin.clone()))
        })?;
        self.programs.extend(programs);
        self.gpu = reader.one("requires.gpu", Reader::word)?.or(self.gpu);
        for manager in reader.node.map("requires.packages").keys() {
            let packages: Vec<_> =
                reader.many(&format!("requires.packages.{manager}"), system_package)?;
            self.packages.entry(manager.clone()).or_default().extend(packages);
        }
        Ok(())
    }
}

/// These go to `apt-get install` as root, where one that began with `-` would be an option.
fn system_package(value: Reader) -> Result<String> {
    let name = value.text()?;
    if name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "+-._@/:=~".contains(c))
    {
        return Ok(name);
    }
    Err(Error::input(format!("`{name}` is not the name of a system package"))
        .help("write one package to an item"))
}

impl Invocation {
    /// Its `run` is empty if the table has none.
    fn read_any(reader: Reader) -> Result<Self> {
        Ok(Self {
            argv: reader.many("run", Reader::template)?,
            cwd: reader.one("cwd", Reader::template)?,
            env: reader.env("env")?,
            timeout: reader.one("timeout", Reader::duration)?,
        })
    }

    pub(super) fn read(reader: Reader) -> Result<Self> {
        let invocation = Self::read_any(reader)?;
        if invocation.argv.is_empty() {
            return Err(Error::input("this command has nothing to run")
                .help("add `run = [\"program\", \"argument\"]`"));
        }
        Ok(invocation)
    }

    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        self.argv.iter().chain(&self.cwd).chain(self.env.values())
    }
}

impl Step {
    fn read(reader: Reader) -> Result<Self> {
        let name = reader.one("name", Reader::text)?.unwrap_or_default();
        let wrong = |problem: &str, help: &str| {
            Err(Error::input(format!("the step `{name}` {problem}")).help(help))
        };
        let position =
            match (reader.one("before", Reader::word)?, reader.one("after", Reader::word)?) {
                (Some(Phase::Fetch), None) => {
                    return wrong(
                        "can't run before its package has a source",
                        "use a `fetch-command`",
                    );
                }
                (None, Some(Phase::Fetch)) => Position::Before(Phase::Configure),
                (Some(phase), None) => Position::Before(phase),
                (None, Some(phase)) => Position::After(phase),
                _ => {
                    return wrong(
                        "needs exactly one of `before` and `after`",
                        "write, for example, `after = \"build\"`",
                    );
                }
            };
        let invocation = Invocation::read_any(reader)?;
        let action = match (reader.one("target", Reader::text)?, invocation.argv.is_empty()) {
            (Some(_), true) if position == Position::Before(Phase::Configure) => {
                return wrong(
                    "builds a target before there are any",
                    "move it to `before = \"build\"`",
                );
            }
            (Some(target), true) => StepAction::Target(target),
            (None, false) => StepAction::Run,
            _ => {
                return wrong(
                    "needs exactly one of `run` and `target`",
                    "write `run = [\"program\"]` or `target = \"name\"`",
                );
            }
        };
        let always = reader.node.flag("always").unwrap_or(false);
        Ok(Self { name, position, action, invocation, always, guard: Guard::of(reader.node) })
    }
}
