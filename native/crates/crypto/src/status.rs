/// What every call across the boundary returns. src/crypto/backend.ts has the same numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Status {
    Ok = 0,
    /// A forgery, a wrong password, unequal bytes, or a signing key whose halves do not match.
    Mismatch = 1,
    BadArgument = 2,
    /// The buffers overlap, or another thread can write to one. Nothing was done: try again with private copies.
    NeedsCopy = 3,
    WeakKey = 4,
    QueueFull = 5,
    TimedOut = 6,
    /// The hash has passed its budget, and goes on.
    Overdue = 7,
    /// The system refused a thread or random bytes.
    Unavailable = 8,
    Panicked = 9,
}

pub type Outcome<T = ()> = Result<T, Status>;

impl From<Outcome> for Status {
    fn from(outcome: Outcome) -> Self {
        outcome.err().unwrap_or(Status::Ok)
    }
}

/// Runs `work`, and turns a panic into a status.
#[inline]
pub fn guarded<T>(work: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or(Err(Status::Panicked))
}

#[test]
fn a_panic_becomes_a_status() {
    assert_eq!(guarded::<()>(|| panic!("on purpose")), Err(Status::Panicked));
}
