//! From nothing to a build: installing, `init`, CMake's presets, editors and the report.

mod cmake_presets;
mod dist;
mod editors;
mod export_presets;
mod html;
mod init;
mod install;
mod typing;
