//! Sanitizers: their flags, their run-time options, and which of them can't go together.

use super::{Additions, Context, Findings, Hint};
use crate::{
    config::{
        FlagKind,
        Sanitizer::{self, Address, Leak, Memory, Thread, Undefined},
        Variant,
    },
    model::{
        Compiler, CompilerFamily, Error, Language, ProbeLifetime, Result, Role, Template, Word,
    },
};
use camino::Utf8Path;
use std::collections::{BTreeMap, BTreeSet};

const RIVALS: [(Sanitizer, Sanitizer); 5] =
    [(Address, Thread), (Address, Memory), (Thread, Memory), (Thread, Leak), (Memory, Leak)];
const MARKERS: [&str; 5] = [
    "SUMMARY: ",
    "ERROR: ",
    "runtime error: ",
    "WARNING: ThreadSanitizer: ",
    "WARNING: MemorySanitizer: ",
];
/// Only what starting and ending MPI allocates, and its own threads. A request or type that the
/// user leaks still shows.
const MPI_LEAKS: &str = "leak:MPI_Init\nleak:mpi_init\nleak:MPI_Finalize\nleak:mpi_finalize\nleak:libevent\nleak:libpmix\nleak:libhwloc\n";

const RANDOM_LAYOUT: &str = "this sanitizer is older than the kernel's address randomisation: use gcc 14 or clang 18 or later, \
    or let `setarch -R` work (in Docker, with `--security-opt seccomp=unconfined`)";
const HINTS: [Hint; 7] = [
    Hint { phrase: "unexpected memory mapping", help: RANDOM_LAYOUT },
    Hint { phrase: "Shadow memory range interleaves", help: RANDOM_LAYOUT },
    Hint {
        phrase: "LeakSanitizer does not work under ptrace",
        help: "leaks can't be checked under a debugger or here: set ASAN_OPTIONS=detect_leaks=0",
    },
    Hint {
        phrase: "libclang_rt.",
        help: "clang's sanitizer libraries are missing: install libclang-rt-dev for its version, or compiler-rt",
    },
    Hint {
        phrase: "cannot find -lasan",
        help: "gcc's sanitizer libraries are missing: install libasan, libubsan and libtsan",
    },
    Hint {
        phrase: "ASan runtime does not come first",
        help: "a program without ASan loads a library with it, or runs under a tool that preloads its own, as Valgrind does: \
               link the program with ASan, LD_PRELOAD libasan, or leave that tool out",
    },
    Hint {
        phrase: "MemorySanitizer: use-of-uninitialized-value",
        help: "if the value comes from the C++ library, it is no bug: MSan needs every library built with it, libc++ too",
    },
];

fn variable(sanitizer: Sanitizer) -> &'static str {
    match sanitizer {
        Address => "ASAN_OPTIONS",
        Undefined => "UBSAN_OPTIONS",
        Thread => "TSAN_OPTIONS",
        Memory => "MSAN_OPTIONS",
        Leak => "LSAN_OPTIONS",
    }
}

pub fn check_variant(variant: &Variant) -> Result<Vec<Error>> {
    let mut warnings = Vec::new();
    let projects = variant.packages.iter().filter(|package| package.role == Role::Project);
    let expected: BTreeSet<_> = projects
        .flat_map(|project| &project.settings.sanitizers)
        .chain(&variant.sanitizers)
        .collect();
    for package in &variant.packages {
        let sanitizers = &package.settings.sanitizers;
        if let Some((one, other)) = RIVALS
            .iter()
            .find(|(one, other)| sanitizers.contains(one) && sanitizers.contains(other))
        {
            let error =
                Error::input(format!("the {one} and {other} sanitizers can't be in one program"));
            return Err(error
                .at(package.origin("sanitizers"))
                .help("build each in a variant of its own, with one `--preset` each"));
        }
        let is_linked = package.role == Role::Dependency && !package.tool;
        for missing in
            expected.iter().filter(|sanitizer| is_linked && !sanitizers.contains(**sanitizer))
        {
            let lack = Error::input(format!(
                "the dependency `{}` is built without the {missing} sanitizer",
                package.name
            ))
            .at(package.origin(""));
            if matches!(missing, Thread | Memory) {
                return Err(lack
                    .help("that gives false reports; set `sanitizers` at a preset's top level, and don't `reset` it"));
            }
            warnings.push(lack.help(
                "errors inside it will go unseen; `sanitizers` at a preset's top level reaches it",
            ));
        }
    }
    Ok(warnings)
}

