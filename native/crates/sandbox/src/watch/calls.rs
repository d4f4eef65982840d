//! Reads, from the arguments of a stopped thread's system call, what the call needs of the sandbox.
use super::judge::Need;
use crate::filter::Case;
use libc::{AT_FDCWD, c_long};
use std::ffi::{CString, OsStr};
use std::fs::{self, File};
use std::net::{IpAddr, SocketAddr};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

/// The positions of the argument for a folder's descriptor, if there is one, and of the path below it.
type Place = (Option<usize>, usize);

#[derive(Clone, Copy)]
enum Shape {
    /// With the position of its flags.
    Open(Place, usize),
    /// Its flags lie in memory.
    OpenHow,
    Paths(fn(PathBuf) -> Need, &'static [Place]),
    Run(Place),
    Bind,
    /// With the position of the address, which its length follows.
    Reach(usize),
    SendMessage,
    Kill,
}

const SHAPES: &[(c_long, Shape)] = &[
    (libc::SYS_openat, Shape::Open((Some(0), 1), 2)),
    (libc::SYS_openat2, Shape::OpenHow),
    (libc::SYS_truncate, Shape::Paths(Need::Write, &[(None, 0)])),
    (libc::SYS_mkdirat, Shape::Paths(Need::Make, &[(Some(0), 1)])),
    (libc::SYS_mknodat, Shape::Paths(Need::Make, &[(Some(0), 1)])),
    (libc::SYS_symlinkat, Shape::Paths(Need::Make, &[(Some(1), 2)])),
    (libc::SYS_linkat, Shape::Paths(Need::Make, &[(Some(0), 1), (Some(2), 3)])),
    (RENAMEAT, Shape::Paths(Need::Make, &[(Some(0), 1), (Some(2), 3)])),
    (libc::SYS_renameat2, Shape::Paths(Need::Make, &[(Some(0), 1), (Some(2), 3)])),
    (libc::SYS_unlinkat, Shape::Paths(Need::Remove, &[(Some(0), 1)])),
    (libc::SYS_execve, Shape::Run((None, 0))),
    (libc::SYS_execveat, Shape::Run((Some(0), 1))),
    (libc::SYS_bind, Shape::Bind),
    (libc::SYS_connect, Shape::Reach(1)),
    (libc::SYS_sendto, Shape::Reach(4)),
    (libc::SYS_sendmsg, Shape::SendMessage),
    (libc::SYS_sendmmsg, Shape::SendMessage),
    (libc::SYS_kill, Shape::Kill),
];

/// The libc crate lacks this number for arm64 with glibc.
const RENAMEAT: c_long = if cfg!(target_arch = "x86_64") { 264 } else { 38 };

/// x64 keeps the calls that came before those with a folder's descriptor.
#[cfg(target_arch = "x86_64")]
const OLDER_SHAPES: &[(c_long, Shape)] = &[
    (libc::SYS_open, Shape::Open((None, 0), 1)),
    (libc::SYS_creat, Shape::Paths(Need::Write, &[(None, 0)])),
    (libc::SYS_mkdir, Shape::Paths(Need::Make, &[(None, 0)])),
    (libc::SYS_mknod, Shape::Paths(Need::Make, &[(None, 0)])),
    (libc::SYS_symlink, Shape::Paths(Need::Make, &[(None, 1)])),
    (libc::SYS_link, Shape::Paths(Need::Make, &[(None, 0), (None, 1)])),
    (libc::SYS_rename, Shape::Paths(Need::Make, &[(None, 0), (None, 1)])),
    (libc::SYS_unlink, Shape::Paths(Need::Remove, &[(None, 0)])),
    (libc::SYS_rmdir, Shape::Paths(Need::Remove, &[(None, 0)])),
];
#[cfg(not(target_arch = "x86_64"))]
const OLDER_SHAPES: &[(c_long, Shape)] = &[];

pub fn watched() -> Vec<Case> {
    SHAPES.iter().chain(OLDER_SHAPES).map(|(call, _)| (*call, vec![])).collect()
}

/// A call that fails anyway, as most looks along a search path do, needs nothing.
pub enum Call {
    /// Its result says nothing: a program that starts never returns, and a connection is made later.
    Sure(Need),
    IfItSucceeds(Vec<Need>),
    /// The descriptor that it returns tells which file it was, with every link resolved.
    Open {
        flags: i32,
        is_new: bool,
    },
}

impl Call {
    pub fn needs(self, thread: i32, result: i64) -> Vec<Need> {
        let (flags, is_new) = match self {
            Call::IfItSucceeds(needs) if result >= 0 => return needs,
            Call::Open { flags, is_new } if result >= 0 => (flags, is_new),
            _ => return Vec::new(),
        };
        // Pipes and sockets have links that are not paths.
        let Some(path) = Thread(thread).link(&format!("fd/{result}")) else { return Vec::new() };
        let mode = flags & 3;
        let mut needs = Vec::new();
        if mode != libc::O_WRONLY {
            needs.push(if path.is_dir() { Need::List(path.clone()) } else { Need::Read(path.clone()) });
        }
        if is_new {
            needs.push(Need::Make(path));
        } else if mode != libc::O_RDONLY || flags & libc::O_TRUNC != 0 {
            needs.push(Need::Write(path));
        }
        needs
    }
}

struct Thread(i32);

impl Thread {
    fn link(&self, name: &str) -> Option<PathBuf> {
        fs::read_link(format!("/proc/{}/{name}", self.0)).ok().filter(|path| path.is_absolute())
    }

