//! Carries out a plan: restricts this process or has it watched, and then becomes the program.
use crate::plan::Plan;
use crate::{filter, ruleset, watch};
use landlock::{ABI, RulesetStatus};
use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::ptr::null;

/// The kernel's version of Landlock, or 0 if it has none.
pub fn version() -> u8 {
    const ASK_VERSION: u32 = 1;
    // SAFETY: with this flag the call takes a null pointer and a size of 0, and creates nothing.
    let answer = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, null::<u8>(), 0usize, ASK_VERSION) };
    answer.clamp(0, u8::MAX.into()) as u8
}

/// Prints, for `stanchion doctor`, the error numbers of calls that JavaScript cannot make. 0 stands for none.
pub fn probe() {
    let error = |answer: i64| if answer < 0 { io::Error::last_os_error().raw_os_error().unwrap_or(0) } else { 0 };
    // SAFETY: the only pointers are a constant string and null, which the kernel checks. The process ends next.
    unsafe {
        let mptcp = error(libc::socket(libc::AF_INET, libc::SOCK_STREAM, libc::IPPROTO_MPTCP).into());
        let io_uring = error(libc::syscall(libc::SYS_io_uring_setup, 1, null::<u8>()));
        let zero = libc::open(c"/dev/zero".as_ptr(), libc::O_RDONLY);
        let device = error(libc::ioctl(zero, libc::TIOCGWINSZ, null::<u8>()).into());
        println!(r#"{{"mptcp":{mptcp},"ioUring":{io_uring},"device":{device}}}"#);
    }
}

fn restrict(plan: &Plan) -> Result<(), String> {
    let abi = ABI::from(i32::from(version().min(plan.abi.unwrap_or(u8::MAX))));
    let refused = |error: &dyn std::fmt::Display| format!("The kernel refused the sandbox: {error}.");
    for layer in &plan.layers {
        if abi == ABI::Unsupported
            || ruleset::restrict(layer, abi).map_err(|error| refused(&error))? == RulesetStatus::NotEnforced
        {
            return Err("This kernel has no Landlock.".into());
        }
        filter::restrict(layer, abi).map_err(|error| refused(&error))?;
    }
    Ok(())
}

/// Returns only if the program could not be started under every layer, with the reason.
pub fn launch(plan: &Plan) -> String {
    if let Some(file) = &plan.watch {
        if let Err(error) = watch::start(plan, file) {
            let _ = std::fs::remove_file(file);
            eprintln!(
                "stanchion: warning: What addons and other programs do cannot be watched: {error}. \
                 Allow ptrace, and run without a debugger. [STANCHION_SANDBOX_UNWATCHED]"
            );
        }
    } else if let Err(problem) = restrict(plan) {
        return format!("{problem} Leave out --sandbox.");
    }
    let error = Command::new(&plan.program).args(&plan.args).exec();
    format!("Cannot start {:?} in the sandbox: {error}. Use an official build of Node.", plan.program)
}
