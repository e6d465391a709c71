//! `cmake:NAME`, against `cmake --preset` itself.

use crate::support::{Sandbox, fixtures::*, items};
use insta::assert_snapshot;
use serde_json::json;

fn project() -> Sandbox {
    let sandbox = Sandbox::named("my project").env("OUTER", "outer").env("KEPT", "kept");
    let from_env = "foreach(name A B OUTER KEPT)\n\
                    set(T_ENV_${name} \"$ENV{${name}}\" CACHE STRING \"\")\n\
                    endforeach()";
    sandbox.write(
        "CMakeLists.txt",
        format!(
            "{HEAD}project(p C CXX)\n\
             {from_env}\n\
             add_executable(p main.c)\n\
             enable_testing()\n\
             add_test(NAME p COMMAND p)"
        ),
    );
    sandbox
        .write("main.c", PRINT_VALUE)
        .write("cmake/tools.cmake", "set(T_TOOLCHAIN yes CACHE STRING \"\")")
        .manifest("[project.p]");
    let base = json!({ "version": 6, "configurePresets": [
        { "name": "first", "hidden": true, "generator": "Ninja",
          "binaryDir": "${sourceDir}/../plain/${presetName}",
          "environment": {
            "A": "$env{B}+$penv{OUTER}", "B": "b",
            "OUTER": "inner${pathListSep}$penv{OUTER}", "KEPT": null },
          "cacheVariables": {
            "T_WINNER": "first", "T_DROPPED": "x",
            "T_NAME": "${presetName} ${generator} ${hostSystemName}",
            "T_DIR": "${fileDir}", "CMAKE_BUILD_TYPE": "Debug" } },
        { "name": "second", "hidden": true, "generator": "Unix Makefiles",
          "condition": { "type": "const", "value": true },
          "cacheVariables": {
            "T_WINNER": "second",
            "T_SECOND": { "type": "PATH", "value": "${sourceParentDir}/${sourceDirName}" } } },
        { "name": "from-include", "inherits": "first" },
    ]});
    let is = |kind: &str, lhs: &str| json!({ "type": kind, "lhs": lhs, "rhs": "Linux" });
    let shared = json!({ "version": 6, "include": ["cmake/base.json"], "configurePresets": [
        { "name": "dev", "displayName": "For daily work", "inherits": ["first", "second"],
          "cacheVariables": {
            "T_DROPPED": null, "T_BOOL": true,
            "T_TYPED": { "type": "STRING", "value": false }, "T_EMPTY": "",
            "T_TEXT": "a;b \"c\" ${dollar}{root} $ $x $$ $env{MISSING} $env{A} $env{KEPT}" } },
        { "name": "flags", "inherits": ["second", "first"], "toolchainFile": "cmake/tools.cmake",
          "cacheVariables": {
            "CMAKE_BUILD_TYPE": "Release", "CMAKE_C_COMPILER": "gcc",
            "CMAKE_CXX_COMPILER": "g++", "CMAKE_CXX_STANDARD": "20",
            "CMAKE_C_FLAGS": "-O1  -DVALUE=3", "CMAKE_EXE_LINKER_FLAGS": "-Wl,--as-needed" } },
        { "name": "untyped", "inherits": "first",
          "cacheVariables": { "CMAKE_BUILD_TYPE": null, "CMAKE_CUDA_ARCHITECTURES": "all-major" } },
        { "name": "off", "inherits": "first", "condition": is("notEquals", "${hostSystemName}") },
        { "name": "heir-of-off", "inherits": "off" },
        { "name": "on-again", "inherits": "off", "condition": null },
        { "name": "nested", "inherits": "first", "condition": { "type": "allOf", "conditions": [
            { "type": "not",
              "condition": { "type": "inList", "string": "$env{B}", "list": ["a", "c"] } },
            { "type": "anyOf", "conditions": [
                false, { "type": "matches", "string": "$env{A}", "regex": "^b\\+out" }] }] } },
        { "name": "unmatched", "inherits": "first",
          "condition": { "type": "notMatches", "string": "abc", "regex": "b" } },
        { "name": "vendor", "inherits": "first", "cacheVariables": { "T_X": "$vendor{ide.x}" } },
    ]});
    let user = json!({ "version": 6, "configurePresets": [
        { "name": "mine", "inherits": "dev", "environment": { "B": "mine" } },
    ]});
    sandbox
        .write("cmake/base.json", format!("{base:#}"))
        .write("CMakeUserPresets.json", format!("{user:#}"));
    sandbox.write("CMakePresets.json", format!("\u{feff}{shared:#}").replace('\n', "\r\n"));
    sandbox
}

