//! Credentials, which are read from the environment.

use crate::model::variable;

/// The value is trimmed, as a pasted credential often ends in a line break.
pub fn credential(name: &str) -> Option<String> {
    variable(name).map(|value| value.trim().into())
}
