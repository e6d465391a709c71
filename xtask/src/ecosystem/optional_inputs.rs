//! Inputs that a variant offers to every package, and that most of them never use.

/// A dependency's key leaves these out. Its record has their values, and says whether the build
/// used them, so that GoogleTest is built once for every MPI and GPU.
pub struct OptionalInputs {
    pub names: &'static [&'static str],
    /// A build uses them if its CMake code, its templates or its scripts hold one of these, or if
    /// it looks for a program whose name does.
    pub signs: &'static [&'static str],
    /// It also uses them if it enables this language, which is spelled as in CMake.
    pub language: Option<&'static str>,
}
