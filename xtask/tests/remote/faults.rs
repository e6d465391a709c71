//! A remote's fault costs one warning and a local build.

use super::bare_app_and_dep;
use crate::support::{
    Run, Sandbox,
    server::{Reply, Server},
};
use insta::assert_snapshot;
use std::net::{SocketAddr, TcpListener, TcpStream};

/// The two dependencies ask the remote at once.
fn two_dependencies() -> Sandbox {
    let manifest = r"
        cache.remote-timeout = '1s'
        [project.app]
        path = 'app'
        needs = ['dep', 'other']
        [dependency]
        dep.path = 'dep'
        other.path = 'other'";
    let sandbox = bare_app_and_dep();
    sandbox.bare_dependency("other", "# other").manifest(manifest);
    sandbox
}

/// Returns a user of a faulty server over HTTP, and one who takes it for S3.
fn users_of(address: SocketAddr) -> [Sandbox; 2] {
    let over_http = two_dependencies().env("XTASK_REMOTE", format!("http://{address}/cache"));
    let over_s3 = two_dependencies()
        .env("XTASK_REMOTE", "s3://bucket")
        .env("AWS_ENDPOINT_URL", format!("http://{address}"));
    [over_http, over_s3]
}

#[track_caller]
fn build_with_one_warning(sandbox: &Sandbox) -> Run {
    sandbox.ok("build --push").outcome("dep", "built").outcome("other", "built").warns(1)
}

/// Builds and then pushes as each user of a faulty server. Returns all their messages.
#[track_caller]
fn build_and_push_to(address: SocketAddr) -> String {
    let mut messages = Vec::new();
    for sandbox in users_of(address) {
        messages.push(build_with_one_warning(&sandbox).messages());
        messages.push(sandbox.fails("cache push").messages());
    }
    messages.join("\n")
}

#[track_caller]
fn build_and_push_to_server(reply: Reply) -> String {
    let server = Server::start(vec![b' '; 100], &[reply]);
    build_and_push_to(server.address)
}

