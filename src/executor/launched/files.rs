//! Moves files into and out of the scratch folder on the far side.

use std::io::{self, Read, Write};
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use cap_std::fs::{Dir, OpenOptions};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::time::{Instant, timeout_at};

use super::frames::{CHUNK_BYTES, Frame, Kind, Report, Request};
use super::link::{Link, Lost, relays_words};
use super::starter::as_text;
use crate::blocking::off_thread;
use crate::error::OfKind;
use crate::executor::written::{FileList, MAX_DEPTH, MAX_ENTRIES, Omission, unlisted};
use crate::files::{
    InputContent, InputFile, MAX_FILES, MAX_TOTAL_BYTES, WrittenFiles, check_inputs,
};
use crate::{Error, HostErrorKind};

/// A run's files get this long to be listed or moved, and more by their size and number. The
/// run's clock doesn't cover them.
const LEAST_TIME: Duration = Duration::from_secs(20);
const TIME_FOR_A_FILE: Duration = Duration::from_millis(500);
const SLOWEST_BYTES_A_SECOND: u64 = 256 << 10;
/// A cancelled run keeps the files that come in this time.
const TIME_ONCE_CANCELLED: Duration = Duration::from_secs(3);
/// How much is read or written on a thread at once.
const BATCH_BYTES: usize = 1 << 20;

fn time_for(bytes: u64) -> Duration {
    Duration::from_millis(bytes * 1000 / SLOWEST_BYTES_A_SECOND)
}

pub(super) async fn put(link: &mut Link, files: &[InputFile]) -> Result<(), Error> {
    check_inputs(files).of_kind(HostErrorKind::Input)?;
    let mut deadline = Instant::now() + LEAST_TIME;
    for file in files {
        let parts = file.name.iter().map(|part| as_text(part, "a file's name"));
        let name = parts.collect::<Result<Vec<_>, _>>()?.join("/");
        deadline += TIME_FOR_A_FILE;
        link.request(&Request::BeginFile);
        match &file.content {
            InputContent::Bytes(bytes) => send(link, bytes, &mut deadline).await?,
            InputContent::CopyOf(path) => send_copy(link, path, &mut deadline).await?,
        }
        let id = link.request(&Request::EndFile { name: &name });
        let answer = link.answer_by(id, deadline).await?;
        answer.map_err(|cause| Error::new(format!("can't give the script {name}: {cause}")))?;
    }
    Ok(())
}

async fn send(link: &mut Link, bytes: &[u8], deadline: &mut Instant) -> Result<(), Lost> {
    *deadline += time_for(bytes.len() as u64);
    for chunk in bytes.chunks(CHUNK_BYTES) {
        let sending = link.outbox.send_in_turn(Kind::File, chunk);
        if timeout_at(*deadline, sending).await.is_err() {
            return Err(link.too_slow());
        }
    }
    Ok(())
}

async fn send_copy(link: &mut Link, path: &Path, deadline: &mut Instant) -> Result<(), Error> {
    let unreadable = |cause| Error::io("can't read", path, &cause);
    let file = std::fs::File::open(path).map_err(unreadable)?;
    let mut rest = file.take(MAX_TOTAL_BYTES);
    loop {
        let reading = off_thread(move || {
            let mut batch = Vec::new();
            (&mut rest)
                .take(BATCH_BYTES as u64)
                .read_to_end(&mut batch)?;
            Ok((rest, batch))
        });
        let batch;
        (rest, batch) = reading.await?.map_err(unreadable)?;
        send(link, &batch, deadline).await?;
        if batch.len() < BATCH_BYTES {
            return Ok(());
        }
    }
}

/// The files that the last script wrote, copied to `keep_in` if that is given.
pub(super) async fn take_written(
    link: &mut Link,
    keep_in: Option<PathBuf>,
    cancelled: BoxFuture<'_, ()>,
) -> WrittenFiles {
    if link.is_lost() {
        return unlisted("they were lost with the launcher.");
    }
    let patience = cancelled.then(|()| tokio::time::sleep(TIME_ONCE_CANCELLED));
    let patience = patience.shared();
    let mut deadline = Instant::now() + LEAST_TIME;
    let mut list = FileList::new(keep_in);
    let surveyed = tokio::select! {
        surveyed = survey(link, &mut list, deadline) => surveyed,
        () = patience.clone() => return unlisted("the run was cancelled."),
    };
    let files = match surveyed {
        Ok(files) => files,
        Err(Lost(why)) => return unlisted(why),
    };
    for file in files {
        let mut copy = None;
        if let Some(folder) = list.folder_for(&file.name, file.size) {
            deadline += TIME_FOR_A_FILE + time_for(file.size);
            copy = Some(tokio::select! {
                biased;
                () = patience.clone() => Err(Omission::Cancelled),
                fetched = fetch(link, &file, &folder, deadline) => fetched,
            });
        }
        list.add(&file.name, file.size, copy);
    }
    list.finish()
}

/// A file as the relay lists it, whose name has been checked.
struct FarFile {
    number: usize,
    name: PathBuf,
    size: u64,
}

