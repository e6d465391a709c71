//! Answers to what planning asks about the machine, each found out once.

mod compiler;
mod environment;
mod images;
mod probes;
mod resources;

pub use environment::remove_cargo_additions;
pub use resources::{available_memory, default_jobs};

use crate::{
    files,
    model::{
        Cancel, Compiler, ContainerEngine, EnvSpec, Environment, Facts, Image, Language,
        ProbeLifetime, Result, Word,
    },
    process::{self, Exit},
    store::Store,
};
use camino::{Utf8Path, Utf8PathBuf};
use probes::Probes;
use std::{
    collections::{BTreeMap, HashMap},
    hash::Hash,
    sync::{Arc, Mutex, PoisonError},
};

pub struct Host {
    store: Store,
    root: Utf8PathBuf,
    cancel: Cancel,
    probes: Probes,
    environments: Memo<EnvSpec, Result<Arc<Environment>>>,
    programs: Memo<(usize, String), Option<Utf8PathBuf>>,
    outputs: Memo<(usize, Vec<String>), Option<String>>,
    compilers: Memo<(usize, Language, Vec<String>), Result<Arc<Compiler>>>,
    images: Memo<(usize, ContainerEngine, String), Result<Option<Image>>>,
    toolchain_files: Memo<(usize, Utf8PathBuf), BTreeMap<Language, String>>,
}

struct Memo<K, V>(Mutex<HashMap<K, V>>);

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    fn new() -> Self {
        Self(Mutex::default())
    }

    /// `find` is given the number of answers so far.
    fn get(&self, key: K, find: impl FnOnce(usize) -> V) -> V {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let count = known.len();
        known.entry(key).or_insert_with(|| find(count)).clone()
    }
}

impl Host {
    pub fn new(store: &Store, root: &Utf8Path, cancel: &Cancel) -> Self {
        Self {
            store: store.clone(),
            root: root.into(),
            cancel: cancel.clone(),
            probes: Probes::open(store.host_cache_file("probes")),
            environments: Memo::new(),
            programs: Memo::new(),
            outputs: Memo::new(),
            compilers: Memo::new(),
            images: Memo::new(),
            toolchain_files: Memo::new(),
        }
    }

    fn output_of(
        &self,
        environment: &Environment,
        argv: &[impl ToString + Clone],
    ) -> Option<String> {
        let captured = process::capture(
            &environment.command(argv.iter().cloned()).env("LC_ALL", "C"),
            &self.cancel,
        )
        .ok()?;
        (captured.exit == Exit::SUCCESS).then_some(captured.stdout)
    }
}

impl Facts for Host {
    fn enter(&self, spec: &EnvSpec) -> Result<Arc<Environment>> {
        self.environments
            .get(spec.clone(), |id| environment::enter(spec, id, &self.cancel).map(Arc::new))
    }

    fn program(&self, environment: &Environment, name: &str) -> Option<Utf8PathBuf> {
        self.programs.get((environment.id, name.into()), |_| {
            if environment.wrapper.is_some() {
                let found = self.output_of(
                    environment,
                    &["sh", "-c", r#"p=$(command -v "$0") && test -x "$p" && echo "$p""#, name],
                )?;
                return found.lines().last().map(|line| line.trim_end().into());
            }
            Utf8PathBuf::from_path_buf(
                which::which_in(name, environment.get("PATH"), &self.root).ok()?,
            )
            .ok()
        })
    }

    fn output(
        &self,
        environment: &Environment,
        argv: &[&str],
        lifetime: ProbeLifetime,
    ) -> Option<String> {
        let program = self.program(environment, argv.first()?)?;
        let argv: Vec<String> = std::iter::once(program.as_str())
            .chain(argv[1..].iter().copied())
            .map(String::from)
            .collect();
        self.outputs.get((environment.id, argv.clone()), |_| {
            let ask = || Some((self.output_of(environment, &argv)?, vec![program.clone()]));
            match lifetime {
                ProbeLifetime::WhileUnchanged
                    if probes::speaks_for_itself(environment, &program) =>
                {
                    self.probes.recall(&argv, ask)
                }
                _ => ask().map(|(output, _)| output),
            }
        })
    }

    fn compiler(
        &self,
        environment: &Environment,
        language: Language,
        argv: &[String],
    ) -> Result<Arc<Compiler>> {
        let key = (environment.id, language, argv.to_vec());
        self.compilers
            .get(key, |_| compiler::identify(self, environment, language, argv).map(Arc::new))
    }

    fn toolchain_compilers(
        &self,
        environment: &Environment,
        file: &Utf8Path,
    ) -> BTreeMap<Language, String> {
        self.toolchain_files.get((environment.id, file.into()), |_| {
            let ask = || {
                // Beside the file, where a wrapper can see it too.
                let folder = if environment.wrapper.is_some() {
                    self.root.clone().into()
                } else {
                    std::env::temp_dir()
                };
                let script = tempfile::Builder::new().suffix(".cmake").tempfile_in(folder).ok()?;
                std::fs::write(&script, include_str!("toolchain_compilers.cmake")).ok()?;
                self.output_of(
                    environment,
                    &["cmake", &format!("-DFILE={file}"), "-P", script.path().to_str()?],
                )
            };
            let answer = ask().unwrap_or_default();
            let compiler = |language: &Language| {
                let value = answer.lines().find_map(|line| {
                    line.strip_prefix(&format!("-- compiler {}=", language.cmake_name()))
                })?;
                Some((*language, value.to_owned())).filter(|_| !value.is_empty())
            };
            Language::ALL.iter().filter_map(compiler).collect()
        })
    }

    fn real_path(&self, path: &Utf8Path) -> Option<Utf8PathBuf> {
        path.canonicalize_utf8().ok()
    }

    fn read(&self, file: &Utf8Path) -> Result<String> {
        let help = "check the name; paths start at the manifest's folder";
        files::read_lossy(file)
            .map_err(|cause| crate::model::Error::input(cause.to_string()).help(help))
    }

    fn user_and_group(&self) -> (u32, u32) {
        (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw())
    }

    fn image(
        &self,
        environment: &Environment,
        engine: ContainerEngine,
        name: &str,
    ) -> Result<Option<Image>> {
        self.images.get((environment.id, engine, name.into()), |_| {
            images::inspect(self, environment, engine, name)
        })
    }

    fn pull_image(
        &self,
        environment: &Environment,
        engine: ContainerEngine,
        name: &str,
    ) -> Result<()> {
        self.images.0.lock().unwrap_or_else(PoisonError::into_inner).clear();
        images::pull(environment, engine, name, &self.cancel)
    }

    fn native_cpu(&self, environment: &Environment, compiler: &[String]) -> String {
        compiler::native_cpu(self, environment, compiler)
    }
}
