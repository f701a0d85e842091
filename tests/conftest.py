import os
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.kernel import Kernel, user_environment
from tests.support.model_server import ModelServer

# A shell starts background jobs with SIGINT ignored, and tests of Stop need it.
signal.signal(signal.SIGINT, signal.default_int_handler)

# The clouds' sign-in libraries would otherwise look for a machine's metadata service.
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    NO_GCE_CHECK="true",
    AZURE_TOKEN_CREDENTIALS="AzureCliCredential",
)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the tests marked heavy")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--all"):
        heavy = [item for item in items if item.get_closest_marker("heavy")]
        config.hook.pytest_deselected(items=heavy)
        items[:] = [item for item in items if not item.get_closest_marker("heavy")]


@pytest.fixture(autouse=True)
def close_figures():
    """pyplot keeps figures open, and an open one changes the verdict on a later test's chart."""
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.fixture(scope="session")
def shared_data():
    folder = os.environ.get("JUPYTER_AGENT_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("JUPYTER_AGENT_TEST_DATA names no folder")
    return Path(folder)


@pytest.fixture
def model():
    server = ModelServer()
    yield server
    server.close()


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


@pytest.fixture
def start_kernel(model, home, workspace):
    """Start a kernel in the workspace, with settings as keywords and more variables in `env`."""
    started = []

    def start(env=None, **chosen):
        started.append(Kernel(workspace, user_environment(home, model, **chosen) | (env or {})))
        return started[-1]

    yield start
    for kernel in started:
        kernel.close()


@pytest.fixture
def kernel(start_kernel):
    return start_kernel()
