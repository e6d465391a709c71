//! Finding the manifest's files, and gathering their definitions over the built-in ones.

use super::{
    cmake_presets::{self, ProjectPresets},
    merge::{apply_layer, check_resets, merge},
    parse::parse,
    reader::Reader,
    substitute::Scope,
    tree::{Node, Table, Value},
    vocabulary::{self, PACKAGE, SOURCE_KINDS},
};
use crate::{
    files,
    model::{Digest, Error, Origin, Provenance, Result, Role},
};
use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use std::{
    collections::{BTreeMap, BTreeSet},
    sync::OnceLock,
};

pub const FILE_NAME: &str = "xtask.toml";
pub const LOCAL_FILE_NAME: &str = "xtask.local.toml";
const MAX_FILE_SIZE: u64 = 4 << 20;
const RESERVED: [&str; 3] = ["projects", "dependencies", "install"];
const BUILT_INS: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/built_ins.rs"));

pub struct Manifest {
    pub root: Utf8PathBuf,
    /// `None` for a plain CMake project.
    pub file: Option<Utf8PathBuf>,
    /// Of all its files.
    pub digest: Digest,
    /// Everything but packages and presets, merged over all files.
    pub(super) top: Node,
    pub(super) packages: BTreeMap<String, (Role, Node)>,
    pub(super) package_names: BTreeSet<String>,
    /// A preset's definitions, lowest first. They stay apart so that an upper one's `reset` can act
    /// on a lower one.
    pub(super) presets: BTreeMap<String, Vec<Node>>,
    /// Every variable that the manifest or any preset declares.
    pub(super) variables: BTreeSet<String>,
    /// Read only if a variant names one.
    pub(super) cmake_presets: OnceLock<Result<ProjectPresets>>,
}

/// A row of `xtask list`.
#[derive(Serialize)]
pub struct Definition {
    pub name: String,
    pub description: String,
    pub file: String,
    pub line: Option<usize>,
    #[serde(rename = "built-in")]
    pub built_in: bool,
}

impl Manifest {
    /// The manifest named, or the nearest at or above `cwd`, or failing that a plain CMake project.
    pub fn find(named: Option<&Utf8Path>, cwd: &Utf8Path) -> Result<Self> {
        Self::find_with(named, cwd, true)
    }

    /// The same as everybody else sees it, with no local file.
    pub fn find_shared(named: Option<&Utf8Path>, cwd: &Utf8Path) -> Result<Self> {
        Self::find_with(named, cwd, false)
    }

    fn find_with(named: Option<&Utf8Path>, cwd: &Utf8Path, reads_local: bool) -> Result<Self> {
        let file = match named.map(|typed| files::user_path(cwd, typed.as_str())) {
            Some(folder) if folder.is_dir() => Some(folder.join(FILE_NAME)),
            Some(file) => Some(file),
            None => cwd.ancestors().map(|folder| folder.join(FILE_NAME)).find(|file| file.exists()),
        };
        let root = match file.as_deref().and_then(Utf8Path::parent) {
            Some(folder) => files::real_path(folder),
            None => plain_project_root(cwd)?.into(),
        };
        let read = |file: &Utf8Path, provenance| {
            read_file(file, file.strip_prefix(&root).unwrap_or(file).as_str(), provenance)
        };
        let beside =
            ["presets", "toolchains"].iter().flat_map(|folder| files::children(&root.join(folder)));
        // Without a manifest, a folder named presets/ is the project's own affair.
        let beside = beside
            .filter(|path| file.is_some() && path.extension() == Some("toml") && !is_hidden(path));
        let why = |error: Error| {
            let help = format!(
                "{}\nevery .toml file in presets/ and toolchains/ is part of the manifest",
                error.help.as_deref().unwrap_or_default()
            );
            error.help(help)
        };
        let shared = file
            .iter()
            .map(|path| read(path, Provenance::Manifest))
            .chain(beside.map(|path| read(&path, Provenance::Manifest).map_err(why)))
            .collect::<Result<Vec<_>>>()?;
        // A file that is named as the manifest is that and no more, whatever it is called.
        let is_the_manifest = |path: &Utf8Path| {
            file.as_deref().is_some_and(|file| files::real_path(file) == files::real_path(path))
        };
        let local = Some(root.join(LOCAL_FILE_NAME))
            .filter(|path| reads_local && path.exists() && !is_the_manifest(path))
            .map(|path| read(&path, Provenance::LocalFile))
            .transpose()?;
        let file = file.as_deref().and_then(Utf8Path::file_name).map(|name| root.join(name));
        Ok(Self { file, ..Self::assemble(root, shared, local)? })
    }

