//! Each signal carries its command, so the handler needs no thread-local storage, lock or allocation.

#[path = "registers.rs"]
mod registers;

use super::terms::{Blocked, Escape};
use crate::monitor::{MS, now};
use crate::spare::{list_ids, read_text};
use libc::{c_int, c_void};
use registers::{PendingCall, Registers};
use std::ffi::CStr;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{
    AtomicBool, AtomicI32, AtomicI64, AtomicPtr, AtomicU8, AtomicU64, AtomicUsize, Ordering::SeqCst,
};
use std::{mem, ptr};

/// Ordinary signals, which unlike real-time ones do not pile up on a thread that cannot take them.
const SIGNALS: [c_int; 2] = [libc::SIGURG, libc::SIGSTKFLT];

const FAIL_FILE_CALL: usize = 1;
const END_NETWORK_WAIT: usize = 2;
const ANSWER_QUESTION: usize = 3;
// Any other command is the address of an `Escape`.

#[cfg(target_arch = "x86_64")]
const PLAIN_OPEN: i64 = libc::SYS_open;
#[cfg(not(target_arch = "x86_64"))]
const PLAIN_OPEN: i64 = libc::SYS_openat;

fn is_open(number: i64) -> bool {
    number == libc::SYS_openat || number == PLAIN_OPEN
}

fn is_file_call(number: i64) -> bool {
    use libc::{SYS_pread64, SYS_preadv, SYS_pwrite64, SYS_pwritev, SYS_read, SYS_readv, SYS_write, SYS_writev};
    is_open(number)
        || [SYS_read, SYS_write, SYS_readv, SYS_writev, SYS_pread64, SYS_pwrite64, SYS_preadv, SYS_pwritev]
            .contains(&number)
}

/// A question to one thread. `ADDRESSEE` is its id, then `CLAIMED` while it answers, then 0.
static ADDRESSEE: AtomicI32 = AtomicI32::new(0);
const CLAIMED: i32 = -1;
/// The question is kept here, not in the signal, because a late signal for an earlier one may stand in for it.
static WANTS_FAILURE: AtomicBool = AtomicBool::new(false);
static ANSWER: AtomicBool = AtomicBool::new(false);
static NUMBER: AtomicI64 = AtomicI64::new(0);
static FIRST_ARGUMENT: AtomicUsize = AtomicUsize::new(0);
static PATH: [AtomicU8; 4096] = [const { AtomicU8::new(0) }; 4096];
static CONDITION: AtomicPtr<AtomicU64> = AtomicPtr::new(ptr::null_mut());
static EXPECTED: AtomicU64 = AtomicU64::new(0);

/// # Safety
/// `call` is pending on this thread.
unsafe fn path_of(call: &PendingCall) -> &[u8] {
    let address = call.arguments[usize::from(call.number == libc::SYS_openat)];
    if !is_open(call.number) || address == 0 {
        return &[0];
    }
    // SAFETY: this is the path that the interrupted code is passing to `open`, so it ends in NUL, and that code
    // cannot free it before the handler returns.
    unsafe { CStr::from_ptr(address as *const _) }.to_bytes_with_nul()
}

/// Describes the pending file call, or fails it if it is the one last described.
fn answer(registers: &mut Registers) -> bool {
    let Some(call) = registers.pending_call(is_file_call) else { return false };
    // SAFETY: the call was read from this thread's registers.
    let path = PATH.iter().zip(unsafe { path_of(&call) });
    if !WANTS_FAILURE.load(SeqCst) {
        NUMBER.store(call.number, SeqCst);
        FIRST_ARGUMENT.store(call.arguments[0], SeqCst);
        path.for_each(|(slot, byte)| slot.store(*byte, SeqCst));
        return true;
    }
    let same = NUMBER.load(SeqCst) == call.number
        && FIRST_ARGUMENT.load(SeqCst) == call.arguments[0]
        && path.into_iter().all(|(slot, byte)| slot.load(SeqCst) == *byte)
        // SAFETY: `fail_if` borrows the condition until this thread has answered.
        && unsafe { CONDITION.load(SeqCst).as_ref() }.is_none_or(|value| value.load(SeqCst) == EXPECTED.load(SeqCst));
    if same {
        registers.fail_pending_call();
    }
    same
}

