//! Runs a script in a process group of its own, reads what it prints, and leaves none of it behind.

use std::io::{self, ErrorKind, PipeReader, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use super::script::Launch;
use super::transcript::Transcript;
use crate::cancel::Cancel;
use crate::error::{Code, Error, Result};

const RECHECK_INTERVAL: Duration = Duration::from_millis(20);
/// How long a group has to finish, once its script has ended or was told to.
const GRACE: Duration = Duration::from_secs(2);

struct Process {
    child: Child,
    /// Standard output and standard error, until their last writer has gone.
    output: Option<PipeReader>,
}

pub fn run(launch: Launch, cancel: &Cancel, transcript: &mut Transcript<'_>) -> Result<()> {
    let Launch {
        command,
        programs: _kept_until_the_end,
    } = launch;
    let path = PathBuf::from(command.get_program());
    let mut process = Process::start(command).map_err(|cause| cannot_start(&path, cause))?;

    while !process.has_exited() && !cancel.is_requested() {
        process.read_briefly(transcript);
    }
    let is_cut_short = !process.has_exited();
    if is_cut_short {
        process.signal_group(Signal::TERM);
    }
    process.await_end(transcript);
    process.signal_group(Signal::KILL);
    if !process.has_exited() {
        process.await_end(transcript);
    }

    // Never `wait`: a process that cannot be killed must not keep the engine from stopping.
    let status = process.child.try_wait();
    match status.map_err(|cause| Error::io("wait for", &path, cause))? {
        Some(status) if !is_cut_short => check(status),
        _ => Err(Error::cancelled()),
    }
}

impl Process {
    /// Takes the command whole, since it holds the pipe's other end open for as long as it lives.
    fn start(mut command: Command) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        let child = command
            .stdin(Stdio::null())
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .process_group(0)
            .spawn()?;
        Ok(Process {
            child,
            output: Some(reader),
        })
    }

    /// Does not reap it, so that the number of its group cannot pass to another before the signal.
    fn has_exited(&self) -> bool {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        let status = waitid(WaitId::Pid(Pid::from_child(&self.child)), options);
        !matches!(status, Ok(None) | Err(Errno::INTR))
    }

    fn signal_group(&self, signal: Signal) {
        kill_process_group(Pid::from_child(&self.child), signal).ok();
    }

    fn await_end(&mut self, transcript: &mut Transcript<'_>) {
        let began = Instant::now();
        while (self.output.is_some() || !self.has_exited()) && began.elapsed() < GRACE {
            self.read_briefly(transcript);
        }
    }

    fn read_briefly(&mut self, transcript: &mut Transcript<'_>) {
        let Some(output) = &mut self.output else {
            thread::sleep(RECHECK_INTERVAL);
            return;
        };
        let timeout = Timespec::try_from(RECHECK_INTERVAL).unwrap_or_default();
        let ready = poll(&mut [PollFd::new(output, PollFlags::IN)], Some(&timeout));
        if ready != Ok(1) {
            return;
        }

        let mut buffer = [0; 16 * 1024];
        match output.read(&mut buffer) {
            Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
            Ok(0) | Err(_) => self.output = None,
            Ok(length) => transcript.write(&buffer[..length]),
        }
    }
}

fn cannot_start(path: &Path, cause: io::Error) -> Error {
    let has_no_interpreter = matches!(
        Errno::from_io_error(&cause),
        Some(Errno::NOENT | Errno::NOEXEC)
    );
    let mut text = format!("Could not start '{}': {cause}.", path.display());
    if has_no_interpreter {
        text.push_str(" Its first line must name a program, as in #!/bin/sh, and not end in CR.");
    }
    Error::new(Code::ScriptFailed, text)
}

fn check(status: ExitStatus) -> Result<()> {
    let text = match status.code() {
        Some(0) => return Ok(()),
        Some(code) => format!("The script exited with status {code}."),
        None => {
            let signal = status.signal().unwrap_or_default();
            format!("The script was ended by signal {signal}.")
        }
    };
    Err(Error::new(Code::ScriptFailed, text))
}
