//! Format 1 of saved work. The texts here never change: another format gets another folder.

use super::*;
use serde_json::Value;

const SAVED: &str = r#"{
  "format": 1,
  "key": { "kind": "build", "package": "app", "variant": "default", "fit": { "the CPU": "any" } },
  "branch": "main",
  "identity": "cccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccc",
  "items": {
    "build": { "folder": { "mode": 493 } },
    "build/data": { "file": { "sha256": "2d711642b726b04401627ca9fbac32f5c8530fb1903cc4db02258717921a4881", "size": 1, "mode": 420, "modified": 1 } },
    "build/link": { "link": "data" }
  },
  "sources": { "main.c": ["cccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccc", 1] }
}"#;
const SAVED_FILE: &str = "saved/app-492c8272-40a8ae8676f5ec65-0d6e4079e36703eb.json";
const OBJECT_FILE: &str =
    "objects/2d/2d711642b726b04401627ca9fbac32f5c8530fb1903cc4db02258717921a4881";

#[test]
fn a_saved_record_of_format_1_opens_whole() {
    let sandbox = Sandbox::new();
    sandbox.at("../cache/v1/reuse-1").write(SAVED_FILE, SAVED).write(OBJECT_FILE, "x");
    sandbox.write("../cache/v1/CACHEDIR.TAG", "").ok("cache gc");
    sandbox.ok("cache verify");
    let listed = sandbox.json("cache list");
    assert_eq!(listed["items"][0]["kind"], "build");
    assert_eq!(listed["items"][0]["size"], 1);
}

/// Returns the names of an object's fields.
fn fields(value: &Value) -> String {
    Vec::from_iter(value.as_object().unwrap().keys().cloned()).join(" ")
}

#[test]
fn a_remote_holds_results_of_tests_in_format_1() {
    let sandbox = scripts("", &[("t", "echo >made")]);
    sandbox.env("XTASK_REMOTE", sandbox.top.join("remote")).ok("test --reuse=tests --push");
    let remote = sandbox.at("../remote/reuse-1");
    let unpack = |file: &str| -> Value {
        serde_json::from_str(&remote.sh(&format!("zstd -dc {file}"))).unwrap()
    };

    let record = unpack("saved/app-????????-????????????????-????????????????.json.zst");
    assert_eq!(unpack("saved/app-????????-????????????????.json.zst"), record);
    assert_eq!(unpack("saved/app-????????.json.zst"), record["saved"]["key"]);
    assert_eq!(fields(&record), "saved packs");
    assert_eq!(fields(&record["saved"]), fields(&serde_json::from_str(SAVED).unwrap()));
    assert_eq!(fields(&record["saved"]["items"]), "tests.json");
    let pack = &record["packs"][0];
    assert_eq!(fields(pack), "sha256 size objects");
    let file = &record["saved"]["items"]["tests.json"]["file"];
    assert_eq!(pack["objects"], serde_json::json!([[file["sha256"], file["size"]]]));

    let results = unpack(&format!("packs/{}.zst", pack["sha256"].as_str().unwrap()));
    assert_eq!(fields(&results), "tests inputs surroundings");
    assert_eq!(
        fields(&results["tests"]["t"]),
        "definition surroundings inputs needs written verdict flaw seconds cause"
    );
}
