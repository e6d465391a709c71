//! Sanitizers: their flags, and making their findings fail a test.

use super::{
    additions::{Additions, Findings, Hint},
    context::Context,
    sanitizer_checks, sanitizer_options,
};
use crate::{
    config::{
        FlagKind,
        Sanitizer::{self, Memory, Undefined},
    },
    model::{CompilerFamily, Language, ProbeLifetime, Result, Template, Word},
};
use std::{collections::BTreeSet, env::consts::ARCH};

const MARKERS: [&str; 5] = [
    "SUMMARY: ",
    "ERROR: ",
    "runtime error: ",
    "WARNING: ThreadSanitizer: ",
    "WARNING: MemorySanitizer: ",
];

const RANDOM_LAYOUT: &str = "this sanitizer is older than the kernel's address randomisation: \
    use gcc 14 or clang 18 or later, \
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
        help: "clang's sanitizer libraries are missing: \
               install libclang-rt-dev for its version, or compiler-rt",
    },
    Hint {
        phrase: "cannot find -lasan",
        help: "gcc's sanitizer libraries are missing: install libasan, libubsan and libtsan",
    },
    Hint {
        phrase: "ASan runtime does not come first",
        help: "a program without ASan loads a library with it, \
               or runs under a tool that preloads its own, as Valgrind does: \
               link the program with ASan, LD_PRELOAD libasan, or leave that tool out",
    },
    Hint {
        phrase: "MemorySanitizer: use-of-uninitialized-value",
        help: "if the value comes from the C++ library, it is not a bug: \
               MSan needs every library built with it, libc++ too",
    },
];

pub fn apply(context: &Context, additions: &mut Additions) -> Result<()> {
    let sanitizers = &context.settings().sanitizers;
    let mut active = in_plain_flags(context);
    active.extend(sanitizers);
    if active.is_empty() || additions.is_unsanitized {
        return Ok(());
    }
    // The run-time libraries are those of the compiler that really links.
    let mut compilers = context.compilers.clone();
    compilers.extend(additions.real_cxx.clone().map(|compiler| (Language::Cxx, compiler)));
    let context = &Context { compilers: &compilers, ..*context };

    additions.hints.extend(HINTS);
    if !sanitizers.is_empty() {
        add_flags(context, additions);
    }
    let options = sanitizer_options::by_variable(context, active, additions)
        .inspect_err(|problem| additions.tests.refuse_for(problem))?;
    for (name, ours) in &options {
        additions.variable(name, sanitizer_options::while_building(context, name, ours));
    }
    additions.tests.findings = Some(Findings {
        options,
        log_option: "log_path",
        markers: &MARKERS,
        starts_in_output: starts_a_report,
        message: "a sanitizer reported a finding",
        appendix: "Shadow bytes around",
    });

    sanitizer_checks::check_compilers(context)?;
    sanitizer_checks::check_libraries(context)?;
    if needs_fixed_layout(context) {
        additions.command_prefix = ["setarch", ARCH, "-R"].map(String::from).into();
    }
    Ok(())
}

fn starts_a_report(line: &str) -> bool {
    const HEADINGS: [&str; 6] = [
        "ERROR: AddressSanitizer",
        "ERROR: LeakSanitizer",
        "ERROR: UndefinedBehaviorSanitizer",
        "WARNING: ThreadSanitizer: ",
        "WARNING: MemorySanitizer: ",
        "SUMMARY: UndefinedBehaviorSanitizer: ",
    ];
    if let Some((place, _)) = line.split_once(": runtime error: ") {
        // UBSan names a line and a column, or else says that it doesn't know them.
        let numbers = place.rsplit(':').take_while(|part| part.parse::<u32>().is_ok()).count();
        return numbers >= 2 || place.ends_with("<unknown>");
    }
    // With no room for a report's file, only this is printed.
    let lacks_its_file = line.contains("ERROR: Can't open file: ") && line.contains("/findings/");
    lacks_its_file || HEADINGS.iter().any(|heading| line.contains(heading))
}

