//! The remote cache, and exported archives.

mod export;
mod faults;
mod servers;

use crate::support::{Sandbox, fixtures::*};

/// A static library on another, which both install their prefix in a text file, and an app on top.
fn stack() -> Sandbox {
    let sandbox = Sandbox::new();
    let note = "file(WRITE ${PROJECT_BINARY_DIR}/paths \"${CMAKE_INSTALL_PREFIX};${CMAKE_PREFIX_PATH}\")\ninstall(FILES ${PROJECT_BINARY_DIR}/paths DESTINATION share)";
    sandbox.app_and_dep().library("base", note, "40").library(
        "dep",
        &format!("find_package(base REQUIRED)\nlink_libraries(base)\n{note}"),
        "",
    );
    sandbox.write(
        "dep/dep.c",
        "#include <assert.h>\n#include <base.h>\nint dep(void) { assert(base()); return base() + 2; }\n",
    );
    sandbox.write(
        "app/CMakeLists.txt",
        sandbox
            .read("app/CMakeLists.txt")
            .replace("find_package(dep", "find_package(base)\nfind_package(dep"),
    );
    sandbox.append("xtask.toml", "needs = ['base']\n[dependency.base]\npath = 'base'");
    sandbox
}

impl Sandbox {
    fn with_folder_remote(&self) -> Self {
        self.env("XTASK_REMOTE", self.top.join("remote"))
    }

    fn elsewhere(&self, name: &str) -> Self {
        self.second_checkout(name).with_cache(format!("{name}-has-a-longer-cache"))
    }

    fn remote_files(&self, pattern: &str) -> Vec<String> {
        self.sh(&format!("find ../remote -name '{pattern}' | sort"))
            .lines()
            .map(String::from)
            .collect()
    }
}

#[test]
fn only_a_push_writes_and_another_store_restores_with_its_paths_rewritten() {
    let sandbox = stack().with_folder_remote();
    sandbox.ok("build -p debug+asan").warns(0);
    assert!(!sandbox.exists("../remote"));
    sandbox.refuses("cache push").says("nothing to push");
    sandbox.ok("cache push -p debug+asan").says("2 entries pushed");
    sandbox.ok("cache push -p debug+asan").says("0 entries pushed, and 2 already");

    let other = sandbox.elsewhere("other");
    let run = other
        .ok("build -p debug+asan")
        .outcome("base", "restored")
        .outcome("dep", "restored")
        .warns(0);
    assert_eq!(
        other.read(run.prefix("dep").join("share/paths")),
        format!("{};{}", run.prefix("dep"), run.prefix("base"))
    );
    assert_eq!(other.prints("-p debug+asan"), "42");
    other.env("XTASK_REMOTE", "off").ok("build -p debug+asan").outcome("dep", "cached");
    other.ok("cache verify");
    other.ok("cache push -p debug+asan").says("2 already");
}

#[test]
fn what_is_built_on_a_restored_entry_can_be_pushed_and_restored_in_turn() {
    let sandbox = stack().with_folder_remote();
    sandbox.ok("build --only base --push").says("Pushed base");
    sandbox
        .elsewhere("second")
        .ok("build --push")
        .outcome("base", "restored")
        .outcome("dep", "built")
        .never_says("Pushed base");
    sandbox.elsewhere("third").ok("build").outcome("base", "restored").outcome("dep", "restored");
    sandbox.ok("build").outcome("base", "cached").outcome("dep", "restored");
}

#[test]
fn a_restored_entry_needs_no_source() {
    let sandbox = Sandbox::new().with_folder_remote();
    sandbox.bare_app_and_dep().commit("dep");
    sandbox
        .manifest(
            &APP_AND_DEP.replace("path = 'dep'", &format!("git = '{}/upstream'", sandbox.top)),
        )
        .sh("mv dep ../upstream");
    sandbox.ok("build --push");
    sandbox.sh("rm -rf ../upstream");
    sandbox
        .elsewhere("other")
        .ok("build --locked")
        .outcome("dep", "restored")
        .never_says("Fetching");
}

