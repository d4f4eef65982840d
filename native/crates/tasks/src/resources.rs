//! What a file is, whether it may wait for ever, and whether it is banned for having been slow.

use crate::monitor::{self, NEVER, Nanos, now};
use std::collections::HashMap;
use std::ffi::{CStr, CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, OnceLock};

const MOST_BANS: usize = 4096;
const TYPE_MASK: u32 = 0o170_000;
const REGULAR: u32 = 0o100_000;
const DIRECTORY: u32 = 0o040_000;

pub struct Policy {
    pub may_wait: Vec<PathBuf>,
    pub ban_for: Nanos,
    /// A shorter wait proves nothing: the call may have had only the end of its callback's budget.
    pub ban_after: Nanos,
    pub bans_changed: fn(),
}

pub static POLICY: OnceLock<Policy> = OnceLock::new();

#[derive(Clone, Copy)]
pub enum Resource<'a> {
    Path(&'a CStr),
    Fd(i32),
}

/// Inode numbers are reused, so the type and the birth time keep a new file from inheriting a ban.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Identity {
    pub device: (u32, u32),
    inode: u64,
    kind: u32,
    born: (i64, u32),
}

pub struct Facts {
    pub identity: Identity,
    pub size: u64,
}

impl Facts {
    pub fn is_special(&self) -> bool {
        ![REGULAR, DIRECTORY].contains(&self.identity.kind)
    }

    /// Files that the kernel makes up, such as /proc/kmsg, look regular and empty, and a read may wait.
    pub fn can_block(&self, reading: bool) -> bool {
        self.is_special() || (reading && self.size == 0 && self.identity.device.0 == 0)
    }
}

pub fn as_path(path: &CStr) -> &Path {
    OsStr::from_bytes(path.to_bytes()).as_ref()
}

impl Resource<'_> {
    /// For a descriptor on Linux this never asks the file's server. A path may block while it is looked up.
    pub fn facts(self) -> Option<Facts> {
        #[cfg(target_os = "linux")]
        match self.cached_facts() {
            Ok(facts) => return Some(facts),
            Err(libc::ENOSYS | libc::EPERM) => {}
            Err(_) => return None,
        }
        self.fresh_facts()
    }

    /// Without the birth time, so not for bans.
    pub fn fresh_facts(self) -> Option<Facts> {
        // SAFETY: zeroed is a valid `stat`.
        let mut stat: libc::stat = unsafe { std::mem::zeroed() };
        let status = match self {
            // SAFETY: the path ends in NUL, and the result goes to a local.
            Self::Path(path) => unsafe { libc::stat(path.as_ptr(), &mut stat) },
            // glibc would make this a slower call on an empty path.
            #[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
            // SAFETY: on these two CPUs, the C library's `stat` has the kernel's layout.
            Self::Fd(fd) => unsafe { libc::syscall(libc::SYS_fstat, fd, &mut stat) as i32 },
            #[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
            // SAFETY: the result goes to a local, and the kernel checks the descriptor.
            Self::Fd(fd) => unsafe { libc::fstat(fd, &mut stat) },
        };
        #[allow(clippy::unnecessary_cast, reason = "the widths differ between systems")]
        let identity = Identity {
            device: (libc::major(stat.st_dev) as u32, libc::minor(stat.st_dev) as u32),
            inode: stat.st_ino as u64,
            kind: stat.st_mode as u32 & TYPE_MASK,
            born: (0, 0),
        };
        (status == 0).then_some(Facts { identity, size: stat.st_size as u64 })
    }

    #[cfg(target_os = "linux")]
    fn cached_facts(self) -> Result<Facts, i32> {
        const DONT_SYNC: i32 = 0x4000;
        const TYPE_INODE_SIZE_BIRTH: u32 = 0xb01;
        let (folder, path, flags) = match self {
            Self::Path(path) => (libc::AT_FDCWD, path, DONT_SYNC),
            Self::Fd(fd) => (fd, c"", DONT_SYNC | libc::AT_EMPTY_PATH),
        };
        // The kernel's `struct statx`, which older C libraries do not declare.
        let mut words = [0u64; 32];
        // SAFETY: the buffer has the structure's 256 bytes.
        if unsafe { libc::syscall(libc::SYS_statx, folder, path.as_ptr(), flags, TYPE_INODE_SIZE_BIRTH, &mut words) }
            != 0
        {
            return Err(std::io::Error::last_os_error().raw_os_error().unwrap_or(0));
        }
        let identity = Identity {
            device: (words[17] as u32, (words[17] >> 32) as u32),
            inode: words[4],
            kind: (words[3] >> 32) as u32 & TYPE_MASK,
            born: (words[10] as i64, words[11] as u32),
        };
        Ok(Facts { identity, size: words[5] })
    }
}