/// Returns the sanitizers that a flag or one of CMake's presets turns on, as their findings must
/// fail tests too.
fn in_plain_flags(context: &Context) -> BTreeSet<Sanitizer> {
    let settings = context.settings();
    let mut texts: Vec<String> = Vec::new();
    texts.extend(settings.flags.values().flatten().map(Template::to_string));
    texts.extend(settings.options.values().map(|option| option.value.to_string()));
    texts.extend(settings.env.values().map(Template::to_string));
    for language in Language::ALL {
        if let Some(inherited) = context.environment.get(language.flags_variable()) {
            texts.push(inherited.into());
        }
    }
    let mut sanitizers = BTreeSet::new();
    for flag in texts.iter().flat_map(|text| text.split([' ', ';'])) {
        if let Some(list) = flag.strip_prefix("-fsanitize=") {
            sanitizers.extend(list.split(',').filter_map(Sanitizer::from_word));
        }
    }
    sanitizers
}

fn add_flags(context: &Context, additions: &mut Additions) {
    let settings = context.settings();
    // Each sanitizer gets a flag of its own, as nvcc splits at commas.
    let checks: Vec<String> =
        settings.sanitizers.iter().map(|sanitizer| format!("-fsanitize={sanitizer}")).collect();
    let mut flags = checks.clone();
    flags.extend(settings.no_sanitize.iter().map(|check| format!("-fno-sanitize={check}")));
    // A suppression can't act on a check that aborts. Findings fail their test either way.
    if settings.sanitizers.contains(&Undefined) && settings.suppressions[&Undefined].is_empty() {
        flags.push("-fno-sanitize-recover=all".into());
    }
    additions.add_flags(FlagKind::Link, flags.clone());

    flags.push("-fno-omit-frame-pointer".into());
    if settings.sanitizers.contains(&Memory) {
        flags.push("-fsanitize-memory-track-origins".into());
    }
    if !matches!(settings.build_type.as_str(), "Debug" | "RelWithDebInfo") {
        flags.push("-g".into());
    }
    let mut languages = vec![Language::C, Language::Cxx, Language::Hip, Language::Cuda];
    if family_of(context, Language::Cxx) == Some(CompilerFamily::Gcc)
        && family_of(context, Language::Fortran).is_none_or(|family| family == CompilerFamily::Gcc)
    {
        languages.push(Language::Fortran);
    }
    for language in languages {
        additions.add_flags(FlagKind::Compile(language), for_host_code(context, language, &flags));
        additions.required_flags.insert(language, for_host_code(context, language, &checks));
    }
}

fn family_of(context: &Context, language: Language) -> Option<CompilerFamily> {
    context.compiler(language).map(|compiler| compiler.family)
}

/// Spells the flags so that a GPU language's compiler keeps them away from device code.
fn for_host_code(context: &Context, language: Language, flags: &[String]) -> Vec<String> {
    let is_clang = family_of(context, language) == Some(CompilerFamily::Clang);
    let mut spelled = Vec::new();
    for flag in flags {
        match language {
            Language::C | Language::Cxx | Language::Fortran => spelled.push(flag.clone()),
            Language::Cuda if !is_clang => spelled.push(format!("-Xcompiler={flag}")),
            Language::Cuda | Language::Hip => spelled.extend(["-Xarch_host".into(), flag.clone()]),
        }
    }
    spelled
}

/// Older run-time libraries crash at random where the kernel randomises more than 28 bits of each
/// address.
fn needs_fixed_layout(context: &Context) -> bool {
    let Some(compiler) = context.cxx() else { return false };
    if context.settings().sanitizers.iter().all(|sanitizer| *sanitizer == Undefined) {
        return false;
    }
    let fixed_in: &[u32] = if compiler.family == CompilerFamily::Gcc { &[14] } else { &[18, 1] };
    if compiler.version.at_least(fixed_in) {
        return false;
    }
    // Only root may read this file, so for other users the worst is assumed.
    if let Ok(text) = context.facts.read("/proc/sys/vm/mmap_rnd_bits".into())
        && text.trim().parse::<u32>().is_ok_and(|bits| bits <= 28)
    {
        return false;
    }
    let probe = ["setarch", ARCH, "-R", "true"];
    context.facts.output(context.environment, &probe, ProbeLifetime::EveryRun).is_some()
}
