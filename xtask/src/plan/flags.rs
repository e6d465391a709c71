//! How flags reach the compiler: after the inherited ones in CFLAGS and its like, and for CMake
//! through the hook too.

use crate::{
    config::{FlagKind, Settings},
    ecosystem::Additions,
    model::{Environment, Template},
};

pub fn variable(kind: FlagKind) -> &'static str {
    match kind {
        FlagKind::Compile(language) => language.flags_variable(),
        FlagKind::Link => "LDFLAGS",
    }
}

/// The ecosystems' flags, then the user's, which so can overrule them.
pub fn combined(settings: &Settings, additions: &Additions, kind: FlagKind) -> Vec<Template> {
    let added = additions.flags.get(&kind).into_iter().flatten().map(|flag| flag.as_str().into());
    added.chain(settings.flags.get(&kind).into_iter().flatten().cloned()).collect()
}

/// The value for the kind's variable. `first` goes before even the inherited flags.
pub fn with_inherited(
    environment: &Environment,
    settings: &Settings,
    name: &str,
    first: &[Template],
    flags: &[Template],
) -> Template {
    let inherited = settings
        .env
        .get(name)
        .cloned()
        .or_else(|| environment.get(name).map(Template::from))
        .unwrap_or_default();
    let parts = [Template::shell_line(first), inherited, Template::shell_line(flags)];
    Template::join(parts.into_iter().filter(|part| !part.is_empty()), " ")
}

/// For CMake: the flags that its variables can carry, and those that the hook must add to each
/// target.
pub fn split_for_cmake(kind: FlagKind, flags: &[Template]) -> (Vec<Template>, Vec<Template>) {
    // CMake copies its flag variables into Makefiles and lists as they are. `$ORIGIN` is the other
    // way round: it is safe in link flags, and CMake 3 doubles its `$` in a target property.
    let breaks = |c: char| ";#\\\"'".contains(c) || (c == '$' && kind != FlagKind::Link);
    let is_fragile = |flag: &Template| flag.bind(&|_| String::new()).contains(breaks);
    let starts_with = |flag: &Template, start: &str| flag.to_string().starts_with(start);
    let (mut early, mut last) = (Vec::new(), Vec::new());
    // An option stays with the value after it.
    for group in flags.chunk_by(|one, next| {
        !starts_with(next, "-")
            || one.literal().is_some_and(|flag| flag.starts_with("-X") && !flag.contains('='))
    }) {
        if group.iter().any(is_fragile) {
            last.extend_from_slice(group);
            continue;
        }
        early.extend_from_slice(group);
        // The build type's own -O2, -g and -DNDEBUG come after the variables.
        let is_debug_level =
            |flag: &str| flag.strip_prefix("-g").is_some_and(|level| level.parse::<u8>().is_ok());
        if group[0].literal().is_some_and(|flag| {
            flag.starts_with("-O") || flag == "-UNDEBUG" || is_debug_level(flag)
        }) {
            last.extend_from_slice(group);
        }
    }
    (early, last)
}
