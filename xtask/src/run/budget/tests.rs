use super::{
    Slots,
    pool::{PipeOwner, SlotPool, TokenPipe},
};
use proptest::prelude::*;
use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

/// A test keeps a clone, and takes tokens through it as a Make would.
#[derive(Clone, Default)]
pub struct FakePipe(Arc<Mutex<Vec<u8>>>);

impl FakePipe {
    pub fn tokens(&self) -> usize {
        self.0.lock().unwrap().len()
    }
}

impl TokenPipe for FakePipe {
    fn take(&self, wanted: usize) -> Vec<u8> {
        let mut tokens = self.0.lock().unwrap();
        let count = wanted.min(tokens.len());
        tokens.drain(..count).collect()
    }

    fn put(&self, tokens: &[u8]) {
        self.0.lock().unwrap().extend(tokens);
    }

    fn wait(&self, _: Duration) {
        std::thread::yield_now();
    }
}

pub fn pool_of(size: usize) -> (SlotPool, FakePipe) {
    let pipe = FakePipe::default();
    (SlotPool::new(size, Box::new(pipe.clone()), PipeOwner::ThisRun), pipe)
}

#[test]
fn the_first_slot_needs_no_token() {
    let (pool, pipe) = pool_of(3);
    assert_eq!((pool.take(1), pipe.tokens()), (1, 2));
    assert_eq!((pool.take(5), pipe.tokens()), (2, 0));
}

#[test]
fn tokens_go_back_before_the_implicit_slot() {
    let (pool, pipe) = pool_of(2);
    pool.take(2);
    pool.give_back(1);
    assert_eq!(pipe.take(9).len(), 1);
    assert_eq!(pool.take(1), 0);
}

#[test]
fn a_parent_gets_back_the_very_tokens_that_it_gave() {
    let pipe = FakePipe::default();
    pipe.put(b"ab");
    let pool = SlotPool::new(8, Box::new(pipe.clone()), PipeOwner::ParentMake);
    assert_eq!(pool.take(8), 3);
    pool.give_back(3);
    pool.refill();
    assert_eq!(pipe.take(9), b"ab");
}

#[test]
fn a_share_is_fair_to_the_other_tasks_and_goes_back() {
    let (pool, pipe) = pool_of(8);
    pool.take(1);
    pool.set_demand(3);
    assert_eq!(pool.share(usize::MAX).jobs, 3);
    assert_eq!(pool.share(2).jobs, 2);
    assert_eq!(pipe.tokens(), 7);
}

#[test]
fn tokens_that_died_with_a_make_come_back_once_nothing_runs() {
    let (pool, pipe) = pool_of(4);
    pipe.take(2);
    Slots::new(&pool).reset_while_idle();
    assert_eq!(pipe.tokens(), 3);
}

#[test]
fn a_finished_tasks_slot_goes_to_the_next_task_before_any_make() {
    let (pool, pipe) = pool_of(2);
    let mut slots = Slots::new(&pool);
    for _ in 0..2 {
        assert!(slots.reserve_another());
        slots.task_started();
    }
    assert!(!slots.reserve_another());
    slots.task_ended();
    assert_eq!(pipe.tokens(), 0);
    assert!(slots.reserve_another());
}

#[test]
fn while_memory_is_short_one_task_still_runs_and_no_more() {
    let (pool, pipe) = pool_of(4);
    let mut slots = Slots::new(&pool);
    slots.withhold();
    slots.reset_while_idle();
    slots.task_started();
    assert!(!slots.reserve_another());
    assert_eq!(pipe.tokens(), 0);

    slots.stop_withholding();
    slots.release_spare();
    assert_eq!(pipe.tokens(), 3);
}

proptest! {
    #![proptest_config(crate::model::seeded())]
    #[test]
    fn no_slot_is_ever_made_or_lost(size in 1..6usize, moves: Vec<u8>) {
        let (pool, pipe) = pool_of(size);
        let mut slots = Slots::new(&pool);
        let mut tasks = 0;
        let mut held_by_makes = Vec::new();
        for choice in moves {
            match choice % 7 {
                0 if slots.reserve_another() => {
                    slots.task_started();
                    tasks += 1;
                }
                1 if tasks > 0 => {
                    slots.task_ended();
                    tasks -= 1;
                }
                2 => held_by_makes.extend(pipe.take(1)),
                3 => pipe.put(&std::mem::take(&mut held_by_makes)),
                4 => slots.withhold(),
                5 => slots.stop_withholding(),
                _ => slots.release_spare(),
            }
            assert!(tasks + held_by_makes.len() <= size);
        }
        pipe.put(&held_by_makes);
        for _ in 0..tasks {
            slots.task_ended();
        }
        slots.release_all();
        assert_eq!(pool.take(100), size);
    }
}
