//! Clears libuv's pool of opens that block. Each fails with ECANCELED, and JavaScript repeats it on our pool.
//! Only opens of paths that JavaScript names are touched, since addons share libuv's threads.

use crate::monitor::{self, MS, NEVER, Nanos};
use crate::rescue::{self, Blocked};
use crate::{pool, sync_guard};
use std::collections::HashSet;
use std::ffi::CString;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

struct Request {
    paths: HashSet<CString>,
    /// An exiting process joins libuv's threads, and runs no more JavaScript that could ask again.
    exiting: bool,
}

static REQUEST: Mutex<Option<Request>> = Mutex::new(None);

pub fn request(paths: impl Iterator<Item = CString>, exiting: bool) {
    let mut pending = REQUEST.lock().unwrap();
    let request = pending.get_or_insert_with(|| Request { paths: HashSet::new(), exiting });
    request.paths.extend(paths);
    request.exiting |= exiting;
    monitor::wake_by(0);
}

pub fn tick() -> Nanos {
    static LAST_SCAN: AtomicU64 = AtomicU64::new(0);
    static EAGER_UNTIL: AtomicU64 = AtomicU64::new(0);
    // On a busy machine opens are often late with nothing wrong, so scans are spaced out until one finds something.
    let next_scan = LAST_SCAN.load(Relaxed) + 50 * MS;
    if (EAGER_UNTIL.load(Relaxed)..next_scan).contains(&monitor::now()) {
        return if REQUEST.lock().unwrap().is_some() { next_scan } else { NEVER };
    }
    let Some(Request { paths, exiting }) = REQUEST.lock().unwrap().take() else { return NEVER };

    LAST_SCAN.store(monitor::now(), Relaxed);
    let mut evicted = false;
    for thread in rescue::threads_that_may_be_opening().unwrap_or_default() {
        // The repeated open has the same path, on a thread that may have been too new to tell by its name.
        let ours =
            |blocked: &Blocked| matches!(blocked, Blocked::Open(path) if paths.contains(path)) && !pool::owns(thread);
        evicted |= !sync_guard::runs_javascript(thread) && thread.fail_if(None, ours);
    }
    if !evicted && !exiting {
        return NEVER;
    }
    EAGER_UNTIL.store(monitor::now() + 1000 * MS, Relaxed);
    // The freed threads are taking the next requests now, and those may block too.
    let mut pending = REQUEST.lock().unwrap();
    match pending.as_mut() {
        Some(newer) if exiting => (newer.exiting, _) = (true, newer.paths.extend(paths)),
        Some(_) => {}
        None => *pending = Some(Request { paths, exiting }),
    }
    monitor::now() + MS
}
