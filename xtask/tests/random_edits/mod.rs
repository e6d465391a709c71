//! Random edits, after each of which an incremental build must give what one from scratch gives.
//!
//! A run first edits every input by itself, in a shuffled order. It then edits one or two inputs
//! at a time until it has made XTASK_TEST_STEPS steps. XTASK_TEST_SEED chooses the sequence.
//!
//! To add a kind of input, add a row to a scene's `INPUTS`. Its value must show in the scene's
//! description, and the test fails if it doesn't.

mod commands;
mod settings;
mod tests;

use crate::support::{Sandbox, knob};
use camino::Utf8PathBuf;
use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    time::Duration,
};

/// A project, and the edits that can be made to it.
struct Scene {
    inputs: &'static [Input],
    /// Writes what no edit changes.
    write_fixed_files: fn(&Sandbox),
    /// Adds what comes before the inputs' own lines.
    begin_setup: fn(&mut Setup),
    /// This shell code runs in the variant's folder, and prints what was built.
    describe: &'static str,
}

/// Something that the result of a build depends on.
struct Input {
    name: &'static str,
    /// Its values are the numbers below this one, and it starts at 0.
    value_count: usize,
    /// Adds the input, at the given value, to a setup.
    apply: fn(&mut Setup, usize),
    /// Some inputs have an effect only while another input has a certain value.
    precondition: Option<(&'static str, usize)>,
    /// Without the observer, an edit of it is not promised to be noticed.
    needs_observer: bool,
    /// Some inputs choose how the work is done, and must leave its result as it is.
    changes_result: bool,
}

const fn input(name: &'static str, value_count: usize, apply: fn(&mut Setup, usize)) -> Input {
    Input {
        name,
        value_count,
        apply,
        precondition: None,
        needs_observer: false,
        changes_result: true,
    }
}

impl Input {
    const fn undeclared(self) -> Self {
        Self { needs_observer: true, ..self }
    }

    const fn with_the_same_result(self) -> Self {
        Self { changes_result: false, ..self }
    }

