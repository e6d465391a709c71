//! The shell code of jobs' steps. It is plain `sh`, and holds nothing that a CI system evaluates.

use super::{
    installation::Installation,
    pipeline::{
        COMPILER_CACHE_FOLDER, HANDED_OVER_FOLDER, REPORTS_FOLDER, STORE_FOLDER, Step, TOOL_FOLDER,
    },
    system::CiSystem,
    workflow::Workflow,
};
use crate::model::{Reuse, shell_join, shell_quote};

/// What was not used for a day is another variant's, or out of date.
pub const TRIM_STORE: &str = "xtask cache gc --max-age 1d";

#[derive(Clone, Copy)]
pub enum Invocation {
    BuildAndTest,
    Build,
    Test,
}

/// Hosted runners come with these programs, and a compiler's image often doesn't. The checkout
/// belongs to another user than the container's, which git refuses unless it is told otherwise.
pub fn prepare_image(system: CiSystem) -> String {
    let top = system.top();
    format!(
        r#"missing=$(for it in cmake curl git make; do command -v $it >/dev/null || echo $it; done)
sudo=$([ "$(id -u)" = 0 ] || echo sudo)
if [ -n "$missing" ] && command -v apt-get >/dev/null; then
  $sudo apt-get update
  echo "$missing" | $sudo env DEBIAN_FRONTEND=noninteractive xargs apt-get install --yes
elif [ -n "$missing" ]; then
  echo "$missing" | $sudo xargs dnf install --assumeyes
fi
git config --global --add safe.directory "{top}""#
    )
}

pub fn install_xtask(workflow: &Workflow) -> String {
    let temp = workflow.system.temp();
    let add_to_path = workflow.system.add_to_path(&format!("{temp}/{TOOL_FOLDER}/bin"));
    match &workflow.installation {
        Installation::Command(command) => {
            format!("export CARGO_INSTALL_ROOT=\"{temp}/{TOOL_FOLDER}\"\n{command}\n{add_to_path}")
        }
        Installation::Download(url) => format!(
            r#"release={}
curl -fsSL --retry 3 --output "{temp}/install.sh" "$release/install.sh"
sh "{temp}/install.sh" "$release" "{temp}/{TOOL_FOLDER}/bin"
{add_to_path}"#,
            shell_quote(url)
        ),
        Installation::Unknown => "if ! command -v xtask; then\n  \
             echo 'error: xtask is missing; set ci.install in the manifest' >&2\n  exit 1\nfi"
            .into(),
    }
}

pub fn place_store(system: CiSystem, has_compiler_cache: bool) -> Step {
    let temp = system.temp();
    let mut script = system.export("XTASK_CACHE_DIR", &format!("{temp}/{STORE_FOLDER}"));
    script += "mkdir -p \"$XTASK_CACHE_DIR\"\n";
    if has_compiler_cache {
        let folder = format!("{temp}/{COMPILER_CACHE_FOLDER}");
        script += &system.export("CCACHE_DIR", &format!("{folder}/ccache"));
        script += &system.export("SCCACHE_DIR", &format!("{folder}/sccache"));
        // By default each would grow to half or all of the room that GitHub gives a repository.
        script += &system.export("CCACHE_MAXSIZE", "1G");
        script += &system.export("SCCACHE_CACHE_SIZE", "1G");
    }
    Step::Run { title: "Place the store", script }
}

/// Returns the arguments by which xtask chooses the job's variant.
pub fn selection(workflow: &Workflow) -> String {
    let variant = r#"--preset="$XTASK_PRESET" --locked"#;
    match workflow.checkout.manifest {
        Some(name) => format!("{} {variant}", shell_quote(&format!("--manifest={name}"))),
        None => variant.into(),
    }
}

pub fn run_xtask(workflow: &Workflow, invocation: Invocation, reuse: Option<Reuse>) -> Step {
    let (title, command) = match invocation {
        Invocation::BuildAndTest => ("Build and test", "build --require-tests"),
        Invocation::Build => ("Build", "build --until install"),
        Invocation::Test => ("Test", r#"test --no-build --shard="$XTASK_CI_SHARD""#),
    };
    let mut script = format!("reports=\"{}/{REPORTS_FOLDER}\"\n", workflow.system.temp());
    let mut arguments = selection(workflow) + " --keep-going";
    if let Some(reuse) = reuse {
        arguments += &format!(" --reuse={reuse}");
    }
    if workflow.settings.push {
        script += &decide_whether_to_push(workflow);
        arguments += " ${push:+--push}";
    }
    script += &format!(
        r#"xtask {command} {arguments} \
  --report "$reports/report.json" --junit "$reports/junit.xml" --html "$reports/report.html""#
    );
    Step::RunXtask { title, script }
}

/// Returns a line that sets `push`, unless this is a pull request or there is no remote.
fn decide_whether_to_push(workflow: &Workflow) -> String {
    let mut reasons_not_to = vec![workflow.system.is_pull_request()];
    // Forks and bots get no secrets.
    if workflow.settings.secrets.iter().any(|name| name == "XTASK_REMOTE") {
        reasons_not_to.push(r#"[ -z "$XTASK_REMOTE" ]"#);
    }
    format!("{} || push=yes\n", reasons_not_to.join(" || "))
}

/// The whole checkout goes along, since a build may write into its sources. It goes as a tar file,
/// since an artifact keeps neither links nor modes.
pub fn pack_build(system: CiSystem) -> String {
    let temp = system.temp();
    let top = system.top();
    format!(
        r#"build="{temp}/{HANDED_OVER_FOLDER}"
mkdir -p "$build"
echo "{top} and $XTASK_CACHE_DIR" >"$build/paths"
tar -czf "$build/checkout.tgz" --exclude=./.git --exclude='*/.xtask/ci' -C "{top}" .
tar -czf "$build/store.tgz" --exclude=./v1/reuse-1 -C "$XTASK_CACHE_DIR" ."#
    )
}

/// CMake writes absolute paths into its files, so a build works only where it was made.
pub fn unpack_build(system: CiSystem) -> String {
    let temp = system.temp();
    let top = system.top();
    format!(
        r#"build="{temp}/{HANDED_OVER_FOLDER}"
paths=$(cat "$build/paths")
if [ "$paths" != "{top} and $XTASK_CACHE_DIR" ]; then
  echo "error: the build was made in $paths, but this runner has {top} and $XTASK_CACHE_DIR" >&2
  echo "help: set ci.container, or give both runners the same work directory" >&2
  exit 1
fi
tar -xzf "$build/checkout.tgz" --no-same-owner -C "{top}"
tar -xzf "$build/store.tgz" --no-same-owner -C "$XTASK_CACHE_DIR""#
    )
}

pub fn refuse_label(label: &str) -> String {
    let complaint = shell_join(["echo", &format!("The label {label} blocks this pull request.")]);
    format!("{complaint}\nexit 1")
}
