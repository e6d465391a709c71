//! Valgrind.

use super::description::Description;
use crate::{
    config::FlagKind,
    ecosystem::{additions::Additions, context::Context},
    model::{CompilerFamily, Language, Role},
};

pub const DESCRIPTION: Description = Description {
    name: "valgrind",
    installation: "install the package valgrind",
    tools: &["memcheck", "helgrind", "drd"],
    prepare_build,
    options,
    is_finding,
    idle_phrase: None,
    loses_exit_code: false,
};

/// Valgrind writes this line before each finding. Its summary is missing if the test is killed.
const MARKER: &str = "FINDING";
const COMMON_OPTIONS: [&str; 6] = [
    "--quiet",
    "--vgdb=no",
    "--fullpath-after=",
    "--num-callers=40",
    // One user's .valgrindrc must not decide a verdict.
    "--command-line-only=yes",
    // A leak is told at the end, when a plug-in that caused it may have been unloaded.
    "--keep-debuginfo=yes",
];
/// Starting and ending MPI leaks, and so do its own threads.
const FRAMES_OF_MPI: [&str; 8] = [
    "fun:*MPI_Init*",
    "fun:*MPI_Finalize*",
    "fun:mpi_init*",
    "fun:ompi_mpi_init",
    "fun:ompi_mpi_finalize",
    "obj:*/libevent*",
    "obj:*/libpmix*",
    "obj:*/libhwloc*",
];

fn prepare_build(context: &Context, additions: &mut Additions) {
    let has_lines = matches!(context.settings().build_type.as_str(), "Debug" | "RelWithDebInfo");
    for language in [Language::C, Language::Cxx] {
        let is_clang =
            context.compiler(language).is_some_and(|it| it.family == CompilerFamily::Clang);
        // Valgrind gives up on clang's DWARF 5 before version 3.20, also in a dependency.
        let flag = match context.package.role {
            _ if is_clang => "-gdwarf-4",
            Role::Project if !has_lines => "-g",
            _ => continue,
        };
        additions.add_flags(FlagKind::Compile(language), [flag.into()]);
    }
}

fn options(context: &Context, additions: &mut Additions, tool: &str) -> Vec<String> {
    let mut options = Vec::from(COMMON_OPTIONS.map(String::from));
    options.push(format!("--error-markers={MARKER}"));
    if tool != "memcheck" {
        return options;
    }
    // Each thread that outlives `main`, as OpenMP's do, has a block that is "possibly lost".
    options.extend(
        ["--leak-check=full", "--show-leak-kinds=definite", "--errors-for-leak-kinds=definite"]
            .map(String::from),
    );
    if context.settings().mpi.is_some() {
        let mut text = String::new();
        for frame in FRAMES_OF_MPI {
            for kind in [
                "Leak",
                "Cond",
                "Param\nsocketcall.sendmsg(msg.msg_iov[i])",
                "Param\nwritev(vector[...])",
            ] {
                text += &format!("{{\nMPI\nMemcheck:{kind}\n...\n{frame}\n}}\n");
            }
        }
        let folder = additions.support(context.support_folder, &[("mpi.supp", text)]);
        options.push(format!("--suppressions={folder}/mpi.supp"));
    }
    options
}

/// Valgrind's own failure counts too, since it has then checked nothing.
fn is_finding(line: &str) -> bool {
    let text = line.split_once("== ").map_or(line, |(_, text)| text);
    text == MARKER || ["valgrind: ", "Valgrind: ", "FATAL: "].iter().any(|it| text.starts_with(it))
}
