//! The host's variables that every server gets.

use std::collections::BTreeMap;
use std::path::Path;

use super::notes::Notes;
use crate::secrets::{Secrets, is_secret_name};

/// Enough to find its programs, caches and certificates.
const SYSTEM: &str = "PATH HOME USER LOGNAME SHELL TERM LANG LANGUAGE LC_* TZ TMPDIR \
    SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE \
    APPDATA COMSPEC HOMEDRIVE HOMEPATH LOCALAPPDATA PATHEXT PROGRAMDATA PROGRAMFILES \
    SYSTEMDRIVE SYSTEMROOT TEMP TMP USERNAME USERPROFILE WINDIR";

/// More of the same, under names that could mean anything on another system.
const WINDOWS: &str = "ALLUSERSPROFILE COMMONPROGRAMFILES* COMMONPROGRAMW6432 COMPUTERNAME \
    NUMBER_OF_PROCESSORS OS PROCESSOR_ARCHITECTURE PROGRAMFILES(X86) PROGRAMW6432 PSMODULEPATH \
    PUBLIC USERDOMAIN";

/// For servers that open a browser, use the keyring or run git.
const DESKTOP: &str = "DISPLAY WAYLAND_DISPLAY XAUTHORITY DBUS_SESSION_BUS_ADDRESS XDG_* \
    DESKTOP_SESSION BROWSER PULSE_SERVER SSH_AUTH_SOCK WSL_DISTRO_NAME WSL_INTEROP";

/// Without these a server would act on the default account, cluster or region, with no word.
const TARGETS: &str = "AWS_PROFILE AWS_DEFAULT_PROFILE AWS_REGION AWS_DEFAULT_REGION \
    AWS_CONFIG_FILE AWS_CA_BUNDLE AWS_ENDPOINT_URL* AWS_ROLE_ARN AWS_SDK_LOAD_CONFIG \
    AZURE_CONFIG_DIR AZURE_SUBSCRIPTION_ID AZURE_TENANT_ID AZURE_CLIENT_ID AZURE_AUTHORITY_HOST \
    ARM_SUBSCRIPTION_ID ARM_TENANT_ID ARM_CLIENT_ID ARM_ENVIRONMENT \
    OCI_CLI_PROFILE OCI_CLI_REGION OCI_CLI_CONFIG_FILE OCI_CONFIG_PROFILE OCI_CONFIG_FILE \
    CLOUDSDK_CONFIG CLOUDSDK_ACTIVE_CONFIG_NAME CLOUDSDK_CORE_* CLOUDSDK_COMPUTE_* \
    CLOUDSDK_CONTAINER_* CLOUDSDK_RUN_* CLOUDSDK_BILLING_* CLOUDSDK_PYTHON \
    CLOUDSDK_AUTH_IMPERSONATE_SERVICE_ACCOUNT GCLOUD_PROJECT GOOGLE_PROJECT \
    GOOGLE_CLOUD_PROJECT GOOGLE_CLOUD_LOCATION GOOGLE_CLOUD_REGION GOOGLE_CLOUD_QUOTA_PROJECT \
    KUBECONFIG HELM_KUBECONTEXT HELM_NAMESPACE ARGOCD_SERVER NOMAD_ADDR \
    DOCKER_HOST DOCKER_CONTEXT DOCKER_CONFIG DOCKER_CERT_PATH DOCKER_TLS_VERIFY \
    CONTAINER_HOST CONTAINER_CONNECTION \
    GH_HOST GH_CONFIG_DIR GH_REPO GITHUB_HOST GITLAB_HOST \
    CLOUDFLARE_ACCOUNT_ID SNOWFLAKE_DEFAULT_CONNECTION_NAME \
    DATABRICKS_CONFIG_PROFILE DATABRICKS_HOST TF_WORKSPACE VAULT_ADDR VAULT_NAMESPACE";

/// These choose an account by naming the file with its credentials.
const CREDENTIAL_FILES: &str = "AWS_SHARED_CREDENTIALS_FILE AWS_WEB_IDENTITY_TOKEN_FILE \
    GOOGLE_APPLICATION_CREDENTIALS CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE";

/// Passed on even with a password, since a server behind a proxy can do nothing without it.
const PROXIES: &str = "HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY \
    http_proxy https_proxy all_proxy no_proxy";

/// What Claude Code's settings hold for Claude Code itself.
const CLAUDES_OWN: &str = "ANTHROPIC_* CLAUDE_*";

