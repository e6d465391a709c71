//! A scratch folder with a checkout and a cache, in which the real binary is run.

pub mod daemon;
pub mod fixtures;
pub mod messages;
pub mod plans;
pub mod server;
pub mod tools;

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;
use std::{
    collections::BTreeMap,
    fs,
    os::unix::{fs::PermissionsExt, process::ExitStatusExt},
    process::{Child, Command, Output, Stdio},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::{Duration, Instant},
};

pub const XTASK: &str = env!("CARGO_BIN_EXE_xtask");
pub const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

#[derive(Clone)]
pub struct Sandbox {
    _cleanup: Arc<tempfile::TempDir>,
    /// Holds the checkout, the cache, and whatever a test wants outside both.
    pub top: Utf8PathBuf,
    pub root: Utf8PathBuf,
    pub cache: Utf8PathBuf,
    env: BTreeMap<String, String>,
    /// Goes in front of the binary.
    launcher: Vec<String>,
}

impl Sandbox {
    pub fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("xtask-test-").tempdir().unwrap();
        let top = Utf8Path::from_path(folder.path()).unwrap().canonicalize_utf8().unwrap();
        let (root, cache) = (top.join("checkout"), top.join("cache"));
        fs::create_dir(&root).unwrap();
        Self {
            _cleanup: Arc::new(folder),
            top,
            root,
            cache,
            env: BTreeMap::new(),
            launcher: Vec::new(),
        }
    }

    /// With a checkout of this name.
    pub fn named(name: &str) -> Self {
        let sandbox = Self::new();
        let sandbox = sandbox.at(sandbox.top.join(name));
        fs::create_dir(&sandbox.root).unwrap();
        sandbox
    }

    pub fn env(&self, name: &str, value: impl ToString) -> Self {
        let mut other = self.clone();
        other.env.insert(name.into(), value.to_string());
        other
    }

    pub fn path_first(&self, folder: impl std::fmt::Display) -> Self {
        let rest = self.env.get("PATH").cloned().unwrap_or_else(|| std::env::var("PATH").unwrap());
        self.env("PATH", format!("{folder}:{rest}"))
    }

    pub fn through(&self, launcher: &[&str]) -> Self {
        Self { launcher: launcher.iter().map(ToString::to_string).collect(), ..self.clone() }
    }

    pub fn at(&self, root: impl AsRef<Utf8Path>) -> Self {
        Self { root: self.root.join(root), ..self.clone() }
    }

    pub fn with_cache(&self, cache: impl AsRef<Utf8Path>) -> Self {
        Self { cache: self.top.join(cache), ..self.clone() }
    }

    /// A copy of the checkout without its builds, on the same cache.
    pub fn second_checkout(&self, name: &str) -> Self {
        let other = self.at(self.top.join(name));
        self.sh(&format!(
            "rm -rf '{0}' && mkdir '{0}' && tar -c --exclude=./build . | tar -x -C '{0}'",
            other.root
        ));
        other
    }

    pub fn write(&self, path: &str, text: impl AsRef<[u8]>) -> &Self {
        let file = self.root.join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
        self
    }

    /// As a package upgrade or `cp -p` does it: the mtime stays.
    pub fn replace_keeping_mtime(&self, path: &str, text: &str) {
        let modified = self.root.join(path).metadata().unwrap().modified().unwrap();
        self.write(path, text);
        fs::File::open(self.root.join(path)).unwrap().set_modified(modified).unwrap();
    }

    pub fn append(&self, path: &str, text: &str) -> &Self {
        self.write(path, format!("{}\n{text}\n", self.read(path)))
    }

    /// Written by a child, so that no other test's fork holds it open when it is run.
    pub fn script(&self, path: &str, body: &str) -> Utf8PathBuf {
        self.write(&format!("{path}.draft"), format!("#!/bin/sh\n{body}\n"));
        self.sh(&format!("rm -f '{path}' && cp '{path}.draft' '{path}' && rm '{path}.draft'"));
        fs::set_permissions(self.root.join(path), PermissionsExt::from_mode(0o755)).unwrap();
        self.root.join(path).canonicalize_utf8().unwrap()
    }

    pub fn manifest(&self, text: &str) -> &Self {
        self.write("xtask.toml", text)
    }

    pub fn read(&self, path: impl AsRef<Utf8Path>) -> String {
        let file = self.root.join(path);
        String::from_utf8_lossy(&fs::read(&file).unwrap_or_else(|cause| panic!("{file}: {cause}")))
            .into()
    }

    pub fn exists(&self, path: impl AsRef<Utf8Path>) -> bool {
        self.root.join(path).exists()
    }

    pub fn modified(&self, path: &str) -> std::time::SystemTime {
        self.root.join(path).metadata().unwrap().modified().unwrap()
    }

    /// With none of the developer's own variables, which could change a verdict.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        let is_kept = |name: &str| {
            let upper = name.to_uppercase();
            ["PATH", "HOME", "TMPDIR", "XTASK_OBSERVE"].contains(&name)
                || upper.ends_with("_PROXY")
                || ["PIP_", "SSL_", "PYENV"].iter().any(|start| name.starts_with(start))
        };
        command
            .env_clear()
            .envs(std::env::vars().filter(|(name, _)| is_kept(name)))
            .current_dir(&self.root);
        command
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("NO_PROXY", "127.0.0.1")
            .env("no_proxy", "127.0.0.1");
        command.env("XTASK_TEST_DIGESTS", concat!(env!("CARGO_TARGET_TMPDIR"), "/digests"));
        command.env("XTASK_CACHE_DIR", &self.cache).envs(&self.env);
        command
    }

    /// The output of a shell line that must succeed.
    #[track_caller]
    pub fn sh(&self, line: &str) -> String {
        let output = self.command("sh").args(["-ec", line]).output().unwrap();
        let text = String::from_utf8_lossy(&output.stdout);
        assert!(
            output.status.success(),
            "`{line}` failed:\n{text}{}",
            String::from_utf8_lossy(&output.stderr)
        );
        text.trim_end().into()
    }

    /// `line` is split as a shell would.
    pub fn start(&self, line: &str) -> Running {
        static RUNS: AtomicUsize = AtomicUsize::new(0);
        let mut words = shlex::split(line).unwrap();
        let report = self.top.join(format!("report-{}.json", RUNS.fetch_add(1, Ordering::Relaxed)));
        if ["build", "test", "fetch"].contains(&words[0].as_str()) && !line.contains("--report") {
            words.splice(1..1, ["--report".into(), report.to_string()]);
        }
        let argv = [&self.launcher[..], &[XTASK.into()], &words].concat();
        let child = self
            .command(&argv[0])
            .args(&argv[1..])
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        Running { child, report, line: line.into(), top: self.top.clone() }
    }

    pub fn run(&self, line: &str) -> Run {
        self.start(line).wait()
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> Run {
        self.run(line).exits(0)
    }

    /// Exit code 1: the work failed.
    #[track_caller]
    pub fn fails(&self, line: &str) -> Run {
        self.run(line).exits(1)
    }

    /// Exit code 2: bad usage, a bad manifest or a missing prerequisite.
    #[track_caller]
    pub fn refuses(&self, line: &str) -> Run {
        self.run(line).exits(2)
    }

    /// Returns each command line followed by the messages with which it is refused.
    #[track_caller]
    pub fn refusals(&self, lines: &[&str]) -> String {
        let mut transcript = Vec::new();
        for line in lines {
            transcript.push(format!("$ xtask {line}\n{}", self.refuses(line).messages()));
        }
        transcript.join("\n")
    }

    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{line} --json")).stdout).unwrap()
    }

    pub fn entries(&self) -> Vec<String> {
        let names = self.cache.join("v1/entries").read_dir_utf8().into_iter().flatten();
        let mut names: Vec<String> = names.map(|entry| entry.unwrap().file_name().into()).collect();
        names.sort();
        names
    }
}

