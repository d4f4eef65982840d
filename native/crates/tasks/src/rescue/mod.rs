//! Frees a thread that is blocked in a file system call, by making that call fail with ECANCELED.

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
#[path = "linux.rs"]
mod platform;
#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
#[path = "unsupported.rs"]
mod platform;
mod terms;

pub use platform::{Thread, available, can_signal, code_around, threads_that_may_be_opening};
pub use terms::{Blocked, Escape};
