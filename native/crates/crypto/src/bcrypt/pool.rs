//! The process's bcrypt threads. They are not libuv's, so a burst of logins delays no file read or DNS look-up.
//!
//! One lock guards everything in `Pool`. A thread takes it between slices, and never holds it through one.

use super::blowfish::MAX_LANES;
use super::lanes::Lanes;
use super::mailbox::{Doorbell, Mailbox, Notice};
use super::{HashText, Request, elapsed_ms};
use crate::status::{Outcome, Status, guarded};
use std::collections::{BTreeMap, VecDeque};
use std::sync::{Condvar, LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

const DEFAULT_MAX_THREADS: usize = 4;
const DEFAULT_QUEUE_LIMIT: usize = 1024;
const IDLE_LIFETIME: Duration = Duration::from_secs(30);

/// Whose job it is, and its budgets. These count from when it leaves the queue.
#[derive(Clone, Copy)]
pub struct Ticket {
    pub mailbox: u32,
    pub job: u32,
    pub report_ms: f64,
    pub stop_ms: f64,
}

struct Running {
    ticket: Ticket,
    started: Instant,
}

#[derive(Default)]
struct Pool {
    queue: VecDeque<(Request, Ticket)>,
    mailboxes: BTreeMap<u32, Mailbox>,
    last_mailbox: u32,
    threads: usize,
    /// Threads with no hash, including those that have yet to start.
    idle: usize,
    max_threads: usize,
    queue_limit: usize,
}

static POOL: LazyLock<Mutex<Pool>> = LazyLock::new(|| {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    Mutex::new(Pool {
        max_threads: cores.min(DEFAULT_MAX_THREADS),
        queue_limit: DEFAULT_QUEUE_LIMIT,
        ..Pool::default()
    })
});
static JOB_QUEUED: Condvar = Condvar::new();
static MAIL_CHANGED: Condvar = Condvar::new();

fn lock() -> MutexGuard<'static, Pool> {
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Sets each limit that is not 0. Returns the most threads, the most waiting jobs, and the jobs now waiting.
pub fn configure(max_threads: usize, queue_limit: usize) -> [usize; 3] {
    let mut pool = lock();
    if max_threads > 0 {
        pool.max_threads = max_threads;
        JOB_QUEUED.notify_all();
    }
    if queue_limit > 0 {
        pool.queue_limit = queue_limit;
    }
    [pool.max_threads, pool.queue_limit, pool.queue.len()]
}

pub fn open_mailbox(doorbell: Doorbell, limited: bool) -> u32 {
    let mut pool = lock();
    pool.last_mailbox += 1;
    let id = pool.last_mailbox;
    pool.mailboxes.insert(id, Mailbox::new(doorbell, limited));
    id
}

/// Cancels the mailbox's jobs. Its doorbell never rings after this.
pub fn close_mailbox(id: u32) {
    let mut pool = lock();
    pool.mailboxes.remove(&id);
    pool.queue.retain(|(_, ticket)| ticket.mailbox != id);
    MAIL_CHANGED.notify_all();
}

pub fn take_notice(mailbox: u32) -> Option<Notice> {
    lock().mailboxes.get_mut(&mailbox)?.notices.pop_front()
}

/// Blocks until there is mail, or none can come.
pub fn wait_for_mail(id: u32, at_most: Duration) {
    let expecting = |mailbox: &Mailbox| mailbox.notices.is_empty() && !mailbox.wanted.is_empty();
    drop(MAIL_CHANGED.wait_timeout_while(lock(), at_most, |pool| pool.mailboxes.get(&id).is_some_and(expecting)));
}

pub fn submit(request: Request, ticket: Ticket) -> Outcome {
    let mut pool = lock();
    if pool.queue.len() >= pool.queue_limit && pool.mailboxes.get(&ticket.mailbox).is_some_and(|it| it.limited) {
        return Err(Status::QueueFull);
    }
    if pool.queue.len() >= pool.idle && pool.threads < pool.max_threads {
        if thread::Builder::new().name("stanchion-hash".into()).spawn(work).is_ok() {
            pool.threads += 1;
            pool.idle += 1;
        } else if pool.threads == 0 {
            return Err(Status::Unavailable);
        }
    }
    pool.mailboxes.get_mut(&ticket.mailbox).ok_or(Status::BadArgument)?.wanted.insert(ticket.job);
    pool.queue.push_back((request, ticket));
    JOB_QUEUED.notify_one();
    Ok(())
}

/// A waiting job goes at once, and a running one at the end of its slice. Neither leaves a notice.
pub fn cancel(mailbox: u32, job: u32) {
    let mut pool = lock();
    pool.queue.retain(|(_, ticket)| (ticket.mailbox, ticket.job) != (mailbox, job));
    if let Some(mailbox) = pool.mailboxes.get_mut(&mailbox) {
        mailbox.wanted.remove(&job);
    }
    MAIL_CHANGED.notify_all();
}

impl Pool {
    /// Posts whatever there is to say about a running job, and says whether it should go on.
    fn review(&mut self, running: &mut Running, result: Option<Outcome<HashText>>) -> bool {
        let Running { ticket, started } = running;
        let Some(mailbox) = self.mailboxes.get_mut(&ticket.mailbox).filter(|it| it.wanted.contains(&ticket.job)) else {
            return false;
        };
        let elapsed_ms = elapsed_ms(*started);
        let result = match result {
            Some(result) => result,
            None if elapsed_ms >= ticket.stop_ms => Err(Status::TimedOut),
            None if elapsed_ms >= ticket.report_ms => Err(Status::Overdue),
            None => return true,
        };
        ticket.report_ms = f64::INFINITY;
        mailbox.post(Notice { job: ticket.job, result, elapsed_ms });
        MAIL_CHANGED.notify_all();
        result == Err(Status::Overdue)
    }

    /// A busy thread leaves a job for each idle one, since a hash runs fastest alone. It takes only its share of the
    /// rest, so that a burst spreads over the cores. A thread over a lowered limit takes none.
    fn take_jobs(&mut self, lanes_in_use: usize) -> Vec<(Request, Ticket)> {
        let share = self.queue.len().saturating_sub(self.idle).div_ceil(self.threads);
        let count = if self.threads > self.max_threads { 0 } else { share.max(usize::from(lanes_in_use == 0)) };
        self.queue.drain(..count.min(MAX_LANES - lanes_in_use).min(self.queue.len())).collect()
    }
}

fn work() {
    let mut lanes = Lanes::new();
    let mut pool = lock();
    loop {
        let nothing_to_do = |pool: &mut Pool| pool.queue.is_empty() && pool.threads <= pool.max_threads;
        (pool, _) =
            JOB_QUEUED.wait_timeout_while(pool, IDLE_LIFETIME, nothing_to_do).unwrap_or_else(PoisonError::into_inner);
        pool.idle -= 1;
        if pool.queue.is_empty() || pool.threads > pool.max_threads {
            pool.threads -= 1;
            return;
        }
        loop {
            let jobs = pool.take_jobs(lanes.len());
            if jobs.is_empty() && lanes.len() == 0 {
                break;
            }
            drop(pool);
            for (request, ticket) in jobs {
                lanes.join(request, Running { ticket, started: Instant::now() });
            }
            let failure = guarded(|| {
                lanes.run_slice();
                Ok(())
            });
            pool = lock();
            lanes.review(|running, result| pool.review(running, failure.err().map(Err).or(result)));
            crate::wipe_stack();
        }
        pool.idle += 1;
    }
}
