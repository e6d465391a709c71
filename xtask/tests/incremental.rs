//! A project's tree, built again and again, gives what a fresh one would, and does no work twice.

use crate::support::{Sandbox, fixtures::*};
use insta::{allow_duplicates, assert_snapshot};

#[test]
fn a_header_replaced_with_its_old_mtime_is_noticed_outside_the_project_and_inside() {
    let main = format!(
        r#"#include <system.h>
        #include "own.h"
        #define VALUE (SYSTEM + OWN)
        {PRINT_VALUE}"#
    );
    for generator in GENERATORS {
        let sandbox = Sandbox::new();
        let top = &sandbox.top;
        sandbox.app("", &main).manifest(&format!(
            r"{APP}generator = '{generator}'
            flags.c = ['-isystem', '{top}/include']"
        ));
        sandbox.write("../include/system.h", "#define SYSTEM 10");
        sandbox.write("app/own.h", "#define OWN 1");
        assert_eq!(sandbox.prints(""), "11");

        sandbox.replace_keeping_mtime("../include/system.h", "#define SYSTEM 20");
        allow_duplicates! {
            assert_snapshot!(sandbox.ok("build").status("Updating"), @"
            Updating app: [TMP]/include/system.h changed: `[HASH]` -> `[HASH]`
            ");
        }
        assert_eq!(sandbox.prints(""), "21");

        sandbox.replace_keeping_mtime("app/own.h", "#define OWN 2");
        assert_eq!(sandbox.prints(""), "22");
    }
}

#[test]
fn a_system_library_replaced_with_its_old_mtime_is_noticed() {
    let sandbox = Sandbox::new();
    sandbox.manifest(&format!("{APP}flags.link = ['-L{}/lib']", sandbox.top));
    let main = format!("int sys(void);\n#define VALUE sys()\n{PRINT_VALUE}");
    sandbox.app("link_libraries(sys)", &main);
    for value in ["1", "2"] {
        sandbox.write("../lib/sys.c", format!("int sys(void) {{ return {value}; }}"));
        sandbox.sh("cd ../lib && cc -c sys.c && ar rcs libsys.a sys.o");
        sandbox.sh("touch -t 200001010000 ../lib/libsys.a");
        assert_eq!(sandbox.prints(""), value);
    }
}

#[test]
fn an_edited_default_of_a_cache_variable_takes_effect() {
    let sandbox = Sandbox::new();
    sandbox.manifest(APP);
    for default in ["1", "2"] {
        let body = format!(
            r#"set(N {default} CACHE STRING "")
            add_compile_definitions(VALUE=${{N}})"#
        );
        assert_eq!(sandbox.app(&body, PRINT_VALUE).prints(""), default);
    }
}

#[test]
fn a_new_globbed_file_takes_effect() {
    let sandbox = Sandbox::new();
    let body = r"
        file(GLOB found *.txt)
        list(LENGTH found count)
        add_compile_definitions(VALUE=${count})";
    assert_eq!(sandbox.manifest(APP).app(body, PRINT_VALUE).prints(""), "1");
    let run = sandbox.write("app/new.txt", "").ok("build");
    assert_snapshot!(run.messages(), @"
    Reconfiguring app: app/new.txt was added, which it looks for
    ");
    assert_eq!(sandbox.prints(""), "2");
}

#[test]
fn the_program_of_a_removed_target_goes() {
    let sandbox = Sandbox::new();
    let test = "add_test(NAME old COMMAND ${CMAKE_BINARY_DIR}/old)";
    sandbox.manifest(APP).app(&format!("add_executable(old main.c)\n{test}"), PRINT_VALUE);
    sandbox.ok("build");
    assert_eq!(sandbox.app(test, PRINT_VALUE).fails("build").tests("failed"), ["old"]);
}

#[test]
fn the_prefix_holds_what_a_fresh_install_would_and_unchanged_files_keep_their_mtime() {
    let sandbox = Sandbox::bare_project("", "install(DIRECTORY data DESTINATION share)");
    for name in ["same", "edited", "dropped", "damaged"] {
        sandbox.write(&format!("app/data/{name}"), "one");
    }
    sandbox.ok("build");
    let prefix = sandbox.at("build/default/install/app/share/data");
    let before = prefix.modified("same");

    sandbox.replace_keeping_mtime("app/data/edited", "two");
    prefix.replace_keeping_mtime("damaged", "o");
    prefix.write("stray", "");
    sandbox.sh("rm app/data/dropped");
    sandbox.ok("build");
    assert_eq!(prefix.sh("grep -r . | sort"), "damaged:one\nedited:two\nsame:one");
    assert!(!prefix.exists("stray"));
    assert_eq!(prefix.modified("same"), before);
}

const OBJECT: &str = "build/default/app/CMakeFiles/app.dir/main.c.o";

/// Returns a built project that has a generated header, and the option IDLE, which does nothing.
fn built_project(generator: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let body = r#"
        option(IDLE "" OFF)
        configure_file(config.in config.h)
        include_directories(${CMAKE_BINARY_DIR})"#;
    sandbox.manifest(&format!("{APP}generator = '{generator}'"));
    sandbox.app(body, &format!("#include <config.h>\n{PRINT_VALUE}"));
    sandbox.write("app/config.in", "#define VALUE 1").ok("build");
    sandbox
}

#[test]
fn a_second_run_configures_and_compiles_nothing() {
    for generator in GENERATORS {
        let sandbox = built_project(generator);
        let compiled = sandbox.modified(OBJECT);
        sandbox.ok("build").has_no_messages().skips_configure("app");
        assert_eq!(sandbox.modified(OBJECT), compiled, "{generator}");
    }
}

#[test]
fn a_new_option_configures_once_and_keeps_the_objects() {
    for generator in GENERATORS {
        let sandbox = built_project(generator);
        let compiled = sandbox.modified(OBJECT);
        allow_duplicates! {
            assert_snapshot!(sandbox.ok("build -D IDLE=ON").messages(), @"
            Reconfiguring app: options.IDLE changed: (none) -> `ON`
            ");
        }
        let ran_cmake = |phase| {
            let log = sandbox.read(format!("build/default/.xtask/app/{phase}.log"));
            log.contains("Configuring done")
        };
        assert!(ran_cmake("configure"));
        assert!(!ran_cmake("build"), "{generator} ran CMake again");
        assert_eq!(sandbox.modified(OBJECT), compiled, "{generator}");
    }
}

#[test]
fn fresh_compiles_again() {
    for generator in GENERATORS {
        let sandbox = built_project(generator);
        let compiled = sandbox.modified(OBJECT);
        allow_duplicates! {
            assert_snapshot!(sandbox.ok("build --fresh").messages(), @"
            Rebuilding app: --fresh was given
            ");
        }
        assert_ne!(sandbox.modified(OBJECT), compiled, "{generator}");
    }
}

#[test]
fn a_cache_edited_by_hand_is_put_right() {
    let sandbox = Sandbox::new();
    sandbox.manifest(APP).app("", PRINT_VALUE).ok("build");
    sandbox.sh("cmake -DCMAKE_C_FLAGS=-DVALUE=9 build/default/app");
    sandbox.sh("cmake --build build/default/app");
    assert_eq!(sandbox.prints(""), "0");
}

#[test]
fn a_project_follows_edits_to_the_project_that_it_needs() {
    let sandbox = Sandbox::new();
    sandbox.app_and_dep().manifest(&APP_AND_DEP.replace("dependency.dep", "project.dep"));
    assert_eq!(sandbox.prints(""), "1");
    sandbox.replace_keeping_mtime("dep/dep.c", &library_source("dep", "VALUE + 1"));
    assert_eq!(sandbox.prints(""), "2");
    assert!(sandbox.entries().is_empty());
}

#[test]
fn flags_reach_an_external_project_that_was_configured_before() {
    let sandbox = Sandbox::new();
    sandbox.superbuild(PRINT_VALUE);
    for value in ["1", "2"] {
        assert_eq!(sandbox.env("CFLAGS", format!("-DVALUE={value}")).prints(""), value);
    }
}