#[test]
fn an_entry_is_checked_against_this_hosts_files_and_a_key_keeps_a_build_for_each_kind_of_host() {
    let sandbox = Sandbox::new().with_folder_remote();
    sandbox
        .app_and_dep()
        .append("xtask.toml", &format!("flags.c = ['-include', '{}/system.h']", sandbox.top));
    sandbox.write("../system.h", "#define VALUE 7\n").ok("build --push");
    sandbox.write("../system.h", "#define VALUE 8\n");
    let other = sandbox.elsewhere("other");
    other
        .ok("build --push")
        .outcome("dep", "built")
        .says("the remote's build doesn't suit")
        .says("system.h changed");
    assert_eq!(sandbox.remote_files("*.json").len(), 2);
    for value in ["7", "8"] {
        let host =
            sandbox.write("../system.h", format!("#define VALUE {value}\n")).elsewhere(value);
        host.ok("build").outcome("dep", "restored");
        assert_eq!(host.prints(""), value);
    }
}

#[test]
fn a_binary_that_needs_its_path_is_restored_only_there_and_is_never_patched() {
    let sandbox = Sandbox::new().with_folder_remote();
    sandbox.app_and_dep().library(
        "dep",
        "add_compile_definitions(DATA=\"${CMAKE_INSTALL_PREFIX}/include\")",
        "",
    );
    sandbox
        .write("dep/dep.c", "#include <unistd.h>\nint dep(void) { return access(DATA, R_OK); }\n")
        .ok("build --push");
    let other = sandbox.elsewhere("other");
    other
        .ok("build")
        .outcome("dep", "built")
        .says("libdep.a needs the path")
        .never_says("Downloading")
        .warns(0);
    assert_eq!(other.prints(""), "0");
    sandbox.sh("rm -rf ../cache");
    sandbox.ok("build").outcome("dep", "restored");
}

#[test]
fn a_path_counts_also_if_it_is_cut_into_operands_is_relative_or_ends_like_a_source() {
    let uses = [
        ("\"${CMAKE_INSTALL_PREFIX}/include\"", "char path[] = DATA; return access(path, R_OK);"),
        ("\"../${name}/include\"", "return access(DATA, R_OK);"),
        ("\"${CMAKE_INSTALL_PREFIX}/share/kernel.cu\"", "return access(DATA, R_OK);"),
    ];
    for (data, body) in uses {
        let sandbox = Sandbox::new().with_folder_remote();
        let lists = format!(
            "cmake_path(GET CMAKE_INSTALL_PREFIX FILENAME name)\nadd_compile_definitions(DATA={data})"
        );
        sandbox
            .app_and_dep()
            .library("dep", &lists, "")
            .write("dep/dep.c", format!("#include <unistd.h>\nint dep(void) {{ {body} }}\n"));
        sandbox.ok("build -p debug --only dep --push");
        sandbox
            .with_cache("other")
            .ok("build -p debug --only dep")
            .outcome("dep", "built")
            .says("libdep.a needs");
    }
}

#[test]
fn text_is_not_rewritten_to_a_path_that_needs_quotes() {
    let sandbox = stack().with_folder_remote();
    sandbox.ok("build --only base --push");
    sandbox
        .with_cache("a b")
        .ok("build --only base")
        .outcome("base", "built")
        .says("would need quotes in share/paths");
}

#[test]
fn the_environment_beats_the_local_file_which_beats_the_manifest() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().refuses("build --push").says("no remote to push to");
    sandbox.append("xtask.toml", "[cache]\nremote = '../remote'").at("app").ok("build --push");
    sandbox
        .write("xtask.local.toml", format!("cache.remote = 'file://{}/my%20own'", sandbox.top))
        .ok("cache push");
    sandbox.env("XTASK_REMOTE", "../third").ok("cache push");
    assert_eq!(sandbox.sh("cd .. && ls -d */v1/dep"), "my own/v1/dep\nremote/v1/dep\nthird/v1/dep");
    for url in [
        "ftp://me:hunter2@127.0.0.1/x",
        "http:/me:hunter2@127.0.0.1/x",
        "http://me:hunter2@127.0.0.1/a@127.0.0.2/x",
    ] {
        sandbox
            .env("XTASK_REMOTE", url)
            .refuses("build")
            .says("XTASK_REMOTE")
            .never_says("hunter2");
    }
    sandbox
        .write("xtask.local.toml", "cache.remot = 'http://me:hunter2@127.0.0.1'")
        .refuses("build")
        .never_says("hunter2");
}
