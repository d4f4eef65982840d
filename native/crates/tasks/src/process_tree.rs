//! Kills the child of a Sync spawn together with its descendants. Node's own timeout kills only the shell.

use crate::spare::{list_ids, read_text};

/// What was true just before a spawn, from which the child can be recognised. Node does not give its id.
pub struct Spawn {
    last_pid: i32,
    uptime_ticks: u64,
}

#[derive(Debug, PartialEq)]
struct Process {
    pid: i32,
    parent: i32,
    start_ticks: u64,
}

fn parse_stat(stat: &str) -> Option<Process> {
    // The name, in brackets, may hold spaces and brackets of its own.
    let mut fields = stat.rsplit_once(") ")?.1.split(' ');
    let pid = stat.split(' ').next()?.parse().ok()?;
    Some(Process { pid, parent: fields.nth(1)?.parse().ok()?, start_ticks: fields.nth(17)?.parse().ok()? })
}

fn processes() -> Vec<Process> {
    let pids = list_ids("/proc").unwrap_or_default();
    pids.iter().filter_map(|pid| parse_stat(&read_text(format!("/proc/{pid}/stat")).ok()?)).collect()
}

fn signal(pid: i32, signal: i32) {
    // SAFETY: a plain system call.
    unsafe { libc::kill(pid, signal) };
}

impl Spawn {
    pub fn about_to_happen() -> Option<Self> {
        let last_pid = read_text("/proc/loadavg").ok()?.split_whitespace().nth(4)?.parse().ok()?;
        // /proc/uptime counts hundredths of a second, which is also the unit of a process's start time.
        let uptime_ticks = read_text("/proc/uptime").ok()?.split(' ').next()?.replace('.', "").parse().ok()?;
        Some(Self { last_pid, uptime_ticks })
    }

    /// Does nothing unless exactly one child of ours fits, because a Worker may have spawned at the same moment.
    pub fn kill_tree(self) -> bool {
        let mut children = processes();
        children.retain(|process| {
            process.parent == std::process::id() as i32
                && process.pid > self.last_pid
                && (self.uptime_ticks..self.uptime_ticks + 50).contains(&process.start_ticks)
        });
        let [child] = &children[..] else { return false };
        let mut tree = vec![];
        let mut found = vec![child.pid];
        // A stopped process cannot fork, and keeps its children where they can be found.
        for _generation in 0..64 {
            found.iter().for_each(|pid| signal(*pid, libc::SIGSTOP));
            tree.append(&mut found);
            let newcomers = processes().into_iter().filter(|it| tree.contains(&it.parent) && !tree.contains(&it.pid));
            found.extend(newcomers.map(|process| process.pid));
            if found.is_empty() {
                break;
            }
        }
        tree.iter().chain(&found).rev().for_each(|pid| signal(*pid, libc::SIGKILL));
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_forge_fields() {
        let stat = "42 (x) S 1 (y) S 7 42 42 0 -1 4194304 1 0 0 0 0 0 0 0 20 0 1 0 9001 0 0";
        assert_eq!(parse_stat(stat), Some(Process { pid: 42, parent: 7, start_ticks: 9001 }));
        assert_eq!(parse_stat("42 (x) S"), None);
    }
}
