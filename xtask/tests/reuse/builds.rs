//! Saving and restoring a project's build.

use super::*;
use insta::assert_snapshot;

#[test]
fn a_fresh_checkout_compiles_only_what_changed() {
    for generator in GENERATORS {
        let sandbox = two_programs();
        sandbox.append("xtask.toml", &format!("generator = '{generator}'")).ok("build --reuse");

        let run = sandbox.check_out_again().ok("build --reuse").skips_configure("app");
        assert_eq!(run.restored_from(), Some("HEAD"));
        assert_eq!(sandbox.made_by(&run), "");
        assert_eq!(run.tests("passed"), ["one", "two"]);
        assert_eq!(run.tests_that_ran(), "");
        sandbox.sh(&format!("{}/bin/one", run.prefix("app")));

        sandbox.write("l.c", "int f(void) { return 1; }").check_out_again();
        let run = sandbox.fails("build --reuse").skips_configure("app");
        assert_eq!(sandbox.made_by(&run), "l.c.o libl.a one");
        assert_eq!(run.tests_that_ran(), "one");
    }
}

#[test]
fn nothing_is_saved_or_restored_unless_it_is_asked_for() {
    let sandbox = two_programs();
    sandbox.ok("build");
    assert!(!sandbox.cache.join("v1/reuse-1").exists());

    sandbox.append("xtask.toml", "[cache]\nreuse = 'all'").ok("build");
    for (flag, is_restored, ran) in [
        ("", true, ""),
        ("--reuse=builds", true, "one two"),
        ("--reuse=tests", false, ""),
        ("--reuse=none", false, "one two"),
        ("--fresh", false, "one two"),
    ] {
        let run = sandbox.check_out_again().ok(&format!("build {flag}"));
        assert_eq!(run.restored_from().is_some(), is_restored, "{run}");
        assert_eq!(run.tests_that_ran(), ran, "{run}");
    }
}

#[test]
fn another_option_costs_a_configure_and_the_rules_that_differ() {
    let sandbox = two_programs();
    let option = "set_source_files_properties(two.c PROPERTIES COMPILE_DEFINITIONS X=${X})";
    sandbox.append("CMakeLists.txt", option).ok("build --reuse -D X=1");
    let run = sandbox.check_out_again().ok("build --reuse -D X=2");
    assert_eq!(sandbox.made_by(&run), "two two.c.o");
}

#[test]
fn a_dependency_that_is_newer_than_the_saved_build_causes_no_work() {
    let sandbox = Sandbox::new();
    sandbox.app_and_dep().ok("build --reuse");
    sandbox.sh("rm -r build && find ../cache/v1/entries -type f -exec touch {} +");
    let run = sandbox.ok("build --reuse");
    assert_eq!(sandbox.made_by(&run), "");
}

#[test]
fn what_a_rule_writes_into_the_source_tree_is_written_again() {
    let body = r#"
        add_custom_command(OUTPUT stamp COMMAND touch stamp
            COMMAND sh -c "echo new >${CMAKE_SOURCE_DIR}/made.txt" VERBATIM)
        add_custom_target(made ALL DEPENDS stamp)
        add_test(NAME made COMMAND grep new ${CMAKE_SOURCE_DIR}/made.txt)"#;
    let sandbox = Sandbox::bare_project("", body);
    sandbox.ok("build --reuse");
    sandbox.write("app/made.txt", "as committed").check_out_again();
    assert_eq!(sandbox.ok("build --reuse").restored_from(), Some("HEAD"));
    assert_eq!(sandbox.read("app/made.txt"), "new\n");
}

#[test]
fn folders_and_links_in_the_source_tree_are_made_again() {
    let body = r"
        set(S ${CMAKE_SOURCE_DIR})
        file(MAKE_DIRECTORY ${S}/configured)
        add_custom_command(OUTPUT stamp COMMAND touch stamp COMMAND mkdir -p ${S}/built)
        add_custom_command(OUTPUT other COMMAND touch other COMMAND ln -sf nowhere ${S}/link)
        add_custom_target(made ALL DEPENDS stamp other)";
    let sandbox = Sandbox::bare_project("test.enabled = false", body);
    for _ in 0..3 {
        sandbox.check_out_again().ok("build --reuse");
        sandbox.sh("rmdir app/configured app/built && rm app/link");
    }
}

