//! Compilers' messages, in the colours that the compilers would give them on a terminal.
//!
//! A compiler writes to a log here, and so uses none. A flag that forced them would change every
//! command, and so rebuild a project whenever it went from a terminal to a script.

use console::{Color, style};
use regex_lite::Regex;
use std::sync::LazyLock;

/// The first group is the place, and the second the kind of message.
static HEADLINE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"^(\S.*?: |)((?:fatal )?[eE]rror|[wW]arning|note|remark)( #[\w-]+|):").ok()
});

/// Text stays as it is where colours aren't shown.
pub fn colourise(excerpt: &str) -> String {
    let Some(headline) = HEADLINE.as_ref().filter(|_| console::colors_enabled_stderr()) else {
        return excerpt.into();
    };
    let mut color = Color::Red;
    let mut lines = Vec::new();
    for line in excerpt.lines() {
        let (gutter, code) = line.split_at(line.find('|').map_or(0, |bar| bar + 1));
        let is_marker = code.contains('^') && code.chars().all(|mark| " ~^".contains(mark));
        if let Some(parts) = headline.captures(line) {
            color = match parts[2].to_lowercase().as_str() {
                "warning" => Color::Magenta,
                "note" | "remark" => Color::Cyan,
                _ => Color::Red,
            };
            let (place, kind) = parts[0].split_at(parts[1].len());
            let place = style(place).for_stderr().bold();
            let kind = style(kind).for_stderr().bold().fg(color);
            lines.push(format!("{place}{kind}{}", &line[parts[0].len()..]));
        } else if is_marker {
            lines.push(format!("{gutter}{}", style(code).for_stderr().bold().fg(color)));
        } else {
            lines.push(line.into());
        }
    }
    lines.join("\n")
}
