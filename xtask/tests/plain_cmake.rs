//! What plain CMake builds, xtask builds alike, and it writes nothing outside its own folders.

use crate::support::{Sandbox, fixtures::*, tools};
use insta::assert_snapshot;

const EMPTY_MAIN: &str = "int main(void) { return 0; }";

fn app(settings: &str, body: &str, main: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.manifest(&format!("{APP}{settings}")).app(body, main);
    sandbox
}

#[test]
fn werror_fails_a_targets_warning_and_no_feature_check() {
    let body = "include(CheckFunctionExists)\n\
                check_function_exists(strndup HAVE_IT)\n\
                add_compile_definitions(VALUE=0${HAVE_IT})\n\
                add_compile_options(-Wall)";
    let sandbox = app("", body, PRINT_VALUE);
    assert_eq!(sandbox.prints("--preset werror"), "1");
    sandbox.append("app/main.c", "static int unused;");
    sandbox.fails("build --preset werror").says("unused");
}

#[test]
fn a_target_may_exempt_itself_from_werror() {
    let main = format!("static int unused;\n{EMPTY_MAIN}");
    app("", "add_compile_options(-Wall -Wno-error)", &main).ok("build --preset werror");
}

#[test]
#[cfg(target_os = "linux")]
fn static_programs_are_installed_and_run() {
    for body in [
        "add_link_options(-static)",
        "set(CMAKE_POSITION_INDEPENDENT_CODE ON)\nadd_link_options(-static-pie)",
        "add_library(how INTERFACE)\n\
         target_link_options(how INTERFACE -static)\n\
         link_libraries(how)",
    ] {
        assert_eq!(app("", body, PRINT_VALUE).prints(""), "0", "{body}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_projects_default_rpath_is_not_pre_empted() {
    let body = "if(NOT CMAKE_INSTALL_RPATH)\nset(CMAKE_INSTALL_RPATH /its/own)\nendif()";
    let sandbox = app("", body, EMPTY_MAIN);
    let program = sandbox.read(sandbox.ok("build").prefix("app").join("bin/app"));
    assert!(program.contains("/its/own") && !program.contains("$ORIGIN"));
}

#[test]
fn a_library_that_is_linked_by_its_flags_is_found_by_tests_and_once_installed() {
    let sandbox = Sandbox::new();
    sandbox.app_and_dep().library("dep", "set(BUILD_SHARED_LIBS ON)", "4");
    let body = "find_library(DEP dep REQUIRED)\n\
                cmake_path(GET DEP PARENT_PATH folder)\n\
                link_libraries(-L${folder} -ldep)";
    let main = "#include <stdio.h>\nint dep(void);\nint main(void) { printf(\"%d\", dep()); }";
    assert_eq!(sandbox.app(body, main).prints(""), "4");
}

const CROSS: &str = "set(CMAKE_SYSTEM_NAME Linux)\n\
                     set(CMAKE_FIND_ROOT_PATH ${CMAKE_CURRENT_LIST_DIR}/sysroot)\n\
                     set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)\n\
                     set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)\n\
                     set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)\n\
                     list(APPEND CMAKE_PREFIX_PATH /)\n";
const CROSS_TOOLCHAIN: &str = "[toolchain.cross]\nfile = 'cross.cmake'";

#[test]
#[cfg(target_os = "linux")]
fn a_cross_build_finds_its_dependencies_and_nothing_of_the_host() {
    let sandbox = Sandbox::new();
    sandbox.app_and_dep().write("cross.cmake", CROSS).append("xtask.toml", CROSS_TOOLCHAIN);
    let check = "find_path(HEADER stdio.h)\nif(HEADER)\nmessage(FATAL_ERROR ${HEADER})\nendif()";
    sandbox.append("app/CMakeLists.txt", check).ok("build --preset cross --until configure");
}

#[test]
#[cfg(target_os = "linux")]
fn a_tool_of_a_cross_build_is_built_for_this_machine() {
    let sandbox = Sandbox::new();
    sandbox.bare_app_and_dep().append("xtask.toml", &format!("tool = true\n{CROSS_TOOLCHAIN}"));
    sandbox.write("cross.cmake", "include(${CMAKE_CURRENT_LIST_DIR}/common.cmake)");
    sandbox.write("common.cmake", CROSS);
    let refuse = |condition| format!("if({condition})\nmessage(FATAL_ERROR wrong)\nendif()");
    sandbox.append("dep/CMakeLists.txt", &refuse("CMAKE_CROSSCOMPILING"));
    sandbox.append("app/CMakeLists.txt", &refuse("NOT CMAKE_CROSSCOMPILING"));
    sandbox.ok("build --preset cross");
}

#[test]
fn a_toolchain_files_project_include_runs_beside_the_hook() {
    for storage in ["", "CACHE FILEPATH \"\""] {
        let settings = "flags.c = ['-DOURS=2']\n[toolchain.own]\nfile = 'own.cmake'";
        let sandbox = app(settings, "set(CMAKE_C_FLAGS -Wall)", PRINT_VALUE);
        let line =
            format!("set(CMAKE_PROJECT_INCLUDE ${{CMAKE_CURRENT_LIST_DIR}}/it.cmake {storage})");
        sandbox.write("own.cmake", line).write("it.cmake", "add_compile_definitions(VALUE=OURS+1)");
        assert_eq!(sandbox.prints("--preset own"), "3");
    }
}

#[test]
fn a_project_that_shuts_the_hook_out_is_warned_of() {
    let sandbox = Sandbox::bare_project("test.enabled = false", "");
    let lists = sandbox.read("app/CMakeLists.txt");
    let own = "set(CMAKE_PROJECT_INCLUDE_BEFORE ${CMAKE_SOURCE_DIR}/own.cmake)\nproject(";
    sandbox.write("app/own.cmake", "").write("app/CMakeLists.txt", lists.replace("project(", own));
    assert_snapshot!(sandbox.ok("build").messages(), @"
    warning: app sets CMAKE_PROJECT_INCLUDE_BEFORE, and so may lack some of the variant's
        flags, its RPATH and its pins
     |
     = help: make it include what CMAKE_PROJECT_INCLUDE_BEFORE held before, too
    ");
}

#[test]
fn configure_args_reach_cmake_and_an_edit_of_their_file_is_noticed() {
    let arguments = "configure-args = ['-C', 'first.cmake']";
    let sandbox = app(arguments, "add_compile_definitions(VALUE=${FIRST})", PRINT_VALUE);
    for value in ["6", "7"] {
        sandbox.write("app/first.cmake", format!("set(FIRST {value} CACHE STRING \"\")"));
        assert_eq!(sandbox.prints(""), value);
    }
}

/// The folder ../site stands for one such as Python's, and holds a file of the user's.
fn with_site(sandbox: &Sandbox) -> String {
    sandbox.write("../site/module", "the user's");
    sandbox.top.join("site").into()
}

#[track_caller]
fn assert_site_is_untouched(sandbox: &Sandbox) {
    assert_eq!(sandbox.sh("ls ../site && cat ../site/module"), "module\nthe user's");
}

#[test]
fn what_a_dependency_installs_at_an_absolute_path_is_left_out() {
    let sandbox = Sandbox::new();
    let rule =
        format!("install(FILES CMakeLists.txt DESTINATION {} RENAME module)", with_site(&sandbox));
    let script = r#"install(CODE "file(READ ${CMAKE_INSTALL_PREFIX}/share/CMakeLists.txt text)")"#;
    sandbox.bare_app_and_dep().bare_dependency("dep", &format!("{rule}\n{script}"));
    assert_snapshot!(sandbox.ok("build").messages(), @"
    warning: dep installs [TMP]/site/module outside its prefix, which was left out
     |
     = help: give it a relative DESTINATION, by an option or a patch; a step may write anywhere
    ");
    assert_site_is_untouched(&sandbox);
}

#[test]
fn what_make_installs_at_an_absolute_path_is_left_out() {
    let sandbox = Sandbox::new();
    let site = with_site(&sandbox);
    sandbox.bare_app_and_dep().append("xtask.toml", "build-system = 'autotools'");
    let makefile = format!(
        "all:\ninstall:\n\tmkdir -p $(DESTDIR){site}\n\ttouch $(DESTDIR)PREFIX/ours\n\t\
         ln -s $(DESTDIR)PREFIX/ours $(DESTDIR)PREFIX/link\n\techo > $(DESTDIR){site}/module\n"
    );
    sandbox.write("dep/Makefile.in", makefile);
    let configure = r#"sed "s|PREFIX|${1#--prefix=}|g" "$(dirname "$0")/Makefile.in" > Makefile"#;
    sandbox.script("dep/configure", configure);
    assert!(sandbox.ok("build").warns(1).prefix("dep").join("link").exists());
    assert_site_is_untouched(&sandbox);
}

#[test]
#[cfg(target_os = "linux")]
fn an_install_script_that_ignores_destdir_is_stopped() {
    for package in ["dep", "app"] {
        let sandbox = Sandbox::new().env("XTASK_OBSERVE", "on");
        let site = with_site(&sandbox);
        let script = format!("install(CODE \"file(WRITE {site}/module theirs)\")");
        sandbox.bare_app_and_dep().append(&format!("{package}/CMakeLists.txt"), &script);
        let run = sandbox.fails("build").masking(format!("of {package}"), "of [PACKAGE]");
        insta::allow_duplicates! {
            assert_snapshot!(run.messages(), @"
            error: the install of [PACKAGE] may not change [TMP]/site/module
             |
             = help: give it a relative DESTINATION, by an option or a patch; a step may write anywhere
            ");
        }
        assert_site_is_untouched(&sandbox);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn an_install_script_is_stopped_when_a_name_that_it_used_has_become_a_link() {
    // Each way ends with the name `used` leading to the site, just after a call inside that name.
    for way in ["unlink used/x; ln -s SITE used", "ln -s SITE new; unlink used/x; mv new used"] {
        let sandbox = Sandbox::new().env("XTASK_OBSERVE", "on");
        let way = way.replace("SITE", &with_site(&sandbox));
        let script = sandbox.script("app/install.sh", &format!("{way} && echo >used/module"));
        let lists = format!("install(CODE \"execute_process(COMMAND {script})\")");
        sandbox.bare_app_and_dep().append("app/CMakeLists.txt", &lists);
        sandbox.ok("build").says("may not change");
        assert_site_is_untouched(&sandbox);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn an_install_scripts_programs_may_write_only_temporary_files_elsewhere() {
    let sandbox = Sandbox::new().env("XTASK_OBSERVE", "on");
    let site = with_site(&sandbox);
    let program = sandbox.script(
        "../program",
        &format!(
            "own=$(mktemp -d) && echo 1 > $own/x && cp $own/x $1/made && rm -r $own\n\
             ln -s {site} $1/door\n\
             rm {site}/module; mv {site}/module $1; mkdir {site}/new; echo > $1/door/module"
        ),
    );
    let script =
        format!("install(CODE \"execute_process(COMMAND {program} ${{CMAKE_INSTALL_PREFIX}})\")");
    sandbox.bare_app_and_dep().append("dep/CMakeLists.txt", &script);
    assert!(sandbox.ok("build").warns(1).prefix("dep").join("made").exists());
    assert_site_is_untouched(&sandbox);
}

#[test]
#[ignore = "needs root"]
fn a_user_can_install_a_read_only_folder() {
    for script in ["", "install(CODE \"set(x)\")"] {
        let rule =
            "install(DIRECTORY data TYPE DATA DIRECTORY_PERMISSIONS OWNER_READ OWNER_EXECUTE)";
        let sandbox = Sandbox::bare_project("", &format!("{rule}\n{script}"));
        let user = sandbox.write("app/data/file", "old").as_nobody();
        user.ok("build");
        user.write("app/data/file", "new");
        assert_eq!(user.read(user.ok("build").prefix("app").join("share/data/file")), "new");
    }
}

#[test]
fn a_nested_build_that_is_given_other_flags_is_warned_of_on_every_run() {
    for generator in GENERATORS {
        let sandbox = Sandbox::new();
        let settings = format!("generator = '{generator}'\nflags.c = ['-DVALUE=3']");
        sandbox.superbuild(PRINT_VALUE).append("xtask.toml", &settings);
        sandbox.ok("build --until install").has_no_messages();
        let lists = sandbox.read("app/CMakeLists.txt");
        let lists = lists.replace("CMAKE_ARGS", "CMAKE_ARGS -DCMAKE_C_FLAGS=-fPIC");
        sandbox.write("app/CMakeLists.txt", lists).ok("build --until install").warns(1);
        insta::allow_duplicates! {
            assert_snapshot!(sandbox.ok("build --until install").messages(), @"
            warning: the nested build `inner-prefix/src/inner-build` of app is compiled without
                -DVALUE=3
             |
             = help: it takes the variant's compilers and flags from CC, CFLAGS and their like, unless
                it is given others; hand it CMAKE_<LANG>_FLAGS and CMAKE_TOOLCHAIN_FILE as they are
            ");
        }
    }
}

#[test]
fn a_nested_build_with_another_compiler_is_warned_of() {
    let sandbox = Sandbox::new();
    let wrapper = sandbox.script("own-cc", r#"exec cc "$@""#);
    sandbox.superbuild(PRINT_VALUE).append("xtask.toml", "[toolchain.own]\nfile = 'own.cmake'");
    sandbox.write("own.cmake", format!("set(CMAKE_C_COMPILER {wrapper})"));
    sandbox.append("app/CMakeLists.txt", "enable_language(C)");
    sandbox.ok("build --preset own --until install").warns(1).says("isn't the variant's compiler");
}

#[test]
fn what_a_test_builds_gets_the_variants_flags_or_a_warning() {
    let sandbox = Sandbox::new();
    sandbox.app("", "int main(void) { return VALUE - 3; }").sh("mv app inner");
    let test = |options: &str| {
        format!(
            "add_test(NAME t COMMAND ${{CMAKE_CTEST_COMMAND}} --build-and-test \
             ${{CMAKE_SOURCE_DIR}}/../inner inner --build-generator ${{CMAKE_GENERATOR}} \
             {options} --test-command app)"
        )
    };
    sandbox.manifest(&format!("{APP}flags.c = ['-DVALUE=3']")).bare("app", &test(""));
    sandbox.ok("test").has_no_messages();
    sandbox.bare("app", &test("--build-options -DCMAKE_C_FLAGS=-DVALUE=03"));
    sandbox.ok("test").warns(1).says("without -DVALUE=3");
}

#[test]
fn ctests_arguments_mean_the_same_under_a_sanitizer() {
    let body = "set(MEMORYCHECK_TYPE AddressSanitizer)\ninclude(CTest)";
    let sandbox = app("", body, EMPTY_MAIN);
    for preset in ["debug", "asan"] {
        let run = sandbox.ok(&format!("test --preset {preset} -- -T memcheck"));
        assert_eq!(run.tests("passed"), ["app"]);
        sandbox.ok(&format!("test --preset {preset} -- -T test"));
        sandbox.sh(&format!("ls build/{preset}/app/Testing/*/Test.xml"));
    }
    sandbox.write("app/main.c", "int main(void) { return 1; }");
    assert_eq!(sandbox.fails("test --preset debug -- -T memcheck").tests("failed"), ["app"]);
}

#[test]
fn a_presets_toolchain_file_is_looked_for_in_its_build_folder_first() {
    let sandbox = app("", "", PRINT_VALUE);
    let presets = r#"{ "version": 3, "configurePresets": [
        { "name": "base", "hidden": true, "binaryDir": "out/${presetName}" },
        { "name": "own", "inherits": "base", "toolchainFile": "it.cmake" } ] }"#;
    sandbox.write("app/CMakePresets.json", presets);
    sandbox.write("app/it.cmake", "set(CMAKE_C_FLAGS_INIT -DVALUE=1)");
    assert_eq!(sandbox.prints("--preset cmake:own"), "1");
    sandbox.write("app/out/own/it.cmake", "set(CMAKE_C_FLAGS_INIT -DVALUE=2)");
    assert_eq!(sandbox.prints("--preset cmake:own"), "2");
}

#[test]
fn a_preset_with_a_plus_in_its_name_is_refused_for_that() {
    let sandbox = Sandbox::bare_project("", "");
    let presets = r#"{ "version": 3, "configurePresets": [
        { "name": "linux", "hidden": true }, { "name": "linux+static", "inherits": "linux" } ] }"#;
    sandbox.write("app/CMakePresets.json", presets).ok("list").warns(1);
    assert_snapshot!(sandbox.refuses("build --preset cmake:linux+static").messages(), @"
    error: the CMake preset `linux+static` can't be part of a variant
     |
     = help: add one that inherits it, with no `+` or `=` in its name
    ");
}

#[test]
#[ignore = "needs Conan"]
fn the_presets_of_the_real_conan_work() {
    let sandbox = Sandbox::new();
    let main = "#include <stdio.h>\n#include <dep.h>\nint main(void) { printf(\"%d\", dep()); }";
    sandbox.manifest(APP).library("dep", "", "8");
    sandbox.app("find_package(dep REQUIRED)\nlink_libraries(dep::dep)", main);
    sandbox.write(
        "dep/conanfile.py",
        "from conan import ConanFile\n\
         from conan.tools.cmake import CMake\n\
         class Dep(ConanFile):\n  \
           name, version = 'dep', '1.0'\n  \
           settings = 'os', 'arch', 'compiler', 'build_type'\n  \
           generators, exports_sources = 'CMakeToolchain', '*'\n  \
           def build(self): CMake(self).configure(); CMake(self).build()\n  \
           def package(self): CMake(self).install()\n  \
           def package_info(self): self.cpp_info.libs = ['dep']\n",
    );
    sandbox.write(
        "app/conanfile.txt",
        "[requires]\ndep/1.0\n[generators]\nCMakeDeps\nCMakeToolchain\n[layout]\ncmake_layout\n",
    );
    let conan = sandbox.path_first(tools::prefix("conan").join("bin"));
    conan.env("CONAN_HOME", sandbox.top.join("conan")).sh(
        "conan profile detect && conan create --no-remote dep && conan install --no-remote app",
    );
    assert_eq!(sandbox.prints("--preset cmake:conan-release"), "8");
}
