//! Every data type and token of TDS 5.0, from a server that is not ours.

use crate::mock::{ASE, Action, Mock};
use crate::other_clients::between_marks;
use crate::peers::{Peers, TDS_5};
use crate::support::{Site, assert_mentions};
use crate::wire::{
    DONE_COUNT, DONE_ERROR, DONE_MORE, column, counted, done, done_as, message, message_with_flags,
    row, row_format, token,
};

const UNICHAR: u32 = 35;

struct Sample {
    /// The type's code, and what follows it in a format.
    declaration: Vec<u8>,
    user_type: u32,
    value: Vec<u8>,
    /// `None` for a type that has no NULL.
    null: Option<Vec<u8>>,
    /// As the shell prints it for a program.
    text: &'static str,
}

fn fixed(code: u8, value: &[u8], text: &'static str) -> Sample {
    Sample {
        declaration: vec![code],
        user_type: 0,
        value: value.to_vec(),
        null: None,
        text,
    }
}

fn short(code: u8, value: &[u8], text: &'static str) -> Sample {
    with_digits(code, &[], value, text)
}

fn with_digits(code: u8, digits: &[u8], value: &[u8], text: &'static str) -> Sample {
    Sample {
        declaration: [&[code, value.len() as u8], digits].concat(),
        null: Some(vec![0]),
        ..fixed(code, &counted(1, value), text)
    }
}

fn long(code: u8, user_type: u32, value: &[u8], text: &'static str) -> Sample {
    Sample {
        declaration: vec![code, 0, 4, 0, 0],
        user_type,
        null: Some(vec![0; 4]),
        ..fixed(code, &counted(4, value), text)
    }
}

fn large(code: u8, value: &[u8], text: &'static str) -> Sample {
    let pointer_and_timestamp = [counted(1, [7; 16]), vec![0; 8]].concat();
    Sample {
        declaration: [vec![code, 0, 0x80, 0, 0], counted(2, "notes")].concat(),
        null: Some(vec![0]),
        ..fixed(
            code,
            &[pointer_and_timestamp, counted(4, value)].concat(),
            text,
        )
    }
}

fn samples() -> Vec<Sample> {
    let pair = |first: i32, second: i32| [first, second].map(i32::to_le_bytes).concat();
    let utf16: Vec<u8> = "世界 é".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let (day, tick) = (45_000_i32, 13_588_950_i32);
    let day_and_minute = [day as u16, 754].map(u16::to_le_bytes).concat();
    let microsecond = 45_296_500_001_u64;
    let big_moment = (693_961 + day as u64) * 86_400_000_000 + microsecond;
    let nines = [&[0][..], &(10_u128.pow(38) - 1).to_be_bytes()].concat();

    // Each of these has a fixed type, and a nullable one of the same width.
    let twins: [(u8, u8, &[u8], &str); 15] = [
        (0x30, 0x26, &[200], "200"),
        (0x34, 0x26, &i16::MIN.to_le_bytes(), "-32768"),
        (0x38, 0x26, &i32::MIN.to_le_bytes(), "-2147483648"),
        (0xbf, 0x26, &i64::MIN.to_le_bytes(), "-9223372036854775808"),
        (0x40, 0x44, &[0xff], "255"),
        (0x41, 0x44, &[0xff; 2], "65535"),
        (0x42, 0x44, &[0xff; 4], "4294967295"),
        (0x43, 0x44, &[0xff; 8], "18446744073709551615"),
        (0x3b, 0x6d, &1.25_f32.to_le_bytes(), "1.25"),
        (0x3e, 0x6d, &(-0.1_f64).to_le_bytes(), "-0.1"),
        (0x7a, 0x6e, &(-12_345_i32).to_le_bytes(), "-1.2345"),
        (0x3c, 0x6e, &pair(1, 5000), "429497.2296"),
        (0x3a, 0x6f, &day_and_minute, "2023-03-17 12:34:00"),
        (0x3d, 0x6f, &pair(day, tick), "2023-03-17 12:34:56.500"),
        (0x31, 0x7b, &(-1_i32).to_le_bytes(), "1899-12-31"),
    ];
    let mut samples = Vec::new();
    for (fixed_code, nullable_code, value, text) in twins {
        samples.extend([
            fixed(fixed_code, value, text),
            short(nullable_code, value, text),
        ]);
    }
    samples.extend([
        fixed(0x33, &tick.to_le_bytes(), "12:34:56.500"),
        short(0x93, &tick.to_le_bytes(), "12:34:56.500"),
        fixed(0x32, &[1], "1"),
        short(0x6e, &pair(-1, -100), "-0.0100"),
        short(0x2f, b"char", "char"),
        short(0x27, "Grüße".as_bytes(), "Grüße"),
        short(0x2d, &[0, 0xab], "0x00ab"),
        short(0x25, &[0xff], "0xff"),
        with_digits(0x6c, &[10, 2], &[1, 0, 0, 0x12, 0xd6, 0x87], "-12345.67"),
        with_digits(
            0x6a,
            &[38, 0],
            &nines,
            "99999999999999999999999999999999999999",
        ),
        with_digits(0x6a, &[4, 4], &[0, 0, 5], "0.0005"),
        with_digits(
            0xbb,
            &[6],
            &big_moment.to_le_bytes(),
            "2023-03-17 12:34:56.500001",
        ),
        with_digits(0xbc, &[6], &microsecond.to_le_bytes(), "12:34:56.500001"),
        long(0xaf, 0, b"long char", "long char"),
        long(0xe1, 0, &[0xca, 0xfe], "0xcafe"),
        long(0xe1, UNICHAR, &utf16, "世界 é"),
        large(0x23, b"some text", "some text"),
        large(0x22, &[0xbe, 0xef], "0xbeef"),
        large(0xae, &utf16, "世界 é"),
        large(0xa3, b"<a/>", "<a/>"),
    ]);
    samples
}

