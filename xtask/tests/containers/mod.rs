//! Podman, Apptainer and Docker, which are all real.

mod docker;

use crate::daily::debugging::with_gdb;
use crate::support::{Sandbox, XTASK, fixtures::*, is_running, tools, wait_until};
use insta::assert_snapshot;
use rustix::process::Signal;

const TEST_IMAGE: &str = "image = 'localhost/xtask-test'";

/// The project passes only inside the image, which has a file that this machine lacks and no
/// Ninja. `container` holds the keys of its container's table.
fn project(container: &str) -> Sandbox {
    let sandbox = Sandbox::named("a, b").with_cache("the cache");
    let inside = r#"
        add_test(NAME inside COMMAND sh -c
            [[test -e /is-the-image && test -z "$OUTER" && test "$GIVEN" = 'a b']])"#;
    let preset = format!(
        r"
        [preset.default]
        env.GIVEN = 'a b'
        container = {{ {container} }}"
    );
    sandbox.app_and_dep().append("app/CMakeLists.txt", inside).append("xtask.toml", &preset);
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

fn apptainer_on_debian() -> Sandbox {
    apptainer(tools::prefix("debian-root").join("root").as_str())
}

/// Puts a script of this name first on the PATH.
fn with_program(sandbox: &Sandbox, name: &str, body: &str) -> Sandbox {
    sandbox.script(&format!("../bin/{name}"), body);
    sandbox.path_first(sandbox.top.join("bin"))
}

fn assert_builds_tests_and_caches(sandbox: &Sandbox) {
    let run = sandbox.ok("build").outcome("dep", "built");
    assert_eq!(run.tests("passed"), ["app", "inside"]);
    assert_eq!(run.package("app")["inputs"], "observed");
    assert!(sandbox.exists("build/default/app/Makefile"));
    assert_eq!(sandbox.ok("run -- app").stdout, "1\n");
    assert_eq!(sandbox.sh("find build '../the cache' ! -user $(id -u)"), "");
    assert!(!sandbox.sh("cat '../the cache'/v1/records/dep/*").contains("/usr/"));
    sandbox.second_checkout("other").ok("build --only dep").outcome("dep", "cached");
    sandbox.write("dep/dep.c", library_source("dep", "5"));
    assert_eq!(sandbox.prints(""), "5");
}

#[test]
#[ignore = "needs Podman"]
fn a_test_is_built_alone_and_debugged_inside_its_container() {
    let sandbox = podman(TEST_IMAGE);
    assert_eq!(sandbox.ok("test app").has_no_messages().phases("app"), "configure build test");
    let commands = ["break main", "run", "shell ls /is-the-image"];
    let run = with_gdb(&sandbox, &commands).ok("test app --debug");
    run.says("Breakpoint 1, ").says("/is-the-image\n");
}

#[test]
#[ignore = "needs Podman"]
fn an_offline_build_refuses_an_image_that_is_not_here() {
    let run = podman("image = 'localhost/missing'").refuses("build --offline");
    assert_snapshot!(run.messages(), @r"
    error: the image localhost/missing isn't on this machine
      --> xtask.toml:10:31
       |
    10 |         container = { image = 'localhost/missing' }
       |                               ^^^^^^^^^^^^^^^^^^^
       |
       = help: `xtask fetch` pulls it, as does a build that isn't offline
    ");
}

#[test]
#[ignore = "needs Podman"]
fn podman_builds_and_tests_and_the_images_digest_is_in_the_key() {
    let tag = format!("localhost/moving-{}", std::process::id());
    let sandbox = podman(&format!("image = '{tag}'"));
    sandbox.sh(&format!("podman tag localhost/xtask-test {tag}"));
    assert_builds_tests_and_caches(&sandbox);

    sandbox.sh(&format!(
        r#"
        id=$(podman create {tag} true)
        podman commit -q -c 'ENTRYPOINT ["false"]' $id {tag}
        podman rm $id"#
    ));
    let run = sandbox.run("build");
    // The checks come after this, so that a failure leaves no image behind.
    sandbox.sh(&format!("podman rmi {tag}"));
    let run = run.exits(0).outcome("dep", "built").masking(&tag, "[IMAGE]");
    assert_snapshot!(run.messages(), @r"
    Rebuilding dep: container changed: `[HASH]` -> `[HASH]`
    Rebuilding app: container changed: `[HASH]` -> `[HASH]`
    ");
}

/// Runs as `nobody`, who owns the sandbox, sees the toolchains in ../tools, and has the subordinate
/// ids in ../ids.
fn as_ordinary_user(sandbox: &Sandbox) -> Sandbox {
    let top = &sandbox.top;
    let tools = tools::prefix("");
    // The user may not be able to reach the binary, so a copy is run. Podman's pause process must
    // end with each command, so each has a namespace of processes. The id that it leaves behind
    // could be another process's in the next namespace, which Podman would then try to join.
    let launcher = format!(
        r#"
        set -e
        [ $$ = 1 ] || exec unshare --pid --fork --mount-proc "$0" "$@"
        mount --bind {top}/ids /etc/subuid
        mount --bind {top}/ids /etc/subgid
        mount --bind '{tools}' {top}/tools
        [ "$1" != '{XTASK}' ] || {{ shift; set -- {top}/xtask "$@"; }}
        rm -f "$XDG_RUNTIME_DIR/libpod/tmp/pause.pid"
        setpriv --reuid=nobody --regid=nogroup --clear-groups "$@""#
    );
    let launcher = sandbox.write("../ids", "").script("../as-nobody", &launcher);
    sandbox.sh(&format!("mkdir ../home ../run ../tools && cp '{XTASK}' .. && chown -R nobody: .."));
    sandbox
        .through(&[launcher.as_str()])
        .env("HOME", top.join("home"))
        .env("XDG_RUNTIME_DIR", top.join("run"))
}

fn assert_builds_what_the_user_owns(sandbox: &Sandbox, id_inside: &str) {
    sandbox.sh("rm -rf build '../the cache'");
    let run = sandbox.ok("build").outcome("dep", "built");
    assert_eq!(run.tests("passed"), ["app", "inside"]);
    assert_eq!(sandbox.ok("run -- id -u").stdout.trim(), id_inside);
    assert_eq!(sandbox.sh("find build '../the cache' ! -user nobody"), "");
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
        "tar -C '{}/root' --owner=0 --group=0 -c . | \
         ../as-nobody podman import -q -c 'USER 1' - localhost/own",
        tools::prefix("debian-root")
    ));
    assert_builds_what_the_user_owns(&sandbox, "0");
    sandbox.write("../ids", "nobody:200000:65536\n");
    assert_builds_what_the_user_owns(&sandbox, "65534");
}

#[test]
#[ignore = "needs Apptainer, and root"]
fn apptainer_works_for_an_ordinary_user_on_a_folder_that_root_owns() {
    let sandbox = as_ordinary_user(&project("image = '../tools/debian-root/root'"));
    let sandbox = sandbox.path_first(sandbox.top.join("tools/servers/bin"));
    assert_builds_what_the_user_owns(&sandbox, "65534");
}

#[test]
#[ignore = "needs Apptainer"]
fn apptainer_builds_and_tests() {
    assert_builds_tests_and_caches(&apptainer_on_debian());
}

#[test]
#[ignore = "needs Apptainer"]
fn a_missing_image_file_is_refused() {
    assert_snapshot!(apptainer("missing.sif").refuses("build").messages(), @r"
    error: the image [TMP]/a, b/missing.sif isn't on this machine
      --> xtask.toml:10:31
       |
    10 |         container = { image = 'missing.sif', args = ['--no-privs'] }
       |                               ^^^^^^^^^^^^^
       |
       = help: paths start at the manifest's directory
    ");
}

#[test]
#[ignore = "needs Podman"]
fn tests_get_their_own_mounts_and_a_missing_image_is_pulled() {
    let docker = r#"
        case $1 in
            info) echo '[name=seccomp]' ;;
            pull) touch pulled ;;
            image) test -e pulled && exec podman "$@" ;;
            *) exec podman "$@" ;;
        esac"#;
    let only_tests_see_data = r#"
        add_test(NAME data COMMAND sh -c "test -e /data/file && ! touch /data/new")
        if(EXISTS /data)
            message(FATAL_ERROR seen)
        endif()"#;
    let sandbox = podman(&format!("engine = 'docker', {TEST_IMAGE}"));
    let sandbox = with_program(&sandbox, "docker", docker);
    sandbox.write("../data/file", "");
    sandbox.append("xtask.toml", "test.container.mounts = ['../data:/data:ro']");
    sandbox.append("app/CMakeLists.txt", only_tests_see_data);

    let run = sandbox.ok("build");
    assert_snapshot!(run.status("Pulling"), @"Pulling localhost/xtask-test");
    assert_eq!(run.tests("passed").len(), 3);
}

