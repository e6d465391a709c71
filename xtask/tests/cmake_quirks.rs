//! What real projects do, which CMake by itself keeps no account of. In each case a fresh tree
//! would fail or change.

use crate::support::{Sandbox, fixtures::*};

fn app(body: &str, main: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.manifest(APP).app(
        &format!("include_directories(${{CMAKE_BINARY_DIR}})\n{body}"),
        &format!("{main}\n{PRINT_VALUE}"),
    );
    sandbox
}

/// Nothing may be left to do after a run.
#[track_caller]
fn settles_on(sandbox: &Sandbox, arguments: &str, value: &str) {
    assert_eq!(sandbox.prints(arguments), value);
    sandbox
        .ok(&format!("build -v {arguments}"))
        .never_says("onfiguring")
        .never_says("Building C object");
}

#[test]
fn files_and_variables_that_a_configure_reads_are_watched() {
    let sandbox = app(
        "file(STRINGS VERSION number)\nfile(COPY data DESTINATION .)\nadd_compile_definitions(VALUE=${number}$ENV{DIGIT}+COPIED)",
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
        "file(GLOB a ../cases/*)\nfile(GLOB_RECURSE b RELATIVE ${CMAKE_SOURCE_DIR} *.[xy])\nset(all ${a} ${b})\nlist(LENGTH all n)\nadd_compile_definitions(VALUE=${n})",
        "",
    );
    settles_on(sandbox.write("cases/one", ""), "", "1");
    settles_on(sandbox.write("cases/two", ""), "", "2");
    settles_on(sandbox.write("app/deep/er/file.y", ""), "", "3");
    sandbox.write("app/deep/other.z", "").ok("build").never_says("onfiguring");
}

#[test]
fn fetched_content_follows_its_url_and_survives_a_reconfigure() {
    for place in ["", "SOURCE_DIR ${CMAKE_BINARY_DIR}/third/up"] {
        let fetch = format!(
            "include(FetchContent)\nFetchContent_Declare(up URL ${{CMAKE_SOURCE_DIR}}/../v${{V}}.tgz {place})\nFetchContent_MakeAvailable(up)\ninclude_directories(${{up_SOURCE_DIR}})"
        );
        let sandbox = app(&fetch, "#include <up.h>");
        for version in [1, 2] {
            sandbox
                .write("up/up.h", format!("#define VALUE {version}"))
                .sh(&format!("touch -t 200001010000 up/up.h && tar czf v{version}.tgz up"));
            settles_on(&sandbox, &format!("-D V={version}"), &version.to_string());
        }
        settles_on(sandbox.append("app/CMakeLists.txt", "# a comment"), "-D V=2", "2");
    }
}

#[test]
fn a_folder_that_is_filled_only_once_is_filled_again_and_a_linked_source_keeps_its_mtime() {
    let once = "if(NOT EXISTS ${CMAKE_BINARY_DIR}/made)\nfile(WRITE ${CMAKE_BINARY_DIR}/made/once.h \"#define VALUE 4\")\nendif()\nfile(CREATE_LINK ${CMAKE_SOURCE_DIR}/input ${CMAKE_BINARY_DIR}/input SYMBOLIC)";
    let sandbox = app(once, "#include <made/once.h>");
    sandbox.write("app/input", "1").ok("build");
    let edited = sandbox
        .write("app/input", "2")
        .append("app/CMakeLists.txt", "# a comment")
        .modified("app/input");
    settles_on(&sandbox, "", "4");
    assert_eq!(sandbox.modified("app/input"), edited);
}

#[test]
fn a_custom_command_follows_its_input_whatever_the_mtime_and_its_output_goes_with_it() {
    let command = "add_custom_command(OUTPUT made.h COMMAND cp ${CMAKE_SOURCE_DIR}/input made.h DEPENDS input)\nadd_custom_target(made DEPENDS made.h)\nset_source_files_properties(main.c PROPERTIES OBJECT_DEPENDS ${CMAKE_BINARY_DIR}/made.h)";
    let sandbox = app(command, "#include <made.h>");
    settles_on(sandbox.write("app/input", "#define VALUE 1"), "", "1");
    sandbox.replace_keeping_mtime("app/input", "#define VALUE 2");
    settles_on(&sandbox, "", "2");
    sandbox
        .write("app/CMakeLists.txt", sandbox.read("app/CMakeLists.txt").replace(command, ""))
        .fails("build")
        .says("made.h");
}

#[test]
fn a_program_that_is_no_longer_built_is_not_tested() {
    let extra = |how: &str| {
        format!("add_executable(extra {how} main.c)\nadd_test(NAME extra COMMAND extra)")
    };
    let sandbox = app(&extra(""), "");
    sandbox.ok("build");
    assert_eq!(
        sandbox.manifest(&format!("{APP}targets = ['app']")).fails("build").tests("failed"),
        ["extra"]
    );
    sandbox.manifest(APP).ok("build");
    assert_eq!(
        sandbox.app(&extra("EXCLUDE_FROM_ALL"), PRINT_VALUE).fails("build").tests("failed"),
        ["extra"]
    );
    sandbox.append("xtask.toml", "install = false").ok("build --until install");
    assert!(!sandbox.exists("build/default/install/app/bin"));
}

#[test]
fn variants_that_write_into_the_source_tree_never_test_each_others_files() {
    let habits = [
        "set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_SOURCE_DIR}/bin)\nconfigure_file(value.in value.h)",
        "configure_file(value.in ${CMAKE_SOURCE_DIR}/value.h)",
    ];
    for habit in habits {
        let sandbox = app(habit, "#include \"value.h\"");
        sandbox
            .write("app/value.in", "#define VALUE @N@")
            .append("xtask.toml", "[preset]\na.options.N = 1\nb.options.N = 2");
        for (preset, value) in [("a", "1"), ("b", "2"), ("a", "1")] {
            settles_on(&sandbox, &format!("--preset {preset}"), value);
        }
        sandbox.fails("build -j 1 --preset a --preset b").says("outside their build folders");
    }
}

