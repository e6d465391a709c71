//! Edits to the settings, the sources and the surroundings of a project and its dependency.

use super::{Input, SYNTAX_ERROR, Scene, Setup, input};
use crate::support::Sandbox;
use std::fs;

pub const SCENE: Scene = Scene {
    inputs: INPUTS,
    write_fixed_files,
    begin_setup,
    describe: "cd install/app; find . -type f | sort; cat share/own.h || true; bin/app",
};

const INPUTS: &[Input] = &[
    input("dep source", 3, |setup, value| {
        setup.add("dep/dep.c", format!("int dep(void) {{ show(); return {value}; }}"));
    }),
    input("app source", 3, |setup, value| {
        setup.add("app/main.c", format!("int own(void) {{ return {value}; }}"));
    }),
    input("app header", 3, |setup, value| {
        setup.add("app/own.h", format!("#define OWN {value}"));
    }),
    input("dep's outside header", 3, |setup, value| {
        setup.add("../include/for_dep.h", format!("#define OUTSIDE {value}"));
    }),
    input("app's outside header", 3, |setup, value| {
        setup.add("../include/for_app.h", format!("#define OUTSIDE {value}"));
    }),
    input("outside library", 3, |setup, value| {
        let library = fs::read(setup.top.join(format!("lib/{value}.a"))).unwrap();
        setup.files.insert("../lib/liboutside.a", library);
    }),
    input("dep option", 3, |setup, value| {
        if value > 0 {
            setup.add("xtask.toml", format!("dependency.dep.options.OPTION = {value}"));
        }
    }),
    input("dep's place", 3, |setup, value| {
        if value < 2 {
            setup.add("xtask.toml", format!("dependency.dep.in-place = {}", value == 1));
        }
    })
    .with_the_same_result(),
    input("app option", 3, |setup, value| {
        if value > 0 {
            setup.add("xtask.toml", format!("project.app.options.OPTION = {value}"));
        }
    }),
    input("option default", 2, |setup, value| {
        setup.add("app/CMakeLists.txt", format!(r#"set(OPTION default{value} CACHE STRING "")"#));
        setup.add("app/CMakeLists.txt", "target_compile_definitions(app PRIVATE OPTION=${OPTION})");
    })
    .only_while("app option", 0),
    input("flags", 3, |setup, value| {
        let flag = ["", ", '-DFLAG=1'", ", '-DFLAG=2'"][value];
        let line = format!("preset.p.flags.c = ['-isystem', '{}/include'{flag}]", setup.top);
        setup.add("xtask.toml", line);
    }),
    input("CFLAGS", 3, |setup, value| {
        setup.env.insert("CFLAGS", ["", "-DINHERITED=1", "-DINHERITED=2"][value].into());
    }),
    input("CPATH", 2, |setup, value| {
        setup.env.insert("CPATH", format!("{}/path{value}", setup.top));
    }),
    input("compiler", 3, |setup, value| {
        let front = setup.top.join("front-cc");
        setup.env.insert("CC", ["gcc", "gcc -DCOMPILER=argument", front.as_str()][value].into());
    }),
    input("compiler behind a script", 2, |setup, value| {
        setup.scripts.insert("../hidden-cc", format!(r#"exec gcc -DCOMPILER=hidden{value} "$@""#));
    })
    .only_while("compiler", 2),
    input("build type", 2, |setup, value| {
        let build_type = ["Debug", "Release"][value];
        setup.add("xtask.toml", format!("preset.p.build-type = '{build_type}'"));
    }),
    input("generator", 2, |setup, value| {
        let generator = ["Ninja", "Unix Makefiles"][value];
        setup.add("xtask.toml", format!("project.app.generator = '{generator}'"));
    }),
    input("installed file", 3, |setup, value| {
        let rules = [
            "",
            "install(FILES own.h DESTINATION share)",
            "install(FILES main.c DESTINATION share RENAME own.h)",
        ];
        setup.add("app/CMakeLists.txt", rules[value]);
    }),
    input("globbed source", 2, |setup, value| {
        if value == 1 {
            setup.add("app/more.c", GLOBBED_SOURCE);
        }
    }),
    input(SYNTAX_ERROR, 2, |setup, value| {
        if value == 1 {
            setup.add("app/main.c", "int broken = ;");
        }
    }),
];

/// It has no tables, so that an input can add a line for any key.
const MANIFEST: &str = "
default-preset = 'p'
project.app.path = 'app'
project.app.needs = ['dep']
dependency.dep.path = 'dep'";

const DEP_OPTION: &str = r#"
set(OPTION none CACHE STRING "")
add_compile_definitions(OPTION=${OPTION})"#;

const APP_LISTS: &str = r#"
cmake_minimum_required(VERSION 3.22)
project(app C)
enable_testing()
find_package(dep REQUIRED)
file(GLOB sources *.c)
add_executable(app ${sources})
target_link_libraries(app dep @TOP@/lib/liboutside.a)
string(MAKE_C_IDENTIFIER "${CMAKE_GENERATOR}" generator)
target_compile_definitions(app PRIVATE GENERATOR=${generator})
install(TARGETS app)
add_test(NAME app COMMAND app)"#;

/// Both packages print the macros that they were compiled with.
const SHOW_MACROS: &str = r#"
#include <stdio.h>
#include <by_path.h>
#define TEXT(x) #x
#define SHOW(x) printf(#x "=%s ", TEXT(x))
static void show(void) {
  SHOW(OUTSIDE); SHOW(OWN); SHOW(OPTION); SHOW(FLAG); SHOW(INHERITED);
  SHOW(BY_PATH); SHOW(COMPILER); SHOW(NDEBUG); SHOW(GENERATOR);
}"#;

const APP_INCLUDES: &str = r#"
#include <dep.h>
#include <for_app.h>
#include "own.h""#;

const APP_MAIN: &str = r#"
int outside(void), own(void);
int main(void) { show(); printf("%d %d %d\n", dep(), outside(), own()); }"#;

const GLOBBED_SOURCE: &str = r#"
#include <stdio.h>
__attribute__((constructor)) static void more(void) { puts("more"); }"#;

fn begin_setup(setup: &mut Setup) {
    setup.add("xtask.toml", MANIFEST);
    setup.add("dep/dep.c", "#include <for_dep.h>");
    setup.add("dep/dep.c", SHOW_MACROS);
    setup.add("app/CMakeLists.txt", APP_LISTS.replace("@TOP@", setup.top.as_str()));
    setup.add("app/main.c", [APP_INCLUDES, SHOW_MACROS, APP_MAIN].concat());
}

fn write_fixed_files(sandbox: &Sandbox) {
    sandbox.library("dep", DEP_OPTION, "0");
    sandbox.script("../front-cc", r#"exec "$(dirname "$0")/hidden-cc" "$@""#);
    for value in 0..3 {
        sandbox.write(&format!("../path{value}/by_path.h"), format!("#define BY_PATH {value}\n"));
        sandbox.write("../lib/outside.c", format!("int outside(void) {{ return {value}; }}"));
        sandbox.sh(&format!("cd ../lib && cc -c outside.c && ar rcs {value}.a outside.o"));
    }
}
