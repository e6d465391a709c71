use crate::support::{Sandbox, fixtures::*, items};
use insta::assert_snapshot;
use serde_json::{Value, json};

fn names(sandbox: &Sandbox, list: &str) -> Vec<String> {
    let document: Value = serde_json::from_str(&sandbox.read("app/CMakeUserPresets.json")).unwrap();
    items(&document[list]).map(|preset| preset["name"].as_str().unwrap().into()).collect()
}

#[test]
fn an_exported_preset_configures_builds_and_tests_with_plain_cmake_on_the_cached_dependency() {
    let sandbox = Sandbox::named("a b");
    let settings = "[preset.p]\n\
                    options.TEXT = '$${x} $env{y}'\n\
                    for.dep.flags.c = ['-DVALUE=4']\n\
                    test = { env.WORD = 'a$b', exclude = 'broken' }";
    let tests = "add_test(NAME word COMMAND sh -c [[test \"$WORD\" = 'a$b' && \
                 test -n \"$ASAN_OPTIONS\"]])\n\
                 add_test(NAME broken COMMAND false)";
    sandbox.app_and_dep().append("xtask.toml", settings).append("app/CMakeLists.txt", tests);
    sandbox.append("app/main.c", "#ifndef __SANITIZE_ADDRESS__\n#error not sanitized\n#endif");
    assert_snapshot!(sandbox.ok("export-presets -p p+asan").status("Building"), @"Building dep");
    let output = sandbox.sh(
        "cd app && cmake --preset p+asan && cmake --build --preset p+asan && ctest --preset p+asan",
    );
    assert!(output.contains("100% tests passed") && output.contains("out of 2"), "{output}");
    assert_eq!(sandbox.sh("build/p_asan/app.ide/app"), "4");
    assert_eq!(
        sandbox.sh("grep ^TEXT build/p_asan/app.ide/CMakeCache.txt"),
        "TEXT:UNINITIALIZED=${x} $env{y}"
    );
    sandbox.ok("build -p p+asan").outcome("dep", "cached");

    sandbox.manifest(
        &sandbox
            .read("xtask.toml")
            .replace("VALUE=4", "VALUE=5")
            .replace("options.TEXT", "options.OTHER"),
    );
    sandbox.ok("export-presets -p p+asan");
    sandbox.sh("cd app && cmake --preset p+asan && cmake --build --preset p+asan && \
         ! grep ^TEXT ../build/p_asan/app.ide/CMakeCache.txt");
    assert_eq!(sandbox.sh("build/p_asan/app.ide/app"), "5");
    sandbox.ok("clean");
    assert!(!sandbox.exists("build/p_asan"));
    sandbox.sh("cd app && cmake --preset p+asan");
    sandbox.ok("build -p p+asan");
}

#[test]
fn the_users_own_entries_and_names_are_kept() {
    let sandbox = Sandbox::new();
    let own =
        json!({ "name": "mine", "inherits": "debug", "cacheVariables": { "Z": "é", "A": "1" } });
    sandbox.bare_app_and_dep().write(
        "app/CMakePresets.json",
        json!({ "version": 3, "configurePresets": [{ "name": "debug", "binaryDir": "b" }] })
            .to_string(),
    );
    let user = json!({ "version": 4, "vendor": { "ide": 1 }, "configurePresets": [own] });
    sandbox.write("app/CMakeUserPresets.json", format!("\u{feff}{user:#}").replace('\n', "\r\n"));
    sandbox.sh("chmod 600 app/CMakeUserPresets.json");
    sandbox.ok("export-presets -p debug -p release");
    assert!(sandbox.sh("ls -l app/CMakeUserPresets.json").starts_with("-rw-------"));
    let first = sandbox.read("app/CMakeUserPresets.json");
    sandbox.ok("export-presets -p debug");
    assert_eq!(sandbox.read("app/CMakeUserPresets.json"), first);
    assert_eq!(names(&sandbox, "configurePresets"), ["mine", "xtask-debug", "release"]);
    assert_eq!(names(&sandbox, "testPresets"), ["xtask-debug", "release"]);
    let document: Value = serde_json::from_str(&first).unwrap();
    assert_eq!(
        (document["configurePresets"][0].to_string(), &document["vendor"], &document["version"]),
        (own.to_string(), &user["vendor"], &json!(4))
    );
    sandbox.sh("cd app && cmake --preset mine && cmake --preset xtask-debug");
    sandbox.write(
        "app/CMakePresets.json",
        json!({ "version": 3, "configurePresets": [{ "name": "debug" }, { "name": "release" }] })
            .to_string(),
    );
    sandbox.ok("export-presets -p release");
    assert_eq!(names(&sandbox, "configurePresets"), ["mine", "xtask-debug", "xtask-release"]);
}

#[test]
fn a_broken_file_of_the_users_is_refused_and_kept() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().write("app/CMakeUserPresets.json", "{ broken");
    assert_snapshot!(sandbox.refuses("export-presets").messages(), @"
    error: app/CMakeUserPresets.json is not valid: key must be a string at line 1 column 3
     --> app/CMakeUserPresets.json:1:1
      |
    1 | { broken
      | ^^^^^^^^
      |
      = help: JSON takes straight quotes and plain spaces, and no comments or trailing commas;
        `cmake --list-presets` checks the rest
    ");
    assert_eq!(sandbox.read("app/CMakeUserPresets.json"), "{ broken");
}

#[test]
fn a_variant_with_a_wrapper_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().append("xtask.toml", "[preset.w]\nwrapper = ['env']");
    assert_snapshot!(sandbox.refuses("export-presets -p w").messages(), @"
    error: a CMake preset can't hold the wrapper that `app` is built in
     --> xtask.toml:8:12
      |
    8 | wrapper = ['env']
      |            ^^^^^
      |
      = help: export a variant without it, or do so from inside it
    ");
}

#[test]
fn projects_in_one_folder_get_a_preset_each_and_a_needed_project_is_installed_first() {
    let sandbox = Sandbox::new();
    sandbox.app_and_dep().manifest(&format!(
        "{APP}needs = ['dep']\n\
         [project.again]\n\
         path = 'app'\n\
         needs = ['dep']\n\
         [project.dep]\n\
         path = 'dep'"
    ));
    sandbox.ok("export-presets");
    assert_eq!(names(&sandbox, "buildPresets"), ["default-again", "default-app"]);
    sandbox.sh("cd app && cmake --preset default-app && cmake --build --preset default-app && \
         cd ../dep && cmake --preset default");
}
