//! Against the real nginx, and SeaweedFS as a real S3 server.

use super::bare_app_and_dep;
use crate::reuse;
use crate::support::{
    Sandbox,
    daemon::{Daemon, free_ports},
    fixtures::APP_AND_DEP,
    tools, wait_until,
};
use insta::assert_snapshot;

/// A running server, and two users of it.
struct Remote {
    _daemon: Daemon,
    /// This address holds no credentials.
    url: String,
    /// This user has the right credentials.
    member: Sandbox,
    /// This user has a wrong password or key.
    stranger: Sandbox,
}

/// Starts nginx over https, with a certificate from a site's own authority.
fn nginx(sandbox: &Sandbox) -> Remote {
    let [port] = free_ports();
    let top = &sandbox.top;
    let issue = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 2";
    sandbox.at(top).sh(&format!(
        r"
        {issue} -subj /CN=authority -keyout authority.key -out authority.pem
        {issue} -subj /CN=server -keyout server.key -out server.pem \
            -CA authority.pem -CAkey authority.key \
            -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:false"
    ));
    let configuration = r"
        daemon off;
        master_process off;
        pid @TOP@/nginx.pid;
        events {}
        http {
            access_log off;
            client_body_temp_path @TOP@/nginx-client-body;
            proxy_temp_path @TOP@/nginx-proxy;
            fastcgi_temp_path @TOP@/nginx-fastcgi;
            uwsgi_temp_path @TOP@/nginx-uwsgi;
            scgi_temp_path @TOP@/nginx-scgi;
            server {
                listen 127.0.0.1:@PORT@ ssl;
                ssl_protocols TLSv1.2 TLSv1.3;
                ssl_certificate @TOP@/server.pem;
                ssl_certificate_key @TOP@/server.key;
                root @TOP@/remote;
                dav_methods PUT;
                create_full_put_path on;
                client_max_body_size 0;
                location / {
                    limit_except GET { auth_basic cache; auth_basic_user_file @TOP@/users; }
                }
            }
        }";
    let configuration =
        configuration.replace("@TOP@", top.as_str()).replace("@PORT@", &port.to_string());
    sandbox.write("../nginx.conf", configuration).write("../users", "ci:{PLAIN}p@ss\n");
    let line = format!("/usr/sbin/nginx -e stderr -c {top}/nginx.conf");
    let daemon = Daemon::start(sandbox, "nginx", "TERM", &line).listening_on(port);

    let trusting = sandbox.env("SSL_CERT_FILE", top.join("authority.pem"));
    let with_password = |password| {
        trusting.env("XTASK_REMOTE", format!("https://ci:{password}@127.0.0.1:{port}/team"))
    };
    Remote {
        _daemon: daemon,
        url: format!("https://127.0.0.1:{port}/team"),
        member: with_password("p%40ss"),
        stranger: with_password("wrong"),
    }
}

fn seaweedfs(sandbox: &Sandbox) -> Remote {
    let identities = r#"{"identities": [{
        "name": "ci",
        "credentials": [{"accessKey": "id", "secretKey": "se/cr+et"}],
        "actions": ["Admin", "Read", "Write", "List"]
    }]}"#;
    sandbox.write("../s3.json", identities).sh("mkdir ../weed");
    // On a busy machine, a new SeaweedFS can take longer to answer a PUT than we wait by default.
    sandbox.write("xtask.local.toml", "cache.remote-timeout = '3m'\n");

    let mut line = format!(
        "{}/bin/weed server -dir=weed -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.peers=none \
         -master.telemetry=false -master.volumeSizeLimitMB=64 -volume.max=20 \
         -s3 -s3.config=s3.json -s3.port.iceberg=0",
        tools::prefix("servers")
    );
    let ports = free_ports::<8>();
    for (part, pair) in ["s3", "master", "volume", "filer"].iter().zip(ports.chunks(2)) {
        line += &format!(" -{part}.port={} -{part}.port.grpc={}", pair[0], pair[1]);
    }
    let daemon = Daemon::start(sandbox, "weed", "KILL", &line).listening_on(ports[0]);

    let endpoint = format!("http://127.0.0.1:{}", ports[0]);
    let status_of_put = |target: &str| {
        sandbox.sh(&format!(
            "curl -s -o ../answer -w '%{{http_code}}' --aws-sigv4 aws:amz:us-east-1:s3 \
             -u id:se/cr+et -H x-amz-content-sha256:UNSIGNED-PAYLOAD \
             -X PUT {endpoint}/{target} || true"
        ))
    };
    wait_until("the bucket is made", || ["200", "409"].contains(&status_of_put("team").as_str()));
    wait_until("it takes writes", || status_of_put("team/probe -d some") == "200");

    let url = "s3://team/é cache+1";
    let member = sandbox
        .env("AWS_ACCESS_KEY_ID", "id")
        .env("AWS_SECRET_ACCESS_KEY", "se/cr+et")
        .env("AWS_ENDPOINT_URL", &endpoint)
        .env("XTASK_REMOTE", url);
    let stranger = member.env("AWS_SECRET_ACCESS_KEY", "wrong");
    Remote { _daemon: daemon, url: url.into(), member, stranger }
}