/// One result for each sample, with its value and then its NULL between marks.
fn results(samples: &[Sample]) -> Vec<u8> {
    let mark = |name: &str| column(name, 0, 0, &[0x27, 2]);
    let mut reply = Vec::new();
    for sample in samples {
        let flags = if sample.null.is_some() { 0x20 } else { 0 };
        let described = column("value", flags, sample.user_type, &sample.declaration);
        reply.extend(row_format(&[mark("a"), described, mark("b")]));
        for value in [Some(&sample.value), sample.null.as_ref()]
            .into_iter()
            .flatten()
        {
            reply.extend(row(&[b"\x02<<", value, b"\x02>>"]));
        }
        reply.extend(done(DONE_MORE, 0));
    }
    [reply, done(0, 0)].concat()
}

/// Answers `query` with this reply, and a driver's own questions with nothing.
fn serving(reply: Vec<u8>) -> Mock {
    Mock::start(ASE, move |text| match text {
        b"query" => Action::Reply(reply.clone()),
        _ => Action::Reply(done(0, 0)),
    })
}

#[test]
fn each_type_is_printed_exactly() {
    let outcome = serving(results(&samples())).run(&["--format", "csv", "-b", "-C", "query"]);
    outcome.assert_success();

    let mut expected = Vec::new();
    for sample in samples() {
        expected.push(format!("<<,{},>>", sample.text));
        expected.extend(sample.null.map(|_| "<<,,>>".to_owned()));
    }
    let printed: Vec<&str> = outcome.stdout.lines().filter(|it| !it.is_empty()).collect();
    assert_eq!(printed, expected);
}

/// Whether the two texts are one value. tsql gives each moment a date and a time, to the minute.
fn agree(code: u8, ours: &str, theirs: &str) -> bool {
    let to_the_minute = ours.replace(":56.500001", "");
    match code {
        _ if theirs == "NULL" => ours == theirs,
        0x3b | 0x3e | 0x6d => ours.parse::<f64>().unwrap() == theirs.parse::<f64>().unwrap(),
        0x31 | 0x7b => format!("{ours} 12:00AM") == theirs,
        0x33 | 0x93 | 0xbc => format!("Jan  1 1900 {to_the_minute}") == theirs,
        0xbb => to_the_minute == theirs,
        _ => ours.trim_start_matches("0x") == theirs,
    }
}

#[test]
#[ignore = "needs FreeTDS"]
fn each_type_has_the_value_that_freetds_prints() {
    // FreeTDS 1.3 loses its place in the stream at these two.
    let (unitext, xml) = (0xae, 0xa3);
    let mut samples = samples();
    samples.retain(|sample| ![unitext, xml].contains(&sample.declaration[0]));

    let site = Site::new();
    for sample in samples {
        let (code, row_count) = (
            sample.declaration[0],
            1 + usize::from(sample.null.is_some()),
        );
        let mock = serving(results(&[sample]));
        let peers = Peers {
            site: &site,
            address: &mock.address,
        };
        let theirs = peers.tsql(TDS_5, &["query"]);
        let ours = mock.run(&["-w", "9999", "-C", "query"]);

        let (our_values, their_values) =
            (between_marks(&ours.stdout), between_marks(&theirs.stdout));
        let pairs = our_values.into_iter().zip(their_values);
        let agreeing = pairs.filter(|(ours, theirs)| agree(code, ours, theirs));
        assert_eq!(
            agreeing.count(),
            row_count,
            "type 0x{code:02x}\n{ours}\n{theirs}"
        );
    }
}

fn int_column(name: &str, flags: u8) -> Vec<u8> {
    column(name, flags, 0, &[0x38])
}

fn int(value: i32) -> [u8; 4] {
    value.to_le_bytes()
}

fn parameter(name: &str, value: i32) -> Vec<u8> {
    let format = token(0xec, 2, &[&[1, 0], &int_column(name, 0x01)]);
    [&format[..], &[0xd7], &int(value)].concat()
}

/// An INFO or an ERROR token, from line 9 of a procedure.
fn old_message(tag: u8, number: i32, severity: u8, text: &str) -> Vec<u8> {
    let origin = [counted(1, "FAR"), counted(1, "tally"), vec![9, 0]].concat();
    token(
        tag,
        2,
        &[&int(number), &[2, severity], &counted(2, text), &origin],
    )
}

