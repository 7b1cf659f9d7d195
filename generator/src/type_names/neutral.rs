//! Names that suit every tool that uses a type.

use foldhash::{HashMap, HashSet};

use super::graph::{Holder, NamedGraph};
use super::uses::Use;
use crate::json::unquoted;
use crate::lists::distinct;
use crate::model::phrases::{is_vague, join, last_words, phrase};
use crate::model::{Model, Type, TypeId, branch_labels, components, kind};
use crate::names::singular;

/// The words that we put in a name, which are no tool's.
const OWN_WORDS: &str = "by choice fields input item items literal map null or output type value \
    with";

/// The most values or members that a name lists.
const LISTED_CHOICES: usize = 3;

/// What all the uses of a type have in common. Each phrase may be empty.
#[derive(Clone, Default)]
struct Common {
    /// The tool that leads to it, if just one does, and always by the same key.
    sole_tool: Option<usize>,
    /// The words that are in the name of every tool that leads to it.
    tools: String,
    /// The words for what holds it.
    owner: String,
    /// The words for the type itself.
    key: String,
}

impl Common {
    fn narrow_tools(&mut self, other: &Self) {
        if self.sole_tool != other.sole_tool {
            self.sole_tool = None;
        }
        self.tools = common_words(&self.tools, &other.tools);
    }

    fn narrow(&mut self, other: &Self) {
        self.narrow_tools(other);
        if self.key != other.key {
            self.sole_tool = None;
        }
        self.owner = common_words(&self.owner, &other.owner);
        self.key = common_words(&self.key, &other.key);
    }
}

fn common_words(one: &str, other: &str) -> String {
    let is_in_other = |word: &&str| other.split(' ').any(|theirs| theirs == *word);
    let words: Vec<_> = one.split(' ').filter(is_in_other).collect();
    words.join(" ")
}

pub struct NeutralNames<'a> {
    model: &'a Model,
    common: HashMap<TypeId, Common>,
}

impl<'a> NeutralNames<'a> {
    pub fn new(graph: &NamedGraph<'a>, uses: &[Use]) -> Self {
        let mut names = Self {
            model: graph.model,
            common: HashMap::default(),
        };
        let mut held: HashMap<TypeId, Vec<&Use>> = HashMap::default();
        for one in uses {
            match one.site.holder {
                Holder::Type(holder) => held.entry(holder).or_default().push(one),
                Holder::Arguments(tool) | Holder::Result(tool) => {
                    let common = Common {
                        sole_tool: Some(tool),
                        tools: phrase(graph.tools[tool].tool),
                        owner: String::new(),
                        key: one.role.clone(),
                    };
                    names.add(one.ty, common);
                }
            }
        }

        // Holders come before what they hold, so that all is known of each before it is passed on.
        let held_by = |id| held.get(&id).into_iter().flatten();
        let links = |id| held_by(id).map(|one| one.ty).collect();
        let roots = graph.named.iter().copied();
        for component in components(graph.model.nodes.len(), roots, links)
            .iter()
            .rev()
        {
            names.share_tools(component);
            for &holder in component {
                for one in held_by(holder) {
                    names.add(one.ty, names.passed_on(holder, one));
                }
            }
        }
        names
    }

    fn add(&mut self, id: TypeId, mut found: Common) {
        if let Some(name) = &self.model.node(id).name {
            found.key = phrase(name);
        }
        let known = self.common.entry(id);
        known.and_modify(|all| all.narrow(&found)).or_insert(found);
    }

    /// A tool that leads to one type of a cycle leads to them all.
    fn share_tools(&mut self, cycle: &[TypeId]) {
        let mut entered = cycle.iter().filter_map(|id| self.common.get(id));
        let mut all = entered.next().cloned().unwrap_or_default();
        for other in entered {
            all.narrow_tools(other);
        }
        for &id in cycle {
            match self.common.get_mut(&id) {
                Some(known) => known.narrow_tools(&all),
                None => self.add(id, all.clone()),
            }
        }
    }

    fn passed_on(&self, holder: TypeId, one: &Use) -> Common {
        let mut common = self.common[&holder].clone();
        if self.model.object(holder).is_none() {
            common.key = last_words(&join(&common.key, &one.role));
            return common;
        }
        common.owner = if is_vague(&common.key) {
            last_words(&join(&common.owner, &common.key))
        } else {
            common.key
        };
        common.key = one.role.clone();
        common
    }

    /// Whether a name says nothing that holds for only some of the uses of the type.
    pub fn suits_all(&self, id: TypeId, name: &str) -> bool {
        let common = &self.common[&id];
        if common.sole_tool.is_some() {
            return true;
        }
        let mut allowed = [OWN_WORDS, &common.tools, &common.owner, &common.key].join(" ");
        for field in self.model.object(id).iter().flat_map(|one| &one.fields) {
            let tag = self.model.constant(field.ty).map(unquoted);
            allowed.extend([" ", &phrase(&field.name), " "]);
            allowed.push_str(&phrase(&tag.unwrap_or_default()));
        }
        let allowed: HashSet<&str> = words(&allowed).collect();
        let singulars: HashSet<_> = allowed.iter().filter_map(|word| singular(word)).collect();
        words(&phrase(name)).all(|word| allowed.contains(word) || singulars.contains(word))
    }

    /// Phrases that suit them all, from short to specific.
    pub fn candidates(&self, id: TypeId) -> Vec<String> {
        let Common {
            tools, owner, key, ..
        } = &self.common[&id];
        let by_contents = self.by_contents(id, key);
        let mut phrases = Vec::new();
        if !key.is_empty() {
            if !owner.is_empty() {
                phrases.push(join(owner, key));
            }
            // One word is most often a verb or a whole server.
            if tools.contains(' ') {
                phrases.push(join(tools, key));
            }
        }
        phrases.push(by_contents.clone());
        phrases.push(join(tools, &by_contents));
        distinct(phrases)
    }

    /// A key, which may be empty, with a few words for what its type is made of.
    fn by_contents(&self, id: TypeId, key: &str) -> String {
        let model = self.model;
        let key_or = |word| if key.is_empty() { word } else { key };
        let choices: Vec<String> = match &model[id] {
            Type::Object(object) => {
                let fields = object.fields.iter().take(2);
                let fields: Vec<_> = fields.map(|field| phrase(&field.name)).collect();
                return join(&last_words(&fields.join(" ")), key_or("object"));
            }
            Type::Enum(variants) => {
                let values = variants.iter().take(LISTED_CHOICES + 1);
                values.map(|one| phrase(&unquoted(&one.value))).collect()
            }
            Type::Union(union) => distinct(branch_labels(model, &union.members)),
            other => return join(kind(other), key),
        };
        let listed = choices.join(" or ");
        if choices.len() <= LISTED_CHOICES && last_words(&listed) == listed {
            return join(&listed, key);
        }
        // A few of them would read as if they were all.
        format!("{} with {}", key_or("choice"), last_words(&choices[0]))
    }
}

/// Digits are left out, since a name may have been numbered.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphabetic());
    words.filter(|word| !word.is_empty())
}
