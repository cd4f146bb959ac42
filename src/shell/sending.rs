//! Sends a batch: once, `go N` times, or again and again under `\watch`.

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use super::directive::Go;
use super::diversion::Diversion;
use super::driver::{Mode, Shell};
use super::interrupts::POLL_INTERVAL;
use super::{Batcher, Outcome};
use crate::cancel::Cancel;
use crate::clock;
use crate::error::{Code, Error};
use crate::reply::{Reply, Sink};
use crate::session::Batch;

impl Shell<'_> {
    /// Of several runs only the last shows its results, as in isql. Every error is shown.
    pub(super) fn go(&mut self, batch: &Batcher, go: &Go) -> ControlFlow<Outcome> {
        if batch.is_blank() || self.must_stop() {
            return Continue(());
        }
        match go.destination.as_ref().map(Diversion::open) {
            Some(Ok(diversion)) => self.printer.divert(diversion),
            Some(Err(error)) => {
                self.report(error.with_detail("The batch was not run."));
                return Continue(());
            }
            None => {}
        }

        let began = Instant::now();
        let mut runs = 0;
        let mut flow = Continue(());
        while runs < go.count && flow.is_continue() && (runs == 0 || !self.must_stop()) {
            runs += 1;
            self.printer.is_muted = runs < go.count;
            flow = self.send(batch);
        }
        self.printer.is_muted = false;
        if let Err(error) = self.printer.end_diversion() {
            self.report(error);
        }
        if go.count > 1 {
            self.printer.say(&format!("{runs} xacts:"));
        }
        self.say_time_since(began);
        flow
    }

    /// Runs until the count is reached, a command fails, or the user interrupts.
    pub(super) fn watch_last(
        &mut self,
        interval: Duration,
        count: Option<u64>,
    ) -> ControlFlow<Outcome> {
        let Some(batch) = self.last_batch.take() else {
            let error = Error::new(Code::BadValue, "There is no batch to watch.");
            self.report(error.with_hint("Type a command first, such as: admin who, sqm"));
            return Continue(());
        };
        let pager = self.printer.pager.take();
        let mut runs = 0;
        let mut flow = Continue(());
        while flow.is_continue() && !self.must_stop() {
            let began = Instant::now();
            let time = clock::local_now().strftime("%Y-%m-%d %H:%M:%S").to_string();
            let gap = if runs > 0 { "\n" } else { "" };
            self.printer
                .say(&format!("{gap}{time} (every {} s)", interval.as_secs_f64()));
            flow = self.send(&batch);
            self.say_time_since(began);
            self.printer.settle();

            runs += 1;
            if count == Some(runs) || self.printer.has_failure() {
                break;
            }
            while let Some(left) = interval
                .checked_sub(began.elapsed())
                .filter(|_| !self.must_stop())
            {
                thread::sleep(left.min(POLL_INTERVAL));
            }
        }
        self.printer.pager = pager;
        self.last_batch = Some(batch);
        flow
    }

    fn must_stop(&self) -> bool {
        self.interrupts.signal().is_some()
            || self.printer.write_error().is_some()
            || (self.options.stop_at_error && self.printer.has_failure())
            || self.session.has_ended()
    }

    fn say_time_since(&mut self, began: Instant) {
        if self.options.timing {
            self.printer.say(&format!(
                "Time: {:.3} ms",
                began.elapsed().as_secs_f64() * 1000.0
            ));
        }
    }

    fn send(&mut self, batch: &Batcher) -> ControlFlow<Outcome> {
        let cancel = self.interrupts.cancel().clone();
        // Cleared before the look at the signals, so that one in between is not lost.
        cancel.clear();
        if self.interrupts.signal().is_some() {
            return Continue(());
        }
        if self.printer.is_terminal() {
            self.printer.batch = (batch.text().to_owned(), batch.shown_text());
        }

        let request = Batch {
            text: batch.text(),
            stop_at_error: self.options.stop_at_error,
            wants_data: self.printer.is_for_programs(),
            cancel: &cancel,
        };
        self.printer.set_server_name(self.session.server_name());
        let timeout = self.options.batch_timeout;
        self.printer.deadline = timeout.and_then(|timeout| {
            let text = format!(
                "The batch was cancelled after {} second(s).",
                timeout.as_secs()
            );
            Some((
                Instant::now().checked_add(timeout)?,
                Error::new(Code::Timeout, text).with_hint("Allow it more with -t."),
            ))
        });
        let outcome = with_timeout(timeout, &cancel, || {
            self.session.run(&request, &mut self.printer)
        });

        let Err(error) = outcome else {
            return Continue(());
        };
        self.printer.send(Reply::Error(error));
        let is_fatal = self.mode != Mode::Terminal && self.interrupts.signal().is_none();
        if is_fatal {
            Break(Outcome::NoConnection)
        } else {
            Continue(())
        }
    }
}

/// Runs `work`, and requests `cancel` if it outlasts `timeout`.
fn with_timeout<T>(timeout: Option<Duration>, cancel: &Cancel, work: impl FnOnce() -> T) -> T {
    let Some(timeout) = timeout else {
        return work();
    };
    let (finished, wait) = mpsc::channel::<()>();
    thread::scope(|scope| {
        scope.spawn(move || {
            if wait.recv_timeout(timeout) == Err(RecvTimeoutError::Timeout) {
                cancel.request();
            }
        });
        let outcome = work();
        drop(finished);
        outcome
    })
}
