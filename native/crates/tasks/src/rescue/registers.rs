//! The registers of an interrupted thread.
//!
//! Before a handler with SA_RESTART runs, the kernel rewinds a blocked call to its system call instruction and
//! restores its number and arguments. A thread found at that instruction has therefore done nothing yet.

pub struct Registers<'a>(pub &'a mut libc::mcontext_t);

pub struct PendingCall {
    pub number: i64,
    pub arguments: [usize; 2],
}

#[cfg(target_arch = "x86_64")]
impl Registers<'_> {
    const SYSCALL: &'static [u8] = &[0x0f, 0x05];

    fn get(&self, register: i32) -> usize {
        self.0.gregs[register as usize] as usize
    }
    pub fn pc(&self) -> usize {
        self.get(libc::REG_RIP)
    }
    fn result(&self) -> i64 {
        self.get(libc::REG_RAX) as i64
    }
    fn call(&self) -> PendingCall {
        PendingCall { number: self.result(), arguments: [self.get(libc::REG_RDI), self.get(libc::REG_RSI)] }
    }
    fn resume(&mut self, pc: usize, result: i64) {
        self.0.gregs[libc::REG_RIP as usize] = pc as _;
        self.0.gregs[libc::REG_RAX as usize] = result as _;
    }
}

#[cfg(target_arch = "aarch64")]
impl Registers<'_> {
    const SYSCALL: &'static [u8] = &[0x01, 0x00, 0x00, 0xd4];

    pub fn pc(&self) -> usize {
        self.0.pc as usize
    }
    fn result(&self) -> i64 {
        self.0.regs[0] as i64
    }
    fn call(&self) -> PendingCall {
        PendingCall { number: self.0.regs[8] as i64, arguments: [self.0.regs[0] as usize, self.0.regs[1] as usize] }
    }
    fn resume(&mut self, pc: usize, result: i64) {
        self.0.pc = pc as _;
        self.0.regs[0] = result as _;
    }
}

impl Registers<'_> {
    /// Reads a byte at a time, since the next page may be unmapped when the first byte does not match.
    fn is_syscall(address: usize) -> bool {
        Self::SYSCALL.iter().enumerate().all(|(at, byte)| {
            // SAFETY: `address` is that of this thread's next instruction, or of the bytes just before it, which in the
            // C library's waits belong to the same function. A later byte is read only if the instruction goes on.
            let found = unsafe { ((address + at) as *const u8).read_volatile() };
            found == *byte
        })
    }

    /// The system call that the thread is about to make or restart, if `wanted` accepts its number.
    pub fn pending_call(&self, wanted: fn(i64) -> bool) -> Option<PendingCall> {
        Some(self.call()).filter(|call| wanted(call.number) && Self::is_syscall(self.pc()))
    }

    /// Steps over the pending call as though it had failed.
    pub fn fail_pending_call(&mut self) {
        self.resume(self.pc() + Self::SYSCALL.len(), -i64::from(libc::ECANCELED));
    }

    /// Makes a wait that this signal cut short look as though it had timed out.
    /// Zero is safe even for a futex, where it is a spurious wake-up.
    pub fn expire_interrupted_wait(&mut self) {
        if self.result() == -i64::from(libc::EINTR) && Self::is_syscall(self.pc() - Self::SYSCALL.len()) {
            self.resume(self.pc(), 0);
        }
    }
}
