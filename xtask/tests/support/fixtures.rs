//! The few-line projects that tests build.

use super::{Run, Sandbox};

pub const HEAD: &str = "cmake_minimum_required(VERSION 3.22)\n";
/// The project `app` with the dependency `dep`. Lines appended to it go into the dependency's
/// table.
pub const APP_AND_DEP: &str =
    "[project.app]\npath = 'app'\nneeds = ['dep']\n[dependency.dep]\npath = 'dep'\n";
pub const APP: &str = "[project.app]\npath = 'app'\n";
/// A main that prints the macro VALUE, or 0.
pub const PRINT_VALUE: &str = "#include <stdio.h>\n\
                               #ifndef VALUE\n\
                               #define VALUE 0\n\
                               #endif\n\
                               int main(void) { printf(\"%d\\n\", VALUE); }\n";
pub const GENERATORS: [&str; 2] = ["Ninja", "Unix Makefiles"];

impl Sandbox {
    /// Returns a sandbox whose only package is the project `app`, which has no languages.
    /// `settings` follow its table in the manifest, and `body` ends its CMakeLists.txt.
    pub fn bare_project(settings: &str, body: &str) -> Self {
        let sandbox = Self::new();
        sandbox.manifest(&format!("{APP}{settings}")).bare("app", body);
        sandbox
    }

    /// A CMake project with no languages, which configures at once.
    pub fn bare(&self, folder: &str, body: &str) -> &Self {
        self.write(
            &format!("{folder}/CMakeLists.txt"),
            format!("{HEAD}project(bare NONE)\nenable_testing()\n{body}\n"),
        )
    }

    /// A dependency with no languages that installs one file.
    pub fn bare_dependency(&self, folder: &str, body: &str) -> &Self {
        self.bare(folder, &format!("install(FILES CMakeLists.txt DESTINATION share)\n{body}"))
    }

    /// The program `app` from main.c, installed and tested. `body` comes before its target.
    pub fn app(&self, body: &str, main: &str) -> &Self {
        let lists = format!(
            "{HEAD}project(app C)\n\
             enable_testing()\n\
             {body}\n\
             add_executable(app main.c)\n\
             install(TARGETS app)\n\
             add_test(NAME app COMMAND app)\n"
        );
        self.write("app/CMakeLists.txt", lists).write("app/main.c", main)
    }

    /// A static library whose function of the same name returns `value`, with a header and a
    /// package file.
    pub fn library(&self, name: &str, body: &str, value: &str) -> &Self {
        let lists = format!(
            "{HEAD}project({name} C)\n\
             include(GNUInstallDirs)\n\
             {body}\n\
             add_library({name} {name}.c)\n\
             install(TARGETS {name} EXPORT {name} INCLUDES DESTINATION include)\n\
             install(FILES {name}.h TYPE INCLUDE)\n\
             install(EXPORT {name} FILE {name}Config.cmake DESTINATION share/cmake/{name})\n"
        );
        self.write(&format!("{name}/CMakeLists.txt"), lists)
            .write(&format!("{name}/{name}.h"), format!("int {name}(void);\n"));
        self.write(&format!("{name}/{name}.c"), library_source(name, value))
    }

    /// An app that prints what `dep` returns, which is the macro VALUE as `dep` saw it, or 1.
    pub fn app_and_dep(&self) -> &Self {
        let main =
            "#include <stdio.h>\n#include <dep.h>\nint main(void) { printf(\"%d\\n\", dep()); }\n";
        self.manifest(APP_AND_DEP)
            .library("dep", "", "VALUE")
            .app("find_package(dep REQUIRED)\nlink_libraries(dep)", main)
    }

    /// A project and a dependency that compile nothing. Appended lines go into the dependency's
    /// table.
    pub fn bare_app_and_dep(&self) -> &Self {
        self.manifest(APP_AND_DEP)
            .bare("app", "add_test(NAME fine COMMAND true)")
            .bare_dependency("dep", "")
    }

    /// Makes `app` a project that builds the program in inner/ through ExternalProject.
    pub fn superbuild(&self, main: &str) -> &Self {
        let body = r"
            include(ExternalProject)
            ExternalProject_Add(inner SOURCE_DIR ${CMAKE_SOURCE_DIR}/../inner
                CMAKE_ARGS -DCMAKE_INSTALL_PREFIX=${CMAKE_INSTALL_PREFIX})";
        self.app("", main).sh("mv app inner");
        self.manifest(APP).bare("app", body)
    }

    /// Builds, and returns what the installed `app` prints.
    #[track_caller]
    pub fn prints(&self, arguments: &str) -> String {
        let prefix = self.ok(&format!("build {arguments}")).prefix("app");
        self.sh(&format!("'{prefix}/bin/app'"))
    }

    /// Returns the names of the files that a run compiled, linked or generated for `app`, sorted.
    pub fn made_by(&self, run: &Run) -> String {
        if !run.phases("app").contains("build") {
            return String::new();
        }
        let log = self.read("build/default/.xtask/app/build.log");
        let is_work = |line: &&str| {
            ["] Building", "] Linking", "] Generating"].iter().any(|v| line.contains(v))
        };
        let lines = log.lines().filter(is_work);
        let mut names: Vec<&str> =
            lines.filter_map(|line| line.rsplit([' ', '/']).next()).collect();
        names.sort_unstable();
        names.join(" ")
    }

    /// Commits the folder, making it a repository if need be, and returns the commit.
    pub fn commit(&self, folder: &str) -> String {
        self.sh(&format!(
            "cd '{folder}' && git init -q -b main 2>/dev/null && git add -A && \
             git -c user.name=test -c user.email=test@example.org commit -q --allow-empty -m \
             change && git rev-parse HEAD"
        ))
    }

    pub fn sha256(&self, file: &str) -> String {
        self.sh(&format!("cmake -E sha256sum '{file}'"))[..64].into()
    }

    /// Counts what an XPath expression matches. It fails if the file isn't well-formed.
    #[track_caller]
    pub fn count_in_xml(&self, file: &str, xpath: &str) -> usize {
        self.sh(&format!("xmllint --xpath 'count({xpath})' '{file}'")).parse().unwrap()
    }
}

/// Returns shell code that waits until `condition` succeeds. It fails after two minutes, so that
/// no test hangs.
pub fn wait_in_shell(condition: &str) -> String {
    format!("n=0; until {condition}; do sleep 0.05; n=$((n+1)); [ $n -lt 2400 ] || exit 1; done")
}

pub fn library_source(name: &str, value: &str) -> String {
    format!("#ifndef VALUE\n#define VALUE 1\n#endif\nint {name}(void) {{ return {value}; }}\n")
}
