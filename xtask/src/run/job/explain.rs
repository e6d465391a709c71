//! What to tell the user when a command fails.

use super::phase_log::{EndedCommand, Overrun};
use crate::{
    files,
    model::{Error, Failure, Phase},
    plan::Unit,
};
use camino::Utf8Path;

/// Compilers and their drivers say one of these when the kernel or a limit has ended them.
pub const OUT_OF_MEMORY: [&str; 5] = [
    "Killed signal terminated program",
    "unable to execute command: Killed",
    "out of memory allocating",
    "virtual memory exhausted",
    "died due to signal 9",
];

/// `subject` is what failed, as in "the build phase of kokkos".
pub fn failure(unit: &Unit, subject: &str, phase: Phase, ended: &EndedCommand) -> Box<Failure> {
    let output = ended.output();
    let mut failure;
    if let Some(overrun) = ended.overrun {
        let setting = match overrun {
            Overrun::Command => "its `timeout`".into(),
            Overrun::Phase => format!("`timeout.{phase}`"),
            Overrun::Variant => "`timeout.total`".into(),
        };
        let error = Error::failed(format!("{subject} ran out of time"));
        failure = Failure::new(error.help(format!("if it wasn't hanging, raise {setting}")));
        failure.excerpt = output.tail(15);
    } else {
        failure = Failure::new(Error::failed(format!("{subject} failed ({})", ended.exit)));
        failure.error.help = cure(unit, &ended.log, &|phrases| output.mentions(phrases));
        failure.excerpt = output.errors();
    }
    failure.log = Some(ended.log.clone());
    failure.command = Some(ended.shown.clone());
    Box::new(failure)
}

/// Returns the cure for a failure, given its log and a way to search its output.
pub fn cure(unit: &Unit, log: &Utf8Path, mentions: &dyn Fn(&[&str]) -> bool) -> Option<String> {
    // On a full disk, the tool's own complaint may never have reached the log.
    if mentions(&["No space left on device", "Disk quota exceeded"]) || files::is_disk_full(log) {
        return Some(Error::FULL_DISK.into());
    }
    if mentions(&OUT_OF_MEMORY) {
        let cure = "a compiler was killed for lack of memory: give the machine more, or build with \
                    less optimisation";
        return Some(cure.into());
    }
    let hint = unit.recipe.hints.iter().find(|hint| mentions(&[hint.phrase]))?;
    Some(hint.help.into())
}
