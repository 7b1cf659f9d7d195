"""Tests of a built command that hold on Linux, macOS and Windows.

PROTOAGENT_TOOLS names the command. They need Node.js, requirements.txt and the Python package.
"""

import pytest

pytest.register_assert_rewrite("portable_support")

from portable_support import Project


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def project(tmp_path_factory, cache):
    # A space and an accent, as many people's home folders have.
    project = Project(tmp_path_factory.mktemp("p") / "my café", cache)
    yield project
    project.close()
