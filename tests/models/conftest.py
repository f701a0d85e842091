import os

import pytest

from jupyter_agent.models.providers import PROVIDERS
from tests.models.user import KEY, User
from tests.models.vendor import Vendor

CLOUDS = ("ANTHROPIC", "ARM_", "AWS_", "AZURE", "CLOUD", "DATABRICKS", "GOOGLE_", "IDENTITY_")
NO_METADATA = ("AWS_EC2_METADATA_DISABLED", "AZURE_TOKEN_CREDENTIALS")


@pytest.fixture
def vendor():
    server = Vendor()
    yield server
    server.close()


@pytest.fixture
def no_keys(monkeypatch, vendor):
    for name in list(os.environ):
        if (
            name.endswith(("_API_KEY", "_BASE_URL"))
            or name.lower().endswith("_proxy")
            or name.startswith(CLOUDS)
        ) and name not in NO_METADATA:
            monkeypatch.delenv(name)
    monkeypatch.setenv("OLLAMA_HOST", vendor.url)
    monkeypatch.setattr("jupyter_agent.models.remote.FIRST_WAIT", 0.001)
    monkeypatch.setattr("jupyter_agent.models.remote.METADATA_SECONDS", 60)
    monkeypatch.setattr("jupyter_agent.models.readiness.PROBE_SECONDS", 60)


@pytest.fixture
def new_user(no_keys, vendor, tmp_path):
    """Each call stands for a new kernel of one user, who has no keys."""
    made = []

    def make(**settings):
        made.append(User(tmp_path, **{"base_url": vendor.url} | settings))
        return made[-1]

    yield make
    for user in made:
        user.models.close()


@pytest.fixture
def user(new_user, monkeypatch):
    """A user with a key for every provider."""
    made = new_user()
    for provider in PROVIDERS.values():
        for variable in provider.key_variables[:1] if provider.cloud else provider.key_variables:
            monkeypatch.setenv(variable, KEY)
    return made
