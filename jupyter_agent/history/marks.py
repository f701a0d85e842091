"""The marks on out-of-date cells and answers, worked out while the kernel is idle."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence

from jupyter_agent.core.notebook import Cell
from jupyter_agent.history.status import Status
from jupyter_agent.history.steps import StepLog


class _Overtaken(Exception):
    """A cell has begun to run, or a newer request has come. The page will ask again."""


class Marks:
    def __init__(self, status: Status, steps: StepLog) -> None:
        self._status, self._steps = status, steps
        self._requests = 0
        self.stale_answers: Mapping[str, str] = {}  # the marks last sent to the page

    def work_out(self, cells: Sequence[Cell], send: Callable[[Mapping[str, object]], None]) -> None:
        """Runs in a thread that stops as soon as a cell starts, so that no cell waits."""
        self._requests += 1
        arguments = (cells, send, self._requests)
        threading.Thread(target=self._work, args=arguments, daemon=True).start()

    def _work(
        self, cells: Sequence[Cell], send: Callable[[Mapping[str, object]], None], request: int
    ) -> None:
        def give_way(_: object) -> None:
            time.sleep(0)  # lets the kernel's own threads have the interpreter
            if self._steps.recorder.busy or request != self._requests:
                raise _Overtaken

        with self._steps.reading:
            try:
                give_way(None)
                check = self._status.check(cells, give_way)[0]
                give_way(None)
            except (_Overtaken, RuntimeError):  # RuntimeError: the history changed meanwhile
                return
            self.stale_answers = self._status.stale_by(check)
            marks = {"cells": check.stale_cells, "turns": self.stale_answers}
            has_marks = any(marks.values())
            rerun = check.cells_to_mend() if has_marks or check.differing else []
            send(marks | {"rerun": rerun, "lasting": check.lasting_acts({*rerun})})
