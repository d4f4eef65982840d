//! Seals or opens a box on libuv's pool, as Node's own crypto does with short jobs.

use super::call::{Call, check};
use crate::boundary::exports;
use crate::boundary::view::View;
use crate::status::{Outcome, Status};
use napi_sys::*;
use std::ffi::c_void;
use std::ptr::null_mut;

struct Task {
    work: View,
    keys: View,
    opening: u32,
    status: Status,
    /// Keeps the two arrays and the callback alive.
    references: [napi_ref; 3],
    handle: napi_async_work,
}

impl Task {
    /// # Safety
    /// It must run on the thread of `env`, when the pool does not have the task.
    unsafe fn release(&self, env: napi_env) {
        // SAFETY: by this function's contract. Node turns down a null handle with a status.
        unsafe {
            for reference in self.references {
                napi_delete_reference(env, reference);
            }
            napi_delete_async_work(env, self.handle);
        }
    }
}

unsafe extern "C" fn execute(_: napi_env, task: *mut c_void) {
    // SAFETY: only this thread has the task now. The glue made both arrays for it alone, so nothing can detach them,
    // and Node waits for the task before it frees a Worker's memory.
    let task = unsafe { &mut *task.cast::<Task>() };
    task.status = exports::in_place(task.work, task.keys, task.opening).into();
}

unsafe extern "C" fn complete(env: napi_env, _: napi_status, task: *mut c_void) {
    let (mut callback, mut status) = (null_mut(), null_mut());
    // SAFETY: Node calls this once, on the thread of `env`, after `execute`.
    unsafe {
        let task = Box::from_raw(task.cast::<Task>());
        napi_get_reference_value(env, task.references[2], &mut callback);
        napi_create_uint32(env, task.status as u32, &mut status);
        task.release(env);
        napi_call_function(env, callback, callback, 1, &status, null_mut());
    }
}

/// `startInPlace(work, keys, callback, opening)`. The callback gets the status, unless this returns a failure.
pub fn start_in_place(call: &Call) -> Outcome {
    let (work, keys, opening, name) = (call.bytes(0)?, call.bytes(1)?, call.integer(3)?, call.text("stanchion:box")?);
    let task =
        Task { work, keys, opening, status: Status::Unavailable, references: [null_mut(); 3], handle: null_mut() };
    let (env, task) = (call.env, Box::into_raw(Box::new(task)));
    // SAFETY: the task is this thread's until it is queued. `complete` frees it then, and this function otherwise.
    unsafe {
        let queue = || {
            for (reference, value) in (*task).references.iter_mut().zip(call.arguments) {
                check(napi_create_reference(env, value, 1, reference))?;
            }
            let handle = &raw mut (*task).handle;
            check(napi_create_async_work(env, null_mut(), name, Some(execute), Some(complete), task.cast(), handle))?;
            check(napi_queue_async_work(env, *handle))
        };
        queue().inspect_err(|_| Box::from_raw(task).release(env))
    }
}
