//! All that is known to decide a build before it runs.
//!
//! For a dependency these inputs are its key. For a project they say when to configure again.

use super::{Recipe, flags, recipe::PackageContext};
use crate::{
    config::{BuildSystem, FlagKind, Invocation, Position, Settings, Step, StepAction},
    ecosystem::Additions,
    model::{Compiler, Digest, InputValues, PinnedSource, Result, Role, Template},
};

/// Raised when the same inputs come to mean another build, as when the commands that a package gets
/// change.
const RECIPE: u32 = 1;

/// Inherited variables that compilers, linkers and CMake act on. A `*` stands for any ending.
const KEYED_VARIABLES: [&str; 50] = [
    "CFLAGS",
    "CXXFLAGS",
    "CPPFLAGS",
    "FFLAGS",
    "FCFLAGS",
    "CUDAFLAGS",
    "HIPFLAGS",
    "ASMFLAGS",
    "LDFLAGS",
    "LIBS",
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "LIBRARY_PATH",
    "LD_LIBRARY_PATH",
    "LD_RUN_PATH",
    "AR",
    "AS",
    "LD",
    "RANLIB",
    "CPP",
    "COMPILER_PATH",
    "GCC_EXEC_PREFIX",
    "SOURCE_DATE_EPOCH",
    "CMAKE_PREFIX_PATH",
    "CMAKE_INCLUDE_PATH",
    "CMAKE_LIBRARY_PATH",
    "CMAKE_PROGRAM_PATH",
    "CMAKE_POLICY_VERSION_MINIMUM",
    "CMAKE_TEST_LAUNCHER",
    "CMAKE_CROSSCOMPILING_EMULATOR",
    "PKG_CONFIG_*",
    "CONFIG_SITE",
    "LOADEDMODULES",
    "SDKROOT",
    "MACOSX_DEPLOYMENT_TARGET",
    "CUDAARCHS",
    "CUDAHOSTCXX",
    "NVCC_*",
    "ROCM_PATH",
    "HIP_PATH",
    "HIP_PLATFORM",
    "HIPCC_*",
    "ACPP_TARGETS",
    "MPI_HOME",
    "OMPI_CC",
    "OMPI_CXX",
    "MPICH_CC",
    "MPICH_CXX",
    "CRAY_CPU_TARGET",
];

pub fn inputs(
    package_context: &PackageContext,
    additions: &Additions,
    recipe: &Recipe,
    source: Option<&PinnedSource>,
) -> Result<InputValues> {
    let (context, settings) = (&package_context.context, package_context.settings());
    let package = context.package;
    let mut inputs = InputValues::default();
    inputs.set("recipe", RECIPE);
    inputs.set("build-system", package.build_system);
    match (source, package.local_folder()) {
        (Some(source), _) => {
            inputs.set("source", source.identity());
            source.patches.iter().enumerate().for_each(|(index, patch)| {
                inputs.set(format!("patches.{}", index + 1), patch.short())
            });
        }
        (None, Some(folder)) => inputs.set("source", folder),
        (None, None) => inputs.set("source", "not pinned yet"),
    }
    set_unless_empty(&mut inputs, "subdir", &package.source.subdir);
    for unit in package_context.needed {
        inputs.set(
            format!("needs.{}", unit.package.name),
            unit.shown_key().unwrap_or_else(|| "a project".into()),
        );
    }
    let is_build_step = |step: &&Step| !step.position.is_around(crate::model::Phase::Test);
    let steps: Vec<_> = settings.steps.iter().filter(is_build_step).collect();
    for (index, step) in steps.iter().enumerate() {
        inputs.set(format!("steps.{}", index + 1), describe_step(step));
    }
    if package.build_system == BuildSystem::Prebuilt && steps.is_empty() {
        return Ok(inputs);
    }

    inputs.set("platform", format!("{}-{}", std::env::consts::ARCH, std::env::consts::OS));
    inputs.set("build-type", &settings.build_type);
    add_toolchain(&mut inputs, package_context, additions)?;
    add_variables(&mut inputs, package_context);
    add_settings(&mut inputs, settings, additions);
    set_unless_empty(&mut inputs, "configure-args", Template::shell_line(&package.configure_args));
    package.commands.iter().enumerate().for_each(|(index, command)| {
        inputs.set(format!("commands.{}", index + 1), describe(command))
    });
    set_unless_empty(&mut inputs, "targets", settings.targets.join(" "));
    set_unless_empty(&mut inputs, "build-args", Template::shell_line(&settings.build_args));
    if package.role == Role::Dependency {
        set_unless_empty(
            &mut inputs,
            "generator",
            settings.generator.as_deref().unwrap_or_default(),
        );
    } else if let Some(request) = &recipe.cmake {
        inputs.set("install", settings.install);
        // A tree, unlike an install, holds the paths of its tools.
        inputs.set("generator", request.generator);
        package_context.compilers.commands.iter().for_each(|(language, command)| {
            inputs.set(format!("compiler.{language}.path"), command)
        });
        set_unless_empty(
            &mut inputs,
            "compiler-cache",
            additions.compiler_launcher.as_ref().map_or("", |path| path.as_str()),
        );
        inputs.set("hook", &request.options["CMAKE_PROJECT_INCLUDE"].value);
        request.toolchain_file.iter().for_each(|file| inputs.set("toolchain.path", file));
    }
    let is_native = |(name, value): (&String, &String)| {
        Compiler::NATIVE.iter().any(|mark| value.contains(mark))
            || (name.ends_with("_NATIVE") && !crate::driver::cmake::same_value(value, "OFF"))
    };
    if inputs.iter().any(is_native) {
        inputs.set(
            "cpu",
            context.facts.native_cpu(
                context.environment,
                context.compilers.values().next().map_or(&[], |compiler| &compiler.argv),
            ),
        );
    }
    Ok(inputs)
}

