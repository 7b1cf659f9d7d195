//! Makes the calls of one API.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use protoagent_generator::internal::{self as generator, Api, Operation};
use reqwest::Url;
use tokio::sync::Semaphore;

use super::config::{ApiConfig, Document, Target};
use super::reply;
use super::request::Endpoint;
use super::routes::Routes;
use super::sender::{Request, Sender};
use crate::resources::Held;
use crate::sources::Backend;
use crate::sources::web::is_http;
use crate::{Call, ErrorKind, Output, ToolError};

/// Each takes a connection, and so a descriptor.
const MAX_CALLS_AT_ONCE: usize = 64;

pub(super) struct ApiBackend {
    config: Arc<ApiConfig>,
    operations: BTreeMap<String, Arc<Operation>>,
    endpoint: Arc<Endpoint>,
    /// Whether `base_url` replaces the servers that single operations name.
    has_base_url: bool,
    sender: Sender,
    permits: Semaphore,
}

impl ApiBackend {
    /// Takes the operations out of `api`.
    pub(super) fn new(
        config: &Arc<ApiConfig>,
        target: &Target,
        api: &mut Api,
    ) -> Result<Self, String> {
        let base = match &target.base_url {
            Some(base_url) => base_url.clone(),
            None => server_of(api, target)?,
        };
        let routes = Routes::new(api);
        let operations = std::mem::take(&mut api.operations).into_iter();
        Ok(Self {
            config: Arc::clone(config),
            operations: operations.map(|(id, one)| (id, Arc::new(one))).collect(),
            has_base_url: target.base_url.is_some(),
            sender: Sender::new(&base),
            endpoint: Arc::new(Endpoint {
                base,
                headers: target.headers.clone(),
                fixed: target.fixed_parameters(),
                routes,
            }),
            permits: Semaphore::new(MAX_CALLS_AT_ONCE),
        })
    }

    /// The address that the operation's path is added to.
    fn base_of(&self, operation: &Operation) -> Result<Url, String> {
        let base = &self.endpoint.base;
        let Some(server) = operation.server.as_ref().filter(|_| !self.has_base_url) else {
            return Ok(base.clone());
        };
        let own = base.join(server).ok();
        own.filter(|own| own.origin() == base.origin())
            .ok_or_else(|| {
                format!(
                    "it is on another server, {server}, which the API `{}` may not reach. \
                     That takes a second entry in `openapi`, with that server as its `base_url`",
                    self.config.name
                )
            })
    }

    /// The request, which then holds the memory of the arguments.
    async fn request(
        &self,
        base: Url,
        operation: &Arc<Operation>,
        call: Held<Call>,
    ) -> Result<(Call, Held<Request>), ToolError> {
        let is_large = call.is_large();
        let (mut call, memory) = call.into_parts();
        let (endpoint, operation) = (Arc::clone(&self.endpoint), Arc::clone(operation));
        let arguments = call.arguments.take();
        let building = move || endpoint.request(base, &operation, &arguments);
        match call.resources.work(is_large, building).await? {
            Ok(request) => Ok((call, Held::new(request, memory))),
            Err(problem) => {
                let message = format!("{}: {problem}", call.tool);
                Err(call.reject(ToolError::new(ErrorKind::Arguments, message)))
            }
        }
    }
}

impl Backend for ApiBackend {
    fn call<'a>(
        &'a self,
        tool: &'a generator::Tool,
        call: Held<Call>,
    ) -> BoxFuture<'a, Result<Output, ToolError>> {
        Box::pin(async {
            let definition = tool.definition();
            let failure = |cause: &str| ToolError::tool(format!("{}: {cause}", definition.name));
            let operation = self.operations.get(&definition.source_name);
            let operation = operation.ok_or_else(|| failure("its document doesn't have it"))?;
            let base = self.base_of(operation).map_err(|cause| failure(&cause))?;
            let (call, request) = self.request(base.clone(), operation, call).await?;
            let (request, memory) = request.into_parts();
            let is_own = |target: &Url| !self.endpoint.is_anothers(&base, operation, target);
            let response = self.sender.send(request, is_own).await;
            drop(memory);
            let response = response.map_err(|cause| failure(&cause))?;
            reply::read(response, operation, &self.config, call).await
        })
    }

    fn permits(&self) -> Option<&Semaphore> {
        Some(&self.permits)
    }
}

/// The document's own server, for an entry with no `base_url`.
fn server_of(api: &Api, target: &Target) -> Result<Url, String> {
    let server = api.server.as_deref().unwrap_or("/");
    let url = match &target.document {
        Document::File(_) => Url::parse(server),
        Document::Url(document) => document.join(server),
    };
    let Some(url) = url.ok().filter(is_http) else {
        return Err("its document gives no whole address of a server: set `base_url`".to_owned());
    };
    // A fetched document can change at any time, so it doesn't say where credentials go.
    if let Document::Url(document) = &target.document
        && document.origin() != url.origin()
    {
        return Err(format!(
            "its document names a server of another origin, {url}: set `base_url` to use that"
        ));
    }
    Ok(url)
}
