//! What planning may ask about the machine. `host` answers.

use super::{
    Command, ContainerEngine, ContainerSpec, Digest, EnvChanges, Image, Language, Result, Version,
    Wrapper, words,
};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, sync::Arc};

/// A spec says how to reach the place where a package's commands run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct EnvSpec {
    pub wrapper: Option<Wrapper>,
    pub env: EnvChanges,
    pub modules: Vec<String>,
    pub setup: Option<Utf8PathBuf>,
}

/// An environment is what `Facts::enter` finds in the place that an `EnvSpec` describes.
#[derive(Debug, Default)]
pub struct Environment {
    /// The host remembers its answers about an environment under this number.
    pub id: usize,
    pub wrapper: Option<Wrapper>,
    /// These are all the variables that a command sees.
    pub variables: BTreeMap<String, String>,
    /// These changes turn the inherited variables into `variables`.
    pub changes: EnvChanges,
    /// Modules and the setup script made these changes. Of a search path, only what they added is
    /// kept.
    pub activated: BTreeMap<String, String>,
    /// In a container, these folders don't come from its image.
    pub mounts: Vec<Utf8PathBuf>,
}

impl Environment {
    /// An empty variable counts as unset, as it does for CMake.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn container(&self) -> Option<&ContainerSpec> {
        self.wrapper.as_ref()?.container.as_ref()
    }

    /// Says whether commands here may mean by a path the same file as we do.
    pub fn shares(&self, path: &Utf8Path) -> bool {
        self.container().is_none() || self.mounts.iter().any(|folder| path.starts_with(folder))
    }

    pub fn command<S: ToString>(&self, argv: impl IntoIterator<Item = S>) -> Command {
        Command { env: self.changes.clone(), wrapper: self.wrapper.clone(), ..Command::new(argv) }
    }
}

words!(CompilerFamily {
    Gcc = "gcc",
    Clang = "clang",
    AppleClang = "apple-clang",
    Intel = "intel",
    Nvhpc = "nvhpc",
    Nvcc = "nvcc",
    Unknown = "unknown",
});

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Compiler {
    /// The resolved program comes first, and then any arguments that came with it in CC or CXX.
    pub argv: Vec<String>,
    pub family: CompilerFamily,
    pub version: Version,
    /// The identity covers its predefined macros, its programs and its C library, and not its path.
    pub identity: Digest,
    pub library_folders: Vec<Utf8PathBuf>,
}

impl Compiler {
    /// Flags that tune for the CPU at hand hold one of these.
    pub const NATIVE: [&str; 2] = ["=native", "-xHost"];

    pub fn describe(&self) -> String {
        format!("{} {} ({})", self.family, self.version, self.identity.short())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ProbeLifetime {
    /// The answer is about the machine, such as its GPUs.
    EveryRun,
    /// The answer is about the program, such as its version.
    WhileUnchanged,
}

pub trait Facts: Sync {
    fn enter(&self, spec: &EnvSpec) -> Result<Arc<Environment>>;

    fn program(&self, environment: &Environment, name: &str) -> Option<Utf8PathBuf>;

    /// Returns the standard output of a short command, or `None` if it is missing or fails.
    fn output(
        &self,
        environment: &Environment,
        argv: &[&str],
        lifetime: ProbeLifetime,
    ) -> Option<String>;

    /// Returns the version that `--version` states.
    fn version(&self, environment: &Environment, program: &str) -> Option<Version> {
        let argv = [program, "--version"];
        Version::find(&self.output(environment, &argv, ProbeLifetime::WhileUnchanged)?)
    }

    fn compiler(
        &self,
        environment: &Environment,
        language: Language,
        argv: &[String],
    ) -> Result<Arc<Compiler>>;

    /// Returns the compilers that a CMake toolchain file sets, given these `-D` arguments.
    fn toolchain_compilers(
        &self,
        environment: &Environment,
        file: &Utf8Path,
        definitions: &[String],
    ) -> BTreeMap<Language, String>;

    /// Returns the path with its symbolic links resolved, if it exists.
    fn real_path(&self, path: &Utf8Path) -> Option<Utf8PathBuf>;

    fn read(&self, file: &Utf8Path) -> Result<String>;

    fn user_and_group(&self) -> (u32, u32);

    fn is_root(&self) -> bool {
        self.user_and_group().0 == 0
    }

    /// Returns `None` if the engine doesn't have the image.
    fn image(
        &self,
        environment: &Environment,
        engine: ContainerEngine,
        name: &str,
    ) -> Result<Option<Image>>;

    fn pull_image(
        &self,
        environment: &Environment,
        engine: ContainerEngine,
        name: &str,
    ) -> Result<()>;

    /// Returns a digest of the instruction set that `-march=native` means here.
    fn native_cpu(&self, environment: &Environment, compiler: &[String]) -> String;
}
