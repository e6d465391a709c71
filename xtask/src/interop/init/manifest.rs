//! The text of a project's first xtask.toml.

use super::survey::{FindPackage, Survey};
use crate::model::{Language, Template, Version};

const DEFAULT_KOKKOS_TAG: &str = "4.5.01";
const SYCL_SETTING: &str = r#"sycl = { implementation = "adaptivecpp", targets = ["omp"] }"#;
const ADAPTIVECPP_TAG: &str = "v25.10.0";
/// This is the last release that C++14 can use.
const GOOGLETEST_TAG: &str = "v1.16.0";
/// Each names a system package for apt, dnf and Homebrew.
const FORTRAN_PACKAGES: [&str; 3] = ["gfortran", "gcc-gfortran", "gcc"];
const OPEN_MPI_PACKAGES: [&str; 3] = ["libopenmpi-dev", "openmpi-devel", "open-mpi"];
const MPICH_PACKAGES: [&str; 3] = ["libmpich-dev", "mpich-devel", "mpich"];
const GOOGLETEST_PACKAGES: [&str; 3] = ["libgmock-dev", "gmock-devel", "googletest"];

/// What the manifest depends on besides the project's CMake files.
#[derive(Default)]
pub struct Context {
    pub project: String,
    /// These are the project's CMake presets as variants, such as `cmake:dev`.
    pub cmake_presets: Vec<String>,
    /// This is the `mpi` setting for the implementation that is installed.
    pub mpi: Option<&'static str>,
    pub has_googletest: bool,
    pub has_submodules: bool,
    /// CI installs this very xtask by this command, if Cargo installed it.
    pub install: Option<Vec<String>>,
}

pub fn text(survey: &Survey, context: &Context) -> String {
    let dependencies = Dependencies::of(survey, context);
    let mut sections = vec![introduction(&dependencies)];
    let questions = survey.open_questions();
    if !questions.is_empty() {
        let lines = questions.iter().map(|it| format!("# To do: {}.", it.replace('\n', " ")));
        sections.push(lines.collect::<Vec<_>>().join("\n"));
    }
    sections.extend(dependency_sections(&dependencies));
    sections.push(project_section(survey, context, &dependencies));
    if uses_cuda(survey) {
        sections.push(gpu_preset("cuda", "cuda-80", &dependencies));
    }
    if survey.may_use_language(Language::Hip) {
        sections.push(gpu_preset("hip", "hip-gfx90a", &dependencies));
    }
    sections.push(ci_matrix(&dependencies));
    if !context.cmake_presets.is_empty() {
        sections.push(cmake_matrix(&context.cmake_presets));
    }
    if let Some(section) = ci_section(context) {
        sections.push(section);
    }
    sections.join("\n\n") + "\n"
}

/// The project's calls for the packages whose sources we know.
struct Dependencies<'a> {
    kokkos: Option<&'a FindPackage>,
    kokkos_kernels: Option<&'a FindPackage>,
    adaptivecpp: Option<&'a FindPackage>,
    /// It is built only if neither the machine nor the project itself provides it.
    googletest: Option<&'a FindPackage>,
}

impl<'a> Dependencies<'a> {
    fn of(survey: &'a Survey, context: &Context) -> Self {
        Self {
            kokkos: survey.dependency("kokkos"),
            kokkos_kernels: survey.dependency("kokkoskernels"),
            adaptivecpp: survey.dependency("adaptivecpp"),
            googletest: wanted_googletest(survey).filter(|_| !context.has_googletest),
        }
    }

    fn needs_kokkos(&self) -> bool {
        self.kokkos.is_some() || self.kokkos_kernels.is_some()
    }

    fn names(&self) -> Vec<&'static str> {
        let mut names = Vec::new();
        if self.needs_kokkos() {
            names.push("kokkos");
        }
        if self.kokkos_kernels.is_some() {
            names.push("kokkos-kernels");
        }
        if self.adaptivecpp.is_some() {
            names.push("adaptivecpp");
        }
        if self.googletest.is_some() {
            names.push("googletest");
        }
        names
    }

    fn any_is_optional(&self) -> bool {
        let all = [self.kokkos, self.kokkos_kernels, self.adaptivecpp];
        all.into_iter().flatten().any(|package| !package.is_required)
    }

    /// Kokkos and Kokkos Kernels are released together, so the version of either will do.
    fn kokkos_tag(&self) -> String {
        for package in [self.kokkos, self.kokkos_kernels].into_iter().flatten() {
            if let Some(version) = &package.version {
                return if package.is_exact { exact_tag(version) } else { compatible_tag(version) };
            }
        }
        DEFAULT_KOKKOS_TAG.into()
    }
}

