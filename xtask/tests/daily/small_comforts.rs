//! Defaults and warnings that save a person's time.

use crate::support::{Sandbox, fixtures::*};
use insta::assert_snapshot;

fn one_test(settings: &str) -> Sandbox {
    Sandbox::bare_project(settings, "add_test(NAME fine COMMAND true)")
}

#[test]
fn the_variable_chooses_the_variant_unless_the_command_line_does() {
    let sandbox = one_test("");
    sandbox.manifest(&format!("default-preset = 'release'\n{APP}"));
    let variant = |sandbox: &Sandbox, line| sandbox.ok(line).report["variants"][0]["name"].clone();
    let with_debug = sandbox.env("XTASK_PRESET", "debug");
    assert_eq!(variant(&with_debug, "test"), "debug");
    assert_eq!(variant(&with_debug, "test -p default"), "default");
    assert_eq!(variant(&sandbox.env("XTASK_PRESET", ""), "test"), "release");
    assert_snapshot!(sandbox.env("XTASK_PRESET", "debgu").refuses("build").messages(), @"
    error: with XTASK_PRESET=debgu: unknown preset `debgu`
     |
     = help: did you mean `debug`?
    ");

    sandbox.ok("ci github");
    with_debug.ok("ci github --check");
}

#[test]
fn a_preset_that_a_later_one_replaces_gets_a_warning() {
    let sandbox = one_test("[preset.ci]\nbuild-type = 'Release'\noptions.STRICT = true");
    assert_snapshot!(sandbox.ok("plan -p clang+debug+gcc+release").messages(), @"
    warning: `clang` does nothing in `clang+debug+gcc+release`, since `gcc` replaces its
        `toolchain`
     |
     = help: for a variant with each, write `-p clang -p gcc`
    warning: `debug` does nothing in `clang+debug+gcc+release`, since `release` replaces its
        `build-type`
     |
     = help: for a variant with each, write `-p debug -p release`
    ");
    sandbox.ok("plan -p ci+debug -p debug+debug").has_no_messages();
}

#[test]
fn a_for_table_that_reaches_none_of_the_chosen_variants_gets_a_warning() {
    let sandbox = one_test(
        "[dependency.dep]\npath = 'dep'\n[preset.tuned]\nfor.dep.options.FAST = true\n\
         [preset.with-dep]\nfor.app.needs = ['dep']",
    );
    sandbox.bare_dependency("dep", "");
    assert_snapshot!(sandbox.ok("plan -p tuned").messages(), @"
    warning: `for.dep` does nothing, since `dep` isn't built
     --> xtask.toml:6:5
      |
    6 | for.dep.options.FAST = true
      |     ^^^
      |
      = help: a dependency must be in some package's `needs`, and a project in `projects`
    ");
    sandbox.ok("plan -p tuned -p tuned+with-dep").has_no_messages();
}

#[test]
fn another_projects_package_of_the_same_name_is_no_reason_for_rebuilding() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().ok("build");
    let other = sandbox.second_checkout("other");
    other.bare_dependency("dep", "# Another library.").ok("build").has_no_messages();
    assert_snapshot!(other.ok("build -p debug --only dep").messages(), @"
    Rebuilding dep: build-type changed: `RelWithDebInfo` -> `Debug`
    ");
}

#[test]
fn no_command_shows_the_inherited_path() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().append("xtask.toml", "tool = true");
    let sandbox = sandbox.path_first("/inherited");
    for run in [sandbox.ok("plan"), sandbox.ok("build -v")] {
        let printed = format!("{}{}", run.stdout, run.stderr);
        assert!(printed.contains(r#"PATH="$PATH":/"#) && !printed.contains("/inherited"), "{run}");
    }
}

#[test]
fn a_plan_says_once_what_its_variants_share_and_still_runs() {
    let settings = "options.SHARED = 'a b'\nenv.GIVEN = 'c'";
    let body = r#"file(WRITE ${CMAKE_BINARY_DIR}/got "${SHARED} $ENV{GIVEN} ${CMAKE_BUILD_TYPE}")"#;
    for wrapper in ["", "\nwrapper = ['env']"] {
        let sandbox = Sandbox::bare_project(&format!("{settings}{wrapper}"), body);
        let script = sandbox.ok("plan -p debug -p release").stdout;
        assert_eq!(script.matches("SHARED").count(), 1, "{script}");
        assert_eq!(script.lines().filter(|line| line.contains("GIVEN")).count(), 1, "{script}");
        sandbox.sh(&script);
        assert_eq!(sandbox.read("build/debug/app/got"), "a b c Debug");
        assert_eq!(sandbox.read("build/release/app/got"), "a b c Release");
    }
}

#[test]
fn an_option_that_is_turned_off_and_on_again_recompiles_only_what_it_affects() {
    let body = r#"
        option(FAST "" ON)
        if(FAST)
            target_compile_definitions(two PRIVATE FAST)
        endif()"#;
    for sandbox in super::with_each_generator(body) {
        sandbox.ok("build");
        for value in ["OFF", "ON"] {
            let run = sandbox.ok(&format!("build -D FAST={value}"));
            assert_eq!(sandbox.made_by(&run), "two two.c.o");
        }
    }
}
