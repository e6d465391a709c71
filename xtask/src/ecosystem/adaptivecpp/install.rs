//! What an install of AdaptiveCpp has, whether the variant builds it or it is on the machine.

use super::{llvm, own_build};
use crate::{
    config::Package,
    ecosystem::{
        additions::{Additions, CompilerDriver},
        context::Context,
    },
    model::{Digest, Error, Place, ProbeLifetime, Result, Template},
};
use camino::{Utf8Path, Utf8PathBuf};

/// CMake finds the package through each of these, as an option or as a variable.
const HINTS: [&str; 3] = ["AdaptiveCpp_DIR", "AdaptiveCpp_ROOT", "CMAKE_PREFIX_PATH"];

/// What couldn't be learnt is left out.
#[derive(Default)]
pub struct Install {
    pub prefix: Option<Template>,
    pub has_plugin: bool,
    /// `acpp` runs this for every target but the plain ones for the CPU.
    pub clang: Option<String>,
    /// It runs this for those, unless it is told of another.
    pub cpu_compiler: Option<String>,
    pub driver: CompilerDriver,
}

impl Install {
    pub fn built_by(context: &Context, package: &Package) -> Self {
        let prefix = Template::folder(Place::Prefix, Some(&package.name));
        let has_plugin = own_build::has_plugin(package);
        let options = &package.settings.options;
        let clang = match options.get("CLANG_EXECUTABLE_PATH") {
            Some(option) => option.value.literal().map(String::from),
            None if !has_plugin || options.contains_key("LLVM_DIR") => None,
            // If there is no LLVM, the planning of AdaptiveCpp itself says so.
            None => llvm::choose(context, package).ok().map(|llvm| llvm.clang.argv[0].clone()),
        };
        let driver = if package.has_own_folder {
            CompilerDriver::Unknown
        } else {
            CompilerDriver::KnownBy(prefix.clone())
        };
        Self { prefix: Some(prefix), has_plugin, clang, cpu_compiler: None, driver }
    }

    pub fn on_this_machine(context: &Context, additions: &mut Additions) -> Result<Self> {
        let is_hinted = HINTS.iter().any(|name| {
            context.settings().options.contains_key(*name)
                || context.environment.get(name).is_some()
        });
        let on_path = || context.facts.program(context.environment, "acpp");
        let Some(acpp) = hinted_acpp(context).or_else(on_path) else {
            if is_hinted {
                return Ok(Self { driver: CompilerDriver::Unknown, ..Self::default() });
            }
            let message = "AdaptiveCpp isn't installed here, and the manifest doesn't build it";
            let help = "add a [dependency.adaptivecpp] to the project's `needs`, \
                        or put an install's `acpp` on PATH";
            return Err(Error::input(message).help(help));
        };
        let real = context.facts.real_path(&acpp).unwrap_or(acpp.clone());
        let prefix = real.ancestors().nth(2).unwrap_or(&real);
        if !is_hinted {
            additions.option("AdaptiveCpp_ROOT", prefix.as_str());
            additions.option("CMAKE_POLICY_DEFAULT_CMP0074", "NEW");
        }
        let question = [acpp.as_str(), "--acpp-version"];
        let answer = context.facts.output(context.environment, &question, ProbeLifetime::EveryRun);
        Ok(Self::described_by(prefix, &answer.unwrap_or_default()))
    }

    fn described_by(prefix: &Utf8Path, description: &str) -> Self {
        let value = |label: &str| {
            let value = description.lines().find_map(|line| line.trim().strip_prefix(label))?;
            (value != "(unconfigured)").then(|| value.to_owned())
        };
        let identity = Digest::of_parts([prefix.as_str(), description]);
        Self {
            prefix: Some(prefix.as_str().into()),
            has_plugin: value("Plugin LLVM version: ").is_some(),
            clang: value("default-clang: "),
            cpu_compiler: value("default-cpu-cxx: "),
            driver: CompilerDriver::KnownBy(identity.short().into()),
        }
    }
}

fn hinted_acpp(context: &Context) -> Option<Utf8PathBuf> {
    for name in HINTS {
        let lists = [context.option(name), context.environment.get(name)];
        for folder in lists.into_iter().flatten().flat_map(|list| list.split([';', ':'])) {
            // The package's own files lie three folders below the prefix.
            let depth = if name.ends_with("_DIR") { 3 } else { 0 };
            let Some(prefix) = Utf8Path::new(folder).ancestors().nth(depth) else { continue };
            let acpp = context.facts.program(context.environment, &format!("{prefix}/bin/acpp"));
            if acpp.is_some() {
                return acpp;
            }
        }
    }
    None
}
