//! A package in one variant: its source, how it is built, and its settings.

use super::{
    choices::{BuildSystem, Kind},
    reader::Reader,
    settings::Settings,
    source::read_source,
    step::Invocation,
    tree::{Leaf, Node},
    view::View,
    vocabulary::PACKAGE,
};
use crate::{
    files,
    model::{
        Error, Location, Origin, Phase, Place, Provenance, Result, Role, Slot, Source, Template,
        Word, suggest,
    },
};
use camino::Utf8Path;

#[derive(Clone, Debug)]
pub struct Package {
    pub name: String,
    pub role: Role,
    pub source: Source,
    pub build_system: BuildSystem,
    pub configure_args: Vec<Template>,
    pub commands: Vec<Invocation>,
    pub tool: bool,
    /// The manifest says this of a dependency, or leaves it open.
    pub in_place: Option<bool>,
    /// It has a build folder that is kept, as every project has. The run may give a dependency one.
    pub has_own_folder: bool,
    /// It takes the place of what FetchContent would fetch by these names, in lower case.
    pub stands_in_for: Vec<String>,
    pub kind: Kind,
    /// The needs that are written come first, then the packages whose folders its settings mention.
    pub needs: Vec<(String, Origin)>,
    pub settings: Settings,
    /// A condition left these steps out. Each name comes with the reason.
    pub skipped_steps: Vec<(String, String)>,
    /// A condition left these test commands out. Each name comes with the reason.
    pub skipped_tests: Vec<(String, String)>,
    /// This is true if its `env`, its toolchain's `env`, its `steps` or its `wrapper` uses
    /// `${env.NAME}`, so that the same manifest may give other values on another machine.
    pub reads_environment: bool,
    /// This is the package's table with every layer applied. It is kept for its origins.
    merged: Node,
}

impl Package {
    pub(super) fn read(name: &str, role: Role, reader: Reader, settings: Settings) -> Result<Self> {
        let kind_by_name = Kind::from_word(name).unwrap_or(Kind::Plain);
        let package = Self {
            name: name.into(),
            role,
            source: read_source(role, reader).map_err(|error| error.at(reader.origin()))?,
            build_system: reader.one("build-system", Reader::word)?.unwrap_or(BuildSystem::CMake),
            configure_args: reader.many("configure-args", Reader::template)?,
            commands: reader.many("commands", Invocation::read)?,
            tool: reader.flag("tool").unwrap_or(false),
            in_place: reader.flag("in-place"),
            has_own_folder: role == Role::Project,
            stands_in_for: reader.distinct("stands-in-for", Reader::lowercase)?,
            kind: reader.one("kind", Reader::word)?.unwrap_or(kind_by_name),
            needs: reader.many("needs", |value| value.with_origin(Reader::text))?,
            settings,
            skipped_steps: Vec::new(),
            skipped_tests: Vec::new(),
            reads_environment: false,
            merged: reader.view.node.clone(),
        };
        match role {
            Role::Project => package.check_project()?,
            Role::Dependency => package.check_dependency()?,
        }
        package.check_folder()?;
        Ok(package)
    }

    /// Returns the folder of a package that is built where it is. Patches need a copy.
    pub fn local_folder(&self) -> Option<&Utf8Path> {
        match &self.source.location {
            Location::Path(folder) if self.has_own_folder && self.source.patches.is_empty() => {
                Some(folder)
            }
            _ => None,
        }
    }

    /// Returns where a setting was last written. If it wasn't, or if `key` is empty, that is the
    /// package's own table. Any other key must be in the vocabulary, or a debug build panics.
    pub fn origin(&self, key: &str) -> &Origin {
        if key.is_empty() {
            return &self.merged.origin;
        }
        match self.table().peek(key) {
            Some(node) => &node.items().last().unwrap_or(node).origin,
            None => &self.merged.origin,
        }
    }

    pub fn leaves(&self) -> Vec<Leaf> {
        let mut rows = Vec::new();
        self.merged.add_leaves("", &mut rows);
        rows
    }

    /// Returns the other packages' folders that its settings mention.
    pub fn mentions(&self) -> Vec<(Place, String)> {
        let mut mentions = Vec::new();
        for slot in self.templates().into_iter().flat_map(Template::slots) {
            if let Slot::Folder(place, Some(name)) = slot
                && *name != self.name
            {
                mentions.push((*place, name.clone()));
            }
        }
        mentions
    }

