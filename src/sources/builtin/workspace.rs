//! Decides which paths the built-in tools may touch.

use std::fs::File;
use std::io;
use std::path::{Component, Path, PathBuf};

use cap_std::fs::{Dir, OpenOptions};
use same_file::Handle;

use crate::Error;
use crate::paths::{pending_folder, real_logins_folder};

/// No system opens a longer one.
const MAX_PATH_BYTES: usize = 4096;

/// The folders that the built-in tools may read.
pub(crate) struct Workspace {
    roots: Vec<WorkspaceRoot>,
    /// The config, MCP config and audit files in use. They may not exist yet, so they are looked
    /// up at each call.
    protected: Vec<PathBuf>,
    audit_file: Option<PathBuf>,
    logins: Option<PathBuf>,
}

struct WorkspaceRoot {
    /// The folder as the operator named it, made absolute.
    given: PathBuf,
    /// The same, with no links in it.
    real: PathBuf,
    /// Files are opened through this, so that a link swapped in after the check can't lead outside.
    handle: Dir,
}

/// A path with no links in it, inside a root.
pub(super) struct ResolvedPath<'a> {
    root: &'a WorkspaceRoot,
    pub(super) real: PathBuf,
}

impl WorkspaceRoot {
    fn open(folder: &Path) -> io::Result<Self> {
        let real = folder.canonicalize()?;
        Ok(Self {
            given: std::path::absolute(folder)?,
            handle: Dir::open_ambient_dir(&real, cap_std::ambient_authority())?,
            real,
        })
    }
}

impl Workspace {
    /// A workspace of `folders`, in which the `protected` files can't be read.
    pub(crate) fn open(
        folders: &[PathBuf],
        protected: &[PathBuf],
        audit_file: Option<&Path>,
    ) -> Result<Self, Error> {
        let mut roots = Vec::new();
        for folder in folders {
            let root = WorkspaceRoot::open(folder)
                .map_err(|cause| Error::io("can't open the workspace", folder, &cause))?;
            roots.push(root);
        }
        let protected = protected
            .iter()
            .filter_map(|path| std::path::absolute(path).ok())
            .collect();
        let audit_file = audit_file.and_then(|path| std::path::absolute(path).ok());
        Ok(Self {
            roots,
            protected,
            audit_file,
            logins: real_logins_folder(),
        })
    }

    /// The folders that count as outside: the audit's notes of calls in flight, and the logins.
    pub(super) fn hidden_folders(&self) -> Vec<PathBuf> {
        let notes = self.audit_file.as_deref().map(pending_folder);
        notes.into_iter().chain(self.logins.clone()).collect()
    }

