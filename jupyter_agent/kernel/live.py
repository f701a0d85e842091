"""The live kernel: its variables, its last error, and running a script among them."""

import io
import sys
import tokenize
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.loading import frozen
from jupyter_agent.core.secrets import Secrets
from jupyter_agent.core.stop import stop_allowed
from jupyter_agent.core.text import ABOVE_CELL_MAGIC
from jupyter_agent.core.turn import Ending
from jupyter_agent.kernel import is_variable_name
from jupyter_agent.kernel.analysis.salvage import SALVAGE
from jupyter_agent.kernel.describe import Labels
from jupyter_agent.kernel.run.capture import Capture
from jupyter_agent.kernel.run.deadline import Deadline
from jupyter_agent.kernel.run.engines import cancelling
from jupyter_agent.kernel.run.execution import Failure, describe_failure, execute, prepare
from jupyter_agent.kernel.run.patches import flush_figures, patched

if TYPE_CHECKING:
    from jupyter_agent.kernel.snapshots import SnapshotStore


@frozen
class ScriptRun:
    source: str
    capture: Capture
    value: object = None
    failure: Failure | None = None
    ending: BaseException | None = None  # Stop or a guard, which ends the turn too


class Ownership(Protocol):
    """Who made each variable. The record of what ran knows."""

    def scratch(self) -> frozenset[str]:
        """The names that the agent may rebind without asking: its own, until a cell names them."""

    def agent_made(self, name: str) -> bool: ...

    def running_cell(self, cell_id: str, source: str) -> None:
        """The open step is about to run this cell, and what that binds is the user's."""

    def repeated_by(self, cell_id: str, source: str) -> tuple[str, ...]:
        """Warnings of what this cell would do a second time, if it now ran this code."""


class LiveKernel:
    ownership: Ownership

    def __init__(self, shell: Any, secrets: Secrets, undo_memory: Callable[[], int | None]) -> None:
        self.shell, self._secrets, self._undo_memory = shell, secrets, undo_memory
        self.labels, self.deadline = Labels(), Deadline()
        self.last_error: BaseException | None = getattr(sys, "last_value", None)
        self.errors_seen = 0
        self._failed_cell: str | None = None
        shell.events.register("pre_run_cell", self._before_cell)
        shell.events.register("post_run_cell", self._after_cell)

    @property
    def namespace(self) -> dict[str, Any]:
        namespace: dict[str, Any] = self.shell.user_ns
        return namespace

    @cached_property
    def snapshots(self) -> "SnapshotStore":
        from jupyter_agent.kernel.snapshots import SnapshotStore

        return SnapshotStore(
            self.namespace, self._undo_memory, self.is_hidden, self.ownership.scratch
        )

    @property
    def snapshots_if_any(self) -> "SnapshotStore | None":
        return vars(self).get("snapshots")

    def offer_salvage(self) -> None:
        """Under the name by which a script reads it, so that the look-only proof can see it."""
        self.namespace[SALVAGE] = self.shell.user_ns_hidden[SALVAGE] = self.snapshots.salvage

    def is_hidden(self, name: str) -> bool:
        if not is_variable_name(name):
            return True
        hidden = self.shell.user_ns_hidden
        return name in hidden and self.namespace.get(name, hidden[name]) is hidden[name]

    def variables(self) -> dict[str, object]:
        return {n: v for n, v in list(self.namespace.items()) if not self.is_hidden(n)}

    def temporaries(self) -> frozenset[str]:
        """The agent's loop variables and scratch names."""
        return store.temporaries.names() if (store := self.snapshots_if_any) else frozenset()

    def agent_ran_cell(self, cell_id: str) -> None:
        self._succeeded(cell_id)

    def python(self, source: str) -> str:
        """With magics made into calls; unchanged if IPython cannot read it."""
        above = match[0] if (match := ABOVE_CELL_MAGIC.match(source)) else ""
        try:
            return "\n" * above.count("\n") + str(self.shell.transform_cell(source[len(above) :]))
        except Exception:
            return source

    def run(self, source: str, python: str, timeout: float | None, show: bool) -> ScriptRun:
        capture, name, value = Capture(self._secrets.redact, show), "", None
        failure, ending = None, None
        with capture.listening(self.shell.display_pub), patched(self.shell):
            try:
                name, tree = prepare(self.shell, source, python)
                with (
                    stop_allowed(),
                    cancelling(self.namespace, source),
                    self.deadline.watching(name, timeout),
                ):
                    value = execute(self.shell, name, tree)
                    if value is not None and not self._is_silenced(python):
                        self._display(value)
                    flush_figures()
            except BaseException as raised:
                capture.restore_streams()
                error = self.deadline.behind(raised)
                failure = describe_failure(error, name, source)
                ending = error if isinstance(error, KeyboardInterrupt | Ending) else None
                flush_figures()
        capture.finish()
        return ScriptRun(source, capture, value, failure, ending)

    def _is_silenced(self, python: str) -> bool:
        tokens = tokenize.generate_tokens(io.StringIO(python).readline) if ";" in python else ()
        words = [t.string for t in tokens if t.string.strip() and t.type != tokenize.COMMENT]
        return words[-1:] == [";"]

    def _display(self, value: object) -> None:
        first = value[0] if type(value) is list and value else value
        drawn = type(first).__module__.startswith(("matplotlib.", "seaborn.axis"))
        unmanaged = drawn and getattr(getattr(value, "canvas", None), "manager", True) is None
        if drawn and not unmanaged:
            return  # pyplot's figures follow, and `<Axes: >` would only be noise
        data, metadata = self.shell.display_formatter.format(value)
        if data:
            self.shell.display_pub.publish(data, metadata)

    def _before_cell(self, info: Any) -> None:
        self.labels.cell_starts(info.raw_cell, self.namespace)

    def _after_cell(self, result: Any) -> None:
        if result is None or result.info is None:
            return
        self.labels.cell_ended(result.info.raw_cell, self.namespace)
        error = result.error_in_exec or result.error_before_exec
        if error is None:
            self._succeeded(result.info.cell_id)
        elif not isinstance(error, AgentError | KeyboardInterrupt):
            self.last_error, self.errors_seen = error, self.errors_seen + 1
            self._failed_cell = result.info.cell_id
        if snapshots := self.snapshots_if_any:
            snapshots.after_cell()

    def _succeeded(self, cell_id: str | None) -> None:
        if cell_id and cell_id == self._failed_cell:
            self.last_error = None
