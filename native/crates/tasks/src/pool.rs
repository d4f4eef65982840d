//! Thread pools whose threads can be given up.
//!
//! A task is queued, then running, and may become cancelled and then abandoned. A thread whose task was
//! cancelled is never reused, so a signal meant for that task cannot reach another.

use crate::monitor::{self, MS, NEVER, Nanos, now};
use crate::rescue::Thread;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

/// A task that has waited this long on I/O no longer counts against the pool's size.
const WAITING_AFTER: Nanos = 10 * MS;
pub const GRACE: Nanos = 25 * MS;
const IDLE_LIFE: Duration = Duration::from_secs(10);

pub static MAX_THREADS: AtomicUsize = AtomicUsize::new(256);
pub static FILES: Pool = Pool::new("stanchion-fs", 16, true, 1 << 20);
pub static LOOKUPS: Pool = Pool::new("stanchion-dns", 16, true, 1 << 20);
pub static HELPERS: Pool = Pool::new("stanchion-help", 4, false, 1 << 20);
pub static ADDONS: Pool = Pool::new("stanchion-addon", 4, false, 8 << 20);
pub static POOLS: [&Pool; 4] = [&FILES, &LOOKUPS, &HELPERS, &ADDONS];

/// A count or a negative error number, and whatever data came with it.
#[derive(Default)]
pub struct Reply {
    pub result: i64,
    pub bytes: Vec<u8>,
}

pub enum Outcome {
    Done(Reply),
    /// `stuck` counts the pool's abandoned threads if this task's is one of them, and is otherwise 0.
    TimedOut {
        elapsed: Nanos,
        stuck: usize,
    },
    Banned,
    AtCapacity,
    /// Over budget in audit mode. Another outcome follows.
    Overdue {
        elapsed: Nanos,
    },
    /// Follows `TimedOut` once the thread has let go of the job.
    Released,
}

pub trait Job: Send + Sync {
    fn run(&self, task: &Task) -> Outcome;
    /// Tries to make `run` return. It is repeated, ever more rarely, until `run` does.
    fn interrupt(&self, thread: Thread);
    /// Called as the budget runs out. Anything but 0 is extra time.
    fn overran(&self, _elapsed: Nanos) -> Nanos {
        0
    }
    /// How long it has to return, once cancelled, before its caller is answered without it.
    fn grace(&self) -> Nanos {
        GRACE
    }
    /// Whether a success that arrives during cancellation can still be trusted.
    fn keeps_late_success(&self) -> bool {
        false
    }
    /// Frees what a reply holds when nobody will receive it.
    fn discard(&self, _reply: Reply) {}
    /// Whether to run even when the pool is at its cap.
    fn essential(&self) -> bool {
        false
    }
}

pub struct Task {
    job: Box<dyn Job>,
    budget: Nanos,
    enforced: bool,
    /// Returns an outcome that it could not deliver.
    deliver: Box<dyn Fn(Outcome) -> Option<Outcome> + Send + Sync>,
    started: AtomicU64,
    deadline: AtomicU64,
    cancelled: AtomicBool,
}

impl Task {
    pub fn new(
        job: Box<dyn Job>,
        budget: Nanos,
        enforced: bool,
        deliver: impl Fn(Outcome) -> Option<Outcome> + Send + Sync + 'static,
    ) -> Self {
        let (started, deadline, cancelled) = Default::default();
        Self { job, budget, enforced, deliver: Box::new(deliver), started, deadline, cancelled }
    }

    pub fn cancelled(&self) -> bool {
        self.cancelled.load(SeqCst)
    }

    pub fn start_clock(&self) {
        self.started.store(now(), SeqCst);
        self.allow(self.budget);
    }

    /// Replaces the deadline with one `span` from now.
    pub fn allow(&self, span: Nanos) {
        let deadline = now().saturating_add(span);
        self.deadline.store(deadline, SeqCst);
        monitor::wake_by(deadline);
    }

    fn elapsed(&self) -> Nanos {
        now().saturating_sub(self.started.load(SeqCst))
    }

    fn tell(&self, outcome: Outcome) {
        if let Some(Outcome::Done(reply)) = (self.deliver)(outcome) {
            self.job.discard(reply);
        }
    }
}

struct Running {
    task: Arc<Task>,
    thread: Option<Thread>,
    counts_until: Nanos,
    cancelled_at: Nanos,
    abandoned: bool,
}

struct State {
    queue: VecDeque<Arc<Task>>,
    /// Admitted tasks, already in `running`, that an idle thread is about to take.
    handoff: VecDeque<Arc<Task>>,
    running: Vec<Running>,
    idle: usize,
}

pub struct Pool {
    name: &'static str,
    size: usize,
    waits_on_io: bool,
    stack: usize,
    state: Mutex<State>,
    work: Condvar,
}

impl State {
    fn stuck(&self) -> usize {
        self.running.iter().filter(|entry| entry.abandoned).count()
    }

    fn position(&self, task: &Arc<Task>) -> usize {
        self.running.iter().position(|entry| Arc::ptr_eq(&entry.task, task)).expect("an admitted task")
    }
}

impl Pool {
    const fn new(name: &'static str, size: usize, waits_on_io: bool, stack: usize) -> Self {
        let state = State { queue: VecDeque::new(), handoff: VecDeque::new(), running: Vec::new(), idle: 0 };
        Self { name, size, waits_on_io, stack, state: Mutex::new(state), work: Condvar::new() }
    }

