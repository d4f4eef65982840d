//! Ed25519 signatures, by dryoc. A secret key is laid out as NaCl's is: the seed, then the public key.

use crate::status::{Outcome, Status};
use dryoc::classic::crypto_sign as nacl;

pub type Seed = [u8; 32];
pub type PublicKey = [u8; 32];
pub type SecretKey = [u8; 64];
pub type Signature = [u8; 64];

pub fn secret_key(out: &mut SecretKey, seed: &Seed) {
    crate::leaving_no_copies(|| nacl::crypto_sign_seed_keypair_inplace(&mut [0; 32], out, seed));
}

/// The message is read twice. If it could change in between, two signatures would give the key away.
pub fn sign(message: &[u8], secret: &SecretKey) -> Outcome<Signature> {
    let mut signature = [0; 64];
    crate::leaving_no_copies(|| nacl::crypto_sign_detached(&mut signature, message, secret))
        .or(Err(Status::BadArgument))?;
    Ok(signature)
}

/// Follows libsodium, which refuses keys of low order and signatures that are not in their one canonical form.
pub fn verify(signature: &Signature, message: &[u8], public: &PublicKey) -> Outcome {
    nacl::crypto_sign_verify_detached(signature, message, public).or(Err(Status::Mismatch))
}
