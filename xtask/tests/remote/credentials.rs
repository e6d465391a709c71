//! Credentials go only to the user's own remote, and are never printed or written down.

use super::bare_app_and_dep;
use crate::support::{
    Run, Sandbox,
    server::{Reply, Server},
};
use insta::assert_snapshot;

/// Every secret of these tests holds this text.
const SECRET: &str = "s3cr3t";

const BUCKET: &str = "s3://bucket/cache";

#[track_caller]
fn assert_keeps_secrets(run: &Run) {
    assert!(!run.stdout.contains(SECRET) && !run.stderr.contains(SECRET), "{run}");
}

/// A user who has every kind of credential, and a server that refuses them all.
struct Login {
    sandbox: Sandbox,
    server: Server,
}

impl Login {
    fn new() -> Self {
        let server = Server::start(Vec::new(), &[Reply::Status(401)]);
        let sandbox = bare_app_and_dep()
            .env("XTASK_REMOTE_TOKEN", "s3cr3t-bearer")
            .env("AWS_ACCESS_KEY_ID", "s3cr3t-id")
            .env("AWS_SECRET_ACCESS_KEY", "s3cr3t-key")
            .env("AWS_SESSION_TOKEN", "s3cr3t-session")
            .env("AWS_ENDPOINT_URL", format!("http://{}", server.address));
        sandbox.append("xtask.toml", "keyed-env = ['XTASK_R*', 'AWS_*']");
        sandbox.write("xtask.local.toml", "");
        Self { sandbox, server }
    }

    fn http_url(&self) -> String {
        format!("http://{}/cache", self.server.address)
    }

    fn name_remote_in(&self, file: &str, url: &str) {
        self.sandbox.append(file, &format!("[cache]\nremote = '{url}'"));
    }

    fn name_remote_in_environment(&mut self, url: &str) {
        self.sandbox = self.sandbox.env("XTASK_REMOTE", url);
    }

    /// Builds and pushes, and checks that no secret shows. Returns the build's messages.
    #[track_caller]
    fn build_and_push(&self) -> String {
        let build = self.sandbox.ok("build -v --junit ../junit.xml");
        assert_keeps_secrets(&build);
        assert_keeps_secrets(&self.sandbox.fails("cache push"));
        assert_eq!(self.sandbox.sh(&format!("grep -rl {SECRET} .. || true")), "");
        build.messages()
    }

    /// Returns the last request with its headers, in lower case.
    fn last_request(&self) -> String {
        self.server.requests().pop().unwrap().to_lowercase()
    }

    #[track_caller]
    fn assert_sent_no_credentials(&self) {
        let request = self.last_request();
        assert!(!request.contains("authorization") && !request.contains(SECRET), "{request}");
    }
}

#[test]
fn a_server_that_the_manifest_names_gets_no_credentials() {
    let login = Login::new();
    login.name_remote_in("xtask.toml", &login.http_url());
    assert_snapshot!(login.build_and_push(), @"
    warning: going on without the remote http://127.0.0.1:[PORT]/cache: the server answered 401
     |
     = help: credentials go only to a remote that XTASK_REMOTE or xtask.local.toml names, and
        this one is the manifest's
    ");
    login.assert_sent_no_credentials();
}

#[test]
fn a_bucket_that_the_manifest_names_gets_no_credentials() {
    let login = Login::new();
    login.name_remote_in("xtask.toml", BUCKET);
    assert_snapshot!(login.build_and_push(), @"
    warning: going on without the remote s3://bucket/cache: the server answered 401
     |
     = help: credentials go only to a remote that XTASK_REMOTE or xtask.local.toml names, and
        this one is the manifest's
    ");
    login.assert_sent_no_credentials();
}

#[test]
fn a_server_that_the_local_file_names_gets_the_token() {
    let login = Login::new();
    login.name_remote_in("xtask.local.toml", &login.http_url());
    assert_snapshot!(login.build_and_push(), @"
    warning: going on without the remote http://127.0.0.1:[PORT]/cache: the server answered 401
     |
     = help: check XTASK_REMOTE_TOKEN, or the user and password in XTASK_REMOTE
    ");
    assert!(login.last_request().contains("authorization: bearer s3cr3t-bearer"));
}

#[test]
fn a_password_in_the_url_is_sent_as_basic_authentication() {
    let mut login = Login::new();
    login.name_remote_in_environment(&login.http_url().replace("//", "//me:s3cr3t@"));
    assert_snapshot!(login.build_and_push(), @"
    warning: going on without the remote http://127.0.0.1:[PORT]/cache: the server answered 401
     |
     = help: check XTASK_REMOTE_TOKEN, or the user and password in XTASK_REMOTE
    ");
    assert!(login.last_request().contains("authorization: basic bwu6cznjcjn0"));
}

#[test]
fn a_bucket_that_the_environment_names_gets_a_signature_and_never_the_key() {
    let mut login = Login::new();
    login.name_remote_in_environment(BUCKET);
    assert_snapshot!(login.build_and_push(), @"
    warning: going on without the remote s3://bucket/cache: the server answered 401
     |
     = help: check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and that they may list the
        bucket too
    ");
    let request = login.last_request();
    assert!(request.contains("credential=s3cr3t-id/"), "{request}");
    assert!(request.contains("token: s3cr3t-session"), "{request}");
    assert!(!request.contains("s3cr3t-key"), "{request}");
}

#[test]
fn a_malformed_url_is_refused_without_showing_its_password() {
    let Login { sandbox, server } = Login::new();
    let address = server.address;
    let urls = [
        format!("ftp://me:{SECRET}@{address}/x"),
        format!("http:/me:{SECRET}@{address}/x"),
        format!("http://me:{SECRET}@{address}/a@{address}/x"),
    ];
    let refusals = urls.map(|url| {
        let run = sandbox.env("XTASK_REMOTE", url).refuses("build");
        assert_keeps_secrets(&run);
        run.messages()
    });
    assert_snapshot!(refusals.join("\n"), @"
    error: the remote's scheme isn't known
    --> XTASK_REMOTE
     = help: give a directory, or a file, http, https or s3 URL
    error: the remote looks like a URL, but has no `://`
    --> XTASK_REMOTE
     = help: correct it, or start a directory with `./`
    error: the remote has an `@` after a `/`, which leaves its host in doubt
    --> XTASK_REMOTE
     = help: write %2F for a `/` in a password, and %40 for an `@` in a path
    ");
}

#[test]
fn a_misspelt_key_is_refused_without_showing_the_password_on_its_line() {
    let Login { sandbox, server } = Login::new();
    let line = format!("cache.remot = 'http://me:{SECRET}@{}'", server.address);
    let run = sandbox.write("xtask.local.toml", line).refuses("build");
    assert_keeps_secrets(&run);
    assert_snapshot!(run.messages(), @"
    error: unknown key `remot` in `cache`
     --> xtask.local.toml:1:7
      |
    1 | cache.remot = 'http://*********@127.0.0.1:[PORT]'
      | [CARETS]
      |
      = help: did you mean `remote`? `remote` names a cache that machines share: a directory,
        or an http, https or s3 URL.
    ");
}
