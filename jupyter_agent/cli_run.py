"""`jupyter agent run`: execute a notebook unattended, and keep its history."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.text import ANSI, one_line
from jupyter_agent.history.step_code import repeatable
from jupyter_agent.memory.record import MIME_TYPE
from jupyter_agent.memory.saved import SavedNotebook, cell_id
from jupyter_agent.memory.store import History


@dataclass
class Run:
    history: History
    failure: str = ""
    stale: list[str] = field(default_factory=list)  # one line for each turn


def run_notebook(path: Path, *, check: bool, kernel: str | None) -> Run:
    """Unless it is a check, the file gets the new outputs and history, even if a cell fails."""
    notebook = SavedNotebook.read(path)
    if notebook.json.get("nbformat") != 4:
        raise AgentError(
            f"{path} is not in notebook format 4. Convert it: `jupyter nbconvert --to notebook`."
        )
    run = Run(notebook.history())
    if not check:
        notebook.store(run.history)
    settings = {"JUPYTER_AGENT_NOTEBOOK": str(path.resolve())}
    settings |= {"JUPYTER_AGENT_REPLAY": "only"} if check else {}
    run.failure, ran = _execute(notebook, path, kernel, settings)
    for cell, data in notebook.output_records():
        in_output = data[MIME_TYPE]
        if any(cell is each for each in ran) and isinstance(in_output, dict):
            turns = filter(None, map(run.history.get, in_output.get("stale", ())))
            run.stale += [f"Stale: {one_line(turn.prompt)}" for turn in turns]
    if check:
        run.stale += [
            f"Cannot be checked, as its results were not kept: {one_line(turn.prompt)}"
            for turn in run.history.turns()
            if any(not step.digest for step in repeatable(turn))
        ]
    else:
        notebook.merge_into(run.history)
        notebook.store(run.history)
        notebook.write(path)
    return run


def _execute(
    notebook: SavedNotebook, path: Path, kernel: str | None, settings: dict[str, str]
) -> tuple[str, list[dict[str, Any]]]:
    """Runs a copy, so that only outputs and counts come back. Returns a failure, and what ran."""
    from jupyter_client.kernelspec import NoSuchKernel
    from nbformat import v4
    from nbformat.v4.rwbase import split_lines

    try:
        from nbclient import NotebookClient
        from nbclient.exceptions import CellExecutionError, DeadKernelError
    except ImportError:
        raise AgentError("Running a notebook needs nbclient: `pip install nbclient`.") from None

    cells, started = notebook.raw_cells, []
    copy = v4.new_notebook()
    for raw, cell in zip(cells, notebook.cells(), strict=True):
        copy.cells.append(v4.new_code_cell(cell.source if cell.kind == "code" else ""))
        tags = _member(raw.get("metadata"), "tags")
        copy.cells[-1].metadata["tags"] = tags if isinstance(tags, list) else []

    def announce(cell: object, cell_index: int) -> None:
        started.append(cell_index)
        if client.kc:  # as JupyterLab does, so that each turn knows its cell
            name = cell_id(cells[cell_index])
            client.kc.session.metadata = {"cellId": name} if name else {}

    name = kernel or _member(notebook.json["metadata"].get("kernelspec"), "name") or "python3"
    client = NotebookClient(
        copy, kernel_name=str(name), timeout=None, record_timing=False, store_widget_state=False,
        on_cell_execute=announce,
    )  # fmt: skip
    failure = ""
    try:
        client.execute(cwd=str(path.resolve().parent), env=os.environ | settings)
    except NoSuchKernel:
        raise AgentError(f"No kernel is named {name!r}. Choose one with --kernel.") from None
    except CellExecutionError as error:
        cause = error.evalue if error.ename == "AgentError" else f"{error.ename}: {error.evalue}"
        failure = f"Cell {started[-1] + 1} failed. {one_line(ANSI.sub('', cause), 400)}"
    except (DeadKernelError, RuntimeError, KeyboardInterrupt):
        where = f"in cell {started[-1] + 1}" if started else "before the first cell"
        failure = f"The kernel died or was stopped {where}."
    split_lines(copy)
    for index in started:
        cells[index]["execution_count"] = copy.cells[index].execution_count
        cells[index]["outputs"] = json.loads(json.dumps(copy.cells[index].outputs, sort_keys=True))
    return failure, [cells[index] for index in started]


def _member(mapping: Any, key: str) -> Any:
    return mapping.get(key) if isinstance(mapping, dict) else None
