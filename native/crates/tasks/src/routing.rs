//! Tells JavaScript where a file call should run. These run on the event loop and never wait for a remote server.

use crate::mounts;
use crate::resources::{self, Facts, Key, Resource, as_path};
use std::ffi::CStr;

/// Keep in step with `Kind` in src/budgets/time/tasks/native.ts.
pub enum Kind {
    Ordinary = 0,
    /// A FIFO, socket or device, or a file that the kernel makes up.
    Special = 1,
    Remote = 2,
    Banned = 3,
    /// A regular file too long to read in one uninterruptible call.
    Long = 4,
}

const LONG_FILE: u64 = 64 << 20;

fn classify(facts: Option<Facts>, reading: bool) -> Kind {
    match facts {
        Some(facts) if mounts::holds_device(facts.identity.device) => Kind::Remote,
        Some(facts) if facts.can_block(reading) && resources::is_banned(&Key::File(facts.identity)) => Kind::Banned,
        Some(facts) if facts.can_block(reading) => Kind::Special,
        Some(facts) if facts.size > LONG_FILE => Kind::Long,
        _ => Kind::Ordinary,
    }
}

/// The size of an ordinary file. `fstat` is the cheapest way to ask, but would reach a remote file's server.
pub fn ordinary_size(fd: i32, reading: bool) -> Option<u64> {
    let facts = (!mounts::any()).then(|| Resource::Fd(fd).fresh_facts())??;
    (!facts.can_block(reading) && facts.size <= LONG_FILE).then_some(facts.size)
}

pub fn kind_of_fd(fd: i32, reading: bool) -> Kind {
    if ordinary_size(fd, reading).is_some() {
        return Kind::Ordinary;
    }
    classify(Resource::Fd(fd).facts(), reading)
}

pub fn may_wait(fd: i32) -> bool {
    resources::may_wait(Resource::Fd(fd), Resource::Fd(fd).facts().as_ref())
}

pub fn is_remote(path: &CStr) -> bool {
    mounts::any() && mounts::reached_by(as_path(path)) && !resources::is_listed(as_path(path))
}

/// For a path that is not remote. With `cached_only`, one that would take disk I/O to look up counts as ordinary.
pub fn kind_of_path(path: &CStr, cached_only: bool) -> Kind {
    if cached_only && !is_cached(path) { Kind::Ordinary } else { classify(Resource::Path(path).facts(), false) }
}

#[cfg(target_os = "linux")]
fn is_cached(path: &CStr) -> bool {
    const RESOLVE_CACHED: u64 = 0x20;
    let how = [(libc::O_PATH | libc::O_CLOEXEC) as u64, 0, RESOLVE_CACHED];
    // SAFETY: `how` has the layout of `struct open_how`, and the path ends in NUL.
    match unsafe { libc::syscall(libc::SYS_openat2, libc::AT_FDCWD, path.as_ptr(), &how, size_of_val(&how)) } {
        // An older kernel refuses the question. Then a plain look-up is the only way to know.
        -1 => !matches!(std::io::Error::last_os_error().raw_os_error(), Some(libc::EAGAIN | libc::ENOENT)),
        // SAFETY: the call above has just opened this descriptor, and nothing else has it.
        fd => (unsafe { libc::close(fd as i32) }) == 0,
    }
}

#[cfg(not(target_os = "linux"))]
fn is_cached(_: &CStr) -> bool {
    true
}
