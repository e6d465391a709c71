//! Input as people really save and type it gives what the clean form gives.

use crate::support::{Sandbox, fixtures::*};
use insta::assert_snapshot;

#[test]
fn marks_line_ends_case_and_spellings_of_an_architecture_make_no_difference() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep();
    let plan = |build_type: &str, arch: &str, save: fn(String) -> String| {
        let text = format!(
            "{APP_AND_DEP}[preset.default]\n\
             build-type = '{build_type}'\n\
             cuda.archs = [{arch}]\n\
             options.TEXT = '''\n\
             a\n\
             b'''\n"
        );
        sandbox.manifest(&save(text)).ok("plan").stdout
    };
    let clean = plan("Release", "'80'", |text| text);
    assert!(clean.contains("CMAKE_CUDA_ARCHITECTURES=80 "));
    for arch in ["80", "8.0", "'8.0'", "'sm_80'", "'SM_80'"] {
        assert_eq!(
            plan("release", arch, |text| format!("\u{feff}{}", text.replace('\n', "\r\n"))),
            clean,
            "{arch}"
        );
    }
}

#[test]
fn a_version_that_toml_would_read_as_another_number_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().manifest("vars.kokkos = 4.10");
    assert_snapshot!(sandbox.refuses("list").messages(), @r#"
    error: `vars.kokkos` takes text, but TOML reads 4.10 as a float
     --> xtask.toml:1:15
      |
    1 | vars.kokkos = 4.10
      |               ^^^^
      |
      = help: a number such as 4.10 equals 4.1; put it in quotes: "4.10"
    "#);
}

#[test]
fn a_tilde_spaces_accents_a_subfolder_and_a_link_lead_to_the_same_build() {
    let sandbox = Sandbox::named("Données de l'été");
    let sandbox = sandbox.env("HOME", &sandbox.root).env("XTASK_CACHE_DIR", "~/le cache");
    sandbox.app_and_dep().manifest(&APP_AND_DEP.replace("path = 'dep'", "path = '~/dep'"));
    sandbox.ok("build --html '~/le résultat.html'").outcome("dep", "built");
    std::os::unix::fs::symlink(&sandbox.root, sandbox.top.join("link")).unwrap();
    let run = sandbox.at(sandbox.top.join("link/app")).ok("build").outcome("dep", "cached");
    run.skips_configure("app");
    assert!(sandbox.exists("le résultat.html") && sandbox.exists("le cache/v1/entries"));
}

#[test]
fn a_manifest_in_another_case_is_named() {
    let sandbox = Sandbox::new();
    sandbox.bare(".", "").write("Xtask.toml", "");
    assert_snapshot!(sandbox.refuses("build").messages(), @"
    error: [TMP]/checkout/Xtask.toml isn't taken for the manifest
     |
     = help: make it a file named xtask.toml, in lower case
    ");
}

#[test]
fn init_refuses_the_path_of_a_missing_manifest() {
    let sandbox = Sandbox::new();
    assert_snapshot!(sandbox.bare(".", "").refuses("init --manifest new.toml").messages(), @"
    error: failed to open file `[TMP]/checkout/new.toml`: No such file or directory (os error
        [CODE])
     |
     = help: check its name; to write a first one, run `xtask init` in the project, with no
        `--manifest`
    ");
}

#[test]
fn off_is_off_in_any_case() {
    let sandbox = Sandbox::new().env("XTASK_REMOTE", "OFF");
    assert_snapshot!(sandbox.bare(".", "").refuses("cache push").messages(), @"
    error: there is no remote to push to
     |
     = help: set XTASK_REMOTE, or `cache.remote`
    ");
}
