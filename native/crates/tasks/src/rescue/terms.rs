//! What every platform's rescue is told, and tells.

use std::ffi::CString;
use std::ops::Range;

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
