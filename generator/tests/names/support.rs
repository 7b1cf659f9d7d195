//! Generates from lists of tools, with a names file that lasts from one to the next.

use std::sync::Arc;

use protoagent_generator::internal::{
    Catalog, Definition, Language, NamesFile, PythonModule, Tool, Views,
};
use serde_json::{Value, json};

pub fn tool(name: &str, input: Value) -> Definition {
    Definition::new(name, "host".into(), "", input)
}

pub fn object(required: &[&str], properties: Value) -> Value {
    json!({"type": "object", "required": required, "properties": properties})
}

/// An object of strings, all required, in this order.
pub fn strings(keys: &[&str]) -> Value {
    let string = |key: &&str| (key.to_string(), json!({"type": "string"}));
    object(keys, keys.iter().map(string).collect())
}

/// A tool with one required parameter.
pub fn taking(name: &str, key: &str, schema: &Value) -> Definition {
    tool(name, object(&[key], json!({key: schema})))
}

pub fn all(_: &Tool) -> bool {
    true
}

pub struct Generated {
    pub python: String,
    pub rust: String,
    pub signatures: String,
    pub warnings: String,
    pub faults: String,
    pub leftovers: String,
}

/// The text of a names file.
#[derive(Clone, Default)]
pub struct Names(pub String);

impl Names {
    /// What `generate` does.
    pub fn generate(&mut self, tools: &[Definition]) -> Generated {
        self.generate_some(tools, &all)
    }

    pub fn generate_some(
        &mut self,
        tools: &[Definition],
        selected: &dyn Fn(&Tool) -> bool,
    ) -> Generated {
        let file = NamesFile::parse("names.toml", self.0.clone())
            .unwrap_or_else(|faults| panic!("{}\n{}", faults[0], self.0));
        let catalog = Arc::new(Catalog::new(tools.to_vec()).unwrap());
        assert!(catalog.faults().is_empty(), "{}", catalog.faults()[0].1);
        let python = PythonModule::locked(catalog.clone(), file.lock());
        let views = Views::new(&python, file.lock());
        let lock = views.extended(selected, &Language::ALL);
        self.0 = file.text_with(&lock).unwrap_or(self.0.clone());

        let found = file.findings(&views, selected, &Language::ALL);
        let warnings = [found.warnings, views.rivalries()].concat();
        let leftovers = file.leftovers(&views, selected, &Language::ALL);
        let signatures = catalog.tools().iter().map(|one| python.signature(one));
        Generated {
            python: python.stub(selected),
            rust: views.rust().source(selected),
            signatures: lines(signatures),
            warnings: lines(warnings),
            faults: lines(found.faults),
            leftovers: lines(leftovers),
        }
    }

    #[track_caller]
    pub fn edit(&mut self, old: &str, new: &str) {
        assert!(self.0.contains(old), "no {old} in {}", self.0);
        self.0 = self.0.replace(old, new);
    }
}

/// What is generated with no names file.
pub fn unlocked(tools: &[Definition]) -> Generated {
    Names::default().generate(tools)
}

pub fn lines(items: impl IntoIterator<Item = impl ToString>) -> String {
    let items = items.into_iter();
    items.map(|item| item.to_string() + "\n").collect()
}

/// Runs of white space count as one space.
#[track_caller]
pub fn assert_has(text: &str, phrases: &[&str]) {
    let flat = text.split_whitespace().collect::<Vec<_>>().join(" ");
    for phrase in phrases {
        assert!(flat.contains(phrase), "no `{phrase}` in:\n{text}");
    }
}

pub fn snapshot(name: &str, text: &str) {
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(concat!(env!("CARGO_MANIFEST_DIR"), "/../snapshots/names"));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(name, text));
}
