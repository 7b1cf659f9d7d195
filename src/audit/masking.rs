//! What may be written down of a call.

use serde_json::{Map, Value};

use crate::secrets::{MASK, Secrets, is_secret_name, mask_lookalikes};
use crate::text::{QUOTED_CHARS, shorten};

const MAX_CHARS: usize = 500;
const MAX_ITEMS: usize = 50;
/// Across a whole value, so that nesting can't multiply the other limits.
const MAX_VALUES: usize = 300;
/// The same for its text. Past this, only short strings are shown.
const MAX_TEXT_BYTES: usize = 16 << 10;
const SHORT_BYTES: usize = 40;
/// Below this depth a list or an object gives only its size, since each level may add to the values.
const MAX_DEPTH: usize = 16;
/// Each is looked for in all later text. Any more are masked only where they are named.
const MAX_SECRETS: usize = 50;

/// Longer than any credential, so that one that straddles the cut is still recognised.
const LOOKAHEAD_CHARS: usize = 4096;

/// Text with its secrets masked, cut to length.
pub(super) fn text(text: &str, secrets: &Secrets) -> String {
    let start = shorten(text, MAX_CHARS + LOOKAHEAD_CHARS);
    shorten(&mask_lookalikes(&secrets.hide(start)), MAX_CHARS)
}

/// A copy that is fit to log.
///
/// What it masks by name joins `secrets`, since results and errors quote arguments.
pub(super) fn value(value: &Value, secrets: &mut Secrets) -> Value {
    Masker {
        secrets,
        room: MAX_VALUES,
        text_bytes: 0,
        depth: 0,
        secrets_found: 0,
    }
    .mask(value)
}

struct Masker<'a> {
    secrets: &'a mut Secrets,
    /// How many more values may be shown.
    room: usize,
    text_bytes: usize,
    depth: usize,
    secrets_found: usize,
}

impl Masker<'_> {
    fn mask(&mut self, value: &Value) -> Value {
        let shown = match self.depth {
            0..MAX_DEPTH => self.room.min(MAX_ITEMS),
            _ => 0,
        };
        self.room = self.room.saturating_sub(1);
        self.depth += 1;
        let masked = match value {
            Value::String(string) => self.mask_text(string).into(),
            Value::Array(items) => self.mask_items(items, shown).into(),
            Value::Object(fields) => self.mask_fields(fields, shown).into(),
            _ => value.clone(),
        };
        self.depth -= 1;
        masked
    }

    fn mask_text(&mut self, string: &str) -> String {
        if self.text_bytes > MAX_TEXT_BYTES && string.len() > SHORT_BYTES {
            return format!("... {} bytes", string.len());
        }
        let masked = text(string, self.secrets);
        // What masks to almost nothing has still been searched.
        self.text_bytes += masked.len().max(string.len().min(MAX_CHARS));
        masked
    }

    fn mask_items(&mut self, items: &[Value], shown: usize) -> Vec<Value> {
        let mut masked: Vec<_> = items
            .iter()
            .take(shown)
            .map(|item| self.mask(item))
            .collect();
        if items.len() > shown {
            masked.push(more(items.len() - shown));
        }
        masked
    }

    fn mask_fields(&mut self, fields: &Map<String, Value>, shown: usize) -> Map<String, Value> {
        // Headers and variables often come as {"name": "API_KEY", "value": "..."}.
        let label = ["name", "key"]
            .iter()
            .find_map(|key| fields.get(*key)?.as_str());
        let mut masked = Map::new();
        for (key, field) in fields.iter().take(shown) {
            let name = match label {
                Some(label) if key == "value" => label,
                _ => key,
            };
            let shown_key = self.mask_text(key);
            if is_secret_name(&shorten(name, MAX_CHARS)) {
                self.room = self.room.saturating_sub(1);
                self.remember_secret(field);
                masked.insert(shown_key, MASK.into());
            } else {
                masked.insert(shown_key, self.mask(field));
            }
        }
        if fields.len() > shown {
            masked.insert("...".to_owned(), more(fields.len() - shown));
        }
        masked
    }

    fn remember_secret(&mut self, value: &Value) {
        let Some(secret) = value.as_str() else { return };
        self.secrets_found += 1;
        if self.secrets_found > MAX_SECRETS {
            return;
        }
        // An error shows only the start of a long value, after its opening quote.
        for length in [LOOKAHEAD_CHARS, QUOTED_CHARS - 1] {
            self.secrets
                .add(&secret.chars().take(length).collect::<String>());
        }
    }
}

fn more(count: usize) -> Value {
    format!("... {count} more").into()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_secret_found_by_its_name_is_masked_in_later_text_too() {
        let mut secrets = Secrets::default();
        let arguments =
            json!({"password": "dummy-one", "h": {"name": "API_KEY", "value": "dummy-two"}});
        let masked = value(&arguments, &mut secrets);
        assert_eq!(
            masked,
            json!({"password": MASK, "h": {"name": "API_KEY", "value": MASK}})
        );
        assert_eq!(text("not dummy-two", &secrets), format!("not {MASK}"));
    }

    #[test]
    fn neither_depth_nor_secrets_multiply_what_is_searched() {
        let secrets =
            |group| (0..50).map(move |n| (format!("{n}_token"), format!("dummy-{group}-{n}")));
        let wide: Value = (0..50)
            .map(|group| Value::from_iter(secrets(group)))
            .collect();
        let mut found = Secrets::default();
        let shown = value(&wide, &mut found).to_string();
        assert!(shown.matches(MASK).count() <= MAX_VALUES && !shown.contains("dummy"));
        assert_eq!(
            text("dummy-0-49 dummy-1-0", &found),
            format!("{MASK} dummy-1-0")
        );

        let deep = (0..100).fold(json!(0), |inner, _| {
            [vec![inner], vec![json!("x"); 49]].concat().into()
        });
        let shown = value(&deep, &mut found).to_string();
        assert_eq!(shown.matches('x').count(), MAX_DEPTH * 49);
    }

    #[test]
    fn a_long_list_says_how_much_is_left_out() {
        let masked = value(&json!(vec![0; MAX_ITEMS + 7]), &mut Secrets::default());
        assert_eq!(masked[MAX_ITEMS], "... 7 more");
    }
}
