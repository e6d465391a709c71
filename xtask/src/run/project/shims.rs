//! Putting a script in the place of each of a project's programs, while its tests run.
//!
//! A test may reach its program through `mpiexec`, a shell or Python. A checker in front of the
//! test's command would check those, or else miss the program. This way it checks just the program,
//! however that is started.

use crate::{
    ecosystem::Checker,
    files::{self, Stamp},
    model::{shell_join, shell_quote},
    plan::ProjectTree,
};
use camino::{Utf8Path, Utf8PathBuf};
use std::io::{self, Read, Write};

/// A test that is to be checked has in this variable the start of its logs' names.
pub const VARIABLE: &str = "XTASK_CHECKED_TEST";
const HEAD: &str = "#!/bin/sh\n# xtask puts this in a program's place while its tests run.\n";

/// This lists the programs that may have been replaced. It outlives only a killed run.
fn record_file(tree: &ProjectTree) -> Utf8PathBuf {
    tree.state.join("shims.json")
}

/// The program stays in its folder, since it may look there for libraries and data.
fn real_name(program: &Utf8Path) -> Utf8PathBuf {
    format!("{program}.xtask-real").into()
}

/// The paths must be real ones, and each come once.
pub fn install(tree: &ProjectTree, programs: &[Utf8PathBuf], checker: &Checker) -> io::Result<()> {
    files::write_json(&record_file(tree), &programs)?;
    for program in programs.iter().filter(|file| file.is_file()) {
        let real = real_name(program);
        let metadata = fs_err::metadata(program)?;
        let mut draft = files::draft_beside(program)?;
        draft.write_all(script(&real, checker).as_bytes())?;
        // The file is closed first, as nothing can be run while it is open for writing.
        let draft = draft.into_temp_path();
        fs_err::set_permissions(&draft, metadata.permissions())?;
        fs_err::rename(program, &real)?;
        draft.persist(program)?;
        // A test may run the build tool, which goes by this time.
        files::set_modified(program, Stamp::of(&metadata).modified)?;
    }
    Ok(())
}

/// The empty file that `mktemp` makes shows that the checker was meant to start. In its log's name,
/// `%p` stands for the process, and `%%` for a per cent sign.
fn script(real: &Utf8Path, checker: &Checker) -> String {
    let real = shell_quote(real.as_str());
    let start = format!(
        r#"{HEAD}[ -n "${VARIABLE}" ] || exec {real} "$@"
xtask_log=$(command -p mktemp "${VARIABLE}.XXXXXX" | command -p sed s/%/%%/g)
"#
    );
    let command = format!(r#"{} --log-file="${{xtask_log:?}}.%p""#, shell_join(&checker.argv));
    if !checker.loses_exit_code {
        return format!("{start}exec {command} {real} \"$@\"\n");
    }
    // This checker follows the program's children, so they must not start another. A program that
    // crashed has its signal raised again, since CTest tells a crash from a failure.
    format!(
        r#"{start}unset {VARIABLE}
xtask_file=$(command -p mktemp) || exit
{command} /bin/sh -c '"$@"; echo $? >"$0"' "$xtask_file" {real} "$@"
read -r xtask_code <"$xtask_file"
command -p rm "$xtask_file"
case $xtask_code in 129 | 13? | 14[0-3]) kill -$((xtask_code - 128)) $$ ;; esac
exit "${{xtask_code:-1}}"
"#
    )
}

/// Puts the programs back, but for those that a test has built again meanwhile.
pub fn remove(tree: &ProjectTree) -> io::Result<()> {
    let Some(programs) = files::read_json::<Vec<Utf8PathBuf>>(&record_file(tree)) else {
        return Ok(());
    };
    for program in programs {
        let real = real_name(&program);
        if real.exists() && (!program.exists() || is_shim(&program)) {
            fs_err::rename(&real, &program)?;
        }
        files::remove(&real)?;
    }
    files::remove(&record_file(tree))
}

fn is_shim(file: &Utf8Path) -> bool {
    let mut start = [0; HEAD.len()];
    let read = std::fs::File::open(file).and_then(|mut opened| opened.read_exact(&mut start));
    read.is_ok() && start == HEAD.as_bytes()
}
