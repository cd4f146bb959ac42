//! Points at the place of a syntax error in the line that was typed.

use unicode_width::UnicodeWidthStr;

use super::printable;
use crate::error::Place;

const INDENT: &str = "    ";

/// The line, and a caret under the place. A long line is cut to `width` round the place.
pub fn point_at(line: &str, place: Place, width: usize) -> String {
    let characters: Vec<char> = line
        .chars()
        .map(|character| if character == '\t' { ' ' } else { character })
        .collect();
    let index = place.column.saturating_sub(1).min(characters.len());
    let room = width.saturating_sub(INDENT.len() + "......".len()).max(20);
    let is_long = printable(line).width() > room;
    // A character that is not ASCII may be two columns wide.
    let reach = if line.is_ascii() { room / 2 } else { room / 4 };
    let (start, end) = if is_long {
        (
            index.saturating_sub(reach),
            (index + reach).min(characters.len()),
        )
    } else {
        (0, characters.len())
    };

    let text = |range: std::ops::Range<usize>| {
        printable(&characters[range].iter().collect::<String>()).into_owned()
    };
    let before = format!(
        "{}{}",
        if start > 0 { "..." } else { "" },
        text(start..index)
    );
    let after = format!(
        "{}{}",
        text(index..end),
        if end < characters.len() { "..." } else { "" }
    );
    format!(
        "{INDENT}{before}{after}\n{INDENT}{}^",
        " ".repeat(before.width())
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(line: &str, column: usize, width: usize) -> String {
        point_at(line, Place { line: 1, column }, width)
    }

    #[test]
    fn counts_columns_as_the_terminal_does() {
        assert_eq!(at("a\t'東京' x", 8, 80), "    a '東京' x\n             ^");
    }

    #[test]
    fn cuts_a_long_line_round_the_place() {
        let line = format!("{}X{}", "a".repeat(200), "b".repeat(200));
        let expected = format!(
            "    ...{}X{}...\n{}^",
            "a".repeat(15),
            "b".repeat(14),
            " ".repeat(22)
        );
        assert_eq!(at(&line, 201, 40), expected);
    }
}
