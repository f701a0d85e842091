import re

import pytest

from jupyter_agent.tools.documents import TOOLS
from tests.support.desk import Desk


@pytest.fixture
def desk(workspace, home, monkeypatch):
    monkeypatch.chdir(workspace)
    return Desk(TOOLS, workspace, home)


@pytest.fixture
def load(desk):
    """Inspect a file and run its first loading line: (frame, what the model was told)."""

    def load(path, part=""):
        text = desk.call("inspect_file", path=str(path), part=part).text
        line = re.search(r"^Load with: (.*)", text, re.MULTILINE)
        assert line, text
        exec(line[1], names := {})
        return names["df"], text

    return load


@pytest.fixture
def load_all(desk):
    """Inspect a file and run every loading line: (frames, what the model was told)."""

    def load_all(path):
        text, frames = desk.call("inspect_file", path=str(path)).text, []
        for line in re.findall(r"^Load with: (.*)", text, re.MULTILINE):
            exec(line, names := {})
            frames.append(names["df"])
        return frames, text

    return load_all
