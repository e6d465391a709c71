//! Several variants as one graph, and the settings that shape a pipeline.

use crate::support::{Sandbox, fixtures::*, items, named};

#[test]
fn a_matrix_builds_a_shared_dependency_once_and_ends_with_a_table() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().bare_dependency(
        "dep",
        &format!("file(APPEND {}/builds \"${{CMAKE_BUILD_TYPE}} \")", sandbox.top),
    );
    sandbox.manifest(&format!(
        "vars.n = '0'\n{APP_AND_DEP}[preset.extra]\noptions.N = '${{vars.n}}'\n[matrix.m]\naxes = [['debug', 'release'], ['', 'extra'], ['n=1', 'n=2']]\n\
         exclude = ['release+extra', 'n=2+debug']\ninclude = ['release+extra']"
    ));
    let names = ["debug+n=1", "debug+extra+n=1", "release+n=1", "release+n=2", "release+extra"];
    assert_eq!(sandbox.ok("list --matrix m").stdout.lines().collect::<Vec<_>>(), names);
    let run = sandbox
        .ok("build --matrix m -j 1")
        .says("variant          fetch  configure  build  install  test  result")
        .says("5 variants in");
    assert_eq!(
        items(&run.report["variants"])
            .map(|variant| variant["name"].as_str().unwrap())
            .collect::<Vec<_>>(),
        names
    );
    assert_eq!(sandbox.read("../builds"), "Debug Release ");
    assert!(sandbox.exists("build/debug_extra_n-1/app/CMakeCache.txt"));
}

#[test]
fn a_matrix_past_the_limit_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().append(
        "xtask.toml",
        &format!("[matrix.m]\naxes = [{}]", "['debug', 'release'],".repeat(70)),
    );
    sandbox.refuses("build --matrix m").says("the limit is 10000");
}

#[test]
fn a_failure_stops_the_run_unless_it_is_allowed_or_the_run_keeps_going() {
    let sandbox = Sandbox::new();
    sandbox.manifest(&format!("{APP}[preset.bad]\noptions.BAD = true\n[preset.risky]\ninherits = ['bad']\nallow-failure = true\n[preset.lacking]\nrequires.programs = ['no-such-program']"));
    sandbox.bare(
        "app",
        "if(BAD)\nmessage(FATAL_ERROR bad)\nendif()\nadd_test(NAME fine COMMAND true)",
    );
    assert!(sandbox.fails("build -j 1 -p bad -p debug").says("not run").tests("passed").is_empty());
    assert_eq!(
        sandbox.fails("build -j 1 -p bad -p debug --keep-going").says("FAILED").tests("passed"),
        ["fine"]
    );
    let run = sandbox.ok("build -j 1 -p risky -p debug").says("failed (allowed)");
    assert_eq!((&run.report["variants"][0]["ok"], run.tests("passed").len()), (&false.into(), 1));
    assert!(sandbox.refuses("build -p debug -p lacking").tests("passed").is_empty());
    assert_eq!(
        sandbox
            .refuses("build -p debug -p lacking --keep-going")
            .says("no-such-program")
            .tests("passed"),
        ["fine"]
    );
}

#[test]
fn conditions_guard_projects_steps_tests_and_cases() {
    let sandbox = Sandbox::new();
    let os = std::env::consts::OS;
    sandbox.bare("app", "add_test(NAME n${N} COMMAND true)").manifest(&format!(
        "vars.x = '0'\n{APP}steps = [{{ name = 'old', after = 'build', run = ['false'], when.compiler = 'gcc<5' }}]\n\
         test.commands = [{{ name = 'extra', run = ['true'], when = {{ os = ['{os}'], vars.x = '1' }}, unless.preset = 'debug' }}]\n\
         [project.other]\npath = 'app'\nwhen.preset = 'release'\noptions.N = 9\n\
         [preset.p]\nfor.app.options.N = 0\n[[preset.p.case]]\nwhen = {{ vars.x = '1', compiler = ['clang', 'gcc>=5'] }}\nfor.app.options.N = 1"
    ));
    let run = sandbox
        .ok("build -p p")
        .says("Skipping other (p): `when` doesn't hold (xtask.toml:")
        .says("old")
        .outcome("other", "skipped");
    assert_eq!(
        (run.tests("passed"), run.tests("skipped")),
        (vec!["n0".into()], vec!["extra".into()])
    );
    assert_eq!(sandbox.ok("build -p p+x=1+release").tests("passed"), ["extra", "n1", "n9"]);
    assert_eq!(sandbox.ok("build -p p+x=1+debug").tests("passed"), ["n1"]);
}

