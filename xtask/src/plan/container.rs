//! A `container`, as the wrapper that starts it.

use super::layout::{Layout, ProjectTree};
use crate::{
    config::{Container, GpuVendor, Mount},
    ecosystem,
    model::{
        ContainerEngine, ContainerSpec, EnvSpec, Environment, Error, Facts, Image, InputValues,
        ProbeLifetime, Result, UserMapping, Wrapper, shell_join,
    },
};
use camino::{Utf8Path, Utf8PathBuf};
use std::collections::BTreeSet;

/// `outside` is the environment in which the engine itself is started.
pub fn find_engine(
    facts: &dyn Facts,
    outside: &Environment,
    container: &Container,
) -> Result<ContainerEngine> {
    let choices = match container.engine {
        Some(engine) => vec![engine],
        None => vec![ContainerEngine::Podman, ContainerEngine::Docker],
    };
    for engine in &choices {
        if facts.program(outside, &engine.to_string()).is_some() {
            return Ok(*engine);
        }
    }
    let names: Vec<String> = choices.iter().map(ContainerEngine::to_string).collect();
    Err(Error::input(format!("the container needs {}, which wasn't found", names.join(" or ")))
        .at(&container.origin)
        .help("install it or load its module, or choose another with `container.engine`")
        .for_lack_of_a_package())
}

fn find_image(
    facts: &dyn Facts,
    outside: &Environment,
    engine: ContainerEngine,
    container: &Container,
) -> Result<Image> {
    facts.image(outside, engine, &container.image)?.ok_or_else(|| {
        let help = match engine {
            ContainerEngine::Apptainer => "paths start at the manifest's directory",
            _ => "`xtask fetch` pulls it, as does a build that isn't offline",
        };
        Error::input(format!("the image {} isn't on this machine", container.image))
            .at(&container.origin)
            .help(help)
    })
}

/// Makes `spec` start the container, which is also to see the `shared` folders. Even on failure the
/// wrapper is as near to right as it can be, so that `plan` can show it.
pub fn put_in_container(
    facts: &dyn Facts,
    layout: Layout,
    spec: &mut EnvSpec,
    container: &Container,
    shared: &[Utf8PathBuf],
) -> Result<()> {
    let outside = facts.enter(&EnvSpec { wrapper: spec.wrapper.clone(), ..EnvSpec::default() })?;
    let (engine, image) = match find_engine(facts, &outside, container) {
        Ok(engine) => (engine, find_image(facts, &outside, engine, container)),
        Err(problem) => (container.engine.unwrap_or(ContainerEngine::Podman), Err(problem)),
    };
    let launch = Launch { layout, engine, container, image: image.as_ref().ok(), shared };

    let mut wrapper = spec.wrapper.take().unwrap_or(Wrapper {
        argv: Vec::new(),
        cwd: layout.root.into(),
        env: Default::default(),
        container: None,
    });
    let mut to_make = vec![launch.home(), layout.store_root.into()];
    to_make.extend_from_slice(shared);
    wrapper.container = Some(ContainerSpec {
        identity: launch.identity(&outside),
        to_make,
        run_verb_at: (engine != ContainerEngine::Apptainer).then_some(wrapper.argv.len() + 1),
    });
    wrapper.argv.extend(launch.argv(facts.user_and_group(), &groups(facts, &outside, container)));
    spec.wrapper = Some(wrapper);

    if container.gpus.is_some() {
        for name in ecosystem::VISIBLE_DEVICES {
            if let Some(devices) = outside.variables.get(name) {
                spec.env.entry(name.into()).or_insert_with(|| Some(devices.clone()));
            }
        }
    }
    image?;
    Ok(())
}

/// `--user` drops the user's other groups, through which they may reach a shared folder or a GPU.
/// The image has other numbers for `render` and `video`, if it has them at all.
fn groups(facts: &dyn Facts, outside: &Environment, container: &Container) -> BTreeSet<u32> {
    let mut script = String::from("id -G");
    if matches!(container.gpus, Some(GpuVendor::Amd | GpuVendor::Intel)) {
        script.push_str("; stat -c %g /dev/kfd /dev/dri/renderD* /dev/dri/card*; true");
    }
    let answer = facts.output(outside, &["sh", "-c", &script], ProbeLifetime::EveryRun);
    let numbers = answer.iter().flat_map(|answer| answer.split_whitespace());
    let mut groups: BTreeSet<u32> = numbers.filter_map(|number| number.parse().ok()).collect();
    groups.remove(&facts.user_and_group().1);
    groups
}

struct Launch<'a> {
    layout: Layout<'a>,
    engine: ContainerEngine,
    container: &'a Container,
    image: Option<&'a Image>,
    shared: &'a [Utf8PathBuf],
}

