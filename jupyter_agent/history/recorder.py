"""Notes what runs in this kernel, from its start. It only observes: `log.py` does the reading.

It costs the user's cells next to nothing, and keeps none of their objects alive.
"""

import sys
import time
from collections.abc import Mapping
from itertools import compress
from operator import ne
from typing import Any, NamedTuple

from jupyter_agent.history.named_files import (
    TEMPLATE,
    WORD,
    FileState,
    absolute,
    files_named,
    state_of,
)
from jupyter_agent.history.natures import FUNCTION, OPAQUE, STREAM, Glance, glance
from jupyter_agent.history.own_modules import NONE_LOADED, Loaded, OwnModules
from jupyter_agent.history.sharing import Group, groups_of
from jupyter_agent.kernel import is_variable_name

META_KEY = "jupyter_agent_recorder"
SIDEBAR_CALL = '__import__("jupyter_agent.ui.sidebar"'
END = 10**9  # a line past the last
# Prefixes for the names of files, random streams and the tables of DuckDB's default connection.
FILE, STREAM_OF, TABLE = "file:", "draws:", "table:"
NEVER_PUT_BACK = (FILE, TABLE)
# Each global random stream: the module that has it, and its name there.
STREAMS = {"random": ("random", "_inst"), "numpy.random": ("numpy.random.mtrand", "_rand")}


class File(NamedTuple):
    path: str  # absolute
    before: FileState
    after: FileState


class Run(NamedTuple):
    """A cell, a console line or a step. Without a source, changes that no code accounts for."""

    source: str
    cell: str | None
    bound: dict[str, Glance]
    gone: tuple[str, ...]
    files: dict[str, File]  # by the text that names each
    drew: tuple[str, ...]  # the random streams that moved
    serial: int  # shared by the parts of a cell before and after a turn
    lines: tuple[int, int] = (0, END)  # it ran the statements that end within these
    failed_at: int = 0  # a line
    error: str = ""
    turn: str = ""
    step: str = ""
    changed: frozenset[str] | None = None  # in place; None where that was not observed
    suspected: frozenset[str] = frozenset()  # no snapshot can tell, so the code has to
    rolled_back: bool = False  # a failed script's good lines: only the salvage is left of them
    lasts: bool = False  # a step that wrote to a database which outlives the kernel
    once: bool = False  # and whose cell is commented out
    times: tuple[int, int] = (0, 0)  # when it began and ended, on the clock of files' times
    modules: Loaded = NONE_LOADED
    groups: Mapping[str, Group] = {}  # of the variables that it names, as it left them


class TakenBack(NamedTuple):
    """A turn was undone, except for what it did to the variables in `left`."""

    turn: str
    left: frozenset[str] = frozenset()
    forced: frozenset[str] = frozenset()  # restored, whatever has written to them since
    steps: frozenset[str] | None = None  # only these, as when a read-only turn ends
    outputs: frozenset[str] = frozenset()  # the cells that show again what they did before it
    rebuilt: frozenset[str] = frozenset()  # made afresh since: their old objects stay changed


class Replaying(NamedTuple):
    """A turn starts again from its first step."""

    turn: str


class Skipped(NamedTuple):
    """A replay did not repeat this code, since its database has the write already."""

    turn: str
    source: str


class WroteDatabase(NamedTuple):
    """A step has written to a database that outlives the kernel. No undo takes that back."""

    turn: str
    code: str
    connections: frozenset[str]
    views: frozenset[str] | None  # any of them may show what was written; None if not known
    is_sure: bool  # False for a script that failed later on, which may have rolled it back


class BecameCell(NamedTuple):
    step: str
    cell: str


class Answered(NamedTuple):
    """A turn has ended, and its answer rests on these variables beside what its steps read."""

    turn: str
    names: tuple[str, ...] = ()
    files: Mapping[str, FileState] = {}
    within: tuple[int, int] = (0, 0)  # the serial of the cell that asked, and the line


Entry = Run | TakenBack | Replaying | Skipped | WroteDatabase | BecameCell | Answered


def cell_of(request: Mapping[str, Any]) -> str | None:
    """The id that a front end gives the cell of an execute request."""
    metadata = request.get("metadata", {})
    colab = metadata.get("colab")
    cell = colab.get("cell_id") if isinstance(colab, dict) else metadata.get("cellId")
    return cell if isinstance(cell, str) and cell else None


