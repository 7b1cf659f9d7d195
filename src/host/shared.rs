//! The state that all of a host's runs share.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::{Arc, Mutex};

use tokio::sync::Semaphore;
use tokio_util::task::TaskTracker;

use crate::dispatch::{Hook, RateLimiter};
use crate::observe::new_id;
use crate::python::Pythons;
use crate::run::Spares;
use crate::selection::{Selection, Selector};
use crate::shapes::{Known, Shapes};
use crate::sources::{Sources, State};
use crate::toolbox::{Toolbox, Vetter};
use crate::{Error, Settings, Sink, ToolStats, lock};

/// Each is a Python process.
const MAX_USER_TOOL_CALLS: usize = 32;
const MAX_WARNINGS: usize = 100;

pub(crate) struct Shared {
    pub(crate) settings: Arc<Settings>,
    pub(crate) selection: Selection,
    pub(crate) session_id: Arc<str>,
    pub(crate) sources: Sources,
    pub(crate) pythons: Pythons,
    pub(crate) spares: Spares,
    /// Cleaning up that no answer needs to wait for.
    pub(crate) chores: TaskTracker,
    pub(crate) shapes: Option<Shapes>,
    pub(crate) limiter: RateLimiter,
    pub(crate) user_tool_turns: Semaphore,
    pub(crate) hook: Mutex<Option<Hook>>,
    pub(crate) sinks: Mutex<Vec<Arc<dyn Sink>>>,
    pub(crate) stats: Mutex<BTreeMap<String, ToolStats>>,
    latest: Mutex<Latest>,
    warnings: Mutex<Vec<String>>,
    warned: Mutex<HashSet<String>>,
}

#[derive(Default)]
struct Latest {
    built: Option<Built>,
    resolved: HashSet<Selector>,
}

struct Built {
    need: Need,
    state: State,
    shapes: Option<Arc<Known>>,
    toolbox: Arc<Toolbox>,
}

/// What a toolbox is wanted for, which decides the servers to start and the faults that are fatal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Need {
    /// Calls: the selected servers, all of which must work.
    Run,
    /// Generated text: every server unless some are selected, all of which must work.
    Text,
    /// A report: every server, with faults left for the caller to show.
    Survey,
}

impl Shared {
    pub(crate) fn new(settings: Settings) -> Result<Self, Error> {
        let settings = Arc::new(settings);
        Ok(Self {
            selection: Selection::new(&settings),
            session_id: new_id(),
            sources: Sources::new(Arc::clone(&settings))?,
            pythons: Pythons::new(Arc::clone(&settings)),
            spares: Spares::new(settings.prestart.unwrap_or(1)),
            chores: TaskTracker::new(),
            shapes: settings.shapes.as_deref().map(Shapes::open).transpose()?,
            limiter: RateLimiter::new(&settings.rate_limits),
            user_tool_turns: Semaphore::new(MAX_USER_TOOL_CALLS),
            hook: Mutex::default(),
            sinks: Mutex::default(),
            stats: Mutex::default(),
            latest: Mutex::default(),
            warnings: Mutex::default(),
            warned: Mutex::default(),
            settings,
        })
    }

    /// The tools as they are now, rebuilt only if a source has changed.
    pub(crate) async fn toolbox(&self, need: Need) -> Result<Arc<Toolbox>, Error> {
        let wants_all = need == Need::Survey || (need == Need::Text && !self.selection.is_explicit);
        let wants = |server: &str| {
            wants_all
                || self
                    .selection
                    .allow
                    .iter()
                    .any(|selector| selector.may_concern(server))
        };
        let state = Box::pin(self.sources.state(wants, &self.pythons)).await?;
        self.sources
            .servers
            .iter()
            .flat_map(|server| server.take_warnings())
            .for_each(|warning| self.warn(warning));
        if need != Need::Survey && !state.failed_servers.is_empty() {
            return Err(Error(state.failed_servers));
        }
        let shapes = self.shapes.as_ref().map(Shapes::known);
        let mut latest = lock(&self.latest);
        let is_current = |built: &&Built| {
            built.need == need
                && built.state == state
                && built.shapes.as_ref().map(Arc::as_ptr) == shapes.as_ref().map(Arc::as_ptr)
        };
        if let Some(built) = latest.built.as_ref().filter(is_current) {
            return Ok(Arc::clone(&built.toolbox));
        }
        let toolbox =
            Arc::new(self.build(need, &state, shapes.as_deref(), &mut latest.resolved)?);
        latest.built = Some(Built {
            need,
            state,
            shapes,
            toolbox: Arc::clone(&toolbox),
        });
        Ok(toolbox)
    }

    fn build(
        &self,
        need: Need,
        state: &State,
        shapes: Option<&Known>,
        resolved: &mut HashSet<Selector>,
    ) -> Result<Toolbox, Error> {
        let mut gathered = self.sources.gather(state);
        gathered.faults.extend(
            state
                .failed_servers
                .iter()
                .map(|fault| (String::new(), fault.clone())),
        );
        let mut unusable = std::mem::take(&mut gathered.unusable_files);
        let toolbox = match Toolbox::new(gathered, &self.selection, shapes.unwrap_or(&Known::new()))
        {
            Ok(toolbox) if unusable.is_empty() => toolbox,
            built => {
                unusable.extend(built.map_or_else(
                    |clashes| clashes.0,
                    |toolbox| toolbox.faults.into_iter().map(|(_, fault)| fault).collect(),
                ));
                return Err(Error(unusable));
            }
        };
        let (is_strict, will_call) = (need != Need::Survey, need == Need::Run);
        let vetter = Vetter {
            toolbox: &toolbox,
            sources: &self.sources,
            state,
            resolved,
            is_strict,
            will_call,
        };
        vetter
            .vet(&self.selection, &self.settings)?
            .into_iter()
            .for_each(|warning| self.warn_once(Some(warning)));
        if need == Need::Run {
            toolbox
                .faults
                .iter()
                .take(MAX_WARNINGS)
                .for_each(|(_, fault)| self.warn_once(Some(format!("skipped {fault}"))));
        }
        Ok(toolbox)
    }

    pub(crate) fn script_python(&self) -> Option<&Path> {
        self.settings.script_grants.python.as_deref()
    }

    pub(crate) async fn save_shapes(&self) {
        if let Some(shapes) = &self.shapes
            && let Err(error) = shapes.save().await
        {
            self.warn(error.to_string());
        }
    }

    pub(crate) fn warn(&self, warning: String) {
        tracing::warn!("{warning}");
        let mut warnings = lock(&self.warnings);
        if warnings.len() < MAX_WARNINGS && !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }

    /// For a lasting condition, which would otherwise be repeated with every run.
    pub(crate) fn warn_once(&self, warning: Option<String>) {
        if let Some(warning) = warning.filter(|warning| lock(&self.warned).insert(warning.clone()))
        {
            self.warn(warning);
        }
    }

    pub(crate) fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut lock(&self.warnings))
    }
}
