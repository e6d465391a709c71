//! How many of the budget's cores a suite takes, and how many threads each test may then start.

use crate::config::TestJobs;

/// Races show only between threads, so a busy machine must never leave a test with just one.
const FEWEST_THREADS: usize = 2;

/// What a suite would take if it had the machine to itself.
pub struct CoreNeeds {
    pub jobs: Option<TestJobs>,
    /// The widest test runs this many processes at once.
    pub processes: usize,
    pub threads: Threads,
}

/// How many threads each of a test's processes starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Threads {
    Fixed(usize),
    /// This is what OpenMP does if it isn't told a number.
    OnEveryCore,
}

impl CoreNeeds {
    pub fn wanted(&self) -> usize {
        let at_once = match self.jobs {
            None => 1,
            Some(TestJobs::AtMost(jobs)) => jobs,
            Some(TestJobs::Auto) => usize::MAX,
        };
        let threads = match self.threads {
            Threads::Fixed(count) => count,
            Threads::OnEveryCore => usize::MAX,
        };
        at_once.saturating_mul(self.processes).saturating_mul(threads)
    }

    /// Returns the limit that keeps one test at a time within the `held` cores, if it needs one.
    pub fn thread_limit(&self, held: usize, of_machine: usize) -> Option<usize> {
        let needs_limit = self.threads == Threads::OnEveryCore && held < of_machine;
        needs_limit.then(|| (held / self.processes).max(FEWEST_THREADS))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_suite_wants_a_core_for_each_thread_of_each_process_of_each_job() {
        let wanted = |jobs, processes, threads| CoreNeeds { jobs, processes, threads }.wanted();
        assert_eq!(wanted(None, 1, Threads::Fixed(1)), 1);
        assert_eq!(wanted(Some(TestJobs::AtMost(2)), 4, Threads::Fixed(3)), 24);
        assert_eq!(wanted(None, 4, Threads::OnEveryCore), usize::MAX);
    }

    #[test]
    fn threads_are_limited_only_on_part_of_the_machine_and_never_to_one() {
        let needs = CoreNeeds { jobs: None, processes: 2, threads: Threads::OnEveryCore };
        let limits = [16, 8, 1].map(|held| needs.thread_limit(held, 16));
        assert_eq!(limits, [None, Some(4), Some(2)]);
    }
}
