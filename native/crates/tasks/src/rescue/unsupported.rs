//! Here no thread can be freed. Calls that may block go to the pool, which abandons the thread.

use super::terms::{Blocked, Escape};
use std::ops::Range;
use std::sync::atomic::AtomicU64;

#[derive(Clone, Copy, PartialEq)]
pub struct Thread;

impl Thread {
    pub fn current() -> Self {
        Self
    }
    pub fn is_main(self) -> bool {
        false
    }
    pub fn ignore_rescue() {}
    pub fn fail_file_call(self) {}
    pub fn end_network_wait(self) {}
    pub fn escape(self, escape: &Escape) {
        let _ = (&escape.code, escape.leave, escape.argument);
    }
    pub fn fail_if(self, _: Option<(&AtomicU64, u64)>, _: impl FnOnce(&Blocked) -> bool) -> bool {
        let _ = (Blocked::Open, Blocked::Transfer);
        false
    }
}

pub fn can_signal() -> bool {
    false
}

pub fn available() -> bool {
    false
}

pub fn threads_that_may_be_opening() -> Option<Vec<Thread>> {
    None
}

pub fn code_around(_: usize) -> Range<usize> {
    0..0
}