pub fn apply(context: &Context, additions: &mut Additions) -> Result<()> {
    let sanitizers = &context.settings().sanitizers;
    let active = sanitizers | &in_plain_flags(context);
    if active.is_empty() {
        return Ok(());
    }
    additions.hints.extend(HINTS);
    if !sanitizers.is_empty() {
        add_flags(context, additions);
    }
    let options = run_time_options(context, active, additions)?;
    for (name, ours) in &options {
        // Tools that a build compiles and runs often leak, and aren't what is being tested.
        let building =
            if matches!(*name, "ASAN_OPTIONS" | "LSAN_OPTIONS") { ":detect_leaks=0" } else { "" };
        let theirs =
            context.environment.get(name).map(|theirs| format!(":{theirs}")).unwrap_or_default();
        additions.env.insert((*name).into(), Template::from(format!("{ours}{theirs}{building}")));
    }
    additions.tests.findings = Some(Findings {
        options,
        log_option: "log_path",
        markers: &MARKERS,
        message: "a sanitizer reported a finding",
        appendix: "Shadow bytes around",
    });

    for compiler in
        [Language::C, Language::Cxx].iter().filter_map(|language| context.compilers.get(language))
    {
        let (program, family) = (&compiler.argv[0], compiler.family);
        if sanitizers.contains(&Memory)
            && !matches!(family, CompilerFamily::Clang | CompilerFamily::Intel)
        {
            return Err(context.problem(
                "sanitizers",
                format!("the memory sanitizer needs clang, and {program} is {family}"),
                "use `clang+msan`",
            ));
        }
        if sanitizers.contains(&Leak) && family == CompilerFamily::AppleClang {
            return Err(context.problem(
                "sanitizers",
                "Apple's clang has no leak sanitizer",
                "use Homebrew's llvm as the toolchain",
            ));
        }
    }
    check_libraries(context)?;
    if sanitizers.iter().any(|sanitizer| *sanitizer != Undefined)
        && context.cxx().is_some_and(|compiler| needs_fixed_layout(context, compiler))
    {
        additions.command_prefix =
            ["setarch", std::env::consts::ARCH, "-R"].map(String::from).into();
    }
    Ok(())
}

/// Those that a flag or one of CMake's presets turns on. Their findings must fail tests too.
fn in_plain_flags(context: &Context) -> BTreeSet<Sanitizer> {
    let settings = context.settings();
    let inherited = Language::ALL
        .iter()
        .filter_map(|language| context.environment.get(language.flags_variable()));
    let options = settings.options.values().map(|option| &option.value);
    let texts: Vec<String> = settings
        .flags
        .values()
        .flatten()
        .chain(options)
        .chain(settings.env.values())
        .map(Template::to_string)
        .chain(inherited.map(String::from))
        .collect();
    let lists = texts
        .iter()
        .flat_map(|text| text.split([' ', ';']))
        .filter_map(|flag| flag.strip_prefix("-fsanitize="));
    lists.flat_map(|list| list.split(',')).filter_map(Sanitizer::from_word).collect()
}

/// Distributions package them apart from the compiler.
fn check_libraries(context: &Context) -> Result<()> {
    let is_plain = |compiler: &&Compiler| {
        matches!(compiler.family, CompilerFamily::Gcc | CompilerFamily::Clang)
            && compiler.argv.len() == 1
            && !context.cxx_is_named("hipcc")
    };
    let is_native = cfg!(target_os = "linux") && context.settings().toolchain.file.is_none();
    let Some(compiler) = context.cxx().filter(is_plain).filter(|_| is_native) else {
        return Ok(());
    };
    let links = |flags: &[&str]| {
        let empty_program =
            [&compiler.argv[0], "-x", "c++", "/dev/null", "-Wl,--defsym=main=0", "-o", "/dev/null"];
        context
            .facts
            .output(
                context.environment,
                &[&empty_program, flags].concat(),
                ProbeLifetime::WhileUnchanged,
            )
            .is_some()
    };
    match context
        .settings()
        .sanitizers
        .iter()
        .find(|sanitizer| !links(&[&format!("-fsanitize={sanitizer}")]) && links(&[]))
    {
        Some(sanitizer) => {
            let help = match compiler.family {
                CompilerFamily::Gcc => {
                    "install gcc's libraries for it: libasan, libubsan, libtsan or liblsan".into()
                }
                _ => format!(
                    "install clang's libraries for it: libclang-rt-{}-dev, or compiler-rt",
                    compiler.version.0[0]
                ),
            };
            Err(context
                .problem(
                    "sanitizers",
                    format!(
                        "{} can't link a program with the {sanitizer} sanitizer",
                        compiler.argv[0]
                    ),
                    help,
                )
                .for_lack_of_a_package())
        }
        None => Ok(()),
    }
}

/// How a language's compiler is given a flag that is meant for host code.
type Spelling = fn(&String) -> Vec<String>;

