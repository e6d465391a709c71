//! Checkouts share a store, and each has its own `cache.max-size`.

use crate::support::{Sandbox, fixtures::APP_AND_DEP};
use insta::assert_snapshot;

/// Makes a checkout on the same store, whose dependency has an entry for each value of `n`.
fn checkout(sandbox: &Sandbox, name: &str, first_line: &str) -> Sandbox {
    let checkout = sandbox.at(sandbox.top.join(name));
    checkout.bare_app_and_dep().bare_dependency("dep", &format!("message(STATUS {name} ${{N}})"));
    let manifest = format!("{first_line}\nvars.n = '0'\n{APP_AND_DEP}options.N = '${{vars.n}}'");
    checkout.manifest(&manifest);
    checkout
}

#[test]
fn a_small_limit_evicts_its_own_checkouts_entries_and_no_others() {
    let sandbox = Sandbox::new();
    let roomy = checkout(&sandbox, "roomy", "");
    let tight = checkout(&sandbox, "tight", "cache.max-size = '1B'");
    roomy.ok("build");
    let old = tight.ok("build --preset n=1").prefix("dep");

    assert_snapshot!(tight.ok("build --preset n=2").status("Note"), @r"
    Note removed 1 old item from the cache, to keep it under [SIZE]: dep
    ");
    assert!(!old.exists());
    tight.ok("cache gc");
    roomy.ok("build").outcome("dep", "cached");
}

#[test]
fn a_checkout_that_is_gone_protects_nothing() {
    let sandbox = Sandbox::new();
    let prefix = checkout(&sandbox, "roomy", "").ok("build").prefix("dep");
    sandbox.sh("rm -r ../roomy");
    checkout(&sandbox, "tight", "cache.max-size = '1B'").ok("build");
    assert!(!prefix.exists());
}

#[test]
fn the_variable_holds_for_every_checkout() {
    let sandbox = Sandbox::new();
    let prefix = checkout(&sandbox, "first", "").ok("build").prefix("dep");
    checkout(&sandbox, "second", "").env("XTASK_CACHE_MAX_SIZE", "1B").ok("build");
    assert!(!prefix.exists());
}

#[test]
fn gc_does_not_take_the_default_limit_for_that_of_a_broken_manifest() {
    let sandbox = Sandbox::new();
    sandbox.ok("cache gc");
    sandbox.manifest("cache.max-size = '500GB'\n[broken").refuses("cache gc");
    sandbox.ok("cache gc --max-size 500GB");
}