def _numpy_state(state: Mapping[str, Any]) -> object:
    key = state["state"].get("key")
    return repr(state) if key is None else (key.tobytes(), state["state"]["pos"])


def _stream_states() -> dict[str, object]:
    states: dict[str, object] = {}
    for stream, (module, name) in STREAMS.items():
        if generator := getattr(sys.modules.get(module), name, None):
            if stream == "random":
                states[stream] = generator.getstate()
            else:
                states[stream] = _numpy_state(generator.get_state(legacy=False))
    return states


def _state_at_import(stream: str) -> object:
    """Where a stream began, since to import it is not to draw from it. None if that is unknown."""
    module, name = STREAMS[stream]
    bits = getattr(getattr(sys.modules[module], name), "_bit_generator", None)
    seed = getattr(bits, "seed_seq", None)
    return None if bits is None or seed is None else _numpy_state(type(bits)(seed).state)


class Watch:
    """The files and random streams as they were before some code began."""

    def __init__(self, source: str, cell: str | None, paths: dict[str, str], serial: int) -> None:
        self.source, self.cell, self.serial, self.line = source, cell, serial, 0
        self.paths = paths
        self.restart()

    def restart(self) -> None:
        self.files = {text: state_of(path) for text, path in self.paths.items()}
        self.streams, self.began = _stream_states(), time.time_ns()


