//! Edits to what a project's commands use, most of which its build tool never learns of.

use super::{Input, SYNTAX_ERROR, Scene, Setup, input};
use crate::support::Sandbox;

pub const SCENE: Scene =
    Scene { inputs: INPUTS, write_fixed_files, begin_setup, describe: DESCRIBE };

/// The list of files shows leftovers. The build tools' own files depend on what ran when.
const DESCRIBE: &str = r"
    cd app; ./app; ./fortran; cat nested/*.out copied/*
    find . -name CMakeFiles -prune -o -name '.[a-z]*' -prune -o -type f -print | sort";

const INPUTS: &[Input] = &[
    input("Fortran include", 3, |setup, value| {
        setup.add("v.inc", format!("integer, parameter :: v = {value}"));
    }),
    input("Fortran module", 3, |setup, value| {
        setup.add("kinds.f90", format!("module kinds{value}\ninclude 'v.inc'\nend module"));
        setup.add("main.f90", format!("program main\nuse kinds{value}\nprint *, v\nend"));
    }),
    input("linker script", 3, |setup, value| {
        setup.add("symbols.ld", format!("linked = {};", value + 1));
    }),
    input("header", 3, |setup, value| {
        setup.add("second/v.h", format!("#define HEADER {value}"));
    })
    .only_while("hiding header", 0),
    input("hiding header", 3, |setup, value| match value {
        1 => setup.add("first/v.h", "#define HEADER 10"),
        2 => setup.add("v.h", "#define HEADER 20"),
        _ => {}
    }),
    input("optional file", 2, |setup, value| {
        if value == 1 {
            setup.add("optional.txt", "");
        }
    }),
    input("PATH", 3, |setup, value| {
        let path = format!("{}/tools{value}:{}", setup.top, std::env::var("PATH").unwrap());
        setup.env.insert("PATH", path);
    }),
    input("variable", 3, |setup, value| {
        if value > 0 {
            setup.env.insert("FOO_MODE", value.to_string());
        }
    }),
    input("generator script", 3, |setup, value| {
        setup.add("gen.sh", format!("echo '#define SCRIPT {value}' >>made.h"));
    }),
    input("generator's data", 3, |setup, value| {
        setup.add("data.txt", format!("#define DATA {value}"));
    })
    .only_while("generator's override", 0)
    .undeclared(),
    input("generator's override", 2, |setup, value| {
        if value == 1 {
            setup.add("override.txt", "#define DATA 10");
        }
    })
    .undeclared(),
    input("generator's byproduct", 3, |setup, value| {
        setup.add("gen.sh", format!("mkdir -p by{value} && touch by{value}/product"));
    })
    .undeclared(),
    input("nested default", 3, |setup, value| {
        setup.add("nested/CMakeLists.txt", format!(r#"set(DEFAULT {value} CACHE STRING "")"#));
        setup
            .add("nested/CMakeLists.txt", "file(WRITE ${CMAKE_BINARY_DIR}/default.out ${DEFAULT})");
    }),
    input("nested source", 3, |setup, value| {
        setup.add("nested/source.txt", value.to_string());
    }),
    input("test output", 3, |setup, value| {
        setup.add("test.sh", format!("mkdir results && touch results/{value}"));
    }),
    input("copied folder", 3, |setup, value| match value {
        0 => setup.add("copied/one", "0"),
        1 => setup.add("copied/one", "1"),
        _ => setup.add("copied/two", "2"),
    }),
    input("spare target", 3, |setup, value| {
        let lines = [
            "",
            "add_library(one spare.c)",
            "add_library(one EXCLUDE_FROM_ALL spare.c)\nadd_library(two spare.c)",
        ];
        setup.add("CMakeLists.txt", lines[value]);
    }),
    input("build tool", 2, |setup, value| {
        let generator = ["Ninja", "Unix Makefiles"][value];
        setup.add("xtask.toml", format!("project.app.generator = '{generator}'"));
    }),
    input(SYNTAX_ERROR, 2, |setup, value| {
        if value == 1 {
            setup.add("main.c", "int broken = ;");
        }
    }),
];

/// CMake's trials of the compilers are left out, as they would take most of each step's time.
const LISTS: &str = r#"
cmake_minimum_required(VERSION 3.22)
set(CMAKE_C_COMPILER_FORCED TRUE)
set(CMAKE_Fortran_COMPILER_FORCED TRUE)
project(app C Fortran)
enable_testing()
set(source ${CMAKE_SOURCE_DIR})

find_program(TOOL tool REQUIRED)
execute_process(COMMAND ${TOOL} OUTPUT_VARIABLE tool OUTPUT_STRIP_TRAILING_WHITESPACE)
set(name FOO)
set(optional 0)
if(EXISTS ${source}/optional.txt)
  set(optional 1)
endif()
set_source_files_properties(main.c PROPERTIES COMPILE_DEFINITIONS
  "TOOL=${tool};MODE=0$ENV{${name}_MODE};OPTIONAL=${optional}")

add_custom_command(OUTPUT made.h COMMAND sh ${source}/gen.sh ${source})
add_executable(app main.c made.h)
target_include_directories(app PRIVATE first second ${CMAKE_BINARY_DIR})
target_link_options(app PRIVATE -no-pie ${source}/symbols.ld)
target_compile_options(app PRIVATE -fno-pie)
add_custom_command(TARGET app POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${source}/copied copied)
add_executable(fortran kinds.f90 main.f90)

include(ExternalProject)
ExternalProject_Add(nested SOURCE_DIR ${source}/nested BINARY_DIR nested INSTALL_COMMAND "")
add_test(NAME write COMMAND sh ${source}/test.sh)"#;

const MAIN: &str = r#"
#include "made.h"
#include "v.h"
int printf(const char *, ...);
extern char linked;
int main(void) {
  printf("%d %d %d %d %d %d %p\n", TOOL, MODE, OPTIONAL, SCRIPT, DATA, HEADER, &linked);
}"#;

const NESTED_LISTS: &str = r"
cmake_minimum_required(VERSION 3.22)
project(nested NONE)
add_custom_command(OUTPUT source.out COMMAND cp ${CMAKE_SOURCE_DIR}/source.txt source.out)
add_custom_target(copy ALL DEPENDS source.out)";

fn begin_setup(setup: &mut Setup) {
    setup.add("CMakeLists.txt", LISTS);
    setup.add("main.c", MAIN);
    setup.add("gen.sh", "cat $1/override.txt >made.h || cat $1/data.txt >made.h");
    setup.add("nested/CMakeLists.txt", NESTED_LISTS);
}

fn write_fixed_files(sandbox: &Sandbox) {
    sandbox.write("spare.c", "int spare;").write("first/other.h", "");
    for value in 0..3 {
        sandbox.script(&format!("../tools{value}/tool"), &format!("echo {value}"));
    }
}
