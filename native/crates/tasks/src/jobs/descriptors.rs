//! Keeps a descriptor's number from being reused while an abandoned thread may still read or write through it.

use std::collections::BTreeMap;
use std::sync::Mutex;

#[derive(Default)]
struct Use {
    holders: usize,
    closed: bool,
}

static IN_USE: Mutex<BTreeMap<i32, Use>> = Mutex::new(BTreeMap::new());

pub struct Hold(i32);

impl Hold {
    /// None if the program has already closed the descriptor.
    pub fn take(fd: i32) -> Option<Self> {
        let mut table = IN_USE.lock().unwrap();
        let entry = Some(table.entry(fd).or_default()).filter(|entry| !entry.closed)?;
        entry.holders += 1;
        Some(Self(fd))
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let mut table = IN_USE.lock().unwrap();
        let entry = table.get_mut(&self.0).unwrap();
        entry.holders -= 1;
        if entry.holders == 0 && table.remove(&self.0).unwrap().closed {
            drop(table);
            // SAFETY: the program gave the descriptor up, and this was its last user.
            unsafe { libc::close(self.0) };
        }
    }
}

/// If the descriptor is held, leaves closing it to the last holder.
pub fn defer_close(fd: i32) -> bool {
    IN_USE.lock().unwrap().get_mut(&fd).map(|entry| entry.closed = true).is_some()
}