class Recorder:
    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self.entries: list[Entry] = []
        self.deleted: set[str] = set()  # the cells that a front end has said are gone
        self._names: list[str] = []
        self._addresses: list[int] = []  # of the object that each name had
        self._paths: dict[str, dict[str, str]] = {}  # the files that a variable or a function names
        self._modules = OwnModules(shell)
        self._serial = 0
        self._cell: Watch | None = None
        self._depth = 0  # how deeply cells are nested, as by %%capture
        self.unknown = frozenset(self._note_others())  # made before the recorder began
        shell.events.register("pre_run_cell", self._before_cell)
        shell.events.register("post_run_cell", self._after_cell)

    @classmethod
    def of(cls, shell: Any) -> "Recorder":
        if META_KEY not in shell.meta:
            shell.meta[META_KEY] = cls(shell)
        recorder: Recorder = shell.meta[META_KEY]
        return recorder

    @property
    def running(self) -> Watch | None:
        return self._cell

    @property
    def busy(self) -> bool:
        return self._depth > 0

    def turns_in_effect(self) -> list[str]:
        """Those that have run in this kernel and have not been undone, oldest first."""
        turns: dict[str, None] = {}
        for entry in self.entries:
            if isinstance(entry, TakenBack):
                if entry.steps is None:
                    turns.pop(entry.turn, None)
            elif not isinstance(entry, BecameCell) and entry.turn:
                turns[entry.turn] = turns.pop(entry.turn, None)
        return list(turns)

    def ran_once_each(self) -> bool:
        """Whether no cell has run twice or gone, nothing was undone, and no file has changed."""
        runs = [each for each in self.entries if isinstance(each, Run)]
        cells = [run.cell for run in runs if run.cell and not run.lines[0]]
        files = {file.path: file.after for run in reversed(runs) for file in run.files.values()}
        for run in reversed(runs):
            files |= {path: state for own in run.modules.values() for path, state in own.items()}
        for entry in self.entries:
            if isinstance(entry, TakenBack | Replaying):
                return False
            files = (
                {**entry.files, **files} if isinstance(entry, Answered) and entry.files else files
            )
        is_tidy = not self.deleted and len(cells) == len(set(cells))
        return is_tidy and all(state_of(path) == state for path, state in files.items())

    def catch_up(self) -> None:
        """Enter what has happened so far: the lines of the running cell, or a callback's work."""
        if (cell := self._cell) is None:
            self._note_others()
            return
        line, frame = cell.line, sys._getframe()
        while frame := frame.f_back:  # type: ignore[assignment]
            if frame.f_globals is self._shell.user_ns and frame.f_code.co_name == "<module>":
                line = frame.f_lineno  # of the outermost, which is the cell
        run = self.finish(cell)._replace(lines=(cell.line, line))
        if line > max(cell.line, 1) or run.bound or run.gone:
            self.entries.append(run)
        cell.line = line
        cell.restart()

    def begin(self, source: str, cell: str | None) -> Watch:
        self._serial += 1
        paths = files_named(source, self._paths)
        if TEMPLATE.search(source):
            from jupyter_agent.history.filled_paths import filled_paths

            paths |= filled_paths(source, self._shell.user_ns)
        return Watch(source, cell, paths, self._serial)

    def finish(self, watch: Watch) -> Run:
        """What has changed since `begin`. The caller adds it to the entries."""
        bound, gone = self._bindings()
        files = {t: File(path, watch.files[t], state_of(path)) for t, path in watch.paths.items()}
        for name, seen in bound.items():
            if seen.path or seen.nature == FUNCTION:
                self._paths[name] = {seen.path: absolute(seen.path)} if seen.path else watch.paths
            elif seen.nature in (STREAM, OPAQUE):  # it may be a file that is open for writing
                self._paths[name] = {
                    t: file.path for t, file in files.items() if file.before != file.after
                }
            else:
                self._paths.pop(name, None)
        streams = _stream_states().items()
        drew = tuple(
            name
            for name, state in streams
            if (watch.streams.get(name) or _state_at_import(name)) != state
        )
        if self._cell and watch is not self._cell:
            self._cell.restart()  # a step's draws and files are not its cell's
        run = Run(watch.source, watch.cell, bound, gone, files, drew, watch.serial)
        return run._replace(
            times=(watch.began, time.time_ns()),
            modules=self._modules.loaded(),
            groups=groups_of(WORD.findall(watch.source), self._shell.user_ns),
        )

    def skip(self) -> None:
        """Ignore the changes since the last entry: an undo made them, and has its own entry."""
        self._bindings()
        if self._cell:
            self._cell.restart()

    def _bindings(self) -> tuple[dict[str, Glance], tuple[str, ...]]:
        namespace, old_names, old = self._shell.user_ns.copy(), self._names, self._addresses
        names = self._names = list(namespace)
        addresses = self._addresses = list(map(id, namespace.values()))
        gone: tuple[str, ...] = ()
        if names[: len(old_names)] != old_names:  # else nothing was deleted, and lists will do
            before = dict(zip(old_names, old, strict=True))
            old = [before.get(name, 0) for name in names]
            gone = tuple(filter(is_variable_name, before.keys() - namespace.keys()))
        if addresses == old:
            return {}, gone
        hidden = self._shell.user_ns_hidden
        bound = {
            name: glance(namespace[name])
            for name in (*compress(names, map(ne, addresses, old)), *names[len(old) :])
            if is_variable_name(name) and hidden.get(name, self) is not namespace[name]
        }
        return bound, gone

    def _note_others(self) -> dict[str, Glance]:
        bound, gone = self._bindings()
        if bound or gone:
            self.entries.append(Run("", None, bound, gone, {}, (), 0))
        return bound

    def _before_cell(self, info: Any) -> None:
        self._depth += 1
        if self._depth > 1:
            return
        self._note_others()
        self._begin_cell(info.raw_cell)

    def _begin_cell(self, source: str) -> None:
        if not source.startswith(SIDEBAR_CALL):
            request = getattr(self._shell, "parent_header", None) or {}
            self._cell = self.begin(source, cell_of(request))
            self.deleted.update(request.get("metadata", {}).get("deletedCells") or ())
            self.deleted.discard(self._cell.cell or "")

    def _after_cell(self, result: Any) -> None:
        if result is not None and not result.info.raw_cell.strip():
            return  # IPython announces only the end of an empty cell
        if not self._depth and result is not None:  # this is the cell that loaded us
            self._begin_cell(result.info.raw_cell)
        self._depth = max(self._depth - 1, 0)
        if self._depth or (cell := self._cell) is None:
            return
        self._cell = None
        run = self.finish(cell)._replace(lines=(cell.line, END))
        if error := result and (result.error_before_exec or result.error_in_exec):
            run = run._replace(failed_at=self._line_of(error), error=type(error).__name__)
        self.entries.append(run)

    def _line_of(self, error: BaseException) -> int:
        trace = error.__traceback__
        while trace and trace.tb_frame.f_globals is not self._shell.user_ns:
            trace = trace.tb_next
        return trace.tb_lineno if trace else 1
