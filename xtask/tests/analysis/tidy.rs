//! The preset `tidy`, with the real clang-tidy.

use super::c_project;
use crate::support::{Run, Sandbox};
use insta::assert_snapshot;

const CONFIGURATION: &str =
    "Checks: '-*,readability-braces-around-statements'\nHeaderFilterRegex: '.*'\n";
const BRACELESS: &str = "static inline int braceless(int x) { if (x) return 1; return 0; }\n";

/// `one.c` and `two.c` include `shared.h`, and `alone.c` includes nothing.
fn project(settings: &str, body: &str) -> Sandbox {
    let lists = format!(
        "add_library(library one.c two.c alone.c)\nadd_test(NAME fine COMMAND true)\n{body}"
    );
    let sandbox = c_project(settings, &lists);
    sandbox.write(".clang-tidy", CONFIGURATION).write("app/shared.h", "extern int shared;\n");
    sandbox.write("app/one.c", "#include \"shared.h\"\n").write("app/alone.c", "int alone;\n");
    sandbox.write("app/two.c", "#include \"../app/shared.h\"\n");
    sandbox
}

#[track_caller]
fn unchanged(run: &Run) -> String {
    run.status("Checked").rsplit(", ").next().unwrap().into()
}

#[test]
#[ignore = "needs clang-tidy"]
fn a_finding_in_a_header_fails_the_variant_is_shown_once_and_is_kept() {
    let sandbox = project("", "");
    assert_snapshot!(sandbox.ok("build -p tidy").messages(), @"
    Checked app: 3 sources with clang-tidy, 0 unchanged
    ");
    sandbox.append("app/shared.h", BRACELESS);
    let in_ci = sandbox.env("GITHUB_ACTIONS", true).env("GITHUB_WORKSPACE", &sandbox.root);
    let run = in_ci.fails("build -p tidy -q");
    assert_snapshot!(run.stderr.lines().find(|line| line.starts_with("::")).unwrap(), @"
    ::warning file=app/shared.h,line=3,col=44,title=app::statement should be inside braces [readability-braces-around-statements]
    ");

    let run = sandbox.fails("build -p tidy");
    assert_snapshot!(run.messages(), @"
    Checked app: 3 sources with clang-tidy, 3 unchanged
    error: clang-tidy has 1 finding in app
    ");
    assert_eq!(run.stderr.matches("[readability-braces-around-statements]").count(), 1, "{run}");
}

#[test]
#[ignore = "needs clang-tidy"]
fn only_what_a_change_reaches_is_checked_again() {
    let sandbox =
        project("[preset.tidy]\ntidy.program = './tidy'", "include_directories(first second)");
    sandbox.script("tidy", r#"exec clang-tidy-19 "$@""#);
    sandbox.write("app/second/found.h", "").append("app/one.c", "#include <found.h>");
    sandbox.write("app/first/other.h", "");
    let check = || unchanged(&sandbox.ok("build -p tidy"));
    assert_eq!(check(), "0 unchanged");
    assert_eq!(sandbox.ok("build -p tidy").phases("app"), "test");

    sandbox.replace_keeping_mtime("app/shared.h", "extern int sharee;\n");
    assert_eq!(check(), "1 unchanged");
    sandbox.write("app/first/found.h", "");
    assert_eq!(check(), "2 unchanged");
    sandbox
        .append("app/CMakeLists.txt", "set_property(SOURCE two.c PROPERTY COMPILE_DEFINITIONS A)");
    assert_eq!(check(), "2 unchanged");
    sandbox.write("app/.clang-tidy", CONFIGURATION);
    assert_eq!(check(), "0 unchanged");
    sandbox.script("tidy", r#"exec clang-tidy-19 --quiet=true "$2" "$3" "$4""#);
    assert_eq!(check(), "0 unchanged");
    assert_eq!(unchanged(&sandbox.ok("build -p tidy --fresh")), "0 unchanged");
    sandbox.ok("clean");
    assert_eq!(check(), "3 unchanged");
}

#[test]
#[ignore = "needs clang-tidy"]
fn results_and_their_findings_travel_through_the_remote() {
    let sandbox = project("", "").env("XTASK_REMOTE", "../remote");
    sandbox.write("app/alone.c", BRACELESS).fails("build -p tidy --push");
    sandbox.sh("rm -r build ../cache");
    let run = sandbox.fails("build -p tidy").says("alone.c:1:");
    assert_eq!(unchanged(&run), "3 unchanged");
    assert_eq!(sandbox.json("cache list").to_string().matches(r#""kind":"tidy""#).count(), 1);
}

#[test]
#[ignore = "needs clang-tidy"]
fn without_the_observer_every_source_is_checked_each_time() {
    let sandbox = project("", "").env("XTASK_OBSERVE", "off");
    sandbox.ok("build -p tidy");
    sandbox.append("app/shared.h", BRACELESS);
    assert_eq!(unchanged(&sandbox.fails("build -p tidy")), "0 unchanged");
}

#[test]
#[ignore = "needs clang-tidy"]
fn flags_and_precompiled_headers_that_only_gcc_knows_are_no_findings() {
    let body =
        "target_compile_options(library PRIVATE -Werror -Wlogical-op -fno-tree-loop-im -fanalyzer)
        target_precompile_headers(library PRIVATE <stdio.h>)";
    let sandbox = project("", body);
    sandbox.write("app/alone.c", "FILE *from_the_precompiled_header;\n").ok("build -p gcc+tidy");
}

#[test]
#[ignore = "needs clang-tidy"]
fn dependencies_and_generated_excluded_and_unbuilt_sources_are_left_out() {
    let body = r"
        configure_file(braceless.in generated.c)
        target_sources(library PRIVATE ${CMAKE_BINARY_DIR}/generated.c vendor/theirs.c)
        add_library(unbuilt EXCLUDE_FROM_ALL unbuilt.c)
        find_path(DEP dep.h REQUIRED)
        target_include_directories(library PRIVATE ${DEP})";
    let settings = "needs = ['dep']\ntidy.exclude = ['^vendor/']\n[dependency.dep]\npath = 'dep'";
    let sandbox = project(settings, body);
    for file in ["app/braceless.in", "app/vendor/theirs.c", "app/unbuilt.c"] {
        sandbox.write(file, BRACELESS);
    }
    sandbox.library("dep", "", "0").write("dep/dep.h", BRACELESS);
    sandbox.write("app/alone.c", "#include <dep.h>\n");
    assert_snapshot!(sandbox.ok("build -p tidy").status("Checked"), @"
    Checked app: 3 sources with clang-tidy, 0 unchanged
    ");
}

#[test]
#[ignore = "needs clang-tidy"]
fn a_run_that_could_check_nothing_fails() {
    let sandbox = project(
        "[preset.none]\ntidy.exclude = ['.']\n[preset.unity]\noptions.CMAKE_UNITY_BUILD = true",
        "",
    );
    assert_snapshot!(sandbox.fails("build -p tidy+none").messages(), @"
    error: clang-tidy has no source of app to check
     |
     = help: it checks the project's own C and C++ sources, unless nvcc or hipcc compiles them
        or `tidy.exclude` matches them
    ");
    assert_snapshot!(sandbox.refuses("build -p tidy+unity").messages(), @"
    error: clang-tidy can't see the sources of a unity build of app
     |
     = help: turn UNITY_BUILD off in this variant
    ");
    for configuration in ["Checks: [", "Checks: '-*'"] {
        let run = sandbox.write(".clang-tidy", configuration).fails("build -p tidy");
        assert!(run.messages().contains("error: clang-tidy couldn't check "), "{run}");
    }
}

#[test]
#[ignore = "needs clang-tidy"]
fn a_source_in_another_language_is_named_as_left_out() {
    let sandbox =
        project("", "enable_language(Fortran)\ntarget_sources(library PRIVATE other.f90)");
    sandbox.write("app/other.f90", "subroutine other\nend subroutine\n");
    assert_snapshot!(sandbox.ok("build -p tidy").status("Note"), @"
    Note clang-tidy leaves out 1 source of app, for a GPU or not in C or C++
    ");
}

#[test]
#[ignore = "needs clang-tidy and clang"]
fn a_precompiled_header_hides_no_finding() {
    let sandbox = project("", "target_precompile_headers(library PRIVATE early.h)");
    sandbox.write("app/early.h", BRACELESS);
    for compiler in ["gcc", "clang"] {
        sandbox.fails(&format!("build -p {compiler}+tidy")).says("early.h:1:");
    }
}
