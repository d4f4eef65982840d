//! The descriptors that the pool has opened for each JavaScript thread. Node closes what a Worker leaves open, but only
//! if Node opened it.

use crate::jobs::file::FileCall;
use crate::monitor::NEVER;
use crate::pool::{FILES, Outcome, Reply, Task};
use crate::resources::{Identity, Resource};
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::thread::{self, ThreadId};

static OPENED: Mutex<BTreeMap<i32, (ThreadId, Identity)>> = Mutex::new(BTreeMap::new());

fn identity_of(fd: i32) -> Option<Identity> {
    Resource::Fd(fd).facts().map(|facts| facts.identity)
}

/// Delivers the outcome of an open, and notes its descriptor if that succeeds. The thread may end before it reads it.
pub fn hand_over(to: ThreadId, outcome: Outcome, deliver: impl Fn(Outcome) -> Option<Outcome>) -> Option<Outcome> {
    let Outcome::Done(Reply { result: fd @ 0.., .. }) = outcome else { return deliver(outcome) };
    let identity = identity_of(fd as i32);
    // The lock keeps the thread from forgetting the descriptor, or ending, before it is noted.
    let mut opened = OPENED.lock().unwrap();
    let undelivered = deliver(outcome);
    opened.extend(identity.filter(|_| undelivered.is_none()).map(|identity| (fd as i32, (to, identity))));
    undelivered
}

/// For a descriptor that is being closed, or that must be left to others.
pub fn forget(fd: i32) {
    OPENED.lock().unwrap().remove(&fd);
}

/// Call it as a JavaScript thread ends. The closes run on the pool, since one may wait for a remote server.
pub fn close_leftovers() {
    let ending = thread::current().id();
    let left: Vec<_> = OPENED.lock().unwrap().extract_if(.., |_, (holder, _)| *holder == ending).collect();
    // A socket that was made from the descriptor closes it unseen, and the number may be another file's by now.
    for (fd, _) in left.into_iter().filter(|(fd, (_, identity))| identity_of(*fd) == Some(*identity)) {
        let close = FileCall { operation: "close".into(), fd: Some(fd), ..Default::default() };
        FILES.submit(Task::new(Box::new(close), NEVER, true, Some), false);
    }
}
