//! A source that offers a dependency's installed targets, in place of one that would build them.

use crate::{
    driver::{cmake, fetch_content::Request},
    files,
    model::{
        Error, Result,
        cmake_syntax::{self, quote},
    },
};
use camino::{Utf8Path, Utf8PathBuf};

/// The targets of a subfolder are known everywhere, but imported ones only if they are made so.
const PUBLISH_TARGETS: &str = "get_directory_property(targets IMPORTED_TARGETS)
foreach(target IN LISTS targets)
  set_property(TARGET ${target} PROPERTY IMPORTED_GLOBAL TRUE)
endforeach()
";

pub fn write(folder: &Utf8Path, request: &Request, prefix: &Utf8Path) -> Result<()> {
    let mut packages: Vec<Utf8PathBuf> = files::walk(prefix, |_| true).collect();
    packages.retain(|file| cmake::config_package(file).is_some());
    packages.sort();
    if packages.is_empty() {
        let name = &request.name;
        let message =
            format!("the dependency that stands in for `{name}` installs no CMake package");
        return Err(Error::input(message).help("turn on its option for installing, if it has one"));
    }

    // `find_package` might be led back here, by FetchContent's own redirection.
    let mut text = String::from("cmake_policy(VERSION 3.22)\n");
    for file in &packages {
        let stem = file.file_stem().unwrap_or_default();
        let name = stem.trim_end_matches("Config").trim_end_matches("-config");
        text += &format!("set(CMAKE_FIND_PACKAGE_NAME {})\n", quote(name));
        text += &format!("include({})\n", quote(file.as_str()));
    }
    text += PUBLISH_TARGETS;
    for file in packages.iter().flat_map(|file| files::children(&file.with_file_name(""))) {
        text += &aliases_for(&file);
    }
    let subdir = Some(request.subdir()).filter(|subdir| files::stays_inside((*subdir).into()));
    let lists = folder.join(subdir.unwrap_or_default()).join("CMakeLists.txt");
    Ok(files::write_atomically(&lists, text)?)
}

/// A project that builds `GTest::gtest` by itself may know it as plain `gtest`.
fn aliases_for(file: &Utf8Path) -> String {
    let mut text = String::new();
    for call in cmake_syntax::calls(&files::read_lossy(file).unwrap_or_default()) {
        if ["add_library", "add_executable"].contains(&call.command.as_str())
            && call.arguments.iter().any(|word| word == "IMPORTED")
            && let Some((_, plain)) = call.arguments[0].rsplit_once("::")
        {
            let (plain, full) = (quote(plain), quote(&call.arguments[0]));
            text += &format!(
                "if({full} IN_LIST targets AND NOT TARGET {plain})\n  \
                 {}({plain} ALIAS {full})\nendif()\n",
                call.command
            );
        }
    }
    text
}
