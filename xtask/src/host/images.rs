//! What a container image really is, whatever it is called.

use super::prober::Prober;
use crate::{
    files::Inventory,
    model::{Cancel, ContainerEngine, Digest, Environment, Error, Image, Result, UserMapping},
    process,
};
use camino::Utf8Path;

pub fn inspect(
    prober: &Prober,
    environment: &Environment,
    engine: ContainerEngine,
    name: &str,
) -> Result<Option<Image>> {
    if engine == ContainerEngine::Apptainer {
        return inspect_on_disk(prober, name);
    }
    let program = engine.to_string();
    let argv = [program.as_str(), "image", "inspect", "--format", "{{.Id}}", name];
    let id = prober.output(environment, &argv);
    let is_rootful_podman =
        engine == ContainerEngine::Podman && rustix::process::geteuid().is_root();
    let users = if id.is_some() && is_rootful_podman {
        UserMapping::Unchanged
    } else {
        user_mapping(environment, engine, &prober.cancel)?
    };
    Ok(id.map(|id| Image { digest: id.trim().trim_start_matches("sha256:").into(), users }))
}

/// An image of Apptainer's is a file or a folder.
fn inspect_on_disk(prober: &Prober, name: &str) -> Result<Option<Image>> {
    let path = Utf8Path::new(name);
    let Ok(metadata) = path.metadata() else { return Ok(None) };
    let mut hashes = prober.store.hashes(&format!("image-{}", Digest::of(name).short()));
    let digest = if metadata.is_dir() {
        Inventory::of_readable(path, &mut hashes, &prober.cancel)?.digest()
    } else {
        hashes.digest(path)?
    };
    Ok(Some(Image { digest: digest.to_string(), users: UserMapping::Unchanged }))
}

/// Asking also tells an engine that doesn't work from one that lacks the image.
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
    let command = environment.command([engine.to_string().as_str(), "info", "--format", format]);
    let help = "start the engine and get access to it, or choose another with `container.engine`";
    let answer = process::capture(&command, cancel)?
        .or_fail(format!("`{engine} info`"))
        .map_err(|error| Error::input(error.message).help(help))?;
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
    let captured = process::capture_while(&command, cancel, &mut || true)?;
    if let Err(error) = captured.or_fail(format!("pulling {name}")) {
        let help = "check `container.image`, and log in to its registry";
        return Err(Error::input(error.message).help(help));
    }
    Ok(())
}
