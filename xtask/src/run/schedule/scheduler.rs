//! Which tasks of a graph are ready, and in what order.

use crate::plan::TaskId;
use std::{cmp::Reverse, collections::BTreeSet};

/// A task may wait only for tasks that come before it.
pub struct Node<'a> {
    /// These must succeed first.
    pub needs: &'a [TaskId],
    /// This one must be over first, however it ends.
    pub after: Option<TaskId>,
    /// The task is expected to take this long, in any one unit of time.
    pub cost: u64,
}

pub struct Scheduler {
    /// Each task maps to those that need it.
    dependents: Vec<Vec<TaskId>>,
    /// Each task maps to those that only come after it.
    followers: Vec<Vec<TaskId>>,
    /// A task in the queue waits for this many others. One that has left the queue has no count.
    waiting_for: Vec<Option<usize>>,
    /// Each task maps to the cost of the longest chain that starts with it.
    chain: Vec<u64>,
    ready: BTreeSet<(Reverse<u64>, TaskId)>,
}

impl Scheduler {
    pub fn new(nodes: &[Node]) -> Self {
        let mut scheduler = Self {
            dependents: vec![Vec::new(); nodes.len()],
            followers: vec![Vec::new(); nodes.len()],
            waiting_for: vec![None; nodes.len()],
            chain: vec![0; nodes.len()],
            ready: BTreeSet::new(),
        };
        // Going backwards, a task's dependents are all known by the time that it is reached.
        for (id, node) in nodes.iter().enumerate().rev() {
            let later_chains = scheduler.dependents[id].iter().map(|later| scheduler.chain[*later]);
            scheduler.chain[id] = node.cost + later_chains.max().unwrap_or(0);
            let mut waiting_for = node.needs.len();
            for need in node.needs {
                scheduler.dependents[*need].push(id);
            }
            if let Some(earlier) = node.after {
                scheduler.followers[earlier].push(id);
                waiting_for += 1;
            }
            scheduler.waiting_for[id] = Some(waiting_for);
            if waiting_for == 0 {
                scheduler.ready.insert((Reverse(scheduler.chain[id]), id));
            }
        }
        scheduler
    }

    /// Yields the head of the longest chain first.
    pub fn ready(&self) -> impl ExactSizeIterator<Item = TaskId> {
        self.ready.iter().map(|(_, id)| *id)
    }

    /// Takes a task out of the queue. Returns false if it was out already.
    pub fn take(&mut self, id: TaskId) -> bool {
        self.ready.remove(&(Reverse(self.chain[id]), id));
        self.waiting_for[id].take().is_some()
    }

    pub fn succeed(&mut self, id: TaskId) {
        for later in std::mem::take(&mut self.dependents[id]) {
            self.count_down(later);
        }
        self.release_followers(id);
    }

    /// Returns the tasks that now will never run.
    pub fn fail(&mut self, id: TaskId) -> Vec<TaskId> {
        let mut dropped = Vec::new();
        let mut ended = vec![id];
        while let Some(id) = ended.pop() {
            self.release_followers(id);
            for later in std::mem::take(&mut self.dependents[id]) {
                if self.take(later) {
                    dropped.push(later);
                    ended.push(later);
                }
            }
        }
        dropped.sort_unstable();
        dropped
    }

    /// Drops the waiting tasks that `is_unwanted` picks, and returns them with all that need them.
    pub fn cancel(&mut self, is_unwanted: impl Fn(TaskId) -> bool) -> Vec<TaskId> {
        let mut dropped = Vec::new();
        for id in 0..self.chain.len() {
            if is_unwanted(id) && self.take(id) {
                dropped.push(id);
                dropped.extend(self.fail(id));
            }
        }
        dropped
    }

    fn release_followers(&mut self, id: TaskId) {
        for later in std::mem::take(&mut self.followers[id]) {
            self.count_down(later);
        }
    }

    fn count_down(&mut self, id: TaskId) {
        let Some(count) = &mut self.waiting_for[id] else { return };
        *count -= 1;
        if *count == 0 {
            self.ready.insert((Reverse(self.chain[id]), id));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn the_head_of_the_longest_chain_goes_first() {
        let node = |cost, needs| Node { cost, needs, after: None };
        let scheduler = Scheduler::new(&[node(5, &[]), node(1, &[]), node(9, &[1]), node(7, &[])]);
        assert_eq!(scheduler.ready().collect::<Vec<_>>(), [1, 3, 0]);
    }

    proptest! {
        #![proptest_config(crate::model::seeded())]
        #[test]
        fn a_task_runs_once_and_only_if_all_its_needs_succeeded(
            graph in prop::collection::vec(any::<(u32, u32, u8, Option<usize>)>(), 1..32),
        ) {
            let mut needs: Vec<Vec<TaskId>> = Vec::new();
            for (id, (a, b, ..)) in graph.iter().enumerate() {
                needs.push((0..id).filter(|need| (a & b) >> need & 1 == 1).collect());
            }
            let mut nodes = Vec::new();
            for (id, (_, _, cost, after)) in graph.iter().enumerate() {
                let after = after.and_then(|any| any.checked_rem(id));
                nodes.push(Node { needs: &needs[id], after, cost: (*cost).into() });
            }

            let mut scheduler = Scheduler::new(&nodes);
            let mut succeeded = BTreeSet::new();
            let mut over = Vec::new();
            while let Some(id) = { scheduler.ready().next() } {
                assert!(scheduler.take(id));
                assert!(needs[id].iter().all(|need| succeeded.contains(need)));
                assert!(nodes[id].after.is_none_or(|earlier| over.contains(&earlier)));
                over.push(id);
                if nodes[id].cost % 5 != 0 {
                    succeeded.insert(id);
                    scheduler.succeed(id);
                    continue;
                }
                for dropped in scheduler.fail(id) {
                    assert!(needs[dropped].iter().any(|need| !succeeded.contains(need)));
                    over.push(dropped);
                }
            }
            over.sort_unstable();
            assert_eq!(over, (0..nodes.len()).collect::<Vec<_>>());
        }
    }
}
