//! Frees a thread that is blocked in a file system call, by making that call fail with ECANCELED.

use std::ffi::CString;
use std::ops::Range;

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
#[path = "linux.rs"]
mod platform;
#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
#[path = "unsupported.rs"]
mod platform;

pub use platform::{Thread, available, code_around, threads_that_may_be_opening};

/// The file that a thread is waiting for.
#[derive(Debug, PartialEq)]
pub enum Blocked {
    Open(CString),
    Transfer(i32),
}

/// A way out of an addon's work, to be taken only while the thread runs inside `code`.
pub struct Escape {
    pub code: Range<usize>,
    pub leave: unsafe extern "C" fn(*mut libc::c_void),
    pub argument: *mut libc::c_void,
}
