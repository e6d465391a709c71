//! `ci.artifacts`, as the patterns that a job uploads.

use super::workflow::Checkout;
use crate::{
    config::Variant,
    files,
    model::{Error, Result, Role, Slot, Template},
    plan::ProjectTree,
};
use camino::{Utf8Path, Utf8PathBuf};

/// Gives the patterns, each of which starts at the top of the repository.
pub fn patterns(checkout: &Checkout, variant: &Variant) -> Result<Vec<String>> {
    let mut patterns = Vec::new();
    for (template, origin) in &variant.ci.artifacts {
        let bound = bind(template, checkout.root, variant).map_err(|error| error.at(origin))?;
        patterns.push(match bound.strip_prefix('!') {
            Some(excluded) => format!("!{}", path_in_repository(checkout, excluded)),
            None => path_in_repository(checkout, &bound).into_string(),
        });
    }
    Ok(patterns)
}

fn bind(template: &Template, root: &Utf8Path, variant: &Variant) -> Result<String> {
    let locate = |slot: &Slot| project_folder(root, variant, slot);
    if let Some(slot) = template.slots().find(|slot| locate(slot).is_none()) {
        let message = format!("`{slot}` is not a directory of a project of `{}`", variant.name);
        return Err(Error::input(message).help(
            "name a project that the variant builds; a step can copy other files into its \
             `${build}`",
        ));
    }
    Ok(template.bind(&|slot| locate(slot).unwrap_or_default().into()))
}

fn path_in_repository(checkout: &Checkout, path: &str) -> Utf8PathBuf {
    let path = Utf8Path::new(path);
    let relative = path.strip_prefix(checkout.root).unwrap_or(path);
    files::normalize(&checkout.folder.join(relative))
}

/// A slot that names no project stands for the folder that holds those of all projects.
fn project_folder(root: &Utf8Path, variant: &Variant, slot: &Slot) -> Option<Utf8PathBuf> {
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
