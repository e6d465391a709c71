//! The recipe of a package that CMake builds.

use super::{
    action::{Action, ActionKind, CMakeRequest, Parallelism},
    builder::{Commands, RecipeBuilder},
    context::PackageContext,
    flags,
};
use crate::{
    config::{CacheValue, FlagKind},
    driver::cmake::{self, Generator},
    ecosystem::Additions,
    model::{
        ChangeCost::{CleanBuild, Reconfigure},
        Language, Phase, Place, Role, Template, Word,
    },
};
use camino::Utf8PathBuf;
use std::collections::BTreeMap;

pub fn add_cmake_build(
    builder: &mut RecipeBuilder,
    context: &PackageContext,
    additions: &mut Additions,
    parallelism: &Parallelism,
) {
    let hook = add_hook(builder, context, additions);

    // Later options replace earlier ones, so ours come first and the user's after them.
    add_build_type(builder, context);
    builder.constant().set_option("CMAKE_INSTALL_PREFIX", Template::folder(Place::Prefix, None));
    if context.package().has_own_folder {
        add_options_of_a_kept_folder(builder, context, additions);
    }
    if context.package().role == Role::Dependency {
        add_dependency_options(builder, context);
    }
    add_language_options(builder, context, additions);
    let inherited_flags = add_flags(builder, context, additions);
    add_users_options(builder, context, additions);
    merge_with_users_options(builder.constant(), context, &hook);

    let request =
        CMakeRequest { inherited_flags, ..request(builder.commands(), context, additions) };
    add_configure(builder, context, request);
    add_build_and_install(builder, context, parallelism);
}

fn add_build_type(builder: &mut RecipeBuilder, context: &PackageContext) {
    let build_type = context.settings().build_type.as_str();
    let commands = builder.setting("build-type", build_type, Reconfigure);
    if let Some(config) = context.multi_config() {
        commands.set_option("CMAKE_CONFIGURATION_TYPES", config);
    } else if !build_type.is_empty() {
        commands.set_option("CMAKE_BUILD_TYPE", build_type);
    }
}

/// Returns the file for CMake to include.
fn add_hook(
    builder: &mut RecipeBuilder,
    context: &PackageContext,
    additions: &mut Additions,
) -> Utf8PathBuf {
    let files = cmake::HOOK.map(|(name, text)| (name, text.to_owned()));
    let folder = additions.support(context.ecosystem.support_folder, &files);
    // The folder is named after its contents. Only a project's build keeps the whole path.
    let name = folder.file_name().unwrap_or_default();
    let identity = if context.package().has_own_folder { folder.as_str() } else { name };
    builder.fact("hook", identity, Reconfigure);
    folder.join(files[0].0)
}

/// A project's build folder is kept, and unlike an install it holds the paths of its tools. So
/// those paths are among a project's inputs, though they are in no dependency's key.
fn add_options_of_a_kept_folder(
    builder: &mut RecipeBuilder,
    context: &PackageContext,
    additions: &Additions,
) {
    builder.constant().set_option("CMAKE_EXPORT_COMPILE_COMMANDS", "ON");
    builder.setting("install", context.settings().install, CleanBuild);
    builder.fact("generator", context.tools.generator, CleanBuild);
    if let Some(generator) = &context.settings().generator {
        builder.note_setting("generator", generator);
    }
    for (language, command) in &context.compilers.commands {
        builder.fact(&format!("compiler.{language}.path"), command, CleanBuild);
    }
    if let Some(file) = &context.compilers.toolchain_file {
        builder.fact("toolchain.path", file, CleanBuild);
    }
    if let Some(launcher) = &additions.compiler_launcher {
        builder.fact("compiler-cache", launcher, Reconfigure);
    }
}

