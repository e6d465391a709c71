//! No file of the user's is removed or touched, however a build comes to name it.

use super::{leftovers::RULE, *};

#[test]
fn what_a_command_wrote_into_the_source_tree_is_never_removed() {
    for way in EVERY_WAY {
        let sandbox = way.project("NONE", &format!("{RULE}\nadd_test(NAME t COMMAND true)"));
        sandbox.write("gen.sh", "echo kept >$1/generated.txt").is_green();
        let written = sandbox.modified("generated.txt");
        sandbox.write("gen.sh", "").is_green();
        sandbox.lists(".", "NONE", "add_test(NAME t COMMAND true)").is_green();
        assert_eq!(sandbox.modified("generated.txt"), written);
    }
}

#[test]
fn a_declared_output_in_the_source_tree_keeps_its_time_when_its_rule_goes() {
    let body = r"
        add_custom_command(OUTPUT ${CMAKE_SOURCE_DIR}/kept COMMAND touch ${CMAKE_SOURCE_DIR}/kept)
        add_custom_target(generate ALL DEPENDS kept)";
    let sandbox = MAKE.project("NONE", body);
    sandbox.ok("build");
    let written = sandbox.modified("kept");
    sandbox.lists(".", "NONE", "").ok("build");
    assert_eq!(sandbox.modified("kept"), written);
}

#[test]
fn a_file_that_has_taken_the_place_of_an_old_program_stays() {
    let body = "set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_SOURCE_DIR})\nadd_executable(tool t.c)";
    let sandbox = NINJA.project("C", body);
    sandbox.write("t.c", RETURN_ZERO).ok("build");
    sandbox.write("tool", "mine").lists(".", "C", "").ok("build");
    assert_eq!(sandbox.read("tool"), "mine");
}

const LINK: &str = "file(CREATE_LINK ${CMAKE_SOURCE_DIR}/data ${CMAKE_BINARY_DIR}/data SYMBOLIC)\n";
const TEST: &str = "\nadd_test(NAME t COMMAND grep mine data/file)";

#[test]
fn a_file_behind_a_link_in_the_build_folder_is_neither_removed_nor_given_its_old_time() {
    for way in EVERY_WAY {
        let sandbox = way.project("NONE", &format!("{LINK}{RULE}{TEST}"));
        sandbox.write("data/file", "mine").write("data/read", "");
        sandbox.write("gen.sh", "cat data/read >>data/file").is_green();
        sandbox.sh("touch data/read");
        let touched = sandbox.modified("data/read");
        sandbox.write("gen.sh", "").is_green();
        assert_eq!(sandbox.modified("data/read"), touched);
    }
}

#[test]
fn a_copy_may_become_a_link_and_a_link_a_copy() {
    let target = |verb: &str| {
        let arguments = "${CMAKE_SOURCE_DIR}/data ${CMAKE_BINARY_DIR}/data";
        format!("add_custom_target(data_ ALL ${{CMAKE_COMMAND}} -E {verb} {arguments})")
    };
    for way in OBSERVED {
        let sandbox = way.project("NONE", "");
        let written = sandbox.write("data/file", "mine").modified("data/file");
        for body in [
            &target("copy_directory"),
            LINK,
            &target("copy_directory"),
            &format!("file(REMOVE_RECURSE ${{CMAKE_BINARY_DIR}}/data)\n{LINK}"),
            &target("create_symlink"),
            "configure_file(data/file data/file COPYONLY)",
        ] {
            sandbox.lists(".", "NONE", &format!("{body}{TEST}")).is_green();
            assert_eq!(sandbox.modified("data/file"), written, "{body}");
        }
    }
}

#[test]
fn work_in_an_external_projects_clone_in_the_source_tree_is_kept() {
    let body = r#"
        include(ExternalProject)
        ExternalProject_Add(e GIT_REPOSITORY ${CMAKE_SOURCE_DIR}/../upstream GIT_TAG v1
            SOURCE_DIR ${CMAKE_SOURCE_DIR}/clone UPDATE_COMMAND "" CONFIGURE_COMMAND ""
            BUILD_COMMAND cp <SOURCE_DIR>/file ${CMAKE_BINARY_DIR} INSTALL_COMMAND "")
        add_test(NAME t COMMAND true)"#;
    for way in OBSERVED {
        let sandbox = way.project("NONE", body);
        sandbox.write("../upstream/file", "theirs").commit("../upstream");
        sandbox.sh("git -C ../upstream tag v1");
        sandbox.is_green().write("clone/file", "mine").commit("../upstream");
        assert_eq!(sandbox.is_green().read("build/default/app/file"), "mine");
    }
}
