//! Passes a server's progress on to the call that it is about.

use std::collections::HashMap;

use rmcp::model::{ClientRequest, GetExtensions, GetMeta};
use serde_json::{Value, json};

use crate::call::ProgressReporter;

/// The token and the reporter of each request whose progress someone listens to, by its id.
#[derive(Default)]
pub(super) struct ProgressRoutes(HashMap<i64, (Value, ProgressReporter)>);

impl ProgressRoutes {
    pub(super) fn note_sent(&mut self, id: i64, request: &ClientRequest) {
        if let Some(reporter) = request.extensions().get::<ProgressReporter>() {
            let token = json!(request.get_meta().get_progress_token());
            self.0.insert(id, (token, reporter.clone()));
        }
    }

    pub(super) fn forget(&mut self, id: i64) {
        self.0.remove(&id);
    }

    /// Takes the parameters of a `notifications/progress`.
    pub(super) fn report(&self, parameters: &Value) {
        let mut routes = self.0.values();
        let route = routes.find(|(token, _)| *token == parameters["progressToken"]);
        if let (Some((_, reporter)), Some(progress)) = (route, parameters["progress"].as_f64()) {
            let (total, message) = (&parameters["total"], &parameters["message"]);
            (reporter.0)(progress, total.as_f64(), message.as_str());
        }
    }
}
