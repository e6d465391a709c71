//! Each mistake gets its file, line, cause and cure, and exit code 2 before anything is built.

use crate::support::{Sandbox, fixtures::*};
use insta::assert_snapshot;

/// Each row holds lines for the end of a good manifest, and arguments for `build`.
const MISTAKES: &[(&str, &str)] = &[
    ("optoins.A = 1", ""),
    ("[preset.p]\nsanitisers = ['address']", ""),
    ("[preset.p]\nsanitizers = ['adress']", ""),
    ("[preset.p]\nflags.cxx = 3", ""),
    ("[preset.p]\ninherits = ['assan']", ""),
    ("[preset.p]\nfor.dpe.options.A = 1", ""),
    ("[preset.p]\ninherits = ['q']\n[preset.q]\ninherits = ['p']", "--preset p"),
    ("", "--preset asna"),
    ("", "--preset nothing=1"),
    ("", "--only ap"),
    ("", "--preset asan+tsan"),
    ("", "--preset kokkos-openmp"),
    ("needs = ['dpe']", ""),
    ("needs = ['other']\n[dependency.other]\npath = 'dep'\nneeds = ['dep']", ""),
    ("needs = ['app']", ""),
    ("[project.more]\npath = 'apq'", ""),
    ("[project.more]\npath = '.'", ""),
    ("[project.'../up']\npath = 'app'", ""),
    ("[project.install]\npath = 'app'", ""),
    ("toolchain = 'mine'\n[toolchain.mine]\ncxx = 'g++-404'", ""),
    ("requires.programs = ['no-such-program']", ""),
    ("options.CMAKE_CXX_FLAGS = '-O1'", ""),
    ("options.A = '${vars.typo}'", ""),
    ("options.A = '${HOME}'", ""),
    ("timeout.build = 10", ""),
    ("[preset.p]\nreset = ['for.projects.flags.cxx']", ""),
    ("jobs\u{a0}= 1", ""),
    ("commands = [['make']]", ""),
    ("build-type = 'Relase'", ""),
    ("git = 'https://example.org/dep.git'", ""),
    ("patches = ['missing.patch']", ""),
    ("[vars]\nkokkos = 4.10", ""),
    ("options.A = “curly”", ""),
    ("[matrix.m]\naxes = [['gcc', 'clagn']]", "--matrix m"),
    ("[matrix.m]\naxes = []", "--matrix m"),
];

#[test]
fn mistakes_are_refused_with_their_place_cause_and_cure() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep();
    let mut transcript = String::new();
    for (lines, arguments) in MISTAKES {
        let command = format!("build {arguments}");
        sandbox.manifest(&format!("{APP_AND_DEP}{lines}\n"));
        let run = sandbox.refuses(&command);
        assert!(run.messages().contains("help: "), "no cure is named by {run}");
        assert!(sandbox.entries().is_empty(), "{run}");
        assert!(!sandbox.exists("build"), "{run}");
        let stderr = run.stderr.replace(sandbox.root.as_str(), "ROOT");
        transcript += &format!("$ xtask {}\n{stderr}\n", command.trim());
    }
    assert_snapshot!(transcript);
}

#[test]
fn an_old_cmake_is_a_missing_prerequisite() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().script("../bin/cmake", "echo cmake version 3.16.3");
    let run = sandbox.path_first(sandbox.top.join("bin")).refuses("build");
    assert_snapshot!(run.messages(), @"
    error: CMake 3.16.3 is too old
     |
     = help: install 3.22 or later, for example with `pip install cmake`
    ");
}

#[test]
fn a_missing_cmake_is_a_missing_prerequisite() {
    let sandbox = Sandbox::new();
    let run = sandbox.bare_app_and_dep().with_only_programs(&["sh", "cc", "make"]).refuses("build");
    assert_snapshot!(run.messages(), @"
    error: cmake wasn't found
     |
     = help: install CMake 3.22 or later, and put it on PATH
    ");
}

#[test]
fn a_manifest_as_people_save_it_means_the_same() {
    let sandbox = Sandbox::new().env("HOME", "/");
    let text = format!("{APP_AND_DEP}build-type = 'Release'\n");
    let clean = sandbox.bare_app_and_dep().manifest(&text).ok("plan").stdout;
    let saved = text
        .replace("Release", "release")
        .replace("'app'", &format!("'~{}/app/'", sandbox.root))
        .replace('\n', "\r\n");
    assert_eq!(sandbox.manifest(&format!("\u{feff}{saved}")).ok("plan").stdout, clean);
}
