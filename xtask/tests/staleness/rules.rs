//! What the build's commands use without the build tool knowing.

use super::*;
use crate::support::wait_until;
use insta::{allow_duplicates, assert_snapshot};

const PROGRAM: &str = "add_executable(t t.c)\nadd_test(NAME t COMMAND t)\n";
const RETURN_V: &str = "#include \"v.h\"\nint main(void) { return V; }\n";

#[test]
fn an_edit_redoes_only_the_commands_that_saw_it_and_names_the_file() {
    for way in EVERY_WAY {
        let body = format!("{PROGRAM}target_sources(t PRIVATE other.c)\nadd_library(l other.c)");
        let sandbox = way.project("C", &body);
        sandbox.write("t.c", RETURN_V).write("other.c", "int other;");
        sandbox.write("v.h", "#define V 0").is_green();
        let run = sandbox.replace_in("v.h", "0", "1").fails("test");
        assert_eq!(sandbox.made_by(&run), "t t.c.o");
        allow_duplicates! {
            assert_snapshot!(run.status("Updating"), @"
            Updating app: v.h changed: `[HASH]` -> `[HASH]`
            ");
        }
    }
}

#[test]
fn a_new_header_that_hides_the_one_in_use_is_noticed() {
    for way in EVERY_WAY {
        let body = format!("{PROGRAM}target_include_directories(t PRIVATE first second)");
        let sandbox = way.project("C", &body);
        sandbox.write("t.c", RETURN_V.replace("v.h", "sub/v.h")).write("first/sub/other.h", "");
        sandbox.write("second/sub/v.h", "#define V 0").is_green();
        let run = sandbox.write("first/sub/unrelated.h", "").ok("test");
        assert_eq!(sandbox.made_by(&run), "");
        sandbox.write("first/sub/v.h", "#define V 1").is_red();
        sandbox.write("sub/v.h", "#define V 0").is_green();
    }
}

#[test]
fn an_edited_linker_script_links_again() {
    for way in EVERY_WAY {
        let body = format!(
            "{PROGRAM}add_library(l SHARED l.c)
            target_link_options(l PRIVATE -Wl,--version-script=${{CMAKE_SOURCE_DIR}}/l.map)
            target_link_libraries(t l)"
        );
        let sandbox = way.project("C", &body);
        sandbox.write("l.c", "int f(void) { return 0; }");
        sandbox.write("t.c", "int f(void);\nint main(void) { return f(); }");
        sandbox.write("l.map", "{ global: f; local: *; };").is_green();
        sandbox.replace_in("l.map", " f;", " g;").is_red();
    }
}

#[test]
fn data_that_is_copied_after_a_link_follows_its_folder() {
    for way in EVERY_WAY {
        let body = r#"
            add_executable(t t.c)
            add_custom_command(TARGET t POST_BUILD
                COMMAND ${CMAKE_COMMAND} -E copy_directory ${CMAKE_SOURCE_DIR}/data data)
            add_test(NAME t COMMAND sh -c "grep -r good data && ! grep -r evil data")"#;
        let sandbox = way.project("C", body);
        sandbox.write("t.c", RETURN_ZERO).write("data/one", "good").is_green();
        sandbox.write("data/two", "evil").is_red();
        sandbox.sh("rm data/two");
        sandbox.is_green().replace_in("data/one", "good", "evil").is_red();
    }
}

/// `script` makes out.txt, in which the test looks for the word "good".
fn generator(way: Way, script: &str) -> Sandbox {
    let body = r"
        add_custom_command(OUTPUT out.txt COMMAND sh ${CMAKE_SOURCE_DIR}/gen.sh ${CMAKE_SOURCE_DIR})
        add_custom_target(generate ALL DEPENDS out.txt)
        add_test(NAME t COMMAND grep good out.txt)";
    let sandbox = way.project("NONE", body);
    sandbox.write("gen.sh", script);
    sandbox
}

#[test]
fn a_generator_follows_what_it_reads_or_misses_without_declaring_it() {
    for way in OBSERVED {
        let sandbox = generator(way, "cat $1/override >out.txt || cat $1/data >out.txt");
        sandbox.write("data", "good").is_green();
        sandbox.replace_in("data", "good", "evil").is_red();
        sandbox.write("override", "good").is_green();
    }
}

#[test]
fn a_generator_follows_the_programs_that_it_finds_on_path() {
    for way in OBSERVED {
        let sandbox = generator(way, "mytool >out.txt");
        sandbox.script("../one/mytool", "echo good");
        sandbox.script("../two/mytool", "echo evil");
        let first = sandbox.path_first(sandbox.top.join("one"));
        first.is_green().path_first(sandbox.top.join("two")).is_red();
    }
}

#[test]
fn a_cmake_script_follows_the_variables_that_it_names() {
    for way in EVERY_WAY {
        let body = r"
            add_custom_command(OUTPUT out.txt COMMAND ${CMAKE_COMMAND} -P ${CMAKE_SOURCE_DIR}/g.cmake)
            add_custom_target(generate ALL DEPENDS out.txt)
            add_test(NAME t COMMAND grep good out.txt)";
        let sandbox = way.project("NONE", body);
        sandbox.write("g.cmake", "file(WRITE out.txt $ENV{WORD})").env("WORD", "good").is_green();
        sandbox.env("WORD", "evil").is_red();
    }
}

#[test]
fn a_rule_that_failed_half_way_runs_again() {
    for way in EVERY_WAY {
        let sandbox = generator(way, "echo good >out.txt; exit 0");
        sandbox.is_green().replace_in("gen.sh", "exit 0", "exit 1").is_red();
        sandbox.fails("test");
    }
}

#[test]
fn a_generator_that_leaves_its_output_alone_costs_no_compile() {
    let body = format!(
        "{PROGRAM}add_custom_command(OUTPUT v.h COMMAND sh ${{CMAKE_SOURCE_DIR}}/gen.sh
            COMMAND ${{CMAKE_COMMAND}} -E copy_if_different draft.h v.h)
        target_sources(t PRIVATE v.h)
        target_include_directories(t PRIVATE ${{CMAKE_BINARY_DIR}})"
    );
    for way in [NINJA, NINJA_UNOBSERVED] {
        let sandbox = way.project("C", &body);
        sandbox.write("t.c", RETURN_V).write("gen.sh", "echo '#define V 0' >draft.h").is_green();
        let run = sandbox.append("gen.sh", "# a comment").ok("test");
        assert_eq!(sandbox.made_by(&run), "v.h");
    }
}

