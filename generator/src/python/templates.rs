//! Fills in the templates of the stub and the prompt.

use std::sync::LazyLock;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, UndefinedBehavior};
use protoagent_templates::stub::{PROMPT, STUB};
use serde::Serialize;

static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::empty();
    let syntax = SyntaxConfig::builder()
        .trim_blocks(true)
        .lstrip_blocks(true)
        .keep_trailing_newline(true)
        .build();
    environment.set_syntax(syntax.expect("the delimiters are the default ones"));
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    // Views hold finished strings, which need none of the formatting machinery.
    environment.set_formatter(|out, state, value| match value.as_str() {
        Some(text) => Ok(out.write_str(text)?),
        None => minijinja::escape_formatter(out, state, value),
    });
    environment.add_filter("join", minijinja::filters::join);
    // Each is compiled when it is first rendered.
    environment.set_loader(|name| Ok(Some(if name == "stub" { STUB } else { PROMPT }.to_owned())));
    environment
});

pub fn render(template: &str, view: &impl Serialize) -> String {
    let rendered = TEMPLATES
        .get_template(template)
        .and_then(|template| template.render(Serde(view)));
    rendered.expect("our own templates use only what their views have")
}
