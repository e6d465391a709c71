//! The modules and files that a Fortran source names, which no depfile lists reliably.

use crate::files;
use camino::Utf8Path;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Names {
    /// These are the files of the modules that it defines, such as `kinds.mod`.
    pub provided: Vec<String>,
    /// These are the files of the modules that it uses, and those that it includes.
    pub required: Vec<String>,
}

pub fn is_source(file: &Utf8Path) -> bool {
    let extension = file.extension().unwrap_or_default().to_lowercase();
    ["f", "for", "fpp", "f77", "f90", "f95", "f03", "f08"].contains(&extension.as_str())
}

pub fn names_in(file: &Utf8Path) -> Names {
    scan(&files::read_lossy(file).unwrap_or_default())
}

fn scan(text: &str) -> Names {
    let mut names = Names::default();
    for line in text.lines() {
        let code = line.split('!').next().unwrap_or_default();
        for statement in code.split(';') {
            let lower = statement.to_lowercase();
            let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
            let words: Vec<&str> =
                lower.split(|c| !is_in_word(c)).filter(|w| !w.is_empty()).collect();
            match words.as_slice() {
                ["module", name] => {
                    names.provided.extend([format!("{name}.mod"), format!("{name}.smod")]);
                }
                ["submodule", module, parents @ .., name] => {
                    names.provided.push(format!("{module}@{name}.smod"));
                    names.required.push(match parents {
                        [parent] => format!("{module}@{parent}.smod"),
                        _ => format!("{module}.smod"),
                    });
                }
                ["use", "non_intrinsic", name, ..] | ["use", name, ..] => {
                    names.required.push(format!("{name}.mod"));
                }
                ["include", ..] => {
                    names.required.extend(statement.split(['"', '\'']).nth(1).map(String::from));
                }
                _ => {}
            }
        }
    }
    names
}

#[cfg(test)]
mod tests {
    #[test]
    fn modules_are_lower_case_and_included_files_keep_their_case() {
        let names = super::scan(
            "MODULE Kinds ! use nothing\n  use, non_intrinsic :: a; use b, only: x\n\
             include 'V.inc'\n module procedure f\nend module kinds\n",
        );
        assert_eq!(names.provided, ["kinds.mod", "kinds.smod"]);
        assert_eq!(names.required, ["a.mod", "b.mod", "V.inc"]);
    }
}
