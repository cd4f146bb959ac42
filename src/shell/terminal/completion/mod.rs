//! What Tab offers. The grammar says what kind of thing may come next; `slots` and `objects` name
//! the things of each kind, and `shell_words` adds the lines that speak to the shell.

mod candidate;
mod files;
mod objects;
mod shell_words;
mod slots;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

pub use candidate::Candidate;

use crate::rcl::Language;
use crate::rcl::completion::{self as grammar, Outlook, Partial, Slot};
use crate::session::Names;

/// All that completion knows, apart from the line being typed.
pub struct Situation {
    /// The earlier lines of the batch.
    pub batch: String,
    /// What the batch began as.
    pub language: Language,
    pub names: Names,
    terminator: String,
}

/// One press of Tab in RCL.
struct Request<'a> {
    /// The batch up to the partial word.
    before: &'a str,
    partial: Partial,
    outlook: Outlook,
    situation: &'a Situation,
}

/// Whether a line that starts with `word` is plainly meant as a command or for the shell.
pub fn is_opening(word: &str) -> bool {
    let word = word.trim_end_matches([';', ',']);
    grammar::first_words().any(|first| first.eq_ignore_ascii_case(word))
        || shell_words::is_opening(word)
}

impl Situation {
    pub fn new(terminator: &str) -> Self {
        Situation {
            batch: String::new(),
            language: Language::Rcl,
            names: Names::default(),
            terminator: terminator.to_owned(),
        }
    }

    /// The candidates for `line` at `cursor`, and where the text that they replace starts.
    pub fn complete(&self, line: &str, cursor: usize) -> (usize, Vec<Candidate>) {
        let (typed, following) = line.split_at(cursor);
        let text = format!("{}{typed}", self.batch);
        let (start, mut candidates) = shell_words::complete_line(&text)
            .or_else(|| self.complete_batch(&text, following))
            .unwrap_or_default();

        candidates.retain(Candidate::is_safe_to_show);
        match start.checked_sub(self.batch.len()) {
            Some(start) => (start, candidates),
            // A string that was opened on an earlier line.
            None => (cursor, Vec::new()),
        }
    }

    fn complete_batch(&self, text: &str, following: &str) -> Option<(usize, Vec<Candidate>)> {
        let partial = Partial::at_end_of(text)?;
        let before = &text[..partial.start];
        let request = Request {
            before,
            outlook: Outlook::after(before, self.language)?,
            partial,
            situation: self,
        };
        if request.outlook.slots.contains(&Slot::Password) {
            return None;
        }

        let mut start = request.partial.start;
        let mut candidates = request.candidates();
        if let [only] = &mut candidates[..] {
            if only.text == "," {
                start = before.trim_end_matches(' ').len();
            }
            if following.is_empty() && only.is_finished {
                only.text += request.separator_after(&only.text);
            }
        }
        if let Some(quote) = request.partial.quote
            && following.starts_with(quote)
        {
            for candidate in &mut candidates {
                candidate.leave_open(quote);
            }
        }
        Some((start, candidates))
    }
}

impl Request<'_> {
    fn candidates(&self) -> Vec<Candidate> {
        let outlook = &self.outlook;
        let mut candidates = self.keywords();
        for &slot in &outlook.slots {
            candidates.extend(slots::fill(slot, self));
        }
        candidates.retain(|candidate| candidate.matches(&self.partial.text));

        // With a row for each candidate, words that lead nowhere would push the rest off the screen.
        if candidates.iter().any(|one| !one.description.is_empty()) {
            candidates.retain(|candidate| candidate.is_supported);
        }

        // A second command on the same line is legal but rare, so it must not crowd the list.
        let is_last_resort = candidates.is_empty() && !self.partial.text.is_empty();
        if self.partial.quote.is_none() && (outlook.is_fresh || is_last_resort) {
            let openings = self.openings().into_iter();
            candidates.extend(openings.filter(|opening| opening.matches(&self.partial.text)));
        }
        if candidates.is_empty() && self.partial.text.is_empty() && self.partial.quote.is_none() {
            candidates.extend(outlook.symbols.iter().copied().map(Candidate::word));
        }

        candidates.sort_by_key(|candidate| !candidate.is_supported);
        let mut seen = HashSet::new();
        candidates.retain(|one| seen.insert((one.text.clone(), one.description.clone())));
        candidates
    }

    fn keywords(&self) -> Vec<Candidate> {
        let mut keywords = self.outlook.keywords.clone();
        keywords.sort_unstable();
        keywords
            .into_iter()
            .map(|keyword| Candidate {
                is_supported: !self.leads_nowhere(keyword),
                ..Candidate::name(keyword, self.partial.quote)
            })
            // Only some keywords may stand in quotes.
            .filter(|keyword| self.partial.quote.is_none() || self.after(&keyword.text).is_some())
            .collect()
    }

    /// Whether the engine carries out nothing that goes on with `keyword`.
    fn leads_nowhere(&self, keyword: &str) -> bool {
        if self.outlook.ends_with(",") {
            return self.after(keyword).is_some_and(|next| next.is_unsupported);
        }
        grammar::is_unsupported(&self.outlook.words, keyword)
    }

    /// The words that start something new.
    fn openings(&self) -> Vec<Candidate> {
        if self.outlook.is_sql && self.outlook.is_fresh {
            return vec![Candidate::word("disconnect")];
        }
        if !self.outlook.is_boundary {
            return Vec::new();
        }
        let mut openings: Vec<Candidate> = grammar::first_words()
            // `disc` is only short for `disconnect`.
            .filter(|&word| word != "disc")
            .map(|word| Candidate {
                is_supported: !grammar::is_unsupported(&[], word),
                ..Candidate::word(word)
            })
            .collect();
        openings.sort_by(|first, second| first.text.cmp(&second.text));
        openings.extend(shell_words::openings(
            self.before,
            &self.situation.terminator,
        ));
        openings
    }

    /// What would have to be typed next anyway, once `word` is in place.
    fn separator_after(&self, word: &str) -> &'static str {
        if word == "," || shell_words::takes_argument(word) {
            return " ";
        }
        let Some(next) = self.after(word) else {
            return "";
        };
        let takes_word = !next.keywords.is_empty() || !next.slots.is_empty();
        let was_typed_in_full = word.eq_ignore_ascii_case(&self.partial.text);
        let goes_on = !next.is_boundary || was_typed_in_full;

        match next.symbols[..] {
            _ if next.is_sql || !word.ends_with(ends_token) => "",
            _ if takes_word => " ",
            [","] if goes_on => ", ",
            _ => "",
        }
    }

    /// What may follow, if `word` is put in place of the partial word.
    fn after(&self, word: &str) -> Option<Outlook> {
        Outlook::after(&format!("{}{word} ", self.before), self.situation.language)
    }
}

fn ends_token(character: char) -> bool {
    !matches!(character, '.' | '(')
}
