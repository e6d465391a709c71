//! Keeping an install inside its prefix.
//!
//! DESTDIR sends what it would put at any other absolute path to a *stage*, which is thrown away.
//! A script may ignore DESTDIR, and so the observer also refuses its writes outside our folders.

use super::{context::TaskResult, job::Job};
use crate::{
    files,
    model::{Error, Event},
    plan::Action,
};
use camino::{Utf8Path, Utf8PathBuf};
use fs_err::{self as fs, os::unix::fs::symlink};
use std::io;

const CURE: &str =
    "give it a relative DESTINATION, by an option or a patch; a step may write anywhere";

/// Returns where the files for the prefix go.
pub fn prefix_in(stage: &Utf8Path, prefix: &Utf8Path) -> Utf8PathBuf {
    stage.join(prefix.strip_prefix("/").unwrap_or(prefix))
}

/// Installs everything into the stage. The folder that holds the stage must be the job's own.
pub fn install_into(job: &mut Job, action: &Action, stage: &Utf8Path) -> TaskResult {
    let own = job.bindings.own.clone();
    let open = vec![own.source, own.build, own.prefix, stage.with_file_name("")];
    let (result, refused) =
        job.fenced(open, |job| job.perform_with(action, &|command| command.env("DESTDIR", stage)));
    let Some(path) = refused else { return result.map(drop) };
    let message = format!("the install of {} may not change {path}", job.label());
    match result {
        Ok(_) => job.run.tell(Event::Warning(Error::input(message).help(CURE))),
        Err(mut failure) if !job.run.cancel.is_cancelled() => {
            failure.error = Error::failed(message).help(CURE);
            return Err(failure);
        }
        Err(failure) => return Err(failure),
    }
    Ok(())
}

/// Installs into the real prefix, where install scripts often look whatever DESTDIR says. The
/// stage has a link in the prefix's place.
pub fn install_in_place(job: &mut Job, action: &Action, stage: &Utf8Path) -> TaskResult {
    let prefix = job.bindings.own.prefix.clone();
    let link = prefix_in(stage, &prefix);
    files::remove(stage)?;
    fs::create_dir_all(link.with_file_name(""))?;
    symlink(&prefix, &link)?;
    install_into(job, action, stage)?;
    files::remove(&link)?;
    redirect_links(&prefix, stage)?;
    Ok(discard(job, stage)?)
}

/// A script that has never met DESTDIR may have put it into a link's target.
fn redirect_links(prefix: &Utf8Path, stage: &Utf8Path) -> io::Result<()> {
    for path in files::walk(prefix, |_| true) {
        if let Ok(target) = path.read_link_utf8()
            && let Ok(inside) = target.strip_prefix(stage)
        {
            files::remove(&path)?;
            symlink(Utf8Path::new("/").join(inside), &path)?;
        }
    }
    Ok(())
}

/// Removes the stage, and warns of any file that is still in it.
pub fn discard(job: &Job, stage: &Utf8Path) -> io::Result<()> {
    if let Some(stray) = files::walk(stage, |_| true).next() {
        let path = stray.strip_prefix(stage).unwrap_or(&stray);
        let message =
            format!("{} installs /{path} outside its prefix, which was left out", job.label());
        job.run.tell(Event::Warning(Error::input(message).help(CURE)));
    }
    files::remove(stage)
}
