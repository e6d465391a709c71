//! The small pieces of formatting that several reports share.

use crate::model::TestCase;
use console::{Alignment, Color, measure_text_width, pad_str, style};
use std::ops::Range;

/// An abridged output keeps this many lines, a quarter of them from its start.
const SHOWN_LINES: usize = 120;
const SHOWN_WIDTH: usize = 1_000;

/// Formats a line in Cargo's style, with a coloured verb in the margin.
pub fn status_line(verb: &str, color: Color, text: &str) -> String {
    format!("{:>12} {text}", style(verb).for_stderr().bold().fg(color))
}

/// Names a test with its package's label, and with the reason for its verdict if there is one.
pub fn test_title(label: &str, case: &TestCase) -> String {
    if case.message.is_empty() {
        return format!("{label}: {}", case.name);
    }
    format!("{label}: {} ({})", case.name, case.message)
}

/// Formats a time as `4.2s`, or from a minute on as `3m07s`.
pub fn duration(seconds: f64) -> String {
    match seconds.round() as u64 {
        0..60 => format!("{seconds:.1}s"),
        whole => format!("{}m{:02}s", whole / 60, whole % 60),
    }
}

/// Lays rows out in columns that are two spaces apart.
pub fn table(rows: &[Vec<String>], right_aligned: Range<usize>) -> String {
    let widths = column_widths(rows);
    let mut lines = Vec::new();
    for row in rows {
        let mut line = String::new();
        for (column, cell) in row.iter().enumerate() {
            let alignment =
                if right_aligned.contains(&column) { Alignment::Right } else { Alignment::Left };
            line.push_str("  ");
            line.push_str(&pad_str(cell, widths[column], alignment, None));
        }
        lines.push(line.trim_end().to_owned());
    }
    lines.join("\n")
}

fn column_widths(rows: &[Vec<String>]) -> Vec<usize> {
    let column_count = rows.iter().map(Vec::len).max().unwrap_or(0);
    let mut widths = vec![0; column_count];
    for row in rows {
        for (column, cell) in row.iter().enumerate() {
            widths[column] = widths[column].max(measure_text_width(cell));
        }
    }
    widths
}

/// Keeps the start and the end of a long output, which is where causes and verdicts are.
pub fn abridge(output: &str) -> String {
    let mut lines: Vec<String> = output
        .trim_matches('\n')
        .lines()
        .map(|line| console::truncate_str(line, SHOWN_WIDTH, " ...").into())
        .collect();
    let surplus = lines.len().saturating_sub(SHOWN_LINES);
    // The notice takes a line itself, so leaving out only one would gain nothing.
    if surplus > 1 {
        let start = SHOWN_LINES / 4;
        lines.splice(start..start + surplus, [format!("... {surplus} more lines ...")]);
    }
    lines.join("\n")
}

/// Keeps a program's colours where ours are shown. Its other escape sequences could clear the
/// screen or rename the window, and always go.
pub fn with_colours_if_shown(output: &str) -> String {
    let mut shown = String::new();
    let mut has_colours = false;
    for (piece, is_sequence) in console::AnsiCodeIterator::new(output) {
        let is_colour = piece.starts_with("\x1b[") && piece.ends_with('m');
        if !is_sequence {
            shown.push_str(&piece.replace('\x1b', ""));
        } else if is_colour && console::colors_enabled_stderr() {
            shown.push_str(piece);
            has_colours = true;
        }
    }
    // A program that crashed has left its last colour on.
    if has_colours { shown + "\x1b[0m" } else { shown }
}

/// Removes colours, and replaces the control characters that XML can't hold even when escaped.
pub fn sanitize_for_xml(text: &str) -> String {
    let is_illegal = |c: char| match c {
        '\t' | '\n' | '\r' => false,
        '\u{fffe}' | '\u{ffff}' => true,
        _ => c.is_control(),
    };
    console::strip_ansi_codes(text).replace(is_illegal, "\u{fffd}")
}