fn add_flags(context: &Context, additions: &mut Additions) {
    let settings = context.settings();
    // One flag each, as nvcc splits at commas.
    let checks: Vec<String> =
        settings.sanitizers.iter().map(|sanitizer| format!("-fsanitize={sanitizer}")).collect();
    let mut shared = checks.clone();
    shared.extend(settings.no_sanitize.iter().map(|check| format!("-fno-sanitize={check}")));
    // A suppression can't act on a check that aborts. Findings fail their test either way.
    if settings.sanitizers.contains(&Undefined) && settings.suppressions[&Undefined].is_empty() {
        shared.push("-fno-sanitize-recover=all".into());
    }
    additions.add_flags(FlagKind::Link, shared.clone());
    shared.push("-fno-omit-frame-pointer".into());
    shared.extend(
        settings.sanitizers.contains(&Memory).then(|| "-fsanitize-memory-track-origins".into()),
    );
    shared.extend(
        (!matches!(settings.build_type.as_str(), "Debug" | "RelWithDebInfo")).then(|| "-g".into()),
    );

    let family = |language| context.compilers.get(&language).map(|compiler| compiler.family);
    let mut spellings: Vec<(Language, Spelling)> =
        vec![(Language::C, |flag| vec![flag.clone()]), (Language::Cxx, |flag| vec![flag.clone()])];
    let for_clang_host: Spelling = |flag| vec!["-Xarch_host".into(), flag.clone()];
    spellings.push((Language::Hip, for_clang_host));
    spellings.push((
        Language::Cuda,
        if family(Language::Cuda) == Some(CompilerFamily::Clang) {
            for_clang_host
        } else {
            |flag| vec![format!("-Xcompiler={flag}")]
        },
    ));
    if family(Language::Cxx) == Some(CompilerFamily::Gcc)
        && family(Language::Fortran).is_none_or(|family| family == CompilerFamily::Gcc)
    {
        spellings.push((Language::Fortran, |flag| vec![flag.clone()]));
    }
    for (language, spell) in spellings {
        additions.add_flags(FlagKind::Compile(language), shared.iter().flat_map(spell));
        additions.required_flags.insert(language, checks.iter().flat_map(spell).collect());
    }
}

fn run_time_options(
    context: &Context,
    mut active: BTreeSet<Sanitizer>,
    additions: &mut Additions,
) -> Result<BTreeMap<&'static str, String>> {
    let settings = context.settings();
    let finds_leaks =
        context.cxx().is_none_or(|compiler| compiler.family != CompilerFamily::AppleClang);
    active.extend((active.contains(&Address) && finds_leaks).then_some(Leak));
    let mut all = BTreeMap::new();
    for sanitizer in active {
        // gcc's UBSan writes only its summary to the log when ASan is there too.
        let mut options = vec!["print_summary=1".to_owned()];
        let mut suppressions = String::new();
        match sanitizer {
            Address if additions.cuda.is_some() => options.push("protect_shadow_gap=0".into()),
            Undefined => options.push("print_stacktrace=1".into()),
            Thread => {
                options.push("second_deadlock_stack=1".into());
                // libomp's own synchronisation isn't instrumented.
                options.extend(
                    settings
                        .kokkos_backends
                        .contains("openmp")
                        .then(|| "ignore_noninstrumented_modules=1".into()),
                );
            }
            Leak if settings.mpi.is_some() => {
                // MPI is built without frame pointers, so only the slow unwinder gets back to
                // MPI_Init.
                options.push(
                    "fast_unwind_on_malloc=0:malloc_context_size=64:print_suppressions=0".into(),
                );
                suppressions.push_str(MPI_LEAKS);
            }
            _ => {}
        }
        for file in &settings.suppressions[&sanitizer] {
            let text = context.facts.read(file).map_err(|error| {
                error.at(context.package.origin(&format!("suppressions.{sanitizer}")))
            })?;
            suppressions.extend(
                text.trim_start_matches('\u{feff}').lines().map(|line| format!("{line}\n")),
            );
        }
        if !suppressions.is_empty() {
            let folder =
                additions.support(context.support_folder, &[("suppressions", suppressions)]);
            options.push(format!("suppressions=\"{folder}/suppressions\""));
        }
        options
            .extend(symbolizer(context).map(|path| format!("external_symbolizer_path=\"{path}\"")));
        all.insert(variable(sanitizer), options.join(":"));
    }
    Ok(all)
}

/// clang's libraries look only for a plain `llvm-symbolizer` on PATH.
fn symbolizer(context: &Context) -> Option<camino::Utf8PathBuf> {
    let compiler = context.cxx().filter(|compiler| compiler.family == CompilerFamily::Clang)?;
    let beside = context
        .facts
        .real_path(Utf8Path::new(&compiler.argv[0]))?
        .with_file_name("llvm-symbolizer");
    context.facts.program(context.environment, beside.as_str())
}

/// Older run-time libraries crash at random where the kernel randomises more than 28 bits of each
/// address.
fn needs_fixed_layout(context: &Context, compiler: &Compiler) -> bool {
    let is_old = !compiler.version.at_least(if compiler.family == CompilerFamily::Gcc {
        &[14]
    } else {
        &[18, 1]
    });
    // Only root may read it.
    let bits = context
        .facts
        .read("/proc/sys/vm/mmap_rnd_bits".into())
        .ok()
        .and_then(|text| text.trim().parse::<u32>().ok());
    let probe = ["setarch", std::env::consts::ARCH, "-R", "true"];
    is_old
        && bits.is_none_or(|bits| bits > 28)
        && context.facts.output(context.environment, &probe, ProbeLifetime::EveryRun).is_some()
}
