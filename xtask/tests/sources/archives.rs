//! Unpacking, and the archives that are refused.

use super::{built_version, pack, upstream};
use crate::support::Sandbox;
use insta::{allow_duplicates, assert_snapshot};
use tar::EntryType::{self, Link, Regular, Symlink};

/// These arguments of `cmake -E tar` make each kind of archive.
const KINDS: [&str; 6] = [
    "cf archive",
    "czf archive",
    "cJf archive",
    "cjf archive",
    "cf archive --zstd",
    "cf archive --format=zip",
];

fn pack_as(sandbox: &Sandbox, kind: &str) {
    sandbox.sh(&format!("rm -f xtask.lock && cd .. && cmake -E tar {kind} upstream"));
}

#[test]
fn every_kind_of_archive_unpacks() {
    let sandbox = upstream("url = '../archive'");
    for kind in KINDS {
        pack_as(sandbox.write("../upstream/version", kind), kind);
        assert_eq!(built_version(&sandbox, ""), kind);
    }
}

#[test]
fn a_zip_file_from_the_finder_loses_its_wrapping_folder_too() {
    let sandbox = upstream("url = '../archive'");
    sandbox.write("../upstream/version", "mac").write("../__MACOSX/upstream/._version", "");
    pack_as(&sandbox, "cf archive --format=zip __MACOSX");
    assert_eq!(built_version(&sandbox, ""), "mac");
}

#[test]
fn every_kind_of_archive_is_refused_when_it_is_cut_short() {
    let sandbox = upstream("url = '../archive'");
    for kind in KINDS {
        pack_as(&sandbox, kind);
        let whole = std::fs::read(sandbox.top.join("archive")).unwrap();
        // A plain tar file ends in kilobytes of padding, which it can lose without harm.
        let length = (whole.len() * 2 / 3).min(1100);
        let messages = sandbox.write("../archive", &whole[..length]).refuses("build").messages();
        // The third part is the decompressor's own, and depends on where the cut fell.
        let parts: Vec<&str> = messages.split(": ").take(2).collect();
        allow_duplicates! {
            assert_snapshot!(parts.join(": "), @r"
            error: the archive is cut short, or is not an archive
            ");
        }
    }
}

#[test]
fn a_login_page_is_no_archive() {
    let sandbox = upstream("url = '../archive'");
    sandbox.write("../archive", "<html>Please sign in</html>");
    assert_snapshot!(sandbox.refuses("build").messages(), @"
    error: the archive is cut short, or is not an archive: failed to read entire block
     --> xtask.toml:5:7
      |
    5 | url = '../archive'
      |       ^^^^^^^^^^^^
      |
      = help: it must be a whole zip or tar file, plain or compressed with gzip, xz, bzip2 or
        zstd
    ");
}

/// Makes a tar file of empty entries, each given as its name, its type and its link's target.
fn tar_of(entries: &[(&str, EntryType, &str)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (name, kind, target) in entries {
        let mut header = tar::Header::new_old();
        // The crate's own setter refuses names such as these.
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(*kind);
        header.set_link_name_literal(target).unwrap();
        header.set_size(0);
        header.set_cksum();
        builder.append(&header, std::io::empty()).unwrap();
    }
    builder.into_inner().unwrap()
}

#[track_caller]
fn assert_no_scratch_is_left(sandbox: &Sandbox) {
    assert_eq!(sandbox.sh("find ../cache/v1/scratch -mindepth 1"), "");
}

#[test]
fn an_archive_that_leaves_its_folder_is_refused() {
    let sandbox = upstream("url = '../bad.tar'");
    let top = sandbox.top.as_str();
    let escaped = sandbox.top.join("escaped");
    let existing = sandbox.top.join("upstream/version");
    let archives = [
        tar_of(&[("../../../../../escaped", Regular, "")]),
        tar_of(&[(escaped.as_str(), Regular, "")]),
        tar_of(&[("top/link", Symlink, top)]),
        tar_of(&[("top/link", Symlink, "../../..")]),
        tar_of(&[("top/link", Symlink, top), ("top/link/escaped", Regular, "")]),
        tar_of(&[("top/a/up", Symlink, ".."), ("top/link", Symlink, "a/up/..")]),
        tar_of(&[("top/link", Link, existing.as_str())]),
    ];
    let refusals = archives.map(|archive| {
        let run = sandbox.write("../bad.tar", archive).refuses("build");
        assert!(!escaped.exists());
        run.messages()
    });
    assert_snapshot!(refusals.join("\n"), @"
    error: the archive's entry `../../../../../escaped` leads outside its directory
     --> xtask.toml:5:7
      |
    5 | url = '../bad.tar'
      |       ^^^^^^^^^^^^
      |
      = help: don't trust this archive; get it again from its makers
    error: the archive's entry `[TMP]/escaped` leads outside its directory
     --> xtask.toml:5:7
      |
    5 | url = '../bad.tar'
      |       ^^^^^^^^^^^^
      |
      = help: don't trust this archive; get it again from its makers
    error: the archive's entry `link` leads outside its directory
     --> xtask.toml:5:7
      |
    5 | url = '../bad.tar'
      |       ^^^^^^^^^^^^
      |
      = help: don't trust this archive; get it again from its makers
    error: the archive's entry `link` leads outside its directory
     --> xtask.toml:5:7
      |
    5 | url = '../bad.tar'
      |       ^^^^^^^^^^^^
      |
      = help: don't trust this archive; get it again from its makers
    error: the archive's entry `top/link` leads outside its directory
     --> xtask.toml:5:7
      |
    5 | url = '../bad.tar'
      |       ^^^^^^^^^^^^
      |
      = help: don't trust this archive; get it again from its makers
    error: the archive's entry `link` leads outside its directory
     --> xtask.toml:5:7
      |
    5 | url = '../bad.tar'
      |       ^^^^^^^^^^^^
      |
      = help: don't trust this archive; get it again from its makers
    error: the archive's entry `[TMP]/upstream/version` leads outside its directory
     --> xtask.toml:5:7
      |
    5 | url = '../bad.tar'
      |       ^^^^^^^^^^^^
      |
      = help: don't trust this archive; get it again from its makers
    ");
    assert_no_scratch_is_left(&sandbox);
}

#[test]
fn an_archive_that_expands_too_far_is_refused() {
    let sandbox = upstream("url = '../dep.tgz'");
    pack(sandbox.write("../upstream/zeros", vec![0; 3 << 20]));
    let run = sandbox.env("XTASK_MAX_UNPACKED_SIZE", "1MiB").refuses("build");
    assert_snapshot!(run.masking("1.0 MiB", "[THE LIMIT]").messages(), @"
    error: the archive expands to more than [THE LIMIT]
     --> xtask.toml:5:7
      |
    5 | url = '../dep.tgz'
      |       ^^^^^^^^^^^^
      |
      = help: if that is right, raise the limit with XTASK_MAX_UNPACKED_SIZE
    ");
    assert_no_scratch_is_left(&sandbox);
}
