//! The environment through which a package finds what it needs, and through which one without CMake
//! gets its flags.

use super::{flags, recipe::PackageContext};
use crate::{
    config::{BuildSystem, FlagKind},
    driver::{autotools, depfiles},
    ecosystem::Additions,
    model::{Language, Place, Template},
};
use std::collections::BTreeMap;

impl PackageContext<'_> {
    pub fn prefixes(&self) -> impl Iterator<Item = Template> {
        self.needed.iter().map(|unit| Template::folder(Place::Prefix, Some(&unit.package.name)))
    }

    /// The manifest's variables that name folders, and the paths on which needed packages are
    /// found.
    pub fn search_paths(&self, additions: &Additions) -> BTreeMap<String, Template> {
        let late = self.settings().env.iter().filter(|(_, value)| value.literal().is_none());
        let mut env: BTreeMap<String, Template> =
            late.map(|(name, value)| (name.clone(), value.clone())).collect();
        let mut extend = |name: &str, first: Vec<Template>, last: Vec<Template>| {
            if !first.is_empty() || !last.is_empty() {
                let given = env
                    .get(name)
                    .cloned()
                    .or_else(|| self.context.environment.get(name).map(Template::from));
                env.insert(
                    name.into(),
                    Template::join(first.into_iter().chain(given).chain(last), ":"),
                );
            }
        };
        let tools = self
            .prefixes()
            .zip(self.needed)
            .filter(|(_, unit)| unit.package.tool)
            .map(|(prefix, _)| prefix.then("/bin"));
        extend("PATH", additions.path.iter().map(Template::from).collect(), tools.collect());
        // CMake's FindPkgConfig looks under CMAKE_PREFIX_PATH by itself.
        if self.context.package.build_system != BuildSystem::CMake {
            let folders = self.prefixes().flat_map(|prefix| {
                ["/lib", "/lib64", "/share"]
                    .map(|folder| prefix.clone().then(folder).then("/pkgconfig"))
            });
            extend("PKG_CONFIG_PATH", folders.collect(), Vec::new());
            extend("CMAKE_PREFIX_PATH", self.prefixes().collect(), Vec::new());
        }
        env
    }

    /// What `configure` scripts and Makefiles read.
    pub fn add_plain_variables(&self, additions: &Additions, env: &mut BTreeMap<String, Template>) {
        let (settings, environment) = (self.settings(), self.context.environment);
        let flag = |start: &str, prefix: &Template, folder: &str| {
            Template::from(start).then(prefix.clone()).then(folder)
        };
        let linked: Vec<Template> = self
            .prefixes()
            .zip(self.needed)
            .filter(|(_, unit)| !unit.package.tool)
            .map(|(prefix, _)| prefix)
            .collect();
        let includes: Vec<Template> =
            linked.iter().map(|prefix| flag("-I", prefix, "/include")).collect();
        env.insert(
            "CPPFLAGS".into(),
            flags::with_inherited(environment, settings, "CPPFLAGS", &includes, &[]),
        );
        for kind in FlagKind::all() {
            let mut first: Vec<Template> = Vec::new();
            match kind {
                FlagKind::Link => {
                    let folders = linked
                        .iter()
                        .flat_map(|prefix| ["/lib", "/lib64"].map(|folder| (prefix, folder)));
                    first.extend(folders.flat_map(|(prefix, folder)| {
                        [flag("-L", prefix, folder), flag("-Wl,-rpath,", prefix, folder)]
                    }));
                }
                FlagKind::Compile(language @ (Language::C | Language::Cxx | Language::Fortran)) => {
                    first.extend(
                        autotools::build_type_flags(&settings.build_type)
                            .iter()
                            .chain(&["-fPIC"])
                            .map(|flag| (*flag).into()),
                    );
                    first.extend(
                        settings
                            .c_standard
                            .filter(|_| language == Language::C)
                            .map(|year| format!("-std=gnu{year}").into()),
                    );
                    first.extend(
                        settings
                            .cxx_standard
                            .filter(|_| language == Language::Cxx)
                            .map(|year| format!("-std=gnu++{year}").into()),
                    );
                }
                FlagKind::Compile(_) => {}
            }
            let name = flags::variable(kind);
            env.insert(
                name.into(),
                flags::with_inherited(
                    environment,
                    settings,
                    name,
                    &first,
                    &flags::combined(settings, additions, kind),
                ),
            );
        }
        env.extend(env.get("FFLAGS").cloned().map(|flags| ("FCFLAGS".into(), flags)));
        env.retain(|_, value| !value.is_empty());
        env.insert("CC_PRINT_HEADERS".into(), "1".into());
        for (name, file) in depfiles::TRACE_VARIABLES {
            env.insert(name.into(), Template::folder(Place::Build, None).then("/").then(file));
        }
    }
}
