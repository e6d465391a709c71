use crate::support::{Sandbox, fixtures::*, tools};

fn site_compiler(sandbox: &Sandbox, value: u32) {
    sandbox.script(&format!("../site/{value}/bin/site-cc"), "exec gcc -DVALUE=$SITE_VALUE \"$@\"");
}

#[test]
fn a_setup_script_provides_the_compiler_and_its_environment() {
    let sandbox = Sandbox::new();
    sandbox
        .app_and_dep()
        .append("xtask.toml", "[toolchain.site]\nc = 'site-cc'\nsetup = 'setup.sh'");
    site_compiler(&sandbox, 1);
    for value in ["4", "5"] {
        sandbox.write("value", value).write(
            "setup.sh",
            format!("echo Welcome\nexport PATH={0}/site/1/bin:$PATH SITE_VALUE=$(cat {0}/checkout/value)", sandbox.top),
        );
        assert_eq!(sandbox.prints("--preset site"), value);
    }
    sandbox.ok("build --preset site").outcome("dep", "cached").never_says("onfiguring");
    sandbox
        .write("setup.sh", "echo no licence >&2; false")
        .refuses("build --preset site")
        .says("no licence");
}

fn modules_are_loaded_and_keyed(sandbox: &Sandbox) {
    let sandbox = sandbox.env("MODULEPATH", sandbox.top.join("modules"));
    sandbox.app_and_dep().manifest(&format!(
        "vars.v = '2'\n{APP_AND_DEP}[toolchain.site]\nc = 'site-cc'\nmodules = ['site/${{vars.v}}']"
    ));
    for value in [2, 3] {
        site_compiler(&sandbox, value);
        sandbox.write(
            &format!("../modules/site/{value}"),
            format!(
                "#%Module\nprepend-path PATH {}/site/{value}/bin\nsetenv SITE_VALUE {value}\n",
                sandbox.top
            ),
        );
        assert_eq!(sandbox.prints(&format!("--preset site+v={value}")), value.to_string());
    }
    sandbox.ok("why dep --preset site").says("is cached").says("site/2");
    sandbox.refuses("build --preset site+v=9").says("the module site/9 didn't load");
}

#[test]
#[ignore = "needs Environment Modules"]
fn environment_modules_are_loaded_and_keyed() {
    modules_are_loaded_and_keyed(&Sandbox::new().env("MODULESHOME", "/usr/share/modules"));
}

#[test]
#[ignore = "needs Lmod"]
fn lmod_modules_are_loaded_and_keyed() {
    modules_are_loaded_and_keyed(
        &Sandbox::new().env("MODULESHOME", tools::prefix("lmod").join("usr/share/lmod/lmod")),
    );
}

#[test]
fn a_toolchain_files_compiler_and_includes_are_keyed() {
    let sandbox = Sandbox::new();
    let compiler = sandbox.script("../cc", "exec \"$(dirname \"$0\")/hidden\" \"$@\"");
    sandbox.app_and_dep().append("xtask.toml", "[toolchain.cross]\nfile = 'cross.cmake'");
    sandbox.write("cross.cmake", format!("set(CMAKE_C_COMPILER {compiler})\ninclude(${{CMAKE_CURRENT_LIST_DIR}}/more.cmake)\nset(CMAKE_FIND_ROOT_PATH /sysroot)\nset(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)"));
    for (hidden, included) in [(1, 10), (2, 10), (2, 20)] {
        sandbox.script("../hidden", &format!("exec gcc -DHIDDEN={hidden} \"$@\""));
        sandbox.write("more.cmake", format!("add_compile_definitions(VALUE=HIDDEN+{included})"));
        assert_eq!(sandbox.prints("--preset cross"), (hidden + included).to_string());
    }
    let other = sandbox.second_checkout("other");
    other.ok("build --preset cross").outcome("dep", "cached");
    assert_eq!(
        other.write("more.cmake", "add_compile_definitions(VALUE=7)").prints("--preset cross"),
        "7"
    );
}