    #[cfg(test)]
    pub fn from_text(text: &str) -> Result<Self> {
        Self::assemble("/".into(), vec![parse(FILE_NAME, text, Provenance::Manifest)?], None)
    }

    fn assemble(root: Utf8PathBuf, mut shared: Vec<Node>, local: Option<Node>) -> Result<Self> {
        // In this tool's own repository, the files under presets/ are the built-ins, and must not
        // apply twice.
        shared
            .retain(|file| !BUILT_INS.contains(&(&file.origin.file.name, &file.origin.file.text)));
        check_duplicates(&shared)?;
        let built_ins = BUILT_INS
            .iter()
            .map(|(name, text)| parse(&format!("<built-in>/{name}"), text, Provenance::BuiltIn))
            .collect::<Result<Vec<_>>>()?;
        let mut manifest = Self {
            root,
            file: None,
            digest: Digest::of_parts(
                shared.iter().chain(&local).map(|file| &file.origin.file.text),
            ),
            top: Node::new(
                Value::Table(Table::new()),
                &Origin::named(FILE_NAME, Provenance::Implied),
            ),
            packages: BTreeMap::new(),
            package_names: BTreeSet::new(),
            presets: BTreeMap::new(),
            variables: BTreeSet::new(),
            cmake_presets: OnceLock::new(),
        };
        for file in built_ins.iter().chain(&shared).chain(&local) {
            manifest.add(file)?;
        }
        manifest.add_implied_project()?;
        manifest.package_names = manifest.packages.keys().cloned().collect();
        manifest.check_references()?;
        Ok(manifest)
    }

    fn add(&mut self, file: &Node) -> Result<()> {
        for section in ["project", "dependency", "preset", "toolchain", "matrix"] {
            file.map(section).iter().try_for_each(|(name, node)| {
                check_name(section, name).map_err(|e| e.at(&node.origin))
            })?;
        }
        for role in [Role::Project, Role::Dependency] {
            file.map(&role.to_string())
                .iter()
                .try_for_each(|(name, node)| self.add_package(role, name, node))?;
        }
        for (name, node) in file.map("preset") {
            self.presets.entry(name.clone()).or_default().push(node.clone());
            self.variables.extend(node.map("vars").keys().cloned());
        }
        self.variables.extend(file.map("vars").keys().cloned());
        apply_layer(&mut self.top, file, vocabulary::MANIFEST, |key| {
            !matches!(key, "project" | "dependency" | "preset")
        });
        Ok(())
    }

    fn add_package(&mut self, role: Role, name: &str, node: &Node) -> Result<()> {
        check_layer(node)?;
        let Some((known_role, known)) = self.packages.get_mut(name) else {
            self.packages.insert(name.into(), (role, node.clone()));
            return Ok(());
        };
        if *known_role != role {
            let error = Error::input(format!("`{name}` is both a project and a dependency"))
                .at(&node.origin);
            return Err(error.help(format!("rename one; the other is at {}", known.origin)));
        }
        apply_layer(known, node, PACKAGE, |_| true);
        if let Some(reset) = node.get("reset") {
            merge(known, &Node::nested(&["reset"], reset.value.clone(), &reset.origin), PACKAGE);
        }
        Ok(())
    }

    /// With no project written, the root is one, and needs every dependency.
    fn add_implied_project(&mut self) -> Result<()> {
        if self.packages.values().any(|(role, _)| *role == Role::Project)
            || !self.root.join("CMakeLists.txt").exists()
        {
            return Ok(());
        }
        let mut name = project_name(&self.root);
        if self.packages.contains_key(&name) {
            name.push_str("-project");
        }
        let origin = Origin::named("CMakeLists.txt", Provenance::Implied);
        let needs = self
            .packages
            .keys()
            .map(|name| Node::new(Value::Text(name.clone()), &origin))
            .collect();
        self.add_package(
            Role::Project,
            &name,
            &Node::nested(&["needs"], Value::List(needs), &origin),
        )
    }

