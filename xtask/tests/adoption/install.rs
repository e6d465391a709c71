//! The real `cargo install`, by both routes.

use crate::support::{REPOSITORY, Sandbox};

/// One target folder serves all, so that the dependencies compile once.
pub fn with_cargo() -> Sandbox {
    let own = std::env::vars().filter(|(name, _)| {
        ["CARGO_HOME", "CARGO_REGISTR", "CARGO_HTTP", "CARGO_NET", "RUSTUP_"]
            .iter()
            .any(|start| name.starts_with(start))
    });
    own.fold(Sandbox::new(), |sandbox, (name, value)| sandbox.env(&name, value))
        .env("CARGO_TARGET_DIR", concat!(env!("CARGO_TARGET_TMPDIR"), "/install"))
}

#[test]
#[ignore = "compiles xtask three times"]
fn xtask_installs_from_git_and_from_its_crate_and_works_outside_the_checkout() {
    let sandbox = with_cargo();
    let top = &sandbox.top;
    sandbox.sh(&format!(
        "(cd {REPOSITORY} && git ls-files -z --cached --others --exclude-standard | \
         tar -c --null --ignore-failed-read -T -) | tar -x"
    ));
    let commit = sandbox.commit(".");
    sandbox.sh(&format!(
        "cargo install --quiet --locked --debug --git file://{} --root ../from-git cmake-xtask",
        sandbox.root
    ));
    sandbox.sh("cargo package --quiet --locked --no-verify && \
         tar -xf \"$CARGO_TARGET_DIR\"/package/*.crate -C ..");
    sandbox.sh(
        "cargo install --quiet --locked --debug --path ../cmake-xtask-* --root ../from-crate && \
         rm -r ../cmake-xtask-*",
    );
    for route in ["from-crate", "from-git"] {
        assert_eq!(sandbox.sh(&format!("ls ../{route}/bin")), "xtask");
        let user =
            sandbox.at(top.join(format!("user-{route}"))).path_first(top.join(route).join("bin"));
        user.app_and_dep();
        assert_eq!(user.sh("xtask --version"), concat!("xtask ", env!("CARGO_PKG_VERSION")));
        assert!(user.sh("xtask build --preset gcc+asan 2>&1").contains("tests: 1 passed"));
    }

    let user = sandbox.at(top.join("user-from-git"));
    user.sh("../from-git/bin/xtask init --cargo");
    assert!(user.read("xtask/Cargo.toml").contains(&commit));
    assert!(user.sh("scripts/onboard.sh gcc+asan 2>&1").contains("Cached dep"));
    assert!(user.sh("cd app && cargo xtask list").contains("asan"));
}
