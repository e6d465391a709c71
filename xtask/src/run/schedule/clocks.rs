//! Variants' time limits. A variant's clock runs only while one of its tasks does, so waiting in
//! the queue can't use up its time.

use crate::plan::Plan;
use std::{collections::BTreeSet, time::Duration};

pub struct Clocks {
    /// A variant has no entry here if it has no limit, or has run out already.
    left: Vec<Option<Duration>>,
}

impl Clocks {
    pub fn new(plan: &Plan) -> Self {
        Self { left: plan.variants.iter().map(|variant| variant.time_limit).collect() }
    }

    /// Charges the time to the running variants, and returns those that have just run out.
    pub fn charge(&mut self, passed: Duration, running: BTreeSet<usize>) -> Vec<usize> {
        let mut expired = Vec::new();
        for variant in running {
            let Some(left) = self.left[variant] else { continue };
            self.left[variant] = left.checked_sub(passed);
            if self.left[variant].is_none() {
                expired.push(variant);
            }
        }
        expired
    }
}
