//! Closes with seccomp the routes that this kernel's Landlock does not see.
//!
//! No rule is about a call that a busy server makes often. From Linux 5.11 those calls do not even run the filters.
use crate::plan::{Access, Layer};
use landlock::ABI;
use libc::{AF_INET, AF_INET6, AF_NETLINK, AF_UNIX, SYS_socket, SYS_socketpair, c_int, c_long};
use seccompiler::{BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter};
use seccompiler::{SeccompRule, TargetArch};
use std::collections::BTreeMap;
use std::error::Error;
use std::io;

/// An argument's position, and how its low 32 bits are compared with a value.
#[derive(Clone)]
pub struct Test(u8, SeccompCmpOp, c_int);

/// A system call, and tests that must all pass. With none, every such call matches.
pub type Case = (c_long, Vec<Test>);

fn is(argument: u8, value: c_int) -> Test {
    Test(argument, SeccompCmpOp::Eq, value)
}

fn is_none_of(argument: u8, values: &[c_int]) -> Vec<Test> {
    values.iter().map(|value| Test(argument, SeccompCmpOp::Ne, *value)).collect()
}

fn has_bits(argument: u8, mask: c_int, value: c_int) -> Test {
    Test(argument, SeccompCmpOp::MaskedEq(mask as u64), value)
}

/// The higher bits of a socket's type are flags.
fn has_type(kind: c_int) -> Test {
    has_bits(1, 0xf, kind)
}

/// Where the kernel has the x32 ABI, any x64 program can make each call under a second number.
fn numbers_of(call: c_long) -> Vec<c_long> {
    const X32: c_long = 0x4000_0000;
    if !cfg!(target_arch = "x86_64") {
        return vec![call];
    }
    let second = match call {
        libc::SYS_ioctl => 514,
        libc::SYS_sendmsg => 518,
        libc::SYS_sendmmsg => 538,
        _ => call,
    };
    vec![call, second | X32]
}

/// Has the kernel take `action` for every call that matches one of `cases`, in this process and all that it starts.
pub fn install(cases: &[Case], action: SeccompAction) -> Result<(), Box<dyn Error>> {
    let mut rules: BTreeMap<i64, Vec<SeccompRule>> = BTreeMap::new();
    for (call, tests) in cases {
        let condition = |Test(argument, comparison, value): Test| {
            SeccompCondition::new(argument, SeccompCmpArgLen::Dword, comparison, value as u64)
        };
        let conditions = tests.iter().cloned().map(condition).collect::<Result<Vec<_>, _>>()?;
        let rule = if conditions.is_empty() { None } else { Some(SeccompRule::new(conditions)?) };
        for number in numbers_of(*call) {
            rules.entry(number).or_default().extend(rule.clone());
        }
    }
    let architecture = TargetArch::try_from(std::env::consts::ARCH)?;
    let mut program = BpfProgram::try_from(SeccompFilter::new(rules, SeccompAction::Allow, action, architecture)?)?;
    let program = libc::sock_fprog { len: program.len().try_into()?, filter: program.as_mut_ptr().cast() };
    // The crate cannot pass this flag. Without it, kernels before 5.16 slow the process with Spectre mitigations.
    let flags = libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    // SAFETY: `program` points at instructions in the kernel's layout, which outlive the call.
    let failed = unsafe {
        libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1usize, 0usize, 0usize, 0usize) != 0
            || libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program) != 0
    };
    if failed { Err(io::Error::last_os_error().into()) } else { Ok(()) }
}

/// Landlock has rules for TCP, UDP and Unix sockets only. Netlink's routing family lists the network interfaces.
fn other_protocols() -> Vec<Case> {
    let mut cases = vec![
        (SYS_socket, is_none_of(0, &[AF_UNIX, AF_INET, AF_INET6, AF_NETLINK])),
        (SYS_socket, [vec![is(0, AF_NETLINK)], is_none_of(2, &[libc::NETLINK_ROUTE])].concat()),
        (SYS_socketpair, is_none_of(0, &[AF_UNIX])),
    ];
    for family in [AF_INET, AF_INET6] {
        let protocols = is_none_of(2, &[0, libc::IPPROTO_TCP, libc::IPPROTO_UDP]);
        cases.push((SYS_socket, [vec![is(0, family)], protocols].concat()));
        // A stream's type is 1 and a datagram's is 2. Every other has both of those bits, or a higher one.
        for bits in [3, 4, 8] {
            cases.push((SYS_socket, vec![is(0, family), has_bits(1, bits, bits)]));
        }
    }
    cases
}

/// Before version 3, Landlock lets a file be truncated by any call that does not open it for writing.
fn truncations() -> Vec<Case> {
    let opens = [
        #[cfg(target_arch = "x86_64")]
        (libc::SYS_open, 1),
        (libc::SYS_openat, 2),
        (libc::SYS_open_by_handle_at, 2),
    ];
    let mut cases = vec![(libc::SYS_truncate, vec![])];
    for (call, flags) in opens {
        // Mode 3 opens a file for neither reading nor writing.
        for mode in [libc::O_RDONLY, 3] {
            cases.push((call, vec![has_bits(flags, libc::O_TRUNC | 3, libc::O_TRUNC | mode)]));
        }
    }
    cases
}

pub fn restrict(layer: &Layer, abi: ABI) -> Result<(), Box<dyn Error>> {
    // What io_uring does passes no filter. A program that is told the kernel lacks it makes ordinary calls.
    let io_uring = [libc::SYS_io_uring_setup, libc::SYS_io_uring_enter, libc::SYS_io_uring_register];
    let mut absent = Vec::from(io_uring.map(|call| (call, vec![])));
    // These type into the terminal, where the shell that started the program would read it.
    let typing = [libc::TIOCSTI, libc::TIOCLINUX];
    let mut denied = Vec::from(typing.map(|request| (libc::SYS_ioctl, vec![is(1, request as c_int)])));

    if abi < ABI::V3 {
        denied.extend(truncations());
        // Its flags lie in memory, which a filter cannot read.
        absent.push((libc::SYS_openat2, vec![]));
    }
    if layer.connect.is_empty() && layer.bind.is_empty() {
        denied.extend([AF_INET, AF_INET6].map(|family| (SYS_socket, vec![is(0, family)])));
    }
    if abi < ABI::V9 && !layer.paths.iter().any(|(access, _)| *access == Access::Socket) {
        denied.push((SYS_socket, vec![is(0, AF_UNIX)]));
        // A pair of streams, such as a child's stdio, stays a pair. One of datagrams can send to any address.
        denied.extend([libc::SOCK_DGRAM, libc::SOCK_RAW].map(|kind| (SYS_socketpair, vec![has_type(kind)])));
    }
    let other_protocols = if layer.any_socket { Vec::new() } else { other_protocols() };
    // Fast Open connects as it sends, which Landlock sees only from Linux 7.2.
    let sends = [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)];
    let fast_open = sends.map(|(call, flags)| (call, vec![has_bits(flags, libc::MSG_FASTOPEN, libc::MSG_FASTOPEN)]));

    // Each error is the one after which programs fall back, as from MPTCP to TCP.
    let refusals: [(&[Case], c_int); 4] = [
        (&absent, libc::ENOSYS),
        (&other_protocols, libc::EPROTONOSUPPORT),
        (if layer.connect.any { &[] } else { &fast_open }, libc::EOPNOTSUPP),
        (&denied, libc::EACCES),
    ];
    for (cases, error) in refusals.into_iter().filter(|(cases, _)| !cases.is_empty()) {
        install(cases, SeccompAction::Errno(error as u32))?;
    }
    Ok(())
}
