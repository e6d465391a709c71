//! The enums that a manifest spells as fixed words. The vocabulary offers their words, and the
//! readers return their values.

use crate::model::words;

words!(Sanitizer {
    Address = "address",
    Undefined = "undefined",
    Thread = "thread",
    Memory = "memory",
    Leak = "leak",
});

words!(SyclImplementation { AdaptiveCpp = "adaptivecpp", Dpcpp = "dpcpp" });

words!(GpuVendor { Nvidia = "nvidia", Amd = "amd", Intel = "intel" });

words!(
    /// A package has the kind of source whose key it has.
    SourceKind { Git = "git", Url = "url", Command = "fetch-command", Path = "path" }
);

impl SourceKind {
    /// Returns the keys that mean something only beside this kind's own.
    pub fn companions(self) -> &'static [&'static str] {
        match self {
            Self::Git => &["ref", "submodules", "lfs", "history", "lock"],
            Self::Url | Self::Command => &["sha256"],
            Self::Path => &[],
        }
    }
}

words!(
    /// Each of these top-level tables holds definitions by name.
    Section {
        Project = "project",
        Dependency = "dependency",
        Preset = "preset",
        Toolchain = "toolchain",
        Matrix = "matrix",
    }
);

words!(BuildSystem {
    CMake = "cmake",
    Autotools = "autotools",
    Prebuilt = "prebuilt",
    Commands = "commands",
});

words!(
    /// A package's kind names the ecosystem whose settings become its options.
    Kind { Kokkos = "kokkos", AdaptiveCpp = "adaptivecpp", Plain = "plain" }
);

words!(
    /// A trigger is an event that starts a generated workflow.
    Trigger {
        Push = "push",
        PullRequest = "pull-request",
        MergeQueue = "merge-queue",
        Manual = "manual",
    }
);

words!(
    /// This says which older runs of a workflow a new one cancels.
    Superseded { All = "all", PullRequests = "pull-requests", None = "none" }
);
