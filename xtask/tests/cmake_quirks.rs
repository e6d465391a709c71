//! What real projects do, which CMake by itself keeps no account of. In each case a fresh tree
//! would fail or change.

use crate::support::{Run, Sandbox, fixtures::*};
use insta::assert_snapshot;
use std::time::SystemTime;

/// Returns a program that prints VALUE, and that can include headers from its build folder.
fn app(body: &str, preamble: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let body = format!("include_directories(${{CMAKE_BINARY_DIR}})\n{body}");
    sandbox.manifest(APP).app(&body, &format!("{preamble}\n{PRINT_VALUE}"));
    sandbox
}

/// Returns the mtimes of the objects, and of the file that CMake writes whenever it runs.
fn traces_of_work(sandbox: &Sandbox) -> Vec<(String, SystemTime)> {
    let files = sandbox.sh("find build -name '*.o' -o -name cmake.check_cache | sort");
    assert!(files.contains("main.c.o") && files.contains("cmake.check_cache"), "{files}");
    files.lines().map(|file| (file.into(), sandbox.modified(file))).collect()
}

/// Asserts that the program prints `value`, and that one run left nothing to configure or compile.
#[track_caller]
fn settles_on(sandbox: &Sandbox, arguments: &str, value: &str) {
    assert_eq!(sandbox.prints(arguments), value);
    let before = traces_of_work(sandbox);
    let run = sandbox.ok(&format!("build {arguments}")).skips_configure("app");
    assert_eq!(traces_of_work(sandbox), before, "{run}");
}

#[test]
fn files_and_variables_that_a_configure_reads_are_watched() {
    let sandbox = app(
        r"file(STRINGS VERSION number)
        file(COPY data DESTINATION .)
        add_compile_definitions(VALUE=${number}$ENV{DIGIT}+COPIED)",
        "#include <data/copied.h>",
    );
    sandbox.write("app/VERSION", "1").write("app/data/copied.h", "#define COPIED 100");
    settles_on(&sandbox, "", "101");
    settles_on(sandbox.write("app/VERSION", "2"), "", "102");
    sandbox.replace_keeping_mtime("app/data/copied.h", "#define COPIED 200");
    settles_on(&sandbox, "", "202");
    settles_on(&sandbox.env("DIGIT", 5), "", "225");
}

#[test]
fn globs_are_evaluated_again_wherever_they_point() {
    let sandbox = app(
        r"file(GLOB outside ../cases/*.case)
        file(GLOB_RECURSE deep RELATIVE ${CMAKE_SOURCE_DIR} *.[xy])
        set(all ${outside} ${deep})
        list(LENGTH all count)
        add_compile_definitions(VALUE=${count})",
        "",
    );
    settles_on(sandbox.write("cases/one.case", ""), "", "1");
    settles_on(sandbox.write("cases/two.case", ""), "", "2");
    settles_on(sandbox.write("app/deep/er/file.y", ""), "", "3");

    let run = sandbox.write("app/deep/matches-nothing.z", "").ok("build");
    run.has_no_messages().skips_configure("app");
}

fn fetched_content_follows_its_url_and_survives_a_reconfigure(arguments: &str) {
    let body = format!(
        r"include(FetchContent)
        FetchContent_Declare(up URL ${{CMAKE_SOURCE_DIR}}/../v${{V}}.tgz {arguments})
        FetchContent_MakeAvailable(up)
        include_directories(${{up_SOURCE_DIR}})"
    );
    let sandbox = app(&body, "#include <up.h>");
    for version in ["1", "2"] {
        sandbox.write("up/up.h", format!("#define VALUE {version}"));
        sandbox.sh(&format!("touch -t 200001010000 up/up.h && tar czf v{version}.tgz up"));
        settles_on(&sandbox, &format!("-D V={version}"), version);
    }
    settles_on(sandbox.append("app/CMakeLists.txt", "# a comment"), "-D V=2", "2");
}

#[test]
fn fetched_content_in_its_usual_folder_stays_current() {
    fetched_content_follows_its_url_and_survives_a_reconfigure("");
}