#[test]
fn a_command_follows_a_generated_file_that_it_does_not_declare() {
    for way in OBSERVED {
        let body = r#"
            add_custom_command(OUTPUT first.txt COMMAND cp ${CMAKE_SOURCE_DIR}/data first.txt)
            add_custom_target(first ALL DEPENDS first.txt)
            add_custom_command(OUTPUT second.txt COMMAND sh -c "cat first.* >second.txt" VERBATIM)
            add_custom_target(second ALL DEPENDS second.txt)
            add_dependencies(second first)
            add_test(NAME t COMMAND grep good second.txt)"#;
        let sandbox = way.project("NONE", body);
        sandbox.write("data", "good").is_green().replace_in("data", "good", "evil").is_red();
    }
}

#[test]
fn rounds_go_on_until_the_last_undeclared_reader_is_up_to_date() {
    let body = r#"
        function(rule name before)
          add_custom_command(OUTPUT ${name} COMMAND sh -c "cat ${ARGN} >${name}" VERBATIM)
          add_custom_target(make_${name} ALL DEPENDS ${name})
          add_dependencies(make_${name} make_${before})
        endfunction()
        add_custom_target(make_none)
        rule(a none ${CMAKE_SOURCE_DIR}/data)
        rule(b a a)
        rule(c b b)
        rule(d c "a c")
        add_test(NAME t COMMAND true)"#;
    let sandbox = NINJA.project("NONE", body);
    sandbox.write("data", "1").is_green().write("data", "2").ok("test");
    assert_eq!(sandbox.read("build/default/app/d"), "22");
}

#[test]
fn a_target_that_finds_its_work_done_still_follows_what_that_work_read() {
    for way in OBSERVED {
        let body = r#"
            add_custom_target(g ALL sh -c "test -e out || cp ${CMAKE_SOURCE_DIR}/in out" VERBATIM)
            add_test(NAME t COMMAND grep good out)"#;
        way.project("NONE", body).write("in", "good").is_green().write("in", "evil").is_red();
    }
}

