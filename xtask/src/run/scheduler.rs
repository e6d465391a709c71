//! Which task comes next. It is told results, and neither starts nor waits for anything.

use std::{cmp::Reverse, collections::BTreeSet};

pub type TaskId = usize;

/// A task may need only tasks that come before it.
pub struct Task {
    pub needs: Vec<TaskId>,
    /// Its expected duration, in any one unit.
    pub cost: u64,
}

pub struct Scheduler {
    dependents: Vec<Vec<TaskId>>,
    /// For a task that hasn't started, the number of its needs that haven't finished.
    waiting_for: Vec<Option<usize>>,
    /// The cost of the longest chain that starts with each task.
    chain: Vec<u64>,
    ready: BTreeSet<(Reverse<u64>, TaskId)>,
}

impl Scheduler {
    pub fn new(tasks: &[Task]) -> Self {
        let (mut dependents, mut chain) = (vec![Vec::new(); tasks.len()], vec![0; tasks.len()]);
        for (id, task) in tasks.iter().enumerate().rev() {
            chain[id] = task.cost
                + dependents[id].iter().map(|later: &TaskId| chain[*later]).max().unwrap_or(0);
            task.needs.iter().for_each(|need| dependents[*need].push(id));
        }
        let ready = (0..tasks.len())
            .filter(|id| tasks[*id].needs.is_empty())
            .map(|id| (Reverse(chain[id]), id))
            .collect();
        Self {
            dependents,
            waiting_for: tasks.iter().map(|task| Some(task.needs.len())).collect(),
            chain,
            ready,
        }
    }

    /// The head of the longest chain first.
    pub fn ready(&self) -> impl ExactSizeIterator<Item = TaskId> {
        self.ready.iter().map(|(_, id)| *id)
    }

    /// Takes a task out of the queue. Returns false if it was out already.
    pub fn take(&mut self, id: TaskId) -> bool {
        self.ready.remove(&(Reverse(self.chain[id]), id));
        self.waiting_for[id].take().is_some()
    }

    pub fn succeed(&mut self, id: TaskId) {
        for later in &self.dependents[id] {
            if let Some(count) = &mut self.waiting_for[*later] {
                *count -= 1;
                self.ready.extend((*count == 0).then_some((Reverse(self.chain[*later]), *later)));
            }
        }
    }

    /// Returns the tasks that now will never run.
    pub fn fail(&mut self, id: TaskId) -> Vec<TaskId> {
        let (mut dropped, mut open) = (Vec::new(), self.dependents[id].clone());
        while let Some(later) = open.pop() {
            if self.take(later) {
                dropped.push(later);
                open.extend(&self.dependents[later]);
            }
        }
        dropped.sort_unstable();
        dropped
    }

    /// Drops the waiting tasks that `is_unwanted` picks, and returns them with all that hung on
    /// them.
    pub fn cancel(&mut self, is_unwanted: impl Fn(TaskId) -> bool) -> Vec<TaskId> {
        let mut dropped = Vec::new();
        for id in (0..self.chain.len()).filter(|id| is_unwanted(*id)) {
            if self.take(id) {
                dropped.push(id);
                dropped.extend(self.fail(id));
            }
        }
        dropped
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn the_head_of_the_longest_chain_goes_first() {
        let task = |cost, needs: &[TaskId]| Task { cost, needs: needs.into() };
        let scheduler = Scheduler::new(&[task(5, &[]), task(1, &[]), task(9, &[1]), task(7, &[])]);
        assert_eq!(scheduler.ready().collect::<Vec<_>>(), [1, 3, 0]);
    }

    proptest! {
        #![proptest_config(crate::model::seeded())]

        #[test]
        fn a_task_runs_once_and_only_if_all_its_needs_succeeded(graph in prop::collection::vec(any::<(u32, u32, u8)>(), 1..32)) {
            let needs = |id: usize| (0..id).filter(|need| (graph[id].0 & graph[id].1) >> need & 1 == 1).collect();
            let tasks: Vec<Task> = (0..graph.len()).map(|id| Task { needs: needs(id), cost: graph[id].2.into() }).collect();
            let mut scheduler = Scheduler::new(&tasks);
            let (mut succeeded, mut accounted) = (BTreeSet::new(), Vec::new());
            while let Some(id) = { scheduler.ready().next() } {
                assert!(scheduler.take(id) && tasks[id].needs.iter().all(|need| succeeded.contains(need)));
                accounted.push(id);
                if graph[id].2 % 5 == 0 {
                    let dropped = scheduler.fail(id);
                    assert!(dropped.iter().all(|id| tasks[*id].needs.iter().any(|need| !succeeded.contains(need))));
                    accounted.extend(dropped);
                } else {
                    succeeded.insert(id);
                    scheduler.succeed(id);
                }
            }
            accounted.sort_unstable();
            assert_eq!(accounted, (0..tasks.len()).collect::<Vec<_>>());
        }
    }
}
