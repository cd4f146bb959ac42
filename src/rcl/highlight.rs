//! Says which parts of a batch are keywords, strings, numbers and comments.
//!
//! No word is reserved, so a word is a keyword only where the parser took it for one.

use std::collections::HashSet;
use std::ops::Range;

use super::Language;
use super::draft::Draft;
use super::input::Expected;
use super::lexer::{self, Kind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Keyword,
    String,
    Number,
    Comment,
}

/// In the order of the text. What is left out is plain.
pub fn classify(text: &str, language: Language) -> Vec<(Range<usize>, Class)> {
    let draft = Draft::read(text, language);
    let keywords: HashSet<usize> = draft
        .roles
        .iter()
        .filter(|(_, role)| matches!(role, Expected::Keyword(_)))
        .map(|&(offset, _)| offset)
        .collect();

    let mut spans = Vec::new();
    let mut offset = 0;
    loop {
        let is_sql = draft.sql.iter().any(|range| range.contains(&offset));
        let language = if is_sql { Language::Sql } else { Language::Rcl };
        let Some(token) = lexer::first_token(&text[offset..], language) else {
            return spans;
        };
        let class = match token.kind {
            Kind::Comment | Kind::Unclosed { closer: "*/" } => Some(Class::Comment),
            Kind::Quoted | Kind::Unclosed { .. } => Some(Class::String),
            Kind::Number => Some(Class::Number),
            Kind::Word if keywords.contains(&offset) => Some(Class::Keyword),
            _ => None,
        };
        let end = offset + token.text.len();
        spans.extend(class.map(|class| (offset..end, class)));
        offset = end;
    }
}
