//! The system resolver, called as libuv calls it. Replies are lines of text, and errors are libuv's numbers.

use crate::pool::{Job, Outcome, Reply, Task};
use crate::rescue::Thread;
use libc::{c_char, c_int};
use std::ffi::{CStr, CString};
use std::{mem, ptr};

pub enum Lookup {
    Addresses { host: CString, family: c_int, flags: c_int },
    Service { address: CString, port: CString },
}

unsafe extern "C" {
    fn inet_ntop(family: c_int, address: *const libc::c_void, text: *mut c_char, size: u32) -> *const c_char;
}

fn libuv_error(status: c_int) -> i64 {
    const ADDRFAMILY: c_int = if cfg!(target_os = "linux") { -9 } else { 1 };
    match status {
        libc::EAI_SYSTEM => -i64::from(std::io::Error::last_os_error().raw_os_error().unwrap_or(0).max(1)),
        ADDRFAMILY => -3000,
        libc::EAI_AGAIN => -3001,
        libc::EAI_BADFLAGS => -3002,
        libc::EAI_FAMILY => -3005,
        libc::EAI_MEMORY => -3006,
        libc::EAI_NODATA => -3007,
        libc::EAI_NONAME => -3008,
        libc::EAI_OVERFLOW => -3009,
        libc::EAI_SERVICE => -3010,
        libc::EAI_SOCKTYPE => -3011,
        _ => -3004,
    }
}

/// Calls `visit` with each address that `getaddrinfo` finds.
fn resolve(
    host: &CStr,
    port: Option<&CStr>,
    (family, flags): (c_int, c_int),
    mut visit: impl FnMut(&libc::addrinfo) -> Result<(), i64>,
) -> Result<(), i64> {
    // SAFETY: zeroed hints are valid, and the list is freed once, after its last use.
    unsafe {
        let hints =
            libc::addrinfo { ai_family: family, ai_flags: flags, ai_socktype: libc::SOCK_STREAM, ..mem::zeroed() };
        let mut list = ptr::null_mut();
        match libc::getaddrinfo(host.as_ptr(), port.map_or(ptr::null(), CStr::as_ptr), &hints, &mut list) {
            0 => {}
            status => return Err(libuv_error(status)),
        }
        let result = std::iter::successors(list.as_ref(), |entry| entry.ai_next.as_ref()).try_for_each(&mut visit);
        libc::freeaddrinfo(list);
        result
    }
}

impl Lookup {
    fn lines(&self) -> Result<Vec<u8>, i64> {
        let mut lines = vec![];
        let (mut name, mut service) = ([0; 1025], [0; 32]);
        let mut add = |text: &[c_char]| {
            // SAFETY: both buffers begin as zeros, and the calls that fill them end the text with a NUL.
            lines.extend(unsafe { CStr::from_ptr(text.as_ptr()) }.to_bytes());
            lines.push(b'\n');
        };
        match self {
            Self::Addresses { host, family, flags } => resolve(host, None, (*family, *flags), |entry| {
                let offset = match entry.ai_family {
                    libc::AF_INET => mem::offset_of!(libc::sockaddr_in, sin_addr),
                    libc::AF_INET6 => mem::offset_of!(libc::sockaddr_in6, sin6_addr),
                    _ => return Ok(()),
                };
                // SAFETY: the family says which structure `ai_addr` points to.
                unsafe { inet_ntop(entry.ai_family, entry.ai_addr.byte_add(offset).cast(), name.as_mut_ptr(), 1025) };
                add(&name);
                Ok(())
            }),
            Self::Service { address, port } => resolve(address, Some(port), (0, libc::AI_NUMERICHOST), |entry| {
                let (host, kind) = (name.as_mut_ptr(), service.as_mut_ptr());
                // SAFETY: the sizes are those of the buffers.
                match unsafe {
                    libc::getnameinfo(entry.ai_addr, entry.ai_addrlen, host, 1025, kind, 32, libc::NI_NAMEREQD)
                } {
                    0 => [&name[..], &service[..]].into_iter().for_each(&mut add),
                    status => return Err(libuv_error(status)),
                }
                Ok(())
            }),
        }?;
        Ok(lines)
    }
}

impl Job for Lookup {
    fn run(&self, _: &Task) -> Outcome {
        Outcome::Done(
            self.lines().map_or_else(|result| Reply { result, bytes: vec![] }, |bytes| Reply { result: 0, bytes }),
        )
    }

    fn interrupt(&self, thread: Thread) {
        thread.end_network_wait();
    }
}
