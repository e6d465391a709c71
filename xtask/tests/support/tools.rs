//! The large toolchains that `scripts/test.sh --full` installs, for the tests that are otherwise
//! ignored.

use super::{
    REPOSITORY, Sandbox, XTASK,
    fixtures::{APP, HEAD},
};
use camino::{Utf8Path, Utf8PathBuf};

/// Fails, and never skips, if it isn't installed.
pub fn prefix(name: &str) -> Utf8PathBuf {
    let tools =
        std::env::var("XTASK_TEST_TOOLS").expect("run this through `scripts/test.sh --full`");
    let prefix = Utf8Path::new(&tools).join(name);
    assert!(prefix.is_dir(), "{prefix} is missing: run `scripts/test.sh --full`");
    prefix
}

impl Sandbox {
    /// With CMake 4, Ninja 1.13 and Make 4.4.
    pub fn with_new_tools(&self) -> Self {
        self.path_first(prefix("new-tools").join("bin"))
    }

    /// One store for all tests on real Kokkos, which takes too long to fetch and build for each.
    pub fn with_shared_store(&self) -> Self {
        self.with_cache(Utf8Path::new(env!("CARGO_TARGET_TMPDIR")).join("store"))
    }

    /// Runs in a folder of this repository, and builds outside it.
    pub fn in_repository(&self, folder: &str) -> Self {
        self.with_shared_store()
            .at(Utf8Path::new(REPOSITORY).join(folder))
            .env("XTASK_BUILD_DIR", self.top.join("build"))
    }

    /// The unpacked archive that holds kokkos/ and kokkos-kernels/ at 4.4.01.
    pub fn kokkos_4_4(&self) -> Utf8PathBuf {
        let fetcher = self.with_shared_store().at(self.top.join("fetcher"));
        fetcher.bare(".", "").manifest(&format!(
            "[dependency.bundle]\n\
             fetch-command = ['{REPOSITORY}/scripts/fetch/kokkos.sh', '4.4.01', '${{out}}']\n\
             sha256 = '15dd1370cf4382a63cccb83ccde43c678c7026ebbecd8690d5f10240e8c48148'\n\
             build-system = 'prebuilt'\n"
        ));
        fetcher.ok("build --only bundle").prefix("bundle")
    }

    /// An app that prints 45, by the real Kokkos Kernels on the real Kokkos.
    pub fn kernels_consumer(&self) -> &Self {
        let bundle = self.kokkos_4_4();
        self.manifest(&format!(
            "default-preset = 'debug'\n\
         [dependency.kokkos]\n\
         path = '{bundle}/kokkos'\n\
         [dependency.kernels]\n\
         path = '{bundle}/kokkos-kernels'\n\
         needs = ['kokkos']\n\
         options.KokkosKernels_ADD_DEFAULT_ETI = false\n\
         {APP}needs = ['kernels']"
        ));
        let lists = "project(app CXX)\n\
                     find_package(KokkosKernels REQUIRED)\n\
                     add_executable(app main.cpp)\n\
                     target_link_libraries(app Kokkos::kokkoskernels)\n\
                     install(TARGETS app)\n\
                     enable_testing()\n\
                     add_test(NAME app COMMAND app)";
        self.write("app/CMakeLists.txt", format!("{HEAD}{lists}")).write(
            "app/main.cpp",
            "#include <KokkosBlas1_dot.hpp>\n\
         #include <cstdio>\n\
         int main() { Kokkos::ScopeGuard guard; Kokkos::View<double *> x(\"x\", 5);\n\
         Kokkos::deep_copy(x, 3.0); std::printf(\"%g\\n\", KokkosBlas::dot(x, x)); }",
        )
    }

    /// Gives the checkout to the user `nobody`, who then runs a copy of the binary. It needs root.
    pub fn as_nobody(&self) -> Self {
        let top = &self.top;
        self.sh(&format!("cp '{XTASK}' '{top}/xtask' && chmod 1777 '{top}' && chown -R nobody ."));
        let line = format!(
            "shift && exec setpriv --reuid=nobody --regid=nogroup --clear-groups '{top}/xtask' \"$@\""
        );
        self.env("HOME", &self.root).through(&["sh", "-c", &line, "sh"])
    }

    /// Leaves only these programs on the PATH.
    pub fn with_only_programs(&self, names: &[&str]) -> Self {
        let folder = self.top.join("only-programs");
        self.sh(&format!("mkdir '{folder}'"));
        for name in names {
            self.sh(&format!(r#"ln -s "$(command -v {name})" '{folder}'"#));
        }
        self.env("PATH", folder)
    }

    /// Makes every process of a run open `replacement` when it asks for `path`.
    #[cfg(target_os = "linux")]
    pub fn with_redirected_file(&self, path: &str, replacement: &str) -> Self {
        self.with_preload(&format!(
            r#"
            #define _GNU_SOURCE
            #include <fcntl.h>
            #include <stdarg.h>
            #include <string.h>
            #include <sys/syscall.h>
            #include <unistd.h>
            int open64(const char *path, int flags, ...) {{
                va_list more;
                va_start(more, flags);
                if (strcmp(path, "{path}") == 0) path = "{replacement}";
                return syscall(SYS_openat, AT_FDCWD, path, flags, va_arg(more, int));
            }}"#
        ))
    }

    /// Replaces functions of the C library by those in `source`, in every process of a run.
    pub fn with_preload(&self, source: &str) -> Self {
        self.write("../preload.c", source)
            .sh("cc -shared -fPIC -o ../preload.so ../preload.c -ldl");
        self.env("LD_PRELOAD", self.top.join("preload.so"))
    }
}
