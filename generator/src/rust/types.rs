//! Which types get a name in Rust, and how each is written where it is used.

use foldhash::{HashMap, HashSet};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use serde_json::Value;
use syn::ext::IdentExt;

use super::identifiers::{identifier, member, member_words, type_name, type_scope};
use super::{boxes, docs};
use crate::catalog::{ResultKind, Tool};
use crate::model::{Field, Model, Object, Tuple, Type, TypeId, components, is_cyclic, reachable};
use crate::names::Scope;

/// How many types one expression may mention before it gets a name. This bounds the recursion that
/// writes it, and stops shared tuples from doubling at each level.
const INLINE_LIMIT: usize = 16;

/// The standard traits stop at tuples of this length.
const LONGEST_PLAIN_TUPLE: usize = 12;

/// The client's own methods, and those of its traits that a tool's would hide or be hidden by.
const CLIENT_METHODS: [&str; 7] = [
    "clone",
    "clone_from",
    "from",
    "from_env",
    "into",
    "new",
    "try_into",
];

/// The Rust types of a whole catalog.
pub struct RustTypes<'a> {
    pub model: &'a Model,
    pub bindings: Vec<Binding<'a>>,
    names: HashMap<TypeId, Ident>,
    /// Each holder and a type that it keeps in a `Box`.
    boxes: HashSet<(TypeId, TypeId)>,
}

/// A tool with its Rust names.
pub struct Binding<'a> {
    pub tool: &'a Tool,
    pub method: Ident,
    pub arguments: Ident,
}

impl<'a> Binding<'a> {
    fn all(tools: &'a [Tool], scope: &mut Scope) -> Vec<Self> {
        let words = member_words(tools.iter().map(Tool::name));
        let wanted: Vec<_> = words
            .iter()
            .map(|words| (words.as_str(), type_name(words) + "Args"))
            .collect();
        let argument_types = scope.identifiers(&wanted, "");
        let mut bindings = Vec::with_capacity(tools.len());
        for (index, tool) in tools.iter().enumerate() {
            bindings.push(Self {
                tool,
                method: member(&words[index], &CLIENT_METHODS),
                arguments: identifier(&argument_types[index]),
            });
        }
        bindings
    }

    /// The type of its result, or `None` for text.
    pub fn result(&self) -> Option<TypeId> {
        match self.tool.result() {
            _ if self.tool.result_kind() == ResultKind::Text => None,
            Some(TypeId::STRING) => None,
            Some(TypeId::NEVER) | None => Some(TypeId::ANY),
            declared => declared,
        }
    }

    /// A rustdoc link to the client's method.
    pub fn link(&self) -> String {
        format!("[`Client::{}`]", self.method.unraw())
    }

    /// The types of its arguments and its result.
    pub fn roots(&self) -> Vec<TypeId> {
        let mut roots = self.tool.arguments().children();
        roots.extend(self.result());
        roots
    }
}

impl<'a> RustTypes<'a> {
    pub fn new(model: &'a Model, tools: &'a [Tool]) -> Self {
        let mut scope = type_scope();
        let bindings = Binding::all(tools, &mut scope);
        let roots: Vec<TypeId> = bindings.iter().flat_map(Binding::roots).collect();
        let mut types = Self {
            model,
            bindings,
            names: HashMap::default(),
            boxes: HashSet::default(),
        };
        let mut used = reachable(roots, |id| types.parts(id));
        types.boxes = boxes::find(model, &used);

        let needs_name = needs_name(model, &used);
        used.retain(|id| needs_name.contains(id));
        for (id, name) in model.allocate_names(&used, &mut scope, type_name, "Unnamed") {
            types.names.insert(id, identifier(&name));
        }
        types
    }

    pub fn is_named(&self, id: TypeId) -> bool {
        self.names.contains_key(&id)
    }

