//! `cache export` and `cache import`.

use super::{bare_app_and_dep, stack};
use crate::support::{REPOSITORY, Sandbox};
use insta::assert_snapshot;

#[test]
fn an_export_carries_entries_sources_and_followed_branches_to_a_machine_with_no_network() {
    let sandbox = stack();
    sandbox.commit("base");
    sandbox.sh("mv base ../upstream");
    let followed = format!("git = '{}/upstream'\nlock = false", sandbox.top);
    sandbox.manifest(&sandbox.read("xtask.toml").replace("path = 'base'", &followed));
    sandbox.ok("build");
    assert_snapshot!(sandbox.ok("cache export '../a b/cache.tar'").messages(), @"
    Exported 2 entries and 2 sources to [TMP]/a b/cache.tar, [SIZE]
    ");
    sandbox.sh("rm -rf ../upstream ../cache");

    let other = sandbox.elsewhere("other");
    let import = || {
        let run = other.ok("cache import '../a b/cache.tar'");
        assert_eq!(other.entries().len(), 2);
        run.messages()
    };
    let first_import = import();
    assert_snapshot!(first_import, @"Imported 2 entries and 2 sources");
    assert_eq!(import(), first_import);
    other.ok("build --offline").outcome("base", "cached").outcome("dep", "cached");
    assert_eq!(other.prints("--offline -p debug"), "42");
    other.ok("cache verify");
}

#[test]
fn what_is_not_built_travels_as_source() {
    assert_snapshot!(stack().ok("cache export ../sources.tar").messages(), @"
    warning: base hasn't been built with these settings
     |
     = help: build it first, and choose the same presets here
    warning: dep hasn't been built with these settings
     |
     = help: build it first, and choose the same presets here
    Exported 0 entries and 2 sources to [TMP]/sources.tar, [SIZE]
    ");
}

#[test]
fn what_cannot_move_travels_as_source() {
    let sandbox = stack();
    sandbox.ok("build");
    sandbox.ok("cache export ../cache.tar");
    let run = sandbox.with_cache("a b").ok("cache import ../cache.tar");
    assert_snapshot!(run.messages(), @"
    warning: the build of `base` is left out: [TMP]/a b/v1 would need quotes in share/paths
     |
     = help: it will be built from its source; with XTASK_CACHE_DIR=[TMP]/cache it would fit
    warning: the build of `dep` is left out: `base`, which it needs, was left out
     |
     = help: it will be built from its source; with XTASK_CACHE_DIR=[TMP]/cache it would fit
    Imported 0 entries and 2 sources
    ");
}

fn built_app_and_dep() -> Sandbox {
    let sandbox = bare_app_and_dep();
    sandbox.ok("build");
    sandbox
}

#[test]
fn a_damaged_or_foreign_file_is_refused() {
    let sandbox = built_app_and_dep();
    sandbox.ok("cache export whole.tar");
    let make_files = r#"
        export LC_ALL=C
        gzip -k whole.tar
        head -c $(($(wc -c <whole.tar) - 1600)) whole.tar >short.tar
        : >empty.tar
        sed '0,/"format":1/s//"format":2/' whole.tar >later.tar
        sed 's/\x28\xb5\x2f\xfd/xxxx/' whole.tar >altered.tar"#;
    sandbox.sh(make_files);

    let other = sandbox.with_cache("other");
    let files = [
        "short.tar",
        "empty.tar",
        "xtask.toml",
        "later.tar",
        "altered.tar",
        "whole.tar.gz",
        "missing.tar",
    ];
    let refusals = files.map(|file| other.refuses(&format!("cache import {file}")).messages());
    assert_snapshot!(refusals.join("\n"), @"
    error: [TMP]/checkout/short.tar is cut short, or is not an exported cache: failed to read
        entire block
     |
     = help: give the whole file that `xtask cache export` wrote, unpacked if it was compressed
        since
    error: [TMP]/checkout/empty.tar is cut short, or is not an exported cache: it is empty
     |
     = help: give the whole file that `xtask cache export` wrote, unpacked if it was compressed
        since
    error: [TMP]/checkout/xtask.toml is cut short, or is not an exported cache: its start is
        not that of a tar file
     |
     = help: give the whole file that `xtask cache export` wrote, unpacked if it was compressed
        since
    error: [TMP]/checkout/later.tar was exported by a later xtask
     |
     = help: upgrade this one
    error: `dep` in [TMP]/checkout/altered.tar is damaged: its archive has the wrong checksum
     |
     = help: copy the file again, or export it again
    error: [TMP]/checkout/whole.tar.gz is cut short, or is not an exported cache: its start is
        not that of a tar file
     |
     = help: give the whole file that `xtask cache export` wrote, unpacked if it was compressed
        since
    error: failed to open file `[TMP]/checkout/missing.tar`: No such file or directory (os
        error [CODE])
     |
     = help: check the file's name
    ");
    assert_eq!(other.entries().len(), 0);
}

#[test]
fn an_export_goes_through_a_link_and_keeps_the_files_permissions() {
    let sandbox = built_app_and_dep();
    sandbox.sh("echo old >../real.tar && chmod 600 ../real.tar && ln -s ../real.tar link.tar");
    sandbox.ok("cache export link.tar");
    assert_eq!(sandbox.sh("test -L link.tar && ls -l ../real.tar | cut -c 1-10"), "-rw-------");
    let run = sandbox.with_cache("other").ok("cache import ../real.tar");
    assert_snapshot!(run.messages(), @"Imported 1 entry and 1 source");
}

#[test]
fn an_export_replaces_nothing_but_a_plain_file() {
    let sandbox = built_app_and_dep();
    sandbox.sh("mkfifo pipe && ln -s gone broken");
    let refusals = ["pipe", "broken", "app"]
        .map(|name| sandbox.refuses(&format!("cache export {name}")).messages());
    assert_snapshot!(refusals.join("\n"), @"
    error: [TMP]/checkout/pipe is a directory, a device, a pipe or a broken link
     |
     = help: only a plain file can be written here: name one, or move that away
    error: [TMP]/checkout/broken is a directory, a device, a pipe or a broken link
     |
     = help: only a plain file can be written here: name one, or move that away
    error: [TMP]/checkout/app is a directory, a device, a pipe or a broken link
     |
     = help: only a plain file can be written here: name one, or move that away
    ");
    sandbox.sh("test -p pipe && test -L broken");
}

/// The file was exported with format 1, and never changes. It holds the same records as a remote.
#[test]
fn an_export_of_format_1_opens_whole() {
    let sandbox = Sandbox::new();
    let run = sandbox.ok(&format!("cache import {REPOSITORY}/xtask/tests/formats/export-1.tar"));
    assert_snapshot!(run.messages(), @"Imported 2 entries and 2 sources");
    sandbox.ok("cache verify");

    let [base, dep] = sandbox.entries().try_into().unwrap();
    let base = sandbox.cache.join("v1/entries").join(base);
    let dep = sandbox.cache.join("v1/entries").join(dep);
    assert_eq!(sandbox.read(dep.join("paths")), format!("{dep} {base}\n"));
    assert_eq!(dep.join("link").read_link_utf8().unwrap(), base.join("paths"));
}
