"""Cancelling what a stopped script left running on Dask, Spark, DuckDB or SQLite, and no more."""

import os
import signal
import socket
import sqlite3
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from types import FrameType
from typing import Any

from jupyter_agent.core.loading import lazy_regex
from jupyter_agent.kernel.objects.introspection import is_a
from jupyter_agent.kernel.objects.kinds import kind_of
from jupyter_agent.kernel.run.deadline import TimedOut

STOPPING_SIGNALS = frozenset(
    getattr(signal, name) for name in ("SIGINT", "SIGALRM", "SIGBREAK") if hasattr(signal, name)
)
PATIENCE = 0.2  # seconds in which DuckDB may notice a signal by itself
ENGINE_WORDS = lazy_regex("duckdb|sqlite")  # the script may open its own connection
DASK_SECONDS = 2
GATHERS_WAIT = "Client._gather.<locals>.wait"


@contextmanager
def cancelling(namespace: Mapping[str, object], source: str = "") -> Iterator[None]:
    """Wrap a script. An ordinary error cancels nothing: only Stop and the time-out do."""
    futures = {client: set(client.futures) for client in _dask_clients()}
    spark = _SparkJobs()
    try:
        with ExitStack() as stack:
            if threading.current_thread() is threading.main_thread():
                queries = _Queries(namespace)
                if queries.on_sqlite or "duckdb" in sys.modules or ENGINE_WORDS.search(source):
                    stack.enter_context(queries.watched())
                if _spark_handles_stop():
                    # PySpark's own handler would cancel every job.
                    theirs = signal.signal(signal.SIGINT, signal.default_int_handler)
                    stack.callback(signal.signal, signal.SIGINT, theirs)
            yield
    except Exception:
        raise
    except BaseException:
        # A lost cluster must not turn Stop into another error.
        with suppress(Exception):
            spark.cancel()
        for client in _dask_clients():
            with suppress(Exception):
                _cancel_futures(client, futures.get(client, set()))
        raise
    finally:
        with suppress(Exception):
            spark.untag()


def _dask_clients() -> list[Any]:
    client = getattr(sys.modules.get("distributed"), "Client", None)
    return [c for c in list(getattr(client, "_instances", ())) if c.status == "running"]


def _cancel_futures(client: Any, earlier: set[object]) -> None:
    states = dict(client.futures)
    keys = [key for key in states.keys() - earlier if states[key].status == "pending"]
    if keys:
        distributed = sys.modules["distributed"]
        futures = [distributed.Future(key, client) for key in keys]
        client.loop.add_callback(_watch_abandoned_waits)
        distributed.utils.sync(client.loop, client.cancel, futures, callback_timeout=DASK_SECONDS)


def _watch_abandoned_waits() -> None:
    """A stopped `gather` leaves a task waiting on each future. Each ends by raising AllExit, which
    is only Dask's signal to itself, and asyncio prints an exception that nobody has read."""
    import asyncio

    for task in asyncio.all_tasks():
        if getattr(task.get_coro(), "__qualname__", "") == GATHERS_WAIT:
            task.add_done_callback(lambda ended: ended.cancelled() or ended.exception())


def _spark_context() -> Any:
    context = getattr(sys.modules.get("pyspark"), "SparkContext", None)
    return getattr(context, "_active_spark_context", None)


def _spark_handles_stop() -> bool:
    return getattr(signal.getsignal(signal.SIGINT), "__module__", "").startswith("pyspark")


class _SparkJobs:
    """A tag belongs to one thread and, unlike a job group, replaces nothing of the user's."""

    def __init__(self) -> None:
        self._tag, self._context = f"jupyter-agent-{os.urandom(6).hex()}", _spark_context()
        if self._context:
            with suppress(Exception):
                self._context.addJobTag(self._tag)

    def cancel(self) -> None:
        if not (context := _spark_context()):
            return
        # Py4J drops a half-read connection on KeyboardInterrupt only. After a time-out the next
        # call would wait for the job's answer and take it for its own.
        client = context._gateway._gateway_client
        connection = client.get_thread_connection()
        if connection is not None and connection not in client.deque:
            connection.close()
        if context is self._context:
            context.cancelJobsWithTag(self._tag)
        else:  # the script started Spark, so every job is its own
            context.cancelAllJobs()

    def untag(self) -> None:
        if self._context and self._context is _spark_context():
            self._context.removeJobTag(self._tag)


