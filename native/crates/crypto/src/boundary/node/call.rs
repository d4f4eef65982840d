//! The arguments of one call from JavaScript. Reading them runs no JavaScript, so no buffer can be detached or
//! resized between the reading and the end of the call.

use crate::boundary::view::View;
use crate::status::{Outcome, Status, guarded};
use napi_sys::*;
use std::ptr::null_mut;

const MAX_ARGUMENTS: usize = 6;

pub fn check(status: napi_status) -> Outcome {
    if status == napi_sys::Status::napi_ok { Ok(()) } else { Err(Status::BadArgument) }
}

/// `env` and the handles are valid for as long as the `Call` lives, which every `unsafe` block here relies on.
pub struct Call {
    pub env: napi_env,
    pub arguments: [napi_value; MAX_ARGUMENTS],
}

impl Call {
    /// Runs `body`, and returns its number or its status to JavaScript.
    ///
    /// # Safety
    /// `env` and `info` must be those of the callback that is running.
    #[inline]
    pub unsafe fn answer(
        env: napi_env,
        info: napi_callback_info,
        body: impl FnOnce(&Call) -> Outcome<u32>,
    ) -> napi_value {
        let mut call = Call { env, arguments: [null_mut(); MAX_ARGUMENTS] };
        let (mut count, mut answer) = (MAX_ARGUMENTS, null_mut());
        // SAFETY: there is room for `count` arguments. Missing ones become `undefined`.
        let read =
            unsafe { napi_get_cb_info(env, info, &mut count, call.arguments.as_mut_ptr(), null_mut(), null_mut()) };
        let number = check(read).and_then(|()| guarded(|| body(&call))).unwrap_or_else(|status| status as u32);
        // SAFETY: by this function's contract.
        unsafe { napi_create_uint32(env, number, &mut answer) };
        answer
    }

    /// Asking for `buffer` costs time, so it may be null.
    #[inline]
    fn uint8_array(&self, index: usize, buffer: *mut napi_value) -> Outcome<View> {
        let (mut kind, mut length, mut start) = (-1, 0, null_mut());
        let value = self.arguments[index];
        // SAFETY: Node gives a range that is valid during this call, and a length of 0 if it is detached or out of bounds.
        unsafe {
            check(napi_get_typedarray_info(self.env, value, &mut kind, &mut length, &mut start, buffer, null_mut()))?;
            if kind == TypedarrayType::uint8_array {
                Ok(View::new(start.cast(), length))
            } else {
                Err(Status::BadArgument)
            }
        }
    }

    /// A key or nonce. It may be in shared memory, so it must only be copied.
    #[inline]
    pub fn key(&self, index: usize) -> Outcome<View> {
        self.uint8_array(index, null_mut())
    }

    /// Bytes that no other thread can reach.
    #[inline]
    pub fn bytes(&self, index: usize) -> Outcome<View> {
        let (mut buffer, mut unshared) = (null_mut(), false);
        let view = self.uint8_array(index, &mut buffer)?;
        // SAFETY: `buffer` was just filled in. A SharedArrayBuffer does not count as an ArrayBuffer.
        check(unsafe { napi_is_arraybuffer(self.env, buffer, &mut unshared) })?;
        if unshared { Ok(view) } else { Err(Status::NeedsCopy) }
    }

    pub fn number(&self, index: usize) -> Outcome<f64> {
        let mut number = 0.0;
        // SAFETY: see the type.
        check(unsafe { napi_get_value_double(self.env, self.arguments[index], &mut number) }).map(|()| number)
    }

    pub fn integer(&self, index: usize) -> Outcome<u32> {
        self.number(index).map(|number| number as u32)
    }

    pub fn text(&self, text: &str) -> Outcome<napi_value> {
        let mut value = null_mut();
        // SAFETY: Node copies the text.
        check(unsafe { napi_create_string_utf8(self.env, text.as_ptr().cast(), text.len() as isize, &mut value) })?;
        Ok(value)
    }

    /// False once this thread's Worker is being terminated: Node then refuses every call that might run JavaScript.
    pub fn thread_is_wanted(&self) -> bool {
        // SAFETY: see the type.
        check(unsafe { napi_strict_equals(self.env, self.arguments[0], self.arguments[0], &mut false) }).is_ok()
    }
}
