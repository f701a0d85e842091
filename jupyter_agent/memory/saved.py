"""A notebook file: reading its cells and history, and writing it with all else unchanged."""

import json
import os
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jupyter_agent.core.atomic import write_whole
from jupyter_agent.core.charts import charts_in
from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.notebook import ANSWER_TAG, Cell
from jupyter_agent.core.text import ANSI, head_and_tail
from jupyter_agent.memory.record import METADATA_KEY, MIME_TYPE, Damaged, Record, decode
from jupyter_agent.memory.store import History, unreadable

LONGEST_OUTPUT = 2000  # characters of a cell's output that the context may use


class SavedNotebook:
    """Read with `json`, because importing nbformat takes over a second."""

    def __init__(self, content: bytes, name: str) -> None:
        self.name, self._original = name, content
        try:
            self.json = json.loads(content)
        except (ValueError, RecursionError) as error:
            raise AgentError(f"{name} is not a notebook: it is not valid JSON ({error}).") from None
        if not (
            isinstance(self.json, dict)
            and isinstance(self.json.get("cells", self.json.get("worksheets")), list)
            and isinstance(self.json.setdefault("metadata", {}), dict)
        ):
            raise AgentError(f"{name} is not a notebook: it needs `cells` and `metadata`.")

    @classmethod
    def read(cls, path: Path) -> "SavedNotebook":
        try:
            return cls(path.read_bytes(), str(path))
        except OSError as error:
            raise AgentError(f"Cannot read {path}: {error.strerror}. Check the path.") from None

    @property
    def raw_cells(self) -> list[dict[str, Any]]:
        sheets = _objects(self.json.get("worksheets")) or [self.json]  # format 3 has worksheets
        return [cell for sheet in sheets for cell in _objects(sheet.get("cells"))]

    def cells(self) -> list[Cell]:
        return [_cell(cell, number) for number, cell in enumerate(self.raw_cells, 1)]

    def output_records(self) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
        """Each output that holds stored turns: its cell, and its MIME bundle."""
        for cell in self.raw_cells:
            for output in _objects(cell.get("outputs")):
                if isinstance(data := output.get("data"), dict) and MIME_TYPE in data:
                    yield cell, data

    def merge_into(self, history: History) -> set[str]:
        """Returns the ids of the turns that this file holds."""
        held = history.merge(self.json["metadata"].get(METADATA_KEY))
        for cell, data in self.output_records():
            held |= history.merge(_housed(data[MIME_TYPE], cell_id(cell)), from_metadata=False)
        return held

    def history(self) -> History:
        self.merge_into(history := History())
        return history

    def store(self, history: History) -> None:
        """Move the history into the metadata. What cannot be read stays where it is."""
        if history.locked:
            return
        before, stored = self.json["metadata"].get(METADATA_KEY) or {}, history.stored()
        stored["turns"] += [record for record in before.get("turns", ()) if is_damaged(record)]
        if before or stored["turns"] or "share" in stored:
            self.json["metadata"][METADATA_KEY] = before | stored
        for _, data in self.output_records():
            if not unreadable(in_output := data[MIME_TYPE]) and not any(
                map(is_damaged, in_output["turns"])
            ):
                del data[MIME_TYPE]

    def content(self) -> bytes:
        """In the layout that the file had, so that a diff shows our change alone."""
        original = self._original
        if self.json == json.loads(original):
            return original
        mark = "\ufeff" if original.startswith(BOM_UTF8) else ""
        indent = re.match(rb"\s*\{\r?\n([ \t]*)", original.removeprefix(BOM_UTF8))
        space = " " if b'": ' in original[:200] else ""
        text = mark + json.dumps(
            self.json,
            indent=indent[1].decode() if indent else None,
            separators=("," if indent else f",{space}", f":{space}"),
            ensure_ascii=original.isascii() and bool(re.search(rb"(?<!\\)\\u(?!00[01])", original)),
        )
        text += "\n" if original.endswith(b"\n") else ""
        text = text.replace("\n", "\r\n") if b"\r\n" in original else text
        return text.encode(errors="backslashreplace")  # a lone surrogate stays a JSON escape

    def write(self, path: Path) -> None:
        if (content := self.content()) == self._original:
            return
        if SavedNotebook.read(path)._original != self._original:
            raise AgentError(
                f"{path} was changed meanwhile by another program, so it was not written. Try "
                "again."
            )
        write_atomically(path, content)


def write_atomically(path: Path, content: bytes) -> None:
    target = path.resolve()  # a link stays a link
    try:
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            raise AgentError(f"Cannot write {path}: it is not a writable file.")
        write_whole(target, content)
    except OSError as error:
        raise AgentError(f"Cannot write {path}: {error.strerror}. Nothing was changed.") from None


def is_damaged(record: Any) -> bool:
    try:
        decode(record)
    except Damaged:
        return True
    return False


def cell_id(cell: Record) -> str | None:
    metadata = cell.get("metadata")  # where Colab keeps it
    name = cell.get("id") or (isinstance(metadata, dict) and metadata.get("id"))
    return name if isinstance(name, str) else None


def joined(text: Any) -> str:
    lines = text if isinstance(text, list) else [text]
    return "".join(line for line in lines if isinstance(line, str))


def _cell(cell: Record, number: int) -> Cell:
    outputs, kind = _objects(cell.get("outputs")), cell.get("cell_type")
    charts = tuple(chart.bundle for chart in charts_in(outputs))
    tags = metadata.get("tags") if isinstance(metadata := cell.get("metadata"), dict) else None
    return Cell(
        cell_id(cell) or f"cell-{number}",
        "code" if kind == "code" else "raw" if kind == "raw" else "markdown",
        joined(cell.get("source", cell.get("input"))),
        head_and_tail("\n".join(map(_text, outputs)), LONGEST_OUTPUT),
        is_answer=isinstance(tags, list) and ANSWER_TAG in tags,
        charts=len(charts),
        saved_charts=charts,
    )


def _housed(stored: Any, cell: str | None) -> Any:
    """A turn that is stored in an output, with no cell id, belongs to that output's cell."""
    if unreadable(stored) or not cell:
        return stored
    turns = [
        record | {"origin": cell}
        if isinstance(record, dict) and "prompt" in record and record.get("origin") is None
        else record
        for record in stored["turns"]
    ]
    return stored | {"turns": turns}


def _objects(items: Any) -> list[dict[str, Any]]:
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _text(output: Record) -> str:
    if "ename" in output:
        return ANSI.sub("", f"{joined(output['ename'])}: {joined(output.get('evalue'))}")
    data = output.get("data")
    text = data.get("text/plain") if isinstance(data, dict) else output.get("text")
    return ANSI.sub("", joined(text)).rstrip("\n")
