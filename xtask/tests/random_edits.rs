//! Random edits, after each of which the incremental result must equal one from scratch.
//!
//! XTASK_TEST_SEED and XTASK_TEST_STEPS choose the sequence and its length.

use crate::support::{Sandbox, fixtures::*, knob};

/// Everything that the result depends on, each with a few values.
const DIALS: [(&str, u8); 19] = [
    ("dep source", 3),
    ("app source", 3),
    ("app header", 3),
    ("dep's outside header", 3),
    ("app's outside header", 3),
    ("outside library", 3),
    ("dep option", 3),
    ("app option", 3),
    ("option default", 2),
    ("flags", 3),
    ("CFLAGS", 3),
    ("CPATH", 2),
    ("compiler", 3),
    ("hidden compiler", 2),
    ("build type", 2),
    ("generator", 2),
    ("installed file", 3),
    ("globbed source", 2),
    ("broken", 4),
];

struct World {
    sandbox: Sandbox,
    values: [u8; DIALS.len()],
    random: fastrand::Rng,
}

impl World {
    fn get(&self, name: &str) -> u8 {
        self.values[DIALS.iter().position(|(known, _)| *known == name).unwrap()]
    }

    /// Half of all edits keep the mtime, as upgrades and unpacked archives do.
    fn put(&self, path: &str, text: String) {
        if !self.sandbox.exists(path)
            || (self.sandbox.read(path) != text && self.random.clone().bool())
        {
            self.sandbox.write(path, text);
        } else if self.sandbox.read(path) != text {
            self.sandbox.replace_keeping_mtime(path, &text);
        }
    }

    fn write_sources(&self) {
        let define = |name: &str, dial: &str| format!("#define {name} {}\n", self.get(dial));
        let shown = |own: &str| {
            format!(
                "#include <stdio.h>\n#include <by_path.h>\n#define TEXT(x) #x\n#define SHOW(x) printf(#x \"=%s \", TEXT(x))\n\
                 static void show(void) {{ SHOW(OUTSIDE); SHOW(OPTION); SHOW(FLAG); SHOW(INHERITED); SHOW(BY_PATH); SHOW(COMPILER); SHOW(NDEBUG); {own} }}\n"
            )
        };
        self.put("../include/for_dep.h", define("OUTSIDE", "dep's outside header"));
        self.put("../include/for_app.h", define("OUTSIDE", "app's outside header"));
        self.put(
            "dep/dep.c",
            format!(
                "#include <for_dep.h>\n{}int dep(void) {{ show(); return {}; }}\n",
                shown(""),
                self.get("dep source")
            ),
        );
        self.put("app/own.h", define("OWN", "app header"));
        let end = if self.get("broken") == 1 { "" } else { ";" };
        let body =
            format!("printf(\"%d %d {}\\n\", dep(), outside()){end}", self.get("app source"));
        self.put("app/main.c", format!("#include <dep.h>\n#include <for_app.h>\n#include \"own.h\"\nint outside(void);\n{}int main(void) {{ show(); {body} }}\n", shown("SHOW(OWN);")));
        let option = format!(
            "set(OPTION default{} CACHE STRING \"\")\nadd_compile_definitions(OPTION=${{OPTION}})",
            self.get("option default")
        );
        let installed = [
            "",
            "install(FILES own.h DESTINATION share)",
            "install(FILES main.c DESTINATION share RENAME own.h)",
        ][self.get("installed file") as usize];
        self.put("app/CMakeLists.txt", format!(
            "{HEAD}project(app C)\nenable_testing()\n{option}\nfind_package(dep REQUIRED)\nfile(GLOB sources *.c)\nadd_executable(app ${{sources}})\n\
             target_link_libraries(app dep {}/lib/liboutside.a)\ninstall(TARGETS app)\n{installed}\nadd_test(NAME app COMMAND app)\n",
            self.sandbox.top
        ));
        if self.get("globbed source") == 1 {
            self.put(
                "app/more.c",
                "#include <stdio.h>\n__attribute__((constructor)) static void more(void) { puts(\"more\"); }\n".into(),
            );
        } else {
            self.sandbox.sh("rm -f app/more.c");
        }
        let option = |dial: &str| {
            if self.get(dial) == 0 {
                String::new()
            } else {
                format!("options.OPTION = {}\n", self.get(dial))
            }
        };
        let flag = if self.get("flags") == 0 {
            String::new()
        } else {
            format!(", '-DFLAG={}'", self.get("flags"))
        };
        self.sandbox.manifest(&format!(
            "default-preset = 'p'\n[preset.p]\nbuild-type = '{}'\nflags.c = ['-isystem', '{}/include'{flag}]\n\
             [project.app]\npath = 'app'\nneeds = ['dep']\ngenerator = '{}'\n{}[dependency.dep]\npath = 'dep'\n{}",
            ["Debug", "Release"][self.get("build type") as usize],
            self.sandbox.top,
            ["Ninja", "Unix Makefiles"][self.get("generator") as usize],
            option("app option"),
            option("dep option"),
        ));
    }

