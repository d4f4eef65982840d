mod blowfish;
mod lanes;
pub mod mailbox;
pub mod pool;
mod request;
#[allow(unsafe_code)]
mod round;

use crate::status::{Outcome, Status};
use lanes::Lanes;
pub use request::{HASH_BYTES, HashText, Request};
use std::time::Instant;

fn elapsed_ms(since: Instant) -> f64 {
    since.elapsed().as_secs_f64() * 1000.0
}

/// Hashes on this thread. It gives up after `stop_ms`, or as soon as `wanted` says no.
pub fn hash_now(request: Request, stop_ms: f64, wanted: impl Fn() -> bool) -> Outcome<HashText> {
    let started = Instant::now();
    let mut lanes = Lanes::new();
    let mut outcome = Err(Status::TimedOut);
    lanes.join(request, ());
    while lanes.len() > 0 {
        lanes.run_slice();
        lanes.review(|(), result| {
            outcome = result.unwrap_or(outcome);
            elapsed_ms(started) < stop_ms && wanted()
        });
    }
    crate::wipe_stack();
    outcome
}
