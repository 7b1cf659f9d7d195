//! Answers a model's calls of the tools that it is offered.

mod execute_arguments;
mod reply;

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use self::execute_arguments::ExecuteArguments;
pub use self::reply::Reply;
use crate::blocking::off_thread;
use crate::describe::{DEFAULT_SEARCH_LIMIT, ModelTool, describe_functions, search_functions};
use crate::dispatch::adapted_names::find_tool;
use crate::registry::{LoadPurpose, ToolEntry, Toolbox};
use crate::run::{Holder, Runner, SessionState, Sessions};
use crate::text::shorten;
use crate::{Error, Outcome, RunOptions};

/// A word of a query may be a server's name by chance.
const LOOKUP_PATIENCE: Duration = Duration::from_secs(2);

/// Answers the calls of one caller.
pub(crate) struct ModelHandler<'a> {
    pub(crate) runner: &'a Runner,
    pub(crate) sessions: &'a Arc<Sessions>,
    pub(crate) options: &'a RunOptions,
}

/// A failure that the model reads.
struct Failure(String);

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error.to_string())
    }
}

impl ModelHandler<'_> {
    /// The reply, or else what to say of a tool that isn't offered.
    pub(crate) async fn handle(&self, name: &str, arguments: Value) -> Result<Reply, String> {
        let answer = match ModelTool::named(name) {
            Some(ModelTool::ExecuteCode) => self.execute(arguments).await,
            Some(ModelTool::Search) => self.search(arguments).await,
            Some(ModelTool::Describe) => self.describe(arguments).await,
            None => match self.has_user_tool(name).await {
                Ok(true) => self.call_user_tool(name, arguments).await,
                Ok(false) => {
                    let name = shorten(name, 100);
                    return Err(format!(
                        "there is no tool `{name}`; call functions through execute_code"
                    ));
                }
                Err(error) => Err(error.into()),
            },
        };
        Ok(answer.unwrap_or_else(|Failure(message)| Reply::failure(message)))
    }

    async fn execute(&self, arguments: Value) -> Result<Reply, Failure> {
        let ExecuteArguments {
            code,
            session,
            timeout: asked,
            remark,
        } = ExecuteArguments::read(arguments).map_err(Failure)?;
        let settings = &self.runner.settings;
        let usual = self.options.limits(settings).timeout;
        let most = self.options.max_timeout(settings);
        let mut options = self.options.clone();
        if let Some(asked) = asked {
            options = options.timeout(asked.min(most));
        }

        let mut outcome = match session.as_deref() {
            None => self.runner.run_script(&code, &options).await?,
            Some(id) => self.execute_in_session(id, &code, &options).await?,
        };
        outcome.remarks.extend(remark);
        let seconds = most.as_secs_f64();
        if outcome.timed_out && asked.unwrap_or(usual) < most {
            let advice = format!("With `timeout`, a script can have up to {seconds} s.");
            outcome.remarks.push(advice);
        } else if asked.is_some_and(|asked| asked > most) {
            let limit = format!("No script can have more than {seconds} s.");
            outcome.remarks.push(limit);
        }
        Ok(Reply::of_run(outcome))
    }

    async fn execute_in_session(
        &self,
        id: &str,
        code: &str,
        options: &RunOptions,
    ) -> Result<Outcome, Failure> {
        let holder = Holder::Model(options.session_id.clone());
        let is_new = id == "new";
        let session = if is_new {
            SessionState::new(holder)
        } else {
            let found = self.sessions.find(id, &holder);
            found.ok_or_else(|| self.no_such_session(id))?
        };
        let ran = self
            .sessions
            .run(&session, self.runner, code, options)
            .await;
        // Nobody would learn its id.
        if is_new && ran.is_err() {
            self.sessions.discard(&session);
        }
        let mut outcome = ran?;
        outcome.remarks.push(format!("Session: {}", session.id));
        Ok(outcome)
    }

    fn no_such_session(&self, id: &str) -> Failure {
        Failure(format!(
            "The script was not run, since there is no session {:?}. A session ends, and loses its \
             variables and files, after {} s without a script or when newer ones need its room. \
             Start one with `session` set to \"new\", and its reply gives the id.",
            shorten(id, 100),
            self.runner.settings.session_idle().as_secs_f64(),
        ))
    }

    async fn search(&self, arguments: Value) -> Result<Reply, Failure> {
        #[derive(Deserialize)]
        struct Search {
            query: String,
            limit: Option<usize>,
        }
        let Search { query, limit } = parse(arguments)?;
        let toolbox = self.toolbox_for(query.split_whitespace().collect()).await?;
        let limit = limit.unwrap_or(DEFAULT_SEARCH_LIMIT);
        let fence = self.options.fence.clone();
        let searching = off_thread(move || search_functions(&toolbox, &fence, &query, limit));
        Ok(Reply::success(searching.await?))
    }

    async fn describe(&self, arguments: Value) -> Result<Reply, Failure> {
        #[derive(Deserialize)]
        struct Describe {
            names: Vec<String>,
        }
        let Describe { names } = parse(arguments)?;
        let words = names.iter().map(String::as_str);
        let toolbox = self.toolbox_for(words.collect()).await?;
        let fence = self.options.fence.clone();
        let describe =
            move || describe_functions(&toolbox, &fence, names.iter().map(String::as_str));
        Ok(Reply::success(off_thread(describe).await?))
    }

    /// The tools, after a short wait for missing servers that any of the words may be about.
    async fn toolbox_for(&self, words: Vec<&str>) -> Result<Arc<Toolbox>, Error> {
        let registry = &self.runner.registry;
        _ = tokio::time::timeout(LOOKUP_PATIENCE, registry.await_servers_named_in(&words)).await;
        registry.toolbox(LoadPurpose::Call).await
    }

    async fn has_user_tool(&self, name: &str) -> Result<bool, Error> {
        let toolbox = self.runner.registry.toolbox(LoadPurpose::Call).await?;
        Ok(find_tool(&toolbox, name).is_some_and(ToolEntry::is_user_tool))
    }

    async fn call_user_tool(&self, name: &str, arguments: Value) -> Result<Reply, Failure> {
        let Runner {
            dispatcher,
            registry,
            ..
        } = self.runner;
        let called = dispatcher.call_directly(registry, name, arguments, self.options);
        let output = called.await?.map_err(|error| Failure(error.to_string()))?;
        Ok(match output.result {
            Value::String(text) => Reply::success(text),
            result => Reply {
                text: result.to_string(),
                structured: Some(result).filter(Value::is_object),
                ..Reply::default()
            },
        })
    }
}

fn parse<T: serde::de::DeserializeOwned>(arguments: Value) -> Result<T, Failure> {
    serde_json::from_value(arguments)
        .map_err(|error| Failure(format!("invalid arguments: {error}")))
}
