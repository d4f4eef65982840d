//! Ed25519, by dryoc, but for signing where the CPU can run graviola's assembly.
//! A secret key is laid out as NaCl's is: the seed, then the public key.

use crate::status::{Outcome, Status};
use dryoc::classic::crypto_sign as nacl;

pub type Seed = [u8; 32];
pub type PublicKey = [u8; 32];
pub type SecretKey = [u8; 64];
pub type Signature = [u8; 64];

pub fn secret_key(out: &mut SecretKey, seed: &Seed) {
    crate::leaving_no_copies(|| nacl::crypto_sign_seed_keypair_inplace(&mut [0; 32], out, seed));
}

/// Each way to sign also gives the public key that it worked out from the seed.
type Signed = Outcome<(Signature, PublicKey)>;

fn sign_portably(message: &[u8], seed: &Seed) -> Signed {
    let ((public, secret), mut signature) = (nacl::crypto_sign_seed_keypair(seed), [0; 64]);
    nacl::crypto_sign_detached(&mut signature, message, &secret).or(Err(Status::BadArgument))?;
    Ok((signature, public))
}

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
fn sign_in_assembly(message: &[u8], seed: &Seed) -> Signed {
    let key = graviola::signing::eddsa::Ed25519SigningKey::from_bytes(seed).or(Err(Status::BadArgument))?;
    Ok((key.sign(message), key.public_key().as_bytes()))
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
use sign_portably as sign_in_assembly;

/// `Mismatch` if the key's second half is not the seed's public key. NaCl trusts that half, and two of its signatures
/// with different halves give the key away. So would a message that changed between the two times that it is read.
pub fn sign(message: &[u8], secret: &SecretKey) -> Outcome<Signature> {
    let (seed, claimed) = secret.split_first_chunk().ok_or(Status::BadArgument)?;
    let run = if crate::x25519::accelerated() { sign_in_assembly } else { sign_portably };
    let (signature, public) = crate::leaving_no_copies(|| run(message, seed))?;
    if public == claimed { Ok(signature) } else { Err(Status::Mismatch) }
}

/// Follows libsodium, which refuses keys of low order and signatures that are not in their one canonical form.
pub fn verify(signature: &Signature, message: &[u8], public: &PublicKey) -> Outcome {
    nacl::crypto_sign_verify_detached(signature, message, public).or(Err(Status::Mismatch))
}

#[test]
fn the_fallback_agrees_with_the_chosen_code() {
    for length in [0, 1, 111, 112, 200] {
        let (seed, message, mut secret) = ([length; 32], vec![7; length.into()], [0; 64]);
        secret_key(&mut secret, &seed);
        let (signature, public) = sign_portably(&message, &seed).unwrap();
        assert_eq!(sign(&message, &secret), Ok(signature));
        assert_eq!(verify(&signature, &message, &public), Ok(()));
    }
}
