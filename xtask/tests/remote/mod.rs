//! The remote cache, and exported archives.

mod credentials;
mod export;
mod faults;
mod moving;
mod push;
mod servers;

use crate::support::Sandbox;

/// An app on the static library `dep`, which is on `base`. Both libraries install their prefix in
/// a text file, and the app prints 42.
fn stack() -> Sandbox {
    let install_paths = r#"
        file(WRITE ${PROJECT_BINARY_DIR}/paths "${CMAKE_INSTALL_PREFIX};${CMAKE_PREFIX_PATH}")
        install(FILES ${PROJECT_BINARY_DIR}/paths DESTINATION share)"#;
    let dep_lists = format!("find_package(base REQUIRED)\nlink_libraries(base){install_paths}");
    let dep_source = r"
        #include <assert.h>
        #include <base.h>
        int dep(void) { assert(base()); return base() + 2; }";

    let sandbox = Sandbox::new();
    sandbox.app_and_dep().library("base", install_paths, "40");
    sandbox.library("dep", &dep_lists, "").write("dep/dep.c", dep_source);
    let app_lists = sandbox.read("app/CMakeLists.txt");
    let app_lists = app_lists.replace("find_package(dep", "find_package(base)\nfind_package(dep");
    sandbox.write("app/CMakeLists.txt", app_lists);
    sandbox.append("xtask.toml", "needs = ['base']\n[dependency.base]\npath = 'base'");
    sandbox
}

/// An app and a dependency that compile nothing.
fn bare_app_and_dep() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep();
    sandbox
}

impl Sandbox {
    fn with_folder_remote(&self) -> Self {
        self.env("XTASK_REMOTE", self.top.join("remote"))
    }

    /// Returns a second checkout with a store of its own, whose path is longer.
    fn elsewhere(&self, name: &str) -> Self {
        self.second_checkout(name).with_cache(format!("{name}-has-a-longer-cache"))
    }

    fn remote_files(&self, pattern: &str) -> Vec<String> {
        let found = self.sh(&format!("find ../remote -name '{pattern}' | sort"));
        found.lines().map(String::from).collect()
    }
}
