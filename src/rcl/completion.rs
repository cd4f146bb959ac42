//! Says what may come next in a batch that stops at the cursor.
//!
//! The answer is what the parser looked for there, so it follows the grammar by construction.
//! This file knows the kinds of things that may come; the shell knows their names.

use super::draft::{Draft, End, starts_line};
use super::input::Expected;
pub use super::input::Slot;
use super::lexer::{self, Kind};
use super::{Language, commands};

/// What the arguments mean, by position, where the grammar only counts them.
#[rustfmt::skip]
const ARGUMENTS: &[(&str, &[Slot])] = &[
    ("admin compare", &[Slot::Connection, Slot::Database]),
    ("admin stats", &[Slot::Module, Slot::Counter]),
    ("admin stats_config_connection", &[Slot::Connection, Slot::Database, Slot::Module]),
    ("admin stats_config_module", &[Slot::Module]),
    ("sysadmin issue_ticket", &[Slot::Connection, Slot::Database]),
];

/// The word or string that the cursor is at the end of. It may be empty.
#[derive(Debug, Default)]
pub struct Partial {
    pub start: usize,
    /// Without its opening quote.
    pub text: String,
    pub quote: Option<char>,
}

/// What may follow some text.
#[derive(Debug, Default)]
pub struct Outlook {
    pub keywords: Vec<&'static str>,
    pub symbols: Vec<&'static str>,
    pub slots: Vec<Slot>,
    /// Whether a command may start here, because any before it is whole.
    pub is_boundary: bool,
    /// Whether the command so far is whole, and one that the engine does not carry out.
    pub is_unsupported: bool,
    pub is_sql: bool,
    /// Whether this is the start of a line, or follows a `;`.
    pub is_fresh: bool,
    /// The tokens of the command so far, without their quotes.
    pub words: Vec<String>,
    filled: Vec<(Slot, String)>,
}

impl Partial {
    /// `None` inside a comment, and directly after a closing quote.
    pub fn at_end_of(text: &str) -> Option<Self> {
        let Some((start, token)) = lexer::tokens(text, Language::Rcl).last() else {
            return Some(Partial::default());
        };
        match token.kind {
            Kind::Comment | Kind::Unclosed { closer: "*/" } | Kind::Quoted => None,
            Kind::Blank | Kind::Symbol => Some(Partial {
                start: text.len(),
                ..Partial::default()
            }),
            Kind::Unclosed { closer } => Some(Partial {
                start,
                text: lexer::unquote(&format!("{}{closer}", token.text)),
                // A typographic quote is completed as a straight one.
                quote: Some(if closer == "\"" { '"' } else { '\'' }),
            }),
            _ => Some(Partial {
                start,
                text: token.text.to_owned(),
                quote: None,
            }),
        }
    }
}

impl Outlook {
    /// `None` if `text` ends in a mistake, so that nothing can follow it.
    pub fn after(text: &str, language: Language) -> Option<Self> {
        let draft = Draft::read(text, language);
        let mut outlook = Outlook {
            is_fresh: starts_line(text) || text.trim_end().ends_with(';'),
            ..Outlook::default()
        };
        match draft.end {
            End::Lost => return None,
            End::InSql => outlook.is_sql = true,
            End::BetweenCommands => outlook.is_boundary = true,
            End::InCommand {
                start,
                expected,
                is_whole,
                is_unsupported,
            } => {
                outlook.is_boundary = is_whole;
                outlook.is_unsupported = is_unsupported;
                outlook.recall(text, start, &draft.roles);
                expected.into_iter().for_each(|item| outlook.expect(item));
            }
        }
        Some(outlook)
    }

    /// What the command last gave for `slot`.
    pub fn filled(&self, slot: Slot) -> Option<&str> {
        let (_, value) = self.filled.iter().rfind(|(filled, _)| *filled == slot)?;
        Some(value)
    }

    pub fn starts_with(&self, phrase: &str) -> bool {
        let mut words = self.words.iter();
        phrase.split(' ').all(|keyword| is(words.next(), keyword))
    }

    pub fn ends_with(&self, phrase: &str) -> bool {
        let mut words = self.words.iter().rev();
        phrase.rsplit(' ').all(|keyword| is(words.next(), keyword))
    }

    fn recall(&mut self, text: &str, start: usize, roles: &[(usize, Expected)]) {
        let tokens = lexer::tokens(&text[start..], Language::Rcl);
        for (offset, token) in tokens.filter(|(_, token)| !token.is_trivia()) {
            let word = match token.kind {
                Kind::Quoted => lexer::unquote(token.text),
                _ => token.text.to_owned(),
            };
            for &(position, role) in roles {
                if let Expected::Slot(slot) = role
                    && position == start + offset
                {
                    self.filled.push((self.refine(slot), word.clone()));
                }
            }
            self.words.push(word);
        }
    }

    fn expect(&mut self, item: Expected) {
        match item {
            Expected::Keyword(keyword) => push_new(&mut self.keywords, keyword),
            Expected::Symbol(symbol) => push_new(&mut self.symbols, symbol),
            Expected::Slot(slot) => {
                let slot = self.refine(slot);
                push_new(&mut self.slots, slot);
            }
            Expected::Command | Expected::EndOfCommand => {}
        }
    }

    /// What `slot` stands for when it follows the words so far.
    fn refine(&self, slot: Slot) -> Slot {
        let meanings = ARGUMENTS
            .iter()
            .find(|(phrase, _)| self.starts_with(phrase));
        let (Slot::Argument, Some((phrase, slots))) = (slot, meanings) else {
            return slot;
        };
        let arguments = self.words.iter().skip(phrase.split(' ').count());
        let position = arguments.filter(|word| *word != ",").count();
        slots.get(position).copied().unwrap_or(slot)
    }
}

/// The words that a command can start with. Some come more than once.
pub fn first_words() -> impl Iterator<Item = &'static str> {
    commands::first_words()
}

/// Whether `keyword`, after `words`, leads only to commands that the engine does not carry out.
pub fn is_unsupported(words: &[String], keyword: &str) -> bool {
    let typed = || words.iter().map(String::as_str).chain([keyword]);
    let mut reachable = commands::openings()
        .filter(|(phrase, _)| {
            let mut opening = phrase.split(' ');
            typed().all(|word| is(opening.next(), word))
        })
        .peekable();
    reachable.peek().is_some() && reachable.all(|(_, is_carried_out)| !is_carried_out)
}

fn is(word: Option<impl AsRef<str>>, keyword: &str) -> bool {
    word.is_some_and(|word| word.as_ref().eq_ignore_ascii_case(keyword))
}

fn push_new<T: PartialEq>(items: &mut Vec<T>, item: T) {
    if !items.contains(&item) {
        items.push(item);
    }
}
