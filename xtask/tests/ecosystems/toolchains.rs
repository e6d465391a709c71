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

/// Makes a script of this name in ../bin that is gcc, but says that it is Apple's clang.
fn pose_as_apples_clang(sandbox: &Sandbox, name: &str) {
    let real = sandbox.sh(&format!("command -v {name}"));
    let macros = "-D__apple_build_version__ -D__clang_major__=16 -D__clang_minor__=0 \
                  -D__clang_patchlevel__=0";
    sandbox.script(&format!("../bin/{name}"), &format!("exec {real} {macros} \"$@\""));
}

#[test]
fn the_gcc_toolchain_is_gcc_or_is_refused() {
    let sandbox = Sandbox::new();
    let programs = ["sh", "cmake", "make", "gcc", "g++"];
    sandbox.manifest(APP).bare("app", "");
    for name in ["gcc", "g++"] {
        pose_as_apples_clang(&sandbox, name);
    }
    let on_a_mac = sandbox.with_only_programs(&programs).path_first(sandbox.top.join("bin"));
    assert_snapshot!(on_a_mac.refuses("build -p gcc").messages(), @r#"
    error: the toolchain asks for gcc, but [TMP]/bin/gcc is apple-clang [VERSION]
     --> <built-in>/toolchains/gcc.toml:3:5
      |
    3 | c = "gcc"
      |     ^^^^^
      |
      = help: install the real one or put it first on PATH, or choose another toolchain
    "#);

    sandbox.sh("for name in gcc g++; do ln -s $(command -v $name) ../bin/$name-15; done");
    let planned = on_a_mac.planned("-p gcc", "app");
    assert_eq!(planned.variable("configure", "CXX"), sandbox.top.join("bin/g++-15"));
}

#[test]
fn a_compiled_shim_is_asked_on_every_run_what_it_leads_to() {
    let sandbox = Sandbox::new();
    let shim = format!(
        "#include <unistd.h>\nint main(int, char **words) {{ execv(\"{}/chosen\", words); }}",
        sandbox.top
    );
    sandbox.write("../shim.cpp", shim).sh("mkdir ../bin && c++ -o ../bin/gcc ../shim.cpp");
    // Only an answer about a file that has settled would be kept.
    std::thread::sleep(std::time::Duration::from_millis(2500));
    let real = sandbox.sh("command -v gcc");
    let sandbox = sandbox.env("CC", sandbox.top.join("bin/gcc"));
    sandbox.app_and_dep();
    for value in ["4", "5"] {
        sandbox.script("../chosen", &format!("exec {real} -DVALUE={value} \"$@\""));
        assert_eq!(sandbox.prints(""), value);
    }
}

#[test]
fn the_variables_that_choose_apples_tools_are_in_the_key() {
    let sandbox = Sandbox::new();
    let plain = sandbox.bare_app_and_dep().ok("cache key").stdout;
    for name in ["DEVELOPER_DIR", "CMAKE_OSX_ARCHITECTURES", "CMAKE_FRAMEWORK_PATH", "HIPHOSTCXX"] {
        assert_ne!(sandbox.env(name, "/other").ok("cache key").stdout, plain, "{name}");
    }
}

#[test]
fn a_compiler_that_a_toolchain_file_takes_from_an_option_is_in_the_key() {
    let sandbox = Sandbox::new();
    let settings = "[toolchain.chained]\nfile = 'outer.cmake'\n\
                    [preset.p]\ntoolchain = 'chained'\nfor.dep.options.CHAINLOAD = '${root}/inner.cmake'";
    sandbox.bare_app_and_dep().append("xtask.toml", settings);
    // Like vcpkg's, this file can't run to its end as a script.
    sandbox
        .write("outer.cmake", "include(${CHAINLOAD} OPTIONAL)\ndefine_property(GLOBAL PROPERTY P)");
    sandbox.write("inner.cmake", format!("set(CMAKE_C_COMPILER {}/site-cc)", sandbox.top));
    let key_with = |value: u32| {
        sandbox.script("../site-cc", &format!("exec gcc -DVALUE={value} \"$@\""));
        sandbox.ok("cache key -p p").stdout
    };
    assert_ne!(key_with(1), key_with(2));
}

#[test]
fn a_setup_scripts_variables_do_not_pass_through_env() {
    let sandbox =
        with_setup_script("export PATH=@TOP@/site/1/bin:$PATH DYLD_LIBRARY_PATH=/site/lib");
    site_compiler(&sandbox, 1);
    // On macOS, the system's own programs never get such a variable.
    sandbox.script("../site/1/bin/env", r#"exec /usr/bin/env -u DYLD_LIBRARY_PATH "$@""#);
    let planned = sandbox.planned("-p site", "app");
    assert_eq!(planned.variable("configure", "DYLD_LIBRARY_PATH"), "/site/lib");
}

#[test]
#[ignore = "needs CMake 4 and clang"]
fn a_dependency_with_cxx_modules_is_built_with_an_old_ninja() {
    let sandbox = Sandbox::new();
    let cmake = tools::prefix("new-tools").join("bin/cmake");
    sandbox.sh(&format!("mkdir ../bin && ln -s {cmake} ../bin"));
    let lists = "cmake_minimum_required(VERSION 3.28)
        project(dep CXX)
        add_library(dep)
        target_compile_features(dep PUBLIC cxx_std_20)
        target_sources(dep PUBLIC FILE_SET CXX_MODULES FILES dep.cppm)
        install(TARGETS dep FILE_SET CXX_MODULES DESTINATION share)";
    sandbox.bare_app_and_dep().write("dep/CMakeLists.txt", lists);
    sandbox.write("dep/dep.cppm", "export module dep;\nexport int one() { return 1; }");
    sandbox.append("xtask.toml", "[toolchain.new]\ncxx = 'clang++-19'");
    let sandbox = sandbox.path_first(sandbox.top.join("bin"));
    assert_snapshot!(sandbox.ok("build -p new --only dep").outcome("dep", "built").messages(), @"
    Note dep has C++ modules, so it is built with Ninja
    ");
    sandbox.ok("build -p new --only dep").outcome("dep", "cached");
}
