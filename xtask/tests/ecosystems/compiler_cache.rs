//! The real ccache and sccache.

use super::bare_app;
use crate::support::{Sandbox, daemon::free_ports, fixtures::*};
use insta::assert_snapshot;

fn with_ccache_presets() -> Sandbox {
    let sandbox = Sandbox::new();
    let presets = format!(
        r"
        [preset.ccache]
        compiler-cache = {{ dir = '{}/ccache', max-size = '1GiB' }}
        [preset.shared]
        compiler-cache.share-checkouts = true",
        sandbox.top
    );
    sandbox.app_and_dep().append("xtask.toml", &presets);
    sandbox
}

fn ccache_hits(sandbox: &Sandbox) -> u32 {
    let counters = sandbox.sh(&format!("ccache -d {}/ccache --print-stats", sandbox.top));
    let mut hits = 0;
    for (name, count) in counters.lines().filter_map(|line| line.split_once('\t')) {
        if name.ends_with("cache_hit") {
            hits += count.parse::<u32>().unwrap();
        }
    }
    hits
}

#[test]
#[ignore = "needs ccache"]
fn ccache_hits_is_outside_the_key_and_is_shared_by_checkouts_only_on_request() {
    let sandbox = with_ccache_presets();
    sandbox.ok("build");
    sandbox.ok("build --preset ccache").outcome("dep", "cached");
    sandbox.ok("build --preset ccache --fresh");
    assert_eq!(ccache_hits(&sandbox), 1);

    sandbox.second_checkout("second").ok("build --preset ccache");
    assert_eq!(ccache_hits(&sandbox), 1);

    sandbox.ok("build --preset ccache+shared");
    sandbox.second_checkout("third").ok("build --preset ccache+shared");
    assert_eq!(ccache_hits(&sandbox), 2);
}

#[test]
#[ignore = "needs ccache"]
fn ccache_gets_its_size() {
    let run = with_ccache_presets().ok("run --preset ccache -- ccache --get-config max_size");
    assert!(run.stdout.starts_with("1."), "{run}");
}

#[test]
#[ignore = "needs ccache"]
fn ccache_is_not_fooled_by_a_compiler_that_changes_behind_a_script() {
    let sandbox = Sandbox::new();
    let compiler = sandbox.script("../cc", r#"exec "$(dirname "$0")/hidden" "$@""#);
    let sandbox = sandbox.env("CC", compiler).env("CCACHE_DIR", sandbox.top.join("ccache"));
    sandbox.manifest(APP).app("", PRINT_VALUE);
    for value in ["1", "2"] {
        sandbox.script("../hidden", &format!(r#"exec gcc -DVALUE={value} "$@""#));
        assert_eq!(sandbox.prints("--preset ccache"), value);
    }
}

#[test]
#[ignore = "needs sccache"]
fn sccache_gets_its_folder_and_size() {
    let [port] = free_ports();
    let sandbox = Sandbox::new().env("SCCACHE_SERVER_PORT", port).env("SCCACHE_IDLE_TIMEOUT", 60);
    let cache = "compiler-cache = { program = 'sccache', dir = '../sccache', max-size = '300MiB' }";
    sandbox.manifest(&format!("{APP}{cache}")).app("", PRINT_VALUE).ok("build");
    let stats = sandbox.sh("sccache --stop-server");
    assert!(stats.contains(sandbox.top.join("sccache").as_str()), "{stats}");
    assert!(stats.contains("300 MiB"), "{stats}");
}

#[test]
fn a_missing_compiler_cache_is_refused() {
    let run = bare_app("compiler-cache.program = 'no-such-ccache'").refuses("build");
    assert_snapshot!(run.messages(), @"
    error: the compiler cache `no-such-ccache` isn't installed
     --> xtask.toml:3:1
      |
    3 | compiler-cache.program = 'no-such-ccache'
      | ^^^^^^^^^^^^^^
      |
      = help: install it, or drop `compiler-cache`
    ");
}
