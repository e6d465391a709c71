//! Errors and warnings as text, with the line of the file that they point at.

use super::colours::colourise;
use crate::model::{Error, Failure, Origin, Provenance};
use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use console::style;

pub fn render_error(error: &Error) -> String {
    render(Level::ERROR, error)
}

pub fn render_warning(error: &Error) -> String {
    render(Level::WARNING, error)
}

fn render(level: Level, error: &Error) -> String {
    let (title, details) = error.message.split_once('\n').unwrap_or((&error.message, ""));
    let mut group = annotate_snippets::Group::with_title(level.primary_title(title));
    // A built-in family's `${*}` says less than the name that the user typed.
    let is_telling = |origin: &&Origin| {
        origin.provenance() != Provenance::BuiltIn
            || !origin.file.text.get(origin.span.clone()).is_some_and(|text| text.contains("${*}"))
    };
    if let Some(origin) = error.origin.as_ref().filter(is_telling) {
        let file = &origin.file;
        group = match file.text.get(origin.span.clone()).filter(|_| !file.text.is_empty()) {
            Some(marked) => {
                let first_line = origin.span.start
                    ..origin.span.start + marked.lines().next().map_or(0, str::len);
                group.element(
                    Snippet::source(&file.text)
                        .path(&file.name)
                        .annotation(AnnotationKind::Primary.span(first_line)),
                )
            }
            None => group.element(annotate_snippets::Origin::path(&file.name)),
        };
    }
    if !details.is_empty() {
        group = group.element(Level::NOTE.no_name().message(details));
    }
    if let Some(help) = &error.help {
        group = group.element(Level::HELP.message(help));
    }
    if console::colors_enabled_stderr() { Renderer::styled() } else { Renderer::plain() }
        .render(&[group])
}

/// The tool's own words come first, so that the verdict and what to do next are what stays on
/// screen.
pub fn render_failure(failure: &Failure, is_verbose: bool) -> String {
    let mut parts = vec![colourise(&failure.excerpt), render_error(&failure.error)];
    let field =
        |name: &str, value: &str| format!("{:>12} {value}", style(name).for_stderr().bold());
    parts.extend(failure.log.as_ref().map(|log| field("log:", log.as_str())));
    if is_verbose {
        parts.extend(failure.command.as_ref().map(|command| field("command:", command)));
    }
    parts.extend(failure.repeat.as_ref().map(|command| field("repeat:", command)));
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}
