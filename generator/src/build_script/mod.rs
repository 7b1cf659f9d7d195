//! The API for build scripts.

mod rendered;
mod selection;

use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

pub use self::rendered::Rendered;
use crate::catalog::Catalog;
use crate::diagnostic::{Diagnostic, quoted};
use crate::lock::Language;
use crate::names_file::NamesFile;
use crate::read::{Loaded, find_user_tools, read_file};

/// Writes the Rust bindings of one file of definitions to `OUT_DIR`, for
/// `protoagent_runtime::include_tools!()`.
///
/// It is short for `Builder::new().schemas(path).generate()`.
pub fn generate(path: impl AsRef<Path>) -> Result<(), Error> {
    Builder::new().schemas(path).generate()
}

/// Generates from several sources, for some of their tools, under another name, with the Python
/// stub too, or as text.
///
/// ```no_run
/// protoagent_generator::Builder::new().schemas("tracker.json").tools_dir("tools").python_stub(true).generate()?;
/// # Ok::<(), protoagent_generator::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use = "nothing is written until `generate` is called"]
pub struct Builder {
    schemas: Vec<PathBuf>,
    tools_dirs: Vec<PathBuf>,
    /// `None` selects every tool.
    tools: Option<Vec<String>>,
    names: Option<PathBuf>,
    python_stub: bool,
    name: Option<String>,
    out_dir: Option<PathBuf>,
}

impl Builder {
    /// A builder with no source yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a file of definitions, such as one that `protoagent-tools pull` wrote. Cargo runs a
    /// build script in its package's folder, so a relative path starts there.
    pub fn schemas(mut self, path: impl AsRef<Path>) -> Self {
        self.schemas.push(path.as_ref().to_owned());
        self
    }

    /// Adds a folder of user tools. Only their definitions are used, and none of their code is run.
    pub fn tools_dir(mut self, path: impl AsRef<Path>) -> Self {
        self.tools_dirs.push(path.as_ref().to_owned());
        self
    }

    /// Generates only these tools, and those of earlier calls. An empty list adds none.
    ///
    /// A word is a tool's name, `python_tools:NAME`, or for a pulled file `mcp:SERVER`,
    /// `mcp:SERVER:read-only` or `mcp:SERVER:writes`. Types and methods keep the names that they
    /// have with every tool.
    pub fn tools(mut self, words: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let words = words.into_iter().map(|word| word.as_ref().to_owned());
        self.tools.get_or_insert_default().extend(words);
        self
    }

    /// Takes names and positions from a names file, which `protoagent-tools generate --names`
    /// writes. The file is only read, and there is a warning if it is behind the tools.
    pub fn names(self, path: impl AsRef<Path>) -> Self {
        Self {
            names: Some(path.as_ref().to_owned()),
            ..self
        }
    }

    /// Whether to write the Python stub, `NAME.py`, beside the bindings.
    pub fn python_stub(self, python_stub: bool) -> Self {
        Self {
            python_stub,
            ..self
        }
    }

