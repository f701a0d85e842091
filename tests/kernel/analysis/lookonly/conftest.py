import pytest


@pytest.fixture
def world(tmp_path, monkeypatch):
    from tests.kernel.analysis.lookonly.world import World

    monkeypatch.chdir(tmp_path)
    made = World()
    yield made
    made.close()
