//! Which paths lie on file systems that another process or machine serves. No signal frees a thread blocked there.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{Read, Seek};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::sync::{OnceLock, RwLock};

const REMOTE_TYPES: &str = "9p afs beegfs ceph cifs coda fuse glusterfs gpfs lustre nfs nfs4 smb3 virtiofs";
const MOST_LINKS: usize = 40;

#[derive(Debug, PartialEq)]
struct Mount {
    point: PathBuf,
    device: (u32, u32),
}

static REMOTE: RwLock<Vec<Mount>> = RwLock::new(Vec::new());
/// Folders that the user asked to treat as remote.
pub static LISTED: OnceLock<Vec<PathBuf>> = OnceLock::new();

/// The kernel writes spaces, tabs, newlines and backslashes as three octal digits.
fn unescape(mut field: &[u8]) -> PathBuf {
    let mut bytes = vec![];
    while let [first, rest @ ..] = field {
        let escaped = rest.get(..3).filter(|_| *first == b'\\');
        let byte = escaped.and_then(|digits| u8::from_str_radix(str::from_utf8(digits).ok()?, 8).ok());
        bytes.push(byte.unwrap_or(*first));
        field = &rest[if byte.is_some() { 3 } else { 0 }..];
    }
    OsStr::from_bytes(&bytes).into()
}

fn parse_remote(line: &[u8]) -> Option<Mount> {
    let fields: Vec<&[u8]> = line.split(|byte| *byte == b' ').collect();
    let kind = str::from_utf8(fields.iter().skip(6).skip_while(|field| **field != b"-").nth(1)?).ok()?;
    let (major, minor) = str::from_utf8(fields[2]).ok()?.split_once(':')?;
    let point = unescape(fields[4]);
    let remote = REMOTE_TYPES.split(' ').any(|name| Some(name) == kind.split('.').next());
    // Nothing can be saved once the root stalls, and lxcfs only stands in for a few files of /proc.
    (remote && kind != "fuse.lxcfs" && point != Path::new("/"))
        .then_some(Mount { point, device: (major.parse().ok()?, minor.parse().ok()?) })
}

/// The open mount table, which becomes ready for POLLPRI when it changes.
pub struct Table(File);

impl Table {
    pub fn open() -> Option<Self> {
        let mut table = Self(File::open("/proc/self/mountinfo").ok()?);
        table.reload();
        Some(table)
    }

    pub fn fd(&self) -> i32 {
        self.0.as_raw_fd()
    }

    pub fn reload(&mut self) {
        let mut text = Vec::with_capacity(8192);
        if self.0.rewind().and_then(|()| self.0.read_to_end(&mut text)).is_ok() {
            *REMOTE.write().unwrap() = text.split(|byte| *byte == b'\n').filter_map(parse_remote).collect();
        }
    }
}

pub fn any() -> bool {
    !REMOTE.read().unwrap().is_empty() || LISTED.get().is_some_and(|paths| !paths.is_empty())
}

pub fn holds_device(device: (u32, u32)) -> bool {
    REMOTE.read().unwrap().iter().any(|mount| mount.device == device)
}

fn holds(path: &Path) -> bool {
    REMOTE.read().unwrap().iter().any(|mount| path.starts_with(&mount.point))
        || LISTED.get().is_some_and(|paths| paths.iter().any(|listed| path.starts_with(listed)))
}

/// Whether resolving `path` enters a remote file system. It follows links, and stops before it would enter one.
pub fn reached_by(path: &Path) -> bool {
    let mut resolved = if path.is_absolute() { PathBuf::new() } else { std::env::current_dir().unwrap_or_default() };
    holds(&resolved) || walk(&mut resolved, path, &mut 0, &holds)
}

fn walk(resolved: &mut PathBuf, path: &Path, links: &mut usize, remote: &impl Fn(&Path) -> bool) -> bool {
    for component in path.components() {
        match component {
            Component::CurDir => continue,
            Component::ParentDir => _ = resolved.pop(),
            _ => resolved.push(component),
        }
        if remote(resolved) {
            return true;
        }
        if matches!(component, Component::Normal(_))
            && *links < MOST_LINKS
            && let Ok(target) = fs::read_link(&resolved)
        {
            *links += 1;
            resolved.pop();
            if walk(resolved, &target, links, remote) {
                return true;
            }
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_remote_mounts_only() {
        let mount = parse_remote(br"36 35 0:61 / /mnt/my\040files rw shared:1 - fuse.sshfs host: rw");
        assert_eq!(mount, Some(Mount { point: "/mnt/my files".into(), device: (0, 61) }));
        assert!(parse_remote(b"36 35 0:61 / /data rw - nfs4 host:/ rw").is_some());
        for line in [
            "36 35 8:1 / /data rw - ext4 /dev/sda1 rw",
            "36 35 0:61 / /sys/fs/fuse/connections rw - fusectl fusectl rw",
            "36 35 0:61 / /proc/meminfo rw - fuse.lxcfs lxcfs rw",
            "36 35 0:61 / / rw - 9p root rw",
            "36 35",
            "",
        ] {
            assert_eq!(parse_remote(line.as_bytes()), None, "{line}");
        }
    }

    #[test]
    fn follows_links_and_survives_loops() {
        let root = std::env::temp_dir().canonicalize().unwrap().join(format!("stanchion-walk-{}", std::process::id()));
        fs::create_dir_all(root.join("local")).unwrap();
        std::os::unix::fs::symlink("../far/x", root.join("local/out")).unwrap();
        std::os::unix::fs::symlink("loop", root.join("loop")).unwrap();
        let reaches =
            |path: &str| walk(&mut root.clone(), path.as_ref(), &mut 0, &|it| it.starts_with(root.join("far")));
        let found = ["local/out", "far/../local", "local/../far", "local/file", "farther", "loop/x"].map(reaches);
        fs::remove_dir_all(&root).unwrap();
        assert_eq!(found, [true, true, true, false, false, false]);
    }
}
