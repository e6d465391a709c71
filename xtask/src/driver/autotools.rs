//! `configure`, `make`, `make install`.

use crate::model::{Place, Template};

/// A git checkout has no `configure` until it is generated. This runs in the source.
pub fn bootstrap() -> Vec<Template> {
    ["sh", "-c", "test -f configure || autoreconf --install"].map(Template::from).into()
}

pub fn configure(arguments: &[Template]) -> Vec<Template> {
    let prefix = || Template::folder(Place::Prefix, None);
    let mut argv = vec![
        Template::folder(Place::Source, None).then("/configure"),
        Template::from("--prefix=").then(prefix()),
        Template::from("--libdir=").then(prefix()).then("/lib"),
    ];
    argv.extend_from_slice(arguments);
    argv
}

pub fn make(targets: &[String], arguments: &[Template]) -> Vec<Template> {
    let mut argv = vec![Template::from("make")];
    argv.extend(targets.iter().cloned().map(Template::from));
    argv.extend_from_slice(arguments);
    argv
}

/// Returns what CMake adds for a build type, for build systems that have no such notion.
pub fn build_type_flags(build_type: &str) -> &'static [&'static str] {
    match build_type {
        "Debug" => &["-g"],
        "Release" => &["-O3", "-DNDEBUG"],
        "RelWithDebInfo" => &["-O2", "-g", "-DNDEBUG"],
        "MinSizeRel" => &["-Os", "-DNDEBUG"],
        _ => &[],
    }
}
