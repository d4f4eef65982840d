//! Wakes a Node thread when its mailbox has mail.

use super::call::{Call, check};
use crate::bcrypt::pool;
use crate::status::{Outcome, Status};
use napi_sys::*;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ptr::{null_mut, without_provenance_mut};

#[derive(Clone, Copy)]
struct Listener(napi_threadsafe_function);

// SAFETY: a thread-safe function may be called from any thread until Node destroys it, and `close` runs before that.
unsafe impl Send for Listener {}

impl Listener {
    fn ring(self) {
        // SAFETY: see above. The queue is unbounded, so this does not block.
        unsafe { napi_call_threadsafe_function(self.0, null_mut(), ThreadsafeFunctionCallMode::nonblocking) };
    }
}

thread_local!(static LISTENERS: RefCell<BTreeMap<u32, Listener>> = const { RefCell::new(BTreeMap::new()) });

extern "C" fn close(mailbox: *mut c_void) {
    let mailbox = mailbox.addr() as u32;
    pool::close_mailbox(mailbox);
    let _ = LISTENERS.try_with(|listeners| listeners.borrow_mut().remove(&mailbox));
}

/// `openMailbox(onMail, limited)` returns the mailbox's number, or 0.
pub fn open_mailbox(call: &Call) -> Outcome<u32> {
    let limited = call.integer(1)? != 0;
    let (env, name, mut function) = (call.env, call.text("stanchion:bcrypt")?, null_mut());
    // SAFETY: the handles are those of the running call.
    unsafe {
        let (callback, none) = (call.arguments[0], null_mut());
        check(napi_create_threadsafe_function(
            env,
            callback,
            null_mut(),
            name,
            0,
            1,
            none,
            None,
            none,
            None,
            &mut function,
        ))?;
        check(napi_unref_threadsafe_function(env, function))?;
    }
    let listener = Listener(function);
    let mailbox = pool::open_mailbox(Box::new(move || listener.ring()), limited);
    LISTENERS.with_borrow_mut(|listeners| listeners.insert(mailbox, listener));
    // SAFETY: as above. Hooks run newest first, so this one runs before the one that destroys the function.
    check(unsafe { napi_add_env_cleanup_hook(env, Some(close), without_provenance_mut(mailbox as usize)) })?;
    Ok(mailbox)
}

/// `expectMail(mailbox, 1)` keeps the event loop alive, and `expectMail(mailbox, 0)` lets it end.
pub fn expect_mail(call: &Call) -> Outcome {
    let mailbox = call.integer(0)?;
    let Listener(function) = LISTENERS.with_borrow(|all| all.get(&mailbox).copied()).ok_or(Status::BadArgument)?;
    let change = if call.integer(1)? == 0 { napi_unref_threadsafe_function } else { napi_ref_threadsafe_function };
    // SAFETY: the function was made on this thread, and is listed only while it lives.
    check(unsafe { change(call.env, function) })
}
