//! Node's own libuv, called without a loop or a callback, so that each call behaves exactly as it does in Node.

use libc::{c_char, c_int, c_void};
use std::ffi::CStr;

type Loop = *mut c_void;
type Request = *mut c_void;
type Path = *const c_char;
type Callback = Option<extern "C" fn()>;

#[repr(C)]
pub struct Buffer {
    pub base: *mut u8,
    pub length: usize,
}

#[repr(C)]
struct Entry {
    name: Path,
    kind: c_int,
}

macro_rules! file_calls {
    ($($name:ident($($argument:ty),*);)*) => {
        unsafe extern "C" { $(pub fn $name(_: Loop, _: Request, $(_: $argument,)* _: Callback) -> c_int;)* }
    };
}

file_calls! {
    uv_fs_access(Path, c_int);
    uv_fs_chmod(Path, c_int);
    uv_fs_chown(Path, u32, u32);
    uv_fs_close(c_int);
    uv_fs_copyfile(Path, Path, c_int);
    uv_fs_fchmod(c_int, c_int);
    uv_fs_fchown(c_int, u32, u32);
    uv_fs_fdatasync(c_int);
    uv_fs_fstat(c_int);
    uv_fs_fsync(c_int);
    uv_fs_ftruncate(c_int, i64);
    uv_fs_futime(c_int, f64, f64);
    uv_fs_lchown(Path, u32, u32);
    uv_fs_link(Path, Path);
    uv_fs_lstat(Path);
    uv_fs_lutime(Path, f64, f64);
    uv_fs_mkdir(Path, c_int);
    uv_fs_mkdtemp(Path);
    uv_fs_open(Path, c_int, c_int);
    uv_fs_read(c_int, *const Buffer, u32, i64);
    uv_fs_readlink(Path);
    uv_fs_realpath(Path);
    uv_fs_rename(Path, Path);
    uv_fs_rmdir(Path);
    uv_fs_scandir(Path, c_int);
    uv_fs_stat(Path);
    uv_fs_statfs(Path);
    uv_fs_symlink(Path, Path, c_int);
    uv_fs_unlink(Path);
    uv_fs_utime(Path, f64, f64);
}

unsafe extern "C" {
    fn uv_version() -> u32;
    fn uv_req_size(kind: c_int) -> usize;
    fn uv_fs_req_cleanup(_: Request);
    fn uv_fs_get_ptr(_: Request) -> *const c_void;
    fn uv_fs_get_path(_: Request) -> Path;
    fn uv_fs_get_statbuf(_: Request) -> *const u8;
    fn uv_fs_scandir_next(_: Request, _: *mut Entry) -> c_int;
}

/// A `uv_fs_t`, with a reader for each kind of result.
pub struct FileRequest(Vec<u64>);

impl FileRequest {
    pub fn new() -> Self {
        const UV_FS: c_int = 6;
        // SAFETY: it only looks up a size.
        Self(vec![0; unsafe { uv_req_size(UV_FS) }.div_ceil(8)])
    }

    pub fn raw(&mut self) -> Request {
        self.0.as_mut_ptr().cast()
    }

    /// `uv_stat_t`: twenty 64-bit numbers.
    ///
    /// # Safety
    /// `uv_fs_stat`, `uv_fs_lstat` or `uv_fs_fstat` must have succeeded on this request.
    pub unsafe fn stat(&mut self) -> Vec<u8> {
        // SAFETY: the structure is part of the request, which began as zeros, and is this long on 64-bit machines.
        unsafe { std::slice::from_raw_parts(uv_fs_get_statbuf(self.raw()), 20 * 8) }.to_vec()
    }

    /// The first eight 64-bit numbers of `uv_statfs_t`. The last, `f_frsize`, is 0 where libuv does not have it.
    ///
    /// # Safety
    /// `uv_fs_statfs` must have succeeded on this request.
    pub unsafe fn statfs(&mut self) -> Vec<u8> {
        const FIRST_WITH_FRSIZE: u32 = 0x01_34_00; // libuv 1.52.0
        // SAFETY: it only returns a constant.
        let filled = if unsafe { uv_version() } >= FIRST_WITH_FRSIZE { 8 } else { 7 };
        // SAFETY: the request owns the structure. libuv leaves the rest of it uninitialised, and that is not read.
        let mut bytes = unsafe { std::slice::from_raw_parts(uv_fs_get_ptr(self.raw()).cast(), filled * 8) }.to_vec();
        bytes.resize(8 * 8, 0);
        bytes
    }

    /// # Safety
    /// `uv_fs_readlink` or `uv_fs_realpath` must have succeeded on this request.
    pub unsafe fn text(&mut self) -> Vec<u8> {
        // SAFETY: the call left a string that ends in NUL, which the request owns until it is dropped.
        unsafe { CStr::from_ptr(uv_fs_get_ptr(self.raw()).cast()) }.to_bytes().to_vec()
    }

    /// # Safety
    /// `uv_fs_mkdtemp` must have succeeded on this request.
    pub unsafe fn path(&mut self) -> Vec<u8> {
        // SAFETY: the call filled in its own copy of the template, which the request owns until it is dropped.
        unsafe { CStr::from_ptr(uv_fs_get_path(self.raw())) }.to_bytes().to_vec()
    }

    /// For each entry: its type, its name and a NUL.
    ///
    /// # Safety
    /// `uv_fs_scandir` must have succeeded on this request.
    pub unsafe fn entries(&mut self) -> Vec<u8> {
        let mut bytes = vec![];
        let mut entry = Entry { name: std::ptr::null(), kind: 0 };
        // SAFETY: the request holds a listing, and `entry` has the layout of `uv_dirent_t`.
        while unsafe { uv_fs_scandir_next(self.raw(), &mut entry) } == 0 {
            bytes.push(entry.kind as u8);
            // SAFETY: the name ends in NUL, and libuv frees it only when asked for the next entry.
            bytes.extend(unsafe { CStr::from_ptr(entry.name) }.to_bytes_with_nul());
        }
        bytes
    }
}

impl Drop for FileRequest {
    fn drop(&mut self) {
        // SAFETY: the request is zeroed or finished.
        unsafe { uv_fs_req_cleanup(self.raw()) };
    }
}
