//! Where tools come from, and what stands behind each.

mod builtin;
pub(crate) mod mcp;
pub(crate) mod user;
pub(crate) mod watch;

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use protoagent_generator::internal::{Definition, Diagnostic, Loaded, read_file, read_stream};

pub(crate) use builtin::NAMES as BUILT_IN;

use crate::python::Pythons;
use crate::secrets::Secrets;
use crate::tool::Handler;
use crate::{Error, Settings, Tool, lock};
use builtin::Workspace;
use mcp::{Server, ToolList};
use user::{UserTool, UserTools};

/// What runs a tool. This, and never a definition's word, decides what kind of tool it is.
#[derive(Clone)]
pub(crate) enum Backend {
    Builtin(Handler),
    Host {
        handler: Handler,
        needs_person: bool,
    },
    Mcp(Arc<Server>),
    User(Arc<UserTool>),
    DefinitionOnly,
}

pub(crate) struct Sources {
    settings: Arc<Settings>,
    pub(crate) servers: Vec<Arc<Server>>,
    pub(crate) secrets: Secrets,
    builtins: Vec<Tool>,
    registered: Mutex<Arc<Vec<Tool>>>,
    user_tools: tokio::sync::Mutex<Option<Arc<UserTools>>>,
    stdin: OnceLock<Vec<u8>>,
}

/// The sources as they are at one moment. Equal states hold the same tools.
pub(crate) struct State {
    registered: Arc<Vec<Tool>>,
    user_tools: Arc<UserTools>,
    pub(crate) lists: Vec<(Arc<Server>, Arc<ToolList>)>,
    pub(crate) failed_servers: Vec<Diagnostic>,
}

impl PartialEq for State {
    fn eq(&self, other: &Self) -> bool {
        let lists = |state: &Self| {
            state
                .lists
                .iter()
                .map(|(_, list)| Arc::as_ptr(list))
                .collect::<Vec<_>>()
        };
        Arc::ptr_eq(&self.registered, &other.registered)
            && Arc::ptr_eq(&self.user_tools, &other.user_tools)
            && lists(self) == lists(other)
            && self.failed_servers.len() == other.failed_servers.len()
    }
}

#[derive(Default)]
pub(crate) struct Gathered {
    pub(crate) definitions: Vec<Definition>,
    pub(crate) backends: HashMap<String, Backend>,
    /// What was skipped, with the tool's name where it is known.
    pub(crate) faults: Vec<(String, Diagnostic)>,
    pub(crate) unusable_files: Vec<Diagnostic>,
}

impl Gathered {
    fn add(&mut self, definition: Definition, backend: Backend) {
        self.backends.insert(definition.name.clone(), backend);
        self.definitions.push(definition);
    }

    fn add_all(&mut self, loaded: Loaded, backend: &Backend) {
        loaded
            .definitions
            .into_iter()
            .for_each(|definition| self.add(definition, backend.clone()));
        self.faults.extend(
            loaded
                .faults
                .into_iter()
                .map(|fault| (String::new(), fault)),
        );
    }
}

impl Sources {
    pub(crate) fn new(settings: Arc<Settings>) -> Result<Self, Error> {
        let servers = read_servers(&settings)?;
        let mut secrets = Secrets::default();
        servers
            .iter()
            .for_each(|server| secrets.extend(&server.config.secrets));
        let mut builtins = Vec::new();
        if !settings.workspace.is_empty() {
            let env_files = servers
                .iter()
                .filter_map(|server| server.config.env_file.as_ref());
            let in_use = settings
                .mcp_config
                .iter()
                .chain(&settings.audit)
                .chain(&settings.file)
                .chain(env_files);
            builtins = builtin::tools(Workspace::open(
                &settings.workspace,
                &in_use.cloned().collect::<Vec<_>>(),
            )?);
        }
        let (registered, user_tools, stdin) = Default::default();
        Ok(Self {
            settings,
            servers,
            secrets,
            builtins,
            registered,
            user_tools,
            stdin,
        })
    }

    pub(crate) fn register(&self, tool: Tool) -> Result<(), Error> {
        let mut registered = lock(&self.registered);
        if registered.iter().any(|other| other.name() == tool.name()) {
            return Err(Error::new(format!(
                "the host has registered a tool named `{}` already",
                tool.name()
            )));
        }
        Arc::make_mut(&mut registered).push(tool);
        Ok(())
    }

