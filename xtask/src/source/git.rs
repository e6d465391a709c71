//! git: resolving a ref, checking out a commit, and applying patches.

use super::session::Session;
use crate::{
    files,
    model::{Command, Error, Repository, Result, suggest},
    process::{self, Captured, Exit},
};
use camino::{Utf8Path, Utf8PathBuf};

/// These overrule the user's settings, so that a commit gives the same bytes to everybody.
const SETTINGS: [&str; 6] = [
    "core.autocrlf=false",
    "core.eol=lf",
    "core.symlinks=true",
    "core.attributesFile=/dev/null",
    "core.hooksPath=/dev/null",
    "advice.detachedHead=false",
];
const LFS_SETTINGS: [&str; 4] = [
    "filter.lfs.process=git-lfs filter-process",
    "filter.lfs.required=true",
    "lfs.fetchinclude=",
    "lfs.fetchexclude=",
];
/// Inherited, as in a git hook, these would point git at the user's own repository.
const REPOSITORY_VARIABLES: [&str; 3] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"];

/// A commit brings its tags along only if it is fetched into a ref.
const PINNED_REF: &str = "refs/pinned";

const SHA1_LENGTH: usize = 40;
const SHA256_LENGTH: usize = 64;
const MIN_ABBREVIATION_LENGTH: usize = 7;

pub struct Checkout<'a> {
    pub url: &'a str,
    /// The ref that was pinned to `commit`. Only messages use it.
    pub reference: &'a str,
    pub commit: &'a str,
    pub with_submodules: bool,
    pub with_lfs: bool,
    pub repository: Repository,
}

/// Tells whether a ref is the full name of a commit.
pub fn is_commit(reference: &str) -> bool {
    matches!(reference.len(), SHA1_LENGTH | SHA256_LENGTH) && is_hexadecimal(reference)
}

fn is_hexadecimal(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_hexdigit())
}

/// A git that works in `folder`, ignores any repository around it, and never prompts.
struct Git<'a> {
    session: &'a Session<'a>,
    folder: &'a Utf8Path,
    /// These come after the usual settings.
    settings: Vec<String>,
}

impl<'a> Git<'a> {
    fn new(session: &'a Session<'a>, folder: &'a Utf8Path) -> Self {
        Self { session, folder, settings: Vec::new() }
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(["git"])
            .args(SETTINGS.into_iter().flat_map(|setting| ["-c", setting]))
            .args(self.settings.iter().flat_map(|setting| ["-c", setting]))
            .args(arguments)
            .cwd(self.folder)
            .env("GIT_ATTR_NOSYSTEM", 1)
            .env("GIT_TERMINAL_PROMPT", 0)
            .env("GIT_CEILING_DIRECTORIES", self.session.sources.store.root());
        for name in REPOSITORY_VARIABLES.into_iter().chain(["GIT_LFS_SKIP_SMUDGE"]) {
            if std::env::var_os(name).is_some() {
                command.env.insert(name.into(), None);
            }
        }
        command
    }

    fn run(&self, arguments: &[&str]) -> Result<Captured> {
        self.session.run(&self.command(arguments))
    }

    fn succeeds(&self, arguments: &[&str]) -> Result<bool> {
        Ok(self.run(arguments)?.exit == Exit::SUCCESS)
    }
}

/// Returns the URL to give to git. A repository on this disk is named from the manifest's folder,
/// and needs no network.
fn address(session: &Session, url: &str) -> Result<String> {
    if !url.contains(':') {
        return Ok(files::user_path(session.sources.root, url).into());
    }
    if !url.starts_with("file://") {
        session.require_network()?;
    }
    Ok(url.into())
}

fn with_connection_help(error: Error, url: &str) -> Error {
    error
        .help(format!("check the URL, the network and your credentials with `git ls-remote {url}`"))
}

/// Returns the commit that a tag, a branch or an abbreviated commit stands for.
pub fn resolve(session: &Session, url: &str, reference: &str) -> Result<String> {
    let url = address(session, url)?;
    let git = Git::new(session, &session.scratch);
    let list_refs = |arguments: &[&str]| {
        let listing = git.run(arguments)?.or_fail(format!("reading {url}"));
        listing.map_err(|error| with_connection_help(error, &url))
    };

    let peeled = format!("{reference}^{{}}");
    let matching = list_refs(&["ls-remote", "--", &url, reference, &peeled])?;
    if let Some(commit) = find_commit(&matching, reference) {
        return Ok(commit.into());
    }
    let may_be_abbreviated =
        reference.len() >= MIN_ABBREVIATION_LENGTH && is_hexadecimal(reference);
    if may_be_abbreviated && let Some(commit) = expand_abbreviation(&git, &url, reference)? {
        return Ok(commit);
    }

    let all = list_refs(&["ls-remote", "--refs", "--tags", "--heads", "--", &url])?;
    // A row ends in `refs/tags/NAME` or `refs/heads/NAME`.
    let known = all.lines().filter_map(|row| row.splitn(3, '/').nth(2));
    Err(Error::input(format!("{url} has no tag, branch or commit `{reference}`"))
        .help(suggest(reference, known)))
}

