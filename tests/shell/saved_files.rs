//! A script gives the same result however it was saved, and by whichever way it comes in.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use encoding_rs::WINDOWS_1252;

use crate::support::{ITEMS, Outcome, Process, Site, assert_mentions, connected};

/// `~` stands for a blank, and `{` and `}` for quotes, that a variant may spell its own way.
const SCRIPT: &str = "\
--~Morning~checks
admin~echo,~{Grüße, 5 €}
go
/*~admin~who
go~*/
admin~echo,
~~'it’s a\u{a0}b';
connect~to~PDS.shop
go
select~name~as~\"part\",~{é}~as~\"mark\"
~~from~items~where~name~=~{nut}
go~2
disconnect
go
";

fn spelled(script: &str, blank: &str, quotes: [&str; 2]) -> String {
    script
        .replace('~', blank)
        .replace('{', quotes[0])
        .replace('}', quotes[1])
}

fn clean(script: &str) -> String {
    spelled(script, " ", ["'", "'"])
}

fn utf_16(text: &str, bytes_of: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes_of).collect()
}

fn each_line(text: &str, change: impl Fn(&str) -> String) -> String {
    text.lines().map(|line| change(line) + "\n").collect()
}

/// As copied from a screen, where the numbers start again with each batch.
fn with_prompts(text: &str) -> String {
    let mut pasted = String::new();
    let mut number = 0;
    for line in text.lines() {
        number += 1;
        pasted.push_str(&format!("{number}> {line}\n"));
        if line == "go" || line.ends_with([';', '2']) {
            number = 0;
        }
    }
    pasted
}

fn variants(script: &str) -> Vec<(&'static str, Vec<u8>)> {
    let text = clean(script);
    let windows = text.replace('\n', "\r\n");
    let marked = format!("\u{feff}{windows}");
    let curled = spelled(script, " ", ["‘", "’"]);
    let with_blank = |blank| spelled(script, blank, ["'", "'"]).into_bytes();

    vec![
        ("CRLF", windows.clone().into()),
        ("lone CR", text.replace('\n', "\r").into()),
        ("no last line break", text.trim_end().into()),
        ("UTF-8 with a mark", marked.clone().into()),
        ("UTF-16LE with a mark", utf_16(&marked, u16::to_le_bytes)),
        ("UTF-16BE with a mark", utf_16(&marked, u16::to_be_bytes)),
        ("UTF-16LE", utf_16(&windows, u16::to_le_bytes)),
        ("UTF-16BE", utf_16(&text, u16::to_be_bytes)),
        ("Windows-1252", WINDOWS_1252.encode(&curled).0.into()),
        ("curled quotes", curled.clone().into()),
        ("tabs", with_blank("\t")),
        ("no-break blanks", with_blank("\u{a0}")),
        ("zero-width blanks", with_blank("\u{200b}")),
        ("form feeds", with_blank("\u{c}")),
        ("Ctrl-Z", format!("{windows}\u{1a}").into()),
        (
            "Ctrl-Z after go",
            format!("{}\u{1a}", text.trim_end()).into(),
        ),
        ("joined files", text.replace("go\n", "go\n\u{feff}").into()),
        (
            "unseen margins",
            each_line(&text, |line| format!("\u{200b}{line}\u{a0}\u{200b}")).into(),
        ),
        ("prompts", with_prompts(&text).into()),
    ]
}

fn from_standard_input(site: &Site, file: &str) -> Outcome {
    let mut shell = site.command_for(Path::new("sh"));
    shell.args(["-c", r#""$0" < "$1""#, env!("CARGO_BIN_EXE_repsh"), file]);
    Process::spawn(&mut shell).finish()
}

#[test]
fn every_variant_runs_as_the_clean_script_does() {
    let (site, _primary, _replicate) = connected(ITEMS);
    let expected = site.run(&clean(SCRIPT));
    assert_mentions(&expected, &["Grüße, 5 €", "it’s a\u{a0}b", "nut", "é"]);

    for (name, bytes) in variants(SCRIPT) {
        fs::write(site.path("saved.rcl"), &bytes).unwrap();
        let mut outcomes = vec![
            site.spawn(&["-i", "saved.rcl"]).finish(),
            from_standard_input(&site, "saved.rcl"),
            site.try_run(":r saved.rcl"),
        ];
        // An argument cannot hold the zero bytes of UTF-16.
        if !bytes.contains(&0) {
            let text = OsStr::from_bytes(&bytes);
            outcomes.push(Process::spawn(site.command().arg("-C").arg(text)).finish());
        }
        for outcome in outcomes {
            assert_eq!(outcome.stdout, expected, "{name}: {outcome}");
            outcome.assert_success();
        }
    }
}

#[test]
fn check_finds_the_same_fault_in_every_variant() {
    let site = Site::new();
    let script = format!("{SCRIPT}admin~helth\ngo\n");

    for (name, bytes) in variants(&script) {
        fs::write(site.path("saved.rcl"), bytes).unwrap();
        let outcome = site.spawn(&["check", "saved.rcl"]).finish();
        assert_eq!(outcome.stdout.lines().count(), 1, "{name}: {outcome}");
        assert_mentions(&outcome.stdout, &["saved.rcl:15:", "'helth'"]);
    }
}

#[test]
fn letter_case_matters_only_in_values() {
    let (site, _primary, _replicate) = connected(ITEMS);
    let script = "suspend connection to rds.shop\ngo\nadmin who_is_down\ngo\n\
                  resume connection to rds.shop\ngo\nexit\nnot run";
    assert_eq!(site.run(&script.to_uppercase()), site.run(script));
}

#[test]
fn a_file_that_was_cut_short_does_not_run_its_last_batch() {
    let site = Site::new();
    let mut bytes = utf_16(
        "admin echo, 'whole';\nadmin echo, 'cut'\ng",
        u16::to_le_bytes,
    );
    bytes.pop();
    fs::write(site.path("cut.rcl"), bytes).unwrap();

    let outcome = site.spawn(&["-b", "-i", "cut.rcl"]).finish();
    assert_eq!(outcome.stdout.trim(), "whole");
    assert_mentions(&outcome.stderr, &["cut.rcl", "UTF-16"]);
    assert_eq!(outcome.exit_code, Some(1));
}
