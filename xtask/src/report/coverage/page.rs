//! One page with every source, in which each line shows how often it ran.

use super::formats::name;
use crate::{
    files,
    model::{Coverage, LineCounts, LineTotals},
    report::html::{document, escape},
};
use camino::Utf8Path;

pub fn page(title: &str, coverage: &Coverage, root: &Utf8Path) -> String {
    let totals = coverage.totals();
    let mut body =
        format!("<h1>Coverage of {}</h1>\n<p class=\"faint\">{totals}</p>\n", escape(title));
    for (file, counts) in &coverage.0 {
        let totals @ LineTotals { covered, lines } = LineTotals::of([counts]);
        body += &format!(
            "<details class=\"source\"><summary>\
             <meter value=\"{covered}\" max=\"{lines}\"></meter> {} <small>{totals}</small>\
             </summary><pre>{}</pre></details>\n",
            escape(name(file, root).as_str()),
            annotated(file, counts)
        );
    }
    document(&format!("Coverage of {title}: {totals}"), &body)
}

fn annotated(file: &Utf8Path, counts: &LineCounts) -> String {
    let mut html = String::new();
    for (number, line) in (1..).zip(files::read_lossy(file).unwrap_or_default().lines()) {
        let (class, count) = match counts.get(&number) {
            None => ("", String::new()),
            Some(0) => (" class=\"bad\"", "0".into()),
            Some(count) => (" class=\"good\"", count.to_string()),
        };
        html += &format!("<div{class}><i>{number:>5} {count:>9}  </i>{}</div>", escape(line));
    }
    html
}