pub fn is_listed(path: &Path) -> bool {
    let listed = POLICY.get().map_or(&[][..], |policy| &policy.may_wait);
    // `..` could lead out of a listed folder.
    let plain = |path: &PathBuf| !path.components().any(|part| part == std::path::Component::ParentDir);
    let within = |path: PathBuf| listed.iter().any(|folder| path.starts_with(folder));
    !listed.is_empty() && std::path::absolute(path).ok().filter(plain).is_some_and(within)
}

/// The standard streams, terminals and listed paths.
pub fn may_wait(resource: Resource, facts: Option<&Facts>) -> bool {
    let named = match resource {
        Resource::Path(path) => is_listed(as_path(path)),
        Resource::Fd(fd) => std::fs::read_link(format!("/proc/self/fd/{fd}")).is_ok_and(|path| is_listed(&path)),
    };
    let Some(facts) = facts.filter(|facts| !named && facts.is_special()) else { return named };
    let same = |other: Resource| other.facts().is_some_and(|other| other.identity == facts.identity);
    let listed = POLICY.get().into_iter().flat_map(|policy| &policy.may_wait);
    (0..3).any(|fd| same(Resource::Fd(fd)))
        // SAFETY: a plain system call.
        || matches!(resource, Resource::Fd(fd) if unsafe { libc::isatty(fd) } == 1)
        || (cfg!(not(target_os = "linux"))
            && listed.flat_map(|path| CString::new(path.as_os_str().as_bytes())).any(|path| same(Resource::Path(&path))))
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Key {
    File(Identity),
    /// For a file whose server would not even say what it is.
    Name(PathBuf),
}

static BANS: LazyLock<Mutex<HashMap<Key, Nanos>>> = LazyLock::new(Default::default);

pub fn any_bans() -> bool {
    !BANS.lock().unwrap().is_empty()
}

pub fn is_banned(key: &Key) -> bool {
    BANS.lock().unwrap().get(key).is_some_and(|until| *until > now())
}

pub fn ban_if_slow(key: Key, waited: Nanos) {
    let Some(policy) = POLICY.get().filter(|policy| policy.ban_for > 0 && waited >= policy.ban_after) else { return };
    let until = now() + policy.ban_for;
    insert_bounded(&mut BANS.lock().unwrap(), key, until);
    (policy.bans_changed)();
    monitor::wake_by(until);
}

fn insert_bounded(bans: &mut HashMap<Key, Nanos>, key: Key, until: Nanos) {
    bans.insert(key, until);
    if bans.len() > MOST_BANS {
        let oldest = bans.iter().min_by_key(|(_, until)| **until).map(|(key, _)| key.clone());
        bans.remove(&oldest.unwrap());
    }
}

pub fn expire_bans() -> Nanos {
    let mut bans = BANS.lock().unwrap();
    let (before, moment) = (bans.len(), now());
    bans.retain(|_, until| *until > moment);
    let (after, next) = (bans.len(), bans.values().copied().min());
    drop(bans);
    if let Some(policy) = POLICY.get().filter(|_| before > 0 && after == 0) {
        (policy.bans_changed)();
    }
    next.unwrap_or(NEVER)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::fs::MetadataExt;

    #[test]
    fn a_full_table_forgets_its_oldest_ban() {
        let mut bans = HashMap::new();
        let key = |index: usize| Key::Name(index.to_string().into());
        (0..MOST_BANS + 2).for_each(|index| insert_bounded(&mut bans, key(index), index as Nanos));
        assert_eq!(bans.len(), MOST_BANS);
        assert!(!bans.contains_key(&key(1)) && bans.contains_key(&key(2)));
    }

    #[test]
    fn facts_agree_with_stat() {
        let (facts, stat) = (Resource::Path(c"Cargo.toml").facts().unwrap(), std::fs::metadata("Cargo.toml").unwrap());
        assert_eq!((facts.identity.inode, facts.size, facts.is_special()), (stat.ino(), stat.len(), false));
        assert_eq!(facts.identity.device.1, libc::minor(stat.dev() as _) as u32);
        assert!(Resource::Path(c"/dev/null").facts().unwrap().is_special());
        assert!(Resource::Fd(-1).facts().is_none());
    }
}
