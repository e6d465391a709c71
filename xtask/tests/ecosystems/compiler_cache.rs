use crate::support::{Sandbox, fixtures::*};

fn hits(sandbox: &Sandbox) -> u32 {
    let counters = sandbox.sh(&format!("ccache -d {}/ccache --print-stats", sandbox.top));
    let hits = counters
        .lines()
        .filter_map(|line| line.split_once('\t'))
        .filter(|(name, _)| name.ends_with("cache_hit"));
    hits.map(|(_, count)| count.parse::<u32>().unwrap()).sum()
}

#[test]
#[ignore = "needs ccache"]
fn ccache_hits_is_outside_the_key_and_is_shared_by_checkouts_only_on_request() {
    let sandbox = Sandbox::new();
    let settings = format!(
        "[preset.ccache]\ncompiler-cache = {{ dir = '{}/ccache', max-size = '1GiB' }}\n[preset.shared]\ncompiler-cache.share-checkouts = true",
        sandbox.top
    );
    sandbox.app_and_dep().append("xtask.toml", &settings).ok("build");
    sandbox.ok("build --preset ccache").outcome("dep", "cached");
    sandbox.ok("build --preset ccache --fresh");
    assert_eq!(hits(&sandbox), 1);
    sandbox.second_checkout("second").ok("build --preset ccache");
    assert_eq!(hits(&sandbox), 1);
    sandbox.ok("build --preset ccache+shared");
    sandbox.second_checkout("third").ok("build --preset ccache+shared");
    assert_eq!(hits(&sandbox), 2);
    sandbox.ok("run --preset ccache -- ccache --get-config max_size").says("1.");
}

#[test]
#[ignore = "needs ccache"]
fn ccache_is_not_fooled_by_a_compiler_that_changes_behind_a_script() {
    let sandbox = Sandbox::new();
    let sandbox = sandbox
        .env("CC", sandbox.script("../cc", "exec \"$(dirname \"$0\")/hidden\" \"$@\""))
        .env("CCACHE_DIR", sandbox.top.join("ccache"));
    sandbox.manifest(APP).app("", PRINT_VALUE);
    for value in ["1", "2"] {
        sandbox.script("../hidden", &format!("exec gcc -DVALUE={value} \"$@\""));
        assert_eq!(sandbox.prints("--preset ccache"), value);
    }
}

#[test]
#[ignore = "needs sccache"]
fn sccache_gets_its_folder_and_size() {
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let sandbox = Sandbox::new().env("SCCACHE_SERVER_PORT", port).env("SCCACHE_IDLE_TIMEOUT", 60);
    sandbox
        .manifest(&format!("{APP}compiler-cache = {{ program = 'sccache', dir = '../sccache', max-size = '300MiB' }}"))
        .app("", PRINT_VALUE)
        .ok("build");
    let stats = sandbox.sh("sccache --stop-server");
    assert!(
        stats.contains(sandbox.top.join("sccache").as_str()) && stats.contains("300 MiB"),
        "{stats}"
    );
}

#[test]
fn a_missing_compiler_cache_is_refused() {
    let sandbox = Sandbox::new();
    sandbox
        .manifest(&format!("{APP}compiler-cache.program = 'no-such-ccache'"))
        .bare("app", "")
        .refuses("build")
        .says("`no-such-ccache` isn't installed");
}
