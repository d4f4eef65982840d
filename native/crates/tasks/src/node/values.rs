//! Conversions. Only Stanchion's own JavaScript calls this library, so a value of the wrong type reads as empty.
//!
//! A `Value` is made and used within one call from Node, on the thread that owns the environment, and is never stored.
//! That is what "live" means in the notes below. Node-API checks the type of a live value itself.

use napi_sys::*;
use std::ffi::CString;
use std::ptr::null_mut;

#[derive(Clone, Copy)]
pub struct Value {
    pub env: napi_env,
    pub raw: napi_value,
}

impl Value {
    pub fn make(env: napi_env, create: impl FnOnce(*mut napi_value) -> napi_status) -> Self {
        let mut raw = null_mut();
        create(&mut raw);
        Self { env, raw }
    }

    pub fn from_number(env: napi_env, number: f64) -> Self {
        // SAFETY: the environment is live, and `make` passes a pointer to a local.
        Self::make(env, |out| unsafe { napi_create_double(env, number, out) })
    }

    pub fn from_bytes(env: napi_env, bytes: &[u8]) -> Self {
        // SAFETY: the environment is live, and Node copies from a pointer and a length that come from one slice.
        Self::make(env, |out| unsafe {
            napi_create_buffer_copy(env, bytes.len(), bytes.as_ptr().cast(), null_mut(), out)
        })
    }

    pub fn from_list(env: napi_env, items: &[Self]) -> Self {
        // SAFETY: the environment is live, and `make` passes a pointer to a local.
        let list = Self::make(env, |out| unsafe { napi_create_array_with_length(env, items.len(), out) });
        for (index, item) in items.iter().enumerate() {
            // SAFETY: both values are live.
            unsafe { napi_set_element(env, list.raw, index as u32, item.raw) };
        }
        list
    }

    pub fn as_number(self) -> Option<f64> {
        let mut number = 0.0;
        // SAFETY: the value is live, and the result goes to a local.
        (unsafe { napi_get_value_double(self.env, self.raw, &mut number) } == Status::napi_ok).then_some(number)
    }

    pub fn number(self) -> f64 {
        self.as_number().unwrap_or(0.0)
    }

    /// A number or a BigInt.
    pub fn integer(self) -> i64 {
        let mut integer = self.number() as i64;
        // SAFETY: the value is live, and both results go to locals.
        unsafe { napi_get_value_bigint_int64(self.env, self.raw, &mut integer, &mut false) };
        integer
    }

    pub fn flag(self) -> bool {
        let mut flag = false;
        // SAFETY: the value is live, and the result goes to a local.
        unsafe { napi_get_value_bool(self.env, self.raw, &mut flag) };
        flag
    }

    /// The address and length in elements of a typed array.
    pub fn view(self) -> Option<(*mut u8, usize)> {
        let (mut data, mut length) = (null_mut(), 0);
        // SAFETY: the value is live. Node skips the results whose pointers are null, and the others go to locals.
        let status = unsafe {
            napi_get_typedarray_info(self.env, self.raw, null_mut(), &mut length, &mut data, null_mut(), null_mut())
        };
        (status == Status::napi_ok && length > 0).then_some((data.cast(), length))
    }

    /// A copy of a Uint8Array, or of a string as UTF-8.
    pub fn bytes(self) -> Vec<u8> {
        let mut length = 0;
        // SAFETY: the value is live. Given no buffer, Node only reports the length.
        if unsafe { napi_get_value_string_utf8(self.env, self.raw, null_mut(), 0, &mut length) } != Status::napi_ok {
            let Some((data, length)) = self.view() else { return vec![] };
            // SAFETY: each element is at least a byte, and no JavaScript runs on this thread to detach the array. If it
            // is shared, the program must not write to it meanwhile, just as when Node itself is given it.
            return unsafe { std::slice::from_raw_parts(data, length) }.to_vec();
        }
        let mut bytes = vec![0u8; length + 1];
        // SAFETY: the value is live, and the buffer has the size that Node is told.
        unsafe { napi_get_value_string_utf8(self.env, self.raw, bytes.as_mut_ptr().cast(), length + 1, &mut length) };
        bytes.truncate(length);
        bytes
    }

    /// Cut at the first NUL, as C would read it.
    pub fn c_string(self) -> CString {
        let mut bytes = self.bytes();
        bytes.truncate(bytes.iter().position(|byte| *byte == 0).unwrap_or(bytes.len()));
        CString::new(bytes).unwrap_or_default()
    }

    pub fn items(self) -> impl Iterator<Item = Self> {
        let mut length = 0;
        // SAFETY: the value is live, and the result goes to a local.
        unsafe { napi_get_array_length(self.env, self.raw, &mut length) };
        (0..length).map(move |index| {
            // SAFETY: the value is live, and `make` passes a pointer to a local. Node checks the index.
            Self::make(self.env, |out| unsafe { napi_get_element(self.env, self.raw, index, out) })
        })
    }

    /// The pointer in an external that carries `tag`.
    pub fn tagged_pointer(self, tag: &napi_type_tag) -> Option<*mut libc::c_void> {
        let (mut pointer, mut tagged) = (null_mut(), false);
        // SAFETY: the value is live, and the result goes to a local.
        let external = unsafe { napi_get_value_external(self.env, self.raw, &mut pointer) } == Status::napi_ok;
        (external
            // SAFETY: the value and the tag are live, and the result goes to a local.
            && unsafe { napi_check_object_type_tag(self.env, self.raw, tag, &mut tagged) } == Status::napi_ok
            && tagged)
            .then_some(pointer)
    }
}
