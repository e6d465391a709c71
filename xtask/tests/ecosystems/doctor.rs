//! `doctor` says what can run, and how to fix the rest.

use super::bare_app;
use crate::support::{Run, Sandbox};
use insta::assert_snapshot;
use regex_lite::Regex;

fn with_exotic_toolchain() -> Sandbox {
    let toolchain = r"
        [toolchain.exotic]
        cxx = 'exotic++'
        requires.packages = { apt = ['exotic'], dnf = ['exotic'], brew = ['exotic'] }";
    bare_app(toolchain)
}

/// Returns the presets that can run, which depend on the machine.
#[track_caller]
fn runnable(run: &Run) -> &str {
    let found = run.stdout.lines().find_map(|line| line.strip_prefix("Can run: "));
    found.unwrap_or_else(|| panic!("nothing can run in {run}"))
}

/// Returns the line of the output that names the preset, and the indented lines below it.
#[track_caller]
fn diagnosis(run: &Run, preset: &str) -> String {
    let mut lines = run.stdout.lines().skip_while(|line| !line.ends_with(&format!(" {preset}:")));
    let title = lines.next().unwrap_or_else(|| panic!("`{preset}` is missing from {run}"));
    let details: Vec<&str> = lines.take_while(|line| line.starts_with(' ')).collect();
    run.filtered(&format!("{title}\n{}", details.join("\n")))
}

#[test]
fn doctor_lists_the_tools_what_can_run_and_how_to_fix_the_rest() {
    let run = with_exotic_toolchain().ok("doctor");
    assert!(run.stdout.lines().any(|line| line.starts_with("  cmake ")), "{run}");
    assert!(runnable(&run).contains("asan"), "{run}");
    assert!(!runnable(&run).contains("exotic"), "{run}");
    let installer = Regex::new("(sudo )?(apt-get|dnf|brew) ").unwrap();
    assert_snapshot!(installer.replace(&diagnosis(&run, "exotic"), "[INSTALLER] "), @"
    Can't run exotic:
      the CXX compiler `exotic++` wasn't found
        install it, put it on PATH or load its module, or choose another toolchain
        the packages for this variant: [INSTALLER] install exotic
    ");
}

#[test]
fn doctor_checks_cmakes_presets_too() {
    let presets = r#"{"version": 3, "configurePresets": [
        {"name": "odd", "cacheVariables": {"CMAKE_CXX_COMPILER": "odd++"}}
    ]}"#;
    let run = bare_app("").write("app/CMakePresets.json", presets).ok("doctor");
    assert_snapshot!(diagnosis(&run, "cmake:odd"), @"
    Can't run cmake:odd:
      the CXX compiler `odd++` wasn't found
        install it, put it on PATH or load its module, or choose another toolchain
    ");
}

#[test]
fn the_exit_code_says_whether_a_chosen_preset_can_run() {
    let sandbox = with_exotic_toolchain();
    sandbox.ok("doctor --preset asan");
    sandbox.refuses("doctor --preset exotic");
}

#[test]
fn doctor_lists_a_variants_system_packages() {
    let run = with_exotic_toolchain().ok("doctor --packages apt --preset exotic+ccache");
    assert_eq!(run.stdout, "ccache\nexotic\n");
}

#[test]
fn doctor_works_outside_a_project() {
    assert!(runnable(&Sandbox::new().ok("doctor")).contains("asan"));
}
