//! clangd, the schema and completions.

use crate::support::{REPOSITORY, Sandbox, XTASK, fixtures::*, tools};

fn two_projects() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.app_and_dep().manifest(&format!(
        "{APP}needs = ['dep']\n[project.dep]\npath = 'dep'\n[preset.p]\nflags.c = ['-DNEEDED']"
    ));
    sandbox.append("app/main.c", "#ifndef NEEDED\nint broken = ;\n#endif");
    sandbox
}

#[test]
fn the_last_variants_compile_commands_lie_where_clangd_looks_even_after_a_failed_build() {
    let sandbox = two_projects();
    sandbox.commit(".");
    sandbox.fails("build");
    let commands = || sandbox.read("build/compile_commands.json");
    assert!(
        commands().contains("dep.c")
            && commands().contains("main.c")
            && !commands().contains("-DNEEDED")
    );
    sandbox.ok("build -p p --only dep");
    assert!(commands().contains("-DNEEDED"));
    assert_eq!(sandbox.sh("git status --short"), "");
    sandbox.ok("clean");
    sandbox.sh("test ! -L build/compile_commands.json");
    sandbox.write("build/compile_commands.json", "mine").ok("build -p p");
    assert_eq!(commands(), "mine");
}

#[test]
#[ignore = "needs clangd"]
fn clangd_finds_them() {
    let (sandbox, check) = (two_projects(), "clangd-19 --check=app/main.c --tweaks= 2>&1");
    sandbox.sh(&format!("! {check}"));
    sandbox.ok("build -p p");
    assert!(sandbox.sh(check).contains("0 errors"));
}

#[test]
fn the_published_schema_is_the_vocabularys() {
    let repository = Sandbox::new().at(REPOSITORY);
    assert!(
        repository.ok("schema").stdout == repository.read("docs/xtask.schema.json"),
        "run `cargo xtask schema >docs/xtask.schema.json`"
    );
}

#[test]
#[ignore = "needs check-jsonschema"]
fn the_schema_takes_every_manifest_of_this_repository_and_refuses_mistakes() {
    let (sandbox, check) = (
        Sandbox::new(),
        format!(
            "{}/bin/check-jsonschema --schemafile {REPOSITORY}/docs/xtask.schema.json",
            tools::prefix("linters")
        ),
    );
    sandbox.write(
        "loose.toml",
        "[preset.p]\n\
         sanitizers = ['Address', '${vars.s}']\n\
         cxx-standard = 17\n\
         cuda.archs = [8.0]\n\
         container.gpus = true",
    );
    sandbox.at(REPOSITORY).sh(&format!(
        "{check} xtask.toml presets/*.toml toolchains/*.toml examples/*/*.toml {}/loose.toml",
        sandbox.root
    ));
    for mistake in [
        "[preset.p]\nflag.c = []",
        "[project.p]\nneeds = 'a'",
        "[preset.p]\nsanitizers = ['adress']",
        "[project.p]\nsteps = [{ run = ['a'] }]",
    ] {
        assert!(
            sandbox
                .manifest(mistake)
                .sh(&format!("! {check} xtask.toml"))
                .contains("Schema validation errors"),
            "{mistake}"
        );
    }
}

/// Returns what Bash offers at the end of the line.
fn completions(sandbox: &Sandbox, line: &str) -> String {
    sandbox.write("../complete.bash", sandbox.ok("completions bash").stdout);
    let script = r#"
        source ../complete.bash
        COMP_LINE=$1 COMP_POINT=${#1}
        read -ra COMP_WORDS <<<"$1"
        [[ $1 != *' ' ]] || COMP_WORDS+=('')
        COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _xtask xtask "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        echo "${COMPREPLY[@]}""#;
    let sandbox = sandbox.path_first(camino::Utf8Path::new(XTASK).parent().unwrap());
    sandbox.write("../ask.bash", script).sh(&format!("bash ../ask.bash '{line}'"))
}

#[test]
fn bash_completes_commands_and_flags() {
    let sandbox = Sandbox::new();
    assert_eq!(completions(&sandbox, "xtask s"), "show schema");
    assert_eq!(completions(&sandbox, "xtask build --ke"), "--keep-going");
    assert_eq!(completions(&sandbox, "xtask build --until c"), "configure");
}

#[test]
fn bash_completes_the_projects_own_names() {
    let body = r#"
        add_custom_target(docs)
        add_test(NAME solver COMMAND true)
        add_test(NAME "solver in 3d" COMMAND true)"#;
    let sandbox = Sandbox::bare_project("[preset.nightly]\n[matrix.all]\ninclude = ['asan']", body);
    sandbox.ok("build -p nightly --until configure");
    let offered = |line| completions(&sandbox, line);
    assert_eq!(offered("xtask build -p gcc+ni"), "gcc+nightly");
    assert_eq!(offered("xtask build --matrix "), "all");
    assert_eq!(offered("xtask build --only a"), "app");
    assert_eq!(offered("xtask build -p nightly --target "), "docs");
    assert_eq!(offered("xtask test -p nightly --debug sol"), r"solver solver\ in\ 3d");
    assert_eq!(offered("xtask test sol"), "");
    assert_eq!(offered("xtask test -p nightly --on s"), "slurm");
}

#[test]
fn the_completions_for_zsh_start_as_compinit_requires() {
    let script = Sandbox::new().ok("completions zsh").stdout;
    assert_eq!(script.lines().next(), Some("#compdef xtask"));
}