    /// Fewer bytes come back where the thread's memory ends.
    fn bytes(&self, address: u64, length: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0; length];
        let read = File::open(format!("/proc/{}/mem", self.0)).ok()?.read_at(&mut bytes, address).ok()?;
        bytes.truncate(read);
        Some(bytes)
    }

    fn word(&self, address: u64) -> Option<u64> {
        Some(u64::from_ne_bytes(self.bytes(address, 8)?.try_into().ok()?))
    }

    /// The absolute path of a C string, with links resolved in all but its last name.
    fn locate(&self, folder: i32, text: &[u8]) -> Option<PathBuf> {
        let name = Path::new(OsStr::from_bytes(text.split(|byte| *byte == 0).next()?));
        let start = if folder == AT_FDCWD || name.is_absolute() { "cwd".into() } else { format!("fd/{folder}") };
        let path = match name.strip_prefix("/proc/self") {
            Ok(rest) => Path::new(&format!("/proc/{}", self.0)).join(rest),
            Err(_) => self.link(&start)?.join(name),
        };
        Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
    }

    fn path(&self, (folder, path): Place, args: &[u64]) -> Option<PathBuf> {
        self.locate(folder.map_or(AT_FDCWD, |at| args[at] as i32), &self.bytes(args[path], libc::PATH_MAX as usize)?)
    }

    fn open(&self, place: Place, flags: i32, args: &[u64]) -> Option<Call> {
        if flags & libc::O_TMPFILE == libc::O_TMPFILE {
            return Some(Call::IfItSucceeds(vec![Need::Write(self.path(place, args)?)]));
        }
        let is_new = flags & libc::O_CREAT != 0 && self.path(place, args).is_some_and(|path| !path.exists());
        (flags & libc::O_PATH == 0).then_some(Call::Open { flags, is_new })
    }

    /// The kernel's name for a socket's protocol, such as TCP, UDPv6 or PING.
    fn protocol(&self, socket: u64) -> Option<String> {
        let path = CString::new(format!("/proc/{}/fd/{}", self.0, socket as i32)).ok()?;
        let mut name = [0u8; 32];
        // SAFETY: both strings end in a zero, and the buffer comes with its size.
        unsafe {
            libc::getxattr(path.as_ptr(), c"system.sockprotoname".as_ptr(), name.as_mut_ptr().cast(), name.len())
        };
        let name = String::from_utf8_lossy(&name);
        Some(name.trim_end_matches('\0').trim_end_matches("v6").to_owned()).filter(|name| !name.is_empty())
    }

    fn address(&self, socket: u64, pointer: u64, length: u64, binds: bool) -> Option<Call> {
        let bytes = self.bytes(pointer, (length as u32).min(128) as usize)?;
        let (family, rest) = bytes.split_first_chunk::<2>()?;
        let host = match i32::from(u16::from_ne_bytes(*family)) {
            libc::AF_INET => IpAddr::from(*rest.get(2..)?.first_chunk::<4>()?),
            libc::AF_INET6 => IpAddr::from(*rest.get(6..)?.first_chunk::<16>()?).to_canonical(),
            libc::AF_UNIX if *rest.first()? != 0 => {
                let path = self.locate(AT_FDCWD, rest)?;
                return Some(Call::IfItSucceeds(vec![Need::Socket(path.canonicalize().unwrap_or(path))]));
            }
            libc::AF_UNIX if !binds => {
                let name = String::from_utf8_lossy(rest).trim_end_matches('\0').to_owned();
                return Some(Call::IfItSucceeds(vec![Need::AnySocket(name)]));
            }
            _ => return None,
        };
        let address = SocketAddr::new(host, u16::from_be_bytes(*rest.first_chunk()?));
        Some(Call::Sure(match self.protocol(socket)?.as_str() {
            "UDP" if binds && address.port() == 0 => return None,
            // A program that is refused MPTCP uses TCP.
            "TCP" | "UDP" | "MPTCP" if binds => Need::Bind(address),
            "TCP" | "UDP" | "MPTCP" => Need::Connect(address),
            other => Need::AnySocket(other.to_owned()),
        }))
    }
}

/// None if the call needs nothing, or its arguments cannot be read.
pub fn read(thread: i32, [number, args @ ..]: [u64; 7], is_traced: impl Fn(i32) -> bool) -> Option<Call> {
    let thread = Thread(thread);
    match SHAPES.iter().chain(OLDER_SHAPES).find(|(call, _)| *call as u64 == number)?.1 {
        Shape::Open(place, flags) => thread.open(place, args[flags] as i32, &args),
        Shape::OpenHow => thread.open((Some(0), 1), thread.word(args[2])? as i32, &args),
        Shape::Paths(need, places) => {
            Some(Call::IfItSucceeds(places.iter().filter_map(|place| thread.path(*place, &args)).map(need).collect()))
        }
        Shape::Run(place) => thread.path(place, &args).filter(|path| path.is_file()).map(Need::Run).map(Call::Sure),
        Shape::Bind => thread.address(args[0], args[1], args[2], true),
        Shape::Reach(at) => thread.address(args[0], args[at], args[at + 1], false),
        // A message's header starts with the address and its length.
        Shape::SendMessage => {
            thread.address(args[0], thread.word(args[1])?, thread.word(args[1].checked_add(8)?)?, false)
        }
        Shape::Kill => {
            // A negative id names a group after its leader. Signal 0 only asks whether a process exists.
            let (target, signal) = ((args[0] as i32).saturating_abs(), args[1] as i32);
            (signal != 0 && target != 0 && !is_traced(target)).then(|| Call::IfItSucceeds(vec![Need::Signal]))
        }
    }
}
