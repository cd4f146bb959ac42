//! Cuts text into tokens. This is the one place that knows what a word, string or comment is.
//!
//! Any text can be cut: what makes no sense becomes a token that no parser accepts.

use nom::branch::alt;
use nom::character::complete::{char, digit0, digit1, one_of};
use nom::combinator::{opt, recognize};
use nom::{IResult, Parser as _};

use super::Language;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Blank,
    Comment,
    Word,
    /// Unsigned, with an optional fraction and exponent.
    Number,
    /// Starts with a digit but is no number: `0x1f`, `7east`.
    Alphanumeric,
    Quoted,
    /// A string or block comment that runs to the end of the text.
    Unclosed {
        closer: &'static str,
    },
    Symbol,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
}

impl Token<'_> {
    pub fn is_trivia(&self) -> bool {
        matches!(self.kind, Kind::Blank | Kind::Comment)
    }

    /// Whether this is the given keyword or symbol, in any case.
    pub fn is(&self, spelling: &str) -> bool {
        self.text.eq_ignore_ascii_case(spelling)
    }
}

/// The tokens of `text`, trivia included, each with its byte offset.
pub fn tokens(text: &str, language: Language) -> impl Iterator<Item = (usize, Token<'_>)> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        let start = offset;
        let token = first_token(&text[start..], language)?;
        offset += token.text.len();
        Some((start, token))
    })
}

pub fn first_token(text: &str, language: Language) -> Option<Token<'_>> {
    let first = text.chars().next()?;
    let (kind, length) = match first {
        '-' if text.starts_with("--") => (Kind::Comment, text.find('\n').unwrap_or(text.len())),
        '/' if text.starts_with("/*") => enclosed(text, 2, "*/", Kind::Comment),
        '\'' => quoted(text, "'"),
        '"' => quoted(text, "\""),
        '`' if language == Language::Sql => quoted(text, "`"),
        '[' if language == Language::Sql => enclosed(text, 1, "]", Kind::Quoted),
        '<' | '>' | '!' if text[1..].starts_with('=') => (Kind::Symbol, 2),
        '<' if text.starts_with("<>") => (Kind::Symbol, 2),
        '0'..='9' | '.' => number(text).unwrap_or((Kind::Symbol, 1)),
        _ if first.is_whitespace() => (Kind::Blank, run_length(text, char::is_whitespace)),
        _ if starts_word(first) => (Kind::Word, run_length(text, continues_word)),
        _ => (Kind::Symbol, first.len_utf8()),
    };
    let text = &text[..length];
    Some(Token { kind, text })
}

/// `text` from its first token that is neither a blank nor a comment.
pub fn skip_trivia(text: &str) -> &str {
    let mut rest = text.trim_start();
    while rest.starts_with(['-', '/']) {
        match first_token(rest, Language::Rcl) {
            Some(token) if token.is_trivia() => rest = rest[token.text.len()..].trim_start(),
            _ => break,
        }
    }
    rest
}

/// The value of a [`Kind::Quoted`] token of RCL. A backslash at the end of a line joins it to the next.
pub fn unquote(token: &str) -> String {
    let quote = &token[..1];
    let mut rest = &token[1..token.len() - 1];
    let mut value = String::with_capacity(rest.len());

    while let Some((before, after)) = rest.split_once('\\') {
        value.push_str(before);
        let next_line = after.strip_prefix('\n').or(after.strip_prefix("\r\n"));
        if next_line.is_none() {
            value.push('\\');
        }
        rest = next_line.unwrap_or(after);
    }
    value.push_str(rest);
    value.replace(&quote.repeat(2), quote)
}

pub fn starts_word(character: char) -> bool {
    character.is_alphabetic() || character == '_'
}

pub fn continues_word(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$' | '#')
}

fn run_length(text: &str, belongs: fn(char) -> bool) -> usize {
    text.find(|character| !belongs(character))
        .unwrap_or(text.len())
}

fn enclosed(text: &str, opener_length: usize, closer: &'static str, kind: Kind) -> (Kind, usize) {
    match text[opener_length..].find(closer) {
        Some(position) => (kind, opener_length + position + closer.len()),
        None => (Kind::Unclosed { closer }, text.len()),
    }
}

/// A doubled quote reads as one string that is directly followed by another.
fn quoted(text: &str, quote: &'static str) -> (Kind, usize) {
    let mut length = 0;
    loop {
        let (kind, part_length) = enclosed(&text[length..], 1, quote, Kind::Quoted);
        length += part_length;
        if !text[length..].starts_with(quote) {
            return (kind, length);
        }
    }
}

fn number(text: &str) -> Option<(Kind, usize)> {
    let mantissa = alt((
        recognize((digit1, opt((char('.'), digit0)))),
        recognize((char('.'), digit1)),
    ));
    let exponent = (one_of("eE"), opt(one_of("+-")), digit1);
    let parsed: IResult<&str, _, ()> = (mantissa, opt(exponent)).parse(text);
    let (rest, _) = parsed.ok()?;

    let length = text.len() - rest.len();
    match run_length(rest, continues_word) {
        0 => Some((Kind::Number, length)),
        extra => Some((Kind::Alphanumeric, length + extra)),
    }
}
