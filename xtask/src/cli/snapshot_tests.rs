//! What the commands print for the example and the five pipelines, on a machine that is the same
//! everywhere.
//!
//! A change to a snapshot is a change that users see. One in `keys` costs them a rebuild.

use super::{list, show, why};
use crate::{
    config::Manifest,
    engine::{Pinning, Selection, Workspace},
    model::{FakeFacts, Phase},
    plan::{Goal, Plan},
    report,
    run::{self, Options},
    source::PinMode,
    store::Store,
};
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::{Value, json};
use std::{fmt::Write, fs};

const LOCK_FILE: &str = r#"format = 1

[[git]]
url = "https://github.com/kokkos/kokkos.git"
ref = "4.2.00"
commit = "1111111111111111111111111111111111111111"

[[git]]
url = "https://github.com/kokkos/kokkos.git"
ref = "4.4.01"
commit = "2222222222222222222222222222222222222222"

[[git]]
url = "https://github.com/open-mpi/hwloc.git"
ref = "hwloc-2.3.0"
commit = "3333333333333333333333333333333333333333"

[[git]]
url = "https://github.com/ianlancetaylor/libbacktrace.git"
ref = "HEAD"
commit = "4444444444444444444444444444444444444444"

[[archive]]
from = "https://github.com/intel/llvm/releases/download/nightly-2024-09-27/sycl_linux.tar.gz"
sha256 = "5555555555555555555555555555555555555555555555555555555555555555"
"#;

struct Checkout {
    workspace: Workspace,
    top: Utf8PathBuf,
    _cleanup: tempfile::TempDir,
}

impl Checkout {
    fn new(manifest: &str) -> Self {
        let cleanup = tempfile::tempdir().unwrap();
        let top = Utf8Path::from_path(cleanup.path()).unwrap().canonicalize_utf8().unwrap();
        let root = top.join("work/repository");
        for project in ["tests", "examples/heat", ""] {
            fs::create_dir_all(root.join(project)).unwrap();
            fs::write(root.join(project).join("CMakeLists.txt"), "").unwrap();
        }
        let text =
            fs::read_to_string(Utf8Path::new(env!("CARGO_MANIFEST_DIR")).join(manifest)).unwrap();
        // The manifest reads these from this process, and they differ from one developer to the
        // next.
        let text = text.replace("${env.HOME}", "/home/user").replace("${env.PATH}", "/usr/bin");
        fs::write(root.join("xtask.toml"), text).unwrap();
        fs::write(root.join("xtask.lock"), LOCK_FILE).unwrap();
        let workspace = Workspace {
            content_pins: Default::default(),
            shared_answers: Default::default(),
            manifest: Manifest::find(None, &root).unwrap(),
            store: Store::at(&top.join("cache")),
            remote: None,
            cancel: Default::default(),
            secrets: Default::default(),
            facts: Box::new(FakeFacts::workstation()),
            build_root: root.join("build"),
        };
        Self { workspace, top, _cleanup: cleanup }
    }

    fn plan(&self, selection: &Selection) -> Plan {
        let goal = Goal::Until(Phase::Test);
        self.workspace.plan(selection, goal, Pinning::all(PinMode::Look), &|_| ()).unwrap()
    }

    #[track_caller]
    fn assert_snapshot(&self, name: &str, text: &str) {
        let text = text.replace(self.top.as_str(), "/top");
        let mut settings = insta::Settings::clone_current();
        settings.set_snapshot_path("../../tests/snapshots/plans");
        settings.set_prepend_module_to_snapshot(false);
        settings.set_omit_expression(true);
        settings.bind(|| insta::assert_snapshot!(name, text));
    }
}

/// Writes a line for each field down to `depth`, and anything deeper on one line.
fn outline(value: &Value, depth: usize, indent: &str, text: &mut String) {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(name, field)| (name.clone(), field)).collect(),
        Value::Array(items) => {
            items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect()
        }
        _ => Vec::new(),
    };
    if depth == 0 || children.is_empty() {
        writeln!(text, " {value}").unwrap();
        return;
    }
    text.push('\n');
    for (name, child) in children {
        write!(text, "{indent}{name}:").unwrap();
        outline(child, depth - 1, &format!("{indent}  "), text);
    }
}