#[test]
fn a_file_that_a_generator_opens_for_writing_and_only_reads_is_an_input() {
    let sandbox = generator(NINJA, "cat <>$1/database >out.txt");
    sandbox.write("database", "good").is_green().replace_in("database", "good", "evil").is_red();
}

#[test]
fn a_copy_follows_the_permissions_of_its_source() {
    let body = r"
        add_custom_command(OUTPUT copy COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_SOURCE_DIR}/tool copy)
        add_custom_target(generate ALL DEPENDS copy)
        add_test(NAME t COMMAND test -x copy)";
    let sandbox = NINJA.project("NONE", body);
    sandbox.script("tool", "");
    sandbox.is_green().sh("chmod -x tool");
    sandbox.is_red();
}

const FORTRAN_PROGRAM: &str = "add_executable(t kinds.f90 main.f90)\nadd_test(NAME t COMMAND t)";
const USE_KINDS: &str = "program main\nuse kinds\nif (v /= 0) stop 1\nend\n";

#[test]
fn a_fortran_module_follows_the_file_that_it_includes() {
    for way in EVERY_WAY {
        let sandbox = way.project("Fortran", FORTRAN_PROGRAM);
        sandbox.write("kinds.f90", "module kinds\ninclude 'v.inc'\nend module\n");
        sandbox.write("main.f90", USE_KINDS).write("v.inc", "integer, parameter :: v = 0\n");
        sandbox.is_green().replace_in("v.inc", "0", "1").is_red();
    }
}

#[test]
fn a_renamed_fortran_module_is_gone() {
    for way in EVERY_WAY {
        let sandbox = way.project("Fortran", FORTRAN_PROGRAM);
        sandbox.write("kinds.f90", "module kinds\ninteger, parameter :: v = 0\nend module\n");
        sandbox.write("main.f90", USE_KINDS).is_green();
        sandbox.replace_in("kinds.f90", "module kinds", "module precision").is_red();
        sandbox.replace_in("main.f90", "kinds", "precision").is_green();
    }
}

#[test]
fn a_fortran_project_follows_the_modules_of_one_that_it_needs() {
    for way in EVERY_WAY {
        let body = r"
            add_executable(t main.f90)
            find_path(MODULES kinds.mod REQUIRED)
            target_include_directories(t PRIVATE ${MODULES})
            add_test(NAME t COMMAND t)";
        let sandbox = way.project("Fortran", body);
        sandbox.append("xtask.toml", "needs = ['lib']\n[project.lib]\npath = 'lib'");
        let body = r"
            add_library(l kinds.f90)
            install(FILES ${CMAKE_BINARY_DIR}/kinds.mod DESTINATION include)
            add_test(NAME t COMMAND true)";
        sandbox.lists("lib", "Fortran", body).write("main.f90", USE_KINDS);
        sandbox.write("lib/kinds.f90", "module kinds\ninteger, parameter :: v = 0\nend module\n");
        sandbox.is_green().replace_in("lib/kinds.f90", "0", "1").fails("test");
    }
}

#[test]
fn an_external_project_follows_its_lists_and_its_sources() {
    for way in EVERY_WAY {
        let body = r#"
            include(ExternalProject)
            ExternalProject_Add(in SOURCE_DIR ${CMAKE_SOURCE_DIR}/in BINARY_DIR in INSTALL_COMMAND "")
            add_test(NAME t COMMAND in/t)"#;
        let sandbox = way.project("NONE", body);
        let body = r#"
            set(CACHED 0 CACHE STRING "")
            add_executable(t t.c other.c)
            target_compile_definitions(t PRIVATE CACHED=${CACHED})"#;
        sandbox.lists("in", "C", body).write("in/other.c", "int other;");
        sandbox.write("in/t.c", "int main(void) { return CACHED + 0; }").is_green();

        let run = sandbox.replace_in("in/t.c", "+ 0", "- 1").fails("test");
        assert_eq!(sandbox.made_by(&run), "t t.c.o");
        sandbox.replace_in("in/CMakeLists.txt", "CACHED 0", "CACHED 1").is_green();
    }
}

