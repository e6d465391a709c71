//! The steps of a job. Their scripts hold no expression, so they run in any shell that has GitHub's
//! variables.

use super::{
    common::Common,
    yaml::{Yaml, expression, inert, literal, map, raw},
};
use crate::{
    config::CiSettings,
    model::{Digest, shell_join},
};

const THIS_RELEASE: &str = concat!(env!("CARGO_PKG_NAME"), "@", env!("CARGO_PKG_VERSION"));
/// The step `wanted` names the store that the variant needs.
const WANTED_KEY: &str = "${{ steps.wanted.outputs.key }}";

pub fn script(name: &str, lines: &str) -> Yaml {
    map([("name", raw(name)), ("run", Yaml::Script(inert(lines)))])
}

fn action(name: &str) -> Yaml {
    map([("uses", raw(name))])
}

/// Each job fails by itself, since one that is skipped counts as passed.
pub fn refuse_label(label: &str) -> Yaml {
    let complaint = shell_join(["echo", &format!("The label {label} blocks this pull request.")]);
    let has_label =
        format!("contains(github.event.pull_request.labels.*.name, {})", literal(label));
    script("Check the labels", &format!("{complaint}\nexit 1"))
        .with("if", expression(&has_label))
        .with("working-directory", raw("."))
}

pub fn checkout(ci: &CiSettings) -> Yaml {
    let mut inputs = map([("persist-credentials", raw(false))]);
    if ci.submodules {
        inputs.insert("submodules", raw("recursive"));
    }
    if ci.history {
        inputs.insert("fetch-depth", raw(0));
    }
    action("actions/checkout@v6").with("with", inputs)
}

pub fn install_xtask(common: &Common, runs_on: &[String]) -> [Yaml; 2] {
    let command = if common.ci.install.is_empty() {
        shell_join(["cargo", "install", "--locked", THIS_RELEASE])
    } else {
        shell_join(common.ci.install.iter().map(|word| word.replace(common.root.as_str(), ".")))
    };
    // The labels are in the key, as a program that one kind of runner compiled may not run on
    // another.
    let digest = Digest::of_parts(runs_on.iter().chain([&command]));
    let key = format!("xtask-tool-${{{{ runner.os }}}}-${{{{ runner.arch }}}}-{}", digest.short());
    let inputs = map([("path", raw("${{ runner.temp }}/xtask-tool")), ("key", raw(key))]);
    let lines = format!(
        "export CARGO_INSTALL_ROOT=$RUNNER_TEMP/xtask-tool\n\
         {command}\n\
         echo \"$CARGO_INSTALL_ROOT/bin\" >>\"$GITHUB_PATH\""
    );
    [action("actions/cache@v5").with("with", inputs), script("Install xtask", &lines)]
}

pub fn restore_store(selection: &str) -> [Yaml; 2] {
    let lines = format!(
        "export XTASK_CACHE_DIR=$RUNNER_TEMP/xtask-store\n\
         mkdir -p \"$XTASK_CACHE_DIR\"\n\
         echo \"XTASK_CACHE_DIR=$XTASK_CACHE_DIR\" >>\"$GITHUB_ENV\"\n\
         key=$(xtask cache key {selection})\n\
         echo \"key=xtask-store-$RUNNER_OS-$RUNNER_ARCH-$key\" >>\"$GITHUB_OUTPUT\""
    );
    let name = script("Name the store", &lines).with("id", raw("wanted"));
    // If this variant has no store yet, the newest of any other may hold some of its dependencies.
    let any_variant = "xtask-store-${{ runner.os }}-${{ runner.arch }}-";
    let fallbacks = Yaml::Script(format!("{WANTED_KEY}\n{any_variant}"));
    let restore = action("actions/cache/restore@v5")
        .with("id", raw("restored"))
        .with("with", store_inputs(WANTED_KEY).with("restore-keys", fallbacks));
    [name, restore]
}

/// A saved cache can't change, yet a new runner image can make an entry stale under the same key.
/// So the name ends in a sum of what the store holds: its `records`, and those in `reuse-1`.
pub fn save_store() -> [Yaml; 2] {
    let lines = "xtask cache gc --max-age 1d\n\
                 sum=$(find \"$XTASK_CACHE_DIR\" -path '*/v1/re*/*.json' -exec cksum {} + \
                 | sort | cksum)\n\
                 echo \"key=$WANTED-${sum%% *}\" >>\"$GITHUB_OUTPUT\"";
    let trim = script("Trim the store", lines)
        .with("id", raw("held"))
        .with("if", expression("!cancelled() && steps.wanted.outcome == 'success'"))
        .with("env", map([("WANTED", raw(WANTED_KEY))]));
    let has_changed = "!cancelled() && steps.held.outcome == 'success' \
                       && steps.held.outputs.key != steps.restored.outputs.cache-matched-key";
    let save = action("actions/cache/save@v5")
        .with("if", expression(has_changed))
        .with("with", store_inputs("${{ steps.held.outputs.key }}"));
    [trim, save]
}

fn store_inputs(key: &str) -> Yaml {
    map([("path", raw("${{ runner.temp }}/xtask-store")), ("key", raw(key))])
}

pub fn build(ci: &CiSettings, selection: &str) -> Yaml {
    let mut lines = String::from("reports=$RUNNER_TEMP/xtask-reports\n");
    if ci.push {
        lines.push_str(&decide_whether_to_push(ci));
    }
    let push = if ci.push { " ${push:+--push}" } else { "" };
    lines.push_str(&format!(
        "xtask build {selection} --keep-going --require-tests{push} \\\n  \
         --report \"$reports/report.json\" --junit \"$reports/junit.xml\" \
         --html \"$reports/report.html\""
    ));
    let mut secrets = map([]);
    for name in &ci.secrets {
        secrets.insert(name, expression(&format!("secrets.{name}")));
    }
    script("Build and test", &lines).with("env", secrets.unless_empty())
}

/// Gives a line that sets `push`, unless this is a pull request or there is no remote.
fn decide_whether_to_push(ci: &CiSettings) -> String {
    let mut reasons_not_to = vec![r#"[ "$GITHUB_EVENT_NAME" = pull_request ]"#];
    // Forks and bots get no secrets.
    if ci.secrets.iter().any(|name| name == "XTASK_REMOTE") {
        reasons_not_to.push(r#"[ -z "$XTASK_REMOTE" ]"#);
    }
    format!("{} || push=yes\n", reasons_not_to.join(" || "))
}

pub fn upload(name: &str, path: Yaml) -> Yaml {
    let inputs = map([
        ("name", raw(name)),
        ("path", path),
        ("if-no-files-found", raw("ignore")),
        // Otherwise a hidden folder would be skipped, such as `.xtask` with its logs.
        ("include-hidden-files", raw(true)),
        ("overwrite", raw(true)),
    ]);
    action("actions/upload-artifact@v6").with("if", raw("always()")).with("with", inputs)
}
