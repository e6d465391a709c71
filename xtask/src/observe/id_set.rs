//! A set of numbers that is small when they come in runs.
//!
//! Paths are numbered as they are first seen, so the headers that many sources include get
//! neighbouring numbers. Thousands of commands with hundreds of inputs each then take little room.

use serde::{Deserialize, Serialize};
use std::ops::Range;

/// Each pair is the start and the end of a run. The runs are in order, and don't touch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct IdSet(Vec<(u32, u32)>);

impl IdSet {
    pub fn runs(&self) -> impl Iterator<Item = Range<u32>> {
        self.0.iter().map(|(start, end)| *start..*end)
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> {
        self.runs().flatten()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn without(self, other: &Self) -> Self {
        if !other.overlaps(&self) {
            return self;
        }
        self.iter().filter(|id| !other.contains(*id)).collect()
    }

    pub fn contains(&self, id: u32) -> bool {
        let index = self.0.partition_point(|(_, end)| *end <= id);
        self.0.get(index).is_some_and(|(start, _)| *start <= id)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        !self.intersection(other).is_empty()
    }

    /// This is quickest when `self` is the smaller set.
    pub fn intersection(&self, other: &Self) -> Self {
        let mut shared = Vec::new();
        for run in self.runs() {
            let first = other.0.partition_point(|(_, end)| *end <= run.start);
            for (start, end) in other.0[first..].iter().take_while(|(start, _)| *start < run.end) {
                shared.push((run.start.max(*start), run.end.min(*end)));
            }
        }
        Self(shared)
    }

    pub fn union<'a>(sets: impl IntoIterator<Item = &'a Self>) -> Self {
        Self::of_runs(sets.into_iter().flat_map(|set| set.0.iter().copied()).collect())
    }

    fn of_runs(mut runs: Vec<(u32, u32)>) -> Self {
        runs.sort_unstable();
        let mut joined: Vec<(u32, u32)> = Vec::new();
        for (start, end) in runs {
            match joined.last_mut() {
                Some((_, last_end)) if start <= *last_end => *last_end = end.max(*last_end),
                _ => joined.push((start, end)),
            }
        }
        Self(joined)
    }
}

impl FromIterator<u32> for IdSet {
    fn from_iter<I: IntoIterator<Item = u32>>(ids: I) -> Self {
        // Numbers mostly come in order, and joining them at once leaves little to sort.
        let mut runs: Vec<(u32, u32)> = Vec::new();
        for id in ids {
            match runs.last_mut() {
                Some((_, end)) if *end == id => *end += 1,
                _ => runs.push((id, id + 1)),
            }
        }
        Self::of_runs(runs)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{collection::vec, proptest};
    use std::collections::BTreeSet;

    proptest! {
        #![proptest_config(crate::model::seeded())]

        #[test]
        fn it_agrees_with_a_plain_set(a in vec(0..40u32, 0..30), b in vec(0..40u32, 0..10)) {
            let plain_a = BTreeSet::from_iter(a.clone());
            let plain_b = BTreeSet::from_iter(b.clone());
            let a = IdSet::from_iter(a);
            let b = IdSet::from_iter(b);
            assert!(a.iter().eq(plain_a.iter().copied()));
            assert!((0..41).all(|id| a.contains(id) == plain_a.contains(&id)));
            assert_eq!(a.intersection(&b), plain_a.intersection(&plain_b).copied().collect());
            assert!(a.clone().without(&b).iter().eq(plain_a.difference(&plain_b).copied()));
            assert!(IdSet::union([&a, &b]).iter().eq(plain_a.union(&plain_b).copied()));
        }
    }
}
