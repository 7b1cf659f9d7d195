//! The client, the handler trait and its dispatcher, and what ties arguments to their tool.

use proc_macro2::TokenStream;
use quote::quote;

use super::binding::Binding;
use super::docs;
use super::types::RustTypes;

pub fn imports() -> TokenStream {
    quote! {
        use std::{collections::BTreeMap, fmt, future::Future};
        use protoagent_runtime::support::{self, FieldReader, FieldWriter};
        use protoagent_runtime::{Error, Integer, Maybe, Never, Number, Text};
        use serde::{Deserialize, Deserializer, Serialize, Serializer};
        use serde_json::Value;
    }
}

/// One set of methods serves blocking and async callers, so the file needs no feature's name.
///
/// It adds no name that a schema's type could have: `H` is reserved, and the rest are paths.
pub fn client(types: &RustTypes, bindings: &[&Binding]) -> TokenStream {
    let methods = bindings.iter().map(|binding| {
        let Binding {
            tool,
            method,
            arguments,
            ..
        } = binding;
        let docs = docs::attributes(&tool.definition().description);
        let result = types.result(binding);
        quote! {
            #docs
            #[must_use]
            pub fn #method(&self, arguments: &#arguments) -> H::Reply<#result> {
                self.0.call_tool(arguments)
            }
        }
    });
    quote! {
        #[doc = " Calls the tools. Clones share one connection, and calls overlap."]
        #[doc = ""]
        #[doc = " `H::Reply<T>` is `Result<T, Error>`, or a future of that if `H` is an `AsyncClient`."]
        #[derive(Clone, Debug)]
        pub struct Client<H = protoagent_runtime::Client>(H);

        impl Client {
            #[doc = " Connects to the host that started this program. Calls block."]
            pub fn from_env() -> Result<Self, Error> {
                protoagent_runtime::Client::from_env().map(Self)
            }
        }

        impl<H: protoagent_runtime::Caller> Client<H> {
            #[doc = " Calls through a blocking or an async client: of a connection, a `Host` or a `Fake`."]
            pub fn new(connection: H) -> Self {
                Self(connection)
            }

            #(#methods)*
        }
    }
}

/// The tool and the result that go with each type of arguments, for the client and for fakes.
pub fn tool_arguments(types: &RustTypes, bindings: &[&Binding]) -> TokenStream {
    let implementations = bindings.iter().map(|binding| {
        let arguments = &binding.arguments;
        let name = binding.tool.name();
        let result = types.result(binding);
        quote! {
            impl protoagent_runtime::ToolArguments for #arguments {
                const TOOL: &str = #name;
                type Output = #result;
            }
        }
    });
    implementations.collect()
}

pub fn handler(types: &RustTypes, bindings: &[&Binding]) -> TokenStream {
    let methods = bindings.iter().map(|binding| {
        let Binding { method, arguments, .. } = binding;
        let summary = format!(" Answers {}.", binding.link());
        let result = types.result(binding);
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
        quote!(#name => support::serve(&self.0, H::#method, arguments),)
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
