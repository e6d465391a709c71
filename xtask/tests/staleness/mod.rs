//! Edits that fool a build tool, and so must not fool us, with the observer and without it.

mod configure;
mod downloads;
mod hits;
mod leftovers;
mod observer;
mod rules;
mod times;
mod users_files;

use crate::support::{Run, Sandbox, fixtures::*};

/// How a project is built.
#[derive(Clone, Copy, Debug)]
struct Way {
    generator: &'static str,
    is_observed: bool,
}

const NINJA: Way = Way { generator: "Ninja", is_observed: true };
const MAKE: Way = Way { generator: "Unix Makefiles", is_observed: true };
const NINJA_UNOBSERVED: Way = Way { is_observed: false, ..NINJA };
const MAKE_UNOBSERVED: Way = Way { is_observed: false, ..MAKE };

const EVERY_WAY: [Way; 4] = [NINJA, MAKE, NINJA_UNOBSERVED, MAKE_UNOBSERVED];
const OBSERVED: [Way; 2] = [NINJA, MAKE];
/// These serve a case in which the generator plays no part.
const EACH_METHOD: [Way; 2] = [NINJA, NINJA_UNOBSERVED];

const RETURN_ZERO: &str = "int main(void) { return 0; }\n";

impl Way {
    fn sandbox(self) -> Sandbox {
        // The output of a failed test then says which way it was trying.
        println!("{self:?}");
        Sandbox::new().env("XTASK_OBSERVE", if self.is_observed { "on" } else { "off" })
    }

    /// Returns a sandbox whose project `app` lies in its root, and has these languages.
    fn project(self, languages: &str, body: &str) -> Sandbox {
        let sandbox = self.sandbox();
        sandbox.manifest(&format!("[project.app]\ngenerator = '{}'\n", self.generator));
        sandbox.lists(".", languages, body);
        sandbox
    }
}

impl Sandbox {
    fn lists(&self, folder: &str, languages: &str, body: &str) -> &Self {
        let text = format!("{HEAD}project(p {languages})\nenable_testing()\n{body}\n");
        self.write(&format!("{folder}/CMakeLists.txt"), text)
    }

    fn replace_in(&self, file: &str, old: &str, new: &str) -> &Self {
        let text = self.read(file);
        assert!(text.contains(old), "{file} lacks `{old}`");
        self.replace_keeping_mtime(file, &text.replace(old, new));
        self
    }

    /// Asserts that the tests pass, and that one run left nothing to do.
    #[track_caller]
    fn is_green(&self) -> &Self {
        self.ok("test");
        let second = self.ok("test").has_no_messages().skips_configure("app");
        assert_eq!(self.made_by(&second), "", "{second}");
        self
    }

    /// Asserts that a run from scratch fails, and that an incremental one does. Returns that one.
    #[track_caller]
    fn is_red(&self) -> Run {
        self.env("XTASK_BUILD_DIR", self.top.join("scratch")).fails("test");
        self.sh("rm -r ../scratch");
        self.fails("test")
    }
}
