//! Real clients get the same values and messages from our server as the local shell does.

use tiberius::{AuthMethod, ColumnData, Config, EncryptionLevel};
use tokio_util::compat::TokioAsyncWriteCompatExt;

use crate::peers::{Peers, TDS_5, TDS_5_RSA, TDS_7};
use crate::raw_client::hexadecimal;
use crate::support::{Outcome, PASSWORD, Site, assert_mentions, code};

/// Each fills one column, with as many rows as it has values.
const COLUMNS: &[&str] = &[
    "(0), (-2147483647), (null), (2147483647)",
    "(9223372036854775807), (null), (-9223372036854775807)",
    "(0.1), (-1.5e300), (null), (3)",
    "('plain'), (null), ('Grüße, 世界, Привет, 😀')",
    "(replace(hex(zeroblob(2500)), '00', 'long ') || 'é'), (null), ('short')",
    "(x'00ff10'), (null)",
    "(cast(replace(hex(zeroblob(4500)), '0', 'z') as blob)), (null)",
    "(1), ('one'), (1.5)",
    "(null)",
];
const VALUE_COUNT: usize = 26;

/// The last one fails, since bsqldb stops there.
pub fn batches() -> Vec<String> {
    let select =
        |values| format!("select '<<' as a, column1 as value, '>>' as b from (values {values})");
    let mut batches = vec![
        "admin echo, '<<héllo>>' admin health admin who admin statistics, sysmon, 0".to_owned(),
        "connect to rssd".to_owned(),
    ];
    batches.extend(COLUMNS.iter().map(select));
    batches.push("disconnect".to_owned());
    batches.push("drop connection to nowhere.db".to_owned());
    batches
}

pub fn between_marks(output: &str) -> Vec<&str> {
    let marked = output.split("<<").skip(1);
    marked
        .map(|rest| rest.split(">>").next().unwrap().trim())
        .collect()
}

/// What stands between the marks, with the clients' own spellings of reals and blobs evened out.
pub fn values(output: &str) -> Vec<String> {
    let even_out = |text: &str| {
        let text = text.trim_start_matches("0x");
        if text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return text.to_lowercase();
        }
        match (text.parse::<i64>(), text.parse::<f64>()) {
            (Err(_), Ok(real)) => real.to_string(),
            _ => text.to_owned(),
        }
    };
    between_marks(output).into_iter().map(even_out).collect()
}

/// What the local shell makes of the batches.
pub struct Expected {
    pub values: Vec<String>,
    pub error: String,
    pub messages: Vec<String>,
}

impl Expected {
    pub fn at(site: &Site) -> Self {
        let script = batches().join("\ngo\n");
        let local = site.spawn(&["-w", "100000", "-C", &script]).finish();
        assert_eq!(local.error_numbers(), [code::UNKNOWN_OBJECT], "{local}");

        let lines_with = |word: &str| -> Vec<String> {
            let lines = local.stdout.lines().filter(|line| line.contains(word));
            lines.map(str::to_owned).collect()
        };
        let expected = Expected {
            values: values(&local.stdout),
            error: lines_with("nowhere.db").remove(0),
            messages: lines_with("Gateway"),
        };
        assert_eq!(
            (expected.values.len(), expected.messages.len()),
            (VALUE_COUNT, 2)
        );
        expected
    }

    #[track_caller]
    fn assert_met_by(&self, client: &str, outcome: &Outcome) {
        println!("{client}: {outcome}");
        assert_eq!(values(&outcome.stdout), self.values, "{client}");
        let number = code::UNKNOWN_OBJECT.to_string();
        let phrases = [
            "HEALTHY",
            "Server Statistics Report",
            &number,
            &self.error,
            &self.messages[0],
            &self.messages[1],
        ];
        assert_mentions(&outcome.to_string(), &phrases);
    }
}

fn check(variants: &[&str], client: impl Fn(&Peers<'_>, &str, &[&str]) -> Outcome) {
    let site = Site::listening("RS");
    let expected = Expected::at(&site);
    let batches = batches();
    let batches: Vec<&str> = batches.iter().map(String::as_str).collect();
    for variant in variants {
        expected.assert_met_by(variant, &client(&Peers::of(&site), variant, &batches));
    }
    assert!(!site.log().contains("WARNING"));
}

const FREE_TDS_VARIANTS: &[&str] = &[TDS_5, TDS_5_RSA, TDS_7];

#[test]
#[ignore = "needs FreeTDS"]
fn tsql() {
    check(FREE_TDS_VARIANTS, |peers, variant, batches| {
        peers.tsql(variant, batches)
    });
}

#[test]
#[ignore = "needs FreeTDS"]
fn fisql() {
    check(FREE_TDS_VARIANTS, |peers, variant, batches| {
        peers.fisql(variant, batches)
    });
}

#[test]
#[ignore = "needs FreeTDS"]
fn bsqldb() {
    check(FREE_TDS_VARIANTS, |peers, variant, batches| {
        peers.bsqldb(variant, batches)
    });
}

#[test]
#[ignore = "needs DBD::Sybase"]
fn dbd_sybase() {
    check(FREE_TDS_VARIANTS, |peers, variant, batches| {
        peers.perl(variant, batches)
    });
}

#[test]
#[ignore = "needs jTDS and a JDK"]
fn jtds() {
    check(&["sybase", "sqlserver"], |peers, kind, batches| {
        peers.jtds(kind, batches)
    });
}

/// It passes on no messages, only rows and errors.
#[test]
fn tiberius() {
    let site = Site::listening("RS");
    let expected = Expected::at(&site);

    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_all().build().unwrap();
    let output = runtime.block_on(run_through_tiberius(&site)).unwrap();

    assert_eq!(values(&output), expected.values);
    assert_mentions(&output, &["HEALTHY", "15002", &expected.error]);
}

async fn run_through_tiberius(site: &Site) -> tiberius::Result<String> {
    let mut config = Config::new();
    config.authentication(AuthMethod::sql_server("sa", PASSWORD));
    config.encryption(EncryptionLevel::NotSupported);
    let socket = tokio::net::TcpStream::connect(site.address()).await?;
    let mut client = tiberius::Client::connect(config, socket.compat_write()).await?;

    let mut output = Vec::new();
    for batch in batches() {
        let results = async { client.simple_query(batch).await?.into_results().await };
        match results.await {
            Ok(results) => output.extend(results.into_iter().flatten().flatten().map(spell)),
            Err(error) => output.push(error.to_string()),
        }
    }
    Ok(output.join("\t"))
}

fn spell(value: ColumnData<'_>) -> String {
    let text = match value {
        ColumnData::I32(value) => value.map(|it| it.to_string()),
        ColumnData::I64(value) => value.map(|it| it.to_string()),
        ColumnData::F64(value) => value.map(|it| format!("{it:?}")),
        ColumnData::String(value) => value.map(|it| it.into_owned()),
        ColumnData::Binary(value) => value.map(|it| hexadecimal(&it)),
        other => panic!("our server has no such type: {other:?}"),
    };
    text.unwrap_or("NULL".to_owned())
}
