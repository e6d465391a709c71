//! What programs have answered, remembered between runs for as long as they stay the same.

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

impl Answer {
    fn is_current(&self) -> bool {
        self.programs.iter().all(|(path, stamp)| Stamp::of_path(path) == Some(*stamp))
    }
}

pub struct AnswerCache {
    file: Utf8PathBuf,
    known: Mutex<BTreeMap<String, Answer>>,
}

impl AnswerCache {
    pub fn open(file: Utf8PathBuf) -> Self {
        Self { known: Mutex::new(files::read_json(&file).unwrap_or_default()), file }
    }

    /// `ask` gives the answer, and the files that it depends on if those are known.
    pub fn recall(
        &self,
        question: &[String],
        ask: impl FnOnce() -> Option<(String, Option<Vec<Utf8PathBuf>>)>,
    ) -> Option<String> {
        let key = Digest::of_parts(question).short().to_owned();
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(answer) = known.get(&key)
            && answer.is_current()
        {
            return Some(answer.text.clone());
        }
        let (text, paths) = ask()?;
        let Some(paths) = paths else { return Some(text) };
        let mut programs = Vec::new();
        for path in paths {
            match Stamp::of_path(&path) {
                Some(stamp) if stamp.is_settled() => programs.push((path, stamp)),
                // A later change to this file might not show, so the answer isn't kept.
                _ => return Some(text),
            }
        }
        if known.len() >= MAX_REMEMBERED {
            known.clear();
        }
        known.insert(key, Answer { text: text.clone(), programs });
        // If the file can't be written, the next run just asks again.
        let _ = files::write_json(&self.file, &*known);
        Some(text)
    }
}

/// A script isn't self-contained, nor is anything behind a wrapper: what they run can change while
/// they don't.
pub fn is_self_contained(environment: &Environment, program: &Utf8Path) -> bool {
    let mut start = [0; 2];
    let is_readable =
        std::fs::File::open(program).and_then(|mut file| file.read_exact(&mut start)).is_ok();
    environment.wrapper.is_none() && is_readable && start != *b"#!"
}
