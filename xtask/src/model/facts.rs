//! What planning may ask about the machine. `host` answers.

use super::{
    Command, ContainerEngine, ContainerSpec, Digest, EnvChanges, Image, Language, Result, Version,
    Wrapper, words,
};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, sync::Arc};

/// How to reach the place where a package's commands run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct EnvSpec {
    pub wrapper: Option<Wrapper>,
    pub env: EnvChanges,
    pub modules: Vec<String>,
    pub setup: Option<Utf8PathBuf>,
}

/// A site once entered.
#[derive(Debug, Default)]
pub struct Environment {
    /// Tells environments apart in the host's memory of its answers.
    pub id: usize,
    pub wrapper: Option<Wrapper>,
    /// Every variable that a command sees.
    pub variables: BTreeMap<String, String>,
    /// How they differ from the inherited ones.
    pub changes: EnvChanges,
    /// The part of the changes that modules and the setup script made. Of a search path, only what
    /// they added.
    pub activated: BTreeMap<String, String>,
    /// In a container, the folders that don't come from its image.
    pub mounts: Vec<Utf8PathBuf>,
}

impl Environment {
    /// Empty counts as unset, as it does for CMake.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn container(&self) -> Option<&ContainerSpec> {
        self.wrapper.as_ref()?.container.as_ref()
    }

    /// Whether commands here may mean by a path the same file as we do.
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
    /// The resolved program, and any arguments that came with it in CC or CXX.
    pub argv: Vec<String>,
    pub family: CompilerFamily,
    pub version: Version,
    /// Covers its predefined macros, its programs and its C library, and not its path.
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

    /// The standard output of a short command, or `None` if it is missing or fails.
    fn output(
        &self,
        environment: &Environment,
        argv: &[&str],
        lifetime: ProbeLifetime,
    ) -> Option<String>;

    /// What `--version` says.
    fn version(&self, environment: &Environment, program: &str) -> Option<Version> {
        Version::find(&self.output(
            environment,
            &[program, "--version"],
            ProbeLifetime::WhileUnchanged,
        )?)
    }

    fn compiler(
        &self,
        environment: &Environment,
        language: Language,
        argv: &[String],
    ) -> Result<Arc<Compiler>>;

    /// The compilers that a CMake toolchain file sets.
    fn toolchain_compilers(
        &self,
        environment: &Environment,
        file: &Utf8Path,
    ) -> BTreeMap<Language, String>;

    /// The path with its symbolic links resolved, if it exists.
    fn real_path(&self, path: &Utf8Path) -> Option<Utf8PathBuf>;

    fn read(&self, file: &Utf8Path) -> Result<String>;

    fn user_and_group(&self) -> (u32, u32);

    fn is_root(&self) -> bool {
        self.user_and_group().0 == 0
    }

    /// `None` if the engine doesn't have it.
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
    /// Stands for the instruction set that `-march=native` means here.
    fn native_cpu(&self, environment: &Environment, compiler: &[String]) -> String;
}
