//! What a package is built from, and what it is built against.

use super::{builder::RecipeBuilder, context::PackageContext};
use crate::{
    ecosystem::Hint,
    model::{
        ChangeCost::{CleanBuild, Reconfigure},
        Location, PinnedSource,
    },
};

/// This serves a package that needs one which is built without its repository.
pub const VERSION_FROM_GIT: Hint = Hint {
    phrase: "were considered but not accepted",
    help: "if a dependency takes its version from `git describe`, give it `history = true`",
};

/// CMake prints one of these when it can't find a package that `xtask init` knows.
pub fn hints_without_a_manifest() -> [Hint; 6] {
    let help = "`xtask init` writes a manifest that provides this package";
    [
        "KokkosConfig.cmake",
        "KokkosKernelsConfig.cmake",
        "AdaptiveCppConfig.cmake",
        "GTestConfig.cmake",
        "Could NOT find GTest",
        "Could NOT find MPI",
    ]
    .map(|phrase| Hint { phrase, help })
}

pub fn add_source(
    builder: &mut RecipeBuilder,
    context: &PackageContext,
    pinned: Option<&PinnedSource>,
) {
    let package = context.package();
    if let Some(pinned) = pinned {
        builder.fact("source", pinned.identity(), CleanBuild);
        for (index, patch) in pinned.patches.iter().enumerate() {
            builder.fact(&format!("patches.{}", index + 1), patch.short(), CleanBuild);
        }
    } else if let Some(folder) = package.local_folder() {
        builder.fact("source", folder, CleanBuild);
    } else {
        builder.fact("source", "not pinned yet", CleanBuild);
    }
    match &package.source.location {
        Location::Git { reference, .. } => builder.note_setting("ref", reference),
        Location::Url { sha256: Some(sha256), .. }
        | Location::Command { sha256: Some(sha256), .. } => builder.note_setting("sha256", sha256),
        _ => {}
    }
    builder.setting_unless_empty("subdir", &package.source.subdir, CleanBuild);
}

pub fn add_needs(builder: &mut RecipeBuilder, context: &PackageContext) {
    for need in context.needs {
        let name = format!("needs.{}", need.name);
        builder.note_setting(&name, "yes");
        builder.fact(&name, need.key.unwrap_or("a project"), Reconfigure);
        let replaced = need.stands_in_for.join(", ");
        builder.setting_unless_empty(&format!("{name}.stands-in-for"), replaced, Reconfigure);
        if need.is_tool {
            // A tool goes on PATH, where another package goes into the compiler's search paths.
            builder.setting(&format!("{name}.tool"), true, CleanBuild);
        }
    }
}
