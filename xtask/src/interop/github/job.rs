//! One variant's job. Its scripts hold no expression, so they run in any shell that has GitHub's
//! variables.

use super::{
    Common, artifacts, expression,
    yaml::{Yaml, from_json, inert, literal, map, raw, text},
};
use crate::{
    config::Variant,
    model::{Digest, Result, shell_join, whole_minutes},
};
use std::{collections::BTreeMap, time::Duration};

/// For a job's own set-up, beyond the variant's `timeout.total`.
const SET_UP: Duration = Duration::from_secs(15 * 60);

pub fn job(
    common: &Common,
    variant: &Variant,
    id: &str,
    packages: &BTreeMap<&str, String>,
) -> Result<Yaml> {
    let (ci, own) = (common.ci, &variant.ci);
    let at_home = ci.repository.as_ref().map(|repository| {
        let field = if repository.contains('/') { "repository" } else { "repository_id" };
        format!("github.{field} == {}", literal(repository))
    });
    let labels = |labels: &[String]| from_json(&labels.into());
    let (guard, runner) = match at_home {
        Some(at_home) if !own.fork_runs_on.is_empty() && own.fork_runs_on != own.runs_on => (
            None,
            expression(&format!(
                "{at_home} && {} || {}",
                labels(&own.runs_on),
                labels(&own.fork_runs_on)
            )),
        ),
        at_home => (
            at_home.filter(|_| own.fork_runs_on.is_empty()),
            Yaml::List(own.runs_on.iter().map(|label| text(label)).collect()),
        ),
    };
    let limit = own.timeout.or(variant.time_limit.map(|limit| limit + SET_UP));
    let rounds = (own.repeat > 1).then(|| format!("{:?}", Vec::from_iter(1..=own.repeat)));
    let round = |before: &str| {
        rounds.as_ref().map_or(String::new(), |_| format!("{before}${{{{ matrix.round }}}}"))
    };

    let checkout = map([("persist-credentials", raw(false))])
        .with("submodules", ci.submodules.then(|| raw("recursive")));
    let checkout = checkout.with("fetch-depth", ci.history.then(|| raw(0)));
    let mut steps: Vec<Yaml> = ci.blocking_labels.iter().map(|label| refuse_label(label)).collect();
    steps.push(map([("uses", raw("actions/checkout@v6")), ("with", checkout)]));
    steps.extend(install_packages(packages));
    steps.extend(install_tool(common, &own.runs_on));
    let choice = common
        .manifest
        .map(|name| format!("--manifest={name}"))
        .into_iter()
        .chain([format!("--preset={}", variant.name)]);
    let choice = shell_join(choice.chain(["--locked".into()]));
    steps.extend(own.cache.then(|| restore_store(&choice)).into_iter().flatten());
    steps.push(build(common, &choice));
    steps.extend(own.cache.then(save_store).into_iter().flatten());
    steps.push(upload(
        &format!("reports-{id}{}", round("-")),
        raw("${{ runner.temp }}/xtask-reports"),
    ));
    if !own.artifacts.is_empty() {
        let paths = inert(&artifacts::patterns(common, variant)?.join("\n"));
        steps.push(upload(&format!("files-{id}{}", round("-")), Yaml::Quoted(paths)));
    }

    Ok(map([("name", Yaml::Quoted(inert(&variant.name) + &round(" #")))])
        .with("if", guard.as_deref().map(expression))
        .with("runs-on", runner)
        .with("timeout-minutes", limit.map(|limit| raw(whole_minutes(limit))))
        .with(
            "strategy",
            rounds.map(|rounds| {
                map([("fail-fast", raw(false)), ("matrix", map([("round", raw(rounds))]))])
            }),
        )
        .with("steps", Yaml::List(steps)))
}

fn script(name: &str, lines: &str) -> Yaml {
    map([("name", raw(name)), ("run", Yaml::Script(inert(lines)))])
}

/// Each job fails by itself, since one that is skipped counts as passed.
fn refuse_label(label: &str) -> Yaml {
    let complaint = shell_join(["echo", &format!("The label {label} blocks this pull request.")]);
    script("Check the labels", &format!("{complaint}\nexit 1"))
        .with(
            "if",
            expression(&format!(
                "contains(github.event.pull_request.labels.*.name, {})",
                literal(label)
            )),
        )
        .with("working-directory", raw("."))
}

