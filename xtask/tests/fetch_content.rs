//! What FetchContent fetches comes from the store, and is pinned.

use crate::support::{
    REPOSITORY, Sandbox,
    fixtures::*,
    server::{Reply, Server},
};
use insta::assert_snapshot;

const USE_UP: &str = "FetchContent_MakeAvailable(up)\ninclude_directories(${up_SOURCE_DIR})";

/// Commits this value to the header in the repository ../up, and returns that repository's URL.
fn publish(sandbox: &Sandbox, value: usize) -> String {
    sandbox.write("../up/up.h", format!("#define VALUE {value}\n")).commit("../up");
    format!("file://{}/up", sandbox.top)
}

fn declare(details: &str) -> String {
    format!("include(FetchContent)\nFetchContent_Declare(up {details})\n{USE_UP}")
}

/// The app prints the value in the header that `body` fetches.
fn write_app(sandbox: &Sandbox, body: &str) {
    sandbox.app(body, &format!("#include <up.h>\n{PRINT_VALUE}"));
}

/// Returns a sandbox whose app fetches the branch `main`, with these further details.
fn app_on_branch(more: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let url = publish(&sandbox, 1);
    write_app(
        sandbox.manifest(APP),
        &declare(&format!("GIT_REPOSITORY {url} GIT_TAG main {more}")),
    );
    sandbox
}

fn take_origin_away(sandbox: &Sandbox) {
    sandbox.sh("mv ../up ../gone");
}

