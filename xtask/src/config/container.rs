//! The `container` table, as types.

use super::{choices::GpuVendor, merge::merge, reader::Reader, view::View, vocabulary::CONTAINER};
use crate::{
    files,
    model::{ContainerEngine, Error, Origin, Result, Word},
};
use camino::{Utf8Path, Utf8PathBuf};

#[derive(Clone, Debug)]
pub struct Container {
    /// `None` leaves the choice between Podman and Docker to the machine.
    pub engine: Option<ContainerEngine>,
    pub image: String,
    pub args: Vec<String>,
    pub mounts: Vec<Mount>,
    pub gpus: Option<GpuVendor>,
    pub origin: Origin,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mount {
    pub outside: Utf8PathBuf,
    pub inside: Utf8PathBuf,
    pub is_read_only: bool,
}

impl Container {
    pub(super) fn of_package(package: Reader) -> Result<Option<Self>> {
        Ok(package.one("container", Self::read)?.flatten())
    }

    /// Tests run in the package's container, with `test.container` merged over it.
    pub(super) fn of_tests(package: Reader) -> Result<Option<Self>> {
        let Some(for_tests) = package.view.get("test.container") else {
            return Self::of_package(package);
        };
        let Some(own) = package.view.get("container") else {
            return Self::read(package.on(for_tests));
        };
        let mut merged = own.node.clone();
        merge(&mut merged, for_tests.node, CONTAINER);
        Self::read(package.on(View::new(&merged, CONTAINER)))
    }

    /// An empty image means no container.
    fn read(reader: Reader) -> Result<Option<Self>> {
        let written_image = reader.one("image", |value| value.with_origin(Reader::text))?;
        let Some((mut image, origin)) = written_image else {
            return Err(Error::input("this container has no image")
                .at(reader.origin())
                .help("add `image = \"...\"`"));
        };
        if image.starts_with('-') {
            return Err(Error::input(format!("`{image}` is not an image"))
                .at(&origin)
                .help("put options in `args`"));
        }
        let is_turned_off = image.is_empty();

        let mut engine = reader.one("engine", Reader::word)?;
        let is_file = image.starts_with(['/', '.', '~']) || image.ends_with(".sif");
        if engine.is_none() && is_file {
            engine = Some(ContainerEngine::Apptainer);
        }
        if engine == Some(ContainerEngine::Apptainer) {
            image =
                apptainer_image(&image, reader.scope.root).map_err(|error| error.at(&origin))?;
        }

        // The other keys are checked even if the container is turned off.
        let container = Self {
            engine,
            image,
            args: reader.many("args", Reader::text)?,
            mounts: reader.distinct("mounts", Mount::read)?,
            gpus: reader.one("gpus", gpu_vendor)?.flatten(),
            origin,
        };
        Ok(if is_turned_off { None } else { Some(container) })
    }
}

fn apptainer_image(image: &str, root: &Utf8Path) -> Result<String> {
    if image.contains("://") {
        let message =
            "an Apptainer image must be a file or directory, whose contents can go into the key";
        return Err(Error::input(message)
            .help(format!("run `apptainer pull image.sif {image}`, and name that file")));
    }
    Ok(files::user_path(root, image).into())
}

fn gpu_vendor(value: Reader) -> Result<Option<GpuVendor>> {
    match value.lowercase()?.as_str() {
        "false" => Ok(None),
        "true" | "all" => Ok(Some(GpuVendor::Nvidia)),
        word => match GpuVendor::from_word(word) {
            Some(vendor) => Ok(Some(vendor)),
            None => Err(Error::unknown("value", word, GpuVendor::WORDS)),
        },
    }
}

impl Mount {
    fn read(value: Reader) -> Result<Self> {
        Ok(Self::parse(&value.text()?, value.scope.root))
    }

    /// A mount is written `FOLDER` or `FOLDER:INSIDE`, and may end in `:ro` or `:rw`.
    fn parse(text: &str, root: &Utf8Path) -> Self {
        let is_read_only = text.ends_with(":ro");
        let folders = text.strip_suffix(":ro").unwrap_or(text.trim_end_matches(":rw"));
        match folders.split_once(":/") {
            Some((outside, inside)) => Self {
                outside: files::user_path(root, outside),
                inside: format!("/{inside}").into(),
                is_read_only,
            },
            None => {
                let folder = files::user_path(root, folders);
                Self { outside: folder.clone(), inside: folder, is_read_only }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lone_folder_is_mounted_at_its_own_path() {
        assert_eq!(
            Mount::parse("data:rw", "/top".into()),
            Mount { outside: "/top/data".into(), inside: "/top/data".into(), is_read_only: false }
        );
    }

    #[test]
    fn a_mount_may_name_its_place_and_be_read_only() {
        assert_eq!(
            Mount::parse("data:/mnt:ro", "/top".into()),
            Mount { outside: "/top/data".into(), inside: "/mnt".into(), is_read_only: true }
        );
    }
}
