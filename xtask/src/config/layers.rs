//! Precedence: which tables reach a package, and in what order.

use super::{
    Manifest, Overrides,
    cmake_presets::ONLY_FOR,
    merge::apply_layer,
    parse::typed_option,
    tree::{Node, Table, Value},
    vocabulary::{FOR_PROJECTS, FOR_THE_VARIANT, PACKAGE, PRESET},
};
use crate::model::{Origin, Provenance, Result, Role, Template};

/// The blocks of a variant's presets that apply, in order.
pub struct Layers<'a> {
    pub manifest: &'a Manifest,
    pub blocks: Vec<&'a Node>,
    pub overrides: &'a Overrides,
}

fn reaches_projects(key: &str) -> bool {
    PACKAGE.child(key).is_some() && !matches!(key, "when" | "unless")
}

fn reaches_dependencies(key: &str) -> bool {
    reaches_projects(key) && !FOR_PROJECTS.iter().any(|only| only.name == key)
}

impl Layers<'_> {
    /// `project` is `None` for a dependency, or for the variant as a whole.
    fn reaching(&self, project: Option<&str>) -> impl Iterator<Item = &&Node> {
        self.blocks.iter().filter(move |block| {
            block.get(ONLY_FOR).is_none_or(|only| Some(only.text()) == project)
        })
    }

    /// The presets' top levels alone: the variant's own keys, and the settings that it hands to
    /// packages.
    pub fn variant(&self) -> Node {
        let mut merged = Node::new(Value::Table(Table::new()), &self.manifest.top.origin);
        let is_kept = |key: &str| {
            reaches_dependencies(key) || FOR_THE_VARIANT.iter().any(|own| own.name == key)
        };
        self.reaching(None).for_each(|block| apply_layer(&mut merged, block, PRESET, is_kept));
        merged
    }

    pub fn package(&self, name: &str, role: Role, own: &Node) -> Result<Node> {
        let mut merged = Node::new(Value::Table(Table::new()), &own.origin);
        let mut apply = |layer: &Node, reaches: &dyn Fn(&str) -> bool| {
            apply_layer(&mut merged, layer, PACKAGE, reaches)
        };
        let targeted = |target: &'_ str| -> Vec<&Node> {
            self.blocks.iter().filter_map(|block| block.map("for").get(target)).collect()
        };
        let all = &|_: &str| true;

        apply(&self.manifest.top, &|key| key.ends_with("keyed-env"));
        if role == Role::Project {
            if let Some(block) =
                self.reaching(Some(name)).find(|block| block.get(ONLY_FOR).is_some())
            {
                // One of CMake's presets that names no build type means none, and so keeps
                // `assert`.
                apply(
                    &Node::nested(&["build-type"], Value::Text(String::new()), &block.origin),
                    all,
                );
            }
            apply(own, all);
            self.reaching(Some(name)).for_each(|block| apply(block, &reaches_projects));
            targeted("projects")
                .into_iter()
                .chain(targeted(name))
                .for_each(|layer| apply(layer, all));
            self.defines()?.iter().for_each(|layer| apply(layer, all));
        } else {
            self.reaching(None).for_each(|block| apply(block, &reaches_dependencies));
            targeted("dependencies").into_iter().for_each(|layer| apply(layer, all));
            let named = targeted(name);
            if named.iter().rev().chain([&own]).find_map(|layer| layer.flag("tool")) == Some(true) {
                tool_defaults(&own.origin).iter().for_each(|layer| apply(layer, all));
            }
            std::iter::once(own).chain(named).for_each(|layer| apply(layer, all));
        }
        if let Some(folder) = self.overrides.sources.get(name) {
            let origin = Origin::named("--source", Provenance::CommandLine);
            apply(
                &Node::nested(&["path"], Value::Text(Template::escape(folder.as_str())), &origin),
                all,
            );
        }
        Ok(merged)
    }

    fn defines(&self) -> Result<Vec<Node>> {
        let origin = Origin::named("-D", Provenance::CommandLine);
        let layer = |(key, value): &(String, String)| {
            let (name, node) = typed_option(key, Node::new(Value::Text(value.clone()), &origin))?;
            Ok(Node::nested(&["options", name], node.value, &origin))
        };
        self.overrides.defines.iter().map(layer).collect()
    }
}

/// One build of a tool serves variants that differ in these.
fn tool_defaults(origin: &Origin) -> [Node; 2] {
    let dropped =
        ["sanitizers", "no-sanitize"].map(|key| Node::new(Value::Text(key.into()), origin));
    [
        Node::nested(&["reset"], Value::List(dropped.into()), origin),
        Node::nested(&["build-type"], Value::Text("Release".into()), origin),
    ]
}
