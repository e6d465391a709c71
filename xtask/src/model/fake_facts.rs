//! A machine that exists only as data, so that planning can be tested without starting a process.

use super::{
    Compiler, CompilerFamily, ContainerEngine, Digest, EnvSpec, Environment, Error, Facts, Image,
    Language, ProbeLifetime, Result, Version, Word,
};
use camino::{Utf8Path, Utf8PathBuf};
use std::{collections::BTreeMap, sync::Arc};

#[derive(Clone, Default)]
pub struct FakeFacts {
    variables: BTreeMap<String, String>,
    /// Each program's path maps to what `--version` prints.
    programs: BTreeMap<Utf8PathBuf, String>,
    /// A program's name and its first argument map to what that prints.
    outputs: BTreeMap<(String, String), String>,
    /// Every program fails when it is given one of these.
    refused_arguments: Vec<String>,
    /// Each symbolic link maps to its target.
    links: BTreeMap<Utf8PathBuf, Utf8PathBuf>,
    texts: BTreeMap<Utf8PathBuf, String>,
    is_root: bool,
}

impl FakeFacts {
    /// A Linux machine with every tool that the built-in presets and the example pipelines ask for.
    pub fn workstation() -> Self {
        let mut facts = Self::default().with_variable("PATH", "/usr/bin");
        for name in ["cc", "c++", "gcc", "g++", "gfortran"] {
            facts = facts.with_program(name, "gcc 14.2.0");
        }
        for name in ["clang", "clang++", "clang++-15"] {
            facts = facts.with_program(name, "clang 19.1.7");
        }
        for name in ["gcc-7", "g++-7"] {
            facts = facts.with_program(name, "gcc 7.5.0");
        }
        for name in ["mpicc.openmpi", "mpicxx.openmpi", "mpiexec.openmpi"] {
            facts = facts.with_program(name, "Open MPI 4.1.4");
        }
        for name in ["mpicc.mpich", "mpicxx.mpich", "mpiexec.mpich"] {
            facts = facts.with_program(name, "HYDRA 4.0.2");
        }
        facts
            .with_program("cmake", "cmake 3.31.6")
            .with_program("ninja", "1.11.1")
            .with_program("make", "GNU Make 4.3")
            .with_program("ccache", "ccache 4.7.5")
            .with_program("podman", "podman 4.3.1")
            .with_program("nvcc", "nvcc 12.6.85")
            .with_output("nvcc", "--list-gpu-code", "sm_70\nsm_80\nsm_90\n")
            .with_program("nvidia-smi", "")
            .with_output("nvidia-smi", "--query-gpu=index,compute_cap,uuid", "0, 8.0, GPU-0\n")
    }

    pub fn with_variable(mut self, name: &str, value: &str) -> Self {
        self.variables.insert(name.into(), value.into());
        self
    }

    /// Puts a program in /usr/bin, unless `name` is an absolute path. A compiler's banner is its
    /// family and then its version.
    pub fn with_program(mut self, name: &str, banner: &str) -> Self {
        self.programs.insert(Utf8Path::new("/usr/bin").join(name), banner.into());
        self
    }

    pub fn without_program(mut self, name: &str) -> Self {
        self.programs.remove(&Utf8Path::new("/usr/bin").join(name));
        self
    }

    pub fn with_output(mut self, program: &str, first_argument: &str, output: &str) -> Self {
        self.outputs.insert((program.into(), first_argument.into()), output.into());
        self
    }

    /// Makes every command fail that has this argument.
    pub fn refusing(mut self, argument: &str) -> Self {
        self.refused_arguments.push(argument.into());
        self
    }

    pub fn with_link(mut self, link: &str, target: &str) -> Self {
        self.links.insert(link.into(), target.into());
        self
    }

    pub fn with_file(mut self, path: &str, text: &str) -> Self {
        self.texts.insert(path.into(), text.into());
        self
    }

