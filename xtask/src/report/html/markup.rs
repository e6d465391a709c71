//! The pieces of HTML that the page's sections are made of.

use crate::report::text::sanitize_for_xml;

pub fn escape(text: &str) -> String {
    quick_xml::escape::escape(sanitize_for_xml(text)).into_owned()
}

/// The header is plain text, and the rows are HTML. With no rows there is no table.
pub fn table(id: &str, header: &[&str], rows: &str) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let header: String =
        header.iter().map(|cell| format!("<th scope=\"col\">{}</th>", escape(cell))).collect();
    format!(
        "<div class=\"wide\"><table id=\"{id}\">\n\
         <thead><tr>{header}</tr></thead>\n\
         <tbody>\n{rows}</tbody></table></div>"
    )
}

/// The name is plain text, and the cells are HTML.
pub fn row(name: &str, cells: &str) -> String {
    format!("<tr><th scope=\"row\">{}</th>{cells}</tr>\n", escape(name))
}

/// Makes a block that can be folded away. Only the attributes are HTML.
pub fn details(attributes: &str, title: &str, output: &str, notes: &[String]) -> String {
    let mut html = format!("<details {attributes}><summary>{}</summary>", escape(title));
    if !output.trim().is_empty() {
        html.push_str(&format!("<pre>{}</pre>", escape(output.trim_matches('\n'))));
    }
    for note in notes {
        html.push_str(&format!("<p class=\"faint\">{}</p>", escape(note)));
    }
    html + "</details>\n"
}
