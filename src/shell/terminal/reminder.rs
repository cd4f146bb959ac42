//! Tells someone who seems to be waiting for an answer that nothing has been sent yet.
//!
//! It speaks at most once about RCL and once about SQL, and never to someone who has used `go`.

use crate::rcl::completion::Outlook;
use crate::rcl::{Language, Scanner};
use crate::shell::{Batcher, Rules};

pub struct Reminder {
    terminator: String,
    rules: Rules,
    is_due_for_rcl: bool,
    is_due_for_sql: bool,
}

impl Reminder {
    pub fn new(terminator: &str, rules: Rules) -> Self {
        Reminder {
            terminator: terminator.to_owned(),
            rules,
            is_due_for_rcl: true,
            is_due_for_sql: true,
        }
    }

    /// What to say, if anything, now that `typed` has been entered to continue `batch`.
    pub fn after(&mut self, batch: &Batcher, typed: &str) -> Option<String> {
        if typed.lines().any(|line| self.is_terminator(line)) {
            (self.is_due_for_rcl, self.is_due_for_sql) = (false, false);
        }
        let has_semicolon = typed.trim_end().ends_with(';');
        let is_waiting = typed.trim().is_empty() && !batch.is_blank();
        let is_due = self.is_due_for_rcl || self.is_due_for_sql;
        if !is_due || batch.is_open() || !(has_semicolon || is_waiting) {
            return None;
        }

        let text = format!("{}{typed}\n", batch.text());
        let outlook = Outlook::after(&text, batch.language())?;
        let is_sql = !ends_in_rcl(&text, batch.language());
        let semicolon_sends = self.rules == Rules::Repsh && !is_sql;
        if has_semicolon && semicolon_sends {
            self.is_due_for_rcl = false;
            return None;
        }

        let is_due = match (is_sql, outlook.is_boundary || outlook.is_sql) {
            (true, _) => std::mem::take(&mut self.is_due_for_sql),
            (false, true) => std::mem::take(&mut self.is_due_for_rcl),
            (false, false) => false,
        };
        let other_way = if semicolon_sends { ", or ';'," } else { "" };
        is_due.then(|| {
            format!(
                "Nothing is sent yet. Type '{}' on a line of its own{other_way} to send the batch.",
                self.terminator
            )
        })
    }

    fn is_terminator(&self, line: &str) -> bool {
        let first_word = line.split_whitespace().next();
        first_word.is_some_and(|word| word.eq_ignore_ascii_case(&self.terminator))
    }
}

/// A last `connect to` counts as RCL, although SQL comes after it.
fn ends_in_rcl(text: &str, language: Language) -> bool {
    let mut scanner = Scanner::new(language);
    text.lines().for_each(|line| scanner.feed(line));
    if !text.trim_end().ends_with(';') {
        scanner.feed(";");
    }
    scanner.ends_command()
}
