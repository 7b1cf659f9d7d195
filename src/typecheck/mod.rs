//! Checks a script's tool calls with a real type checker before anything runs.
//!
//! A diagnostic of ty's stops the run only if the call is sure to fail, since dispatch validates
//! every call anyway.

mod calls;
mod certainty;
mod rewrite;
mod saved;
mod ty;

use std::sync::Arc;

use self::calls::CallChecker;
use self::rewrite::rewrite_for_checker;
pub(crate) use self::saved::{SavedScript, ScriptsReport};
use self::ty::TyFinder;
use crate::Error;
use crate::guest::{EarlierNames, Helper, Script};
use crate::interpreter::{Interpreters, PythonSummary};
use crate::registry::{Toolbox, one_of};
use crate::selection::Fence;
use crate::text::shorten;
use crate::warnings::Warnings;

const MAX_FAULTS: usize = 10;

pub(crate) struct TypeChecker {
    interpreters: Arc<Interpreters>,
    ty: TyFinder,
    warnings: Warnings,
}

impl TypeChecker {
    pub(crate) fn new(interpreters: Arc<Interpreters>, warnings: Warnings) -> Self {
        let ty = TyFinder::default();
        Self {
            interpreters,
            ty,
            warnings,
        }
    }

    /// With a launcher, the Python that reads a script isn't the one that `runs` it.
    pub(crate) async fn warn_if_older_than(&self, runs: &PythonSummary) {
        let Ok(reads) = self.interpreters.for_scripts().await else {
            return;
        };
        let (here, there) = (reads.minor_version(), runs.minor_version);
        if here < there {
            self.warnings.add_once(format!(
                "`typecheck` reads scripts with this machine's Python 3.{here}, so one with syntax \
                 that only the launcher's 3.{there} knows runs unchecked"
            ));
        }
    }

    /// What to tell the model, if the script must not run. Dropping the future ends the check.
    pub(crate) async fn check(
        &self,
        script: &Script<'_>,
        earlier: &EarlierNames,
        toolbox: &Toolbox,
        fence: &Fence,
    ) -> Result<Option<String>, Error> {
        let python = self.interpreters.for_scripts().await?;
        let ty = self.ty.find(&python).await.map_err(or_do_without)?;
        let tools = toolbox.bridged(fence);
        let helpers = Helper::ALL.map(|helper| toolbox.helper_name(helper, fence));
        let mut defined = EarlierNames::from(helpers.clone().map(|name| (name, None)));
        defined.extend(earlier.clone());
        let Some(rewritten) = rewrite_for_checker(script.source, &defined, &tools, &python).await?
        else {
            return Ok(None);
        };
        // A shape is only what was seen before, so no type that follows from one may count
        // against a call.
        let stub = toolbox.python().declared_stub(&one_of(&tools));
        let checked = ty.check(&[&rewritten.text], &stub, &python).await;
        let diagnostics = match checked.map_err(or_do_without)? {
            Ok(each) => each.into_iter().flatten().collect(),
            Err(cause) => {
                tracing::warn!("the script runs unchecked, since {cause}");
                Vec::new()
            }
        };

        let checker = CallChecker {
            toolbox,
            fence,
            exports: [toolbox.python().exports(&one_of(&tools)), helpers.into()].concat(),
            tools,
            sites: &rewritten.sites,
            diagnostics: &diagnostics,
        };
        let mut faults = Vec::new();
        for site in &rewritten.sites {
            if let Some(fault) = checker.fault(site) {
                faults.push((site.line, fault));
            }
        }
        if faults.is_empty() {
            return Ok(None);
        }
        faults.sort();
        faults.dedup();
        Ok(Some(report(script, &faults)))
    }
}

/// Adds the other way out to the advice on getting a ty that works.
fn or_do_without(error: Error) -> Error {
    let mut faults = error.into_faults();
    for fault in &mut faults {
        if let Some(help) = fault.help() {
            let help = format!("{help}, or leave `--typecheck` out");
            *fault = fault.clone().with_help(help);
        }
    }
    Error::from_faults(faults)
}

/// Each fault under its line of the script.
fn report(script: &Script, faults: &[(usize, String)]) -> String {
    let name = script.name;
    let script = script.source.replace("\r\n", "\n");
    let lines: Vec<_> = script.split(['\n', '\r']).collect();
    let mut text =
        "The script was not run, since type checking found wrong tool calls:\n".to_owned();
    for (line, fault) in faults.iter().take(MAX_FAULTS) {
        let code = lines.get(line.saturating_sub(1)).unwrap_or(&"");
        let code = shorten(code.trim(), 200);
        text += &format!("  File \"{name}\", line {line}\n    {code}\n{fault}\n");
    }
    if faults.len() > MAX_FAULTS {
        text += &format!("And {} more.\n", faults.len() - MAX_FAULTS);
    }
    text
}
