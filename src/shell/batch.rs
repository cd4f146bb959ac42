//! Gathers lines into a batch, and recognises the lines that speak to the shell: `go` and its kin.
//!
//! Such a line counts only outside strings and comments, so a batch can be commented out whole.

use super::Rules;
use crate::rcl::{Language, Scanner};

/// What the line just read asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// The line is part of the batch, which goes on.
    More,
    /// The line is part of the batch, and ends it with `;`.
    Terminated,
    Go,
    /// `go` with a count, a redirection or a pipe after it.
    GoWithOptions,
    Reset,
    Exit,
    /// The line looks like one of the above, but lies in an open string or comment.
    Swallowed,
}

#[derive(Debug)]
pub struct Batcher {
    text: String,
    line_count: usize,
    scanner: Scanner,
    rules: Rules,
}

impl Batcher {
    /// Starts an empty batch that will be read as `language`.
    pub fn new(language: Language, rules: Rules) -> Self {
        Batcher {
            text: String::new(),
            line_count: 0,
            scanner: Scanner::new(language),
            rules,
        }
    }

    pub fn push(&mut self, line: &str) -> Step {
        let directive = directive(line);
        if let Some(step) = directive
            && !self.scanner.is_open()
        {
            return step;
        }

        self.text.push_str(line);
        self.text.push('\n');
        self.line_count += 1;
        self.scanner.feed(line);

        if directive.is_some() {
            Step::Swallowed
        } else if self.rules == Rules::Repsh && self.scanner.ends_command() {
            Step::Terminated
        } else {
            Step::More
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn line_count(&self) -> usize {
        self.line_count
    }

    /// Whether there is nothing to send but blanks and comments.
    pub fn is_blank(&self) -> bool {
        self.scanner.is_blank()
    }
}

fn directive(line: &str) -> Option<Step> {
    let line = line.trim();
    let word_length = line
        .find(|character: char| !character.is_alphanumeric() && character != '_')
        .unwrap_or(line.len());
    let (word, rest) = line.split_at(word_length);
    let rest = rest.trim_start();
    let is = |keyword: &str| word.eq_ignore_ascii_case(keyword);

    let step = if is("go") {
        Step::Go
    } else if is("reset") {
        Step::Reset
    } else if is("exit") || is("quit") {
        Step::Exit
    } else {
        return None;
    };

    if is_only_comment(rest.trim_start_matches(';')) {
        return Some(step);
    }
    // Anything else after the word makes it a name, such as a column in a list.
    let starts_option = |first: char| first.is_ascii_digit() || matches!(first, '|' | '>');
    (step == Step::Go && rest.starts_with(starts_option)).then_some(Step::GoWithOptions)
}

fn is_only_comment(text: &str) -> bool {
    let mut scanner = Scanner::new(Language::Rcl);
    scanner.feed(text);
    scanner.is_blank()
}
