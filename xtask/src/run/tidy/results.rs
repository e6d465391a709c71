//! What is saved of clang-tidy's runs: each source's findings, with all that they rest on.

use crate::{
    driver::clang_tidy::Finding,
    model::Digest,
    observe::{Answer, Answers, IdSet, Mentions, ObservedInputs, Probe},
};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};

/// This is the only file of such a saved record, whose format covers it.
pub const FILE: &str = "tidy.json";

#[derive(Default, Serialize, Deserialize)]
pub struct Results {
    /// Sources mostly read the same headers, so each knows its inputs by their places here.
    inputs: Vec<(Probe, Answer)>,
    /// A source is known by a digest of its command, and of all else that is known beforehand.
    sources: BTreeMap<Digest, Checked>,
    #[serde(skip)]
    places: HashMap<Probe, Vec<u32>>,
}

#[derive(Serialize, Deserialize)]
struct Checked {
    inputs: IdSet,
    findings: Vec<Finding>,
}

impl Results {
    pub fn findings_of(&self, source: &Digest) -> Option<&[Finding]> {
        Some(&self.sources.get(source)?.findings)
    }

    /// A run whose inputs aren't all known gives findings that are never used again.
    pub fn add(&mut self, source: Digest, read: Option<&ObservedInputs>, findings: Vec<Finding>) {
        let unknown = vec![(Probe::Contents("/".into()), Answer::Unknown)];
        let inputs = read.map_or(unknown, ObservedInputs::answers);
        let inputs = inputs.into_iter().map(|input| self.place_of(input)).collect();
        self.sources.insert(source, Checked { inputs, findings });
    }

    fn place_of(&mut self, (probe, answer): (Probe, Answer)) -> u32 {
        let places = self.places.entry(probe.clone()).or_default();
        if let Some(place) = places.iter().find(|place| self.inputs[**place as usize].1 == answer) {
            return *place;
        }
        places.push(self.inputs.len() as u32);
        self.inputs.push((probe, answer));
        self.inputs.len() as u32 - 1
    }

    /// Takes over those of the `wanted` sources that it lacks, and whose inputs are still the same.
    pub fn adopt<'a>(
        &mut self,
        mut old: Self,
        wanted: impl Iterator<Item = &'a Digest>,
        disk: &mut dyn Answers,
    ) {
        // Each old place maps to its new one, or to none if the input has changed.
        let mut moved: HashMap<u32, Option<u32>> = HashMap::new();
        for source in wanted {
            let Some(Checked { inputs, findings }) =
                old.sources.remove(source).filter(|_| !self.sources.contains_key(source))
            else {
                continue;
            };
            let mut new_place = |place: u32| {
                let input =
                    old.inputs.get(place as usize).filter(|input| still_holds(input, disk))?;
                Some(self.place_of(input.clone()))
            };
            let places =
                inputs.iter().map(|place| *moved.entry(place).or_insert_with(|| new_place(place)));
            if let Some(inputs) = places.collect() {
                self.sources.insert(source.clone(), Checked { inputs, findings });
            }
        }
    }
}

/// Results may come from a remote, and so never make us run a command.
fn still_holds((probe, answer): &(Probe, Answer), disk: &mut dyn Answers) -> bool {
    !matches!(probe, Probe::Query(_))
        && *answer != Answer::Unknown
        && disk.still_gives(probe, answer, &Mentions::default())
}
