"""Who sent the current request, and the outputs that go back to them."""

import sys
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from typing import Any

from jupyter_agent.core.turn import new_id
from jupyter_agent.history.recorder import cell_of
from jupyter_agent.kernel.run.capture import OWN_DISPLAY
from jupyter_agent.ui.markup import visible, without_controls

Bundle = Mapping[str, Any]


class FrontEnd:
    def __init__(self, shell: Any, redact: Callable[[str], str]) -> None:
        self.shell, self._redact = shell, redact
        # Flushing takes a millisecond, which our own outputs skip. The view also draws from a
        # timer's thread, and a script's display must meanwhile still follow its last print.
        self._showing = ContextVar("showing", default=False)
        if flush := getattr(shell.display_pub, "_flush_streams", None):
            shell.display_pub._flush_streams = lambda: self._showing.get() or flush()

    @property
    def rich(self) -> bool:
        """A kernel, whose outputs can be HTML and can be updated; not terminal IPython."""
        return hasattr(self.shell, "kernel")

    @property
    def _request(self) -> Mapping[str, Any]:
        return self.shell.kernel.get_parent("shell") if self.rich else {}

    @property
    def cell_id(self) -> str | None:
        return cell_of(self._request)

    @property
    def attended(self) -> bool:
        if not self.rich:
            return sys.stdin is not None and sys.stdin.isatty()
        return bool(self._request.get("content", {}).get("allow_stdin"))

    @property
    def is_lab(self) -> bool:
        """JupyterLab or Notebook 7. Colab sends cell ids too, and VS Code sends addresses."""
        metadata = self._request.get("metadata", {})
        if metadata.keys() & {"deletedCells", "jupyter_agent"}:
            return True
        return "colab" not in metadata and self.cell_id is not None and ":" not in self.cell_id

    def show(self, bundle: Bundle, slot: str | None = None, flushed: bool = False) -> str:
        """Add an output, or replace the one in `slot`. Returns its slot.

        A new output follows what was printed before it, unless that is `flushed` already.
        """
        data = {k: self._redact(v) if isinstance(v, str) else v for k, v in bundle.items()}
        name = slot or OWN_DISPLAY + new_id()
        if self.rich:
            data["text/plain"] = without_controls(data.get("text/plain", ""))
            publisher, transient = self.shell.display_pub, {"display_id": name}
            if not (slot or flushed):
                self.flush()
            token = self._showing.set(True)
            try:
                publisher.publish(data, {}, transient=transient, update=slot is not None)
            finally:
                self._showing.reset(token)
        elif text := data.get("text/plain"):
            print(visible(text), flush=True)
        return name

    def flush(self) -> None:
        sys.stdout.flush()
        if getattr(sys.stderr, "_flush_pending", True):
            sys.stderr.flush()

    def read_line(self, prompt: str, secret: bool = False) -> str:
        """Not through `input`, which is switched off while a script runs."""
        if self.rich:
            kernel = self.shell.kernel
            return str(kernel.getpass(prompt) if secret else kernel.raw_input(prompt))
        if secret:
            import getpass

            return getpass.getpass(prompt)
        print(prompt, end="", flush=True)
        if not (line := sys.stdin.readline()):
            raise KeyboardInterrupt
        return line.rstrip("\n")