/// Returns a `sleep` command that no other test runs, so that its process can be found.
fn unique_sleep(seconds: i32) -> String {
    format!("sleep {seconds}.{}", std::process::id())
}

/// Returns the id of the process with this command line, or an empty string.
fn process_of(sandbox: &Sandbox, command: &str) -> String {
    sandbox.sh(&format!("pgrep -xf '{command}' || true"))
}

/// Makes `dep` start with a step that has these keys.
fn add_step(sandbox: &Sandbox, keys: &str) {
    let step = format!("for.dep.steps = [{{ name = 'hang', before = 'configure', {keys} }}]");
    sandbox.append("xtask.toml", &step);
}

/// Each signal meets a command that ignores all that it can. `engine` must then have no container
/// of the run's left.
fn assert_signals_leave_no_container(sandbox: &Sandbox, engine: &str) {
    let sleep = unique_sleep(7_000 + engine.bytes().map(i32::from).sum::<i32>());
    add_step(sandbox, &format!(r#"run = ['sh', '-c', "trap '' TERM INT; {sleep}"]"#));
    for signal in [Signal::INT, Signal::KILL] {
        let running = sandbox.start("build");
        wait_until("the step runs", || !process_of(sandbox, &sleep).is_empty());
        let pid = process_of(sandbox, &sleep);
        let listing = format!("{engine} ps --all --quiet --filter name=xtask-{}-", running.pid());
        assert_ne!(sandbox.sh(&listing), "");
        running.signal(signal);
        running.wait();
        wait_until("the container is gone", || {
            !is_running(&pid) && sandbox.sh(&listing).is_empty()
        });
    }
}

#[test]
#[ignore = "needs Podman"]
fn a_container_ends_when_the_run_is_interrupted_or_killed() {
    assert_signals_leave_no_container(&podman(TEST_IMAGE), "podman");
}

#[test]
#[ignore = "needs Podman"]
fn a_container_that_ignores_signals_ends_at_its_time_limit() {
    let sandbox = podman(TEST_IMAGE);
    let sleep = unique_sleep(6_000);
    add_step(&sandbox, &format!(r#"timeout = '3s', run = ['sh', '-c', "trap '' TERM; {sleep}"]"#));
    assert_snapshot!(sandbox.fails("build").messages(), @r"
    error: the step `hang` of dep ran out of time
     |
     = help: if it wasn't hanging, raise its `timeout`
    ");
    wait_until("the container is gone", || process_of(&sandbox, &sleep).is_empty());
}

#[test]
#[ignore = "needs Apptainer"]
fn a_folder_that_the_engine_shares_by_itself_is_watched_and_its_variables_are_keyed() {
    let sandbox = apptainer_on_debian();
    let headers = sandbox.top.join("headers");
    let sandbox = sandbox.env("APPTAINER_BIND", &headers);
    sandbox.append("xtask.toml", &format!("for.dep.flags.c = ['-include', '{headers}/value.h']"));
    sandbox.write("../headers/value.h", "#define VALUE 2\n").ok("build --only dep");

    let run = sandbox.write("../headers/value.h", "#define VALUE 3\n").ok("build --only dep");
    assert_snapshot!(run.messages(), @r"
    Rebuilding dep: [TMP]/headers/value.h changed: `[HASH]` -> `[HASH]`
    ");
    let run = sandbox.env("APPTAINERENV_FOO", 1).ok("why dep");
    assert_snapshot!(run.output_lines_with("changed"), @r"
    dep would be built: container changed: `[HASH] --no-privs APPTAINER_BIND=[TMP]/headers` ->
        `[HASH] --no-privs APPTAINERENV_FOO=1 APPTAINER_BIND=[TMP]/headers`
      container changed: `[HASH] --no-privs APPTAINER_BIND=[TMP]/headers` -> `[HASH] --no-privs
        APPTAINERENV_FOO=1 APPTAINER_BIND=[TMP]/headers`
    ");
}

#[test]
fn each_engine_is_asked_for_gpus_in_its_own_way_and_only_for_the_tests() {
    let cases = [
        ("docker", "true", "--gpus=all"),
        ("podman", "'nvidia'", "--device=nvidia.com/gpu=all"),
        ("podman", "'amd'", "--device=/dev/kfd"),
        ("apptainer", "'all'", "--nv"),
        ("apptainer", "'amd'", "--rocm"),
    ];
    for (engine, gpus, flag) in cases {
        let sandbox = project(&format!("engine = '{engine}', image = 'none.invalid/image'"));
        let sandbox = with_program(&sandbox, engine, "exit 1").env("CUDA_VISIBLE_DEVICES", 3);
        sandbox.append("xtask.toml", &format!("test.container.gpus = {gpus}"));

        let script = sandbox.ok("plan").stdout;
        let with_gpus: Vec<&str> = script.lines().filter(|line| line.contains(flag)).collect();
        assert_eq!(with_gpus.len(), 1, "{script}");
        let (function, _) = with_gpus[0].split_once("()").unwrap();
        let mut callers = script.lines().filter(|line| line.starts_with(&format!("{function} ")));
        assert!(callers.next().unwrap().contains("ctest") && callers.next().is_none(), "{script}");
        assert!(with_gpus[0].contains("CUDA_VISIBLE_DEVICES=3"), "{script}");
        sandbox.refuses("build");
    }
}

/// The engine has no image, fails to pull one, and notes in ../calls what it is asked.
fn with_an_engine_that_has_no_image() -> Sandbox {
    let sandbox = project("engine = 'docker', image = 'none.invalid/image'");
    let engine = format!("echo \"$*\" >>{}/calls\ntest $1 = info", sandbox.top);
    sandbox.commit("dep");
    sandbox.manifest(&sandbox.read("xtask.toml").replace("path = 'dep'", "git = 'dep'"));
    with_program(&sandbox, "docker", &engine)
}

#[test]
fn only_a_build_or_a_fetch_pulls_and_not_before_the_pins_are_written() {
    let sandbox = with_an_engine_that_has_no_image();
    sandbox.refuses("fetch");
    assert!(sandbox.read("../calls").contains("\npull ") && sandbox.exists("xtask.lock"));

    sandbox.sh("rm ../calls");
    sandbox.ok("update");
    sandbox.ok("plan");
    sandbox.refuses("build --offline");
    for call in sandbox.read("../calls").lines() {
        assert!(!call.starts_with("pull"), "{call}");
        assert!(!call.starts_with("run") || call.contains("--pull=never"), "{call}");
    }
}

#[test]
fn a_container_with_amd_gpus_gets_their_groups_by_number_and_slurms_mask() {
    let sandbox = project("engine = 'docker', image = 'none.invalid/image', gpus = 'amd'");
    with_program(&sandbox, "docker", "exit 1");
    let sandbox = with_program(&sandbox, "stat", "echo 993; echo 44; exit 1");
    let script = sandbox.env("ROCR_VISIBLE_DEVICES", 3).ok("plan").stdout;
    for word in ["--group-add=44 ", "--group-add=993 ", "ROCR_VISIBLE_DEVICES=3"] {
        assert!(script.contains(word), "{word} is missing from {script}");
    }
}
