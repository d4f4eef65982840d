//! bcrypt, boxes and signatures, as one library that Node loads through Node-API and Deno through its FFI.
#![deny(unsafe_code)]

mod bcrypt;
#[allow(unsafe_code)]
mod boundary;
mod ed25519;
mod secretbox;
mod status;
mod x25519;

/// Overwrites what the functions that have just returned left on the stack: spilled keys, and copies of moved values.
fn wipe_stack() {
    zeroize::zeroize_stack::<{ 16 * 1024 }>();
}

/// Runs `work` in a frame of its own, and then wipes that frame and those below it.
fn leaving_no_copies<T>(work: impl FnOnce() -> T) -> T {
    #[inline(never)]
    fn run<T>(work: impl FnOnce() -> T) -> T {
        work()
    }
    let result = run(work);
    wipe_stack();
    result
}
