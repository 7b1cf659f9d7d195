//! What a group's processes hold, read from `/proc`: memory, and files that no folder shows.

use std::collections::HashMap;
use std::fs::{File, Metadata};
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use libc::pid_t;

use super::super::members::threads_of;
use super::memory::{ProcessMemory, has_gone};
use super::tree::BLOCK_BYTES;

/// Bounds on the host's own work and memory, far above what any real program has.
const MAX_OBJECTS: usize = 100_000;
const MAX_MAPS_BYTES: u64 = 32 << 20;
const MAX_LINE_BYTES: u64 = 8 << 10;
/// How often a process's threads are listed, if each has ended by the time that it is read.
const THREAD_SEARCHES: usize = 4;

#[derive(Default)]
pub(super) struct Holdings {
    pub(super) processes: Vec<ProcessMemory>,
    /// Sizes by inode. A mapping's pages last even while no process has them resident.
    shared_memory: HashMap<u64, u64>,
    deleted_files: HashMap<u64, u64>,
}

impl Holdings {
    /// It fails with `PermissionDenied` or `FileTooLarge` for a process that can't be counted.
    pub(super) fn of(members: &[pid_t], folders: &[PathBuf]) -> io::Result<Self> {
        let mut holdings = Self::default();
        for pid in members {
            holdings.add_process(*pid, folders)?;
        }
        Ok(holdings)
    }

    pub(super) fn shared_memory_bytes(&self) -> u64 {
        total(&self.shared_memory)
    }

    pub(super) fn deleted_file_bytes(&self) -> u64 {
        total(&self.deleted_files)
    }

    fn add_process(&mut self, pid: pid_t, folders: &[PathBuf]) -> io::Result<()> {
        if self.add_through(pid, folders)? {
            return Ok(());
        }
        // A process whose first thread has exited looks empty, though the others go on.
        for _ in 0..THREAD_SEARCHES {
            let threads = match threads_of(pid) {
                Err(error) if has_gone(&error) => break,
                threads => threads?,
            };
            for thread in threads {
                if thread != pid && self.add_through(thread, folders)? {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// Adds the process of this thread, and says whether the thread lived to the end of that.
    fn add_through(&mut self, thread: pid_t, folders: &[PathBuf]) -> io::Result<bool> {
        let added = self
            .add_open_files(thread, folders)
            .and_then(|()| self.add_mappings(thread, folders));
        // The entries of a thread that is ending are refused too, so this decides.
        let Some(memory) = ProcessMemory::of(thread)? else {
            return Ok(false);
        };
        added?;
        self.processes.push(memory);
        Ok(true)
    }

    fn add_open_files(&mut self, thread: pid_t, folders: &[PathBuf]) -> io::Result<()> {
        for entry in std::fs::read_dir(format!("/proc/{thread}/fd"))? {
            let link = entry?.path();
            let is_own = match link.read_link() {
                Ok(path) => is_within(path.as_os_str().as_bytes(), folders),
                Err(error) if has_gone(&error) => false,
                Err(error) if error.raw_os_error() == Some(libc::ENAMETOOLONG) => true,
                Err(error) => return Err(error),
            };
            if is_own
                && let Ok(file) = link.metadata()
                && file.nlink() == 0
            {
                self.deleted_files.insert(file.ino(), space_of(&file));
                self.check_size()?;
            }
        }
        Ok(())
    }

    fn add_mappings(&mut self, thread: pid_t, folders: &[PathBuf]) -> io::Result<()> {
        let maps = File::open(format!("/proc/{thread}/maps"))?;
        let mut maps = BufReader::new(maps).take(MAX_MAPS_BYTES);
        let mut line = Vec::new();
        while (&mut maps)
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut line)?
            > 0
        {
            let is_cut = !line.ends_with(b"\n");
            if is_cut {
                maps.skip_until(b'\n')?;
            }
            let may_have_no_name =
                is_cut || line.ends_with(b" (deleted)\n") || line.ends_with(b"]\n");
            if may_have_no_name && let Some(mapping) = Mapping::parse(&line) {
                self.add_mapping(thread, &mapping, folders);
                self.check_size()?;
            }
            line.clear();
        }
        if maps.limit() == 0 {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        Ok(())
    }

    fn add_mapping(&mut self, thread: pid_t, mapping: &Mapping, folders: &[PathBuf]) {
        let sizes = if mapping.is_shared_memory() {
            &mut self.shared_memory
        } else if is_within(mapping.path, folders) {
            &mut self.deleted_files
        } else {
            return;
        };
        let Mapping { start, end, .. } = mapping;
        // Only a privileged host may follow this link. Others go by how far the mapping reaches.
        let size = match std::fs::metadata(format!("/proc/{thread}/map_files/{start:x}-{end:x}")) {
            Ok(file) => space_of(&file),
            Err(error) if has_gone(&error) => return,
            Err(_) => mapping.offset.saturating_add(end.saturating_sub(*start)),
        };
        let known = sizes.entry(mapping.inode).or_default();
        *known = size.max(*known);
    }

    fn check_size(&self) -> io::Result<()> {
        if self.shared_memory.len() + self.deleted_files.len() > MAX_OBJECTS {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        Ok(())
    }
}

/// A line of `maps`: `START-END MODE OFFSET DEVICE INODE PATH`.
struct Mapping<'a> {
    start: u64,
    end: u64,
    offset: u64,
    inode: u64,
    path: &'a [u8],
}

impl<'a> Mapping<'a> {
    fn parse(line: &'a [u8]) -> Option<Self> {
        let mut fields = line.splitn(6, |byte| *byte == b' ');
        let mut next_text = || str::from_utf8(fields.next()?).ok();
        let hex = |text| u64::from_str_radix(text, 16).ok();
        let (start, end) = next_text()?.split_once('-')?;
        let _mode = next_text()?;
        let offset = next_text()?;
        let _device = next_text()?;
        let inode = next_text()?;
        Some(Self {
            start: hex(start)?,
            end: hex(end)?,
            offset: hex(offset)?,
            inode: inode.parse().ok()?,
            path: fields.next()?.trim_ascii(),
        })
    }

    /// A process can give such a mapping a name, which then takes the path's place.
    fn is_shared_memory(&self) -> bool {
        self.path == b"/dev/zero (deleted)" || self.path.starts_with(b"[anon_shmem:")
    }
}

fn is_within(path: &[u8], folders: &[PathBuf]) -> bool {
    let path = Path::new(std::ffi::OsStr::from_bytes(path));
    folders.iter().any(|folder| path.starts_with(folder))
}

fn space_of(file: &Metadata) -> u64 {
    file.blocks().saturating_mul(512).max(BLOCK_BYTES)
}

fn total(sizes: &HashMap<u64, u64>) -> u64 {
    sizes.values().copied().fold(0, u64::saturating_add)
}
