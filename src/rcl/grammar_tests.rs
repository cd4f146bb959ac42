//! Holds the parser to `grammar/rcl.ebnf`, with sentences generated from that file.

use std::collections::{HashMap, HashSet};
use std::iter::Peekable;

use fastrand::Rng;

use super::input::{Expected, Input, Trail};
use super::sample_tests::check_against_help;
use super::tests::{command, commands};
use super::{Condition, Language, Parser, commands as grammar_table, lexer};

const GRAMMAR: &str = include_str!("../../grammar/rcl.ebnf");
const SEED: u64 = 2056;

/// Past this depth, nothing optional is generated and each choice takes its first branch.
const DEPTH_MAX: usize = 12;

enum Node {
    Keywords(&'static str),
    Rule(&'static str),
    Sequence(Vec<Node>),
    Choice(Vec<Node>),
    Repeat { node: Box<Node>, times_max: usize },
}

struct Generator {
    rules: HashMap<&'static str, Node>,
    rng: Rng,
}

/// The grammar's own tokens, without its comments.
fn ebnf_tokens() -> Vec<&'static str> {
    let mut tokens = Vec::new();
    let mut rest = GRAMMAR.trim_start();
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '(' if rest.starts_with("(*") => rest.find("*)").unwrap() + 2,
            '"' | '?' => rest[1..].find(first).unwrap() + 2,
            _ => rest.find(|c| !lexer::continues_word(c)).unwrap().max(1),
        };
        if !rest.starts_with("(*") {
            tokens.push(&rest[..length]);
        }
        rest = rest[length..].trim_start();
    }
    tokens
}

fn read_choice(tokens: &mut Peekable<impl Iterator<Item = &'static str>>, closer: &str) -> Node {
    let repeat = |node, times_max| Node::Repeat {
        node: Box::new(node),
        times_max,
    };
    let mut branches = Vec::new();
    let mut sequence = Vec::new();
    loop {
        match tokens.next().expect("a rule that ends") {
            token if token == closer || token == "|" => {
                branches.push(Node::Sequence(std::mem::take(&mut sequence)));
                if token == closer {
                    return Node::Choice(branches);
                }
            }
            "(" => sequence.push(read_choice(tokens, ")")),
            "[" => sequence.push(repeat(read_choice(tokens, "]"), 1)),
            "{" => sequence.push(repeat(read_choice(tokens, "}"), 2)),
            token if token.starts_with('"') => {
                sequence.push(Node::Keywords(token.trim_matches('"')));
            }
            token => sequence.push(Node::Rule(token)),
        }
    }
}

fn samples(token_class: &str) -> Option<&'static [&'static str]> {
    Some(match token_class {
        "WORD" => &["orders", "PDS", "t_1$#", "_x", "größe"],
        "STRING" => &[
            "'it''s'",
            "\"7 \"\"a\"\"\"",
            "'--;/*\ngo\n'",
            "'名\\'",
            "'a\\\\\n\nb'",
        ],
        "INTEGER" => &["0", "42", "9223372036854775807"],
        "REAL" => &["1.5", "2.", "1e300", "3.25E-7"],
        "BINARY" => &["0x", "0x00fF"],
        "DELAY" => &["'00:01'", "'23:59:59.5'"],
        "LETTERS" => &["'UD'", "'udis'"],
        "SQL" => &["*", "top 5 run_id", "(select 1 from rs_statrun) > 'drop'"],
        _ => return None,
    })
}

impl Generator {
    fn new() -> Self {
        let mut tokens = ebnf_tokens().into_iter().peekable();
        let mut rules = HashMap::new();
        while let Some(name) = tokens.next() {
            assert_eq!(tokens.next(), Some("="), "after {name}");
            rules.insert(name, read_choice(&mut tokens, ";"));
        }
        println!("seed {SEED}");
        let rng = Rng::with_seed(SEED);
        Generator { rules, rng }
    }

