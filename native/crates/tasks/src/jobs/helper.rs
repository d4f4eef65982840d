//! A call made in a helper process, which is killed if the call runs over. Requests and replies travel over a
//! socket on the helper's standard input, each after its length. The helper first sends an empty message.

use crate::monitor::MS;
use crate::pool::{Job, Outcome, Reply, Task};
use crate::rescue::Thread;
use crate::spare;
use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

const STARTUP: u64 = 10_000 * MS;
const IDLE_LIFE: Duration = Duration::from_secs(30);
/// A helper that has handled more than this holds on to much memory, and is not kept.
const MODEST_MESSAGE: usize = 16 << 20;

pub struct Launch {
    pub command: Vec<OsString>,
    pub environment: Vec<(OsString, OsString)>,
}

pub static LAUNCH: OnceLock<Launch> = OnceLock::new();
static IDLE: Mutex<Vec<(u64, Arc<UnixStream>, Process)>> = Mutex::new(Vec::new());

struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// An empty request only makes sure that a helper is ready.
#[derive(Default)]
pub struct HelperCall {
    pub request: Vec<u8>,
    pub socket: Mutex<Option<Arc<UnixStream>>>,
}

pub fn any_idle() -> bool {
    !IDLE.lock().unwrap().is_empty()
}

fn launch() -> io::Result<(Arc<UnixStream>, Process)> {
    let Launch { command, environment } = LAUNCH.get().ok_or(io::ErrorKind::NotFound)?;
    let (ours, theirs) = UnixStream::pair()?;
    let mut helper = Command::new(&command[0]);
    helper.args(&command[1..]).env_clear().envs(environment.iter().cloned());
    // Its own group, so that Ctrl-C does not fail calls that a closing server is still waiting for.
    std::os::unix::process::CommandExt::process_group(&mut helper, 0);
    let child = helper.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    Ok((Arc::new(ours), Process(child)))
}

fn receive(mut socket: &UnixStream) -> io::Result<Vec<u8>> {
    let mut header = [0; 8];
    socket.read_exact(&mut header)?;
    let length = u64::from_le_bytes(header);
    let mut bytes = vec![];
    bytes.try_reserve_exact(length as usize)?;
    if socket.take(length).read_to_end(&mut bytes)? as u64 == length {
        Ok(bytes)
    } else {
        Err(io::ErrorKind::UnexpectedEof.into())
    }
}

/// Keeps a helper for the next call, and ends it if none comes.
fn shelve(socket: Arc<UnixStream>, process: Process) {
    static REAPING: Mutex<bool> = Mutex::new(false);
    let mut reaping = REAPING.lock().unwrap();
    IDLE.lock().unwrap().push((crate::monitor::now(), socket, process));
    let reap = || {
        loop {
            std::thread::sleep(IDLE_LIFE / 3);
            let mut reaping = REAPING.lock().unwrap();
            let mut idle = IDLE.lock().unwrap();
            idle.retain(|(since, ..)| crate::monitor::now() - since < IDLE_LIFE.as_nanos() as u64);
            if idle.is_empty() {
                return *reaping = false;
            }
        }
    };
    *reaping = *reaping || std::thread::Builder::new().name("stanchion-reap".into()).spawn(reap).is_ok();
}

fn take_idle() -> Option<(Arc<UnixStream>, Process)> {
    loop {
        let (_, socket, mut process) = IDLE.lock().unwrap().pop()?;
        if matches!(process.0.try_wait(), Ok(None)) {
            return Some((socket, process));
        }
    }
}

impl HelperCall {
    /// A helper, and whether it has just been started. With no descriptor for another, a call waits for a busy one.
    fn obtain(&self, task: &Task) -> io::Result<((Arc<UnixStream>, Process), bool)> {
        if let Some(idle) = take_idle() {
            return Ok((idle, false));
        }
        task.allow(STARTUP);
        let deadline = crate::monitor::now() + STARTUP;
        loop {
            match spare::retry_with_spares(launch) {
                Err(error)
                    if spare::is_shortage(&error) && !self.request.is_empty() && crate::monitor::now() < deadline => {}
                launched => return Ok((launched?, true)),
            }
            std::thread::sleep(Duration::from_millis(5));
            if let Some(idle) = take_idle() {
                task.start_clock();
                return Ok((idle, false));
            }
        }
    }

    fn exchange(&self, task: &Task) -> io::Result<Vec<u8>> {
        let ((socket, process), fresh) = self.obtain(task)?;
        *self.socket.lock().unwrap() = Some(socket.clone());
        if fresh {
            receive(&socket)?;
            task.start_clock();
        }
        let mut reply = vec![];
        if !self.request.is_empty() {
            (&*socket).write_all(&(self.request.len() as u64).to_le_bytes())?;
            (&*socket).write_all(&self.request)?;
            reply = receive(&socket)?;
        }
        // Once the socket is taken back, `interrupt` cannot shut it.
        let untouched = self.socket.lock().unwrap().take().is_some();
        if untouched && reply.len().max(self.request.len()) <= MODEST_MESSAGE {
            shelve(socket, process);
        }
        Ok(reply)
    }
}

impl Job for HelperCall {
    fn run(&self, task: &Task) -> Outcome {
        let reply = self.exchange(task);
        // A helper that has ended may have had one of the spare descriptors.
        self.socket.lock().unwrap().take();
        spare::refill();
        Outcome::Done(match reply {
            Ok(bytes) => Reply { result: 0, bytes },
            Err(error) => Reply { result: -i64::from(error.raw_os_error().unwrap_or(libc::EPIPE)), bytes: vec![] },
        })
    }

    /// The exchange then fails, and drops the process.
    fn interrupt(&self, _: Thread) {
        if let Some(socket) = self.socket.lock().unwrap().take() {
            let _ = socket.shutdown(std::net::Shutdown::Both);
        }
    }

    fn keeps_late_success(&self) -> bool {
        true
    }
}

/// For the helper itself: ends it, even in mid-computation, once the other end of standard input is gone.
pub fn exit_with_parent() {
    // SAFETY: plain system calls.
    std::thread::spawn(|| unsafe {
        let mut input = libc::pollfd { fd: 0, events: libc::POLLHUP, revents: 0 };
        while libc::poll(&mut input, 1, -1) < 1 {}
        libc::_exit(0)
    });
}