#[test]
fn a_nested_makefile_follows_what_it_never_declares() {
    let body = r#"
        include(ExternalProject)
        ExternalProject_Add(in SOURCE_DIR ${CMAKE_SOURCE_DIR}/in BINARY_DIR in
            CONFIGURE_COMMAND "" BUILD_COMMAND make -f <SOURCE_DIR>/Makefile IN=<SOURCE_DIR>
            INSTALL_COMMAND "")
        add_test(NAME t COMMAND in/t)"#;
    for way in OBSERVED {
        let sandbox = way.project("NONE", body);
        sandbox.write("in/Makefile", "t:\n\tcc -DADDED=0 $(IN)/t.c -o t\n");
        sandbox.write("in/t.c", "int main(void) { return ADDED + 0; }").is_green();
        sandbox.replace_in("in/t.c", "+ 0", "- 1").is_red();
        sandbox.replace_in("in/Makefile", "=0", "=1").is_green();
    }
}

#[test]
fn a_step_that_builds_a_target_follows_its_inputs() {
    for way in EVERY_WAY {
        let body = "add_executable(t EXCLUDE_FROM_ALL t.c)\nadd_test(NAME t COMMAND t)";
        let sandbox = way.project("C", body);
        sandbox.append("xtask.toml", "steps = [{ name = 's', before = 'test', target = 't' }]");
        sandbox.write("t.c", RETURN_V).write("v.h", "#define V 0").is_green();
        sandbox.replace_in("v.h", "0", "1").is_red();
    }
}

#[test]
fn a_header_that_a_step_brings_in_with_an_old_time_is_compiled_at_once() {
    for way in EACH_METHOD {
        let sandbox = way.project("C", PROGRAM);
        let step = "{ name = 's', before = 'build', cwd = '${source}', run = ['sh', 'copy.sh'] }";
        sandbox.append("xtask.toml", &format!("steps = [{step}]"));
        sandbox.write("copy.sh", "cmp -s next.h v.h || cp -p next.h v.h");
        sandbox.write("t.c", RETURN_V).write("next.h", "#define V 0").is_green();
        sandbox.replace_in("next.h", "0", "1").fails("test");
    }
}

#[test]
fn a_source_that_changes_and_changes_back_during_a_build_is_compiled_again() {
    for way in EACH_METHOD {
        let body = format!("set(CMAKE_C_COMPILER_LAUNCHER ${{CMAKE_SOURCE_DIR}}/slow)\n{PROGRAM}");
        let sandbox = way.project("C", &body);
        let top = &sandbox.top;
        let wait = |name: &str| wait_in_shell(&format!("[ -e {top}/{name} ]"));
        let script = format!(
            "touch {top}/started; {}; \"$@\"; touch {top}/compiled; {}",
            wait("stashed"),
            wait("popped")
        );
        sandbox.script("slow", &script);
        let red = "int main(void) { return 1; }";
        let build = sandbox.write("t.c", red).start("build --until build");

        wait_until("the compiler starts", || sandbox.exists("../started"));
        sandbox.write("t.c", RETURN_ZERO).write("../stashed", "");
        wait_until("it has compiled", || sandbox.exists("../compiled"));
        sandbox.write("t.c", red).write("../popped", "");
        build.wait().exits(0);
        assert_eq!(sandbox.fails("test").tests("failed"), ["t"]);
    }
}

#[test]
fn what_somebody_else_built_in_the_folder_is_not_trusted() {
    for way in EVERY_WAY {
        let sandbox = way.project("C", PROGRAM);
        sandbox.write("t.c", RETURN_V).write("v.h", "#define V 1").fails("test");
        sandbox.write("v.h", "#define V 0").sh("cmake --build build/default/app --clean-first");
        sandbox.replace_in("v.h", "0", "1").is_red();
    }
}

#[test]
fn a_file_that_a_rule_reads_through_a_link_of_its_own_is_followed() {
    let body = r"
        add_custom_command(OUTPUT out COMMAND ln -sf ${CMAKE_SOURCE_DIR}/data in COMMAND cp in out)
        add_custom_target(made ALL DEPENDS out)
        add_test(NAME t COMMAND grep good out)";
    for way in OBSERVED {
        let sandbox = way.project("NONE", body);
        sandbox.write("data", "good").is_green();
        sandbox.replace_in("data", "good", "evil").is_red();
    }
}
