//! Learning what commands take from the machine, and asking later whether that still holds.
//!
//! 1. The `observer` puts a second copy of this program, the `supervisor`, in front of a command.
//!    The kernel tells it of every path that the command or its children use, and it writes an
//!    `observation`.
//! 2. What a command saw is put as a `probe`, which is a question about the machine, such as "what
//!    does this file hold?". The `prober` answers probes.
//! 3. A fingerprint is a set of probes with their answers, and holds for as long as the answers do.
//!    `inputs` is that of a whole configure, step, install or dependency, and `capture` makes it. A
//!    project's build has one for each command, in `run::journal`.
//!
//! Where the kernel can't observe, the layers above infer the `Accesses` from what CMake and the
//! compilers write down. From there on both ways are the same.

mod accesses;
mod capture;
mod git_query;
mod id_set;
mod inputs;
mod mentions;
mod noise;
mod observation;
mod observer;
mod probe;
mod prober;
mod scope;
mod search_paths;
mod shared_answers;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod supervisor;
#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
#[path = "no_supervisor.rs"]
mod supervisor;
mod test_capture;

pub use accesses::Accesses;
pub use capture::capture;
pub use git_query::GitQuery;
pub use id_set::IdSet;
pub use inputs::ObservedInputs;
pub use mentions::{Mentions, Scan, is_cmake_code};
pub use noise::{is_part_of_cmake, is_variable_of_one_run};
pub use observation::{Observation, Rule, RuleName, SeenCommand, SeenPath, TEST_VARIABLE, Write};
pub use observer::Observer;
pub use probe::{Answer, Answers, Probe};
pub use prober::{Audience, Prober};
pub use scope::Scope;
pub use search_paths::{looked_up, programs as path_folders};
pub use shared_answers::SharedAnswers;
pub use supervisor::serve;
pub use test_capture::{Flaw, SeenTest, capture_tests};
