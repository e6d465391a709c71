use super::scenario::{CXX, Outcome, Scenario};
use crate::{config::FlagKind, model::Language};

fn test_options<'a>(outcome: &'a Outcome, variable: &str) -> Option<&'a str> {
    outcome.additions.tests.findings.as_ref()?.options.get(variable).map(String::as_str)
}

fn with_apple_clang(variant: &str) -> Scenario {
    Scenario::new(variant).machine(|facts| facts.with_program("g++", "apple-clang 16.0.0"))
}

fn with_old_gcc(variant: &str) -> Scenario {
    let scenario = Scenario::new(variant).compiler(Language::Cxx, "g++-7");
    scenario.machine(|facts| facts.with_program("setarch", ""))
}

#[test]
fn the_linker_gets_the_checks_and_the_compiler_also_what_makes_reports_readable() {
    let app = Scenario::new("release+asan+ubsan").setting("no-sanitize = ['vptr']").app();
    let checks =
        "-fsanitize=address -fsanitize=undefined -fno-sanitize=vptr -fno-sanitize-recover=all";
    assert_eq!(app.flags(FlagKind::Link), checks);
    assert_eq!(app.flags(CXX), format!("{checks} -fno-omit-frame-pointer -g"));
}

#[test]
fn gpu_compilers_sanitize_only_host_code() {
    let required = Scenario::new("asan").app().additions.required_flags;
    assert_eq!(required[&Language::Cuda], ["-Xcompiler=-fsanitize=address"]);
    assert_eq!(required[&Language::Hip], ["-Xarch_host", "-fsanitize=address"]);
    let with_clang = Scenario::new("asan").compiler(Language::Cuda, "clang++").app();
    assert_eq!(with_clang.additions.required_flags[&Language::Cuda], required[&Language::Hip]);
}

#[test]
fn fortran_is_sanitized_only_beside_gcc() {
    let fortran = FlagKind::Compile(Language::Fortran);
    let scenario = Scenario::new("asan");
    assert_eq!(scenario.app().flags(fortran), "-fsanitize=address -fno-omit-frame-pointer");
    assert_eq!(scenario.compiler(Language::Cxx, "clang++").app().flags(fortran), "");
}

#[test]
fn a_suppression_file_is_copied_without_its_byte_order_mark_and_lets_ubsan_recover() {
    let app = Scenario::new("ubsan")
        .setting("suppressions.undefined = ['/ub.supp']")
        .machine(|facts| facts.with_file("/ub.supp", "\u{feff}vptr:a\r\nvptr:b"))
        .app();
    let (path, text) = app.additions.support_files.first_key_value().unwrap();
    assert_eq!(text, "vptr:a\nvptr:b\n");
    let options = format!("print_summary=1:print_stacktrace=1:suppressions=\"{path}\"");
    assert_eq!(test_options(&app, "UBSAN_OPTIONS").unwrap(), options);
    assert_eq!(app.flags(FlagKind::Link), "-fsanitize=undefined");
}

#[test]
fn leaks_are_ignored_while_building_whatever_the_user_set() {
    let scenario = Scenario::new("asan");
    let app = scenario.machine(|facts| facts.with_variable("ASAN_OPTIONS", "detect_leaks=1")).app();
    assert_eq!(app.variable("ASAN_OPTIONS"), Some("print_summary=1:detect_leaks=1:detect_leaks=0"));
    assert_eq!(test_options(&app, "ASAN_OPTIONS"), Some("print_summary=1"));
}

#[test]
fn asan_brings_the_leak_check_except_with_apples_clang() {
    assert!(test_options(&Scenario::new("asan").app(), "LSAN_OPTIONS").is_some());
    assert!(test_options(&with_apple_clang("asan").app(), "LSAN_OPTIONS").is_none());
}