#[test]
fn links_modes_and_odd_names_come_back_as_they_were() {
    let make = r#"
        mkdir -p made/empty && cd made && echo x >"$(printf 'caf\351')" && echo y >private
        chmod 400 private && chmod 700 empty && ln -s private link && ln -s nowhere dangling"#;
    let body = "execute_process(COMMAND sh ${CMAKE_SOURCE_DIR}/make.sh \
                WORKING_DIRECTORY ${CMAKE_BINARY_DIR})";
    let sandbox = Sandbox::bare_project("test.enabled = false", body);
    sandbox.write("app/make.sh", make).ok("build --reuse");
    let describe = "find build/default/app/made -printf '%p %y %m %l\\n' | LC_ALL=C sort | od -c";
    let before = sandbox.sh(describe);
    sandbox.check_out_again().ok("build --reuse").skips_configure("app");
    assert_eq!(sandbox.sh(describe), before);
}

#[test]
fn a_build_from_another_path_is_not_used() {
    let sandbox = two_programs();
    sandbox.ok("build --reuse");
    let run = sandbox.second_checkout("moved").ok("build --reuse");
    assert_eq!(run.tests_that_ran(), "one two");
    assert_snapshot!(run.messages(), @"
    Rebuilding app: its saved build is from another path, [TMP]/checkout
    ");
    assert_eq!(sandbox.check_out_again().ok("build --reuse").restored_from(), Some("HEAD"));
}

#[test]
fn a_damaged_build_means_a_cold_one_which_replaces_it() {
    let object = "$(grep -rl 'CMAKE_HOME_DIRECTORY:INTERNAL' objects)";
    for damage in [
        format!("rm {object}"),
        format!("sed -i s/HOME/EMOH/ {object}"),
        "truncate -s 100 saved/*".into(),
    ] {
        let sandbox = two_programs();
        sandbox.ok("build --reuse=builds");
        sandbox.at("../cache/v1/reuse-1").sh(&damage);
        let run = sandbox.check_out_again().ok("build --reuse=builds");
        assert_eq!(run.messages(), "Rebuilding app: its saved build is damaged", "{damage}");
        assert_eq!(sandbox.made_by(&run), "l.c.o libl.a one one.c.o two two.c.o");
        let run = sandbox.check_out_again().ok("build --reuse=builds");
        assert_eq!(run.restored_from(), Some("HEAD"), "{damage}");
    }
}

#[test]
fn verify_finds_an_altered_file() {
    let sandbox = two_programs();
    sandbox.ok("build --reuse");
    assert_snapshot!(sandbox.ok("cache verify").messages(), @"
    Verified 0 entries, 0 sources and 2 saved results, [SIZE]
    ");
    sandbox.sh("sed -i s/HOME/EMOH/ $(grep -rl CMAKE_HOME_DIRECTORY: ../cache/v1/reuse-1/objects)");
    sandbox.fails("cache verify");
}

#[test]
fn each_branch_gets_the_build_that_is_nearest_to_its_sources() {
    let sandbox = two_programs();
    let with_value = |value: usize| {
        sandbox.write("l.c", format!("int v = {value}; int f(void) {{ return 0; }}"));
        sandbox.check_out_again();
    };
    for (value, branch) in ["main", "left", "right"].into_iter().enumerate() {
        with_value(value);
        sandbox.on_branch(branch).ok("build --reuse");
    }
    for (value, branch, source) in [(1, "left", "left"), (0, "main", "main"), (2, "main", "right")]
    {
        with_value(value);
        let run = sandbox.on_branch(branch).ok("build --reuse");
        assert_eq!(run.restored_from(), Some(source));
        assert_eq!(sandbox.made_by(&run) + &run.tests_that_ran(), "");
    }
}

#[test]
fn a_run_that_changes_nothing_stores_nothing_and_an_edit_replaces_the_old_files() {
    let sandbox = two_programs();
    let stored = || sandbox.sh("find ../cache/v1/reuse-1 -type f -exec cksum {} + | sort");
    sandbox.ok("build --reuse");
    let first = stored();
    sandbox.ok("build --reuse");
    sandbox.check_out_again().ok("build --reuse");
    assert_eq!(stored(), first);

    sandbox.write("l.c", "int v; int f(void) { return 0; }").ok("build --reuse");
    let second = stored();
    assert_ne!(second, first);
    assert!(second.lines().count() <= first.lines().count() + 3, "{first}\n\n{second}");
}

#[test]
fn the_size_limit_covers_what_is_saved() {
    let sandbox = two_programs();
    sandbox.ok("build --reuse");
    let listed = sandbox.json("cache list");
    let kinds: Vec<_> = items(&listed["items"]).map(|item| &item["kind"]).collect();
    assert_eq!(kinds, ["build", "tests"]);

    sandbox.write("data.txt", "yes, still");
    let run = sandbox.env("XTASK_CACHE_MAX_SIZE", "1B").ok("build --reuse");
    assert_snapshot!(run.messages(), @"
    Note removed 2 old items from the cache, to keep it under [SIZE]: app
    ");
    assert_eq!(sandbox.sh("find ../cache/v1/reuse-1 -type f"), "");
}

#[test]
fn a_build_that_holds_a_secret_is_not_saved() {
    let sandbox = two_programs().env("OTHER_TOKEN", "hunter2hunter3");
    sandbox.append("CMakeLists.txt", "message(STATUS ${API_TOKEN})");
    assert_snapshot!(sandbox.ok("build --reuse -D API_TOKEN=hunter2hunter2").messages(), @"
    warning: the build of app isn't saved: [TMP]/checkout/build/default/app/CMakeCache.txt
        holds the value of API_TOKEN
     |
     = help: give the secret to the build as a variable, or use `--reuse=tests`
    ");
    assert_eq!(sandbox.sh("grep -rl hunter2 ../cache || true"), "");
}

#[test]
fn without_the_observer_everything_runs_and_the_run_says_why() {
    let sandbox = two_programs();
    sandbox.ok("build --reuse");
    let run = sandbox.check_out_again().env("XTASK_OBSERVE", "off").ok("build --reuse");
    assert_eq!(run.tests_that_ran(), "one two");
    assert_snapshot!(run.messages(), @"
    Note the build of app isn't saved, since reuse needs the observer; `xtask doctor` says why
        there is none
    Note no test of app is reused, since they can't be observed: XTASK_OBSERVE is off
    ");
}

#[test]
fn every_report_says_what_was_reused() {
    let sandbox = two_programs();
    sandbox.ok("build --reuse");
    let in_ci = sandbox.env("GITHUB_ACTIONS", "true").env("GITHUB_STEP_SUMMARY", "../summary.md");
    sandbox.append("xtask.toml", "test.unkeyed-env = ['GITHUB_ACTIONS']");
    sandbox.write("data.txt", "yes, still").check_out_again();
    let run = in_ci.ok("build --reuse --junit ../junit.xml --html ../report.html");
    assert_snapshot!(run.status("Finished"), @"
    Finished default in [TIME]; tests: 2 passed (1 reused); 1 build restored; reuse saved about
        [TIME]
    ");
    assert_eq!(run.report["variants"][0]["tests"]["reused"], 1);
    assert!(run.package("app")["seconds-saved"].is_number());
    assert_eq!(sandbox.count_in_xml("../junit.xml", "//testcase[not(skipped)]"), 2);
    assert_eq!(sandbox.count_in_xml("../junit.xml", "//testcase[system-out]"), 1);
    for page in ["../summary.md", "../report.html"] {
        assert!(sandbox.read(page).contains("(1 reused); 1 build restored; reuse saved"), "{page}");
    }
}