/// A runner that has them all needs no sudo.
fn install_packages(packages: &BTreeMap<&str, String>) -> Option<Yaml> {
    let lines = |(manager, names): (&&str, &String)| {
        let (applies, query, install) = match *manager {
            "brew" => (r#"[ "$RUNNER_OS" = macOS ]"#, "brew list --versions", "brew install"),
            "apt" => (
                "command -v apt-get >/dev/null",
                "dpkg-query --status",
                "sudo apt-get update\n  sudo apt-get install --yes",
            ),
            _ => (
                "command -v dnf >/dev/null",
                "rpm --query --whatprovides",
                "sudo dnf install --assumeyes",
            ),
        };
        format!(
            "if {applies} && ! {query} {names} >/dev/null 2>&1; then\n  {install} {names}\nfi\n"
        )
    };
    (!packages.is_empty())
        .then(|| script("Install packages", &packages.iter().map(lines).collect::<String>()))
}

/// A program that one kind of runner compiled may not run on another.
fn install_tool(common: &Common, runs_on: &[String]) -> [Yaml; 2] {
    let usual = [
        "cargo",
        "install",
        "--locked",
        concat!(env!("CARGO_PKG_NAME"), "@", env!("CARGO_PKG_VERSION")),
    ]
    .map(String::from);
    let words = if common.ci.install.is_empty() { &usual[..] } else { &common.ci.install };
    let command = shell_join(words.iter().map(|word| word.replace(common.root.as_str(), ".")));
    let key = format!(
        "xtask-tool-${{{{ runner.os }}}}-${{{{ runner.arch }}}}-{}",
        Digest::of_parts(runs_on.iter().chain([&command])).short()
    );
    let cache = map([("path", raw("${{ runner.temp }}/xtask-tool")), ("key", raw(key))]);
    let lines = format!(
        "export CARGO_INSTALL_ROOT=$RUNNER_TEMP/xtask-tool\n{command}\necho \"$CARGO_INSTALL_ROOT/bin\" >>\"$GITHUB_PATH\""
    );
    [map([("uses", raw("actions/cache@v5")), ("with", cache)]), script("Install xtask", &lines)]
}

fn restore_store(choice: &str) -> [Yaml; 2] {
    let lines = format!(
        "export XTASK_CACHE_DIR=$RUNNER_TEMP/xtask-store\nmkdir -p \"$XTASK_CACHE_DIR\"\n\
         echo \"XTASK_CACHE_DIR=$XTASK_CACHE_DIR\" >>\"$GITHUB_ENV\"\nkey=$(xtask cache key {choice})\n\
         echo \"key=xtask-store-$RUNNER_OS-$RUNNER_ARCH-$key\" >>\"$GITHUB_OUTPUT\""
    );
    // Failing this variant's own, the newest of any may hold some of its dependencies.
    let fallbacks = Yaml::Script(
        "${{ steps.wanted.outputs.key }}\nxtask-store-${{ runner.os }}-${{ runner.arch }}-".into(),
    );
    let inputs = store("${{ steps.wanted.outputs.key }}").with("restore-keys", fallbacks);
    [
        script("Name the store", &lines).with("id", raw("wanted")),
        map([("uses", raw("actions/cache/restore@v5")), ("id", raw("restored")), ("with", inputs)]),
    ]
}

fn store(key: &str) -> Yaml {
    map([("path", raw("${{ runner.temp }}/xtask-store")), ("key", raw(key))])
}

/// A saved cache can't change, yet a new runner image can make an entry stale under the same key.
/// So the name ends in a sum of what the store holds.
fn save_store() -> [Yaml; 2] {
    let lines = "xtask cache gc --max-age 1d\n\
                 sum=$(find \"$XTASK_CACHE_DIR\" -path '*/v1/records/*.json' -exec cksum {} + | sort | cksum)\n\
                 echo \"key=$WANTED-${sum%% *}\" >>\"$GITHUB_OUTPUT\"";
    let trim = script("Trim the store", lines)
        .with("id", raw("held"))
        .with("if", expression("!cancelled() && steps.wanted.outcome == 'success'"))
        .with("env", map([("WANTED", raw("${{ steps.wanted.outputs.key }}"))]));
    let is_new = "!cancelled() && steps.held.outcome == 'success' && steps.held.outputs.key != steps.restored.outputs.cache-matched-key";
    [
        trim,
        map([
            ("uses", raw("actions/cache/save@v5")),
            ("if", expression(is_new)),
            ("with", store("${{ steps.held.outputs.key }}")),
        ]),
    ]
}

fn build(common: &Common, choice: &str) -> Yaml {
    let ci = common.ci;
    // Forks and bots get no secrets.
    let lacks_remote = if ci.secrets.iter().any(|name| name == "XTASK_REMOTE") {
        r#" || [ -z "$XTASK_REMOTE" ]"#
    } else {
        ""
    };
    let (decide, push) = match ci.push {
        true => (
            format!("[ \"$GITHUB_EVENT_NAME\" = pull_request ]{lacks_remote} || push=yes\n"),
            " ${push:+--push}",
        ),
        false => (String::new(), ""),
    };
    let lines = format!(
        "reports=$RUNNER_TEMP/xtask-reports\n{decide}xtask build {choice} --keep-going --require-tests{push} \\\n  \
         --report \"$reports/report.json\" --junit \"$reports/junit.xml\" --html \"$reports/report.html\""
    );
    let secrets = ci
        .secrets
        .iter()
        .fold(map([]), |env, name| env.with(name, expression(&format!("secrets.{name}"))));
    script("Build and test", &lines).with("env", secrets.unless_empty())
}

fn upload(name: &str, path: Yaml) -> Yaml {
    let inputs = map([
        ("name", raw(name)),
        ("path", path),
        ("if-no-files-found", raw("ignore")),
        ("overwrite", raw(true)),
    ]);
    map([("uses", raw("actions/upload-artifact@v6")), ("if", raw("always()")), ("with", inputs)])
}
