//! What is asked for is what CMake gets, on the first run and on every later one.

use crate::support::{Sandbox, fixtures::*};

#[test]
fn a_compiler_change_keeps_every_other_setting() {
    let sandbox = Sandbox::new();
    let main = "#ifndef __SANITIZE_ADDRESS__\n#error no ASan\n#endif\n#include <stdio.h>\nint main(void) { printf(\"%d %d\\n\", VALUE, MAKER); }";
    sandbox.app("add_compile_definitions(VALUE=${CHOICE})", main);
    for maker in [1, 2] {
        let compiler =
            sandbox.script(&format!("cc-{maker}"), &format!("exec gcc -DMAKER={maker} \"$@\""));
        sandbox.manifest(&format!(
            "{APP}toolchain = 'mine'\noptions.CHOICE = 7\n[toolchain.mine]\nc = '{compiler}'"
        ));
        assert_eq!(sandbox.prints("--preset asan"), format!("7 {maker}"));
    }
}

#[test]
fn a_project_that_picks_another_compiler_than_the_toolchains_fails() {
    let sandbox = Sandbox::new();
    let other = sandbox.script("other-cc", "exec gcc \"$@\"");
    sandbox.manifest(APP).app("", PRINT_VALUE).write(
        "app/CMakeLists.txt",
        format!("{HEAD}set(CMAKE_C_COMPILER {other})\nproject(app C)"),
    );
    sandbox.fails("build --preset gcc").says("but CMake chose").says("other-cc");
}

#[test]
fn a_removed_option_leaves_nothing_behind() {
    let sandbox = Sandbox::new();
    let body = "option(BIG \"\" OFF)\nif(BIG)\n set(SIZE 9 CACHE STRING \"\")\n configure_file(big.in big.h)\nelse()\n set(SIZE 1 CACHE STRING \"\")\nendif()\n\
                add_compile_definitions(SIZE=${SIZE})\ninclude_directories(${CMAKE_BINARY_DIR})";
    let main = format!(
        "#if __has_include(\"big.h\")\n#define VALUE (SIZE + 100)\n#else\n#define VALUE SIZE\n#endif\n{PRINT_VALUE}"
    );
    sandbox.manifest(APP).app(body, &main).write("app/big.in", "");
    assert_eq!(sandbox.prints("-D BIG=ON"), "109");
    sandbox.ok("build").says("Reconfiguring app: options.BIG changed: `ON` -> (none)");
    assert_eq!(sandbox.prints(""), "1");
}

#[test]
fn a_failed_configure_is_never_skipped_over() {
    let sandbox = Sandbox::new();
    sandbox.manifest(APP).app(
        "if(EXISTS ${CMAKE_SOURCE_DIR}/../broken)\nmessage(SEND_ERROR \"it is broken\")\nendif()",
        PRINT_VALUE,
    );
    sandbox.ok("build");
    sandbox.write("broken", "");
    sandbox.fails("build -D ANY=1").says("it is broken").says("configure.log");
    sandbox.fails("build -D ANY=1").says("it is broken");
    sandbox.fails("build").says("it is broken");
    sandbox.sh("rm broken");
    sandbox.ok("build");
}

#[test]
fn changed_cflags_and_cc_reach_an_existing_tree() {
    let sandbox = Sandbox::new();
    sandbox.manifest(APP).app("", PRINT_VALUE);
    assert_eq!(sandbox.prints(""), "0");
    assert_eq!(sandbox.env("CFLAGS", "-DVALUE=1").prints(""), "1");
    assert_eq!(sandbox.env("CC", "gcc -DVALUE=2").prints(""), "2");
}

#[test]
fn flags_of_parents_children_the_environment_and_a_toolchain_file_all_apply() {
    for toolchain_line in [
        "set(CMAKE_C_FLAGS_INIT -DFROM_FILE=1000)",
        "set(CMAKE_C_FLAGS \"-DFROM_FILE=1000 $ENV{MORE}\")",
    ] {
        let sandbox =
            Sandbox::new().env("CFLAGS", "-DINHERITED=100").env("MORE", "-DINHERITED=100");
        sandbox
            .app(
                "",
                &format!("#define VALUE (PARENT + CHILD + INHERITED + FROM_FILE)\n{PRINT_VALUE}"),
            )
            .write("file.cmake", toolchain_line);
        sandbox.manifest(&format!(
            "{APP}[preset.parent]\nflags.c = ['-DPARENT=1']\n[preset.child]\ninherits = ['parent', 'filed']\nflags.c = ['-DCHILD=10']\n\
             [toolchain.filed]\nfile = 'file.cmake'"
        ));
        assert_eq!(sandbox.prints("--preset child"), "1111");
    }
}

#[test]
fn a_users_optimisation_level_beats_the_build_types() {
    let sandbox = Sandbox::new();
    sandbox
        .manifest(&format!("{APP}flags.c = ['-O0']"))
        .app("", &format!("#ifdef __OPTIMIZE__\n#define VALUE 1\n#endif\n{PRINT_VALUE}"));
    assert_eq!(sandbox.prints("--preset release"), "0");
}

const AWKWARD: [&str; 7] = [
    "a;b c",
    "say \"it's\"",
    "$HOME $(ls) `ls`",
    "!x * ?",
    "trailing  ",
    "'quoted'",
    "back\\slash #é",
];

