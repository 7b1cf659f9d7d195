"""The official MCP conformance suite, as scripts/test-conformance installs it."""

import json
import re
import subprocess
import tempfile
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
BINARY = REPOSITORY / "target/debug/protoagent-tools"
INSTALLED = REPOSITORY / "target/test-conformance"
COMMAND = [
    INSTALLED / "node/bin/node",
    INSTALLED / "node_modules/@modelcontextprotocol/conformance/dist/index.js",
]


def scenarios(side):
    """The scenarios for a `client` or a `server`, each with its protocols or `["extension"]`."""
    listed = subprocess.check_output([*COMMAND, "list", f"--{side}"], text=True)
    found = re.findall(r"^  - (\S+) \[(.*)\]$", listed, re.MULTILINE)
    return {name: versions.split(",") for name, versions in found}


def run(side, scenario, *flags, env=None):
    """The checks of one scenario, each with an `id` and a `status`.

    What the suite prints goes to pytest, which shows it when a test fails.
    """
    with tempfile.TemporaryDirectory() as results:
        words = [*COMMAND, side, "--scenario", scenario, "--output-dir", results, *flags]
        subprocess.run(words, env=env, stdin=subprocess.DEVNULL, timeout=180, check=False)
        [checks] = Path(results).rglob("checks.json")
        return json.loads(checks.read_text())


def with_status(checks, *statuses):
    """The ids of the checks that ended as `SUCCESS`, `FAILURE`, `WARNING`, `SKIPPED` or `INFO`."""
    return sorted({check["id"] for check in checks if check["status"] in statuses})