#[test]
fn steps_run_in_order_around_phases_and_always_ones_after_a_failure() {
    let sandbox = Sandbox::new();
    let note = sandbox.script(
        "note",
        &format!("printf '%s ' \"$1\" >>{0}/order; [ \"$1\" != \"$FAIL\" ]", sandbox.top),
    );
    let step = |name: &str, rest: &str| {
        format!("{{ name = '{name}', run = ['{note}', '{name}'], {rest} }},\n")
    };
    let steps = [
        step("last", "after = 'test', always = true"),
        step("installed", "after = 'install'"),
        step("first", "before = 'configure'"),
    ]
    .concat();
    sandbox.manifest(&format!("{APP}targets = ['chosen']\nbuild-args = ['--verbose']\nsteps = [{steps}{{ name = 'check', after = 'build', target = 'check' }}]"));
    sandbox.bare("app", &format!("add_custom_target(all-only ALL {note} all)\nadd_custom_target(chosen {note} chosen)\nadd_custom_target(check {note} check)\nadd_test(NAME t COMMAND {note} test)"));
    for (failing, order) in [
        ("", "first chosen check installed test last "),
        ("check", "first chosen check last "),
        ("test", "first chosen check installed test last "),
    ] {
        sandbox
            .write("../order", "")
            .env("FAIL", failing)
            .run("build")
            .exits(i32::from(!failing.is_empty()));
        assert_eq!(sandbox.read("../order"), order);
    }
    assert!(sandbox.read("build/default/.xtask/app/build.log").contains("note chosen"));
}

#[test]
fn install_false_skips_the_install() {
    let sandbox = Sandbox::new();
    sandbox
        .manifest(&format!("{APP}install = false"))
        .bare_dependency("app", "")
        .ok("build")
        .never_says("Installing");
    assert!(!sandbox.exists("build/default/install"));
}

#[test]
fn time_limits_end_a_phase_a_step_and_a_variant() {
    let sandbox = Sandbox::new();
    sandbox.bare("app", "if(HANG)\nadd_custom_target(hang ALL sleep 300)\nendif()\nadd_test(NAME fine COMMAND true)").manifest(&format!(
        "{APP}[preset]\nphase = {{ options.HANG = 1, timeout.build = '1s' }}\nwhole = {{ options.HANG = 1, timeout.total = '1s' }}\n\
         step.steps = [{{ name = 's', after = 'build', run = ['sleep', '300'], timeout = '1s' }}]"
    ));
    let run = sandbox.fails("build --keep-going -p phase -p whole -p step -p debug");
    let error =
        |name| named(&run.report["variants"], name)["error"].as_str().unwrap_or("none").to_owned();
    assert_eq!(
        ["phase", "whole", "step", "debug"].map(error),
        [
            "the build phase of app (phase) ran out of time",
            "`whole` ran out of its 1s",
            "the step `s` of app (step) ran out of time",
            "none"
        ]
    );
}

#[test]
fn a_required_gpu_is_checked_before_building_unless_the_run_stops_before_the_tests() {
    let sandbox = Sandbox::new().env("CUDA_VISIBLE_DEVICES", "");
    sandbox.manifest(&format!("{APP}requires.gpu = 'nvidia'")).bare("app", "");
    sandbox.refuses("build").says("require an nvidia GPU").never_says("Configuring");
    sandbox.ok("build --until install");
}

