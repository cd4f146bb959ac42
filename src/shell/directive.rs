//! The lines that speak to the shell itself rather than to the server: `go` and its kin.

use std::path::PathBuf;
use std::time::Duration;

use clap::ValueEnum;

use super::FormatName;
use crate::error::{Code, Error, Result};
use crate::rcl::{Language, Scanner, is_blank, nearest};

const BACKSLASH_WORDS: [&str; 4] = ["\\format", "\\pager", "\\timing", "\\watch"];
const WATCH_INTERVAL_DEFAULT: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, PartialEq)]
pub enum Directive {
    Go(Go),
    Reset,
    Exit,
    /// `:r FILE`, or `:R FILE`, which also shows it.
    Read {
        file: PathBuf,
        show: bool,
    },
    Edit,
    /// `!! COMMAND`
    System(String),
    Help(String),
    /// With no value, each of these three shows or toggles its setting.
    Format(Option<FormatName>),
    Timing(Option<bool>),
    Pager(Option<bool>),
    Watch {
        interval: Duration,
        count: Option<u64>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Go {
    pub count: u64,
    pub destination: Option<Destination>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Destination {
    File { path: PathBuf, append: bool },
    Command(String),
}

impl Go {
    pub const ONCE: Go = Go {
        count: 1,
        destination: None,
    };
}

/// Reads a line as `terminator` and its options. `None` if it is an ordinary line.
pub fn parse_go(line: &str, terminator: &str) -> Option<Result<Directive>> {
    let rest = after_word(line, terminator)?;
    if is_nothing(rest) {
        return Some(Ok(Directive::Go(Go::ONCE)));
    }
    // Anything else after the word makes it a name, such as a column in a list.
    let starts_option = |first: char| first.is_ascii_digit() || matches!(first, '|' | '>');
    // sqsh's options are refused by name, rather than sent as text.
    let is_from_sqsh = rest == "&" || rest.starts_with("-m ");
    (rest.starts_with(starts_option) || is_from_sqsh)
        .then(|| go_options(rest, terminator).map(Directive::Go))
}

/// Reads any other line for the shell. `help` is one only where it could not be a column's name.
pub fn parse_other(line: &str, starts_batch: bool) -> Option<Result<Directive>> {
    let is_alone = |word| after_word(line, word).is_some_and(is_nothing);
    if is_alone("reset") {
        return Some(Ok(Directive::Reset));
    }
    if is_alone("exit") || is_alone("quit") {
        return Some(Ok(Directive::Exit));
    }
    if is_alone("vi") {
        return Some(Ok(Directive::Edit));
    }
    if let Some(topic) = after_word(line, "help").filter(|_| starts_batch) {
        return Some(Ok(Directive::Help(argument(topic).to_owned())));
    }
    if let Some(command) = line.strip_prefix("!!") {
        return Some(
            required(command.trim(), "!! COMMAND")
                .map(|command| Directive::System(command.to_owned())),
        );
    }
    if let Some(file) = after_word(line, ":r") {
        let show = line.starts_with(":R");
        return Some(file_name(file, ":r FILE").map(|file| Directive::Read { file, show }));
    }
    line.starts_with('\\').then(|| backslash(line))
}

/// What follows `word` at the start of `line`, if it stands there whole, in any case.
fn after_word<'a>(line: &'a str, word: &str) -> Option<&'a str> {
    let (start, rest) = line.split_at_checked(word.len())?;
    let is_word_character = |character: char| character.is_alphanumeric() || character == '_';
    let runs_on = word.ends_with(is_word_character) && rest.starts_with(is_word_character);
    (start.eq_ignore_ascii_case(word) && !runs_on).then(|| rest.trim_start_matches(is_blank))
}

fn is_nothing(text: &str) -> bool {
    let mut scanner = Scanner::new(Language::Rcl);
    scanner.feed(text.trim_start_matches(';'));
    scanner.is_blank()
}

/// People end these lines with `;` out of habit.
fn argument(text: &str) -> &str {
    text.trim().trim_end_matches(';').trim_end()
}

fn go_options(text: &str, terminator: &str) -> Result<Go> {
    let usage = format!("{terminator} [COUNT] [> FILE | >> FILE | '|' COMMAND]");
    if text.starts_with("2>") {
        return Err(misuse(
            "Errors cannot be redirected. For a count of 2, put a blank after it.",
            &usage,
        ));
    }
    let digits = text
        .find(|character: char| !character.is_ascii_digit())
        .unwrap_or(text.len());
    let (count, rest) = (&text[..digits], text[digits..].trim_start_matches(is_blank));

    let destination = if let Some(command) = rest.strip_prefix('|') {
        Some(Destination::Command(
            required(command.trim(), &usage)?.to_owned(),
        ))
    } else if let Some(file) = rest.strip_prefix('>') {
        let path = file_name(file.strip_prefix('>').unwrap_or(file), &usage)?;
        Some(Destination::File {
            path,
            append: file.starts_with('>'),
        })
    } else if is_nothing(rest) {
        None
    } else {
        return Err(misuse(&format!("'{rest}' has no meaning here."), &usage));
    };
    let count = if count.is_empty() {
        1
    } else {
        positive(count, &usage)?
    };
    Ok(Go { count, destination })
}

fn backslash(line: &str) -> Result<Directive> {
    let line = argument(line);
    let (word, value) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let value = value.trim_start();
    match word.to_ascii_lowercase().as_str() {
        "\\format" => format(value).map(Directive::Format),
        "\\timing" => switch(value, "\\timing [on | off]").map(Directive::Timing),
        "\\pager" => switch(value, "\\pager [on | off]").map(Directive::Pager),
        "\\watch" => watch(value),
        "\\?" | "\\h" | "\\help" => Ok(Directive::Help(value.to_owned())),
        "\\q" => Ok(Directive::Exit),
        _ => {
            let hint = match nearest(word, BACKSLASH_WORDS) {
                Some(nearest) => format!("Did you mean '{nearest}'?"),
                None => format!("There are: {}.", BACKSLASH_WORDS.join(", ")),
            };
            Err(
                Error::new(Code::Syntax, format!("The shell has no command '{word}'."))
                    .with_hint(hint),
            )
        }
    }
}

fn format(value: &str) -> Result<Option<FormatName>> {
    if value.is_empty() {
        return Ok(None);
    }
    let unknown = |_| {
        misuse(
            &format!("There is no format '{value}'."),
            "\\format [isql | table | vertical | csv | json]",
        )
    };
    FormatName::from_str(value, true).map(Some).map_err(unknown)
}

fn switch(value: &str, usage: &str) -> Result<Option<bool>> {
    match value.to_ascii_lowercase().as_str() {
        "" => Ok(None),
        "on" => Ok(Some(true)),
        "off" => Ok(Some(false)),
        _ => Err(misuse(&format!("'{value}' is neither on nor off."), usage)),
    }
}

fn watch(value: &str) -> Result<Directive> {
    const USAGE: &str = "\\watch SECONDS [COUNT]";

    let mut words = value.split_whitespace();
    let interval = match words.next() {
        None => WATCH_INTERVAL_DEFAULT,
        Some(word) => {
            let seconds = word
                .parse()
                .ok()
                .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
            seconds
                .ok_or_else(|| misuse(&format!("'{word}' is not a number of seconds."), USAGE))?
        }
    };
    let count = words.next().map(|word| positive(word, USAGE)).transpose()?;
    match words.next() {
        None => Ok(Directive::Watch { interval, count }),
        Some(extra) => Err(misuse(&format!("'{extra}' has no meaning here."), USAGE)),
    }
}

fn positive(word: &str, usage: &str) -> Result<u64> {
    let count = word.parse().ok().filter(|&count| count > 0);
    count.ok_or_else(|| misuse(&format!("'{word}' is not a count of 1 or more."), usage))
}

/// The rest of the line, without any quotes round it, and with `~/` for the user's home.
fn file_name(text: &str, usage: &str) -> Result<PathBuf> {
    let uncommented = text
        .match_indices(" --")
        .map(|(at, _)| &text[..at])
        .find(|before| before.matches(['\'', '"']).count() % 2 == 0);
    let text = argument(uncommented.unwrap_or(text));
    let unquoted = ['\'', '"']
        .into_iter()
        .find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote));
    let name = required(unquoted.unwrap_or(text), usage)?;
    Ok(match (name.strip_prefix("~/"), std::env::home_dir()) {
        (Some(below), Some(home)) => home.join(below),
        _ => PathBuf::from(name),
    })
}

fn required<'a>(text: &'a str, usage: &str) -> Result<&'a str> {
    if text.is_empty() {
        Err(misuse("The line is incomplete.", usage))
    } else {
        Ok(text)
    }
}

fn misuse(text: &str, usage: &str) -> Error {
    Error::new(Code::Syntax, text).with_hint(format!("Write: {usage}"))
}
