//! A run's stages in order: resolve the `selection`, pin and probe while `planning`, and then run
//! the plan in `building`.

mod building;
mod images;
mod in_place;
mod planning;
mod secrets;
mod selection;
mod workspace;

pub use building::{BuildRequest, Executor};
pub use planning::Pinning;
pub use selection::{InPlace, Selection, default_variant};
pub use workspace::{Workspace, size_limit_from_environment};
