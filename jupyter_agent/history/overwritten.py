"""The results that are out of date because the agent has since written to their table."""

from collections.abc import Iterable
from itertools import filterfalse
from typing import NamedTuple

from jupyter_agent.core.loading import lazy_regex
from jupyter_agent.core.turn import Turn
from jupyter_agent.history.causes import Cause, Causes
from jupyter_agent.history.log import Log
from jupyter_agent.history.outside import DATABASE
from jupyter_agent.history.recorder import STREAM_OF, WroteDatabase
from jupyter_agent.history.state import Execution, ancestry
from jupyter_agent.kernel.analysis.queries import (
    RUNS_SQL,
    STARTS_TABLES,
    tables_in,
    tables_made,
    tables_written,
)
from jupyter_agent.kernel.analysis.statements import Statement, statements_of
from jupyter_agent.kernel.analysis.words import WORD

OLD_ANSWER = "Its data was read from {}"
OLD_SUMMARY = "It may rest on data that was read from {}"  # for an answer that ran no code
GIVES_ROWS = lazy_regex(r"read_(?:sql|database)\w*|fetch\w*|df|pl|arrow|to_pandas|toPandas|collect")
ENDS_BEFORE_TABLE = lazy_regex(r"(?i)\b(?:from|join)\s+[\"`]?$")  # as a part of an f-string does
WRITES_COMPUTED_TABLE = lazy_regex(
    r"(?i)\b(?:update|into|delete\s+from|table)\s+[\"`]?\{|to_sql\((?:name=)?(?!name=)[^\"'\s]"
)


class OldRead(NamedTuple):
    query: Execution
    source: str  # the end of a sentence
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
        here = self._causes.place(each).capitalize()
        if each is not old.query:
            return Cause(f"{here} used data that was read from {old.source}", follows=True)
        # Run alone, it would come after a write that the notebook has below it.
        is_in_cell = old.writer in self._causes.homes
        remedy = "Use Restart and Run All." if is_in_cell else "Run it again."
        return Cause(f"{here} read {old.source} {remedy}")

    def of_answer(self, turn: str) -> str:
        used = self._log.with_answer(turn) if self._behind else ()
        old = next(filter(None, map(self._seen_by, used)), None)
        words = OLD_ANSWER if self._log.in_turn.get(turn) else OLD_SUMMARY
        return words.format(old.source) if old else ""

    def of_earlier_answer(self, turn: Turn) -> str:
        """For a turn from an earlier kernel, whose connection is known only by its name."""
        own = (each.statement for step in turn.steps for each in statements_of(step.code) or ())
        queries = [(_tables_read(each), frozenset(WORD.findall(each.text))) for each in own]
        data = set(filterfalse(self._log.is_outside, turn.sources))
        for each in ancestry(
            e for e in self._causes.on_page.values() if data.intersection(e.names)
        ):
            queries.append(self._query_in(each))
        for read, connections in queries:
            if read is None:
                continue
            for _, write, _ in self._log.database_writes:
                if (source := _overlap(read, write)) and write.connections & connections:
                    return OLD_ANSWER.format(source)
        return ""

    def _query_in(self, each: Execution) -> tuple[set[str] | None, frozenset[str]]:
        """The tables that it reads, as `_tables_read` gives them, and its connections."""
        if each.outside != DATABASE:
            return None, frozenset()
        read = _tables_read(each.statement, (its.statement for its in each.inputs))
        return read, self._log.connections_behind(each.makers)

    def _seen_by(self, execution: Execution) -> OldRead | None:
        """The turn that wrote knew the old data for what it was."""
        if not self._behind:
            return None
        old = self._behind.get(execution) or self._in_inputs(execution)
        return old if old and old.writer != execution.turn else None

    def _as_query(self, each: Execution) -> OldRead | None:
        read, connections = self._query_in(each)
        if read is None:
            return None
        numbers, homes = self._causes.numbers, self._causes.homes
        for order, write, is_replay in self._log.database_writes:
            if order < each.order or write.turn == each.turn:
                continue
            # Otherwise no Run All could ever clear the mark.
            own, writers = numbers.get(self._causes.cell_of(each) or ""), homes.get(write.turn, "")
            if is_replay and own and own < numbers.get(writers, 0):
                continue
            is_same = write.connections & connections or self._opens_same(each, connections, write)
            if is_same and (source := _overlap(read, write)):
                return OldRead(each, source, write.turn)
        return None

    def _opens_same(self, query: Execution, names: Iterable[str], write: WroteDatabase) -> bool:
        """Whether other code has connected to the same file or address for this query."""
        bindings = self._log.state.names
        theirs = {bindings[name].maker for name in write.connections if name in bindings}
        own = {query, *(bindings[name].maker for name in names)} - theirs
        return not self._addresses(own).isdisjoint(self._addresses(theirs))

    def _addresses(self, openers: Iterable[Execution]) -> set[str]:
        found = set[str]()
        for each in openers:
            held = (self._log.state.names.get(name) for name in each.makers)
            texts = (*each.statement.acts.texts, *(one.path for one in held if one))
            found |= {text.removeprefix("sqlite:///") for text in texts if "." in text}
        return found

    def _in_inputs(self, execution: Execution) -> OldRead | None:
        """A connection or a random stream does not pass on the data of its last user."""
        makers = (
            maker
            for name, its in execution.makers.items()
            if not (self._log.is_outside(name) or name.startswith(STREAM_OF))
            for maker in its
        )
        return next(filter(None, map(self._behind.get, makers)), None)


def _tables_read(statement: Statement, inputs: Iterable[Statement] = ()) -> set[str] | None:
    """None if it is no query, and empty if its code does not tell.

    Its SQL may be written in it, in a function that it calls, or in a variable.
    """
    inputs = list(inputs)
    acts = [statement.acts, *(f.acts for each in inputs for f in each.functions)]
    called = {call.name for each in acts for call in each.calls}
    gives_rows = any(map(GIVES_ROWS.fullmatch, called))
    is_write = tables_written(statement.text) or tables_made(statement.text)
    if is_write or not (gives_rows or called & RUNS_SQL):
        return None
    acts += [each.acts for each in inputs if not each.acts.calls]
    texts = [text for each in acts for text in each.texts]
    queries = [text for text in texts if STARTS_TABLES.search(text)]
    if not (queries or gives_rows):
        return None
    if not queries or any(map(ENDS_BEFORE_TABLE.search, queries)):
        return set()
    return {name.lower() for text in queries for name in tables_in(text)}


def _overlap(read: set[str], write: WroteDatabase) -> str:
    """What was read, if the write may have changed it. Only other, plain tables are safe."""
    written = tables_written(write.code)
    before = (
        "before the agent wrote" if write.is_sure else "before a failed script may have written"
    )
    if read & written:
        return f"the table `{min(read & written)}` {before} to it."
    if WRITES_COMPUTED_TABLE.search(write.code):
        return f"the database {before} to it."
    if written and (not read or write.views is None or read & write.views):
        return f"the database {before} to its table `{min(written)}`."
    return ""