#[test]
fn a_silent_remote_costs_one_warning_and_fails_a_push() {
    assert_snapshot!(build_and_push_to_server(Reply::Silence), @"
    warning: going on without the remote http://127.0.0.1:[PORT]/cache: it was silent for 1s
     |
     = help: check its address and the network; `cache.remote-timeout` sets how long to wait,
        and XTASK_REMOTE=off turns it off
    error: can't push `dep` to the remote http://127.0.0.1:[PORT]/cache: it was silent for 1s
     |
     = help: check its address and the network; `cache.remote-timeout` sets how long to wait,
        and XTASK_REMOTE=off turns it off
    warning: going on without the remote s3://bucket: it was silent for 1s
     |
     = help: check its address and the network; `cache.remote-timeout` sets how long to wait,
        and XTASK_REMOTE=off turns it off
    error: can't push `dep` to the remote s3://bucket: it was silent for 1s
     |
     = help: check its address and the network; `cache.remote-timeout` sets how long to wait,
        and XTASK_REMOTE=off turns it off
    ");
}

#[test]
fn a_slow_remote_costs_one_warning_and_fails_a_push() {
    let server = Server::start(vec![b' '; 100], &[Reply::Trickle]);
    let mut messages = Vec::new();
    for sandbox in users_of(server.address) {
        // A build asks twice at once, so its warning may be of the request that had to wait.
        let warning = build_with_one_warning(&sandbox).messages();
        assert!(warning.starts_with("warning: going on without the remote"), "{warning}");
        messages.push(sandbox.fails("cache push").messages());
    }
    assert_snapshot!(messages.join("\n"), @r"
    error: can't push `dep` to the remote http://127.0.0.1:[PORT]/cache: it is slower than
        [SIZE] a second
     |
     = help: check its address and the network; `cache.remote-timeout` sets how long to wait,
        and XTASK_REMOTE=off turns it off
    error: can't push `dep` to the remote s3://bucket: it is slower than [SIZE] a second
     |
     = help: check its address and the network; `cache.remote-timeout` sets how long to wait,
        and XTASK_REMOTE=off turns it off
    ");
}

#[test]
fn a_forbidding_remote_costs_one_warning_and_fails_a_push() {
    assert_snapshot!(build_and_push_to_server(Reply::Status(403)), @"
    warning: going on without the remote http://127.0.0.1:[PORT]/cache: the server answered 403
     |
     = help: check XTASK_REMOTE_TOKEN, or the user and password in XTASK_REMOTE
    error: can't push `dep` to the remote http://127.0.0.1:[PORT]/cache: the server answered 403
     |
     = help: check XTASK_REMOTE_TOKEN, or the user and password in XTASK_REMOTE
    warning: going on without the remote s3://bucket: the server answered 403
     |
     = help: check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and that they may list the
        bucket too
    error: can't push `dep` to the remote s3://bucket: the server answered 403
     |
     = help: check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and that they may list the
        bucket too
    ");
}

#[test]
fn an_overloaded_remote_costs_one_warning_and_fails_a_push() {
    assert_snapshot!(build_and_push_to_server(Reply::Status(503)), @r"
    warning: going on without the remote http://127.0.0.1:[PORT]/cache: the server answered 503
     |
     = help: check its address and the network; `cache.remote-timeout` sets how long to wait,
        and XTASK_REMOTE=off turns it off
    error: can't push `dep` to the remote http://127.0.0.1:[PORT]/cache: the server answered 503
     |
     = help: check its address and the network; `cache.remote-timeout` sets how long to wait,
        and XTASK_REMOTE=off turns it off
    warning: going on without the remote s3://bucket: the server answered 503
     |
     = help: check its address and the network; `cache.remote-timeout` sets how long to wait,
        and XTASK_REMOTE=off turns it off
    error: can't push `dep` to the remote s3://bucket: the server answered 503
     |
     = help: check its address and the network; `cache.remote-timeout` sets how long to wait,
        and XTASK_REMOTE=off turns it off
    ");
}

#[test]
fn a_remote_that_hangs_up_costs_one_warning_and_fails_a_push() {
    assert_snapshot!(build_and_push_to_server(Reply::CutShort), @"
    warning: going on without the remote http://127.0.0.1:[PORT]/cache: the download was cut
        short: Peer disconnected
     |
     = help: check its address and the network; `cache.remote-timeout` sets how long to wait,
        and XTASK_REMOTE=off turns it off
    error: can't push `dep` to the remote http://127.0.0.1:[PORT]/cache: the download was cut
        short: Peer disconnected
     |
     = help: check its address and the network; `cache.remote-timeout` sets how long to wait,
        and XTASK_REMOTE=off turns it off
    warning: going on without the remote s3://bucket: the download was cut short: Peer
        disconnected
     |
     = help: check its address and the network; `cache.remote-timeout` sets how long to wait,
        and XTASK_REMOTE=off turns it off
    error: can't push `dep` to the remote s3://bucket: the download was cut short: Peer
        disconnected
     |
     = help: check its address and the network; `cache.remote-timeout` sets how long to wait,
        and XTASK_REMOTE=off turns it off
    ");
}

#[test]
fn a_remote_that_is_down_costs_one_warning_and_fails_a_push() {
    // Nothing listens on a client's own port, and no other test's server can take it meanwhile.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    assert_snapshot!(build_and_push_to(client.local_addr().unwrap()), @"
    warning: going on without the remote http://127.0.0.1:[PORT]/cache: io: Connection refused
        (os error [CODE])
     |
     = help: check its address and the network; `cache.remote-timeout` sets how long to wait,
        and XTASK_REMOTE=off turns it off
    error: can't push `dep` to the remote http://127.0.0.1:[PORT]/cache: io: Connection refused
        (os error [CODE])
     |
     = help: check its address and the network; `cache.remote-timeout` sets how long to wait,
        and XTASK_REMOTE=off turns it off
    warning: going on without the remote s3://bucket: io: Connection refused (os error [CODE])
     |
     = help: check its address and the network; `cache.remote-timeout` sets how long to wait,
        and XTASK_REMOTE=off turns it off
    error: can't push `dep` to the remote s3://bucket: io: Connection refused (os error [CODE])
     |
     = help: check its address and the network; `cache.remote-timeout` sets how long to wait,
        and XTASK_REMOTE=off turns it off
    ");
}

#[test]
fn a_server_that_answers_everything_with_a_login_page_fails_only_a_push() {
    let server = Server::start(b"<html>".into(), &[Reply::Whole]);
    let sandbox = two_dependencies().env("XTASK_REMOTE", format!("http://{}", server.address));
    sandbox.ok("build");
    sandbox.fails("cache push");
}

#[test]
fn a_folder_that_is_not_mounted_costs_one_warning_and_one_that_cannot_be_made_fails_a_push() {
    let sandbox = two_dependencies();
    let run = sandbox.env("XTASK_REMOTE", "../mount/cache").ok("build");
    // Either dependency may be the first to ask.
    let run = run.masking("/v1/other/", "/v1/dep/");
    assert_snapshot!(run.messages(), @"
    warning: going on without the remote [TMP]/mount/cache: failed to open file
        `[TMP]/mount/cache/v1/dep/[HASH]/0.json`: No such file or directory (os error [CODE])
     |
     = help: check that the directory above it exists and is mounted, and that you have access;
        XTASK_REMOTE=off turns it off
    ");
    sandbox.write("../file", "").env("XTASK_REMOTE", "../file/cache").fails("cache push");
}

#[test]
fn a_warm_or_offline_build_never_asks_the_remote() {
    let server = Server::start(Vec::new(), &[Reply::Status(404)]);
    let sandbox = two_dependencies().env("XTASK_REMOTE", format!("http://{}", server.address));
    sandbox.ok("build --offline").has_no_messages();
    sandbox.ok("build").outcome("dep", "cached");
    sandbox.refuses("build --offline --push");
    assert_eq!(server.requests().len(), 0);
}

/// Pushes an entry, and runs `damage` with its two files in `$archive` and `$record`. Checks that
/// another store builds the entry and that its push mends it. Returns what that store was told.
#[track_caller]
fn damage_and_mend(damage: &str) -> String {
    let sandbox = bare_app_and_dep().with_folder_remote();
    sandbox.ok("build --push");
    let archive = &sandbox.remote_files("*.tar.zst")[0];
    let record = &sandbox.remote_files("*.json")[0];
    sandbox.sh(&format!("archive={archive} record={record}; {damage} 2>&1"));

    let other = sandbox.elsewhere("other");
    let build = other.ok("build").outcome("dep", "built");
    assert_eq!(other.entries().len(), 1);
    let push = other.ok("cache push");
    sandbox.elsewhere("third").ok("build").outcome("dep", "restored").has_no_messages();
    format!("{}\n{}", build.messages(), push.status("Finished"))
}

#[test]
fn an_altered_archive_costs_one_warning_and_a_push_mends_it() {
    let messages = damage_and_mend("printf x | dd of=$archive bs=1 seek=40 conv=notrunc");
    assert_snapshot!(messages, @"
    warning: a build of `dep` in the remote [TMP]/remote is damaged: its archive has the wrong
        checksum
     |
     = help: `xtask cache push` replaces it
    Finished 1 entry pushed, and 0 already in [TMP]/remote
    ");
}

#[test]
fn a_truncated_archive_costs_one_warning_and_a_push_mends_it() {
    assert_snapshot!(damage_and_mend("truncate -s 9 $archive"), @"
    warning: a build of `dep` in the remote [TMP]/remote is damaged: its archive has the wrong
        checksum
     |
     = help: `xtask cache push` replaces it
    Finished 1 entry pushed, and 0 already in [TMP]/remote
    ");
}

#[test]
fn an_overlong_archive_costs_one_warning_and_a_push_mends_it() {
    assert_snapshot!(damage_and_mend("echo more >>$archive"), @"
    warning: a build of `dep` in the remote [TMP]/remote is damaged: the file is larger than it
        should be
     |
     = help: `xtask cache push` replaces it
    Finished 1 entry pushed, and 0 already in [TMP]/remote
    ");
}

#[test]
fn a_missing_archive_costs_one_warning_and_a_push_mends_it() {
    assert_snapshot!(damage_and_mend("rm $archive"), @"
    warning: a build of `dep` in the remote [TMP]/remote is damaged: its archive is missing
     |
     = help: `xtask cache push` replaces it
    Finished 1 entry pushed, and 0 already in [TMP]/remote
    ");
}

#[test]
fn an_unreadable_record_costs_one_warning_and_a_push_mends_it() {
    assert_snapshot!(damage_and_mend("echo '{' >$record"), @"
    warning: a build of `dep` in the remote [TMP]/remote is damaged: its description can't be
        read
     |
     = help: `xtask cache push` replaces it
    Finished 1 entry pushed, and 0 already in [TMP]/remote
    ");
}

#[test]
fn a_record_that_names_a_file_outside_the_entry_costs_one_warning_and_a_push_mends_it() {
    let messages = damage_and_mend(r#"sed -i 's|"share/CMake|"../CMake|' $record"#);
    assert_snapshot!(messages, @"
    warning: a build of `dep` in the remote [TMP]/remote is damaged: its item
        `../CMakeLists.txt` leads outside its directory
     |
     = help: `xtask cache push` replaces it
    Finished 1 entry pushed, and 0 already in [TMP]/remote
    ");
}

#[test]
fn a_busy_server_or_proxy_is_asked_again() {
    for status in [429, 502, 504] {
        let server = Server::start(Vec::new(), &[Reply::Status(status), Reply::Status(404)]);
        let sandbox = bare_app_and_dep().env("XTASK_REMOTE", format!("http://{}", server.address));
        sandbox.ok("build").has_no_messages();
    }
}

#[test]
fn a_bucket_that_is_not_there_is_no_mere_miss() {
    let body = b"<Error><Code>NoSuchBucket</Code></Error>".to_vec();
    let server = Server::start(body, &[Reply::StatusWithBody(404)]);
    let [_, over_s3] = users_of(server.address);
    assert_snapshot!(build_with_one_warning(&over_s3).messages(), @"
    warning: going on without the remote s3://bucket: the server answered 404 (NoSuchBucket)
     |
     = help: check the bucket's name, AWS_REGION and AWS_ENDPOINT_URL
    ");
}

#[test]
fn a_record_counts_even_if_the_next_one_is_forbidden() {
    let sandbox = bare_app_and_dep().with_folder_remote();
    sandbox.ok("build --push");
    let record = sandbox.read(&sandbox.remote_files("0.json")[0]);
    let replies = [Reply::Whole, Reply::Status(403), Reply::Status(404)];
    let server = Server::start(record.into(), &replies);
    let reader =
        sandbox.elsewhere("other").env("XTASK_REMOTE", format!("http://{}", server.address));
    reader.ok("build").says("Downloading");
}
