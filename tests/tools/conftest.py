import pytest

from tests.support.workbench import Workbench


@pytest.fixture
def bench(workspace, home):
    return Workbench(workspace, home)
