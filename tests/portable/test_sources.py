"""MCP servers, user tools and the built-in tools."""

import functools
import http.server
import json
import os
import shutil
import tarfile
import threading

import pytest
from portable_support import PROGRAMS, wait_for_end_of


def test_a_server_gets_the_systems_variables_and_its_own_and_ends_with_the_host(project):
    project.env["HOSTS_OWN"] = "private"
    flags = project.add_server(env={"GIVEN": "yes"})
    process = json.loads(project.command("call", "issues_describe_process", *flags)[0])
    assert process["env"]["GIVEN"] == "yes"
    assert process["env"]["TMPDIR"] == str(project.temporary)
    assert "HOSTS_OWN" not in process["env"]
    wait_for_end_of(process["ids"])


needs_real_cmd = pytest.mark.skipif(
    "WINEPREFIX" in os.environ, reason="wine's cmd.exe can't run the batch files that npm writes"
)


@pytest.mark.parametrize(
    "program", [pytest.param(["local-server"], marks=needs_real_cmd), ["node", "server.js"]]
)
def test_npx_starts_a_server(project, program):
    shutil.copy(PROGRAMS / "node_server.js", project.folder / "server.js")
    manifest = {"name": "local-server", "version": "1.0.0", "bin": "server.js"}
    with tarfile.open(project.folder / "server.tgz", "w:gz") as package:
        package.add(project.write("manifest.json", manifest), "package/package.json")
        package.add(PROGRAMS / "node_server.js", "package/server.js")
    npm = {"npm_config_cache": str(project.temporary), "npm_config_update_notifier": "false"}
    words = ["--offline", "--yes", "--package=./server.tgz", "--", *program, "two words"]
    flags = project.add_server(command="npx", args=words, env=npm)
    process = json.loads(project.command("call", "issues_describe_process", *flags)[0])
    assert process["arguments"] == ["two words"]
    wait_for_end_of(process["ids"])


def test_a_missing_server_is_named(project):
    flags = project.add_server(command="no-such-program")
    assert "can't run `no-such-program`" in project.command("check", *flags, status=1)[1]


def test_a_new_user_tool_works_and_its_errors_name_its_own_file(project):
    project.command("new", "greet", "--tools-dir", "tools")
    flags = ["--tools-dir", "tools", "--allow", "greet"]
    outcome = project.run("print(greet('Zoë\\n')['greeting'])", *flags)
    assert outcome["stdout"] == "Hello, Zoë\n!\n"

    project.write("tools/greet/main.py", "def run(input):\r\n    raise KeyError('lost')\r\n")
    stderr = project.command("call", "greet", "name=x", *flags, status=1)[1]
    assert 'File "tools/greet/main.py", line 2' in stderr.replace("\\", "/")
    assert project.left_over() == []


def test_the_built_in_tools_take_paths_as_they_give_them(project):
    notes = project.write("one/docs/notes.txt", "first\r\nneedle\r\n")
    other = project.write("two/other.txt", "needle\n")
    script = f"""
assert read_file("docs/notes.txt") == read_file({str(notes.resolve())!r}) == "first\\r\\nneedle\\r\\n"
print(list_dir(path="docs"), find_files("**/*.txt"), search_files("needle$"))
[match] = search_files("needle", path={str(other.parent.resolve())!r})
assert "?" not in match["path"] and read_file(match["path"]) == "needle\\n"
"""
    stdout = project.run(script, "--workspace", "one", "--workspace", "two")["stdout"]
    assert stdout.count("'docs/notes.txt'") == 2, stdout


@pytest.mark.parametrize(
    "path", ["../private.txt", r"..\private.txt", ".ENV", ".env::$DATA", ".env."]
)
def test_the_built_in_tools_keep_to_the_workspace_and_off_secrets(project, path):
    project.write("private.txt", "hidden text")
    project.write("workspace/.env", "hidden text")
    words = ["call", "read_file", json.dumps({"path": path}), "--workspace", "workspace"]
    assert "hidden text" not in "".join(project.command(*words, status=1))


def test_an_api_is_called_from_a_script(project):
    served = project.write("served/orders/7.json", '{"id": 7}').parents[1]
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=served)
    number = {"name": "number", "in": "path", "required": True, "schema": {"type": "integer"}}
    get = {"operationId": "getOrder", "parameters": [number], "responses": {"200": {}}}
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        servers = [{"url": f"http://127.0.0.1:{server.server_port}"}]
        paths = {"/orders/{number}.json": {"get": get}}
        project.write("shop.json", {"openapi": "3.1.0", "servers": servers, "paths": paths})
        project.write("shop.toml", "allow = 'openapi:shop'\nopenapi.shop.document = 'shop.json'")
        project.write(
            "order.py", "got = with_response(shop_get_order, 7)\nprint(got.status, got.body)"
        )
        printed = project.command("run", "order.py", "--config", "shop.toml")[0]
        server.shutdown()
    assert printed.strip() == "200 {'id': 7}"
