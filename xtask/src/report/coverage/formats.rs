//! Coverage in the two formats that services and editors read.

use crate::{
    model::{Coverage, LineTotals},
    report::html::escape,
};
use camino::Utf8Path;
use std::time::SystemTime;

/// Returns the path as a user knows it, which starts at the manifest's folder if it can.
pub fn name<'a>(path: &'a Utf8Path, root: &Utf8Path) -> &'a Utf8Path {
    path.strip_prefix(root).unwrap_or(path)
}

pub fn lcov(coverage: &Coverage) -> String {
    let mut text = String::new();
    for (file, counts) in &coverage.0 {
        text += &format!("SF:{file}\n");
        for (line, count) in counts {
            text += &format!("DA:{line},{count}\n");
        }
        let LineTotals { covered, lines } = LineTotals::of([counts]);
        text += &format!("LF:{lines}\nLH:{covered}\nend_of_record\n");
    }
    text
}

/// The format is Java's, so each file is a class, and all are in one package.
pub fn cobertura(coverage: &Coverage, root: &Utf8Path) -> String {
    let rates = |totals: LineTotals| {
        format!(r#"line-rate="{:.4}" branch-rate="0" complexity="0""#, totals.percent() / 100.0)
    };
    let mut classes = String::new();
    for (file, counts) in &coverage.0 {
        let name = escape(name(file, root).as_str());
        let rates = rates(LineTotals::of([counts]));
        classes +=
            &format!("<class name=\"{name}\" filename=\"{name}\" {rates}><methods/><lines>\n");
        for (line, count) in counts {
            classes += &format!("<line number=\"{line}\" hits=\"{count}\"/>\n");
        }
        classes += "</lines></class>\n";
    }
    let totals @ LineTotals { covered, lines } = coverage.totals();
    let rates = rates(totals);
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
         <coverage {rates} lines-covered=\"{covered}\" lines-valid=\"{lines}\" \
         branches-covered=\"0\" branches-valid=\"0\" version=\"1\" timestamp=\"{now}\">\n\
         <sources><source>{}</source></sources>\n\
         <packages><package name=\"all\" {rates}><classes>\n\
         {classes}</classes></package></packages>\n\
         </coverage>\n",
        escape(root.as_str())
    )
}
