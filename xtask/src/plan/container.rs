//! A `container`, as the wrapper that starts it.

use super::{Planner, ProjectTree};
use crate::{
    config::{Container, GpuVendor, Mount},
    ecosystem,
    model::{
        ContainerEngine, ContainerSpec, EnvSpec, Environment, Error, Image, InputValues, Result,
        UserMapping, Wrapper, shell_join,
    },
};
use camino::{Utf8Path, Utf8PathBuf};

impl Planner<'_> {
    /// `outside` is where the engine itself is started.
    pub fn engine(&self, outside: &Environment, container: &Container) -> Result<ContainerEngine> {
        let choices = container
            .engine
            .map_or(vec![ContainerEngine::Podman, ContainerEngine::Docker], |engine| vec![engine]);
        choices
            .iter()
            .copied()
            .find(|engine| self.facts.program(outside, &engine.to_string()).is_some())
            .ok_or_else(|| {
                let names =
                    choices.iter().map(ContainerEngine::to_string).collect::<Vec<_>>().join(" or ");
                Error::input(format!("the container needs {names}, which wasn't found"))
                    .at(&container.origin)
                    .help(
                        "install it or load its module, or choose another with `container.engine`",
                    )
                    .for_lack_of_a_package()
            })
    }

    /// Puts the site inside the container. If that fails, its wrapper is still as near to right as
    /// it can be.
    pub(super) fn add_container(
        &self,
        spec: &mut EnvSpec,
        container: &Container,
        folders: &[Utf8PathBuf],
    ) -> Result<()> {
        let outside =
            self.facts.enter(&EnvSpec { wrapper: spec.wrapper.clone(), ..EnvSpec::default() })?;
        let engine = self.engine(&outside, container);
        let image = engine.clone().and_then(|engine| {
            self.facts.image(&outside, engine, &container.image)?.ok_or_else(|| {
                let help = match engine {
                    ContainerEngine::Apptainer => "paths start at the manifest's folder",
                    _ => "`xtask fetch` pulls it, as does a build that isn't offline",
                };
                Error::input(format!("the image {} isn't on this machine", container.image))
                    .at(&container.origin)
                    .help(help)
            })
        });
        let engine = engine.ok().or(container.engine).unwrap_or(ContainerEngine::Podman);
        let (argv, container_spec) =
            self.command_line(engine, container, image.as_ref().ok(), folders);
        let mut wrapper = spec.wrapper.take().unwrap_or(Wrapper {
            argv: Vec::new(),
            cwd: self.root.into(),
            env: Default::default(),
            container: None,
        });
        let run_verb_at = (engine != ContainerEngine::Apptainer).then_some(wrapper.argv.len() + 1);
        let is_steering = |name: &str| {
            let rest = ["APPTAINER", "SINGULARITY"]
                .iter()
                .find_map(|start| name.strip_prefix(start))
                .unwrap_or_default();
            ["ENV_", "_BIND", "_MOUNT", "_OVERLAY"]
                .iter()
                .any(|start| engine == ContainerEngine::Apptainer && rest.starts_with(start))
        };
        let steering = outside.variables.iter().filter(|(name, _)| is_steering(name));
        let identity = steering.fold(container_spec.identity, |words, (name, value)| {
            format!("{words} {name}={}", InputValues::variable(name, value))
        });
        wrapper.argv.extend(argv);
        spec.wrapper = Some(Wrapper {
            container: Some(ContainerSpec { identity, run_verb_at, ..container_spec }),
            ..wrapper
        });
        for name in ecosystem::VISIBLE_DEVICES.into_iter().filter(|_| container.gpus.is_some()) {
            if let Some(devices) = outside.variables.get(name) {
                spec.env.entry(name.into()).or_insert_with(|| Some(devices.clone()));
            }
        }
        image.map(drop)
    }

    fn command_line(
        &self,
        engine: ContainerEngine,
        container: &Container,
        image: Option<&Image>,
        folders: &[Utf8PathBuf],
    ) -> (Vec<String>, ContainerSpec) {
        // The image's own may belong to another user, and a compiler cache should outlive one
        // command.
        let home = self.build_root.join(ProjectTree::STATE_FOLDER).join("home");
        let (user, group) = self.facts.user_and_group();
        let mut argv: Vec<String> = vec![engine.to_string()];
        let mut add = |words: &[&str]| argv.extend(words.iter().map(ToString::to_string));
        if engine == ContainerEngine::Apptainer {
            add(&["exec", "--cleanenv", "--no-eval", "--home", home.as_str()]);
        } else {
            // As process 1, a command would ignore the signal that stops it. An entry point may
            // print a banner.
            add(&["run", "--rm", "--init", "--entrypoint=", &format!("--env=HOME={home}")]);
            let as_user = format!("--user={user}:{group}");
            match image.map(|image| image.users).unwrap_or_default() {
                UserMapping::Unchanged => add(&[&as_user]),
                UserMapping::RootIsTheUser => add(&["--user=0:0"]),
                UserMapping::OnRequest => add(&[&as_user, "--userns=keep-id"]),
            }
        }
        add(container.gpus.map_or(&[], |vendor| gpu_arguments(engine, vendor)));

        let mut needed: Vec<&Utf8Path> = [self.root, self.build_root, self.store_root].into();
        needed.extend(folders.iter().map(Utf8PathBuf::as_path));
        needed.sort();
        needed.dedup_by(|inner, outer| inner.starts_with(outer));
        let ours = needed
            .iter()
            .filter(|folder| container.mounts.iter().all(|mount| mount.inside != **folder));
        let ours = ours.map(|folder| Mount {
            outside: folder.into(),
            inside: folder.into(),
            is_read_only: false,
        });
        let mounts: Vec<Mount> = ours.chain(container.mounts.iter().cloned()).collect();
        argv.extend(mounts.iter().flat_map(|mount| ["--mount".into(), mount_argument(mount)]));
        argv.extend(container.args.iter().cloned());
        // By digest, so that a tag that moves during the run changes nothing.
        argv.push(
            image
                .filter(|_| engine != ContainerEngine::Apptainer)
                .map_or(&container.image, |image| &image.digest)
                .clone(),
        );

        let chosen =
            container.args.iter().cloned().chain(container.mounts.iter().map(mount_argument));
        let words = image.map(|image| image.digest.clone()).into_iter().chain(chosen);
        let container_spec = ContainerSpec {
            identity: shell_join(words.map(|word| word.replace(self.root.as_str(), "${root}"))),
            to_make: [home, self.store_root.into()]
                .into_iter()
                .chain(folders.iter().cloned())
                .collect(),
            run_verb_at: None,
        };
        (argv, container_spec)
    }
}

