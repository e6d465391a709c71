//! A package in one variant: its source, how it is built, and its settings.

use super::{Invocation, Leaf, Settings, reader::Reader, tree::Node, vocabulary::SOURCE_KINDS};
use crate::{
    files,
    model::{
        Digest, Error, Location, Origin, Phase, Place, Provenance, Result, Role, Slot, Source,
        Template, Word, words,
    },
};
use camino::Utf8PathBuf;

words!(BuildSystem { CMake = "cmake", Autotools = "autotools", Prebuilt = "prebuilt", Commands = "commands" });
words!(Kind { Kokkos = "kokkos", AdaptiveCpp = "adaptivecpp", Plain = "plain" });

#[derive(Clone, Debug)]
pub struct Package {
    pub name: String,
    pub role: Role,
    pub source: Source,
    pub build_system: BuildSystem,
    pub configure_args: Vec<Template>,
    pub commands: Vec<Invocation>,
    pub tool: bool,
    pub kind: Kind,
    /// Those written, then those whose folders its settings mention.
    pub needs: Vec<(String, Origin)>,
    pub settings: Settings,
    /// Steps and test commands that a condition left out, each with the reason.
    pub skipped_steps: Vec<(String, String)>,
    pub skipped_tests: Vec<(String, String)>,
    merged: Node,
}

impl Package {
    pub(super) fn read(name: &str, role: Role, reader: Reader, settings: Settings) -> Result<Self> {
        let package = Self {
            name: name.into(),
            role,
            source: source(role, reader).map_err(|error| error.at(&reader.node.origin))?,
            build_system: reader.one("build-system", Reader::word)?.unwrap_or(BuildSystem::CMake),
            configure_args: reader.many("configure-args", Reader::template)?,
            commands: reader.many("commands", Invocation::read)?,
            tool: reader.node.flag("tool").unwrap_or(false),
            kind: reader
                .one("kind", Reader::word)?
                .or_else(|| Kind::from_word(name))
                .unwrap_or(Kind::Plain),
            needs: reader.many("needs", |value| Ok((value.text()?, value.node.origin.clone())))?,
            settings,
            skipped_steps: Vec::new(),
            skipped_tests: Vec::new(),
            merged: reader.node.clone(),
        };
        package.check()?;
        package.check_folder()?;
        Ok(package)
    }

    /// Refuses keys that would do nothing for this package.
    fn check(&self) -> Result<()> {
        let refuse = |keys: &[&str], what: &str, help: &str| match keys
            .iter()
            .find(|key| self.merged.find(key).is_some())
        {
            Some(key) => {
                Err(Error::input(format!("`{key}` does nothing for `{}`, {what}", self.name))
                    .at(self.origin(key))
                    .help(help))
            }
            None => Ok(()),
        };
        if self.role == Role::Project {
            return refuse(
                &["build-system", "commands", "configure-args", "tool"],
                "a project",
                "make it a dependency, or remove the key",
            );
        }
        refuse(
            &["test", "install", "when", "unless"],
            "a dependency",
            "dependencies are installed and never tested; to need one only sometimes, put `needs` in a preset or a `case`",
        )?;
        if let Some(step) =
            self.settings.steps.iter().find(|step| step.position.is_around(Phase::Test))
        {
            let error = Error::input(format!(
                "the step `{}` would never run, as dependencies have no test phase",
                step.name
            ));
            return Err(error.at(self.origin("steps")).help("run it `after = \"install\"`"));
        }
        let what = format!("whose build system is `{}`", self.build_system);
        let unused: &[&str] = match self.build_system {
            BuildSystem::CMake => &["commands", "configure-args"],
            BuildSystem::Autotools => &["commands", "options", "generator"],
            BuildSystem::Commands => {
                &["configure-args", "options", "generator", "targets", "build-args"]
            }
            BuildSystem::Prebuilt => {
                &["commands", "configure-args", "options", "generator", "targets", "build-args"]
            }
        };
        refuse(
            unused,
            &what,
            "CMake takes `options`, autotools `configure-args`, and `build-system = \"commands\"` takes `commands`",
        )?;
        if self.build_system == BuildSystem::Commands && self.commands.is_empty() {
            let error = Error::input(format!("`{}` has no commands", self.name))
                .at(self.origin("build-system"));
            return Err(error.help(
                "add `commands = [{ run = [\"make\", \"install\", \"PREFIX=${prefix}\"] }]`",
            ));
        }
        Ok(())
    }

