//! What each name and position means, read from the generated code and not from the names file.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use quote::ToTokens;
use serde::Deserialize;
use syn::{FnArg, ImplItem, Item, UseTree};

#[derive(Default, Deserialize)]
pub struct Meanings {
    /// What must never change while it exists, such as the key at a position.
    pub fixed: BTreeMap<String, String>,
    /// For each type's name, the places of the object or the enum that it stands for.
    pub types: BTreeMap<String, BTreeSet<String>>,
}

/// As a real Python sees each stub.
pub fn of_stubs(stubs: &[&str]) -> Vec<Meanings> {
    let root = env!("CARGO_MANIFEST_DIR");
    let folder = tempfile::tempdir().unwrap();
    let mut python = Command::new(format!(
        "{root}/../target/test-tools/python-newest/bin/python"
    ));
    python.args(["-B", &format!("{root}/tests/names/meanings.py")]);
    for (index, stub) in stubs.iter().enumerate() {
        let path = folder.path().join(format!("{index}.py"));
        std::fs::write(&path, stub).unwrap();
        python.arg(path);
    }
    let done = python.output().expect("scripts/test installs this Python");
    assert!(
        done.status.success(),
        "{}",
        String::from_utf8_lossy(&done.stderr)
    );
    let lines = serde_json::Deserializer::from_slice(&done.stdout).into_iter();
    lines.map(Result::unwrap).collect()
}

pub fn of_bindings(source: &str) -> Meanings {
    let file = syn::parse_file(source).unwrap();
    let Some(Item::Mod(module)) = file.items.last() else {
        panic!("the bindings end with their module");
    };
    let mut bindings = Bindings::default();
    for item in &module.content.as_ref().unwrap().1 {
        bindings.read(item);
    }
    bindings.meanings()
}

/// The words of some code. A string literal is one, with its quotes.
fn words(code: impl ToTokens) -> Vec<String> {
    let text = code.to_token_stream().to_string().replace("r#", "");
    let mut words = Vec::new();
    for (index, part) in text.split('"').enumerate() {
        if index % 2 == 1 {
            words.push(format!("\"{part}\""));
        } else {
            let plain = part.split(|c: char| !c.is_alphanumeric() && c != '_');
            words.extend(plain.filter(|word| !word.is_empty()).map(str::to_owned));
        }
    }
    words
}

#[derive(Default)]
struct Definition {
    /// The words of each field's or variant's type.
    members: BTreeMap<String, Vec<String>>,
    /// The key of each field, or the value of each variant, by its name.
    spellings: BTreeMap<String, String>,
    constructor: Vec<String>,
    tag: Option<String>,
    is_union: bool,
}

#[derive(Default)]
struct Bindings {
    definitions: BTreeMap<String, Definition>,
    aliases: BTreeMap<String, String>,
    /// The name of each method, by that of its arguments.
    methods: BTreeMap<String, String>,
    /// Each tool, the name of its arguments, and the words of its result.
    tools: Vec<(String, String, Vec<String>)>,
}

impl Bindings {
    fn read(&mut self, item: &Item) {
        match item {
            Item::Struct(item) => {
                let definition = self.definitions.entry(item.ident.to_string()).or_default();
                for field in item.fields.iter().filter(|field| field.ident.is_some()) {
                    definition
                        .members
                        .insert(words(&field.ident).concat(), words(&field.ty));
                }
            }
            Item::Enum(item) => {
                let definition = self.definitions.entry(item.ident.to_string()).or_default();
                for variant in &item.variants {
                    definition.is_union |= !variant.fields.is_empty();
                    definition
                        .members
                        .insert(variant.ident.to_string(), words(&variant.fields));
                }
            }
            Item::Use(item) => {
                if let UseTree::Path(path) = &item.tree
                    && let UseTree::Rename(alias) = &*path.tree
                {
                    self.aliases
                        .insert(alias.rename.to_string(), alias.ident.to_string());
                }
            }
            Item::Type(item) => _ = self.aliases.insert(item.ident.to_string(), String::new()),
            Item::Impl(block) => {
                let owner = words(&block.self_ty).remove(0);
                for member in &block.items {
                    self.read_member(&owner, member);
                }
            }
            _ => {}
        }
    }

