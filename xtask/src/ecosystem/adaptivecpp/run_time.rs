//! What the tests of a program that AdaptiveCpp has compiled need.

use super::targets::Targets;
use crate::{
    config::Sanitizer::{Address, Leak, Thread},
    ecosystem::{
        additions::{Additions, TestCheck},
        context::Context,
    },
    model::{Error, Template},
};
use std::collections::BTreeSet;

const MASK: &str = "ACPP_VISIBILITY_MASK";

pub fn prepare_tests(context: &Context, targets: &Targets, additions: &mut Additions) {
    let gpus = targets.gpu_backends(context, additions);
    let is_for_any_device = targets.is_empty() || targets.has_backend("generic");
    if !gpus.is_empty() || !is_for_any_device {
        let visible = [&["omp"], gpus.as_slice()].concat();
        additions.tests.env.insert(MASK.into(), visible.join(";").into());
    }
    // A debug build would otherwise log every call.
    additions.tests.env.insert("ACPP_DEBUG_LEVEL".into(), "2".into());
    additions.tests.private_folders.push("ACPP_APPDB_DIR");
    additions.tests.is_threaded |= gpus.is_empty();

    // Each back end has its own copy of some of the library's variables, of the same size.
    additions.sanitizer_options.push((Address, "detect_odr_violation=1"));
    // Neither libomp nor an AdaptiveCpp with a plugin is instrumented.
    additions.sanitizer_options.push((Thread, "ignore_noninstrumented_modules=1"));
    if is_for_any_device {
        // LLVM's JIT replaces the signal stack, and the thread-local data that is searched for
        // leaks.
        for sanitizer in [Address, Leak] {
            additions.sanitizer_options.push((sanitizer, "use_sigaltstack=0"));
            additions.sanitizer_options.push((sanitizer, "intercept_tls_get_addr=0"));
        }
    }
}

/// Where it finds no GPU, the run-time library takes the CPU without a word. So each mask that
/// names a GPU's back end must lead to a device.
pub fn check_for_gpu(context: &Context, prefix: Option<Template>, additions: &mut Additions) {
    let settings = &context.settings().test;
    let ours = additions.tests.env.get(MASK).map(Template::to_string);
    let usual = context.test_variable(MASK).or(ours.clone());
    let mut masks = BTreeSet::new();
    if settings.ctest {
        masks.extend(usual.clone());
    }
    for test in &settings.commands {
        masks.extend(test.invocation.env.get(MASK).map(Template::to_string).or(usual.clone()));
    }
    masks.retain(|mask| names_a_gpu(mask));

    let is_in_manifest =
        settings.env.contains_key(MASK) || context.settings().env.contains_key(MASK);
    if masks.is_empty() && !is_in_manifest && ours.is_some_and(|mask| names_a_gpu(&mask)) {
        let message = format!("{MASK} hides the GPU, so the tests run on the CPU");
        additions.tests.caution = Some(Error::input(message).help("unset it to test on the GPU"));
    }
    let program = match prefix {
        Some(prefix) => prefix.then("/bin/acpp-info"),
        None => "acpp-info".into(),
    };
    for mask in masks {
        let message =
            format!("AdaptiveCpp finds no GPU for `{mask}` here, and would run on the CPU");
        let help = format!(
            "check the driver, and that AdaptiveCpp has that back end. `--until install` builds \
             without testing, and `test.env.{MASK} = \"omp\"` tests on the CPU"
        );
        additions.tests.checks.push(TestCheck {
            claim: "that AdaptiveCpp finds a GPU",
            argv: vec![program.clone(), "-l".into()],
            env: [(MASK.into(), mask.into())].into(),
            is_proved_by: lists_an_accelerator,
            failure: Error::input(message).help(help),
            is_fatal: true,
        });
    }
}

fn names_a_gpu(mask: &str) -> bool {
    mask.split(';').any(|backend| !matches!(backend.trim(), "omp" | ""))
}

/// The listing has a heading for each back end, and a line for each of its devices.
fn lists_an_accelerator(listing: &str) -> bool {
    listing.split("Loaded backend").skip(1).any(|section| {
        let heading = section.lines().next().unwrap_or_default();
        !heading.contains("OpenMP") && section.contains("Found device")
    })
}
