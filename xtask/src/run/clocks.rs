//! Variants' time limits. A variant's clock runs only while one of its tasks does, so a queue can't
//! use up its time.

use crate::plan::Plan;
use std::time::{Duration, Instant};

pub struct Clocks {
    left: Vec<Option<Duration>>,
    last_tick: Instant,
}

impl Clocks {
    pub fn new(plan: &Plan) -> Self {
        Self {
            left: plan.variants.iter().map(|variant| variant.time_limit).collect(),
            last_tick: Instant::now(),
        }
    }

    /// Charges the time since the last tick to the running variants, and returns those that have
    /// just run out.
    pub fn tick(&mut self, running: impl Iterator<Item = usize>) -> Vec<usize> {
        let passed = std::mem::replace(&mut self.last_tick, Instant::now()).elapsed();
        let mut expired = Vec::new();
        for variant in running.collect::<std::collections::BTreeSet<_>>() {
            if let Some(left) = self.left[variant] {
                self.left[variant] = left.checked_sub(passed);
                expired.extend(self.left[variant].is_none().then_some(variant));
            }
        }
        expired
    }
}
