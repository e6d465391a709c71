//! The large toolchains that `scripts/test.sh --full` installs, for the tests that are otherwise ignored.

use super::{REPOSITORY, Sandbox};
use camino::{Utf8Path, Utf8PathBuf};

/// Fails, and never skips, if it isn't installed.
pub fn prefix(name: &str) -> Utf8PathBuf {
    let tools = std::env::var("XTASK_TEST_TOOLS").expect("run this through `scripts/test.sh --full`");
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
            "[dependency.bundle]\nfetch-command = ['{REPOSITORY}/scripts/fetch/kokkos.sh', '4.4.01', '${{out}}']\n\
             sha256 = '15dd1370cf4382a63cccb83ccde43c678c7026ebbecd8690d5f10240e8c48148'\nbuild-system = 'prebuilt'\n"
        ));
        fetcher.ok("build --only bundle").prefix("bundle")
    }

    /// Makes `function` of the C library fail or misbehave, in every process of a run.
    pub fn with_preload(&self, source: &str) -> Self {
        self.write("../preload.c", source).sh("cc -shared -fPIC -o ../preload.so ../preload.c -ldl");
        self.env("LD_PRELOAD", self.top.join("preload.so"))
    }
}
