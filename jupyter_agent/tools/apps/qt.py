"""A PySide6 program, built off screen by `qt_driver.py` in a process of its own."""

import base64
import json
import sys
import tempfile
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from jupyter_agent.context import ToolContext
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.messages import Image
from jupyter_agent.core.text import counted, head_and_tail
from jupyter_agent.core.turn import Outcome, Result
from jupyter_agent.files import paths
from jupyter_agent.files.processes import run_process
from jupyter_agent.tools.apps.actions import Action

SECONDS = 60


def probe(ctx: ToolContext, file: str, window_class: str, actions: Sequence[Action]) -> Result:
    program = paths.resolve(ctx, file)
    if not program.is_file():
        raise ToolError(f"{file} does not exist. Use list_files to find the program.")
    if not find_spec("PySide6"):
        raise ToolError("PySide6 is not installed in this kernel. Run `%pip install PySide6`.")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        driver = Path(__file__).with_name("qt_driver.py")
        request = json.dumps([str(program), window_class, actions, name])
        finished = run_process(
            ctx,
            [sys.executable, "-P", str(driver), request],
            timeout=SECONDS,
            env={"QT_QPA_PLATFORM": "offscreen"},
            limit=3000,
        )
        if not (folder / "report.json").exists():
            text = f"{finished.output.rstrip()}\n{finished.ending} It showed no window.".lstrip()
            hint = f" To build one class, pass {file}:ClassName." if finished.code == 0 else ""
            return Result(text + hint, f"{file} showed no window", Outcome.ERROR)
        report = json.loads((folder / "report.json").read_bytes())
        pictures = [path.read_bytes() for path in sorted(folder.glob("*.png"))]
    lines = [head_and_tail("\n".join(report["widgets"]), 12_000), *report["events"]]
    lines += [head_and_tail(error, 3000) for error in report["errors"][:3]]
    if finished.output.strip():
        lines += ["It printed:", finished.output.rstrip()]
    summary = f"{file}: {counted(len(report['widgets']), 'widget')}, {report['flagged']} flagged"
    return Result(
        "\n".join([summary, *lines]),
        summary,
        Outcome.ERROR if report["errors"] else Outcome.OK,
        images=tuple(Image("image/png", base64.b64encode(png).decode()) for png in pictures),
    )
