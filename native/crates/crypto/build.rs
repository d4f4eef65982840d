//! Works out Blowfish's initial state, which is the fraction of pi, and sets one linker flag.

use std::{env, fs, path::Path};

const STATE_WORDS: usize = 18 + 4 * 256;
/// A fixed-point number in base 2^32: the whole part, the state, and spare words that absorb rounding.
type Fixed = [i64; 1 + STATE_WORDS + 3];

fn divide(number: &mut Fixed, divisor: i64) {
    let mut remainder = 0;
    for word in number {
        let dividend = (remainder << 32) + *word;
        (*word, remainder) = (dividend / divisor, dividend % divisor);
    }
}

/// Adds `factor * arctan(1 / x)` to `sum`, leaving the carries for later.
fn add_arctan(sum: &mut Fixed, factor: i64, x: i64) {
    let mut power: Fixed = [0; _];
    power[0] = factor.abs() * x;
    let mut sign = factor.signum();
    for odd in (1..).step_by(2) {
        divide(&mut power, x * x);
        if power == [0; _] {
            return;
        }
        let mut term = power;
        divide(&mut term, odd);
        sum.iter_mut().zip(term).for_each(|(word, part)| *word += sign * part);
        sign = -sign;
    }
}

/// Machin's formula.
fn pi() -> Fixed {
    let mut sum: Fixed = [0; _];
    add_arctan(&mut sum, 16, 5);
    add_arctan(&mut sum, -4, 239);
    for index in (1..sum.len()).rev() {
        sum[index - 1] += sum[index] >> 32;
        sum[index] &= 0xffff_ffff;
    }
    sum
}

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let output = Path::new(&env::var_os("OUT_DIR").unwrap()).join("pi.rs");
    fs::write(output, format!("{:?}", &pi()[1..=STATE_WORDS])).unwrap();

    // Node and Deno unload a library when the worker that opened it ends, while the pool's threads still run its code.
    // macOS never unloads a library that has thread-local variables.
    if env::var("CARGO_CFG_TARGET_FAMILY").unwrap() == "unix" && env::var("CARGO_CFG_TARGET_VENDOR").unwrap() != "apple"
    {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    }
}
