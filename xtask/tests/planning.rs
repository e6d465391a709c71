//! The recipe, the key and the task agree with each other.

use crate::support::{
    Sandbox,
    fixtures::{APP, APP_AND_DEP, PRINT_VALUE},
};
use insta::assert_snapshot;

const ONE_TEST: &str = "add_test(NAME t COMMAND true)";

#[test]
fn testing_without_building_refuses_any_other_setting() {
    let sandbox = Sandbox::new();
    sandbox.app_and_dep().ok("build --until install");
    let in_project = |line: &str| APP_AND_DEP.replace("needs", &format!("{line}\nneeds"));
    let manifests = [
        in_project("c-standard = 99"),
        in_project("cxx-standard = 20"),
        in_project("env.MODE = 'fast'"),
        in_project("targets = ['app']"),
        in_project("wrapper = ['nice']"),
        in_project("steps = [{ name = 's', after = 'build', run = ['true'] }]"),
        format!("{APP_AND_DEP}options.SHAPE = 'round'"),
    ];
    let mut refusals = String::new();
    for manifest in manifests {
        let run = sandbox.manifest(&manifest).refuses("test --no-build");
        refusals += &format!("{}\n", run.messages());
    }
    assert_snapshot!(refusals, @r"
    error: app was built with other settings: c-standard changed: (none) -> `99`
     |
     = help: build it again, or test with the settings that it was built with
    error: app was built with other settings: cxx-standard changed: (none) -> `20`
     |
     = help: build it again, or test with the settings that it was built with
    error: app was built with other settings: env.MODE changed: (none) -> `fast`
     |
     = help: build it again, or test with the settings that it was built with
    error: app was built with other settings: targets changed: (none) -> `app`
     |
     = help: build it again, or test with the settings that it was built with
    error: app was built with other settings: wrapper changed: (none) -> `nice`
     |
     = help: build it again, or test with the settings that it was built with
    error: app was built with other settings: steps.1 changed: (none) -> `after build: true`
     |
     = help: build it again, or test with the settings that it was built with
    error: app was built with other settings: dep's options.SHAPE changed: (none) -> `round`
     |
     = help: build it again, or test with the settings that it was built with
    ");
    sandbox.manifest(APP_AND_DEP).ok("test --no-build");
}

#[test]
fn testing_without_building_allows_a_variable_that_each_machine_fills_in() {
    let sandbox = Sandbox::new();
    sandbox.manifest(&format!("{APP}env.WHERE = '${{env.NODE}}'")).bare("app", ONE_TEST);
    sandbox.env("NODE", "builder").ok("build --until install");
    sandbox.env("NODE", "tester").ok("test --no-build");
}

#[test]
fn a_step_after_the_tests_has_their_variables_and_wrapper_though_it_takes_the_job_count() {
    let settings = r#"
        test.env.FOR_TESTS = "env"
        test.wrapper = ["env", "WRAPPED=wrapper"]
        [[project.app.steps]]
        name = "s"
        after = "test"
        run = ["sh", "-c", "echo $FOR_TESTS $WRAPPED $0 >$1", "${jobs}", "${root}/seen"]"#;
    let sandbox = Sandbox::new();
    sandbox.manifest(&format!("{APP}{settings}")).bare("app", ONE_TEST).ok("test -j 1");
    assert_eq!(sandbox.read("seen"), "env wrapper 1\n");
}

#[test]
fn a_variant_that_fails_by_an_unkeyed_setting_takes_no_other_with_it() {
    let presets = "[preset.hasty]\nallow-failure = true\nfor.dep.timeout.configure = '1ms'\n\
                   [preset.patient]";
    for order in ["-p hasty -p patient", "-p patient -p hasty"] {
        let sandbox = Sandbox::new();
        sandbox.bare_app_and_dep().append("xtask.toml", presets);
        sandbox.append("dep/CMakeLists.txt", "execute_process(COMMAND sleep 0.3)");
        assert!(!sandbox.ok(&format!("build {order}")).tests("passed").is_empty(), "{order}");
    }
}

#[test]
fn an_option_that_takes_the_job_count_is_not_reported_as_overruled() {
    let sandbox = Sandbox::new();
    let body = format!("set(N 0 CACHE STRING \"\")\n{ONE_TEST}");
    sandbox.manifest(&format!("{APP}options.N = '${{jobs}}'")).bare("app", &body);
    sandbox.ok("build -j 3").has_no_messages();
}

#[test]
fn editing_a_step_after_the_install_compiles_nothing_and_undoes_the_old_step() {
    let with_step = |file: &str| {
        let run = format!("['touch', '${{prefix}}/{file}']");
        format!("{APP}steps = [{{ name = 's', after = 'install', run = {run} }}]")
    };
    let sandbox = Sandbox::new();
    sandbox.app("", PRINT_VALUE).manifest(&with_step("old")).ok("build");
    let linked = sandbox.modified("build/default/app/app");

    let run = sandbox.manifest(&with_step("new")).ok("build").skips_configure("app");
    assert!(run.phases("app").contains("install"), "{run}");
    assert_snapshot!(run.messages(), @r"
    Reinstalling app: steps.1 changed: `after install: touch ${prefix}/old` -> `after install:
        touch ${prefix}/new`
    ");
    assert_eq!(sandbox.modified("build/default/app/app"), linked);
    assert_eq!(sandbox.sh("ls build/default/install/app"), "bin\nnew");
}