    /// Names in every preset are checked, used or not, so that a typo can't wait for the nightly
    /// run.
    fn check_references(&self) -> Result<()> {
        let presets = self.presets.values().flatten();
        let blocks: Vec<&Node> =
            presets.flat_map(|preset| std::iter::once(preset).chain(preset.list("case"))).collect();
        let targeted = blocks.iter().flat_map(|block| block.map("for"));
        for (target, node) in targeted.clone() {
            if !self.packages.contains_key(target) && !RESERVED[..2].contains(&target.as_str()) {
                let known =
                    self.packages.keys().map(String::as_str).chain(RESERVED[..2].iter().copied());
                return Err(Error::unknown("package", target, known).at(&node.origin));
            }
            check_layer(node)?;
        }
        blocks.iter().try_for_each(|block| check_resets(block, vocabulary::PRESET))?;
        let layers = blocks
            .iter()
            .copied()
            .chain(targeted.map(|(_, node)| node))
            .chain(self.packages.values().map(|(_, node)| node));
        for layer in layers {
            let unknown = |node: &&Node| {
                !node.text().contains("${") && !self.packages.contains_key(node.text())
            };
            if let Some(name) =
                layer.list("needs").iter().chain(layer.list("projects")).find(unknown)
            {
                return Err(
                    Error::unknown("package", name.text(), self.packages.keys()).at(&name.origin)
                );
            }
            // Which of CMake's presets there are depends on the machine.
            let is_plain = |parent: &&Node| {
                !parent.text().contains(['+', '='])
                    && !parent.text().starts_with(cmake_presets::PREFIX)
            };
            for parent in layer.list("inherits").iter().filter(is_plain) {
                self.preset(parent.text()).map_err(|error| error.at(&parent.origin))?;
            }
        }
        Ok(())
    }

    /// For what lies outside any variant.
    pub(super) fn top_reader(&self) -> Reader<'_> {
        let (vars, packages) = (self.top.map("vars"), &self.package_names);
        Reader {
            node: &self.top,
            scope: Scope {
                root: &self.root,
                variant: self.default_variant(),
                build_type: None,
                vars,
                packages,
            },
        }
    }

    pub fn cache_size_limit(&self) -> Result<Option<u64>> {
        self.top_reader().one("cache.max-size", Reader::size)
    }

    pub fn default_variant(&self) -> &str {
        self.top.get("default-preset").map_or("default", Node::text)
    }

    pub fn package_names(&self) -> &BTreeSet<String> {
        &self.package_names
    }

    /// The presets, toolchains or matrices.
    pub fn definitions(&self, section: &str) -> Vec<Definition> {
        let row = |name: &String, layers: &[Node]| {
            let origin = &layers.last()?.origin;
            let description = layers
                .iter()
                .rev()
                .find_map(|layer| layer.get("description"))
                .map_or("", Node::text)
                .into();
            let (file, line) = (origin.file.name.clone(), origin.line());
            Some(Definition {
                name: name.clone(),
                description,
                built_in: origin.provenance() == Provenance::BuiltIn,
                file,
                line,
            })
        };
        match section {
            "preset" => {
                self.presets.iter().filter_map(|(name, layers)| row(name, layers)).collect()
            }
            _ => self
                .top
                .map(section)
                .iter()
                .filter_map(|(name, node)| row(name, std::slice::from_ref(node)))
                .collect(),
        }
    }
}

/// The folder's name, made fit to be a package's.
pub fn project_name(root: &Utf8Path) -> String {
    let name: String = root
        .file_name()
        .unwrap_or_default()
        .chars()
        .map(|c| if is_name_character(c) { c } else { '-' })
        .collect();
    match name.trim_start_matches(['-', '.', '_']) {
        "" => "project".into(),
        name if RESERVED.contains(&name) => format!("{name}-project"),
        name => name.into(),
    }
}

