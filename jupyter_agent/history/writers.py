"""Which statement left a file as it is.

A file that a cell names is seen to change. Any other, such as `f"out/{month}.csv"` or one that a
helper saves, is traced once something reads it, by its time, to the statement that was running.
"""

from typing import NamedTuple

from jupyter_agent.history import natures, outside
from jupyter_agent.history.intent import KNOWN_LIBRARIES, Intent
from jupyter_agent.history.named_files import FileState
from jupyter_agent.history.recorder import FILE, Run
from jupyter_agent.history.state import Binding, Execution, State

FILE_CLOCK_LAG = 20_000_000  # nanoseconds by which a file's time may be behind the clock


class Suspect(NamedTuple):
    execution: Execution
    run: Run
    texts: list[str]  # that may be parts of a path
    saves: bool  # visibly, and not only by calling code that we cannot see
    was_seen: bool  # writing a file that it names

    def may_have_written(self, path: str, when: int) -> bool:
        began, ended = self.run.times
        if not began - FILE_CLOCK_LAG <= when <= ended:
            return False
        if any(file.path == path and file.before == file.after for file in self.run.files.values()):
            return False  # it was seen not to change
        endings = [text for text in self.texts if text.rpartition(".")[2].isalnum() and "." in text]
        return any(map(path.endswith, endings)) or not self.was_seen


class Writers:
    def __init__(self) -> None:
        self._known: dict[tuple[str, FileState], Execution] = {}
        self._suspects: list[Suspect] = []
        self.unnamed: dict[str, None] = {}  # the paths that were traced by their time

    def add(self, execution: Execution, intent: Intent, state: State) -> None:
        if not (run := execution.run) or not intent.calls:
            return
        for file in run.files.values():
            if file.path in execution.observed.wrote:
                self._known[file.path, file.after] = execution
        saves = outside.saves(intent)
        if saves or any(intent.library_of(call) not in KNOWN_LIBRARIES for call in intent.calls):
            texts, was_seen = outside.files_named(intent, state), bool(execution.observed.wrote)
            self._suspects.append(Suspect(execution, run, texts, saves, was_seen))

    def rewrote(self, path: str, state: FileState, execution: Execution) -> None:
        """That statement has left the file like this in another kernel."""
        self._known[path, state] = execution

    def of(self, path: str, state: FileState) -> Execution | None:
        if state is None or (path, state) in self._known:
            return self._known.get((path, state))
        suspects = [each for each in self._suspects if each.may_have_written(path, state[1])]
        if not suspects:
            return None

        def likelihood(each: Suspect) -> tuple[int, bool, bool, int]:
            named = sum(len(text) for text in each.texts if text in path)
            return named, each.saves, not each.execution.names, each.execution.order

        writer = self._known[path, state] = max(suspects, key=likelihood).execution
        writer.observed = writer.observed._replace(wrote=writer.observed.wrote | {path})
        writer.writes[FILE + path] = None, Binding(writer.version, writer, natures.FIXED)
        self.unnamed[path] = None
        return writer