#[test]
fn a_configure_check_follows_the_headers_of_a_needed_project() {
    let check = "include(CheckSymbolExists)\nset(CMAKE_REQUIRED_INCLUDES ${CMAKE_PREFIX_PATH}/include)\ncheck_symbol_exists(NEW dep.h HAS)\nadd_compile_definitions(VALUE=0${HAS})";
    let sandbox = app(check, "");
    sandbox
        .manifest(&APP_AND_DEP.replace("dependency.dep", "project.dep"))
        .bare("dep", "install(FILES dep.h DESTINATION include)");
    settles_on(sandbox.write("dep/dep.h", "#define NEW 1"), "", "1");
    settles_on(sandbox.write("dep/dep.h", ""), "", "0");
}

#[test]
fn an_external_project_follows_edits_to_its_source() {
    let sandbox = app("", "#define VALUE 1");
    sandbox.sh("mv app inner");
    sandbox.bare("app", "include(ExternalProject)\nExternalProject_Add(inner SOURCE_DIR ${CMAKE_SOURCE_DIR}/../inner CMAKE_ARGS -DCMAKE_INSTALL_PREFIX=${CMAKE_INSTALL_PREFIX})");
    settles_on(&sandbox, "", "1");
    settles_on(sandbox.write("inner/main.c", format!("#define VALUE 22\n{PRINT_VALUE}")), "", "22");
}

#[test]
fn install_code_may_work_on_the_real_prefix_and_nothing_is_installed_outside_it() {
    let sandbox = Sandbox::new();
    sandbox.manifest(APP).write("app/file", "plain").bare("app", "install(FILES file DESTINATION share)\ninstall(CODE [[file(APPEND ${CMAKE_INSTALL_PREFIX}/share/file +patched)]])");
    let file = "build/default/install/app/share/file";
    let installed =
        [(); 2].map(|()| (sandbox.ok("build").code, sandbox.read(file), sandbox.modified(file)));
    assert_eq!((installed[0].1.as_str(), &installed[0]), ("plain+patched", &installed[1]));
    sandbox
        .bare("app", &format!("install(FILES file DESTINATION {}/etc)", sandbox.top))
        .ok("build")
        .says("outside its prefix, which was left out");
    assert!(!sandbox.exists("../etc") && !sandbox.exists(file));
}

#[test]
fn a_dependency_follows_a_script_that_its_commands_name_and_may_hold_links_to_itself() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().append(
        "xtask.toml",
        "build-system = 'commands'\ncommands = [{ run = ['sh', '${root}/install.sh', '${prefix}'] }]",
    );
    sandbox.sh("ln -s $PWD/dep dep/one && ln -s $PWD dep/two");
    for value in ["1", "2"] {
        let prefix = sandbox
            .write("install.sh", format!("printf {value} >$1/value"))
            .ok("build")
            .prefix("dep");
        assert_eq!(sandbox.read(prefix.join("value")), value);
    }
}

#[test]
fn a_file_that_the_project_asks_for_is_seen_when_it_appears() {
    let questions = [
        "if(EXISTS ${CMAKE_SOURCE_DIR}/more/t.cmake)\ninclude(more/t.cmake)\nendif()",
        "include(more/t.cmake OPTIONAL)",
        "file(GLOB found */t.cmake)\nforeach(file ${found})\ninclude(${file})\nendforeach()",
    ];
    for question in questions {
        let sandbox = Sandbox::new();
        sandbox
            .manifest(APP)
            .bare("app", &format!("add_test(NAME fine COMMAND true)\n{question}"))
            .ok("test");
        sandbox.ok("test").never_says("onfiguring");
        sandbox
            .write("real/t.cmake", "add_test(NAME new COMMAND false)")
            .sh("ln -s ../real app/more");
        sandbox.fails("test").says("was added");
    }
}

#[test]
fn the_output_of_a_removed_rule_goes_wherever_it_was_declared() {
    let rules = [
        "add_custom_target(g ALL COMMAND touch out BYPRODUCTS out)",
        "add_custom_command(OUTPUT out COMMAND touch out)\nadd_custom_target(g ALL DEPENDS out)",
    ];
    for rule in rules {
        let sandbox = Sandbox::new();
        sandbox.manifest(APP).bare(
            "app",
            "add_subdirectory(sub elsewhere)\nadd_test(NAME t COMMAND test -e elsewhere/out)",
        );
        sandbox.write("app/sub/CMakeLists.txt", rule).ok("test");
        sandbox.write("app/sub/CMakeLists.txt", "").fails("test");
    }
}

#[test]
fn an_input_that_only_a_depfile_names_is_followed_whatever_its_mtime() {
    for generator in ["Ninja", "Unix Makefiles"] {
        let sandbox = Sandbox::new();
        let rule = "add_custom_command(OUTPUT out COMMAND sh ${CMAKE_SOURCE_DIR}/make.sh ${CMAKE_SOURCE_DIR} DEPFILE out.dep)";
        sandbox
            .manifest(&format!("{APP}generator = '{generator}'"))
            .write("app/in", "good")
            .write("app/make.sh", "cp $1/in out; echo \"out: $1/in\" >out.dep");
        sandbox
            .bare(
                "app",
                &format!("{rule}\nadd_custom_target(g ALL DEPENDS out)\nadd_test(NAME t COMMAND grep good out)"),
            )
            .ok("test");
        sandbox.replace_keeping_mtime("app/in", "evil");
        sandbox.fails("test");
    }
}
