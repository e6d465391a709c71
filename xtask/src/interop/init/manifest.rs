//! The text of a project's first xtask.toml.

use super::survey::{Survey, Wish};
use crate::model::{Template, Version};

pub struct Circumstances<'a> {
    pub project: &'a str,
    /// Variants, such as `cmake:dev`.
    pub cmake_presets: Vec<String>,
    /// The `mpi` setting for the one that is installed.
    pub mpi: Option<&'static str>,
    pub has_submodules: bool,
    /// How CI can install this very xtask, if not from the registry.
    pub install: Option<Vec<String>>,
}

fn quoted(text: &str) -> String {
    toml::Value::from(Template::escape(text)).to_string()
}

fn list<S: AsRef<str>>(items: impl IntoIterator<Item = S>) -> String {
    format!(
        "[{}]",
        items.into_iter().map(|item| quoted(item.as_ref())).collect::<Vec<_>>().join(", ")
    )
}

/// Kokkos accepts a later version of the same major one, and writes its tags as 4.5.01 up to
/// version 5.
fn kokkos_tag(wish: Option<&Wish>) -> String {
    let Some((Version(parts), is_exact)) =
        wish.and_then(|wish| Some((wish.version.as_ref()?, wish.is_exact)))
    else {
        return "4.5.01".into();
    };
    let part = |index: usize| parts.get(index).copied().unwrap_or(0);
    match (part(0), part(1), part(2)) {
        (..=3, ..) if !is_exact => "3.7.02".into(),
        version @ (4, ..) if !is_exact && version <= (4, 5, 1) => "4.5.01".into(),
        (major @ ..=4, minor, patch) => format!("{major}.{minor}.{patch:02}"),
        (major, minor, patch) => format!("{major}.{minor}.{patch}"),
    }
}

pub fn text(survey: &Survey, circumstances: &Circumstances) -> String {
    // What the tree defines itself, as a library does for its own examples, is no dependency.
    let wish = |name: &str| survey.wanted.get(name).filter(|_| !survey.projects.contains(name));
    let (kokkos, kernels) = (wish("kokkos"), wish("kokkoskernels"));
    let mut sections = vec![
        "# Try `xtask build --preset asan`. `xtask list` shows the other presets, which join with `+`.".to_owned(),
    ];
    let (mut needs, mut matrix) =
        (Vec::new(), vec!["release".to_owned(), "asan+ubsan+debug".into()]);
    let dependency = |name: &str, repository: &str, tag: &str| {
        format!(
            "[dependency.{name}]\ngit = \"https://github.com/{repository}.git\"\nref = \"{tag}\""
        )
    };
    if kokkos.or(kernels).is_some() {
        let tag = kokkos_tag(kokkos.filter(|wish| wish.version.is_some()).or(kernels));
        sections[0].push_str(&format!(
            "\nvars.kokkos = \"{tag}\" # `--preset asan+kokkos=TAG` tries another."
        ));
        sections.push(format!(
            "# Built once for each set of flags, and then cached.\n{}",
            dependency("kokkos", "kokkos/kokkos", "${vars.kokkos}")
        ));
        needs.push("kokkos");
        matrix.push("release+kokkos-openmp".into());
    }
    if kernels.is_some() {
        sections.push(format!(
            "{}\nneeds = [\"kokkos\"]",
            dependency("kokkos-kernels", "kokkos/kokkos-kernels", "${vars.kokkos}")
        ));
        needs.push("kokkos-kernels");
    }
    let mut project = Vec::new();
    if wish("adaptivecpp").is_some() {
        let source = dependency("adaptivecpp", "AdaptiveCpp/AdaptiveCpp", "v24.06.0");
        let sycl = "sycl = { implementation = \"adaptivecpp\", targets = [\"omp\"] }";
        sections.push(format!(
            "{source}\n{sycl}\nrequires.packages.apt = [\"libboost-context-dev\", \"libboost-fiber-dev\"]"
        ));
        project.push(sycl.to_owned());
        sections[0].push_str("\n# For SYCL on a GPU, write `--preset acpp-cuda+cuda-native` or `acpp-hip+hip-native`.");
        needs.push("adaptivecpp");
    }
    project.splice(0..0, (!needs.is_empty()).then(|| format!("needs = {}", list(&needs))));
    let is_optional = |name: &str| wish(name).is_some_and(|wish| !wish.is_certain);
    if ["kokkos", "kokkoskernels", "adaptivecpp"].into_iter().any(is_optional) {
        project.push(
            "# The project may want these only under an option: set that here, or remove them."
                .into(),
        );
    }
    if !survey.test_options().is_empty() {
        project.push("# The project's tests are off by default.".into());
        project
            .extend(survey.test_options().iter().map(|option| format!("options.{option} = true")));
    }
    match (wish("mpi"), circumstances.mpi.unwrap_or("openmpi")) {
        (Some(wish), mpi) if wish.is_certain || circumstances.mpi.is_some() => project
            .push(format!("mpi = \"{mpi}\" # The presets `openmpi` and `mpich` choose another.")),
        (Some(_), _) => {
            project.push("# It can use MPI: add the preset `openmpi` or `mpich`.".into())
        }
        (None, _) => {}
    }
    let uses = |language: &str| {
        survey.languages.contains(language) || survey.optional_languages.contains(language)
    };
    if survey.languages.contains("FORTRAN") {
        project.push("requires.packages = { apt = [\"gfortran\"], dnf = [\"gcc-gfortran\"], brew = [\"gcc\"] }".into());
    }
    let name = circumstances.project;
    let key = if name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
        name.into()
    } else {
        quoted(name)
    };
    sections.push(
        [format!("[project.{key}]\npath = \".\"")]
            .into_iter()
            .chain(project)
            .collect::<Vec<_>>()
            .join("\n"),
    );

    let has_cuda = uses("CUDA") || wish("cuda").or(wish("cudatoolkit")).is_some();
    for (is_used, family, example) in
        [(has_cuda, "cuda", "cuda-80"), (uses("HIP"), "hip", "hip-gfx90a")]
    {
        let parents = (!needs.is_empty() && needs[0] == "kokkos")
            .then(|| format!("kokkos-{family}"))
            .into_iter()
            .chain([format!("{family}-native")]);
        let preset = format!(
            "[preset.{family}]\ndescription = \"For this machine's GPU\"\ninherits = {}",
            list(parents)
        );
        sections.extend(is_used.then(|| {
            format!(
                "# With no GPU, name an architecture instead, as in `--preset {example}`.\n{preset}"
            )
        }));
    }
    sections.push(format!("# `xtask build --matrix ci` runs these, and `xtask ci github --matrix ci` writes a workflow.\n[matrix.ci]\ninclude = {}", list(&matrix)));
    if !circumstances.cmake_presets.is_empty() {
        let comment = "# From CMakePresets.json. Each joins with other presets too.";
        sections.push(format!(
            "{comment}\n[matrix.cmake]\ninclude = {}",
            list(&circumstances.cmake_presets)
        ));
    }
    let install =
        circumstances.install.iter().map(|command| format!("\ninstall = {}", list(command)));
    let ci: String =
        install.chain(circumstances.has_submodules.then(|| "\nsubmodules = true".into())).collect();
    sections.extend((!ci.is_empty()).then(|| format!("[ci]{ci}")));
    sections.join("\n\n") + "\n"
}
