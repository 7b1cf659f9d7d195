//! Checks a script's tool calls with a real type checker before anything runs.

use crate::Error;
use crate::python::Interpreter;
use crate::toolbox::Toolbox;

/// What to tell the model, if the script must not run.
pub(super) async fn vet(
    _script: &str,
    _toolbox: &Toolbox,
    _stub: &str,
    _python: &Interpreter,
) -> Result<Option<String>, Error> {
    Err(Error::new("type checking is not built yet"))
}