    fn cap(&self) -> usize {
        // A runaway addon thread burns a core, where a stuck one only sleeps.
        MAX_THREADS.load(SeqCst).min(if self.waits_on_io { usize::MAX } else { self.size * 4 })
    }

    pub fn stuck(&self) -> usize {
        self.state.lock().unwrap().stuck()
    }

    /// An `urgent` task skips the queue: an event loop is waiting for it.
    pub fn submit(&'static self, task: Task, urgent: bool) {
        let mut state = self.state.lock().unwrap();
        let task = Arc::new(task);
        if task.job.essential() || (urgent && state.stuck() < self.cap()) {
            self.begin(&mut state, task);
        } else {
            state.queue.push_back(task);
            self.admit(&mut state);
        }
    }

    fn admit(&'static self, state: &mut State) {
        while !state.queue.is_empty() {
            if state.stuck() >= self.cap() {
                return state.queue.drain(..).for_each(|task| task.tell(Outcome::AtCapacity));
            }
            let moment = now();
            let counted = || state.running.iter().map(|entry| entry.counts_until).filter(|until| *until > moment);
            if counted().count() >= self.size || state.running.len() >= self.cap() {
                return monitor::wake_by(counted().min().unwrap_or(NEVER));
            }
            let task = state.queue.pop_front().unwrap();
            self.begin(state, task);
        }
    }

    fn begin(&'static self, state: &mut State, task: Arc<Task>) {
        if state.idle > state.handoff.len() {
            self.work.notify_one();
        } else if std::thread::Builder::new()
            .name(self.name.into())
            .stack_size(self.stack)
            .spawn(|| self.serve())
            .is_ok()
        {
            state.idle += 1;
        } else {
            return task.tell(Outcome::AtCapacity);
        }
        let counts_until = if self.waits_on_io { now() + WAITING_AFTER } else { NEVER };
        state.handoff.push_back(task.clone());
        state.running.push(Running { task, thread: None, counts_until, cancelled_at: NEVER, abandoned: false });
    }

    fn serve(&'static self) {
        let thread = Thread::current();
        let mut state = self.state.lock().unwrap();
        loop {
            state = self.work.wait_timeout_while(state, IDLE_LIFE, |state| state.handoff.is_empty()).unwrap().0;
            state.idle -= 1;
            let Some(task) = state.handoff.pop_front() else { return };
            let index = state.position(&task);
            state.running[index].thread = Some(thread);
            task.start_clock();
            drop(state);

            let outcome = task.job.run(&task);

            state = self.state.lock().unwrap();
            let index = state.position(&task);
            let entry = state.running.swap_remove(index);
            let cancelled = task.cancelled();
            state.idle += usize::from(!cancelled);
            self.admit(&mut state);
            drop(state);
            if cancelled {
                return finish_cancelled(&task, outcome, entry.abandoned);
            }
            task.tell(outcome);
            drop((task, entry));
            state = self.state.lock().unwrap();
        }
    }

    fn tick(&'static self) -> Nanos {
        let mut state = self.state.lock().unwrap();
        let mut stuck = state.stuck();
        let mut next = NEVER;
        for entry in &mut state.running {
            let Some(thread) = entry.thread else { continue };
            if now() >= entry.task.deadline.load(SeqCst) {
                expire(entry, thread, &mut stuck);
            }
            next = next.min(entry.task.deadline.load(SeqCst));
        }
        self.admit(&mut state);
        next
    }
}

/// Runs with the pool locked, so the thread cannot leave its task meanwhile.
fn expire(entry: &mut Running, thread: Thread, stuck: &mut usize) {
    let task = &entry.task;
    if !task.enforced {
        task.allow(NEVER);
        return task.tell(Outcome::Overdue { elapsed: task.elapsed() });
    }
    if !task.cancelled() {
        let extension = task.job.overran(task.elapsed());
        if extension > 0 {
            return task.allow(extension);
        }
        task.cancelled.store(true, SeqCst);
        entry.cancelled_at = now();
    }
    task.job.interrupt(thread);
    let waited = now() - entry.cancelled_at;
    if !entry.abandoned && waited >= task.job.grace() {
        *stuck += 1;
        (entry.abandoned, entry.counts_until) = (true, 0);
        task.tell(Outcome::TimedOut { elapsed: task.elapsed(), stuck: *stuck });
    }
    task.allow((waited / 8).clamp(MS, 1000 * MS));
}

fn finish_cancelled(task: &Task, outcome: Outcome, abandoned: bool) {
    Thread::ignore_rescue();
    match outcome {
        Outcome::Done(ref reply) if !abandoned && reply.result >= 0 && task.job.keeps_late_success() => {
            return task.tell(outcome);
        }
        Outcome::Done(reply) => task.job.discard(reply),
        _ => {}
    }
    if !abandoned {
        task.tell(Outcome::TimedOut { elapsed: task.elapsed(), stuck: 0 });
    }
    task.tell(Outcome::Released);
}

pub fn owns(thread: Thread) -> bool {
    POOLS.iter().any(|pool| pool.state.lock().unwrap().running.iter().any(|entry| entry.thread == Some(thread)))
}

pub fn tick() -> Nanos {
    POOLS.iter().map(|pool| pool.tick()).min().unwrap_or(NEVER)
}
