use std::{fs, path::Path};

use protoagent_generator::internal::{
    Definition, Diagnostic, Level, Loaded, UserTools, find_user_tools, read_stream,
};
use serde_json::{Value, json};
use tempfile::TempDir;

pub const DESCRIPTION: &str = "Counts crates in Tromsø 📦.";

pub fn schema() -> Value {
    json!({"type": "object", "properties": {"shelf": {"type": "string"}}, "required": ["shelf"]})
}

/// The sample tool, with its schema under `key`.
pub fn stock(key: &str) -> Value {
    json!({"name": "stock", "description": DESCRIPTION, key: schema()})
}

pub fn expected() -> Definition {
    Definition::new("stock", "file:tools.json".into(), DESCRIPTION, schema())
}

/// `base` with the fields of `more`.
pub fn with(mut base: Value, more: Value) -> Value {
    base.as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    base
}

pub fn read(content: impl AsRef<[u8]>) -> Result<Loaded, Diagnostic> {
    read_stream("tools.json", content.as_ref())
}

#[track_caller]
pub fn definitions(content: impl AsRef<[u8]>) -> Vec<Definition> {
    let shown = String::from_utf8_lossy(content.as_ref()).into_owned();
    let loaded = read(content).unwrap_or_else(|fault| panic!("{fault}\n{shown}"));
    assert!(
        loaded.faults.is_empty(),
        "{}\n{shown}",
        report(&loaded.faults)
    );
    loaded.definitions
}

#[track_caller]
pub fn refusal(content: impl AsRef<[u8]>) -> String {
    read(content)
        .expect_err("the file should be refused")
        .to_string()
}

pub fn names(definitions: &[Definition]) -> Vec<&str> {
    definitions
        .iter()
        .map(|definition| definition.name.as_str())
        .collect()
}

pub fn report<'a>(faults: impl IntoIterator<Item = &'a Diagnostic>) -> String {
    faults
        .into_iter()
        .map(|fault| fault.render(Level::Error, false))
        .collect::<Vec<_>>()
        .join("\n\n")
}

pub fn snapshot(name: &str, text: &str) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../snapshots/diagnostics");
    insta::with_settings!({snapshot_path => folder, prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name, text);
    });
}

/// A folder of user tools.
pub struct ToolsDir(TempDir);

impl ToolsDir {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Writes a definition file, and a main.py beside it.
    pub fn define(&self, folder: &str, file: &str, definition: impl ToString) {
        self.write(&format!("{folder}/{file}"), definition.to_string());
        self.write(
            &format!("{folder}/main.py"),
            "def run(input): return input\n",
        );
    }

    pub fn find(&self) -> UserTools {
        find_user_tools(self.path()).unwrap()
    }
}

pub fn user_tool() -> Value {
    json!({"description": "Echoes.", "parameters": {"type": "object"}})
}

pub fn listed_tool(name: &str) -> Value {
    with(user_tool(), json!({"name": name}))
}
