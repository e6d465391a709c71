//! The keys that describe generated CI.

use super::{
    choices::{Superseded, Trigger},
    shape::{
        Key,
        Shape::{self, AnyOf, Arguments, Bool, Choice, Count, Duration, List, Map, Table, Text},
        key,
    },
};
use crate::model::{Reuse, Word};

const TEXTS: Shape = List(&Text);
const PERMISSIONS: Shape = Map(&Choice(&["read", "write", "none"]));

const STEP: Shape = Table(&[&[
    key("name", Text, "`name` is the step's title."),
    key("id", Text, "`id` lets later steps refer to this one's outputs."),
    key("if", Text, "`if` is a GitHub expression that must hold for the step to run."),
    key("uses", Text, "`uses` names a GitHub action to run."),
    key("with", Map(&Text), "`with` gives the action its inputs."),
    key("run", Text, "`run` is a shell script, which starts at the top of the repository."),
    key("env", Map(&Text), "`env` sets environment variables for the step."),
]]);

const CONTAINER: Shape = Table(&[&[
    key("image", Text, "`image` names the image that the job runs in. An empty one means none."),
    key("args", Arguments, "`args` passes more arguments to Docker, such as `--gpus=all`."),
    key(
        "username",
        Text,
        "`username` logs in to the image's registry. The default is whoever started the run.",
    ),
    key(
        "password-secret",
        Text,
        "`password-secret` names the secret that holds the registry's password.",
    ),
]]);

/// These say where a job runs. A plain job takes them from `[ci]`, as a variant's job does.
pub const PLACE_KEYS: &[Key] = &[
    key(
        "runs-on",
        AnyOf,
        "`runs-on` chooses GitHub's runner by one label, or by a list of labels that it must all \
         have. The default is `ubuntu-latest`.",
    ),
    key(
        "fork-runs-on",
        AnyOf,
        "`fork-runs-on` chooses the runner outside `ci.repository`, such as in a fork. Without it, \
         the job is skipped there.",
    ),
    key("runner-tags", AnyOf, "`runner-tags` chooses GitLab's runner by its tags."),
    key("container", CONTAINER, "`container` runs the whole job inside an image."),
];

const ANY_JOB_KEYS: &[Key] = &[
    key("timeout", Duration, "`timeout` limits how long the whole CI job may run."),
    key("needs", TEXTS, "`needs` lists plain jobs, variants and matrices that must pass first."),
];

const VARIANT_JOB_KEYS: &[Key] = &[
    key(
        "test-runs-on",
        AnyOf,
        "`test-runs-on` hands the build to another of GitHub's runners, which runs the tests.",
    ),
    key(
        "test-runner-tags",
        AnyOf,
        "`test-runner-tags` hands the build to another of GitLab's runners, which runs the tests.",
    ),
    key(
        "test-container-args",
        Arguments,
        "`test-container-args` passes more arguments to Docker, but only in jobs that run tests.",
    ),
    key("shards", Count, "`shards` builds once, and splits the tests over this many jobs."),
    key(
        "repeat",
        Count,
        "`repeat` runs the job this many times side by side, to find flaky tests.",
    ),
    key("steps-before", List(&STEP), "`steps-before` lists steps to take after the checkout."),
    key("steps-after", List(&STEP), "`steps-after` lists steps to take after the tests."),
    key("artifacts", TEXTS, "`artifacts` lists patterns for more files to upload after the job."),
    key(
        "cache",
        Bool,
        "`cache = false` keeps built dependencies on the runner, instead of in the CI system's \
         cache.",
    ),
];

pub const PLAIN_JOB: Shape = Table(&[
    PLACE_KEYS,
    ANY_JOB_KEYS,
    &[
        key("if", Text, "`if` is a GitHub expression that must hold for the job to run."),
        key("permissions", PERMISSIONS, "`permissions` replaces the workflow's for this job."),
        key("steps", List(&STEP), "`steps` lists what the job does after the checkout."),
    ],
]);

const WORKFLOW_KEYS: &[Key] = &[
    key("name", Text, "`name` sets the name that the workflow is shown under."),
    key(
        "on",
        List(&Choice(Trigger::WORDS)),
        "`on` lists the events that start the workflow. The default is `push` and \
             `pull-request`.",
    ),
    key("schedule", TEXTS, "`schedule` lists cron lines that also start the workflow."),
    key(
        "branches",
        TEXTS,
        "`branches` limits the workflow to pushes to these branches, and pull requests into \
             them.",
    ),
    key("tags", TEXTS, "`tags` starts the workflow when a matching git tag is pushed."),
    key(
        "paths",
        TEXTS,
        "`paths` starts the workflow only if a file that matches one of these patterns \
             changed.",
    ),
    key(
        "paths-ignore",
        TEXTS,
        "`paths-ignore` doesn't start the workflow if every changed file matches one of these \
             patterns.",
    ),
    key(
        "cancel-superseded",
        Choice(Superseded::WORDS),
        "`cancel-superseded` says which older runs a new one cancels. The default is \
             `pull-requests`.",
    ),
    key(
        "permissions",
        PERMISSIONS,
        "`permissions` says what the job's token may do in each scope, such as `contents`.",
    ),
    key(
        "blocking-labels",
        TEXTS,
        "`blocking-labels` lists labels that fail a pull request before anything is built.",
    ),
    key(
        "repository",
        Text,
        "`repository` runs jobs only in one repository, named as `OWNER/NAME` or by its id.",
    ),
    key("submodules", Bool, "`submodules = true` also checks out the repository's submodules."),
    key(
        "history",
        Bool,
        "`history = true` checks out every commit and tag, as `git describe` needs.",
    ),
    key("install", Arguments, "`install` is the command that installs xtask on the runner."),
    key(
        "secrets",
        TEXTS,
        "`secrets` lists the repository's secrets, such as XTASK_REMOTE, that the build gets \
             as environment variables.",
    ),
    key(
        "push",
        Bool,
        "`push = true` writes to the remote cache, unless a pull request started the run.",
    ),
    key("reuse", Choice(Reuse::WORDS), "`reuse` replaces `cache.reuse` in the workflow's jobs."),
    key("check", Bool, "`check = false` leaves out the job that checks that the file is current."),
    key(
        "jobs",
        Map(&PLAIN_JOB),
        "`jobs.NAME` adds a plain job with steps of your own, as for formatting or docs.",
    ),
];

/// A preset's `ci` merges over the same keys of `[ci]`.
pub const CI_JOB: Shape = Table(&[PLACE_KEYS, ANY_JOB_KEYS, VARIANT_JOB_KEYS]);
/// A matrix's `ci` replaces the same keys of `[ci]`.
pub const CI_WORKFLOW: Shape = Table(&[WORKFLOW_KEYS]);
pub const CI: Shape = Table(&[PLACE_KEYS, ANY_JOB_KEYS, VARIANT_JOB_KEYS, WORKFLOW_KEYS]);
