//! One file system call. Operations carry the names of Node's `fs` binding.

use super::descriptors::{self, Hold};
use super::uv::{self, FileRequest};
use crate::monitor::{MS, NEVER, Nanos};
use crate::pool::{GRACE, Job, Outcome, Reply, Task};
use crate::rescue::{self, Thread};
use crate::resources::{self, Facts, Key, Resource, as_path};
use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::null_mut;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

/// A healthy file may need a whole budget to move more than this, so such a timeout bans nothing.
const MODEST_TRANSFER: usize = 4 << 20;
/// A signal ends a wait for a FIFO, socket or device at once. So a read that has not returned is most likely waiting for
/// a CPU, and may hold bytes that cannot be read again.
const GRACE_OF_SPECIAL_READ: Nanos = 5000 * MS;

#[derive(Default)]
pub struct FileCall {
    pub operation: String,
    /// None when the call acts on `path`.
    pub fd: Option<i32>,
    pub path: CString,
    pub destination: CString,
    pub numbers: [f64; 2],
    pub position: i64,
    pub data: Vec<u8>,
    /// What to ban if the call times out.
    pub suspect: Mutex<Option<Key>>,
    pub reads_special_file: AtomicBool,
}

fn last_error() -> i64 {
    -i64::from(std::io::Error::last_os_error().raw_os_error().unwrap_or(libc::EIO))
}

fn plain(result: impl Into<i64>) -> Reply {
    Reply { result: result.into(), bytes: vec![] }
}

impl FileCall {
    fn is(&self, names: &[&str]) -> bool {
        names.contains(&self.operation.as_str())
    }

    /// Notes `key` as the suspect, unless it is banned already.
    fn admits(&self, key: Key) -> bool {
        let banned = resources::is_banned(&key);
        *self.suspect.lock().unwrap() = Some(key);
        !banned
    }

    /// Bans by inode cover a file's contents. Calls that would get rid of a file are never refused.
    fn is_banned(&self, task: &Task) -> bool {
        if self.is(&["close", "unlink", "rmdir", "rename"]) {
            return false;
        }
        let name = || Key::Name(std::path::absolute(as_path(&self.path)).unwrap_or_default());
        if self.fd.is_none() && !self.admits(name()) {
            return true;
        }
        if !self.is(&["open", "read", "write", "copyFile"]) {
            return false;
        }
        let resource = self.fd.map_or(Resource::Path(&self.path), Resource::Fd);
        let facts = resource.facts();
        self.reads_special_file.store(self.is(&["read"]) && facts.as_ref().is_some_and(Facts::is_special), SeqCst);
        if resources::may_wait(resource, facts.as_ref()) {
            task.allow(NEVER);
            return false;
        }
        facts.is_some_and(|facts| !self.admits(Key::File(facts.identity)))
    }

    fn read(&self, fd: i32) -> Reply {
        let length = self.numbers[0] as usize;
        let mut bytes = Vec::new();
        if bytes.try_reserve_exact(length).is_err() {
            return plain(-libc::ENOMEM);
        }
        let buffer = uv::Buffer { base: bytes.as_mut_ptr(), length };
        // SAFETY: the vector has room for `length` bytes.
        let count =
            unsafe { uv::uv_fs_read(null_mut(), FileRequest::new().raw(), fd, &buffer, 1, self.position, None) };
        // SAFETY: the call filled the first `count` bytes, and `count` is at most `length`.
        unsafe { bytes.set_len(count.max(0) as usize) };
        Reply { result: count.into(), bytes }
    }

    /// Like libuv it writes everything, but it stops between parts once cancelled.
    fn write(&self, fd: i32, task: &Task) -> Reply {
        let mut written = 0;
        while !task.cancelled() {
            let rest = &self.data[written..];
            let count = match self.position {
                // SAFETY: the pointer and length come from one slice.
                ..0 => unsafe { libc::write(fd, rest.as_ptr().cast(), rest.len()) },
                // SAFETY: the pointer and length come from one slice.
                start => unsafe { libc::pwrite(fd, rest.as_ptr().cast(), rest.len(), start + written as i64) },
            };
            let error = last_error();
            written += count.max(0) as usize;
            match count {
                -1 if error == -i64::from(libc::EINTR) || task.cancelled() => {}
                -1 if written == 0 => return plain(error),
                _ if count <= 0 || written == self.data.len() => return plain(written as i64),
                _ => {}
            }
        }
        plain(-libc::ECANCELED)
    }

    /// `mkdir -p`. The reply holds the first folder that it made.
    fn make_folders(&self, path: &Path, may_climb: bool) -> Reply {
        let name = CString::new(path.as_os_str().as_bytes()).unwrap_or_default();
        let mode = self.numbers[0] as i32;
        // SAFETY: the name ends in NUL.
        match -unsafe { uv::uv_fs_mkdir(null_mut(), FileRequest::new().raw(), name.as_ptr(), mode, None) } {
            0 => Reply { result: 0, bytes: name.into_bytes() },
            libc::ENOENT if may_climb && path.parent().is_some() => {
                let parent = self.make_folders(path.parent().unwrap(), true);
                let own = if parent.result == 0 { self.make_folders(path, false) } else { return parent };
                if own.result < 0 || parent.bytes.is_empty() { own } else { parent }
            }
            _ if path.is_dir() => plain(0),
            error => plain(-error),
        }
    }

