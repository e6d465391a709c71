//! The options and variables that a CMake package is configured with.

use super::{flags, recipe::PackageContext};
use crate::{
    config::{CacheValue, FlagKind},
    driver::cmake,
    ecosystem::Additions,
    model::{Language, Place, Role, Template, Word},
};
use camino::Utf8PathBuf;
use std::collections::BTreeMap;

/// What CMake is asked for, to be checked against what it did.
pub struct CMakeRequest {
    pub generator: &'static str,
    pub options: BTreeMap<String, CacheValue>,
    pub compilers: BTreeMap<Language, Template>,
    pub required_flags: BTreeMap<Language, Vec<String>>,
    pub toolchain_file: Option<Utf8PathBuf>,
}

impl PackageContext<'_> {
    pub fn cmake_request(
        &self,
        additions: &mut Additions,
        env: &mut BTreeMap<String, Template>,
    ) -> CMakeRequest {
        let settings = self.settings();
        let mut ours = additions.options.clone();
        let mut set = |name: &str, value: Template| drop(ours.insert(name.into(), value));
        match self.config() {
            Some(config) => set("CMAKE_CONFIGURATION_TYPES", config.into()),
            None if settings.build_type.is_empty() => {}
            None => set("CMAKE_BUILD_TYPE", settings.build_type.as_str().into()),
        }
        set("CMAKE_INSTALL_PREFIX", Template::folder(Place::Prefix, None));
        let origin = if cfg!(target_os = "macos") { "@loader_path" } else { "$ORIGIN" };
        set("CMAKE_INSTALL_RPATH", format!("{origin}/../lib;{origin}/../lib64").into());
        set("CMAKE_INSTALL_RPATH_USE_LINK_PATH", "ON".into());
        if self.context.package.role == Role::Project {
            set("CMAKE_EXPORT_COMPILE_COMMANDS", "ON".into());
        } else {
            // It may be linked into a shared library, is never tested, and must leave no trace
            // outside its entry.
            set("CMAKE_POSITION_INDEPENDENT_CODE", "ON".into());
            set("BUILD_TESTING", "OFF".into());
            set("CMAKE_EXPORT_NO_PACKAGE_REGISTRY", "ON".into());
            set("CMAKE_FIND_USE_PACKAGE_REGISTRY", "OFF".into());
            if self.tools.generator == cmake::MAKE {
                // Or Make would compile one static library only after those that it links, which
                // Ninja doesn't wait for.
                set("CMAKE_OPTIMIZE_DEPENDENCIES", "ON".into());
            }
        }
        for language in Language::ALL.iter().copied() {
            let name = language.cmake_name();
            let is_used = matches!(language, Language::C | Language::Cxx)
                || additions.options.contains_key(&format!("CMAKE_{name}_ARCHITECTURES"))
                || env.contains_key(language.compiler_variable());
            let standard = match language {
                Language::C => settings.c_standard,
                Language::Fortran => None,
                _ => settings.cxx_standard,
            };
            if let Some(standard) = standard.filter(|_| is_used) {
                set(&format!("CMAKE_{name}_STANDARD"), standard.to_string().into());
            }
            if let Some(launcher) = additions
                .compiler_launcher
                .as_ref()
                .filter(|_| is_used && language != Language::Fortran)
            {
                set(&format!("CMAKE_{name}_COMPILER_LAUNCHER"), launcher.into());
            }
        }
        for kind in FlagKind::all() {
            let (early, last) =
                flags::split_for_cmake(kind, &flags::combined(settings, additions, kind));
            let suffix =
                if let FlagKind::Compile(language) = kind { language.cmake_name() } else { "LINK" };
            if !early.is_empty() {
                let name = flags::variable(kind);
                env.insert(
                    name.into(),
                    flags::with_inherited(self.context.environment, settings, name, &[], &early),
                );
                set(&format!("XTASK_FLAGS_{suffix}"), Template::shell_line(&early));
            }
            if !last.is_empty() {
                set(&format!("XTASK_LAST_{suffix}"), Template::shell_line(&last));
            }
        }
        if let Some(file) = &self.compilers.toolchain_file {
            set("CMAKE_TOOLCHAIN_FILE", file.into());
        }

        let own = |value| CacheValue { value, cache_type: None, origin: None };
        let mut options: BTreeMap<String, CacheValue> =
            ours.into_iter().map(|(name, value)| (name, own(value))).collect();
        // One of CMake's presets may name architectures, which the variant's own beat.
        let is_beaten = |name: &String| {
            name.starts_with("CMAKE_")
                && name.ends_with("_ARCHITECTURES")
                && additions.options.contains_key(name)
        };
        options.extend(settings.options.clone().into_iter().filter(|(name, _)| !is_beaten(name)));
        add_to_given_flags(&mut options);
        if !self.needed.is_empty() {
            let theirs = options.remove("CMAKE_PREFIX_PATH").map(|option| option.value);
            options.insert(
                "CMAKE_PREFIX_PATH".into(),
                own(Template::join(self.prefixes().chain(theirs), ";")),
            );
        }
        let hook = additions
            .support(self.context.support_folder, &[("hook.cmake", cmake::HOOK.into())])
            .join("hook.cmake");
        if let Some(theirs) = options.insert("CMAKE_PROJECT_INCLUDE".into(), own((&hook).into())) {
            options
                .insert("XTASK_PROJECT_INCLUDE".into(), CacheValue { cache_type: None, ..theirs });
        }
        let requested = self
            .compilers
            .commands
            .iter()
            .filter(|(language, _)| self.compilers.requested.contains(language));
        CMakeRequest {
            generator: self.tools.generator,
            options,
            compilers: requested
                .chain(&additions.compilers)
                .map(|(language, command)| (*language, command.clone()))
                .collect(),
            required_flags: additions.required_flags.clone(),
            toolchain_file: self.compilers.toolchain_file.clone(),
        }
    }
}

/// One of CMake's presets may give a flags variable, and CMake then ignores the environment's. Ours
/// go after it, so that configure checks get them too.
fn add_to_given_flags(options: &mut BTreeMap<String, CacheValue>) {
    let compiling = Language::ALL
        .iter()
        .map(|language| (language.cmake_name().to_owned(), language.cmake_name()));
    let linking = ["EXE", "SHARED", "MODULE"].map(|kind| (format!("{kind}_LINKER"), "LINK"));
    for (theirs, ours) in compiling.chain(linking) {
        let ours = options.get(&format!("XTASK_FLAGS_{ours}")).map(|option| option.value.clone());
        if let (Some(given), Some(ours)) = (options.get_mut(&format!("CMAKE_{theirs}_FLAGS")), ours)
        {
            given.value = given.value.clone().then(" ").then(ours);
        }
    }
}