/// Looks a ref up in the output of `git ls-remote`. A tag comes before a branch, as in git itself.
fn find_commit<'a>(listing: &'a str, reference: &str) -> Option<&'a str> {
    for namespace in ["refs/tags/", "refs/heads/", ""] {
        // An annotated tag is an object of its own, and the row with `^{}` names its commit.
        for suffix in ["^{}", ""] {
            let wanted = format!("{namespace}{reference}{suffix}");
            let mut rows = listing.lines().filter_map(|row| row.split_once('\t'));
            if let Some((commit, _)) = rows.find(|(_, name)| *name == wanted) {
                return Some(commit);
            }
        }
    }
    None
}

/// No server resolves an abbreviated commit, so this clones the history, without its files.
fn expand_abbreviation(git: &Git, url: &str, abbreviation: &str) -> Result<Option<String>> {
    let clone = ["clone", "-q", "--bare", "--filter=tree:0", "--", url, "history"];
    git.run(&clone)?.or_fail(format!("cloning {url}"))?;
    let commit = format!("{abbreviation}^{{commit}}");
    let parsed = git.run(&["--git-dir=history", "rev-parse", "--verify", &commit])?;
    if parsed.exit != Exit::SUCCESS {
        return Ok(None);
    }
    Ok(Some(parsed.stdout.trim().into()))
}

/// Leaves the commit's files in `tree`, with as much of its repository as is asked for.
pub fn check_out(session: &Session, checkout: &Checkout, tree: &Utf8Path) -> Result<()> {
    let url = address(session, checkout.url)?;
    let commit = checkout.commit;
    fs_err::create_dir_all(tree)?;
    let mut git = Git::new(session, tree);
    git.settings = filter_settings(&git, checkout.with_lfs)?;
    if url.starts_with('/') || url.starts_with("file://") {
        // git keeps a server's repository from naming folders here, but this one is here itself.
        git.settings.push("protocol.file.allow=always".into());
    }

    let hash = if commit.len() == SHA256_LENGTH { "sha256" } else { "sha1" };
    let init = git.command(&["init", "-q", "--template="]).env("GIT_DEFAULT_HASH", hash);
    session.run(&init)?.or_fail("git init")?;
    git.run(&["remote", "add", "--", "origin", &url])?.or_fail("git remote")?;
    fetch_commit(&git, &url, checkout)?;
    git.run(&["checkout", "-q", commit, "--"])?.or_fail(format!("checking out {commit}"))?;
    if checkout.with_submodules {
        fetch_submodules(&git, &url)?;
    }
    if checkout.repository == Repository::Dropped {
        return remove_repository(tree);
    }
    git.run(&["update-ref", "-d", PINNED_REF])?;
    remove_personal_traces(session, &tree.join(".git"))
}

/// A repository's .gitattributes can name any filter that the user has set up, and so the same
/// commit would give other bytes on another machine.
fn filter_settings(git: &Git, with_lfs: bool) -> Result<Vec<String>> {
    let listing = git.run(&["config", "--name-only", "--get-regexp", r"^filter\."])?.stdout;
    // With an empty value, a filter's command is none and `required` is false.
    let mut settings: Vec<String> = listing.lines().map(|name| format!("{name}=")).collect();
    if with_lfs {
        if !git.succeeds(&["lfs", "version"])? {
            let message = "`lfs = true` needs Git LFS, which wasn't found";
            return Err(Error::input(message).help("install git-lfs"));
        }
        let hooks = format!("core.hooksPath={}/hooks", git.session.scratch);
        settings.extend(LFS_SETTINGS.map(String::from).into_iter().chain([hooks]));
    }
    Ok(settings)
}

/// Says whether a checked-out tree has files that belong in Git LFS.
pub fn uses_lfs(tree: &Utf8Path) -> bool {
    let mut all = files::walk(tree, |folder| !folder.ends_with(".git"));
    all.any(|file| file.ends_with(".gitattributes") && files::holds(&file, "filter=lfs"))
}

/// A stored repository is shared with others, so it must hold no password and no user's name.
fn remove_personal_traces(session: &Session, repository: &Utf8Path) -> Result<()> {
    let found: Vec<Utf8PathBuf> = files::walk(repository, |_| true).collect();
    for file in found {
        let inside = file.strip_prefix(repository).unwrap_or(&file);
        let is_log = inside.iter().take_while(|part| *part != "refs").any(|part| part == "logs");
        if is_log || file.ends_with("FETCH_HEAD") {
            files::remove(&file)?;
        } else if file.ends_with("config") {
            fs_err::write(&file, session.sources.secrets.hide(&files::read_lossy(&file)?))?;
        }
    }
    Ok(())
}