#[test]
fn awkward_values_arrive_unchanged_directly_through_a_wrapper_and_when_pasted() {
    let sandbox = Sandbox::new();
    let lines = |line: &dyn Fn(usize, &str) -> String| {
        AWKWARD
            .iter()
            .enumerate()
            .map(|(index, value)| line(index, value) + "\n")
            .collect::<String>()
    };
    let options =
        lines(&|index, value| format!("options.V{index} = {value:?}\nenv.E{index} = {value:?}"));
    sandbox.bare(
        "app",
        &lines(&|index, _| {
            format!("file(WRITE ${{CMAKE_SOURCE_DIR}}/../got/{index} \"${{V{index}}}|$ENV{{E{index}}}\")")
        }),
    );
    sandbox.script("wrap", "cd / && exec env -i PATH=\"$PATH\" \"$@\"");
    sandbox.manifest(&format!("{APP}{options}[preset.wrapped]\nwrapper = ['./wrap']"));
    let check = |how: &str| {
        AWKWARD.iter().enumerate().for_each(|(index, value)| {
            assert_eq!(sandbox.read(format!("got/{index}")), format!("{value}|{value}"), "{how}")
        });
        sandbox.sh("rm -r got build");
    };
    for preset in ["default", "wrapped"] {
        sandbox.ok(&format!("build --preset {preset}")).never_says("overrules");
        check(preset);
        sandbox
            .write("pasted.sh", sandbox.ok(&format!("plan --preset {preset}")).stdout)
            .sh("sh pasted.sh");
        check("pasted");
    }
}

#[test]
fn awkward_flags_reach_the_compiler_unchanged() {
    for generator in ["Ninja", "Unix Makefiles"] {
        let sandbox = Sandbox::new();
        sandbox
            .app("", "#include <stdio.h>\n#include <spaced.h>\nint main(void) { puts(TEXT); puts(MORE); }")
            .write("a b/spaced.h", "");
        sandbox.manifest(&format!(
            r#"{APP}generator = '{generator}'
            flags.c = ['-DTEXT="a;b $c > d,e"', '-D', "MORE=\"it's *\"", '-I${{root}}/a b']
            flags.link = ['-Wl,-rpath,$ORIGIN/mine']"#
        ));
        assert_eq!(sandbox.prints(""), "a;b $c > d,e\nit's *");
        assert!(sandbox.read("build/default/app/app").contains("$ORIGIN/mine"), "{generator}");
    }
}

#[test]
fn an_option_that_nothing_reads_is_warned_of_on_every_run() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().append(
        "xtask.toml",
        "options.DEP_TPYO = true\n[preset.p]\noptions = { APP_TPYO = 1, READ = 1 }",
    );
    sandbox.append("app/CMakeLists.txt", "message(STATUS ${READ})");
    for _ in 0..2 {
        let run = sandbox
            .ok("build --preset p")
            .says("`dep` never reads the option `DEP_TPYO`")
            .says("xtask.toml:7");
        run.says("`app` never reads the option `APP_TPYO`")
            .never_says("`READ`")
            .never_says("CMAKE_");
    }
}

#[test]
fn an_option_that_the_project_forces_is_warned_of() {
    let sandbox = Sandbox::new();
    sandbox.manifest(APP).bare("app", "set(FAST OFF CACHE BOOL \"\" FORCE)");
    sandbox.ok("build -D FAST=ON").says("app overrules FAST, and sets it to `OFF`");
}

#[test]
#[ignore = "needs CMake 4"]
fn cmake_4_builds_a_dependency_with_an_ancient_minimum() {
    let sandbox = Sandbox::new().with_new_tools();
    sandbox.bare_app_and_dep().write(
        "dep/CMakeLists.txt",
        "cmake_minimum_required(VERSION 2.8)\nproject(dep NONE)\ninstall(FILES CMakeLists.txt DESTINATION share)",
    );
    sandbox.ok("build").says("dep declares a CMake minimum below 3.5");
    assert!(
        !sandbox.read("build/default/app/CMakeCache.txt").contains("CMAKE_POLICY_VERSION_MINIMUM")
    );
}

#[test]
fn the_needed_install_is_used_and_no_other_copy() {
    let sandbox = Sandbox::new();
    sandbox.app_and_dep().sh("cmake -S dep -B ../other-build -DCMAKE_C_FLAGS=-DVALUE=666 -DCMAKE_INSTALL_PREFIX=../other && cmake --build ../other-build -t install");
    let other = sandbox.top.join("other");
    let sandbox = sandbox.env("dep_ROOT", &other).env("CMAKE_PREFIX_PATH", &other);
    assert_eq!(sandbox.prints(""), "1");
    sandbox.append("xtask.toml", "flags.c = ['-DVALUE=2']");
    assert_eq!(sandbox.prints(""), "2");
    sandbox.bare_dependency("dep", "");
    sandbox
        .fails("build")
        .says("and not the `dep` that it needs")
        .says("installs no depConfig.cmake");
}

#[test]
fn one_build_type_feeds_every_phase_under_every_generator() {
    for generator in ["Ninja", "Ninja Multi-Config", "Unix Makefiles"] {
        let sandbox = Sandbox::new();
        sandbox.manifest(&format!("{APP}generator = '{generator}'"));
        sandbox.app("add_compile_definitions($<$<CONFIG:Release>:VALUE=3>)\nadd_test(NAME release COMMAND true CONFIGURATIONS Release)", PRINT_VALUE);
        assert_eq!(
            sandbox.ok("build --preset release").tests("passed"),
            ["app", "release"],
            "{generator}"
        );
        assert_eq!(sandbox.prints("--preset release"), "3");
    }
}

#[test]
fn a_users_own_project_include_still_runs() {
    let sandbox = Sandbox::new();
    sandbox
        .manifest(&format!("{APP}options.CMAKE_PROJECT_INCLUDE = '${{root}}/mine.cmake'"))
        .app("", PRINT_VALUE);
    sandbox.write("mine.cmake", "add_compile_definitions(VALUE=5)");
    assert_eq!(sandbox.prints(""), "5");
}
