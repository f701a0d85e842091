"""Only the code that made some variables: the statements that their versions come from."""

import ast
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby

from jupyter_agent.core.text import one_line
from jupyter_agent.core.turn import Turn
from jupyter_agent.history.attribution import NO_CODE
from jupyter_agent.history.causes import shown
from jupyter_agent.history.log import Log
from jupyter_agent.history.plain import WRITES_AGAIN, PlainCell
from jupyter_agent.history.recorder import FILE
from jupyter_agent.history.rehearsal import Rehearsal
from jupyter_agent.history.state import Execution, Read, ancestry

MOST_REPAIRS = 4


class Slice:
    def __init__(self, log: Log, names: Sequence[str]) -> None:
        self._log, self._rehearsal = log, Rehearsal(log)
        self.executions: list[Execution] = []
        self.warnings: list[str] = []
        wanted = {Read(name): log.state.look(Read(name)) for name in names}
        needed = ancestry(maker for _, makers in wanted.values() for maker in makers)
        last = max((each.order for each in needed), default=0)
        has_magic = any(each.statement.magic for each in needed)
        setup = {
            e.key: e
            for e in log.executions
            if e.is_setup
            and e.order < last
            and not e.observed.error
            and (has_magic or e.statement.magic != "load_ext")
        }
        self._add_all(needed | ancestry(set(setup.values()) - log.taken_back), 0)
        self._provide(wanted, 0)
        self.warnings = list(dict.fromkeys([*self.warnings, *self._doubts()]))

    def cells(self, turns: Mapping[str, Turn]) -> list[PlainCell]:
        """One for each cell or step that ran. A step's says which prompt it was for."""
        cells = []
        for _, group in groupby(self.executions, lambda e: e.run and e.run.serial):
            if own := [each for each in group if each.statement.text]:
                is_plain = own[0].cell or all(each.statement.imported for each in own)
                turn = None if is_plain else turns.get(own[0].turn)
                heading = [f"# The agent, asked: {one_line(turn.shown_prompt, 70)}"] if turn else []
                cells.append(PlainCell("code", "\n".join([*heading, *map(_text, own)])))
        return cells

    def _add_all(self, executions: set[Execution], depth: int) -> None:
        for execution in sorted(executions, key=lambda each: each.order):
            inputs = execution.reads.items()
            self._provide(
                {r: (v, execution.makers.get(r.name, [])) for r, v in inputs if FILE not in r.name},
                depth,
            )
            self._add(execution)

    def _add(self, execution: Execution) -> None:
        def as_then(path: str) -> tuple[int | None, None]:
            return execution.reads.get(Read(FILE + path)), None

        self._rehearsal.play(execution.statement, execution, as_then)
        self.executions.append(execution)

    def _provide(self, reads: dict[Read, tuple[int | None, list[Execution]]], depth: int) -> None:
        """After an undo, a variable is as it was earlier, so its code has to come a second time."""
        state = self._rehearsal.state
        for read, (version, makers) in reads.items():
            if version is None or state.look(read)[0] == version:
                continue
            again = ancestry(makers)
            # That code must not replace the other variables, which may be right already.
            others = {r.name for r in reads if r.name != read.name and r.name.isidentifier()}
            written = {slot for each in again for slot in each.writes}
            kept = {
                name: state.names[name] for name in sorted(others & written & state.names.keys())
            }
            if depth < MOST_REPAIRS:
                self._add_lines(f"_kept{depth}_{name} = {name}" for name in kept)
                self._add_all(again, depth + 1)
                self._add_lines(f"{name} = _kept{depth}_{name}" for name in kept)
                state.names |= kept
        for read, (version, _) in reads.items():
            if version is not None and state.look(read)[0] != version:
                self.warnings.append(f"This code may not rebuild {shown(read.name)} exactly.")

    def _add_lines(self, lines: Iterable[str]) -> None:
        self.executions += [Execution(NO_CODE._replace(text=line), 0) for line in lines]

    def _doubts(self) -> list[str]:
        log, found = self._log, []
        for execution in self.executions:
            names = ", ".join(map(shown, execution.names[:6]))
            line = one_line(execution.statement.text.replace("`", ""), 50)
            if execution.asked:
                found.append(
                    f"`{line}` calls the agent, so it needs jupyter-kernel-agent and would ask "
                    "a model again. The result may differ."
                )
            elif not execution.statement.text:
                found.append(f"The code that made {names} is not known, so it is missing here.")
            elif execution.observed.error == "KeyboardInterrupt":
                found.append(f"`{line}` was stopped, but here it runs on, so {names} may differ.")
            elif execution.run and execution.run.lasts and execution.databases:
                found.append(f"`{line}` {WRITES_AGAIN}.")
            elif execution.outside:
                found.append(f"`{line}` depends on {execution.outside}, so its result may differ.")
            for (name, _), version in execution.reads.items():
                if name.startswith(FILE) and not execution.makers[name]:
                    path = name.removeprefix(FILE)
                    if log.file_as_of(path, self._rehearsal.file_state(path))[0] != version:
                        found.append(f"{shown(name)} has changed since this code read it.")
        return [*found, *self._interleaved()]

    def _interleaved(self) -> Iterator[str]:
        """Warns where a statement and the turn that it asked for used one variable in turn."""
        read: dict[str, set[str]] = {}
        for execution in self.executions:
            read.setdefault(execution.turn, set()).update(each.name for each in execution.reads)
        for asker in self._log.executions:
            for turn in asker.asked:
                for name in sorted(read.get(turn, set()).intersection(asker.names)):
                    line = one_line(asker.statement.text.replace("`", ""), 50)
                    yield (
                        f"The agent used {shown(name)} while `{line}` was changing it, "
                        "so this code may give another value."
                    )


def _text(execution: Execution) -> str:
    text, error = execution.statement.text, execution.observed.error
    if not error:
        return text
    guarded = ast.parse("try:\n    pass\nexcept Exception:\n    pass").body[0]
    assert isinstance(guarded, ast.Try)
    guarded.body = ast.parse(text).body
    return (
        f"# This stopped partway with {error}, but later code used its "
        f"results.\n{ast.unparse(guarded)}"
    )