async fn survey(
    link: &mut Link,
    list: &mut FileList,
    deadline: Instant,
) -> Result<Vec<FarFile>, Lost> {
    let wanted = link.request(&Request::ListFiles {
        max_entries: MAX_ENTRIES,
        max_depth: MAX_DEPTH,
    });
    let mut files = Vec::new();
    let mut number = 0;
    // A folder is an entry, and may also be said to have too many.
    for _ in 0..3 * MAX_ENTRIES {
        match link.receive_by(deadline).await? {
            Frame::Report(Report::Answer { id, .. }) if id == wanted => return Ok(files),
            Frame::Report(Report::File { name, size }) => {
                if !is_plain(&name) {
                    list.pass_over(Path::new(&name), &Omission::UnusableName);
                } else if files.len() == MAX_FILES {
                    list.pass_over(Path::new(&name), &Omission::TooManyFiles);
                } else {
                    let name = name.into();
                    files.push(FarFile { number, name, size });
                }
                number += 1;
            }
            Frame::Report(Report::PassedOver { name, reason }) => {
                let reason = match reason {
                    Omission::Unreadable(cause) | Omission::Unwritable(cause) => {
                        Omission::Unreadable(relays_words(&cause))
                    }
                    reason => reason,
                };
                list.pass_over(Path::new(&name), &reason);
            }
            _ => {}
        }
    }
    Err(link.garbled())
}

/// Whether it is a relative path that goes only downwards, and means the same here as there.
fn is_plain(name: &str) -> bool {
    let is_plain_part = |part: &str| {
        let first = Path::new(part).components().next();
        // On Windows, a colon would name a stream inside another file.
        let is_odd = part.contains('\0') || (cfg!(windows) && part.contains(':'));
        first == Some(Component::Normal(part.as_ref())) && part.len() <= 1024 && !is_odd
    };
    name.split('/').count() <= MAX_DEPTH && name.split('/').all(is_plain_part)
}

/// Copies a file whole into `folder`, or else leaves none.
async fn fetch(
    link: &mut Link,
    file: &FarFile,
    folder: &Path,
    deadline: Instant,
) -> Result<PathBuf, Omission> {
    let &FarFile { number, size, .. } = file;
    let mut copy = NewFile::create(folder, &file.name).map_err(unwritable)?;
    let wanted = link.request(&Request::ReadFile { number, size });
    let mut bytes_left = size;
    let mut batch = Vec::new();
    let mut written = Ok(());
    let error = loop {
        let frame = link.receive_by(deadline).await;
        match frame.map_err(|Lost(why)| Omission::Unreadable(why))? {
            Frame::File(bytes) if bytes.len() as u64 > bytes_left => {
                return Err(Omission::Unreadable(link.garbled().0));
            }
            Frame::File(bytes) => {
                bytes_left -= bytes.len() as u64;
                batch.extend(bytes);
            }
            Frame::Report(Report::Answer { id, error }) if id == wanted => break error,
            _ => {}
        }
        // After a fault the rest is still read, so that none of it goes to the next file.
        if batch.len() >= BATCH_BYTES {
            written = written.and(copy.append(std::mem::take(&mut batch)).await);
        }
    };
    match error {
        Some(cause) => return Err(Omission::Unreadable(relays_words(&cause))),
        None if bytes_left > 0 => return Err(Omission::Unreadable("it has shrunk".to_owned())),
        None => written.and(copy.append(batch).await).map_err(unwritable)?,
    }
    copy.is_whole = true;
    Ok(folder.join(&file.name))
}

fn unwritable(cause: io::Error) -> Omission {
    Omission::Unwritable(cause.to_string())
}

/// A file that is removed again unless it has been written whole.
struct NewFile<'a> {
    /// A handle from which no name leads out, or to a device.
    folder: Dir,
    name: &'a Path,
    file: Option<cap_std::fs::File>,
    is_whole: bool,
}

impl<'a> NewFile<'a> {
    fn create(folder: &Path, name: &'a Path) -> io::Result<Self> {
        std::fs::create_dir_all(folder)?;
        let folder = Dir::open_ambient_dir(folder, cap_std::ambient_authority())?;
        if let Some(parent) = name.parent() {
            folder.create_dir_all(parent)?;
        }
        let file = folder.open_with(name, OpenOptions::new().write(true).create_new(true))?;
        Ok(Self {
            folder,
            name,
            file: Some(file),
            is_whole: false,
        })
    }

    async fn append(&mut self, bytes: Vec<u8>) -> io::Result<()> {
        let mut file = self.file.take().ok_or(io::ErrorKind::Other)?;
        let writing = off_thread(move || file.write_all(&bytes).map(|()| file));
        self.file = Some(writing.await.map_err(io::Error::other)??);
        Ok(())
    }
}

impl Drop for NewFile<'_> {
    fn drop(&mut self) {
        self.file = None;
        if !self.is_whole {
            _ = self.folder.remove_file(self.name);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_name_that_stays_inside_is_plain() {
        for name in ["a", "a b/é.csv", ".hidden", "a..b"] {
            assert!(is_plain(name), "{name}");
        }
        let deep = "a/".repeat(MAX_DEPTH) + "b";
        for name in [
            "", "/a", "a/", "../a", "a/../b", "./a", "a//b", "a\0", &deep,
        ] {
            assert!(!is_plain(name), "{name}");
        }
    }
}
