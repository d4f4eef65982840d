//! The parser recurses with no limit, and overflowing a native stack ends the process.

use memmap2::{MmapMut, MmapOptions};
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// One byte of source can open one level of nesting. This is several times what the costliest level takes.
const STACK_PER_SOURCE_BYTE: usize = 4096;
const BASE_STACK: usize = 1 << 20;

/// Most modules are shorter than this. They share one mapping, since making it costs as much as parsing them.
const SHARED_UP_TO: usize = 32 << 10;

thread_local! {
    static SHARED: Cell<Option<MmapMut>> = const { Cell::new(None) };
}

fn reserve(source_bytes: usize) -> Option<MmapMut> {
    let size = source_bytes.checked_mul(STACK_PER_SOURCE_BYTE)?.checked_add(BASE_STACK)?;
    MmapOptions::new().len(size).stack().no_reserve_swap().map_anon().ok()
}

/// Runs `work` on a stack that no source of this length can overflow. Only the pages that it touches take memory.
/// Gives `None` if the system refuses the mapping, or if `work` panics.
pub fn deep_enough_for<T>(source_bytes: usize, work: impl FnOnce() -> T) -> Option<T> {
    let shared = source_bytes <= SHARED_UP_TO;
    let mut stack = if shared { SHARED.take().or_else(|| reserve(SHARED_UP_TO)) } else { reserve(source_bytes) }?;
    // SAFETY: the mapping is page-aligned, outlives the call and is used by nothing else; no panic unwinds out of it.
    let result =
        unsafe { psm::on_stack(stack.as_mut_ptr(), stack.len(), || catch_unwind(AssertUnwindSafe(work)).ok()) };
    if shared {
        SHARED.set(Some(stack));
    }
    result
}
