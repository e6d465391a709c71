//! clangd, the schema and completions.

use crate::support::{REPOSITORY, Sandbox, fixtures::*, tools};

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

#[test]
fn bash_completes_commands_and_flags() {
    let sandbox = Sandbox::new();
    sandbox.write("complete.bash", sandbox.ok("completions bash").stdout);
    let complete = |words: &[&str]| {
        let (line, last, before) =
            (words.join(" "), words[words.len() - 1], words[words.len() - 2]);
        sandbox.sh(&format!(
            "bash -c 'source complete.bash; COMP_WORDS=({line}); COMP_CWORD={}; \
             _xtask xtask {last} {before}; echo ${{COMPREPLY[@]}}'",
            words.len() - 1
        ))
    };
    assert_eq!(complete(&["xtask", "s"]), "show schema");
    assert_eq!(complete(&["xtask", "build", "--ke"]), "--keep-going");
    assert_eq!(complete(&["xtask", "build", "--until", "c"]), "configure");
}

#[test]
fn the_completions_for_zsh_start_as_compinit_requires() {
    let script = Sandbox::new().ok("completions zsh").stdout;
    assert_eq!(script.lines().next(), Some("#compdef xtask"));
}
