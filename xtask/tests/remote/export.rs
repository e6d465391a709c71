use super::stack;
use crate::support::{REPOSITORY, Sandbox};

#[test]
fn an_export_carries_entries_sources_and_followed_branches_to_a_machine_with_no_network() {
    let sandbox = stack();
    sandbox.commit("base");
    let followed = format!("git = '{}/upstream'\nlock = false", sandbox.top);
    sandbox
        .manifest(&sandbox.read("xtask.toml").replace("path = 'base'", &followed))
        .sh("mv base ../upstream");
    sandbox.ok("build");
    sandbox.ok("cache export '../a b/cache.tar'").says("2 entries and 2 sources");
    sandbox.sh("rm -rf ../upstream ../cache");

    let other = sandbox.elsewhere("other");
    for _ in 0..2 {
        other.ok("cache import '../a b/cache.tar'").says("2 entries and 2 sources");
        assert_eq!(other.entries().len(), 2);
    }
    other.ok("build --offline").outcome("base", "cached").outcome("dep", "cached");
    assert_eq!(other.prints("--offline -p debug"), "42");
    other.ok("cache verify");
}

#[test]
fn what_is_not_built_or_cannot_move_travels_as_source() {
    let sandbox = stack();
    sandbox.ok("cache export ../sources.tar").says("0 entries and 2 sources").says("isn't built");
    sandbox.ok("build");
    sandbox.ok("cache export ../cache.tar");
    sandbox
        .with_cache("a b")
        .ok("cache import ../cache.tar")
        .says("0 entries and 2 sources")
        .says("`base` beneath it was left out");
}

#[test]
fn a_damaged_or_foreign_file_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().ok("build");
    sandbox.ok("cache export whole.tar");
    sandbox.sh("gzip -k whole.tar; head -c 4000 whole.tar >short.tar; : >empty.tar; LC_ALL=C sed '0,/\"format\":1/s//\"format\":2/' whole.tar >later.tar; \
                LC_ALL=C sed 's/\\x28\\xb5\\x2f\\xfd/xxxx/' whole.tar >altered.tar");
    let other = sandbox.with_cache("other");
    for (file, cause) in [
        ("short.tar", "cut short"),
        ("empty.tar", "is empty"),
        ("xtask.toml", "no exported cache"),
        ("later.tar", "later xtask"),
        ("altered.tar", "wrong checksum"),
        ("whole.tar.gz", "not that of a tar file"),
        ("missing.tar", "missing.tar"),
    ] {
        other.refuses(&format!("cache import {file}")).says(cause);
    }
    assert_eq!(other.entries().len(), 0);
}

#[test]
fn an_export_goes_through_a_link_and_replaces_nothing_but_a_plain_file() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().ok("build");
    sandbox.sh("echo old >../real.tar && chmod 600 ../real.tar && ln -s ../real.tar link.tar && mkfifo pipe && ln -s gone broken");
    sandbox.ok("cache export link.tar");
    assert_eq!(sandbox.sh("test -L link.tar && ls -l ../real.tar | cut -c 1-10"), "-rw-------");
    sandbox.with_cache("other").ok("cache import ../real.tar").says("1 entry");
    for name in ["pipe", "broken", "app"] {
        sandbox.refuses(&format!("cache export {name}")).says("only a plain file");
    }
    sandbox.sh("test -p pipe && test -L broken");
}

/// The file was exported with format 1, and never changes. It holds an offer just as a remote does.
#[test]
fn an_export_of_format_1_opens_whole() {
    let sandbox = Sandbox::new();
    sandbox
        .ok(&format!("cache import {REPOSITORY}/xtask/tests/formats/export-1.tar"))
        .says("2 entries and 2 sources");
    sandbox.ok("cache verify");
    let [base, dep] = &sandbox.entries()[..] else { panic!() };
    let store = sandbox.cache.join("v1/entries");
    assert_eq!(
        sandbox.read(store.join(dep).join("paths")),
        format!("{store}/{dep} {store}/{base}\n")
    );
    assert_eq!(
        sandbox.sh(&format!("readlink {store}/{dep}/link")),
        format!("{store}/{base}/paths")
    );
}
