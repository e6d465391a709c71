//! What commands, steps and tests leave in the build folder.

use super::*;

#[test]
fn a_file_that_a_test_no_longer_writes_is_gone() {
    let body = r"
        add_test(NAME solve COMMAND sh ${CMAKE_SOURCE_DIR}/solve.sh)
        add_test(NAME compare COMMAND grep 42 results/out.txt)
        set_tests_properties(compare PROPERTIES DEPENDS solve)";
    let sandbox = NINJA.project("NONE", body);
    sandbox.write("solve.sh", "mkdir results && echo 42 >results/out.txt").is_green();
    assert_eq!(sandbox.write("solve.sh", "").is_red().tests("failed"), ["compare"]);
}

#[test]
fn tests_start_clean_without_a_build_too() {
    let sandbox = NINJA.project("NONE", "add_test(NAME t COMMAND mkdir once)");
    sandbox.ok("test");
    sandbox.ok("test --no-build");
}

#[test]
fn coverage_counts_are_those_of_the_last_run() {
    let body = "add_executable(t t.c)\nadd_test(NAME a COMMAND t)\nadd_test(NAME b COMMAND t x)";
    let sandbox = NINJA.project("C", body);
    let settings = r"
        build-type = 'Debug'
        flags.c = ['--coverage']
        [[project.app.steps]]
        name = 'gate'
        after = 'test'
        run = ['sh', '-c', 'gcov -n CMakeFiles/t.dir/t.c.gcda | grep 100.00']";
    sandbox.write("t.c", "int main(int n, char **v) {\nif (n > 1)\nreturn 0;\nreturn 0;\n}\n");
    sandbox.append("xtask.toml", settings).is_green();
    sandbox.fails("test -- -R a");
}

#[test]
fn what_a_test_spoils_is_made_again() {
    for way in EVERY_WAY {
        let body = r#"
            file(WRITE ${CMAKE_BINARY_DIR}/configured.txt good)
            add_custom_command(OUTPUT built.txt COMMAND echo good >built.txt)
            add_custom_target(generate ALL DEPENDS built.txt)
            foreach(file configured.txt built.txt)
              add_test(NAME ${file} COMMAND sh -c "grep good ${file} && echo evil >${file}")
            endforeach()"#;
        let sandbox = way.project("NONE", body);
        sandbox.ok("test");
        sandbox.ok("test");
    }
}

#[test]
fn a_file_that_the_user_puts_into_the_build_folder_stays() {
    let sandbox = NINJA.project("NONE", "add_test(NAME t COMMAND touch made)");
    sandbox.is_green().write("build/default/app/notes.txt", "mine");
    sandbox.append("CMakeLists.txt", "# a comment").is_green();
    assert_eq!(sandbox.read("build/default/app/notes.txt"), "mine");
}

pub const RULE: &str = r"
    add_custom_command(OUTPUT stamp COMMAND sh ${CMAKE_SOURCE_DIR}/gen.sh ${CMAKE_SOURCE_DIR}
        COMMAND touch stamp)
    add_custom_target(generate ALL DEPENDS stamp)";

#[test]
fn what_a_command_wrote_without_declaring_it_goes_when_it_changes_or_goes() {
    for way in OBSERVED {
        let test = "add_test(NAME t COMMAND test -d made)";
        let sandbox = way.project("NONE", &format!("{RULE}\n{test}"));
        sandbox.write("gen.sh", "mkdir made && touch made/file").is_green();
        sandbox.write("gen.sh", "").is_red();
        sandbox.write("gen.sh", "mkdir made && touch made/file").is_green();
        sandbox.lists(".", "NONE", test).is_red();
    }
}

#[test]
fn a_command_that_adds_to_its_output_starts_from_nothing() {
    for way in OBSERVED {
        let body = format!(
            "{RULE}
            add_custom_command(OUTPUT copy COMMAND cp list copy DEPENDS stamp)
            add_custom_target(copy_it ALL DEPENDS copy)
            add_dependencies(copy_it generate)
            add_test(NAME t COMMAND true)"
        );
        let sandbox = way.project("NONE", &body);
        sandbox.write("gen.sh", "echo one >>list").is_green();
        sandbox.write("gen.sh", "echo two >>list").is_green();
        assert_eq!(sandbox.read("build/default/app/copy"), "two\n");
    }
}

