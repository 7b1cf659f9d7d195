//! Tells the folders of live hosts from those of dead ones, on Windows.
//!
//! Before a host makes a folder, it creates an event of the same name, which the system destroys
//! however the host ends. A lock on the folder itself would keep it from being removed.

use std::io;
use std::os::windows::io::OwnedHandle;
use std::path::{Component, Path, PathBuf, Prefix};

use crate::sandbox::named_event;

/// Not the one of Unix, since a host under WSL may share the parent folder.
const PREFIX: &str = "protoagent-win-";
const DIGITS: usize = 16;

/// The right to a folder, for as long as this is kept.
pub(super) struct Claim {
    _event: OwnedHandle,
}

/// Creates a folder in `parent`, whose permissions it inherits.
pub(super) fn create_claimed(parent: &Path) -> io::Result<(PathBuf, Claim)> {
    let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
    let name = format!("{PREFIX}{:0DIGITS$x}", high ^ low);
    let claim = claim(&name)?;
    let path = parent.join(name);
    std::fs::create_dir(&path)?;
    Ok((path, claim))
}

/// The folders in `parent` whose hosts have died, each claimed as it is reached.
pub(super) fn abandoned_in(parent: &Path) -> impl Iterator<Item = (PathBuf, Claim)> {
    let entries = parent.read_dir().ok().filter(|_| !is_remote(parent));
    entries.into_iter().flatten().flatten().filter_map(|entry| {
        let name = entry.file_name();
        let name = name.to_str().filter(|name| is_marked(name))?;
        Some((entry.path(), claim(name).ok()?))
    })
}

fn claim(name: &str) -> io::Result<Claim> {
    // A user's hosts in other logon sessions have the same folder.
    let (event, is_new) = named_event(&format!(r"Global\{name}"))?;
    if !is_new {
        return Err(io::ErrorKind::AlreadyExists.into());
    }
    Ok(Claim { _event: event })
}

fn is_marked(name: &str) -> bool {
    let digits = name.strip_prefix(PREFIX).unwrap_or_default();
    digits.len() == DIGITS && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
}

/// Whether other machines may share the folder. Their events can't be seen from here.
fn is_remote(folder: &Path) -> bool {
    let real = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    let Some(Component::Prefix(prefix)) = real.components().next() else {
        return false;
    };
    matches!(prefix.kind(), Prefix::UNC(..) | Prefix::VerbatimUNC(..))
}
