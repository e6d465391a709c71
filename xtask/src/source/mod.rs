//! Sources: deciding exactly what each one is, and keeping one pristine copy of it in the store.
//!
//! `pin` turns a source as the manifest writes it into a commit or a checksum. `obtain` then gives
//! its files: from the store if `tree` finds them whole there, and else through `git` or through
//! `download` and `archive`.

mod archive;
mod content_pins;
mod context;
mod download;
mod git;
mod lock_file;
mod members;
mod obtain;
mod pin;
mod session;
mod tree;

pub use content_pins::{ContentPins, as_stored};
pub use context::{FetchRequest, Sources};
pub use git::uses_lfs;
pub use pin::{PinMode, Pins};
pub use tree::{Tree, verify};
