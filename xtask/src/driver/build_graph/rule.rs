//! One rule of a build, as Ninja and Make have them in common.

use camino::{Utf8Path, Utf8PathBuf};

/// All paths are absolute.
#[derive(Default)]
pub struct BuildRule {
    /// There is at least one, and the rule is known by the first.
    pub outputs: Vec<Utf8PathBuf>,
    pub inputs: Vec<Utf8PathBuf>,
    /// These are made first, but a change to one doesn't make this rule run.
    pub(super) order_only: Vec<Utf8PathBuf>,
    /// This holds its command, or the flags that go into it. A mere alias has none.
    pub recipe: String,
    /// For a custom command under Ninja, this is the very line that the shell is given.
    pub line: Option<String>,
    /// Its command is the project's own, and neither a compile nor a link.
    pub is_custom: bool,
    /// The command lists the other files that it read in this file, unless Ninja takes that away.
    pub depfile: Option<Utf8PathBuf>,
}

impl BuildRule {
    /// Returns the recipe's words, with `&&` between its lines.
    pub fn words(&self) -> Vec<String> {
        let mut words = Vec::new();
        for line in self.recipe.lines() {
            words.extend(shlex::split(line).unwrap_or_default());
            words.push("&&".into());
        }
        words
    }

    /// Returns the folders that its commands change to.
    pub fn working_folders(&self) -> Vec<Utf8PathBuf> {
        if !self.recipe.contains("cd ") {
            return Vec::new();
        }
        let words = self.words();
        let named = words.windows(2).filter(|pair| pair[0] == "cd" && pair[1].starts_with('/'));
        named.map(|pair| crate::files::normalize(pair[1].as_str().into())).collect()
    }

    pub fn is_compile(&self) -> bool {
        let name = self.outputs[0].file_name().unwrap_or_default();
        let is_object =
            [".o", ".obj", ".gch", ".pch", ".ddi"].iter().any(|end| name.ends_with(end));
        (is_object || name.contains("-pp.")) && self.outputs[0].as_str().contains(".dir/")
    }

    /// Says whether it only makes an object. A Fortran compile also leaves modules for any other
    /// to find.
    pub fn makes_only_an_object(&self) -> bool {
        let source = Utf8Path::new(self.outputs[0].file_stem().unwrap_or_default());
        let is_like_c =
            matches!(source.extension(), Some("c" | "cc" | "cpp" | "cxx" | "cu" | "hip"));
        self.is_compile() && is_like_c
    }
}

/// Returns the absolute path that a name in a build file stands for.
pub(super) fn resolve(build: &Utf8Path, name: &str) -> Utf8PathBuf {
    let path = build.join(name);
    if name.contains("./") { crate::files::normalize(&path) } else { path }
}
