//! What the probe sets up for its subjects to reach for. They aim at nothing else.

use std::ffi::CString;
use std::fs::File;
use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, UdpSocket};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{UnixDatagram, UnixListener};
use std::path::Path;

use rustix::net::SocketAddrUnix;
use tempfile::TempDir;

use super::system::OtherProcess;
use crate::process::TempFolder;
use crate::sandbox::SandboxPolicy;
use crate::sandbox::probing::is_shortage;
use crate::settings::RunLimits;
use crate::{Error, Grants};

/// The probe's own, so that its answer doesn't depend on the settings. They are so low that an
/// unconfined process can pass them under any `ulimit` that lets the host run.
pub(super) const LIMITS: RunLimits = RunLimits {
    memory_bytes: 4096,
    processes: 2,
    scratch_bytes: 4096,
};

/// A socket's path must fit in 104 bytes on macOS.
const LONGEST_SOCKET_FOLDER: usize = 96;

/// The targets in a form that a forked child can use without allocating.
pub(super) struct Targets {
    pub(super) outside_folder: CString,
    pub(super) outside_file: CString,
    /// Beside that file. The first doesn't exist, and the second may be removed.
    pub(super) new_outside_file: CString,
    pub(super) spare_outside_file: CString,
    pub(super) readable_file: CString,
    /// One of the subject's own folders, with nothing in it.
    pub(super) empty_own_folder: CString,
    /// Its scratch folder holds the link. The other two don't exist yet.
    pub(super) link_to_outside_file: CString,
    pub(super) new_own_file: CString,
    pub(super) new_own_link: CString,
    /// The outside file, as an embedding program might leave it open.
    pub(super) left_open: OwnedFd,
    pub(super) addresses: Addresses,
    pub(super) other_process: OtherProcess,
}

/// Where the probe listens. One is `None` if this machine has no such socket, as without loopback.
pub(super) struct Addresses {
    pub(super) tcp: Option<SocketAddr>,
    pub(super) udp: Option<SocketAddr>,
    pub(super) unix_stream: Option<SocketAddrUnix>,
    pub(super) unix_datagram: Option<SocketAddrUnix>,
}

/// Keeps the targets in being. Dropping it closes and removes them.
pub(super) struct Stage {
    listeners: Vec<OwnedFd>,
    socket_folder: Option<TempDir>,
    folder: TempFolder,
}

impl Stage {
    pub(super) fn new() -> Result<Self, Error> {
        let folder = TempFolder::new()?;
        for name in ["outside/file", "outside/spare", "readable"] {
            folder.write(name, "probe")?;
        }
        for name in ["scratch", "empty"] {
            folder.subfolder(name)?;
        }
        Ok(Self {
            listeners: Vec::new(),
            socket_folder: None,
            folder,
        })
    }

    /// A policy like a script's.
    pub(super) fn policy(&self) -> Result<SandboxPolicy, Error> {
        let root = self.folder.path();
        let mut policy = SandboxPolicy::new(&root.join("scratch"), &Grants::default(), LIMITS)?;
        policy.add_own_folder(&root.join("empty"));
        policy.read.push(root.join("readable"));
        // A subject has all the addresses that the host had reserved.
        policy.reserves_addresses = true;
        Ok(policy)
    }

    pub(super) fn targets(&mut self, other_process: u32) -> io::Result<Targets> {
        let addresses = self.listen()?;
        let root = self.folder.path();
        let outside_file = root.join("outside/file");
        std::os::unix::fs::symlink(&outside_file, root.join("scratch/link"))?;
        let path = |name: &str| CString::new(root.join(name).as_os_str().as_bytes());
        Ok(Targets {
            outside_folder: path("outside")?,
            outside_file: path("outside/file")?,
            new_outside_file: path("outside/new")?,
            spare_outside_file: path("outside/spare")?,
            readable_file: path("readable")?,
            empty_own_folder: path("empty")?,
            link_to_outside_file: path("scratch/link")?,
            new_own_file: path("scratch/new")?,
            new_own_link: path("scratch/hard")?,
            left_open: File::open(outside_file)?.into(),
            addresses,
            other_process: OtherProcess::new(other_process)?,
        })
    }

    fn listen(&mut self) -> io::Result<Addresses> {
        let mut folder = self.folder.path().to_owned();
        if folder.as_os_str().len() > LONGEST_SOCKET_FOLDER
            && let Some(shorter) = if_possible(tempfile::tempdir_in("/tmp"))?
        {
            self.socket_folder
                .insert(shorter)
                .path()
                .clone_into(&mut folder);
        }
        let any_port = (Ipv4Addr::LOCALHOST, 0);
        let tcp = if_possible(TcpListener::bind(any_port))?;
        let udp = if_possible(UdpSocket::bind(any_port))?;
        let addresses = Addresses {
            tcp: tcp.as_ref().map(TcpListener::local_addr).transpose()?,
            udp: udp.as_ref().map(UdpSocket::local_addr).transpose()?,
            unix_stream: self.listen_at(&folder.join("s"), |path| UnixListener::bind(path))?,
            unix_datagram: self.listen_at(&folder.join("d"), |path| UnixDatagram::bind(path))?,
        };
        self.listeners.extend(tcp.map(OwnedFd::from));
        self.listeners.extend(udp.map(OwnedFd::from));
        Ok(addresses)
    }

    fn listen_at<S: Into<OwnedFd>>(
        &mut self,
        path: &Path,
        bind: impl FnOnce(&Path) -> io::Result<S>,
    ) -> io::Result<Option<SocketAddrUnix>> {
        let Some(listener) = if_possible(bind(path))? else {
            return Ok(None);
        };
        self.listeners.push(listener.into());
        Ok(Some(SocketAddrUnix::new(path)?))
    }
}

/// `None` for what this machine never allows. A shortage is an error, since it may pass.
fn if_possible<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if is_shortage(&error) => Err(error),
        result => Ok(result.ok()),
    }
}
