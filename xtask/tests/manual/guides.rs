//! The guides, followed word for word. What follows a code block's opening fence says what to do:
//!
//! - `sh` is run, and must succeed. `sh fails` must fail. `console` can't be run here.
//! - `title="FILE"` is saved under that name, or with `append` added to it.
//! - `text` shows output. Each line must be in that of the last commands, with `…` for any text.

use crate::support::{REPOSITORY, Sandbox, XTASK, tools};
use camino::Utf8Path;

const END_OF_BLOCK: &str = "-- end of block --";

#[track_caller]
fn follow(sandbox: &Sandbox, guide: &str) {
    let page = sandbox.read(format!("{REPOSITORY}/docs/guides/{guide}.md"));
    let mut script = String::from("exec 2>&1\n");
    let mut expected: Vec<&str> = Vec::new();
    for block in page.split("```").skip(1).step_by(2) {
        let (marks, body) = block.split_once('\n').unwrap();
        match (marks, marks.split('"').nth(1)) {
            ("sh", _) => script += body,
            ("sh fails", _) => script += &format!("if {body}then exit 1; fi\n"),
            ("text", _) => *expected.last_mut().unwrap() = body,
            ("console", _) => {}
            (_, Some(file)) => {
                let redirection = if marks.ends_with(" append") { ">>" } else { ">" };
                script += &format!("cat {redirection}{file} <<'END'\n{body}END\n");
            }
            _ => panic!("a block of {guide} is marked `{marks}`"),
        }
        if marks.starts_with("sh") {
            script += &format!("echo '{END_OF_BLOCK}'\n");
            expected.push("");
        }
    }

    let output = sandbox.path_first(Utf8Path::new(XTASK).parent().unwrap()).sh(&script);
    assert_eq!(output.matches(END_OF_BLOCK).count(), expected.len());
    for (printed, lines) in output.split(END_OF_BLOCK).zip(expected) {
        for line in lines.lines() {
            let pattern = regex_lite::escape(line.trim()).replace('…', ".*");
            let is_printed = regex_lite::Regex::new(&pattern).unwrap().is_match(printed);
            assert!(is_printed, "`{line}` is missing from:\n{printed}");
        }
    }
}

/// Makes git take the guides' libraries from repositories here, which hold their real sources.
fn with_local_upstreams() -> Sandbox {
    let sandbox = Sandbox::new();
    let top = &sandbox.top;
    let libraries = [
        ("kokkos/kokkos", "kokkos.sh 4.5.01", "*/kokkos", "4.5.01"),
        ("google/googletest", "googletest.sh", "*", "release-1.12.1"),
    ];
    for (name, fetch, inside, tag) in libraries {
        let repository = top.join(format!("upstream/{name}.git"));
        sandbox.at(top).sh(&format!(
            "{REPOSITORY}/scripts/fetch/{fetch} \"$PWD/archive\"
             mkdir -p unpacked {} && tar -xf archive --no-same-owner -C unpacked
             mv unpacked/{inside} {repository} && rm -r archive unpacked",
            repository.parent().unwrap()
        ));
        sandbox.commit(repository.as_str());
        sandbox.at(&repository).sh(&format!("git tag {tag}"));
    }
    let settings = format!("[url \"file://{top}/upstream/\"]\ninsteadOf = https://github.com/\n");
    sandbox.write("../gitconfig", settings).env("GIT_CONFIG_GLOBAL", top.join("gitconfig"))
}

#[test]
fn a_first_project() {
    follow(&Sandbox::new(), "first-project");
}

#[test]
fn the_daily_loop() {
    follow(&Sandbox::new(), "daily-loop");
}

#[test]
fn fast_ci_with_reuse() {
    follow(&Sandbox::new(), "fast-ci");
}

#[test]
#[ignore = "fetches and builds Kokkos"]
fn adding_kokkos_and_porting_a_ci_script() {
    let sandbox = with_local_upstreams();
    follow(&sandbox, "dependencies");
    follow(&sandbox, "porting-ci");
}

#[test]
#[ignore = "needs CUDA"]
fn gpus_and_clusters() {
    follow(&Sandbox::new().path_first(tools::prefix("cuda-12").join("bin")), "gpus-and-clusters");
}

#[test]
#[ignore = "needs Python's headers"]
fn the_cookbooks_recipe_finds_a_bug_in_a_python_module_and_passes_without_it() {
    let sandbox = Sandbox::new();
    let page = sandbox.read(format!("{REPOSITORY}/docs/cookbook.md"));
    let recipe = page.rsplit("```toml\n").next().unwrap().split("```").next().unwrap();
    let lists = r#"cmake_minimum_required(VERSION 3.22)
        project(module CXX)
        find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
        Python_add_library(lookup MODULE lookup.cpp)
        enable_testing()
        foreach(index 1 2)
          add_test(NAME item-${index} COMMAND Python::Interpreter -c "import lookup; lookup.at(${index})")
        endforeach()"#;
    let source = r#"#include <Python.h>
        #include <vector>
        static PyObject *at(PyObject *, PyObject *index) {
          try { throw 1; } catch (int) {}
          return PyLong_FromLong(std::vector<int>(2)[PyLong_AsLong(index)]);
        }
        static PyMethodDef methods[] = {{"at", at, METH_O, ""}, {}};
        static PyModuleDef module = {PyModuleDef_HEAD_INIT, "lookup", "", -1, methods};
        PyMODINIT_FUNC PyInit_lookup() { return PyModule_Create(&module); }"#;
    sandbox.manifest(recipe).write("CMakeLists.txt", lists).write("lookup.cpp", source);
    let run =
        sandbox.fails("build --preset asan-python+debug -D Python_EXECUTABLE=/usr/bin/python3");
    assert_eq!(
        (run.tests("passed"), run.tests("failed")),
        (vec!["item-1".into()], vec!["item-2".into()])
    );
    run.says("heap-buffer-overflow");
}
