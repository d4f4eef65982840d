//! A password with its settings, and bcrypt's text format: `$2b$`, two digits of cost, `$`, the salt, the digest.

use crate::status::{Outcome, Status};
use base64ct::{Base64Bcrypt, Encoding};
use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

pub const HASH_BYTES: usize = 60;
pub const MAX_PASSWORD_BYTES: usize = 72;
const SALT_AT: usize = 7;
const DIGEST_AT: usize = 29;

pub type HashText = [u8; HASH_BYTES];

pub struct Request {
    /// On the heap, so that moving a request leaves no copy behind.
    pub password: Zeroizing<Vec<u8>>,
    pub salt: [u8; 16],
    pub cost: u8,
    setting: HashText,
    verifying: bool,
}

impl Request {
    /// `setting` is a 29-byte salt to hash with, or a 60-byte hash to verify against.
    pub fn new(password: &[u8], setting: &[u8]) -> Outcome<Self> {
        let &[b'$', b'2', b'a' | b'b' | b'y', b'$', tens @ b'0'..=b'9', ones @ b'0'..=b'9', b'$', ..] = setting else {
            return Err(Status::BadArgument);
        };
        let cost = (tens - b'0') * 10 + (ones - b'0');
        if !(4..=31).contains(&cost)
            || ![DIGEST_AT, HASH_BYTES].contains(&setting.len())
            || password.len() > MAX_PASSWORD_BYTES
        {
            return Err(Status::BadArgument);
        }
        // The salt's last character has four spare bits, which other libraries ignore. Padding lets the decoder do so.
        let (mut padded, mut decoded) = ([b'.'; 24], [0; 18]);
        padded[..22].copy_from_slice(&setting[SALT_AT..DIGEST_AT]);
        Base64Bcrypt::decode(padded, &mut decoded).or(Err(Status::BadArgument))?;
        let [salt @ .., _, _] = decoded;

        let mut text = [0; HASH_BYTES];
        text[..setting.len()].copy_from_slice(setting);
        let password = Zeroizing::new(password.to_vec());
        Ok(Self { password, salt, cost, setting: text, verifying: setting.len() == HASH_BYTES })
    }

    /// The hash, or `Mismatch` if it is not the one to verify against.
    pub fn conclude(&self, digest: &[u8; 24]) -> Outcome<HashText> {
        let mut text = Zeroizing::new(self.setting);
        Base64Bcrypt::encode(&self.salt, &mut text[SALT_AT..DIGEST_AT]).or(Err(Status::BadArgument))?;
        Base64Bcrypt::encode(&digest[..23], &mut text[DIGEST_AT..]).or(Err(Status::BadArgument))?;
        if self.verifying && !bool::from(text.ct_eq(&self.setting)) { Err(Status::Mismatch) } else { Ok(*text) }
    }
}

#[test]
fn malformed_settings_are_refused() {
    let salt = "abcdefghijklmnopqrstuu";
    assert!(Request::new(b"", format!("$2y$31${salt}").as_bytes()).is_ok());
    assert!(Request::new(&[0; 73], format!("$2b$04${salt}").as_bytes()).is_err());
    for prefix in ["", "$2b$04", "$2x$04$", "$2b$03$", "$2b$32$", "$2b$4$a", "$2b$04$a"] {
        assert!(Request::new(b"", format!("{prefix}{salt}").as_bytes()).is_err(), "{prefix}");
    }
    assert!(Request::new(b"", b"$2b$04$abcdefghijklmnopqrstu!").is_err());
}
