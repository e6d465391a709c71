//! The environment variables that a build depends on, and those through which it finds its needs.

use super::{builder::RecipeBuilder, context::PackageContext};
use crate::{
    config::BuildSystem,
    ecosystem::{self, Additions},
    model::{ChangeCost, InputValues, Template, matches_any},
};
use std::collections::BTreeMap;

/// CMake copies these into its command lines, where the build tool sees a change by itself.
const FLAG_VARIABLES: [&str; 7] =
    ["CFLAGS", "CXXFLAGS", "FFLAGS", "CUDAFLAGS", "HIPFLAGS", "ASMFLAGS", "LDFLAGS"];

/// Compilers, linkers and CMake act on these inherited variables too. A `*` stands for any ending.
#[rustfmt::skip]
const OTHER_KEYED_VARIABLES: [&str; 48] = [
    "CPPFLAGS", "FCFLAGS", "LIBS",
    "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "LD_LIBRARY_PATH",
    "LD_RUN_PATH",
    "AR", "AS", "LD", "RANLIB", "CPP", "COMPILER_PATH", "GCC_EXEC_PREFIX", "SOURCE_DATE_EPOCH",
    "CMAKE_PREFIX_PATH", "CMAKE_INCLUDE_PATH", "CMAKE_LIBRARY_PATH", "CMAKE_PROGRAM_PATH",
    "CMAKE_POLICY_VERSION_MINIMUM", "CMAKE_TEST_LAUNCHER", "CMAKE_CROSSCOMPILING_EMULATOR",
    "PKG_CONFIG_*", "CONFIG_SITE", "LOADEDMODULES", "SDKROOT", "MACOSX_DEPLOYMENT_TARGET",
    "CUDAARCHS", "CUDAHOSTCXX", "NVCC_*", "ROCM_PATH", "HIP_PATH", "HIP_PLATFORM", "HIPCC_*",
    "HIPHOSTCXX",
    "DEVELOPER_DIR", "TOOLCHAINS", "CMAKE_OSX_ARCHITECTURES", "CMAKE_FRAMEWORK_PATH",
    "CMAKE_APPBUNDLE_PATH",
    "MPI_HOME", "OMPI_CC", "OMPI_CXX", "MPICH_CC", "MPICH_CXX", "CRAY_CPU_TARGET",
];

/// Commands get these variables from their environment, so here they are only keyed.
pub fn key_variables(builder: &mut RecipeBuilder, context: &PackageContext) {
    let environment = context.environment();
    let settings = context.settings();

    let mut values = environment.activated.clone();
    for (name, value) in &environment.variables {
        let is_keyed = matches_any(&FLAG_VARIABLES, name)
            || matches_any(&OTHER_KEYED_VARIABLES, name)
            || matches_any(&settings.keyed_env, name)
            || ecosystem::steers_acpp(name);
        if is_keyed && !value.is_empty() {
            values.insert(name.clone(), value.clone());
        }
    }
    for (name, value) in &settings.env {
        values.insert(name.clone(), value.to_string());
    }

    for (name, value) in values {
        if matches_any(&settings.unkeyed_env, &name) {
            continue;
        }
        let cost = if FLAG_VARIABLES.contains(&name.as_str()) {
            ChangeCost::Reconfigure
        } else {
            ChangeCost::CleanBuild
        };
        let input = format!("env.{name}");
        let value = InputValues::variable(&name, &value);
        if settings.env.contains_key(&name) {
            builder.note_setting_unless_from_environment(context.package(), &input, &value);
        }
        builder.fact(&input, value, cost);
    }
}

/// Returns the manifest's variables that name folders, which can't be set until those are known,
/// and the search paths on which the needed packages are found.
pub fn search_paths(context: &PackageContext, additions: &Additions) -> BTreeMap<String, Template> {
    let mut env = context.settings().env.clone();
    env.retain(|_, value| value.literal().is_none());
    let mut extend_path = |name: &str, first: Vec<Template>, last: Vec<Template>| {
        if first.is_empty() && last.is_empty() {
            return;
        }
        let inherited = context.environment().get(name).map(Template::from);
        let given = env.get(name).cloned().or(inherited);
        env.insert(name.into(), Template::join(first.into_iter().chain(given).chain(last), ":"));
    };

    let tools = context.prefixes(|need| need.is_tool);
    extend_path(
        "PATH",
        additions.path.iter().map(Template::from).collect(),
        tools.into_iter().map(|prefix| prefix.then("/bin")).collect(),
    );

    // A CMake package gets CMAKE_PREFIX_PATH as an option, and FindPkgConfig looks under that.
    if context.package().build_system != BuildSystem::CMake {
        let prefixes = context.prefixes(|_| true);
        let mut pkg_config_folders = Vec::new();
        for prefix in &prefixes {
            for folder in ["/lib/pkgconfig", "/lib64/pkgconfig", "/share/pkgconfig"] {
                pkg_config_folders.push(prefix.clone().then(folder));
            }
        }
        extend_path("PKG_CONFIG_PATH", pkg_config_folders, Vec::new());
        extend_path("CMAKE_PREFIX_PATH", prefixes, Vec::new());
    }
    env
}
