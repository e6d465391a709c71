//! The compilers and tools that build a package, and what the ecosystems put around them.

use super::{builder::RecipeBuilder, context::PackageContext};
use crate::{
    driver::cmake,
    ecosystem::{self, Additions},
    model::{
        ChangeCost::{CleanBuild, Reconfigure},
        Compiler, Digest, Origin, Result, shell_join,
    },
};
use camino::Utf8Path;

pub fn add_toolchain(
    builder: &mut RecipeBuilder,
    context: &PackageContext,
    additions: &Additions,
) -> Result<()> {
    let platform = format!("{}-{}", std::env::consts::ARCH, std::env::consts::OS);
    builder.fact("platform", platform, CleanBuild);
    if let Some(version) = &context.tools.cmake {
        builder.fact("cmake", version, CleanBuild);
    }
    add_compilers(builder, context, additions);

    let toolchain = &context.settings().toolchain;
    let table_origin = context.package().origin("toolchain");
    if let Some(file) = &context.compilers.toolchain_file {
        let origin = toolchain.file.as_ref().map_or(table_origin, |(_, origin)| origin);
        builder
            .fact("toolchain.file", digest_of(context, file, origin)?.short(), CleanBuild)
            .set_option("CMAKE_TOOLCHAIN_FILE", file);
    }
    if let Some(script) = &toolchain.setup {
        builder.fact(
            "toolchain.setup",
            digest_of(context, script, table_origin)?.short(),
            CleanBuild,
        );
        builder.note_setting("toolchain.setup", script);
    }
    if let Some((file, _)) = &toolchain.file {
        builder.note_setting("toolchain.file", file);
    }
    if !toolchain.modules.is_empty() {
        builder.note_setting("toolchain.modules", toolchain.modules.join(", "));
    }
    add_launcher(builder, context);
    Ok(())
}

/// A compiler is keyed by what it is, so that the same one at another path gives the same key.
fn add_compilers(builder: &mut RecipeBuilder, context: &PackageContext, additions: &Additions) {
    let compilers = context.compilers;
    for (language, (name, _)) in &context.settings().toolchain.compilers {
        builder.note_setting(&format!("toolchain.{language}"), name);
    }
    for (language, compiler) in &compilers.identified {
        builder.fact(&format!("compiler.{language}"), compiler.describe(), CleanBuild);
    }
    for (language, command) in &compilers.commands {
        let identity = match compilers.identified.get(language) {
            Some(compiler) => compiler.describe(),
            None => command.to_string(),
        };
        builder
            .fact(&format!("compiler.{language}"), identity, CleanBuild)
            .set_variable(language.compiler_variable(), command.clone());
    }
    for (language, command) in &additions.compilers {
        let commands = match command.literal() {
            // The ecosystem has identified this compiler, and its answer is among its inputs.
            Some(_) => builder.constant(),
            None => builder.fact(&format!("compiler.{language}.through"), command, CleanBuild),
        };
        commands.set_variable(language.compiler_variable(), command.clone());
    }
    for (name, value) in additions.inputs.iter() {
        builder.fact(name, value, CleanBuild);
    }
}

fn digest_of(context: &PackageContext, file: &Utf8Path, origin: &Origin) -> Result<Digest> {
    let text = context.ecosystem.facts.read(file).map_err(|error| error.at(origin))?;
    Ok(Digest::of(text))
}

/// The wrapper and the container are part of the environment, so here they are only keyed.
fn add_launcher(builder: &mut RecipeBuilder, context: &PackageContext) {
    let settings = context.settings();
    if !settings.wrapper.is_empty() {
        let root = context.ecosystem.root.as_str();
        let words = settings.wrapper.iter().map(|word| word.replace(root, "${root}"));
        let wrapper = shell_join(words);
        builder.note_setting_unless_from_environment(context.package(), "wrapper", &wrapper);
        builder.fact("wrapper", wrapper, CleanBuild);
    }
    if let Some(container) = context.environment().container() {
        builder.fact("container", &container.identity, CleanBuild);
    }
}

/// An ecosystem's options are keyed one by one. Its variables only tell tools where things are and
/// how to report, and whatever in them affects a build is among the ecosystem's own inputs.
pub fn add_ecosystems(
    builder: &mut RecipeBuilder,
    context: &PackageContext,
    additions: &Additions,
) {
    let settings = context.settings();
    if !additions.is_unsanitized {
        let sanitizers: Vec<String> = settings.sanitizers.iter().map(ToString::to_string).collect();
        builder.setting_unless_empty("sanitizers", sanitizers.join(", "), Reconfigure);
    }
    for (name, value) in ecosystem::settings_in_use(settings) {
        builder.note_setting(name, value);
    }
    for (name, value) in &additions.options {
        builder
            .fact(&format!("options.{name}"), value, Reconfigure)
            .set_option(name, value.clone());
    }
    builder.unkeyed().env.extend(additions.env.clone());
    builder.unkeyed().prefix.clone_from(&additions.command_prefix);
}

/// A build that is tuned for the CPU at hand is no good on another. This looks at all the other
/// inputs, so it comes last.
pub fn add_native_cpu(builder: &mut RecipeBuilder, context: &PackageContext) {
    let is_tuned = builder.inputs().iter().any(|(name, input)| {
        Compiler::NATIVE.iter().any(|mark| input.value.contains(mark))
            || (name.ends_with("_NATIVE") && !cmake::same_value(&input.value, "OFF"))
    });
    if !is_tuned {
        return;
    }
    let compiler: &[String] = match context.compilers.identified.values().next() {
        Some(compiler) => &compiler.argv,
        None => &[],
    };
    let cpu = context.ecosystem.facts.native_cpu(context.environment(), compiler);
    builder.fact("cpu", cpu, CleanBuild);
}