    const fn only_while(self, other: &'static str, value: usize) -> Self {
        Self { precondition: Some((other, value)), ..self }
    }
}

/// While this input is 1, the app doesn't compile. The next step repairs it.
const SYNTAX_ERROR: &str = "syntax error";

/// The files and variables that one value for each input amounts to.
struct Setup {
    top: Utf8PathBuf,
    files: BTreeMap<&'static str, Vec<u8>>,
    scripts: BTreeMap<&'static str, String>,
    env: BTreeMap<&'static str, String>,
}

impl Setup {
    fn new(scene: &Scene, top: Utf8PathBuf, values: &BTreeMap<&str, usize>) -> Self {
        let mut setup =
            Self { top, files: BTreeMap::new(), scripts: BTreeMap::new(), env: BTreeMap::new() };
        (scene.begin_setup)(&mut setup);
        for input in scene.inputs {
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

#[derive(Debug, PartialEq)]
enum Outcome {
    /// It holds the exit code.
    Failed(i32),
    /// It holds what is installed and what the app prints.
    Built(String),
}

/// How the build that is held to one from scratch comes about.
#[derive(Clone, Copy, PartialEq)]
enum Way {
    Observed,
    Unobserved,
    /// Each step has a new checkout on one of a few branches, and restores a saved build.
    Restored,
}

fn build(scene: &Scene, sandbox: &Sandbox, line: &str) -> Outcome {
    let run = sandbox.run(line);
    if run.code != 0 {
        return Outcome::Failed(run.code);
    }
    Outcome::Built(sandbox.at(run.prefix("app").ancestors().nth(2).unwrap()).sh(scene.describe))
}

/// The observer has no part in this, so that it is held to what a plain build gives.
fn build_from_scratch(scene: &Scene, sandbox: &Sandbox) -> Outcome {
    let scratch = sandbox.with_cache("scratch/cache").env("XTASK_OBSERVE", "off");
    let scratch = scratch.env("XTASK_BUILD_DIR", sandbox.top.join("scratch/build"));
    let outcome = build(scene, &scratch, "build");
    sandbox.sh("rm -r ../scratch");
    outcome
}

/// One checkout, and the edits that it has been through.
struct Editor {
    scene: &'static Scene,
    way: Way,
    /// These are the scene's inputs that may be edited.
    inputs: Vec<&'static Input>,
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
    fn new(scene: &'static Scene, way: Way, seed: u64) -> Self {
        let is_observed = way != Way::Unobserved;
        let sandbox = Sandbox::new().env("XTASK_OBSERVE", if is_observed { "on" } else { "off" });
        (scene.write_fixed_files)(&sandbox);
        Self {
            scene,
            way,
            inputs: scene.inputs.iter().filter(|i| is_observed || !i.needs_observer).collect(),
            sandbox,
            seed,
            random: fastrand::Rng::with_seed(seed),
            values: scene.inputs.iter().map(|input| (input.name, 0)).collect(),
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

    /// Many edits keep the mtime or make it older, as upgrades and unpacked archives do. Now and
    /// then a file gets only a new time.
    fn write_file(&mut self, path: &str, contents: &[u8]) {
        let file = self.sandbox.root.join(path);
        let Ok(old_contents) = fs::read(&file) else {
            self.sandbox.write(path, contents);
            return;
        };
        if old_contents == contents {
            if self.random.u8(..40) == 0 {
                self.sandbox.write(path, contents);
            }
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
        let setup = Setup::new(self.scene, self.sandbox.top.clone(), &self.values);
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

        let expected = build_from_scratch(self.scene, &sandbox);
        match expected {
            Outcome::Built(_) => assert!(!is_broken, "a syntax error passed, at {context}"),
            Outcome::Failed(code) => assert!(is_broken && code == 1, "exit {code}, at {context}"),
        }
        let outcome = if self.way == Way::Restored {
            let on_branch = sandbox.env("GITHUB_REF_NAME", self.random.u8(..3));
            build(self.scene, on_branch.check_out_again(), "build --reuse=builds")
        } else {
            build(self.scene, &sandbox, "build")
        };
        assert_eq!(outcome, expected, "{context}");

        self.step += 1;
        if is_broken {
            self.set(SYNTAX_ERROR, 0);
        }
        expected
    }

    /// Edits each input in a step of its own, since a second edit could force the rebuild that the
    /// first one was owed. Returns the inputs whose edit changed the outcome.
    fn edit_every_input(&mut self) -> BTreeSet<&'static str> {
        let mut order = self.inputs.clone();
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
            let input = self.inputs[self.random.usize(..self.inputs.len())];
            self.edit(input);
        }
        self.compare_builds();
    }
}

fn incremental_builds_give_what_those_from_scratch_give(scene: &'static Scene, way: Way) {
    let mut editor = Editor::new(scene, way, knob("XTASK_TEST_SEED", 1));

    let effective = editor.edit_every_input();
    let meant = editor.inputs.iter().filter(|it| it.changes_result).map(|it| it.name).collect();
    assert_eq!(effective, meant, "the edit of each input must change what is built");

    // There is always a step after the last input's, which repairs a syntax error.
    editor.edit_at_random();
    while editor.step <= knob("XTASK_TEST_STEPS", 0) {
        editor.edit_at_random();
    }
}

#[test]
fn of_settings_with_the_observer() {
    incremental_builds_give_what_those_from_scratch_give(&settings::SCENE, Way::Observed);
}

#[test]
fn of_settings_without_the_observer() {
    incremental_builds_give_what_those_from_scratch_give(&settings::SCENE, Way::Unobserved);
}

#[test]
fn of_commands_with_the_observer() {
    incremental_builds_give_what_those_from_scratch_give(&commands::SCENE, Way::Observed);
}

#[test]
fn of_commands_without_the_observer() {
    incremental_builds_give_what_those_from_scratch_give(&commands::SCENE, Way::Unobserved);
}

#[test]
fn of_settings_on_restored_builds() {
    incremental_builds_give_what_those_from_scratch_give(&settings::SCENE, Way::Restored);
}

#[test]
fn of_commands_on_restored_builds() {
    incremental_builds_give_what_those_from_scratch_give(&commands::SCENE, Way::Restored);
}
