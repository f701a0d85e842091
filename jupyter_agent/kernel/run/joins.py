"""Seeing a script's joins as they happen.

Reading the code would not do: keys are often cleaned first, or made in the middle of a chain.
"""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import wraps
from types import FrameType
from typing import TYPE_CHECKING, Any

from jupyter_agent.kernel.objects.adapters import BY_PACKAGE
from jupyter_agent.kernel.run.patches import replaced
from jupyter_agent.kernel.run.tables import WATCHED, import_ahead

if TYPE_CHECKING:
    from jupyter_agent.kernel.describe.changes.joins import JoinReport
    from jupyter_agent.kernel.objects.adapters.contract import Join

JOINING = ("join", "merge", "merge_asof", "merge_ordered")
BY_GROUP = "_groupby_and_merge"  # one join for each group, whose counts would pass for the whole
PASSING = ("wrapper", "pipe")  # a library's functions that only hand a call on
MOST_JOINS = 20  # of one script, which may join in a loop


class Observed:
    """What was seen of one script while it ran."""

    def __init__(self) -> None:
        self.joins: list[JoinReport] = []
        self.seconds = 0.0  # not counting any that it spent waiting
        self.spent = 0.0  # processor seconds of that, on measuring its joins

    @property
    def seconds_left(self) -> float:
        """For its receipts, if all the measuring is to take no longer than the script itself."""
        return self.seconds - 2 * self.spent

    @contextmanager
    def watching(self, python: str, namespace: dict[str, Any]) -> Iterator[None]:
        import_ahead(python)
        with ExitStack() as patches:
            for library, adapter in WATCHED.items():
                for (module, owner, method), read in adapter.JOINS.items():
                    cls = getattr(sys.modules.get(module), owner, None)
                    if join := getattr(cls, method, None):
                        watched = self._watched(join, read, library, namespace)
                        patches.enter_context(replaced(cls, method, watched))
            began, busy = time.perf_counter(), time.process_time()
            try:
                yield
            finally:
                self.seconds = min(time.perf_counter() - began, time.process_time() - busy)

    def _watched(
        self,
        join: Callable[..., Any],
        read: Callable[..., "Join | None"],
        library: str,
        namespace: dict[str, Any],
    ) -> Callable[..., Any]:
        @wraps(join)
        def watched(*arguments: Any, **options: Any) -> Any:
            began = time.perf_counter()
            result = join(*arguments, **options)
            seconds, ended = time.perf_counter() - began, time.process_time()
            if len(self.joins) < MOST_JOINS and _caller(sys._getframe(1), library) is namespace:
                with suppress(Exception):  # watching must never fail a join that worked
                    if found := read(*arguments, **options):
                        self._report(library, found, result, seconds)
                self.spent += time.process_time() - ended
            return result

        return watched

    def _report(self, library: str, join: "Join", result: Any, seconds: float) -> None:
        from jupyter_agent.kernel.describe.changes.joins import report_join

        adapter, watched = BY_PACKAGE[library].adapter(), WATCHED[library]
        self.joins.append(report_join(adapter, watched, join, result, seconds))


def _caller(frame: FrameType | None, library: str) -> dict[str, Any] | None:
    """The globals of the code that asked for a join. `explode` and seaborn make their own."""
    called = "join"
    while frame and str(frame.f_globals.get("__name__")).partition(".")[0] == library:
        if frame.f_code.co_name == BY_GROUP:
            return None
        called = called if frame.f_code.co_name in PASSING else frame.f_code.co_name
        frame = frame.f_back
    return frame.f_globals if frame and called in JOINING else None
