//! Both back ends' views of one catalog, under one lock.

use std::cell::OnceCell;

use crate::catalog::{Catalog, Tool};
use crate::lock::{Language, Lock, Section};
use crate::python::PythonModule;
use crate::rust::RustBindings;
use crate::type_names::{Contest, LockedTools};

/// The names of a catalog in each language, worked out when they are first needed.
pub struct Views<'a> {
    pub(super) python: &'a PythonModule,
    pub(super) lock: &'a Lock,
    rust: OnceCell<RustBindings<'a>>,
}

impl<'a> Views<'a> {
    /// `python` must have been made with `lock`.
    pub fn new(python: &'a PythonModule, lock: &'a Lock) -> Self {
        Self {
            python,
            lock,
            rust: OnceCell::new(),
        }
    }

    /// The Rust view.
    pub fn rust(&self) -> &RustBindings<'a> {
        let catalog: &'a Catalog = self.python.catalog();
        self.rust
            .get_or_init(|| RustBindings::locked(catalog, self.lock))
    }

    /// The lock, with all that it needs to keep the selected tools' names in these languages.
    pub fn extended(&self, selected: &dyn Fn(&Tool) -> bool, languages: &[Language]) -> Lock {
        let mut lock = self.lock.clone();
        for &language in languages {
            let recorded = self.record(language, selected);
            lock.section_mut(language).extend(recorded);
        }
        lock
    }

    pub(super) fn record(&self, language: Language, selected: &dyn Fn(&Tool) -> bool) -> Section {
        match language {
            Language::Python => self.python.record(selected),
            Language::Rust => self.rust().record(selected),
        }
    }

    pub(super) fn locked_tools(&self, language: Language) -> &LockedTools {
        match language {
            Language::Python => self.python.locked_tools(),
            Language::Rust => self.rust().locked_tools(),
        }
    }

    pub(super) fn contests(&self, language: Language) -> &[Contest] {
        match language {
            Language::Python => self.python.contests(),
            Language::Rust => self.rust().contests(),
        }
    }
}
