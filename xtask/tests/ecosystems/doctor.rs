use crate::support::{Sandbox, fixtures::*};

#[test]
fn doctor_says_what_can_run_and_how_to_fix_the_rest() {
    let sandbox = Sandbox::new();
    let exotic = "[toolchain.exotic]\ncxx = 'exotic++'\nrequires.packages = { apt = ['exotic'], dnf = ['exotic'], brew = ['exotic'] }";
    sandbox.manifest(&format!("{APP}{exotic}")).bare("app", "");
    let run = sandbox
        .ok("doctor")
        .says("cmake ")
        .says("Can't run exotic:\n  the CXX compiler `exotic++` wasn't found")
        .says(" install exotic");
    assert!(run.stdout.lines().any(|line| line.starts_with("Can run: ")
        && line.contains("asan")
        && !line.contains("exotic")));
    let presets = r#"{"version": 3, "configurePresets": [{"name": "odd", "cacheVariables": {"CMAKE_CXX_COMPILER": "odd++"}}]}"#;
    sandbox.write("app/CMakePresets.json", presets).ok("doctor").says("Can't run cmake:odd:");
    sandbox.ok("doctor --preset asan");
    sandbox.refuses("doctor --preset exotic");
    assert_eq!(
        sandbox.ok("doctor --packages apt --preset exotic+ccache").stdout,
        "ccache\nexotic\n"
    );
    sandbox.at(&sandbox.top).ok("doctor").says("Can run: ");
}
