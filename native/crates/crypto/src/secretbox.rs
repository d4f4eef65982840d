//! XSalsa20-Poly1305, laid out as NaCl does: the tag, then the ciphertext. dryoc picks SIMD code at run time.

use crate::status::{Outcome, Status};
use dryoc::classic::crypto_secretbox as nacl;
pub use nacl::{Key, Nonce};

pub const TAG_BYTES: usize = 16;

/// Writes the box to the start of `out`.
pub fn seal(out: &mut [u8], message: &[u8], nonce: &Nonce, key: &Key) -> Outcome {
    let out = out.get_mut(..message.len() + TAG_BYTES).ok_or(Status::BadArgument)?;
    nacl::crypto_secretbox_easy(out, message, nonce, key).or(Err(Status::BadArgument))
}

/// Writes the message to the start of `out`. A forgery leaves `out` as it was.
pub fn open(out: &mut [u8], sealed: &[u8], nonce: &Nonce, key: &Key) -> Outcome {
    let length = sealed.len().checked_sub(TAG_BYTES).ok_or(Status::Mismatch)?;
    let out = out.get_mut(..length).ok_or(Status::BadArgument)?;
    nacl::crypto_secretbox_open_easy(out, sealed, nonce, key).or(Err(Status::Mismatch))
}

/// Before, `work` is the message and 16 spare bytes. After, it is the box.
pub fn seal_in_place(work: &mut [u8], nonce: &Nonce, key: &Key) -> Outcome {
    nacl::crypto_secretbox_easy_inplace(work, nonce, key).or(Err(Status::BadArgument))
}

/// Before, `work` is the box. After success, it is the message and 16 spare bytes.
pub fn open_in_place(work: &mut [u8], nonce: &Nonce, key: &Key) -> Outcome {
    nacl::crypto_secretbox_open_easy_inplace(work, nonce, key).or(Err(Status::Mismatch))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_agrees_and_refuses_a_forgery() {
        let (nonce, key) = ([2; 24], [1; 32]);
        for length in [0, 1, 31, 32, 33, 511, 512, 513, 5000] {
            let message: Vec<u8> = (0..length).map(|index| index as u8).collect();
            let mut sealed = vec![0; length + TAG_BYTES];
            seal(&mut sealed, &message, &nonce, &key).unwrap();
            let mut work = [&message[..], &[0; TAG_BYTES]].concat();
            seal_in_place(&mut work, &nonce, &key).unwrap();
            assert_eq!(work, sealed);
            open_in_place(&mut work, &nonce, &key).unwrap();
            assert_eq!(work[..length], message);

            let mut opened = vec![7; length];
            sealed[length] ^= 1;
            assert_eq!(open(&mut opened, &sealed, &nonce, &key), Err(Status::Mismatch));
            assert_eq!(opened, vec![7; length]);
        }
    }
}
