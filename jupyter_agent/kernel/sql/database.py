"""What `run_sql` needs of a database, whatever its library."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any, TypeVar

from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.loading import frozen
from jupyter_agent.kernel.sql.statement import Statement
from jupyter_agent.kernel.sql.writes import Write

Outcome = TypeVar("Outcome")
CANCEL_SECONDS = 5.0  # how long a database gets to end a cancelled query
STILL_RUNNING = "The database did not confirm the cancellation, so it may still be running."


@frozen
class Rows:
    columns: tuple[str, ...] = ()
    rows: Sequence[Sequence[Any]] = ()
    touched: int | None = None  # by a write, as the database reports it
    frame: Any = None  # the same rows as the engine's own pandas frame, if it makes one
    projection: str = ""  # what had to be selected from the rows, for that frame to be right


class CountDiffers(ToolError):
    def __init__(self, expected: int, found: int | None) -> None:
        super().__init__(
            f"The statement was allowed for {expected:,} rows, but the database counted "
            f"{found or 0:,}, so it was rolled back. Send it again for a new count."
        )


class Database(ABC):
    dialect = ""
    may_bill = False
    has_transactions = True
    remark = ""  # what the reader of a result must know about how it was read
    _cancelled = False

    def in_memory(self) -> bool:
        """Whether all of its tables end with the kernel."""
        return False

    def in_transaction(self) -> bool:
        """Whether a write would become part of a transaction that the user has open."""
        return False

    def write_refusal(self, statement: Statement) -> str:
        """Why this write cannot run without putting the user's own work at risk."""
        return ""

    def discard_result(self) -> None:
        """End a result that the user has half read, as any statement of their own would."""
        return

    def reports_count(self, write: Write) -> bool:
        return write.reports_count

    def consequences(self, write: Write) -> list[str] | None:
        """The triggers and cascades that a write sets off. None if there is no telling."""
        return None

    def read_only(self) -> AbstractContextManager[None]:
        """The database itself forbids writes meanwhile, if it can."""
        return nullcontext()

    @abstractmethod
    def read(self, statement: Statement, limit: int, as_frame: bool = False) -> Rows:
        """At most `limit` rows, with the database itself forbidding writes where it can."""

    @abstractmethod
    def execute(self, sql: str, limit: int) -> Rows: ...

    @abstractmethod
    def transaction(self, atomic: bool) -> AbstractContextManager[None]:
        """Keeps what was done inside it, unless that raises."""

    @abstractmethod
    def cancel(self) -> None:
        """Called from another thread than the query's."""

    def write(self, statement: Statement, atomic: bool, check: "Check | None", limit: int) -> Rows:
        with self.transaction(atomic):
            if check and check.recount:
                check.confirm(self.execute(check.recount, 1).rows[0][0])
            result = self.execute(statement.text, limit)
            if check and not check.recount:
                check.confirm(result.touched)
            if self._cancelled and atomic and self.has_transactions:
                raise ToolError("It was cancelled.")
        return result

    def within(self, seconds: float, work: Callable[[], Outcome]) -> Outcome:
        """Do the work on a thread, since a driver's C code hears neither Stop nor a clock.

        Work that ends well in spite of a cancellation still counts: a write may have committed.
        """
        results: list[Outcome] = []
        errors: list[BaseException] = []
        ended = threading.Event()

        def attempt() -> None:
            try:
                results.append(work())
            except BaseException as error:
                errors.append(error)
            ended.set()

        self._cancelled, stopped = False, False
        try:  # the query may be running before `start` returns
            threading.Thread(target=attempt, name="jupyter-agent-sql", daemon=True).start()
            ended.wait(min(seconds, threading.TIMEOUT_MAX))
        except KeyboardInterrupt:
            stopped = True
        if ended.is_set() and not stopped:
            if errors:
                raise errors[0]
            return results[0]
        self._cancelled, patience = True, time.monotonic() + CANCEL_SECONDS
        while not ended.is_set() and time.monotonic() < patience:
            with suppress(Exception, KeyboardInterrupt):  # again, in case it had not yet begun
                self.cancel()
                ended.wait(0.25)
        if results and not stopped:
            return results[0]
        raise Cancelled(stopped, seconds, ended.is_set(), finished=bool(results))


@frozen
class Check:
    """The count that a write was allowed for."""

    rows: int
    recount: str = ""  # where the database reports none: a query to run just before the write

    def confirm(self, found: int | None) -> None:
        if found != self.rows:
            raise CountDiffers(self.rows, found)


class Cancelled(Exception):
    def __init__(self, stopped: bool, seconds: float, ended: bool, finished: bool = False) -> None:
        cause = f"It ran past its limit of {seconds:g} s (script_timeout), and was cancelled."
        cause = "The user stopped it." if stopped else cause
        state = " It had already finished." if finished else "" if ended else f" {STILL_RUNNING}"
        super().__init__(cause + state)
        self.stopped, self.left_nothing = stopped, ended and not finished


def fetched(cursor: Any, limit: int) -> Rows:
    """What a DB-API cursor has just executed."""
    columns = tuple(str(column[0]) for column in cursor.description or ())
    rows = [tuple(row) for row in cursor.fetchmany(limit)] if columns else []
    return Rows(columns, rows, cursor.rowcount if cursor.rowcount >= 0 else None)


@contextmanager
def bracketed(
    run: Callable[[str], object], begin: str, keep: Sequence[str], undo: Sequence[str]
) -> Iterator[None]:
    run(begin)
    try:
        yield
        for sql in keep:
            run(sql)
    except BaseException:
        with suppress(Exception):  # the error may have ended the transaction, or the connection
            for sql in undo:
                run(sql)
        raise


def savepoint(run: Callable[[str], object], keep: bool) -> AbstractContextManager[None]:
    """Inside the user's transaction, which goes on as it was if this fails."""
    undo = ["ROLLBACK TO SAVEPOINT jupyter_agent", "RELEASE SAVEPOINT jupyter_agent"]
    return bracketed(run, "SAVEPOINT jupyter_agent", undo[1:] if keep else undo, undo)
