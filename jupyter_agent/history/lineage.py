"""The inputs of a sidebar's answer, in a form that survives a kernel restart.

Such a turn never replays, and versions end with their kernel. So it stores a digest of the code
and the files that made each of its inputs, which a later kernel looks for on the page.
In its own kernel `Check` judges it by versions, which also see a database or the clock read anew.
"""

import hashlib
from collections.abc import Iterable
from functools import cached_property, lru_cache
from pathlib import Path

from jupyter_agent.history.causes import shown
from jupyter_agent.history.log import Log
from jupyter_agent.history.named_files import FileState, state_of
from jupyter_agent.history.recorder import FILE
from jupyter_agent.history.rehearsal import Rehearsal
from jupyter_agent.history.state import Execution, ancestry, is_variable
from jupyter_agent.kernel.objects.fingerprints import file_key, of_file

CHANGED = "changed"  # in place of a file's content, which is no longer what was read


class Lineages:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._known: dict[Execution, str] = {}

    def sources_of(self, turn_id: str) -> dict[str, str]:
        """By variable or `file:PATH`, for each that the turn read and did not make."""
        makers, files = dict[str, set[str]](), dict[str, str]()
        for each in self._log.with_answer(turn_id):
            for read, version in each.reads.items():
                others = [m for m in each.makers.get(read.name, ()) if m.turn != turn_id]
                if read.name.startswith(FILE) and version is not None:
                    path = read.name.removeprefix(FILE)
                    files[file_key(Path(path))] = self._content_read(path, version)
                elif is_variable(read.name) and (others := [m for m in others if m.statement.text]):
                    makers.setdefault(read.name, set()).update(map(self.of, others))
        return files | {name: " ".join(sorted(found)) for name, found in makers.items()}

    def of(self, execution: Execution) -> str:
        pending = [execution]
        while pending:  # no recursion, since a chain of cells may be thousands long
            if unknown := [each for each in pending[-1].inputs if each not in self._known]:
                pending += unknown
            elif (each := pending.pop()) not in self._known:
                inputs = sorted({self._known[maker] for maker in each.inputs})
                made_of = ascii((each.statement.text, inputs, [*self._files_read(each)]))
                self._known[each] = hashlib.sha256(made_of.encode()).hexdigest()[:10]
        return self._known[execution]

    def _files_read(self, execution: Execution) -> Iterable[str]:
        for read, version in execution.reads.items():
            if read.name.startswith(FILE) and not execution.makers.get(read.name):
                yield self._content_read(read.name.removeprefix(FILE), version)

    def _content_read(self, path: str, version: int | None) -> str:
        is_same = self._log.file_as_of(path, state_of(path))[0] == version
        return _content(path) if is_same else CHANGED


class EarlierAnswers:
    """Judges the answers of earlier kernels by what the page makes now."""

    def __init__(self, rehearsal: Rehearsal) -> None:
        self._rehearsal = rehearsal
        self._executions = [each for visit in rehearsal.visits for each in visit.executions]

    def why_stale(self, sources: dict[str, str]) -> str:
        for name, then in sources.items():
            if name.startswith(FILE):
                if then != _content(name.removeprefix(FILE)):
                    return f"{shown(name)} has changed since this answer was written."
            elif not self._on_page.issuperset(then.split()) and self._has_run(name):
                return (
                    f"The code or the files that make {shown(name)} have changed since this "
                    "answer was written."
                )
        return ""

    @cached_property
    def _on_page(self) -> set[str]:
        return set(map(Lineages(self._rehearsal.log).of, self._executions))

    def _has_run(self, name: str) -> bool:
        """What a statement reads is partly a guess until it has run."""
        makers = ancestry(each for each in self._executions if name in each.names)
        return all(each.run or each in self._rehearsal.twin for each in makers)


def _content(path: str) -> str:
    whole = Path(path).absolute()
    return _fingerprint(whole, state_of(str(whole)))


@lru_cache(maxsize=256)
def _fingerprint(path: Path, state: FileState) -> str:
    """`state` only keeps the cache true. A copy's new time changes no fingerprint."""
    return of_file(path)
