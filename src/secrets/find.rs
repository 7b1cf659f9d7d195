//! Finds the secrets in settings, command lines and addresses.

use percent_encoding::percent_decode_str;
use reqwest::Url;

use super::Secrets;
use super::recognise::{
    credential_spans, is_phrase, is_secret_setting, looks_random, public_names,
};
use crate::Grants;

impl Secrets {
    /// Adds the secrets among the host's variables that these grants pass on, as they are now.
    pub(crate) fn consider_grants(&mut self, grants: &Grants) {
        for (name, value) in grants.variables() {
            self.consider(name, &value.to_string_lossy());
        }
    }

    /// Adds a value of the setting `secrets`, whatever its name.
    pub(crate) fn add_declared(&mut self, name: &str, value: &str) {
        self.add_named(name, value.trim());
        self.consider(name, value);
    }

    /// Adds a setting's `value` if its name says that it is secret, and any part that looks so.
    pub(crate) fn consider(&mut self, name: &str, value: &str) {
        let value = value.trim();
        self.consider_whole(name, value);
        if let Ok(url) = Url::parse(value.trim_start_matches("jdbc:"))
            && url.has_host()
        {
            self.consider_password_and_query(&url);
        }
        // A connection string, such as `dbname=shop password=...` or `Uid=app;Pwd=...`.
        for pair in value.split([';', ' ']).filter(|pair| *pair != value) {
            if let Some((name, value)) = pair.split_once('=') {
                self.consider_whole(name, value.trim_matches(['"', '\'']));
            }
        }
    }

    fn consider_whole(&mut self, name: &str, value: &str) {
        for public in public_names(name, value) {
            self.add_public(&public);
        }
        if is_secret_setting(name, value) {
            self.add_named(name, value);
            // "Bearer TOKEN" may come back as the token alone, and a key as some of its lines.
            let after_scheme = value.split_once(' ').map(|(_scheme, token)| token);
            for part in after_scheme.into_iter().chain(value.lines()) {
                if !part.contains(' ') {
                    self.add_named(name, part);
                }
            }
        }
        for span in credential_spans(value) {
            // `sk-fix-the-login-page` starts as a key does.
            if span.len() < value.len() || !is_phrase(value) {
                self.add_named(name, &value[span]);
            }
        }
    }

    /// Adds the secrets in `--token VALUE`, `--token=VALUE`, `TOKEN=VALUE`, `Header: VALUE` and
    /// URLs, also inside an argument that is a shell's command line.
    pub(crate) fn consider_arguments(&mut self, arguments: &[String]) {
        self.consider_words(arguments.iter().map(String::as_str));
        for line in arguments.iter().filter(|argument| argument.contains(' ')) {
            let words = line.split_whitespace();
            self.consider_words(words.map(|word| word.trim_matches(['"', '\'', ';'])));
        }
    }

    fn consider_words<'a>(&mut self, words: impl Iterator<Item = &'a str>) {
        // The flag before this word, if it has no value yet.
        let mut open_flag = "";
        for word in words {
            let is_flag = word.starts_with('-');
            self.consider(if is_flag { "" } else { open_flag }, word);
            self.consider_pair(word);
            open_flag = "";
            let mut value = word;
            match word.split_once('=') {
                Some((_flag, given)) if is_flag => {
                    self.consider_pair(given);
                    value = given;
                }
                None if is_flag && !is_switch(word) => open_flag = word,
                _ => {}
            }
            if let Ok(url) = Url::parse(value)
                && url.scheme().starts_with("http")
            {
                self.consider_url(&url);
            }
        }
    }

    fn consider_pair(&mut self, text: &str) {
        if let Some((name, value)) = text.split_once(['=', ':'])
            && !name.contains(' ')
        {
            self.consider(name, value.trim_matches(['"', '\'']));
        }
    }

    /// Adds the secrets in a server's address. The address itself is no secret: results are full of
    /// links that start with it.
    pub(crate) fn consider_url(&mut self, url: &Url) {
        self.consider_password_and_query(url);
        // Some services put the key in the path.
        for segment in url.path().split('/') {
            if looks_random(segment) {
                self.add(segment);
            }
        }
    }

    /// A value can come back decoded, or as it was written.
    fn consider_password_and_query(&mut self, url: &Url) {
        if let Some(password) = url.password() {
            self.consider_whole("password", password);
            self.consider_whole(
                "password",
                &percent_decode_str(password).decode_utf8_lossy(),
            );
        }
        for (name, value) in url.query_pairs() {
            self.consider_parameter(&name, &value);
        }
        for pair in url.query().unwrap_or_default().split('&') {
            if let Some((name, value)) = pair.split_once('=') {
                self.consider_parameter(name, value);
            }
        }
    }

    /// Only in a query is a plain `key` sure to be a secret.
    fn consider_parameter(&mut self, name: &str, value: &str) {
        let name = if name == "key" { "api_key" } else { name };
        self.consider_whole(name, value);
    }
}

