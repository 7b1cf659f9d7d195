//! Decides which paths the built-in tools may touch.

use std::io;
use std::path::{Component, Path, PathBuf};

use cap_std::fs::{Dir, OpenOptions};

use crate::Error;

pub(crate) struct Workspace {
    roots: Vec<Root>,
    /// The config, MCP config and audit files in use. They may not exist yet, so they are resolved at each call.
    protected: Vec<PathBuf>,
}

struct Root {
    given: PathBuf,
    real: PathBuf,
    /// Files are opened through this, so that a link swapped in after the check still can't lead outside.
    handle: Dir,
}

/// A path with no links in it, inside a root.
pub(super) struct Place<'a> {
    root: &'a Root,
    pub(super) real: PathBuf,
}

impl Workspace {
    pub(crate) fn open(folders: &[PathBuf], protected: &[PathBuf]) -> Result<Self, Error> {
        let open = |folder: &PathBuf| {
            let real = folder.canonicalize()?;
            let handle = Dir::open_ambient_dir(&real, cap_std::ambient_authority())?;
            io::Result::Ok(Root {
                given: std::path::absolute(folder)?,
                real,
                handle,
            })
        };
        let roots = folders.iter().map(|folder| {
            open(folder).map_err(|cause| Error::io("can't open the workspace", folder, &cause))
        });
        let protected = protected
            .iter()
            .filter_map(|path| std::path::absolute(path).ok())
            .collect();
        Ok(Self {
            roots: roots.collect::<Result<_, _>>()?,
            protected,
        })
    }

    pub(super) fn resolve(&self, path: &str) -> Result<Place<'_>, String> {
        let outside = || format!("`{path}` is outside the workspace");
        let joined = self.roots.first().ok_or_else(outside)?.real.join(path);
        // Judged by its spelling first, so that the answer says nothing of what exists outside.
        let spelt = without_dots(&joined);
        if !self
            .roots
            .iter()
            .any(|root| spelt.starts_with(&root.real) || spelt.starts_with(&root.given))
        {
            return Err(outside());
        }
        let place = |real: PathBuf| {
            Some(Place {
                root: self
                    .roots
                    .iter()
                    .find(|root| real.starts_with(&root.real))?,
                real,
            })
        };
        match joined.canonicalize() {
            Ok(real) => place(real).ok_or_else(outside),
            Err(cause) => {
                joined
                    .ancestors()
                    .find_map(|folder| folder.canonicalize().ok())
                    .and_then(place)
                    .ok_or_else(outside)?;
                Err(format!("can't open `{path}`: {cause}"))
            }
        }
    }

    /// Opens a regular file that holds no secrets of the host's.
    pub(super) fn open_file(&self, path: &str) -> Result<std::fs::File, String> {
        let place = self.resolve(path)?;
        let unreadable = |cause| format!("can't open `{path}`: {cause}");
        let mut options = OpenOptions::new();
        // Opening a pipe would wait for a writer.
        #[cfg(unix)]
        cap_std::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
        if place.real.is_dir() {
            return Err(format!("`{path}` is a folder: use list_dir"));
        }
        let file = place
            .root
            .handle
            .open_with(place.inside(), options.read(true))
            .map_err(unreadable)?
            .into_std();
        let metadata = file.metadata().map_err(unreadable)?;
        let is_protected = self
            .protected
            .iter()
            .any(|protected| is_same_file(protected, &place.real, &metadata));
        if is_protected || is_environment_file(Path::new(path)) || is_environment_file(&place.real)
        {
            return Err(format!(
                "`{path}` may hold secrets, so the built-in tools don't read it"
            ));
        }
        if !metadata.is_file() {
            return Err(format!("`{path}` is not a regular file"));
        }
        Ok(file)
    }

    /// How a call would name a file: relative to the first root, or else in full.
    pub(super) fn spelling(&self, real: &Path) -> String {
        let relative = self
            .roots
            .first()
            .and_then(|root| real.strip_prefix(&root.real).ok());
        relative
            .unwrap_or(real)
            .to_string_lossy()
            .replace(std::path::MAIN_SEPARATOR, "/")
    }
}

impl Place<'_> {
    fn inside(&self) -> PathBuf {
        Path::new(".").join(
            self.real
                .strip_prefix(&self.root.real)
                .unwrap_or(&self.real),
        )
    }

    pub(super) fn entries(&self) -> io::Result<cap_std::fs::ReadDir> {
        self.root.handle.read_dir(self.inside())
    }
}

fn without_dots(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            clean.pop();
        } else {
            clean.push(part);
        }
    }
    clean
}

fn is_environment_file(path: &Path) -> bool {
    let name = path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let is_template = [".example", ".sample", ".template"]
        .iter()
        .any(|ending| name.ends_with(ending));
    (name.starts_with(".env.") || name.ends_with(".env") || name == ".envrc") && !is_template
}

#[cfg(unix)]
fn is_same_file(protected: &Path, _real: &Path, opened: &std::fs::Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    protected
        .metadata()
        .is_ok_and(|protected| (protected.dev(), protected.ino()) == (opened.dev(), opened.ino()))
}

#[cfg(not(unix))]
fn is_same_file(protected: &Path, real: &Path, _opened: &std::fs::Metadata) -> bool {
    protected
        .canonicalize()
        .is_ok_and(|protected| protected == real)
}
