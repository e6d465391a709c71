//! What a release has stored must open whole in every later one. These texts are format 1, and
//! never change, so their long lines stay too.

use crate::support::{REPOSITORY, Sandbox, fixtures::*, items};
use insta::assert_snapshot;

const LOCK: &str = r#"format = 1

[[git]]
url = "https://example.org/dep.git"
ref = "v1"
commit = "0123456789abcdef0123456789abcdef01234567"

[[archive]]
from = "https://example.org/other.tar.gz"
sha256 = "2d711642b726b04401627ca9fbac32f5c8530fb1903cc4db02258717921a4881"
"#;

const FILES: &str = r#"{
  "share": "folder",
  "share/data": { "file": { "size": 1, "sha256": "2d711642b726b04401627ca9fbac32f5c8530fb1903cc4db02258717921a4881", "executable": false } },
  "share/link": { "link": "data" }
}"#;

const RECORD: &str = r#"{
  "format": 1,
  "package": "dep",
  "key": "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa",
  "entry": "dep-aaaaaaaaaaaaaaaa-0",
  "prefix": "STORE/entries/dep-aaaaaaaaaaaaaaaa-0",
  "inputs": { "build-type": "Debug" },
  "files": FILES,
  "contents": "cccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccc",
  "beneath": { "base": { "entry": "base-bbbbbbbbbbbbbbbb-0", "contents": "cccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccc" } },
  "outside": {
    "files": { "/usr/include/stdio.h": "cccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccc", "edited.h": null },
    "env": { "ZLIB_ROOT": null },
    "cpu": null
  },
  "source": "dddddddddddddddddddddddddddddddddddddddddddddddddddddddddddddddd",
  "unused-options": []
}"#;

const SOURCE: &str = r#"{ "format": 1, "package": "dep", "identity": "commit 0123456789abcdef0123456789abcdef01234567", "files": FILES }"#;

/// The store holds one entry and one source, and the checkout has a lock file with two pins.
fn written_in_format_1() -> Sandbox {
    let sandbox = Sandbox::new();
    let store = sandbox.at(sandbox.cache.join("v1"));
    let record = RECORD.replace("FILES", FILES).replace("STORE", store.root.as_str());
    store.write("records/dep/dep-aaaaaaaaaaaaaaaa-0.json", record);
    store.write("sources/dddddddddddddddd/source.json", SOURCE.replace("FILES", FILES));
    for folder in ["entries/dep-aaaaaaaaaaaaaaaa-0", "sources/dddddddddddddddd/tree"] {
        store.write(&format!("{folder}/share/data"), "x");
        store.sh(&format!("ln -s data {folder}/share/link"));
    }

    let sources = r"
        git = 'https://example.org/dep.git'
        ref = 'v1'
        needs = ['other']
        [dependency.other]
        url = 'https://example.org/other.tar.gz'";
    sandbox.bare("app", "").manifest(&APP_AND_DEP.replace("path = 'dep'", sources));
    sandbox.write("xtask.lock", LOCK);
    sandbox
}

#[test]
fn a_store_of_format_1_opens_whole() {
    let sandbox = written_in_format_1();
    let listed = sandbox.json("cache list");
    let whole =
        items(&listed["items"]).filter(|item| item["package"] == "dep" && item["size"] == 1);
    assert_eq!(whole.count(), 2);
    assert_snapshot!(sandbox.ok("cache verify").messages(), @"
    Verified 1 entry and 1 source, [SIZE]
    ");
}

/// These are the fields that a record gains from the observer.
const OBSERVED: &str = r#"{
  "files": {},
  "env": {},
  "cpu": null,
  "method": "observed",
  "absent": { "": ["optional.h"] },
  "probes": [
    [{ "presence": "folder" }, { "folder": { "target": null } }],
    [{ "presence": "folder/file" }, { "file": { "target": null, "mode": 0 } }],
    [{ "listing": "folder" }, { "names": ["file"] }],
    [{ "glob": "globbed" }, { "names": [] }],
    [{ "search": "searched" }, { "names": [] }],
    [{ "program": "mytool" }, "nothing"],
    [{ "package": "Foo" }, { "names": [] }]
  ],
  "mentions": {
    "globs": ["*.c"],
    "packages": ["foo"],
    "variable-patterns": ["*_HOME"],
    "ignored-variables": ["BAR_*"],
    "words": " bar foo "
  }
}"#;

#[test]
fn what_a_record_of_format_1_says_was_observed_keeps_its_meaning() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().write("folder/file", "").ok("build");
    let file = sandbox.sh("ls ../cache/v1/records/dep/*.json");
    let mut record: serde_json::Value = serde_json::from_str(&sandbox.read(&file)).unwrap();
    record["outside"] = serde_json::from_str(OBSERVED).unwrap();
    sandbox
        .write(&file, record.to_string())
        .write("globbed/a.txt", "")
        .write("searched/libz.a", "");
    assert_eq!(sandbox.env("BAR_HOME", 1).ok("build").package("dep")["outcome"], "cached");

    let first_line = |sandbox: &Sandbox| sandbox.ok("why dep").output_lines_with("dep would be");
    let mut reasons = vec![first_line(&sandbox.env("FOO_HOME", 1))];
    let sandbox = sandbox.path_first(sandbox.root.join("bin"));
    let added = ["optional.h", "folder/more", "globbed/a.c", "searched/libfoo.a", "bin/mytool"];
    for name in added.into_iter().chain(["share/Foo/FooConfig.cmake"]) {
        let path = sandbox.script(name, "");
        reasons.push(first_line(&sandbox));
        std::fs::remove_file(path).unwrap();
    }
    assert_snapshot!(reasons.join("\n"), @"
    dep would be built: env.FOO_HOME changed: (none) -> `1`
    dep would be built: optional.h was added, which it looks for
    dep would be built: folder/more was added, which it looks for
    dep would be built: globbed/a.c was added, which it looks for
    dep would be built: searched/libfoo.a was added, which it looks for
    dep would be built: PATH now leads elsewhere for `mytool`
    dep would be built: the package Foo, which it looks for, was installed or removed
    ");
}