#[test]
fn a_branch_is_pinned_until_it_is_updated() {
    let sandbox = app_on_branch("");
    let run = sandbox.ok("build");
    assert_snapshot!(run.filtered(&sandbox.read("xtask.lock")), @r#"
    # Written by xtask. Commit it; `xtask update` moves its pins.
    format = 2

    [[fetched]]
    name = "up"
    url = "file://[TMP]/up"
    ref = "main"
    pin = "[HASH]"
    "#);
    publish(&sandbox, 2);
    assert_eq!(sandbox.ok("build").has_no_messages().phases("app"), "test");
    assert_eq!(sandbox.with_cache("empty").second_checkout("other").prints("--locked"), "1");

    assert_snapshot!(sandbox.ok("update up").messages(), @"
    Updating up `main` of file://[TMP]/up: [HASH] -> [HASH]
    ");
    assert_snapshot!(sandbox.ok("build").messages(), @"
    Reconfiguring app: the pin of `up`, which it fetches, has moved
    Updating app: build/default/app/_deps/up-src/up.h changed: `[HASH]` -> `[HASH]`
    ");
    assert_eq!(sandbox.prints(""), "2");
}

#[test]
fn configuring_again_compiles_nothing_and_asks_no_server() {
    let sandbox = app_on_branch("");
    sandbox.ok("build");
    take_origin_away(&sandbox);
    sandbox.append("app/CMakeLists.txt", "# a comment").ok("build").warns(0);
    assert!(!sandbox.read("build/default/.xtask/app/build.log").contains("Building C"));
}

#[test]
fn a_missing_pin_is_only_a_warning_under_locked() {
    let sandbox = app_on_branch("");
    let run = sandbox.write("xtask.lock", "format = 1\n").ok("build --locked");
    assert_snapshot!(run.messages(), @"
    warning: xtask.lock has no pin for `up`, which is `main` of file://[TMP]/up
     |
     = help: run `xtask fetch` without `--locked`, and commit xtask.lock
    ");
    assert_eq!(sandbox.read("xtask.lock"), "format = 1\n");
    publish(&sandbox, 2);
    assert_eq!(sandbox.prints("--locked"), "2");
}

#[test]
fn a_pinned_commit_that_has_gone_is_an_error() {
    let sandbox = app_on_branch("");
    sandbox.ok("fetch");
    sandbox.sh("rm -rf ../up");
    publish(&sandbox, 2);
    assert_snapshot!(sandbox.with_cache("empty").refuses("build --fresh").messages(), @"
    Rebuilding app: --fresh was given
    error: app: file://[TMP]/up has no commit [HASH], which `main` is pinned to
    --> FetchContent_Declare(up)
     = help: if its history was rewritten, move the pin with `xtask update up`, or correct `ref`
    ");
}

#[test]
fn a_patch_is_applied_to_a_pristine_copy_whenever_it_changes() {
    let sandbox = app_on_branch("PATCH_COMMAND git apply ${CMAKE_SOURCE_DIR}/fix.patch && true");
    // In a folder that was no repository, git would skip this patch in silence.
    sandbox.commit(".");
    for value in ["5", "6"] {
        let patch = format!(
            "diff --git a/up.h b/up.h\n--- a/up.h\n+++ b/up.h\n@@ -1 +1 @@\n\
             -#define VALUE 1\n+#define VALUE {value}\n"
        );
        sandbox.write("app/fix.patch", patch).append("app/CMakeLists.txt", "# a comment");
        assert_eq!(sandbox.prints(""), value);
    }
    let url = format!("file://{}/up", sandbox.top);
    write_app(&sandbox, &declare(&format!("GIT_REPOSITORY {url} GIT_TAG main")));
    assert_eq!(sandbox.prints(""), "1");
}

#[test]
fn content_that_is_no_longer_asked_for_is_removed() {
    let sandbox = app_on_branch("PATCH_COMMAND true");
    sandbox.ok("build");
    write_app(&sandbox, "include_directories(${CMAKE_BINARY_DIR}/_deps/up-src)");
    sandbox.fails("build").says("up.h");
}

#[test]
fn cmake_run_by_hand_uses_what_is_there() {
    let sandbox = app_on_branch("PATCH_COMMAND cmake -E rename up.h patched.h");
    sandbox.ok("build --until configure");
    take_origin_away(&sandbox);
    sandbox.sh("cmake build/default/app && test -e build/default/app/_deps/up-src/patched.h");
}

#[test]
fn direct_population_and_a_dependency_provider_both_work() {
    let sandbox = Sandbox::new();
    let url = publish(&sandbox, 1);
    let body = format!(
        "include(FetchContent)\n\
         FetchContent_Populate(Up GIT_REPOSITORY {url} GIT_TAG origin/main SOURCE_DIR here)\n\
         include_directories(${{CMAKE_BINARY_DIR}}/here)"
    );
    let provider = "if(CMAKE_VERSION VERSION_GREATER_EQUAL 3.24)\n\
        macro(provide)\nendmacro()\n\
        cmake_language(SET_DEPENDENCY_PROVIDER provide SUPPORTED_METHODS FIND_PACKAGE)\nendif()";
    sandbox.manifest(&format!("{APP}options.CMAKE_PROJECT_TOP_LEVEL_INCLUDES = '${{root}}/it'"));
    write_app(sandbox.write("it", provider), &body);
    sandbox.ok("fetch");
    take_origin_away(&sandbox);
    assert_eq!(sandbox.prints("--preset debug --offline"), "1");
}

/// The dependency fetches `outer`, which in turn fetches the branch with the header.
fn app_on_nested_fetches() -> Sandbox {
    let sandbox = Sandbox::new();
    let url = publish(&sandbox, 1);
    let inner = declare(&format!("GIT_REPOSITORY {url} GIT_TAG main GIT_SHALLOW ON"));
    sandbox.bare("../outer", &inner).commit("../outer");
    let body = format!(
        "include(FetchContent)\n\
         FetchContent_Declare(outer GIT_REPOSITORY {}/outer GIT_TAG main)\n\
         FetchContent_MakeAvailable(outer)\n\
         add_compile_options(-include ${{CMAKE_BINARY_DIR}}/_deps/up-src/up.h)",
        sandbox.top
    );
    sandbox.app_and_dep().library("dep", &body, "VALUE");
    sandbox
}

#[test]
fn a_dependency_is_built_again_when_the_pin_of_a_nested_fetch_moves() {
    let sandbox = app_on_nested_fetches();
    assert_eq!(sandbox.prints(""), "1");
    publish(&sandbox, 2);
    sandbox.ok("build").outcome("dep", "cached");
    sandbox.ok("update");
    assert_snapshot!(sandbox.ok("build").status("Rebuilding"), @"
    Rebuilding dep: the pin of `up`, which it fetches, has moved
    ");
    assert_eq!(sandbox.prints(""), "2");
}

#[test]
fn fetch_and_export_cover_a_dependency_that_was_never_built() {
    let sandbox = app_on_nested_fetches();
    sandbox.ok("fetch").warns(0);
    sandbox.ok("cache export ../all.tar");
    assert!(sandbox.entries().is_empty());
    sandbox.sh("mv ../outer ../outer-gone");
    take_origin_away(&sandbox);
    let other = sandbox.with_cache("empty");
    other.ok("cache import ../all.tar");
    assert_eq!(other.prints("--offline --locked"), "1");
}

#[test]
fn fetch_fails_if_content_is_missing_and_only_warns_if_it_cannot_configure() {
    let sandbox = app_on_branch("");
    sandbox.append("app/CMakeLists.txt", "find_package(OnlyOnTheCluster REQUIRED)");
    assert_snapshot!(sandbox.ok("fetch").messages(), @"
    Locking up `main` of file://[TMP]/up: [HASH]
    warning: what app gets through FetchContent may not all be stored: the configure phase of
        app failed (exit code 1)
     |
     = help: see [TMP]/checkout/build/default/.xtask/app/configure.log
    ");
    take_origin_away(&sandbox);
    sandbox.with_cache("empty").fails("fetch");
}

fn serve_archive(sandbox: &Sandbox) -> Server {
    sandbox.write("../top/up.h", "#define VALUE 3").sh("cd .. && tar -czf up.tgz top");
    Server::start(std::fs::read(sandbox.top.join("up.tgz")).unwrap(), &[Reply::Whole])
}

#[test]
fn an_archive_is_downloaded_once_for_all_variants_and_checkouts() {
    for hash in ["", "URL_HASH SHA256=", "URL_MD5 "] {
        let sandbox = Sandbox::new();
        let server = serve_archive(&sandbox);
        let value = match hash {
            "" => String::new(),
            "URL_MD5 " => sandbox.sh("cmake -E md5sum ../up.tgz")[..32].into(),
            _ => sandbox.sha256("../up.tgz"),
        };
        write_app(sandbox.manifest(APP), &declare(&format!("URL {} {hash}{value}", server.url())));
        sandbox.ok("build --preset debug --preset release --until configure").warns(0);
        assert_eq!(sandbox.second_checkout("other").prints("--locked"), "3");
        assert_eq!(server.requests().len(), 1, "{hash}");
    }
}

#[test]
fn a_download_with_the_wrong_hash_fails() {
    for hash in [format!("SHA256={}", "0".repeat(64)), format!("MD5={}", "0".repeat(32))] {
        let sandbox = Sandbox::new();
        let server = serve_archive(&sandbox);
        write_app(
            sandbox.manifest(APP),
            &declare(&format!("URL {} URL_HASH {hash}", server.url())),
        );
        assert_ne!(sandbox.run("build").code, 0);
        assert!(!sandbox.exists("xtask.lock"));
    }
}

#[test]
fn a_single_file_is_stored_too_and_is_missed_offline_until_it_is() {
    let sandbox = Sandbox::new();
    let server = Server::start(b"#define VALUE 4".into(), &[Reply::Whole]);
    let details = format!("URL {} DOWNLOAD_NO_EXTRACT ON DOWNLOAD_NAME up.h", server.url());
    write_app(sandbox.manifest(APP), &declare(&details));
    assert_snapshot!(sandbox.refuses("build --offline").messages(), @"
    error: app: the source of `up` isn't in the cache, and this run is offline
     |
     = help: run `xtask fetch` with the same presets and cache, on a machine that has a network
    ");
    sandbox.ok("fetch");
    assert_eq!(sandbox.prints("--offline --preset debug"), "4");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn an_edit_of_a_local_archive_or_folder_is_noticed() {
    for place in ["up.tgz", "top"] {
        let sandbox = Sandbox::new();
        write_app(
            sandbox.manifest(APP),
            &declare(&format!("URL ${{CMAKE_SOURCE_DIR}}/../{place}")),
        );
        for value in ["1", "2"] {
            sandbox.write("top/up.h", format!("#define VALUE {value}")).sh("tar -czf up.tgz top");
            assert_eq!(sandbox.prints(""), value);
        }
        assert!(!sandbox.exists("xtask.lock"));
    }
}

#[test]
fn what_only_fetchcontent_can_get_is_left_to_it_with_a_warning() {
    let sandbox = Sandbox::new();
    let command =
        "DOWNLOAD_COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_SOURCE_DIR}/it <SOURCE_DIR>/up.h";
    write_app(sandbox.manifest(APP).write("app/it", "#define VALUE 9"), &declare(command));
    assert_snapshot!(sandbox.ok("build").messages(), @"
    warning: `up` is left to the FetchContent of app, and so is neither pinned nor stored: it
        has DOWNLOAD_COMMAND
    ");
    assert_eq!(sandbox.prints(""), "9");
}

#[test]
fn a_folder_of_the_users_is_never_filled_by_xtask() {
    let sandbox = app_on_branch("SOURCE_DIR ${CMAKE_SOURCE_DIR}/third");
    sandbox.ok("build").warns(1);
    sandbox
        .write("app/third/notes", "mine")
        .append("app/CMakeLists.txt", "# a comment")
        .ok("build");
    assert!(sandbox.exists("app/third/notes"));
}

#[test]
fn a_fetch_before_the_first_project_call_is_warned_of() {
    let sandbox = Sandbox::new();
    let early = declare(&format!("GIT_REPOSITORY {} GIT_TAG main", publish(&sandbox, 1)));
    sandbox.manifest(APP).write("app/CMakeLists.txt", format!("{HEAD}{early}\nproject(app NONE)"));
    assert_snapshot!(sandbox.ok("build --until configure").messages(), @"
    warning: app fetches `up` by itself, so that is neither pinned nor stored
     |
     = help: only what is fetched after the first project() call can be
    ");
}

#[test]
fn a_dependency_stands_in_for_a_fetched_name() {
    let sandbox = Sandbox::new();
    sandbox.app_and_dep().append("xtask.toml", "stands-in-for = ['Up']");
    let lists = sandbox
        .read("dep/CMakeLists.txt")
        .replace("EXPORT dep FILE", "EXPORT dep NAMESPACE ns:: FILE");
    sandbox.write("dep/CMakeLists.txt", lists);
    let main = sandbox.read("app/main.c");
    for target in ["ns::dep", "dep"] {
        let body = declare("GIT_REPOSITORY file:///nowhere SOURCE_SUBDIR code");
        sandbox.app(&format!("{body}\nlink_libraries({target})"), &main);
        assert_eq!(sandbox.prints(""), "1");
    }
    assert!(!sandbox.exists("xtask.lock"));
}

const DESCRIBE: &str = "execute_process(COMMAND git describe --tags --dirty \
    WORKING_DIRECTORY ${FOLDER} OUTPUT_VARIABLE version OUTPUT_STRIP_TRAILING_WHITESPACE)";

#[test]
fn fetched_content_can_describe_itself() {
    let sandbox = app_on_branch("");
    sandbox.sh("git -C ../up tag v7");
    publish(&sandbox, 2);
    let check = format!(
        "set(FOLDER ${{up_SOURCE_DIR}})\n{DESCRIBE}\nfile(WRITE ${{CMAKE_BINARY_DIR}}/it ${{version}})"
    );
    sandbox.append("app/CMakeLists.txt", &check).ok("build");
    assert_eq!(sandbox.read("build/default/app/it"), sandbox.sh("git -C ../up describe --tags"));
}

#[test]
fn a_git_dependency_with_its_history_has_its_version() {
    let sandbox = Sandbox::new();
    let body = format!(
        "set(FOLDER ${{CMAKE_SOURCE_DIR}})\n{DESCRIBE}\n\
         include(CMakePackageConfigHelpers)\n\
         write_basic_package_version_file(depConfigVersion.cmake VERSION 1.${{version}}0 \
           COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)\n\
         file(TOUCH ${{CMAKE_BINARY_DIR}}/depConfig.cmake)\n\
         install(FILES ${{CMAKE_BINARY_DIR}}/depConfig.cmake \
           ${{CMAKE_BINARY_DIR}}/depConfigVersion.cmake DESTINATION share/dep)"
    );
    sandbox.bare("dep", &body).commit("dep");
    sandbox.sh("git -C dep tag 2");
    sandbox.manifest(&APP_AND_DEP.replace("path = 'dep'", "git = 'dep'\nref = '2'"));
    sandbox.bare("app", "find_package(dep 1.20 REQUIRED)");
    sandbox.fails("build").says("history = true");
    sandbox.append("xtask.toml", "history = true").ok("build");
}

#[test]
#[ignore = "needs root and GoogleTest"]
fn a_project_that_fetches_googletest_builds_three_variants_with_no_network() {
    let sandbox = Sandbox::new();
    sandbox.sh(&format!("{REPOSITORY}/scripts/fetch/googletest.sh ../googletest"));
    let server =
        Server::start(std::fs::read(sandbox.top.join("googletest")).unwrap(), &[Reply::Whole]);
    let lists = format!(
        "{HEAD}project(app CXX)\nenable_testing()\ninclude(FetchContent)\ninclude(GoogleTest)\n\
         set(BUILD_GMOCK OFF CACHE BOOL \"\")\n\
         FetchContent_Declare(googletest URL {})\n\
         FetchContent_MakeAvailable(googletest)\n\
         add_executable(app main.cpp)\n\
         target_link_libraries(app gtest_main)\n\
         gtest_discover_tests(app)",
        server.url()
    );
    sandbox.manifest(APP).write("app/CMakeLists.txt", lists);
    sandbox.write(
        "app/main.cpp",
        "#include <gtest/gtest.h>\nTEST(Sum, Adds) { ASSERT_EQ(1 + 1, 2); }",
    );
    sandbox.ok("fetch").warns(0);
    let cut_off = sandbox.through(&["unshare", "--net"]);
    let run = cut_off.ok("test --locked -p debug -p debug+asan -p debug+clang").warns(0);
    assert_eq!(run.tests("passed"), ["Sum.Adds"; 3]);
    assert_eq!(server.requests().len(), 1);

    let stand_in = "needs = ['gtest']\n[dependency.gtest]\nurl = '../googletest'\n\
                    stands-in-for = ['googletest']\noptions.BUILD_GMOCK = false";
    sandbox.append("xtask.toml", stand_in);
    assert_eq!(cut_off.ok("test -p debug").tests("passed"), ["Sum.Adds"]);
    assert!(!sandbox.exists("build/debug/app/lib/libgtest.a"));
}