unsafe extern "C" fn handle(_: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes valid pointers, and only `send` queues these signals from inside this process.
    unsafe {
        if (*info).si_code != libc::SI_QUEUE || (*info).si_pid() != libc::getpid() {
            return;
        }
        let mut registers = Registers(&mut (*context.cast::<libc::ucontext_t>()).uc_mcontext);
        match (*info).si_value().sival_ptr as usize {
            FAIL_FILE_CALL | END_NETWORK_WAIT if registers.pending_call(is_file_call).is_some() => {
                registers.fail_pending_call()
            }
            0 | FAIL_FILE_CALL => {}
            END_NETWORK_WAIT => registers.expire_interrupted_wait(),
            ANSWER_QUESTION => {
                if ADDRESSEE.compare_exchange(Thread::current().0, CLAIMED, SeqCst, SeqCst).is_ok() {
                    ANSWER.store(answer(&mut registers), SeqCst);
                    ADDRESSEE.store(0, SeqCst);
                }
            }
            address => {
                let escape = &*(address as *const Escape);
                if escape.code.contains(&registers.pc()) {
                    (escape.leave)(escape.argument);
                }
            }
        }
    }
}

/// A signal whose handler is ours. The program may take one over at any time, so this looks afresh.
fn signal() -> Option<c_int> {
    let ours = handle as *const () as usize;
    // SAFETY: zeroed is a valid `sigaction`, and the handler is async-signal-safe.
    SIGNALS.into_iter().find(|&signal| unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        if action.sa_sigaction != libc::SIG_DFL {
            return action.sa_sigaction == ours;
        }
        action.sa_sigaction = ours;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
        libc::sigaction(signal, &action, ptr::null_mut()) == 0
    })
}

/// False once the program has taken both signals for itself.
pub fn can_signal() -> bool {
    signal().is_some()
}

pub fn available() -> bool {
    Thread::current().send(0)
}

/// The kernel's `siginfo_t` for a queued signal, on 64-bit machines.
#[repr(C)]
struct QueuedSignal {
    header: [c_int; 4],
    process: libc::pid_t,
    user: libc::uid_t,
    value: usize,
    rest: [u8; 96],
}

#[derive(Clone, Copy, PartialEq)]
pub struct Thread(i32);

impl Thread {
    pub fn current() -> Self {
        // SAFETY: it takes no arguments and cannot fail.
        Self(unsafe { libc::syscall(libc::SYS_gettid) } as i32)
    }

    pub fn is_main(self) -> bool {
        self.0 as u32 == std::process::id()
    }

    /// Keeps signals that are still on their way from reaching this thread.
    pub fn ignore_rescue() {
        // SAFETY: the set is initialised before use.
        unsafe {
            let mut set = mem::zeroed();
            libc::sigemptyset(&mut set);
            SIGNALS.into_iter().for_each(|signal| _ = libc::sigaddset(&mut set, signal));
            libc::pthread_sigmask(libc::SIG_BLOCK, &set, ptr::null_mut());
        }
    }

    fn send(self, value: usize) -> bool {
        let Some(signal) = signal() else { return false };
        let process = std::process::id() as libc::pid_t;
        let info = QueuedSignal { header: [signal, 0, libc::SI_QUEUE, 0], process, user: 0, value, rest: [0; 96] };
        // SAFETY: `info` has the kernel's layout.
        unsafe { libc::syscall(libc::SYS_rt_tgsigqueueinfo, process, self.0, signal, &info) == 0 }
    }

    /// Only for a pool thread whose task is cancelled.
    pub fn fail_file_call(self) {
        self.send(FAIL_FILE_CALL);
    }