    fn read_member(&mut self, owner: &str, member: &ImplItem) {
        let unquoted = |word: &String| word.trim_matches('"').to_owned();
        let definition = self.definitions.entry(owner.to_owned()).or_default();
        match member {
            ImplItem::Const(item) if item.ident == "TOOL" => {
                let tool = unquoted(&words(&item.expr)[0]);
                self.tools.push((tool, owner.to_owned(), Vec::new()));
            }
            ImplItem::Const(alias) => {
                let variant = words(&alias.expr).remove(1);
                definition
                    .members
                    .insert(alias.ident.to_string(), vec![variant]);
            }
            ImplItem::Type(item) if item.ident == "Output" => {
                self.tools.last_mut().unwrap().2 = words(&item.ty);
            }
            ImplItem::Fn(method) if owner == "Client" => {
                if let Some(FnArg::Typed(arguments)) = method.sig.inputs.get(1) {
                    self.methods.insert(
                        words(&arguments.ty).concat(),
                        words(&method.sig.ident).concat(),
                    );
                }
            }
            ImplItem::Fn(method) if method.sig.ident == "new" => {
                let names = method.sig.inputs.iter().map(|input| words(input).remove(0));
                definition.constructor = names.collect();
            }
            ImplItem::Fn(method)
                if method.sig.ident == "as_str" || method.sig.ident == "serialize" =>
            {
                for window in words(&method.block).windows(3) {
                    let [first, second, third] = window else {
                        continue;
                    };
                    if first.starts_with('"') && second == "self" {
                        definition.spellings.insert(third.clone(), unquoted(first));
                    } else if first == "Self" && third.starts_with('"') {
                        definition.spellings.insert(second.clone(), unquoted(third));
                    } else if first == "\"tag\"" {
                        definition.tag = Some(unquoted(second));
                    }
                }
            }
            _ => {}
        }
    }

    fn meanings(&self) -> Meanings {
        let mut found = Meanings::default();
        for (tool, arguments, result) in &self.tools {
            let method = &self.methods[arguments];
            found
                .fixed
                .insert(format!("function {method}"), tool.clone());
            found
                .fixed
                .insert(format!("{tool}: function"), method.clone());
            self.visit(std::slice::from_ref(arguments), tool, &mut found);
            self.visit(result, &format!("{tool}/result"), &mut found);
        }
        for (alias, name) in &self.aliases {
            let places = found.types.get(name).cloned().unwrap_or_default();
            found.types.insert(alias.clone(), places);
        }
        found
    }

    fn definition(&self, ty: &[String]) -> Option<(&String, &Definition)> {
        let name = ty.last()?;
        self.definitions
            .get_key_value(self.aliases.get(name).unwrap_or(name))
    }

    fn visit(&self, ty: &[String], place: &str, found: &mut Meanings) {
        let Some((name, definition)) = self.definition(ty) else {
            return;
        };
        let mut place = place.to_owned() + if ty.contains(&"Vec".into()) { "/*" } else { "" };
        let places = found.types.entry(name.clone()).or_default();
        if definition.is_union {
            for (variant, held) in &definition.members {
                if let Some(tag) = self.definition(held).and_then(|(_, one)| one.tag.clone()) {
                    found
                        .fixed
                        .insert(format!("{place}: member {variant}"), tag.clone());
                    found
                        .fixed
                        .insert(format!("{place}: tag {tag}"), variant.clone());
                }
                self.visit(held, &place, found);
            }
            return;
        }
        place.extend(definition.tag.iter().map(|tag| format!("#{tag}")));
        places.insert(place.clone());
        for (member, ty) in &definition.members {
            let variant = ty
                .first()
                .filter(|_| member.starts_with(char::is_uppercase));
            let Some(key) = definition.spellings.get(variant.unwrap_or(member)) else {
                continue;
            };
            found
                .fixed
                .insert(format!("{place}: name {member}"), key.clone());
            if variant.is_none() {
                found
                    .fixed
                    .insert(format!("{place}: key {key}"), member.clone());
                self.visit(ty, &format!("{place}/{key}"), found);
            }
        }
        for (position, member) in definition.constructor.iter().enumerate() {
            if let Some(key) = definition.spellings.get(member) {
                found
                    .fixed
                    .insert(format!("{place}: position {position}"), key.clone());
            }
        }
    }
}
