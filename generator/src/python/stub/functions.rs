//! A tool's function.

use serde::Serialize;

use crate::catalog::Tool;
use crate::model::TypeId;
use crate::python::identifiers::{beside, extras_name};
use crate::python::text::{self, Docstring, WIDTH};
use crate::python::{Returns, Types};

/// Most parameters have one of these types, which need no import and no definition.
const BUILT_IN: [TypeId; 4] = [
    TypeId::BOOLEAN,
    TypeId::INTEGER,
    TypeId::NUMBER,
    TypeId::STRING,
];

#[derive(Serialize)]
pub struct Function<'a> {
    name: &'a str,
    /// The tool's name, as a literal.
    tool: String,
    /// What stands between the brackets, on lines of its own if it is long.
    parameters: String,
    returns: String,
    docstring: String,
    pub call: String,
    call_arguments: String,
    /// A literal dict from Python's parameter names to the schema's, where they differ.
    pub respelt: Option<String>,
    #[serde(skip)]
    pub annotations: Vec<String>,
}

impl<'a> Function<'a> {
    pub fn new(types: &Types, tool: &'a Tool) -> Self {
        let (table, arguments, names) =
            (&types.declared, tool.arguments(), tool.python_parameters());
        let mut annotations = Vec::new();
        let mut parameters = Vec::new();
        let mut entries = Vec::new();
        for (position, (field, (_, name))) in arguments.fields.iter().zip(names).enumerate() {
            if !field.required && (position == 0 || arguments.fields[position - 1].required) {
                parameters.push("*".to_owned());
            }
            let (annotation, default) = match table.annotation(field.ty) {
                annotation if field.required => (annotation, ""),
                annotation if table.model.admits_null(field.ty) => (annotation, " = _OMITTED"),
                _ if field.ty == TypeId::NEVER => ("None".to_owned(), " = None"),
                annotation => (annotation + " | None", " = None"),
            };
            parameters.push([name, ": ", &annotation, default].concat());
            entries.push([&text::string(&field.name), ": ", name].concat());
            if !BUILT_IN.contains(&field.ty) {
                annotations.push(annotation);
            }
        }
        if let Some(ty) = arguments.extras_type() {
            let (name, annotation) = (extras_name(names), table.annotation(ty));
            parameters.push(format!("**{name}: {annotation}"));
            entries.push(format!("**{name}"));
            annotations.push(annotation);
        }
        let returns = match Returns::of(tool) {
            Returns::Declared(ty) => table.result_annotation(ty),
            Returns::Text => "Text".to_owned(),
            Returns::ObservedText(ty) => format!("Text[{}]", types.observed.annotation(ty)),
            Returns::Observed(ty) => types.observed.result_annotation(ty),
        };
        annotations.push(returns.clone());

        let (name, literal, call) = (
            tool.python_name(),
            text::string(tool.name()),
            beside(names, "_call"),
        );
        let dict = match &entries[..] {
            [only] if arguments.fields.is_empty() => only.trim_start_matches('*').to_owned(),
            _ => format!("{{{}}}", bracketed(&entries, "        {},".len(), 8, false)),
        };
        let respelt = names.iter().filter(|(wire, name)| wire != name);
        let respelt: Vec<_> = respelt
            .map(|(wire, name)| format!("\"{name}\": {}", text::string(wire)))
            .collect();
        Self {
            parameters: bracketed(
                &parameters,
                "def () -> :".len() + name.len() + returns.len(),
                0,
                false,
            ),
            call_arguments: bracketed(
                &[literal.clone(), dict],
                "    return ()".len() + call.len(),
                4,
                true,
            ),
            respelt: (!respelt.is_empty())
                .then(|| format!("{{{}}}", bracketed(&respelt, literal.len() + 9, 4, false))),
            docstring: docstring(tool),
            tool: literal,
            name,
            returns,
            call,
            annotations,
        }
    }
}

fn docstring(tool: &Tool) -> String {
    let mut docstring = Docstring::new(4);
    match tool.definition().description.trim() {
        "" => docstring.paragraph(&format!("Calls the tool `{}`.", tool.name())),
        description => docstring.paragraph(description),
    }
    let parameters = tool.arguments().fields.iter().zip(tool.python_parameters());
    docstring.section(
        "Args:",
        parameters.map(|(field, (_, name))| (name.clone(), field.notes.text(text::literal))),
    );
    if tool.observed().is_some() {
        docstring.paragraph(
            "The result's type was observed in earlier calls. The tool doesn't promise it.",
        );
    }
    docstring.finish()
}

/// Items for the inside of brackets: on their line if they fit beside `taken` characters, or else below it.
pub fn bracketed(items: &[String], taken: usize, indent: usize, may_share_line: bool) -> String {
    let joined = items.join(", ");
    let width = if joined.contains('\n') {
        WIDTH + 1
    } else {
        joined.chars().count()
    };
    if items.is_empty() || taken + width <= WIDTH {
        return joined;
    }
    let margin = " ".repeat(indent);
    if may_share_line && indent + 4 + width <= WIDTH {
        return ["\n", &margin, "    ", &joined, "\n", &margin].concat();
    }
    [
        "\n",
        &margin,
        "    ",
        &items.join(&[",\n", &margin, "    "].concat()),
        ",\n",
        &margin,
    ]
    .concat()
}