    /// The value of a field that goes without saying, such as a union's tag, and so is no field of
    /// its struct.
    ///
    /// A tool's own parameter stays: it is likely to get more values, and the constructor would
    /// have to change.
    pub fn implied(&self, holder: Option<TypeId>, field: &Field) -> Option<&'a Value> {
        if holder.is_none() || !field.required {
            return None;
        }
        self.model.constant(field.ty)
    }

    /// The fields of a struct: not the implied ones, nor those that can only be left out.
    pub fn fields<'o>(&self, holder: Option<TypeId>, object: &'o Object) -> Vec<&'o Field> {
        let is_kept = |field: &&Field| {
            self.implied(holder, field).is_none() && (field.required || field.ty != TypeId::NEVER)
        };
        object.fields.iter().filter(is_kept).collect()
    }

    /// The types that a type's definition mentions.
    pub fn parts(&self, id: TypeId) -> Vec<TypeId> {
        let Some(object) = self.model.object(id) else {
            return self.model[id].children();
        };
        let fields = self.fields(Some(id), object);
        let field_types = fields.iter().map(|field| field.ty);
        field_types.chain(object.extras_type()).collect()
    }

    pub fn docs(&self, id: TypeId) -> TokenStream {
        docs::attributes(&self.model.node(id).description)
    }

    /// What a tool's method returns.
    pub fn result(&self, binding: &Binding) -> TokenStream {
        binding
            .result()
            .map_or_else(|| quote!(Text), |id| self.written(id))
    }

    /// A type as it is written where it is used.
    pub fn written(&self, id: TypeId) -> TokenStream {
        self.names
            .get(&id)
            .map_or_else(|| self.spelt_out(id), Ident::to_token_stream)
    }

    /// A type as it is written inside `holder`, which is `None` for a tool's arguments.
    pub fn held(&self, holder: Option<TypeId>, id: TypeId) -> TokenStream {
        if let Type::Nullable(inner) = self.model[id] {
            let inner = self.held(holder, inner);
            return quote!(Option<#inner>);
        }
        let written = self.written(id);
        if self.is_boxed(holder, id) {
            quote!(Box<#written>)
        } else {
            written
        }
    }

    pub fn is_boxed(&self, holder: Option<TypeId>, id: TypeId) -> bool {
        holder.is_some_and(|holder| self.boxes.contains(&(holder, id)))
    }

    /// A type that needs no definition, without any name that it was given.
    pub fn spelt_out(&self, id: TypeId) -> TokenStream {
        match &self.model[id] {
            Type::Never => quote!(Never),
            Type::Null => quote!(()),
            Type::Boolean => quote!(bool),
            Type::Integer => quote!(Integer),
            Type::Number => quote!(Number),
            Type::String => quote!(String),
            Type::Nullable(_) => self.held(None, id),
            Type::List(element) => {
                let element = self.written(*element);
                quote!(Vec<#element>)
            }
            Type::Map(value) => {
                let value = self.written(*value);
                quote!(BTreeMap<String, #value>)
            }
            Type::Tuple(tuple) => {
                let items = tuple.items.iter().map(|item| self.held(Some(id), *item));
                quote!((#(#items,)*))
            }
            // The last three always have a name.
            Type::Any | Type::Object(_) | Type::Enum(_) | Type::Union(_) => quote!(Value),
        }
    }
}

/// The types that need a definition, and the lists, maps and tuples that hold themselves or are
/// long to write.
fn needs_name(model: &Model, used: &[TypeId]) -> HashSet<TypeId> {
    let is_defined = |id: &TypeId| match &model[*id] {
        Type::Object(_) | Type::Enum(_) | Type::Union(_) => true,
        Type::Tuple(tuple) => !is_plain_tuple(tuple),
        _ => false,
    };
    let mut named: HashSet<TypeId> = used.iter().copied().filter(is_defined).collect();
    let inline_parts = |id: TypeId| {
        if is_defined(&id) {
            Vec::new()
        } else {
            model[id].children()
        }
    };
    let mut sizes = HashMap::default();
    for component in components(model.nodes.len(), used.iter().copied(), inline_parts) {
        let is_recursive = is_cyclic(&component, inline_parts);
        for id in component {
            let parts = inline_parts(id);
            let inner: usize = parts.iter().map(|part| sizes.get(part).unwrap_or(&1)).sum();
            let size = 1 + inner;
            if (is_recursive || size > INLINE_LIMIT) && !matches!(model[id], Type::Nullable(_)) {
                named.insert(id);
            } else {
                sizes.insert(id, size);
            }
        }
    }
    named
}

/// Whether one of Rust's own tuples can hold it.
pub fn is_plain_tuple(tuple: &Tuple) -> bool {
    tuple.rest.is_none()
        && tuple.required == tuple.items.len()
        && (1..=LONGEST_PLAIN_TUPLE).contains(&tuple.required)
}
