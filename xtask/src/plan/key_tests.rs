//! These tests fail if a dependency's commands can change while its key stays the same, which would
//! make the store give a build for commands that never ran.

use super::{
    recipe::Recipe,
    scenario::{APP_AND_LIB, Scenario, unit},
    unit::Unit,
};
use crate::{config, model::Digest};
use std::fmt::Write;

const BUILD_SYSTEMS: [&str; 3] = [
    "",
    "build-system = 'autotools'",
    "build-system = 'commands'\ncommands = [{ run = ['make', 'install'] }]",
];

/// These settings change how the commands run, but by design not what they make.
const UNKEYED: [&str; 4] = [
    "compiler-cache.program",
    "compiler-cache.dir",
    "compiler-cache.max-size",
    "compiler-cache.share-checkouts",
];

/// These values are tried for every setting, and each setting refuses those of the wrong kind.
const VALUES: [&str; 24] = [
    "true",
    "false",
    "17",
    "'word'",
    "'5m'",
    "'1GiB'",
    "'Debug'",
    "'clang'",
    "'ccache'",
    "'mpich'",
    "'dpcpp'",
    "'Unix Makefiles'",
    "'autotools'",
    "'kokkos'",
    "['word']",
    "['/']",
    "['80']",
    "['gfx906']",
    "['address']",
    "['vptr']",
    "['openmp']",
    "{ NAME = 'word' }",
    "[{ name = 'step', after = 'build', run = ['word'] }]",
    "[{ name = 'step', after = 'install', target = 'word' }]",
];

/// Writes out all that the unit's commands are, from the finished plan and not from its inputs.
fn commands(unit: &Unit) -> String {
    let Recipe { actions, env, command_prefix, .. } = &unit.recipe;
    let environment = &unit.environment;
    let wrapper = environment.wrapper.as_ref().map(|wrapper| &wrapper.argv);
    let mut text = format!("{wrapper:?} {:?} {command_prefix:?}\n", environment.changes);
    for (name, value) in env {
        writeln!(text, "{name}={value}").unwrap();
    }
    for action in actions {
        let invocation = &action.invocation;
        let argv: Vec<String> = invocation.argv.iter().map(ToString::to_string).collect();
        let cwd = invocation.cwd.as_ref().map(ToString::to_string);
        writeln!(text, "{} {argv:?} {cwd:?}", action.phase).unwrap();
        for (name, value) in &invocation.env {
            writeln!(text, "  {name}={value}").unwrap();
        }
    }
    text
}

/// Returns the dependency's key with its optional inputs, and its commands, unless the lines are
/// refused.
fn key_and_commands(lines: &str) -> Option<(String, String)> {
    let plan = Scenario::new(format!("{APP_AND_LIB}{lines}")).try_plan().ok()?;
    if !plan.variants[0].problems.is_empty() {
        return None;
    }
    let lib = unit(&plan, "lib");
    Some((lib.digest_of_inputs()?.short().into(), commands(lib)))
}

/// This walks the vocabulary, so a new setting is tried without being named here.
#[test]
fn no_setting_changes_the_commands_and_leaves_the_key() {
    let mut changed_commands = Vec::new();
    for base in BUILD_SYSTEMS {
        let (base_key, base_commands) = key_and_commands(base).unwrap();
        for setting in config::test_support::package_keys() {
            for value in VALUES {
                let line = format!("{setting} = {value}");
                let Some((key, commands)) = key_and_commands(&format!("{base}\n{line}")) else {
                    continue;
                };
                if commands != base_commands && !UNKEYED.contains(&setting.as_str()) {
                    assert_ne!(key, base_key, "`{line}` changes the commands, but not the key");
                    changed_commands.push(setting.clone());
                }
            }
        }
    }
    for setting in ["flags.hip", "sanitizers", "configure-args", "steps", "env", "mpi", "wrapper"] {
        assert!(changed_commands.contains(&setting.into()), "`{setting}` was never tried");
    }
}

/// If a line of the snapshot changes on its right side alone, old entries would be taken for the
/// new commands. Add an input for what changed, or else raise `RECIPE_VERSION`.
#[test]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn a_released_key_keeps_its_commands() {
    let settings = [
        "",
        "sanitizers = ['address', 'undefined']",
        "sanitizers = ['thread']\ntoolchain = 'clang'",
        "cuda.archs = ['80']\ncxx-standard = 20",
        "mpi = 'openmpi'\nflags.link = ['-s']",
        "kind = 'kokkos'\nkokkos.backends = ['openmp']",
    ];
    let mut table = String::new();
    for base in BUILD_SYSTEMS {
        for setting in settings {
            let (key, commands) = key_and_commands(&format!("{base}\n{setting}")).unwrap();
            writeln!(table, "{key} -> {}", Digest::of(commands).short()).unwrap();
        }
    }
    insta::assert_snapshot!(table, @"
    11576af5a7b87adf -> 935bc824becddcfe
    da50c74e13c05dca -> 6eeb9f69dfa73617
    cfe80cab3403076e -> 7f27b2cf9bca1033
    416d75ec27adc400 -> 7a725302069eafaa
    218460a7f2ba29a0 -> 0458b4811a92a702
    04849540e5225652 -> bf919dc04bdd7e5b
    cd2fadd8b01f8213 -> d906e35f1761aa45
    766386c47777bac5 -> 11e91c63087d11be
    62cb672d0a035ea0 -> 72f67128422688e6
    2143e43bcb12b428 -> 3f1e4a47ddaf99bf
    1e8b75a0c56535c4 -> 40220466a2c2b5de
    d5f5f40dc1ec75fc -> d906e35f1761aa45
    051fd133d2e901c0 -> 0e948837d10c6b9c
    16686330dc3e9cff -> 0a10a55f466985f4
    111764eed75ca14e -> ecc12e3d09097a99
    e16d4d1a27532886 -> 0b605170aba93af3
    1c03093383a7cfcf -> 6bb6eecacfe0f0c9
    86db56536a6588be -> 0e948837d10c6b9c
    ");
}
