//! What a configured tree will do, as CMake's file API tells it for every generator.

use crate::{
    files,
    model::{Error, Result},
};
use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;
use std::{collections::BTreeMap, io};

const API: &str = ".cmake/api/v1";

#[derive(Default)]
pub struct Model {
    /// Configuring read these CMake files and templates. Those that it generated are left out.
    pub inputs: Vec<Utf8PathBuf>,
    /// Each language, as CMake spells it, maps to its compiler.
    pub compilers: BTreeMap<String, Utf8PathBuf>,
    /// The linker looks in these folders without being told to.
    pub library_folders: Vec<Utf8PathBuf>,
    /// This is the build type that is really used, whatever the cache says.
    pub build_type: Option<String>,
    pub targets: Vec<Target>,
    /// Installing copies these files and folders. If it also runs code, it might read anything, and
    /// there is no such list.
    pub install_sources: Option<Vec<Utf8PathBuf>>,
}

pub struct Target {
    pub name: String,
    pub is_program: bool,
    pub artifacts: Vec<Utf8PathBuf>,
    /// Each group of sources has a language and its flags.
    pub compilations: Vec<(String, Vec<String>)>,
    pub link_words: Vec<String>,
}

/// Call this before configuring.
pub fn request(build: &Utf8Path) -> io::Result<()> {
    let folder = build.join(API).join("query/client-xtask");
    fs_err::create_dir_all(&folder)?;
    for query in ["codemodel-v2", "cmakeFiles-v1", "toolchains-v1"] {
        fs_err::write(folder.join(query), "")?;
    }
    Ok(())
}

/// One shape serves all of the reply's documents: each fills only the fields that it has.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Node {
    kind: String,
    #[serde(rename = "type")]
    target_type: String,
    name: String,
    json_file: String,
    path: Utf8PathBuf,
    language: String,
    fragment: String,
    is_generated: bool,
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
    /// Each is a path, or `{ from, to }`.
    paths: Vec<serde_json::Value>,
}

fn document(file: &Utf8Path) -> Result<Node> {
    serde_json::from_str(&files::read_lossy(file)?)
        .map_err(|cause| Error::failed(format!("can't read CMake's {file}: {cause}")))
}

pub fn read(source: &Utf8Path, build: &Utf8Path) -> Result<Model> {
    let reply = build.join(API).join("reply");
    let is_index =
        |file: &Utf8PathBuf| file.file_name().is_some_and(|name| name.starts_with("index-"));
    let index = files::children(&reply).into_iter().rfind(is_index).ok_or_else(|| {
        Error::failed(format!("CMake described nothing in {reply}"))
            .help("a `wrapper` must share the build directory, at the same path")
    })?;
    let open = |node: &Node| document(&reply.join(&node.json_file));

    let mut model = Model { install_sources: Some(Vec::new()), ..Model::default() };
    for object in document(&index)?.objects {
        match object.kind.as_str() {
            "cmakeFiles" => {
                let inputs = open(&object)?.inputs.into_iter().filter(|input| !input.is_generated);
                model.inputs.extend(inputs.map(|input| files::tidy(&source.join(input.path))));
            }
            "toolchains" => model.add_toolchains(open(&object)?.toolchains),
            "codemodel" => {
                for configuration in open(&object)?.configurations {
                    for target in &configuration.targets {
                        model.targets.push(read_target(open(target)?, build));
                    }
                    for directory in &configuration.directories {
                        for installer in open(directory)?.installers {
                            model.add_installer(installer, source, build);
                        }
                    }
                    model.build_type = Some(configuration.name);
                }
            }
            _ => {}
        }
    }
    Ok(model)
}

fn read_target(node: Node, build: &Utf8Path) -> Target {
    let words = |fragments: &[Node]| -> Vec<String> {
        fragments.iter().flat_map(|node| shlex::split(&node.fragment).unwrap_or_default()).collect()
    };
    let mut compilations = Vec::new();
    for group in node.compile_groups {
        compilations.push((group.language, words(&group.compile_command_fragments)));
    }
    Target {
        artifacts: node.artifacts.iter().map(|artifact| build.join(&artifact.path)).collect(),
        compilations,
        link_words: node.link.map(|link| words(&link.command_fragments)).unwrap_or_default(),
        is_program: node.target_type == "EXECUTABLE",
        name: node.name,
    }
}

impl Model {
    fn add_toolchains(&mut self, toolchains: Vec<Node>) {
        for toolchain in toolchains {
            let Some(compiler) = toolchain.compiler else { continue };
            if let Some(implicit) = compiler.implicit {
                self.library_folders.extend(implicit.link_directories);
            }
            self.compilers.insert(toolchain.language, compiler.path);
        }
    }

    fn add_installer(&mut self, installer: Installer, source: &Utf8Path, build: &Utf8Path) {
        let base = match installer.kind.as_str() {
            "file" | "directory" | "fileSet" => source,
            "target" | "export" => build,
            _ => {
                self.install_sources = None;
                return;
            }
        };
        let Some(sources) = &mut self.install_sources else { return };
        for path in &installer.paths {
            if let Some(path) = path.as_str().or_else(|| path["from"].as_str()) {
                sources.push(base.join(path));
            }
        }
    }
}
