//! Gathering the definitions of the built-in files, the shared files and the local file into one
//! manifest.

use super::{
    discover::ManifestFiles,
    manifest::{Manifest, PackageTable},
    merge::{apply_layer, merge},
    names::{FILE_NAME, project_name},
    parse::parse,
    tree::{Node, Value},
    validate::{check_duplicates, check_names, check_package_table, check_references},
    view::View,
    vocabulary::{MANIFEST, PACKAGE},
};
use crate::model::{Digest, Error, Origin, Provenance, Result, Role};
use camino::{Utf8Path, Utf8PathBuf};
use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{OnceLock, atomic::AtomicUsize},
};

/// build.rs lists the name and text of each file in this repository's presets/ and toolchains/.
const BUILT_INS: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/built_ins.rs"));

impl Manifest {
    /// Loads the manifest that is named, or the nearest at or above `cwd`, or failing that a plain
    /// CMake project.
    pub fn find(named: Option<&Utf8Path>, cwd: &Utf8Path) -> Result<Self> {
        let files = ManifestFiles::find(named, cwd)?;
        let shared = files.parse_shared()?;
        let local = files.parse_local()?;
        Self::assemble(files.manifest(), files.root, shared, local)
    }

    /// Loads the manifest as everybody else sees it, with no local file.
    pub fn find_shared(named: Option<&Utf8Path>, cwd: &Utf8Path) -> Result<Self> {
        let files = ManifestFiles::find(named, cwd)?;
        let shared = files.parse_shared()?;
        Self::assemble(files.manifest(), files.root, shared, None)
    }

    #[cfg(test)]
    pub fn from_text(text: &str) -> Result<Self> {
        Self::assemble(None, "/".into(), vec![parse(FILE_NAME, text, Provenance::Manifest)?], None)
    }

    fn assemble(
        file: Option<Utf8PathBuf>,
        root: Utf8PathBuf,
        mut written: Vec<Node>,
        local: Option<Node>,
    ) -> Result<Self> {
        written.retain(|file| !is_copy_of_a_built_in(file));
        // Only the local file may define again what another file of the user's defines.
        check_duplicates(&written)?;
        written.extend(local);

        let mut manifest = Self {
            root,
            file,
            digest: Digest::of_parts(written.iter().map(|file| &file.origin.file.text)),
            top: Node::empty_table(&Origin::named(FILE_NAME, Provenance::Implied)),
            packages: BTreeMap::new(),
            package_names: BTreeSet::new(),
            presets: BTreeMap::new(),
            variables: BTreeSet::new(),
            cmake_presets: OnceLock::new(),
            expanded_bytes: AtomicUsize::default(),
        };
        for (name, text) in BUILT_INS {
            manifest.add_file(&parse(&format!("<built-in>/{name}"), text, Provenance::BuiltIn)?)?;
        }
        for file in &written {
            manifest.add_file(file)?;
        }
        manifest.add_implied_project()?;
        check_references(&manifest)?;
        Ok(manifest)
    }

    fn add_file(&mut self, file: &Node) -> Result<()> {
        let file = View::new(file, MANIFEST);
        check_names(file)?;
        for (name, table) in file.table("project") {
            self.add_package(Role::Project, name, table)?;
        }
        for (name, table) in file.table("dependency") {
            self.add_package(Role::Dependency, name, table)?;
        }
        for (name, preset) in file.entries("preset") {
            self.presets.entry(name.clone()).or_default().push(preset.node.clone());
            self.variables.extend(preset.table("vars").keys().cloned());
        }
        self.variables.extend(file.table("vars").keys().cloned());
        let stays_at_the_top = |key: &str| !matches!(key, "project" | "dependency" | "preset");
        apply_layer(&mut self.top, file.node, MANIFEST, stays_at_the_top);
        Ok(())
    }

    fn add_package(&mut self, role: Role, name: &str, table: &Node) -> Result<()> {
        check_package_table(table)?;
        let Some(known) = self.packages.get_mut(name) else {
            self.packages.insert(name.into(), PackageTable { role, node: table.clone() });
            self.package_names.insert(name.into());
            return Ok(());
        };
        if known.role != role {
            return Err(Error::input(format!("`{name}` is both a project and a dependency"))
                .at(&table.origin)
                .help(format!("rename one; the other is at {}", known.node.origin)));
        }
        apply_layer(&mut known.node, table, PACKAGE, |_| true);
        // The `reset` is kept, as it must also act on the layers below the package's table.
        if let Some(reset) = View::new(table, PACKAGE).peek("reset") {
            let only_reset = Node::nested(&["reset"], reset.value.clone(), &reset.origin);
            merge(&mut known.node, &only_reset, PACKAGE);
        }
        Ok(())
    }

    /// With no project written, the root is one, and needs every dependency.
    fn add_implied_project(&mut self) -> Result<()> {
        let has_a_project = self.projects().next().is_some();
        if has_a_project || !self.root.join("CMakeLists.txt").exists() {
            return Ok(());
        }
        let mut name = project_name(&self.root);
        if self.packages.contains_key(&name) {
            name.push_str("-project");
        }
        let origin = Origin::named("CMakeLists.txt", Provenance::Implied);
        let need = |name: &String| Node::new(Value::Text(name.clone()), &origin);
        let needs = Value::List(self.packages.keys().map(need).collect());
        self.add_package(Role::Project, &name, &Node::nested(&["needs"], needs, &origin))
    }
}

/// In this tool's own repository, the files under presets/ are the built-ins, and must not apply
/// twice.
fn is_copy_of_a_built_in(parsed: &Node) -> bool {
    let file = &parsed.origin.file;
    BUILT_INS.contains(&(&file.name, &file.text))
}
