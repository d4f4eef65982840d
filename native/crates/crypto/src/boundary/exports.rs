//! The C interface. Each buffer is a pointer and a length that meet the contract of `View::new` during the call.
//! Every length is checked here, whatever JavaScript checked before.

use super::view::View;
use crate::bcrypt::pool::{self, Ticket};
use crate::bcrypt::{self, Request};
use crate::secretbox::{self, Key, Nonce};
use crate::status::{Outcome, Status, guarded};
use crate::{ed25519, x25519};
use dryoc::classic::crypto_hash::crypto_hash_sha512;
use std::cell::RefCell;
use std::time::Duration;
use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

/// Defines `$name`, which takes views and never panics, and the C function `$symbol`, which calls it.
macro_rules! export {
    ($($(#[$doc:meta])* $symbol:ident = fn $name:ident($($view:ident: $length:ident),*; $($number:ident: $kind:ty),*) $body:block)*) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $name($($view: View,)* $($number: $kind),*) -> Outcome {
            guarded(|| $body)
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $symbol($($view: *mut u8, $length: usize,)* $($number: $kind),*) -> Status {
            // SAFETY: by this module's contract.
            $name($(unsafe { View::new($view, $length) },)* $($number),*).into()
        }
    )*};
}

type Transform = fn(&mut [u8], &[u8], &Nonce, &Key) -> Outcome;

#[inline(always)]
fn transform(run: Transform, out: View, input: View, nonce: View, key: View) -> Outcome {
    let (nonce, key) = (nonce.copy()?, key.copy()?);
    if out.overlaps(input) {
        return Err(Status::NeedsCopy);
    }
    // SAFETY: the two do not overlap, and the nonce and key are copies.
    unsafe { run(out.write(), input.read(), &nonce, &key) }
}

fn agree(run: fn(&mut Key, &Key, &Key) -> Outcome, out: View, secret: View, point: View) -> Outcome {
    let mut result = Zeroizing::new([0; 32]);
    run(&mut result, &*secret.copy()?, &*point.copy()?)?;
    // SAFETY: the inputs were copied.
    unsafe { out.set(&*result) }
}

/// `wanted` lets Node stop a hash on a thread that is being terminated.
pub fn hash_while(out: View, password: View, setting: View, stop_ms: f64, wanted: impl Fn() -> bool) -> Outcome {
    // SAFETY: the request holds copies, so the inputs are no longer in use when `out` is written.
    unsafe { out.set(&bcrypt::hash_now(Request::new(password.read(), setting.read())?, stop_ms, wanted)?) }
}

export! {
    stanchion_seal = fn seal(out: out_length, message: message_length, nonce: nonce_length, key: key_length;) {
        transform(secretbox::seal, out, message, nonce, key)
    }

    stanchion_open = fn open(out: out_length, sealed: sealed_length, nonce: nonce_length, key: key_length;) {
        transform(secretbox::open, out, sealed, nonce, key)
    }

    /// Seals or opens `work` in place. `keys` is the nonce, the secret key and, for a box, the peer's public key.
    stanchion_in_place = fn in_place(work: work_length, keys: keys_length; opening: u32) {
        if work.overlaps(keys) {
            return Err(Status::NeedsCopy);
        }
        // SAFETY: the two do not overlap.
        let (work, keys) = unsafe { (work.write(), keys.read()) };
        let (nonce, keys) = keys.split_first_chunk().ok_or(Status::BadArgument)?;
        let mut shared = Zeroizing::new([0; 32]);
        let key = match keys.as_chunks() {
            ([key], []) => key,
            ([secret, point], []) => x25519::shared_key(&mut shared, secret, point).map(|()| &*shared)?,
            _ => return Err(Status::BadArgument),
        };
        let run = if opening == 0 { secretbox::seal_in_place } else { secretbox::open_in_place };
        let outcome = run(work, nonce, key);
        crate::wipe_stack();
        outcome
    }

    stanchion_shared_key = fn shared_key(out: out_length, secret: secret_length, point: point_length;) {
        agree(x25519::shared_key, out, secret, point)
    }

    stanchion_multiply = fn multiply(out: out_length, secret: secret_length, point: point_length;) {
        agree(x25519::multiply, out, secret, point)
    }

    stanchion_public_key = fn public_key(out: out_length, secret: secret_length;) {
        let mut result = [0; 32];
        x25519::public_key(&mut result, &*secret.copy()?);
        // SAFETY: the input was copied.
        unsafe { out.set(&result) }
    }

    stanchion_signing_key = fn signing_key(out: out_length, seed: seed_length;) {
        let mut secret = Zeroizing::new([0; 64]);
        ed25519::secret_key(&mut secret, &*seed.copy()?);
        // SAFETY: the input was copied.
        unsafe { out.set(&*secret) }
    }

    stanchion_sign = fn sign(out: out_length, message: message_length, secret: secret_length;) {
        // SAFETY: the message is no longer in use when `out` is written.
        unsafe { out.set(&ed25519::sign(message.read(), &*secret.copy()?)?) }
    }

    stanchion_verify = fn verify(signature: signature_length, message: message_length, public: public_length;) {
        // SAFETY: nothing is written.
        ed25519::verify(&*signature.copy()?, unsafe { message.read() }, &*public.copy()?)
    }

    stanchion_sha512 = fn sha512(out: out_length, message: message_length;) {
        let mut digest = Zeroizing::new([0; 64]);
        // SAFETY: the message is no longer in use when `out` is written.
        unsafe {
            crate::leaving_no_copies(|| crypto_hash_sha512(&mut digest, message.read()));
            out.set(&*digest)
        }
    }

    /// `Ok` if X25519 runs in assembly on this CPU.
    stanchion_accelerated = fn accelerated(;) {
        x25519::accelerated().then_some(()).ok_or(Status::Unavailable)
    }

    stanchion_fill_random = fn fill_random(out: out_length;) {
        // SAFETY: this is the only view.
        getrandom::fill(unsafe { out.write() }).or(Err(Status::Unavailable))
    }

    stanchion_equal = fn equal(left: left_length, right: right_length;) {
        // SAFETY: nothing is written.
        bool::from(unsafe { left.read().ct_eq(right.read()) }).then_some(()).ok_or(Status::Mismatch)
    }

    stanchion_hash_now = fn hash_now(out: out_length, password: password_length, setting: setting_length; stop_ms: f64) {
        hash_while(out, password, setting, stop_ms, || true)
    }

    stanchion_submit = fn submit(
        password: password_length, setting: setting_length; mailbox: u32, job: u32, report_ms: f64, stop_ms: f64
    ) {
        // SAFETY: nothing is written.
        let request = unsafe { Request::new(password.read(), setting.read()) }?;
        pool::submit(request, Ticket { mailbox, job, report_ms, stop_ms })
    }

    stanchion_cancel = fn cancel(; mailbox: u32, job: u32) {
        pool::cancel(mailbox, job);
        Ok(())
    }

    /// `Unavailable` if the mailbox is empty.
    stanchion_take_notice = fn take_notice(out: out_length; mailbox: u32) {
        // SAFETY: this is the only view.
        unsafe { out.set(&pool::take_notice(mailbox).ok_or(Status::Unavailable)?.to_bytes()) }
    }

    /// Writes the three numbers of `pool::configure`, 32 bits each.
    stanchion_configure = fn configure(out: out_length; max_threads: u32, queue_limit: u32) {
        let numbers = pool::configure(max_threads as usize, queue_limit as usize).map(|it| (it as u32).to_le_bytes());
        // SAFETY: this is the only view.
        unsafe { out.set(numbers.as_flattened()) }
    }

    /// For Deno, which calls it on a spare thread. It returns now and then, since a worker cannot end during a call.
    stanchion_wait_for_mail = fn wait_for_mail(; mailbox: u32) {
        pool::wait_for_mail(mailbox, Duration::from_millis(250));
        Ok(())
    }
}

struct ClosedOnDrop(u32);

impl Drop for ClosedOnDrop {
    fn drop(&mut self) {
        pool::close_mailbox(self.0);
    }
}

/// For Deno, which has no clean-up hook: the mailbox closes when the calling thread ends. Returns 0 on failure.
#[unsafe(no_mangle)]
extern "C" fn stanchion_open_mailbox(limited: u32) -> u32 {
    thread_local!(static MAILBOXES: RefCell<Vec<ClosedOnDrop>> = const { RefCell::new(Vec::new()) });
    let open = || {
        let mailbox = pool::open_mailbox(Box::new(|| {}), limited != 0);
        MAILBOXES.with_borrow_mut(|mailboxes| mailboxes.push(ClosedOnDrop(mailbox)));
        Ok(mailbox)
    };
    guarded(open).unwrap_or(0)
}
