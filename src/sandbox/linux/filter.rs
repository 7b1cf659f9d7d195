//! The seccomp filter: what Landlock doesn't govern is refused, ignored or put to the supervisor.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{FromRawFd, OwnedFd};

use libc::c_long;
use seccompiler::{
    BackendError, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, sock_filter,
};

use super::{Kernel, check, forbid_new_privileges};

pub(super) type Program = seccompiler::BpfProgram;

/// System calls, each with the rules of which any makes it match. With no rules it always does.
type Rules = BTreeMap<c_long, Vec<SeccompRule>>;

/// Later calls, and x86's x32 numbering, are unknown to these rules and so absent. Libraries fall back.
const LAST_KNOWN_CALL: u32 = 451;

const REFUSED: &[c_long] = &[
    // Other processes.
    libc::SYS_ptrace,
    libc::SYS_process_vm_readv,
    libc::SYS_process_vm_writev,
    libc::SYS_process_madvise,
    libc::SYS_pidfd_getfd,
    libc::SYS_pidfd_send_signal,
    libc::SYS_kcmp,
    libc::SYS_migrate_pages,
    libc::SYS_move_pages,
    libc::SYS_ioprio_set,
    // State that all of a user's processes share.
    libc::SYS_shmget,
    libc::SYS_shmat,
    libc::SYS_shmctl,
    libc::SYS_msgget,
    libc::SYS_msgsnd,
    libc::SYS_msgrcv,
    libc::SYS_msgctl,
    libc::SYS_semget,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_semctl,
    libc::SYS_mq_open,
    libc::SYS_mq_unlink,
    libc::SYS_keyctl,
    libc::SYS_add_key,
    libc::SYS_request_key,
    libc::SYS_syslog,
    // Ways around the other rules, and kernel surface that no script needs.
    libc::SYS_io_uring_setup,
    libc::SYS_unshare,
    libc::SYS_setns,
    libc::SYS_bpf,
    libc::SYS_perf_event_open,
    libc::SYS_userfaultfd,
    // What Landlock lets a process do to, or learn about, a file that it can't open.
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
    libc::SYS_inotify_add_watch,
    libc::SYS_fanotify_init,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chown,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_lchown,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_utime,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_utimes,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_futimesat,
];

/// The first two hide their flags from a filter, and the others take space past the limits.
const ABSENT: &[c_long] = &[
    libc::SYS_clone3,
    libc::SYS_openat2,
    libc::SYS_memfd_create,
    libc::SYS_fallocate,
];

/// These succeed and do nothing: `start_new_session=True` works, yet nothing leaves the group that ends with the run.
const IGNORED: &[c_long] = &[libc::SYS_setsid, libc::SYS_setpgid];

pub(super) const STARTS_A_TASK: &[c_long] = &[
    libc::SYS_clone,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_fork,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_vfork,
];

/// Calls whose first argument is the process that they act on, or 0 for the caller.
pub(super) const TARGETS_A_PROCESS: &[c_long] = &[
    libc::SYS_kill,
    libc::SYS_tkill,
    libc::SYS_tgkill,
    libc::SYS_rt_sigqueueinfo,
    libc::SYS_rt_tgsigqueueinfo,
    libc::SYS_prlimit64,
    libc::SYS_sched_setaffinity,
    libc::SYS_sched_setparam,
    libc::SYS_sched_setscheduler,
    libc::SYS_sched_setattr,
];

const SETS_ATTRIBUTES: &[c_long] = &[
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    libc::SYS_utimensat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chmod,
];

