//! Sees to it that a paused process group stays idle.
//!
//! A group can arrange to be woken, for instance by a timer that sends SIGCONT, and there are too
//! many such ways to refuse each.

use std::time::Duration;

use crate::blocking::off_thread;

const INTERVAL: Duration = Duration::from_secs(1);
/// Stopping takes a moment, so a little use is allowed. A tick is 10 ms.
const MAX_TICKS: u64 = 10;

/// Completes if the group goes on using the processor. It can tell only on Linux.
pub(super) async fn becomes_busy(group: u32) {
    let mut least = u64::MAX;
    loop {
        tokio::time::sleep(INTERVAL).await;
        if let Ok(ticks) = off_thread(move || processor_ticks(group)).await {
            least = least.min(ticks);
            if ticks - least > MAX_TICKS {
                return;
            }
        }
    }
}

/// The processor time of the group's members, and of the children that they have waited for.
#[cfg(target_os = "linux")]
fn processor_ticks(group: u32) -> u64 {
    let processes = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let ids = processes.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    // SAFETY: takes no pointers.
    let members = ids.filter(|id| unsafe { libc::getpgid(*id) } == group.cast_signed());
    members.filter_map(ticks_of_process).sum()
}

#[cfg(target_os = "linux")]
fn ticks_of_process(id: libc::pid_t) -> Option<u64> {
    let stat = std::fs::read(format!("/proc/{id}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The name, which may hold anything, is field 2. The four times are fields 14 to 17.
    let (_, after_name) = stat.rsplit_once(") ")?;
    let times = after_name.split(' ').skip(11).take(4);
    times.map(|ticks| ticks.parse::<u64>().ok()).sum()
}

#[cfg(not(target_os = "linux"))]
fn processor_ticks(_group: u32) -> u64 {
    0
}