class _Queries:
    """DuckDB misses a signal while the main thread waits for its workers, and when it does notice
    one, it replaces the handler's exception with a RuntimeError. SQLite never notices one.

    Python writes each signal's number to the wake-up socket at once, so a thread can act on it.
    """

    def __init__(self, namespace: Mapping[str, object]) -> None:
        self._namespace = namespace
        self._signal = 0
        self._busy: list[Any] = []
        self._ended = threading.Event()
        on_sqlite = list(filter(None, map(_sqlite_under, list(namespace.values()))))
        self.on_sqlite = "sqlalchemy" in sys.modules or bool(on_sqlite)
        # To interrupt a write would roll back the transaction that the user has open.
        self._spared = list(filter(_in_transaction, on_sqlite))

    @contextmanager
    def watched(self) -> Iterator[None]:
        reader, writer = socket.socketpair()
        writer.setblocking(False)
        thread = threading.Thread(target=self._watch, args=(reader,), daemon=True)
        thread.start()
        earlier = signal.set_wakeup_fd(writer.fileno(), warn_on_full_buffer=False)
        try:
            try:
                yield
            finally:
                signal.set_wakeup_fd(earlier)
                self._ended.set()
                with writer:
                    writer.shutdown(socket.SHUT_WR)  # a forked child may hold it open
                thread.join()
        except Exception as error:
            if self._signal and "interrupt" in str(error).lower():
                _interrupt(self._busy)  # DuckDB 1 can leave its workers running
                if self._signal == signal.SIGINT:
                    raise KeyboardInterrupt from None
                late = TimedOut("the script ran past its limit (script_timeout)")
                raise late.with_traceback(error.__traceback__) from None
            raise

    def _watch(self, reader: socket.socket) -> None:
        with reader:
            while received := reader.recv(1):
                if received[0] in STOPPING_SIGNALS:
                    self._signal, place = received[0], _place(_main_frame())
                    with suppress(Exception):  # the script may be halfway through importing it
                        self._busy = self._in_use()
                    if not self._ended.wait(PATIENCE) and _place(_main_frame()) == place:
                        _interrupt(self._busy)

    def _in_use(self) -> list[Any]:
        """The connections that the script's innermost code names, or failing that all known
        ones, less those that another thread's code names."""
        stacks = sys._current_frames()
        script = _connections_named(stacks.pop(threading.main_thread().ident or 0, None))
        del stacks[threading.get_ident()]
        others = [found for frame in stacks.values() for found in _connections_named(frame)]
        known = script or _connections(list(self._namespace.values()))
        return [connection for connection in known if connection not in others + self._spared]


def _interrupt(connections: list[Any]) -> None:
    for connection in connections:
        with suppress(Exception):  # it may be closed
            connection.interrupt()


def _main_frame() -> FrameType | None:
    return sys._current_frames().get(threading.main_thread().ident or 0)


def _place(frame: FrameType | None) -> tuple[int, int]:
    return id(frame), frame.f_lasti if frame else 0


def _sqlite_under(value: Any) -> sqlite3.Connection | None:
    with suppress(Exception):  # it may be closed
        if issubclass(type(value), sqlite3.Cursor):
            value = value.connection
        elif is_a(value, "sqlalchemy", "Connection"):
            value = value._dbapi_connection.driver_connection
        elif is_a(value, "ibis.backends.sqlite", "Backend"):
            value = value.con
    return value if issubclass(type(value), sqlite3.Connection) else None


def _in_transaction(connection: sqlite3.Connection) -> bool:
    try:
        return connection.in_transaction
    except sqlite3.ProgrammingError:  # it is closed
        return False


def _connections(values: Iterable[Any]) -> list[Any]:
    found = []
    for value in values:
        if (kind := kind_of(value)) == "duckdb":
            found.append(value)
        elif kind == "duckdb relation" and "_con" in vars(type(value)):  # DuckDB 2
            found.append(value._con)
        elif kind == "ibis backend" and value.name == "duckdb":
            found.append(value.con)
        elif kind == "module" and value is sys.modules.get("duckdb"):
            found.append(sys.modules["duckdb"].default_connection())
        elif connection := _sqlite_under(value):
            found.append(connection)
    return found


def _connections_named(frame: FrameType | None) -> list[Any]:
    while frame:
        named = [frame.f_globals.get(name) for name in frame.f_code.co_names]
        if frame.f_locals is not frame.f_globals:
            named += frame.f_locals.values()
        if found := _connections(named):
            return found
        frame = frame.f_back
    return []