    fn check_folder(&self) -> Result<()> {
        let Location::Path(top) = &self.source.location else { return Ok(()) };
        let folder = self.source.inside(top);
        let refuse = |problem: &str, help: String| {
            Err(Error::input(format!("the source of `{}`, {folder}, {problem}", self.name))
                .at(&self.source.origin)
                .help(help))
        };
        if !folder.is_dir() {
            let beside = files::children(folder.parent().unwrap_or(&folder))
                .into_iter()
                .filter(|path| path.is_dir());
            let names = beside.filter_map(|path| path.file_name().map(String::from));
            let start = if self.source.origin.provenance() != Provenance::CommandLine {
                "the manifest's folder"
            } else {
                "the current folder"
            };
            let nearest = crate::model::suggest(folder.file_name().unwrap_or_default(), names);
            return refuse("is not a folder", format!("paths start at {start}; {nearest}"));
        }
        if self.build_system == BuildSystem::CMake
            && self.source.patches.is_empty()
            && !folder.join("CMakeLists.txt").exists()
        {
            return refuse(
                "has no CMakeLists.txt",
                "correct `path`; for a submodule, run `git submodule update --init`".into(),
            );
        }
        Ok(())
    }

    /// The folder of a project that is built where it is.
    pub fn local_folder(&self) -> Option<&camino::Utf8Path> {
        match &self.source.location {
            Location::Path(folder) if self.role == Role::Project => Some(folder),
            _ => None,
        }
    }

    /// Where a setting was last written, or else the package's own table.
    pub fn origin(&self, key: &str) -> &Origin {
        self.merged
            .find(key)
            .map_or(&self.merged.origin, |node| &node.items().last().unwrap_or(node).origin)
    }

    pub fn leaves(&self) -> Vec<Leaf> {
        let mut rows = Vec::new();
        self.merged.leaves("", &mut rows);
        rows
    }

    /// The other packages' folders that its settings mention.
    pub fn mentions(&self) -> Vec<(Place, String)> {
        let settings = &self.settings;
        let invocations = settings.steps.iter().map(|step| &step.invocation);
        let invocations = invocations
            .chain(settings.test.commands.iter().map(|test| &test.invocation))
            .chain(&self.commands);
        let templates = (settings.toolchain.compilers.values().map(|(compiler, _)| compiler))
            .chain(settings.flags.values().flatten())
            .chain(settings.options.values().map(|option| &option.value))
            .chain(settings.env.values().chain(settings.test.env.values()))
            .chain(
                settings.build_args.iter().chain(&settings.test.args).chain(&self.configure_args),
            )
            .chain(invocations.flat_map(Invocation::templates));
        let other = |slot: &Slot| match slot {
            Slot::Folder(place, Some(name)) if *name != self.name => Some((*place, name.clone())),
            _ => None,
        };
        templates.flat_map(Template::slots).filter_map(other).collect()
    }
}

