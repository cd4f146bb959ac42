//! How long to wait between two reads of a backlog.
//!
//! A sender that can send each message at once spends half its time on tiny packets. It gathers them
//! only while the way to us is full, so the wait hovers about the time that it takes to fill.

use std::time::Duration;

use crate::db::postgres::client::Peer;

/// A read this large found the way full: it is four of loopback's packets.
const FULL_READ_BYTES: usize = 250 * 1024;
const STEP: Duration = Duration::from_micros(200);
const PAUSE_MAX: Duration = Duration::from_millis(16);

/// Any way but loopback may hold less than a full read, and a long transaction comes in bursts. For
/// those a long wait would limit the speed.
const FIXED_PAUSE: Duration = Duration::from_millis(4);
/// After a read this large there is probably more waiting.
const LARGE_READ_BYTES: usize = 320 * 1024;

pub struct Pace {
    is_on_loopback: bool,
    pause: Duration,
}

impl Pace {
    pub fn new(peer: &Peer) -> Self {
        Pace {
            is_on_loopback: matches!(peer, Peer::Network(address) if address.ip().is_loopback()),
            pause: FIXED_PAUSE,
        }
    }

    pub fn pause_after(&mut self, bytes_read: usize, is_in_long_transaction: bool) -> Duration {
        if !self.is_on_loopback || is_in_long_transaction {
            let is_large = bytes_read >= LARGE_READ_BYTES;
            return if is_large {
                Duration::ZERO
            } else {
                FIXED_PAUSE
            };
        }
        self.pause = match bytes_read >= FULL_READ_BYTES {
            true => self.pause * 7 / 8,
            false => (self.pause * 5 / 4 + STEP).min(PAUSE_MAX),
        };
        self.pause
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settled(address: &str, bytes_per_millisecond: f64) -> Duration {
        let mut pace = Pace::new(&Peer::Network(address.parse().unwrap()));
        let mut pause = FIXED_PAUSE;
        for _ in 0..200 {
            let bytes = pause.as_secs_f64() * 1000.0 * bytes_per_millisecond;
            pause = pace.pause_after(bytes as usize, false);
        }
        pause
    }

    #[test]
    fn the_pause_settles_where_the_way_is_just_full() {
        let milliseconds = |rate| settled("127.0.0.1:5432", rate).as_millis();
        assert!((10..=16).contains(&milliseconds(22_000.0)));
        assert!((1..=2).contains(&milliseconds(200_000.0)));
        assert_eq!(milliseconds(100.0), 16);
        assert_eq!(settled("192.0.2.1:5432", 100.0), FIXED_PAUSE);
    }
}
