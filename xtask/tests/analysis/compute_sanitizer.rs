//! The preset `compute-sanitizer`. There is no GPU here, so a stand-in writes the logs that the real
//! tool wrote on one. It always exits with 0, as the real one does if CUDA was never called.

use super::c_project;
use insta::assert_snapshot;

const STAND_IN: &str = r#"
    while [ "${1#-}" != "$1" ]; do log=${1#--log-file=}; shift; done
    { echo "========= COMPUTE-SANITIZER"; echo "$6"; } > "${log%?p}$$"
    "$@"
    exit 0"#;

#[test]
fn a_fault_or_a_gpu_that_it_cannot_check_fails_a_test_that_exits_with_0() {
    let body = r#"
        add_executable(main main.c)
        add_test(NAME clean COMMAND main "========= ERROR SUMMARY: 0 errors")
        add_test(NAME no-races COMMAND main
            "========= RACECHECK SUMMARY: 0 hazards displayed (0 errors, 0 warnings)")
        add_test(NAME host COMMAND main
            "========= Target application terminated before first instrumented API call")
        add_test(NAME overflow COMMAND main "========= Invalid __global__ write of size 4 bytes")
        add_test(NAME unsupported COMMAND main "========= Error: any other complaint")"#;
    let sandbox = c_project("", body);
    sandbox.write("app/main.c", "int main(void) {}").script("../bin/compute-sanitizer", STAND_IN);
    let run = sandbox.path_first(sandbox.top.join("bin")).fails("build -p compute-sanitizer");
    assert_eq!(run.tests("passed"), ["clean", "host", "no-races"]);
    assert!(run.messages().contains("didn't check 1 test of app: host"), "{run}");
    assert_snapshot!(run.says("Invalid __global__ write").status("FAILED"), @"
    FAILED app: overflow (compute-sanitizer reported a finding)
    FAILED app: unsupported (compute-sanitizer reported a finding)
    ");
}

#[test]
fn a_program_keeps_its_own_exit_code_or_crash() {
    let body = "
        add_executable(main main.c)
        add_test(NAME passes COMMAND main)
        add_test(NAME fails COMMAND main ==)
        add_test(NAME fails-as-meant COMMAND main ==)
        add_test(NAME crashes COMMAND main == crash)
        set_tests_properties(fails-as-meant crashes PROPERTIES WILL_FAIL ON)";
    let main = "void abort(void); int main(int n, char **v) { if (n > 2) abort(); return n - 1; }";
    let sandbox = c_project("", body);
    sandbox.write("app/main.c", main).script("../bin/compute-sanitizer", STAND_IN);
    let run = sandbox.path_first(sandbox.top.join("bin")).fails("build -p compute-sanitizer");
    assert_eq!(run.tests("passed"), ["fails-as-meant", "passes"]);
    assert_eq!(run.tests("failed"), ["crashes", "fails"]);
}
