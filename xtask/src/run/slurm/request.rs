//! What a job is told, and what it tells back. Both ends are the same program file, so these have
//! no format version.

use crate::{
    config::Overrides,
    model::{Digest, Error, Event},
    plan::Goal,
    run::context::Options,
};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};

#[derive(Serialize, Deserialize)]
pub struct JobRequest {
    pub manifest: Option<Utf8PathBuf>,
    pub manifest_digest: Digest,
    pub variant: String,
    pub overrides: Overrides,
    pub goal: Goal,
    pub options: Options,
}

#[derive(Serialize, Deserialize)]
pub enum Message {
    Event(Event),
    /// This is the job's last word, with the error that cut it short if one did.
    Ended(Option<Error>),
}

impl Message {
    pub fn file_for(request_file: &Utf8Path) -> Utf8PathBuf {
        request_file.with_extension("events")
    }

    /// The file is opened each time, here and in `read_new`, so that NFS passes changes on.
    pub fn send(&self, file: &Utf8Path) -> io::Result<()> {
        let line = serde_json::to_string(self)? + "\n";
        fs_err::OpenOptions::new().append(true).open(file)?.write_all(line.as_bytes())
    }

    /// Returns the whole lines from `offset` on, and moves it past them.
    pub fn read_new(file: &Utf8Path, offset: &mut u64) -> io::Result<Vec<Self>> {
        let mut reader = BufReader::new(fs_err::File::open(file)?);
        reader.seek(SeekFrom::Start(*offset))?;
        let mut messages = Vec::new();
        let mut line = Vec::new();
        while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            let Ok(message) = serde_json::from_slice(&line) else { break };
            messages.push(message);
            *offset += line.len() as u64;
            line.clear();
        }
        Ok(messages)
    }
}