fn set_unless_empty(inputs: &mut InputValues, name: &str, value: impl ToString) {
    if !value.to_string().is_empty() {
        inputs.set(name, value);
    }
}

fn describe_step(step: &Step) -> String {
    let place = match step.position {
        Position::Before(phase) => format!("before {phase}"),
        Position::After(phase) => format!("after {phase}"),
    };
    let target = if let StepAction::Target(name) = &step.action {
        format!("target {name}")
    } else {
        String::new()
    };
    format!("{place}: {}{target}", describe(&step.invocation))
}

fn describe(invocation: &Invocation) -> String {
    let env = invocation.env.iter().map(|(name, value)| {
        format!(
            "{name}={} ",
            InputValues::variable(name, &Template::shell_line([value]).to_string())
        )
    });
    let cwd = invocation.cwd.iter().map(|cwd| format!(" (in {cwd})"));
    env.chain([Template::shell_line(&invocation.argv).to_string()]).chain(cwd).collect()
}

fn add_toolchain(
    inputs: &mut InputValues,
    package_context: &PackageContext,
    additions: &Additions,
) -> Result<()> {
    let (context, compilers) = (&package_context.context, package_context.compilers);
    let toolchain = &context.package.settings.toolchain;
    compilers
        .commands
        .iter()
        .for_each(|(language, command)| inputs.set(format!("compiler.{language}"), command));
    compilers.identified.iter().for_each(|(language, compiler)| {
        inputs.set(format!("compiler.{language}"), compiler.describe())
    });
    for (language, command) in
        additions.compilers.iter().filter(|(_, command)| command.literal().is_none())
    {
        inputs.set(format!("compiler.{language}.through"), command);
    }
    inputs.extend(additions.inputs.clone());
    package_context.tools.cmake.iter().for_each(|version| inputs.set("cmake", version));
    for (name, file) in
        [("toolchain.file", &compilers.toolchain_file), ("toolchain.setup", &toolchain.setup)]
    {
        if let Some(file) = file {
            let origin = toolchain
                .file
                .as_ref()
                .map_or(context.package.origin("toolchain"), |(_, origin)| origin);
            inputs.set(
                name,
                Digest::of(context.facts.read(file).map_err(|error| error.at(origin))?).short(),
            );
        }
    }
    let wrapper = context
        .package
        .settings
        .wrapper
        .iter()
        .map(|word| word.replace(context.root.as_str(), "${root}"));
    set_unless_empty(inputs, "wrapper", crate::model::shell_join(wrapper));
    context
        .environment
        .container()
        .into_iter()
        .for_each(|container| inputs.set("container", &container.identity));
    Ok(())
}

fn add_variables(inputs: &mut InputValues, package_context: &PackageContext) {
    let (environment, settings) = (package_context.context.environment, package_context.settings());
    let matches = |pattern: &str, name: &str| {
        pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start))
    };
    let keyed = || KEYED_VARIABLES.into_iter().chain(settings.keyed_env.iter().map(String::as_str));
    let inherited = environment
        .variables
        .iter()
        .filter(|(name, value)| !value.is_empty() && keyed().any(|pattern| matches(pattern, name)));
    let written = settings.env.iter().map(|(name, value)| (name, value.to_string()));
    let all = environment
        .activated
        .iter()
        .chain(inherited)
        .map(|(name, value)| (name, value.clone()))
        .chain(written);
    for (name, value) in
        all.filter(|(name, _)| !settings.unkeyed_env.iter().any(|pattern| matches(pattern, name)))
    {
        inputs.set(format!("env.{name}"), InputValues::variable(name, &value));
    }
}

fn add_settings(inputs: &mut InputValues, settings: &Settings, additions: &Additions) {
    use crate::model::Language::{C, Cxx};
    let list = |items: Vec<String>| items.join(", ");
    set_unless_empty(
        inputs,
        "sanitizers",
        list(settings.sanitizers.iter().map(ToString::to_string).collect()),
    );
    for kind in FlagKind::all() {
        // The sanitizers' flags for other languages follow from those for C and C++.
        let flags = if matches!(kind, FlagKind::Compile(C | Cxx)) {
            flags::combined(settings, additions, kind)
        } else {
            settings.flags[&kind].clone()
        };
        set_unless_empty(inputs, &kind.setting(), Template::shell_line(&flags));
    }
    settings.c_standard.iter().for_each(|year| inputs.set("c-standard", year));
    settings.cxx_standard.iter().for_each(|year| inputs.set("cxx-standard", year));
    additions.options.iter().for_each(|(name, value)| inputs.set(format!("options.{name}"), value));
    for (name, option) in &settings.options {
        let cache_type =
            option.cache_type.as_ref().map(|kind| format!(" ({kind})")).unwrap_or_default();
        inputs.set(format!("options.{name}"), format!("{}{cache_type}", option.value));
    }
}
