//! How a package's build tool is kept within the job budget.

use super::{action::Parallelism, context::PackageContext};
use crate::{driver::cmake::Generator, ecosystem::Additions, model::shell_quote};

pub fn of_build_tool(context: &PackageContext, additions: &mut Additions) -> Parallelism {
    // A jobserver can't reach through a wrapper, and can't hold one package to a lower limit.
    if context.environment().wrapper.is_some() || context.settings().jobs.is_some() {
        return Parallelism::Share;
    }
    match context.tools.generator {
        Generator::Make => Parallelism::Descriptors,
        Generator::Ninja | Generator::NinjaMultiConfig if context.tools.ninja_takes_tokens() => {
            Parallelism::Pipe { shim: make_shim(context, additions) }
        }
        _ => Parallelism::Share,
    }
}

/// Returns a folder with a `make` that lets Make before 4.4 work below Ninja, if one is needed.
fn make_shim(context: &PackageContext, additions: &mut Additions) -> Option<camino::Utf8PathBuf> {
    let make = context.tools.make.as_ref()?;
    if make.version.at_least(&[4, 4]) {
        return None;
    }
    let script = include_str!("make_shim.sh").replace("@MAKE@", &shell_quote(make.path.as_str()));
    let files = [("make", script.clone()), ("gmake", script)];
    Some(additions.support(context.ecosystem.support_folder, &files))
}