fn agrees_with_cmake(sandbox: &Sandbox) {
    let mut theirs: Vec<String> = sandbox
        .sh("cmake --list-presets")
        .lines()
        .filter_map(|line| line.split('"').nth(1))
        .map(String::from)
        .collect();
    theirs.sort();
    let ours: Vec<String> = items(&sandbox.json("list")["cmake-presets"])
        .map(|row| row["name"].as_str().unwrap()["cmake:".len()..].into())
        .collect();
    assert_eq!(ours, theirs);
    let values = |folder: String| {
        let names = "T_.*|CMAKE_(BUILD_TYPE|GENERATOR|C_FLAGS|EXE_LINKER_FLAGS)|\
                     CMAKE_(C_COMPILER|CXX_COMPILER|CXX_STANDARD|TOOLCHAIN_FILE)";
        sandbox.sh(&format!(
            "grep -E '^({names}):' {folder}/CMakeCache.txt | \
             sed -E 's/^(CMAKE_[A-Z_]*):[A-Z]*/\\1/'"
        ))
    };
    for name in theirs {
        sandbox.sh(&format!("cmake --preset {name}"));
        sandbox.ok(&format!("build --until configure --preset cmake:{name}"));
        assert_eq!(
            values(format!("build/cmake-{name}/p")),
            values(format!("../plain/{name}")),
            "{name}"
        );
    }
}

#[test]
fn existing_presets_give_the_cache_values_that_cmake_gives() {
    agrees_with_cmake(&project());
}

#[test]
#[ignore = "needs CMake 4.4"]
fn so_do_those_of_the_newest_version() {
    let sandbox = project().with_new_tools();
    sandbox.sh("sed -i 's/\"version\": 6/\"version\": 12/; \
         s|\"cmake/base|\"${sourceDir}/$penv{MISSING}cmake/base|' *.json cmake/*.json");
    agrees_with_cmake(&sandbox);
}

/// Returns an app and its dependency. The app's CMake preset `dev` has a compiler of its own.
fn project_with_dev_preset() -> Sandbox {
    let sandbox = Sandbox::new();
    let compiler = sandbox.script("../my-cc", "exec gcc -DVALUE=6 \"$@\"");
    let presets = json!({ "version": 3, "configurePresets": [{ "name": "dev", "cacheVariables": {
        "CMAKE_C_COMPILER": compiler, "CMAKE_BUILD_TYPE": "Release", "CMAKE_C_FLAGS": "-DFOR_APP",
    }}]});
    sandbox.app_and_dep().write("app/CMakePresets.json", presets.to_string());
    sandbox
}

#[test]
fn a_cmake_preset_joins_with_others_and_its_compiler_reaches_dependencies() {
    let sandbox = project_with_dev_preset();
    sandbox.append("dep/dep.c", "#ifdef FOR_APP\n#error leaked\n#endif").append(
        "app/main.c",
        "#if !defined FOR_APP || !__SANITIZE_ADDRESS__ || defined NDEBUG\n#error lost\n#endif",
    );
    assert_eq!(sandbox.prints("-p cmake:dev+asan+debug"), "6");
    assert!(
        sandbox
            .sh("grep ^CMAKE_C_FLAGS: build/*/app/CMakeCache.txt")
            .contains("=-DFOR_APP -fsanitize=address")
    );
}