pub struct Running {
    child: Child,
    report: Utf8PathBuf,
    line: String,
    top: Utf8PathBuf,
}

impl Running {
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&self, signal: rustix::process::Signal) {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.child), signal)
            .unwrap();
    }

    pub fn wait(self) -> Run {
        let Output { status, stdout, stderr } = self.child.wait_with_output().unwrap();
        let report = fs::read(&self.report)
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok())
            .unwrap_or_default();
        let code = status.code().unwrap_or_else(|| -status.signal().unwrap());
        Run {
            line: self.line,
            top: self.top,
            masks: Vec::new(),
            code,
            stdout: String::from_utf8(stdout).unwrap(),
            stderr: String::from_utf8(stderr).unwrap(),
            report,
        }
    }
}

pub struct Run {
    line: String,
    top: Utf8PathBuf,
    /// Each text is replaced by its placeholder in snapshots.
    masks: Vec<(String, String)>,
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
    pub report: Value,
}

impl std::fmt::Display for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(
            f,
            "`xtask {}` exited with {}:\n{}{}",
            self.line, self.code, self.stdout, self.stderr
        )
    }
}

impl Run {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{self}");
        assert!(
            self.report.is_null() || self.report["ok"] == (code == 0),
            "the report disagrees with {self}"
        );
        self
    }

    /// Asserts that another program's output, such as a compiler's error, reached the user.
    /// xtask's own wording belongs in a snapshot.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stderr.contains(text) || self.stdout.contains(text),
            "`{text}` is missing from {self}"
        );
        self
    }

    #[track_caller]
    pub fn warns(self, times: usize) -> Self {
        assert_eq!(self.stderr.matches("warning: ").count(), times, "{self}");
        self
    }

    /// In the first variant.
    #[track_caller]
    pub fn package(&self, name: &str) -> &Value {
        named(&self.report["variants"][0]["packages"], name)
    }

    #[track_caller]
    pub fn outcome(self, name: &str, outcome: &str) -> Self {
        assert_eq!(self.package(name)["outcome"], outcome, "for {name}, in {self}");
        self
    }

    /// Returns the phases that the package went through, as in "configure build install".
    #[track_caller]
    pub fn phases(&self, name: &str) -> String {
        let phases = items(&self.package(name)["phases"]);
        phases.map(|phase| phase["name"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    pub fn skips_configure(self, name: &str) -> Self {
        assert!(!self.phases(name).contains("configure"), "{name} was configured in {self}");
        self
    }

    pub fn prefix(&self, name: &str) -> Utf8PathBuf {
        self.package(name)["prefix"].as_str().unwrap().into()
    }

    /// The names of the tests with this verdict, in all variants.
    pub fn tests(&self, verdict: &str) -> Vec<String> {
        let packages =
            items(&self.report["variants"]).flat_map(|variant| items(&variant["packages"]));
        let cases = packages
            .flat_map(|package| items(&package["tests"]))
            .filter(|case| case["verdict"] == verdict);
        let mut names: Vec<String> =
            cases.map(|case| case["name"].as_str().unwrap().into()).collect();
        names.sort();
        names
    }
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap_or_else(|| panic!("no list: {list}")).iter()
}

#[track_caller]
pub fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    let found = items(list).find(|item| item["name"] == name);
    assert!(found.is_some(), "no `{name}` in {list:#}");
    found.unwrap()
}

/// The limit only ends a test that would otherwise hang.
#[track_caller]
pub fn wait_until(what: &str, holds: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn is_running(pid: &str) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().unwrap().stdout;
    state.trim_ascii().first().is_some_and(|state| *state != b'Z')
}

/// A number from the environment, for running a seeded test longer or again.
pub fn knob(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}
