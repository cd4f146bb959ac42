//! Completes the lines that speak to the shell, and not to the server.

use super::{Candidate, files};
use crate::help;
use crate::rcl::completion::Partial;

const SWITCH: &[&str] = &["on", "off"];
const FORMATS: &[&str] = &["isql", "table", "vertical", "csv", "json"];

/// These start with punctuation, so they cannot be taken for RCL or SQL.
const MARKED: &[(&str, &str)] = &[
    ("\\format", "Choose how results are laid out."),
    ("\\pager", "Turn the pager on or off."),
    ("\\timing", "Say how long each batch takes."),
    ("\\watch", "Send a batch again every few seconds."),
    (":r", "Read a file into the batch."),
    ("!!", "Run a system command."),
];

const WORDS: &[&str] = &["exit", "help", "quit", "reset", "vi"];

pub fn is_opening(word: &str) -> bool {
    WORDS.iter().any(|known| known.eq_ignore_ascii_case(word))
        || MARKED.iter().any(|(known, _)| word.starts_with(known))
}

pub fn takes_argument(word: &str) -> bool {
    word == "help" || MARKED.iter().any(|&(known, _)| known == word)
}

/// The shell's words that can come after `before`.
pub fn openings(before: &str, terminator: &str) -> Vec<Candidate> {
    if !last_line(before).is_empty() {
        return Vec::new();
    }
    let mut words = WORDS.to_vec();
    if !before.trim().is_empty() {
        words.insert(0, terminator);
    }
    words.extend(MARKED.iter().map(|&(word, _)| word));
    words.into_iter().map(Candidate::word).collect()
}

/// `None` unless the last line of `text` is plainly for the shell.
pub fn complete_line(text: &str) -> Option<(usize, Vec<Candidate>)> {
    let line = last_line(text);
    // Inside a string or comment, such a line is only text.
    let surroundings = Partial::at_end_of(&text[..text.len() - line.len()])?;
    if surroundings.quote.is_some() {
        return None;
    }

    let (typed, mut candidates) = match line.split_once(char::is_whitespace) {
        Some((word, argument)) => {
            let argument = argument.trim_start();
            (argument, arguments(&word.to_lowercase(), argument)?)
        }
        None if line.starts_with(['\\', ':', '!']) => (line, marked_words()),
        None => return None,
    };
    candidates.retain(|candidate| candidate.matches(typed));
    Some((text.len() - typed.len(), candidates))
}

fn marked_words() -> Vec<Candidate> {
    let candidate = |&(word, meaning): &(&str, &str)| Candidate {
        text: format!("{word} "),
        ..Candidate::word(word).described(meaning)
    };
    MARKED.iter().map(candidate).collect()
}

fn arguments(word: &str, typed: &str) -> Option<Vec<Candidate>> {
    let choices = |words: &[&str]| words.iter().copied().map(Candidate::word).collect();
    let topic = |(name, meaning)| Candidate::word(name).described(meaning);
    let file = |path: String| Candidate {
        label: files::label(&path),
        ..Candidate::word(&path)
    };

    Some(match word {
        "\\format" => choices(FORMATS),
        "\\pager" | "\\timing" => choices(SWITCH),
        "help" => help::topics().into_iter().map(topic).collect(),
        ":r" => files::starting_with(typed).into_iter().map(file).collect(),
        _ => return None,
    })
}

/// Without its indentation.
fn last_line(text: &str) -> &str {
    text.rsplit('\n').next().unwrap_or_default().trim_start()
}
