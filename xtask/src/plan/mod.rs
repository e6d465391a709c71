//! From variants and facts to a graph of tasks. Nothing here touches the machine.
//!
//! The `planner` makes a `unit` of each package in each variant. It finds the package's
//! `environment`, `compilers` and `requirements`, and writes its `recipe`. Then `task` cuts the
//! units into the tasks that reach the run's goal.

mod compilers;
mod container;
mod environment;
#[cfg(test)]
mod key_tests;
mod layout;
mod output;
mod planner;
mod recipe;
mod requirements;
#[cfg(test)]
pub mod scenario;
mod task;
#[cfg(test)]
mod tests;
mod unit;

pub use container::find_engine;
pub use environment::{Launcher, cxx_name};
pub use layout::{Folders, Layout, ProjectTree};
pub use output::Plan;
pub use planner::Planner;
pub use recipe::{Action, ActionKind, CMakeRequest, Parallelism, RunsIn, TestPlan};
pub use task::{Fetch, Goal, ProjectWork, Task, TaskId, Work, tasks_for, tasks_to_discover};
pub use unit::{Dependency, Project, Unit, UnitKind};