    /// Returns every value that may name a folder.
    pub fn templates(&self) -> Vec<&Template> {
        let settings = &self.settings;
        let mut all = Vec::new();
        all.extend(settings.toolchain.compilers.values().map(|(compiler, _)| compiler));
        all.extend(settings.flags.values().flatten());
        all.extend(settings.options.values().map(|option| &option.value));
        all.extend(settings.env.values());
        all.extend(settings.test.env.values());
        all.extend(&settings.build_args);
        all.extend(&settings.test.args);
        all.extend(&self.configure_args);
        all.extend(settings.steps.iter().flat_map(|step| step.invocation.templates()));
        all.extend(settings.test.commands.iter().flat_map(|test| test.invocation.templates()));
        all.extend(self.commands.iter().flat_map(Invocation::templates));
        all
    }

    fn table(&self) -> View<'_> {
        View::new(&self.merged, PACKAGE)
    }

    /// Refuses keys that would do nothing for this package, which is described as `what`.
    fn refuse_keys(&self, keys: &[&str], what: &str, help: &str) -> Result<()> {
        for key in keys {
            if self.table().has(key) {
                let message = format!("`{key}` does nothing for `{}`, {what}", self.name);
                return Err(Error::input(message).at(self.origin(key)).help(help));
            }
        }
        Ok(())
    }

    fn check_project(&self) -> Result<()> {
        self.refuse_keys(
            &["build-system", "commands", "tool", "in-place", "stands-in-for"],
            "a project",
            "make it a dependency, or remove the key",
        )
    }

    fn check_dependency(&self) -> Result<()> {
        self.refuse_keys(
            &["test", "install", "when", "unless"],
            "a dependency",
            "dependencies are installed and never tested; to need one only sometimes, put `needs` \
             in a preset or a `case`",
        )?;
        self.refuse_keys(&["coverage", "tidy"], "a dependency", "make it a project")?;
        for step in &self.settings.steps {
            if step.position.is_around(Phase::Test) {
                let message = format!(
                    "the step `{}` would never run, as dependencies have no test phase",
                    step.name
                );
                return Err(Error::input(message)
                    .at(self.origin("steps"))
                    .help("run it `after = \"install\"`"));
            }
        }
        self.check_build_system()
    }

    fn check_build_system(&self) -> Result<()> {
        let unused: &[&str] = match self.build_system {
            BuildSystem::CMake => &["commands"],
            BuildSystem::Autotools => &["commands", "options", "generator"],
            BuildSystem::Commands => {
                &["configure-args", "options", "generator", "targets", "build-args"]
            }
            BuildSystem::Prebuilt => {
                &["commands", "configure-args", "options", "generator", "targets", "build-args"]
            }
        };
        self.refuse_keys(
            unused,
            &format!("whose build system is `{}`", self.build_system),
            "CMake takes `options`, autotools `configure-args`, and `build-system = \"commands\"` \
             takes `commands`",
        )?;
        if self.build_system == BuildSystem::Commands && self.commands.is_empty() {
            return Err(Error::input(format!("`{}` has no commands", self.name))
                .at(self.origin("build-system"))
                .help(r#"add `commands = [{ run = ["make", "install", "PREFIX=${prefix}"] }]`"#));
        }
        Ok(())
    }

    /// Refuses a local source that can't be built.
    fn check_folder(&self) -> Result<()> {
        let Location::Path(top) = &self.source.location else { return Ok(()) };
        let folder = self.source.inside(top);
        let error = |problem: &str| {
            Error::input(format!("the source of `{}`, {folder}, {problem}", self.name))
                .at(&self.source.origin)
        };
        if !folder.is_dir() {
            let start = match self.source.origin.provenance() {
                Provenance::CommandLine => "the current directory",
                _ => "the manifest's directory",
            };
            let help = format!("paths start at {start}; {}", suggest_folder(&folder));
            return Err(error("is not a directory").help(help));
        }
        // A patch may add the file.
        let needs_cmake_lists =
            self.build_system == BuildSystem::CMake && self.source.patches.is_empty();
        if needs_cmake_lists && !folder.join("CMakeLists.txt").exists() {
            return Err(error("has no CMakeLists.txt")
                .help("correct `path`; for a submodule, run `git submodule update --init`"));
        }
        Ok(())
    }
}

/// Suggests one of the folders beside a missing one.
fn suggest_folder(missing: &Utf8Path) -> String {
    let siblings = files::children(missing.parent().unwrap_or(missing));
    let names = siblings.iter().filter(|path| path.is_dir()).filter_map(|path| path.file_name());
    suggest(missing.file_name().unwrap_or_default(), names)
}
