//! Checks saved scripts against tools, and runs nothing.
//!
//! Python lists what the scripts do, and the schemas decide what is wrong. ty is needed only for
//! the types of arguments that aren't written out. Each is started once, for all the scripts.

mod arguments;
mod judge;
mod report;
mod results;
mod stub;
mod survey;

use std::collections::HashMap;
use std::sync::Arc;

use self::judge::ScriptJudge;
use self::report::{Finding, Verdict};
pub(crate) use self::report::{SavedScript, ScriptsReport};
use self::stub::StubTools;
use self::survey::{Contents, ScriptSurvey, survey};
use super::TypeChecker;
use super::ty::{Ty, TyDiagnostic};
use crate::Error;
use crate::interpreter::Interpreter;
use crate::registry::Toolbox;
use crate::selection::Selection;

impl TypeChecker {
    /// `every_tool` starts the servers that aren't selected. It is awaited only to explain a
    /// missing name.
    pub(crate) async fn check_saved(
        &self,
        scripts: &[SavedScript],
        toolbox: &Toolbox,
        selection: &Selection,
        every_tool: impl Future<Output = Option<Arc<Toolbox>>>,
    ) -> Result<ScriptsReport, Error> {
        let python = self.interpreters.for_scripts().await?;
        let ty = self.ty.find(&python).await;
        let stub = StubTools::new(toolbox, selection);
        let sources: Vec<_> = scripts.iter().map(|one| one.source.as_str()).collect();
        let surveys = survey(&sources, &stub, ty.is_ok(), &python).await?;
        let typed = match ty {
            Ok(ty) => diagnose(&ty, &surveys.scripts, &stub, &python).await,
            Err(error) => Err(error),
        };

        let contents = surveys.scripts.iter().filter_map(contents_of);
        let mut uses = contents.flat_map(|script| &script.uses);
        let every_tool = if uses.all(|used| stub.has(used)) {
            None
        } else {
            every_tool.await
        };

        let mut report = ScriptsReport::default();
        for (number, (script, surveyed)) in scripts.iter().zip(&surveys.scripts).enumerate() {
            match surveyed {
                ScriptSurvey::Surveyed(contents) => {
                    let diagnostics = typed.as_ref().ok().and_then(|each| each.get(&number));
                    let judge = ScriptJudge {
                        stub: &stub,
                        every_tool: every_tool.as_deref().unwrap_or(toolbox),
                        signatures: &surveys.signatures,
                        script: contents,
                        diagnostics: diagnostics.map_or(&[], Vec::as_slice),
                    };
                    report.add(script, judge.findings());
                    if contents.failed_to_restate {
                        report.add_lack_of_types_in(script);
                    }
                }
                ScriptSurvey::SyntaxError(error) => {
                    let text = format!("syntax error: {}", error.text);
                    report.add(
                        script,
                        vec![Finding::new(error.place, Verdict::Fault, text)],
                    );
                }
                ScriptSurvey::Failed(cause) => report.add_failure(script, cause),
            }
        }
        for cause in typed.err().map(Error::into_faults).unwrap_or_default() {
            report.add_lack_of_types("any script", &cause);
        }
        Ok(report)
    }
}

fn contents_of(surveyed: &ScriptSurvey) -> Option<&Contents> {
    match surveyed {
        ScriptSurvey::Surveyed(contents) => Some(contents),
        ScriptSurvey::SyntaxError(_) | ScriptSurvey::Failed(_) => None,
    }
}

/// What ty finds in the scripts that compute an argument, by their positions.
async fn diagnose(
    ty: &Ty,
    scripts: &[ScriptSurvey],
    stub: &StubTools<'_>,
    python: &Interpreter,
) -> Result<HashMap<usize, Vec<TyDiagnostic>>, Error> {
    let (mut numbers, mut texts) = (Vec::new(), Vec::new());
    for (number, surveyed) in scripts.iter().enumerate() {
        if let Some(text) = contents_of(surveyed).and_then(|script| script.restated.as_ref()) {
            numbers.push(number);
            texts.push(text.as_str());
        }
    }
    if texts.is_empty() {
        return Ok(HashMap::new());
    }
    let each = ty.check(&texts, &stub.source, python).await?;
    Ok(numbers.into_iter().zip(each.map_err(Error::new)?).collect())
}
