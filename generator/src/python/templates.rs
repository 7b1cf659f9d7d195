//! Fills in the templates of the stub and the prompt.

use std::sync::OnceLock;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, Error, UndefinedBehavior};
use serde::Serialize;

pub static STUB: Template = Template::new("stub", protoagent_templates::stub::STUB);
pub static PROMPT: Template = Template::new("prompt", protoagent_templates::stub::PROMPT);

/// One of our templates, compiled when it is first rendered.
pub struct Template {
    name: &'static str,
    source: &'static str,
    compiled: OnceLock<Environment<'static>>,
}

impl Template {
    const fn new(name: &'static str, source: &'static str) -> Self {
        Self {
            name,
            source,
            compiled: OnceLock::new(),
        }
    }

    pub fn render(&self, view: &impl Serialize) -> String {
        let compile = || self.compile().expect("our own templates are well formed");
        let template = self.compiled.get_or_init(compile).get_template(self.name);
        let rendered = template.and_then(|template| template.render(Serde(view)));
        rendered.expect("our own templates use only what their views have")
    }

    fn compile(&self) -> Result<Environment<'static>, Error> {
        let syntax = SyntaxConfig::builder()
            .trim_blocks(true)
            .lstrip_blocks(true)
            .keep_trailing_newline(true)
            .build()?;
        let mut environment = Environment::empty();
        environment.set_syntax(syntax);
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        environment.set_auto_escape_callback(|_| AutoEscape::None);
        environment.add_filter("join", minijinja::filters::join);
        environment.add_template(self.name, self.source)?;
        Ok(environment)
    }
}
