//! The commands as a person meets them.

use crate::support::{Sandbox, XTASK, fixtures::*, items, named};

#[test]
fn a_plain_cmake_project_needs_no_manifest_even_from_a_subfolder_or_through_a_link() {
    let sandbox = Sandbox::new();
    sandbox
        .app("", "#ifndef __SANITIZE_ADDRESS__\n#error\n#endif\nint main(void) {}")
        .write("app/docs/README", "");
    sandbox.sh("mv app 'mon projét' && ln -s 'mon projét' link");
    assert_eq!(sandbox.at("mon projét").ok("build --preset asan").tests("passed"), ["app"]);
    sandbox
        .at("link/docs")
        .ok("build --preset asan")
        .never_says("onfiguring")
        .outcome("mon-projét", "built");
    assert!(sandbox.exists("mon projét/build/asan/install/mon-projét/bin/app"));
}

#[test]
fn a_failed_build_shows_the_compilers_error_the_log_and_a_command_that_repeats_it() {
    for generator in ["Ninja", "Unix Makefiles"] {
        let sandbox = Sandbox::new();
        sandbox
            .manifest(&format!("{APP}generator = '{generator}'"))
            .app("", "int main(void) { return undeclared_name; }");
        let run = sandbox
            .fails("build")
            .says("main.c:1:25: error:")
            .says("the build phase of app failed")
            .outcome("app", "failed");
        let field = |name: &str| {
            run.stderr.lines().find_map(|line| line.trim().strip_prefix(name)).unwrap().trim()
        };
        assert!(sandbox.read(field("log:")).contains("undeclared_name"));
        assert!(sandbox.sh(&format!("! {} 2>&1", field("command:"))).contains("undeclared_name"));
    }
}

#[test]
fn compiler_warnings_are_shown_verbose_shows_everything_and_quiet_nothing() {
    let sandbox = Sandbox::new();
    sandbox.manifest(APP).app("message(STATUS chatter)", "#warning mind this\nint main(void) {}");
    sandbox.ok("build").says("mind this").never_says("chatter");
    sandbox.ok("build --fresh -v").says("[app] -- chatter").says("cmake --build");
    let quiet = sandbox.ok("build -q");
    assert_eq!((quiet.stdout.as_str(), quiet.stderr.as_str()), ("", ""));
}

#[test]
fn the_report_has_its_documented_shape() {
    let sandbox = Sandbox::new();
    let run = sandbox
        .bare_app_and_dep()
        .ok("build")
        .says("0 of 1 dependency from the cache; tests: 1 passed");
    let variant = &run.report["variants"][0];
    assert_eq!(
        (&run.report["format"], &variant["name"], &variant["ok"]),
        (&1.into(), &"default".into(), &true.into())
    );
    assert_eq!(
        variant["tests"],
        serde_json::json!({ "passed": 1, "failed": 0, "skipped": 0, "flaky": 0 })
    );
    let dep = run.package("dep");
    assert_eq!(
        (&dep["role"], &run.package("app")["role"]),
        (&"dependency".into(), &"project".into())
    );
    assert!(run.prefix("dep").as_str().contains(dep["key"].as_str().unwrap()));
    assert_eq!(
        items(&dep["phases"]).map(|phase| phase["name"].as_str().unwrap()).collect::<Vec<_>>(),
        ["configure", "build", "install"]
    );
    assert!(items(&dep["phases"]).all(|phase| phase["seconds"].as_f64().unwrap() > 0.0
        && sandbox.exists(phase["log"].as_str().unwrap())));
}

#[test]
#[cfg(target_os = "linux")]
fn a_terminal_gets_a_live_line_and_a_pipe_gets_plain_ones() {
    let sandbox = Sandbox::new().env("TERM", "xterm");
    // The second job lasts until the count is on screen.
    let linger = format!(
        "n=0; until grep -q 1/2 {}/screen || [ $n = 1200 ]; do sleep 0.05; n=$((n+1)); done",
        sandbox.root
    );
    let linger = sandbox.script("linger", &linger);
    sandbox.manifest(APP).bare(
        "app",
        &format!("add_custom_target(one ALL true)\nadd_custom_target(two ALL {linger})\nadd_dependencies(two one)"),
    );
    let screen = sandbox
        .sh(&format!("script -qfec 'stty cols 100 rows 30; {XTASK} build' screen </dev/null"));
    assert!(
        screen.contains("\x1b[2K") && console::strip_ansi_codes(&screen).contains("app build 1/2"),
        "{screen}"
    );
    sandbox.ok("build").says("    Building app\n").never_says("\x1b").never_says("\r");
}

