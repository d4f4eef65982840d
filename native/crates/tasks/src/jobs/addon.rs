//! A task that an addon submitted through include/stanchion/task.h.

use crate::monitor::{MS, Nanos};
use crate::pool::{Job, Outcome, Reply, Task};
use crate::rescue::{self, Escape, Thread};
use libc::c_void;

/// `stanchion_task_v1` in the header. Addons are compiled against it, so it never changes.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Interface {
    task: *mut c_void,
    run: unsafe extern "C" fn(*mut c_void),
    overran: unsafe extern "C" fn(*mut c_void, u32) -> u32,
    leave: unsafe extern "C" fn(*mut c_void),
    killable_code: *const c_void,
}

pub struct AddonCall {
    interface: Interface,
    escape: Escape,
}

// SAFETY: the header's functions are written to be called from the pool's and the monitor's threads.
unsafe impl Send for AddonCall {}
// SAFETY: the fields never change, and the header writes the flag that its two threads share atomically.
unsafe impl Sync for AddonCall {}

/// Node unloads an addon when its Worker ends, and a task may still be running then.
fn keep_loaded(code: *const c_void) {
    // SAFETY: zeroed is a valid `Dl_info`, and with RTLD_NOLOAD nothing new is loaded.
    unsafe {
        let mut library: libc::Dl_info = std::mem::zeroed();
        if libc::dladdr(code, &mut library) != 0 {
            libc::dlopen(library.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE);
        }
    }
}

impl AddonCall {
    pub fn new(interface: Interface) -> Self {
        keep_loaded(interface.run as *const c_void);
        let mut code = rescue::code_around(interface.killable_code as usize);
        // Leaving the C library or Node in mid-call could leave a lock held for good.
        let off_limits = [libc::malloc as *const () as usize, napi_sys::napi_get_global as *const () as usize];
        if off_limits.iter().any(|address| code.contains(address)) {
            code = 0..0;
        }
        Self { interface, escape: Escape { code, leave: interface.leave, argument: interface.task } }
    }
}

impl Job for AddonCall {
    fn run(&self, _: &Task) -> Outcome {
        // SAFETY: the header keeps the task alive until it hears of the last outcome.
        unsafe { (self.interface.run)(self.interface.task) };
        Outcome::Done(Reply::default())
    }

    fn overran(&self, elapsed: Nanos) -> Nanos {
        // SAFETY: as above.
        Nanos::from(unsafe { (self.interface.overran)(self.interface.task, (elapsed / MS) as u32) }) * MS
    }

    fn interrupt(&self, thread: Thread) {
        if !self.escape.code.is_empty() {
            thread.escape(&self.escape);
        }
    }
}
