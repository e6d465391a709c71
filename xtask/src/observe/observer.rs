//! Putting the supervisor in front of a command, where that can be done.

use super::{
    observation::{MAKE_TARGET_VARIABLE, Observation, SUPERVISOR_ARGUMENT, fence_file},
    supervisor,
};
use crate::{
    files::{self, Stamp},
    model::{Command, Environment, Error, Facts, ProbeLifetime, Result, variable},
};
use camino::{Utf8Path, Utf8PathBuf};
use std::{io, sync::LazyLock};

const SWITCH: &str = "XTASK_OBSERVE";

#[derive(Clone)]
pub struct Observer {
    /// This is our own program, by a path that works where the commands run.
    program: Utf8PathBuf,
}

impl Observer {
    /// Refuses a value of XTASK_OBSERVE that would otherwise be taken for `on` in silence.
    pub fn check_switch() -> Result<()> {
        match variable(SWITCH) {
            Some(value) if !["on", "off"].contains(&value.to_lowercase().as_str()) => {
                Err(Error::input(format!("{SWITCH} is `{value}`")).help("make it `on` or `off`"))
            }
            _ => Ok(()),
        }
    }

    /// Returns the observer for commands in this environment, or else why there is none.
    /// `shared_folder` is one of ours that a container sees too.
    pub fn find(
        facts: &dyn Facts,
        environment: &Environment,
        shared_folder: &Utf8Path,
    ) -> std::result::Result<Self, String> {
        static OBSTACLE: LazyLock<Option<String>> = LazyLock::new(supervisor::obstacle);
        if variable(SWITCH).is_some_and(|value| value.eq_ignore_ascii_case("off")) {
            return Err(format!("{SWITCH} is off"));
        }
        if environment.container().is_some() {
            return Self::in_container(facts, environment, shared_folder);
        }
        if environment.wrapper.is_some() {
            return Err("a `wrapper` may need privileges, or run its command elsewhere".into());
        }
        match &*OBSTACLE {
            Some(obstacle) => Err(obstacle.clone()),
            // This path still works after Cargo or an upgrade has replaced our file.
            None => Ok(Self { program: format!("/proc/{}/exe", std::process::id()).into() }),
        }
    }

    fn in_container(
        facts: &dyn Facts,
        environment: &Environment,
        shared_folder: &Utf8Path,
    ) -> std::result::Result<Self, String> {
        let program = copy_self_into(shared_folder).map_err(|error| error.message)?;
        let question = [program.as_str(), SUPERVISOR_ARGUMENT];
        match facts.output(environment, &question, ProbeLifetime::EveryRun) {
            Some(obstacle) if obstacle.trim().is_empty() => Ok(Self { program }),
            Some(obstacle) => Err(obstacle.trim().into()),
            None => Err("this xtask can't run in the container's image".into()),
        }
    }

    /// Returns the command with the supervisor in front, which will write to `file`.
    pub fn watch(&self, mut command: Command, file: &Utf8Path) -> Command {
        let in_front = [self.program.as_str(), SUPERVISOR_ARGUMENT, file.as_str()];
        command.argv.splice(0..0, in_front.map(String::from));
        // Make takes this as it would `XTASK_RULE=$@` on its command line.
        command.env("GNUMAKEFLAGS", format!("{MAKE_TARGET_VARIABLE}=$$@"))
    }

    /// Readies `file` for the next command. With a `fence`, that may write only to those folders.
    pub fn prepare(file: &Utf8Path, fence: Option<&[Utf8PathBuf]>) -> io::Result<()> {
        // A supervisor that outlived a killed run may have left one.
        files::remove(file)?;
        match fence {
            Some(folders) => files::write_json(&fence_file(file), &folders),
            None => files::remove(&fence_file(file)),
        }
    }

    /// Reads and removes what the supervisor wrote. One that was killed has written nothing.
    pub fn collect(file: &Utf8Path) -> io::Result<Option<Observation>> {
        let observation = files::read_json(file);
        files::remove(file)?;
        Ok(observation)
    }
}

fn copy_self_into(folder: &Utf8Path) -> Result<Utf8PathBuf> {
    let own = files::utf8(std::env::current_exe()?)?;
    let copy = folder.join("observer");
    let record = folder.join("observer.json");
    let stamp = Stamp::of_path(&own);
    if !copy.exists() || files::read_json::<Stamp>(&record) != stamp {
        let draft = files::draft_beside(&copy)?.into_temp_path();
        fs_err::copy(&own, &draft)?;
        draft.persist(&copy).map_err(|failure| failure.error)?;
        files::write_json(&record, &stamp)?;
    }
    Ok(copy)
}