impl Launch<'_> {
    /// The image's own home may belong to another user, and a compiler cache in it should outlive
    /// one command.
    fn home(&self) -> Utf8PathBuf {
        self.layout.build_root.join(ProjectTree::STATE_FOLDER).join("home")
    }

    fn argv(&self, (user, group): (u32, u32), groups: &BTreeSet<u32>) -> Vec<String> {
        let users = self.image.map(|image| image.users).unwrap_or_default();
        let mut argv = vec![self.engine.to_string()];
        if self.engine == ContainerEngine::Apptainer {
            argv.extend(["exec", "--cleanenv", "--no-eval", "--home"].map(String::from));
            argv.push(self.home().into());
        } else {
            // As process 1, a command would ignore the signal that stops it. An entry point may
            // print a banner.
            argv.extend(["run", "--rm", "--init", "--entrypoint="].map(String::from));
            // A run pulls before it plans. `plan` and `--offline` must not.
            argv.push("--pull=never".into());
            argv.push(format!("--env=HOME={}", self.home()));
            let as_user = format!("--user={user}:{group}");
            match users {
                UserMapping::Unchanged => {
                    argv.push(as_user);
                    argv.extend(groups.iter().map(|group| format!("--group-add={group}")));
                }
                UserMapping::RootIsTheUser => argv.push("--user=0:0".into()),
                UserMapping::OnRequest => argv.extend([as_user, "--userns=keep-id".into()]),
            }
        }
        if let Some(vendor) = self.container.gpus {
            argv.extend(gpu_arguments(self.engine, vendor).iter().map(ToString::to_string));
            let is_rootless = !matches!(users, UserMapping::Unchanged);
            if self.engine == ContainerEngine::Podman && is_rootless && vendor != GpuVendor::Nvidia
            {
                // The devices' groups have no number inside.
                argv.push("--group-add=keep-groups".into());
            }
        }
        for mount in self.mounts() {
            argv.extend(["--mount".into(), mount_argument(&mount)]);
        }
        argv.extend(self.container.args.iter().cloned());
        // It is named by its digest, so that a tag that moves during the run changes nothing.
        argv.push(match self.image {
            Some(image) if self.engine != ContainerEngine::Apptainer => image.digest.clone(),
            _ => self.container.image.clone(),
        });
        argv
    }

    /// Our own folders have the same paths inside, unless the user mounts something else there.
    fn mounts(&self) -> Vec<Mount> {
        let mut folders = vec![self.layout.root, self.layout.build_root, self.layout.store_root];
        folders.extend(self.shared.iter().map(Utf8PathBuf::as_path));
        folders.sort();
        folders.dedup_by(|inner, outer| inner.starts_with(outer));

        let mut mounts = Vec::new();
        for folder in folders {
            if self.container.mounts.iter().all(|mount| mount.inside != folder) {
                let outside = folder.to_owned();
                mounts.push(Mount { inside: outside.clone(), outside, is_read_only: false });
            }
        }
        mounts.extend(self.container.mounts.iter().cloned());
        mounts
    }

    /// Returns all that decides what is inside, with no path of this checkout, for keys.
    fn identity(&self, outside: &Environment) -> String {
        let mut words = Vec::new();
        if let Some(image) = self.image {
            words.push(image.digest.clone());
        }
        words.extend(self.container.args.iter().cloned());
        words.extend(self.container.mounts.iter().map(mount_argument));
        let root = self.layout.root.as_str();
        let mut identity = shell_join(words.iter().map(|word| word.replace(root, "${root}")));

        if self.engine == ContainerEngine::Apptainer {
            for (name, value) in &outside.variables {
                if steers_apptainer(name) {
                    identity.push_str(&format!(" {name}={}", InputValues::variable(name, value)));
                }
            }
        }
        identity
    }
}

/// Apptainer takes more variables, mounts and overlays from its own environment.
fn steers_apptainer(variable: &str) -> bool {
    let rest = variable.strip_prefix("APPTAINER").or_else(|| variable.strip_prefix("SINGULARITY"));
    rest.is_some_and(|rest| {
        ["ENV_", "_BIND", "_MOUNT", "_OVERLAY"].iter().any(|start| rest.starts_with(start))
    })
}

/// All three engines read this argument as one row of CSV.
fn mount_argument(mount: &Mount) -> String {
    let field = |name: &str, path: &Utf8Path| {
        let field = format!("{name}={path}");
        if field.contains([',', '"']) {
            format!("\"{}\"", field.replace('"', "\"\""))
        } else {
            field
        }
    };
    let mode = if mount.is_read_only { ",ro" } else { "" };
    format!("type=bind,{},{}{mode}", field("src", &mount.outside), field("dst", &mount.inside))
}

fn gpu_arguments(engine: ContainerEngine, vendor: GpuVendor) -> &'static [&'static str] {
    match (engine, vendor) {
        (ContainerEngine::Docker, GpuVendor::Nvidia) => &["--gpus=all"],
        (ContainerEngine::Podman, GpuVendor::Nvidia) => &["--device=nvidia.com/gpu=all"],
        (ContainerEngine::Apptainer, GpuVendor::Nvidia) => &["--nv"],
        (ContainerEngine::Apptainer, GpuVendor::Amd) => &["--rocm"],
        // It shares /dev by itself.
        (ContainerEngine::Apptainer, GpuVendor::Intel) => &[],
        (_, GpuVendor::Amd) => &["--device=/dev/kfd", "--device=/dev/dri"],
        (_, GpuVendor::Intel) => &["--device=/dev/dri"],
    }
}
