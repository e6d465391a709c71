//! The machine that a job asks for.

use crate::config::{CompilerName, Machine, Settings};

pub struct Runner {
    pub labels: Vec<String>,
    /// Outside `ci.repository` these take the place of `labels`.
    pub fork_labels: Vec<String>,
    pub image: Option<String>,
    pub container_args: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunnerSystem {
    MacOs,
    Ubuntu,
    OtherLinux,
}

impl RunnerSystem {
    pub fn from_labels(labels: &[String]) -> Self {
        let mentions = |word: &str| labels.iter().any(|label| label.to_lowercase().contains(word));
        if mentions("macos") {
            Self::MacOs
        } else if mentions("ubuntu") {
            Self::Ubuntu
        } else {
            Self::OtherLinux
        }
    }
}

impl Machine for RunnerSystem {
    fn os(&self) -> &str {
        match self {
            Self::MacOs => "macos",
            Self::Ubuntu | Self::OtherLinux => "linux",
        }
    }

    /// A runner's compilers can't be asked from here.
    fn cxx_compiler(&self, _: &Settings) -> Option<CompilerName> {
        None
    }
}
