"""Ending a script at its time-out or at Stop, even if it has a bare `except:`."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType
from typing import Any, NoReturn

INSIST_AFTER = 0.7  # seconds that a script gets for cleaning up


class TimedOut(BaseException):
    """Not an Exception, so that the script's usual handlers let it pass."""


class Deadline:
    def __init__(self) -> None:
        self._armed = False
        self._script, self._limit = "", 0.0
        self._ending: BaseException | None = None

    @contextmanager
    def watching(self, script: str, seconds: float | None) -> Iterator[None]:
        """`script` is the file name that the script's frames have."""
        if threading.current_thread() is not threading.main_thread():
            yield
            return
        self._script, self._limit, self._ending = script, seconds or 0, None
        with ExitStack() as stack:
            stack.callback(self._drop_trace, sys.gettrace())
            self._hear_stop(stack)
            self._start_clock(stack)
            yield
        if ending := self._ending:  # it was swallowed, and the script ran on to its end
            raise ending

    @contextmanager
    def paused(self) -> Iterator[None]:
        """While a card waits."""
        left = signal.setitimer(signal.ITIMER_REAL, 0) if self._armed else None
        try:
            yield
        finally:
            if left:
                signal.setitimer(signal.ITIMER_REAL, *left)

    def _hear_stop(self, stack: ExitStack) -> None:
        def stop(_number: int, frame: FrameType | None) -> NoReturn:
            if self._armed:
                signal.setitimer(signal.ITIMER_REAL, INSIST_AFTER, INSIST_AFTER)
            self._end(KeyboardInterrupt(), frame)

        def put_back(before: Any) -> None:
            if signal.getsignal(signal.SIGINT) is stop:  # else the script has set its own
                signal.signal(signal.SIGINT, before)

        stack.callback(put_back, signal.signal(signal.SIGINT, stop))

    def _start_clock(self, stack: ExitStack) -> None:
        def expire(_number: int, frame: FrameType | None) -> NoReturn:
            late = TimedOut(f"the script ran past its limit of {self._limit:g} s (script_timeout)")
            self._end(self._ending or late, frame)

        if sys.platform == "win32":  # no interval timers: interrupt from a thread instead
            import _thread

            if self._limit:
                timer = threading.Timer(self._limit, _thread.interrupt_main, (signal.SIGBREAK,))
                before = signal.signal(signal.SIGBREAK, expire)
                stack.callback(signal.signal, signal.SIGBREAK, before)
                stack.callback(timer.cancel)
                timer.start()
        else:
            stack.callback(signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, expire))
            stack.callback(setattr, self, "_armed", False)
            stack.callback(signal.setitimer, signal.ITIMER_REAL, 0)
            signal.setitimer(signal.ITIMER_REAL, min(self._limit, 1e8), INSIST_AFTER)
            self._armed = True

    def _end(self, ending: BaseException, frame: FrameType | None) -> NoReturn:
        def raise_again(*_: object) -> NoReturn:
            raise ending

        while self._ending and frame:  # swallowed once, so raise from within its handler too
            if frame.f_code.co_filename == self._script:
                sys.settrace(_trace_nothing)
                frame.f_trace = lambda _frame, event, _: raise_again() if event == "line" else None
            frame = frame.f_back
        self._ending = ending
        raise ending

    def _drop_trace(self, before: Any) -> None:
        if self._ending:
            sys.settrace(before)


def _trace_nothing(*_: object) -> None:
    """Frames' own trace functions are called only while a global one is set."""
