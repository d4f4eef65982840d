use crate::status::{Outcome, Status};
use std::{ptr, slice};
use zeroize::Zeroizing;

/// Bytes that JavaScript owns. Views may overlap, and an empty one may have a null pointer.
#[derive(Clone, Copy)]
pub struct View {
    start: *mut u8,
    length: usize,
}

impl View {
    /// # Safety
    /// `start` must be valid for `length` bytes for as long as the view is used. No other thread may touch them,
    /// unless the view is only ever passed to `copy`.
    pub unsafe fn new(start: *mut u8, length: usize) -> Self {
        if start.is_null() || length == 0 {
            Self { start: ptr::dangling_mut(), length: 0 }
        } else {
            Self { start, length }
        }
    }

    /// A private copy of a key or nonce, which must be exactly `N` bytes.
    #[inline]
    pub fn copy<const N: usize>(self) -> Outcome<Zeroizing<[u8; N]>> {
        if self.length != N {
            return Err(Status::BadArgument);
        }
        // SAFETY: the length is right, and any bytes are valid. The read is volatile, as the memory may be shared.
        Ok(Zeroizing::new(unsafe { self.start.cast::<[u8; N]>().read_volatile() }))
    }

    /// # Safety
    /// Nothing may write to the bytes while the slice is in use.
    pub unsafe fn read<'call>(self) -> &'call [u8] {
        // SAFETY: by the contracts of `new` and of this function.
        unsafe { slice::from_raw_parts(self.start, self.length) }
    }

    /// # Safety
    /// No other slice of the bytes may be in use while this one is.
    pub unsafe fn write<'call>(self) -> &'call mut [u8] {
        // SAFETY: by the contracts of `new` and of this function.
        unsafe { slice::from_raw_parts_mut(self.start, self.length) }
    }

    /// Fills the view with a result of the same length.
    ///
    /// # Safety
    /// As for `write`.
    pub unsafe fn set(self, bytes: &[u8]) -> Outcome {
        if bytes.len() != self.length {
            return Err(Status::BadArgument);
        }
        // SAFETY: by this function's contract.
        unsafe { self.write() }.copy_from_slice(bytes);
        Ok(())
    }

    pub fn overlaps(self, other: Self) -> bool {
        let (this, that) = (self.start.addr(), other.start.addr());
        this.max(that) < (this + self.length).min(that + other.length)
    }
}
