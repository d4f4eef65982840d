//! bcrypt, secretbox and box, as one library that Node loads through Node-API and Deno through its FFI.
#![deny(unsafe_code)]

mod bcrypt;
#[allow(unsafe_code)]
mod boundary;
mod secretbox;
mod status;
mod x25519;

/// Overwrites what the functions that have just returned left on the stack: spilled keys, and copies of moved values.
fn wipe_stack() {
    zeroize::zeroize_stack::<{ 16 * 1024 }>();
}
