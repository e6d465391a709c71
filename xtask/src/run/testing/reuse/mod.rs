//! Skipping the tests that passed before, under `--reuse`.
//!
//! A test's fingerprint is its `definitions`, and all that the observer saw it use. Tests also pass
//! files to each other, whether they declare that or not, and `needs` finds out which do. So the
//! `selection` runs a test:
//!
//! - if its fingerprint differs, or doesn't vouch for a pass;
//! - if it depends on a test that must run for such a cause;
//! - if a test that runs depends on it.
//!
//! A changed test may turn out to depend on others than it did. So the selection is made again from
//! the new `records`, and `running` starts over if it has grown.

mod cause;
mod definitions;
mod forecast;
mod needs;
mod records;
mod running;
mod selection;
mod undoing;

pub use forecast::{TestForecast, forecast_test};
pub use running::{Reusing, observer};
