//! Clients that the config names, with a person or without.

use std::net::TcpListener;

use serde_json::json;

use super::{CLIENT, Guarded, Login, SECRET};
use crate::support::finish;

fn free_port() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.local_addr().unwrap().port()
}

#[test]
fn each_programs_spelling_of_a_client_logs_in_and_renews() {
    let guarded = Guarded::python(&["closed"]);
    guarded
        .cli(&["login", "q"])
        .expect(1, &["registers no clients", "`clientId`"]);

    let (url, port) = (guarded.url("mcp"), free_port());
    let claude = json!({"type": "http", "url": url, "oauth": {
        "clientId": CLIENT, "clientSecret": "${THE_SECRET}", "callbackPort": port, "scopes": "read write",
        "authServerMetadataUrl": guarded.url(".well-known/oauth-authorization-server"),
    }});
    let cursor = json!({"url": url, "auth": {
        "CLIENT_ID": CLIENT, "CLIENT_SECRET": "${env:THE_SECRET}", "scopes": ["read", "write"],
    }});
    let gemini = json!({"httpUrl": url, "authProviderType": "dynamic_discovery", "oauth": {
        "enabled": true, "clientId": CLIENT, "clientSecret": "$THE_SECRET", "scopes": ["read", "write"],
        "authorizationUrl": guarded.url("authorize"), "tokenUrl": guarded.url("token"),
        "redirectUri": format!("http://localhost:{port}/back"),
    }});
    let opencode = json!({"type": "remote", "url": url, "oauth": {
        "clientId": CLIENT, "clientSecret": "{env:THE_SECRET}", "scope": "read write", "callbackPort": port,
    }});
    for (file, key, entry, redirect) in [
        (
            ".mcp.json",
            "mcpServers",
            claude,
            format!("http://localhost:{port}/callback"),
        ),
        (".cursor/mcp.json", "mcpServers", cursor, "/callback".into()),
        (
            "gemini-extension.json",
            "mcpServers",
            gemini,
            format!(":{port}/back"),
        ),
        (
            "opencode.json",
            "mcp",
            opencode,
            format!("127.0.0.1:{port}/mcp/oauth/callback"),
        ),
    ] {
        guarded
            .project
            .write(file, json!({key: {"q": entry}}).to_string());
        let command = |words: &[&str]| {
            let mut command = guarded.command(words);
            command
                .args(["--mcp-config", file])
                .env("THE_SECRET", SECRET);
            command
        };
        let login = Login::begin(&mut command(&["login", "q", "--no-browser"]));
        assert!(
            login.parameter("redirect_uri").ends_with(&redirect),
            "{}",
            login.address
        );
        login.approve().expect(0, &[]);
        assert!(
            !std::fs::read_to_string(guarded.saved_login())
                .unwrap()
                .contains(SECRET)
        );

        guarded.expire_tokens();
        let done = finish(&mut command(&["call", "q_write"]), "");
        assert_eq!(
            (&*done.stdout, &*done.stderr),
            ("\"written\"\n", ""),
            "{file}"
        );
        finish(&mut command(&["logout", "q"]), "").expect(0, &["Logged out"]);
    }
}

#[test]
fn a_client_is_shown_only_to_its_own_issuer() {
    let (guarded, other) = (Guarded::python(&[]), Guarded::python(&[]));
    let mut oauth = json!({"clientId": CLIENT, "clientSecret": SECRET});
    guarded.configure("mcp", json!({"oauth": oauth}));
    guarded.log_in();

    oauth["authServerMetadataUrl"] = other.url(".well-known/oauth-authorization-server").into();
    guarded.configure("mcp", json!({"oauth": oauth}));
    guarded
        .cli(&["login", "q"])
        .expect(1, &["is now", "`logout`"]);
    guarded.expire_tokens();
    assert_eq!(guarded.call(&["q_length"]), "0 long");

    oauth["issuer"] = guarded.url("").into();
    oauth["grantType"] = "client_credentials".into();
    guarded.configure("mcp", json!({"oauth": oauth}));
    guarded
        .cli(&["call", "q_length"])
        .expect(2, &["issuer mismatch"]);
    assert_eq!(other.requests("/token").len(), 0);
}