#[test]
fn a_lock_file_of_format_1_gives_its_pins() {
    let run = written_in_format_1().ok("plan");
    let run = run
        .masking("0123456789abcdef0123456789abcdef01234567", "[PINNED]")
        .masking("2d711642b726b04401627ca9fbac32f5c8530fb1903cc4db02258717921a4881", "[PINNED]");
    assert_snapshot!(run.output_lines_with("example.org"), @"
    # source: https://example.org/other.tar.gz (archive [PINNED])
    # source: https://example.org/dep.git at v1 (commit [PINNED])
    ");
}

/// Format 2 of xtask.lock adds these pins, and a record of format 1 says which it was built with.
const FETCHED_PINS: &str = r#"format = 2

[[fetched]]
name = "up"
url = "https://example.org/up.git"
ref = "main"
pin = "0123456789abcdef0123456789abcdef01234567"
"#;

const FETCHED: &str = r#"[{
  "content": {
    "name": "up",
    "url": "https://example.org/up.git",
    "form": { "git": { "ref": "main", "submodules": true, "repository": "whole" } }
  },
  "pin": "0123456789abcdef0123456789abcdef01234567"
}]"#;

#[test]
fn a_lock_file_of_format_2_is_compared_with_what_a_record_says_was_fetched() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().ok("build");
    let file = sandbox.sh("ls ../cache/v1/records/dep/*.json");
    let mut record: serde_json::Value = serde_json::from_str(&sandbox.read(&file)).unwrap();
    record["outside"]["fetched"] = serde_json::from_str(FETCHED).unwrap();
    sandbox.write(&file, record.to_string()).write("xtask.lock", FETCHED_PINS);
    sandbox.ok("build --offline --locked").outcome("dep", "cached");

    sandbox.write("xtask.lock", FETCHED_PINS.replace("01234567\"", "76543210\""));
    assert_snapshot!(sandbox.ok("why dep").output_lines_with("dep would be"), @"
    dep would be built: the pin of `up`, which it fetches, has moved
    ");
}

#[test]
fn a_record_of_format_1_explains_a_rebuild() {
    let run = written_in_format_1().ok("why dep").masking("aaaaaaaaaaaaaaaa", "[OLD KEY]");
    assert_snapshot!(run.output_lines_with("dep-aaaaaaaaaaaaaaaa-0"), @"Against dep-[OLD KEY]-0:");
    assert_snapshot!(run.output_lines_with("  build-type changed").trim(), @"
    build-type changed: `Debug` -> `RelWithDebInfo`
    ");
}

/// Unpacks a checkout with its lock file, a store and a folder remote, as the first release wrote
/// them.
///
/// `base` and `data` are prebuilt, so their keys are the same on every machine. `top` was built
/// with CMake.
fn written_by_the_first_release() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.sh(&format!("tar -xzf '{REPOSITORY}/xtask/tests/formats/release-1.tar.gz' -C .."));
    // A record holds the path of its store, so the store is told where it now lies.
    for record in sandbox.sh("ls ../cache/v1/records/*/*.json").lines() {
        let moved = sandbox.read(record).replace("/tmp/release/cache", sandbox.cache.as_str());
        sandbox.write(record, moved);
    }
    sandbox
}

#[test]
fn a_store_that_the_first_release_wrote_is_whole_and_gives_hits() {
    let sandbox = written_by_the_first_release();
    assert_snapshot!(sandbox.ok("cache verify").messages(), @"
    Verified 3 entries and 3 sources, [SIZE]
    ");
    let why = sandbox.json("why top");
    assert_eq!(why["packages"][0]["nearest"]["name"], "top-73e9bd94afd2fa63-0");
    sandbox.ok("build --offline").outcome("base", "cached").outcome("data", "cached");
}

#[test]
fn a_remote_that_the_first_release_wrote_restores_into_an_empty_store() {
    let sandbox = written_by_the_first_release();
    let sandbox = sandbox.with_cache("empty").env("XTASK_REMOTE", sandbox.top.join("remote"));
    let run = sandbox.ok("build --offline").outcome("base", "restored").outcome("data", "restored");
    assert_eq!(sandbox.read(run.prefix("base").join("share/link")), "base\n");
}

#[test]
fn a_lock_file_that_the_first_release_wrote_passes_locked_and_stays_as_it_is() {
    let sandbox = written_by_the_first_release();
    let before = sandbox.read("xtask.lock");
    sandbox.ok("build --offline --locked");
    assert_eq!(sandbox.read("xtask.lock"), before);
}

/// The store is a frozen one, so that its names and sizes are the same on every machine.
#[test]
fn cache_list_gives_each_entry_and_source_as_json() {
    let sandbox = written_by_the_first_release();
    let records = sandbox.sh("ls ../cache/v1/records/*/*.json ../cache/v1/sources/*/source.json");
    for (index, record) in records.lines().enumerate() {
        sandbox.sh(&format!("TZ=UTC touch -t 2020010{}1200 {record}", index + 1));
    }
    let listed = sandbox.ok("cache list --json").stdout;
    assert_snapshot!(listed.replace(sandbox.cache.as_str(), "[CACHE]"));
}
