//! `cmake:NAME`, against `cmake --preset` itself.

use crate::support::{Sandbox, fixtures::*, items};
use serde_json::json;

fn project() -> Sandbox {
    let sandbox = Sandbox::named("my project").env("OUTER", "outer").env("KEPT", "kept");
    let from_env = "foreach(name A B OUTER KEPT)\nset(T_ENV_${name} \"$ENV{${name}}\" CACHE STRING \"\")\nendforeach()";
    sandbox.write(
        "CMakeLists.txt",
        format!(
            "{HEAD}project(p C CXX)\n{from_env}\nadd_executable(p main.c)\nenable_testing()\nadd_test(NAME p COMMAND p)"
        ),
    );
    sandbox
        .write("main.c", PRINT_VALUE)
        .write("cmake/tools.cmake", "set(T_TOOLCHAIN yes CACHE STRING \"\")")
        .manifest("[project.p]");
    let base = json!({ "version": 6, "configurePresets": [
        { "name": "first", "hidden": true, "generator": "Ninja", "binaryDir": "${sourceDir}/../plain/${presetName}",
          "environment": { "A": "$env{B}+$penv{OUTER}", "B": "b", "OUTER": "inner${pathListSep}$penv{OUTER}", "KEPT": null },
          "cacheVariables": { "T_WINNER": "first", "T_DROPPED": "x", "T_NAME": "${presetName} ${generator} ${hostSystemName}", "T_DIR": "${fileDir}", "CMAKE_BUILD_TYPE": "Debug" } },
        { "name": "second", "hidden": true, "generator": "Unix Makefiles", "condition": { "type": "const", "value": true },
          "cacheVariables": { "T_WINNER": "second", "T_SECOND": { "type": "PATH", "value": "${sourceParentDir}/${sourceDirName}" } } },
        { "name": "from-include", "inherits": "first" },
    ]});
    let is = |kind: &str, lhs: &str| json!({ "type": kind, "lhs": lhs, "rhs": "Linux" });
    let shared = json!({ "version": 6, "include": ["cmake/base.json"], "configurePresets": [
        { "name": "dev", "displayName": "For daily work", "inherits": ["first", "second"], "cacheVariables": {
            "T_DROPPED": null, "T_BOOL": true, "T_TYPED": { "type": "STRING", "value": false }, "T_EMPTY": "",
            "T_TEXT": "a;b \"c\" ${dollar}{root} $ $x $$ $env{MISSING} $env{A} $env{KEPT}" } },
        { "name": "flags", "inherits": ["second", "first"], "toolchainFile": "cmake/tools.cmake", "cacheVariables": {
            "CMAKE_BUILD_TYPE": "Release", "CMAKE_C_COMPILER": "gcc", "CMAKE_CXX_COMPILER": "g++", "CMAKE_CXX_STANDARD": "20",
            "CMAKE_C_FLAGS": "-O1  -DVALUE=3", "CMAKE_EXE_LINKER_FLAGS": "-Wl,--as-needed" } },
        { "name": "untyped", "inherits": "first", "cacheVariables": { "CMAKE_BUILD_TYPE": null, "CMAKE_CUDA_ARCHITECTURES": "all-major" } },
        { "name": "off", "inherits": "first", "condition": is("notEquals", "${hostSystemName}") },
        { "name": "heir-of-off", "inherits": "off" },
        { "name": "on-again", "inherits": "off", "condition": null },
        { "name": "nested", "inherits": "first", "condition": { "type": "allOf", "conditions": [
            { "type": "not", "condition": { "type": "inList", "string": "$env{B}", "list": ["a", "c"] } },
            { "type": "anyOf", "conditions": [false, { "type": "matches", "string": "$env{A}", "regex": "^b\\+out" }] }] } },
        { "name": "unmatched", "inherits": "first", "condition": { "type": "notMatches", "string": "abc", "regex": "b" } },
        { "name": "vendor", "inherits": "first", "cacheVariables": { "T_X": "$vendor{ide.x}" } },
    ]});
    let user = json!({ "version": 6, "configurePresets": [{ "name": "mine", "inherits": "dev", "environment": { "B": "mine" } }] });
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
        let names = "T_.*|CMAKE_(BUILD_TYPE|GENERATOR|C_FLAGS|EXE_LINKER_FLAGS)|CMAKE_(C_COMPILER|CXX_COMPILER|CXX_STANDARD|TOOLCHAIN_FILE)";
        sandbox.sh(&format!("grep -E '^({names}):' {folder}/CMakeCache.txt | sed -E 's/^(CMAKE_[A-Z_]*):[A-Z]*/\\1/'"))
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
    sandbox.sh("sed -i 's/\"version\": 6/\"version\": 12/; s|\"cmake/base|\"${sourceDir}/$penv{MISSING}cmake/base|' *.json cmake/*.json");
    agrees_with_cmake(&sandbox);
}

