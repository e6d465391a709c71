//! The coordinator's own account of slots: those for the next tasks, and those held back.

use super::pool::SlotPool;

pub struct Slots<'a> {
    pool: &'a SlotPool,
    /// Finished tasks left these, and the next tasks get them before any Make can.
    spare: usize,
    /// While memory is short, this many slots are kept from everybody.
    withheld: Option<usize>,
}

impl<'a> Slots<'a> {
    pub fn new(pool: &'a SlotPool) -> Self {
        Self { pool, spare: 0, withheld: None }
    }

    /// Starts afresh while no task holds a slot, with one in hand. However short memory is, one
    /// job must run, or the run would never end.
    pub fn reset_while_idle(&mut self) {
        let is_withholding = self.is_withholding();
        self.release_all();
        self.pool.refill();
        self.spare = self.pool.take(1);
        if is_withholding {
            self.withheld = Some(self.pool.take(self.pool.size));
        }
    }

    /// Gets a slot for one more task beside those that run, and says whether there is one.
    pub fn reserve_another(&mut self) -> bool {
        if self.is_withholding() {
            return false;
        }
        if self.spare == 0 {
            self.spare = self.pool.take(1);
        }
        self.spare > 0
    }

    pub fn task_started(&mut self) {
        self.spare -= 1;
    }

    pub fn task_ended(&mut self) {
        self.spare += 1;
    }

    /// Lets running builds have the slots that no task has taken, unless memory is short.
    pub fn release_spare(&mut self) {
        let spare = std::mem::take(&mut self.spare);
        match &mut self.withheld {
            Some(withheld) => *withheld += spare,
            None => self.pool.give_back(spare),
        }
    }

    pub fn is_withholding(&self) -> bool {
        self.withheld.is_some()
    }

    /// Takes every token that is free now, and stays in that mode until `stop_withholding`.
    pub fn withhold(&mut self) {
        *self.withheld.get_or_insert(0) += self.pool.take(self.pool.size);
    }

    pub fn stop_withholding(&mut self) {
        self.spare += self.withheld.take().unwrap_or(0);
    }

    pub fn release_all(&mut self) {
        self.stop_withholding();
        self.release_spare();
    }
}
