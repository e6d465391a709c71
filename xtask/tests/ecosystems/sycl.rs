//! SYCL through the real DPC++.

use crate::support::{Sandbox, fixtures::APP, tools};
use insta::assert_snapshot;

fn example() -> Sandbox {
    Sandbox::new().in_repository("examples/sycl").with_cache("cache")
}

fn example_with_dpcpp() -> Sandbox {
    example().path_first(tools::prefix("dpcpp").join("bin"))
}

#[test]
#[ignore = "needs DPC++"]
fn the_example_runs_under_dpcpp() {
    example_with_dpcpp().ok("test -v -- -V").says("sum of squares: 332833500");
}

#[test]
#[ignore = "needs DPC++"]
fn another_compiler_is_refused_for_dpcpp() {
    let sandbox = example_with_dpcpp();
    let run = sandbox.refuses("build --preset dpcpp+gcc");
    let run = run.masking(sandbox.sh("command -v g++"), "[G++]");
    assert_snapshot!(run.messages(), @r"
    error: [G++] is not DPC++: it doesn't take -fsycl
     --> <built-in>/toolchains/gcc.toml:1:12
      |
    1 | [toolchain.gcc]
      |            ^^^
      |
      = help: use the `dpcpp` preset with no other toolchain after it, or name DPC++'s clang++
        in a toolchain
    ");
}

#[test]
#[ignore = "needs DPC++"]
fn a_variant_for_a_gpu_does_not_pass_on_the_cpu_unless_it_is_told_to() {
    let sandbox = Sandbox::new().path_first(tools::prefix("dpcpp").join("bin"));
    let settings = "sycl = { implementation = 'dpcpp', targets = ['spir64', 'intel_gpu_pvc'] }\n";
    sandbox.manifest(&format!("{APP}{settings}")).bare("app", "add_test(NAME any COMMAND true)");
    let run = sandbox.refuses("test");
    assert_snapshot!(run.messages(), @r#"
    error: SYCL finds no GPU here, and would run on the CPU
     |
     = help: `sycl-ls` shows what it finds. `--until install` builds without testing, and
        `test.env.ONEAPI_DEVICE_SELECTOR = "*:cpu"` tests on the CPU
    "#);
    sandbox.append("xtask.toml", "test.env.ONEAPI_DEVICE_SELECTOR = '*:cpu'").ok("test");
}
