//! Entries beyond one store: a remote cache, and archives to carry by hand.
//!
//! A key may have several builds, one for each kind of host. Their records are `0.json`, `1.json`
//! and so on, and are read until one is missing, so a remote needs no listing.
//!
//! Archives are named after their checksums and written first, so two pushes at once leave one
//! whole build or the other.

mod address;
mod client;
mod credential;
mod export;
mod export_index;
mod import;
mod pack;
mod packed_archive;
mod push;
mod relocation;
mod remote_record;
mod restore;
mod s3;
mod saved;
mod transport;
mod url_path;

pub use client::Remote;
pub use export::Export;
pub use import::{Imported, import};
pub use push::Pushed;
pub use saved::RemoteSaved;
