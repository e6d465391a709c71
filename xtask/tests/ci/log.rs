use crate::support::{Run, Sandbox, fixtures::*};

fn on_github() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .env("GITHUB_ACTIONS", true)
        .env("GITHUB_WORKSPACE", &sandbox.root)
        .env("GITHUB_STEP_SUMMARY", sandbox.top.join("summary.md"))
}

/// The lines that the runner would obey.
fn commands(run: &Run) -> Vec<&str> {
    let (mut found, mut resume) = (Vec::new(), None::<String>);
    for line in run.stderr.split(['\n', '\r']).map(str::trim_start) {
        match (&resume, line.strip_prefix("::stop-commands::")) {
            (Some(_), _) => resume = resume.filter(|token| line != token),
            (None, Some(token)) => resume = Some(format!("::{token}::")),
            (None, None) => {
                found.extend((line.starts_with("::") || line.contains("##[")).then_some(line))
            }
        }
    }
    assert_eq!(resume, None);
    found
}

#[track_caller]
fn marks(run: &Run, start: &str, text: &str) {
    assert_eq!(
        commands(run).iter().filter(|line| line.starts_with(start) && line.contains(text)).count(),
        1,
        "{start} in {run}"
    );
}

#[test]
fn parallel_builds_get_groups_that_do_not_mix_and_their_output_is_never_obeyed() {
    let sandbox = on_github();
    let talk = |name: &str| {
        format!(
            "[dependency.{name}]\n\
             path = 'dep'\n\
             build-system = 'commands'\n\
             commands = [{{ run = ['sh', '../../../../../talk', '{name}', '${{prefix}}'] }}]\n"
        )
    };
    sandbox.write(
        "../talk",
        "for n in 1 2 3; do echo \"from $1\"; sleep 0.1; done; echo ' ::error::forged'; \
         echo 'x ##[error]forged'; touch \"$2/file\"",
    );
    sandbox.bare_app_and_dep().manifest(&format!(
        "{APP}needs = ['a', 'b']\n{}{}",
        talk("a"),
        talk("b")
    ));
    let run = sandbox.ok("build -j 2");
    let obeyed = commands(&run);
    assert!(
        obeyed.len() >= 8
            && obeyed
                .chunks(2)
                .all(|pair| pair[0].starts_with("::group::") && pair[1] == "::endgroup::"),
        "{run}"
    );
    for name in ["a", "b"] {
        let group = run
            .stderr
            .split(&format!("::group::{name}: build"))
            .nth(1)
            .unwrap()
            .split("::endgroup::")
            .next()
            .unwrap();
        assert_eq!(
            group.lines().filter(|line| line.starts_with("from ")).collect::<Vec<_>>(),
            [(); 3].map(|()| format!("from {name}"))
        );
    }
    assert!(sandbox.read("../summary.md").starts_with("### Passed"));

    let outside_github = sandbox.env("GITHUB_ACTIONS", "").ok("build");
    assert_eq!(commands(&outside_github), [""; 0]);
}

#[test]
fn errors_of_the_compiler_cmake_and_the_manifest_are_marked_at_their_lines_once() {
    let sandbox = on_github();
    sandbox.manifest(APP).app("", "#warning 100% sure\nint main(void) {\n  return missing;\n}\n");
    let run = sandbox.fails("build -p debug -p release --keep-going");
    marks(&run, "::error file=app/main.c,line=3,col=10,", "missing");
    marks(&run, "::warning file=app/main.c,line=1,", "100%25 sure");
    assert!(sandbox.read("../summary.md").contains("| release | - | "));
    marks(
        &sandbox.app("message(FATAL_ERROR \"no good\")", "").fails("build"),
        "::error file=app/CMakeLists.txt,line=4,",
        "no good",
    );
    marks(
        &sandbox.append("xtask.toml", "neds = []").at("app").refuses("build"),
        "::error file=xtask.toml,line=4,",
        "`needs`",
    );
}

#[test]
fn sanitizer_findings_are_marked_at_the_users_own_line() {
    let sandbox = on_github();
    sandbox.manifest(APP).app(
        "",
        "#include <stdlib.h>\n\
         #include <string.h>\n\
         int main(int n, char **a) {\n\
         char *p = malloc(1);\n\
         memset(p, 0, n + 4);\n\
         return *p;\n\
         }\n",
    );
    marks(
        &sandbox.fails("build -p asan+debug"),
        "::error file=app/main.c,line=5,",
        "heap-buffer-overflow",
    );
    sandbox.app(
        "",
        "int main(int n, char **a) {\n  int big = 2147483647;\n  return big + n == 0;\n}\n",
    );
    marks(
        &sandbox.fails("build -p ubsan+debug"),
        "::error file=app/main.c,line=3,col=14,",
        "signed integer overflow",
    );
}

#[test]
fn a_tests_name_and_output_stay_text_in_the_summary() {
    let sandbox = on_github();
    sandbox.manifest(APP).bare(
        "app",
        "add_test(NAME [[<b>a|b,c]] COMMAND sh -c [[echo '```'; echo '::add-mask::x'; false]])",
    );
    let run = sandbox.fails("build");
    marks(&run, "::error title=app%3A <b>a|b%2Cc::", "failed");
    assert!(commands(&run).iter().all(|line| !line.contains("add-mask")));
    let summary = sandbox.read("../summary.md");
    assert!(
        summary.contains(r"app: \<b\>a\|b,c") && summary.contains("````text\n```\n"),
        "{summary}"
    );
}