    fn write_machine(&self) -> Sandbox {
        let (sandbox, top) = (&self.sandbox, &self.sandbox.top);
        sandbox.script(
            "../hidden-cc",
            &format!("exec gcc -DCOMPILER=hidden{} \"$@\"", self.get("hidden compiler")),
        );
        let library = self.get("outside library");
        sandbox.sh(&format!(
            "cmp -s ../lib/{library}.a ../lib/liboutside.a || cp -p ../lib/{library}.a ../lib/liboutside.a"
        ));
        let compiler = ["gcc".into(), "gcc -DCOMPILER=argument".into(), format!("{top}/front-cc")]
            [self.get("compiler") as usize]
            .clone();
        let inherited = ["", "-DINHERITED=1", "-DINHERITED=2"][self.get("CFLAGS") as usize];
        sandbox
            .env("CC", compiler)
            .env("CFLAGS", inherited)
            .env("CPATH", format!("{top}/path{}", self.get("CPATH")))
    }
}

/// The exit code, and if it is 0 what is installed and what the program prints.
fn result(sandbox: &Sandbox) -> (i32, String) {
    let run = sandbox.run("build");
    let describe = "find . -type f | sort; cat share/own.h 2>/dev/null || true; bin/app";
    (
        run.code,
        if run.code == 0 { sandbox.at(run.prefix("app")).sh(describe) } else { String::new() },
    )
}

#[test]
fn an_incremental_build_gives_what_one_from_scratch_gives() {
    let (seed, sandbox) = (knob("XTASK_TEST_SEED", 1), Sandbox::new());
    sandbox.library(
        "dep",
        "set(OPTION none CACHE STRING \"\")\nadd_compile_definitions(OPTION=${OPTION})",
        "0",
    );
    sandbox.script("../front-cc", "exec \"$(dirname \"$0\")/hidden-cc\" \"$@\"");
    for value in 0..3 {
        sandbox.write(&format!("../path{value}/by_path.h"), format!("#define BY_PATH {value}\n"));
        sandbox
            .write("../lib/outside.c", format!("int outside(void) {{ return {value}; }}"))
            .sh(&format!("cd ../lib && cc -c outside.c && ar rcs {value}.a outside.o"));
    }
    let mut world =
        World { sandbox, values: [0; DIALS.len()], random: fastrand::Rng::with_seed(seed) };
    let mut history = Vec::new();
    for step in 0..=knob("XTASK_TEST_STEPS", 15) {
        world.write_sources();
        let incremental = world.write_machine();
        let scratch = incremental
            .with_cache("scratch/cache")
            .env("XTASK_BUILD_DIR", incremental.top.join("scratch/build"));
        let expected = result(&scratch);
        assert_eq!(
            expected.0,
            i32::from(world.get("broken") == 1),
            "seed {seed}, step {step}: {history:?}"
        );
        assert_eq!(result(&incremental), expected, "seed {seed}, step {step}: {history:?}");
        scratch.sh("rm -r ../scratch");
        if world.get("broken") == 1 {
            *world.values.last_mut().unwrap() = 0;
        }
        for _ in 0..world.random.usize(1..=2) {
            let dial = world.random.usize(..DIALS.len());
            let (name, count) = DIALS[dial];
            world.values[dial] = (world.values[dial] + world.random.u8(1..count)) % count;
            history.push((step + 1, name, world.values[dial]));
        }
    }
}