#[test]
fn a_cmake_preset_joins_with_others_and_its_compiler_reaches_dependencies() {
    let sandbox = Sandbox::new();
    let compiler = sandbox.script("../my-cc", "exec gcc -DVALUE=6 \"$@\"");
    let variables = json!({ "CMAKE_C_COMPILER": compiler, "CMAKE_BUILD_TYPE": "Release", "CMAKE_C_FLAGS": "-DFOR_APP" });
    sandbox.app_and_dep().write(
        "app/CMakePresets.json",
        json!({ "version": 3, "configurePresets": [{ "name": "dev", "cacheVariables": variables }] }).to_string(),
    );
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
    sandbox
        .append("xtask.toml", "[preset.mine]\ninherits = ['cmake:dev']")
        .ok("show -p mine")
        .says("app/CMakePresets.json:1");
    sandbox.refuses("build -p dev").says("write `cmake:dev`");
    sandbox.refuses("build -p cmake:dve").says("did you mean `cmake:dev`?");
}

#[test]
fn what_fails_under_cmakes_own_presets_fails_here_too() {
    let sandbox = Sandbox::new();
    let configurations = json!({ "CMAKE_CONFIGURATION_TYPES": "Release;Debug", "CMAKE_DEFAULT_BUILD_TYPE": "Debug" });
    let presets = json!({ "version": 3, "testPresets": [
        { "name": "base", "hidden": true, "environment": { "FAIL": "$env{WORD}" } }, { "name": "other", "inherits": "base", "configurePreset": "env" },
    ], "configurePresets": [
        { "name": "untyped" }, { "name": "multi", "generator": "Ninja Multi-Config", "cacheVariables": configurations },
        { "name": "san", "cacheVariables": { "CMAKE_BUILD_TYPE": "Release", "CMAKE_C_COMPILER": "gcc;-DTWO=2", "CMAKE_C_FLAGS": "-fsanitize=undefined" } },
        { "name": "env", "environment": { "WORD": "yes" }, "cacheVariables": { "CMAKE_BUILD_TYPE": "Release" } },
    ]});
    let main = "#include <assert.h>\n#include <stdlib.h>\nint main(int n, char **a) {\nassert(0);\n#ifdef TWO\nvolatile int x = 2147483647 + n;\n#endif\n\
                return getenv(\"FAIL\") && *getenv(\"FAIL\") == 'y';\n}";
    sandbox.manifest(APP).app("", main).write("app/CMakePresets.json", presets.to_string());
    for (name, cause) in [
        ("untyped", "Assertion"),
        ("multi", "Assertion"),
        ("san", "signed integer overflow"),
        ("env", "1 failed"),
    ] {
        sandbox.fails(&format!("build -p cmake:{name}")).says(cause);
    }
    sandbox.ok("build -p release+cmake:untyped");
    sandbox
        .app("set(CMAKE_BUILD_TYPE Release)", main)
        .ok("build -p debug")
        .says("overrules CMAKE_BUILD_TYPE");
}

#[test]
fn tests_get_the_variables_that_ctest_gives_them_under_a_test_preset() {
    let sandbox = Sandbox::new().env("OUTER", "outer");
    let test = |name: &str, inherits: &[&str], environment| json!({ "name": name, "configurePreset": name, "inherits": inherits, "environment": environment });
    let configure = |name: &str| json!({ "name": name, "inherits": "base" });
    let presets = json!({ "version": 3, "configurePresets": [
        { "name": "base", "hidden": true, "binaryDir": "../plain", "environment": { "A": "a", "B": "$env{A}b", "OUTER": "inner" } },
        configure("overrides"), configure("nulls"), configure("apart"),
    ], "testPresets": [
        { "name": "alone", "hidden": true, "inheritConfigureEnvironment": false },
        test("overrides", &[], json!({ "A": "over" })), test("nulls", &[], json!({ "B": null, "OUTER": null })), test("apart", &["alone"], json!({ "B": "own" })),
    ]});
    let body =
        format!("add_test(NAME t COMMAND sh -c [[echo \"$A,$B,$OUTER\" >{}/seen]])", sandbox.top);
    sandbox.manifest(APP).bare("app", &body).write("app/CMakePresets.json", presets.to_string());
    let under_ctest = |name: &str| {
        sandbox.sh(&format!("cd app && cmake --preset {name} >/dev/null && ctest -Q --preset {name} && cat ../../seen"))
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
fn a_preset_that_cmake_refuses_is_refused_with_its_place() {
    let sandbox = project();
    for (name, cause) in [
        ("first", "is hidden"),
        ("heir-of-off", "disabled by its condition"),
        ("vendor", "only its IDE"),
    ] {
        sandbox.refuses(&format!("build -p cmake:{name}")).says(cause).says(".json:");
    }
    sandbox.sh("rm CMakeUserPresets.json");
    let faults = [
        (r#""configurePresets": [{"name": "a"},]"#, "trailing comma"),
        (r#""include": ["CMakePresets.json"]"#, "includes itself"),
        (r#""include": ["missing.json"]"#, "missing.json"),
        (r#""configurePresets": [{"name": "a", "inherits": "a"}]"#, "inherits from itself"),
        (r#""configurePresets": [{"name": "a"}, {"name": "a"}]"#, "defined twice"),
        (
            r#""configurePresets": [{"name": "a", "environment": {"PATH": "x:$env{PATH}"}}]"#,
            "$penv{NAME}",
        ),
        (r#""configurePresets": [{"name": "a", "cacheVariables": {"N": 17}}]"#, "in quotes"),
    ];
    for (fields, cause) in faults {
        sandbox
            .write("CMakePresets.json", format!("{{\"version\": 6, {fields}}}"))
            .refuses("build -p cmake:a")
            .says(cause);
        sandbox.sh("! cmake --preset a");
        sandbox.ok("show -p debug");
    }
}
