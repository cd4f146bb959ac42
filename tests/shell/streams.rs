//! The shell at the end of a pipe: it answers as lines arrive, and leaves when nobody reads.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc;
use std::thread;

use crate::support::{Site, wait_until};

fn spawn_on_pipes(site: &Site, flags: &[&str]) -> Child {
    let mut command = site.command();
    command.args(flags).stdin(Stdio::piped());
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command.spawn().unwrap()
}

#[test]
fn a_batch_is_answered_before_the_input_ends() {
    let site = Site::serving();
    let utf_16 = "admin health\r\ngo\r\n".encode_utf16();

    for script in [
        b"admin health\ngo\n".to_vec(),
        b"admin health\rgo\r".to_vec(),
        utf_16.flat_map(u16::to_le_bytes).collect(),
    ] {
        let mut shell = spawn_on_pipes(&site, &["-b"]);
        let mut input = shell.stdin.take().unwrap();
        let mut output = BufReader::new(shell.stdout.take().unwrap()).lines();
        let (sender, answers) = mpsc::channel();
        thread::spawn(move || sender.send(output.next()));

        input.write_all(&script).unwrap();
        wait_until(
            "the shell answers",
            || matches!(answers.try_recv(), Ok(Some(Ok(line))) if line.contains("HEALTHY")),
        );
        drop(input);
        assert!(shell.wait().unwrap().success());
    }
}

#[test]
fn a_closed_pipe_ends_the_shell_quietly() {
    const ENDLESS: &str = "connect to rssd
        with recursive numbers(n) as (select 1 union all select n + 1 from numbers)
        select n from numbers";

    let site = Site::serving();
    for format in ["isql", "csv", "json", "vertical"] {
        let mut shell = spawn_on_pipes(&site, &["--format", format, "-C", ENDLESS]);
        let mut output = shell.stdout.take().unwrap();
        output.read_exact(&mut [0; 1000]).unwrap();
        drop(output);

        wait_until("the shell exits", || shell.try_wait().unwrap().is_some());
        let ended = shell.wait_with_output().unwrap();
        let notices = String::from_utf8(ended.stderr).unwrap();
        let complaints = notices.lines().filter(|line| !line.contains("onnect"));
        assert_eq!(complaints.count(), 0, "{format}: {notices}");
        assert_eq!(ended.status.code(), Some(141), "{format}");
    }
    site.run("admin health");
}
