"""Installed as a stranger would: outside the checkout, with no Node, into a bare environment."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pexpect
import pytest

from tests.support.kernel import PATIENCE, Kernel, user_environment
from tests.support.model_server import script

ROOT = Path(__file__).parents[1]
UV = [sys.executable, "-m", "uv", "--quiet"]


def run(*command, **how):
    how.setdefault("env", os.environ | {"UV_SYSTEM_CERTS": "1"})
    done = subprocess.run(command, capture_output=True, text=True, **how)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.slow
@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="not a git checkout")
def test_a_wheel_and_a_git_url_install_and_uninstall_cleanly(tmp_path, home, workspace, model):
    prefix, python = tmp_path / "env", tmp_path / "env/bin/python"
    extension = prefix / "share/jupyter/labextensions/jupyter-kernel-agent/package.json"
    (broken := tmp_path / "path").mkdir()
    for name in ("node", "npm", "npx", "jlpm"):
        (broken / name).symlink_to(shutil.which("false"))
    no_node = os.environ | {"UV_SYSTEM_CERTS": "1", "PATH": f"{broken}:{os.environ['PATH']}"}
    run(*UV, "venv", "--python", sys.executable, prefix)
    run(*UV, "pip", "install", "--python", python, f"git+{ROOT.as_uri()}", env=no_node)
    assert extension.is_file()

    pip = [sys.executable, "-m", "pip", "--python", python]
    run(*pip, "uninstall", "--yes", "jupyter-kernel-agent")
    assert not extension.exists()
    env = user_environment(home, model)
    probe = "print(get_ipython().find_magic('agent'))"
    started = run(python, "-m", "IPython", "-c", probe, env=env, cwd=workspace)
    assert started.strip() == "None"

    run(*UV, "build", "--wheel", "--out-dir", tmp_path, ROOT, env=no_node)
    run(*pip, "install", "--no-deps", "--no-compile", *tmp_path.glob("*.whl"), env=no_node)
    assert extension.is_file()
    kernel = Kernel(workspace, env, python)
    try:  # with no pandas, numpy or extra
        kernel.run("rows = [1]")
        model.will(script("rows.append(2)\nlen(rows)"), "Two **rows**.")
        assert "<strong>rows</strong>" in kernel.run("%agent add", click=["Allow once"]).html
        kernel.run("%agent /undo")
        assert kernel.value("rows") == [1]
        assert "pip install mcp" in kernel.run("%agent /doctor").text
    finally:
        kernel.close()


def test_terminal_ipython_asks_in_text(home, workspace, model):
    model.will(script("rows += 41\nprint('now', rows)"), "All done.")
    arguments = ["-m", "IPython", "--simple-prompt", "--no-banner", "--colors=nocolor"]
    terminal = pexpect.spawn(
        sys.executable, arguments, PATIENCE, cwd=workspace, env=user_environment(home, model)
    )
    with terminal:
        for awaited, typed in [
            ("In [1]", "rows = 1"),
            ("In [2]", "%agent how many rows?"),
            ("Overwrites rows", None),
            ("deny (Deny): ", "approve once"),
            ("now 42", None),
            ("All done.", None),
            ("In [3]", None),
        ]:
            terminal.expect_exact(awaited)
            if typed:
                terminal.sendline(typed)
    assert model.last_message(0).endswith("how many rows?")


def test_papermill_records_and_nbconvert_replays_and_shows_the_turn(home, workspace, model):
    cells = map(
        nbformat.v4.new_code_cell, ["rows = [1]", "%agent add 3 to 7?", "assert rows == [1, 20]"]
    )
    kernelspec = {"name": "python3", "display_name": "Python", "language": "python"}
    notebook = nbformat.v4.new_notebook(cells=list(cells), metadata={"kernelspec": kernelspec})
    nbformat.write(notebook, workspace / "in.ipynb")
    model.will(script("rows.append(20)"), "It costs $3 to $7.")
    env = user_environment(home, model, approve="all")
    run(sys.executable, "-m", "papermill", "in.ipynb", "out.ipynb", cwd=workspace, env=env)
    env = user_environment(home, notebook="out.ipynb", replay="only")
    convert = ["-m", "nbconvert", "--execute", "--to", "html", "--stdout", "out.ipynb"]
    page = run(sys.executable, *convert, cwd=workspace, env=env)
    assert all(text in page for text in ("It costs $3 to $7.", "rows.append(", "replay"))
    assert len(model.requests) == 2
