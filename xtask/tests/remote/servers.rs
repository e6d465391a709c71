//! Against the real nginx, and SeaweedFS as a real S3 server.

use crate::support::{
    Sandbox,
    daemon::{Daemon, free_ports},
    fixtures::APP_AND_DEP,
    tools, wait_until,
};

/// Over https, with a certificate from a site's own authority.
fn nginx(sandbox: &Sandbox) -> (Daemon, Sandbox) {
    let ([port], top) = (free_ports(), &sandbox.top);
    let issue = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 2";
    sandbox.at(top).sh(&format!(
        "{issue} -subj /CN=authority -keyout authority.key -out authority.pem\n\
         {issue} -subj /CN=server -keyout server.key -out server.pem -CA authority.pem -CAkey authority.key \
         -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:false"
    ));
    let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|kind| format!("{kind}_temp_path {top}/nginx-{kind};"))
        .concat();
    let configuration = format!(
        "daemon off; master_process off; pid {top}/nginx.pid; events {{}}\nhttp {{ access_log off; {temporary}\n\
         server {{ listen 127.0.0.1:{port} ssl; ssl_protocols TLSv1.2 TLSv1.3; ssl_certificate {top}/server.pem; ssl_certificate_key {top}/server.key;\n\
         root {top}/remote; dav_methods PUT; create_full_put_path on; client_max_body_size 0;\n\
         location / {{ limit_except GET {{ auth_basic cache; auth_basic_user_file {top}/users; }} }} }} }}"
    );
    sandbox.write("../nginx.conf", configuration).write("../users", "ci:{PLAIN}p@ss\n");
    let daemon = Daemon::start(
        sandbox,
        "nginx",
        "TERM",
        &format!("/usr/sbin/nginx -e stderr -c {top}/nginx.conf"),
    )
    .listening_on(port);
    let trusting = sandbox.env("SSL_CERT_FILE", top.join("authority.pem"));
    (daemon, trusting.env("XTASK_REMOTE", format!("https://ci:p%40ss@127.0.0.1:{port}/team")))
}

fn s3(sandbox: &Sandbox) -> (Daemon, Sandbox) {
    let identity = r#"{"name": "ci", "credentials": [{"accessKey": "id", "secretKey": "se/cr+et"}], "actions": ["Admin", "Read", "Write", "List"]}"#;
    sandbox.write("../s3.json", format!(r#"{{"identities": [{identity}]}}"#)).sh("mkdir ../weed");
    let (parts, ports) = (["s3", "master", "volume", "filer"], free_ports::<8>());
    let flags: String = parts
        .iter()
        .zip(ports.chunks(2))
        .map(|(part, ports)| format!(" -{part}.port={} -{part}.port.grpc={}", ports[0], ports[1]))
        .collect();
    let line = format!(
        "{}/bin/weed server -dir=weed -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.peers=none -master.telemetry=false -master.volumeSizeLimitMB=64 -volume.max=20 \
         -s3 -s3.config=s3.json -s3.port.iceberg=0{flags}",
        tools::prefix("servers")
    );
    let (daemon, endpoint) = (
        Daemon::start(sandbox, "weed", "KILL", &line).listening_on(ports[0]),
        format!("http://127.0.0.1:{}", ports[0]),
    );
    let put = |name: &str| {
        format!(
            "curl -s -o /dev/null -w '%{{http_code}}' --aws-sigv4 aws:amz:us-east-1:s3 -u id:se/cr+et -H x-amz-content-sha256:UNSIGNED-PAYLOAD -X PUT {endpoint}/{name} || true"
        )
    };
    wait_until("the bucket is made", || {
        ["200", "409"].contains(&sandbox.sh(&put("team")).as_str())
    });
    wait_until("it takes writes", || sandbox.sh(&put("team/probe -d some")) == "200");
    let keys = sandbox.env("AWS_ACCESS_KEY_ID", "id").env("AWS_SECRET_ACCESS_KEY", "se/cr+et");
    (daemon, keys.env("AWS_ENDPOINT_URL", endpoint).env("XTASK_REMOTE", "s3://team/é cache+1"))
}

#[test]
#[ignore = "needs nginx and SeaweedFS, and builds Kokkos and Kokkos Kernels"]
fn kokkos_and_kernels_go_through_each_server_to_a_store_at_another_path() {
    let sandbox = Sandbox::new().with_shared_store();
    sandbox.kernels_consumer().ok("build --only kernels");
    for (name, start) in [("http", nginx as fn(&Sandbox) -> (Daemon, Sandbox)), ("s3", s3)] {
        let (_daemon, pusher) = start(&sandbox);
        let stranger = match name {
            "http" => pusher.env(
                "XTASK_REMOTE",
                pusher.sh("echo \"$XTASK_REMOTE\"").replace("p%40ss", "wrong"),
            ),
            _ => pusher.env("AWS_SECRET_ACCESS_KEY", "wrong"),
        };
        stranger.fails("cache push").says("the server answered 40");
        [(); 2]
            .map(|()| pusher.start("cache push"))
            .into_iter()
            .for_each(|push| drop(push.wait().exits(0)));
        pusher.ok("cache push").says("2 already");

        let consumer = pusher.elsewhere(name);
        let run = consumer
            .ok("build")
            .outcome("kokkos", "restored")
            .outcome("kernels", "restored")
            .warns(0)
            .never_says("Building k");
        assert_eq!(run.tests("passed"), ["app"]);
        assert_eq!(consumer.prints(""), "45");
        let (old, new) = (&sandbox.cache, &consumer.cache);
        assert_eq!(
            consumer.sh(&format!(
                "grep -rlI '{old}' '{new}/v1/entries' build/*/app/build.ninja || true"
            )),
            ""
        );
    }
}

#[test]
#[ignore = "needs nginx"]
fn https_takes_a_sites_own_authority_and_refuses_a_certificate_that_it_doesnt_know() {
    let sandbox = Sandbox::new();
    let (_daemon, trusting) = nginx(&sandbox);
    let server = trusting.sh("echo \"$XTASK_REMOTE\"").replace("ci:p%40ss@", "");
    sandbox.bare_app_and_dep().sh("mkdir -p ../remote/team && tar -czf ../remote/team/dep.tgz dep");
    sandbox.manifest(&APP_AND_DEP.replace("path = 'dep'", &format!("url = '{server}/dep.tgz'")));

    let wary = trusting.env("SSL_CERT_FILE", "/etc/ssl/certs/ca-certificates.crt");
    wary.fails("fetch").says("UnknownIssuer").says("SSL_CERT_FILE").never_says("trying again");
    trusting.ok("fetch");
    wary.ok("build --push").outcome("dep", "built").warns(1).says("SSL_CERT_FILE");
    trusting.ok("cache push").says("1 entry pushed");
    trusting.elsewhere("other").ok("build").outcome("dep", "restored").warns(0);
}
