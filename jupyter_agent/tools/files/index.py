"""Telling the model which files there are, so that it need not spend a round on looking."""

from collections import Counter, defaultdict
from pathlib import Path, PurePosixPath

from jupyter_agent.context import ToolContext
from jupyter_agent.core.hooks import Occasion
from jupyter_agent.files import paths
from jupyter_agent.files.text import listed, readable
from jupyter_agent.files.walk import Walk

MOST_ENTRIES = 1000  # looked at before each turn, however large the workspace
LONGEST = 3000  # characters
FEW = 8
CUT = "\n[More: use list_files.]"


class FileIndex:
    name = "files"

    def __init__(self, ctx: ToolContext) -> None:
        self._ctx = ctx
        self._walk: Walk | None = None
        self._seen: frozenset[str] = frozenset()

    def describe(self, occasion: Occasion) -> str:
        workspace, budget = self._ctx.workspace, min(occasion.budget, LONGEST)
        last = self._walk if self._walk and self._walk.root == workspace else None
        if last and not occasion.fresh and last.still_holds():
            return ""
        walk = Walk(self._ctx, workspace, MOST_ENTRIES)
        names = [self._shown(file, occasion) for file in walk]
        names += [f"{self._shown(folder, occasion)}/" for folder in walk.unopened]
        if last and not occasion.fresh:
            # In a part of a huge tree, a name that comes or goes may only have moved out of view.
            text = _changes(self._seen, frozenset(names)) if walk.complete else ""
        else:
            text = _index(workspace, names, budget) + ("" if walk.complete else CUT)
        if not occasion.preview:
            self._walk, self._seen = walk, frozenset(names)
        if len(text) > budget:
            text = text[: budget - len(CUT)].rpartition("\n")[0] + CUT if budget > len(CUT) else ""
        return readable(text)

    def _shown(self, path: Path, occasion: Occasion) -> str:
        """A script may have named files and folders after values."""
        shown = paths.shown(self._ctx, path)
        if occasion.share == "schema":
            return self._ctx.kernel.labels.show_path(shown, path)
        return shown


def _changes(before: frozenset[str], now: frozenset[str]) -> str:
    groups = (("New files", now - before), ("Files gone", before - now))
    files = [(title, sorted(n for n in names if n[-1] != "/")) for title, names in groups]
    return "\n".join(f"{title}: {_abridged(names, 3 * FEW)}" for title, names in files if names)


def _index(workspace: Path, names: list[str], budget: int) -> str:
    """Every name if they fit, else a few names from each folder and a count of the rest."""
    if not names:
        return f"The workspace, {workspace}, has no files."
    folders = defaultdict(list)
    for name in names:
        folder = name.rstrip("/").rpartition("/")[0]
        folders[folder].append(name[len(folder) :].lstrip("/"))
    for most in (len(names), 3 * FEW, FEW, 2):
        lines = [
            f"{listed(name or '.')}/: {_abridged(held, most)}" for name, held in folders.items()
        ]
        text = "\n".join([f"Files in the workspace, {workspace}:", *lines])
        if len(text) <= budget:
            break
    return text


def _abridged(names: list[str], most: int) -> str:
    text = ", ".join(map(listed, names[:most]))
    if not (rest := names[most:]):
        return text
    kinds = Counter(PurePosixPath(name).suffix for name in rest).most_common(3)
    mostly = ", ".join(f"{number} {suffix}" for suffix, number in kinds if suffix)
    return f"{text} and {len(rest)} more" + (f" ({mostly})" if mostly else "")
