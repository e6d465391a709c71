//! SYCL through AdaptiveCpp, which the variant may build or the machine may have.

mod compiler;
mod install;
mod llvm;
mod own_build;
mod run_time;
mod targets;

pub use compiler::is_compile_variable;

use super::{additions::Additions, context::Context};
use crate::{config::Kind, model::Result};
use install::Install;
use targets::Targets;

pub fn is_built(context: &Context) -> bool {
    context.variant.packages.iter().any(|package| package.kind == Kind::AdaptiveCpp)
}

pub fn apply(context: &Context, additions: &mut Additions) -> Result<()> {
    let targets = Targets::of_settings(context, additions)
        .inspect_err(|problem| additions.tests.refuse_for(problem))?;
    if context.package.kind == Kind::AdaptiveCpp {
        return own_build::configure(context, &targets, additions);
    }
    let provider = context.needed(Kind::AdaptiveCpp);
    if provider.is_none() && is_built(context) {
        return Ok(());
    }
    if !targets.is_empty() {
        additions.option("ACPP_TARGETS", targets.to_string());
    }
    let targets = targets.overruled(context);
    run_time::prepare_tests(context, &targets, additions);
    let install = match provider {
        Some(package) => Ok(Install::built_by(context, package)),
        None => Install::on_this_machine(context, additions),
    };
    // A machine that only runs the tests may lack the compiler, and must still be checked.
    let prefix = install.as_ref().ok().and_then(|install| install.prefix.clone());
    run_time::check_for_gpu(context, prefix, additions);
    compiler::choose(context, &install?, &targets, additions)
}
