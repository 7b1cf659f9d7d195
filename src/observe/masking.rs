//! What may be written down of a call.

use serde_json::Value;

use crate::secrets::{MASK, Secrets, is_secret_name, mask_lookalikes};
use crate::text::shorten;

const MAX_CHARS: usize = 500;
const MAX_ITEMS: usize = 50;
/// Across a whole value, so that nesting can't multiply the other limits.
const MAX_VALUES: usize = 300;

/// Longer than any credential, so that one that straddles the cut is still recognised.
const LOOKAHEAD_CHARS: usize = 4096;

pub(super) fn text(text: &str, secrets: &Secrets) -> String {
    shorten(
        &mask_lookalikes(&secrets.hide(shorten(text, MAX_CHARS + LOOKAHEAD_CHARS))),
        MAX_CHARS,
    )
}

/// A copy that is fit to log. What it masks by name joins `secrets`, since results and errors quote arguments.
pub(super) fn value(value: &Value, secrets: &mut Secrets) -> Value {
    Masker {
        secrets,
        room: MAX_VALUES,
    }
    .mask(value)
}

struct Masker<'a> {
    secrets: &'a mut Secrets,
    room: usize,
}

impl Masker<'_> {
    fn mask(&mut self, value: &Value) -> Value {
        let shown = self.room.min(MAX_ITEMS);
        self.room = self.room.saturating_sub(1);
        let rest = |count: usize| {
            count
                .checked_sub(shown)
                .filter(|more| *more > 0)
                .map(|more| Value::from(format!("... {more} more")))
        };
        match value {
            Value::String(string) => text(string, self.secrets).into(),
            Value::Array(items) => items
                .iter()
                .take(shown)
                .map(|item| self.mask(item))
                .chain(rest(items.len()))
                .collect(),
            Value::Object(fields) => {
                // Headers and variables often come as {"name": "API_KEY", "value": "..."}.
                let label = ["name", "key"]
                    .iter()
                    .find_map(|key| fields.get(*key)?.as_str());
                let field = |(key, field): (&String, &Value)| {
                    let name = shorten(label.filter(|_| key == "value").unwrap_or(key), MAX_CHARS);
                    (
                        text(key, self.secrets),
                        if is_secret_name(&name) {
                            self.conceal(field)
                        } else {
                            self.mask(field)
                        },
                    )
                };
                fields
                    .iter()
                    .take(shown)
                    .map(field)
                    .chain(rest(fields.len()).map(|rest| ("...".to_owned(), rest)))
                    .collect()
            }
            _ => value.clone(),
        }
    }

    fn conceal(&mut self, value: &Value) -> Value {
        if let Some(secret) = value.as_str() {
            // An error shows only the start of a long value.
            self.secrets
                .add(&secret.chars().take(LOOKAHEAD_CHARS).collect::<String>());
            self.secrets
                .add(&secret.chars().take(79).collect::<String>());
        }
        MASK.into()
    }
}
