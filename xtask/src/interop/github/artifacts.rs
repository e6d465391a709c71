//! `ci.artifacts`, as the patterns that a job uploads.

use super::Common;
use crate::{
    config::Variant,
    files,
    model::{Error, Origin, Result, Role, Slot, Template},
    plan::ProjectTree,
};
use camino::{Utf8Path, Utf8PathBuf};

/// Each starts at the top of the repository.
pub fn patterns(common: &Common, variant: &Variant) -> Result<Vec<String>> {
    let locate = |slot: &Slot| folder(common.root, variant, slot);
    let pattern = |(written, origin): &(Template, Origin)| {
        if let Some(slot) = written.slots().find(|slot| locate(slot).is_none()) {
            let error =
                Error::input(format!("`{slot}` is no folder of a project of `{}`", variant.name))
                    .at(origin);
            return Err(
                error.help("name a project that the variant builds; a step can copy other files into its `${build}`")
            );
        }
        let bound = written.bind(&|slot| locate(slot).unwrap_or_default().into());
        let (sign, path) = bound.strip_prefix('!').map_or(("", bound.as_str()), |path| ("!", path));
        let path = Utf8Path::new(path);
        Ok(format!(
            "{sign}{}",
            files::normalize(&common.folder.join(path.strip_prefix(common.root).unwrap_or(path)))
        ))
    };
    variant.ci.artifacts.iter().map(pattern).collect()
}

/// With no name, the folder that holds those of all projects.
fn folder(root: &Utf8Path, variant: &Variant, slot: &Slot) -> Option<Utf8PathBuf> {
    let Slot::Folder(place, name) = slot else { return None };
    let top = root.join(ProjectTree::BUILD_ROOT).join(&variant.folder);
    let folders = match name {
        None => ProjectTree::around_all(root, &top),
        Some(name) => {
            let project = variant
                .packages
                .iter()
                .find(|package| package.name == *name && package.role == Role::Project)?;
            ProjectTree::new(&top, project).folders
        }
    };
    Some(folders.at(*place).into())
}
