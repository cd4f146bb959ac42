//! Breaks text into lines that fit the narrowest usual terminal. All help text is ASCII.

pub const LINE_WIDTH_MAX: usize = 79;

/// Fills lines with `pieces`, which are never split. `label` opens the first line, and the others
/// are indented as far.
pub fn fill<'a>(label: &str, pieces: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let mut lines = Vec::new();
    let mut line = label.to_owned();
    for piece in pieces {
        if line.len() > label.len() {
            if line.len() + 1 + piece.len() > LINE_WIDTH_MAX {
                lines.push(std::mem::replace(&mut line, " ".repeat(label.len())));
            } else {
                line.push(' ');
            }
        }
        line.push_str(piece);
    }
    lines.push(line);
    lines
}

pub fn paragraph(label: &str, text: &str) -> Vec<String> {
    fill(label, text.split(' '))
}

/// Items with commas between them, each kept on one line.
pub fn list(label: &str, items: &[&str]) -> Vec<String> {
    let mut pieces: Vec<String> = items.iter().map(|item| format!("{item},")).collect();
    if let Some(last) = pieces.last_mut() {
        last.pop();
    }
    fill(label, pieces.iter().map(String::as_str))
}

/// Names down the left, each with its text beside it.
pub fn two_columns(rows: &[(&str, impl AsRef<str>)]) -> Vec<String> {
    let width = rows.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    rows.iter()
        .flat_map(|(name, text)| paragraph(&format!("{name:width$}  "), text.as_ref()))
        .collect()
}

/// A blank line, a heading, and lines set in below it.
pub fn section(heading: &str, body: &[&str]) -> Vec<String> {
    let mut lines = vec![String::new(), heading.to_owned()];
    lines.extend(body.iter().map(|line| format!("    {line}")));
    lines
}
