use super::scenario::{CXX, Scenario};
use crate::model::Language;

fn with_cache(variant: &str, keys: &str) -> Scenario {
    Scenario::new(variant)
        .preset(&format!("compiler-cache = {{ {keys} }}"))
        .machine(|facts| facts.with_program("sccache", "sccache 0.8.0"))
}

#[test]
fn ccache_gets_its_folder_and_its_size_rounded_up() {
    let app = with_cache("release", "dir = '/cache', max-size = '1500KiB'").app();
    assert_eq!(app.variable("CCACHE_DIR"), Some("/cache"));
    assert_eq!(app.variable("CCACHE_MAXSIZE"), Some("2Mi"));
    assert_eq!(app.additions.compiler_launcher.unwrap(), "/usr/bin/ccache");
}

#[test]
fn sccache_gets_its_own_variables_and_none_of_ccaches() {
    let app = with_cache("release", "program = 'sccache', dir = '/cache', max-size = '1GiB'").app();
    assert_eq!(app.variable("SCCACHE_DIR"), Some("/cache"));
    assert_eq!(app.variable("SCCACHE_CACHE_SIZE"), Some("1024M"));
    assert_eq!(app.additions.env.len(), 2);
}

#[test]
fn ccache_tells_compilers_of_one_name_apart() {
    let scenario = with_cache("cuda-80", "program = 'ccache'");
    let check = |scenario: &Scenario| scenario.app().additions.env["CCACHE_COMPILERCHECK"].clone();
    let first = check(&scenario);
    let other_gcc = scenario.machine(|facts| facts.with_program("g++", "gcc 15.1.0"));
    let second = check(&other_gcc);
    let other_nvcc = other_gcc.machine(|facts| facts.with_program("nvcc", "nvcc 13.0.0"));
    assert_ne!(first, second);
    assert_ne!(second, check(&other_nvcc));
}

#[test]
fn ccache_keeps_its_own_check_while_a_compiler_is_not_identified() {
    let scenario = with_cache("gcc", "program = 'ccache'");
    assert_eq!(scenario.app().variable("CCACHE_COMPILERCHECK"), None);
}

#[test]
fn only_projects_are_shared_by_checkouts() {
    let scenario = with_cache("release", "share-checkouts = true").needing("lib", "");
    assert_eq!(scenario.app().variable("CCACHE_BASEDIR"), Some("/checkout"));
    assert_eq!(scenario.app().flags(CXX), "-fdebug-prefix-map=/checkout=.");
    assert_eq!(scenario.package("lib").variable("CCACHE_BASEDIR"), None);
}

#[test]
fn a_missing_cache_is_a_missing_package_and_is_still_planned() {
    let scenario = with_cache("release", "program = 'ccache'");
    let app = scenario.machine(|facts| facts.without_program("ccache")).app();
    assert!(app.only_problem().lacks_a_package);
    assert_eq!(app.additions.compiler_launcher.unwrap(), "ccache");
}

#[test]
fn a_cache_is_left_off_with_a_warning_only_where_kokkos_would_refuse_it() {
    for (program, compiler, is_used) in
        [("ccache", "g++", true), ("sccache", "g++", false), ("sccache", "clang++", true)]
    {
        let scenario = with_cache("kokkos-cuda+cuda-80", &format!("program = '{program}'"));
        let app = scenario.needing("kokkos", "").compiler(Language::Cxx, compiler).app();
        assert_eq!(app.additions.compiler_launcher.is_some(), is_used, "{program} {compiler}");
        assert_eq!(app.additions.warnings.is_empty(), is_used, "{program} {compiler}");
    }
}
