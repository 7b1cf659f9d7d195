//! The shapes of results, learned from calls: field names and types, never values.

mod file;
mod keys;
mod shape;
mod sight;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use protoagent_generator::internal::{SourceId, Tool};
use serde_json::Value;

use self::shape::Shape;
use crate::{Error, lock};

const MAX_TOOLS: usize = 1000;
/// Longer text is not parsed, since the call waits for that.
const MAX_TEXT_BYTES: usize = 1 << 20;

/// A schema for each tool whose results have been seen.
pub(crate) type Known = BTreeMap<String, Value>;

type ByTool = BTreeMap<String, Shape>;

pub(crate) struct Shapes {
    path: PathBuf,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    shapes: ByTool,
    /// The tools whose shapes the file doesn't have yet.
    unsaved: BTreeSet<String>,
    known: Option<Arc<Known>>,
}

impl Shapes {
    pub(crate) fn open(path: &Path) -> Result<Self, Error> {
        let state = State {
            shapes: file::read(path)?,
            ..State::default()
        };
        let path =
            std::path::absolute(path).map_err(|cause| Error::io("can't find", path, &cause))?;
        Ok(Self {
            path,
            state: Arc::new(Mutex::new(state)),
        })
    }

    /// The same `Arc` until a shape changes.
    pub(crate) fn known(&self) -> Arc<Known> {
        let State { shapes, known, .. } = &mut *lock(&self.state);
        let schemas = || {
            shapes
                .iter()
                .map(|(tool, shape)| (tool.clone(), serde_json::json!(shape)))
                .collect()
        };
        Arc::clone(known.get_or_insert_with(|| Arc::new(schemas())))
    }

    pub(crate) fn observe(&self, tool: &Tool, result: &Value) {
        let definition = tool.definition();
        // What `read_file` returns depends on the file, not on the tool.
        if !tool.has_loose_result() || definition.source == SourceId::Builtin {
            return;
        }
        let seen = if tool.returns_text() {
            let Some(value) = result.as_str().and_then(json_in) else {
                return;
            };
            sight::shape_of(&value, definition)
        } else {
            sight::shape_of(result, definition)
        };
        let mut state = lock(&self.state);
        if learn(&mut state.shapes, &definition.name, seen) {
            state.unsaved.insert(definition.name.clone());
            state.known = None;
        }
    }

    /// Writes what has been learned, if anything has, and takes in what other hosts wrote.
    pub(crate) async fn save(&self) -> Result<(), Error> {
        if lock(&self.state).unsaved.is_empty() {
            return Ok(());
        }
        let (path, state) = (self.path.clone(), Arc::clone(&self.state));
        let saving = tokio::task::spawn_blocking(move || {
            let file = file::Locked::new(&path)?;
            let stored = file.read()?;
            let merged = lock(&state).over(stored.clone());
            if merged != stored {
                file.write(&merged)?;
            }
            lock(&state).settle_on(&merged);
            Ok(())
        });
        saving.await.unwrap_or_else(|cause| {
            Err(Error::new(format!(
                "can't save {}: {cause}",
                self.path.display()
            )))
        })
    }
}

impl State {
    /// `stored` with what is unsaved. An entry that someone deleted from the file stays deleted.
    fn over(&self, mut stored: ByTool) -> ByTool {
        for (tool, shape) in self
            .unsaved
            .iter()
            .filter_map(|tool| self.shapes.get_key_value(tool))
        {
            learn(&mut stored, tool, shape.clone());
        }
        stored
    }

    /// Calls may have ended while the file was written. What they taught stays unsaved.
    fn settle_on(&mut self, stored: &ByTool) {
        let shapes = self.over(stored.clone());
        self.unsaved
            .retain(|tool| shapes.get(tool) != stored.get(tool));
        if shapes != self.shapes {
            (self.shapes, self.known) = (shapes, None);
        }
    }
}

/// Whether `seen` was news.
fn learn(shapes: &mut ByTool, tool: &str, seen: Shape) -> bool {
    let before = shapes.get(tool);
    if before.is_none() && shapes.len() >= MAX_TOOLS {
        return false;
    }
    let mut after = before.cloned().unwrap_or_default();
    after.merge(seen);
    after.bound();
    let is_news = before != Some(&after);
    if is_news {
        shapes.insert(tool.to_owned(), after);
    }
    is_news
}

/// Text that happens to be a number or a quoted word says nothing of the next result.
fn json_in(text: &str) -> Option<Value> {
    (text.len() <= MAX_TEXT_BYTES && text.trim_start().starts_with(['{', '[']))
        .then(|| text.parse().ok())?
}
