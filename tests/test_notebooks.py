import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from jupyter_agent.memory.saved import SavedNotebook
from tests.support.kernel import user_environment

FOLDER = Path(__file__).parents[1] / "notebooks"
NOTEBOOKS = sorted(FOLDER.glob("*.ipynb"))


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda path: path.stem)
def test_an_example_replays_under_nbval_with_no_key(notebook, home, workspace):
    copy = shutil.copy(notebook, workspace)
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "nbval.plugin", "--nbval-lax",
         "--nbval-current-env", copy],
        cwd=workspace, capture_output=True, text=True,
        env=user_environment(home, notebook=copy, approve="all", replay="only")
        | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
    )  # fmt: skip
    assert done.returncode == 0 and " passed" in done.stdout, done.stdout + done.stderr


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda path: path.stem)
def test_an_example_says_what_made_its_history(notebook):
    saved = SavedNotebook.read(notebook)
    text = "\n".join(cell.source for cell in saved.cells() if cell.kind == "markdown")
    assert all(turn.model in text for turn in saved.history().turns())
    assert not saved.history().problems
