//! tshark reads our client's traffic. A relay records it, so that no right to capture is needed.

use std::fs;
use std::path::Path;

use crate::support::relay::{Relay, Segment};
use crate::support::{PASSWORD, Process, Site, assert_mentions};

const SERVER_PORT: u16 = 5000;
const CLIENT_PORT: u16 = 40_000;

/// A pcap file of bare IPv4 packets. Their checksums are left at zero.
fn pcap(segments: &[Segment]) -> Vec<u8> {
    let (magic, version_2_4, length_max, raw_ip) = (0xa1b2_c3d4_u32, 0x0004_0002, 65_535, 101);
    let header = [magic, version_2_4, 0, 0, length_max, raw_ip];
    let mut file = header.map(u32::to_le_bytes).concat();

    let ports = [SERVER_PORT, CLIENT_PORT];
    let mut sequence = [1_u32, 1];
    for (second, segment) in segments.iter().enumerate() {
        let from = usize::from(segment.is_from_client);
        let to = 1 - from;
        let length = 40 + segment.bytes.len() as u32;
        file.extend(
            [second as u32, 0, length, length]
                .map(u32::to_le_bytes)
                .concat(),
        );

        file.extend([0x45, 0]);
        file.extend((length as u16).to_be_bytes());
        file.extend([0, 0, 0, 0, 64, 6, 0, 0, 127, 0, 0, 1, 127, 0, 0, 1]);

        file.extend([ports[from], ports[to]].map(u16::to_be_bytes).concat());
        file.extend(
            [sequence[from], sequence[to]]
                .map(u32::to_be_bytes)
                .concat(),
        );
        file.extend([0x50, 0x18, 0xff, 0xff, 0, 0, 0, 0]);
        file.extend(&segment.bytes);
        sequence[from] += segment.bytes.len() as u32;
    }
    file
}

/// Runs a script through our shell, and returns tshark's full account of what the shell sent.
fn decoded(site: &Site, flags: &[&str], script: &str) -> String {
    let relay = Relay::to(site.address());
    let login = [
        "-S",
        &relay.address,
        "-U",
        "sa",
        "-P",
        PASSWORD,
        "-C",
        script,
    ];
    let outcome = site.spawn(&[&login, flags].concat()).finish();
    assert_mentions(&outcome.stdout, &["HEALTHY"]);
    fs::write(site.path("traffic.pcap"), pcap(&relay.segments())).unwrap();

    let mut tshark = site.command_for(Path::new("tshark"));
    tshark.args(["-n", "-r", "traffic.pcap", "-O", "tds"]);
    tshark.args(["-d", &format!("tcp.port=={SERVER_PORT},tds")]);
    tshark.args(["-Y", &format!("tcp.dstport=={SERVER_PORT}")]);
    let outcome = Process::spawn(&mut tshark).finish();
    outcome.assert_success();
    for complaint in ["Malformed", "Expert Info", "Unknown"] {
        assert!(!outcome.stdout.contains(complaint), "{outcome}");
    }
    outcome.stdout
}

#[test]
#[ignore = "needs tshark"]
fn tshark_decodes_our_login_commands_attention_and_logout() {
    let site = Site::listening("RS");
    let flags = ["--appname", "nightly", "-H", "desk", "-t", "1"];

    let account = decoded(&site, &flags, "sysmon 3600\ngo\nadmin health");
    assert_mentions(
        &account,
        &[
            "Hostname: desk",
            "Username: sa",
            &format!("Password: {PASSWORD}"),
            "Application name: nightly",
            "Character set: utf8",
            "Language text: sysmon 3600",
            "Type: Attention",
            "Language text: admin health",
            "Token 0x71 Logout",
        ],
    );
}

#[test]
#[ignore = "needs tshark"]
fn tshark_decodes_our_rsa_login_and_finds_no_password_in_it() {
    let site = Site::listening("RS");

    let account = decoded(&site, &["-X"], "admin health");
    assert_mentions(
        &account,
        &[
            "Username: sa",
            "Token 0x65 TDS5 Msg",
            "Language text: admin health",
        ],
    );
    assert!(!account.contains(PASSWORD));
}