#[test]
fn a_file_that_one_command_makes_and_another_edits_is_made_again_by_both() {
    for way in OBSERVED {
        let body = format!(
            "{RULE}
            add_custom_command(OUTPUT patched COMMAND sh ${{CMAKE_SOURCE_DIR}}/patch.sh
                COMMAND touch patched DEPENDS stamp)
            add_custom_target(patch ALL DEPENDS patched)
            add_dependencies(patch generate)
            add_test(NAME t COMMAND true)"
        );
        let sandbox = way.project("NONE", &body);
        sandbox.write("gen.sh", "echo plain >text").write("patch.sh", "sed -i s/plain/one/ text");
        sandbox.is_green().replace_in("patch.sh", "one", "two").is_green();
        assert_eq!(sandbox.read("build/default/app/text"), "two\n");
    }
}

#[test]
fn a_copied_folder_that_another_command_reads_follows_its_source() {
    for way in OBSERVED {
        let body = r"
            add_custom_target(copy ALL ${CMAKE_COMMAND} -E copy_directory ${CMAKE_SOURCE_DIR}/d d)
            add_custom_target(pack ALL tar cf d.tar d)
            add_dependencies(pack copy)
            add_test(NAME t COMMAND true)";
        let sandbox = way.project("NONE", body);
        sandbox.write("d/folder/file", "").write("d/name", "").is_green();
        sandbox.sh("rm -r d/folder d/name");
        sandbox.write("d/name/inside", "").is_green();
        assert_eq!(sandbox.sh("tar tf build/default/app/d.tar"), "d/\nd/name/\nd/name/inside");
    }
}

#[test]
fn what_a_custom_target_copied_goes_with_its_source() {
    for way in EVERY_WAY {
        let body = r"
            add_custom_target(copy ALL ${CMAKE_COMMAND} -E copy_directory ${CMAKE_SOURCE_DIR}/d d)
            add_test(NAME t COMMAND test -e d/one)";
        let sandbox = way.project("NONE", body);
        sandbox.write("d/one", "").write("d/two", "").is_green().sh("rm d/one");
        sandbox.is_red();
    }
}

#[test]
fn a_header_that_was_configured_into_cmakes_own_folder_goes() {
    let test = "add_test(NAME t COMMAND test -e CMakeFiles/config.h)";
    let sandbox = NINJA.project("NONE", &format!("configure_file(in CMakeFiles/config.h)\n{test}"));
    sandbox.write("in", "").is_green().lists(".", "NONE", test).is_red();
}

fn with_step(way: Way, script: &str) -> Sandbox {
    let sandbox = way.project("NONE", "add_test(NAME t COMMAND grep good out.txt)");
    let step = "{ name = 's', before = 'build', run = ['sh', '${source}/step.sh', '${source}'] }";
    sandbox.append("xtask.toml", &format!("steps = [{step}]")).write("step.sh", script);
    sandbox
}

#[test]
fn what_a_step_made_goes_when_what_it_read_changes() {
    for way in EACH_METHOD {
        let sandbox = with_step(way, "test -e out.txt || cp $1/data out.txt");
        sandbox.write("data", "good").is_green().replace_in("data", "good", "evil").is_red();
    }
}

#[test]
fn what_an_observed_step_made_stays_while_nothing_changes() {
    let sandbox = with_step(NINJA, "test -e out.txt || echo good | tee -a $1/../count >out.txt");
    sandbox.is_green().is_green();
    assert_eq!(sandbox.read("../count"), "good\n");
}

#[test]
fn a_step_that_adds_to_a_file_starts_from_nothing() {
    let sandbox = with_step(NINJA, "echo good >>out.txt");
    assert_eq!(sandbox.is_green().read("build/default/app/out.txt"), "good\n");
}
