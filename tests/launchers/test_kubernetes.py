"""What is particular to the Kubernetes recipe."""

import contextlib
import json
import re

import pytest
from machine import wait_until
from manual import replaced

pytestmark = pytest.mark.only("kubernetes")


@contextlib.contextmanager
def edited(host, name, old, new):
    path = f"/home/agent/kubernetes/{name}"
    original = host.machine.path(path).read_text()
    host.machine.write(path, replaced(original, old, new), mode="755")
    try:
        yield
    finally:
        host.machine.write(path, original, mode="755")


def no_node_fits(host):
    return edited(host, "job.yaml", "restartPolicy:", "nodeSelector: {a: b}\n      restartPolicy:")


def failure(host, config="config.toml"):
    result = host.run("pass", config=config)
    assert result.returncode != 0
    return result.stdout + result.stderr


def test_a_pod_has_no_token_and_its_log_stays_empty(host):
    script = (
        "import os; print('token:', 'serviceaccount' in open('/proc/mounts').read(), os.uname()[1])"
    )
    with host.serving() as client:
        reply = client.execute(script, session="new")
        assert "token: False" in reply
        pod = re.search(r"script-[\w-]+", reply)[0]
        [log] = host.machine.path("/var/log/pods").glob(f"*_{pod}_*/python/0.log")
        assert log.read_text() == ""
    host.assert_nothing_is_left()


def test_sessions_have_a_pod_each(host):
    with host.serving() as client:
        replies = client.execute_at_once(["import os; print(os.uname()[1])"] * 3, session="new")
        names = {re.search(r"script-[\w-]+", reply)[0] for reply in replies}
        pods = json.loads(host.recipe.kubectl("get", "pods", *names, "--output=json"))["items"]
        assert [pod["status"]["phase"] for pod in pods] == ["Running"] * 3
    host.assert_nothing_is_left()


def test_the_host_can_do_nothing_else(host):
    def can(*words):
        return host.machine.attempt("kubectl", "auth", "can-i", *words, user="agent").stdout

    inside = "--namespace=protoagent-scripts"
    assert can("create", "jobs", inside) == "yes\n"
    assert can("create", "jobs", "--namespace=protoagent") == "no\n"
    assert can("get", "secrets", inside) == "no\n"
    assert can("delete", "networkpolicies", inside) == "no\n"


def test_a_pod_that_nobody_enters_is_removed(host):
    with edited(host, "job.yaml", "alarm(120)", "alarm(1)"):
        host.recipe.kubectl("create", "--filename=/home/agent/kubernetes/job.yaml")
    host.assert_nothing_is_left()


def test_a_pod_that_cannot_start_is_explained_and_removed(host):
    with no_node_fits(host), edited(host, "launch", "--timeout 50s", "--timeout 5s"):
        assert "didn't match Pod's node affinity/selector" in failure(host)
    host.assert_nothing_is_left()


def test_a_pod_is_removed_when_the_host_stops_waiting_for_it(host):
    host.write("impatient.toml", "launcher_timeout = 5\n" + host.config)
    with no_node_fits(host):
        assert "didn't start Python" in failure(host, "impatient.toml")
    host.assert_nothing_is_left()


def test_a_pod_that_is_not_restricted_is_refused(host):
    lax = edited(host, "job.yaml", "runAsNonRoot: true", "runAsNonRoot: false")
    with lax, edited(host, "launch", "--timeout 50s", "--timeout 1s"):
        assert 'would violate PodSecurity "restricted' in failure(host)
    host.assert_nothing_is_left()


def test_a_full_quota_is_said_at_once(host):
    def allow_jobs(count):
        patch = json.dumps({"spec": {"hard": {"count/jobs.batch": count}}})
        host.recipe.kubectl("patch", "quota", "scripts", f"--patch={patch}")
        applied = ["get", "quota", "scripts", r"--output=jsonpath={.status.hard.count/jobs\.batch}"]
        wait_until(lambda: host.recipe.kubectl(*applied) == count)

    allow_jobs("0")
    try:
        assert "exceeded quota" in failure(host)
    finally:
        allow_jobs("32")
