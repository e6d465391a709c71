//! The real machine's `Facts`.

use super::{answer_cache, compiler, environment, images, memo::Memo, prober::Prober};
use crate::{
    files,
    model::{
        Cancel, Compiler, ContainerEngine, EnvSpec, Environment, Error, Facts, Image, Language,
        ProbeLifetime, Result, Word,
    },
    process,
    store::Store,
};
use camino::{Utf8Path, Utf8PathBuf};
use std::{collections::BTreeMap, sync::Arc};

/// The number in a memo's key is the `id` of the environment that was asked.
pub struct Host {
    root: Utf8PathBuf,
    prober: Prober,
    environments: Memo<EnvSpec, Result<Arc<Environment>>>,
    programs: Memo<(usize, String), Option<Utf8PathBuf>>,
    outputs: Memo<(usize, Vec<String>), Option<String>>,
    compilers: Memo<(usize, Language, Vec<String>), Result<Arc<Compiler>>>,
    images: Memo<(usize, ContainerEngine, String), Result<Option<Image>>>,
    toolchain_files: Memo<(usize, Vec<String>), BTreeMap<Language, String>>,
}

impl Host {
    pub fn new(store: &Store, root: &Utf8Path, cancel: &Cancel) -> Self {
        Self {
            root: root.into(),
            prober: Prober::new(store, cancel),
            environments: Memo::new(),
            programs: Memo::new(),
            outputs: Memo::new(),
            compilers: Memo::new(),
            images: Memo::new(),
            toolchain_files: Memo::new(),
        }
    }

    fn find_program(&self, environment: &Environment, name: &str) -> Option<Utf8PathBuf> {
        if environment.wrapper.is_some() {
            let script = r#"p=$(command -v "$0") && test -x "$p" && echo "$p""#;
            let found = self.prober.output(environment, &["sh", "-c", script, name])?;
            return found.lines().last().map(|line| line.trim_end().into());
        }
        let found = which::which_in(name, environment.get("PATH"), &self.root).ok()?;
        Utf8PathBuf::from_path_buf(found).ok()
    }

    /// Has CMake read a toolchain file, and returns what it prints about each compiler. A file that
    /// can't run to its end as a script may still have named its compilers by then.
    fn evaluate_toolchain(
        &self,
        environment: &Environment,
        arguments: &[String],
    ) -> Option<String> {
        // A wrapper may not see our temporary folder, but it does see the project's.
        let folder = match environment.wrapper {
            Some(_) => self.root.clone().into(),
            None => std::env::temp_dir(),
        };
        let script = tempfile::Builder::new().suffix(".cmake").tempfile_in(folder).ok()?;
        std::fs::write(&script, include_str!("toolchain_compilers.cmake")).ok()?;
        let command = environment.command(["cmake"]).args(arguments);
        let command = command.args(["-P", script.path().to_str()?]);
        Some(process::capture(&command, &self.prober.cancel).ok()?.stdout)
    }
}

fn parse_toolchain_compilers(answer: &str) -> BTreeMap<Language, String> {
    let mut compilers = BTreeMap::new();
    for language in Language::ALL {
        let start = format!("-- compiler {}=", language.cmake_name());
        if let Some(compiler) = answer.lines().rev().find_map(|line| line.strip_prefix(&start))
            && !compiler.is_empty()
        {
            compilers.insert(*language, compiler.to_owned());
        }
    }
    compilers
}

impl Facts for Host {
    fn enter(&self, spec: &EnvSpec) -> Result<Arc<Environment>> {
        let enter = |id| environment::enter(spec, id, &self.prober.cancel).map(Arc::new);
        self.environments.get(spec.clone(), enter)
    }

    fn program(&self, environment: &Environment, name: &str) -> Option<Utf8PathBuf> {
        self.programs.get((environment.id, name.into()), |_| self.find_program(environment, name))
    }

    fn output(
        &self,
        environment: &Environment,
        argv: &[&str],
        lifetime: ProbeLifetime,
    ) -> Option<String> {
        let (name, arguments) = argv.split_first()?;
        let program = self.program(environment, name)?;
        let mut argv = vec![program.to_string()];
        argv.extend(arguments.iter().map(|argument| argument.to_string()));
        self.outputs.get((environment.id, argv.clone()), |_| {
            let ask = || self.prober.output(environment, &argv);
            if lifetime == ProbeLifetime::WhileUnchanged
                && answer_cache::is_self_contained(environment, &program)
            {
                self.prober.answers.recall(&argv, || Some((ask()?, Some(vec![program.clone()]))))
            } else {
                ask()
            }
        })
    }

    fn compiler(
        &self,
        environment: &Environment,
        language: Language,
        argv: &[String],
    ) -> Result<Arc<Compiler>> {
        self.compilers.get((environment.id, language, argv.to_vec()), |_| {
            compiler::identify(&self.prober, environment, language, argv).map(Arc::new)
        })
    }

    fn toolchain_compilers(
        &self,
        environment: &Environment,
        file: &Utf8Path,
        definitions: &[String],
    ) -> BTreeMap<Language, String> {
        let arguments = [definitions, &[format!("-DXTASK_FILE={file}")]].concat();
        self.toolchain_files.get((environment.id, arguments.clone()), |_| {
            let answer = self.evaluate_toolchain(environment, &arguments).unwrap_or_default();
            parse_toolchain_compilers(&answer)
        })
    }

    fn real_path(&self, path: &Utf8Path) -> Option<Utf8PathBuf> {
        path.canonicalize_utf8().ok()
    }

    fn read(&self, file: &Utf8Path) -> Result<String> {
        let help = "check the name; paths start at the manifest's directory";
        match files::read_at_most(file, files::WRITTEN_FILE_LIMIT) {
            Ok(bytes) => Ok(String::from_utf8_lossy(&bytes).into_owned()),
            Err(cause) => Err(Error::input(cause.to_string()).help(help)),
        }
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
            images::inspect(&self.prober, environment, engine, name)
        })
    }

    fn pull_image(
        &self,
        environment: &Environment,
        engine: ContainerEngine,
        name: &str,
    ) -> Result<()> {
        self.images.clear();
        images::pull(environment, engine, name, &self.prober.cancel)
    }

    fn native_cpu(&self, environment: &Environment, compiler: &[String]) -> String {
        compiler::native_cpu(self, environment, compiler)
    }
}