/// The tokens that FreeTDS reads too.
fn usual_tokens() -> Vec<u8> {
    let names = ["", "pubs", "dbo", "titles", "sold"].map(|name| counted(1, name));
    let (no_flags, no_user_type, sum) = ([0; 4], [0; 4], 0x4d);
    [
        token(
            0x61,
            4,
            &[
                &[1, 0],
                &names.concat(),
                &no_flags,
                &no_user_type,
                &[0x38, 0],
            ],
        ),
        token(0xa7, 2, &[&[1, 0], &counted(1, "")]),
        token(
            0xa8,
            2,
            &[&[1, 0, 1], &[sum, 1], &no_user_type, &[0x38, 0], &[0]],
        ),
        row(&[&int(4001)]),
        message(20_001, 10, "Between rows.\n"),
        row(&[&int(4002)]),
        [&[0xd3, 1, 0][..], &int(8003)].concat(),
        done(DONE_MORE | DONE_COUNT, 2),
        old_message(0xab, 20_002, 0, "Old information."),
        old_message(0xaa, 20_003, 16, "Old error."),
        done_as(0xff, DONE_MORE | DONE_COUNT, 77),
        [&[0x79][..], &int(-6)].concat(),
        parameter("@total", 5005),
        done_as(0xfe, DONE_MORE, 0),
        message_with_flags(2601, 14, b"Duplicate key.", 0x01),
        parameter("key", 6006),
        done(DONE_MORE | DONE_ERROR, 999),
        done(DONE_COUNT, 12),
    ]
    .concat()
}

#[test]
fn results_messages_counts_and_return_status_are_laid_out_as_isql_does() {
    let outcome = serving(usual_tokens()).run(&["-C", "query"]);

    let lines: Vec<&str> = outcome.stdout.lines().map(str::trim).collect();
    let expected = "sold\n-----------\n4001\nBetween rows.\n4002\n\
        Compute Result:\nsum\n-----------\n8003\n(2 rows affected)\n\
        Old information.\n\
        Msg 20003, Level 16, State 2:\nServer 'FAR', Procedure 'tally', Line 9:\nOld error.\n\
        (return status = -6)\nReturn parameters:\n@total\n-----------\n5005\n\
        Msg 2601, Level 14, State 1:\nServer 'FAR', Line 3:\nDuplicate key.\n(12 rows affected)";
    let printed: Vec<&str> = lines.into_iter().filter(|line| !line.is_empty()).collect();
    assert_eq!(printed.join("\n"), expected);
    assert_eq!(outcome.exit_code, Some(1));
}

#[test]
#[ignore = "needs FreeTDS"]
fn freetds_finds_the_same_in_those_tokens() {
    let (site, mock) = (Site::new(), serving(usual_tokens()));
    let peers = Peers {
        site: &site,
        address: &mock.address,
    };
    let phrases = [
        "sold",
        "4001",
        "Between rows.",
        "4002",
        "8003",
        "Old information.",
        "Msg 20003",
        "Old error.",
        "(return status = -6)",
        "Msg 2601",
        "Duplicate key.",
    ];

    assert_mentions(&peers.tsql(TDS_5, &["query"]).to_string(), &phrases);
    assert_mentions(&mock.run(&["-C", "query"]).stdout, &phrases);
}

#[test]
fn what_is_not_for_the_user_is_passed_over() {
    let (hidden, has_status) = (0x01, 0x08);
    let wide_parameter = [&counted(1, "@wide")[..], &[0; 8], &[0x38, 0]].concat();
    let two_changes = [
        vec![1],
        counted(1, "pubs"),
        vec![0, 3],
        counted(1, "iso_1"),
        vec![0],
    ];
    let mut reply = vec![
        token(0xe3, 2, &[&two_changes.concat()]),
        message(5701, 10, "Changed database context to 'pubs'."),
        token(0x65, 1, &[&[0, 9, 0]]),
        token(0x22, 4, &[b"skipped"]),
        [&[0x7c][..], &[0xee; 8]].concat(),
    ];
    reply.extend([0xa2, 0xa4, 0xa5, 0xa9, 0xae, 0xaf, 0xe7].map(|tag| token(tag, 2, &[b"skip"])));
    reply.extend([
        row_format(&[
            int_column("key", hidden),
            column("word", has_status, 0, &[0x27, 9]),
        ]),
        row(&[&int(1), &[0], &counted(1, b"th\xe9")]),
        row(&[&int(2), &[1]]),
        token(0x20, 4, &[&[1, 0], &wide_parameter]),
        [&[0xd7][..], &int(7)].concat(),
        done(0, 0),
    ]);

    let outcome = serving(reply.concat()).run(&["--format", "json", "-C", "query"]);
    assert_eq!(
        outcome.stdout,
        "{\"word\":\"thé\"}\n{\"word\":null}\n{\"@wide\":7}\n"
    );
    assert_eq!(outcome.stderr, "Return parameters:\n");
}
