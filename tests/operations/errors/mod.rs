//! Getting past a transaction that fails, and changing what a replicate is sent.

mod actions;
mod archives;
mod conversions;
mod function_strings;
mod skipping;
mod until;

use crate::stage::Stage;
use crate::support::Table;

const ITEMS: &str = "
    create table items (id integer primary key, name text, stock integer);
    insert into items values (1, 'bolt', 10), (2, 'nut', 20), (3, 'washer', 30);";

impl Stage {
    fn ids(&self) -> String {
        self.replicate
            .rows("select id from items order by 1")
            .join(" ")
    }

    fn needs_fresh_copy(&self) -> bool {
        let outcome = self.site.try_run(&format!("check {}", self.subscription()));
        format!("{}{}", outcome.stdout, outcome.stderr).contains("needs a fresh copy")
    }

    /// The statements of one transaction in the exceptions log.
    fn logged_sql(&self, id: &str) -> Vec<String> {
        let output = self.site.unwrapped(&format!("rs_helpexception {id}, v"));
        let is_padding = |it: char| it == ' ' || Table::SEPARATOR.contains(it);
        let lines = output.lines().map(|line| line.trim_matches(is_padding));
        lines
            .filter(|line| line.ends_with(';'))
            .map(str::to_owned)
            .collect()
    }
}
