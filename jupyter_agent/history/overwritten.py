"""The queries whose results are out of date because the agent has since written to their table."""

from collections.abc import Iterable

from jupyter_agent.history.log import Log
from jupyter_agent.history.outside import DATABASE
from jupyter_agent.history.state import Execution, ancestry
from jupyter_agent.kernel.analysis.queries import RUNS_SQL, STARTS_TABLES, tables_in, tables_written


class Overwritten:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._queries: dict[Execution, tuple[str, str]] = {}  # the table, and the turn that wrote
        for each in log.executions if log.database_writes else ():
            if each.outside == DATABASE and (read := _tables_read(each)):
                for order, write in log.database_writes:
                    is_later = order > each.order and write.turn != each.turn
                    tables = read & tables_written(write.code) if is_later else ()
                    if tables and not write.connections.isdisjoint(each.makers):
                        self._queries[each] = min(tables), write.turn

    def first_of(self, executions: Iterable[Execution | None]) -> tuple[str, str] | None:
        return next((self._queries[each] for each in executions if each in self._queries), None)

    def table_behind(self, turn: str) -> str:
        """One that the turn read, or that its inputs came from, and that another then wrote to."""
        used = ancestry(self._log.with_answer(turn)) if self._queries else ()
        found = (self._queries[each] for each in used if each in self._queries)
        return min((table for table, writer in found if writer != turn), default="")


def _tables_read(execution: Execution) -> set[str]:
    """Its SQL may be written in it, or in the statement that made one of its inputs."""
    statement = execution.statement
    if tables_written(statement.text) or not any(
        call.name in RUNS_SQL or call.name.startswith("read_") for call in statement.acts.calls
    ):
        return set()
    holders = (each for each in execution.inputs if not each.statement.acts.calls)
    texts = (text for each in (execution, *holders) for text in each.statement.acts.texts)
    return {
        name.lower() for text in filter(STARTS_TABLES.search, texts) for name in tables_in(text)
    }
