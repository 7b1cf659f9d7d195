//! Which files a confined process can open, as a Landlock ruleset.

use std::io;
use std::os::fd::OwnedFd;

use landlock::{
    ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, Scope,
    path_beneath_rules,
};

use crate::sandbox::SandboxPolicy;

/// The newest version that this code was written against. Older kernels get the rights that they know.
const VERSION: ABI = ABI::V6;

/// Programs, libraries and their public data. Not all of `/usr`, since images often keep an app in `/usr/src`.
const SYSTEM: &[&str] = &[
    "/bin",
    "/sbin",
    "/lib",
    "/lib64",
    "/nix/store",
    "/usr/bin",
    "/usr/sbin",
    "/usr/lib",
    "/usr/lib64",
    "/usr/libexec",
    "/usr/share",
    "/usr/local/bin",
    "/usr/local/lib",
    "/usr/local/lib64",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/mime.types",
    "/etc/os-release",
    "/etc/fonts",
    "/etc/ssl/certs",
    "/etc/ssl/openssl.cnf",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/certs",
    "/etc/crypto-policies",
    "/dev/random",
    "/dev/urandom",
    "/dev/zero",
    "/proc/cpuinfo",
    "/proc/meminfo",
    "/sys/devices/system/cpu",
];

const NAME_RESOLUTION: &[&str] = &[
    "/etc/resolv.conf",
    "/etc/hosts",
    "/etc/nsswitch.conf",
    "/etc/gai.conf",
    "/etc/services",
];

pub(super) fn landlock_version() -> i64 {
    const ASK_VERSION: u32 = 1;
    // SAFETY: with this flag the kernel expects a null pointer.
    unsafe {
        libc::syscall(
            libc::SYS_landlock_create_ruleset,
            std::ptr::null::<u8>(),
            0usize,
            ASK_VERSION,
        )
    }
    .max(0)
}

pub(super) fn ruleset(cage: &SandboxPolicy) -> io::Result<OwnedFd> {
    let read = AccessFs::from_read(VERSION);
    let write = AccessFs::from_all(VERSION)
        & !(AccessFs::MakeChar | AccessFs::MakeBlock | AccessFs::IoctlDev);
    let build = || -> Result<_, RulesetError> {
        Ruleset::default()
            .handle_access(AccessFs::from_all(VERSION))?
            .scope(Scope::from_all(VERSION))?
            .create()?
            .add_rules(path_beneath_rules(SYSTEM, read))?
            .add_rules(path_beneath_rules(
                NAME_RESOLUTION.iter().filter(|_| cage.network),
                read,
            ))?
            .add_rules(path_beneath_rules(&cage.read, read))?
            .add_rules(path_beneath_rules(&cage.list, AccessFs::ReadDir))?
            .add_rules(path_beneath_rules(["/dev/null"], write))?
            .add_rules(path_beneath_rules(&cage.write, write))
    };
    Option::from(build().map_err(io::Error::other)?)
        .ok_or_else(|| io::Error::other("Landlock made no ruleset"))
}
