//! Checking that a build inside a build, such as an ExternalProject's or a test's, is compiled as
//! the variant asks.
//!
//! It gets the compilers and flags through CC, CFLAGS and their like. But any option that its
//! parent gives it beats those, and no toolchain file reaches it.

use super::job::Job;
use crate::{
    driver::{cmake, nested_build},
    model::{Error, Event, Language, Word},
};
use camino::{Utf8Path, Utf8PathBuf};

/// Returns a message for each nested build that differs. `files` are some that the job made, with
/// the nested builds' CMake caches among them.
pub fn check<'a>(job: &Job, files: impl Iterator<Item = &'a Utf8PathBuf>) -> Vec<String> {
    let own = &job.bindings.own.build;
    let mut messages = Vec::new();
    for cache in files.filter(|file| file.ends_with(cmake::CACHE_FILE)) {
        let Some(folder) = cache.parent().filter(|folder| folder != own) else { continue };
        if let Some(how) = other_compiler(job, folder).or_else(|| lost_flag(job, folder)) {
            let name = folder.strip_prefix(own).unwrap_or(folder);
            messages
                .push(format!("the nested build `{name}` of {} is compiled {how}", job.label()));
        }
    }
    messages
}

pub fn warn(job: &Job, messages: &[String]) {
    for message in messages {
        job.run.tell(Event::Warning(Error::input(message).help(
            "it takes the variant's compilers and flags from CC, CFLAGS and their like, unless it \
             is given others; hand it CMAKE_<LANG>_FLAGS and CMAKE_TOOLCHAIN_FILE as they are",
        )));
    }
}

fn other_compiler(job: &Job, folder: &Utf8Path) -> Option<String> {
    let request = job.unit.recipe.cmake_request()?;
    for language in Language::ALL {
        let asked = request.compilers.get(language);
        if asked.is_none() && request.toolchain_file.is_none() {
            continue;
        }
        let Some(used) = nested_build::compiler(folder, language.cmake_name()) else { continue };
        let wanted = nested_build::compiler(&job.bindings.own.build, language.cmake_name())
            .or_else(|| Some(job.bindings.bind(asked?, 1).into()));
        if wanted.is_some_and(|wanted| !cmake::is_same_compiler(&used, wanted.as_str())) {
            return Some(format!("with {used}, which isn't the variant's compiler"));
        }
    }
    None
}

fn lost_flag(job: &Job, folder: &Utf8Path) -> Option<String> {
    let request = job.unit.recipe.cmake_request()?;
    if request.inherited_flags.is_empty() {
        return None;
    }
    for (name, flags) in nested_build::compilations(folder) {
        let mut of_languages = request.inherited_flags.iter();
        let Some((_, wanted)) = of_languages.find(|(language, _)| language.cmake_name() == name)
        else {
            continue;
        };
        let mut wanted = wanted.iter().map(|flag| job.bindings.bind(flag, 1));
        if let Some(lost) = wanted.find(|flag| !flags.contains(flag)) {
            return Some(format!("without {lost}"));
        }
    }
    None
}
