"""Gives each test a host on every recipe, or on those that its `only` mark names."""

import pytest
from machine import Machine

import recipes
from host import Host

RECIPES = {
    "ssh": recipes.Ssh,
    "podman": recipes.Podman,
    "podman-gvisor": recipes.PodmanWithGvisor,
    "podman-over-ssh": recipes.PodmanOverSsh,
    "docker": recipes.Docker,
    "docker-gvisor": recipes.DockerWithGvisor,
    "kubernetes": recipes.Kubernetes,
}


def pytest_configure(config):
    config.addinivalue_line("markers", "only(*names): the recipes that a test is for")


def pytest_generate_tests(metafunc):
    mark = metafunc.definition.get_closest_marker("only")
    metafunc.parametrize(
        "host", mark.args if mark else list(RECIPES), indirect=True, scope="session"
    )


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Keeps a recipe's tests together, so that its machine is set up once."""
    items.sort(key=lambda item: list(RECIPES).index(item.callspec.params["host"]))


@pytest.fixture(scope="session")
def host(request, tmp_path_factory):
    machine = Machine(logs=tmp_path_factory.mktemp(request.param))
    try:
        yield Host(RECIPES[request.param](machine))
    finally:
        machine.close()
