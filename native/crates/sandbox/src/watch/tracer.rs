//! Follows a tree of processes with ptrace, and changes nothing that they do.
use super::calls::{self, Call};
use super::judge::Need;
use libc::{SIGSTOP, SIGTRAP, SIGTSTP, SIGTTIN, SIGTTOU};
use std::collections::HashMap;
use std::io;

// glibc and musl give these different types, and so the call is made without either.
const CONTINUE: usize = 7;
const CONTINUE_TO_RESULT: usize = 24;
const SEIZE: usize = 0x4206;
const LISTEN: usize = 0x4208;
const DESCRIBE_CALL: usize = 0x420e;
const EVENT_STOP: i32 = 128;

fn ptrace(request: usize, thread: i32, address: usize, data: usize) -> io::Result<()> {
    // SAFETY: only DESCRIBE_CALL writes to this process, and it is given a buffer with its size.
    let answer = unsafe { libc::syscall(libc::SYS_ptrace, request, libc::c_long::from(thread), address, data) };
    if answer < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// At a call's start, its number and six arguments. At its end, its result comes first.
fn describe_call(thread: i32) -> Option<[u64; 7]> {
    // In the kernel's ptrace_syscall_info, three words about the thread come before these.
    let mut words = [0u64; 10];
    ptrace(DESCRIBE_CALL, thread, size_of_val(&words), words.as_mut_ptr() as usize).ok()?;
    words[3..].try_into().ok()
}

pub fn attach(process: i32) -> io::Result<()> {
    let offspring = libc::PTRACE_O_TRACEFORK | libc::PTRACE_O_TRACEVFORK | libc::PTRACE_O_TRACECLONE;
    // With no tracer every watched call fails. A program that cannot save anything is better ended than left running.
    let options = offspring | libc::PTRACE_O_TRACESECCOMP | libc::PTRACE_O_TRACESYSGOOD | libc::PTRACE_O_EXITKILL;
    ptrace(SEIZE, process, 0, options as usize)
}

/// Tells `hear` what each call needed, before the thread that made it goes on.
pub fn follow(mut hear: impl FnMut(i32, Need)) {
    // Every traced thread, with the call that it is in.
    let mut threads: HashMap<i32, Option<Call>> = HashMap::new();
    loop {
        let mut status = 0;
        // SAFETY: the pointer is to a local.
        let thread = unsafe { libc::waitpid(-1, &raw mut status, libc::__WALL) };
        if thread < 0 && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted {
            continue;
        } else if thread < 0 {
            return;
        } else if !libc::WIFSTOPPED(status) {
            threads.remove(&thread);
            continue;
        }
        let pending = threads.insert(thread, None).flatten();
        let (request, signal) = match (status >> 16, libc::WSTOPSIG(status)) {
            (libc::PTRACE_EVENT_SECCOMP, _) => {
                let is_traced = |process| threads.contains_key(&process);
                match describe_call(thread).and_then(|words| calls::read(thread, words, is_traced)) {
                    Some(Call::Sure(need)) => {
                        hear(thread, need);
                        (CONTINUE, 0)
                    }
                    None => (CONTINUE, 0),
                    call => {
                        threads.insert(thread, call);
                        (CONTINUE_TO_RESULT, 0)
                    }
                }
            }
            (0, signal) if signal == SIGTRAP | 0x80 => {
                if let (Some(call), Some([result, ..])) = (pending, describe_call(thread)) {
                    call.needs(thread, result as i64).into_iter().for_each(|need| hear(thread, need));
                }
                (CONTINUE, 0)
            }
            (0, signal) => (CONTINUE, signal),
            // A process that was stopped, as by Ctrl-Z, stays so until it gets SIGCONT.
            (EVENT_STOP, SIGSTOP | SIGTSTP | SIGTTIN | SIGTTOU) => (LISTEN, 0),
            _ => (CONTINUE, 0),
        };
        // This fails only if the thread has just been killed.
        let _ = ptrace(request, thread, 0, signal as usize);
    }
}
