//! The rules that CMake has written for Ninja or Make.
//!
//! These are what the build tool itself goes by, with every relative path and generator expression
//! resolved. So they are a surer guide to a build than the CMake code that they came from.

mod graph;
mod make;
mod ninja;
mod rule;

pub use graph::{BuildGraph, RuleIds};
pub use rule::BuildRule;

use camino::{Utf8Path, Utf8PathBuf};

/// Returns the rules with commands that building these targets may run. Only a multi-config
/// generator is given a `config`.
pub fn read(build: &Utf8Path, config: Option<&str>, targets: &[String]) -> Vec<BuildRule> {
    match BuildGraph::read(build, config) {
        Some(graph) => {
            let reached = graph.reached_by(targets);
            graph.into_rules(&reached)
        }
        None => compiles_by_depfiles(build),
    }
}

/// Says whether the folder has rules that we can read before they have run.
pub fn is_written_down(build: &Utf8Path) -> bool {
    ["build.ninja", "CMakeFiles/Makefile2"].iter().any(|file| build.join(file).exists())
}

/// We can't read Xcode's rules, but it leaves a depfile beside each object.
fn compiles_by_depfiles(build: &Utf8Path) -> Vec<BuildRule> {
    let depfiles = crate::files::walk(build, |_| true).filter(|file| file.extension() == Some("d"));
    let rule = |depfile: Utf8PathBuf| BuildRule {
        outputs: vec![depfile.with_extension("o")],
        depfile: Some(depfile),
        ..BuildRule::default()
    };
    depfiles.map(rule).collect()
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    fn rules_in(files: &[(&str, &str)], target: &str) -> String {
        let folder = tempfile::tempdir().unwrap();
        let build = camino::Utf8Path::from_path(folder.path()).unwrap();
        for (name, text) in files {
            crate::files::write_atomically(&build.join(name), text).unwrap();
        }
        let mut text = String::new();
        for rule in super::read(build, None, &[target.into()]) {
            text += &format!("{:?} <- {:?}: {:?}\n", rule.outputs, rule.inputs, rule.recipe);
        }
        text.replace(&format!("{build}/"), "")
    }

    #[test]
    fn ninjas_rules_are_those_that_the_target_reaches() {
        let file = "include more.ninja\n\
            build a$ b.h | ${cmake_ninja_workdir}a$ b.h: CUSTOM_COMMAND /c$:d $\n  /e\n  \
              COMMAND = echo $$x\n  DESC = Generating\n\
            build spare: LINK\n\
            build all: phony t\n";
        let more = "build t: LINK t.o | /lib.a || a$ b.h\n  FLAGS = -s\n";
        assert_snapshot!(rules_in(&[("build.ninja", file), ("more.ninja", more)], "all"), @r#"
        ["t"] <- ["t.o", "/lib.a"]: "LINK\n-s"
        ["a b.h"] <- ["/c:d", "/e"]: "CUSTOM_COMMAND\necho $x"
        "#);
    }

    #[test]
    fn makes_rules_are_those_that_the_target_reaches() {
        let top = "all: t.dir/all\nt.dir/all:\n\t$(MAKE) t\nspare.dir/all:\n\t$(MAKE) spare\n\
            t.dir/rule: check\nt : t.dir/rule\n";
        let own = "X = a: b\na\\ b.h: /c$$d\n\t@$(CMAKE_COMMAND) -E cmake_echo_color x\n\
            \techo $$x\n\
            t : t.o\nt : /lib.a\n\tlink\nt.i: force\n\tcc -E\n\
            t.dir/build: t\nt.dir/depend: a\\ b.h\n";
        let files = [
            ("CMakeFiles/Makefile2", top),
            ("t.dir/build.make", own),
            ("spare.dir/build.make", "spare:\n\tlink\nspare.dir/build: spare\n"),
        ];
        assert_snapshot!(rules_in(&files, "all"), @r#"
        ["a b.h"] <- ["/c$d"]: "echo $x\n"
        ["t"] <- ["t.o", "/lib.a"]: "link\n"
        "#);
        assert_eq!(rules_in(&files, "t"), rules_in(&files, "all"));
    }
}
