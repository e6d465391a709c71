//! What a container image really is, whatever it is called.

use super::output_of;
use crate::{
    files::Inventory,
    model::{ContainerEngine, Digest, Environment, Error, Image, Result, UserMapping},
    process,
    store::Store,
};
use camino::Utf8Path;

pub fn inspect(
    store: &Store,
    environment: &Environment,
    engine: ContainerEngine,
    name: &str,
) -> Result<Option<Image>> {
    if engine == ContainerEngine::Apptainer {
        let (path, mut hashes) =
            (Utf8Path::new(name), store.hashes(&format!("image-{}", Digest::of(name).short())));
        let digest = match path.metadata() {
            Ok(metadata) if metadata.is_dir() => {
                Inventory::of_readable(path, &mut hashes)?.digest()
            }
            Ok(_) => hashes.digest(path)?,
            Err(_) => return Ok(None),
        };
        return Ok(Some(Image { digest: digest.to_string(), users: UserMapping::Unchanged }));
    }
    let found = output_of(
        environment,
        &[engine.to_string().as_str(), "image", "inspect", "--format", "{{.Id}}", name],
    );
    let is_known = found.is_some()
        && engine == ContainerEngine::Podman
        && rustix::process::geteuid().is_root();
    let users = if is_known { UserMapping::Unchanged } else { user_mapping(environment, engine)? };
    Ok(found.map(|id| Image { digest: id.trim().trim_start_matches("sha256:").into(), users }))
}

/// It also tells an engine that doesn't work from one that lacks the image.
fn user_mapping(environment: &Environment, engine: ContainerEngine) -> Result<UserMapping> {
    let format = if engine == ContainerEngine::Docker {
        "{{.SecurityOptions}}"
    } else {
        "{{len .Host.IDMappings.UIDMap}}"
    };
    let answer = process::capture(&environment.command([
        engine.to_string().as_str(),
        "info",
        "--format",
        format,
    ]))?;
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

pub fn pull(environment: &Environment, engine: ContainerEngine, name: &str) -> Result<()> {
    let command = environment.command([&engine.to_string(), "pull", "--quiet", name]);
    let answer = process::capture_while(&command, &mut || true)?.or_fail(format!("pulling {name}"));
    answer.map(drop).map_err(|error| {
        Error::input(error.message).help("check `container.image`, and log in to its registry")
    })
}
