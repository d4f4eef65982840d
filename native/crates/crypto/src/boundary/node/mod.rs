//! The Node-API module. It is raw Node-API because a wrapper's cost per call is a third of a small secretbox.
//! No function throws: each returns a status, which JavaScript turns into an error.

mod background;
mod call;
mod doorbell;

use super::exports;
use crate::status::Outcome;
use call::Call;
use napi_sys::*;
use std::ffi::CStr;
use std::ptr::null_mut;
use std::sync::Once;

type Callback = unsafe extern "C" fn(napi_env, napi_callback_info) -> napi_value;

/// Makes a callback of a closure that returns a number. `status` does so for one that returns only a status.
macro_rules! number {
    ($body:expr) => {{
        unsafe extern "C" fn callback(env: napi_env, info: napi_callback_info) -> napi_value {
            // SAFETY: these are the running callback's.
            unsafe { Call::answer(env, info, $body) }
        }
        callback
    }};
}

macro_rules! status {
    ($body:expr) => {
        number!(|call| ($body as fn(&Call) -> Outcome)(call).map(|()| 0))
    };
}

const FUNCTIONS: [(&CStr, Callback); 20] = [
    (c"seal", status!(|it| exports::seal(it.bytes(0)?, it.bytes(1)?, it.key(2)?, it.key(3)?))),
    (c"open", status!(|it| exports::open(it.bytes(0)?, it.bytes(1)?, it.key(2)?, it.key(3)?))),
    (c"startInPlace", status!(background::start_in_place)),
    (c"sharedKey", status!(|it| exports::shared_key(it.bytes(0)?, it.key(1)?, it.key(2)?))),
    (c"multiply", status!(|it| exports::multiply(it.bytes(0)?, it.key(1)?, it.key(2)?))),
    (c"publicKey", status!(|it| exports::public_key(it.bytes(0)?, it.key(1)?))),
    (c"signingKey", status!(|it| exports::signing_key(it.bytes(0)?, it.key(1)?))),
    (c"sign", status!(|it| exports::sign(it.bytes(0)?, it.bytes(1)?, it.key(2)?))),
    (c"verify", status!(|it| exports::verify(it.key(0)?, it.bytes(1)?, it.key(2)?))),
    (c"sha512", status!(|it| exports::sha512(it.bytes(0)?, it.bytes(1)?))),
    (c"accelerated", status!(|_| exports::accelerated())),
    (c"fillRandom", status!(|it| exports::fill_random(it.bytes(0)?))),
    (c"equal", status!(|it| exports::equal(it.bytes(0)?, it.bytes(1)?))),
    (c"hashNow", status!(hash_now)),
    (c"submit", status!(submit)),
    (c"cancel", status!(|it| exports::cancel(it.integer(0)?, it.integer(1)?))),
    (c"takeNotice", status!(|it| exports::take_notice(it.bytes(0)?, it.integer(1)?))),
    (c"configure", status!(|it| exports::configure(it.bytes(0)?, it.integer(1)?, it.integer(2)?))),
    (c"openMailbox", number!(|it| doorbell::open_mailbox(it).or(Ok(0)))),
    (c"expectMail", status!(doorbell::expect_mail)),
];

fn hash_now(call: &Call) -> Outcome {
    exports::hash_while(call.bytes(0)?, call.bytes(1)?, call.bytes(2)?, call.number(3)?, || call.thread_is_wanted())
}

fn submit(call: &Call) -> Outcome {
    exports::submit(
        call.bytes(0)?,
        call.bytes(1)?,
        call.integer(2)?,
        call.integer(3)?,
        call.number(4)?,
        call.number(5)?,
    )
}

#[unsafe(no_mangle)]
unsafe extern "C" fn napi_register_module_v1(env: napi_env, module: napi_value) -> napi_value {
    // Node-API's functions are looked up here and not linked, so the library also loads where there is no Node.
    static LOOKED_UP: Once = Once::new();
    // SAFETY: this runs once, before any of them is called, and the handle to the process is never closed.
    LOOKED_UP.call_once(|| std::mem::forget(unsafe { setup() }));
    for (name, callback) in FUNCTIONS {
        let mut function = null_mut();
        // SAFETY: Node gave us `env` and `module`. A length of -1 means that the name ends with a NUL.
        unsafe {
            napi_create_function(env, name.as_ptr(), -1, Some(callback), null_mut(), &mut function);
            napi_set_named_property(env, module, name.as_ptr(), function);
        }
    }
    module
}
