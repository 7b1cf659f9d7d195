//! A tool with its Rust names.

use std::borrow::Cow;

use proc_macro2::Ident;
use syn::ext::IdentExt;

use super::identifiers::{CLIENT_METHODS, identifier, member, member_words, type_name, words_of};
use super::members::{MemberNames, can_be_given};
use crate::catalog::{ResultKind, Tool};
use crate::lock::{ARGUMENTS, FUNCTION, PlaceNames};
use crate::model::{Field, Object, TypeId};
use crate::names::Scope;
use crate::type_names::{LockedTools, ToolRoots};

#[derive(Clone)]
pub struct Binding<'a> {
    pub tool: &'a Tool,
    /// The tool's index in the catalog.
    pub index: usize,
    pub method: Ident,
    /// The name of its arguments' struct.
    pub arguments: Ident,
    /// Its arguments, with types in the back end's model.
    pub parameters: Cow<'a, Object>,
    /// The type of its result there, or `None` for text.
    pub result: Option<TypeId>,
}

impl<'a> Binding<'a> {
    /// `types` is the scope of type names, in which those of the lock are taken.
    pub fn all(tools: &'a [Tool], locked: &LockedTools, types: &mut Scope) -> Vec<Self> {
        let fixed_methods = (0..tools.len()).map(|index| locked.name(index, FUNCTION));
        let fixed_words = fixed_methods.map(|name| name.map(words_of));
        let usual = member_words(tools.iter().map(Tool::name));
        let mut methods = Scope::default();
        methods.reserve(&locked.functions);
        let words = methods.keeping(fixed_words.zip(usual).collect(), "_");

        let wanted: Vec<_> = words
            .iter()
            .map(|words| (words.as_str(), type_name(words) + "Args"))
            .collect();
        let usual = Scope::default().identifiers(&wanted, "");
        let fixed = (0..tools.len()).map(|index| locked.name(index, ARGUMENTS));
        let structs = types.keeping(fixed.zip(usual).collect(), "");

        let mut bindings = Vec::with_capacity(tools.len());
        for (index, tool) in tools.iter().enumerate() {
            let usual = member(&words[index], &CLIENT_METHODS);
            bindings.push(Self {
                tool,
                index,
                method: identifier(locked.name(index, FUNCTION).unwrap_or(&usual)),
                arguments: identifier(&structs[index]),
                parameters: Cow::Borrowed(tool.arguments()),
                result: result(tool),
            });
        }
        bindings
    }

    /// A rustdoc link to the client's method.
    pub fn link(&self) -> String {
        format!("[`Client::{}`]", self.method.unraw())
    }

    /// The fields of its arguments' struct.
    pub fn fields(&self) -> Vec<&Field> {
        let fields = self.parameters.fields.iter();
        fields.filter(|field| can_be_given(field)).collect()
    }

    pub fn member_names(&self, locked: &LockedTools) -> MemberNames {
        let has_extra = self.parameters.extras_type().is_some();
        let unlocked = PlaceNames::default();
        let entry = locked.place(self.index, ARGUMENTS).unwrap_or(&unlocked);
        MemberNames::of_fields(&self.fields(), has_extra, entry)
    }

    /// The types of its arguments and its result.
    pub fn root_types(&self) -> Vec<TypeId> {
        let mut roots = self.parameters.children();
        roots.extend(self.result);
        roots
    }

    pub fn roots(&self) -> ToolRoots<'_> {
        ToolRoots {
            tool: self.tool.name(),
            arguments: Some(&self.parameters),
            result: self.result,
        }
    }
}

fn result(tool: &Tool) -> Option<TypeId> {
    match tool.result() {
        _ if tool.result_kind() == ResultKind::Text => None,
        Some(TypeId::STRING) => None,
        Some(TypeId::NEVER) | None => Some(TypeId::ANY),
        declared => declared,
    }
}
