//! A remote's fault costs one warning and a local build.

use super::stack;
use crate::support::{
    Sandbox,
    daemon::free_ports,
    server::{Reply, Server},
};

/// Two dependencies, which ask the remote at once.
fn pair() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().bare_dependency("other", "# other");
    sandbox.manifest("cache.remote-timeout = '1s'\n[project.app]\npath = 'app'\nneeds = ['dep', 'other']\n[dependency]\ndep.path = 'dep'\nother.path = 'other'\n");
    sandbox
}

#[test]
fn a_remote_that_is_down_silent_slow_or_refusing_costs_one_warning_and_fails_a_push() {
    let replies = [
        (Reply::Silence, "silent for 1s"),
        (Reply::Trickle, "slower than"),
        (Reply::Status(403), "answered 403"),
        (Reply::Status(503), "answered 503"),
        (Reply::CutShort, "cut short"),
    ];
    let servers = replies.map(|(reply, cause)| (Server::start(vec![b' '; 100], &[reply]), cause));
    let [closed] = free_ports();
    let addresses = servers.iter().map(|(server, cause)| (server.address.to_string(), *cause));
    for (address, cause) in addresses.chain([(format!("127.0.0.1:{closed}"), "refused")]) {
        let over_http = pair().env("XTASK_REMOTE", format!("http://{address}/cache"));
        let over_s3 = pair()
            .env("XTASK_REMOTE", "s3://bucket")
            .env("AWS_ENDPOINT_URL", format!("http://{address}"));
        for sandbox in [over_http, over_s3] {
            sandbox
                .ok("build --push")
                .outcome("dep", "built")
                .outcome("other", "built")
                .warns(1)
                .says("going on without the remote");
            sandbox.fails("cache push").says(cause);
        }
    }
    let login_page = Server::start(b"<html>".into(), &[Reply::Whole]);
    let forgetful = pair().env("XTASK_REMOTE", format!("http://{}", login_page.address));
    forgetful.ok("build");
    forgetful.fails("cache push");
    let unmounted = pair();
    unmounted.env("XTASK_REMOTE", "../mount/cache").ok("build").warns(1);
    unmounted.write("../file", "").env("XTASK_REMOTE", "../file/cache").fails("cache push");
}

#[test]
fn a_warm_or_offline_build_never_asks_the_remote() {
    let (sandbox, server) = (pair(), Server::start(Vec::new(), &[Reply::Status(404)]));
    let sandbox = sandbox.env("XTASK_REMOTE", format!("http://{}", server.address));
    sandbox.ok("build --offline").warns(0);
    sandbox.ok("build").outcome("dep", "cached");
    sandbox.refuses("build --offline --push");
    assert_eq!(server.requests().len(), 0);
}

#[test]
fn a_damaged_entry_costs_one_warning_and_a_push_mends_it() {
    let damages = [
        "printf x | dd of=$archive bs=1 seek=40 conv=notrunc",
        "truncate -s 9 $archive",
        "echo more >>$archive",
        "rm $archive",
        "echo '{' >$offer",
        "sed -i 's|\"share/CMake|\"../CMake|' $offer",
    ];
    for damage in damages {
        let sandbox = Sandbox::new().with_folder_remote();
        sandbox.bare_app_and_dep().ok("build --push");
        let (archive, offer) =
            (&sandbox.remote_files("*.tar.zst")[0], &sandbox.remote_files("*.json")[0]);
        sandbox.sh(&format!("archive={archive} offer={offer}; {damage} 2>&1"));
        let other = sandbox.elsewhere("other");
        other.ok("build").outcome("dep", "built").warns(1).says("is damaged");
        assert_eq!(other.entries().len(), 1, "{damage}");
        other.ok("cache push").says("1 entry pushed");
        sandbox.elsewhere("third").ok("build").outcome("dep", "restored").warns(0);
    }
}

#[test]
fn pushes_of_one_key_at_once_leave_a_whole_entry() {
    let sandbox = stack().with_folder_remote();
    let pushers = ["a", "b", "c"].map(|name| sandbox.elsewhere(name));
    pushers.iter().for_each(|pusher| drop(pusher.ok("build --only base")));
    for round in 0..5 {
        sandbox.sh("rm -rf ../remote");
        pushers
            .each_ref()
            .map(|pusher| pusher.start("cache push --only base"))
            .into_iter()
            .for_each(|push| drop(push.wait().exits(0)));
        sandbox
            .with_cache(format!("reader-{round}"))
            .ok("build --only base")
            .outcome("base", "restored")
            .warns(0);
    }
}

#[test]
fn credentials_go_only_to_the_users_own_remote_and_are_never_written_down() {
    let server = Server::start(Vec::new(), &[Reply::Status(401)]);
    let secrets = [
        ("XTASK_REMOTE_TOKEN", "s3cr3t-bearer"),
        ("AWS_ACCESS_KEY_ID", "s3cr3t-id"),
        ("AWS_SECRET_ACCESS_KEY", "s3cr3t-key"),
        ("AWS_SESSION_TOKEN", "s3cr3t-session"),
    ];
    let heard = |place: &str, url: &str| {
        let mut sandbox =
            secrets.iter().fold(Sandbox::new(), |sandbox, (name, value)| sandbox.env(name, value));
        sandbox = sandbox.env("AWS_ENDPOINT_URL", format!("http://{}", server.address));
        sandbox
            .bare_app_and_dep()
            .append("xtask.toml", "keyed-env = ['XTASK_R*', 'AWS_*']")
            .write("xtask.local.toml", "");
        match place {
            "XTASK_REMOTE" => sandbox = sandbox.env(place, url),
            file => drop(sandbox.append(file, &format!("[cache]\nremote = '{url}'"))),
        }
        sandbox.ok("build -v --junit ../junit.xml").says("answered 401").never_says("s3cr3t");
        sandbox.fails("cache push").never_says("s3cr3t");
        assert_eq!(sandbox.sh("grep -rl s3cr3t .. || true"), "");
        server.requests().pop().unwrap().to_lowercase()
    };
    let http = format!("http://{}/cache", server.address);
    for url in [&http, "s3://bucket/cache"] {
        let request = heard("xtask.toml", url);
        assert!(!request.contains("authorization") && !request.contains("s3cr3t"), "{request}");
    }
    assert!(heard("xtask.local.toml", &http).contains("authorization: bearer s3cr3t-bearer"));
    assert!(
        heard("XTASK_REMOTE", &http.replace("//", "//me:s3cr3t@"))
            .contains("authorization: basic bwu6cznjcjn0")
    );
    let signed = heard("XTASK_REMOTE", "s3://bucket/cache");
    assert!(
        signed.contains("credential=s3cr3t-id/")
            && signed.contains("token: s3cr3t-session")
            && !signed.contains("s3cr3t-key"),
        "{signed}"
    );
}
