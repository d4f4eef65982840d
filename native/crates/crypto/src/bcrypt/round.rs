//! One Blowfish round, where bcrypt spends all its time.

use super::blowfish::State;

pub trait Round: Copy {
    /// Returns `keyed ^ F(half)`, by the S-boxes of `states[LANE]`.
    fn apply<const LANE: usize>(self, states: &[State], half: u32, keyed: u32) -> u32;
}

#[derive(Clone, Copy)]
pub struct Portable;

impl Round for Portable {
    #[inline(always)]
    fn apply<const LANE: usize>(self, states: &[State], half: u32, keyed: u32) -> u32 {
        let entry = |table: usize, shift: u32| states[LANE].boxes[table * 256 + (half >> shift & 0xff) as usize];
        opaque(keyed) ^ (entry(0, 24).wrapping_add(entry(1, 16)) ^ entry(2, 8)).wrapping_add(entry(3, 0))
    }
}

/// Hides where a value came from. Otherwise the compiler mixes in the subkey after the look-ups and not during them,
/// which makes a round 8% slower.
#[inline(always)]
fn opaque(#[allow(unused_mut)] mut value: u32) -> u32 {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    #[allow(asm_sub_register)]
    // SAFETY: the block is empty.
    unsafe {
        std::arch::asm!("/* {} */", inout(reg) value, options(pure, nomem, nostack, preserves_flags));
    }
    value
}

/// Ten instructions a round where the compiler needs sixteen. Holding one proves that the CPU has BMI1.
#[cfg(target_arch = "x86_64")]
#[derive(Clone, Copy)]
pub struct Bextr(());

#[cfg(target_arch = "x86_64")]
impl Bextr {
    pub fn where_supported() -> Option<Self> {
        is_x86_feature_detected!("bmi1").then_some(Self(()))
    }

    /// BEXTR is one micro-operation on AMD's cores, and two on Intel's. Only AMD's have SSE4a.
    pub fn where_faster() -> Option<Self> {
        Self::where_supported().filter(|_| is_x86_feature_detected!("sse4a"))
    }
}

#[cfg(target_arch = "x86_64")]
impl Round for Bextr {
    #[inline(always)]
    fn apply<const LANE: usize>(self, states: &[State], half: u32, mut keyed: u32) -> u32 {
        assert!(LANE < states.len());
        // BEXTR's operand for the byte at a bit. Being opaque keeps it in a register.
        let byte_at = |bit: u32| opaque(8 << 8 | bit);
        // SAFETY: the CPU has BMI1, and the lane exists. Each index is one byte, so each read is inside its S-box.
        unsafe {
            std::arch::asm!(
                "bextr {index:e}, {half:e}, {first:e}",
                "mov {sum:e}, [{states} + {index} * 4 + {boxes}]",
                "bextr {index:e}, {half:e}, {second:e}",
                "add {sum:e}, [{states} + {index} * 4 + {boxes} + 1024]",
                "bextr {index:e}, {half:e}, {third:e}",
                "xor {sum:e}, [{states} + {index} * 4 + {boxes} + 2048]",
                "movzx {index:e}, {half:l}",
                "add {sum:e}, [{states} + {index} * 4 + {boxes} + 3072]",
                "xor {keyed:e}, {sum:e}",
                index = out(reg) _,
                sum = out(reg) _,
                keyed = inout(reg) keyed,
                half = in(reg) half,
                first = in(reg) byte_at(24),
                second = in(reg) byte_at(16),
                third = in(reg) byte_at(8),
                states = in(reg) states.as_ptr(),
                boxes = const LANE * size_of::<State>() + std::mem::offset_of!(State, boxes),
                options(pure, readonly, nostack),
            );
        }
        keyed
    }
}
