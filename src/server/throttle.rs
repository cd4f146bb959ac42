//! Slows the guessing of passwords.
//!
//! After a failure, the attempts at one user from one address are let through one at a time,
//! however many connections make them. Other users and addresses are not held up.

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::tds::login::USER_BYTES_MAX;

/// How long a refusal takes, and the time between attempts after one.
pub const DELAY: Duration = Duration::from_secs(1);
const MEMORY: Duration = Duration::from_secs(60);

/// When the next attempt may be made, for each address and user that has failed lately.
#[derive(Default)]
pub struct Throttle(Mutex<HashMap<(IpAddr, String), Instant>>);

impl Throttle {
    /// When this attempt may be made. `None` if that is after `deadline`.
    pub fn take_turn(&self, address: IpAddr, user: &str, deadline: Instant) -> Option<Instant> {
        let now = Instant::now();
        let mut turns = self.0.lock();
        turns.retain(|_, next| *next + MEMORY > now);
        let Some(next) = turns.get_mut(&key(address, user)) else {
            return Some(now);
        };
        let turn = Some(now.max(*next)).filter(|&turn| turn < deadline)?;
        *next = turn + DELAY;
        Some(turn)
    }

    pub fn note(&self, address: IpAddr, user: &str, has_succeeded: bool) {
        let key = key(address, user);
        let mut turns = self.0.lock();
        if has_succeeded {
            turns.remove(&key);
        } else {
            turns.entry(key).or_insert(Instant::now() + DELAY);
        }
    }
}

/// A login may give a name of any length, and no more of it is kept than a user can have.
fn key(address: IpAddr, user: &str) -> (IpAddr, String) {
    let name: String = user.chars().take(USER_BYTES_MAX + 1).collect();
    (address, name.to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn attempts_after_a_failure_are_spaced_out_until_one_succeeds() {
        let throttle = Throttle::default();
        let (here, there) = ([127, 0, 0, 1].into(), [127, 0, 0, 2].into());
        let deadline = Instant::now() + 30 * DELAY;
        let turns = |address, user| {
            let attempts = (0..100).map_while(|_| throttle.take_turn(address, user, deadline));
            attempts.collect::<Vec<Instant>>()
        };

        throttle.note(here, "SA", false);

        let spaced = turns(here, "sa");
        assert!((1..30).contains(&spaced.len()));
        assert!(spaced.windows(2).all(|pair| pair[1] >= pair[0] + DELAY));
        assert_eq!(
            (turns(there, "sa").len(), turns(here, "other").len()),
            (100, 100)
        );

        throttle.note(here, "sa", true);
        assert_eq!(turns(here, "sa").len(), 100);
    }
}
