//! One JavaScript thread's connection to the pools: the main thread has one, and so has each Worker.

use super::opened;
use super::values::Value;
use crate::monitor::MS;
use crate::pool::Outcome;
use crate::sync_guard::Guard;
use crate::{mounts, resources};
use libc::c_void;
use napi_sys::*;
use std::ptr::{self, null_mut};
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

// Keep in step with `Hazard` in src/budgets/time/tasks/native.ts.
const REMOTE_MOUNTS: i32 = 1;
const BANS: i32 = 2;

/// Valid until the environment's cleanup hook takes it.
struct Link {
    function: napi_threadsafe_function,
    hazards: *const AtomicI32,
}

// SAFETY: a thread-safe function and an atomic may be used from any thread.
unsafe impl Send for Link {}

pub struct Port {
    link: Mutex<Option<Link>>,
    pub guard: Arc<Guard>,
}

static PORTS: Mutex<Vec<Arc<Port>>> = Mutex::new(Vec::new());

/// Tells every JavaScript thread whether file calls need a closer look.
pub fn publish_hazards() {
    let ports = PORTS.lock().unwrap();
    let hazards = i32::from(mounts::any()) * REMOTE_MOUNTS + i32::from(resources::any_bans()) * BANS;
    for port in ports.iter() {
        if let Some(link) = port.link.lock().unwrap().as_ref() {
            // SAFETY: a reference keeps the array alive while the link exists.
            unsafe { &*link.hazards }.store(hazards, SeqCst);
        }
    }
}

/// `[status, number, detail]`, as `Outcome` in src/budgets/time/tasks/native.ts.
pub fn describe(env: napi_env, outcome: &Outcome) -> Value {
    let ms = |span: &u64| *span as f64 / MS as f64;
    let (status, number, detail) = match outcome {
        Outcome::Done(reply) => (0, reply.result as f64, 0),
        Outcome::TimedOut { elapsed, stuck } => (1, ms(elapsed), *stuck),
        Outcome::Banned => (2, 0.0, 0),
        Outcome::AtCapacity => (3, 0.0, 0),
        Outcome::Overdue { elapsed } => (4, ms(elapsed), 0),
        Outcome::Released => (5, 0.0, 0),
    };
    let detail = match outcome {
        Outcome::Done(reply) => Value::from_bytes(env, &reply.bytes),
        _ => Value::from_number(env, detail as f64),
    };
    Value::from_list(env, &[Value::from_number(env, status.into()), Value::from_number(env, number), detail])
}

unsafe extern "C" fn receive(env: napi_env, callback: napi_value, _: *mut c_void, message: *mut c_void) {
    // SAFETY: `send` boxed the message. The environment is null once it is closing.
    unsafe {
        let (id, outcome) = *Box::from_raw(message.cast::<(f64, Outcome)>());
        if env.is_null() {
            return;
        }
        let arguments = [Value::from_number(env, id).raw, describe(env, &outcome).raw];
        let receiver = Value::make(env, |out| napi_get_undefined(env, out)).raw;
        if napi_call_function(env, receiver, callback, 2, arguments.as_ptr(), null_mut()) != Status::napi_ok {
            let mut thrown = false;
            napi_is_exception_pending(env, &mut thrown);
            if thrown {
                napi_fatal_exception(env, Value::make(env, |out| napi_get_and_clear_last_exception(env, out)).raw);
            }
        }
    }
}

unsafe extern "C" fn disconnect(port: *mut c_void) {
    // SAFETY: `connect` leaked this count for the hook.
    let port = unsafe { Arc::from_raw(port.cast_const().cast::<Port>()) };
    port.link.lock().unwrap().take();
    opened::close_leftovers();
    port.guard.retire();
    PORTS.lock().unwrap().retain(|other| !Arc::ptr_eq(other, &port));
}

impl Port {
    /// `hazards` is an Int32Array on shared memory, which never moves.
    pub fn connect(callback: Value, hazards: Value) -> Option<()> {
        let (env, address) = (callback.env, hazards.view()?.0);
        let mut function = null_mut();
        // SAFETY: Node-API calls on the environment's own thread.
        unsafe {
            let name = Value::make(env, |out| napi_create_string_utf8(env, c"StanchionTasks".as_ptr(), -1, out)).raw;
            let (none, call) = (null_mut(), Some(receive as _));
            napi_create_threadsafe_function(
                env,
                callback.raw,
                null_mut(),
                name,
                0,
                1,
                none,
                None,
                none,
                call,
                &mut function,
            );
            function.as_ref()?;
            napi_unref_threadsafe_function(env, function);
            napi_create_reference(env, hazards.raw, 1, &mut null_mut());
            let link = Mutex::new(Some(Link { function, hazards: address.cast() }));
            let port = Arc::new(Self { link, guard: Guard::for_this_thread() });
            PORTS.lock().unwrap().push(port.clone());
            let port = Arc::into_raw(port).cast_mut().cast();
            napi_set_instance_data(env, port, None, null_mut());
            // Hooks run last to first, so this one runs before Node frees the thread-safe function.
            napi_add_env_cleanup_hook(env, Some(disconnect), port);
        }
        publish_hazards();
        Some(())
    }

    pub fn of(env: napi_env) -> Option<Arc<Self>> {
        let mut port = null_mut();
        // SAFETY: the instance data is the count that `connect` leaked, and no JavaScript runs after `disconnect`.
        unsafe {
            napi_get_instance_data(env, &mut port);
            let port = ptr::NonNull::new(port)?.cast::<Self>().as_ptr();
            Arc::increment_strong_count(port);
            Some(Arc::from_raw(port))
        }
    }

    /// Gives the outcome back if the thread is gone.
    pub fn send(&self, id: f64, outcome: Outcome) -> Option<Outcome> {
        let mut link = self.link.lock().unwrap();
        let Some(Link { function, .. }) = *link else { return Some(outcome) };
        let message = Box::into_raw(Box::new((id, outcome)));
        // SAFETY: the lock keeps the link valid, and Node takes the message only when the call succeeds.
        unsafe {
            if napi_call_threadsafe_function(function, message.cast(), ThreadsafeFunctionCallMode::nonblocking)
                == Status::napi_ok
            {
                return None;
            }
            link.take();
            Some(Box::from_raw(message).1)
        }
    }

    pub fn keep_alive(&self, env: napi_env, wanted: bool) {
        if let Some(Link { function, .. }) = *self.link.lock().unwrap() {
            let change = if wanted { napi_ref_threadsafe_function } else { napi_unref_threadsafe_function };
            // SAFETY: on the environment's own thread.
            unsafe { change(env, function) };
        }
    }
}