#[test]
fn settings_apply_by_layer_and_then_by_order() {
    let sandbox = Sandbox::new().env("SET", "env");
    sandbox.bare_app_and_dep().write("xtask.local.toml", "[preset.late]\noptions.LOCAL = 'local'").manifest(
        "vars.v = 'default'\n\
         [project.app]\npath = 'app'\nneeds = ['dep']\nflags.c = ['-own']\noptions = { A = 'own', B = 'own', C = 'own', D = 'own', E = 'own', GONE = 1 }\n\
         [dependency.dep]\npath = 'dep'\nbuild-type = 'Debug'\nflags.c = ['-own']\n\
         [preset.base]\nflags.c = ['-base']\n\
         [preset.early]\ninherits = ['base', 'release']\nfor.app.options = { D = 'named', E = 'named' }\nfor.projects.options = { C = 'projects', D = 'projects' }\n\
         for.dependencies.flags.c = ['-dependencies']\nfor.dep.flags.c = ['-named']\n\
         [preset.late]\ninherits = ['base']\nreset = ['options.GONE']\nflags.c = ['-late']\n\
         options = { B = 'preset', C = 'preset', LOCAL = 'shared', 'L:STRING' = ['x', 'y'], S = '${vars.v} ${env.SET} ${env.UNSET:-none} ${build-type} $${kept}' }",
    );
    let plan = sandbox.json("plan -p early+late+v=given -D E=line");
    let configure = |name| &named(&plan["variants"][0]["packages"], name)["commands"][0];
    let defines = |name| {
        items(&configure(name)["argv"])
            .filter_map(|word| word.as_str()?.strip_prefix("-D"))
            .filter(|word| !word.contains('_'))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        defines("app"),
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
    assert!(
        defines("dep").is_empty()
            && items(&configure("dep")["argv"]).any(|word| word == "-DCMAKE_BUILD_TYPE=Debug")
    );
    assert_eq!(configure("app")["env"]["CFLAGS"], "-own -base -late");
    assert_eq!(configure("dep")["env"]["CFLAGS"], "-base -late -dependencies -own -named");
}

#[test]
fn a_typed_preset_a_nested_default_a_moved_step_and_a_local_source_mean_what_they_say() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().write("xtask.local.toml", "dependency.dep.path = 'dep'").manifest(
        "[project.app]\npath = 'app'\nneeds = ['dep']\noptions = { DATA = '${env.DATA:-${root}/data}/x', 'GONE:BOOL' = true }\n\
         steps = [{ name = 's', after = 'build', run = ['true'] }]\n[dependency.dep]\ngit = 'https://example.org/dep.git'\n\
         [preset.base]\ninherits = ['debug']\n[preset.ci]\ninherits = ['base', 'release']\nreset = ['options.GONE:BOOL']\nfor.dep.ref = 'v2'\n\
         steps = [{ name = 's', before = 'install', target = 'docs' }]\n[[preset.ci.case]]\nwhen.preset = 'asan'",
    );
    let app = sandbox.planned("--preset ci+debug", "app");
    assert_eq!(
        app.options_of(&["CMAKE_BUILD_TYPE", "DATA", "GONE"]),
        ["CMAKE_BUILD_TYPE=Debug".into(), format!("DATA={}/data/x", sandbox.root)]
    );
    assert!(
        app.commands("install").next().unwrap()["shell"]
            .as_str()
            .unwrap()
            .contains("--target docs")
    );
    assert_eq!(
        sandbox
            .env("DATA", "/set")
            .planned("--preset ci", "app")
            .options_of(&["CMAKE_BUILD_TYPE", "DATA"]),
        ["CMAKE_BUILD_TYPE=Release", "DATA=/set/x"]
    );
    sandbox.ok("show --preset ci").says("the case at xtask.toml:15 is skipped");
}
