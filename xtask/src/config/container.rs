//! The `container` table, as types.

use super::{GpuVendor, merge::merge, reader::Reader, vocabulary::CONTAINER};
use crate::{
    files,
    model::{ContainerEngine, Error, Origin, Result, Word},
};
use camino::Utf8PathBuf;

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
    /// The package's container, and that of its tests.
    pub(super) fn read_both(reader: Reader) -> Result<(Option<Self>, Option<Self>)> {
        let (own, for_tests) = (reader.node.get("container"), reader.node.find("test.container"));
        let mut merged = own.or(for_tests).cloned();
        if let (Some(merged), Some(_), Some(upper)) = (&mut merged, own, for_tests) {
            merge(merged, upper, CONTAINER);
        }
        let read = |node: Option<&_>| node.map_or(Ok(None), |node| Self::read(reader.on(node)));
        Ok((read(own)?, read(merged.as_ref())?))
    }

    fn read(reader: Reader) -> Result<Option<Self>> {
        let Some((image, origin)) =
            reader.one("image", |value| Ok((value.text()?, value.node.origin.clone())))?
        else {
            return Err(Error::input("this container has no image")
                .at(&reader.node.origin)
                .help("add `image = \"...\"`"));
        };
        if image.starts_with('-') {
            return Err(Error::input(format!("`{image}` is not an image"))
                .at(&origin)
                .help("put options in `args`"));
        }
        let is_file = image.starts_with(['/', '.', '~']) || image.ends_with(".sif");
        let engine =
            reader.one("engine", Reader::word)?.or(is_file.then_some(ContainerEngine::Apptainer));
        if engine == Some(ContainerEngine::Apptainer) && image.contains("://") {
            let error = Error::input(
                "an Apptainer image must be a file or folder, whose contents can go into the key",
            );
            return Err(error
                .at(&origin)
                .help(format!("run `apptainer pull image.sif {image}`, and name that file")));
        }
        let vendor = |value: Reader| match value.text()?.to_lowercase().as_str() {
            "false" => Ok(None),
            "true" | "all" => Ok(Some(GpuVendor::Nvidia)),
            word => GpuVendor::from_word(word)
                .map(Some)
                .ok_or_else(|| Error::unknown("value", word, GpuVendor::WORDS)),
        };
        let is_wanted = !image.is_empty();
        let container = Self {
            image: if engine == Some(ContainerEngine::Apptainer) {
                files::user_path(reader.scope.root, &image).into()
            } else {
                image
            },
            args: reader.many("args", Reader::text)?,
            mounts: reader.distinct("mounts", Mount::read)?,
            gpus: reader.one("gpus", vendor)?.flatten(),
            engine,
            origin,
        };
        Ok(is_wanted.then_some(container))
    }
}

impl Mount {
    fn read(value: Reader) -> Result<Self> {
        let text = value.text()?;
        let (folders, is_read_only) = text
            .strip_suffix(":ro")
            .map_or((text.trim_end_matches(":rw"), false), |rest| (rest, true));
        let (outside, inside) = folders
            .split_once(":/")
            .map_or((folders, None), |(outside, inside)| (outside, Some(inside)));
        let outside = files::user_path(value.scope.root, outside);
        Ok(Self {
            inside: inside.map_or_else(|| outside.clone(), |inside| format!("/{inside}").into()),
            outside,
            is_read_only,
        })
    }
}
