//! Undoes what word processors and web pages do to commands: curled quotes and odd blanks.
//!
//! Only the marks round a value count. What is inside a string with plain quotes is never changed.

use std::borrow::Cow;

use super::Language;
use super::lexer::{self, Kind};

/// The marks that stand for one plain quote. Editors often curl one the wrong way, so any of them
/// opens a string and any closes it.
pub struct Quotes {
    plain: char,
    marks: [char; 4],
    /// The usual closing mark, by which an open string is known.
    pub closer: &'static str,
}

const QUOTES: [Quotes; 2] = [
    Quotes {
        plain: '\'',
        marks: ['‘', '’', '‚', '′'],
        closer: "’",
    },
    Quotes {
        plain: '"',
        marks: ['“', '”', '„', '″'],
        closer: "”",
    },
];

impl Quotes {
    /// The kind of curled quote that `text` starts with.
    pub fn opening(text: &str) -> Option<&'static Quotes> {
        QUOTES.iter().find(|quotes| text.starts_with(quotes.marks))
    }

    /// What follows the mark that closes a string, given the text after the one that opened it.
    pub fn after_closer<'a>(&self, text: &'a str) -> Option<&'a str> {
        let mut rest = text;
        loop {
            let (before, after) = rest.split_once(self.marks)?;
            let is_apostrophe =
                before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphabetic);
            rest = match after.strip_prefix(self.marks) {
                Some(after_doubled) => after_doubled,
                None if is_apostrophe => after,
                None => return Some(after),
            };
        }
    }
}

/// A [`Kind::Quoted`] token as it is written with plain quotes.
pub fn straightened(token: &str) -> Cow<'_, str> {
    let Some(quotes) = Quotes::opening(token) else {
        return Cow::Borrowed(token);
    };
    let is_mark = |character: &char| quotes.marks.contains(character);

    let mut plain = String::from(quotes.plain);
    let mut characters = lexer::inside_quotes(token).chars().peekable();
    while let Some(character) = characters.next() {
        let is_doubled_mark = is_mark(&character) && characters.next_if(is_mark).is_some();
        if is_doubled_mark || character == quotes.plain {
            plain.extend([quotes.plain; 2]);
        } else {
            plain.push(character);
        }
    }
    plain.push(quotes.plain);
    Cow::Owned(plain)
}

/// SQL with plain quotes and blanks. A database would take the others for parts of names.
pub fn plain_sql(sql: &str) -> String {
    let mut plain = String::with_capacity(sql.len());
    for (_, token) in lexer::tokens(sql, Language::Sql) {
        match token.kind {
            Kind::Quoted => plain.push_str(&straightened(token.text)),
            Kind::Blank => plain.extend(token.text.chars().map(plain_blank)),
            _ => plain.push_str(token.text),
        }
    }
    plain
}

fn plain_blank(blank: char) -> char {
    if blank.is_ascii_whitespace() {
        blank
    } else {
        ' '
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rcl::{Parser, Scanner, conceal_secrets};

    #[test]
    fn a_curled_string_has_the_value_that_was_meant() {
        for (text, value) in [
            ("‘0 6 * * *’", "0 6 * * *"),
            ("’02:00′", "02:00"),
            ("„orders“", "orders"),
            ("‘’", ""),
            ("‘O’Brien’", "O’Brien"),
            ("‘O’’Brien’", "O'Brien"),
            ("‘a ''b'' “c”’", "a ''b'' “c”"),
            ("'the boys’ ‘den’'", "the boys’ ‘den’"),
        ] {
            let token = lexer::first_token(text, Language::Rcl).unwrap();
            assert_eq!((token.kind, token.text), (Kind::Quoted, text));
            assert_eq!(lexer::unquote(text), value);
        }
    }

    #[test]
    fn a_curled_string_runs_over_lines() {
        let mut scanner = Scanner::new(Language::Rcl);
        for (line, is_open) in [("admin echo, ‘a", true), ("it’s", true), ("b’;", false)] {
            scanner.feed(line);
            assert_eq!(scanner.is_open(), is_open, "{line}");
        }
        assert!(scanner.ends_command());
    }

    #[test]
    fn a_misplaced_curled_string_is_a_syntax_error() {
        for (text, shown) in [("admin ‘é’", "'é'"), ("admin echo, “a", "'“'")] {
            let error = Parser::new(text).next(Language::Rcl).unwrap().unwrap_err();
            assert!(error.text.contains(shown), "{error}");
        }
    }

    #[test]
    fn a_word_runs_through_an_accent_and_stops_at_an_unseen_blank() {
        let token = lexer::first_token("Zu\u{308}rich\u{200d}x", Language::Rcl).unwrap();
        assert_eq!(token.text, "Zu\u{308}rich");
    }

    #[test]
    fn a_curled_password_is_masked() {
        assert!(!conceal_secrets("set password ‘open sesame’").contains("sesame"));
    }

    #[test]
    fn sql_is_changed_only_outside_its_strings() {
        let pasted = "select\u{a0}‘it's’,\u{200b}“a b”, '\u{a0}’' -- ‘\n\u{1a}";
        let plain = "select 'it''s', \"a b\", '\u{a0}’' -- ‘\n ";
        assert_eq!(plain_sql(pasted), plain);
    }
}