pub fn wanted_googletest(survey: &Survey) -> Option<&FindPackage> {
    survey.dependency("gtest").filter(|_| !survey.fetches("googletest") && !survey.fetches("gtest"))
}

/// Kokkos accepts a later version with the same major number.
fn compatible_tag(least: &Version) -> String {
    match three_parts(least) {
        (..=3, ..) => "3.7.02".into(),
        version if version <= (4, 5, 1) => DEFAULT_KOKKOS_TAG.into(),
        _ => exact_tag(least),
    }
}

/// Before version 5, the last part of Kokkos's tags has two digits.
fn exact_tag(version: &Version) -> String {
    let (major, minor, patch) = three_parts(version);
    if major < 5 {
        format!("{major}.{minor}.{patch:02}")
    } else {
        format!("{major}.{minor}.{patch}")
    }
}

fn three_parts(version: &Version) -> (u32, u32, u32) {
    let part = |index: usize| version.0.get(index).copied().unwrap_or(0);
    (part(0), part(1), part(2))
}

fn introduction(dependencies: &Dependencies) -> String {
    let mut text = String::from(
        "# Try `xtask build --preset asan`. \
         `xtask list` shows the other presets, which join with `+`.",
    );
    if dependencies.needs_kokkos() {
        let tag = dependencies.kokkos_tag();
        text.push_str(&format!(
            "\nvars.kokkos = \"{tag}\" # `--preset asan+kokkos=TAG` tries another."
        ));
    }
    if dependencies.adaptivecpp.is_some() {
        text.push_str(
            "\n# For SYCL on a GPU, write `--preset acpp-cuda+cuda-native` or \
             `acpp-hip+hip-native`.",
        );
    }
    text
}

fn dependency_sections(dependencies: &Dependencies) -> Vec<String> {
    let mut sections = Vec::new();
    if dependencies.needs_kokkos() {
        let table = github_dependency("kokkos", "kokkos/kokkos", "${vars.kokkos}");
        sections.push(format!("# Built once for each set of flags, and then cached.\n{table}"));
    }
    if dependencies.kokkos_kernels.is_some() {
        let table = github_dependency("kokkos-kernels", "kokkos/kokkos-kernels", "${vars.kokkos}");
        sections.push(format!("{table}\nneeds = [\"kokkos\"]"));
    }
    if dependencies.adaptivecpp.is_some() {
        let table = github_dependency("adaptivecpp", "AdaptiveCpp/AdaptiveCpp", ADAPTIVECPP_TAG);
        sections.push(format!("{table}\n{SYCL_SETTING}"));
    }
    if let Some(package) = dependencies.googletest {
        let tag = match package.version.as_ref().map(three_parts) {
            Some((major, minor, patch)) if package.is_exact || (major, minor) > (1, 16) => {
                format!("v{major}.{minor}.{patch}")
            }
            _ => GOOGLETEST_TAG.into(),
        };
        sections.push(github_dependency("googletest", "google/googletest", &tag));
    }
    sections
}

fn github_dependency(name: &str, repository: &str, tag: &str) -> String {
    format!(
        "[dependency.{name}]\n\
         git = \"https://github.com/{repository}.git\"\n\
         ref = \"{tag}\""
    )
}

fn project_section(survey: &Survey, context: &Context, dependencies: &Dependencies) -> String {
    let mut lines = vec![format!("[project.{}]", key(&context.project)), "path = \".\"".into()];
    let needs = dependencies.names();
    if !needs.is_empty() {
        lines.push(format!("needs = {}", list(needs)));
    }
    if dependencies.adaptivecpp.is_some() {
        lines.push(SYCL_SETTING.into());
    }
    if dependencies.any_is_optional() {
        let comment =
            "# The project may want these only under an option: set that here, or remove them.";
        lines.push(comment.into());
    }
    let test_options = survey.test_options();
    if !test_options.is_empty() {
        lines.push("# The project's tests may be off by default.".into());
        lines.extend(test_options.iter().map(|option| format!("options.{option} = true")));
    }
    let mut packages = Vec::new();
    if let Some(package) = survey.dependency("mpi") {
        // MPI is turned on if the project must have it, or if it is installed anyway.
        let mpi = context.mpi.or(package.is_required.then_some("openmpi"));
        lines.push(mpi_line(mpi));
        packages
            .extend(mpi.map(|mpi| if mpi == "mpich" { MPICH_PACKAGES } else { OPEN_MPI_PACKAGES }));
    }
    if survey.requires_language(Language::Fortran) {
        packages.push(FORTRAN_PACKAGES);
    }
    if wanted_googletest(survey).is_some() && context.has_googletest {
        packages.push(GOOGLETEST_PACKAGES);
    }
    if !packages.is_empty() {
        let [apt, dnf, brew] = [0, 1, 2].map(|column| list(packages.iter().map(|row| row[column])));
        lines.push(format!("requires.packages = {{ apt = {apt}, dnf = {dnf}, brew = {brew} }}"));
    }
    lines.join("\n")
}

