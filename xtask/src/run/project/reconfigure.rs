//! Configuring a project as if for the first time, without losing the objects that are still good.

use super::{Project, state::Listing};
use crate::{
    driver::cmake,
    files::{self, Stamp},
    model::Error,
    plan::Action,
    run::{Attempt, dependency, job::Job, outside, verify},
};
use camino::{Utf8Path, Utf8PathBuf};
use std::{
    collections::{BTreeMap, BTreeSet},
    time::SystemTime,
};

const SOURCE_EXTENSIONS: [&str; 17] =
    ["c", "cc", "cpp", "cxx", "c++", "cu", "hip", "h", "hh", "hpp", "hxx", "cuh", "f", "f90", "s", "cmake", "in"];

pub fn configure(project: &mut Project, job: &mut Job, action: &Action) -> Attempt {
    let request = job.unit.recipe.cmake.as_ref().ok_or_else(|| Error::failed("a project isn't built by CMake"))?;
    let (run, folders, state, hashes) =
        (job.shared.run, &project.tree.folders, &mut project.state, &mut project.hashes);
    state.inputs = project.inputs.clone();
    state.install_stamp = None;
    state.cmake_inputs.refresh(run.root, hashes);
    state.found.refresh(run.root, hashes);
    verify::check_source(job)?;

    // A header that only the old options generate must go. One that comes back the same gets its mtime back.
    let mut former = BTreeMap::new();
    for file in state.generated.drain(..) {
        former.extend(hashes.digest(&file).ok().zip(files::modified(&file)).map(|known| (file.clone(), known)));
        files::remove(&file)?;
    }
    cmake::forget_configuration(&folders.build)?;
    let before: BTreeMap<_, _> = own_files(&folders.build).map(|file| (file.clone(), Stamp::of_path(&file))).collect();
    let started = SystemTime::now();
    let result = verify::configure(job, action, request);
    state.generated =
        own_files(&folders.build).filter(|file| before.get(file) != Some(&Stamp::of_path(file))).collect();
    let configured = result?;
    for (file, (digest, modified)) in former.iter().filter(|(file, _)| !is_build_tools(file)) {
        if hashes.digest(file).is_ok_and(|now| now == *digest) {
            let _ = files::set_modified(file, *modified);
        }
    }

    let model = &configured.model;
    let artifacts: BTreeSet<Utf8PathBuf> = model.targets.iter().flat_map(|target| target.artifacts.clone()).collect();
    // A test could go on running the program of a target that no longer exists.
    state.artifacts.difference(&artifacts).try_for_each(|dead| files::remove(dead))?;
    state.artifacts = artifacts;
    let is_foreign = |path: &Utf8PathBuf| outside::is_foreign(job, path);
    let inputs: Vec<_> =
        model.inputs.iter().map(|path| crate::driver::depfiles::tidy(path)).filter(is_foreign).collect();
    state.listing = listing(&folders.source, &inputs);
    state.cmake_inputs.replace_files(inputs, run.root, started, hashes);
    let found = outside::found_by_cmake(&configured)
        .into_iter()
        .filter(|path| is_foreign(path) && !state.artifacts.contains(path));
    state.found.replace_files(found, run.root, started, hashes);
    state.found.env = outside::package_variables(job, &configured);
    state.found.cpu = outside::is_tuned_for_this_cpu(&configured).then(|| dependency::native_cpu(run, job.unit));
    state.install_sources.clone_from(&model.install_sources);
    (state.unused_options, state.overruled) = (configured.unused_options, configured.overruled);
    state.is_configured = true;
    Ok(())
}

/// Not CMake's own bookkeeping, nor what FetchContent downloads, which it wouldn't fetch again.
fn own_files(build: &Utf8Path) -> impl Iterator<Item = Utf8PathBuf> {
    let is_fetched = |name: &str| name == "_deps" || name.ends_with("-subbuild");
    let enter = move |folder: &Utf8Path| {
        folder.file_name().is_some_and(|name| !matches!(name, "CMakeFiles" | ".cmake") && !is_fetched(name))
    };
    files::walk(build, enter).filter(|file| file.file_name().is_some_and(|name| !name.starts_with(".ninja_")))
}

/// With an old mtime, these would make the build tool run CMake once more.
fn is_build_tools(file: &Utf8Path) -> bool {
    file.extension() == Some("ninja")
        || matches!(
            file.file_name(),
            Some("Makefile" | "CMakeCache.txt" | "cmake_install.cmake" | "CTestTestfile.cmake")
        )
}

/// CMake doesn't notice a file that comes to match a glob.
fn listing(source: &Utf8Path, inputs: &[Utf8PathBuf]) -> Option<Listing> {
    let globs = regex_lite::Regex::new(r"(?i)\b(file\s*\(\s*GLOB|aux_source_directory)[^)]*").ok()?;
    let endings = regex_lite::Regex::new(r"\*\w*\.(\w+)").ok()?;
    let texts: Vec<String> =
        inputs.iter().filter(|file| file.starts_with(source)).filter_map(|file| files::read_lossy(file).ok()).collect();
    let calls: Vec<&str> = texts.iter().flat_map(|text| globs.find_iter(text)).map(|call| call.as_str()).collect();
    let named = calls.iter().flat_map(|call| endings.captures_iter(call)).map(|found| found[1].to_lowercase());
    let extensions = named.chain(SOURCE_EXTENSIONS.map(String::from)).collect();
    (!calls.is_empty()).then(|| Listing { files: list_sources(source, &extensions), extensions })
}

pub fn list_sources(source: &Utf8Path, extensions: &BTreeSet<String>) -> BTreeSet<Utf8PathBuf> {
    let is_listed = |file: &Utf8PathBuf| {
        file.ends_with("CMakeLists.txt")
            || file.extension().is_some_and(|ending| extensions.contains(&ending.to_lowercase()))
    };
    let found = files::walk(source, files::is_source_folder).filter(is_listed);
    found.filter_map(|file| file.strip_prefix(source).ok().map(Utf8Path::to_owned)).collect()
}