/// Until this is done, some of git's commands take every file in a copy of a clone for changed. A
/// machine that has no git has no such commands either.
pub fn refresh_copy(tree: &Utf8Path) {
    let mut command = Command::new(["git", "update-index", "-q", "--refresh"]).cwd(tree);
    command.env.extend(REPOSITORY_VARIABLES.map(|name| (name.into(), None)));
    let _ = process::capture_regardless(&command);
}

fn fetch_commit(git: &Git, url: &str, checkout: &Checkout) -> Result<()> {
    let Checkout { commit, reference, .. } = *checkout;
    let with_tags = format!("+{commit}:{PINNED_REF}");
    let wanted: &[&str] = match checkout.repository {
        Repository::Dropped => &["--depth=1", "origin", commit],
        Repository::Shallow => &["--depth=1", "origin", &with_tags],
        Repository::Whole => &["origin", &with_tags],
    };
    if !git.succeeds(&[&["fetch", "-q"], wanted].concat())? {
        // Some servers give out only what a ref points at, and the pin may lie further back.
        let everything = ["fetch", "-q", "--tags", "origin", "+refs/heads/*:refs/remotes/origin/*"];
        let fetched = git.run(&everything)?.or_fail(format!("fetching {url}"));
        fetched.map_err(|error| with_connection_help(error, url))?;
    }
    if !git.succeeds(&["cat-file", "-e", &format!("{commit}^{{commit}}")])? {
        let package = git.session.request.package;
        let message = format!("{url} has no commit {commit}, which `{reference}` is pinned to");
        return Err(Error::input(message).help(format!(
            "if its history was rewritten, move the pin with `xtask update {package}`, \
             or correct `ref`"
        )));
    }
    Ok(())
}

/// A shallow fetch is tried first. If a server refuses it, whole histories are fetched afresh.
fn fetch_submodules(git: &Git, url: &str) -> Result<()> {
    if git.succeeds(&["submodule", "update", "-q", "--init", "--recursive", "--depth=1"])? {
        return Ok(());
    }
    git.run(&["submodule", "deinit", "-q", "--force", "--all"])?;
    files::remove(&git.folder.join(".git/modules"))?;
    let fetched = git.run(&["submodule", "update", "-q", "--init", "--recursive"])?;
    let help = "check the addresses in its .gitmodules; only a repository on this machine may name \
                directories of it";
    fetched.or_fail(format!("fetching the submodules of {url}")).map_err(|it| it.help(help))?;
    Ok(())
}

fn remove_repository(tree: &Utf8Path) -> Result<()> {
    files::remove(&tree.join(".git"))?;
    // Each submodule has a `.git` file, which points into the folder that has just gone.
    let pointers: Vec<Utf8PathBuf> =
        files::walk(tree, |_| true).filter(|file| file.file_name() == Some(".git")).collect();
    for pointer in pointers {
        files::remove(&pointer)?;
    }
    Ok(())
}

pub fn apply_patch(session: &Session, patch: &Utf8Path, tree: &Utf8Path) -> Result<()> {
    let git = Git::new(session, tree);
    let apply = |patch: &Utf8Path| git.run(&["apply", "--whitespace=nowarn", "--", patch.as_str()]);
    let first_try = apply(patch)?;
    if first_try.exit == Exit::SUCCESS {
        return Ok(());
    }
    // A checkout on Windows gives the patch line ends that the source doesn't have.
    let plain_patch = session.scratch.join("plain.patch");
    fs_err::write(&plain_patch, files::read_lossy(patch)?.replace("\r\n", "\n"))?;
    if apply(&plain_patch)?.exit == Exit::SUCCESS {
        return Ok(());
    }
    let package = session.request.package;
    let complaint = first_try.stderr.trim_end();
    Err(Error::input(format!("the patch {patch} doesn't apply to `{package}`:\n{complaint}")).help(
        "make it again with `git diff` against this version, with paths from the top of the source",
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_full_hash_is_a_commit() {
        assert!(is_commit(&"a".repeat(40)) && is_commit(&"A".repeat(64)));
        assert!(!is_commit(&"a".repeat(39)) && !is_commit(&"g".repeat(40)));
    }

    #[test]
    fn an_annotated_tag_resolves_to_its_commit() {
        let listing = "tag\trefs/tags/v1\ncommit\trefs/tags/v1^{}\n";
        assert_eq!(find_commit(listing, "v1"), Some("commit"));
    }

    #[test]
    fn a_tag_comes_before_a_branch_of_the_same_name() {
        let listing = "branch\trefs/heads/v1\ntag\trefs/tags/v1\n";
        assert_eq!(find_commit(listing, "v1"), Some("tag"));
    }

    #[test]
    fn a_ref_that_only_ends_alike_is_not_taken() {
        assert_eq!(find_commit("commit\trefs/heads/old/main\n", "main"), None);
    }
}