/// All three engines read it as one row of CSV.
fn mount_argument(mount: &Mount) -> String {
    let field = |name: &str, path: &Utf8Path| match format!("{name}={path}") {
        field if field.contains([',', '"']) => format!("\"{}\"", field.replace('"', "\"\"")),
        field => field,
    };
    let mode = if mount.is_read_only { ",ro" } else { "" };
    format!("type=bind,{},{}{mode}", field("src", &mount.outside), field("dst", &mount.inside))
}

fn gpu_arguments(engine: ContainerEngine, vendor: GpuVendor) -> &'static [&'static str] {
    match (engine, vendor) {
        (ContainerEngine::Docker, GpuVendor::Nvidia) => &["--gpus=all"],
        (ContainerEngine::Docker, GpuVendor::Amd) => {
            &["--device=/dev/kfd", "--device=/dev/dri", "--group-add=video"]
        }
        (ContainerEngine::Docker, GpuVendor::Intel) => &["--device=/dev/dri", "--group-add=video"],
        (ContainerEngine::Podman, GpuVendor::Nvidia) => &["--device=nvidia.com/gpu=all"],
        (ContainerEngine::Podman, GpuVendor::Amd) => {
            &["--device=/dev/kfd", "--device=/dev/dri", "--group-add=keep-groups"]
        }
        (ContainerEngine::Podman, GpuVendor::Intel) => {
            &["--device=/dev/dri", "--group-add=keep-groups"]
        }
        (ContainerEngine::Apptainer, GpuVendor::Nvidia) => &["--nv"],
        (ContainerEngine::Apptainer, GpuVendor::Amd) => &["--rocm"],
        // It shares /dev by itself.
        (ContainerEngine::Apptainer, GpuVendor::Intel) => &[],
    }
}