pub(super) fn program(network: bool, kernel: &Kernel) -> io::Result<Program> {
    let errno = |code: i32| libc::SECCOMP_RET_ERRNO | code as u32;
    let build = || -> Result<Program, BackendError> {
        let mut program = vec![
            instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0),
            sock_filter {
                jf: 1,
                ..instruction(libc::BPF_JMP | libc::BPF_JGT | libc::BPF_K, LAST_KNOWN_CALL)
            },
            verdict(errno(libc::ENOSYS)),
        ];
        program.extend(stage(refused(network, kernel)?, errno(libc::EPERM))?);
        program.extend(stage(always(ABSENT), errno(libc::ENOSYS))?);
        program.extend(stage(always(IGNORED), errno(0))?);
        if kernel.supervises {
            program.extend(stage(supervised()?, libc::SECCOMP_RET_USER_NOTIF)?);
        }
        program.push(verdict(libc::SECCOMP_RET_ALLOW));
        Ok(program)
    };
    build().map_err(io::Error::other)
}

fn refused(network: bool, kernel: &Kernel) -> Result<Rules, BackendError> {
    use SeccompCmpOp::{Eq, MaskedEq, Ne};
    const F_SETOWN_EX: i32 = 15;
    const SOCKET_TYPE_MASK: u64 = 0xf;
    /// `FIOSETOWN` and `SIOCSPGRP` aim a signal; `FS_IOC_SETFLAGS`, `FS_IOC_FSSETXATTR` and `FS_IOC_ENABLE_VERITY`
    /// change a file that is only open for reading.
    const IOCTLS: [i32; 5] = [0x8901, 0x8902, 0x4008_6602, 0x401c_5820, 0x4080_6685];
    let one_of = |index, values: &[i32]| {
        values
            .iter()
            .map(|value| rule(&[(index, Eq, *value)]))
            .collect::<Result<_, _>>()
    };
    let truncates_read_only = |index| {
        rule(&[(
            index,
            MaskedEq((libc::O_TRUNC | libc::O_ACCMODE) as u64),
            libc::O_TRUNC | libc::O_RDONLY,
        )])
    };
    let truncates_with_no_access = |index| {
        rule(&[(
            index,
            MaskedEq((libc::O_TRUNC | libc::O_ACCMODE) as u64),
            libc::O_TRUNC | libc::O_ACCMODE,
        )])
    };

    let mut rules = always(REFUSED);
    let other_family = rule(&[(0, Ne, libc::AF_INET), (0, Ne, libc::AF_INET6)])?;
    rules.insert(
        libc::SYS_socket,
        if network {
            vec![other_family]
        } else {
            Vec::new()
        },
    );
    // asyncio needs a pair. A datagram one could still be pointed at another socket; `SOCK_RAW` gives the same.
    let of_type = |kind| rule(&[(1, MaskedEq(SOCKET_TYPE_MASK), kind)]);
    let pairs = vec![
        rule(&[(0, Ne, libc::AF_UNIX)])?,
        of_type(libc::SOCK_DGRAM)?,
        of_type(libc::SOCK_RAW)?,
    ];
    rules.insert(libc::SYS_socketpair, pairs);
    rules.insert(
        libc::SYS_clone,
        vec![rule(&[(
            0,
            MaskedEq(libc::CLONE_NEWUSER as u64),
            libc::CLONE_NEWUSER,
        )])?],
    );
    rules.insert(
        libc::SYS_fcntl,
        one_of(1, &[libc::F_SETOWN, F_SETOWN_EX, libc::F_SETLEASE])?,
    );
    rules.insert(libc::SYS_ioctl, one_of(1, &IOCTLS)?);
    rules.insert(
        libc::SYS_setpriority,
        vec![
            rule(&[(0, Ne, libc::PRIO_PROCESS as i32)])?,
            rule(&[(1, Ne, 0)])?,
        ],
    );
    // Landlock governs truncation from its third version on.
    if kernel.landlock < 3 {
        rules.insert(libc::SYS_truncate, Vec::new());
        rules.insert(
            libc::SYS_openat,
            vec![truncates_read_only(2)?, truncates_with_no_access(2)?],
        );
        #[cfg(target_arch = "x86_64")]
        rules.insert(
            libc::SYS_open,
            vec![truncates_read_only(1)?, truncates_with_no_access(1)?],
        );
    }
    Ok(rules)
}

