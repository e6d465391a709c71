//! Random edits to tests that pass files to each other. With `--reuse`, each must get the verdict
//! that it gets without.

use crate::support::{Run, Sandbox, knob};

const TESTS: usize = 7;
const DATA_FILES: usize = 3;

/// Returns a line that reads data, or that reads, writes or looks for a file of the tests'.
fn random_line(random: &mut fastrand::Rng) -> String {
    let data = format!("$S/data{}", random.usize(..DATA_FILES));
    let [made, other] = [(); 2].map(|()| ["a", "b", "c", "d/e"][random.usize(..4)]);
    match random.u8(..12) {
        0 | 1 => format!("cat {data} >{made}"),
        2 => format!("cat {data} >>{made}"),
        3 => format!("cp {other} copy; mv copy {made}"),
        4 => format!("grep -q 0 {made}"),
        5 => format!("test ! -e {made}"),
        6 => format!("rm {made}"),
        7 => "mkdir -p d".into(),
        8 => "ls d | grep -q e".into(),
        _ => format!("grep -q '[01]' {data}"),
    }
}

fn write_lists(sandbox: &Sandbox, order: &[usize]) {
    let mut lines = String::new();
    for test in order {
        lines += &format!("add_test(NAME t{test} COMMAND sh -e ${{CMAKE_SOURCE_DIR}}/t{test})\n");
    }
    lines += "set_tests_properties(t0 PROPERTIES FIXTURES_SETUP f)\n";
    lines += "set_tests_properties(t1 PROPERTIES FIXTURES_REQUIRED f)";
    sandbox.bare("app", &lines);
}

fn verdicts(run: &Run) -> [Vec<String>; 2] {
    [run.tests("passed"), run.tests("failed")]
}

#[test]
fn reused_tests_get_the_verdicts_of_a_run_from_scratch() {
    let seed = knob("XTASK_TEST_SEED", 1);
    let mut random = fastrand::Rng::with_seed(seed);
    let sandbox = Sandbox::bare_project("", "");
    let write_test = |test: usize, random: &mut fastrand::Rng| {
        let text = format!("S={}/app\n{}\n", sandbox.root, random_line(random));
        sandbox.write(&format!("app/t{test}"), text);
    };
    let mut order = Vec::from_iter(0..TESTS);
    write_lists(&sandbox, &order);
    for test in 0..TESTS {
        write_test(test, &mut random);
    }
    for number in 0..DATA_FILES {
        sandbox.write(&format!("app/data{number}"), "0");
    }

    let mut reused = 0;
    for step in 0..knob("XTASK_TEST_STEPS", 25) {
        match random.u8(..8) {
            0 => order.swap(random.usize(..TESTS), random.usize(..TESTS)),
            1 | 2 => {
                let file = format!("app/data{}", random.usize(..DATA_FILES));
                sandbox.write(&file, random.u8(..3).to_string());
            }
            _ => write_test(random.usize(..TESTS), &mut random),
        }
        write_lists(&sandbox, &order);
        let part = ["", "", "", "--shard 1/2", "-E t[23]"][random.usize(..5)];
        let branch = sandbox.env("GITHUB_REF_NAME", random.u8(..2));
        let run = branch.check_out_again().run(&format!("test --reuse {part}"));
        let expected = sandbox.check_out_again().run(&format!("test {part}"));
        let context = format!("seed {seed}, step {step}: {}\n{run}", sandbox.sh("tail -n1 app/t*"));
        assert_eq!(verdicts(&run), verdicts(&expected), "{order:?} {part}, {context}");
        reused += run.report["variants"][0]["tests"]["reused"].as_u64().unwrap();
    }
    assert!(reused > 0, "no test was ever reused");
}