#[test]
fn fetched_content_in_a_chosen_folder_stays_current() {
    let arguments = "SOURCE_DIR ${CMAKE_BINARY_DIR}/third/up";
    fetched_content_follows_its_url_and_survives_a_reconfigure(arguments);
}

#[test]
fn a_folder_that_is_filled_only_once_is_filled_again_on_a_reconfigure() {
    let sandbox = app(
        r##"if(NOT EXISTS ${CMAKE_BINARY_DIR}/made)
            file(WRITE ${CMAKE_BINARY_DIR}/made/once.h "#define VALUE 4")
        endif()"##,
        "#include <made/once.h>",
    );
    sandbox.ok("build");
    settles_on(sandbox.append("app/CMakeLists.txt", "# a comment"), "", "4");
}

#[test]
fn a_source_that_is_linked_into_the_build_folder_keeps_its_mtime() {
    let link = "file(CREATE_LINK ${CMAKE_SOURCE_DIR}/input ${CMAKE_BINARY_DIR}/input SYMBOLIC)";
    let sandbox = app(link, "");
    sandbox.write("app/input", "1").ok("build");
    let edited = sandbox.write("app/input", "2").modified("app/input");
    settles_on(sandbox.append("app/CMakeLists.txt", "# a comment"), "", "0");
    assert_eq!(sandbox.modified("app/input"), edited);
}

const MAKE_HEADER: &str = r"
    add_custom_command(OUTPUT made.h COMMAND cp ${CMAKE_SOURCE_DIR}/input made.h DEPENDS input)
    add_custom_target(made DEPENDS made.h)
    set_source_files_properties(main.c PROPERTIES OBJECT_DEPENDS ${CMAKE_BINARY_DIR}/made.h)";

#[test]
fn a_custom_command_follows_its_input_whatever_the_mtime() {
    let sandbox = app(MAKE_HEADER, "#include <made.h>");
    settles_on(sandbox.write("app/input", "#define VALUE 1"), "", "1");
    sandbox.replace_keeping_mtime("app/input", "#define VALUE 2");
    settles_on(&sandbox, "", "2");
}

#[test]
fn the_header_that_a_removed_custom_command_made_goes() {
    let sandbox = app(MAKE_HEADER, "#include <made.h>");
    sandbox.write("app/input", "#define VALUE 1").ok("build");
    let lists = sandbox.read("app/CMakeLists.txt").replace(MAKE_HEADER, "");
    sandbox.write("app/CMakeLists.txt", lists).fails("build").says("made.h");
}

const EXTRA_PROGRAM: &str = "add_executable(extra main.c)\nadd_test(NAME extra COMMAND extra)";

#[test]
fn a_program_that_is_no_longer_among_the_targets_is_not_tested() {
    let sandbox = app(EXTRA_PROGRAM, "");
    sandbox.ok("build");
    let run = sandbox.manifest(&format!("{APP}targets = ['app']")).ok("build");
    assert_eq!(run.tests("skipped"), ["extra"]);
    sandbox.manifest(APP).ok("build");
}

#[test]
fn a_program_that_is_now_excluded_from_all_is_not_tested() {
    let sandbox = app(EXTRA_PROGRAM, "");
    sandbox.ok("build");
    sandbox.app(&EXTRA_PROGRAM.replace("main.c", "EXCLUDE_FROM_ALL main.c"), PRINT_VALUE);
    assert_eq!(sandbox.fails("build").tests("failed"), ["extra"]);
}

#[test]
fn an_earlier_install_goes_once_install_is_false() {
    let sandbox = app("", "");
    sandbox.ok("build");
    assert!(sandbox.exists("build/default/install/app/bin"));
    sandbox.append("xtask.toml", "install = false").ok("build --until install");
    assert!(!sandbox.exists("build/default/install/app/bin"));
}

