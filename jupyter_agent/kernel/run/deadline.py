"""Ending a script at its time-out or at Stop, whatever it does with the interrupt.

Stop ends the turn even if the script catches the interrupt or turns it into another error. A
SIGINT handler that the script sets is ignored.
"""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType
from typing import Any, NoReturn

from jupyter_agent.kernel.run.patches import replaced

INSIST_AFTER = 0.7  # seconds that a script gets for cleaning up
# Every `signal.signal` ends here, however it was imported. Calling it directly is quicker too.
SIGNALS = sys.modules["_signal"]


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
            stack.callback(setattr, self, "_script", "")
            stack.callback(self._drop_trace, sys.gettrace())
            self._hear_stop(stack)
            self._start_clock(stack)
            yield
        if ending := self._ending:  # it was swallowed, and the script ran on to its end
            raise ending

    def behind(self, error: BaseException) -> BaseException:
        """What really ended a script: `%%bash`, for one, makes an error of its own out of Stop."""
        ending, self._ending = self._ending, None
        if ending is None or isinstance(error, KeyboardInterrupt):
            return error
        return ending.with_traceback(error.__traceback__)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """While a card waits."""
        if self._script and self._ending:  # a script that swallowed Stop gets no more cards
            self._end(self._ending, sys._getframe())
        left = signal.setitimer(signal.ITIMER_REAL, 0) if self._armed else None
        try:
            yield
        except KeyboardInterrupt as stop:  # the card's Stop button sends no signal
            if self._script and not self._ending:
                self._stop(stop, sys._getframe())
            raise
        finally:
            if left and not self._ending:
                signal.setitimer(signal.ITIMER_REAL, *left)

    def _stop(self, stop: KeyboardInterrupt, frame: FrameType | None) -> NoReturn:
        if self._armed:
            signal.setitimer(signal.ITIMER_REAL, INSIST_AFTER, INSIST_AFTER)
        self._end(stop, frame)

    def _hear_stop(self, stack: ExitStack) -> None:
        def stop(_number: int, frame: FrameType | None) -> NoReturn:
            self._stop(KeyboardInterrupt(), frame)

        def set_handler(number: int, handler: object) -> object:
            """A script, or a library that it calls, cannot take Stop for itself or ignore it."""
            ours = str(getattr(handler, "__module__", "")).startswith("jupyter_agent.")
            taken = number == signal.SIGINT and not ours and os.getpid() == kernel
            return set_any(number, stop if taken else handler)

        set_any, kernel = SIGNALS.signal, os.getpid()
        stack.callback(set_any, signal.SIGINT, set_any(signal.SIGINT, stop))
        stack.enter_context(replaced(SIGNALS, "signal", set_handler))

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
            stack.callback(SIGNALS.signal, signal.SIGALRM, SIGNALS.signal(signal.SIGALRM, expire))
            stack.callback(setattr, self, "_armed", False)
            stack.callback(signal.setitimer, signal.ITIMER_REAL, 0)
            signal.setitimer(signal.ITIMER_REAL, min(self._limit, 1e8), INSIST_AFTER)
            self._armed = True

    def _end(self, ending: BaseException, frame: FrameType | None) -> NoReturn:
        def trace(frame: FrameType, event: str, _: object) -> None:
            if event != "exception":  # the script is going on, so something has swallowed it
                raise ending
            if first:  # the script's own handlers may clean up, until the clock insists
                frame.f_trace = None

        first = self._ending is None
        while frame:
            if frame.f_code.co_filename == self._script:
                sys.settrace(_trace_nothing)
                frame.f_trace = trace
            frame = frame.f_back
        self._ending = ending
        raise ending

    def _drop_trace(self, before: Any) -> None:
        if self._ending:
            sys.settrace(before)


def _trace_nothing(*_: object) -> None:
    """Frames' own trace functions are called only while a global one is set."""
