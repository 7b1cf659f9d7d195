//! A result that is text.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Error, Output};

/// A tool's text result. It dereferences to `str`, and serializes as the text alone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Text {
    text: String,
    #[serde(skip)]
    pub(super) blocks: Vec<Value>,
    #[serde(skip)]
    pub(super) structured: Option<Value>,
}

impl Text {
    /// The structured content that came beside the text, or else the text parsed as JSON.
    pub fn json<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Error> {
        let parsed = match &self.structured {
            Some(data) => T::deserialize(data),
            None => serde_json::from_str(&self.text),
        };
        parsed.map_err(|cause| Error::tool(format!("the text isn't the JSON expected: {cause}")))
    }

    /// Every content block of the result, images included, as MCP's objects.
    pub fn blocks(&self) -> Cow<'_, [Value]> {
        match &self.blocks[..] {
            [] => vec![json!({"type": "text", "text": self.text})].into(),
            blocks => blocks.into(),
        }
    }

    /// Sets the content blocks, for a result that is more than its text.
    #[must_use]
    pub fn with_blocks(self, blocks: Vec<Value>) -> Self {
        Self { blocks, ..self }
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl fmt::Display for Text {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(formatter)
    }
}

impl PartialEq<&str> for Text {
    fn eq(&self, other: &&str) -> bool {
        self.text == *other
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self {
            text,
            ..Self::default()
        }
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<Text> for String {
    fn from(text: Text) -> Self {
        text.text
    }
}

impl From<Text> for Output {
    fn from(text: Text) -> Self {
        Self {
            result: text.text.into(),
            blocks: text.blocks,
            structured: text.structured,
            http: None,
        }
    }
}
