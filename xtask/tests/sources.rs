//! Fetching, pinning and unpacking.

use crate::support::{
    Sandbox,
    fixtures::*,
    server::{Reply, Server},
};

/// A dependency in ../upstream that installs its file `version`, and a manifest that gets it by
/// `source`.
fn upstream(source: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .bare("app", "add_test(NAME fine COMMAND true)")
        .bare("../upstream", "install(FILES version DESTINATION .)");
    sandbox.write("../upstream/version", "1\n");
    use_source(&sandbox, source);
    sandbox
}

fn use_source(sandbox: &Sandbox, source: &str) {
    sandbox.manifest(
        &APP_AND_DEP.replace("path = 'dep'", &source.replace("TOP", sandbox.top.as_str())),
    );
}

#[track_caller]
fn version(sandbox: &Sandbox, arguments: &str) -> String {
    sandbox
        .read(sandbox.ok(&format!("build {arguments}")).prefix("dep").join("version"))
        .trim()
        .into()
}

fn serve(sandbox: &Sandbox, replies: &[Reply]) -> Server {
    sandbox.sh("tar czf ../dep.tgz -C .. upstream");
    Server::start(std::fs::read(sandbox.top.join("dep.tgz")).unwrap(), replies)
}

#[test]
fn the_lock_file_decides_the_commit_until_update_moves_it() {
    let sandbox = upstream("git = 'file://TOP/upstream'\nref = 'main'");
    let first = sandbox.commit("../upstream");
    sandbox.refuses("build --locked").says("xtask.lock has no pin").says("xtask fetch");
    sandbox.ok("plan").says("isn't pinned yet");
    assert!(!sandbox.exists("xtask.lock"));
    assert_eq!(version(&sandbox, ""), "1");
    assert!(sandbox.read("xtask.lock").contains(&first));
    let second = sandbox.write("../upstream/version", "2").commit("../upstream");
    // The old protocol gives out only what a ref points at, so a shallow fetch misses the pin.
    let elsewhere = sandbox.second_checkout("elsewhere").with_cache("other-cache");
    let old_protocol = elsewhere
        .env("GIT_CONFIG_COUNT", 1)
        .env("GIT_CONFIG_KEY_0", "protocol.version")
        .env("GIT_CONFIG_VALUE_0", 0);
    assert_eq!(version(&old_protocol, "--locked"), "1");
    sandbox.ok("update dep").says(&format!("{} -> {}", &first[..12], &second[..12]));
    assert_eq!(version(&sandbox, "--locked"), "2");
}

#[test]
fn tags_commits_and_followed_branches_resolve() {
    let sandbox = upstream("");
    let first = sandbox.commit("../upstream");
    sandbox.sh(
        "cd ../upstream && git -c user.name=t -c user.email=t@example.org tag -a -m release v1.0",
    );
    sandbox.write("../upstream/version", "2").commit("../upstream");
    for reference in ["v1.0", &first, &first[..9]] {
        use_source(&sandbox, &format!("git = '../upstream'\nref = '{reference}'"));
        assert_eq!(version(&sandbox, ""), "1");
    }
    assert_eq!(sandbox.entries().len(), 1);
    use_source(&sandbox, "git = '../upstream'\nref = 'v1.O'");
    sandbox.refuses("build").says("did you mean `v1.0`?").says("xtask.toml:6");
    use_source(&sandbox, "git = '../upstream'\nref = 'main'\nlock = false");
    assert_eq!(version(&sandbox, ""), "2");
    sandbox.write("../upstream/version", "3").commit("../upstream");
    assert_eq!((version(&sandbox, "--offline"), version(&sandbox, "")), ("2".into(), "3".into()));
    assert!(!sandbox.read("xtask.lock").contains("main"));
}

#[test]
fn submodules_and_subdir_are_fetched() {
    let sandbox = upstream("git = 'file://TOP/outer'\nsubmodules = true\nsubdir = 'inner'");
    let sandbox = sandbox
        .env("GIT_CONFIG_COUNT", 1)
        .env("GIT_CONFIG_KEY_0", "protocol.file.allow")
        .env("GIT_CONFIG_VALUE_0", "always");
    sandbox.commit("../upstream");
    sandbox.write("../outer/README", "").commit("../outer");
    sandbox.sh("cd ../outer && git submodule add -q ../upstream inner");
    sandbox.commit("../outer");
    assert_eq!(version(&sandbox, ""), "1");
    use_source(&sandbox, "git = 'file://TOP/outer'\nsubmodules = true\nsubdir = 'iner'");
    sandbox.refuses("build").says("has no folder `iner`").says("did you mean `inner`?");
}

