//! Decides which of ty's doubts are calls that would certainly fail.

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::paths::LocationSegment;
use protoagent_generator::internal::Tool;
use serde_json::{Map, Value, json};

use super::ty::Doubt;
use super::{Argument, Form, Site};
use crate::dispatch::wording::{refusal, unknown};
use crate::search::nearest_function;
use crate::text::shorten;
use crate::toolbox::Toolbox;

/// Stands for a value that only running the script would give.
pub(super) const HOLE: &str = "\0computed";

pub(super) struct Judge<'a> {
    pub(super) toolbox: &'a Toolbox,
    /// Those that the run could call.
    pub(super) tools: &'a [&'a Tool],
    pub(super) stub: &'a str,
}

impl Judge<'_> {
    pub(super) fn fault(&self, site: &Site, sites: &[Site], doubts: &[Doubt]) -> Option<String> {
        let is_in_inner_call = |doubt: &Doubt| {
            let is_inner = |other: &&Site| other.span.0 > site.span.0 && other.name == site.name;
            sites
                .iter()
                .filter(is_inner)
                .any(|inner| inner.span.holds(doubt.at) && inner.span.0 != doubt.at)
        };
        let doubts: Vec<_> = doubts
            .iter()
            .filter(|doubt| site.span.holds(doubt.at) && !is_in_inner_call(doubt))
            .collect();
        if doubts.is_empty() {
            return None;
        }
        let tool = self
            .tools
            .iter()
            .find(|tool| tool.python_name() == site.name);
        let Some(tool) = tool.filter(|_| site.form != Form::Unknown) else {
            return self.missing_tool(site, &doubts);
        };
        let problems = if site.form == Form::Positional {
            vec!["through `tools`, pass every argument by keyword".to_owned()]
        } else {
            let call = Call {
                tool,
                site,
                doubts: &doubts,
                toolbox: self.toolbox,
            };
            call.wrong_parameters().chain(call.wrong_values()).collect()
        };
        (!problems.is_empty()).then(|| refusal(tool, &problems, &self.toolbox.catalog))
    }

    fn missing_tool(&self, site: &Site, doubts: &[&Doubt]) -> Option<String> {
        let (name, near) = (
            &site.name,
            nearest_function(&site.name, self.tools.iter().copied()),
        );
        let is_unresolved = |doubt: &&Doubt| {
            (doubt.rule.starts_with("unresolved-") || doubt.rule.starts_with("missing-"))
                && doubt.message.contains(&format!("`{name}`"))
        };
        let is_missing = match site.form {
            Form::Unknown | Form::Positional => true,
            // ty wasn't shown the observed types, which the stub exports too.
            Form::Member => {
                doubts.iter().any(is_unresolved)
                    && !self.stub.contains(&format!("\n    \"{name}\",\n"))
            }
            Form::Bare => {
                let is_like_a_tool = near.is_some() || name.trim_matches('_').contains('_');
                is_like_a_tool
                    && doubts
                        .iter()
                        .any(|doubt| doubt.rule == "unresolved-reference" && is_unresolved(doubt))
            }
        };
        let suggestion = near
            .map(|near| format!(" Did you mean `{near}`?"))
            .unwrap_or_default();
        is_missing.then(|| format!("There is no tool `{}`.{suggestion}", shorten(name, 100)))
    }
}

struct Call<'a> {
    tool: &'a Tool,
    site: &'a Site,
    doubts: &'a [&'a Doubt],
    toolbox: &'a Toolbox,
}

