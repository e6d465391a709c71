//! Compilers from setup scripts, modules and CMake's toolchain files.

use crate::support::{Sandbox, fixtures::*, tools};
use insta::{allow_duplicates, assert_snapshot};

/// Installs a compiler in ../site/VERSION/bin that defines VALUE as the variable SITE_VALUE.
fn site_compiler(sandbox: &Sandbox, version: u32) {
    let body = r#"exec gcc -DVALUE=$SITE_VALUE "$@""#;
    sandbox.script(&format!("../site/{version}/bin/site-cc"), body);
}

/// In the script, @TOP@ stands for the folder that holds the checkout.
fn with_setup_script(script: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let toolchain = "[toolchain.site]\nc = 'site-cc'\nsetup = 'setup.sh'";
    sandbox.app_and_dep().append("xtask.toml", toolchain);
    sandbox.write("setup.sh", script.replace("@TOP@", sandbox.top.as_str()));
    sandbox
}

#[test]
fn a_setup_script_provides_the_compiler_and_its_environment() {
    let script = r"
        echo Welcome
        export PATH=@TOP@/site/1/bin:$PATH SITE_VALUE=$(cat @TOP@/checkout/value)";
    let sandbox = with_setup_script(script);
    site_compiler(&sandbox, 1);
    for value in ["4", "5"] {
        sandbox.write("value", value);
        assert_eq!(sandbox.prints("--preset site"), value);
    }
    let run = sandbox.ok("build --preset site").outcome("dep", "cached").has_no_messages();
    run.skips_configure("app");
}

#[test]
fn a_setup_script_that_fails_is_refused_with_its_output() {
    let sandbox = with_setup_script("echo no licence >&2; false");
    sandbox.refuses("build --preset site").says("no licence");
}

fn assert_modules_are_loaded_and_keyed(modules_home: &str) {
    let sandbox = Sandbox::new();
    let top = &sandbox.top;
    let sandbox = sandbox.env("MODULESHOME", modules_home).env("MODULEPATH", top.join("modules"));
    let toolchain = "[toolchain.site]\nc = 'site-cc'\nmodules = ['site/${vars.v}']";
    sandbox.app_and_dep().manifest(&format!("vars.v = '2'\n{APP_AND_DEP}{toolchain}"));
    for version in [2, 3] {
        site_compiler(&sandbox, version);
        let module = format!(
            r"#%Module
            prepend-path PATH {top}/site/{version}/bin
            setenv SITE_VALUE {version}"
        );
        sandbox.write(&format!("../modules/site/{version}"), module);
        assert_eq!(sandbox.prints(&format!("--preset site+v={version}")), version.to_string());
    }

    let why = sandbox.ok("why dep --preset site");
    let modules = why.output_lines_with("LOADEDMODULES");
    let refusal = sandbox.refuses("build --preset site+v=9").messages();
    // The lines between these two are the module system's own.
    let error = refusal.lines().next().unwrap();
    let cause = refusal.lines().find(|line| line.contains("the module site/9")).unwrap();
    allow_duplicates! {
        assert_snapshot!(why.output_lines_with("cached"), @r"
        dep is cached in [TMP]/cache/v1/entries/dep-[HASH]-0
        ");
        assert_snapshot!(modules.trim(), @"env.LOADEDMODULES  site/2");
        assert_snapshot!(error, @"error: setting up the toolchain failed (exit code 1):");
        assert_snapshot!(cause.trim_start_matches([' ', '=']), @"the module site/9 didn't load");
    }
}

#[test]
#[ignore = "needs Environment Modules"]
fn environment_modules_are_loaded_and_keyed() {
    assert_modules_are_loaded_and_keyed("/usr/share/modules");
}

#[test]
#[ignore = "needs Lmod"]
fn lmod_modules_are_loaded_and_keyed() {
    assert_modules_are_loaded_and_keyed(tools::prefix("lmod").join("usr/share/lmod/lmod").as_str());
}

#[test]
fn a_toolchain_files_compiler_and_includes_are_keyed() {
    let sandbox = Sandbox::new();
    let compiler = sandbox.script("../cc", r#"exec "$(dirname "$0")/hidden" "$@""#);
    let toolchain_file = r"
        set(CMAKE_C_COMPILER @COMPILER@)
        include(${CMAKE_CURRENT_LIST_DIR}/more.cmake)
        set(CMAKE_FIND_ROOT_PATH /sysroot)
        set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)";
    sandbox.write("cross.cmake", toolchain_file.replace("@COMPILER@", compiler.as_str()));
    sandbox.app_and_dep().append("xtask.toml", "[toolchain.cross]\nfile = 'cross.cmake'");
    for (hidden, included) in [(1, 10), (2, 10), (2, 20)] {
        sandbox.script("../hidden", &format!(r#"exec gcc -DHIDDEN={hidden} "$@""#));
        sandbox.write("more.cmake", format!("add_compile_definitions(VALUE=HIDDEN+{included})"));
        assert_eq!(sandbox.prints("--preset cross"), (hidden + included).to_string());
    }

    // Another checkout shares the entry, and its own copy of the included file counts.
    let other = sandbox.second_checkout("other");
    other.ok("build --preset cross").outcome("dep", "cached");
    other.write("more.cmake", "add_compile_definitions(VALUE=7)");
    assert_eq!(other.prints("--preset cross"), "7");
}
