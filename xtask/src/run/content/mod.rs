//! What a package's own CMake code fetches through FetchContent or CPM.
//!
//! While CMake configures, our hook asks for each such content, and the `server` fills its folder
//! from the store, or with a `stand_in`. `discovery` configures only to learn of these requests.

mod discovery;
mod server;
mod stand_in;

pub use discovery::discover;
pub use server::{Served, serve_during};
