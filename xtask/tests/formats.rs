//! What a release has stored must open whole in every later one. These texts are format 1, and never change.

use crate::support::{Sandbox, fixtures::*, items};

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

#[test]
fn a_store_and_a_lock_file_of_format_1_open_whole() {
    let sandbox = Sandbox::new();
    let store = sandbox.at(sandbox.cache.join("v1"));
    store.write(
        "records/dep/dep-aaaaaaaaaaaaaaaa-0.json",
        RECORD.replace("FILES", FILES).replace("STORE", store.root.as_str()),
    );
    store.write("sources/dddddddddddddddd/source.json", SOURCE.replace("FILES", FILES));
    for folder in ["entries/dep-aaaaaaaaaaaaaaaa-0", "sources/dddddddddddddddd/tree"] {
        store.write(&format!("{folder}/share/data"), "x").sh(&format!("ln -s data {folder}/share/link"));
    }
    assert_eq!(
        items(&sandbox.json("cache list")["items"])
            .filter(|item| item["package"] == "dep" && item["size"] == 1)
            .count(),
        2
    );
    sandbox.ok("cache verify").says("1 entry and 1 source");

    let sources = "git = 'https://example.org/dep.git'\nref = 'v1'\nneeds = ['other']\n[dependency.other]\nurl = 'https://example.org/other.tar.gz'";
    sandbox.bare("app", "").manifest(&APP_AND_DEP.replace("path = 'dep'", sources)).write("xtask.lock", LOCK);
    sandbox.ok("plan").says("commit 0123456789abcdef").says("archive 2d711642b726b044");
    sandbox
        .ok("why dep")
        .says("Against dep-aaaaaaaaaaaaaaaa-0")
        .says("build-type changed: `Debug` -> `RelWithDebInfo`");
}