#[test]
fn patches_apply_once_to_a_copy_and_builds_never_write_into_the_stored_source() {
    let sandbox = upstream("url = '../dep.tgz'\npatches = ['more.patch']");
    sandbox
        .append("../upstream/CMakeLists.txt", "file(APPEND ${CMAKE_SOURCE_DIR}/version built)")
        .sh("tar czf ../dep.tgz -C .. upstream");
    let patch = "--- a/version\n+++ b/version\n@@ -1 +1,2 @@\n 1\n+patched\n";
    sandbox.write("more.patch", patch);
    assert_eq!(version(&sandbox, ""), "1\npatched\nbuilt");
    assert_eq!(version(&sandbox, "--preset debug"), "1\npatched\nbuilt");
    sandbox.write("more.patch", patch.replace("patched", "again").replace('\n', "\r\n"));
    assert_eq!(version(&sandbox, ""), "1\nagain\nbuilt");
    sandbox
        .write("more.patch", patch.replace(" 1\n", " 9\n"))
        .refuses("build")
        .says("more.patch doesn't apply to `dep`");
    sandbox.ok("cache verify");
}

#[test]
fn a_source_is_fetched_once_for_all_variants_and_a_warm_build_never_asks_again() {
    let sandbox = upstream("");
    let server = serve(&sandbox, &[Reply::Whole]);
    use_source(
        &sandbox,
        &format!("url = '{}'\nsha256 = '{}'", server.url(), sandbox.sha256("../dep.tgz")),
    );
    sandbox.refuses("build --offline").says("xtask fetch");
    sandbox.ok("fetch --preset debug --preset release");
    assert!(sandbox.entries().is_empty());
    sandbox.ok("build --offline --preset debug --preset release");
    sandbox.sh("rm -r ../cache/v1/sources");
    sandbox.second_checkout("other").ok("build --preset debug").outcome("dep", "cached");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_warm_build_never_contacts_a_git_server() {
    let sandbox = upstream("git = 'file://TOP/upstream'\nref = 'main'");
    sandbox.commit("../upstream");
    sandbox.ok("build");
    sandbox.sh("rm -rf ../upstream");
    sandbox.second_checkout("other").ok("build").outcome("dep", "cached");
    sandbox.ok("build --preset debug").outcome("dep", "built");
}

#[test]
fn the_first_download_pins_an_archive_and_a_changed_one_is_refused() {
    let sandbox = upstream("url = 'file://TOP/dep.tgz'");
    sandbox.sh("tar czf ../dep.tgz -C .. upstream");
    assert_eq!(version(&sandbox, ""), "1");
    let pinned = sandbox.sha256("../dep.tgz");
    sandbox.write("../upstream/version", "2").sh("tar czf ../dep.tgz -C .. upstream");
    let elsewhere = sandbox.with_cache("other-cache");
    elsewhere
        .refuses("build")
        .says("wrong checksum")
        .says(&pinned)
        .says(&sandbox.sha256("../dep.tgz"))
        .says("xtask.toml:5")
        .says("xtask update dep");
    elsewhere.ok("update");
    assert_eq!(version(&elsewhere, ""), "2");
}

#[test]
fn downloads_are_retried_and_a_truncated_one_is_never_used() {
    let sandbox = upstream("");
    let broken = serve(&sandbox, &[Reply::CutShort]);
    use_source(&sandbox, &format!("url = '{}'", broken.url()));
    sandbox.fails("build").says("can't download").says("cut short");
    assert!(!sandbox.exists("xtask.lock") && !sandbox.exists("../cache/v1/sources"));
    let missing = serve(&sandbox, &[Reply::Status(404)]);
    use_source(&sandbox, &format!("url = '{}'", missing.url()));
    sandbox.fails("build").says("the server answered 404");
    assert_eq!(missing.requests().len(), 1);
    let flaky = serve(&sandbox, &[Reply::Status(503), Reply::CutShort, Reply::Whole]);
    use_source(&sandbox, &format!("url = '{}'", flaky.url()));
    assert_eq!(version(&sandbox, ""), "1");
}

#[test]
fn downloads_go_through_the_usual_proxy() {
    let sandbox = upstream("url = 'http://sources.invalid/dep.tar.gz'");
    let proxy = serve(&sandbox, &[Reply::Whole]);
    let names = ["ALL_PROXY", "all_proxy", "HTTPS_PROXY", "https_proxy", "HTTP_PROXY"];
    let sandbox = names.iter().fold(sandbox, |sandbox, name| sandbox.env(name, ""));
    assert_eq!(version(&sandbox.env("http_proxy", format!("http://{}", proxy.address)), ""), "1");
    assert!(proxy.requests()[0].contains("sources.invalid"));
}

#[test]
fn every_kind_of_archive_unpacks_and_a_cut_one_is_refused() {
    let sandbox = upstream("url = '../archive'");
    for (index, options) in
        ["cf", "czf", "cJf", "cjf", "cf ../x --zstd", "cf ../x --format=zip"].iter().enumerate()
    {
        let options = if options.contains("../x") {
            options.replace("../x", "archive")
        } else {
            format!("{options} archive")
        };
        sandbox
            .write("../upstream/version", index.to_string())
            .sh(&format!("rm -f xtask.lock && cd .. && cmake -E tar {options} upstream"));
        assert_eq!(version(&sandbox, ""), index.to_string(), "{options}");
        let whole = std::fs::read(sandbox.top.join("archive")).unwrap();
        sandbox.write("../archive", &whole[..(whole.len() * 2 / 3).min(1100)]).sh("rm xtask.lock");
        sandbox.refuses("build").says("cut short, or is no archive");
    }
    sandbox
        .write("../archive", "<html>Please sign in</html>")
        .refuses("build")
        .says("is no archive");
}

#[test]
fn an_archive_that_leaves_its_folder_or_expands_too_far_is_refused() {
    use tar::EntryType::{Link, Regular, Symlink};
    let sandbox = upstream("url = '../bad.tar'");
    let outside = sandbox.top.join("escaped");
    let hostile: [&[(&str, tar::EntryType, &str)]; 7] = [
        &[("../../../../../escaped", Regular, "")],
        &[(outside.as_str(), Regular, "")],
        &[("top/link", Symlink, sandbox.top.as_str())],
        &[("top/link", Symlink, "../../..")],
        &[("top/link", Symlink, sandbox.top.as_str()), ("top/link/escaped", Regular, "")],
        &[("top/a/up", Symlink, ".."), ("top/link", Symlink, "a/up/..")],
        &[("top/link", Link, "/etc/passwd")],
    ];
    for entries in hostile {
        let mut builder = tar::Builder::new(Vec::new());
        for (name, kind, target) in entries {
            let mut header = tar::Header::new_old();
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.set_entry_type(*kind);
            header.set_link_name_literal(target).unwrap();
            header.set_size(0);
            header.set_cksum();
            builder.append(&header, std::io::empty()).unwrap();
        }
        sandbox
            .write("../bad.tar", builder.into_inner().unwrap())
            .refuses("build")
            .says("leads outside its folder");
        assert!(!outside.exists());
    }
    sandbox.write("../upstream/zeros", vec![0; 3 << 20]).sh("tar czf ../bad.tar -C .. upstream");
    sandbox
        .env("XTASK_MAX_UNPACKED_SIZE", "1MiB")
        .refuses("build")
        .says("expands to more than 1.0 MiB");
    assert_eq!(sandbox.sh("find ../cache/v1/scratch -mindepth 1"), "");
}

#[test]
fn a_fetch_command_writes_the_archive_and_its_failure_is_shown() {
    let sandbox = upstream("fetch-command = ['./get', '${out}']");
    sandbox.script("get", "echo no such release >&2; exit 3");
    sandbox.fails("build").says("no such release").says("exit code 3");
    sandbox.script("get", "tar czf \"$1\" -C .. upstream");
    assert_eq!(version(&sandbox, ""), "1");
    sandbox.script("get", "exit 1");
    assert_eq!(version(&sandbox, "--preset debug"), "1");
}

#[test]
fn source_replaces_a_packages_source_and_a_damaged_stored_source_is_fetched_again() {
    let sandbox = upstream("url = '../dep.tgz'");
    sandbox.sh("tar czf ../dep.tgz -C .. upstream");
    sandbox.write("../upstream/version", "local").ok("fetch");
    assert_eq!(version(&sandbox, "--source dep=../upstream"), "local");
    sandbox.sh("for file in ../cache/v1/sources/*/tree/version; do echo spoilt >$file; done");
    sandbox.fails("cache verify").says("the source of dep: version was altered");
    assert_eq!(version(&sandbox, ""), "1");
}

#[test]
fn a_project_can_come_from_git_too() {
    let sandbox = upstream("");
    sandbox.manifest("[project.dep]\ngit = '../upstream'").commit("../upstream");
    assert_eq!(version(&sandbox, ""), "1");
    sandbox.write("../upstream/version", "2").commit("../upstream");
    sandbox.ok("update");
    assert_eq!(version(&sandbox, ""), "2");
}

#[test]
fn a_lock_file_is_read_as_people_save_it_and_refused_when_it_is_unclear() {
    let sandbox = upstream("git = '../upstream'");
    sandbox.commit("../upstream");
    sandbox.ok("build");
    let lock = sandbox.read("xtask.lock");
    sandbox
        .write("xtask.lock", format!("\u{feff}{}", lock.replace('\n', "\r\n")))
        .ok("build --locked")
        .outcome("dep", "cached");
    sandbox
        .write("xtask.lock", format!("{lock}<<<<<<< HEAD\n"))
        .refuses("build")
        .says("merge conflict");
    sandbox
        .write("xtask.lock", lock.replace("format = 1", "format = 2"))
        .refuses("build")
        .says("upgrade xtask");
}

#[test]
fn the_users_git_settings_do_not_change_a_checkout() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().commit("dep");
    sandbox
        .manifest(&APP_AND_DEP.replace("path = 'dep'", "git = 'dep'"))
        .write("../settings/git/attributes", "* text eol=crlf\n");
    let run = sandbox
        .env("XDG_CONFIG_HOME", sandbox.top.join("settings"))
        .env("GIT_DEFAULT_HASH", "sha256")
        .ok("build");
    assert_eq!(
        sandbox.read(run.prefix("dep").join("share/CMakeLists.txt")),
        sandbox.read("dep/CMakeLists.txt")
    );
}
