//! What a configure reads, lists, looks up or finds absent.

use super::*;
use insta::{allow_duplicates, assert_snapshot};

#[test]
fn a_glob_in_a_function_looks_in_its_callers_folder() {
    for way in EACH_METHOD {
        let body = r"
            function(add_tests_here)
              file(GLOB scripts *.sh)
              foreach(script ${scripts})
                add_test(NAME ${script} COMMAND sh ${script})
              endforeach()
            endfunction()
            add_subdirectory(tests)";
        let sandbox = way.project("NONE", body);
        sandbox.write("tests/CMakeLists.txt", "add_tests_here()");
        sandbox.write("tests/good.sh", "exit 0").is_green();
        let run = sandbox.write("tests/bad.sh", "exit 1").is_red();
        allow_duplicates! {
            assert_snapshot!(run.status("Reconfiguring"), @"
            Reconfiguring app: tests/bad.sh was added, which it looks for
            ");
        }
    }
}

#[test]
fn a_variable_with_a_computed_name_is_watched() {
    for way in EACH_METHOD {
        let body = r#"
            set(name FOO)
            add_test(NAME t COMMAND test "$ENV{${name}_MODE}" != bad)"#;
        let sandbox = way.project("NONE", body);
        sandbox.is_green();
        sandbox.env("OTHER_MODE", "bad").ok("test").skips_configure("app");
        sandbox.env("FOO_MODE", "bad").is_red();
    }
}

#[test]
fn a_variable_among_the_hints_of_a_search_is_watched() {
    for way in EACH_METHOD {
        let body = r"
            find_file(SCRIPT check.sh HINTS ENV FOO_HOME REQUIRED)
            add_test(NAME t COMMAND sh ${SCRIPT})";
        let sandbox = way.project("NONE", body);
        sandbox.write("../one/check.sh", "exit 0").write("../two/check.sh", "exit 1");
        sandbox.env("FOO_HOME", sandbox.top.join("one")).is_green();
        sandbox.env("FOO_HOME", sandbox.top.join("two")).is_red();
    }
}

#[test]
fn a_program_is_looked_up_again_when_path_leads_elsewhere() {
    for way in EACH_METHOD {
        let body = "find_program(TOOL mytool REQUIRED)\nadd_test(NAME t COMMAND ${TOOL})";
        let sandbox = way.project("NONE", body);
        sandbox.script("../one/mytool", "exit 0");
        sandbox.script("../two/mytool", "exit 1");
        let first = sandbox.path_first(sandbox.top.join("one"));
        first.is_green();
        first.path_first(sandbox.top.join("empty")).ok("test").skips_configure("app");
        let run = first.path_first(sandbox.top.join("two")).is_red();
        allow_duplicates! {
            assert_snapshot!(run.status("Reconfiguring"), @"
            Reconfiguring app: PATH now leads elsewhere for `mytool`
            ");
        }
    }
}

const OPTIONAL_PACKAGE: &str = r"
    find_package(Foo QUIET)
    add_test(NAME t COMMAND test NOT_${Foo_FOUND} = NOT_0)";

#[test]
fn a_package_that_is_installed_later_is_found() {
    for way in EACH_METHOD {
        let sandbox = way.project("NONE", OPTIONAL_PACKAGE);
        let sandbox = sandbox.env("CMAKE_PREFIX_PATH", sandbox.top.join("prefix"));
        sandbox.write("../prefix/lib/cmake/Other/OtherConfig.cmake", "").is_green();
        sandbox.write("../prefix/lib/cmake/Another/AnotherConfig.cmake", "");
        sandbox.ok("test").skips_configure("app");
        sandbox.write("../prefix/lib/cmake/Foo/FooConfig.cmake", "").is_red();
    }
}

#[test]
fn a_package_beside_a_new_folder_on_path_is_found() {
    for way in EACH_METHOD {
        let sandbox = way.project("NONE", OPTIONAL_PACKAGE);
        sandbox.write("../conda/lib/cmake/Foo/FooConfig.cmake", "").is_green();
        sandbox.path_first(sandbox.top.join("conda/bin")).is_red();
    }
}

#[test]
fn a_library_that_is_installed_later_is_found() {
    let body = r"
        find_library(FOO foo)
        add_test(NAME t COMMAND test ${FOO} = FOO-NOTFOUND)";
    let sandbox = NINJA.project("C", body);
    let sandbox = sandbox.env("CMAKE_PREFIX_PATH", sandbox.top.join("prefix"));
    sandbox.write("../prefix/lib/libbar.a", "").is_green();
    sandbox.write("../prefix/lib/libunrelated.a", "").ok("test").skips_configure("app");
    sandbox.write("../prefix/lib/libfoo.a", "").is_red();
}

#[test]
fn git_is_asked_again_but_only_its_answer_counts() {
    for way in EACH_METHOD {
        let body = r"
            execute_process(COMMAND git describe --tags WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}
                OUTPUT_VARIABLE version OUTPUT_STRIP_TRAILING_WHITESPACE)
            add_test(NAME t COMMAND test ${version} = v1)";
        let sandbox = way.project("NONE", body);
        sandbox.write("notes.txt", "one").commit(".");
        sandbox.sh("git tag v1");
        sandbox.is_green();
        sandbox.write("notes.txt", "two").sh("git add notes.txt && git branch other && git gc -q");
        sandbox.ok("test").skips_configure("app");
        sandbox.commit(".");
        allow_duplicates! {
            assert_snapshot!(sandbox.is_red().status("Reconfiguring"), @"
            Reconfiguring app: `git describe --tags` now says something else
            ");
        }
    }
}

#[test]
fn what_a_program_reads_for_the_configure_is_watched() {
    let body = r"
        execute_process(COMMAND sh probe.sh WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}
            RESULT_VARIABLE result)
        add_test(NAME t COMMAND test ${result} = 0)";
    let sandbox = NINJA.project("NONE", body);
    sandbox.write("probe.sh", "grep -q good hidden.txt").write("hidden.txt", "good").is_green();
    sandbox.replace_in("hidden.txt", "good", "evil").is_red();
}

#[test]
fn a_system_header_that_only_a_check_read_is_watched() {
    let body = r"
        include(CheckSymbolExists)
        check_symbol_exists(FEATURE feature.h HAS_FEATURE)
        add_test(NAME t COMMAND test 1 = 0${HAS_FEATURE} -o 01 = 0${HAS_FEATURE})";
    let sandbox = NINJA.project("C", body);
    let sandbox = sandbox.env("CPATH", sandbox.top.join("include"));
    sandbox.write("../include/feature.h", "#define FEATURE 1").is_green();
    sandbox.replace_in("../include/feature.h", "FEATURE", "MISSING").is_red();
}

#[test]
fn an_observed_configure_writes_no_trace() {
    for way in EACH_METHOD {
        let sandbox = way.project("NONE", "");
        sandbox.ok("build --until configure");
        let log = sandbox.read("build/default/.xtask/app/configure.log");
        assert_eq!(log.contains("--trace-expand"), !way.is_observed, "{log}");
    }
}

#[test]
fn an_install_gives_a_file_its_new_permissions() {
    for way in EACH_METHOD {
        let body = "install(FILES key DESTINATION etc PERMISSIONS OWNER_READ WORLD_READ)";
        let sandbox = way.project("NONE", body);
        sandbox.write("key", "").ok("build");
        sandbox.replace_in("CMakeLists.txt", " WORLD_READ", "").ok("build");
        let listed = sandbox.sh("ls -l build/default/install/app/etc/key");
        assert_eq!(&listed[..10], "-r--------");
    }
}

#[test]
fn an_install_script_runs_again_only_when_what_it_read_changes() {
    let body = r#"install(CODE "
        file(READ ${CMAKE_SOURCE_DIR}/note.txt note)
        file(WRITE \$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/note.txt \${note})")"#;
    let sandbox = NINJA.project("NONE", body);
    sandbox.write("note.txt", "one").ok("build");
    assert_eq!(sandbox.ok("build --until install").phases("app"), "");
    sandbox.replace_in("note.txt", "one", "two").ok("build");
    assert_eq!(sandbox.read("build/default/install/app/note.txt"), "two");
}
