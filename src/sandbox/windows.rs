//! Process groups on Windows, which are job objects. Nothing here confines them.

use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::ptr::null;

use protoagent_runtime::BRIDGE_VARIABLE;
use tokio::process::{Child, Command};
use windows_sys::Win32::Foundation::{HANDLE, NTSTATUS, RtlNtStatusToDosError};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation,
    SetInformationJobObject, TerminateJobObject,
};
use windows_sys::Win32::System::Threading::{
    CREATE_NO_WINDOW, CREATE_SUSPENDED, CreateEventW, SetEvent,
};

use super::excess::Excess;
use super::policy::{Inherited, Phase, SandboxPolicy};

/// Names the event that stands for Ctrl-C. `session.py` waits for it.
const INTERRUPT_VARIABLE: &str = "PROTOAGENT_INTERRUPT";
const STATUS_WHEN_KILLED: u32 = 1;

// The standard library keeps a new process's thread to itself, and the documented way to find that
// again lists every thread of the machine.
#[link(name = "ntdll", kind = "raw-dylib")]
unsafe extern "system" {
    fn NtResumeProcess(process: HANDLE) -> NTSTATUS;
}

/// What the host keeps for as long as a process group lives.
pub(crate) struct GroupGuard {
    job: JobObject,
    /// Only a process that runs scripts has one.
    interrupt: Option<OwnedHandle>,
}

impl GroupGuard {
    pub(crate) fn enter(&self, _phase: Phase) {}

    pub(crate) fn excess(&self) -> Option<Excess> {
        None
    }

    /// Ends every process in the group.
    pub(crate) fn kill(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.job.0.as_raw_handle(), STATUS_WHEN_KILLED) };
    }

    /// Interrupts a session's interpreter. No other process takes notice.
    pub(crate) fn interrupt(&self) {
        if let Some(event) = &self.interrupt {
            // SAFETY: the handle is open.
            unsafe { SetEvent(event.as_raw_handle()) };
        }
    }
}

/// Starts `command` as a process group, which ends with the host however the host ends.
pub(crate) fn spawn(
    mut command: Command,
    _policy: Option<SandboxPolicy>,
    _inherit: Option<&Inherited>,
) -> io::Result<(Child, GroupGuard)> {
    let job = JobObject::new()?;
    let interrupt = offer_interrupts(&mut command)?;
    // It is in the job before its first instruction, so no child of its own starts outside. With a
    // hidden console of its own, it gets neither the person's keys nor their Ctrl-C.
    command.creation_flags(CREATE_SUSPENDED | CREATE_NO_WINDOW);
    let child = command.kill_on_drop(true).spawn()?;
    let process = child.raw_handle().ok_or(io::ErrorKind::NotFound)?;
    job.add(process)?;
    // SAFETY: `child` keeps the handle open.
    let status = unsafe { NtResumeProcess(process) };
    if status < 0 {
        // SAFETY: takes no pointers.
        let code = unsafe { RtlNtStatusToDosError(status) };
        return Err(io::Error::from_raw_os_error(code.cast_signed()));
    }
    Ok((child, GroupGuard { job, interrupt }))
}

/// Has all that this process starts from now on end with it, even what is in no group yet.
///
/// It is for the command alone: a library's host may start programs that are meant to outlive it.
#[cfg(feature = "cli")]
pub(crate) fn end_descendants_with_this_process() -> io::Result<()> {
    use windows_sys::Win32::System::Threading::GetCurrentProcess;

    let job = JobObject::new()?;
    // SAFETY: takes no arguments.
    job.add(unsafe { GetCurrentProcess() })?;
    // Closing it would end this process too, so that is left to its exit.
    std::mem::forget(job);
    Ok(())
}

/// Windows has no signal for one process, so a process with a bridge is told of an event.
fn offer_interrupts(command: &mut Command) -> io::Result<Option<OwnedHandle>> {
    let mut variables = command.as_std().get_envs();
    if !variables.any(|(name, _)| name == BRIDGE_VARIABLE) {
        return Ok(None);
    }
    let name = format!(r"Local\protoagent-{}", uuid::Uuid::new_v4());
    command.env(INTERRUPT_VARIABLE, &name);
    named_event(&name).map(|(event, _)| Some(event))
}

/// The event of this name, and whether this call created it. It lasts while any process has it open.
pub(crate) fn named_event(name: &str) -> io::Result<(OwnedHandle, bool)> {
    let name: Vec<u16> = name.encode_utf16().chain([0]).collect();
    // SAFETY: `name` ends with a zero, and outlives the call.
    let event = unsafe { CreateEventW(null(), 0, 0, name.as_ptr()) };
    let is_new = io::Error::last_os_error().kind() != io::ErrorKind::AlreadyExists;
    // SAFETY: the handle is new.
    Ok((unsafe { own(event) }?, is_new))
}

/// Its processes, and all that they start, end when it is closed.
struct JobObject(OwnedHandle);

impl JobObject {
    fn new() -> io::Result<Self> {
        // SAFETY: both arguments may be null, and the handle is new.
        let job = unsafe { own(CreateJobObjectW(null(), null())) }?;
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
        // SAFETY: the pointer and the size are those of the structure that this class takes.
        check(unsafe {
            SetInformationJobObject(
                job.as_raw_handle(),
                JobObjectExtendedLimitInformation,
                (&raw const limits).cast(),
                size_of_val(&limits) as u32,
            )
        })?;
        Ok(Self(job))
    }

    fn add(&self, process: HANDLE) -> io::Result<()> {
        // SAFETY: the call only looks the handles up.
        check(unsafe { AssignProcessToJobObject(self.0.as_raw_handle(), process) })
    }
}

/// # Safety
///
/// `handle` must be null, for a failure, or else open with no other owner.
unsafe fn own(handle: HANDLE) -> io::Result<OwnedHandle> {
    if handle.is_null() {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the caller's promise.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}

fn check(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(())
}
