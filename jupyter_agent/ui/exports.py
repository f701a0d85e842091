"""The four forms in which a conversation is exported, by `/export` and `jupyter agent export`."""

import json
import re
from collections.abc import Sequence
from typing import Any

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.notebook import Cell, CellKind
from jupyter_agent.core.turn import new_id
from jupyter_agent.memory.plain import Conversion, convert
from jupyter_agent.memory.record import METADATA_KEY, MIME_TYPE
from jupyter_agent.memory.saved import SavedNotebook
from jupyter_agent.memory.store import History
from jupyter_agent.ui import transcript

FORMS = {".md": "markdown", ".html": "html", ".ipynb": "notebook", ".py": "script"}
KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}
SCRIPT_HEADER = "# Exported from a notebook.\n# Cells are marked as editors expect them.\n"
IPYTHON_NAMES = {
    "display(": "from IPython.display import display\n",
    "get_ipython()": "from IPython import get_ipython\n"
    "from IPython.core.interactiveshell import InteractiveShell\n\n"
    "InteractiveShell.instance(user_ns=globals())\n",
}


def exported(
    form: str, history: History, cells: Sequence[Cell], saved: SavedNotebook | None = None
) -> tuple[str, list[str]]:
    """The text, and warnings. A notebook made from a `saved` one keeps its other cells whole."""
    if form == "markdown":
        return transcript.as_markdown(transcript.to_read(history)), []
    if form == "html":
        return transcript.as_html(transcript.to_read(history), saved), []
    conversion = convert(cells, history)
    if form == "script":
        return _as_script(conversion), conversion.warnings
    content = _rewritten(saved, conversion) if saved else _new_notebook(conversion)
    return json.dumps(content, indent=1, ensure_ascii=False) + "\n", conversion.warnings


def _new_notebook(conversion: Conversion) -> dict[str, Any]:
    cells = [_new_cell(*piece) for piece in conversion.pieces()]
    return {"cells": cells, "metadata": {"kernelspec": KERNEL}, "nbformat": 4, "nbformat_minor": 5}


def _rewritten(notebook: SavedNotebook, conversion: Conversion) -> dict[str, Any]:
    if "cells" not in notebook.json:
        raise AgentError(f"{notebook.name} is not in notebook format 4. Convert it with nbconvert.")
    for _, data in notebook.riders():
        del data[MIME_TYPE]
    cells: list[dict[str, Any]] = []
    for cell, pieces in zip(notebook.raw_cells, conversion.replacements, strict=True):
        cells += [cell] if pieces is None else [_new_cell(*p, with_id="id" in cell) for p in pieces]
    metadata = {k: v for k, v in notebook.json["metadata"].items() if k != METADATA_KEY}
    return dict(notebook.json) | {"cells": cells, "metadata": metadata}


def _new_cell(kind: CellKind, source: str, *, with_id: bool = True) -> dict[str, Any]:
    cell: dict[str, Any] = {"cell_type": kind, "metadata": {}, "source": source.splitlines(True)}
    cell |= {"execution_count": None, "outputs": []} if kind == "code" else {}
    return dict(sorted((cell | ({"id": new_id()} if with_id else {})).items()))


def _as_script(conversion: Conversion) -> str:
    from IPython.core.inputtransformer2 import TransformerManager

    blocks, code = [], ""
    for kind, source in conversion.pieces():
        if kind == "code":
            source = re.sub(r"(?m)^%matplotlib\b", r"# \g<0>", source)
            code += (python := TransformerManager().transform_cell(source))
            blocks.append(f"# %%\n{python.rstrip()}\n")
        else:
            comments = "".join(f"# {line}".rstrip() + "\n" for line in source.splitlines())
            blocks.append(f"# %% [{kind}]\n{comments}")
    imports = [line for name, line in IPYTHON_NAMES.items() if name in code]
    script = "\n".join([SCRIPT_HEADER, *imports, *blocks])
    try:
        compile(script, "script", "exec")
    except (SyntaxError, ValueError) as error:
        conversion.warnings.append(f"The script needs editing before Python runs it: {error}.")
    return script
