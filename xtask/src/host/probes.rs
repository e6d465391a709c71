//! Probes' answers, remembered between runs for as long as the programs that gave them stay the
//! same.

use crate::{
    files::{self, Stamp},
    model::{Digest, Environment},
};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use std::{
    collections::BTreeMap,
    io::Read,
    sync::{Mutex, PoisonError},
};

const MAX_REMEMBERED: usize = 200;

#[derive(Serialize, Deserialize)]
struct Answer {
    text: String,
    programs: Vec<(Utf8PathBuf, Stamp)>,
}

pub struct Probes {
    file: Utf8PathBuf,
    known: Mutex<BTreeMap<String, Answer>>,
}

impl Probes {
    pub fn open(file: Utf8PathBuf) -> Self {
        Self { known: Mutex::new(files::read_json(&file).unwrap_or_default()), file }
    }

    /// `ask` gives the answer, and the files that it hangs on.
    pub fn recall(
        &self,
        question: &[String],
        ask: impl FnOnce() -> Option<(String, Vec<Utf8PathBuf>)>,
    ) -> Option<String> {
        let key = Digest::of_parts(question).short().to_owned();
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let holds = |answer: &&Answer| {
            answer.programs.iter().all(|(path, stamp)| Stamp::of_path(path) == Some(*stamp))
        };
        if let Some(answer) = known.get(&key).filter(holds) {
            return Some(answer.text.clone());
        }
        let (text, paths) = ask()?;
        let stamped = |path: Utf8PathBuf| {
            Stamp::of_path(&path).filter(|stamp| stamp.is_settled()).map(|stamp| (path, stamp))
        };
        if let Some(programs) = paths.into_iter().map(stamped).collect() {
            if known.len() >= MAX_REMEMBERED {
                known.clear();
            }
            known.insert(key, Answer { text: text.clone(), programs });
            let _ = files::write_json(&self.file, &*known);
        }
        Some(text)
    }
}

/// False for a script, or anything behind a wrapper: what they run can change while they don't.
pub fn speaks_for_itself(environment: &Environment, program: &Utf8Path) -> bool {
    let mut start = [0; 2];
    let is_readable =
        std::fs::File::open(program).and_then(|mut file| file.read_exact(&mut start)).is_ok();
    environment.wrapper.is_none() && is_readable && start != *b"#!"
}
