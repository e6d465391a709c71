//! The report of `--html`: one page that needs no other file and no script.

mod timeline;

use super::{
    Ledger,
    ledger::UnitRecord,
    summary::{self, duration},
};
use crate::model::{Error, Outcome, Role, UnitId, Verdict};

pub fn html(ledger: &Ledger) -> String {
    let (verdict, class) = if ledger.is_ok() { ("Passed", "good") } else { ("Failed", "bad") };
    let totals = escape(&summary::totals(ledger));
    let sections = [
        ("Variants", grid(ledger)),
        ("Failures", failures(ledger)),
        ("Timeline", timeline::render(ledger)),
        ("Cache", cache(ledger)),
    ];
    let body: String = sections
        .iter()
        .filter(|(_, body)| !body.is_empty())
        .map(|(title, body)| format!("<h2>{title}</h2>\n{body}\n"))
        .collect();
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<meta name=\"viewport\" content=\"width=device-width\">\n\
         <title>{verdict}: {totals}</title>\n<style>\n{}</style>\n<h1 class=\"{class}\">{verdict}</h1>\n<p class=\"faint\">{totals}</p>\n{body}</html>\n",
        include_str!("page.css")
    )
}

fn escape(text: &str) -> String {
    quick_xml::escape::escape(super::junit::legal(text)).into_owned()
}

fn table(id: &str, header: impl Iterator<Item = String>, rows: &str) -> String {
    let header: String =
        header.map(|cell| format!("<th scope=\"col\">{}</th>", escape(&cell))).collect();
    let whole = format!(
        "<div class=\"wide\"><table id=\"{id}\">\n<thead><tr>{header}</tr></thead>\n<tbody>\n{rows}</tbody></table></div>"
    );
    if rows.is_empty() { String::new() } else { whole }
}

fn outcome_cell(id: UnitId, record: &UnitRecord) -> String {
    let seconds: f64 = record.phases.iter().map(|run| run.seconds).sum();
    let time =
        if record.phases.is_empty() { String::new() } else { format!(" {}", duration(seconds)) };
    let title = escape(record.reason().unwrap_or_default());
    match record.outcome() {
        Outcome::Failed => {
            format!("<td class=\"bad\"><a href=\"#unit-{id}\">failed</a>{time}</td>")
        }
        outcome @ (Outcome::Cached | Outcome::Restored) => {
            format!("<td class=\"hit\">{outcome}</td>")
        }
        Outcome::Built => format!("<td class=\"good\" title=\"{title}\">built{time}</td>"),
        Outcome::Skipped => format!("<td class=\"faint\" title=\"{title}\">skipped</td>"),
    }
}

/// Variants against packages.
fn grid(ledger: &Ledger) -> String {
    let mut packages: Vec<&String> = Vec::new();
    for role in [Role::Dependency, Role::Project] {
        for unit in ledger.outline.units.iter().filter(|unit| unit.role == role) {
            packages.extend((!packages.contains(&&unit.name)).then_some(&unit.name));
        }
    }
    let row = |(index, variant): (usize, &crate::model::VariantOutline)| {
        let cell = |name: &&String| match ledger
            .units_of(index)
            .find(|(_, unit, _)| unit.name == **name)
        {
            Some((id, _, record)) => outcome_cell(id, record),
            None => "<td></td>".into(),
        };
        let class = match (ledger.has_passed(index), ledger.errors(index).next()) {
            (true, _) => "good",
            (false, Some(_)) => "bad",
            (false, None) => "faint",
        };
        let (name, cells) = (escape(&variant.name), packages.iter().map(cell).collect::<String>());
        let (counts, verdict) = (ledger.counts(index), summary::verdict(ledger, index));
        format!(
            "<tr><th scope=\"row\">{name}</th>{cells}<td>{counts}</td><td class=\"{class}\">{verdict}</td></tr>\n"
        )
    };
    let header = ["variant"]
        .into_iter()
        .chain(packages.iter().map(|name| name.as_str()))
        .chain(["tests", "result"]);
    table(
        "variants",
        header.map(String::from),
        &ledger.outline.variants.iter().enumerate().map(row).collect::<String>(),
    )
}

fn details(attributes: &str, title: &str, notes: &[Option<String>], output: &str) -> String {
    let notes: String = notes
        .iter()
        .flatten()
        .map(|note| format!("<p class=\"faint\">{}</p>", escape(note)))
        .collect();
    let output = if output.trim().is_empty() {
        String::new()
    } else {
        format!("<pre>{}</pre>", escape(output.trim_matches('\n')))
    };
    format!("<details {attributes}><summary>{}</summary>{output}{notes}</details>\n", escape(title))
}

fn failures(ledger: &Ledger) -> String {
    let help = |error: &Error| error.help.as_ref().map(|help| format!("help: {help}"));
    let whole = ledger.ending.iter().chain(ledger.variant_errors.iter().flatten());
    let mut page: String =
        whole.map(|error| details("open", &error.message, &[help(error)], "")).collect();
    for (id, (unit, record)) in ledger.outline.units.iter().zip(&ledger.units).enumerate() {
        let mut own = String::new();
        for case in record
            .cases
            .iter()
            .filter(|case| matches!(case.verdict, Verdict::Failed | Verdict::Flaky))
        {
            let attributes =
                if case.verdict == Verdict::Flaky { "class=\"flaky\"" } else { "open" };
            own.push_str(&details(
                attributes,
                &format!("{}: {} ({})", unit.label, case.name, case.message),
                &[],
                &case.output,
            ));
        }
        if let Some(failure) = &record.failure {
            let log = failure.log.as_ref().map(|log| format!("log: {log}"));
            let notes = [
                help(&failure.error),
                log,
                failure.command.as_ref().map(|command| format!("command: {command}")),
            ];
            // Where tests say what failed, the rest can wait.
            own.push_str(&details(
                if own.is_empty() { "open" } else { "" },
                &failure.error.message,
                &notes,
                &failure.excerpt,
            ));
        }
        page.extend((!own.is_empty()).then(|| format!("<div id=\"unit-{id}\">{own}</div>")));
    }
    page
}

/// Every dependency, and each project whose earlier work was thrown away.
fn cache(ledger: &Ledger) -> String {
    let is_used =
        |id: &UnitId| ledger.outline.variants.iter().any(|variant| variant.units.contains(id));
    let row = |id: UnitId| {
        let (unit, record) = (&ledger.outline.units[id], &ledger.units[id]);
        let is_new = (record.outcome() == Outcome::Built).then_some("it was never built before");
        let (label, reason) =
            (escape(&unit.label), escape(record.stale.as_deref().or(is_new).unwrap_or_default()));
        let (outcome, key) =
            (outcome_cell(id, record), escape(unit.key.as_deref().unwrap_or_default()));
        (unit.role == Role::Dependency || record.stale.is_some()).then(|| {
            format!("<tr><th scope=\"row\">{label}</th>{outcome}<td><code>{key}</code></td><td>{reason}</td></tr>\n")
        })
    };
    let rows: String = (0..ledger.units.len()).filter(is_used).filter_map(row).collect();
    table(
        "cache",
        ["package", "outcome", "key", "why it was built"].map(String::from).into_iter(),
        &rows,
    )
}
