//! git: resolving a ref, checking out a commit, and applying patches.

use super::session::Session;
use crate::{
    files,
    model::{Command, Error, Result, suggest},
    process::Exit,
};
use camino::Utf8Path;

const SETTINGS: [&str; 6] = [
    "core.autocrlf=false",
    "core.eol=lf",
    "core.symlinks=true",
    "core.attributesFile=/dev/null",
    "core.hooksPath=/dev/null",
    "advice.detachedHead=false",
];

pub fn is_commit(reference: &str) -> bool {
    matches!(reference.len(), 40 | 64) && reference.chars().all(|c| c.is_ascii_hexdigit())
}

/// A git that ignores any repository around it, never prompts, and gives the same bytes whatever
/// the user's settings.
fn git(session: &Session, folder: &Utf8Path) -> Command {
    let mut command = Command::new(["git"])
        .args(SETTINGS.into_iter().flat_map(|setting| ["-c", setting]))
        .env("GIT_ATTR_NOSYSTEM", 1)
        .cwd(folder)
        .env("GIT_TERMINAL_PROMPT", 0)
        .env("GIT_CEILING_DIRECTORIES", session.sources.store.root());
    let inherited = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"]
        .into_iter()
        .filter(|name| std::env::var_os(name).is_some());
    command.env.extend(inherited.map(|name| (name.into(), None)));
    command
}

/// A repository on this disk is named from the manifest's folder, and needs no network.
fn address(session: &Session, url: &str) -> Result<String> {
    if !url.contains(':') {
        return Ok(files::user_path(session.sources.root, url).into());
    }
    if !url.starts_with("file://") {
        session.need_network()?;
    }
    Ok(url.into())
}

fn unreachable(url: &str) -> impl Fn(Error) -> Error {
    let help =
        format!("check the URL, the network and your credentials with `git ls-remote {url}`");
    move |error| error.help(&help)
}

pub fn resolve(session: &Session, url: &str, reference: &str) -> Result<String> {
    let url = address(session, url)?;
    let list = |patterns: &[&str]| {
        let command = git(session, &session.scratch).args(["ls-remote"]).args(patterns);
        session.run(&command)?.or_fail(format!("reading {url}")).map_err(unreachable(&url))
    };
    let listing = list(&["--", &url, reference, &format!("{reference}^{{}}")])?;
    let rows: Vec<(&str, &str)> = listing.lines().filter_map(|row| row.split_once('\t')).collect();
    let names = ["refs/tags/", "refs/heads/", ""]
        .into_iter()
        .flat_map(|kind| ["^{}", ""].map(|peel| format!("{kind}{reference}{peel}")));
    if let Some((commit, _)) =
        names.filter_map(|name| rows.iter().find(|(_, found)| *found == name)).next()
    {
        return Ok((*commit).into());
    }
    if reference.len() >= 7 && reference.chars().all(|c| c.is_ascii_hexdigit()) {
        // No server resolves an abbreviated commit.
        let clone = git(session, &session.scratch).args([
            "clone",
            "-q",
            "--bare",
            "--filter=tree:0",
            "--",
            &url,
            "history",
        ]);
        session.run(&clone)?.or_fail(format!("cloning {url}"))?;
        let parse =
            ["--git-dir=history", "rev-parse", "--verify", &format!("{reference}^{{commit}}")]
                .map(String::from);
        if let Ok(commit) = session.run(&git(session, &session.scratch).args(parse))?.or_fail("") {
            return Ok(commit.trim().into());
        }
    }
    let all = list(&["--refs", "--tags", "--heads", "--", &url])?;
    let known = all.lines().filter_map(|row| row.splitn(3, '/').nth(2));
    Err(Error::input(format!("{url} has no tag, branch or commit `{reference}`"))
        .help(suggest(reference, known)))
}

/// Leaves the commit's files in `tree`, with no repository.
pub fn check_out(
    session: &Session,
    url: &str,
    reference: &str,
    commit: &str,
    submodules: bool,
    tree: &Utf8Path,
) -> Result<()> {
    let url = address(session, url)?;
    fs_err::create_dir_all(tree)?;
    let run = |arguments: &[&str]| session.run(&git(session, tree).args(arguments));
    let hash = if commit.len() == 64 { "sha256" } else { "sha1" };
    session
        .run(&git(session, tree).args(["init", "-q"]).env("GIT_DEFAULT_HASH", hash))?
        .or_fail("git init")?;
    run(&["remote", "add", "--", "origin", &url])?.or_fail("git remote")?;
    if run(&["fetch", "-q", "--depth=1", "origin", commit])?.exit != Exit::SUCCESS {
        // Some servers give out only what a ref points at, and the pin may lie further back.
        let everything = ["fetch", "-q", "--tags", "origin", "+refs/heads/*:refs/remotes/origin/*"];
        run(&everything)?.or_fail(format!("fetching {url}")).map_err(unreachable(&url))?;
    }
    if run(&["cat-file", "-e", &format!("{commit}^{{commit}}")])?.exit != Exit::SUCCESS {
        let package = session.request.package;
        return Err(Error::input(format!("{url} has no commit {commit}, which `{reference}` is pinned to")).help(
            format!("if its history was rewritten, move the pin with `xtask update {package}`, or correct `ref`"),
        ));
    }
    run(&["checkout", "-q", commit, "--"])?.or_fail(format!("checking out {commit}"))?;
    if submodules {
        let update = |more: &[&str]| {
            run(&[&["submodule", "update", "-q", "--init", "--recursive"], more].concat())
        };
        if update(&["--depth=1"])?.exit != Exit::SUCCESS {
            run(&["submodule", "deinit", "-q", "--force", "--all"])?;
            files::remove(&tree.join(".git/modules"))?;
            update(&[])?.or_fail(format!("fetching the submodules of {url}"))?;
        }
    }
    files::remove(&tree.join(".git"))?;
    let links: Vec<_> =
        files::walk(tree, |_| true).filter(|file| file.file_name() == Some(".git")).collect();
    Ok(links.iter().try_for_each(|link| files::remove(link))?)
}

pub fn apply(session: &Session, patch: &Utf8Path, tree: &Utf8Path) -> Result<()> {
    let apply = |patch: &Utf8Path| {
        let command =
            git(session, tree).args(["apply", "--whitespace=nowarn", "--", patch.as_str()]);
        session.run(&command)
    };
    let first = apply(patch)?;
    if first.exit == Exit::SUCCESS {
        return Ok(());
    }
    // A checkout on Windows gives the patch line ends that the source doesn't have.
    let plain = session.scratch.join("plain.patch");
    fs_err::write(&plain, files::read_lossy(patch)?.replace("\r\n", "\n"))?;
    if apply(&plain)?.exit == Exit::SUCCESS {
        return Ok(());
    }
    Err(Error::input(format!(
        "the patch {patch} doesn't apply to `{}`:\n{}",
        session.request.package,
        first.stderr.trim_end()
    ))
    .help(
        "make it again with `git diff` against this version, with paths from the top of the source",
    ))
}
