//! The one thread that keeps deadlines. It sleeps until the earliest, or until the mount table changes.

use crate::{mounts, spare};
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{LazyLock, Mutex, OnceLock};
use std::{thread, time::Duration, time::Instant};

/// Nanoseconds: a span, or a moment as `now` gives it.
pub type Nanos = u64;
pub const NEVER: Nanos = u64::MAX;
pub const MS: Nanos = 1_000_000;

static WANTED: AtomicU64 = AtomicU64::new(NEVER);
static BELL: OnceLock<UnixStream> = OnceLock::new();

pub fn now() -> Nanos {
    static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
    EPOCH.elapsed().as_nanos() as Nanos
}

/// Infinity becomes `NEVER`.
pub fn from_ms(ms: f64) -> Nanos {
    (ms * MS as f64) as Nanos
}

/// Asks for a pass no later than `moment`. Publish the state that the pass must see first.
pub fn wake_by(moment: Nanos) {
    if moment < WANTED.load(SeqCst)
        && moment < WANTED.fetch_min(moment, SeqCst)
        && let Some(mut bell) = BELL.get()
    {
        // A full socket means that the bell is already ringing.
        let _ = bell.write(&[0]);
    }
}

/// `pass` deals with whatever is due, and gives the next deadline.
pub fn start(pass: fn() -> Nanos, mounts_changed: fn()) -> io::Result<()> {
    static STARTED: Mutex<bool> = Mutex::new(false);
    let mut started = STARTED.lock().unwrap();
    if !*started {
        let (bell, ear) = UnixStream::pair()?;
        bell.set_nonblocking(true)?;
        let table = mounts::Table::open();
        thread::Builder::new().name("stanchion-tasks".into()).spawn(move || watch(ear, table, pass, mounts_changed))?;
        BELL.get_or_init(|| bell);
        spare::refill();
        *started = true;
    }
    Ok(())
}

fn watch(mut ear: UnixStream, mut table: Option<mounts::Table>, pass: fn() -> Nanos, mounts_changed: fn()) {
    loop {
        if now() >= WANTED.load(SeqCst) {
            WANTED.store(NEVER, SeqCst);
            WANTED.fetch_min(pass(), SeqCst);
        }
        let wait = WANTED.load(SeqCst).saturating_sub(now()).div_ceil(MS).min(i32::MAX as u64) as i32;
        let mut watched = [
            libc::pollfd { fd: ear.as_raw_fd(), events: libc::POLLIN, revents: 0 },
            libc::pollfd { fd: table.as_ref().map_or(-1, mounts::Table::fd), events: libc::POLLPRI, revents: 0 },
        ];
        // SAFETY: the array holds two entries.
        unsafe { libc::poll(watched.as_mut_ptr(), 2, wait) };
        if watched[0].revents != 0 && !matches!(ear.read(&mut [0; 256]), Ok(1..)) {
            // Someone closed our descriptor. Keep time by polling, and do not spin.
            thread::sleep(Duration::from_millis(5));
        }
        if watched[1].revents & libc::POLLNVAL != 0 {
            std::mem::forget(table.take());
        } else if let Some(table) = table.as_mut().filter(|_| watched[1].revents != 0) {
            table.reload();
            mounts_changed();
        }
    }
}
