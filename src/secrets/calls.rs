//! Keeps secrets out of what a tool gives, and their masks out of what a tool is given.

use std::sync::atomic::Ordering;

use serde_json::Value;

use super::{MASK, Secrets};
use crate::text::{QUOTED_CHARS, any_text, shorten};
use crate::{HttpResponse, Output, ToolError};

/// The mask as an upload may hold it: in a URL's encoding, and at each offset in base64.
const ENCODED_MASKS: [&str; 4] = ["%5Bmasked%5D", "W21hc2tlZF", "ttYXNrZWRd", "bbWFza2VkX"];

impl Secrets {
    pub(crate) fn hide_in_error(&self, error: &ToolError) -> ToolError {
        let message = self.hide(error.message().to_owned());
        if !self.is_empty() && message.contains(MASK) {
            self.has_masked_result.store(true, Ordering::SeqCst);
        }
        let http = error.http().cloned().map(|http| self.hide_in_http(http));
        ToolError::new(error.kind(), message).with_http(http)
    }

    fn hide_in_http(&self, mut http: HttpResponse) -> HttpResponse {
        for value in http.headers.values_mut() {
            *value = self.hide_in_prose(std::mem::take(value));
        }
        self.hide_in(&mut http.body);
        http
    }

    pub(crate) fn hide_in_outcome(
        &self,
        outcome: Result<Output, ToolError>,
    ) -> Result<Output, ToolError> {
        let mut output = outcome.map_err(|error| self.hide_in_error(&error))?;
        let in_result = self.hide_in(&mut output.result);
        let in_blocks = self.hide_in_each(&mut output.blocks);
        let in_data = self.hide_in_each(output.structured.as_mut_slice());
        output.http = output.http.map(|http| self.hide_in_http(*http).into());
        if in_result || in_blocks || in_data {
            self.has_masked_result.store(true, Ordering::SeqCst);
        }
        Ok(output)
    }

    /// Refuses arguments that would store a mask in place of a secret. Putting the secret back
    /// would let a script send it anywhere.
    pub(crate) fn refuse_masks(&self, arguments: &Value) -> Result<(), String> {
        if self.is_empty() {
            return Ok(());
        }
        // A mask from another process is known only by where it stands.
        let is_ours = self.has_masked_result.load(Ordering::SeqCst);
        let has_mask = |text: &str| {
            let mut places = text.match_indices(MASK);
            places.any(|(start, _)| is_ours || is_place_of_value(&text[..start]))
                || ENCODED_MASKS.iter().any(|mask| text.contains(mask))
        };
        if !any_text(arguments, &has_mask) {
            return Ok(());
        }
        let mut fields = arguments.as_object().into_iter().flatten();
        let holder = fields.find(|(name, value)| has_mask(name) || any_text(value, &has_mask));
        let subject = match holder {
            Some((name, _)) => format!("`{}`: it holds", shorten(name, QUOTED_CHARS)),
            None => "the arguments hold".to_owned(),
        };
        Err(format!(
            "{subject} {MASK}, which stands for a secret that was hidden from a result. \
             The call was not made, since writing it back would destroy the secret. Leave that \
             part out, or edit only the part that you mean to change"
        ))
    }
}

/// Whether a value comes after this text, and not the next word of a sentence.
fn is_place_of_value(before: &str) -> bool {
    let Some(before) = before.strip_suffix(' ') else {
        return !before.ends_with('`');
    };
    let word = before
        .rsplit(char::is_whitespace)
        .next()
        .unwrap_or_default();
    !word.ends_with(char::is_alphanumeric) || word.starts_with('-') || word.ends_with("Bearer")
}

#[cfg(test)]
mod tests {
    use data_encoding::BASE64;
    use serde_json::json;

    use super::*;

    fn is_refused(body: &str) -> bool {
        let mut secrets = Secrets::default();
        secrets.add("dummy-key-1");
        secrets
            .refuse_masks(&json!({"files": [{"body": body}]}))
            .is_err()
    }

    #[test]
    fn a_mask_from_elsewhere_is_refused_where_a_value_would_stand() {
        for body in [
            "[masked]",
            "DEBUG=1\nAPI_KEY_2=[masked]\n",
            r#"["--api-key", "[masked]"]"#,
            "server --api-key [masked]",
            "name: API_KEY\nvalue: [masked]",
            "<apiKey>[masked]</apiKey>",
            "Authorization: Bearer [masked]",
            "postgres://app:[masked]@db",
        ] {
            assert!(is_refused(body), "{body}");
        }
        assert!(!is_refused("A secret is shown as [masked], or `[masked]`."));
    }

    #[test]
    fn an_encoded_mask_is_refused() {
        for text in ["K=[masked]", "KE=[masked]\n", "KEY=[masked]\nA=1"] {
            assert!(is_refused(&BASE64.encode(text.as_bytes())), "{text}");
        }
        assert!(is_refused("KEY%3D%5Bmasked%5D"));
    }
}
