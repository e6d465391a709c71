//! An entry that can't be moved to another store's path is built there instead.

use super::stack;
use crate::support::{Run, Sandbox};
use insta::assert_snapshot;

/// The dependency is compiled with the macro DATA as `path`, and its function has this body.
fn dependency_that_holds(path: &str, body: &str) -> Sandbox {
    let sandbox = Sandbox::new().with_folder_remote();
    let lists = format!(
        r#"
        cmake_path(GET CMAKE_INSTALL_PREFIX FILENAME name)
        add_compile_definitions(DATA="{path}")"#
    );
    sandbox.app_and_dep().library("dep", &lists, "");
    sandbox.write("dep/dep.c", format!("#include <unistd.h>\nint dep(void) {{ {body} }}\n"));
    sandbox
}

const USE_PATH: &str = "return access(DATA, R_OK);";

/// The library's folder is lib64 on some systems.
fn messages(run: Run) -> String {
    run.masking("lib64/", "lib/").messages()
}

#[test]
fn a_binary_that_needs_its_path_is_restored_only_there_and_is_never_patched() {
    let sandbox = dependency_that_holds("${CMAKE_INSTALL_PREFIX}/include", USE_PATH);
    sandbox.ok("build --push");
    // Without the archive, an attempt to download it would be warned of.
    let archive = &sandbox.remote_files("*.tar.zst")[0];
    sandbox.sh(&format!("mv {archive} ../archive"));
    let other = sandbox.elsewhere("other");
    assert_snapshot!(messages(other.ok("build").outcome("dep", "built")), @"
    Rebuilding dep: the remote's build doesn't suit: lib/libdep.a needs the path
        [TMP]/cache/v1/entries/dep-[HASH]-0/include
    ");
    assert_eq!(other.prints(""), "0");

    sandbox.sh(&format!("mv ../archive {archive} && rm -rf ../cache"));
    sandbox.ok("build").outcome("dep", "restored");
}

/// Pushes the dependency, and returns the messages of a store that has to build it all the same.
#[track_caller]
fn rebuilt_in_another_store(sandbox: &Sandbox) -> String {
    sandbox.ok("build -p debug --only dep --push");
    messages(sandbox.with_cache("other").ok("build -p debug --only dep").outcome("dep", "built"))
}

#[test]
fn a_path_counts_also_if_it_is_cut_into_operands() {
    let copy_path = "char path[] = DATA; return access(path, R_OK);";
    let sandbox = dependency_that_holds("${CMAKE_INSTALL_PREFIX}/include", copy_path);
    // The compiler decides whether the path stays whole, and so how the message ends.
    let messages = rebuilt_in_another_store(&sandbox);
    assert_snapshot!(messages.split_inclusive("needs").next().unwrap(), @"
    Rebuilding dep: the remote's build doesn't suit: lib/libdep.a needs
    ");
}

#[test]
fn a_path_counts_also_if_it_is_relative() {
    let sandbox = dependency_that_holds("../${name}/include", USE_PATH);
    assert_snapshot!(rebuilt_in_another_store(&sandbox), @"
    Rebuilding dep: the remote's build doesn't suit: lib/libdep.a needs a path in dep-[HASH]-0
    ");
}

#[test]
fn a_path_counts_also_if_it_ends_like_a_source() {
    let sandbox = dependency_that_holds("${CMAKE_INSTALL_PREFIX}/share/kernel.cu", USE_PATH);
    assert_snapshot!(rebuilt_in_another_store(&sandbox), @"
    Rebuilding dep: the remote's build doesn't suit: lib/libdep.a needs the path
        [TMP]/cache/v1/entries/dep-[HASH]-0/share/kernel.cu
    ");
}

#[test]
fn text_is_not_rewritten_to_a_path_that_needs_quotes() {
    let sandbox = stack().with_folder_remote();
    sandbox.ok("build --only base --push");
    let run = sandbox.with_cache("a b").ok("build --only base").outcome("base", "built");
    assert_snapshot!(messages(run), @"
    Rebuilding base: the remote's build doesn't suit: [TMP]/a b/v1 would need quotes in
        share/paths
    ");
}
