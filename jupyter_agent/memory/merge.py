"""A three-way merge of notebooks, for git: cells by their ids, and turns by theirs."""

import subprocess
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from jupyter_agent.core.errors import AgentError
from jupyter_agent.memory.record import METADATA_KEY
from jupyter_agent.memory.saved import SavedNotebook, cell_id, is_damaged, joined
from jupyter_agent.memory.store import History, unreadable

Json = dict[str, Any]
MISSING = object()


class Merge:
    """The constructor merges `theirs` into `ours`, in memory."""

    def __init__(
        self, base: SavedNotebook | None, ours: SavedNotebook, theirs: SavedNotebook
    ) -> None:
        self.conflicts: list[str] = []
        for notebook in filter(None, (base, ours, theirs)):
            if "cells" not in notebook.json:
                raise AgentError(
                    f"{notebook.name} is not in notebook format 4, so it was not merged."
                )
        before = base.json if base else {"cells": [], "metadata": {}}
        sides = (before, ours.json, theirs.json)
        metadata = self._fields(*(side["metadata"] for side in sides))
        cells = self._cells(*(_by_key(side["cells"]) for side in sides))
        minor = max(side.get("nbformat_minor", 0) for side in sides[1:])
        ours.json |= {"cells": cells, "metadata": metadata, "nbformat_minor": minor}

    def _fields(self, base: Json, ours: Json, theirs: Json) -> Json:
        merged = {}
        for key in ours | theirs:
            then, mine, other = (side.get(key, MISSING) for side in (base, ours, theirs))
            if other in (then, mine):
                merged[key] = mine
            else:
                merged[key] = other if mine == then else self._metadata(key, then, mine, other)
        return {key: value for key, value in merged.items() if value is not MISSING}

    def _metadata(self, key: str, *sides: Any) -> Any:
        """Merges the history. The rest only says which kernel ran last, so ours is kept."""
        if key != METADATA_KEY:
            return sides[1]
        base, ours, theirs = (side if side is not MISSING else History().stored() for side in sides)
        if problem := unreadable(ours) or unreadable(theirs):
            self.conflicts.append(
                "The two saved conversations were not merged, and the one in OURS was kept. "
                f"{problem}"
            )
            return ours
        history, then = History(), [] if unreadable(base) else base["turns"]
        held = [{r["id"] for r in side["turns"] if not is_damaged(r)} for side in (ours, theirs)]
        for side in (ours, theirs):
            history.merge(side)
        # A turn leaves with its cell. It stays only if the other side has changed it.
        unchanged = (r["id"] for r in then if not is_damaged(r) and history.record(r["id"]) == r)
        history.forget([key for key in unchanged if not all(key in side for side in held)])
        stored = history.stored()
        for record in (*ours["turns"], *theirs["turns"]):
            stored["turns"] += (
                [record] if is_damaged(record) and record not in stored["turns"] else []
            )
        return theirs | ours | stored

    def _cells(
        self, base: Mapping[str, Json], ours: Mapping[str, Json], theirs: Mapping[str, Json]
    ) -> list[Json]:
        cells: list[Json] = []
        for key in _order(list(base), list(ours), list(theirs)):
            then, mine, other = base.get(key), ours.get(key), theirs.get(key)
            if mine and other:
                cells.append(self._cell(then or {}, mine, other, len(cells) + 1))
            elif (cell := mine or other) and (then is None or _source(cell) != _source(then)):
                cells.append(cell)
                if then:
                    both = "was edited on one side and deleted on the other"
                    self.conflicts.append(
                        f"Cell {len(cells)} {both}, and is kept. Delete it if you do not need it."
                    )
        return cells

    def _cell(self, base: Json, ours: Json, theirs: Json, number: int) -> Json:
        then, mine, other = map(_source, (base, ours, theirs))
        if other in (then, mine) or mine == then:
            # Outputs belong to the source that made them.
            takes_theirs = (mine != other and mine == then) or ours == base
            return theirs if takes_theirs else ours
        text, is_clean = _merge_text(then, mine, other)
        if not is_clean:
            self.conflicts.append(
                f"Cell {number} was edited on both sides. Resolve the conflict that is marked in "
                "it."
            )
        cleared: Json = {"outputs": [], "execution_count": None} if "outputs" in ours else {}
        return ours | {"source": text.splitlines(keepends=True)} | cleared


def _source(cell: Json) -> str:
    return joined(cell.get("source"))


def _by_key(cells: list[Any]) -> dict[str, Json]:
    """Older notebooks give their cells no ids, so there a cell is known by its source."""
    found: dict[str, Json] = {}
    for cell in (each for each in cells if isinstance(each, dict)):
        key = cell_id(cell) or f"\n{_source(cell)}"
        while key in found:
            key += "\n"
        found[key] = cell
    return found


def _order(base: list[str], ours: list[str], theirs: list[str]) -> list[str]:
    """The order of the side that moved cells. If both add at one place, ours come first."""
    shared = {*base} & {*ours} & {*theirs}
    we_moved = [key for key in ours if key in shared] != [key for key in base if key in shared]
    anchors = [key for key in (ours if we_moved else theirs) if key in shared]
    below: dict[str | None, list[str]] = {}
    for side in (ours, theirs):
        anchor = None
        for key in side:
            if key in shared:
                anchor = key
            else:
                below.setdefault(anchor, []).append(key)
    keys = [*below.get(None, ()), *(key for a in anchors for key in (a, *below.get(a, ())))]
    return list(dict.fromkeys(keys))


def _merge_text(base: str, ours: str, theirs: str) -> tuple[str, bool]:
    with TemporaryDirectory() as folder:
        for name, text in (("ours", ours), ("base", base), ("theirs", theirs)):
            Path(folder, name).write_bytes(f"{text}\n".encode(errors="backslashreplace"))
        command = ["git", "merge-file", "--stdout", "ours", "base", "theirs"]
        try:
            done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
        except OSError:
            raise AgentError(
                "Merging a cell that both sides edited needs git on the PATH."
            ) from None
    if done.returncode > 127:
        raise AgentError(
            f"git could not merge a cell: {done.stderr.decode(errors='replace').strip()}"
        )
    return done.stdout.decode().removesuffix("\n"), done.returncode == 0