    fn call(&self, task: &Task) -> Reply {
        let (fd, path, destination) = (self.fd.unwrap_or(-1), self.path.as_ptr(), self.destination.as_ptr());
        let [x, y] = self.numbers;
        // An id of -1 means "unchanged", and must wrap.
        let (first, second, user, group) = (x as i64 as i32, y as i64 as i32, x as i64 as u32, y as i64 as u32);
        let mut request = FileRequest::new();
        macro_rules! uv {
            ($function:ident($($argument:expr),*) $(=> $reader:ident)?) => {{
                // SAFETY: the paths end in NUL and outlive the request.
                let reply = plain(unsafe { uv::$function(null_mut(), request.raw(), $($argument,)* None) });
                $(let reply = match reply.result {
                    // SAFETY: the call succeeded, and the table below pairs it with its own reader.
                    0.. => Reply { bytes: unsafe { request.$reader() }, ..reply },
                    _ => reply,
                };)?
                reply
            }};
        }
        match self.operation.as_str() {
            "access" => uv!(uv_fs_access(path, first)),
            "chmod" => uv!(uv_fs_chmod(path, first)),
            "chown" => uv!(uv_fs_chown(path, user, group)),
            "close" if descriptors::defer_close(fd) => plain(0),
            "close" => uv!(uv_fs_close(fd)),
            "copyFile" => uv!(uv_fs_copyfile(path, destination, first)),
            "fchmod" => uv!(uv_fs_fchmod(fd, first)),
            "fchown" => uv!(uv_fs_fchown(fd, user, group)),
            "fdatasync" => uv!(uv_fs_fdatasync(fd)),
            "fstat" => uv!(uv_fs_fstat(fd) => stat),
            "fsync" => uv!(uv_fs_fsync(fd)),
            "ftruncate" => uv!(uv_fs_ftruncate(fd, x as i64)),
            "futimes" => uv!(uv_fs_futime(fd, x, y)),
            "lchown" => uv!(uv_fs_lchown(path, user, group)),
            "link" => uv!(uv_fs_link(path, destination)),
            "lstat" => uv!(uv_fs_lstat(path) => stat),
            "lutimes" => uv!(uv_fs_lutime(path, x, y)),
            "mkdir" if second != 0 => self.make_folders(as_path(&self.path), true),
            "mkdir" => uv!(uv_fs_mkdir(path, first)),
            "mkdtemp" => uv!(uv_fs_mkdtemp(path) => path),
            "open" => uv!(uv_fs_open(path, first, second)),
            "read" => self.read(fd),
            "readdir" => uv!(uv_fs_scandir(path, 0) => entries),
            "readlink" => uv!(uv_fs_readlink(path) => text),
            "realpath" => uv!(uv_fs_realpath(path) => text),
            "rename" => uv!(uv_fs_rename(path, destination)),
            "rmdir" => uv!(uv_fs_rmdir(path)),
            "stat" => uv!(uv_fs_stat(path) => stat),
            "statfs" => uv!(uv_fs_statfs(path) => statfs),
            "symlink" => uv!(uv_fs_symlink(path, destination, first)),
            "unlink" => uv!(uv_fs_unlink(path)),
            "utimes" => uv!(uv_fs_utime(path, x, y)),
            "write" => self.write(fd, task),
            _ => plain(-libc::ENOSYS),
        }
    }
}

impl Job for FileCall {
    fn run(&self, task: &Task) -> Outcome {
        let hold = self.fd.filter(|_| !self.essential()).map(Hold::take);
        if matches!(hold, Some(None)) {
            Outcome::Done(plain(-libc::EBADF))
        } else if self.is_banned(task) {
            Outcome::Banned
        } else if task.cancelled() && !self.essential() {
            Outcome::Done(plain(-libc::ECANCELED))
        } else {
            Outcome::Done(self.call(task))
        }
    }

    fn interrupt(&self, thread: Thread) {
        thread.fail_file_call();
    }

    fn overran(&self, elapsed: Nanos) -> Nanos {
        let size = if self.is(&["read"]) { self.numbers[0] as usize } else { self.data.len() };
        // The first path of these calls may be the innocent one.
        let conclusive = size <= MODEST_TRANSFER && !self.is(&["copyFile", "link", "symlink"]);
        if let Some(key) = self.suspect.lock().unwrap().take().filter(|_| conclusive) {
            resources::ban_if_slow(key, elapsed);
        }
        0
    }

    fn grace(&self) -> Nanos {
        if self.reads_special_file.load(SeqCst) && rescue::can_signal() { GRACE_OF_SPECIAL_READ } else { GRACE }
    }

    fn keeps_late_success(&self) -> bool {
        true
    }

    fn discard(&self, reply: Reply) {
        if self.is(&["open"]) && reply.result >= 0 {
            // SAFETY: nobody else has seen this descriptor.
            unsafe { libc::close(reply.result as i32) };
        }
    }

    fn essential(&self) -> bool {
        self.is(&["close"])
    }
}
