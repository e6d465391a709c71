//! Input as people really save and type it gives what the clean form gives.

use crate::support::{Sandbox, fixtures::*};

#[test]
fn marks_line_ends_case_and_spellings_of_an_architecture_make_no_difference() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep();
    let plan = |build_type: &str, arch: &str, save: fn(String) -> String| {
        let text = format!(
            "{APP_AND_DEP}[preset.default]\nbuild-type = '{build_type}'\ncuda.archs = [{arch}]\noptions.TEXT = '''\na\nb'''\n"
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
    sandbox.manifest("vars.kokkos = 4.10").refuses("list").says("put it in quotes: \"4.10\"");
}

#[test]
fn a_tilde_spaces_accents_a_subfolder_and_a_link_lead_to_the_same_build() {
    let sandbox = Sandbox::named("Données de l'été");
    let sandbox = sandbox.env("HOME", &sandbox.root).env("XTASK_CACHE_DIR", "~/le cache");
    sandbox.app_and_dep().manifest(&APP_AND_DEP.replace("path = 'dep'", "path = '~/dep'"));
    sandbox.ok("build --html '~/le résultat.html'").outcome("dep", "built");
    std::os::unix::fs::symlink(&sandbox.root, sandbox.top.join("link")).unwrap();
    sandbox
        .at(sandbox.top.join("link/app"))
        .ok("build")
        .outcome("dep", "cached")
        .never_says("Configuring");
    assert!(sandbox.exists("le résultat.html") && sandbox.exists("le cache/v1/entries"));
}

#[test]
fn a_manifest_in_another_case_or_missing_is_named_and_off_is_off_in_any_case() {
    let sandbox = Sandbox::new();
    sandbox
        .bare(".", "")
        .write("Xtask.toml", "")
        .refuses("build")
        .says("Xtask.toml isn't taken for the manifest");
    sandbox.refuses("init --manifest new.toml").says("with no `--manifest`");
    sandbox.sh("rm Xtask.toml");
    sandbox.env("XTASK_REMOTE", "OFF").refuses("cache push").says("there is no remote");
}
