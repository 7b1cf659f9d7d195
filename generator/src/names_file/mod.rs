//! The names file, and what both back ends have to say about names.

mod findings;
mod leftovers;
mod pinning;
mod views;

use std::path::Path;

pub use self::findings::NameFindings;
pub use self::pinning::pinned_definitions;
pub use self::views::Views;
use crate::diagnostic::Diagnostic;
use crate::lock::{self, Language, Lock, check_section};
use crate::read::read_text;
use crate::{python, rust};

/// A names file whose names are all usable. The default is one that is yet to be written.
#[derive(Debug, Default)]
pub struct NamesFile {
    label: String,
    text: String,
    lock: Lock,
}

impl NamesFile {
    /// Reads the file, or reports each of its faults.
    pub fn read(path: &Path) -> Result<Self, Vec<Diagnostic>> {
        const HELP: &str = "`protoagent-tools generate --names FILE` writes a names file";
        let text = match read_text(path) {
            Ok(text) if text.is_empty() => {
                let fault = Diagnostic::new(format!("{} is empty", path.display()));
                return Err(vec![fault.with_help(HELP)]);
            }
            Ok(text) => text,
            Err(fault) if path.exists() => return Err(vec![fault]),
            Err(fault) => return Err(vec![fault.with_help(HELP)]),
        };
        Self::parse(&path.display().to_string(), text)
    }

    /// The same for the text of the file `label`.
    pub fn parse(label: &str, text: String) -> Result<Self, Vec<Diagnostic>> {
        let lock = lock::parse(label, &text).map_err(|fault| vec![fault])?;
        let file = Self {
            label: label.to_owned(),
            text,
            lock,
        };
        let mut faults = Vec::new();
        for rules in [&python::RULES, &rust::RULES] {
            for mut fault in check_section(file.lock.section(rules.language), rules) {
                fault.path.insert(0, rules.language.key().to_owned());
                faults.push((fault.path, fault.message));
            }
        }
        if faults.is_empty() {
            Ok(file)
        } else {
            Err(file.placed(faults))
        }
    }

    /// The names and positions that it fixes.
    pub fn lock(&self) -> &Lock {
        &self.lock
    }

    /// The file's text once it holds `lock`, which came from its own by [`Views::extended`].
    /// `None` if it does already.
    pub fn text_with(&self, lock: &Lock) -> Option<String> {
        if *lock == self.lock && !self.text.is_empty() {
            return None;
        }
        Some(lock::updated(&self.text, &self.lock, lock))
    }

    /// The languages that it has names for.
    pub fn languages(&self) -> Vec<Language> {
        let has_names = |language: &Language| !self.lock.section(*language).is_empty();
        Language::ALL.into_iter().filter(has_names).collect()
    }

    /// Each message, at the place in the file that its keys lead to.
    fn placed(&self, faults: Vec<(Vec<String>, String)>) -> Vec<Diagnostic> {
        let (paths, messages): (Vec<_>, Vec<_>) = faults.into_iter().unzip();
        let spans = lock::locate(&self.text, &paths).into_iter();
        let place = |(span, message)| Diagnostic::at(&self.label, &self.text, span, message);
        spans.zip(messages).map(place).collect()
    }
}
