//! X25519, by graviola's assembly where the CPU can run it and by dryoc elsewhere.

use crate::status::{Outcome, Status};
use dryoc::classic::crypto_core::crypto_core_hsalsa20;
use zeroize::Zeroizing;

pub type Key = [u8; 32];

/// graviola panics on a CPU that lacks any of these.
pub fn accelerated() -> bool {
    cfg_select! {
        target_arch = "x86_64" => {
            use std::arch::is_x86_feature_detected as has;
            has!("adx") && has!("aes") && has!("avx") && has!("avx2") && has!("bmi1") && has!("bmi2") && has!("pclmulqdq")
        }
        target_arch = "aarch64" => {
            use std::arch::is_aarch64_feature_detected as has;
            has!("neon") && has!("aes") && has!("pmull") && has!("sha2")
        }
        _ => { false }
    }
}

mod portable {
    use super::{Key, Outcome, Status};
    use dryoc::classic::crypto_core::{crypto_scalarmult, crypto_scalarmult_base};

    #[inline(never)]
    pub fn public_key(out: &mut Key, secret: &Key) {
        crypto_scalarmult_base(out, secret);
    }

    #[inline(never)]
    pub fn multiply(out: &mut Key, secret: &Key, point: &Key) -> Outcome {
        crypto_scalarmult(out, secret, point).or(Err(Status::WeakKey))
    }
}

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod assembly {
    use super::{Key, Outcome, Status};
    use graviola::key_agreement::x25519::{PublicKey, StaticPrivateKey};

    #[inline(never)]
    pub fn public_key(out: &mut Key, secret: &Key) {
        *out = StaticPrivateKey::from_array(secret).public_key().as_bytes();
    }

    #[inline(never)]
    pub fn multiply(out: &mut Key, secret: &Key, point: &Key) -> Outcome {
        let product = StaticPrivateKey::from_array(secret).diffie_hellman(&PublicKey::from_array(point));
        *out = product.or(Err(Status::WeakKey))?.0;
        Ok(())
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
use portable as assembly;

pub fn public_key(out: &mut Key, secret: &Key) {
    if accelerated() {
        assembly::public_key(out, secret)
    } else {
        portable::public_key(out, secret)
    }
    crate::wipe_stack();
}

/// Refuses a point of low order, whose product is zero whatever the secret.
pub fn multiply(out: &mut Key, secret: &Key, point: &Key) -> Outcome {
    let run = if accelerated() { assembly::multiply } else { portable::multiply };
    let outcome = run(out, secret, point);
    crate::wipe_stack();
    outcome
}

/// The secretbox key of a box: NaCl's `beforenm`.
pub fn shared_key(out: &mut Key, secret: &Key, point: &Key) -> Outcome {
    let mut product = Zeroizing::new([0; 32]);
    multiply(&mut product, secret, point)?;
    crypto_core_hsalsa20(out, &[0; 16], &product, None);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fallback_agrees_with_the_chosen_code() {
        let (mut secret, mut point) = ([0xa5; 32], [0xff; 32]);
        for _ in 0..50 {
            let (mut chosen, mut fallback) = ([0; 32], [0; 32]);
            public_key(&mut chosen, &secret);
            portable::public_key(&mut fallback, &secret);
            assert_eq!(chosen, fallback);
            multiply(&mut chosen, &secret, &point).unwrap();
            portable::multiply(&mut fallback, &secret, &point).unwrap();
            assert_eq!(chosen, fallback);
            (secret, point) = (chosen, secret);
        }
        assert_eq!(multiply(&mut [0; 32], &secret, &[0; 32]), Err(Status::WeakKey));
        assert_eq!(portable::multiply(&mut [0; 32], &secret, &[0; 32]), Err(Status::WeakKey));
    }
}
