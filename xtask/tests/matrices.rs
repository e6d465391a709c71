//! Several variants as one graph, and the settings that shape a pipeline.

use crate::support::{Run, Sandbox, fixtures::*, items, named};
use insta::assert_snapshot;

const MATRIX_VARIANTS: [&str; 5] =
    ["debug+n=1", "debug+extra+n=1", "release+n=1", "release+n=2", "release+extra"];

fn project_with_matrix() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().manifest(&format!(
        r"vars.n = '0'
        {APP_AND_DEP}
        [preset.extra]
        options.N = '${{vars.n}}'
        [matrix.m]
        axes = [['debug', 'release'], ['', 'extra'], ['n=1', 'n=2']]
        exclude = ['release+extra', 'n=2+debug']
        include = ['release+extra']"
    ));
    sandbox
}

#[test]
fn a_matrix_is_the_product_of_its_axes_less_exclusions_plus_inclusions() {
    let run = project_with_matrix().ok("list --matrix m");
    assert_eq!(run.stdout.lines().collect::<Vec<_>>(), MATRIX_VARIANTS);
}

#[test]
fn a_matrix_builds_a_shared_dependency_once_and_ends_with_a_table() {
    let sandbox = project_with_matrix();
    let log_build = format!(r#"file(APPEND {}/builds "${{CMAKE_BUILD_TYPE}} ")"#, sandbox.top);
    let run = sandbox.bare_dependency("dep", &log_build).ok("build --matrix m -j 1");
    assert_snapshot!(run.summary(), @"
    variant  fetch  configure  build  install  test  result
    debug+n=1  -  [TIME]  [TIME]  [TIME]  [TIME]  ok: 1 passed
    debug+extra+n=1  -  [TIME]  [TIME]  [TIME]  [TIME]  ok: 1 passed
    release+n=1  -  [TIME]  [TIME]  [TIME]  [TIME]  ok: 1 passed
    release+n=2  -  [TIME]  [TIME]  [TIME]  [TIME]  ok: 1 passed
    release+extra  -  [TIME]  [TIME]  [TIME]  [TIME]  ok: 1 passed

    Finished 5 variants in [TIME]; 0 of 2 dependencies from the cache; tests: 5 passed
    ");

    let reported: Vec<_> = items(&run.report["variants"]).map(|row| &row["name"]).collect();
    assert_eq!(reported, MATRIX_VARIANTS);
    assert_eq!(sandbox.read("../builds"), "Debug Release ");
    assert!(sandbox.exists("build/debug_extra_n-1/app/CMakeCache.txt"));
}

#[test]
fn a_matrix_past_the_limit_is_refused() {
    let axes = "['debug', 'release'],\n".repeat(70);
    let sandbox = Sandbox::bare_project(&format!("[matrix.m]\naxes = [\n{axes}]"), "");
    let run = sandbox.refuses("build --matrix m").masking(u64::MAX, "[TOO MANY]");
    assert_snapshot!(run.messages(), @"
    error: the matrix `m` has [TOO MANY] variants before exclusions, and the limit is 10000
     --> xtask.toml:3:9
      |
    3 | [matrix.m]
      |         ^
      |
      = help: split it, or drop an axis
    ");
}

fn project_with_failing_presets() -> Sandbox {
    Sandbox::bare_project(
        r"[preset]
        bad.options.BAD = true
        risky = { inherits = ['bad'], allow-failure = true }
        lacking.requires.programs = ['no-such-program']",
        r"if(BAD)
            message(FATAL_ERROR bad)
        endif()
        add_test(NAME fine COMMAND true)",
    )
}

#[test]
fn a_failed_variant_stops_the_run() {
    let run = project_with_failing_presets().fails("build -j 1 -p bad -p debug");
    assert_snapshot!(run.summary(), @"
    variant  fetch  configure  build  install  test  result
    bad  -  FAILED  -  -  -  FAILED
    debug  -  -  -  -  -  not run

    Failed 2 variants (2 didn't pass) in [TIME]
    ");
    assert!(run.tests("passed").is_empty());
}

#[test]
fn keep_going_runs_the_variants_after_a_failed_one() {
    let run = project_with_failing_presets().fails("build -j 1 -p bad -p debug --keep-going");
    assert_snapshot!(run.summary(), @"
    variant  fetch  configure  build  install  test  result
    bad  -  FAILED  -  -  -  FAILED
    debug  -  [TIME]  [TIME]  [TIME]  [TIME]  ok: 1 passed

    Failed 2 variants (1 didn't pass) in [TIME]; tests: 1 passed
    ");
    assert_eq!(run.tests("passed"), ["fine"]);
}

#[test]
fn an_allowed_failure_is_reported_and_fails_nothing_else() {
    let run = project_with_failing_presets().ok("build -j 1 -p risky -p debug");
    assert_snapshot!(run.summary(), @"
    variant  fetch  configure  build  install  test  result
    risky  -  FAILED  -  -  -  failed (allowed)
    debug  -  [TIME]  [TIME]  [TIME]  [TIME]  ok: 1 passed

    Finished 2 variants (1 didn't pass) in [TIME]; tests: 1 passed
    ");
    assert_eq!(run.report["variants"][0]["ok"], false);
    assert_eq!(run.tests("passed"), ["fine"]);
}

#[test]
fn a_variant_that_lacks_a_prerequisite_stops_the_run_before_it_starts() {
    let run = project_with_failing_presets().refuses("build -p debug -p lacking");
    assert!(run.tests("passed").is_empty());
}

#[test]
fn keep_going_runs_the_variants_that_have_their_prerequisites() {
    let run = project_with_failing_presets().refuses("build -p debug -p lacking --keep-going");
    assert_snapshot!(run.messages(), @"
    error: lacking: the program `no-such-program` is required, and wasn't found
     --> xtask.toml:6:38
      |
    6 |         lacking.requires.programs = ['no-such-program']
      |                                      ^^^^^^^^^^^^^^^^^
      |
      = help: install it, or put it on PATH
    ");
    assert_eq!(run.tests("passed"), ["fine"]);
}

/// Returns a project with a condition on a step, a test, a second project and a case of a preset.
/// Each project's CTest test is named after its option N.
fn project_with_conditions() -> Sandbox {
    let sandbox = Sandbox::new();
    let os = std::env::consts::OS;
    sandbox.bare("app", "add_test(NAME n${N} COMMAND true)").manifest(&format!(
        r"vars.x = '0'
        {APP}
        steps = [{{ name = 'old', after = 'build', run = ['false'], when.compiler = 'gcc<5' }}]
        [[project.app.test.commands]]
        name = 'extra'
        run = ['true']
        when = {{ os = ['{os}'], vars.x = '1' }}
        unless.preset = 'debug'
        [project.other]
        path = 'app'
        when.preset = 'release'
        options.N = 9
        [preset.p]
        for.app.options.N = 0
        [[preset.p.case]]
        when = {{ vars.x = '1', compiler = ['clang', 'gcc>=5'] }}
        for.app.options.N = 1"
    ));
    sandbox
}

#[test]
fn a_condition_that_fails_skips_its_project_step_test_or_case() {
    let run = project_with_conditions().ok("build -p p").outcome("other", "skipped");
    assert_snapshot!(run.sorted_messages(), @"
    Skipping other (p): `when` doesn't hold (xtask.toml:13)
    ");
    assert_eq!(run.tests("passed"), ["n0"]);
    assert_eq!(run.tests("skipped"), ["extra"]);
}

#[test]
fn a_condition_that_holds_lets_its_project_test_or_case_in() {
    let run = project_with_conditions().ok("build -p p+x=1+release");
    assert_eq!(run.tests("passed"), ["extra", "n1", "n9"]);
}

#[test]
fn unless_overrules_when() {
    let run = project_with_conditions().ok("build -p p+x=1+debug");
    assert_eq!(run.tests("passed"), ["n1"]);
}

/// Returns a project whose steps, targets and test each add their name to the file `order`. The
/// one that the variable FAIL names fails.
fn project_with_steps() -> Sandbox {
    let sandbox = Sandbox::new();
    let top = &sandbox.top;
    let note = sandbox.script("note", &format!(r#"echo "$1" >>{top}/order; [ "$1" != "$FAIL" ]"#));
    sandbox.manifest(&format!(
        r"{APP}targets = ['chosen']
        build-args = ['--verbose']
        steps = [
            {{ name = 'last', run = ['{note}', 'last'], after = 'test', always = true }},
            {{ name = 'installed', run = ['{note}', 'installed'], after = 'install' }},
            {{ name = 'first', run = ['{note}', 'first'], before = 'configure' }},
            {{ name = 'check', target = 'check', after = 'build' }},
        ]"
    ));
    let body = format!(
        r"add_custom_target(all-only ALL {note} all)
        add_custom_target(chosen {note} chosen)
        add_custom_target(check {note} check)
        add_test(NAME t COMMAND {note} test)"
    );
    sandbox.bare("app", &body);
    sandbox
}

fn order(sandbox: &Sandbox) -> String {
    sandbox.read("../order").trim().replace('\n', " ")
}

#[test]
fn steps_run_in_order_around_phases_with_the_chosen_targets_and_build_args() {
    let sandbox = project_with_steps();
    sandbox.ok("build");
    assert_eq!(order(&sandbox), "first chosen check installed test last");
    // Only `--verbose` puts a target's command in the log.
    assert!(sandbox.read("build/default/.xtask/app/build.log").contains("note chosen"));
}

#[test]
fn after_a_failed_step_only_the_always_steps_run_even_in_a_built_tree() {
    let sandbox = project_with_steps();
    sandbox.ok("build");
    sandbox.write("../order", "").env("FAIL", "check").fails("build");
    assert_eq!(order(&sandbox), "first chosen check last");
}

#[test]
fn an_always_step_runs_after_a_failed_test() {
    let sandbox = project_with_steps();
    sandbox.env("FAIL", "test").fails("build");
    assert_eq!(order(&sandbox), "first chosen check installed test last");
}

#[test]
fn install_false_skips_the_install() {
    let sandbox = Sandbox::new();
    sandbox.manifest(&format!("{APP}install = false")).bare_dependency("app", "");
    assert_eq!(sandbox.ok("build").phases("app"), "configure build test");
    assert!(!sandbox.exists("build/default/install"));
}

fn errors_by_variant(run: &Run) -> String {
    let mut text = String::new();
    for variant in items(&run.report["variants"]) {
        let name = variant["name"].as_str().unwrap();
        let error = variant["error"].as_str().unwrap_or("(no error)");
        text += &format!("{name}: {error}\n");
    }
    text
}

#[test]
fn a_time_limit_on_a_phase_a_step_or_a_variant_ends_only_its_own_variant() {
    let sandbox = Sandbox::bare_project(
        r"[preset]
        phase = { options.HANG = 1, timeout.build = '1s' }
        whole = { options.HANG = 1, timeout.total = '1s' }
        step.steps = [{ name = 's', after = 'build', run = ['sleep', '300'], timeout = '1s' }]",
        r"if(HANG)
            add_custom_target(hang ALL sleep 300)
        endif()
        add_test(NAME fine COMMAND true)",
    );
    let run = sandbox.fails("build --keep-going -p phase -p whole -p step -p debug");
    assert_snapshot!(errors_by_variant(&run), @"
    phase: the build phase of app (phase) ran out of time
    whole: `whole` ran out of its 1s
    step: the step `s` of app (step) ran out of time
    debug: (no error)
    ");
}

fn project_without_its_gpu() -> Sandbox {
    Sandbox::bare_project("requires.gpu = 'nvidia'", "").env("CUDA_VISIBLE_DEVICES", "")
}

#[test]
fn a_required_gpu_is_checked_before_building() {
    let sandbox = project_without_its_gpu();
    assert_snapshot!(sandbox.refuses("build").messages(), @"
    error: the tests require an nvidia GPU, and there is none here
     --> xtask.toml:3:16
      |
    3 | requires.gpu = 'nvidia'
      |                ^^^^^^^^
      |
      = help: build here with `--until install`, and run `xtask test --no-build` where there is
        one
    ");
    assert!(!sandbox.exists("build"));
}

#[test]
fn a_run_that_stops_before_the_tests_needs_no_gpu() {
    project_without_its_gpu().ok("build --until install");
}

const LAYERED_MANIFEST: &str = r"
    vars.v = 'default'

    [project.app]
    path = 'app'
    needs = ['dep']
    flags.c = ['-own']
    options = { A = 'own', B = 'own', C = 'own', D = 'own', E = 'own', GONE = 1 }

    [dependency.dep]
    path = 'dep'
    build-type = 'Debug'
    flags.c = ['-own']

    [preset.base]
    flags.c = ['-base']

    [preset.early]
    inherits = ['base', 'release']
    for.app.options = { D = 'named', E = 'named' }
    for.projects.options = { C = 'projects', D = 'projects' }
    for.dependencies.flags.c = ['-dependencies']
    for.dep.flags.c = ['-named']

    [preset.late]
    inherits = ['base']
    reset = ['options.GONE']
    flags.c = ['-late']

    [preset.late.options]
    B = 'preset'
    C = 'preset'
    LOCAL = 'shared'
    'L:STRING' = ['x', 'y']
    S = '${vars.v} ${env.SET} ${env.UNSET:-none} ${build-type} $${kept}'";

/// Returns the options of a planned command, without those that xtask adds by itself.
fn own_options(command: &serde_json::Value) -> Vec<&str> {
    let options = items(&command["argv"]).filter_map(|word| word.as_str()?.strip_prefix("-D"));
    options.filter(|option| !option.contains('_')).collect()
}

#[test]
fn settings_apply_by_layer_and_then_by_order() {
    let sandbox = Sandbox::new().env("SET", "env");
    sandbox.bare_app_and_dep().manifest(LAYERED_MANIFEST);
    sandbox.write("xtask.local.toml", "[preset.late]\noptions.LOCAL = 'local'");
    let plan = sandbox.json("plan -p early+late+v=given -D E=line");
    let packages = &plan["variants"][0]["packages"];

    let app = &named(packages, "app")["commands"][0];
    assert_eq!(
        own_options(app),
        [
            "A=own",
            "B=preset",
            "C=projects",
            "D=named",
            "E=line",
            "L:STRING=x;y",
            "LOCAL=local",
            "S=given env none Release ${kept}"
        ]
    );
    assert_eq!(app["env"]["CFLAGS"], "-own -base -late");

    let dep = &named(packages, "dep")["commands"][0];
    assert!(own_options(dep).is_empty());
    assert!(items(&dep["argv"]).any(|word| word == "-DCMAKE_BUILD_TYPE=Debug"));
    assert_eq!(dep["env"]["CFLAGS"], "-base -late -dependencies -own -named");
}

#[test]
fn a_typed_preset_applies_last_even_if_an_earlier_one_inherits_it() {
    let sandbox = Sandbox::bare_project(
        r"[preset]
        base.inherits = ['debug']
        ci.inherits = ['base', 'release']",
        "",
    );
    assert_eq!(sandbox.planned("-p ci", "app").options()["CMAKE_BUILD_TYPE"], "Release");
    assert_eq!(sandbox.planned("-p ci+debug", "app").options()["CMAKE_BUILD_TYPE"], "Debug");
}

#[test]
fn the_default_of_a_variable_may_hold_another() {
    let sandbox = Sandbox::bare_project("options.DATA = '${env.DATA:-${root}/data}/x'", "");
    assert_eq!(sandbox.planned("", "app").options()["DATA"], format!("{}/data/x", sandbox.root));
    assert_eq!(sandbox.env("DATA", "/set").planned("", "app").options()["DATA"], "/set/x");
}

#[test]
fn reset_removes_an_option_that_has_a_type() {
    let sandbox = Sandbox::bare_project(
        r"options.'GONE:BOOL' = true
        [preset.ci]
        reset = ['options.GONE:BOOL']",
        "",
    );
    assert_eq!(sandbox.planned("", "app").options_of(&["GONE"]).len(), 1);
    assert!(sandbox.planned("-p ci", "app").options_of(&["GONE"]).is_empty());
}

#[test]
fn a_preset_may_move_a_step_and_change_what_it_runs() {
    let sandbox = Sandbox::bare_project(
        r"steps = [{ name = 's', after = 'build', run = ['true'] }]
        [preset.ci]
        steps = [{ name = 's', before = 'install', target = 'docs' }]",
        "",
    );
    let app = sandbox.planned("-p ci", "app");
    let step = app.commands("install").next().unwrap();
    assert!(step["shell"].as_str().unwrap().contains("--target docs"));
}

#[test]
fn a_local_path_replaces_a_git_source_even_where_a_preset_sets_its_ref() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().manifest(&format!(
        r"{APP}needs = ['dep']
        [dependency.dep]
        git = 'https://example.org/dep.git'
        [preset.ci]
        for.dep.ref = 'v2'"
    ));
    sandbox.write("xtask.local.toml", "dependency.dep.path = 'dep'");
    // A git source would have no key until it is pinned.
    assert!(sandbox.planned("-p ci", "dep").0["key"].is_string());
}

#[test]
fn show_names_a_case_that_is_skipped() {
    let sandbox = Sandbox::bare_project("[[preset.ci.case]]\nwhen.preset = 'asan'", "");
    assert_snapshot!(sandbox.ok("show --preset ci").output(), @r#"
    variant ci

    project app
      xtask.toml:2  path = "app"

    the case at xtask.toml:3 is skipped
    "#);
}

#[test]
fn an_empty_exclusion_is_refused() {
    let sandbox = Sandbox::bare_project("[matrix.m]\naxes = [['', 'debug']]\nexclude = ['']", "");
    assert_snapshot!(sandbox.refuses("list --matrix m").messages(), @r"
    error: an empty exclusion would match every variant
     --> xtask.toml:5:12
      |
    5 | exclude = ['']
      |            ^^
      |
      = help: name the items that must not meet
    ");
}
