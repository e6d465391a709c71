//! New times on old contents, and clocks that are wrong.

use super::*;

fn built_project(way: Way) -> Sandbox {
    let body = r"
        configure_file(config.in config.h)
        add_custom_command(OUTPUT made.h COMMAND cp ${CMAKE_SOURCE_DIR}/made.in made.h
            DEPENDS made.in unread.txt)
        add_library(l l.c made.h)
        target_include_directories(l PRIVATE ${CMAKE_BINARY_DIR})
        add_executable(t t.c)
        target_link_libraries(t l)
        add_test(NAME t COMMAND t)";
    let sandbox = way.project("C", body);
    sandbox.write("config.in", "").write("made.in", "").write("unread.txt", "");
    sandbox.write("l.c", "#include <config.h>\n#include <made.h>\nint f(void) { return 0; }");
    sandbox.write("t.c", "int f(void);\nint main(void) { return f(); }").is_green();
    sandbox
}

#[test]
fn touching_every_source_runs_nothing_and_leaves_their_times_alone() {
    for way in EVERY_WAY {
        let sandbox = built_project(way);
        sandbox.sh("touch *.*");
        let touched = sandbox.modified("l.c");
        let run = sandbox.ok("test").has_no_messages().skips_configure("app");
        assert_eq!(sandbox.made_by(&run), "");
        assert!(!sandbox.read("build/default/.xtask/app/build.log").contains("Configuring"));
        assert_eq!(sandbox.modified("l.c"), touched);
        sandbox.is_green();
    }
}

#[test]
fn an_edit_among_touched_files_costs_only_itself() {
    for way in EVERY_WAY {
        let sandbox = built_project(way);
        sandbox.replace_in("t.c", "f()", "!f()").sh("touch *.*");
        assert_eq!(sandbox.made_by(&sandbox.fails("test")), "t t.c.o");
    }
}

#[test]
fn switching_to_another_branch_and_back_compiles_nothing() {
    let sandbox = built_project(NINJA);
    sandbox.commit(".");
    sandbox.sh("git switch -qc other && for file in *.c *.txt *.in; do echo >>$file; done");
    sandbox.commit(".");
    sandbox.sh("git switch -q main");
    let run = sandbox.ok("test").has_no_messages().skips_configure("app");
    assert_eq!(sandbox.made_by(&run), "");
}

#[test]
fn a_touch_does_not_hide_a_dependency_that_came_out_otherwise_in_the_same_folder() {
    let sandbox = Sandbox::new();
    // No fingerprint shows a variable that only a program reads.
    let unseen = r"
        execute_process(COMMAND printenv UNSEEN OUTPUT_VARIABLE v OUTPUT_STRIP_TRAILING_WHITESPACE)
        add_compile_definitions(VALUE=${v})";
    sandbox.app_and_dep().library("dep", unseen, "VALUE");
    assert_eq!(sandbox.env("UNSEEN", 1).prints(""), "1");
    sandbox.sh("rm -r ../cache && touch app/main.c");
    assert_eq!(sandbox.env("UNSEEN", 2).prints(""), "2");
}

#[test]
fn an_edit_is_linked_though_the_last_build_lies_in_the_future() {
    for way in EVERY_WAY {
        let sandbox = built_project(way);
        sandbox.sh("find build -type f -exec touch -t 203701010000 {} +");
        sandbox.ok("test");
        sandbox.write("l.c", "int f(void) { return 1; }").is_red();
    }
}

#[test]
#[ignore = "needs clang"]
fn clang_accepts_its_precompiled_header_after_a_touch() {
    let body = r"
        add_executable(t t.c)
        target_precompile_headers(t PRIVATE early.h)
        add_test(NAME t COMMAND t)";
    for way in EACH_METHOD {
        let sandbox = way.project("C", body).env("CC", "clang-19").env("CXX", "clang++-19");
        sandbox.write("early.h", "").write("t.c", RETURN_ZERO).is_green();
        for file in ["t.c", "early.h"] {
            sandbox.sh(&format!("sleep 1 && touch {file}"));
            sandbox.ok("test");
            sandbox.append("t.c", "// an edit").is_green();
        }
    }
}
