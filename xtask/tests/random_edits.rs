//! Random edits, after each of which an incremental build must give what one from scratch gives.
//!
//! A run first edits every input by itself, in a shuffled order. It then edits one or two inputs
//! at a time until it has made XTASK_TEST_STEPS steps. XTASK_TEST_SEED chooses the sequence.
//!
//! To add a kind of input, add a row to `INPUTS`. Its value must show in what the app installs or
//! prints, and the test fails if it doesn't.

use crate::support::{Sandbox, knob};
use camino::Utf8PathBuf;
use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    time::Duration,
};

/// Something that the result of a build depends on.
struct Input {
    name: &'static str,
    /// Its values are the numbers below this one, and it starts at 0.
    value_count: usize,
    /// Adds the input, at the given value, to a setup.
    apply: fn(&mut Setup, usize),
    /// Some inputs have an effect only while another input has a certain value.
    precondition: Option<(&'static str, usize)>,
}

const fn input(name: &'static str, value_count: usize, apply: fn(&mut Setup, usize)) -> Input {
    Input { name, value_count, apply, precondition: None }
}

impl Input {
    const fn only_while(self, other: &'static str, value: usize) -> Self {
        Self { precondition: Some((other, value)), ..self }
    }
}

/// While this input is 1, the app doesn't compile. The next step repairs it.
const SYNTAX_ERROR: &str = "syntax error";

const INPUTS: &[Input] = &[
    input("dep source", 3, |setup, value| {
        setup.add("dep/dep.c", format!("int dep(void) {{ show(); return {value}; }}"));
    }),
    input("app source", 3, |setup, value| {
        setup.add("app/main.c", format!("int own(void) {{ return {value}; }}"));
    }),
    input("app header", 3, |setup, value| {
        setup.add("app/own.h", format!("#define OWN {value}"));
    }),
    input("dep's outside header", 3, |setup, value| {
        setup.add("../include/for_dep.h", format!("#define OUTSIDE {value}"));
    }),
    input("app's outside header", 3, |setup, value| {
        setup.add("../include/for_app.h", format!("#define OUTSIDE {value}"));
    }),
    input("outside library", 3, |setup, value| {
        let library = fs::read(setup.top.join(format!("lib/{value}.a"))).unwrap();
        setup.files.insert("../lib/liboutside.a", library);
    }),
    input("dep option", 3, |setup, value| {
        if value > 0 {
            setup.add("xtask.toml", format!("dependency.dep.options.OPTION = {value}"));
        }
    }),
    input("app option", 3, |setup, value| {
        if value > 0 {
            setup.add("xtask.toml", format!("project.app.options.OPTION = {value}"));
        }
    }),
    input("option default", 2, |setup, value| {
        setup.add("app/CMakeLists.txt", format!(r#"set(OPTION default{value} CACHE STRING "")"#));
        setup.add("app/CMakeLists.txt", "target_compile_definitions(app PRIVATE OPTION=${OPTION})");
    })
    .only_while("app option", 0),
    input("flags", 3, |setup, value| {
        let flag = ["", ", '-DFLAG=1'", ", '-DFLAG=2'"][value];
        let line = format!("preset.p.flags.c = ['-isystem', '{}/include'{flag}]", setup.top);
        setup.add("xtask.toml", line);
    }),
    input("CFLAGS", 3, |setup, value| {
        setup.env.insert("CFLAGS", ["", "-DINHERITED=1", "-DINHERITED=2"][value].into());
    }),
    input("CPATH", 2, |setup, value| {
        setup.env.insert("CPATH", format!("{}/path{value}", setup.top));
    }),
    input("compiler", 3, |setup, value| {
        let front = setup.top.join("front-cc");
        setup.env.insert("CC", ["gcc", "gcc -DCOMPILER=argument", front.as_str()][value].into());
    }),
    input("compiler behind a script", 2, |setup, value| {
        setup.scripts.insert("../hidden-cc", format!(r#"exec gcc -DCOMPILER=hidden{value} "$@""#));
    })
    .only_while("compiler", 2),
    input("build type", 2, |setup, value| {
        let build_type = ["Debug", "Release"][value];
        setup.add("xtask.toml", format!("preset.p.build-type = '{build_type}'"));
    }),
    input("generator", 2, |setup, value| {
        let generator = ["Ninja", "Unix Makefiles"][value];
        setup.add("xtask.toml", format!("project.app.generator = '{generator}'"));
    }),
    input("installed file", 3, |setup, value| {
        let rules = [
            "",
            "install(FILES own.h DESTINATION share)",
            "install(FILES main.c DESTINATION share RENAME own.h)",
        ];
        setup.add("app/CMakeLists.txt", rules[value]);
    }),
    input("globbed source", 2, |setup, value| {
        if value == 1 {
            setup.add("app/more.c", GLOBBED_SOURCE);
        }
    }),
    input(SYNTAX_ERROR, 2, |setup, value| {
        if value == 1 {
            setup.add("app/main.c", "int broken = ;");
        }
    }),
];

/// It has no tables, so that an input can add a line for any key.
const MANIFEST: &str = "
default-preset = 'p'
project.app.path = 'app'
project.app.needs = ['dep']
dependency.dep.path = 'dep'";

const DEP_OPTION: &str = r#"
set(OPTION none CACHE STRING "")
add_compile_definitions(OPTION=${OPTION})"#;

const APP_LISTS: &str = r#"
cmake_minimum_required(VERSION 3.22)
project(app C)
enable_testing()
find_package(dep REQUIRED)
file(GLOB sources *.c)
add_executable(app ${sources})
target_link_libraries(app dep @TOP@/lib/liboutside.a)
string(MAKE_C_IDENTIFIER "${CMAKE_GENERATOR}" generator)
target_compile_definitions(app PRIVATE GENERATOR=${generator})
install(TARGETS app)
add_test(NAME app COMMAND app)"#;

/// Both packages print the macros that they were compiled with.
const SHOW_MACROS: &str = r#"
#include <stdio.h>
#include <by_path.h>
#define TEXT(x) #x
#define SHOW(x) printf(#x "=%s ", TEXT(x))
static void show(void) {
  SHOW(OUTSIDE); SHOW(OWN); SHOW(OPTION); SHOW(FLAG); SHOW(INHERITED);
  SHOW(BY_PATH); SHOW(COMPILER); SHOW(NDEBUG); SHOW(GENERATOR);
}"#;

const APP_INCLUDES: &str = r#"
#include <dep.h>
#include <for_app.h>
#include "own.h""#;

const APP_MAIN: &str = r#"
int outside(void), own(void);
int main(void) { show(); printf("%d %d %d\n", dep(), outside(), own()); }"#;

const GLOBBED_SOURCE: &str = r#"
#include <stdio.h>
__attribute__((constructor)) static void more(void) { puts("more"); }"#;

/// The files and variables that one value for each input amounts to.
struct Setup {
    top: Utf8PathBuf,
    files: BTreeMap<&'static str, Vec<u8>>,
    scripts: BTreeMap<&'static str, String>,
    env: BTreeMap<&'static str, String>,
}

impl Setup {
    fn new(top: Utf8PathBuf, values: &BTreeMap<&str, usize>) -> Self {
        let mut setup =
            Self { top, files: BTreeMap::new(), scripts: BTreeMap::new(), env: BTreeMap::new() };
        setup.add("xtask.toml", MANIFEST);
        setup.add("dep/dep.c", "#include <for_dep.h>");
        setup.add("dep/dep.c", SHOW_MACROS);
        setup.add("app/CMakeLists.txt", APP_LISTS.replace("@TOP@", setup.top.as_str()));
        setup.add("app/main.c", [APP_INCLUDES, SHOW_MACROS, APP_MAIN].concat());
        for input in INPUTS {
            (input.apply)(&mut setup, values[input.name]);
        }
        setup
    }

    /// Adds lines to the end of a file.
    fn add(&mut self, path: &'static str, text: impl AsRef<str>) {
        let file = self.files.entry(path).or_default();
        file.extend(text.as_ref().bytes());
        file.push(b'\n');
    }
}

/// Writes what no edit changes.
fn write_fixed_files(sandbox: &Sandbox) {
    sandbox.library("dep", DEP_OPTION, "0");
    sandbox.script("../front-cc", r#"exec "$(dirname "$0")/hidden-cc" "$@""#);
    for value in 0..3 {
        sandbox.write(&format!("../path{value}/by_path.h"), format!("#define BY_PATH {value}\n"));
        sandbox.write("../lib/outside.c", format!("int outside(void) {{ return {value}; }}"));
        sandbox.sh(&format!("cd ../lib && cc -c outside.c && ar rcs {value}.a outside.o"));
    }
}

#[derive(Debug, PartialEq)]
enum Outcome {
    /// It holds the exit code.
    Failed(i32),
    /// It holds what is installed and what the app prints.
    Built(String),
}

fn build(sandbox: &Sandbox) -> Outcome {
    let run = sandbox.run("build");
    if run.code != 0 {
        return Outcome::Failed(run.code);
    }
    let describe = "find . -type f | sort; cat share/own.h 2>/dev/null || true; bin/app";
    Outcome::Built(sandbox.at(run.prefix("app")).sh(describe))
}

fn build_from_scratch(sandbox: &Sandbox) -> Outcome {
    let build_folder = sandbox.top.join("scratch/build");
    let outcome = build(&sandbox.with_cache("scratch/cache").env("XTASK_BUILD_DIR", build_folder));
    sandbox.sh("rm -r ../scratch");
    outcome
}

/// One checkout, and the edits that it has been through.
struct Editor {
    sandbox: Sandbox,
    seed: u64,
    random: fastrand::Rng,
    values: BTreeMap<&'static str, usize>,
    /// The files that the last step's setup held.
    written: Vec<&'static str>,
    step: u64,
    /// Each edit as its step, its input and the new value, for the message of a failure.
    history: Vec<(u64, &'static str, usize)>,
}

impl Editor {
    fn new(seed: u64) -> Self {
        let sandbox = Sandbox::new();
        write_fixed_files(&sandbox);
        Self {
            sandbox,
            seed,
            random: fastrand::Rng::with_seed(seed),
            values: INPUTS.iter().map(|input| (input.name, 0)).collect(),
            written: Vec::new(),
            step: 0,
            history: Vec::new(),
        }
    }

    fn set(&mut self, name: &'static str, value: usize) {
        self.values.insert(name, value);
        self.history.push((self.step, name, value));
    }

    /// Gives the input another of its values.
    fn edit(&mut self, input: &Input) {
        let offset = self.random.usize(1..input.value_count);
        self.set(input.name, (self.values[input.name] + offset) % input.value_count);
    }

    /// Many edits keep the mtime or make it older, as upgrades and unpacked archives do.
    fn write_file(&mut self, path: &str, contents: &[u8]) {
        let file = self.sandbox.root.join(path);
        let Ok(old_contents) = fs::read(&file) else {
            self.sandbox.write(path, contents);
            return;
        };
        if old_contents == contents {
            return;
        }
        let old_mtime = file.metadata().unwrap().modified().unwrap();
        self.sandbox.write(path, contents);
        let mtime = match self.random.u8(..3) {
            0 => return,
            1 => old_mtime,
            _ => old_mtime - Duration::from_secs(60),
        };
        fs::File::open(file).unwrap().set_modified(mtime).unwrap();
    }

    /// Brings the files in line with the values. Returns a sandbox that has the variables.
    fn write_setup(&mut self) -> Sandbox {
        let setup = Setup::new(self.sandbox.top.clone(), &self.values);
        for path in &self.written {
            if !setup.files.contains_key(path) {
                fs::remove_file(self.sandbox.root.join(path)).unwrap();
            }
        }
        self.written = setup.files.keys().copied().collect();
        for (path, contents) in &setup.files {
            self.write_file(path, contents);
        }
        for (path, body) in &setup.scripts {
            self.sandbox.script(path, body);
        }
        let mut sandbox = self.sandbox.clone();
        for (name, value) in &setup.env {
            sandbox = sandbox.env(name, value);
        }
        sandbox
    }

    /// Ends a step: builds both ways, and returns the outcome that they must share.
    fn compare_builds(&mut self) -> Outcome {
        let sandbox = self.write_setup();
        let context = format!("seed {}, step {}: {:?}", self.seed, self.step, self.history);
        let is_broken = self.values[SYNTAX_ERROR] == 1;

        let expected = build_from_scratch(&sandbox);
        match expected {
            Outcome::Built(_) => assert!(!is_broken, "a syntax error passed, at {context}"),
            Outcome::Failed(code) => assert!(is_broken && code == 1, "exit {code}, at {context}"),
        }
        assert_eq!(build(&sandbox), expected, "{context}");

        self.step += 1;
        if is_broken {
            self.set(SYNTAX_ERROR, 0);
        }
        expected
    }

    /// Edits each input in a step of its own, since a second edit could force the rebuild that the
    /// first one was owed. Returns the inputs whose edit changed the outcome.
    fn edit_every_input(&mut self) -> BTreeSet<&'static str> {
        let mut order: Vec<&Input> = INPUTS.iter().collect();
        self.random.shuffle(&mut order);

        let mut effective = BTreeSet::new();
        let mut last_built = self.compare_builds();
        for input in order {
            if let Some((other, value)) = input.precondition
                && self.values[other] != value
            {
                self.set(other, value);
                last_built = self.compare_builds();
            }
            self.edit(input);
            let outcome = self.compare_builds();
            if outcome != last_built {
                effective.insert(input.name);
            }
            if let Outcome::Built(_) = outcome {
                last_built = outcome;
            }
        }
        effective
    }

    fn edit_at_random(&mut self) {
        for _ in 0..self.random.usize(1..=2) {
            let input = &INPUTS[self.random.usize(..INPUTS.len())];
            self.edit(input);
        }
        self.compare_builds();
    }
}

#[test]
fn an_incremental_build_gives_what_one_from_scratch_gives() {
    let mut editor = Editor::new(knob("XTASK_TEST_SEED", 1));

    let effective = editor.edit_every_input();
    let all = INPUTS.iter().map(|input| input.name).collect();
    assert_eq!(effective, all, "the edit of each input must change what is built");

    // The default leaves a step after the last input's, which repairs a syntax error.
    while editor.step <= knob("XTASK_TEST_STEPS", 22) {
        editor.edit_at_random();
    }
}
