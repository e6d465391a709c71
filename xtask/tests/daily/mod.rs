//! The loop of a working day: one target, one test, a list, a debugger.

mod chosen_tests;
pub mod debugging;
mod in_place;
mod listing;
mod repeating;
mod small_comforts;
mod targets;

use crate::support::{Sandbox, fixtures::*};

const PASSES: &str = "int main(void) { return 0; }\n";
const FAILS: &str = "int main(void) { return 1; }\n";
const BROKEN: &str = "this is no C\n";

/// The programs `one` and `two` are each a test. `body` ends the CMakeLists.txt.
fn two_tests(settings: &str, body: &str) -> Sandbox {
    let lists = format!(
        "{HEAD}project(app C)
        enable_testing()
        foreach(name one two)
            add_executable(${{name}} ${{name}}.c)
            add_test(NAME ${{name}} COMMAND ${{name}})
        endforeach()
        {body}\n"
    );
    let sandbox = Sandbox::new();
    sandbox.manifest(&format!("{APP}{settings}")).write("app/CMakeLists.txt", lists);
    sandbox.write("app/one.c", PASSES).write("app/two.c", PASSES);
    sandbox
}

fn with_each_generator(body: &str) -> impl Iterator<Item = Sandbox> {
    GENERATORS.into_iter().map(move |name| two_tests(&format!("generator = '{name}'"), body))
}
