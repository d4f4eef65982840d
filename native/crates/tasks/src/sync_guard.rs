//! Deadlines for Sync calls that run on a JavaScript thread. Entering and leaving are a few atomic operations.

use crate::monitor::{self, MS, NEVER, Nanos, now};
use crate::process_tree::Spawn;
use crate::rescue::{Blocked, Thread};
use crate::resources::{self, Resource};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

const RETRY: Nanos = 3 * MS;

pub struct Guard {
    thread: Thread,
    deadline: AtomicU64,
    started: AtomicU64,
    struck: AtomicBool,
    spawn: Mutex<Option<Spawn>>,
}

static GUARDS: Mutex<Vec<Arc<Guard>>> = Mutex::new(Vec::new());
/// Held while the monitor strikes, so that a failed call can wait to learn why it failed.
static STRIKING: Mutex<()> = Mutex::new(());

impl Guard {
    pub fn for_this_thread() -> Arc<Self> {
        let (started, struck, spawn) = Default::default();
        let guard = Arc::new(Self { thread: Thread::current(), deadline: NEVER.into(), started, struck, spawn });
        GUARDS.lock().unwrap().push(guard.clone());
        guard
    }

    pub fn retire(self: &Arc<Self>) {
        GUARDS.lock().unwrap().retain(|other| !Arc::ptr_eq(other, self));
    }

    pub fn enter(&self, limit: Nanos) {
        let moment = now();
        self.started.store(moment, SeqCst);
        self.deadline.store(moment.saturating_add(limit), SeqCst);
        monitor::wake_by(moment.saturating_add(limit));
    }

    pub fn enter_spawn(&self, limit: Nanos) {
        *self.spawn.lock().unwrap() = Spawn::about_to_happen();
        self.enter(limit);
    }

    /// Whether the call was cut short.
    pub fn leave(&self) -> bool {
        self.deadline.store(NEVER, SeqCst);
        if !self.struck.load(SeqCst) {
            return false;
        }
        let _settled = STRIKING.lock().unwrap();
        self.struck.swap(false, SeqCst)
    }

    pub fn leave_spawn(&self) -> bool {
        self.spawn.lock().unwrap().take();
        self.leave()
    }

    fn strike(&self, deadline: Nanos) {
        let _striking = STRIKING.lock().unwrap();
        // The flag goes up before the call can return, and comes down again if nothing was struck.
        let earlier = self.struck.swap(true, SeqCst);
        let mut spawn = self.spawn.lock().unwrap();
        let struck = if self.deadline.load(SeqCst) != deadline {
            false
        } else if let Some(spawn) = spawn.take() {
            let _ = self.deadline.compare_exchange(deadline, NEVER, SeqCst, SeqCst);
            spawn.kill_tree()
        } else {
            self.fail_file_call(deadline)
        };
        self.struck.store(earlier || struck, SeqCst);
    }

    fn fail_file_call(&self, deadline: Nanos) -> bool {
        let waited = now().saturating_sub(self.started.load(SeqCst));
        let mut culprit = None;
        let struck = self.thread.fail_if(Some((&self.deadline, deadline)), |blocked| {
            let resource = match blocked {
                Blocked::Open(path) => Resource::Path(path),
                Blocked::Transfer(fd) => Resource::Fd(*fd),
            };
            let facts = resource.facts();
            if resources::may_wait(resource, facts.as_ref()) {
                let _ = self.deadline.compare_exchange(deadline, NEVER, SeqCst, SeqCst);
                return false;
            }
            // An ordinary file that is merely slow will finish, and its caller is better off with the result.
            culprit = facts.filter(|facts| facts.can_block(true) || matches!(blocked, Blocked::Open(_)));
            culprit.is_some()
        });
        if let Some(facts) = culprit.filter(|facts| struck && facts.can_block(true)) {
            resources::ban_if_slow(resources::Key::File(facts.identity), waited);
        }
        struck
    }
}

pub fn runs_javascript(thread: Thread) -> bool {
    GUARDS.lock().unwrap().iter().any(|guard| guard.thread == thread)
}

pub fn tick() -> Nanos {
    let guards = GUARDS.lock().unwrap().clone();
    let next = guards.iter().map(|guard| {
        let deadline = guard.deadline.load(SeqCst);
        if now() < deadline {
            return deadline;
        }
        guard.strike(deadline);
        now() + RETRY
    });
    next.min().unwrap_or(NEVER)
}
