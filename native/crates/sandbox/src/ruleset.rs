//! Turns a layer into Landlock's rules.
use crate::code_files;
use crate::plan::{Access, Layer};
use landlock::{
    ABI, Access as _, AccessFs, AccessNet, BitFlags, NetPort, PathBeneath, PathFd, Ruleset, RulesetAttr,
    RulesetCreatedAttr, RulesetError, RulesetStatus, Scope, make_bitflags,
};
use std::os::fd::{AsFd, AsRawFd};
use std::path::PathBuf;

/// The newest version whose rights have been matched to grants. A newer right would be denied to everyone.
pub const KNOWN: ABI = ABI::V10;

/// To sort a name's addresses, the C library connects a UDP socket to this port of each, and sends nothing.
pub const SORTING_PORT: u16 = if cfg!(target_env = "musl") { 65535 } else { 0 };

fn rights(access: Access) -> BitFlags<AccessFs> {
    match access {
        Access::Read => AccessFs::ReadFile | AccessFs::ReadDir,
        Access::Write => AccessFs::from_write(KNOWN) & !make_bitflags!(AccessFs::{MakeChar | MakeBlock | ResolveUnix}),
        Access::List | Access::Code => AccessFs::ReadDir.into(),
        Access::Execute => AccessFs::Execute | AccessFs::ReadFile,
        Access::Socket => AccessFs::ResolveUnix | AccessFs::MakeSock,
        Access::Service => AccessFs::ResolveUnix.into(),
        Access::Remove => AccessFs::RemoveFile.into(),
    }
}

/// Each path of a layer with the rights that it gets, the project's source files included.
pub fn path_rights(layer: &Layer) -> impl Iterator<Item = (PathBuf, BitFlags<AccessFs>)> {
    layer.paths.iter().flat_map(|(access, path)| {
        let code = if *access == Access::Code { code_files::find(path) } else { Vec::new() };
        let paths = code.into_iter().map(|file| (file, Access::Read)).chain([(path.clone(), *access)]);
        paths.map(|(path, access)| {
            let possible = if path.is_dir() { AccessFs::from_all(KNOWN) } else { AccessFs::from_file(KNOWN) };
            (path, rights(access) & possible)
        })
    })
}

/// A rule holds for one inode, and /proc makes a new one for any file that has dropped out of the kernel's cache.
fn keep_open(fd: &PathFd) {
    // SAFETY: the descriptor is open. Its copy has no owner and outlasts `exec`, which is the purpose.
    unsafe { libc::dup(fd.as_fd().as_raw_fd()) };
}

pub fn restrict(layer: &Layer, abi: ABI) -> Result<RulesetStatus, RulesetError> {
    let abi = abi.min(KNOWN);
    let connect = AccessNet::ConnectTcp | AccessNet::ConnectSendUdp;
    let bind = AccessNet::BindTcp | AccessNet::BindUdp;
    let unless = |is_open: bool, access| if is_open { BitFlags::EMPTY } else { access };
    let network = (unless(layer.connect.any, connect) | unless(layer.bind.any, bind)) & AccessNet::from_all(abi);

    let mut ruleset = Ruleset::default().handle_access(AccessFs::from_all(abi))?;
    if !network.is_empty() {
        ruleset = ruleset.handle_access(network)?;
    }
    for (scope, is_open) in [(Scope::Signal, layer.any_signal), (Scope::AbstractUnixSocket, layer.any_socket)] {
        if !is_open && Scope::from_all(abi).contains(scope) {
            ruleset = ruleset.scope(scope)?;
        }
    }
    // The refusals that matter come after `exec`, and by default the kernel's audit log leaves those out.
    let mut ruleset = ruleset.create()?.log_new_exec(true)?;

    // A UDP socket that sends is first bound to a port of the kernel's choice, which a rule calls 0.
    let implied = [(0, AccessNet::BindUdp.into()), (SORTING_PORT, AccessNet::ConnectSendUdp.into())];
    let connects = layer.connect.listed.iter().map(|port| (*port, connect));
    for (port, access) in connects.chain(layer.bind.listed.iter().map(|port| (*port, bind))).chain(implied) {
        if network.intersects(access) {
            ruleset = ruleset.add_rule(NetPort::new(port, access & network))?;
        }
    }
    for (path, rights) in path_rights(layer) {
        let rights = rights & AccessFs::from_all(abi);
        // A path that cannot be opened gets no rule, and so stays denied.
        let Some(fd) = PathFd::new(&path).ok().filter(|_| !rights.is_empty()) else { continue };
        if path.starts_with("/proc") {
            keep_open(&fd);
        }
        ruleset = ruleset.add_rule(PathBeneath::new(fd, rights))?;
    }
    Ok(ruleset.restrict_self()?.ruleset)
}
