//! A secret never reaches a record, a remote, a report or the terminal.

use crate::support::{
    Run, Sandbox,
    fixtures::{APP, APP_AND_DEP},
};
use insta::assert_snapshot;

const SECRET: &str = "made-up-value";

fn with_token() -> Sandbox {
    let sandbox = Sandbox::new().env("API_TOKEN", SECRET);
    sandbox.bare_app_and_dep();
    sandbox.env("XTASK_REMOTE", sandbox.top.join("remote"))
}

#[track_caller]
fn assert_not_printed(run: &Run) {
    assert!(!format!("{run}{}", run.report).contains(SECRET), "{run}");
}

/// Each of the `places` must exist, or else the search would pass for nothing.
#[track_caller]
fn assert_not_stored(sandbox: &Sandbox, places: &str) {
    let found = sandbox.sh(&format!("ls {places} >listed; grep -rl {SECRET} {places} || true"));
    assert_eq!(found, "");
}

#[test]
fn no_way_into_a_setting_leads_into_a_record_or_the_remote() {
    for setting in [
        "options.API_TOKEN = '${env.API_TOKEN}'",
        "options.HARMLESS = 'x-${env.API_TOKEN}-y'",
        "flags.c = ['-DK=${env.API_TOKEN}']",
        "env.HARMLESS = '${env.API_TOKEN}'",
        "steps = [{ name = 's', after = 'build', run = ['true', '${env.API_TOKEN}'] }]",
    ] {
        let sandbox = with_token();
        sandbox.append("xtask.toml", setting);
        let run = sandbox.ok("build -v --push --html report.html");
        // A manifest's line is shown as it was written, so warnings can't hold the value either.
        assert_not_printed(&run);
        assert_not_stored(&sandbox, "../cache/v1/records ../remote/v1 report.html");
        for line in ["plan", "plan --json", "show", "show --json", "why dep", "why dep --json"] {
            assert_not_printed(&sandbox.ok(line));
        }
    }
}

#[test]
fn a_value_that_is_written_out_is_known_by_its_name() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().append("xtask.toml", &format!("options.DB_PASSWORD = '{SECRET}'"));
    assert_not_printed(&sandbox.ok("build -v"));
    assert_not_stored(&sandbox, "../cache/v1/records");
}

#[test]
fn a_new_secret_rebuilds_and_neither_value_is_shown() {
    let sandbox = with_token();
    sandbox.bare_dependency("dep", "message(STATUS ${KEY_USED})");
    sandbox.manifest(&format!("{APP_AND_DEP}options.KEY_USED = '${{env.API_TOKEN}}'")).ok("build");
    let run = sandbox.env("API_TOKEN", "another-value").ok("build --until install");
    assert_snapshot!(run.status("Rebuilding"), @r"
    Rebuilding dep: options.KEY_USED changed: `(hidden: [HASH])` -> `(hidden: [HASH])`
    ");
}

#[test]
fn a_failed_tests_output_is_reported_without_the_secret() {
    let sandbox = with_token();
    let test = r#"add_test(NAME t COMMAND sh -c "echo got $API_TOKEN; exit 1")"#;
    sandbox.manifest(APP).bare("app", test);
    let run = sandbox.fails("test --html report.html --junit report.xml").says("got ***");
    assert_not_printed(&run);
    assert_not_stored(&sandbox, "report.html report.xml");
}

#[test]
fn a_printed_command_takes_the_secret_from_its_variable_and_still_runs() {
    let sandbox = with_token();
    let body = "file(WRITE ${CMAKE_SOURCE_DIR}/got ${GIVEN})\nadd_test(NAME t COMMAND true)";
    sandbox.manifest(&format!("{APP}options.GIVEN = '${{env.API_TOKEN}}'")).bare("app", body);
    sandbox.ok("build");
    let log = sandbox.read("build/default/.xtask/app/configure.log");
    let line = log.lines().next().unwrap().strip_prefix("$ ").unwrap();
    assert!(!line.contains(SECRET), "{line}");
    sandbox.sh(&format!("rm app/got build/default/app/CMakeCache.txt; {line}"));
    assert_eq!(sandbox.read("app/got"), SECRET);
}

#[test]
fn an_install_that_holds_a_secret_is_not_pushed() {
    let sandbox = with_token();
    let body = "file(WRITE ${CMAKE_BINARY_DIR}/key.h ${KEY_USED})\n\
                install(FILES ${CMAKE_BINARY_DIR}/key.h TYPE INCLUDE)";
    sandbox.bare_dependency("dep", body);
    sandbox.append("xtask.toml", "options.KEY_USED = '${env.API_TOKEN}'");
    assert_snapshot!(sandbox.ok("build --push").messages(), @r"
    warning: `dep` isn't shared, as its include/key.h holds the value of API_TOKEN
     |
     = help: keep the secret out of what it installs, or rename it if it is not a secret
    ");
    assert!(!sandbox.exists("../remote/v1"));
    sandbox.refuses("cache export all.tar");
}

/// The repository's path stands for a URL with a token in it.
fn with_token_in_url() -> Sandbox {
    let sandbox = with_token();
    sandbox.sh(&format!("mv dep ../{SECRET}"));
    sandbox.commit(&format!("../{SECRET}"));
    let url = format!("file://{}/${{env.API_TOKEN}}", sandbox.top);
    sandbox.manifest(&APP_AND_DEP.replace("path = 'dep'", &format!("git = '{url}'\nref = 'main'")));
    sandbox
}

#[test]
fn a_token_in_a_url_stays_out_of_the_lock_file_and_the_logs() {
    let sandbox = with_token_in_url();
    assert_not_printed(&sandbox.ok("build -v --push"));
    assert_not_stored(&sandbox, "xtask.lock ../cache/v1/records ../cache/v1/logs ../remote/v1");
    sandbox.ok("build --locked");
}

#[test]
fn a_lock_file_that_holds_the_token_still_pins() {
    let sandbox = with_token_in_url();
    sandbox.ok("fetch");
    let in_clear = sandbox.read("xtask.lock").replace("***", SECRET);
    assert!(in_clear.contains(SECRET));
    sandbox.write("xtask.lock", in_clear).ok("build --locked");
}