/// Checks that a stranger can't push the two built dependencies, and that two pushes at once
/// leave both on the server. Returns what the stranger and a third push were told.
fn push_two_entries(remote: &Remote) -> String {
    let refused = remote.stranger.fails("cache push");
    let first = remote.member.start("cache push");
    let second = remote.member.start("cache push");
    first.wait().exits(0);
    second.wait().exits(0);
    let third = remote.member.ok("cache push");
    format!("{}\n{}", refused.messages(), third.status("Finished"))
}

fn two_built_dependencies() -> Sandbox {
    let sandbox = bare_app_and_dep();
    sandbox.append("xtask.toml", "needs = ['base']\n[dependency.base]\npath = 'base'");
    sandbox.bare_dependency("base", "").ok("build --only dep");
    sandbox
}

#[test]
#[ignore = "needs nginx"]
fn nginx_takes_pushes_only_with_the_right_password() {
    assert_snapshot!(push_two_entries(&nginx(&two_built_dependencies())), @r"
    error: can't push `base` to the remote https://127.0.0.1:[PORT]/team: the server answered
        401
     |
     = help: check XTASK_REMOTE_TOKEN, or the user and password in XTASK_REMOTE
    Finished 0 entries pushed, and 2 already in https://127.0.0.1:[PORT]/team
    ");
}

#[test]
#[ignore = "needs SeaweedFS"]
fn s3_takes_pushes_only_with_the_right_key() {
    assert_snapshot!(push_two_entries(&seaweedfs(&two_built_dependencies())), @r"
    error: can't push `base` to the remote s3://team/é cache+1: the server answered 403
        (SignatureDoesNotMatch)
     |
     = help: check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and that they may list the
        bucket too
    Finished 0 entries pushed, and 2 already in s3://team/é cache+1
    ");
}

/// Pushes Kokkos and Kokkos Kernels, and builds an app on them in another store.
fn assert_kernels_travel(remote: &Remote, consumer_name: &str) {
    push_two_entries(remote);
    let consumer = remote.member.elsewhere(consumer_name);
    let run = consumer.ok("build").outcome("kokkos", "restored").outcome("kernels", "restored");
    let run = run.warns(0);
    assert_eq!(run.phases("kokkos"), "");
    assert_eq!(run.phases("kernels"), "");
    assert_eq!(run.tests("passed"), ["app"]);
    assert_eq!(consumer.prints(""), "45");

    let old_store = &remote.member.cache;
    let new_files = format!("'{}/v1/entries' build/*/app/build.ninja", consumer.cache);
    assert_eq!(consumer.sh(&format!("grep -rlI '{old_store}' {new_files} || true")), "");
}

#[test]
#[ignore = "needs nginx and SeaweedFS, and builds Kokkos and Kokkos Kernels"]
fn kokkos_and_kernels_go_through_each_server_to_a_store_at_another_path() {
    let sandbox = Sandbox::new().with_shared_store();
    sandbox.kernels_consumer().ok("build --only kernels");
    assert_kernels_travel(&nginx(&sandbox), "http");
    assert_kernels_travel(&seaweedfs(&sandbox), "s3");
}

/// Returns the same user, trusting only the system's authorities.
fn without_the_sites_authority(sandbox: &Sandbox) -> Sandbox {
    sandbox.env("SSL_CERT_FILE", "/etc/ssl/certs/ca-certificates.crt")
}

#[test]
#[ignore = "needs nginx"]
fn a_download_over_https_needs_the_sites_own_authority_and_is_not_retried_without_it() {
    let sandbox = bare_app_and_dep();
    let remote = nginx(&sandbox);
    sandbox.sh("mkdir -p ../remote/team && tar -czf ../remote/team/dep.tgz dep");
    let source = format!("url = '{}/dep.tgz'", remote.url);
    sandbox.manifest(&APP_AND_DEP.replace("path = 'dep'", &source));

    let run = without_the_sites_authority(&remote.member).fails("fetch");
    assert_snapshot!(run.messages(), @r"
    error: can't download https://127.0.0.1:[PORT]/team/dep.tgz: invalid peer certificate:
        UnknownIssuer
     --> xtask.toml:5:7
      |
    5 | url = 'https://127.0.0.1:[PORT]/team/dep.tgz'
      | [CARETS]
      |
      = help: if the server's authority is your site's own, add it to the system's, or name it
        in SSL_CERT_FILE
    ");
    remote.member.ok("fetch");
}

#[test]
#[ignore = "needs nginx"]
fn a_remote_over_https_needs_the_sites_own_authority() {
    let remote = nginx(&bare_app_and_dep());
    let run = without_the_sites_authority(&remote.member).ok("build --push");
    assert_snapshot!(run.outcome("dep", "built").messages(), @r"
    warning: going on without the remote https://127.0.0.1:[PORT]/team: invalid peer
        certificate: UnknownIssuer
     |
     = help: if the server's authority is your site's own, add it to the system's, or name it
        in SSL_CERT_FILE
    ");
    assert_snapshot!(remote.member.ok("cache push").status("Finished"), @r"
    Finished 1 entry pushed, and 0 already in https://127.0.0.1:[PORT]/team
    ");
    remote.member.elsewhere("other").ok("build").outcome("dep", "restored").has_no_messages();
}

#[test]
#[ignore = "needs nginx"]
fn nginx_carries_a_projects_build_and_results() {
    reuse::serves_a_new_machine(&nginx(&reuse::two_programs()).member);
}

#[test]
#[ignore = "needs SeaweedFS"]
fn s3_carries_a_projects_build_and_results() {
    reuse::serves_a_new_machine(&seaweedfs(&reuse::two_programs()).member);
}
