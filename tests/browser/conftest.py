import pytest

from tests.support.lab import running_lab


@pytest.fixture(scope="module")
def module_lab(tmp_path_factory):
    with running_lab(tmp_path_factory.mktemp("lab")) as lab:
        yield lab


@pytest.fixture
def lab(module_lab):
    yield module_lab
    module_lab.tidy()


@pytest.fixture
def model(lab):
    return lab.model
