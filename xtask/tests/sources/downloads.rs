//! Sources from an HTTP server.

use super::{built_version, pack, upstream, use_source};
use crate::support::{
    Sandbox,
    server::{Reply, Server},
};
use insta::assert_snapshot;

fn serve(sandbox: &Sandbox, replies: &[Reply]) -> Server {
    pack(sandbox);
    Server::start(std::fs::read(sandbox.top.join("dep.tgz")).unwrap(), replies)
}

/// The manifest has the archive's address, but not its checksum.
fn served_upstream(replies: &[Reply]) -> (Sandbox, Server) {
    let sandbox = upstream("");
    let server = serve(&sandbox, replies);
    use_source(&sandbox, &format!("url = '{}'", server.url()));
    (sandbox, server)
}

fn served_upstream_with_checksum() -> (Sandbox, Server) {
    let (sandbox, server) = served_upstream(&[Reply::Whole]);
    sandbox.append("xtask.toml", &format!("sha256 = '{}'", sandbox.sha256("../dep.tgz")));
    (sandbox, server)
}

#[test]
fn an_offline_build_refuses_a_source_that_is_not_fetched() {
    let (sandbox, server) = served_upstream_with_checksum();
    assert_snapshot!(sandbox.refuses("build --offline").messages(), @"
    error: the source of `dep` isn't in the cache, and this run is offline
     --> xtask.toml:7:10
      |
    7 | sha256 = '[HASH]'
      | [CARETS]
      |
      = help: run `xtask fetch` with the same presets and cache, on a machine that has a network
    ");
    assert_eq!(server.requests().len(), 0);
}

#[test]
fn a_source_is_fetched_once_for_all_variants_and_a_warm_build_never_asks_again() {
    let (sandbox, server) = served_upstream_with_checksum();
    sandbox.ok("fetch --preset debug --preset release");
    assert!(sandbox.entries().is_empty());
    sandbox.ok("build --offline --preset debug --preset release");
    sandbox.sh("rm -r ../cache/v1/sources");
    sandbox.second_checkout("other").ok("build --preset debug").outcome("dep", "cached");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_truncated_download_is_never_used() {
    let (sandbox, _server) = served_upstream(&[Reply::CutShort]);
    assert_snapshot!(sandbox.fails("build").messages(), @"
    Note downloading http://127.0.0.1:[PORT]/dep.tar.gz failed (the download was cut short:
        Peer disconnected); trying again
    Note downloading http://127.0.0.1:[PORT]/dep.tar.gz failed (the download was cut short:
        Peer disconnected); trying again
    error: can't download http://127.0.0.1:[PORT]/dep.tar.gz: the download was cut short: Peer
        disconnected
     --> xtask.toml:5:7
      |
    5 | url = 'http://127.0.0.1:[PORT]/dep.tar.gz'
      | [CARETS]
      |
      = help: check `url` and the network; a proxy is taken from HTTPS_PROXY, HTTP_PROXY and
        NO_PROXY
    ");
    assert!(!sandbox.exists("xtask.lock"));
    assert!(!sandbox.exists("../cache/v1/sources"));
}

#[test]
fn a_missing_file_is_asked_for_only_once() {
    let (sandbox, server) = served_upstream(&[Reply::Status(404)]);
    assert_snapshot!(sandbox.fails("build").messages(), @"
    error: can't download http://127.0.0.1:[PORT]/dep.tar.gz: the server answered 404
     --> xtask.toml:5:7
      |
    5 | url = 'http://127.0.0.1:[PORT]/dep.tar.gz'
      | [CARETS]
      |
      = help: check `url` and the network; a proxy is taken from HTTPS_PROXY, HTTP_PROXY and
        NO_PROXY
    ");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_download_is_retried_after_a_servers_error_and_a_cut() {
    let (sandbox, _server) = served_upstream(&[Reply::Status(503), Reply::CutShort, Reply::Whole]);
    assert_eq!(built_version(&sandbox, ""), "1");
}

#[test]
fn downloads_go_through_the_usual_proxy() {
    let mut sandbox = upstream("url = 'http://sources.invalid/dep.tar.gz'");
    let proxy = serve(&sandbox, &[Reply::Whole]);
    for name in ["ALL_PROXY", "all_proxy", "HTTPS_PROXY", "https_proxy", "HTTP_PROXY"] {
        sandbox = sandbox.env(name, "");
    }
    sandbox = sandbox.env("http_proxy", format!("http://{}", proxy.address));
    assert_eq!(built_version(&sandbox, ""), "1");
    assert!(proxy.requests()[0].contains("sources.invalid"));
}
