//! The hashes that one thread is working on. They join and leave between slices, so their costs may differ.

use super::blowfish::{MAX_LANES, State, advance};
use super::request::{HashText, Request};
use super::round::{Portable, Round};
use crate::status::Outcome;
use zeroize::Zeroizing;

/// About a millisecond of work. It is 2^4, so it divides the rounds of every cost.
const ROUNDS_PER_SLICE: u32 = 16;

struct Lane<Tag> {
    request: Request,
    slices_left: u32,
    tag: Tag,
}

pub struct Lanes<Tag> {
    /// Side by side, so that the kernel reaches them all from one register. `states[i]` belongs to `lanes[i]`.
    states: Box<[State; MAX_LANES]>,
    lanes: Vec<Lane<Tag>>,
}

impl<Tag> Lanes<Tag> {
    pub fn new() -> Self {
        Self { states: Box::new([State::EMPTY; MAX_LANES]), lanes: Vec::with_capacity(MAX_LANES) }
    }

    pub fn len(&self) -> usize {
        self.lanes.len()
    }

    #[inline(never)]
    pub fn join(&mut self, request: Request, tag: Tag) {
        let state = &mut self.states[self.lanes.len()];
        state.begin(&request.password, &request.salt);
        self.lanes.push(Lane { slices_left: (1 << request.cost) / ROUNDS_PER_SLICE, request, tag });
    }

    pub fn run_slice(&mut self) {
        #[cfg(target_arch = "x86_64")]
        if let Some(bextr) = super::round::Bextr::where_faster() {
            return self.run_slice_with(bextr);
        }
        self.run_slice_with(Portable);
    }

    fn run_slice_with(&mut self, kind: impl Round) {
        match &mut self.states[..self.lanes.len()] {
            states @ [_] => advance_all::<1>(kind, states),
            states @ [_, _] => advance_all::<2>(kind, states),
            states @ [_, _, _] => advance_all::<3>(kind, states),
            states => advance_all::<MAX_LANES>(kind, states),
        }
        self.lanes.iter_mut().for_each(|lane| lane.slices_left -= 1);
    }

    /// Shows `keep` each lane, with its result once it has one. Finished lanes leave, as do those that it turns down.
    #[inline(never)]
    pub fn review(&mut self, mut keep: impl FnMut(&mut Tag, Option<Outcome<HashText>>) -> bool) {
        for index in (0..self.lanes.len()).rev() {
            let Lane { request, slices_left, tag } = &mut self.lanes[index];
            let finished = *slices_left == 0;
            let result = finished.then(|| request.conclude(&Zeroizing::new(self.states[index].digest())));
            if !keep(tag, result) || finished {
                self.lanes.swap_remove(index);
                self.states.swap(index, self.lanes.len());
                self.states[self.lanes.len()].wipe();
            }
        }
    }
}

fn advance_all<const LANES: usize>(kind: impl Round, states: &mut [State]) {
    if let Some(states) = states.first_chunk_mut::<LANES>() {
        advance(kind, states, ROUNDS_PER_SLICE);
    }
}

impl<Tag> Drop for Lanes<Tag> {
    fn drop(&mut self) {
        self.states[..self.lanes.len()].iter_mut().for_each(State::wipe);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_portable_round_matches_the_oracle() {
        match_the_oracle(Portable);
    }

    #[test]
    #[cfg(target_arch = "x86_64")]
    fn the_bextr_round_matches_the_oracle() {
        match crate::bcrypt::round::Bextr::where_supported() {
            Some(bextr) => match_the_oracle(bextr),
            None => eprintln!("skipped: this CPU has no BEXTR"),
        }
    }

    /// Passwords of every length join and leave midway, at mixed costs. The `bcrypt` crate is the oracle.
    fn match_the_oracle(kind: impl Round) {
        let mut waiting: Vec<_> = (0..=72u8)
            .map(|length| {
                let password: Vec<u8> = (0..length).map(|index| index.wrapping_mul(length).wrapping_mul(37)).collect();
                let parts =
                    ::bcrypt::hash_with_salt(&password, 4 + u32::from(length % 3), [length ^ 0xd1; 16]).unwrap();
                (password, parts.format_for_version(::bcrypt::Version::TwoB))
            })
            .collect();
        let mut lanes = Lanes::new();
        let (mut finished, mut widths) = (0, [false; MAX_LANES]);
        while finished < 73 {
            while lanes.len() <= finished / 8 % MAX_LANES
                && let Some((password, hash)) = waiting.pop()
            {
                lanes.join(Request::new(&password, &hash.as_bytes()[..29]).unwrap(), hash);
            }
            widths[lanes.len() - 1] = true;
            lanes.run_slice_with(kind);
            lanes.review(|expected, result| {
                if let Some(result) = result {
                    assert_eq!(str::from_utf8(&result.unwrap()).unwrap(), expected);
                    finished += 1;
                }
                true
            });
        }
        assert_eq!(widths, [true; MAX_LANES]);
    }
}
