use crate::code_files;
use crate::plan::{Access, Layer, Plan};
use landlock::{
    ABI, Access as _, AccessFs, AccessNet, BitFlags, NetPort, PathBeneath, PathFd, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError, RulesetStatus,
};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

/// Later versions add device ioctls, which terminals need, and rights that no grant describes.
const RIGHTS: ABI = ABI::V3;

/// The kernel's version of Landlock, or 0 if it has none.
pub fn version() -> i64 {
    const ASK_VERSION: u32 = 1;
    // SAFETY: with this flag the call takes a null pointer and a size of 0, and creates nothing.
    let answer =
        unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, std::ptr::null::<u8>(), 0usize, ASK_VERSION) };
    answer.max(0)
}

fn rights(access: Access) -> BitFlags<AccessFs> {
    match access {
        Access::Read => AccessFs::ReadFile | AccessFs::ReadDir,
        Access::Write => AccessFs::from_write(RIGHTS) & !(AccessFs::MakeChar | AccessFs::MakeBlock),
        Access::List | Access::Code => AccessFs::ReadDir.into(),
        Access::Execute => AccessFs::Execute | AccessFs::ReadFile,
    }
}

/// A rule holds for one inode, and /proc makes a new one for any file that has dropped out of the kernel's cache.
fn keep_open(fd: &PathFd) {
    // SAFETY: the descriptor is open. Its copy has no owner and outlasts `exec`, which is the purpose.
    unsafe { libc::dup(fd.as_fd().as_raw_fd()) };
}

/// A path that cannot be opened gets no rule, and so stays denied.
fn allow(ruleset: RulesetCreated, path: &Path, access: Access) -> Result<RulesetCreated, RulesetError> {
    let rights = if path.is_dir() { rights(access) } else { rights(access) & AccessFs::from_file(RIGHTS) };
    match PathFd::new(path) {
        Ok(fd) if !rights.is_empty() => {
            if path.starts_with("/proc") {
                keep_open(&fd);
            }
            ruleset.add_rule(PathBeneath::new(fd, rights))
        }
        _ => Ok(ruleset),
    }
}

fn restrict(layer: &Layer) -> Result<RulesetStatus, RulesetError> {
    let limited = [(AccessNet::ConnectTcp, &layer.connect), (AccessNet::BindTcp, &layer.bind)];
    let limited = limited.iter().filter(|(_, ports)| !ports.any);

    let mut ruleset = Ruleset::default().handle_access(AccessFs::from_all(RIGHTS))?;
    for (access, _) in limited.clone() {
        ruleset = ruleset.handle_access(*access)?;
    }
    let mut ruleset = ruleset.create()?;
    for (access, ports) in limited {
        for port in &ports.listed {
            ruleset = ruleset.add_rule(NetPort::new(*port, *access))?;
        }
    }
    for (access, path) in &layer.paths {
        ruleset = allow(ruleset, path, *access)?;
        if *access == Access::Code {
            for file in code_files::find(path) {
                ruleset = allow(ruleset, &file, Access::Read)?;
            }
        }
    }
    Ok(ruleset.restrict_self()?.ruleset)
}

/// Returns only if the program could not be started under every layer, with the reason.
pub fn launch(plan: &Plan) -> String {
    for layer in &plan.layers {
        match restrict(layer) {
            Ok(RulesetStatus::NotEnforced) => return "This kernel has no Landlock. Leave out --sandbox.".into(),
            Ok(_) => {}
            Err(error) => return format!("The kernel refused the sandbox: {error}. Leave out --sandbox."),
        }
    }
    let error = Command::new(&plan.program).args(&plan.args).exec();
    format!("Cannot start {:?} in the sandbox: {error}. Use an official build of Node.", plan.program)
}
