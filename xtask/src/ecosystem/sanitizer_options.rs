//! The options that the sanitizers' run-time libraries read from ASAN_OPTIONS and its like.

use super::{additions::Additions, context::Context};
use crate::{
    config::Sanitizer::{self, Address, Leak, Memory, Thread, Undefined},
    model::{CompilerFamily, Result},
};
use camino::{Utf8Path, Utf8PathBuf};
use std::collections::{BTreeMap, BTreeSet};

/// These hide only what starting and ending MPI allocates, and its own threads. A request or type
/// that the user leaks still shows.
const MPI_LEAKS: &str = "leak:MPI_Init\nleak:mpi_init\nleak:MPI_Finalize\nleak:mpi_finalize\n\
                         leak:libevent\nleak:libpmix\nleak:libhwloc\n";

fn variable(sanitizer: Sanitizer) -> &'static str {
    match sanitizer {
        Address => "ASAN_OPTIONS",
        Undefined => "UBSAN_OPTIONS",
        Thread => "TSAN_OPTIONS",
        Memory => "MSAN_OPTIONS",
        Leak => "LSAN_OPTIONS",
    }
}

/// Returns the variable of each active sanitizer, with our options for it.
pub fn by_variable(
    context: &Context,
    mut active: BTreeSet<Sanitizer>,
    additions: &mut Additions,
) -> Result<BTreeMap<&'static str, String>> {
    let asan_finds_leaks =
        context.cxx().is_none_or(|compiler| compiler.family != CompilerFamily::AppleClang);
    if active.contains(&Address) && asan_finds_leaks {
        active.insert(Leak);
    }
    let mut variables = BTreeMap::new();
    for sanitizer in active {
        variables.insert(variable(sanitizer), options_of(context, sanitizer, additions)?);
    }
    Ok(variables)
}

/// Returns the variable's value for the commands of a build. A later option wins over an earlier.
pub fn while_building(context: &Context, name: &str, ours: &str) -> String {
    let mut options = vec![ours];
    if let Some(inherited) = context.environment.get(name) {
        options.push(inherited);
    }
    // Tools that a build compiles and runs often leak, and aren't what is being tested.
    if name == variable(Address) || name == variable(Leak) {
        options.push("detect_leaks=0");
    }
    options.join(":")
}

fn options_of(
    context: &Context,
    sanitizer: Sanitizer,
    additions: &mut Additions,
) -> Result<String> {
    let settings = context.settings();
    // gcc's UBSan writes only its summary to the log when ASan is there too.
    let mut options = vec!["print_summary=1".to_owned()];
    let mut suppressions = String::new();
    match sanitizer {
        Address if additions.cuda.is_some() => options.push("protect_shadow_gap=0".into()),
        Undefined => options.push("print_stacktrace=1".into()),
        Thread => {
            options.push("second_deadlock_stack=1".into());
            // libomp's own synchronisation isn't instrumented.
            if settings.kokkos_backends.contains("openmp") {
                options.push("ignore_noninstrumented_modules=1".into());
            }
        }
        Leak if settings.mpi.is_some() => {
            // MPI is built without frame pointers, so only the slow unwinder gets back to MPI_Init.
            options.push("fast_unwind_on_malloc=0:malloc_context_size=64".into());
            options.push("print_suppressions=0".into());
            suppressions.push_str(MPI_LEAKS);
        }
        _ => {}
    }
    for (_, option) in additions.sanitizer_options.iter().filter(|(of, _)| *of == sanitizer) {
        options.push((*option).into());
    }
    suppressions.push_str(&read_suppressions(context, sanitizer)?);
    if !suppressions.is_empty() {
        let folder = additions.support(context.support_folder, &[("suppressions", suppressions)]);
        options.push(format!("suppressions=\"{folder}/suppressions\""));
    }
    if let Some(path) = symbolizer(context) {
        options.push(format!("external_symbolizer_path=\"{path}\""));
    }
    Ok(options.join(":"))
}

/// A sanitizer reads only one file, so the user's files are joined.
fn read_suppressions(context: &Context, sanitizer: Sanitizer) -> Result<String> {
    let mut joined = String::new();
    for file in &context.settings().suppressions[&sanitizer] {
        let text = context.facts.read(file).map_err(|error| {
            error.at(context.package.origin(&format!("suppressions.{sanitizer}")))
        })?;
        for line in text.trim_start_matches('\u{feff}').lines() {
            joined.push_str(line);
            joined.push('\n');
        }
    }
    Ok(joined)
}

/// clang's libraries look only for a plain `llvm-symbolizer` on PATH.
fn symbolizer(context: &Context) -> Option<Utf8PathBuf> {
    let compiler = context.cxx().filter(|compiler| compiler.family == CompilerFamily::Clang)?;
    let clang = context.facts.real_path(Utf8Path::new(&compiler.argv[0]))?;
    context.facts.program(context.environment, clang.with_file_name("llvm-symbolizer").as_str())
}
