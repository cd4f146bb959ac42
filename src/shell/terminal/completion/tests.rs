//! What Tab offers, for text whose last line is the one being typed.

use super::Situation;
use crate::rcl::DatabaseName;
use crate::session::Names;

fn situation() -> Situation {
    let database = |server: &str, database: &str| DatabaseName {
        server: server.to_owned(),
        database: database.to_owned(),
    };
    let (primary, replicate) = (database("PDS", "shop"), database("RDS", "copy"));
    let names: Names = serde_json::from_value(serde_json::json!({
        "connections": [
            { "name": primary, "is_primary": true },
            { "name": replicate, "is_primary": false },
            { "name": database("my ds", "a-b"), "is_primary": false },
            { "name": database("evil\x1b[2J", "db"), "is_primary": false },
        ],
        "definitions": [
            { "name": "items_rd", "primary": primary, "is_for_database": false },
            { "name": "orders_rd", "primary": primary, "is_for_database": false },
            { "name": "everything", "primary": primary, "is_for_database": true },
        ],
        "subscriptions": [
            { "name": "items_sub", "definition": "items_rd", "replicate": replicate },
        ],
        "schedules": ["nightly"],
        "routes": ["hub"],
        "users": ["operator", "sa"],
    }))
    .unwrap();
    Situation {
        names,
        ..Situation::new("go")
    }
}

/// Each candidate's text. A `|` marks the cursor, if it is not at the end.
fn offered(text: &str) -> Vec<String> {
    let (batch, line) = text.split_at(text.rfind('\n').map_or(0, |newline| newline + 1));
    let mut situation = situation();
    situation.batch = batch.to_owned();

    let cursor = line.find('|').unwrap_or(line.len());
    let (_, candidates) = situation.complete(&line.replace('|', ""), cursor);
    candidates.into_iter().map(|one| one.text).collect()
}

