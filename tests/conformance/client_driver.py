"""Does with the command what a person would, on the server whose address the suite gives.

It saves the server's tools, calls each, and logs in whenever the command says to. The suite adds
the address to its arguments, after that of a file in which it writes how it ended.
"""

import json
import os
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

from suite import BINARY

SCENARIO = os.environ["MCP_CONFORMANCE_SCENARIO"]
CONTEXT = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
MAX_LOGINS = 2
EXAMPLES = {"string": "text", "number": 2, "integer": 2, "boolean": True}
BROWSER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def oauth_settings():
    oauth = {key: CONTEXT.get(key) for key in ("client_id", "client_secret", "issuer")}
    if SCENARIO == "auth/basic-cimd":
        # The suite expects this very name, and nobody fetches it.
        oauth["clientMetadataUrl"] = "https://conformance-test.local/client-metadata.json"
    if SCENARIO.startswith("auth/client-credentials"):
        oauth["grantType"] = "client_credentials"
    if "private_key_pem" in CONTEXT:
        Path("key.pem").write_text(CONTEXT["private_key_pem"])
        oauth["privateKeyFile"] = "key.pem"
    return oauth


class CommandError(Exception):
    """Holds what the command wrote to its stderr."""


def log_in():
    words = [BINARY, "login", "s", "--no-browser", "--config", "tools.toml"]
    said = ""
    with subprocess.Popen(words, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE) as login:
        for line in map(bytes.decode, login.stderr):
            said += line
            if line.startswith("http"):
                BROWSER.open(line.strip()).close()
    if login.returncode:
        raise CommandError(said)


def command(*words):
    for logins in range(MAX_LOGINS + 1):
        done = subprocess.run(
            [BINARY, *words, "--config", "tools.toml"], check=False, capture_output=True, text=True
        )
        if done.returncode == 0:
            return done.stdout
        if "protoagent-tools login" not in done.stderr or logins == MAX_LOGINS:
            break
        log_in()
    raise CommandError(done.stderr)


def calls(tools):
    """Each tool's name on its server, with arguments."""
    if "toolCalls" in CONTEXT:
        return [(call["name"], call["arguments"]) for call in CONTEXT["toolCalls"]]
    if SCENARIO == "json-schema-2020-12-preservation":
        echo, shown = sorted(tools, key=lambda name: "echo" not in name)
        return [(echo, {"schema": tools[shown]})]
    return [(name, example_of(schema)) for name, schema in tools.items()]


def example_of(schema):
    properties, required = schema.get("properties"), schema.get("required", [])
    return {name: EXAMPLES.get(properties[name].get("type"), "text") for name in required}


def main(url):
    os.environ["XDG_STATE_HOME"] = os.environ["XDG_CACHE_HOME"] = os.getcwd()
    entry = {"url": url, "oauth": oauth_settings()}
    Path("mcp.json").write_text(json.dumps({"mcpServers": {"s": entry}}))
    # The suite's own arguments have a null where its schema allows none.
    unchecked = ["mcp:s"] if "toolCalls" in CONTEXT else []
    settings = f"mcp_config = 'mcp.json'\nallow = ['mcp:s']\nskip_validation = {unchecked}"
    Path("tools.toml").write_text(settings)

    saved = json.loads(command("pull", "--out", "-"))
    tools = {tool["name"].removeprefix("s_"): tool["inputSchema"] for tool in saved["tools"]}
    for name, arguments in calls(tools):
        command("call", f"s_{name}", json.dumps(arguments))


ending_file, server_url = sys.argv[1:]
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    try:
        main(server_url)
        ending = "done"
    except CommandError as error:
        ending = str(error)
    Path(ending_file).write_text(ending)