#[test]
fn plan_builds_nothing_and_its_commands_do_the_whole_job() {
    let sandbox = Sandbox::new();
    sandbox.app_and_dep().ok("fetch");
    let plan = sandbox.ok("plan --preset asan").says("# dependency dep, to be built");
    assert!(sandbox.entries().is_empty() && !sandbox.exists("build/asan"));
    sandbox.write("plan.sh", &plan.stdout);
    assert!(sandbox.sh("sh plan.sh").contains("100% tests passed"));
    sandbox.ok("build --preset asan");
    sandbox.ok("plan --graph").says("n0([\"dep\"])").says("n0 --> n1");
}

#[test]
fn a_pasted_plan_drops_old_options_and_stops_at_a_failure_without_ending_the_shell() {
    let sandbox = Sandbox::new();
    let body =
        "add_test(NAME t COMMAND true)\nif(NOT NEEDED)\nmessage(FATAL_ERROR lacking)\nendif()";
    sandbox.manifest(APP).bare("app", body).ok("build -D NEEDED=1");
    sandbox.write("pasted.sh", sandbox.ok("plan").stdout + "echo \"status $?\"");
    let output = sandbox.sh("sh pasted.sh 2>&1");
    assert!(
        output.contains("lacking")
            && !output.contains("Test project")
            && output.ends_with("status 1"),
        "{output}"
    );
}

#[test]
fn until_stops_early_and_only_narrows_to_a_package() {
    let sandbox = Sandbox::new();
    sandbox.app_and_dep().ok("build --only dep").outcome("dep", "built");
    assert!(!sandbox.exists("build/default"));
    sandbox.ok("build --until configure");
    assert!(
        sandbox.exists("build/default/app/compile_commands.json")
            && !sandbox.exists("build/default/app/app")
    );
    assert!(sandbox.ok("build --until install").tests("passed").is_empty());
    assert_eq!(sandbox.ok("run -- app").stdout, "1\n");
}

#[test]
fn list_and_show_name_where_things_come_from() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().write(
        "presets/mine.toml",
        "[preset.mine]\ndescription = 'My own'\ninherits = ['asan']\nflags.c = ['-Wall']",
    );
    sandbox.ok("list").says("My own").says("kokkos-openmp").says("apple-clang");
    assert_eq!(named(&sandbox.json("list")["presets"], "mine")["file"], "presets/mine.toml");
    sandbox
        .ok("show --preset mine")
        .says("presets/mine.toml:4")
        .says("<built-in>/presets/sanitizers.toml");
    let shown = sandbox.json("show --preset mine");
    let flag = items(&named(&shown["variants"][0]["packages"], "dep")["settings"])
        .find(|row| row["key"] == "flags.c")
        .unwrap();
    assert_eq!((&flag["file"], &flag["line"]), (&"presets/mine.toml".into(), &4.into()));
}

#[test]
fn clean_removes_only_what_this_tool_made() {
    let sandbox = Sandbox::new().env("XTASK_BUILD_DIR", ".");
    sandbox
        .bare_app_and_dep()
        .append("xtask.toml", "[preset.app]")
        .write("notes/precious", "")
        .ok("build --preset debug --preset release");
    sandbox.refuses("build --preset app").says("holds files that xtask didn't make");
    sandbox.ok("clean --preset debug --preset app").says("Removed 1 variant");
    assert!(!sandbox.exists("debug") && sandbox.exists("release"));
    sandbox.ok("clean");
    assert_eq!(sandbox.sh("ls"), "app\ndep\nnotes\nxtask.toml");
    assert!(sandbox.exists("notes/precious") && sandbox.exists("app/CMakeLists.txt"));
    assert_eq!(sandbox.entries().len(), 2);
}

#[test]
fn a_slip_cannot_overwrite_the_manifest_or_the_lock() {
    let sandbox = Sandbox::new();
    let before = sandbox.bare_app_and_dep().read("xtask.toml");
    for line in ["build --report xtask.toml", "test --junit xtask.lock", "cache export xtask.toml"]
    {
        sandbox.refuses(line).says("would be overwritten");
    }
    assert_eq!(sandbox.read("xtask.toml"), before);
}
