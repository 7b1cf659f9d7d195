//! The shapes of results, learned from calls: field names and types, never values.

mod file;
mod keys;
mod learned;
mod sample;
mod shape;
mod variation;

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use protoagent_generator::internal::{SourceId, Tool};
use serde_json::Value;

use self::file::Stamp;
use self::learned::Learned;
use self::shape::Shape;
use crate::resources::{Reservation, memory_when_parsed, parse_compact};
use crate::{Error, Output, lock};

/// Longer text is not parsed, since the call waits for that.
const MAX_TEXT_BYTES: usize = 8 << 20;

/// A schema for each tool whose results have been seen, and have one type.
pub(crate) type Known = BTreeMap<String, Value>;

/// What this host has learned, and the file that it shares with other hosts.
pub(crate) struct Shapes(Arc<SharedFile>);

struct SharedFile {
    path: PathBuf,
    learned: Mutex<Learned>,
    hasher: RandomState,
    /// The file as this host last saw it.
    stamp: Mutex<Stamp>,
    /// Held from reading the file to adopting it, so that an old reading can't follow a newer one.
    turn: Mutex<()>,
}

impl Shapes {
    pub(crate) fn open(path: &Path) -> Result<Self, Error> {
        let stamp = Stamp::of(path);
        let learned = Learned::new(file::read(path)?);
        let path =
            std::path::absolute(path).map_err(|cause| Error::io("can't find", path, &cause))?;
        Ok(Self(Arc::new(SharedFile {
            path,
            learned: Mutex::new(learned),
            hasher: RandomState::new(),
            stamp: Mutex::new(stamp),
            turn: Mutex::default(),
        })))
    }

    /// Each tool's schema. It is the same `Arc` until one changes.
    pub(crate) fn known(&self) -> Arc<Known> {
        lock(&self.0.learned).known()
    }

    /// What tells one call's arguments from another's, if the tool's definition says so little of
    /// its results that they are to be observed.
    pub(crate) fn hash_if_observed(&self, tool: &Tool, arguments: &Value) -> Option<u64> {
        let definition = tool.definition();
        // What `read_file` returns depends on the file, not on the tool.
        let is_learned = tool.has_loose_result() && definition.source != SourceId::Builtin;
        let is_observed = is_learned && !lock(&self.0.learned).has_lost(&definition.name);
        is_observed.then(|| self.0.hasher.hash_one(arguments))
    }

    /// Learns from one result. What it parses counts in `memory`.
    pub(crate) fn observe(
        &self,
        tool: &Tool,
        arguments_hash: u64,
        output: &Output,
        memory: &mut Reservation,
    ) {
        if let Some(seen) = shape_of(tool, output, memory) {
            lock(&self.0.learned).add_call(tool, arguments_hash, seen);
        }
    }

    /// Writes what has been learned, if anything has, and takes in what other hosts wrote.
    pub(crate) async fn save(&self) -> Result<(), Error> {
        if self.0.is_up_to_date() {
            return Ok(());
        }
        let shared = Arc::clone(&self.0);
        match tokio::task::spawn_blocking(move || shared.synchronise()).await {
            Ok(saved) => saved,
            Err(cause) => {
                let path = self.0.path.display();
                Err(Error::new(format!("can't save {path}: {cause}")))
            }
        }
    }
}

impl SharedFile {
    fn is_up_to_date(&self) -> bool {
        let stamp = Stamp::of(&self.path);
        let is_unchanged = stamp == *lock(&self.stamp);
        is_unchanged && !lock(&self.learned).has_unsaved()
    }

    fn synchronise(&self) -> Result<(), Error> {
        let _turn = lock(&self.turn);
        if !lock(&self.learned).has_unsaved() {
            // Before reading, so that a damaged file is reported once.
            *lock(&self.stamp) = Stamp::of(&self.path);
            let stored = file::read(&self.path)?;
            lock(&self.learned).adopt_saved(&stored);
            return Ok(());
        }
        let file = file::LockedFile::new(&self.path)?;
        let stored = file.read()?;
        let merged = lock(&self.learned).add_unsaved_to(stored.clone());
        if merged != stored {
            file.write(&merged)?;
        }
        *lock(&self.stamp) = Stamp::of(&self.path);
        lock(&self.learned).adopt_saved(&merged);
        Ok(())
    }
}

/// The shape of what a script gets: the result itself, or for text, what `.json()` gives.
///
/// `None` if there is no room to find out.
fn shape_of(tool: &Tool, output: &Output, memory: &mut Reservation) -> Option<Shape> {
    let definition = tool.definition();
    if !tool.returns_text() {
        return Some(sample::shape_of(&output.result, definition));
    }
    if let Some(structured) = &output.structured {
        return Some(sample::shape_of(structured, definition));
    }
    let Some(text) = output.result.as_str().filter(|text| may_be_data(text)) else {
        return Some(Shape::lost());
    };
    memory.try_add(memory_when_parsed(text.as_bytes())).ok()?;
    Some(match parse_compact(text) {
        Ok(value) => sample::shape_of(&value, definition),
        Err(_) => Shape::lost(),
    })
}

/// Whether `text` may spell an object, a list or null. A number or a quoted word is JSON only by chance.
fn may_be_data(text: &str) -> bool {
    text.len() <= MAX_TEXT_BYTES && text.trim_start().starts_with(['{', '[', 'n'])
}
