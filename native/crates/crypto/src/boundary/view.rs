use crate::status::{Outcome, Status};
use std::ops::Deref;
use std::{ptr, slice};

/// Wiped on drop, as `Zeroizing` is, but not a byte at a time: that takes 5% of a small secretbox.
pub struct Secret<const N: usize>([u8; N]);

impl<const N: usize> Deref for Secret<N> {
    type Target = [u8; N];

    fn deref(&self) -> &[u8; N] {
        &self.0
    }
}

impl<const N: usize> Drop for Secret<N> {
    fn drop(&mut self) {
        self.0 = [0; N];
        zeroize::optimization_barrier(&self.0);
    }
}

#[repr(C, packed)]
struct UnalignedWord(u64);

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
    #[inline(always)]
    pub fn copy<const N: usize>(self) -> Outcome<Secret<N>> {
        const { assert!(N.is_multiple_of(8)) };
        if self.length != N {
            return Err(Status::BadArgument);
        }
        let mut copy = Secret([0; N]);
        for (index, bytes) in copy.0.as_chunks_mut().0.iter_mut().enumerate() {
            // SAFETY: the word is in bounds, and any bits are valid. The read is volatile, as the memory may be shared.
            *bytes = unsafe { self.start.cast::<UnalignedWord>().add(index).read_volatile() }.0.to_ne_bytes();
        }
        Ok(copy)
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
