"""The results that are out of date because the agent has since written to their table."""

from collections.abc import Iterable
from typing import NamedTuple

from jupyter_agent.core.turn import Turn
from jupyter_agent.history.causes import Cause, Causes
from jupyter_agent.history.log import Log
from jupyter_agent.history.outside import DATABASE
from jupyter_agent.history.recorder import STREAM_OF
from jupyter_agent.history.state import Execution
from jupyter_agent.kernel.analysis.queries import RUNS_SQL, STARTS_TABLES, tables_in, tables_written
from jupyter_agent.kernel.analysis.statements import Statement, statements_of
from jupyter_agent.kernel.analysis.words import WORD

BEFORE_WRITE = "the table `{}` before the agent wrote to it."
OLD_ANSWER = f"Its data was read from {BEFORE_WRITE}"


class OldRead(NamedTuple):
    query: Execution
    table: str
    writer: str  # a turn


class Overwritten:
    def __init__(self, log: Log, causes: Causes) -> None:
        self._log, self._causes = log, causes
        self._behind: dict[Execution, OldRead] = {}
        for each in log.executions if log.database_writes else ():
            if old := self._as_query(each) or self._in_inputs(each):
                self._behind[each] = old

    def of_cell(self, ran: Iterable[Execution | None]) -> Cause | None:
        """Why what these statements gave is out of date, if it is."""
        found = [(each, old) for each in ran if each and (old := self._seen_by(each))]
        if not found:
            return None
        each, old = next((pair for pair in found if pair[0] is pair[1].query), found[0])
        here, table = self._causes.place(each).capitalize(), BEFORE_WRITE.format(old.table)
        if each is not old.query:
            return Cause(f"{here} used data that was read from {table}", follows=True)
        # Run alone, it would come after a write that the notebook has below it.
        is_in_cell = old.writer in self._causes.homes
        remedy = "Use Restart and Run All." if is_in_cell else "Run it again."
        return Cause(f"{here} read {table} {remedy}")

    def of_answer(self, turn: str) -> str:
        used = self._log.with_answer(turn) if self._behind else ()
        old = next(filter(None, map(self._seen_by, used)), None)
        return OLD_ANSWER.format(old.table) if old else ""

    def of_earlier_answer(self, turn: Turn) -> str:
        """For a turn from an earlier kernel, whose connection is known only by its name."""
        for step in turn.steps:
            for each in statements_of(step.code) or ():
                read, words = _tables_read(each.statement), WORD.findall(each.statement.text)
                for _, write, _ in self._log.database_writes:
                    tables = read & tables_written(write.code)
                    if tables and not write.connections.isdisjoint(words):
                        return OLD_ANSWER.format(min(tables))
        return ""

    def _seen_by(self, execution: Execution) -> OldRead | None:
        """The turn that wrote knew the old data for what it was."""
        if not self._behind:
            return None
        old = self._behind.get(execution) or self._in_inputs(execution)
        return old if old and old.writer != execution.turn else None

    def _as_query(self, each: Execution) -> OldRead | None:
        if each.outside != DATABASE:
            return None
        if not (read := _tables_read(each.statement, (its.statement for its in each.inputs))):
            return None
        numbers, homes = self._causes.numbers, self._causes.homes
        for order, write, is_replay in self._log.database_writes:
            if order < each.order or write.turn == each.turn:
                continue
            # Otherwise no Run All could ever clear the mark.
            own, writers = numbers.get(self._causes.cell_of(each) or ""), homes.get(write.turn, "")
            if is_replay and own and own < numbers.get(writers, 0):
                continue
            tables = read & tables_written(write.code)
            if tables and not write.connections.isdisjoint(each.makers):
                return OldRead(each, min(tables), write.turn)
        return None

    def _in_inputs(self, execution: Execution) -> OldRead | None:
        """A connection or a random stream does not pass on the data of its last user."""
        makers = (
            maker
            for name, its in execution.makers.items()
            if not (self._log.is_outside(name) or name.startswith(STREAM_OF))
            for maker in its
        )
        return next(filter(None, map(self._behind.get, makers)), None)


def _tables_read(statement: Statement, inputs: Iterable[Statement] = ()) -> set[str]:
    """Its SQL may be written in it, or in the statement that made one of its inputs."""
    if tables_written(statement.text) or not any(
        call.name in RUNS_SQL or call.name.startswith("read_") for call in statement.acts.calls
    ):
        return set()
    holders = (each for each in inputs if not each.acts.calls)
    texts = (text for each in (statement, *holders) for text in each.acts.texts)
    return {
        name.lower() for text in filter(STARTS_TABLES.search, texts) for name in tables_in(text)
    }
