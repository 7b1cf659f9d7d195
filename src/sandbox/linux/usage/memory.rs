//! How much memory a group's processes use between them.
//!
//! Pages of files aren't counted, since the kernel can drop them.

use std::io;

use libc::pid_t;

use super::holdings::Holdings;

/// One process's memory, as its `status` gives it.
pub(super) struct ProcessMemory {
    /// The thread through which it is read.
    thread: pid_t,
    /// Pages that are shared since a fork are counted whole.
    private_bytes: u64,
    page_table_bytes: u64,
}

impl ProcessMemory {
    /// `None` for a thread that has ended, or is ending.
    pub(super) fn of(thread: pid_t) -> io::Result<Option<Self>> {
        let status = match std::fs::read(format!("/proc/{thread}/status")) {
            Ok(status) => status,
            Err(error) if has_gone(&error) => return Ok(None),
            Err(error) => return Err(error),
        };
        // The thread's name may be any bytes.
        let status = String::from_utf8_lossy(&status);
        let Some(resident) = field(&status, "RssAnon:") else {
            return Ok(None);
        };
        Ok(Some(Self {
            thread,
            private_bytes: resident + field(&status, "VmSwap:").unwrap_or(0),
            page_table_bytes: field(&status, "VmPTE:").unwrap_or(0),
        }))
    }

    /// Its private memory, with each page divided among those that share it. This is slow, since
    /// the kernel visits every page.
    fn share(&self) -> u64 {
        let rollup = std::fs::read_to_string(format!("/proc/{}/smaps_rollup", self.thread));
        let rollup = rollup.unwrap_or_default();
        match field(&rollup, "Pss_Anon:") {
            Some(resident) => resident + field(&rollup, "SwapPss:").unwrap_or(0),
            None => self.private_bytes,
        }
    }

    /// Whether they are one address space, as after `vfork`. Not every machine will say.
    fn is_same_as(&self, other: &Self) -> bool {
        const KCMP_VM: libc::c_int = 1;
        // SAFETY: takes no pointers.
        unsafe { libc::syscall(libc::SYS_kcmp, self.thread, other.thread, KCMP_VM, 0, 0) == 0 }
    }
}

pub(super) fn is_over(holdings: &Holdings, limit_bytes: u64) -> bool {
    let Some(room) = limit_bytes.checked_sub(holdings.shared_memory_bytes()) else {
        return true;
    };
    let processes = &holdings.processes;
    let at_most = |process: &ProcessMemory| process.private_bytes + process.page_table_bytes;
    if processes.iter().map(at_most).sum::<u64>() <= room {
        return false;
    }
    let mut used = 0;
    for (index, process) in processes.iter().enumerate() {
        let earlier = &processes[..index];
        if !earlier.iter().any(|other| process.is_same_as(other)) {
            used += process.share() + process.page_table_bytes;
        }
    }
    used > room
}

pub(super) fn has_gone(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::ENOENT | libc::ESRCH))
}

/// The bytes on a line such as `RssAnon:  12 kB`.
fn field(text: &str, name: &str) -> Option<u64> {
    let value = text.lines().find_map(|line| line.strip_prefix(name))?;
    let kib: u64 = value.trim().strip_suffix(" kB")?.parse().ok()?;
    Some(kib << 10)
}