/// Whether a flag, such as `--no-auth`, takes no value.
fn is_switch(flag: &str) -> bool {
    let prefixes = ["--no-", "--skip-", "--disable-", "--enable-", "--without-"];
    prefixes.iter().any(|prefix| flag.starts_with(prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str = "k7Qw9zP2mX4vL8nR";

    /// What becomes of `data`, given a variable `NAME=value` or a command line split at commas.
    fn masked(setting: &str, data: &str) -> String {
        let mut secrets = Secrets::default();
        let setting = setting.replace('§', KEY);
        match setting.strip_prefix("run ") {
            Some(line) => {
                secrets.consider_arguments(&line.split(',').map(str::to_owned).collect::<Vec<_>>());
            }
            None => {
                let (name, value) = setting.split_once('=').unwrap();
                secrets.consider(name, value);
            }
        }
        secrets.hide_in_prose(data.to_owned())
    }

    #[test]
    fn a_key_is_found_wherever_people_put_one() {
        for setting in [
            "DB=Server=db;Password=§;Encrypt=true",
            "DB=Uid=app;Pwd=§",
            "STORE=AccountName=a;AccountKey=§;EndpointSuffix=b",
            "DB=dbname=shop password='§'",
            "DB=root:§@tcp(db:3306)/shop",
            "DB=jdbc:postgresql://db/shop?user=app&password=§",
            "MAPS=https://example.test/v1?key=§",
            "AUTH_HEADER=Basic §",
            "CLIENTSECRET=§",
            "SECRETKEY=§",
            "DB_PW=§",
            "DBPASS=§",
            "ACCESS_TOKENS=§",
            "run sh,-c,server --api-key § --quiet",
            "run sh,-c,export GITHUB_TOKEN=\"§\"; server",
            "run --key,§",
            "run --url=https://example.test/?key=§",
        ] {
            assert_eq!(masked(setting, KEY), "[masked]", "{setting}");
        }
    }

    #[test]
    fn a_key_is_found_decoded_and_in_any_json_encoders_spelling() {
        for (setting, data) in [
            ("DB=postgres://app:dummy@pass1@db/shop", "dummy@pass1"),
            ("DB=postgres://app:dummy%40pass1@db/shop", "dummy@pass1"),
            ("DB_PASSWORD=dummy&pass1", r"dummy\u0026pass1"),
            ("DB_PASSWORD=dummy/pass1", r"dummy\/pass1"),
            ("DB_PASSWORD=dummyäpass1", r"dummy\u00e4pass1"),
        ] {
            assert_eq!(masked(setting, data), "[masked]", "{setting}");
        }
    }

    #[test]
    fn ordinary_data_is_left_alone() {
        for (setting, data) in [
            ("DB=dbname=shop_dev1 password=shop_dev1", "shop_dev1.orders"),
            (
                "DB=Database=shop_dev1;Password=shop_dev1",
                "shop_dev1.orders",
            ),
            (
                "DB=jdbc:mysql://db/shop_dev1?password=shop_dev1",
                "shop_dev1",
            ),
            (
                "run --no-auth,https://example.test/a",
                "https://example.test/a",
            ),
            ("run --auth,service_account", "service_account"),
            (
                "run https://example.test/Qwen2.5-Coder-32B-Instruct",
                "Qwen2.5-Coder-32B-Instruct",
            ),
            ("MCP_AUTH=oauth2", "oauth2"),
            ("REQUIRE_AUTH=0", "REQUIRE_AUTH=0"),
            ("PWD=/no/such/folder", "/no/such/folder"),
            (
                "S3_KEY=exports/customertransactions.csv",
                "exports/customertransactions.csv",
            ),
            ("MODEL_KEY=large-model-4-5", "large-model-4-5"),
            ("WIDGET_KEY=platformengineering", "platformengineering"),
            (
                "BRANCH=sk-fix-login-redirect-bug",
                "sk-fix-login-redirect-bug",
            ),
            ("DB_PASSWORD=170000000012", r#"{"ts": 1700000000123}"#),
        ] {
            assert_eq!(masked(setting, data), data, "{setting}");
        }
    }
}