/// A dependency may be linked into a shared library, is never tested, and must leave no trace
/// outside its entry.
fn add_dependency_options(builder: &mut RecipeBuilder, context: &PackageContext) {
    let commands = builder.constant();
    commands.set_option("CMAKE_POSITION_INDEPENDENT_CODE", "ON");
    commands.set_option("BUILD_TESTING", "OFF");
    commands.set_option("CMAKE_EXPORT_NO_PACKAGE_REGISTRY", "ON");
    commands.set_option("CMAKE_FIND_USE_PACKAGE_REGISTRY", "OFF");

    // The generator that we choose by ourselves makes no difference to what is installed.
    if let Some(generator) = &context.settings().generator {
        builder.setting_unless_empty("generator", generator, CleanBuild);
    }
    if context.tools.generator == Generator::Make {
        // Make would otherwise compile a static library only after those that it links, which
        // Ninja doesn't wait for.
        builder.unkeyed().set_option("CMAKE_OPTIMIZE_DEPENDENCIES", "ON");
    }
}

fn add_language_options(
    builder: &mut RecipeBuilder,
    context: &PackageContext,
    additions: &Additions,
) {
    let settings = context.settings();
    for language in [Language::C, Language::Cxx, Language::Cuda, Language::Hip] {
        let name = language.cmake_name();
        let is_used = matches!(language, Language::C | Language::Cxx)
            || additions.options.contains_key(&format!("CMAKE_{name}_ARCHITECTURES"))
            || builder.commands().env.contains_key(language.compiler_variable());
        if !is_used {
            continue;
        }
        let (setting, standard) = match language {
            Language::C => ("c-standard", settings.c_standard),
            _ => ("cxx-standard", settings.cxx_standard),
        };
        if let Some(year) = standard {
            builder
                .setting(setting, year, Reconfigure)
                .set_option(&format!("CMAKE_{name}_STANDARD"), year.to_string());
        }
        if let Some(launcher) = &additions.compiler_launcher {
            builder.unkeyed().set_option(&format!("CMAKE_{name}_COMPILER_LAUNCHER"), launcher);
        }
    }
}

/// Returns the end of the names of the options through which the hook gets these flags.
fn hook_suffix(kind: FlagKind) -> &'static str {
    match kind {
        FlagKind::Compile(language) => language.cmake_name(),
        FlagKind::Link => "LINK",
    }
}

/// Returns the compile flags that go into the flags variables.
fn add_flags(
    builder: &mut RecipeBuilder,
    context: &PackageContext,
    additions: &Additions,
) -> BTreeMap<Language, Vec<Template>> {
    let mut inherited = BTreeMap::new();
    for kind in FlagKind::all() {
        let (all, commands) = flags::keyed_flags(builder, context, additions, kind);
        let flags::CMakeFlags { early, errors, last } = flags::split_for_cmake(kind, &all);
        let suffix = hook_suffix(kind);
        if !early.is_empty() {
            let variable = flags::variable_name(kind);
            commands
                .set_variable(variable, flags::around_inherited(context, variable, &[], &early));
            commands.set_option(&format!("XTASK_FLAGS_{suffix}"), Template::shell_line(&early));
        }
        for (name, flags) in [("ERRORS", errors), ("LAST", last)] {
            if !flags.is_empty() {
                commands
                    .set_option(&format!("XTASK_{name}_{suffix}"), Template::shell_line(&flags));
            }
        }
        if let FlagKind::Compile(language) = kind
            && !early.is_empty()
        {
            inherited.insert(language, early);
        }
    }
    inherited
}

fn add_users_options(builder: &mut RecipeBuilder, context: &PackageContext, additions: &Additions) {
    for (name, option) in &context.settings().options {
        // One of CMake's presets may name architectures, and the variant's own beat those.
        let is_architectures = name.starts_with("CMAKE_") && name.ends_with("_ARCHITECTURES");
        if is_architectures && additions.options.contains_key(name) {
            continue;
        }
        let keyed = match &option.cache_type {
            Some(cache_type) => format!("{} ({cache_type})", option.value),
            None => option.value.to_string(),
        };
        let commands = builder.setting(&format!("options.{name}"), keyed, Reconfigure);
        commands.options.insert(name.clone(), option.clone());
    }
}