fn source(role: Role, reader: Reader) -> Result<Source> {
    let node = reader.node;
    let written = SOURCE_KINDS.iter().find(|(kind, _)| node.get(kind).is_some());
    let companions = written.map_or(&[][..], |(_, companions)| companions);
    let replaced = written
        .and_then(|(kind, _)| node.get(kind))
        .is_some_and(|path| path.origin.provenance().is_users_own());
    for (kind, keys) in SOURCE_KINDS.into_iter().filter(|_| !replaced) {
        if let Some((key, stray)) = keys
            .iter()
            .filter(|key| !companions.contains(key))
            .find_map(|key| Some((key, node.get(key)?)))
        {
            return Err(Error::input(format!(
                "`{key}` goes with `{kind}`, which this package doesn't have"
            ))
            .at(&stray.origin)
            .help("remove it"));
        }
    }
    let checksum = |value: Reader| {
        Digest::try_from(value.text()?.trim().to_owned())
            .map_err(|cause| Error::input(cause).help("`sha256sum FILE` prints it"))
    };
    let sha256 = reader.one("sha256", checksum)?;
    let location = if let Some(url) = reader.one("git", address)? {
        let reference = reader.one("ref", git_reference)?.unwrap_or_else(|| "HEAD".into());
        Location::Git {
            url,
            reference,
            submodules: node.flag("submodules").unwrap_or(false),
            lock: node.flag("lock").unwrap_or(true),
        }
    } else if let Some(url) = reader.one("url", address)? {
        Location::Url { url, sha256 }
    } else if let Some(argv) = reader.one("fetch-command", fetch_command)? {
        Location::Command { argv, sha256 }
    } else if let Some(folder) = reader.one("path", Reader::path)? {
        Location::Path(files::real_path(&folder))
    } else if role == Role::Project {
        Location::Path(reader.scope.root.into())
    } else {
        return Err(Error::input("this dependency has no source")
            .help("give it one of `git`, `url`, `fetch-command` and `path`"));
    };
    let mut subdir = reader.one("subdir", subdir)?.unwrap_or_default();
    if let Location::Path(folder) = &location
        && replaced
        && !folder.join(&subdir).is_dir()
    {
        // `--source` may name the folder to build itself.
        subdir.clear();
    }
    let patches: Vec<_> = reader.many("patches", patch)?;
    if let (Role::Project, Location::Path(_), Some(written), false) =
        (role, &location, node.get("patches"), patches.is_empty())
    {
        let error =
            Error::input("a project in a local folder is built where it is, and can't be patched");
        return Err(error.at(&written.origin).help("edit its files, or make it a dependency"));
    }
    let blamed = node.get("sha256").or_else(|| node.get("ref")).or_else(|| node.get(written?.0));
    Ok(Source { location, patches, subdir, origin: blamed.unwrap_or(node).origin.clone() })
}

fn patch(value: Reader) -> Result<Utf8PathBuf> {
    let file = value.path()?;
    if !file.is_file() {
        return Err(Error::input(format!("there is no patch at {file}"))
            .help("paths start at the manifest's folder"));
    }
    Ok(file)
}

fn address(value: Reader) -> Result<String> {
    let text = value.text()?;
    if text.is_empty() || text.starts_with('-') {
        return Err(Error::input(format!("`{text}` is not a URL"))
            .help("write one such as \"https://example.org/project.git\""));
    }
    Ok(text)
}

fn git_reference(value: Reader) -> Result<String> {
    let text = value.text()?;
    if text.is_empty() || text.starts_with(['-', '+']) || text.contains([' ', ':', '*']) {
        return Err(Error::input(format!("`{text}` is not a git ref"))
            .help("name one tag, branch or commit"));
    }
    Ok(text)
}

fn fetch_command(value: Reader) -> Result<Vec<Template>> {
    let argv: Vec<Template> =
        value.node.items().iter().map(|item| value.scope.expand(item)).collect::<Result<_>>()?;
    let slots: Vec<&Slot> = argv.iter().flat_map(Template::slots).collect();
    if slots.is_empty() || slots.iter().any(|slot| **slot != Slot::Out) {
        return Err(Error::input("a `fetch-command` must use `${out}`, and no package's folder")
            .help("pass `${out}` as the archive to write"));
    }
    Ok(argv)
}

fn subdir(value: Reader) -> Result<Utf8PathBuf> {
    let path = Utf8PathBuf::from(value.text()?);
    if !files::stays_inside(&path) {
        return Err(Error::input(format!("`{path}` is not inside the source"))
            .help("write a relative path without `..`"));
    }
    Ok(files::normalize(&path))
}