    /// Hurries a resolver through its retries. Only for a pool thread whose task is cancelled.
    pub fn end_network_wait(self) {
        self.send(END_NETWORK_WAIT);
    }

    /// `escape` must live until the thread has called `ignore_rescue`.
    pub fn escape(self, escape: &Escape) {
        self.send(ptr::from_ref(escape) as usize);
    }

    fn ask(self, wants_failure: bool) -> bool {
        WANTS_FAILURE.store(wants_failure, SeqCst);
        ADDRESSEE.store(self.0, SeqCst);
        let give_up = if self.send(ANSWER_QUESTION) { now() + 20 * MS } else { 0 };
        while ADDRESSEE.load(SeqCst) != 0 {
            if now() >= give_up && ADDRESSEE.compare_exchange(self.0, 0, SeqCst, SeqCst).is_ok() {
                return false;
            }
            std::thread::sleep(std::time::Duration::from_micros(30));
        }
        ANSWER.load(SeqCst)
    }

    /// Fails the file call that any thread is blocked in, if `judge` agrees, the thread is still in the same
    /// call, and `condition` still has the given value.
    pub fn fail_if(self, condition: Option<(&AtomicU64, u64)>, judge: impl FnOnce(&Blocked) -> bool) -> bool {
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let _turn = ONE_AT_A_TIME.lock().unwrap();
        CONDITION.store(condition.map_or(ptr::null_mut(), |(value, _)| ptr::from_ref(value).cast_mut()), SeqCst);
        EXPECTED.store(condition.map_or(0, |(_, expected)| expected), SeqCst);
        if !self.ask(false) {
            return false;
        }
        let blocked = if is_open(NUMBER.load(SeqCst)) {
            let path: Vec<u8> = PATH.iter().map(|byte| byte.load(SeqCst)).take_while(|byte| *byte != 0).collect();
            Blocked::Open(std::ffi::CString::new(path).unwrap_or_default())
        } else {
            Blocked::Transfer(FIRST_ARGUMENT.load(SeqCst) as i32)
        };
        judge(&blocked) && self.ask(true)
    }
}

/// None where /proc is hidden. A process that changed its user may not read `syscall`; then every thread is asked.
pub fn threads_that_may_be_opening() -> Option<Vec<Thread>> {
    let threads = list_ids("/proc/self/task").ok()?.into_iter().filter_map(|id| {
        let name = read_text(format!("/proc/self/task/{id}/comm")).ok()?;
        // Under an emulator the number is the real CPU's: openat is 56 on arm64 and 257 on x64.
        let may_open = |number: i64| is_open(number) || number == 56 || number == 257;
        let opening = |call: String| call.split(' ').next().and_then(|text| text.parse().ok()).is_some_and(may_open);
        let suspect =
            !name.starts_with("stanchion-") && read_text(format!("/proc/self/task/{id}/syscall")).map_or(true, opening);
        suspect.then_some(Thread(id))
    });
    Some(threads.collect())
}

/// The executable segment that holds `address`, or an empty range.
pub fn code_around(address: usize) -> Range<usize> {
    unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, found: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid description, and `found` is the range below.
        let (object, found) = unsafe { (&*object, &mut *found.cast::<Range<usize>>()) };
        // SAFETY: the loader gives the address and the number of the object's headers, and holds its lock meanwhile.
        for header in unsafe { std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into()) } {
            let start = object.dlpi_addr.wrapping_add(header.p_vaddr) as usize;
            let segment = start..start + header.p_memsz as usize;
            if header.p_type == libc::PT_LOAD && header.p_flags & libc::PF_X != 0 && segment.contains(&found.start) {
                *found = segment;
                return 1;
            }
        }
        0
    }
    let mut found = address..address;
    // SAFETY: `visit` treats its last argument as this range.
    unsafe { libc::dl_iterate_phdr(Some(visit), ptr::from_mut(&mut found).cast()) };
    found
}
