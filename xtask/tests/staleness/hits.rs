//! A dependency is built again for what it saw, and for nothing else.

use super::*;
use insta::assert_snapshot;

fn dependency(way: Way, body: &str) -> Sandbox {
    let sandbox = way.sandbox();
    sandbox.app_and_dep().library("dep", body, "1").ok("build").outcome("dep", "built");
    sandbox
}

#[test]
fn another_checkout_user_locale_and_path_still_hit() {
    for way in EACH_METHOD {
        let sandbox = dependency(way, "find_program(AWK awk)\nfind_package(Threads)");
        sandbox
            .write("../home/.gitconfig", "")
            .sh("mkdir ../bin && ln -s $(command -v awk) ../bin");
        let other = sandbox.second_checkout("elsewhere").path_first(sandbox.top.join("bin"));
        let other = other.env("HOME", sandbox.top.join("home")).env("TMPDIR", &sandbox.top);
        let other = other.env("USER", "other").env("HOSTNAME", "other").env("LC_ALL", "C.UTF-8");
        other.env("CI_RUN_NUMBER", 7).ok("build").outcome("dep", "cached");
    }
}

#[test]
fn a_folder_of_the_checkout_on_path_costs_another_checkout_no_hit() {
    let sandbox = NINJA.sandbox();
    sandbox.bare_app_and_dep().bare_dependency("dep", "file(GLOB all *)\nfind_package(Foo QUIET)");
    let other = sandbox.second_checkout("elsewhere");
    sandbox.write("tools/notes", "").path_first(sandbox.root.join("tools")).ok("build");
    other.ok("build").outcome("dep", "cached");
}

#[test]
#[ignore = "needs root"]
fn another_host_name_still_hits() {
    let sandbox = dependency(NINJA, "site_name(SITE)");
    let rename = ["unshare", "--uts", "sh", "-c", "hostname other && exec \"$@\"", "sh"];
    sandbox.through(&rename).ok("build").outcome("dep", "cached");
}

#[test]
#[ignore = "needs root"]
fn another_real_user_still_hits() {
    let sandbox = dependency(NINJA, "find_package(Threads)");
    sandbox.second_checkout("theirs").as_nobody().ok("build").outcome("dep", "cached");
}

#[test]
fn a_record_names_nothing_of_its_host_or_its_moment() {
    let sandbox = dependency(NINJA, "execute_process(COMMAND id)\nsite_name(SITE)");
    let record = sandbox.sh("cat ../cache/v1/records/dep/*.json");
    let record: serde_json::Value = serde_json::from_str(&record).unwrap();
    let seen = record["outside"].to_string();
    assert!(seen.contains("/cc1\""), "{seen}");
    for noise in ["/proc", "/sys/f", "/etc/passwd", "/locale", "/tmp/cc", sandbox.cache.as_str()] {
        assert!(!seen.contains(&format!("\"{noise}")), "{noise} is in {seen}");
    }
}

#[test]
fn each_method_takes_what_the_other_built_and_the_report_says_which_that_was() {
    for (way, method, other) in [(NINJA, "observed", "off"), (NINJA_UNOBSERVED, "inferred", "on")] {
        let run = dependency(way, "").env("XTASK_OBSERVE", other).ok("build");
        assert_eq!(run.outcome("dep", "cached").package("dep")["inputs"], method);
    }
}

#[test]
fn a_package_that_is_installed_later_rebuilds_a_dependency_that_looked_for_it() {
    for way in EACH_METHOD {
        let sandbox = way.sandbox();
        let sandbox = sandbox.path_first(sandbox.top.join("prefix/bin"));
        sandbox.write("../prefix/share/Baz/BazConfig.cmake", "");
        sandbox.bare_app_and_dep().bare_dependency("dep", "find_package(Foo QUIET)").ok("build");
        sandbox.write("../prefix/share/Bar/BarConfig.cmake", "");
        sandbox.ok("build").outcome("dep", "cached");
        sandbox.write("../prefix/share/Foo/FooConfig.cmake", "");
        sandbox.ok("build").outcome("dep", "built");
    }
}

#[test]
fn a_variable_that_a_dependency_names_rebuilds_it() {
    for way in EACH_METHOD {
        let sandbox = way.sandbox();
        sandbox.bare_app_and_dep().bare_dependency("dep", "set(x $ENV{FLAVOUR})").ok("build");
        sandbox.env("FLAVOUR", "mint").ok("build").outcome("dep", "built");
        sandbox.ok("build").outcome("dep", "cached");
    }
}

#[test]
fn a_dependency_follows_what_its_own_commands_read() {
    let sandbox = NINJA.sandbox();
    let commands = "build-system = 'commands'\ncommands = [{ run = ['mytool', '${prefix}'] }]";
    sandbox.bare_app_and_dep().append("xtask.toml", commands);
    sandbox.script("../bin/mytool", r#"cp "$(dirname "$0")/data" "$1""#);
    let sandbox = sandbox.write("../bin/data", "one").path_first(sandbox.top.join("bin"));
    sandbox.ok("build");
    let run = sandbox.replace_in("../bin/data", "one", "two").ok("build");
    assert_snapshot!(run.status("Rebuilding"), @"
    Rebuilding dep: [TMP]/bin/data changed: `[HASH]` -> `[HASH]`
    ");
}

#[test]
fn what_one_lookup_confirmed_is_checked_again_once_a_command_has_run() {
    let sandbox = Sandbox::new();
    let top = &sandbox.top;
    sandbox.bare_app_and_dep().append(
        "xtask.toml",
        &format!(
            r"needs = ['editor']
            [dependency.editor]
            path = 'editor'
            needs = ['first']
            [[dependency.editor.steps]]
            name = 'edit'
            before = 'configure'
            run = ['cp', '{top}/next', '{top}/read']
            [dependency.first]
            path = 'first'"
        ),
    );
    let read = format!("file(READ {top}/read text)");
    sandbox.bare_dependency("first", &read).bare_dependency("dep", &read);
    sandbox.bare_dependency("editor", "").write("../read", "1").write("../next", "1").ok("build");

    // The editor comes out as it was, so only the file can make `dep` stale.
    sandbox
        .write("../next", "2")
        .sh("rm -r ../cache/v1/entries/editor* ../cache/v1/records/editor");
    sandbox.ok("build").outcome("first", "cached").outcome("dep", "built");
}

#[test]
fn a_program_that_one_lookup_confirmed_is_looked_for_again_along_another_path() {
    let sandbox = Sandbox::new();
    let path =
        |folder: &str| format!("{}/{folder}:{}", sandbox.top, std::env::var("PATH").unwrap());
    sandbox.bare_app_and_dep().append(
        "xtask.toml",
        &format!(
            r"needs = ['first']
            env.PATH = '{}'
            [dependency.first]
            path = 'first'
            env.PATH = '{}'",
            path("own"),
            path("other")
        ),
    );
    sandbox.script("../own/generator-of-code", "");
    sandbox.script("../other/generator-of-code", "");
    let search = "find_program(FOUND generator-of-code)";
    sandbox.bare_dependency("first", search).bare_dependency("dep", search).ok("build");

    sandbox.script("../own/generator-of-code", "echo upgraded");
    sandbox.ok("build").outcome("first", "cached").outcome("dep", "built");
}