/// Pins the keys of every variant in `all`, and what the commands print for `variant` alone.
fn check(name: &str, manifest: &str, all: &Selection, variant: &str) {
    let checkout = Checkout::new(manifest);
    let workspace = &checkout.workspace;

    let plan = checkout.plan(all);
    let mut keys = String::new();
    for variant in &plan.variants {
        writeln!(keys, "{}", variant.name).unwrap();
        for unit in variant.units.iter().map(|id| &plan.units[*id]) {
            let key = unit.short_key().unwrap_or("a project");
            writeln!(keys, "  {}: {key}", unit.package.name).unwrap();
        }
    }
    checkout.assert_snapshot(&format!("{name}-keys"), &keys);

    let selection = presets(&[variant]);
    let plan = checkout.plan(&selection);
    let options = Options { jobs: Some(4), ..Options::default() };
    let run = workspace.run(&plan, &options, &|_| ());
    checkout.assert_snapshot(&format!("{name}-plan"), &report::plan_script(run));

    let forecasts = run::forecast(run);
    let units: Vec<_> = plan.units.iter().zip(&forecasts).collect();
    let variants = workspace.resolve(&selection).unwrap();
    let documents = [
        ("plan", json!(report::plan_json(run)), 6),
        ("why", json!(why::document(&plan, &units)), 4),
        ("show", json!(show::document(&variants, &[])), 6),
    ];
    let mut json = String::new();
    for (command, document, depth) in documents {
        write!(json, "xtask {command} --json").unwrap();
        outline(&document, depth, "  ", &mut json);
    }
    checkout.assert_snapshot(&format!("{name}-json"), &json);
}

fn presets(names: &[&str]) -> Selection {
    Selection { presets: names.iter().map(ToString::to_string).collect(), ..Selection::default() }
}

fn matrices(names: &[&str]) -> Selection {
    Selection { matrices: names.iter().map(ToString::to_string).collect(), ..Selection::default() }
}

#[test]
fn the_example() {
    let others =
        presets(&["default", "asan+ubsan", "clang+tsan", "kokkos-cuda+cuda-80+asan", "ccache"]);
    let all = Selection { presets: others.presets, ..matrices(&["backends"]) };
    check("example", "xtask.toml", &all, "asan");
}

#[test]
fn the_examples_list() {
    let checkout = Checkout::new("xtask.toml");
    let mut json = String::from("xtask list --json");
    let document = list::document(&checkout.workspace.manifest, &|_| ()).unwrap();
    outline(&json!(document), 2, "  ", &mut json);
    checkout.assert_snapshot("example-list", &json);
}

#[test]
fn adaptivecpp() {
    check("adaptivecpp", "examples/pipelines/adaptivecpp.toml", &matrices(&["gpus"]), "nvidia");
}

#[test]
fn kokkos_comm() {
    check(
        "kokkos-comm",
        "examples/pipelines/kokkos-comm.toml",
        &matrices(&["ci"]),
        "ci+openmpi+debug",
    );
}

#[test]
fn kokkos_kernels() {
    let all = presets(&["sanitizers", "sanitizers+bounds-check=ON"]);
    check("kokkos-kernels", "examples/pipelines/kokkos-kernels.toml", &all, "sanitizers");
}

#[test]
fn scalellm() {
    check("scalellm", "examples/pipelines/scalellm.toml", &presets(&["ci"]), "ci");
}

#[test]
fn unified_runtime() {
    let variant = "ubuntu-22.04+release+gcc+backtrace";
    check(
        "unified-runtime",
        "examples/pipelines/unified-runtime.toml",
        &matrices(&["ubuntu", "extra"]),
        variant,
    );
}
