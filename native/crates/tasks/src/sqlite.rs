//! Interrupts `node:sqlite`. Node exports none of SQLite, but hands its function table to an extension.
//! Loaded once as one, this library adds a progress handler to every later connection.

use crate::monitor::{NEVER, Nanos, now};
use libc::{c_char, c_int, c_void};
use std::cell::Cell;

// Positions in `sqlite3_api_routines`, which only ever grows at its end.
const PROGRESS_HANDLER: usize = 75;
const AUTO_EXTENSION: usize = 192;
const OK_LOAD_PERMANENTLY: c_int = 256;
const INSTRUCTIONS_PER_CHECK: c_int = 200;

type Routines = *const *const c_void;
type Entry = unsafe extern "C" fn(*mut c_void, *mut *mut c_char, Routines) -> c_int;
type SetProgressHandler = unsafe extern "C" fn(*mut c_void, c_int, extern "C" fn(*mut c_void) -> c_int, *mut c_void);

thread_local!(static DEADLINE: Cell<Nanos> = const { Cell::new(NEVER) });

/// Queries on this thread fail with SQLITE_INTERRUPT once `limit` has passed.
pub fn limit_queries(limit: Nanos) {
    DEADLINE.set(if limit == NEVER { NEVER } else { now().saturating_add(limit) });
}

extern "C" fn is_late(_: *mut c_void) -> c_int {
    c_int::from(DEADLINE.get() != NEVER && now() >= DEADLINE.get())
}

unsafe extern "C" fn watch_connection(database: *mut c_void, _: *mut *mut c_char, routines: Routines) -> c_int {
    // SAFETY: SQLite passes its table and an open connection.
    unsafe {
        let set_handler = routines.add(PROGRESS_HANDLER).cast::<Option<SetProgressHandler>>().read();
        set_handler.inspect(|set| set(database, INSTRUCTIONS_PER_CHECK, is_late, std::ptr::null_mut()));
    }
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sqlite3_extension_init(_: *mut c_void, _: *mut *mut c_char, routines: Routines) -> c_int {
    // SAFETY: SQLite passes its table.
    match unsafe {
        routines.add(AUTO_EXTENSION).cast::<unsafe extern "C" fn(Entry) -> c_int>().read()(watch_connection)
    } {
        0 => OK_LOAD_PERMANENTLY,
        error => error,
    }
}
