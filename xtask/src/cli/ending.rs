//! How a command ended, which decides the exit code.

use crate::model::ErrorKind;

/// A command that ends in one of these ways has told the user all that there is to tell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Success,
    Failure(ErrorKind),
}

impl From<Option<ErrorKind>> for Ending {
    fn from(failure: Option<ErrorKind>) -> Self {
        failure.map_or(Self::Success, Self::Failure)
    }
}
