//! `configure`, `make`, `make install`.

use crate::model::{Place, Template};

/// A git checkout has no `configure` until it is generated. This runs in the source.
pub fn bootstrap() -> Vec<Template> {
    ["sh", "-c", "test -f configure || autoreconf --install"].map(Template::from).into()
}

pub fn configure(arguments: &[Template]) -> Vec<Template> {
    let prefix = || Template::folder(Place::Prefix, None);
    let fixed = [
        Template::folder(Place::Source, None).then("/configure"),
        Template::from("--prefix=").then(prefix()),
        Template::from("--libdir=").then(prefix()).then("/lib"),
    ];
    fixed.into_iter().chain(arguments.iter().cloned()).collect()
}

pub fn make(targets: &[String], arguments: &[Template]) -> Vec<Template> {
    let targets = targets.iter().map(|target| target.as_str().into());
    std::iter::once("make".into()).chain(targets).chain(arguments.iter().cloned()).collect()
}

/// What CMake adds for each build type, for build systems that have no such notion.
pub fn build_type_flags(build_type: &str) -> &'static [&'static str] {
    match build_type {
        "Debug" => &["-g"],
        "Release" => &["-O3", "-DNDEBUG"],
        "RelWithDebInfo" => &["-O2", "-g", "-DNDEBUG"],
        "MinSizeRel" => &["-Os", "-DNDEBUG"],
        _ => &[],
    }
}