#[test]
fn an_unattended_client_needs_no_login_and_no_store() {
    let guarded = Guarded::python(&[]);
    let mut oauth =
        json!({"grantType": "client_credentials", "clientId": CLIENT, "clientSecret": SECRET});
    guarded.configure("mcp", json!({"oauth": oauth}));
    assert_eq!(guarded.call(&["q_write"]), "written");
    let scopes = guarded
        .requests("/token")
        .into_iter()
        .map(|request| request["scope"].clone());
    assert_eq!(Vec::from_iter(scopes), ["read", "read write"]);
    assert_eq!(guarded.call(&["q_tell"]), "[masked] [masked]");
    guarded.cli(&["login", "q"]).expect(1, &["needs no login"]);
    assert!(!guarded.project.path("state").exists());

    oauth["clientSecret"] = "dummy-wrong-secret".into();
    guarded.configure("mcp", json!({"oauth": oauth}));
    guarded
        .cli(&["call", "q_write"])
        .expect(2, &["can't be used", "got no token", "invalid_client"]);
}

#[test]
fn an_unattended_client_can_sign_with_its_key() {
    const MAKE_KEY: &str = "
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import *
private = key().private_bytes(Encoding.PEM, PrivateFormat.FORM, NoEncryption())
open('key.pem', 'wb').write(b'\\xef\\xbb\\xbf' + private.replace(b'\\n', b'\\r\\n'))
public = load_pem_private_key(private, None).public_key()
open('public.pem', 'wb').write(public.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo))";
    let guarded = Guarded::python(&[]);
    let oauth =
        json!({"grantType": "client_credentials", "clientId": CLIENT, "privateKeyFile": "key.pem"});
    guarded.configure("mcp", json!({"oauth": oauth}));
    for (key, form) in [
        ("ec.generate_private_key(ec.SECP256R1())", "PKCS8"),
        ("rsa.generate_private_key(65537, 2048)", "PKCS8"),
        (
            "rsa.generate_private_key(65537, 2048)",
            "TraditionalOpenSSL",
        ),
    ] {
        let script = MAKE_KEY.replacen("key()", key, 1).replace("FORM", form);
        finish(
            &mut guarded.project.other_command("python", &["-"]),
            &script,
        )
        .expect(0, &[]);
        assert_eq!(guarded.call(&["q_length"]), "0 long");
    }
    let read = ["call", "read_file", "path=key.pem", "--workspace", "."];
    guarded.cli(&read).expect(1, &["may hold secrets"]);
    guarded.project.write("key.pem", "no key");
    guarded
        .cli(&["call", "q_length"])
        .expect(2, &["key.pem holds no usable key"]);
}

#[test]
fn a_fault_in_the_settings_is_named_when_the_server_refuses() {
    let guarded = Guarded::python(&[]);
    for (oauth, fault) in [
        (json!({"clientSecret": SECRET}), "needs a `clientId`"),
        (json!({"clientId": [CLIENT]}), "`clientId` must be a string"),
        (
            json!({"clientId": "${NO_SUCH_ID}"}),
            "NO_SUCH_ID is not set",
        ),
        (json!({"callbackPort": 70000}), "a port's number"),
        (json!({"scopes": [1]}), "a list of strings"),
        (json!({"grantType": "password"}), "`grantType` must be"),
        (
            json!({"grantType": "client_credentials"}),
            "needs a `clientId`",
        ),
        (json!({"tokenUrl": "/token"}), "a whole address"),
        (json!({"tokenUrl": guarded.url("token")}), "go together"),
        (
            json!({"audiences": ["a"]}),
            "`audiences` in `oauth` is ignored",
        ),
        (json!(false), "give a valid token in `headers`"),
    ] {
        guarded.configure("mcp", json!({"oauth": oauth}));
        guarded
            .cli(&["call", "q_length"])
            .expect(2, &["needs authorization", fault]);
    }
}

#[test]
fn an_address_that_is_no_web_page_is_never_opened() {
    let guarded = Guarded::python(&[]);
    let page = format!("file://{}", guarded.project.path("page").display());
    let oauth =
        json!({"clientId": CLIENT, "authorizationUrl": page, "tokenUrl": guarded.url("token")});
    guarded.configure("mcp", json!({"oauth": oauth}));
    guarded
        .cli(&["login", "q", "--no-browser"])
        .expect(1, &["isn't on HTTPS"]);
}
