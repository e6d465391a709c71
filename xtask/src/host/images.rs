//! What a container image really is, whatever it is called.

use super::output_of;
use crate::{
    files::Inventory,
    model::{ContainerEngine, Digest, Environment, Error, Image, Result},
    process,
    store::Store,
};
use camino::Utf8Path;

pub fn inspect(store: &Store, environment: &Environment, engine: ContainerEngine, name: &str) -> Result<Option<Image>> {
    if engine == ContainerEngine::Apptainer {
        let (path, mut hashes) = (Utf8Path::new(name), store.hashes(&format!("image-{}", Digest::of(name).short())));
        let digest = match path.metadata() {
            Ok(metadata) if metadata.is_dir() => Inventory::of(path, &mut hashes)?.digest(),
            Ok(_) => hashes.digest(path)?,
            Err(_) => return Ok(None),
        };
        return Ok(Some(Image { digest: digest.to_string(), is_root_the_user: false }));
    }
    let program = engine.to_string();
    let ask = |arguments: &[&str]| process::capture(&environment.command([&program]).args(arguments));
    let works = |help: &str| {
        let format = if engine == ContainerEngine::Docker { "{{.SecurityOptions}}" } else { "{{.Host.OS}}" };
        let answer = ask(&["info", "--format", format])?.or_fail(format!("`{engine} info`"));
        answer.map_err(|error| Error::input(error.message).help(help))
    };
    let found = output_of(environment, &[program.as_str(), "image", "inspect", "--format", "{{.Id}}", name]);
    let options = match (&found, engine) {
        (Some(_), ContainerEngine::Podman) => String::new(),
        _ => works("start the engine and get access to it, or choose another with `container.engine`")?,
    };
    let digest = |id: String| id.trim().trim_start_matches("sha256:").to_owned();
    Ok(found.map(|id| Image { digest: digest(id), is_root_the_user: options.contains("rootless") }))
}

pub fn pull(environment: &Environment, engine: ContainerEngine, name: &str) -> Result<()> {
    let command = environment.command([&engine.to_string(), "pull", "--quiet", name]);
    let answer = process::capture_while(&command, &mut || true)?.or_fail(format!("pulling {name}"));
    answer
        .map(drop)
        .map_err(|error| Error::input(error.message).help("check `container.image`, and log in to its registry"))
}
