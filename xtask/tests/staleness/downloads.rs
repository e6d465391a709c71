//! What a configure clones or downloads into the build folder.

use super::*;
use crate::support::server::{Reply, Server};

const CLONE: &str = r"
    set(branch main)
    if(NOT EXISTS ${CMAKE_BINARY_DIR}/helper)
      execute_process(COMMAND git clone -q -b ${branch} ${CMAKE_SOURCE_DIR}/../helper
          ${CMAKE_BINARY_DIR}/helper COMMAND_ERROR_IS_FATAL ANY)
    endif()
    include(${CMAKE_BINARY_DIR}/helper/helper.cmake)
    add_test(NAME t COMMAND ${verdict})";

fn cloning_project(way: Way) -> Sandbox {
    let sandbox = way.project("NONE", CLONE);
    sandbox.write("../helper/helper.cmake", "set(verdict false)").commit("../helper");
    sandbox.sh("git -C ../helper branch red");
    sandbox.write("../helper/helper.cmake", "set(verdict true)").commit("../helper");
    sandbox
}

#[test]
fn a_clone_is_kept_whole_for_the_next_configure() {
    for way in EACH_METHOD {
        let sandbox = cloning_project(way);
        sandbox.is_green().sh("rm -rf ../helper");
        sandbox.append("CMakeLists.txt", "set(unrelated 1)").ok("test");
        assert_eq!(sandbox.sh("git -C build/default/app/helper status --short"), "");
    }
}

#[test]
fn a_clone_is_made_again_when_the_project_asks_for_another() {
    for way in EACH_METHOD {
        cloning_project(way).is_green().replace_in("CMakeLists.txt", "main", "red").is_red();
    }
}

#[test]
fn a_file_of_a_clone_that_a_rule_edits_stays() {
    let sandbox = cloning_project(NINJA);
    sandbox.append("CMakeLists.txt", leftovers::RULE);
    sandbox.write("gen.sh", "sed -i s/one/two/ helper/helper.cmake").is_green();
    sandbox.replace_in("gen.sh", "two", "six").is_green();
    assert!(sandbox.exists("build/default/app/helper/helper.cmake"));
}

#[test]
fn a_clone_follows_a_variable_that_chooses_it() {
    let sandbox = cloning_project(NINJA);
    sandbox.replace_in("CMakeLists.txt", "main", "$ENV{BRANCH}").env("BRANCH", "main").is_green();
    sandbox.env("BRANCH", "red").is_red();
}

#[test]
fn a_download_and_what_was_unpacked_from_it_are_kept() {
    for way in EACH_METHOD {
        let sandbox = way.sandbox();
        sandbox.write("../served/data/value", "good");
        sandbox.sh("cd ../served && touch -t 200001010000 data/value && tar czf data.tgz data");
        let server = Server::start(
            std::fs::read(sandbox.top.join("served/data.tgz")).unwrap(),
            &[Reply::Whole],
        );
        let body = format!(
            "if(NOT EXISTS ${{CMAKE_BINARY_DIR}}/data.tgz)
              file(DOWNLOAD {} ${{CMAKE_BINARY_DIR}}/data.tgz)
              file(ARCHIVE_EXTRACT INPUT ${{CMAKE_BINARY_DIR}}/data.tgz)
            endif()
            add_test(NAME t COMMAND grep good data/value)",
            server.url()
        );
        sandbox.manifest("[project.app]").lists(".", "NONE", &body).is_green();
        sandbox.append("CMakeLists.txt", "set(unrelated 1)").is_green();
        assert_eq!(server.requests().len(), 1);
    }
}

#[test]
fn a_failed_configure_keeps_what_it_cloned() {
    let sandbox = cloning_project(NINJA);
    sandbox.append("CMakeLists.txt", "message(FATAL_ERROR no)").fails("test");
    sandbox.sh("rm -rf ../helper");
    sandbox.lists(".", "NONE", CLONE).ok("test");
}