/// From a subfolder, the CMakeLists.txt to start at is the nearest that can stand alone.
fn plain_project_root(cwd: &Utf8Path) -> Result<&Utf8Path> {
    let lists = |folder: &Utf8Path| files::read_lossy(&folder.join("CMakeLists.txt")).ok();
    let stands_alone = |folder: &&Utf8Path| {
        lists(folder).is_some_and(|text| text.to_lowercase().contains("cmake_minimum_required"))
    };
    let root = cwd
        .ancestors()
        .find(stands_alone)
        .or_else(|| cwd.ancestors().find(|folder| lists(folder).is_some()));
    // On macOS it would have been found.
    let has_other_case = |file: &Utf8PathBuf| {
        file.file_name().is_some_and(|name| name.eq_ignore_ascii_case(FILE_NAME))
    };
    if let Some(file) = files::children(root.unwrap_or(cwd)).into_iter().find(has_other_case) {
        return Err(Error::input(format!("{file} isn't taken for the manifest"))
            .help(format!("make it a file named {FILE_NAME}, in lower case")));
    }
    root.ok_or_else(|| {
        Error::input(format!("there is no {FILE_NAME} or CMakeLists.txt in {cwd} or above it"))
            .help("run this inside a CMake project, or name a manifest with `--manifest FILE`")
    })
}

fn is_hidden(path: &Utf8Path) -> bool {
    path.file_name().is_some_and(|name| name.starts_with('.'))
}

fn read_file(file: &Utf8Path, name: &str, provenance: Provenance) -> Result<Node> {
    if file.metadata().is_ok_and(|metadata| metadata.len() > MAX_FILE_SIZE) {
        return Err(Error::input(format!("{name} is larger than 4 MiB"))
            .help("split its presets into presets/*.toml"));
    }
    let text = fs_err::read_to_string(file).map_err(|cause| {
        Error::input(cause.to_string()).help(match cause.kind() {
            std::io::ErrorKind::NotFound => {
                "check its name; to write a first one, run `xtask init` in the project, with no `--manifest`"
            }
            _ => "it must be a readable TOML file, saved as UTF-8",
        })
    })?;
    parse(name, &text, provenance)
}

fn check_duplicates(files: &[Node]) -> Result<()> {
    let mut seen = BTreeMap::new();
    for (key, node) in files.iter().flat_map(Node::table) {
        let definitions = match &node.value {
            Value::Table(table) => {
                table.iter().map(|(name, node)| (format!("{key}.{name}"), node)).collect()
            }
            _ => vec![(key.clone(), node)],
        };
        for (name, node) in definitions {
            if let Some(first) = seen.insert(name.clone(), &node.origin) {
                let error =
                    Error::input(format!("`{name}` is defined twice; the first is at {first}"))
                        .at(&node.origin);
                return Err(error
                    .help(format!("keep one, or put a personal override in {LOCAL_FILE_NAME}")));
            }
        }
    }
    Ok(())
}

fn is_name_character(c: char) -> bool {
    c.is_alphanumeric() || "-_.".contains(c)
}

/// Names become folders, so none may climb out of one.
fn check_name(section: &str, name: &str) -> Result<()> {
    let stem = if section == "preset" { name.strip_suffix('*').unwrap_or(name) } else { name };
    if !stem.starts_with(char::is_alphanumeric)
        || !stem.chars().all(is_name_character)
        || name.len() > 100
    {
        return Err(Error::input(format!("`{name}` can't be the name of a {section}"))
            .help("start with a letter or digit, and go on with up to 100 letters, digits, `-`, `_` and `.`"));
    }
    if matches!(section, "project" | "dependency") && RESERVED.contains(&name) {
        return Err(
            Error::input(format!("`{name}` is a reserved name")).help("give the package another")
        );
    }
    Ok(())
}

/// What only one package's table can get wrong.
fn check_layer(layer: &Node) -> Result<()> {
    check_resets(layer, PACKAGE)?;
    let mut sources = SOURCE_KINDS.iter().filter_map(|(kind, _)| Some((kind, layer.get(kind)?)));
    if let (Some((first, _)), Some((second, node))) = (sources.next(), sources.next()) {
        return Err(Error::input(format!("a package can't have both `{first}` and `{second}`"))
            .at(&node.origin)
            .help("keep one source"));
    }
    match layer.find("timeout.total") {
        Some(node) => Err(Error::input("`timeout.total` limits a whole variant")
            .at(&node.origin)
            .help("move it to a preset's top level")),
        None => Ok(()),
    }
}
