"""Where Stop may land.

An interrupt can be raised at any line, which would leave a record half written or a stream still
patched. So a turn holds it back, and lets it through only around whatever can take long.
"""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class _Holder:
    def __init__(self, handler: Any) -> None:
        self.handler, self.pending = handler, False

    def __call__(self, *_: object) -> None:
        self.pending = True

    def deliver(self) -> None:
        if self.pending:
            self.pending = False
            raise KeyboardInterrupt


def _handler() -> Any:
    on_main = threading.current_thread() is threading.main_thread()
    return signal.getsignal(signal.SIGINT) if on_main else None


@contextmanager
def stop_held() -> Iterator[None]:
    """An interrupt waits for the next `stop_allowed`, or for the end of the outermost hold."""
    handler = _handler()
    if isinstance(handler, _Holder) or not callable(handler):
        yield
        return
    signal.signal(signal.SIGINT, holder := _Holder(handler))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, holder.handler)
    holder.deliver()


@contextmanager
def stop_allowed() -> Iterator[None]:
    if not isinstance(holder := _handler(), _Holder):
        yield
        return
    try:
        signal.signal(signal.SIGINT, holder.handler)
        holder.deliver()
        yield
    finally:
        holder.handler = signal.signal(signal.SIGINT, holder)  # a script may have set its own