    /// Names the output `NAME.rs`, for `include_tools!("NAME")`. By default it is
    /// `protoagent_tools`.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self {
            name: Some(name.into()),
            ..self
        }
    }

    /// Writes to this folder, which is made if need be, and not to `OUT_DIR`.
    pub fn out_dir(self, path: impl AsRef<Path>) -> Self {
        Self {
            out_dir: Some(path.as_ref().to_owned()),
            ..self
        }
    }

    /// Writes each file whose content has changed, and has Cargo run the script again when a source
    /// does.
    ///
    /// A fault in part of an imported schema widens that part's type, and any other fault leaves its
    /// tool out. Each is a warning through Cargo. A tool that is never bridged is left out silently.
    ///
    /// # Errors
    ///
    /// Those of [`Builder::render`], or a file can't be written.
    pub fn generate(&self) -> Result<(), Error> {
        self.require_source()?;
        let out_dir = self.output_folder()?;
        let name = self.output_name()?;
        for path in self
            .schemas
            .iter()
            .chain(&self.tools_dirs)
            .chain(&self.names)
        {
            println!("cargo::rerun-if-changed={}", path.display());
        }

        let rendered = self.render()?;
        // Cargo takes one line at a time, and labels each as a warning itself.
        for line in rendered.warnings().iter().flat_map(|report| report.lines()) {
            println!("cargo::warning={line}");
        }
        write_on_change(&out_dir, &format!("{name}.rs"), &rendered.rust())?;
        if self.python_stub {
            write_on_change(&out_dir, &format!("{name}.py"), &rendered.python())?;
        }
        Ok(())
    }

    /// Reads the sources, for their text in either language. It writes and prints nothing.
    ///
    /// ```no_run
    /// let rendered = protoagent_generator::Builder::new().schemas("tracker.json").render()?;
    /// assert!(rendered.warnings().is_empty());
    /// print!("{}", rendered.rust());
    /// # Ok::<(), protoagent_generator::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// A source is unusable as a whole, two tools have one name, a word given to
    /// [`Builder::tools`] selects no usable tool, or the names file has a fault.
    pub fn render(&self) -> Result<Rendered, Error> {
        self.require_source()?;
        let loaded = self.read()?;
        let words = self.tools.as_deref();
        let selected = selection::select(words, &loaded).map_err(Error)?;
        let catalog = Catalog::new(loaded.definitions).map_err(Error)?;
        selection::require_usable(words.unwrap_or_default(), &catalog).map_err(Error)?;
        let names = self.names.as_deref().map(NamesFile::read).transpose();
        let mut rendered = Rendered::new(catalog, names.map_err(Error)?, selected, &loaded.faults);
        let languages: &[_] = match self.python_stub {
            true => &Language::ALL,
            false => &[Language::Rust],
        };
        rendered.check_names(languages).map_err(Error)?;
        Ok(rendered)
    }

    fn require_source(&self) -> Result<(), Diagnostic> {
        if self.schemas.is_empty() && self.tools_dirs.is_empty() {
            return Err(Diagnostic::new("there is nothing to generate from")
                .with_help("name a source with `.schemas(FILE)` or `.tools_dir(DIR)`"));
        }
        Ok(())
    }

    fn output_folder(&self) -> Result<PathBuf, Diagnostic> {
        match (&self.out_dir, env::var_os("OUT_DIR")) {
            (Some(chosen), _) => Ok(chosen.clone()),
            (None, Some(from_cargo)) => Ok(from_cargo.into()),
            (None, None) => Err(Diagnostic::new("OUT_DIR is not set")
                .with_help("call this from build.rs, or name a folder with `.out_dir(DIR)`")),
        }
    }

    fn output_name(&self) -> Result<&str, Diagnostic> {
        let name = self.name.as_deref().unwrap_or("protoagent_tools");
        if name.is_empty() || name.contains(['/', '\\', ':']) {
            let fault = Diagnostic::new(format!("the name {} is not a file's name", quoted(name)));
            return Err(fault.with_help("to choose the folder, use `.out_dir(DIR)`"));
        }
        Ok(name)
    }

    fn read(&self) -> Result<Loaded, Error> {
        let mut all = Loaded::default();
        let mut unusable = Vec::new();
        for path in &self.schemas {
            match read_file(path) {
                Ok(loaded) => {
                    all.faults.extend(loaded.faults);
                    all.definitions.extend(loaded.definitions);
                }
                Err(fault) => unusable.push(fault),
            }
        }
        for path in &self.tools_dirs {
            match find_user_tools(path) {
                Ok(found) => {
                    let faults = found.faults.into_iter().map(|(_, fault)| fault);
                    all.faults.extend(faults);
                    let tools = found.folders.into_iter().flat_map(|folder| folder.tools);
                    all.definitions.extend(tools.map(|tool| tool.definition));
                }
                Err(fault) => unusable.push(fault),
            }
        }
        if unusable.is_empty() {
            Ok(all)
        } else {
            Err(Error(unusable))
        }
    }
}

fn write_on_change(folder: &Path, name: &str, text: &str) -> Result<(), Diagnostic> {
    let path = folder.join(name);
    if fs::read(&path).is_ok_and(|present| present == text.as_bytes()) {
        return Ok(());
    }
    let written = fs::create_dir_all(folder).and_then(|()| fs::write(&path, text));
    written.map_err(|cause| Diagnostic::new(format!("can't write {}: {cause}", path.display())))
}

/// Why nothing was generated: each fault, with its place.
///
/// `Debug` gives the same text as `Display`, since that is what `fn main() -> Result` and `unwrap`
/// print.
pub struct Error(Vec<Diagnostic>);

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reports: Vec<_> = self.0.iter().map(Diagnostic::to_string).collect();
        formatter.write_str(&reports.join("\n\n"))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl std::error::Error for Error {}

#[doc(hidden)]
impl From<Diagnostic> for Error {
    fn from(fault: Diagnostic) -> Self {
        Self(vec![fault])
    }
}