fn mpi_line(mpi: Option<&str>) -> String {
    match mpi {
        Some(mpi) => format!("mpi = \"{mpi}\" # The presets `openmpi` and `mpich` choose another."),
        None => "# It can use MPI: add the preset `openmpi` or `mpich`.".into(),
    }
}

fn uses_cuda(survey: &Survey) -> bool {
    survey.may_use_language(Language::Cuda)
        || survey.dependency("cuda").is_some()
        || survey.dependency("cudatoolkit").is_some()
}

fn gpu_preset(family: &str, example: &str, dependencies: &Dependencies) -> String {
    let mut parents = Vec::new();
    if dependencies.needs_kokkos() {
        parents.push(format!("kokkos-{family}"));
    }
    parents.push(format!("{family}-native"));
    format!(
        "# With no GPU, name an architecture instead, as in `--preset {example}`.\n\
         [preset.{family}]\n\
         description = \"For this machine's GPU\"\n\
         inherits = {}",
        list(parents)
    )
}

fn ci_matrix(dependencies: &Dependencies) -> String {
    let mut variants = vec!["release", "asan+ubsan+debug"];
    if dependencies.needs_kokkos() {
        variants.push("release+kokkos-openmp");
    }
    format!(
        "# `xtask build --matrix ci` runs these, and `xtask ci github --matrix ci` writes a \
         workflow.\n\
         [matrix.ci]\n\
         include = {}",
        list(variants)
    )
}

fn cmake_matrix(presets: &[String]) -> String {
    format!(
        "# From CMakePresets.json. Each joins with other presets too.\n\
         [matrix.cmake]\n\
         include = {}",
        list(presets)
    )
}

fn ci_section(context: &Context) -> Option<String> {
    let mut lines = Vec::new();
    if let Some(command) = &context.install {
        lines.push(format!("install = {}", list(command)));
    }
    if context.has_submodules {
        lines.push("submodules = true".into());
    }
    if lines.is_empty() { None } else { Some(format!("[ci]\n{}", lines.join("\n"))) }
}

/// Writes a TOML key, which needs quotes only if it holds unusual characters.
fn key(name: &str) -> String {
    let is_bare = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    if is_bare { name.into() } else { quoted(name) }
}

/// Writes a TOML string in which no `${...}` is expanded.
fn quoted(text: &str) -> String {
    toml::Value::from(Template::escape(text)).to_string()
}

fn list<S: AsRef<str>>(items: impl IntoIterator<Item = S>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| quoted(item.as_ref())).collect();
    format!("[{}]", items.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;
    use insta::assert_snapshot;

    fn manifest(cmake_lists: &str) -> String {
        let context = Context { project: "demo".into(), ..Context::default() };
        text(&Survey::of_text(cmake_lists), &context)
    }

    fn kokkos_tag(arguments: &str) -> String {
        let survey = Survey::of_text(&format!("find_package(Kokkos {arguments})"));
        Dependencies::of(&survey, &Context::default()).kokkos_tag()
    }

    #[test]
    fn a_plain_project_gets_a_short_manifest() {
        assert_snapshot!("init-plain", manifest("project(demo)"));
    }

    #[test]
    fn each_thing_that_a_project_uses_gets_its_lines() {
        let cmake_lists = r#"project(demo CXX CUDA HIP Fortran)
            option(DEMO_ENABLE_TESTS "" OFF)
            find_package(KokkosKernels 4.6 REQUIRED)
            find_package(AdaptiveCpp)
            find_package(GTest)
            find_package(FFTW)
            find_package(MPI REQUIRED)"#;
        assert_snapshot!("init-everything", manifest(cmake_lists));
    }

    #[test]
    fn an_old_kokkos_gives_way_to_a_later_one_of_its_major_version() {
        assert_eq!(["", "3.1", "4.2"].map(kokkos_tag), ["4.5.01", "3.7.02", "4.5.01"]);
    }

    #[test]
    fn an_exact_or_recent_kokkos_is_spelt_as_its_tag() {
        assert_eq!(["4.2 EXACT", "4.6.1", "5"].map(kokkos_tag), ["4.2.00", "4.6.01", "5.0.0"]);
    }
}
