"""The four forms in which a conversation is exported, by `/export` and `jupyter agent export`."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.notebook import ANSWER_TAG, Cell
from jupyter_agent.core.turn import new_id
from jupyter_agent.history.plain import Conversion, PlainCell, convert
from jupyter_agent.history.step_code import with_last_value
from jupyter_agent.kernel.analysis.statements import as_python
from jupyter_agent.memory.inert import PLAIN_DOLLAR
from jupyter_agent.memory.record import METADATA_KEY, MIME_TYPE
from jupyter_agent.memory.saved import SavedNotebook
from jupyter_agent.memory.store import History
from jupyter_agent.ui import transcript

FORMS = {".md": "markdown", ".html": "html", ".ipynb": "notebook", ".py": "script"}
KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}
SCRIPT_HEADER = "# Exported from a notebook.\n# Cells are marked as editors expect them.\n"
IPYTHON_NAMES = {
    "displayhook(": "from sys import displayhook  # prints a value, as a cell's last line does\n",
    "display(": "from IPython.display import display\n",
    "get_ipython()": "from IPython import get_ipython\n"
    "from IPython.core.interactiveshell import InteractiveShell\n\n"
    "InteractiveShell.instance(user_ns=globals())\n",
}


def exported(
    form: str,
    history: History,
    cells: Sequence[Cell],
    saved: SavedNotebook | None = None,
    stale: Mapping[str, str] = {},
) -> tuple[str, list[str]]:
    """The text, and warnings. A notebook made from a `saved` one keeps its other cells whole."""
    if form == "markdown":
        return transcript.as_markdown(transcript.to_read(history, stale)), []
    if form == "html":
        return transcript.as_html(transcript.to_read(history, stale), saved), []
    conversion = convert(cells, history, stale)
    if form == "script":
        script, problems = as_script(conversion.plain(), SCRIPT_HEADER)
        return script, conversion.warnings + conversion.cautions + problems
    text = _json(_rewritten(saved, conversion)) if saved else as_notebook(conversion.plain())
    return text, conversion.warnings + conversion.cautions


def as_notebook(plain: Iterable[PlainCell]) -> str:
    cells, metadata = list(map(as_json, plain)), {"kernelspec": KERNEL}
    return _json({"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5})


def as_json(plain: PlainCell, *, with_id: bool = True) -> dict[str, Any]:
    kind, source = plain.kind, plain.source.splitlines(keepends=True)
    metadata = {"tags": [ANSWER_TAG]} if plain.by_agent and kind == "markdown" else {}
    cell: dict[str, Any] = {"cell_type": kind, "metadata": metadata, "source": source}
    cell |= {"execution_count": None, "outputs": []} if kind == "code" else {}
    return dict(sorted((cell | ({"id": new_id()} if with_id else {})).items()))


def as_script(plain: Iterable[PlainCell], header: str) -> tuple[str, list[str]]:
    """The script, and a warning if Python would not run it."""
    blocks, code = [], ""
    for kind, source, by_agent in plain:
        if kind == "code":
            source = with_last_value(source, "displayhook({})") if by_agent else source
            code += (python := as_python(re.sub(r"(?m)^%matplotlib\b", r"# \g<0>", source)))
            blocks.append(f"# %%\n{python.rstrip()}\n")
        else:
            lines = source.replace(PLAIN_DOLLAR, "$").splitlines()
            blocks.append(
                f"# %% [{kind}]\n" + "".join(f"# {line}".rstrip() + "\n" for line in lines)
            )
    imports = [line for name, line in IPYTHON_NAMES.items() if name in code]
    script = "\n".join([header, *imports, *blocks])
    try:
        compile(script, "script", "exec")
    except (SyntaxError, ValueError) as error:
        return script, [f"The script needs editing before Python runs it: {error}."]
    return script, []


def _json(content: Mapping[str, Any]) -> str:
    return json.dumps(content, indent=1, ensure_ascii=False) + "\n"


def _rewritten(notebook: SavedNotebook, conversion: Conversion) -> dict[str, Any]:
    if "cells" not in notebook.json:
        raise AgentError(f"{notebook.name} is not in notebook format 4. Convert it with nbconvert.")
    for _, data in notebook.output_records():
        del data[MIME_TYPE]
    cells: list[dict[str, Any]] = []
    for cell, new in zip(notebook.raw_cells, conversion.replacements, strict=True):
        cells += [cell] if new is None else [as_json(each, with_id="id" in cell) for each in new]
    metadata = {k: v for k, v in notebook.json["metadata"].items() if k != METADATA_KEY}
    return dict(notebook.json) | {"cells": cells, "metadata": metadata}
