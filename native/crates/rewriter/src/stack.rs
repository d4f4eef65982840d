//! The parser recurses with no limit, and overflowing a native stack ends the process.

use memmap2::MmapOptions;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// One byte of source can open one level of nesting. This is several times what the costliest level takes.
const STACK_PER_SOURCE_BYTE: usize = 4096;
const BASE_STACK: usize = 1 << 20;

/// Runs `work` on a stack that no source of this length can overflow. The mapping is only reserved, and is
/// returned afterwards. Gives `None` if the system refuses it, or if `work` panics.
pub fn deep_enough_for<T>(source_bytes: usize, work: impl FnOnce() -> T) -> Option<T> {
    let size = source_bytes.checked_mul(STACK_PER_SOURCE_BYTE)?.checked_add(BASE_STACK)?;
    let mut stack = MmapOptions::new().len(size).stack().no_reserve_swap().map_anon().ok()?;
    // SAFETY: the mapping is page-aligned, outlives the call and is used by nothing else; no panic unwinds out of it.
    unsafe { psm::on_stack(stack.as_mut_ptr(), size, || catch_unwind(AssertUnwindSafe(work)).ok()) }
}