    /// Where `path` leads, if that is inside a root. A relative path starts from the first root.
    pub(super) fn resolve(&self, path: &str) -> Result<ResolvedPath<'_>, String> {
        if path.len() > MAX_PATH_BYTES {
            return Err(format!(
                "the path is over the limit of {MAX_PATH_BYTES} bytes"
            ));
        }
        let outside = || format!("`{path}` is outside the workspace");
        let joined = self.roots.first().ok_or_else(outside)?.real.join(path);
        // The spelling is checked first, so that the answer says nothing of what exists outside.
        let spelt = without_dots(&joined);
        let is_spelt_inside = |root: &WorkspaceRoot| {
            is_spelt_under(&spelt, &root.real) || is_spelt_under(&spelt, &root.given)
        };
        if !self.roots.iter().any(is_spelt_inside) {
            return Err(outside());
        }
        match joined.canonicalize() {
            Ok(real) => {
                let root = self.root_of(&real).ok_or_else(outside)?;
                Ok(ResolvedPath { root, real })
            }
            Err(cause) if self.would_be_inside(&joined) => {
                Err(format!("can't open `{path}`: {cause}"))
            }
            Err(_) => Err(outside()),
        }
    }

    fn root_of(&self, real: &Path) -> Option<&WorkspaceRoot> {
        let hidden = self.hidden_folders();
        if hidden.iter().any(|folder| real.starts_with(folder)) {
            return None;
        }
        self.roots.iter().find(|root| real.starts_with(&root.real))
    }

    /// Whether the part of `path` that exists leads inside a root.
    fn would_be_inside(&self, path: &Path) -> bool {
        let existing = path.ancestors().find_map(|part| part.canonicalize().ok());
        existing.is_some_and(|real| self.root_of(&real).is_some())
    }

    /// Opens a regular file that holds no secrets of the host's.
    pub(super) fn open_file(&self, path: &str) -> Result<File, String> {
        let resolved = self.resolve(path)?;
        if resolved.real.is_dir() {
            return Err(format!("`{path}` is a folder: use list_dir"));
        }
        let unreadable = |cause| format!("can't open `{path}`: {cause}");
        let file = resolved.open().map_err(unreadable)?;
        if is_environment_file(Path::new(path))
            || is_environment_file(&resolved.real)
            || self.is_protected(&file).map_err(unreadable)?
        {
            return Err(format!(
                "`{path}` may hold secrets, so the built-in tools don't read it"
            ));
        }
        if !file.metadata().map_err(unreadable)?.is_file() {
            return Err(format!("`{path}` is not a regular file"));
        }
        Ok(file)
    }

    /// Whether `file` is one of the protected files or a login, under any name.
    fn is_protected(&self, file: &File) -> io::Result<bool> {
        let opened = Handle::from_file(file.try_clone()?)?;
        let logins = self.logins.iter().flat_map(|folder| folder.read_dir());
        let logins = logins.flatten().flatten().map(|entry| entry.path());
        let protected = self.protected.iter().cloned().chain(logins);
        // Comparing opens them, and opening a pipe would wait for a writer.
        for path in protected.filter(|path| path.is_file()) {
            match Handle::from_path(path) {
                Ok(protected) if protected == opened => return Ok(true),
                Ok(_) => {}
                // A file that can't be read is not the one that is open for reading.
                Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied => {}
                // A login's draft is there only for a moment.
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
                Err(cause) => return Err(cause),
            }
        }
        Ok(false)
    }

    /// How a call would name a file: relative to the first root, or else in full.
    pub(super) fn spelling(&self, real: &Path) -> String {
        let mut path = real;
        if let Some(root) = self.roots.first() {
            path = real.strip_prefix(&root.real).unwrap_or(real);
        }
        dunce::simplified(path)
            .to_string_lossy()
            .replace(std::path::MAIN_SEPARATOR, "/")
    }
}

impl ResolvedPath<'_> {
    fn relative_to_root(&self) -> PathBuf {
        let relative = self.real.strip_prefix(&self.root.real);
        Path::new(".").join(relative.unwrap_or(&self.real))
    }

    fn open(&self) -> io::Result<File> {
        let mut options = OpenOptions::new();
        options.read(true);
        // Opening a pipe would wait for a writer.
        #[cfg(unix)]
        cap_std::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
        let path = self.relative_to_root();
        Ok(self.root.handle.open_with(path, &options)?.into_std())
    }

    pub(super) fn entries(&self) -> io::Result<cap_std::fs::ReadDir> {
        self.root.handle.read_dir(self.relative_to_root())
    }
}

fn is_spelt_under(path: &Path, folder: &Path) -> bool {
    if !cfg!(windows) {
        return path.starts_with(folder);
    }
    // There case doesn't count, and a real path starts with `\\?\`, which nobody writes.
    let plain = |path: &Path| {
        let text = path
            .to_string_lossy()
            .to_lowercase()
            .replace(r"\\?\unc\", r"\\");
        PathBuf::from(text.trim_start_matches(r"\\?\"))
    };
    plain(path).starts_with(plain(folder))
}

/// `path` with each `..` taken by its spelling, whatever links it has.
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
