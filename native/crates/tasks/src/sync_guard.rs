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
    stopped: AtomicBool,
    spawn: Mutex<Option<Spawn>>,
}

static GUARDS: Mutex<Vec<Arc<Guard>>> = Mutex::new(Vec::new());
/// Held while the monitor stops a call, so that a failed call can wait to learn why it failed.
static STOPPING: Mutex<()> = Mutex::new(());

impl Guard {
    pub fn for_this_thread() -> Arc<Self> {
        let (started, stopped, spawn) = Default::default();
        let guard = Arc::new(Self { thread: Thread::current(), deadline: NEVER.into(), started, stopped, spawn });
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
        if !self.stopped.load(SeqCst) {
            return false;
        }
        let _settled = STOPPING.lock().unwrap();
        self.stopped.swap(false, SeqCst)
    }

    pub fn leave_spawn(&self) -> bool {
        self.spawn.lock().unwrap().take();
        self.leave()
    }

    fn stop(&self, deadline: Nanos) {
        let _stopping = STOPPING.lock().unwrap();
        // The flag goes up before the call can return, and comes down again if nothing was stopped.
        let earlier = self.stopped.swap(true, SeqCst);
        let mut spawn = self.spawn.lock().unwrap();
        let stopped = if self.deadline.load(SeqCst) != deadline {
            false
        } else if let Some(spawn) = spawn.take() {
            let _ = self.deadline.compare_exchange(deadline, NEVER, SeqCst, SeqCst);
            spawn.kill_tree()
        } else {
            self.fail_file_call(deadline)
        };
        self.stopped.store(earlier || stopped, SeqCst);
    }

    fn fail_file_call(&self, deadline: Nanos) -> bool {
        let waited = now().saturating_sub(self.started.load(SeqCst));
        let mut culprit = None;
        let stopped = self.thread.fail_if(Some((&self.deadline, deadline)), |blocked| {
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
        if let Some(facts) = culprit.filter(|facts| stopped && facts.can_block(true)) {
            resources::ban_if_slow(resources::Key::File(facts.identity), waited);
        }
        stopped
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
        guard.stop(deadline);
        now() + RETRY
    });
    next.min().unwrap_or(NEVER)
}