#[test]
fn other_ecosystems_get_the_options_that_they_need() {
    for (variant, variable, option) in [
        ("asan+cuda-80", "ASAN_OPTIONS", "protect_shadow_gap=0"),
        ("asan+mpich", "LSAN_OPTIONS", "fast_unwind_on_malloc=0"),
        ("tsan+kokkos-openmp", "TSAN_OPTIONS", "ignore_noninstrumented_modules=1"),
    ] {
        let app = Scenario::new(variant).app();
        assert!(test_options(&app, variable).unwrap().contains(option), "{variant}");
    }
}

#[test]
fn a_sanitizer_in_a_plain_flag_fails_tests_but_adds_no_flag() {
    let app = Scenario::new("release").setting("flags.cxx = ['-fsanitize=thread,bounds']").app();
    assert!(test_options(&app, "TSAN_OPTIONS").is_some());
    assert!(app.additions.flags.is_empty());
}

#[test]
fn clang_is_told_of_the_symbolizer_beside_it() {
    let app = Scenario::new("asan")
        .compiler(Language::Cxx, "clang++")
        .machine(|facts| facts.with_link("/usr/bin/clang++", "/llvm/bin/clang"))
        .machine(|facts| facts.with_program("/llvm/bin/llvm-symbolizer", ""))
        .app();
    assert_eq!(
        test_options(&app, "ASAN_OPTIONS"),
        Some("print_summary=1:external_symbolizer_path=\"/llvm/bin/llvm-symbolizer\"")
    );
}

#[test]
fn msan_is_refused_with_gcc() {
    assert_eq!(
        Scenario::new("msan").app().only_problem().message,
        "the memory sanitizer needs clang, and /usr/bin/g++ is gcc"
    );
}

#[test]
fn lsan_is_refused_with_apples_clang() {
    let app = with_apple_clang("lsan").app();
    assert_eq!(app.only_problem().message, "Apple's clang has no leak sanitizer");
}

#[test]
#[cfg(target_os = "linux")]
fn a_sanitizer_that_does_not_link_is_a_missing_package() {
    let scenario = Scenario::new("tsan").compiler(Language::Cxx, "clang++");
    let app = scenario.machine(|facts| facts.refusing("-fsanitize=thread")).app();
    assert!(app.only_problem().lacks_a_package);
    assert!(app.only_problem().help.as_ref().unwrap().contains("libclang-rt-19-dev"));
}

#[test]
fn a_compiler_that_links_nothing_is_not_blamed_on_the_sanitizer() {
    Scenario::new("tsan").machine(|facts| facts.refusing("-o")).app().assert_no_problem();
}

#[test]
fn an_old_run_time_library_runs_without_address_randomisation() {
    let prefix = with_old_gcc("tsan").app().additions.command_prefix;
    assert_eq!(prefix, ["setarch", std::env::consts::ARCH, "-R"]);
}

#[test]
fn addresses_stay_random_where_that_does_no_harm_or_cannot_be_changed() {
    let few_bits = "/proc/sys/vm/mmap_rnd_bits";
    for scenario in [
        with_old_gcc("ubsan"),
        with_old_gcc("tsan").compiler(Language::Cxx, "g++"),
        with_old_gcc("tsan").machine(|facts| facts.with_file(few_bits, "28\n")),
        with_old_gcc("tsan").machine(|facts| facts.refusing("-R")),
    ] {
        assert!(scenario.app().additions.command_prefix.is_empty());
    }
}

#[test]
fn rival_sanitizers_are_refused() {
    let error = Scenario::new("tsan+asan").check().unwrap_err();
    assert_eq!(error.message, "the address and thread sanitizers can't be in one program");
}

#[test]
fn a_dependency_without_asan_is_warned_of() {
    let scenario = Scenario::new("release").setting("sanitizers = ['address']").needing("lib", "");
    let warnings = scenario.check().unwrap();
    assert_eq!(warnings[0].message, "the dependency `lib` is built without the address sanitizer");
}

#[test]
fn a_dependency_without_tsan_is_refused_unless_it_is_a_tool() {
    let scenario = || Scenario::new("release").setting("sanitizers = ['thread']");
    assert!(scenario().needing("lib", "").check().is_err());
    assert!(scenario().needing("lib", "tool = true").check().unwrap().is_empty());
}
