//! What a job's shell code must know of the CI system that runs it.

use crate::model::words;

words!(CiSystem { GitHub = "github", GitLab = "gitlab" });

impl CiSystem {
    /// Returns shell code for a folder that is the job's own.
    pub fn temp(self) -> &'static str {
        match self {
            Self::GitHub => "$RUNNER_TEMP",
            Self::GitLab => "$XTASK_CI_TEMP",
        }
    }

    /// Returns shell code for the top of the checkout.
    pub fn top(self) -> &'static str {
        match self {
            Self::GitHub => "$GITHUB_WORKSPACE",
            Self::GitLab => "$CI_PROJECT_DIR",
        }
    }

    pub fn is_pull_request(self) -> &'static str {
        match self {
            Self::GitHub => r#"[ "$GITHUB_EVENT_NAME" = pull_request ]"#,
            Self::GitLab => r#"[ -n "$CI_MERGE_REQUEST_ID$CI_EXTERNAL_PULL_REQUEST_IID" ]"#,
        }
    }

    /// Returns lines that set a variable for this step and all later ones. `value` is shell code.
    pub fn export(self, name: &str, value: &str) -> String {
        let for_this_shell = format!("export {name}=\"{value}\"\n");
        match self {
            Self::GitHub => format!("{for_this_shell}echo \"{name}=${name}\" >>\"$GITHUB_ENV\"\n"),
            Self::GitLab => for_this_shell,
        }
    }

    /// Returns a line that puts a folder on the PATH of later steps. `folder` is shell code.
    pub fn add_to_path(self, folder: &str) -> String {
        match self {
            Self::GitHub => format!("echo \"{folder}\" >>\"$GITHUB_PATH\"\n"),
            Self::GitLab => format!("export PATH=\"{folder}:$PATH\"\n"),
        }
    }
}
