"""With jupyter-collaboration, which only this module's server can see."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.lab import running_lab
from tests.support.model_server import script

pytestmark = [pytest.mark.browser, pytest.mark.heavy]


def install_beside(package, folder):
    """Install into a folder whatever this environment lacks for the package."""
    if not (uv := shutil.which("uv", path=Path(sys.executable).parent) or shutil.which("uv")):
        pytest.skip("There is no uv to install jupyter-collaboration with.")
    install = [uv, "pip", "install", "--python", sys.executable]
    env = {"UV_NATIVE_TLS": "1"} | os.environ
    plan = subprocess.run([*install, "--dry-run", package], env=env, capture_output=True, text=True)
    assert plan.returncode == 0, plan.stderr
    if missing := re.findall(r"^ \+ (\S+)", plan.stderr, re.MULTILINE):
        subprocess.run([*install, "--no-deps", "--target", folder, *missing], env=env, check=True)


@pytest.fixture(scope="module")
def module_lab(tmp_path_factory):
    extra = tmp_path_factory.mktemp("collaboration")
    install_beside("jupyter-collaboration", extra)
    env = {
        "PYTHONPATH": str(extra),
        "JUPYTER_PATH": str(extra / "share/jupyter"),
        "JUPYTER_CONFIG_PATH": str(extra / "etc/jupyter"),
    }
    with running_lab(tmp_path_factory.mktemp("lab"), env) as lab:
        yield lab


def test_collaborators_see_each_turn_and_each_cell_once(lab, model):
    first = lab.open("n = 1", "%agent name a fruit")
    assert first.panel("panel.model.collaborative")
    path = first.panel("panel.context.path")
    second = lab.new_tab().open(path)
    model.will("Quince.", script("n += 1"), "Added.")
    first.run(0)
    first.run(1)
    second.say("add one", "Allow once")
    prompts = ["name a fruit", "add one"]
    assert first.expect_turns(*prompts) == second.expect_turns(*prompts)
    first.until(lambda: first.sources() == ["n = 1", "%agent name a fruit", "n += 1"])
    expect(second.exchanges.first).to_contain_text("Quince.")

    first.select(1)
    first.command("notebook:duplicate-below")
    second.expect_turns("name a fruit", *prompts)
    first.select(1)
    # Yjs makes one undo of changes within half a second, which would take the duplicate too.
    first.panel("panel.model.sharedModel.undoManager.stopCapturing()")
    first.command("notebook:delete-cell")
    second.expect_turns(*prompts)
    first.command("notebook:undo-cell-action")
    turns = second.expect_turns("name a fruit", *prompts)
    first.until(lambda: first.turns() == turns)
    first.command("docmanager:save")
    first.until(lambda: '"add one"' in (lab.root / path).read_text())
