//! What a container image really is, whatever it is called.

use super::Host;
use crate::{
    files::Inventory,
    model::{Cancel, ContainerEngine, Digest, Environment, Error, Image, Result, UserMapping},
    process,
};
use camino::Utf8Path;

pub fn inspect(
    host: &Host,
    environment: &Environment,
    engine: ContainerEngine,
    name: &str,
) -> Result<Option<Image>> {
    if engine == ContainerEngine::Apptainer {
        let (path, mut hashes) = (
            Utf8Path::new(name),
            host.store.hashes(&format!("image-{}", Digest::of(name).short())),
        );
        let digest = match path.metadata() {
            Ok(metadata) if metadata.is_dir() => {
                Inventory::of_readable(path, &mut hashes, &host.cancel)?.digest()
            }
            Ok(_) => hashes.digest(path)?,
            Err(_) => return Ok(None),
        };
        return Ok(Some(Image { digest: digest.to_string(), users: UserMapping::Unchanged }));
    }
    let found = host.output_of(
        environment,
        &[engine.to_string().as_str(), "image", "inspect", "--format", "{{.Id}}", name],
    );
    let is_known = found.is_some()
        && engine == ContainerEngine::Podman
        && rustix::process::geteuid().is_root();
    let users = if is_known {
        UserMapping::Unchanged
    } else {
        user_mapping(environment, engine, &host.cancel)?
    };
    Ok(found.map(|id| Image { digest: id.trim().trim_start_matches("sha256:").into(), users }))
}

/// It also tells an engine that doesn't work from one that lacks the image.
fn user_mapping(
    environment: &Environment,
    engine: ContainerEngine,
    cancel: &Cancel,
) -> Result<UserMapping> {
    let format = if engine == ContainerEngine::Docker {
        "{{.SecurityOptions}}"
    } else {
        "{{len .Host.IDMappings.UIDMap}}"
    };
    let answer = process::capture(
        &environment.command([engine.to_string().as_str(), "info", "--format", format]),
        cancel,
    )?;
    let answer = answer.or_fail(format!("`{engine} info`")).map_err(|error| {
        Error::input(error.message).help(
            "start the engine and get access to it, or choose another with `container.engine`",
        )
    })?;
    Ok(match answer.trim().parse::<usize>() {
        Ok(1) => UserMapping::RootIsTheUser,
        Ok(2..) => UserMapping::OnRequest,
        _ if answer.contains("rootless") => UserMapping::RootIsTheUser,
        _ => UserMapping::Unchanged,
    })
}

pub fn pull(
    environment: &Environment,
    engine: ContainerEngine,
    name: &str,
    cancel: &Cancel,
) -> Result<()> {
    let command = environment.command([&engine.to_string(), "pull", "--quiet", name]);
    let answer =
        process::capture_while(&command, cancel, &mut || true)?.or_fail(format!("pulling {name}"));
    answer.map(drop).map_err(|error| {
        Error::input(error.message).help("check `container.image`, and log in to its registry")
    })
}