impl Call<'_> {
    /// Those about this function, and not about one that computes an argument.
    fn own_doubts(&self) -> impl Iterator<Item = &Doubt> {
        let function = format!("function `{}`", self.site.name);
        self.doubts
            .iter()
            .copied()
            .filter(move |doubt| doubt.message.contains(&function))
    }

    fn wrong_parameters(&self) -> impl Iterator<Item = String> {
        self.own_doubts()
            .filter_map(|doubt| match doubt.rule.as_str() {
                "unknown-argument" => {
                    let given = self
                        .site
                        .arguments
                        .iter()
                        .find(|given| given.span.0 == doubt.at)?;
                    let known = self
                        .tool
                        .python_parameters()
                        .iter()
                        .map(|(_, name)| name.as_str());
                    Some(unknown("argument", given.keyword.as_ref()?, known))
                }
                _ if self.site.unpacks => None,
                "missing-argument" if doubt.at == self.site.span.0 => Some(doubt.message.clone()),
                "too-many-positional-arguments" | "parameter-already-assigned" => {
                    Some(doubt.message.clone())
                }
                _ => None,
            })
    }

    /// A type is narrower than what can be sent (a tuple is a list, a `str` may hold an enum's value), so the
    /// tool's validator has the last word.
    fn wrong_values(&self) -> impl Iterator<Item = String> {
        let doubted = |given: &Argument| self.doubts.iter().any(|doubt| given.span.holds(doubt.at));
        let arguments = self
            .site
            .arguments
            .iter()
            .enumerate()
            .filter(move |(_, given)| doubted(given));
        let judged = arguments.filter_map(|(place, given)| {
            let name = self.schema_name(place, given)?;
            if given.value != HOLE {
                return Some(self.problems(name, given.value.clone(), true));
            }
            let doubt = self.own_doubts().find(|doubt| doubt.at == given.span.0)?;
            let found = doubt.message.strip_suffix('`')?.rsplit_once("found `")?.1;
            let (samples, are_exact) = samples(found)?;
            let problems: Vec<_> = samples
                .into_iter()
                .map(|value| self.problems(name, value, are_exact))
                .collect();
            match &problems[..] {
                _ if problems.iter().any(Vec::is_empty) => None,
                [exact, ..] if are_exact => Some(exact.clone()),
                _ => Some(vec![format!(
                    "`{name}` can't be a value of type `{}`",
                    shorten(found, 100)
                )]),
            }
        });
        judged.flatten()
    }

    fn schema_name<'a>(&'a self, place: usize, given: &'a Argument) -> Option<&'a str> {
        let parameters = self.tool.python_parameters();
        match &given.keyword {
            Some(keyword) => Some(
                parameters
                    .iter()
                    .find(|(_, name)| name == keyword)
                    .map_or(keyword, |(name, _)| name),
            ),
            None => parameters
                .get(place)
                .map(|(name, _)| name.as_str())
                .filter(|name| self.is_required(name)),
        }
    }

    fn is_required(&self, name: &str) -> bool {
        self.tool.arguments_schema()["required"]
            .as_array()
            .is_some_and(|names| names.iter().any(|known| known == name))
    }

    /// What is wrong with `value` whatever the other arguments are. If it isn't exact, only its type counts.
    fn problems(&self, name: &str, value: Value, is_exact: bool) -> Vec<String> {
        let Some((_, entry)) = self.toolbox.get(&self.tool.definition().name) else {
            return Vec::new();
        };
        if value.is_null() && !self.is_required(name) {
            return Vec::new();
        }
        let arguments = Map::from_iter([(name.to_owned(), value)]).into();
        let counts = |error: &ValidationError| {
            !error.instance_path().as_str().is_empty() && is_certain(error, is_exact)
        };
        entry
            .validators
            .problems(self.tool, &arguments, counts)
            .unwrap_or_default()
    }
}

fn is_certain(error: &ValidationError, is_exact: bool) -> bool {
    let is_conditional = |segment: LocationSegment| {
        ["then", "else", "unevaluatedProperties", "unevaluatedItems"]
            .contains(&segment.to_string().as_str())
    };
    if error.evaluation_path().into_iter().any(is_conditional) {
        return false;
    }
    match error.kind() {
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => context
            .iter()
            .all(|branch| branch.iter().any(|inner| is_certain(inner, is_exact))),
        Kind::Type { .. } => **error.instance() != HOLE,
        Kind::Required { .. } | Kind::AdditionalProperties { .. } => is_exact,
        _ => is_exact && !has_hole(error.instance()),
    }
}

fn has_hole(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_hole),
        Value::Object(fields) => fields.values().any(has_hole),
        _ => value == HOLE,
    }
}

/// Values that stand for a type as ty spells it, and whether they are its only values. A union has none.
fn samples(ty: &str) -> Option<(Vec<Value>, bool)> {
    let (name, parameters) = ty.split_at(ty.find('[').unwrap_or(ty.len()));
    let mut depth = 0;
    let closes_early = |c: char| {
        depth += i32::from(c == '[') - i32::from(c == ']');
        depth == 0
    };
    if parameters
        .find(closes_early)
        .is_some_and(|end| end + 1 < parameters.len())
    {
        return None;
    }
    let sample = match name {
        "Literal" => return Some((serde_json::from_str(parameters).ok()?, true)),
        "str" | "LiteralString" | "Text" => json!(""),
        // A float may be whole, which JSON Schema counts as an integer.
        "int" | "float" | "int | float" => json!(0),
        "bool" => json!(true),
        "list" | "tuple" => json!([]),
        "dict" => json!({}),
        _ => return None,
    };
    Some((vec![sample], false))
}
