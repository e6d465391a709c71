//! Corrections to this process's own variables, before anything reads them.

use std::{env, path::PathBuf};

/// `cargo run` puts its own folders on the library path, which would give `cargo xtask` other keys
/// than `xtask`.
#[allow(unsafe_code)]
pub fn remove_cargo_additions() {
    if env::var_os("CARGO_MANIFEST_DIR").is_none() {
        return;
    }
    let Ok(program) = env::current_exe() else { return };
    let Some(own_folder) = program.parent() else { return };
    let is_cargos = |folder: &PathBuf| {
        folder.starts_with(own_folder)
            || folder.join("rustlib").exists()
            || folder.iter().any(|part| part == "rustlib")
    };
    let Some(path) = env::var_os("LD_LIBRARY_PATH") else { return };
    let kept = env::join_paths(env::split_paths(&path).filter(|folder| !is_cargos(folder)))
        .unwrap_or(path);
    // SAFETY: `main` calls this before any other thread exists.
    unsafe {
        if kept.is_empty() {
            env::remove_var("LD_LIBRARY_PATH")
        } else {
            env::set_var("LD_LIBRARY_PATH", kept)
        }
    }
}

/// pipx and uv install the wheel's CMake and Ninja beside xtask, but put only xtask on PATH. Their
/// folder goes last, so that it hides nothing of the user's.
#[allow(unsafe_code)]
pub fn add_bundled_tools() {
    let Ok(program) = env::current_exe() else { return };
    let Some(own_folder) = program.parent() else { return };
    let is_python_environment = own_folder.with_file_name("pyvenv.cfg").exists();
    if !is_python_environment || !own_folder.join("cmake").exists() {
        return;
    }
    let path = env::var_os("PATH").unwrap_or_default();
    let mut folders: Vec<PathBuf> = env::split_paths(&path).collect();
    if !folders.iter().any(|folder| folder == own_folder) {
        folders.push(own_folder.into());
    }
    // SAFETY: `main` calls this before any other thread exists.
    unsafe { env::set_var("PATH", env::join_paths(folders).unwrap_or(path)) }
}
