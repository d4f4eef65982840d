//! Says whether a layer allows what a call needs, as the newest kernel would.
use crate::plan::Layer;
use crate::ruleset::{SORTING_PORT, path_rights};
use landlock::{AccessFs, BitFlags};
use std::collections::HashMap;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

#[derive(Debug, Hash, PartialEq, Eq)]
pub enum Need {
    Read(PathBuf),
    List(PathBuf),
    Write(PathBuf),
    /// To make a name in a folder, or to rename one.
    Make(PathBuf),
    Remove(PathBuf),
    Run(PathBuf),
    Socket(PathBuf),
    Connect(SocketAddr),
    Bind(SocketAddr),
    /// An abstract socket, or a protocol other than TCP and UDP, by its name.
    AnySocket(String),
    Signal,
}

impl Need {
    pub fn describe(&self) -> (&'static str, String) {
        let text = |path: &Path| path.display().to_string();
        match self {
            Need::Read(path) => ("read", text(path)),
            Need::List(path) => ("list", text(path)),
            Need::Write(path) => ("write", text(path)),
            Need::Make(path) | Need::Remove(path) => ("change", text(path)),
            Need::Run(path) => ("run", text(path)),
            Need::Socket(path) => ("socket", text(path)),
            Need::Connect(address) => ("connect", address.to_string()),
            Need::Bind(address) => ("listen", address.to_string()),
            Need::AnySocket(name) => ("any-socket", name.replace('\0', "@")),
            Need::Signal => ("signal", "kill".into()),
        }
    }
}

pub struct Judge<'plan> {
    layer: &'plan Layer,
    rights: HashMap<PathBuf, BitFlags<AccessFs>>,
}

impl<'plan> Judge<'plan> {
    pub fn new(layer: &'plan Layer) -> Self {
        let mut rights: HashMap<_, BitFlags<_>> = HashMap::new();
        for (path, given) in path_rights(layer) {
            if let Ok(real) = path.canonicalize() {
                *rights.entry(real).or_default() |= given;
            }
        }
        Judge { layer, rights }
    }

    fn holds(&self, path: &Path, right: AccessFs) -> bool {
        path.ancestors().any(|place| self.rights.get(place).is_some_and(|rights| rights.contains(right)))
    }

    pub fn allows(&self, need: &Need) -> bool {
        match need {
            Need::Read(path) => self.holds(path, AccessFs::ReadFile),
            Need::List(path) => self.holds(path, AccessFs::ReadDir),
            Need::Write(path) => self.holds(path, AccessFs::WriteFile),
            Need::Make(path) => self.holds(path.parent().unwrap_or(path), AccessFs::MakeReg),
            Need::Remove(path) => self.holds(path.parent().unwrap_or(path), AccessFs::RemoveFile),
            Need::Run(path) => path.canonicalize().is_ok_and(|real| self.holds(&real, AccessFs::Execute)),
            Need::Socket(path) => self.holds(path, AccessFs::ResolveUnix),
            Need::Connect(address) => address.port() == SORTING_PORT || self.layer.connect.has(address.port()),
            Need::Bind(address) => self.layer.bind.has(address.port()),
            Need::AnySocket(_) => self.layer.any_socket,
            Need::Signal => self.layer.any_signal,
        }
    }
}
