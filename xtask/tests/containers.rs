//! Podman and Apptainer are real. Docker's engine can't run beside them here, so its command line
//! goes to Podman.

use crate::support::{Sandbox, XTASK, fixtures::*, is_running, tools, wait_until};
use rustix::process::Signal;

/// It passes only inside the image, which has a file that this machine lacks and no Ninja.
fn project(container: &str) -> Sandbox {
    let sandbox = Sandbox::named("a, b").with_cache("the cache");
    let inside = "add_test(NAME inside COMMAND sh -c \"test -e /is-the-image && test -z \\\"$OUTER\\\" && test \\\"$GIVEN\\\" = 'a b'\")";
    sandbox.app_and_dep().append("app/CMakeLists.txt", inside);
    sandbox.append(
        "xtask.toml",
        &format!("[preset.default]\nenv.GIVEN = 'a b'\ncontainer = {{ {container} }}"),
    );
    sandbox.env("OUTER", 1).env("CFLAGS", "-DVALUE=9")
}

fn podman(container: &str) -> Sandbox {
    let configuration = tools::prefix("podman");
    project(container)
        .env("CONTAINERS_CONF", configuration.join("containers.conf"))
        .env("CONTAINERS_STORAGE_CONF", configuration.join("storage.conf"))
}

fn apptainer(image: &str) -> Sandbox {
    project(&format!("image = '{image}', args = ['--no-privs']"))
        .path_first(tools::prefix("servers").join("bin"))
}

fn builds_tests_and_caches(sandbox: &Sandbox) {
    let run = sandbox.ok("build").outcome("dep", "built");
    assert_eq!(run.tests("passed"), ["app", "inside"]);
    assert!(sandbox.exists("build/default/app/Makefile"));
    assert_eq!(sandbox.ok("run -- app").stdout, "1\n");
    assert_eq!(sandbox.sh("find build ../the\\ cache ! -user $(id -u)"), "");
    assert!(!sandbox.sh("cat ../the\\ cache/v1/records/dep/*").contains("/usr/"));
    sandbox.second_checkout("other").ok("build --only dep").outcome("dep", "cached");
    assert_eq!(sandbox.write("dep/dep.c", library_source("dep", "5")).prints(""), "5");
}

#[test]
#[ignore = "needs Podman"]
fn podman_builds_and_tests_and_the_images_digest_is_in_the_key() {
    let tag = format!("localhost/moving-{}", std::process::id());
    let sandbox = podman(&format!("image = '{tag}'"));
    sandbox.refuses("build --offline").says("isn't on this machine");
    sandbox.sh(&format!("podman tag localhost/xtask-test {tag}"));
    builds_tests_and_caches(&sandbox);
    sandbox.sh(&format!(
        "id=$(podman create {tag} true) && podman commit -q -c 'ENTRYPOINT [\"false\"]' $id {tag} && podman rm $id"
    ));
    let run = sandbox.run("build");
    sandbox.sh(&format!("podman rmi {tag}"));
    run.exits(0).outcome("dep", "built").says("container changed");
}

/// Runs as `nobody`, who owns the sandbox, sees the toolchains in ../tools, and has the subordinate
/// ids in ../ids.
fn as_ordinary_user(sandbox: &Sandbox) -> Sandbox {
    let (top, tools) = (&sandbox.top, tools::prefix(""));
    // The user may not be able to reach the binary, and Podman's pause process must end with each
    // command.
    let launcher = sandbox.write("../ids", "").script(
        "../as-nobody",
        &format!(
            "set -e\n[ $$ = 1 ] || exec unshare --pid --fork --mount-proc \"$0\" \"$@\"\n\
             mount --bind {top}/ids /etc/subuid; mount --bind {top}/ids /etc/subgid; mount --bind '{tools}' {top}/tools\n\
             [ \"$1\" != '{XTASK}' ] || {{ shift; set -- {top}/xtask \"$@\"; }}\n\
             setpriv --reuid=nobody --regid=nogroup --clear-groups \"$@\""
        ),
    );
    sandbox.sh(&format!("mkdir ../home ../run ../tools && cp '{XTASK}' .. && chown -R nobody: .."));
    sandbox
        .through(&[launcher.as_str()])
        .env("HOME", top.join("home"))
        .env("XDG_RUNTIME_DIR", top.join("run"))
}

fn builds_what_the_user_owns(sandbox: &Sandbox, id_inside: &str) {
    sandbox.sh("rm -rf build ../the\\ cache");
    assert_eq!(sandbox.ok("build").outcome("dep", "built").tests("passed"), ["app", "inside"]);
    assert_eq!(sandbox.ok("run -- id -u").stdout.trim(), id_inside);
    assert_eq!(sandbox.sh("find build ../the\\ cache ! -user nobody"), "");
}

#[test]
#[ignore = "needs Podman, and root"]
fn rootless_podman_works_with_and_without_subordinate_ids() {
    let sandbox = as_ordinary_user(&project("image = 'localhost/own'"));
    let sandbox = sandbox
        .write("../storage.conf", "[storage]\ndriver = 'overlay'\n")
        .env("CONTAINERS_STORAGE_CONF", sandbox.top.join("storage.conf"))
        .env("CONTAINERS_CONF", sandbox.top.join("tools/podman/containers.conf"));
    sandbox.sh(&format!(
        "tar -C '{}/root' --owner=0 --group=0 -c . | ../as-nobody podman import -q -c 'USER 1' - localhost/own",
        tools::prefix("debian-root")
    ));
    builds_what_the_user_owns(&sandbox, "0");
    builds_what_the_user_owns(sandbox.write("../ids", "nobody:200000:65536\n"), "65534");
}

