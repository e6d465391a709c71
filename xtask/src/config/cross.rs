//! Telling whether a toolchain makes programs for another machine.

use crate::{files, model::cmake_syntax};
use camino::Utf8Path;

/// Toolchain files include each other, perhaps in a circle.
const MAX_INCLUDE_DEPTH: usize = 4;

/// CMake itself takes a build for a cross build if its toolchain file names the system.
pub fn file_names_a_system(file: &Utf8Path) -> bool {
    names_a_system(file, MAX_INCLUDE_DEPTH)
}

fn names_a_system(file: &Utf8Path, depth: usize) -> bool {
    let bytes = files::read_at_most(file, files::WRITTEN_FILE_LIMIT).unwrap_or_default();
    let folder = file.parent().unwrap_or(file);
    cmake_syntax::calls(&String::from_utf8_lossy(&bytes)).iter().any(|call| {
        let first = call.arguments.first().map_or("", String::as_str);
        match call.command.as_str() {
            "set" => first == "CMAKE_SYSTEM_NAME",
            "include" if depth > 0 => {
                let included = first.replace("${CMAKE_CURRENT_LIST_DIR}", folder.as_str());
                names_a_system(&folder.join(included), depth - 1)
            }
            _ => false,
        }
    })
}

/// A cross compiler's name starts with its target, as in `aarch64-linux-gnu-gcc`.
pub fn compiler_names_another_processor(command: &str) -> bool {
    const PROCESSORS: [&str; 8] =
        ["x86_64", "i686", "aarch64", "arm", "powerpc", "riscv", "s390", "mips"];
    let name = Utf8Path::new(command).file_name().unwrap_or_default();
    let own = std::env::consts::ARCH;
    let is_own = name.starts_with(own) || (own == "aarch64" && name.starts_with("arm64"));
    name.matches('-').count() >= 2
        && PROCESSORS.iter().any(|processor| name.starts_with(processor))
        && !is_own
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_compiler_that_is_named_for_another_processor_is_a_cross_compiler() {
        assert!(compiler_names_another_processor("/opt/bin/riscv64-linux-gnu-gcc"));
        let own = format!("{}-linux-gnu-gcc", std::env::consts::ARCH);
        for native in [own.as_str(), "gcc-12", "armclang"] {
            assert!(!compiler_names_another_processor(native), "{native}");
        }
    }
}
