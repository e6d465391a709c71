//! What a configured tree will do, as CMake's file API tells it for every generator.

use crate::{
    files,
    model::{Error, Result},
};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, de::DeserializeOwned};
use std::{collections::BTreeMap, io};

const API: &str = ".cmake/api/v1";

#[derive(Default)]
pub struct Model {
    /// The files that configuring read, but for CMake's own modules and what it generated.
    pub inputs: Vec<Utf8PathBuf>,
    /// By language, as CMake spells it.
    pub compilers: BTreeMap<String, Utf8PathBuf>,
    pub library_folders: Vec<Utf8PathBuf>,
    /// The one that is really used, whatever the cache says.
    pub build_type: Option<String>,
    pub targets: Vec<Target>,
    /// The files and folders that installing copies. `None` if it also runs code, and so might read
    /// anything.
    pub install_sources: Option<Vec<Utf8PathBuf>>,
    pub destinations: Vec<Utf8PathBuf>,
}

pub struct Target {
    pub name: String,
    pub artifacts: Vec<Utf8PathBuf>,
    /// A language and its flags, for each group of sources.
    pub compilations: Vec<(String, Vec<String>)>,
    pub link_words: Vec<String>,
}

/// To be called before configuring.
pub fn request(build: &Utf8Path) -> io::Result<()> {
    let folder = build.join(API).join("query/client-xtask");
    fs_err::create_dir_all(&folder)?;
    ["codemodel-v2", "cmakeFiles-v1", "toolchains-v1"]
        .iter()
        .try_for_each(|query| fs_err::write(folder.join(query), ""))
}

/// One shape serves all of the reply's documents: each fills only the fields that it has.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Node {
    kind: String,
    name: String,
    json_file: String,
    path: Utf8PathBuf,
    language: String,
    fragment: String,
    is_generated: bool,
    #[serde(rename = "isCMake")]
    is_cmake: bool,
    objects: Vec<Node>,
    inputs: Vec<Node>,
    toolchains: Vec<Node>,
    compiler: Option<Box<Node>>,
    implicit: Option<Box<Node>>,
    link_directories: Vec<Utf8PathBuf>,
    configurations: Vec<Node>,
    directories: Vec<Node>,
    targets: Vec<Node>,
    artifacts: Vec<Node>,
    compile_groups: Vec<Node>,
    compile_command_fragments: Vec<Node>,
    link: Option<Box<Node>>,
    command_fragments: Vec<Node>,
    installers: Vec<Installer>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Installer {
    #[serde(rename = "type")]
    kind: String,
    destination: Utf8PathBuf,
    /// Each is a path, or `{ from, to }`.
    paths: Vec<serde_json::Value>,
}

fn document<T: DeserializeOwned>(file: &Utf8Path) -> Result<T> {
    serde_json::from_str(&files::read_lossy(file)?)
        .map_err(|cause| Error::failed(format!("can't read CMake's {file}: {cause}")))
}

pub fn read(source: &Utf8Path, build: &Utf8Path) -> Result<Model> {
    let reply = build.join(API).join("reply");
    let is_index =
        |file: &Utf8PathBuf| file.file_name().is_some_and(|name| name.starts_with("index-"));
    let index = files::children(&reply).into_iter().rfind(is_index).ok_or_else(|| {
        Error::failed(format!("CMake described nothing in {reply}"))
            .help("a `wrapper` must share the build folder, at the same path")
    })?;
    let open = |node: &Node| document::<Node>(&reply.join(&node.json_file));
    let mut model = Model { install_sources: Some(Vec::new()), ..Model::default() };
    for object in document::<Node>(&index)?
        .objects
        .iter()
        .filter(|object| ["cmakeFiles", "toolchains", "codemodel"].contains(&object.kind.as_str()))
    {
        let object = open(object)?;
        let inputs = object.inputs.iter().filter(|input| !input.is_generated && !input.is_cmake);
        model.inputs.extend(inputs.map(|input| source.join(&input.path)));
        for (language, compiler) in object
            .toolchains
            .into_iter()
            .filter_map(|toolchain| Some((toolchain.language, toolchain.compiler?)))
        {
            model.library_folders.extend(
                compiler.implicit.into_iter().flat_map(|implicit| implicit.link_directories),
            );
            model.compilers.insert(language, compiler.path);
        }
        for configuration in &object.configurations {
            model.build_type = Some(configuration.name.clone());
            for target in &configuration.targets {
                model.targets.push(read_target(open(target)?, build));
            }
            for directory in &configuration.directories {
                open(directory)?
                    .installers
                    .iter()
                    .for_each(|installer| model.add_installer(installer, source, build));
            }
        }
    }
    Ok(model)
}

fn read_target(node: Node, build: &Utf8Path) -> Target {
    let words = |fragments: &[Node]| -> Vec<String> {
        fragments.iter().flat_map(|node| shlex::split(&node.fragment).unwrap_or_default()).collect()
    };
    Target {
        artifacts: node.artifacts.iter().map(|artifact| build.join(&artifact.path)).collect(),
        compilations: node
            .compile_groups
            .iter()
            .map(|group| (group.language.clone(), words(&group.compile_command_fragments)))
            .collect(),
        link_words: node.link.map(|link| words(&link.command_fragments)).unwrap_or_default(),
        name: node.name,
    }
}

impl Model {
    fn add_installer(&mut self, installer: &Installer, source: &Utf8Path, build: &Utf8Path) {
        self.destinations.push(installer.destination.clone());
        let base = match installer.kind.as_str() {
            "file" | "directory" | "fileSet" => source,
            "target" | "export" => build,
            _ => return self.install_sources = None,
        };
        let paths = installer
            .paths
            .iter()
            .filter_map(|path| path.as_str().or_else(|| path["from"].as_str()));
        if let Some(sources) = &mut self.install_sources {
            sources.extend(paths.map(|path| base.join(path)));
        }
    }
}
