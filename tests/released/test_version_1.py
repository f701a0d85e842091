"""What the first release saved still opens whole, and what it signed is still trusted."""

import shutil
from pathlib import Path

from jupyter_agent.memory.saved import SavedNotebook

SAVED = Path(__file__).with_name("f22e2f8")


def test_its_notebook_settings_and_notes(start_kernel, model, home, workspace):
    for name, folder in (
        ("settings.json", home / "config/jupyter_agent"),
        ("notes.md", workspace / ".agent"),
    ):
        folder.mkdir(parents=True)
        shutil.copy(SAVED / name, folder)
    (home / "data/jupyter_agent").mkdir(parents=True)
    (home / "data/jupyter_agent/signing_secret").write_text("0" * 64)
    kernel = start_kernel(notebook=SAVED / "notebook.ipynb")

    cells = SavedNotebook.read(SAVED / "notebook.ipynb").cells()
    runs = [kernel.run(cell.source, cell=cell.id, headless=True) for cell in cells]
    assert [run.status for run in runs] == ["ok"] * 4 and not model.requests
    assert "They sum to 6." in runs[1].text and "stale" not in runs[1].text
    assert kernel.value("(df.a.tolist(), __import__('jupyter_agent').check())") == ([2, 4], [])
    assert "90" in kernel.run("%agent /set script_timeout").text
    assert "Amounts are in euros." in kernel.run("%agent /notes").text
