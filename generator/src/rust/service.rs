//! The client, the handler trait and its dispatcher.

use proc_macro2::TokenStream;
use quote::quote;

use super::docs;
use super::types::{Binding, RustTypes};

pub fn imports() -> TokenStream {
    quote! {
        use std::{collections::BTreeMap, fmt, future::Future};
        use protoagent_runtime::support::{self, FieldReader, FieldWriter};
        use protoagent_runtime::{Error, Integer, Maybe, Never, Number, Text};
        use serde::{Deserialize, Deserializer, Serialize, Serializer};
        use serde_json::Value;
    }
}

pub fn client(types: &RustTypes, bindings: &[&Binding]) -> TokenStream {
    let methods = bindings.iter().map(|binding| {
        let Binding {
            tool,
            method,
            arguments,
        } = binding;
        let docs = docs::attributes(&tool.definition().description);
        let name = tool.name();
        let result = result(types, binding);
        let call = if binding.result().is_some() {
            quote!(call)
        } else {
            quote!(call_text)
        };
        quote! {
            #docs
            pub fn #method(&self, arguments: &#arguments) -> Result<#result, Error> {
                support::#call(&self.0, #name, arguments)
            }
        }
    });
    quote! {
        #[doc = " Calls the tools. Clones share one connection, and calls from several threads overlap."]
        #[derive(Clone, Debug)]
        pub struct Client(protoagent_runtime::Client);

        impl Client {
            #[doc = " Connects to the host that started this program."]
            pub fn from_env() -> Result<Self, Error> {
                protoagent_runtime::Client::from_env().map(Self)
            }

            #[doc = " Uses a connection that is open already."]
            pub fn new(connection: protoagent_runtime::Client) -> Self {
                Self(connection)
            }

            #(#methods)*
        }
    }
}

pub fn handler(types: &RustTypes, bindings: &[&Binding]) -> TokenStream {
    let methods = bindings.iter().map(|binding| {
        let Binding { method, arguments, .. } = binding;
        let summary = format!(" Answers {}.", binding.link());
        let result = result(types, binding);
        quote! {
            #[doc = #summary]
            fn #method(&self, arguments: #arguments) -> impl Future<Output = Result<#result, Error>> + Send;
        }
    });
    quote! {
        #[doc = " The tools, to implement in Rust. Write each method as an `async fn`."]
        pub trait Handler: Send + Sync + 'static {
            #(#methods)*
        }
    }
}

pub fn dispatcher(bindings: &[&Binding]) -> TokenStream {
    let arms = bindings.iter().map(|binding| {
        let name = binding.tool.name();
        let method = &binding.method;
        let serve = if binding.result().is_some() {
            quote!(serve)
        } else {
            quote!(serve_text)
        };
        quote!(#name => support::#serve(&self.0, H::#method, arguments),)
    });
    let unknown = quote!(support::unknown_tool(tool));
    // With no tools, a named parameter would be unused.
    let (arguments, body) = if bindings.is_empty() {
        (quote!(_), unknown)
    } else {
        (
            quote!(arguments),
            quote!(match tool { #(#arms)* _ => #unknown, }),
        )
    };
    quote! {
        #[doc = " A [`Handler`] as a set of tools that a host can register."]
        #[derive(Clone, Debug)]
        pub struct Dispatcher<H>(pub H);

        impl<H: Handler> protoagent_runtime::ToolSet for Dispatcher<H> {
            fn definitions(&self) -> &str {
                DEFINITIONS
            }

            fn call<'a>(&'a self, tool: &'a str, #arguments: Value) -> support::Reply<'a> {
                #body
            }
        }
    }
}

fn result(types: &RustTypes, binding: &Binding) -> TokenStream {
    binding
        .result()
        .map_or_else(|| quote!(Text), |id| types.written(id))
}
