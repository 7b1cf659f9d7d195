"""Every server scenario, on a handshake protocol and on the stateless one, against `serve --http`.

A scenario passes, or is listed here with the checks that can't hold and the reason.
"""

import re

import pytest
import served
import suite

HANDSHAKE, STATELESS = "2025-11-25", "2026-07-28"

PASSING = """
    dns-rebinding-protection http-header-validation input-required-result-missing-input-response
    input-required-result-request-state input-required-result-result-type
    input-required-result-tampered-state input-required-result-unsupported-methods
    input-required-result-validate-input ping server-initialize server-session-lifecycle
    server-sse-multiple-streams server-sse-polling tools-call-elicitation tools-call-error
    tools-call-simple-text tools-list
"""
# All their other checks pass.
PASSING_BUT_FOR = {
    # No tool of ours needs a capability: with nobody to ask, a call is refused and the script told.
    "server-stateless": [
        "sep-2575-missing-capability-http-400",
        "sep-2575-server-rejects-undeclared-capability",
    ],
    # We have no prompts and no resources.
    "caching": [
        "sep-2549-prompts-list-caching-hints",
        "sep-2549-resources-list-caching-hints",
        "sep-2549-resources-templates-list-caching-hints",
    ],
}
NOT_APPLICABLE = {
    "`serve` declares no resources, prompts, completions or logging": """
        completion-complete input-required-result-non-tool-request logging-set-level
        prompts-get-embedded-resource prompts-get-simple prompts-get-with-args
        prompts-get-with-image prompts-list resources-list resources-read-binary
        resources-read-text resources-subscribe resources-templates-read resources-unsubscribe
        sep-2164-resource-not-found tools-call-with-logging
    """,
    "`serve` declares neither extension, tasks or skills": """
        sep-2640-skills-directory sep-2640-skills-enumeration sep-2640-skills-manifest
        tasks-capability-negotiation tasks-dispatch-and-envelope tasks-lifecycle
        tasks-mrtr-composition tasks-mrtr-input tasks-request-headers tasks-request-state-removal
        tasks-required-task-error tasks-status-notifications tasks-wire-fields
    """,
    "`serve` asks a client only for approval, in its own form, and never for sampling or roots": """
        elicitation-sep1034-defaults elicitation-sep1330-enums
        input-required-result-basic-elicitation input-required-result-basic-list-roots
        input-required-result-basic-sampling input-required-result-capability-check
        input-required-result-ignore-extra-params input-required-result-multiple-input-requests
        tools-call-sampling
    """,
    "only `execute_code` returns blocks, asks twice, or reports progress three times": """
        input-required-result-multi-round tools-call-audio tools-call-embedded-resource
        tools-call-image tools-call-mixed-content tools-call-with-progress
    """,
    "a user tool's schema is rewritten for model providers, without the keywords looked for": """
        http-custom-header-server-validation json-schema-2020-12
    """,
}

PROTOCOLS = suite.scenarios("server")
EXCUSED = " ".join(NOT_APPLICABLE.values()).split()
EXPECTED_FAULTS = {name: [] for name in PASSING.split()} | PASSING_BUT_FOR


def on_each_protocol(names):
    return [
        (name, protocol)
        for name in names
        for protocol in [HANDSHAKE, STATELESS]
        if protocol in PROTOCOLS.get(name, [])
    ]


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with served.serving(tmp_path_factory.mktemp("served")) as url:
        yield url


def test_every_scenario_is_accounted_for():
    assert sorted([*EXPECTED_FAULTS, *EXCUSED]) == sorted(PROTOCOLS)
    assert {name for name, _ in on_each_protocol(EXPECTED_FAULTS)} == set(EXPECTED_FAULTS)


def test_the_manual_has_these_counts_and_reasons():
    page = (suite.REPOSITORY / "docs/serve-http.md").read_text()
    rows = re.findall(r"^\| (\d+) \| (.*) \|$", page.split("## Conformance")[1], re.MULTILINE)
    counts = [len(PASSING.split()), len(PASSING_BUT_FOR)]
    counts += [len(names.split()) for names in NOT_APPLICABLE.values()]
    assert [int(count) for count, _ in rows] == counts
    assert all(reason in page for reason in NOT_APPLICABLE)


@pytest.mark.parametrize(("name", "protocol"), on_each_protocol(EXPECTED_FAULTS))
def test_a_scenario_passes(url, name, protocol):
    checks = suite.run("server", name, "--url", url, "--spec-version", protocol)
    assert suite.with_status(checks, "FAILURE", "WARNING") == EXPECTED_FAULTS[name]
    assert suite.with_status(checks, "SUCCESS")


@pytest.mark.parametrize("name", EXCUSED)
def test_an_excuse_is_needed_and_what_is_sent_is_still_valid(url, name):
    checks = suite.run("server", name, "--url", url)
    assert suite.with_status(checks, "FAILURE", "WARNING", "SKIPPED")
    assert "wire-schema-valid" not in suite.with_status(checks, "FAILURE")