    fn sentence(&mut self, rule: &'static str) -> Vec<&'static str> {
        let mut words = Vec::new();
        expand(&self.rules, &Node::Rule(rule), 0, &mut self.rng, &mut words);
        words
    }

    /// The same words with other blanks, comments and letter case.
    fn disguise(&mut self, words: &[&str]) -> String {
        let mut text = String::new();
        for word in words {
            match self.rng.u8(..4) {
                0 => text.push_str(&word.to_ascii_uppercase()),
                _ => text.push_str(word),
            }
            let gaps = [" ", "\n", "\t", "\r\n", " /* it's */ ", " -- drop\n"];
            text.push_str(self.rng.choice(gaps).unwrap());
        }
        text
    }
}

fn expand(
    rules: &HashMap<&str, Node>,
    node: &Node,
    depth: usize,
    rng: &mut Rng,
    words: &mut Vec<&'static str>,
) {
    match node {
        Node::Keywords(phrase) => words.extend(phrase.split(' ')),
        Node::Rule(name) => match samples(name) {
            Some(samples) => words.push(rng.choice(samples).unwrap()),
            None => expand(rules, &rules[name], depth + 1, rng, words),
        },
        Node::Sequence(nodes) => {
            for node in nodes {
                expand(rules, node, depth, rng, words);
            }
        }
        Node::Choice(nodes) if depth > DEPTH_MAX => expand(rules, &nodes[0], depth, rng, words),
        Node::Choice(nodes) => expand(rules, rng.choice(nodes).unwrap(), depth, rng, words),
        Node::Repeat { .. } if depth > DEPTH_MAX => {}
        Node::Repeat { node, times_max } => {
            for _ in 0..rng.usize(..=*times_max) {
                expand(rules, node, depth, rng, words);
            }
        }
    }
}

#[test]
fn every_sentence_is_one_command_however_it_is_spaced() {
    let mut generator = Generator::new();
    for _ in 0..10_000 {
        let words = generator.sentence("command");
        let plain = command(&words.join(" "));
        let disguised = command(&generator.disguise(&words));
        let variant = std::mem::discriminant;
        assert_eq!(variant(&plain), variant(&disguised), "{words:?}");
    }
}

#[test]
fn help_knows_whether_each_sentence_is_carried_out() {
    let mut generator = Generator::new();
    for _ in 0..5_000 {
        check_against_help(&generator.sentence("command").join(" "));
    }
}

#[test]
fn commands_need_no_separator() {
    let mut generator = Generator::new();
    for _ in 0..10_000 {
        let first = generator.sentence("command").join(" ");
        let second = generator.sentence("command").join(" ");
        if first == "rs_helpcounter" && second.starts_with("sysmon") {
            // The one ambiguity: sysmon is also a status that rs_helpcounter filters by.
            continue;
        }
        let both = format!("{first}\n{second}");
        assert_eq!(
            commands(&both),
            [command(&first), command(&second)],
            "{both}"
        );
    }
}

#[test]
fn the_parser_expects_no_keyword_that_the_grammar_lacks() {
    let vocabulary: HashSet<&str> = ebnf_tokens()
        .into_iter()
        .filter(|token| token.starts_with('"'))
        .flat_map(|token| token.trim_matches('"').split(' '))
        .collect();
    let mut expected: HashSet<&str> = grammar_table::first_words().collect();

    let mut generator = Generator::new();
    for _ in 0..2_000 {
        let words = generator.sentence("command");
        for length in 1..=words.len().min(30) {
            let prefix = words[..length].join(" ");
            let trail = Trail::new();
            let _ = grammar_table::whole_command(Input::new(&prefix, &trail));
            for item in trail.into_furthest().expected {
                if let Expected::Keyword(word) | Expected::Symbol(word) = item {
                    expected.insert(word);
                }
            }
        }
    }
    let missing: Vec<_> = expected.difference(&vocabulary).collect();
    assert!(missing.is_empty(), "{missing:?}");
    assert!(expected.len() > 250, "only {} keywords", expected.len());
}

#[test]
fn damaged_sentences_give_errors_that_point_into_the_text() {
    let mut generator = Generator::new();
    let mut errors = 0;
    for _ in 0..10_000 {
        let mut text: Vec<char> = generator.sentence("command").join(" ").chars().collect();
        let position = generator.rng.usize(..text.len());
        text[position] = generator
            .rng
            .choice("'\"(),.;-/*\\\n\0é💥9x ".chars().collect::<Vec<_>>())
            .unwrap();
        text.truncate(generator.rng.usize(position..=text.len() * 2));
        let text = String::from_iter(text);

        for language in [Language::Rcl, Language::Sql] {
            let mut parser = Parser::new(&text);
            while let Some(statement) = parser.next(language) {
                let Err(error) = statement else { continue };
                let place = error.place.unwrap();
                let line = text.split('\n').nth(place.line - 1).unwrap();
                assert!(place.column <= line.chars().count(), "{text:?}: {error}");
                assert!(!error.to_string().contains("Expected ."), "{text:?}");
                errors += 1;
            }
        }
    }
    assert!(errors > 5_000);
}

#[test]
fn conditions_read_back_as_written() {
    let mut generator = Generator::new();
    for _ in 0..1_000 {
        let mut words = generator.sentence("condition");
        words.retain(|&word| word != "@");
        let condition: Condition = words.join(" ").parse().unwrap();
        assert_eq!(condition.to_string().parse(), Ok(condition));
    }
}
