"""The suite's scenarios for a client, on each protocol that they are for."""

import shlex
import sys
from pathlib import Path

import pytest
import suite

DRIVER = Path(__file__).with_name("client_driver.py")

# Every call succeeds.
SUCCEEDING = """
    initialize tools_call sse-retry request-metadata
    http-standard-headers http-custom-headers http-invalid-tool-headers
    json-schema-2020-12-preservation
    auth/metadata-default auth/metadata-var1 auth/metadata-var2 auth/metadata-var3
    auth/2025-03-26-oauth-metadata-backcompat auth/2025-03-26-oauth-endpoint-fallback
    auth/basic-cimd auth/pre-registration auth/authorization-server-migration
    auth/scope-from-www-authenticate auth/scope-from-scopes-supported
    auth/scope-omitted-when-undefined auth/scope-step-up
    auth/offline-access-scope auth/offline-access-not-supported
    auth/token-endpoint-auth-basic auth/token-endpoint-auth-post auth/token-endpoint-auth-none
    auth/iss-supported auth/iss-not-advertised
    auth/client-credentials-basic auth/client-credentials-jwt
"""
# What the driver must end with. Where a server is at fault, that is the command's reason to stop.
ENDINGS = dict.fromkeys(SUCCEEDING.split(), "done") | {
    # Its server only lists a tool.
    "json-schema-ref-no-deref": "Method not found",
    # The command never logs in by itself, so the limit is the driver's.
    "auth/scope-retry-limit": "HTTP 4",
    "auth/resource-mismatch": "resource mismatch",
    "auth/iss-supported-missing": "missing required issuer",
    "auth/iss-wrong-issuer": "issuer mismatch",
    "auth/iss-unexpected": "issuer mismatch",
    "auth/iss-normalized": "issuer mismatch",
    "auth/metadata-issuer-mismatch": "issuer mismatch",
}

NO_INPUT = "it needs a person's input during a call, which the client doesn't offer"
NO_DPOP = "an optional extension: tokens are bearer tokens"
NO_ASSERTION = "an optional extension: no identity provider's assertion is exchanged for a token"
NO_SKILLS = "an optional extension: the client uses a server's tools, and not its skills"
NOT_APPLICABLE = {
    "elicitation-sep1034-client-defaults": NO_INPUT,
    "sep-2322-client-request-state": NO_INPUT,
    "auth/dpop": NO_DPOP,
    "auth/dpop-nonce": NO_DPOP,
    "auth/enterprise-managed-authorization": NO_ASSERTION,
    "auth/wif-jwt-bearer": NO_ASSERTION,
    "sep-2640-client-no-prefetch": NO_SKILLS,
    "sep-2640-client-verify-digest": NO_SKILLS,
    "sep-2640-client-verify-size": NO_SKILLS,
    "sep-2640-client-verify-frontmatter": NO_SKILLS,
}

SCENARIOS = suite.scenarios("client")
RUNS = [(name, version) for name in ENDINGS for version in SCENARIOS.get(name, [])]


def test_every_scenario_is_run_or_has_a_reason():
    assert sorted(SCENARIOS) == sorted([*ENDINGS, *NOT_APPLICABLE])


@pytest.mark.parametrize(("scenario", "version"), RUNS)
def test_the_client_passes(scenario, version, tmp_path):
    ending = tmp_path / "ending"
    flags = ["--command", shlex.join([sys.executable, "-B", str(DRIVER), str(ending)])]
    if version != "extension":
        flags += ["--spec-version", version]
    checks = suite.run("client", scenario, *flags)
    if ENDINGS[scenario] == "done":
        assert ending.read_text() == "done"
    else:
        assert ENDINGS[scenario] in ending.read_text()
    assert suite.with_status(checks, "FAILURE", "WARNING") == []
    assert suite.with_status(checks, "SUCCESS")
