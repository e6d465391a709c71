//! The machine that a job asks for.

pub struct Runner {
    pub labels: Vec<String>,
    /// Outside `ci.repository` these take the place of `labels`.
    pub fork_labels: Vec<String>,
    pub image: Option<String>,
    pub container_args: Vec<String>,
}
