//! Confinement on Linux, with no root and no namespaces: Landlock for files, seccomp for the rest.

mod attributes;
mod files;
mod filter;
mod lifeline;
mod supervisor;

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::LazyLock;

use tokio::process::{Child, Command};

use super::{Inherited, MissingFeature, SandboxPolicy};
use lifeline::Lifeline;
use supervisor::Supervisor;

const MEMORY_LIMIT: u64 = 4 << 30;
const FILE_SIZE_LIMIT: u64 = 256 << 20;

/// What the host keeps for as long as a process group lives.
pub(crate) struct Guard {
    _lifeline: Lifeline,
    _supervisor: Option<Supervisor>,
}

struct Kernel {
    /// Landlock's ABI version, or 0.
    landlock: i64,
    filters: bool,
    supervises: bool,
}

static KERNEL: LazyLock<Kernel> = LazyLock::new(|| {
    let supervises = filter::works(true);
    Kernel {
        landlock: files::landlock_version(),
        filters: supervises || filter::works(false),
        supervises,
    }
});

pub(super) fn gaps() -> Vec<MissingFeature> {
    let mut gaps = Vec::new();
    if KERNEL.landlock == 0 {
        let reason =
            "Landlock is unavailable (it needs Linux 5.13 or later, with Landlock enabled)";
        gaps.push(MissingFeature {
            reason,
            loses: &["files", "host_process"],
        });
    }
    if !KERNEL.filters {
        let loses = &[
            "files",
            "sockets",
            "host_process",
            "descendants",
            "process_count",
        ];
        gaps.push(MissingFeature {
            reason: "seccomp filters are unavailable",
            loses,
        });
    } else if !KERNEL.supervises {
        let reason = "seccomp's user notification is unavailable, or another supervisor holds it";
        gaps.push(MissingFeature {
            reason,
            loses: &["files", "host_process", "process_count"],
        });
    }
    gaps
}

/// Starts `command` as a process group that dies with this process, confined if it has a cage.
pub(crate) fn spawn(
    mut command: Command,
    cage: Option<SandboxPolicy>,
    inherit: Option<&Inherited>,
) -> io::Result<(Child, Guard)> {
    let lifeline = Lifeline::new()?;
    let attach = lifeline.attacher();
    let inherit = inherit.map(AsRawFd::as_raw_fd);
    let (courier, theirs) = (cage.is_some() && KERNEL.supervises)
        .then(UnixStream::pair)
        .transpose()?
        .unzip();
    let restraints = cage
        .as_ref()
        .map(|cage| Restraints::new(cage, theirs))
        .transpose()?;
    // SAFETY: between fork and exec this only makes system calls, on memory prepared beforehand.
    unsafe {
        command.pre_exec(move || {
            check(libc::setsid())?;
            attach()?;
            restraints.as_ref().map_or(Ok(()), Restraints::apply)?;
            inherit
                .map_or(Ok(0), |fd| check(libc::fcntl(fd, libc::F_SETFD, 0)))
                .map(drop)
        })
    };
    let child = command.spawn()?;
    drop(command);
    let supervisor = match (courier, cage, child.id()) {
        (Some(courier), Some(cage), Some(group)) => {
            Some(Supervisor::start(&courier, group, &cage.write)?)
        }
        _ => None,
    };
    Ok((
        child,
        Guard {
            _lifeline: lifeline,
            _supervisor: supervisor,
        },
    ))
}

/// A cage, made ready so that the forked child needn't allocate.
struct Restraints {
    ruleset: Option<OwnedFd>,
    filter: Option<filter::Program>,
    courier: Option<UnixStream>,
    reserves_addresses: bool,
}

impl Restraints {
    fn new(cage: &SandboxPolicy, courier: Option<UnixStream>) -> io::Result<Self> {
        Ok(Self {
            ruleset: (KERNEL.landlock > 0)
                .then(|| files::ruleset(cage))
                .transpose()?,
            filter: KERNEL
                .filters
                .then(|| filter::program(cage.network, &KERNEL))
                .transpose()?,
            courier,
            reserves_addresses: cage.reserves_addresses,
        })
    }

    fn apply(&self) -> io::Result<()> {
        let memory = if self.reserves_addresses {
            libc::RLIMIT_DATA
        } else {
            libc::RLIMIT_AS
        };
        for (resource, most) in [
            (memory, MEMORY_LIMIT),
            (libc::RLIMIT_FSIZE, FILE_SIZE_LIMIT),
            (libc::RLIMIT_CORE, 0),
        ] {
            let mut limit = libc::rlimit {
                rlim_cur: 0,
                rlim_max: 0,
            };
            // SAFETY: `limit` is valid for both calls.
            unsafe {
                check(libc::getrlimit(resource, &mut limit))?;
                limit.rlim_cur = limit.rlim_cur.min(most);
                limit.rlim_max = limit.rlim_cur;
                check(libc::setrlimit(resource, &limit))?;
            }
        }
        forbid_new_privileges()?;
        drop_capabilities()?;
        // SAFETY: neither call takes a pointer.
        unsafe {
            // An embedding program may hold descriptors that aren't marked close-on-exec. Kernels without
            // this call have no Landlock either, which is reported.
            libc::syscall(
                libc::SYS_close_range,
                3,
                u32::MAX,
                libc::CLOSE_RANGE_CLOEXEC,
            );
            if let Some(ruleset) = &self.ruleset {
                check(libc::syscall(
                    libc::SYS_landlock_restrict_self,
                    ruleset.as_raw_fd(),
                    0,
                ))?;
            }
        }
        if let Some(program) = &self.filter
            && let Some(listener) = filter::install(program, self.courier.is_some())?
            && let Some(courier) = &self.courier
        {
            supervisor::send_listener(courier, &listener)?;
        }
        Ok(())
    }
}

fn forbid_new_privileges() -> io::Result<()> {
    // SAFETY: takes no pointers.
    check(unsafe { libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) }).map(drop)
}

/// Keeps a root host's powers from its script. With no new privileges, exec doesn't bring them back.
fn drop_capabilities() -> io::Result<()> {
    const VERSION_3: u32 = 0x2008_0522;
    let (mut header, none) = ([VERSION_3, 0], [0u32; 6]);
    // SAFETY: the arrays have the layouts of the kernel's header and its two data structures.
    check(unsafe { libc::syscall(libc::SYS_capset, header.as_mut_ptr(), none.as_ptr()) }).map(drop)
}

fn check<T: Copy + Into<i64>>(result: T) -> io::Result<T> {
    if result.into() < 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(result)
    }
}