#[test]
#[ignore = "needs Apptainer, and root"]
fn apptainer_works_for_an_ordinary_user_on_a_folder_that_root_owns() {
    let sandbox = as_ordinary_user(&project("image = '../tools/debian-root/root'"));
    builds_what_the_user_owns(&sandbox.path_first(sandbox.top.join("tools/servers/bin")), "65534");
}

#[test]
#[ignore = "needs Apptainer"]
fn apptainer_builds_and_tests() {
    builds_tests_and_caches(&apptainer(tools::prefix("debian-root").join("root").as_str()));
    apptainer("missing.sif").refuses("build").says("missing.sif isn't on this machine");
}

#[test]
#[ignore = "needs Podman"]
fn tests_get_their_own_mounts_and_a_missing_image_is_pulled() {
    let sandbox = podman("engine = 'docker', image = 'localhost/xtask-test'");
    let docker = "case $1 in info) echo '[name=seccomp]' ;; pull) touch pulled ;; image) test -e pulled && exec podman \"$@\" ;; *) exec podman \"$@\" ;; esac";
    let sandbox = sandbox.path_first(sandbox.script("../bin/docker", docker).parent().unwrap());
    sandbox
        .write("../data/file", "")
        .append("xtask.toml", "test.container.mounts = ['../data:/data:ro']");
    sandbox.append("app/CMakeLists.txt", "add_test(NAME data COMMAND sh -c \"test -e /data/file && ! touch /data/new\")\nif(EXISTS /data)\nmessage(FATAL_ERROR seen)\nendif()");
    assert_eq!(sandbox.ok("build").says("Pulling localhost/xtask-test").tests("passed").len(), 3);
}

#[test]
#[ignore = "needs Podman"]
fn a_container_ends_with_the_run_however_that_ends() {
    for signal in [Signal::INT, Signal::KILL] {
        let marker = format!("{}.{}", 7_000 + signal.as_raw(), std::process::id());
        let sandbox = podman("image = 'localhost/xtask-test'");
        sandbox.append(
            "xtask.toml",
            &format!("for.dep.steps = [{{ name = 'hang', before = 'configure', run = ['sleep', '{marker}'] }}]"),
        );
        let (run, sleeper) =
            (sandbox.start("build"), || sandbox.sh(&format!("pgrep -xf 'sleep {marker}' || true")));
        wait_until("the step runs", || !sleeper().is_empty());
        let pid = sleeper();
        run.signal(signal);
        run.wait();
        wait_until("the container is gone", || !is_running(&pid));
    }
}

#[test]
#[ignore = "needs Podman"]
fn a_container_that_ignores_signals_ends_at_its_time_limit() {
    let (sandbox, marker) =
        (podman("image = 'localhost/xtask-test'"), format!("6000.{}", std::process::id()));
    let step = format!(
        "{{ name = 'hang', before = 'configure', timeout = '3s', run = ['sh', '-c', \"trap '' TERM; sleep {marker}\"] }}"
    );
    sandbox
        .append("xtask.toml", &format!("for.dep.steps = [{step}]"))
        .fails("build")
        .says("ran out of time");
    wait_until("the container is gone", || {
        sandbox.sh(&format!("pgrep -xf 'sleep {marker}' || true")).is_empty()
    });
}

#[test]
#[ignore = "needs Apptainer"]
fn a_folder_that_the_engine_shares_by_itself_is_watched_and_its_variables_are_keyed() {
    let sandbox = apptainer(tools::prefix("debian-root").join("root").as_str());
    let sandbox = sandbox.env("APPTAINER_BIND", sandbox.top.join("headers"));
    sandbox.append(
        "xtask.toml",
        &format!("for.dep.flags.c = ['-include', '{}/headers/value.h']", sandbox.top),
    );
    sandbox.write("../headers/value.h", "#define VALUE 2\n").ok("build --only dep");
    sandbox
        .write("../headers/value.h", "#define VALUE 3\n")
        .ok("build --only dep")
        .says("value.h changed");
    sandbox.env("APPTAINERENV_FOO", 1).ok("why dep").says("container changed");
}

#[test]
fn each_engine_is_asked_for_gpus_in_its_own_way_and_only_for_the_tests() {
    let flags = [
        ("docker", "true", "--gpus=all"),
        ("podman", "'nvidia'", "--device=nvidia.com/gpu=all"),
        ("podman", "'amd'", "--device=/dev/kfd"),
        ("apptainer", "'all'", "--nv"),
        ("apptainer", "'amd'", "--rocm"),
    ];
    for (engine, gpus, flag) in flags {
        let sandbox = project(&format!("engine = '{engine}', image = 'none.invalid/image'"))
            .env("CUDA_VISIBLE_DEVICES", 3);
        let sandbox = sandbox
            .path_first(sandbox.script(&format!("../bin/{engine}"), "exit 1").parent().unwrap());
        let script = sandbox
            .append("xtask.toml", &format!("test.container.gpus = {gpus}"))
            .ok("plan")
            .stdout;
        let with_gpus: Vec<&str> = script.lines().filter(|line| line.contains(flag)).collect();
        assert!(
            matches!(with_gpus[..], [line] if line.contains("ctest") && line.contains("CUDA_VISIBLE_DEVICES=3")),
            "{script}"
        );
        sandbox.refuses("build");
    }
}
