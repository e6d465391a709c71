//! `--reuse`: builds and test results that come from the store or a remote.

mod builds;
mod format;
mod needs;
mod sharing;
mod tests;

pub use sharing::serves_a_new_machine;

use crate::support::{Run, Sandbox, fixtures::*, items};

/// A library, and the programs `one` and `two`. Only `one` uses the library, and the test of `two`
/// reads data.txt.
pub fn two_programs() -> Sandbox {
    let lists = r"
        project(app C)
        enable_testing()
        add_library(l l.c)
        add_executable(one one.c)
        target_link_libraries(one l)
        add_executable(two two.c)
        install(TARGETS one)
        add_test(NAME one COMMAND one)
        add_test(NAME two COMMAND two ${CMAKE_SOURCE_DIR}/data.txt)";
    let two = r#"
        #include <stdio.h>
        int main(int count, char **words) { return fgetc(fopen(words[1], "r")) != 'y'; }"#;
    let sandbox = Sandbox::new();
    sandbox.manifest("[project.app]\n").write("CMakeLists.txt", format!("{HEAD}{lists}\n"));
    sandbox.write("l.c", "int f(void) { return 0; }").write("data.txt", "yes");
    sandbox.write("one.c", "int f(void);\nint main(void) { return f(); }").write("two.c", two);
    sandbox
}

/// A project with a test for each script, in this order. `$S` is its source folder.
fn scripts(settings: &str, tests: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::bare_project(settings, "");
    for (name, body) in tests {
        sandbox.test_script(name, body);
        let line = format!("add_test(NAME {name} COMMAND sh -e ${{CMAKE_SOURCE_DIR}}/{name}.sh)");
        sandbox.append("app/CMakeLists.txt", &line);
    }
    sandbox
}

impl Sandbox {
    fn test_script(&self, name: &str, body: &str) -> &Self {
        self.write(&format!("app/{name}.sh"), format!("S={}/app\n{body}\n", self.root))
    }

    /// Replaces the checkout with a new copy of its sources, as a fresh CI runner has.
    pub fn check_out_again(&self) -> &Self {
        self.at("..").sh(&format!(
            "rm -rf {0}/build && cp -R {0} new && rm -r {0} && mv new {0}",
            self.root
        ));
        self
    }

    /// Does the same, and loses the store as well.
    pub fn on_a_new_machine(&self) -> &Self {
        self.sh(&format!("rm -rf {}", self.cache));
        self.check_out_again()
    }

    fn on_branch(&self, name: &str) -> Self {
        self.env("GITHUB_REF_NAME", name)
    }

    /// Runs the tests with reuse, which must pass, and returns those that really ran.
    #[track_caller]
    fn runs(&self) -> String {
        self.ok("test --reuse").tests_that_ran()
    }
}

impl Run {
    pub fn tests_that_ran(&self) -> String {
        let ran = items(&self.package("app")["tests"]).filter(|case| case["reused"] != true);
        let mut names: Vec<&str> = ran.map(|case| case["name"].as_str().unwrap()).collect();
        names.sort_unstable();
        names.join(" ")
    }

    pub fn restored_from(&self) -> Option<&str> {
        self.package("app")["restored-from"].as_str()
    }
}
