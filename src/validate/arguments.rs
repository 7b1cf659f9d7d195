//! One tool's schema of arguments, compiled.

use std::collections::HashSet;
use std::sync::OnceLock;

use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::{ValidationError, Validator};
use protoagent_generator::internal::Tool;
use serde_json::Value;

use super::imported::{Unchecked, compile_other_reading, compile_partly, compile_without_patterns};
use super::patterns::has_disputed_text;
use super::{affordable_errors, compile, stopping, why_invalid};

pub(super) struct ArgumentsValidator {
    /// `None` if all of the schema is left to the server.
    validator: Option<Validator>,
    /// The schema that was compiled, if it isn't the tool's own.
    widened: Option<Value>,
    /// These two are compiled for the first value that needs them.
    other_reading: OnceLock<Option<Validator>>,
    without_patterns: OnceLock<Option<Validator>>,
    /// Whether even small arguments may take long.
    pub(super) may_be_slow: bool,
}

pub(super) enum Verdict<'a> {
    /// They fit, or may do so to the tool's server.
    Passed,
    /// A pattern ran out of steps, and nothing else is wrong.
    Undecided,
    /// As many errors as can be had at a bounded cost, which may be none.
    Refused(Vec<ValidationError<'a>>),
}

impl ArgumentsValidator {
    /// Also gives what is left to the server. It fails only for a tool that has none.
    pub(super) fn new(tool: &Tool) -> Result<(Self, Vec<Unchecked>), String> {
        let schema = tool.arguments_schema();
        let mut this = Self {
            validator: None,
            widened: None,
            other_reading: OnceLock::new(),
            without_patterns: OnceLock::new(),
            may_be_slow: stopping::may_be_slow(schema),
        };
        if !tool.is_imported() {
            this.validator = Some(compile(schema).map_err(|error| why_invalid(&error))?);
            return Ok((this, Vec::new()));
        }
        let mut widened = schema.clone();
        let (validator, unchecked) = compile_partly(&mut widened);
        this.validator = validator;
        this.widened = (!unchecked.is_empty()).then_some(widened);
        Ok((this, unchecked))
    }

    /// The schema that its errors point into.
    pub(super) fn schema<'a>(&'a self, tool: &'a Tool) -> &'a Value {
        self.widened.as_ref().unwrap_or(tool.arguments_schema())
    }

    pub(super) fn judge<'a>(&'a self, tool: &Tool, arguments: &'a Value) -> Verdict<'a> {
        let Some(validator) = &self.validator else {
            return Verdict::Passed;
        };
        if validator.is_valid(arguments) {
            return Verdict::Passed;
        }
        let schema = self.schema(tool);
        let mut errors = affordable_errors(validator, schema, arguments);
        if !tool.is_imported() {
            return Verdict::Refused(errors);
        }
        if errors.iter().any(is_unfinished_match) {
            return self.judge_without_patterns(schema, arguments);
        }
        let is_beyond_dispute = !errors.is_empty() && errors.iter().all(is_undisputed_mismatch);
        if is_beyond_dispute || !has_disputed_text(arguments) {
            return Verdict::Refused(errors);
        }

        // We don't know the server's engine, so only what both readings refuse is wrong.
        let other = self
            .other_reading
            .get_or_init(|| compile_other_reading(schema));
        let Some(other) = other else {
            return Verdict::Refused(errors);
        };
        let other_errors = affordable_errors(other, schema, arguments);
        let places: HashSet<_> = other_errors.iter().map(place).collect();
        errors.retain(|error| is_undisputed_mismatch(error) || places.contains(place(error)));
        let is_too_costly_to_explain = other_errors.is_empty() && !other.is_valid(arguments);
        if errors.is_empty() && !is_too_costly_to_explain {
            return Verdict::Passed;
        }
        Verdict::Refused(errors)
    }

    /// When many matches run out of steps, the validator gives up on the rest of the value too.
    fn judge_without_patterns<'a>(&'a self, schema: &Value, arguments: &'a Value) -> Verdict<'a> {
        let rest = self
            .without_patterns
            .get_or_init(|| compile_without_patterns(schema));
        match rest {
            Some(rest) if !rest.is_valid(arguments) => {
                Verdict::Refused(affordable_errors(rest, schema, arguments))
            }
            _ => Verdict::Undecided,
        }
    }
}

fn place<'a>(error: &'a ValidationError) -> &'a str {
    error.instance_path().as_str()
}

/// The validator gives this error only if the value's fate hangs on that match.
fn is_unfinished_match(error: &ValidationError) -> bool {
    matches!(error.kind(), Kind::BacktrackLimitExceeded { .. })
}

/// Whether a pattern failed on text that every engine reads alike.
fn is_undisputed_mismatch(error: &ValidationError) -> bool {
    matches!(error.kind(), Kind::Pattern { .. }) && !has_disputed_text(error.instance())
}