#[test]
fn show_names_the_cmake_preset_that_a_setting_comes_from() {
    let sandbox = project_with_dev_preset();
    sandbox.append("xtask.toml", "[preset.mine]\ninherits = ['cmake:dev']");
    assert_snapshot!(sandbox.ok("show -p mine").output_lines_with("CMakePresets.json"), @r#"
    app/CMakePresets.json:1  build-type = "Release"
    app/CMakePresets.json:1  flags.c = []
    app/CMakePresets.json:1  toolchain.c = "[TMP]/my-cc"
    app/CMakePresets.json:1  build-type = "Release"
    app/CMakePresets.json:1  flags.c = []
    app/CMakePresets.json:1  options.CMAKE_C_FLAGS = "-DFOR_APP"
    app/CMakePresets.json:1  toolchain.c = "[TMP]/my-cc"
    "#);
}

#[test]
fn a_cmake_preset_without_its_prefix_is_refused() {
    assert_snapshot!(project_with_dev_preset().refuses("build -p dev").messages(), @"
    error: unknown preset `dev`
     |
     = help: for CMake's preset, write `cmake:dev`
    ");
}

#[test]
fn a_misspelt_cmake_preset_gets_a_suggestion() {
    assert_snapshot!(project_with_dev_preset().refuses("build -p cmake:dve").messages(), @"
    error: unknown preset `cmake:dve`
     |
     = help: did you mean `cmake:dev`?
    ");
}

#[test]
fn what_fails_under_cmakes_own_presets_fails_here_too() {
    let sandbox = Sandbox::new();
    let presets = json!({ "version": 3, "testPresets": [
        { "name": "base", "hidden": true, "environment": { "FAIL": "$env{WORD}" } },
        { "name": "other", "inherits": "base", "configurePreset": "env" },
    ], "configurePresets": [
        { "name": "untyped" },
        { "name": "multi", "generator": "Ninja Multi-Config", "cacheVariables": {
            "CMAKE_CONFIGURATION_TYPES": "Release;Debug", "CMAKE_DEFAULT_BUILD_TYPE": "Debug" } },
        { "name": "san", "cacheVariables": {
            "CMAKE_BUILD_TYPE": "Release", "CMAKE_C_COMPILER": "gcc;-DTWO=2",
            "CMAKE_C_FLAGS": "-fsanitize=undefined" } },
        { "name": "env", "environment": { "WORD": "yes" },
          "cacheVariables": { "CMAKE_BUILD_TYPE": "Release" } },
    ]});
    let main = "#include <assert.h>\n\
                #include <stdlib.h>\n\
                int main(int n, char **a) {\n\
                assert(0);\n\
                #ifdef TWO\n\
                volatile int x = 2147483647 + n;\n\
                #endif\n\
                return getenv(\"FAIL\") && *getenv(\"FAIL\") == 'y';\n\
                }";
    sandbox.manifest(APP).app("", main).write("app/CMakePresets.json", presets.to_string());
    for (name, cause) in
        [("untyped", "Assertion"), ("multi", "Assertion"), ("san", "signed integer overflow")]
    {
        sandbox.fails(&format!("build -p cmake:{name}")).says(cause);
    }
    assert_eq!(sandbox.fails("build -p cmake:env").tests("failed"), ["app"]);
    sandbox.ok("build -p release+cmake:untyped");
}

#[test]
fn a_project_that_sets_its_own_build_type_is_warned_of() {
    let sandbox = Sandbox::new();
    sandbox.manifest(APP).app("set(CMAKE_BUILD_TYPE Release)", "int main(void) {}");
    assert_snapshot!(sandbox.ok("build -p debug").messages(), @"
    warning: app overrules CMAKE_BUILD_TYPE, and sets it to `Release`
     |
     = help: look for a `set` of it in the project
    ");
}

#[test]
fn tests_get_the_variables_that_ctest_gives_them_under_a_test_preset() {
    let sandbox = Sandbox::new().env("OUTER", "outer");
    let test = |name: &str, inherits: &[&str], environment| {
        json!({
            "name": name, "configurePreset": name, "inherits": inherits, "environment": environment,
        })
    };
    let configure = |name: &str| json!({ "name": name, "inherits": "base" });
    let presets = json!({ "version": 3, "configurePresets": [
        { "name": "base", "hidden": true, "binaryDir": "../plain",
          "environment": { "A": "a", "B": "$env{A}b", "OUTER": "inner" } },
        configure("overrides"), configure("nulls"), configure("apart"),
    ], "testPresets": [
        { "name": "alone", "hidden": true, "inheritConfigureEnvironment": false },
        test("overrides", &[], json!({ "A": "over" })),
        test("nulls", &[], json!({ "B": null, "OUTER": null })),
        test("apart", &["alone"], json!({ "B": "own" })),
    ]});
    let body =
        format!("add_test(NAME t COMMAND sh -c [[echo \"$A,$B,$OUTER\" >{}/seen]])", sandbox.top);
    sandbox.manifest(APP).bare("app", &body).write("app/CMakePresets.json", presets.to_string());
    let under_ctest = |name: &str| {
        sandbox.sh(&format!(
            "cd app && cmake --preset {name} >/dev/null && ctest -Q --preset {name} && \
             cat ../../seen"
        ))
    };
    for (name, expected) in
        [("overrides", "over,overb,inner"), ("nulls", "a,,outer"), ("apart", ",own,outer")]
    {
        assert_eq!(under_ctest(name), expected);
        sandbox.ok(&format!("build -p cmake:{name}"));
        assert_eq!(sandbox.sh("cat ../seen && rm ../seen"), expected);
        sandbox.ok(&format!("export-presets -p cmake:{name}"));
        assert_eq!(under_ctest(&format!("cmake:{name}")), expected);
    }
    sandbox.append("xtask.toml", "[preset.mine]\nenv.A = 'mine'").ok("build -p cmake:apart+mine");
    assert_eq!(sandbox.sh("cat ../seen"), "mine,own,outer");
}

#[test]
fn a_hidden_preset_is_refused_with_its_place() {
    assert_snapshot!(project().refuses("build -p cmake:first").messages(), @r#"
    error: the CMake preset `first` is hidden
     --> cmake/base.json:5:15
      |
    5 |       "name": "first",
      |               ^^^^^^^
      |
      = help: name one that inherits from it
    "#);
}

#[test]
fn a_disabled_preset_is_refused_with_its_place() {
    assert_snapshot!(project().refuses("build -p cmake:heir-of-off").messages(), @r#"
    error: the CMake preset `heir-of-off` is disabled by its condition
      --> CMakePresets.json:59:15
       |
    59 |       "name": "heir-of-off",
       |               ^^^^^^^^^^^^^
       |
       = help: `xtask list` shows the others
    "#);
}

#[test]
fn a_preset_with_a_vendors_macro_is_refused_with_its_place() {
    assert_snapshot!(project().refuses("build -p cmake:vendor").messages(), @r#"
    error: the macro `$vendor{ide.x}` isn't known
       --> CMakePresets.json:111:9
        |
    111 |         "T_X": "$vendor{ide.x}"
        |         ^^^^^
        |
        = help: only its IDE can use this preset
    "#);
}

#[test]
fn a_file_that_cmake_refuses_is_refused_only_when_its_presets_are_used() {
    let sandbox = project();
    sandbox.sh("rm CMakeUserPresets.json");
    let faults = [
        r#""configurePresets": [{"name": "a"},]"#,
        r#""include": ["CMakePresets.json"]"#,
        r#""include": ["missing.json"]"#,
        r#""configurePresets": [{"name": "a", "inherits": "a"}]"#,
        r#""configurePresets": [{"name": "a"}, {"name": "a"}]"#,
        r#""configurePresets": [{"name": "a", "environment": {"PATH": "x:$env{PATH}"}}]"#,
        r#""configurePresets": [{"name": "a", "cacheVariables": {"N": 17}}]"#,
    ];
    let mut messages = Vec::new();
    for fields in faults {
        sandbox.write("CMakePresets.json", format!("{{\"version\": 6,\n{fields}}}"));
        messages.push(sandbox.refuses("build -p cmake:a").messages());
        sandbox.sh("! cmake --preset a");
        sandbox.ok("show -p debug");
    }
    assert_snapshot!(messages.join("\n\n"), @r#"
    error: CMakePresets.json is not valid: trailing comma at line 2 column 36
     --> CMakePresets.json:2:1
      |
    2 | "configurePresets": [{"name": "a"},]}
      | ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
      |
      = help: JSON takes straight quotes and plain spaces, and no comments or trailing commas;
        `cmake --list-presets` checks the rest

    error: CMakePresets.json includes itself, or lies more than 64 includes deep
     --> CMakePresets.json:2:13
      |
    2 | "include": ["CMakePresets.json"]}
      |             ^^^^^^^^^^^^^^^^^^^
      |
      = help: remove an `include`

    error: failed to open file `[TMP]/my project/missing.json`: No such file or directory (os
        error [CODE])
     --> CMakePresets.json:2:13
      |
    2 | "include": ["missing.json"]}
      |             ^^^^^^^^^^^^^^
      |
      = help: it must be a readable JSON file, saved as UTF-8

    error: the CMake preset `a` inherits from itself, or more than 64 deep
     --> CMakePresets.json:2:31
      |
    2 | "configurePresets": [{"name": "a", "inherits": "a"}]}
      |                               ^^^
      |
      = help: remove one of the `inherits`

    error: the CMake preset `a` is defined twice; the first is at CMakePresets.json:2
     --> CMakePresets.json:2:31
      |
    2 | "configurePresets": [{"name": "a"}, {"name": "a"}]}
      |                               ^^^
      |
      = help: rename one

    error: `$env{PATH}` expands without end
     --> CMakePresets.json:2:31
      |
    2 | "configurePresets": [{"name": "a", "environment": {"PATH": "x:$env{PATH}"}}]}
      |                               ^^^
      |
      = help: for the inherited value, write `$penv{NAME}`

    error: a cache variable can't be 17
     --> CMakePresets.json:2:55
      |
    2 | "configurePresets": [{"name": "a", "cacheVariables": {"N": 17}}]}
      |                                                       ^^^
      |
      = help: write a string in quotes, a boolean or null
    "#);
}
