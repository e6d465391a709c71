//! The recipes of dependencies that autotools or the manifest's own commands build.

use super::{
    action::{Action, Parallelism},
    builder::RecipeBuilder,
    cmake::keyed_targets,
    context::PackageContext,
    flags,
    steps::describe_command,
};
use crate::{
    config::FlagKind,
    driver::{autotools, depfiles},
    ecosystem::Additions,
    model::{ChangeCost::CleanBuild, Language, Phase, Place, Template},
};

pub fn add_autotools_build(
    builder: &mut RecipeBuilder,
    context: &PackageContext,
    parallelism: &Parallelism,
) {
    let settings = context.settings();

    let mut bootstrap = Action::new(Phase::Configure, autotools::bootstrap());
    bootstrap.invocation.cwd = Some(Template::folder(Place::Source, None));
    builder.constant().actions.push(bootstrap);

    let arguments = &context.package().configure_args;
    builder
        .setting_unless_empty("configure-args", Template::shell_line(arguments), CleanBuild)
        .actions
        .push(Action::new(Phase::Configure, autotools::configure(arguments)));

    let make = autotools::make(&settings.targets, &settings.build_args);
    let install = autotools::make(&["install".into()], &settings.build_args);
    keyed_targets(builder, context).actions.extend([
        Action { parallelism: parallelism.clone(), ..Action::new(Phase::Build, make) },
        Action::new(Phase::Install, install),
    ]);
}

pub fn add_own_commands(
    builder: &mut RecipeBuilder,
    context: &PackageContext,
    parallelism: &Parallelism,
) {
    for (index, command) in context.package().commands.iter().enumerate() {
        let action = Action {
            invocation: command.clone(),
            parallelism: parallelism.clone(),
            ..Action::new(Phase::Build, Vec::new())
        };
        let name = format!("commands.{}", index + 1);
        builder.fact(&name, describe_command(command), CleanBuild).actions.push(action);
    }
}

/// Sets the variables that `configure` scripts and Makefiles read.
pub fn add_flag_variables(
    builder: &mut RecipeBuilder,
    context: &PackageContext,
    additions: &Additions,
) {
    let libraries = context.prefixes(|need| !need.is_tool);
    let includes: Vec<Template> =
        libraries.iter().map(|prefix| path_flag("-I", prefix, "/include")).collect();
    let preprocessor_flags = flags::around_inherited(context, "CPPFLAGS", &includes, &[]);
    builder.constant().set_variable("CPPFLAGS", preprocessor_flags);

    for kind in FlagKind::all() {
        // These go before even the inherited flags, so that anybody can overrule them.
        let defaults = match kind {
            FlagKind::Link => library_flags(&libraries),
            FlagKind::Compile(language) => default_compile_flags(builder, context, language),
        };
        let (all, commands) = flags::keyed_flags(builder, context, additions, kind);
        let variable = flags::variable_name(kind);
        let value = flags::around_inherited(context, variable, &defaults, &all);
        if kind == FlagKind::Compile(Language::Fortran) {
            commands.set_variable("FCFLAGS", value.clone());
        }
        commands.set_variable(variable, value);
    }

    let commands = builder.constant();
    commands.env.retain(|_, value| !value.is_empty());
    // With these, compilers write down the headers that they read, whatever the Makefile does.
    commands.set_variable("CC_PRINT_HEADERS", "1");
    for (variable, file) in depfiles::TRACE_VARIABLES {
        commands.set_variable(variable, Template::folder(Place::Build, None).then("/").then(file));
    }
}

fn path_flag(option: &str, prefix: &Template, folder: &str) -> Template {
    Template::from(option).then(prefix.clone()).then(folder)
}

fn library_flags(prefixes: &[Template]) -> Vec<Template> {
    let mut flags = Vec::new();
    for prefix in prefixes {
        for folder in ["/lib", "/lib64"] {
            flags.push(path_flag("-L", prefix, folder));
            flags.push(path_flag("-Wl,-rpath,", prefix, folder));
        }
    }
    flags
}

/// Returns the flags that CMake would give for the build type and the standard, and keys both.
fn default_compile_flags(
    builder: &mut RecipeBuilder,
    context: &PackageContext,
    language: Language,
) -> Vec<Template> {
    if matches!(language, Language::Cuda | Language::Hip) {
        return Vec::new();
    }
    let settings = context.settings();
    builder.setting("build-type", &settings.build_type, CleanBuild);
    let for_build_type = autotools::build_type_flags(&settings.build_type);
    let mut flags: Vec<Template> = for_build_type.iter().map(|flag| (*flag).into()).collect();
    flags.push("-fPIC".into());
    if let (Language::C, Some(year)) = (language, settings.c_standard) {
        builder.setting("c-standard", year, CleanBuild);
        flags.push(format!("-std=gnu{year}").into());
    }
    if let (Language::Cxx, Some(year)) = (language, settings.cxx_standard) {
        builder.setting("cxx-standard", year, CleanBuild);
        flags.push(format!("-std=gnu++{year}").into());
    }
    flags
}