/// These are the options that both we and the user may need, and in which neither may lose.
fn merge_with_users_options(commands: &mut Commands, context: &PackageContext, hook: &Utf8PathBuf) {
    // One of CMake's presets may give a flags variable, and CMake then ignores the environment's.
    // Ours go after it, so that configure checks get them too.
    for language in Language::ALL {
        let name = language.cmake_name();
        append_our_flags(commands, &format!("CMAKE_{name}_FLAGS"), FlagKind::Compile(*language));
    }
    for output in ["EXE", "SHARED", "MODULE"] {
        append_our_flags(commands, &format!("CMAKE_{output}_LINKER_FLAGS"), FlagKind::Link);
    }

    if !context.needs.is_empty() {
        let mut prefixes = context.prefixes(|_| true);
        commands.set_option("XTASK_PREFIXES", Template::join(prefixes.clone(), ";"));
        let of_libraries = context.prefixes(|need| !need.is_tool);
        commands.set_option("XTASK_LIBRARY_PREFIXES", Template::join(of_libraries, ";"));
        if let Some(users) = commands.options.remove("CMAKE_PREFIX_PATH") {
            prefixes.push(users.value);
        }
        commands.set_option("CMAKE_PREFIX_PATH", Template::join(prefixes, ";"));
    }

    // Our hook includes the user's own file in turn.
    if let Some(users) = commands.options.remove(cmake::HOOK_OPTION) {
        let users = CacheValue { cache_type: None, ..users };
        commands.options.insert("XTASK_PROJECT_INCLUDE_BEFORE".into(), users);
    }
    commands.set_option(cmake::HOOK_OPTION, hook);
}

fn append_our_flags(commands: &mut Commands, option: &str, kind: FlagKind) {
    let Some(ours) = commands.options.get(&format!("XTASK_FLAGS_{}", hook_suffix(kind))) else {
        return;
    };
    let ours = ours.value.clone();
    if let Some(given) = commands.options.get_mut(option) {
        given.value = given.value.clone().then(" ").then(ours);
    }
}

fn request(commands: &Commands, context: &PackageContext, additions: &Additions) -> CMakeRequest {
    let mut compilers = BTreeMap::new();
    for (language, command) in &context.compilers.commands {
        if context.compilers.requested.contains(language) {
            compilers.insert(*language, command.clone());
        }
    }
    compilers.extend(additions.compilers.clone());
    CMakeRequest {
        generator: context.tools.generator,
        options: commands.options.clone(),
        compilers,
        required_flags: additions.required_flags.clone(),
        inherited_flags: BTreeMap::new(),
        toolchain_file: context.compilers.toolchain_file.clone(),
    }
}

fn add_configure(builder: &mut RecipeBuilder, context: &PackageContext, request: CMakeRequest) {
    let mut definitions = Vec::new();
    for (name, option) in &request.options {
        definitions.push(cmake::define(name, option.cache_type.as_deref(), &option.value));
    }
    let arguments = &context.package().configure_args;
    let mut argv = cmake::configure(request.generator, definitions);
    argv.extend(arguments.iter().cloned());
    let kind = ActionKind::CMakeConfigure(request);
    let mut action = Action { kind, ..Action::new(Phase::Configure, argv) };
    if !arguments.is_empty() {
        // A path among them starts where it would if it were typed, as in `-C cacheinit.cmake`.
        action.invocation.cwd = Some(Template::folder(Place::Source, None));
    }
    let keyed = Template::shell_line(arguments);
    builder.setting_unless_empty("configure-args", keyed, Reconfigure).actions.push(action);
}

fn add_build_and_install(
    builder: &mut RecipeBuilder,
    context: &PackageContext,
    parallelism: &Parallelism,
) {
    let settings = context.settings();
    let config = context.multi_config();
    let argv = cmake::build(config, &settings.targets, &settings.build_args);
    let build = Action { parallelism: parallelism.clone(), ..Action::new(Phase::Build, argv) };
    keyed_targets(builder, context).actions.push(build);
    if settings.install {
        builder.constant().actions.push(Action::new(Phase::Install, cmake::install(config)));
    }
}

/// Keys the two settings that choose what `cmake --build` or `make` builds.
pub fn keyed_targets<'a>(
    builder: &'a mut RecipeBuilder,
    context: &PackageContext,
) -> &'a mut Commands {
    let settings = context.settings();
    builder.setting_unless_empty("targets", settings.targets.join(" "), Reconfigure);
    let arguments = Template::shell_line(&settings.build_args);
    builder.setting_unless_empty("build-args", arguments, Reconfigure)
}
