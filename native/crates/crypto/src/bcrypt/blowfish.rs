//! bcrypt's key schedule, for several independent hashes at once.
//!
//! Each Blowfish round waits for table look-ups that depend on the round before, so one hash leaves most of a core
//! idle. Running the same round of several hashes side by side fills those gaps.

use super::round::{Portable, Round};
use std::array::from_fn;
use zeroize::Zeroize;

/// More lanes than this spill registers, and are slower.
pub const MAX_LANES: usize = 4;
const SUBKEYS: usize = 18;
const PI: [u32; SUBKEYS + 1024] = include!(concat!(env!("OUT_DIR"), "/pi.rs"));

/// One hash in progress.
#[derive(Clone)]
#[repr(C, align(64))]
pub struct State {
    /// The four S-boxes, end to end.
    pub boxes: [u32; 1024],
    subkeys: [u32; SUBKEYS],
    /// The password and the salt, each repeated to the length of the subkeys.
    inputs: [[u32; SUBKEYS]; 2],
}

#[derive(Clone, Copy)]
struct Block(u32, u32);

fn fill_by_repeating(words: &mut [u32; SUBKEYS], bytes: impl Iterator<Item = u8> + Clone) {
    let mut bytes = bytes.cycle();
    for word in words {
        *word = bytes.by_ref().take(4).fold(0, |word, byte| word << 8 | u32::from(byte));
    }
}

impl State {
    pub const EMPTY: State = State { boxes: [0; _], subkeys: [0; _], inputs: [[0; _]; _] };

    /// Runs the salted first expansion. The key is the password and a NUL, and only its first 72 bytes count.
    pub fn begin(&mut self, password: &[u8], salt: &[u8; 16]) {
        fill_by_repeating(&mut self.inputs[0], password.iter().copied().chain([0]));
        fill_by_repeating(&mut self.inputs[1], salt.iter().copied());
        self.boxes.copy_from_slice(&PI[SUBKEYS..]);
        for (index, subkey) in self.subkeys.iter_mut().enumerate() {
            *subkey = PI[index] ^ self.inputs[0][index];
        }
        let mut block = Block(0, 0);
        for index in (0..PI.len()).step_by(2) {
            let salt = &self.inputs[1][index % 4..];
            block = self.encrypt(Block(block.0 ^ salt[0], block.1 ^ salt[1]));
            let pair = if index < SUBKEYS { &mut self.subkeys[index..] } else { &mut self.boxes[index - SUBKEYS..] };
            (pair[0], pair[1]) = (block.0, block.1);
        }
    }

    pub fn digest(&self) -> [u8; 24] {
        let mut text = *b"OrpheanBeholderScryDoubt";
        for bytes in text.as_chunks_mut::<8>().0 {
            let both = u64::from_be_bytes(*bytes);
            let Block(left, right) =
                (0..64).fold(Block((both >> 32) as u32, both as u32), |block, _| self.encrypt(block));
            *bytes = (u64::from(left) << 32 | u64::from(right)).to_be_bytes();
        }
        text
    }

    pub fn wipe(&mut self) {
        self.boxes.zeroize();
        self.subkeys.zeroize();
        self.inputs.zeroize();
    }

    fn encrypt(&self, block: Block) -> Block {
        encrypt(Portable, std::array::from_ref(self), [block])[0]
    }
}

#[inline(always)]
fn encrypt<const LANES: usize>(
    kind: impl Round,
    states: &[State; LANES],
    mut blocks: [Block; LANES],
) -> [Block; LANES] {
    const { assert!(LANES <= MAX_LANES) };
    for (block, state) in blocks.iter_mut().zip(states) {
        block.0 ^= state.subkeys[0];
    }
    // Written out by macro, since each lane's number must be a constant, and a loop here costs half the speed.
    macro_rules! round {
        ($round:literal: $($lane:literal)*) => {$(
            if let Some(Block(left, right)) = blocks.get_mut($lane) {
                let keyed = *right ^ states[$lane % LANES].subkeys[$round];
                (*left, *right) = (kind.apply::<$lane>(states, *left, keyed), *left);
            }
        )*};
    }
    macro_rules! rounds {
        ($($round:literal)*) => {$(round!($round: 0 1 2 3);)*};
    }
    rounds!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16);
    from_fn(|lane| Block(blocks[lane].1 ^ states[lane].subkeys[17], blocks[lane].0))
}

#[inline(never)]
fn expand<const LANES: usize>(kind: impl Round, states: &mut [State; LANES], input: usize) {
    for state in states.iter_mut() {
        state.subkeys.iter_mut().zip(&state.inputs[input]).for_each(|(subkey, word)| *subkey ^= word);
    }
    let mut blocks = [Block(0, 0); LANES];
    for pair in 0..SUBKEYS / 2 {
        blocks = encrypt(kind, states, blocks);
        for (block, state) in blocks.iter().zip(states.iter_mut()) {
            (state.subkeys[2 * pair], state.subkeys[2 * pair + 1]) = (block.0, block.1);
        }
    }
    for pair in 0..512 {
        blocks = encrypt(kind, states, blocks);
        for (block, state) in blocks.iter().zip(states.iter_mut()) {
            (state.boxes[2 * pair], state.boxes[2 * pair + 1]) = (block.0, block.1);
        }
    }
}

/// Runs `rounds` of the 2^cost rounds on every state.
pub fn advance<const LANES: usize>(kind: impl Round, states: &mut [State; LANES], rounds: u32) {
    for _ in 0..rounds {
        expand(kind, states, 0);
        expand(kind, states, 1);
    }
}
