"""A restart ends Discuss and Plan mode. Nobody should go on believing that they are on."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from jupyter_agent.core.events import Emit, Notice
from jupyter_agent.core.hooks import Hook
from jupyter_agent.core.turn import Turn
from jupyter_agent.settings import JupyterAgent

READ_ONLY = ("discuss", "plan")


class LostMode(Hook):
    def __init__(
        self,
        shell: Any,
        settings: JupyterAgent,
        folder: Path,
        earlier: Callable[[Turn], Sequence[Turn]],
        emit: Emit,
    ) -> None:
        self._settings, self._earlier, self._emit = settings, earlier, emit
        self._started, self._settled = time.time(), False
        # A restarted kernel keeps its connection file, so the name finds the mode that it had.
        app = getattr(getattr(shell, "kernel", None), "parent", None)
        connection = getattr(app, "connection_file", "")
        self._note = folder / "modes" / Path(connection).stem if connection else None
        settings.observe(self._on_set, "mode")

    def before_round(self, turn: Turn) -> None:
        # `turn.mode` may be for this turn alone, as after `--mode`, and no restart ends that.
        turn.kernel_mode = self._settings.mode if self._settings.mode in READ_ONLY else ""
        if self._settled or turn.mode != "normal":
            return
        if (lost := self._noted() or self._of_last_turn(turn)) in READ_ONLY:
            text = (
                f"{lost.title()} mode ended when the kernel restarted. This prompt runs in Normal "
                f"mode, where the agent can change things. `%agent /mode {lost}` goes back."
            )
            self._emit(Notice(text, warning=True))
        self._on_set(None)

    def _noted(self) -> str:
        with suppress(OSError):
            return self._note.read_text("utf-8") if self._note else ""
        return ""

    def _of_last_turn(self, turn: Turn) -> str:
        last = max(self._earlier(turn), key=lambda each: each.time, default=None)
        return last.kernel_mode if last and last.time <= self._started else ""

    def _on_set(self, _change: object) -> None:
        self._settled = True
        with suppress(OSError):  # the last turn still tells
            if self._note and self._settings.mode in READ_ONLY:
                self._note.parent.mkdir(parents=True, exist_ok=True)
                self._note.write_text(self._settings.mode, "utf-8")
            elif self._note:
                self._note.unlink(missing_ok=True)
