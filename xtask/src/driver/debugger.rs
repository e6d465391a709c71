//! The command lines that put a debugger around a test's program.

use super::ctest::is_mpi_launcher;
use crate::model::{Command, shell_join};
use camino::Utf8Path;

/// The debugger is a program too, and has a Python of its own. These would reach into it.
const FOR_THE_TEST_ALONE: [&str; 4] = ["LD_PRELOAD", "LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONPATH"];
/// Open MPI, MPICH and Slurm each give a process its rank in one of these.
const RANK: &str = "${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-${PMIX_RANK:-${SLURM_PROCID:-0}}}}";

/// What stands in front of the program that is debugged.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Launcher {
    /// Nothing does, or only something that sets variables and passes its terminal on.
    Plain,
    Mpi,
}

impl Launcher {
    /// Returns nothing for words that may do anything with what follows, as a script does.
    pub fn of(words: &[String]) -> Option<Self> {
        if words.iter().any(|word| is_mpi_launcher(word)) {
            return Some(Self::Mpi);
        }
        let Some((program, arguments)) = words.split_first() else { return Some(Self::Plain) };
        let is_plain = match Utf8Path::new(program).file_name() {
            Some("cmake") => arguments.starts_with(&["-E".into(), "env".into()]),
            other => other == Some("env"),
        };
        is_plain.then_some(Self::Plain)
    }
}

/// Puts the debugger in front of the word at `place`. Under MPI only rank 0 gets it, since that is
/// the one with a standard input.
pub fn around(mut test: Command, place: usize, launcher: Launcher, debugger: &[String]) -> Command {
    let mut words = debugger.to_vec();
    let name = words.first().and_then(|program| Utf8Path::new(program).file_name()).unwrap_or("");
    let is_gdb = name.contains("gdb");
    let is_lldb = name.contains("lldb");
    let mut variables = Vec::new();
    if launcher == Launcher::Plain && (is_gdb || is_lldb) {
        for name in FOR_THE_TEST_ALONE {
            if let Some(Some(value)) = test.env.get(name) {
                variables.push(format!("{name}={value}"));
                test.env.remove(name);
            }
        }
    }
    let mut options = Vec::new();
    if !variables.is_empty() && is_gdb {
        options = vec!["-iex".into(), format!("set exec-wrapper env {}", shell_join(variables))];
    } else if !variables.is_empty() {
        options =
            vec!["-O".into(), format!("settings append target.env-vars {}", shell_join(variables))];
    }
    if is_gdb || is_lldb {
        // The user's own command may end with this word too.
        let before_program = if is_gdb { "--args" } else { "--" };
        words.retain(|word| word != before_program);
        words.extend(options);
        words.extend(is_gdb.then(|| "-q".into()));
        words.push(before_program.into());
    }
    if launcher == Launcher::Mpi {
        let script = format!(r#"[ "{RANK}" != 0 ] || exec {} "$@"; exec "$@""#, shell_join(words));
        words = vec!["sh".into(), "-c".into(), script, "sh".into()];
    }
    test.argv.splice(place..place, words);
    test
}