#[track_caller]
fn check(cases: &[(&str, &[&str])]) {
    let wrong: Vec<_> = cases
        .iter()
        .map(|&(text, expected)| (text, expected, offered(text)))
        .filter(|(_, expected, found)| found != expected)
        .map(|case| format!("{case:?}"))
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn keywords_follow_the_grammar() {
    check(&[
        ("ADM", &["admin "]),
        ("admin who_", &["who_is_down", "who_is_up"]),
        ("admin heal", &["health"]),
        ("admin ech", &["echo, "]),
        ("admin who ", &[", "]),
        ("admin who, sq", &["sqm", "sqt"]),
        ("admin who, 'ds", &["'dsi'"]),
        ("suspend 'conn", &[]),
        ("suspend\n  connection -- why\n", &["to "]),
        ("admin who\nsusp", &["suspend "]),
        ("admin who; susp", &["suspend "]),
        ("admin who\nset auto", &["autocorrection "]),
        ("nonsense here\nadmin heal", &["health"]),
        ("nonsense ", &[]),
    ]);
}

#[test]
fn commands_that_are_carried_out_come_first() {
    let offered = offered("admin ");
    let place = |word: &str| offered.iter().position(|text| text == word).unwrap();
    assert!(place("who") < place("show_connections"), "{offered:?}");

    check(&[
        ("suspend route ", &["from", "to"]),
        (
            "admin statistics, sqmr, s",
            &["save", "SleepsWriteQ", "SQMRBacklogSeg", "SQMRBacklogBlock"],
        ),
    ]);
}

#[test]
fn modules_and_counters() {
    check(&[
        ("admin statistics, dsie", &["dsiexec"]),
        (
            "admin statistics, sqm, Blocks",
            &[
                "BlocksWritten",
                "BlocksRead",
                "BlocksReadCached",
                "BlocksFullWrite",
            ],
        ),
        (
            "admin statistics, 'SQMR', 'cmds",
            &["'CmdsRead'", "'CmdsReadDirect'"],
        ),
        ("admin stats, sqmr, cmds", &["CmdsRead", "CmdsReadDirect"]),
        ("rs_helpcounter SegsAc", &["SegsActive"]),
        ("rs_helpcounter intr", &["intrusive"]),
        ("rs_helpcounter repa", &["repagent"]),
        ("rs_helpcounter sqm, ", &["long", "short", "type"]),
        ("trace 'on', 'd", &["'dsi', "]),
        ("trace 'on', 'dsi', '", &["'dsi_buf_dump'"]),
        ("debug stscache, print, rs_c", &["rs_config"]),
    ]);
}

#[test]
fn parameters_and_their_values() {
    let minimal = "alter connection to PDS.shop set replicate_minimal_columns";
    check(&[
        ("configure replication server set log_m", &["log_max_size "]),
        ("alter connection to PDS.shop set log_m", &[]),
        ("admin config, poll", &["poll_sleep_timer"]),
        (&format!("{minimal} "), &["to "]),
        (&format!("{minimal} to "), &["'on'", "'off'"]),
        (&format!("{minimal} to \"of"), &["\"off\""]),
        (&format!("{minimal} to 'of|'"), &["'off"]),
        (
            "configure replication server set poll_sleep_timer to '",
            &["'1'", "'50'", "'3600000'"],
        ),
        ("create connection to A.b set url to ", &["'sqlite:"]),
        (
            "create connection to A.b set url 'sqlite:Cargo.t",
            &["'sqlite:Cargo.toml' "],
        ),
    ]);
}

#[test]
fn live_names() {
    check(&[
        (
            "drop connection to ",
            &["PDS.shop", "RDS.copy", "\"my ds\".\"a-b\""],
        ),
        ("drop connection to my", &["\"my ds\".\"a-b\""]),
        ("drop connection to \"my ds\".", &["\"a-b\""]),
        ("drop connection to rds.c", &["copy"]),
        ("create connection to ", &[]),
        ("suspend route to ", &["hub "]),
        ("create route to ", &[]),
        ("create route to far set next site to h", &["hub "]),
        ("alter route to hub set rsi_b", &["rsi_batch_size "]),
        ("grant sa to o", &["operator"]),
        ("create user ", &[]),
        ("suspend distributor ", &["PDS.shop"]),
        ("admin who, dsi, R", &["RDS, copy"]),
        ("admin who, dsi, RDS, ", &["copy"]),
        ("admin config, connection, P", &["PDS, shop"]),
        ("admin compare, RDS, ", &["copy"]),
        ("drop replication definition ", &["items_rd", "orders_rd"]),
        ("drop database replication definition ", &["everything "]),
        ("create subscription ", &[]),
        ("create subscription s for o", &["orders_rd "]),
        ("check subscription ", &["items_sub "]),
        ("check subscription items_sub for o", &[]),
        (
            "check subscription items_sub for items_rd with replicate at ",
            &["RDS.copy"],
        ),
        ("drop schedule ", &["nightly"]),
        ("admin schedule, ", &["nightly"]),
    ]);
}

#[test]
fn the_arguments_of_procedures_here_and_in_the_rssd() {
    for before in ["", "connect to rssd\nrs_helpdb\nselect 1\nexec "] {
        for (call, expected) in [
            ("rs_helpdb R", &["RDS, copy"][..]),
            ("rs_helprep ", &["items_rd", "orders_rd"]),
            ("rs_helpdbrep ", &["everything"]),
            ("rs_helpdbrep everything, ", &["PDS, shop"]),
            ("rs_helpsub ", &["items_sub"]),
            ("rs_helpsub items_sub, ", &["items_rd"]),
            ("rs_helpsub items_sub, items_rd, ", &["RDS, copy"]),
            ("rs_helpdbsub i", &[]),
        ] {
            check(&[(&format!("{before}{call}"), expected)]);
        }
    }
}

#[test]
fn the_shells_own_words() {
    check(&[
        ("\\ti", &["\\timing "]),
        ("\\format v", &["vertical"]),
        ("admin who\ngo", &["go"]),
        ("hel", &["help "]),
        ("help suspend conn", &["suspend connection"]),
        (":r Cargo.t", &["Cargo.toml"]),
        ("/* open\n\\ti", &[]),
    ]);
}

#[test]
fn nothing_in_comments_sql_or_passwords() {
    check(&[
        ("-- adm", &[]),
        ("/* a\nadm", &[]),
        ("admin echo, 'a\nadm", &[]),
        ("alter user u set password ", &[]),
        ("alter user u set password to t", &[]),
        ("connect to PDS.shop\nsel", &[]),
        ("connect to PDS.shop\nselect dis", &[]),
        ("connect to PDS.shop\nselect 1\ndis", &["disconnect"]),
        ("connect to PDS.shop\ndisconnect\nadm", &["admin "]),
    ]);
}

#[test]
fn the_cursor_can_be_anywhere_in_any_text() {
    let text = "créer \u{a0}'é''\\\n\"x /* ; */ help \u{2003}é\n:r é/\nconnect to a.b [é' `\n\
                disc;admin who, dsi, 1.e, -- é\nrs_helpsub a, 'b', ; \u{201c}é\u{201d} \u{2018}";
    let situation = situation();
    for (first, _) in text.char_indices() {
        let line = &text[first..];
        for (cursor, _) in line.char_indices() {
            let (start, _) = situation.complete(line, cursor);
            assert!(start <= cursor && line.is_char_boundary(start));
        }
    }
}
