//! Starts the command under a seccomp filter of the test's, as WSL2 or a container's runtime would.

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::event::{PollFd, PollFlags, poll};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use crate::support::{Done, finish};

/// A system call, and the (index, value) of an argument that it must have, if any.
pub type Call = (libc::c_long, Option<(u8, u64)>);

fn program((call, argument): Call, action: SeccompAction) -> BpfProgram {
    let rule = |(index, value)| {
        let has = SeccompCondition::new(index, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, value);
        SeccompRule::new(vec![has.unwrap()]).unwrap()
    };
    let rules = [(call, Vec::from_iter(argument.map(rule)))].into();
    let architecture = std::env::consts::ARCH.try_into().unwrap();
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, action, architecture);
    filter.unwrap().try_into().unwrap()
}

/// Has the call do nothing, and give this error. With 0, it claims success.
pub fn answering(call: Call, errno: i32, command: &mut Command) -> &mut Command {
    let program = program(call, SeccompAction::Errno(errno as u32));
    let apply =
        move || seccompiler::apply_filter(&program).or(Err(std::io::Error::last_os_error()));
    // SAFETY: applying a filter only makes system calls.
    unsafe { command.pre_exec(apply) }
}

/// Runs the command while the test holds the one listener that it could have had. Through that,
/// the test gives `landlock_version` to whoever asks the kernel for it.
pub fn finish_with_listener_held(
    command: &mut Command,
    stdin: &str,
    landlock_version: i64,
) -> Done {
    let asks_version = (libc::SYS_landlock_create_ruleset, Some((2, 1)));
    let mut program = program(asks_version, SeccompAction::Trap);
    for step in &mut program {
        if step.k == libc::SECCOMP_RET_TRAP {
            step.k = libc::SECCOMP_RET_USER_NOTIF;
        }
    }
    let (ended, running) = std::io::pipe().unwrap();
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::scope(|scope| {
        // A filter can't be removed, so a thread of its own gets it and starts the command.
        let filtered = scope.spawn(move || {
            let _running = running;
            sender.send(install_with_listener(&program)).unwrap();
            finish(command, stdin)
        });
        let listener = receiver.recv().unwrap();
        loop {
            let mut watched = [
                PollFd::new(&listener, PollFlags::IN),
                PollFd::new(&ended, PollFlags::IN),
            ];
            rustix::io::retry_on_intr(|| poll(&mut watched, None)).unwrap();
            if !watched[0].revents().contains(PollFlags::IN) {
                return filtered.join().unwrap();
            }
            answer(&listener, landlock_version);
        }
    })
}

fn install_with_listener(program: &BpfProgram) -> OwnedFd {
    rustix::thread::set_no_new_privs(true).unwrap();
    let header = libc::sock_fprog {
        len: program.len() as u16,
        filter: program.as_ptr().cast_mut().cast(),
    };
    let (mode, flags) = (
        libc::SECCOMP_SET_MODE_FILTER,
        libc::SECCOMP_FILTER_FLAG_NEW_LISTENER,
    );
    // SAFETY: the header describes the program, and the call gives a new descriptor.
    unsafe {
        let listener = libc::syscall(libc::SYS_seccomp, mode, flags, &header);
        assert!(listener >= 0, "{}", std::io::Error::last_os_error());
        OwnedFd::from_raw_fd(listener as i32)
    }
}

fn answer(listener: &OwnedFd, value: i64) {
    // SAFETY: the structures hold only integers, and each request gets the one that it takes.
    unsafe {
        let mut call: libc::seccomp_notif = std::mem::zeroed();
        if libc::ioctl(
            listener.as_raw_fd(),
            libc::SECCOMP_IOCTL_NOTIF_RECV,
            &mut call,
        ) == 0
        {
            let mut response: libc::seccomp_notif_resp = std::mem::zeroed();
            (response.id, response.val) = (call.id, value);
            libc::ioctl(
                listener.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_SEND,
                &mut response,
            );
        }
    }
}
