//! Where the pool leaves results for one JavaScript thread to collect.

use super::{HASH_BYTES, HashText};
use crate::status::{Outcome, Status};
use std::collections::{HashSet, VecDeque};

pub struct Notice {
    pub job: u32,
    pub result: Outcome<HashText>,
    pub elapsed_ms: f64,
}

impl Notice {
    pub const BYTES: usize = 16 + HASH_BYTES;

    /// The job, the status and the time, all little-endian, then the hash. src/crypto/bcrypt/pool.ts reads it.
    pub fn to_bytes(&self) -> [u8; Self::BYTES] {
        let mut bytes = [0; Self::BYTES];
        bytes[..4].copy_from_slice(&self.job.to_le_bytes());
        bytes[4..8].copy_from_slice(&(Status::from(self.result.map(drop)) as u32).to_le_bytes());
        bytes[8..16].copy_from_slice(&self.elapsed_ms.to_le_bytes());
        bytes[16..].copy_from_slice(&self.result.unwrap_or([0; _]));
        bytes
    }
}

/// Tells the JavaScript thread that there is mail. It runs under the pool's lock, so it must not block.
pub type Doorbell = Box<dyn Fn() + Send>;

pub struct Mailbox {
    /// Jobs that are waiting or running, and not cancelled.
    pub wanted: HashSet<u32>,
    pub notices: VecDeque<Notice>,
    /// Whether a full queue refuses this mailbox's jobs.
    pub limited: bool,
    doorbell: Doorbell,
}

impl Mailbox {
    pub fn new(doorbell: Doorbell, limited: bool) -> Self {
        Self { wanted: HashSet::new(), notices: VecDeque::new(), limited, doorbell }
    }

    pub fn post(&mut self, notice: Notice) {
        if notice.result != Err(Status::Overdue) {
            self.wanted.remove(&notice.job);
        }
        self.notices.push_back(notice);
        (self.doorbell)();
    }
}