    /// Has user tools and files of definitions read again.
    pub(crate) async fn forget_files(&self) {
        *self.user_tools.lock().await = None;
    }

    /// Starts the servers that are wanted, side by side.
    pub(crate) async fn state(
        &self,
        wants: impl Fn(&str) -> bool,
        pythons: &Pythons,
    ) -> Result<State, Error> {
        let wanted = self
            .servers
            .iter()
            .filter(|server| server.config.is_usable() && wants(&server.config.name));
        let lists = futures_util::future::join_all(
            wanted.map(|server| async { (Arc::clone(server), server.tools().await) }),
        );
        let (lists, user_tools) = tokio::join!(lists, self.user_tools(pythons));
        let registered = Arc::clone(&lock(&self.registered));
        let mut state = State {
            registered,
            user_tools: user_tools?,
            lists: Vec::new(),
            failed_servers: Vec::new(),
        };
        for (server, list) in lists {
            match list {
                Ok(list) => state.lists.push((server, list)),
                Err(fault) => state.failed_servers.push(fault),
            }
        }
        Ok(state)
    }

    async fn user_tools(&self, pythons: &Pythons) -> Result<Arc<UserTools>, Error> {
        let mut slot = self.user_tools.lock().await;
        if let Some(loaded) = &*slot {
            return Ok(Arc::clone(loaded));
        }
        Ok(Arc::clone(slot.insert(Arc::new(
            user::load(&self.settings.tools_dir, pythons).await?,
        ))))
    }

    pub(crate) fn gather(&self, state: &State) -> Gathered {
        let mut gathered = Gathered {
            faults: state.user_tools.faults.clone(),
            ..Gathered::default()
        };
        for Tool {
            definition,
            handler,
            needs_person,
        } in state.registered.iter().cloned()
        {
            gathered.add(
                definition,
                Backend::Host {
                    handler,
                    needs_person,
                },
            );
        }
        for tool in &state.user_tools.tools {
            let name = &tool.definition.name;
            if gathered.backends.contains_key(name) {
                let fault = tool
                    .definition
                    .name_fault("the host has a tool of this name")
                    .with_help("rename the user tool");
                gathered.faults.push((name.clone(), fault));
            } else {
                gathered.add(tool.definition.clone(), Backend::User(Arc::clone(tool)));
            }
        }
        for tool in &self.builtins {
            if !gathered.backends.contains_key(tool.name()) {
                gathered.add(
                    tool.definition.clone(),
                    Backend::Builtin(Arc::clone(&tool.handler)),
                );
            }
        }
        for (server, list) in &state.lists {
            gathered.add_all(server.definitions(list), &Backend::Mcp(Arc::clone(server)));
        }
        for path in &self.settings.schemas {
            match self.read_definitions(path) {
                Ok(loaded) => gathered.add_all(loaded, &Backend::DefinitionOnly),
                Err(fault) => gathered.unusable_files.push(fault),
            }
        }
        gathered
    }

    fn read_definitions(&self, path: &Path) -> Result<Loaded, Diagnostic> {
        if path != Path::new("-") {
            return read_file(path);
        }
        let bytes = self.stdin.get_or_init(|| {
            let mut bytes = Vec::new();
            // The reader refuses what is over its limit, or cut short.
            _ = std::io::stdin()
                .take((64 << 20) + 1)
                .read_to_end(&mut bytes);
            bytes
        });
        read_stream("<stdin>", &bytes[..])
    }
}

fn read_servers(settings: &Settings) -> Result<Vec<Arc<Server>>, Error> {
    let (mut configs, mut faults) = (Vec::<mcp::config::ServerConfig>::new(), Vec::new());
    for path in &settings.mcp_config {
        for config in mcp::config::read(path)
            .map_err(|fault| faults.push(fault))
            .unwrap_or_default()
        {
            configs.retain(|other| other.name != config.name || !other.disabled);
            match configs.iter().find(|other| other.name == config.name) {
                None => configs.push(config),
                Some(other) if config.disabled || other.starts_the_same_as(&config) => {}
                Some(other) => {
                    let (name, first) = (&config.name, other.file.display());
                    let message = format!(
                        "{first} and {} define the MCP server `{name}` differently",
                        path.display()
                    );
                    faults.push(Diagnostic::new(message).with_help("rename or disable one"));
                }
            }
        }
    }
    if faults.is_empty() {
        Ok(configs
            .into_iter()
            .map(|config| Arc::new(Server::new(config)))
            .collect())
    } else {
        Err(Error(faults))
    }
}
