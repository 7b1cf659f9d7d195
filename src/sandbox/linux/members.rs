//! Which processes are in a group.

use std::io;

use libc::pid_t;

use super::syscall::check;

/// The group's members. This asks about every process of the machine.
pub(super) fn members_of(group: pid_t) -> io::Result<Vec<pid_t>> {
    let mut processes = numbered_entries("/proc")?;
    processes.retain(|pid| is_member(*pid, group));
    Ok(processes)
}

pub(super) fn threads_of(pid: pid_t) -> io::Result<Vec<pid_t>> {
    numbered_entries(&format!("/proc/{pid}/task"))
}

pub(super) fn is_member(pid: pid_t, group: pid_t) -> bool {
    group_of(pid).is_ok_and(|found| found == group)
}

/// Not rustix's `getpgid`, which assumes a group above 0. A kernel thread's is 0.
pub(super) fn group_of(pid: pid_t) -> io::Result<pid_t> {
    // SAFETY: takes no pointers.
    check(unsafe { libc::getpgid(pid) })
}

fn numbered_entries(folder: &str) -> io::Result<Vec<pid_t>> {
    let entries = std::fs::read_dir(folder)?.flatten();
    let numbers = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    Ok(numbers.collect())
}
