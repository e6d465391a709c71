use crate::support::{Sandbox, fixtures::*};
use serde_json::{Value, json};

const HOSTILE: &str = "</pre><img src=x onerror=document.title=1>&amp;";

/// Four variants on two dependencies, of which one is cached and one is rebuilt. One variant has a
/// failing test.
fn report() -> Sandbox {
    let sandbox = Sandbox::new();
    let tests = format!(
        "add_test(NAME [[<b>name]] COMMAND sh -c \"printf '{HOSTILE}\\\\033[31m\\\\1'; \
         ${{VERDICT}}\")\n\
         execute_process(COMMAND sleep ${{PAUSE}})"
    );
    sandbox.bare_app_and_dep().bare("app", &tests).bare_dependency("old", "# old");
    sandbox.manifest(
        &APP_AND_DEP
            .replace("['dep']", "['dep', 'old']\noptions = { VERDICT = 'true', PAUSE = 0 }"),
    );
    sandbox.append(
        "xtask.toml",
        "[dependency.old]\n\
         path = 'old'\n\
         [preset]\n\
         a = {}\n\
         b = {}\n\
         c = {}\n\
         bad.options = { VERDICT = 'false', PAUSE = 2 }\n\
         [matrix.m]\n\
         include = ['a', 'b', 'c', 'bad']",
    );
    sandbox.ok("build");
    sandbox
        .append("dep/CMakeLists.txt", "# edited")
        .fails("build -j 4 --matrix m --keep-going --html report.html");
    sandbox
}

#[test]
fn the_page_needs_no_other_file_and_is_written_even_if_the_run_cannot_start() {
    let sandbox = report();
    let page = sandbox.read("report.html");
    assert!(
        page.contains("&lt;/pre&gt;&lt;img")
            && ["<img", "<script", "<link", "url(", "\u{1b}", "\u{1}"]
                .iter()
                .all(|text| !page.contains(text)),
        "{page}"
    );
    sandbox.refuses("build -p '<missing>' --html report.html");
    assert!(sandbox.read("report.html").contains("unknown preset `&lt;missing&gt;`"));
}

#[test]
#[ignore = "needs Chromium"]
fn a_browser_shows_the_grid_the_failure_the_critical_path_and_the_cache_in_light_and_dark() {
    const PROBE: &str = r#"<script>
      const all = selector => [...document.querySelectorAll(selector)];
      const brightness = colour =>
        colour.match(/\d+/g).slice(0, 3).reduce((sum, part) => sum + +part, 0) / 3;
      const body = getComputedStyle(document.body);
      const cells = row => [...row.cells].map(cell => cell.innerText.replace(/ [\d.]+s$/, ''));
      const isStray = bar => bar.offsetWidth < 1 || bar.offsetLeft > bar.parentNode.offsetWidth;
      const seen = {
        grid: all('#variants tr').map(cells),
        cache: all('#cache tbody tr').map(cells),
        critical: all('.name.critical').map(name => name.innerText),
        failures: all('details[open]').map(part => part.innerText),
        strangers: all('img, b').length,
        bars: all('.bar').length,
        strayBars: all('.bar').filter(isStray).length,
        paper: brightness(body.backgroundColor),
        ink: brightness(body.color),
        overflows: document.documentElement.scrollWidth > innerWidth,
      };
      document.documentElement.innerHTML = '@@' + encodeURIComponent(JSON.stringify(seen)) + '@@';
    </script>"#;
    let sandbox = report();
    sandbox.write("probed.html", sandbox.read("report.html") + PROBE);
    for (scheme, is_dark) in [(1, false), (0, true)] {
        let dump = sandbox.sh(&format!(
            "chromium --headless --disable-gpu --disable-quic --no-first-run \
             --disable-background-networking --disable-component-update --disable-sync \
             $([ $(id -u) != 0 ] || echo --no-sandbox) --user-data-dir=../profile \
             --blink-settings=preferredColorScheme={scheme} --dump-dom probed.html"
        ));
        let text = percent_encoding::percent_decode_str(dump.split("@@").nth(1).unwrap())
            .decode_utf8()
            .unwrap();
        let seen: Value = serde_json::from_str(&text).unwrap();
        assert_eq!(seen["grid"][0], json!(["variant", "dep", "old", "app", "tests", "result"]));
        assert_eq!(seen["grid"][1], json!(["a", "built", "cached", "built", "1 passed", "ok"]));
        assert_eq!(
            seen["grid"][4],
            json!(["bad", "built", "cached", "failed", "0 passed, 1 failed", "FAILED"])
        );
        assert!(
            seen["cache"][0][3].as_str().unwrap().starts_with("source changed")
                && seen["cache"][1][1] == "cached",
            "{seen}"
        );
        assert!(
            seen["critical"][0] == "dep"
                && seen["critical"][1].as_str().unwrap().starts_with("app ("),
            "{seen}"
        );
        let [failure] = &seen["failures"].as_array().unwrap()[..] else { panic!("{seen}") };
        assert!(
            failure.as_str().unwrap().starts_with("app (bad): <b>name")
                && failure.as_str().unwrap().contains(HOSTILE),
            "{seen}"
        );
        assert!(
            seen["strangers"] == 0
                && seen["strayBars"] == 0
                && seen["bars"].as_u64() > Some(12)
                && seen["overflows"] == false,
            "{seen}"
        );
        let contrast = seen["paper"].as_f64().unwrap() - seen["ink"].as_f64().unwrap();
        assert!(if is_dark { contrast < -150.0 } else { contrast > 150.0 }, "{seen}");
    }
}
