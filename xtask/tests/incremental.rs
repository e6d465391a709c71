//! A project's tree, built again and again, gives what a fresh one would, and does no work twice.

use crate::support::{Sandbox, fixtures::*, items};

const GENERATORS: [&str; 2] = ["Ninja", "Unix Makefiles"];

#[test]
fn a_header_replaced_with_its_old_mtime_is_noticed_outside_the_project_and_inside() {
    for generator in GENERATORS {
        let sandbox = Sandbox::new();
        let main = format!(
            "#include <system.h>\n#include \"own.h\"\n#define VALUE (SYSTEM + OWN)\n{PRINT_VALUE}"
        );
        sandbox
            .manifest(&format!(
                "{APP}generator = '{generator}'\nflags.c = ['-isystem', '{}/include']",
                sandbox.top
            ))
            .app("", &main);
        sandbox
            .write("../include/system.h", "#define SYSTEM 10")
            .write("app/own.h", "#define OWN 1");
        assert_eq!(sandbox.prints(""), "11");
        sandbox.replace_keeping_mtime("../include/system.h", "#define SYSTEM 20");
        sandbox.ok("build").says("include/system.h changed");
        assert_eq!(sandbox.prints(""), "21");
        sandbox.replace_keeping_mtime("app/own.h", "#define OWN 2");
        assert_eq!(sandbox.prints(""), "22");
    }
}

#[test]
fn a_system_library_replaced_with_its_old_mtime_is_noticed() {
    let sandbox = Sandbox::new();
    let make_library = |value: u32| {
        sandbox.write("../lib/sys.c", format!("int sys(void) {{ return {value}; }}")).sh(
            "cd ../lib && cc -c sys.c && ar rcs libsys.a sys.o && touch -t 200001010000 libsys.a",
        );
    };
    sandbox
        .manifest(&format!("{APP}flags.link = ['-L{}/lib']", sandbox.top))
        .app("link_libraries(sys)", &format!("int sys(void);\n#define VALUE sys()\n{PRINT_VALUE}"));
    for value in [1, 2] {
        make_library(value);
        assert_eq!(sandbox.prints(""), value.to_string());
    }
}

#[test]
fn an_edited_default_and_a_new_globbed_file_take_effect() {
    let sandbox = Sandbox::new();
    let body = |default| {
        format!(
            "set(N {default} CACHE STRING \"\")\nfile(GLOB more *.txt)\nlist(LENGTH more count)\nadd_compile_definitions(VALUE=${{N}}${{count}})"
        )
    };
    sandbox.manifest(APP).app(&body(1), PRINT_VALUE);
    assert_eq!(sandbox.prints(""), "11");
    sandbox.app(&body(2), PRINT_VALUE);
    assert_eq!(sandbox.prints(""), "21");
    sandbox.write("app/new.txt", "").ok("build").says("new.txt was added");
    assert_eq!(sandbox.prints(""), "22");
}

#[test]
fn the_program_of_a_removed_target_goes() {
    let sandbox = Sandbox::new();
    let test = "add_test(NAME old COMMAND ${CMAKE_BINARY_DIR}/old)";
    sandbox
        .manifest(APP)
        .app(&format!("add_executable(old main.c)\n{test}"), PRINT_VALUE)
        .ok("build");
    assert_eq!(sandbox.app(test, PRINT_VALUE).fails("build").tests("failed"), ["old"]);
}

#[test]
fn the_prefix_holds_what_a_fresh_install_would_and_unchanged_files_keep_their_mtime() {
    let sandbox = Sandbox::new();
    sandbox.manifest(APP).bare("app", "install(DIRECTORY data DESTINATION share)");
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

#[test]
fn a_second_run_configures_and_compiles_nothing_and_a_new_option_keeps_the_objects() {
    for generator in GENERATORS {
        let sandbox = Sandbox::new();
        sandbox.manifest(&format!("{APP}generator = '{generator}'"));
        sandbox.app(
            "option(IDLE \"\" OFF)\nconfigure_file(config.in config.h)\ninclude_directories(${CMAKE_BINARY_DIR})",
            &format!("#include <config.h>\n{PRINT_VALUE}"),
        );
        sandbox.write("app/config.in", "#define VALUE 1").ok("build");
        let object = "build/default/app/CMakeFiles/app.dir/main.c.o";
        let compiled = sandbox.modified(object);
        let run = sandbox.ok("build").never_says("onfiguring");
        assert!(items(&run.package("app")["phases"]).all(|phase| phase["name"] != "configure"));
        sandbox.ok("build -D IDLE=ON").says("Reconfiguring");
        assert!(
            !sandbox.read("build/default/.xtask/app/build.log").contains("Configuring done"),
            "{generator} ran CMake again"
        );
        assert_eq!(sandbox.modified(object), compiled, "{generator}");
        sandbox.ok("build --fresh");
        assert_ne!(sandbox.modified(object), compiled);
    }
}

#[test]
fn a_cache_edited_by_hand_is_put_right() {
    let sandbox = Sandbox::new();
    sandbox.manifest(APP).app("", PRINT_VALUE).ok("build");
    sandbox
        .sh("cmake -DCMAKE_C_FLAGS=-DVALUE=9 build/default/app && cmake --build build/default/app");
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
    sandbox.app("", PRINT_VALUE).sh("mv app inner");
    sandbox.manifest(APP).bare("app", "include(ExternalProject)\nExternalProject_Add(inner SOURCE_DIR ${CMAKE_SOURCE_DIR}/../inner CMAKE_ARGS -DCMAKE_INSTALL_PREFIX=${CMAKE_INSTALL_PREFIX})");
    for value in ["1", "2"] {
        assert_eq!(sandbox.env("CFLAGS", format!("-DVALUE={value}")).prints(""), value);
    }
}