    pub fn with_root_user(self) -> Self {
        Self { is_root: true, ..self }
    }
}

impl Facts for FakeFacts {
    fn enter(&self, spec: &EnvSpec) -> Result<Arc<Environment>> {
        let mut variables = self.variables.clone();
        for (name, value) in &spec.env {
            match value {
                Some(value) => variables.insert(name.clone(), value.clone()),
                None => variables.remove(name),
            };
        }
        let mut activated = BTreeMap::new();
        if !spec.modules.is_empty() {
            activated.insert("LOADEDMODULES".to_owned(), spec.modules.join(":"));
        }
        let mut changes = spec.env.clone();
        for (name, value) in &activated {
            variables.insert(name.clone(), value.clone());
            changes.insert(name.clone(), Some(value.clone()));
        }
        let wrapper = spec.wrapper.clone();
        Ok(Arc::new(Environment {
            wrapper,
            variables,
            changes,
            activated,
            ..Environment::default()
        }))
    }

    fn program(&self, _: &Environment, name: &str) -> Option<Utf8PathBuf> {
        let path = Utf8Path::new("/usr/bin").join(name);
        self.programs.contains_key(&path).then_some(path)
    }

    /// A program that exists accepts any arguments but the refused ones, and prints nothing unless
    /// it was given an output.
    fn output(&self, environment: &Environment, argv: &[&str], _: ProbeLifetime) -> Option<String> {
        let path = self.program(environment, argv.first()?)?;
        if self.refused_arguments.iter().any(|refused| argv.contains(&refused.as_str())) {
            return None;
        }
        let first_argument = argv.get(1).copied().unwrap_or_default();
        if first_argument == "--version" {
            return self.programs.get(&path).cloned();
        }
        let question = (path.file_name()?.to_owned(), first_argument.to_owned());
        Some(self.outputs.get(&question).cloned().unwrap_or_default())
    }

    fn compiler(
        &self,
        _: &Environment,
        language: Language,
        argv: &[String],
    ) -> Result<Arc<Compiler>> {
        let banner = &self.programs[Utf8Path::new(&argv[0])];
        let (family, version) = banner.split_once(' ').unwrap();
        Ok(Arc::new(Compiler {
            argv: argv.into(),
            family: CompilerFamily::from_word(family).unwrap(),
            version: Version::parse(version).unwrap(),
            identity: Digest::of(format!("{banner} {language}")),
            library_folders: Vec::new(),
        }))
    }

    fn toolchain_compilers(
        &self,
        _: &Environment,
        _: &Utf8Path,
        _: &[String],
    ) -> BTreeMap<Language, String> {
        BTreeMap::new()
    }

    fn real_path(&self, path: &Utf8Path) -> Option<Utf8PathBuf> {
        if let Some(target) = self.links.get(path) {
            return Some(target.clone());
        }
        let exists = self.programs.contains_key(path) || self.texts.contains_key(path);
        exists.then(|| path.into())
    }

    /// Every file outside /proc exists, and holds its own name unless it was given a text.
    fn read(&self, file: &Utf8Path) -> Result<String> {
        if let Some(text) = self.texts.get(file) {
            return Ok(text.clone());
        }
        if file.starts_with("/proc") {
            return Err(Error::input(format!("{file} doesn't exist")));
        }
        Ok(file.file_name().unwrap_or_default().into())
    }

    fn user_and_group(&self) -> (u32, u32) {
        if self.is_root { (0, 0) } else { (1000, 1000) }
    }

    fn image(&self, _: &Environment, _: ContainerEngine, name: &str) -> Result<Option<Image>> {
        Ok(Some(Image {
            digest: format!("sha256:{}", Digest::of(name)),
            users: Default::default(),
        }))
    }

    fn pull_image(&self, _: &Environment, _: ContainerEngine, _: &str) -> Result<()> {
        Ok(())
    }

    fn native_cpu(&self, _: &Environment, _: &[String]) -> String {
        "zen3".into()
    }
}
