//! How flags reach the compiler: after the inherited ones in CFLAGS and its like, and for CMake
//! through the hook too.

use super::{
    builder::{Commands, RecipeBuilder},
    context::PackageContext,
};
use crate::{
    config::FlagKind,
    ecosystem::Additions,
    model::{ChangeCost::Reconfigure, Language, Template},
};

pub fn variable_name(kind: FlagKind) -> &'static str {
    match kind {
        FlagKind::Compile(language) => language.flags_variable(),
        FlagKind::Link => "LDFLAGS",
    }
}

/// Keys the flags of one kind, and returns them with the commands to put them in. The ecosystems'
/// flags come first, so that the user's can overrule them.
pub fn keyed_flags<'a>(
    builder: &'a mut RecipeBuilder,
    context: &PackageContext,
    additions: &Additions,
    kind: FlagKind,
) -> (Vec<Template>, &'a mut Commands) {
    let name = kind.setting();
    let supplied: Vec<Template> =
        additions.flags.get(&kind).into_iter().flatten().map(|flag| flag.as_str().into()).collect();
    let users = context.settings().flags.get(&kind).cloned().unwrap_or_default();
    let all = [supplied.as_slice(), users.as_slice()].concat();

    builder.setting_unless_empty(&name, Template::shell_line(&users), Reconfigure);
    if !supplied.is_empty() {
        if matches!(kind, FlagKind::Compile(Language::C | Language::Cxx)) {
            builder.fact(&name, Template::shell_line(&all), Reconfigure);
        } else {
            // A sanitizer supplies flags of every kind. Under this name the lesser ones sort last,
            // and don't crowd the sanitizer itself out of the one line that explains a rebuild.
            builder.fact(&format!("supplied-{name}"), Template::shell_line(&supplied), Reconfigure);
        }
    }
    (all, builder.constant())
}

/// Returns the value for a flags variable, with what it inherits between `first` and `last`.
pub fn around_inherited(
    context: &PackageContext,
    variable: &str,
    first: &[Template],
    last: &[Template],
) -> Template {
    let inherited = match context.settings().env.get(variable) {
        Some(written) => written.clone(),
        None => context.environment().get(variable).unwrap_or_default().into(),
    };
    let parts = [Template::shell_line(first), inherited, Template::shell_line(last)];
    Template::join(parts.into_iter().filter(|part| !part.is_empty()), " ")
}

#[derive(Default)]
pub struct CMakeFlags {
    /// CMake's flags variables carry these, so that configure checks get them too.
    pub early: Vec<Template>,
    /// These turn warnings into errors, and so would make configure checks fail. The hook adds them
    /// to each target, before the project's own.
    pub errors: Vec<Template>,
    /// The hook adds these to each target, after all of the project's own.
    pub last: Vec<Template>,
}

pub fn split_for_cmake(kind: FlagKind, flags: &[Template]) -> CMakeFlags {
    let mut split = CMakeFlags::default();
    for group in flags.chunk_by(is_value_of) {
        if kind != FlagKind::Link && group[0].literal().is_some_and(decides_what_is_an_error) {
            split.errors.extend_from_slice(group);
            continue;
        }
        if group.iter().any(|flag| breaks_in_a_variable(kind, flag)) {
            split.last.extend_from_slice(group);
            continue;
        }
        split.early.extend_from_slice(group);
        if group[0].literal().is_some_and(competes_with_build_type) {
            split.last.extend_from_slice(group);
        }
    }
    split
}

/// A flag that exempts a warning must stay behind the one that makes it an error.
fn decides_what_is_an_error(flag: &str) -> bool {
    let flag = flag.strip_prefix("-Xcompiler=").unwrap_or(flag);
    ["-Werror", "--Werror", "-Wno-error", "-pedantic-errors"].iter().any(|it| flag.starts_with(it))
}

/// An option must stay with the value after it, as in `-include x.h` or `-Xlinker -z`.
fn is_value_of(option: &Template, next: &Template) -> bool {
    let passes_next_on =
        option.literal().is_some_and(|flag| flag.starts_with("-X") && !flag.contains('='));
    passes_next_on || !next.to_string().starts_with('-')
}

/// CMake copies its flags variables into Makefiles and lists as they are. `$ORIGIN` is the other
/// way round: it is safe in link flags, and CMake 3 doubles its `$` in a target property.
fn breaks_in_a_variable(kind: FlagKind, flag: &Template) -> bool {
    let text = flag.bind(&|_| String::new());
    text.contains([';', '#', '\\', '"', '\'']) || (text.contains('$') && kind != FlagKind::Link)
}

/// The build type's own -O2, -g and -DNDEBUG come after the variables, and would win.
fn competes_with_build_type(flag: &str) -> bool {
    let is_debug_level = flag.strip_prefix("-g").is_some_and(|level| level.parse::<u8>().is_ok());
    is_debug_level || flag.starts_with("-O") || flag == "-UNDEBUG"
}