/// Builds two variants of a project that writes into its source tree, first in turn and then in
/// one run, which it returns.
fn build_variants_that_share_a_file(body: &str) -> Run {
    let sandbox = app(body, r#"#include "value.h""#);
    sandbox.write("app/value.in", "#define VALUE @N@");
    sandbox.append("xtask.toml", "[preset]\na.options.N = 1\nb.options.N = 2");
    for (preset, value) in [("a", "1"), ("b", "2"), ("a", "1")] {
        settles_on(&sandbox, &format!("--preset {preset}"), value);
    }
    sandbox.fails("build -j 1 --preset a --preset b")
}

#[test]
fn variants_that_link_into_the_source_tree_never_test_each_others_programs() {
    let run = build_variants_that_share_a_file(
        r"set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_SOURCE_DIR}/bin)
        configure_file(value.in value.h)",
    );
    assert_snapshot!(run.messages(), @"
    error: app (b) and app (a) both write [TMP]/checkout/app/bin/app, outside their build
        directories
     |
     = help: run these variants one after the other, or make the project write under
        CMAKE_BINARY_DIR
    ");
}

#[test]
fn variants_that_configure_into_the_source_tree_never_use_each_others_headers() {
    let body = "configure_file(value.in ${CMAKE_SOURCE_DIR}/value.h)";
    let run = build_variants_that_share_a_file(body);
    assert_snapshot!(run.messages(), @"
    Reconfiguring app (b): app/value.h changed: `[HASH]` -> `[HASH]`
    error: app (b) and app (a) both write [TMP]/checkout/app/value.h, outside their build
        directories
     |
     = help: run these variants one after the other, or make the project write under
        CMAKE_BINARY_DIR
    ");
}

#[test]
fn a_configure_check_follows_the_headers_of_a_needed_project() {
    let sandbox = app(
        r"include(CheckSymbolExists)
        set(CMAKE_REQUIRED_INCLUDES ${CMAKE_PREFIX_PATH}/include)
        check_symbol_exists(NEW dep.h HAS)
        add_compile_definitions(VALUE=0${HAS})",
        "",
    );
    sandbox.manifest(&APP_AND_DEP.replace("dependency.dep", "project.dep"));
    sandbox.bare("dep", "install(FILES dep.h DESTINATION include)");
    settles_on(sandbox.write("dep/dep.h", "#define NEW 1"), "", "1");
    settles_on(sandbox.write("dep/dep.h", ""), "", "0");
}

#[test]
fn an_external_project_follows_edits_to_its_source() {
    let sandbox = Sandbox::new();
    sandbox.superbuild(&format!("#define VALUE 1\n{PRINT_VALUE}"));
    settles_on(&sandbox, "", "1");
    sandbox.write("inner/main.c", format!("#define VALUE 22\n{PRINT_VALUE}"));
    settles_on(&sandbox, "", "22");
}

const INSTALLED_FILE: &str = "build/default/install/app/share/file";

#[test]
fn install_code_may_work_on_the_real_prefix() {
    let sandbox = Sandbox::bare_project(
        "",
        r"install(FILES file DESTINATION share)
        install(CODE [[file(APPEND ${CMAKE_INSTALL_PREFIX}/share/file +patched)]])",
    );
    sandbox.write("app/file", "plain").ok("build");
    assert_eq!(sandbox.read(INSTALLED_FILE), "plain+patched");
    let installed = sandbox.modified(INSTALLED_FILE);

    sandbox.ok("build");
    assert_eq!(sandbox.read(INSTALLED_FILE), "plain+patched");
    assert_eq!(sandbox.modified(INSTALLED_FILE), installed);
}

#[test]
fn nothing_is_installed_outside_the_prefix() {
    let sandbox = Sandbox::bare_project("", "install(FILES file DESTINATION share)");
    sandbox.write("app/file", "plain").ok("build --until install");
    sandbox.bare("app", &format!("install(FILES file DESTINATION {}/etc)", sandbox.top));
    assert_snapshot!(sandbox.ok("build --until install").messages(), @"
    Reconfiguring app: app/CMakeLists.txt changed: `[HASH]` -> `[HASH]`
    warning: app installs [TMP]/etc/file outside its prefix, which was left out
     |
     = help: give it a relative DESTINATION, by an option or a patch; a step may write anywhere
    ");
    assert!(!sandbox.exists("../etc"));
    assert!(!sandbox.exists(INSTALLED_FILE));
}

#[test]
fn a_dependency_follows_a_script_that_its_commands_name_and_may_hold_links_to_itself() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().append(
        "xtask.toml",
        r"build-system = 'commands'
        commands = [{ run = ['sh', '${root}/install.sh', '${prefix}'] }]",
    );
    sandbox.sh("ln -s $PWD/dep dep/one && ln -s $PWD dep/two");
    for value in ["1", "2"] {
        sandbox.write("install.sh", format!("printf {value} >$1/value"));
        let prefix = sandbox.ok("build").prefix("dep");
        assert_eq!(sandbox.read(prefix.join("value")), value);
    }
}

/// The CMake code in `body` must include more/t.cmake if that exists. This makes the file appear,
/// with a failing test in it, and returns why the project was configured again.
fn reason_once_the_file_appears(body: &str) -> String {
    let sandbox = Sandbox::bare_project("", &format!("add_test(NAME fine COMMAND true)\n{body}"));
    sandbox.ok("test");
    sandbox.ok("test").has_no_messages().skips_configure("app");

    sandbox.write("real/t.cmake", "add_test(NAME new COMMAND false)").sh("ln -s ../real app/more");
    let run = sandbox.fails("test");
    assert_eq!(run.tests("failed"), ["new"]);
    run.status("Reconfiguring")
}

#[test]
fn a_file_whose_existence_is_tested_is_seen_when_it_appears() {
    let reason = reason_once_the_file_appears(
        r"if(EXISTS ${CMAKE_SOURCE_DIR}/more/t.cmake)
            include(more/t.cmake)
        endif()",
    );
    assert_snapshot!(reason, @"Reconfiguring app: app/more/t.cmake was added, which it looks for");
}

#[test]
fn an_optional_include_is_seen_when_it_appears() {
    let reason = reason_once_the_file_appears("include(more/t.cmake OPTIONAL)");
    assert_snapshot!(reason, @"Reconfiguring app: app/more/t.cmake was added, which it looks for");
}

#[test]
fn a_globbed_file_behind_a_link_is_seen_when_it_appears() {
    let reason = reason_once_the_file_appears(
        r"file(GLOB found */t.cmake)
        foreach(file ${found})
            include(${file})
        endforeach()",
    );
    assert_snapshot!(reason, @"Reconfiguring app: app/more was added, which it looks for");
}

/// The CMake code in `rule` must make the file `out`.
fn the_file_of_a_rule_in_a_subdirectory_goes_with_it(rule: &str) {
    let sandbox = Sandbox::bare_project(
        "",
        r"add_subdirectory(sub elsewhere)
        add_test(NAME t COMMAND test -e elsewhere/out)",
    );
    sandbox.write("app/sub/CMakeLists.txt", rule).ok("test");
    assert_eq!(sandbox.write("app/sub/CMakeLists.txt", "").fails("test").tests("failed"), ["t"]);
}

#[test]
fn the_byproduct_of_a_removed_target_goes() {
    the_file_of_a_rule_in_a_subdirectory_goes_with_it(
        "add_custom_target(g ALL COMMAND touch out BYPRODUCTS out)",
    );
}

#[test]
fn the_output_of_a_removed_command_goes() {
    the_file_of_a_rule_in_a_subdirectory_goes_with_it(
        r"add_custom_command(OUTPUT out COMMAND touch out)
        add_custom_target(g ALL DEPENDS out)",
    );
}

#[test]
fn an_input_that_only_a_depfile_names_is_followed_whatever_its_mtime() {
    let body = r"
        add_custom_command(OUTPUT out DEPFILE out.dep
            COMMAND sh ${CMAKE_SOURCE_DIR}/make.sh ${CMAKE_SOURCE_DIR})
        add_custom_target(g ALL DEPENDS out)
        add_test(NAME t COMMAND grep good out)";
    for generator in GENERATORS {
        let sandbox = Sandbox::bare_project(&format!("generator = '{generator}'"), body);
        sandbox.write("app/make.sh", r#"cp $1/in out; echo "out: $1/in" >out.dep"#);
        sandbox.write("app/in", "good").ok("test");
        sandbox.replace_keeping_mtime("app/in", "evil");
        assert_eq!(sandbox.fails("test").tests("failed"), ["t"], "{generator}");
    }
}
