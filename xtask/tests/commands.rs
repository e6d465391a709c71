//! The commands as a person meets them.

use crate::support::{Sandbox, fixtures::*, items, named};
use insta::{allow_duplicates, assert_snapshot};
use serde_json::json;

#[test]
fn a_plain_cmake_project_needs_no_manifest_even_from_a_subfolder_or_through_a_link() {
    let sandbox = Sandbox::new();
    let main = r"
        #ifndef __SANITIZE_ADDRESS__
        #error
        #endif
        int main(void) {}";
    sandbox.app("", main).write("app/docs/README", "");
    sandbox.sh("mv app 'mon projét' && ln -s 'mon projét' link");
    assert_eq!(sandbox.at("mon projét").ok("build --preset asan").tests("passed"), ["app"]);

    let run = sandbox.at("link/docs").ok("build --preset asan").outcome("mon-projét", "built");
    run.has_no_messages().skips_configure("mon-projét");
    assert!(sandbox.exists("mon projét/build/asan/install/mon-projét/bin/app"));
}

#[test]
fn a_failed_build_shows_the_compilers_error_the_log_and_a_command_that_repeats_it() {
    for generator in GENERATORS {
        let sandbox = Sandbox::new();
        sandbox.manifest(&format!("{APP}generator = '{generator}'"));
        sandbox.app("", "int main(void) { return undeclared_name; }");
        let run = sandbox.fails("build").says("main.c:1:25: error:").outcome("app", "failed");
        allow_duplicates! {
            assert_snapshot!(run.messages(), @"
            error: the build phase of app failed (exit code [CODE])
            ");
        }
        assert!(sandbox.read(run.failure_field("log:")).contains("undeclared_name"));
        let verbose = sandbox.fails("build -v");
        let command = verbose.failure_field("command:");
        assert!(sandbox.sh(&format!("! {command} 2>&1")).contains("undeclared_name"));
    }
}

/// CMake prints this while it configures the noisy project.
const CHATTER: &str = "chatter";

fn noisy_project() -> Sandbox {
    let sandbox = Sandbox::new();
    let main = "#warning mind this\nint main(void) {}";
    sandbox.manifest(APP).app(&format!("message(STATUS {CHATTER})"), main);
    sandbox
}

#[test]
fn compiler_warnings_are_shown_and_other_output_is_not() {
    let run = noisy_project().ok("build").says("mind this");
    assert!(!run.to_string().contains(CHATTER), "{run}");
    assert_snapshot!(run.status("Warnings"), @"
    Warnings in app; all are in [TMP]/checkout/build/default/.xtask/app/build.log
    ");
}

#[test]
fn verbose_shows_every_command_and_its_output() {
    let run = noisy_project().ok("build -v").says(&format!("[app] -- {CHATTER}"));
    let mut commands = run.stderr.lines().filter(|line| line.trim_start().starts_with("Running"));
    assert!(commands.any(|line| line.contains("cmake --build")), "{run}");
}

#[test]
fn quiet_shows_nothing() {
    let run = noisy_project().ok("build -q");
    assert_eq!(run.stdout, "");
    assert_eq!(run.stderr, "");
}

#[test]
fn the_last_line_counts_cache_hits_and_tests() {
    let run = Sandbox::new().bare_app_and_dep().ok("build");
    assert_snapshot!(run.status("Finished"), @"
    Finished default in [TIME]; 0 of 1 dependency from the cache; tests: 1 passed
    ");
}

#[test]
fn the_report_has_its_documented_shape() {
    let sandbox = Sandbox::new();
    let run = sandbox.bare_app_and_dep().ok("build");
    assert_eq!(run.report["format"], 1);

    let variant = &run.report["variants"][0];
    assert_eq!(variant["name"], "default");
    assert_eq!(variant["ok"], true);
    let counts = json!({ "passed": 1, "failed": 0, "skipped": 0, "flaky": 0, "reused": 0 });
    assert_eq!(variant["tests"], counts);
    assert_eq!(run.package("app")["role"], "project");

    let dep = run.package("dep");
    assert_eq!(dep["role"], "dependency");
    assert!(run.prefix("dep").as_str().contains(dep["key"].as_str().unwrap()));
    assert_eq!(run.phases("dep"), "configure build install");
    for phase in items(&dep["phases"]) {
        assert!(phase["seconds"].as_f64().unwrap() > 0.0);
        assert!(sandbox.exists(phase["log"].as_str().unwrap()));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_terminal_gets_a_live_line() {
    let sandbox = Sandbox::new().env("TERM", "xterm");
    // The second job lasts until the count is on screen.
    let wait = wait_in_shell(&format!("grep -q 1/2 {}/screen", sandbox.root));
    let linger = sandbox.script("linger", &wait);
    let targets = format!(
        r"add_custom_target(one ALL true)
        add_custom_target(two ALL {linger})
        add_dependencies(two one)"
    );
    sandbox.manifest(APP).bare("app", &targets);

    let build = format!("stty cols 100 rows 30; {} build", crate::support::XTASK);
    let screen = sandbox.sh(&format!("script -qfec '{build}' screen </dev/null"));
    let erase_line = "\x1b[2K";
    assert!(screen.contains(erase_line), "{screen}");
    assert!(console::strip_ansi_codes(&screen).contains("app build 1/2"), "{screen}");
}

#[test]
fn a_pipe_gets_plain_lines() {
    let body = "add_custom_target(one ALL true)\nadd_test(NAME fine COMMAND true)";
    let run = Sandbox::bare_project("", body).env("TERM", "xterm").ok("build");
    assert!(!run.to_string().contains(['\x1b', '\r']), "{run}");
    let progress = run.stderr.split("\n\n").next().unwrap();
    assert_snapshot!(format!("stderr:\n{progress}"), @"
    stderr:
     Configuring app
        Building app
      Installing app
         Testing app
          Tested app: 1 passed
    ");
}

#[test]
fn plan_builds_nothing_and_its_commands_do_the_whole_job() {
    let sandbox = Sandbox::new();
    sandbox.app_and_dep().ok("fetch");
    let plan = sandbox.ok("plan --preset asan");
    let comments: Vec<_> = plan.stdout.lines().filter(|line| line.starts_with('#')).collect();
    assert_snapshot!(plan.filtered(&comments.join("\n")), @"
    # dependency dep, to be built
    # source: [TMP]/checkout/dep
    # project app, to be built
    # source: [TMP]/checkout/app
    ");
    assert!(sandbox.entries().is_empty());
    assert!(!sandbox.exists("build/asan"));

    sandbox.write("plan.sh", &plan.stdout);
    assert!(sandbox.sh("sh plan.sh").contains("100% tests passed"));
    sandbox.ok("build --preset asan");
}

#[test]
fn plan_draws_the_graph_for_mermaid() {
    let run = Sandbox::new().bare_app_and_dep().ok("plan --graph");
    assert_snapshot!(run.output(), @r#"
    flowchart LR
      n0(["dep"])
      n1["app"]
      n0 --> n1
    "#);
}

#[test]
fn a_pasted_plan_drops_old_options_and_stops_at_a_failure_without_ending_the_shell() {
    let sandbox = Sandbox::bare_project(
        "",
        r"add_test(NAME t COMMAND true)
        if(NOT NEEDED)
            message(FATAL_ERROR lacking)
        endif()",
    );
    sandbox.ok("build -D NEEDED=1");
    sandbox.write("pasted.sh", sandbox.ok("plan").stdout + r#"echo "status $?""#);
    let output = sandbox.sh("sh pasted.sh 2>&1");
    assert!(output.contains("lacking"), "{output}");
    assert!(!output.contains("Test project"), "CTest ran:\n{output}");
    assert!(output.ends_with("status 1"), "{output}");
}

#[test]
fn only_narrows_the_run_to_a_package() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().ok("build --only dep").outcome("dep", "built");
    assert!(!sandbox.exists("build/default"));
}

#[test]
fn until_stops_after_a_phase() {
    let sandbox = Sandbox::new();
    sandbox.app_and_dep().ok("build --until configure");
    assert!(sandbox.exists("build/default/app/compile_commands.json"));
    assert!(!sandbox.exists("build/default/app/app"));

    assert!(sandbox.ok("build --until install").tests("passed").is_empty());
    assert_eq!(sandbox.ok("run -- app").stdout, "1\n");
}

fn project_with_own_preset() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().write(
        "presets/mine.toml",
        r"[preset.mine]
        description = 'My own'
        inherits = ['asan']
        flags.c = ['-Wall']",
    );
    sandbox
}

#[test]
fn list_names_own_and_built_in_presets_and_toolchains() {
    let sandbox = project_with_own_preset();
    let run = sandbox.ok("list");
    let rows = ["My own", "kokkos-openmp", "apple-clang"].map(|text| run.output_lines_with(text));
    assert_snapshot!(rows.join("\n"), @"
    mine  My own
    kokkos-openmp      Kokkos's OpenMP back end
    apple-clang  Xcode's compilers, on macOS
    ");
    assert_eq!(named(&sandbox.json("list")["presets"], "mine")["file"], "presets/mine.toml");
}

#[test]
fn show_names_the_file_and_line_of_each_setting() {
    let sandbox = project_with_own_preset();
    let run = sandbox.ok("show --preset mine");
    assert_snapshot!(run.output_lines_with("presets/"), @r#"
    presets/mine.toml:4                   flags.c = ["-Wall"]
    <built-in>/presets/sanitizers.toml:3  sanitizers = ["address"]
    presets/mine.toml:4                   flags.c = ["-Wall"]
    <built-in>/presets/sanitizers.toml:3  sanitizers = ["address"]
    "#);

    let shown = sandbox.json("show --preset mine");
    let settings = &named(&shown["variants"][0]["packages"], "dep")["settings"];
    let flags = items(settings).find(|row| row["key"] == "flags.c").unwrap();
    assert_eq!(flags["file"], "presets/mine.toml");
    assert_eq!(flags["line"], 4);
}

/// Returns a project that builds into its own checkout, where the preset `app` has the name of a
/// source folder.
fn project_that_builds_in_place() -> Sandbox {
    let sandbox = Sandbox::new().env("XTASK_BUILD_DIR", ".");
    sandbox.bare_app_and_dep().append("xtask.toml", "[preset.app]");
    sandbox
}

#[test]
fn a_folder_that_this_tool_did_not_make_is_not_built_in() {
    let run = project_that_builds_in_place().refuses("build --preset app");
    assert_snapshot!(run.messages(), @"
    error: [TMP]/checkout/app already holds files that xtask didn't make
     |
     = help: move them away, or point XTASK_BUILD_DIR at another directory
    ");
}

#[test]
fn clean_removes_only_what_this_tool_made() {
    let sandbox = project_that_builds_in_place();
    sandbox.write("notes/precious", "").ok("build --preset debug --preset release");
    // A refused build must not mark the folder as one that may be cleaned.
    sandbox.refuses("build --preset app");

    let run = sandbox.ok("clean --preset debug --preset app");
    assert_snapshot!(run.messages(), @"Removed 1 variant from [TMP]/checkout, [SIZE]");
    assert!(!sandbox.exists("debug"));
    assert!(sandbox.exists("release"));

    sandbox.ok("clean");
    assert_eq!(sandbox.sh("ls"), "app\ndep\nnotes\nxtask.toml");
    assert!(sandbox.exists("notes/precious"));
    assert!(sandbox.exists("app/CMakeLists.txt"));
    assert_eq!(sandbox.entries().len(), 2);
}

#[test]
fn a_slip_cannot_overwrite_the_manifest_or_the_lock() {
    let sandbox = Sandbox::new();
    let before = sandbox.bare_app_and_dep().read("xtask.toml");
    let slips = ["build --report xtask.toml", "test --junit xtask.lock", "cache export xtask.toml"];
    assert_snapshot!(sandbox.refusals(&slips), @"
    $ xtask build --report xtask.toml
    error: xtask.toml would be overwritten, but xtask reads .toml files
     |
     = help: name the file to write; a manifest goes after `--manifest`
    $ xtask test --junit xtask.lock
    error: xtask.lock would be overwritten, but xtask reads .lock files
     |
     = help: name the file to write; a manifest goes after `--manifest`
    $ xtask cache export xtask.toml
    error: xtask.toml would be overwritten, but xtask reads .toml files
     |
     = help: name the file to write; a manifest goes after `--manifest`
    ");
    assert_eq!(sandbox.read("xtask.toml"), before);
}
