//! Finds what the sandbox would refuse, in addons and other programs too, where no guard in JavaScript can see.
//!
//! A second process traces this one and all that it starts. A seccomp filter stops them only at the calls that the
//! sandbox has rules about. The program keeps its process id, its parent and its signals.
mod calls;
mod judge;
mod tracer;

use crate::filter;
use crate::plan::Plan;
use judge::Judge;
use seccompiler::SeccompAction;
use std::collections::HashSet;
use std::error::Error;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::path::Path;

/// Bounds the memory and the file of a program that makes up names without end.
const MOST_FINDINGS: usize = 200_000;

/// The watcher must outlast the program, and must hold none of its pipes open.
fn detach() {
    let names = fs::read_dir("/proc/self/fd").into_iter().flatten().flatten().map(|entry| entry.file_name());
    let descriptors: Vec<i32> = names.filter_map(|name| name.to_str()?.parse().ok()).collect();
    // SAFETY: none of these calls takes a pointer. This process opens its own descriptors to close on exec, so those
    // that are closed here were inherited, and have no owner in it.
    unsafe {
        libc::setsid();
        for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGUSR1, libc::SIGUSR2] {
            libc::signal(signal, libc::SIG_IGN);
        }
        for fd in descriptors.into_iter().filter(|fd| libc::fcntl(*fd, libc::F_GETFD) == 0) {
            libc::close(fd);
        }
    }
}

/// The watcher's side of `start`. It returns when the last of the traced processes has ended.
fn watch(program: i32, judges: &[Judge], mut report: &File, mut line: UnixStream) -> io::Result<()> {
    detach();
    line.write_all(&std::process::id().to_ne_bytes())?;
    line.read_exact(&mut [0])?;
    let attached = tracer::attach(program);
    let error = attached.as_ref().err().and_then(io::Error::raw_os_error);
    line.write_all(&error.unwrap_or(0).to_ne_bytes())?;
    attached?;
    let mut reported = HashSet::new();
    tracer::follow(|thread, need| {
        if reported.len() >= MOST_FINDINGS || reported.contains(&need) || judges.iter().all(|one| one.allows(&need)) {
            return;
        }
        let program = fs::read_link(format!("/proc/{thread}/exe")).unwrap_or_default();
        let (kind, target) = need.describe();
        let mut finding = format!("{kind}\0{target}\0{}\0\n", program.display());
        reported.insert(need);
        if reported.len() == MOST_FINDINGS {
            finding.push_str("full\0\0\0\n");
        }
        // The program waits for this, and a full disk must not stop it.
        let _ = report.write_all(finding.as_bytes());
    });
    Ok(())
}

fn read_number(line: &mut UnixStream) -> io::Result<i32> {
    let mut bytes = [0; 4];
    line.read_exact(&mut bytes).map(|()| i32::from_ne_bytes(bytes))
}

/// Returns once this process is being watched. `file` is removed when the watch ends, so its reader keeps it open.
pub fn start(plan: &Plan, file: &Path) -> Result<(), Box<dyn Error>> {
    // These are made here, where /proc/self is the program's own.
    let judges: Vec<_> = plan.layers.iter().map(Judge::new).collect();
    let report = File::options().append(true).open(file)?;
    let (mut line, other_end) = UnixStream::pair()?;
    let program = std::process::id() as i32;
    // SAFETY: this process has one thread, so its copies may do anything. The pointer given to waitpid may be null.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            // A grandchild is no child of the program, which might otherwise wait for it.
            if libc::fork() == 0 {
                libc::close(line.as_raw_fd());
                if watch(program, &judges, &report, other_end).is_ok() {
                    let _ = fs::remove_file(file);
                }
            }
            libc::_exit(0);
        }
        drop(other_end);
        libc::waitpid(child, std::ptr::null_mut(), 0);
        // Under Yama a process may trace only its descendants, and those that name it.
        libc::prctl(libc::PR_SET_PTRACER, read_number(&mut line)? as libc::c_ulong);
    }
    line.write_all(&[0])?;
    match read_number(&mut line)? {
        0 => filter::install(&calls::watched(), SeccompAction::Trace(0)),
        error => Err(io::Error::from_raw_os_error(error).into()),
    }
}
