//! SYCL: which implementation a package gets.

use super::{adaptivecpp, additions::Additions, context::Context, dpcpp};
use crate::{
    config::{Settings, SyclImplementation},
    model::{Language, Result},
};

pub fn default_compiler(settings: &Settings, language: Language) -> Option<&'static str> {
    let is_dpcpp = settings.sycl_implementation == Some(SyclImplementation::Dpcpp);
    if is_dpcpp && language == Language::Cxx { Some("icpx") } else { None }
}

pub fn apply(context: &Context, additions: &mut Additions) -> Result<()> {
    let settings = context.settings();
    dpcpp::find_intel_libraries(context, additions);
    dpcpp::check_for_gpu(context, additions);
    match settings.sycl_implementation {
        Some(SyclImplementation::Dpcpp) => dpcpp::apply(context, additions),
        Some(SyclImplementation::AdaptiveCpp) => adaptivecpp::apply(context, additions),
        None if adaptivecpp::is_built(context) => adaptivecpp::apply(context, additions),
        None if settings.sycl_targets.is_empty() => Ok(()),
        None => {
            let message = "`sycl.targets` reaches no SYCL implementation";
            Err(context.problem("sycl.targets", message, "set `sycl.implementation`"))
        }
    }
}