fn supervised() -> Result<Rules, BackendError> {
    let mut rules = always(&[STARTS_A_TASK, SETS_ATTRIBUTES].concat());
    let names_a_process = rule(&[(0, SeccompCmpOp::Ne, 0)])?;
    rules.extend(
        TARGETS_A_PROCESS
            .iter()
            .map(|call| (*call, vec![names_a_process.clone()])),
    );
    rules.insert(
        libc::SYS_rt_sigaction,
        vec![rule(&[
            (0, SeccompCmpOp::Eq, libc::SIGCHLD),
            (1, SeccompCmpOp::Ne, 0),
        ])?],
    );
    Ok(rules)
}

fn always(calls: &[c_long]) -> Rules {
    calls.iter().map(|call| (*call, Vec::new())).collect()
}

/// Matches when every (argument, comparison, value) does. The kernel reads 32 bits of each of these arguments.
fn rule(conditions: &[(u8, SeccompCmpOp, i32)]) -> Result<SeccompRule, BackendError> {
    let condition = |(index, comparison, value): &(u8, SeccompCmpOp, i32)| {
        SeccompCondition::new(
            *index,
            SeccompCmpArgLen::Dword,
            comparison.clone(),
            u64::from(*value as u32),
        )
    };
    SeccompRule::new(conditions.iter().map(condition).collect::<Result<_, _>>()?)
}

/// Returns `action` on a match, and otherwise falls through to whatever follows it.
///
/// seccompiler gives a filter one action and can't notify, so its two verdicts are placeholders here.
fn stage(rules: Rules, action: u32) -> Result<Program, BackendError> {
    let architecture = std::env::consts::ARCH.try_into()?;
    let mut program = Program::try_from(SeccompFilter::new(
        rules,
        SeccompAction::Allow,
        SeccompAction::Trap,
        architecture,
    )?)?;
    for (remaining, step) in program.iter_mut().rev().enumerate() {
        if *step == verdict(libc::SECCOMP_RET_TRAP) {
            *step = verdict(action);
        } else if *step == verdict(libc::SECCOMP_RET_ALLOW) {
            *step = instruction(libc::BPF_JMP | libc::BPF_JA, remaining as u32);
        }
    }
    Ok(program)
}

fn instruction(code: u32, k: u32) -> sock_filter {
    sock_filter {
        code: code as u16,
        jt: 0,
        jf: 0,
        k,
    }
}

fn verdict(action: u32) -> sock_filter {
    instruction(libc::BPF_RET | libc::BPF_K, action)
}

/// Filters the calling thread, and returns the descriptor that notifications arrive on if one is wanted.
pub(super) fn install(program: &[sock_filter], listen: bool) -> io::Result<Option<OwnedFd>> {
    let header = libc::sock_fprog {
        len: program.len() as u16,
        filter: program.as_ptr().cast_mut().cast(),
    };
    let flags = if listen {
        libc::SECCOMP_FILTER_FLAG_NEW_LISTENER
    } else {
        0
    };
    // SAFETY: the kernel copies the program, and the descriptor that it returns is new.
    unsafe {
        let listener = check(libc::syscall(
            libc::SYS_seccomp,
            libc::SECCOMP_SET_MODE_FILTER,
            flags,
            &header,
        ))?;
        Ok(listen.then(|| OwnedFd::from_raw_fd(listener as i32)))
    }
}

/// Tries a filter that allows everything, on a thread that then ends.
pub(super) fn works(listen: bool) -> bool {
    let attempt = move || {
        forbid_new_privileges()
            .and_then(|()| install(&[verdict(libc::SECCOMP_RET_ALLOW)], listen))
            .is_ok()
    };
    seccompiler::TargetArch::try_from(std::env::consts::ARCH).is_ok()
        && std::thread::Builder::new()
            .spawn(attempt)
            .is_ok_and(|thread| thread.join().unwrap_or(false))
}