/// An entry's variable, and the inherited ones that would win over it in the server.
const OVERRULED: [(&str, &str); 9] = [
    ("AWS_ACCESS_KEY_ID", "AWS_PROFILE AWS_DEFAULT_PROFILE"),
    (
        "AWS_PROFILE",
        "AWS_DEFAULT_PROFILE AWS_WEB_IDENTITY_TOKEN_FILE",
    ),
    ("AWS_DEFAULT_REGION", "AWS_REGION"),
    ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_*"),
    ("GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT GOOGLE_PROJECT"),
    ("GCLOUD_PROJECT", "GOOGLE_CLOUD_PROJECT GOOGLE_PROJECT"),
    ("DOCKER_HOST", "DOCKER_CONTEXT"),
    ("DOCKER_CONTEXT", "DOCKER_HOST"),
    ("ALL_PROXY", "HTTP_PROXY HTTPS_PROXY http_proxy https_proxy"),
];

/// What a server inherits beside `own`, the variables of its entry. Those of its client's settings
/// win over the host's, and need not be on a list, since the user wrote them down.
pub(super) fn variables(
    own: &BTreeMap<String, String>,
    of_client: &BTreeMap<String, String>,
    notes: &mut Notes,
) -> BTreeMap<String, String> {
    let mut offered = with_system_names(host_variables());
    let of_client = with_system_names(of_client.clone());
    offered.extend(of_client.clone());
    let mut inherited = BTreeMap::new();
    for (name, value) in offered {
        if own.keys().any(|ours| would_overrule(&name, ours)) {
            continue;
        }
        let is_in = |list| is_listed(&name, list);
        if is_in(PROXIES) {
            notes.secrets.consider(&name, &value);
        } else if is_in(CREDENTIAL_FILES) {
            // People also put the credentials themselves there.
            let path = Path::new(&value);
            if !(value.is_empty() || value.starts_with('~') || path.is_absolute() || path.exists())
            {
                notes.warn(withheld(&name, "is not a file's path"));
                continue;
            }
        } else if is_secret_name(&name) {
            continue;
        } else if !is_usual(&name) {
            if !of_client.contains_key(&name) || is_in(CLAUDES_OWN) || holds_secret(&value) {
                continue;
            }
        } else if is_in(TARGETS) && holds_secret(&value) {
            notes.warn(withheld(&name, "seems to hold a secret"));
            continue;
        }
        inherited.insert(name, value);
    }
    inherited
}

fn host_variables() -> BTreeMap<String, String> {
    let mut variables = BTreeMap::new();
    for (name, value) in std::env::vars_os() {
        if let (Ok(name), Ok(value)) = (name.into_string(), value.into_string()) {
            variables.insert(name, value);
        }
    }
    variables
}

/// On Windows, `Path` and `PATH` are one variable.
pub(super) fn is_same_name(one: &str, other: &str) -> bool {
    one == other || (cfg!(windows) && one.eq_ignore_ascii_case(other))
}

/// On Windows the names are put in capitals, as the lists have them.
fn with_system_names(variables: BTreeMap<String, String>) -> BTreeMap<String, String> {
    if !cfg!(windows) {
        return variables;
    }
    let in_capitals = |(name, value): (String, String)| (name.to_ascii_uppercase(), value);
    variables.into_iter().map(in_capitals).collect()
}

fn is_usual(name: &str) -> bool {
    let is_in = |list| is_listed(name, list);
    [SYSTEM, DESKTOP, TARGETS].into_iter().any(is_in) || (cfg!(windows) && is_in(WINDOWS))
}

fn would_overrule(inherited: &str, own: &str) -> bool {
    // Programs differ in which case of a proxy's variable they prefer.
    let is_own = |name: &str| {
        is_same_name(name, own) || (is_listed(own, PROXIES) && name.eq_ignore_ascii_case(own))
    };
    let overrules = |(ours, theirs): &(&str, &str)| is_own(ours) && is_listed(inherited, theirs);
    is_own(inherited) || OVERRULED.iter().any(overrules)
}

fn withheld(name: &str, reason: &str) -> String {
    format!("{name} is not passed on, since it {reason}: to pass it, name it in `env_vars`")
}

fn is_listed(name: &str, list: &str) -> bool {
    list.split(' ').any(|item| match item.strip_suffix('*') {
        Some(prefix) => name.starts_with(prefix),
        None => name == item,
    })
}

/// Whether a value has a secret's shape in it, such as a password in a URL.
fn holds_secret(value: &str) -> bool {
    let mut secrets = Secrets::default();
    secrets.consider("", value);
    secrets.hide(value.to_owned()) != value
}
