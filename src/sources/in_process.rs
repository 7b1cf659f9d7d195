//! The sources whose tools are functions in this process: the embedding program's, and the built-ins.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use futures_util::future::BoxFuture;
use protoagent_generator::internal::{self as generator, Catalog, Part};
use serde_json::Value;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::builtin::{self, Workspace};
use super::{Backend, IfNameIsTaken, ListedTool, ListedTools, Listing, Source};
use crate::resources::{Held, text_length};
use crate::tool::Handler;
use crate::validate::schema_faults;
use crate::{Call, Error, Output, Tool, ToolError, lock, nesting};

/// The tools that the embedding program has registered.
#[derive(Default)]
pub(crate) struct RegisteredTools(Mutex<Arc<RegisteredListing>>);

#[derive(Clone, Default)]
struct RegisteredListing {
    tools: Vec<Tool>,
    fakes: BTreeMap<String, Fake>,
}

impl RegisteredTools {
    /// Adds a tool, unless its name is taken or its schemas are unusable.
    ///
    /// An adopted tool replaces another, since a framework's tools can change from step to step.
    pub(crate) fn add(&self, tool: Tool) -> Result<(), Error> {
        check_schemas(&tool)?;
        let mut listing = lock(&self.0);
        let name = tool.name().to_owned();
        let earlier = listing.tools.iter().find(|other| other.name() == name);
        if earlier.is_some_and(|earlier| !(earlier.is_adopted && tool.is_adopted)) {
            return Err(Error::new(format!(
                "the host has registered a tool named `{name}` already"
            )));
        }
        // It is copied if a toolbox holds it, so it can't be mistaken for its earlier self.
        let tools = &mut Arc::make_mut(&mut listing).tools;
        tools.retain(|other| other.name() != name);
        tools.push(tool);
        Ok(())
    }

    /// Has `handler` answer for the tool of this name. With none, the real tool answers again.
    pub(crate) fn set_fake(&self, name: &str, handler: Option<Handler>) {
        let mut listing = lock(&self.0);
        let fakes = &mut Arc::make_mut(&mut listing).fakes;
        match handler {
            Some(handler) => fakes.insert(name.to_owned(), Fake(handler)),
            None => fakes.remove(name),
        };
    }
}

/// A handler that stands in for a tool.
#[derive(Clone)]
pub(crate) struct Fake(Handler);

impl Fake {
    /// A backend that the same callers can reach as the real one, if there is one.
    pub(crate) fn in_place_of(self, real: Option<&dyn Backend>) -> Arc<dyn Backend> {
        Arc::new(RegisteredBackend {
            handler: self.0,
            needs_person: real.is_some_and(Backend::needs_person),
            is_adopted: real.is_some_and(Backend::is_adopted),
            is_fake: true,
        })
    }
}

fn check_schemas(tool: &Tool) -> Result<(), Error> {
    // The catalog reads an API's components once, and passes over their faults.
    if tool.definition.is_operation() {
        return Ok(());
    }
    let alone = Catalog::new(vec![tool.definition.clone()]).map_err(Error::from_faults)?;
    let mut faults: Vec<_> = alone
        .faults()
        .iter()
        .map(|(_, fault)| fault.clone())
        .collect();
    for usable in alone.tools() {
        faults.extend(schema_faults(
            usable.definition(),
            Part::Input,
            usable.arguments_schema(),
        ));
    }
    Error::if_any(faults)
}

impl Source for RegisteredTools {
    fn listing(&self) -> BoxFuture<'_, Result<Arc<dyn Listing>, Error>> {
        Box::pin(async { Ok(lock(&self.0).clone() as Arc<dyn Listing>) })
    }
}

impl Listing for RegisteredListing {
    fn tools(&self) -> Result<ListedTools, Error> {
        let mut listed = ListedTools {
            fakes: self.fakes.clone(),
            ..ListedTools::default()
        };
        for tool in &self.tools {
            let backend = RegisteredBackend {
                handler: Arc::clone(&tool.handler),
                needs_person: tool.needs_person,
                is_adopted: tool.is_adopted,
                is_fake: false,
            };
            listed.tools.push(ListedTool {
                definition: tool.definition.clone(),
                backend: Some(Arc::new(backend)),
            });
        }
        Ok(listed)
    }
}

struct RegisteredBackend {
    handler: Handler,
    needs_person: bool,
    is_adopted: bool,
    is_fake: bool,
}

impl Backend for RegisteredBackend {
    fn call<'a>(
        &'a self,
        tool: &'a generator::Tool,
        call: Held<Call>,
    ) -> BoxFuture<'a, Result<Output, ToolError>> {
        let handler = Arc::clone(&self.handler);
        // On a task of its own, so that a handler that panics or blocks takes only its own call with it.
        let handling = async move {
            let (call, _memory) = call.into_parts();
            handler(call).await
        };
        let task = tokio::spawn(nesting::inside_run(handling).in_current_span());
        let task = AbortOnDropHandle::new(task);
        Box::pin(async move {
            let name = &tool.definition().name;
            let panicked = |_| Err(ToolError::tool(format!("{name}: the tool panicked")));
            task.await.unwrap_or_else(panicked)
        })
    }

    fn needs_person(&self) -> bool {
        self.needs_person
    }

    fn is_adopted(&self) -> bool {
        self.is_adopted
    }

    /// Or else a test would pass on a result that the real tool never gives.
    fn needs_result_checked(&self) -> bool {
        self.is_fake
    }
}

/// The built-in tools on one workspace.
pub(super) struct BuiltinTools(Arc<BuiltinListing>);

struct BuiltinListing(Arc<Workspace>);

impl BuiltinTools {
    pub(super) fn open(
        folders: &[PathBuf],
        private_files: &[PathBuf],
        audit_file: Option<&Path>,
    ) -> Result<Self, Error> {
        let workspace = Arc::new(Workspace::open(folders, private_files, audit_file)?);
        Ok(Self(Arc::new(BuiltinListing(workspace))))
    }
}

impl Source for BuiltinTools {
    fn listing(&self) -> BoxFuture<'_, Result<Arc<dyn Listing>, Error>> {
        Box::pin(async { Ok(self.0.clone() as Arc<dyn Listing>) })
    }
}

impl Listing for BuiltinListing {
    fn tools(&self) -> Result<ListedTools, Error> {
        let listed = |tool: Tool| ListedTool {
            definition: tool.definition,
            backend: Some(Arc::new(BuiltinBackend(tool.handler))),
        };
        Ok(ListedTools {
            tools: builtin::tools(&self.0).into_iter().map(listed).collect(),
            if_name_is_taken: IfNameIsTaken::GiveWay,
            ..ListedTools::default()
        })
    }
}

struct BuiltinBackend(Handler);

impl Backend for BuiltinBackend {
    fn call<'a>(
        &'a self,
        tool: &'a generator::Tool,
        call: Held<Call>,
    ) -> BoxFuture<'a, Result<Output, ToolError>> {
        Box::pin(async move {
            let name = &tool.definition().name;
            let (call, _memory) = call.into_parts();
            let outcome = (self.0)(call).await;
            outcome.map_err(|error| ToolError::new(error.kind(), format!("{name}: {error}")))
        })
    }

    fn check_size(&self, arguments: &Value) -> Result<(), String> {
        if text_length(arguments) > 256 << 10 {
            return Err("the arguments are over a built-in tool's limit of 256 KiB".to_owned());
        }
        Ok(())
    }
}
