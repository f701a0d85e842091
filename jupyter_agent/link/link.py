"""The kernel's end of the link to the JupyterLab extension: history, state and live cells."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, Literal

from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.events import (
    Event,
    FileChanged,
    RoundBegan,
    StepBegan,
    TurnBegan,
    TurnEnded,
)
from jupyter_agent.core.notebook import Cell, CellKind, Output
from jupyter_agent.core.options import Options
from jupyter_agent.core.turn import new_id
from jupyter_agent.link.channel import CHANNEL, Channel, Message
from jupyter_agent.memory.store import History

if TYPE_CHECKING:
    from jupyter_agent.tools.knowledge.reminders import Action, Reminder

OnReminder = Callable[[str, "Action"], None]


class Link:
    """Without the extension it sends nothing, and reads the saved file or `In`."""

    def __init__(
        self,
        shell: Any,
        history: History,
        settings: Callable[[], Options],
        saved_cells: Callable[[], Sequence[Cell] | None],
        waiting_card: Callable[[], Message],
    ) -> None:
        self._shell, self._history, self._settings = shell, history, settings
        self._saved_cells, self._waiting_card = saved_cells, waiting_card
        # Handles the page's requests that are not about the history.
        self.answer: Callable[[Message], object] = lambda _message: None
        self._channel = Channel(shell, self._receive)
        self._request: Message = {}  # the execute request last seen
        self._marker: Message = {}
        self._greeted: set[str] = set()
        self._running: TurnBegan | None = None
        self._sent: dict[str, int] = {}  # revisions that are on their way
        self._models: list[str] = []
        self._reminders: list[Reminder] = []
        self._on_reminder: OnReminder | None = None

    @property
    def live(self) -> bool:
        self.connect()
        return bool(self._channel.page)

    @property
    def marker(self) -> Message:
        """What the extension added to the request that is being served."""
        self.connect()
        return self._marker

    @property
    def asked_again(self) -> bool:
        return bool(self.marker.get("fresh"))

    def connect(self) -> None:
        """Follow the page that sent this request, and fetch its history the first time."""
        request = getattr(self._shell, "parent_header", None) or {}
        header = request.get("header", {})
        if header.get("msg_type") != "execute_request" or header == self._request.get("header"):
            return
        self._request, channel = request, self._channel
        marker = request.get("metadata", {}).get(CHANNEL)
        self._marker = marker = marker if isinstance(marker, dict) and "page" in marker else {}
        if not marker:
            channel.page = ""
            return
        if channel.notebook != marker["notebook"]:
            if channel.notebook:  # two notebooks share this kernel, but not a conversation
                self._history.reset()
            channel.notebook, self._greeted, self._sent = marker["notebook"], set(), {}
        channel.choose(marker["page"])
        if channel.page and channel.page not in self._greeted:
            with suppress(ToolError):  # the link is then not live, and the saved file stands in
                channel.request("hello")

    def push(self) -> None:
        """Send the turns that no page has acknowledged, and the state that the sidebar shows."""
        if not self._channel.notebook:
            return
        if pending := self._history.pending():
            # A busy kernel hears no acknowledgement; a page that missed them says hello again.
            turns = [t for t in pending["turns"] if self._sent.get(t["id"]) != t["revision"]]
            self._sent |= {turn["id"]: turn["revision"] for turn in turns}
            self._channel.send("turns", history=pending | {"turns": turns})
        self._send_state()

    def on_event(self, event: Event) -> None:
        if not self._channel.notebook:
            return
        if isinstance(event, FileChanged):
            self._channel.send("file", name=event.path.name)
        elif isinstance(event, TurnBegan):
            self._running, self._sent = event, {}
            self._send_state()
        elif isinstance(event, TurnEnded):
            self._running = None
            self.push()
        elif isinstance(event, RoundBegan | StepBegan):
            self._send_state()

    def summon(self, command: str, title: str, any_page: bool) -> None:
        """From any thread: have the page submit a command, as its sidebar would."""
        page = None if any_page else self._channel.page or None
        self._channel.send("summon", page=page, command=command, title=title)

    def remind(self, reminders: Sequence["Reminder"], on_action: OnReminder) -> None:
        """Have the page show each of these, and no others, when it falls due."""
        self._reminders, self._on_reminder = list(reminders), on_action
        self._send_reminders()

    def send_marks(self, serial: int, marks: Message) -> None:
        """In answer to the page's request of this number."""
        self._channel.send("marks", serial=serial, **marks)

    def cells(self) -> Sequence[Cell]:
        if self.live:
            with suppress(ToolError):
                return [Cell(**cell) for cell in self._channel.request("cells")]
        if (saved := self._saved_cells()) is not None:
            return saved
        inputs = getattr(self._shell.history_manager, "input_hist_raw", ())
        return [Cell(f"in-{n}", "code", source) for n, source in enumerate(inputs) if source]

    def charted_cells(self) -> list[Message]:
        """The id and outputs of each cell that shows a chart, one a message for their size."""
        cells = self._channel.request("charted")
        return [{"id": cell, "outputs": self.charts(cell)} for cell in cells]

    def charts(self, cell_id: str) -> Sequence[Output]:
        return list(self._channel.request("charts", cell=cell_id))

    def insert(
        self, source: str, kind: CellKind, after: str | None, outputs: Sequence[Output] = ()
    ) -> str:
        """`after` is None for the notebook's end, and empty for its top."""
        cell = new_id()
        self._ask("insert", cell=cell, source=source, kind=kind, after=after, outputs=list(outputs))
        return cell

    def edit(self, cell_id: str, source: str, expected: str) -> None:
        self._ask("edit", cell=cell_id, source=source, expected=expected)

    def delete(self, cell_id: str, expected: str) -> None:
        self._ask("delete", cell=cell_id, expected=expected)

    def set_outputs(self, cell_id: str, outputs: Sequence[Output]) -> None:
        self._ask("outputs", cell=cell_id, outputs=list(outputs))

    def remark(self, cell_id: str, output: Output) -> None:
        """Put an output above those that the cell has, if it has any."""
        self._ask("remark", cell=cell_id, output=output)

    def restore(self, cell_id: str, part: Literal["cell", "outputs"]) -> None:
        self._ask("restore", cell=cell_id, part=part)

    def _ask(self, action: str, /, **fields: object) -> None:
        self.connect()
        self._channel.request(action, **fields)

    def _receive(self, message: Message) -> object:
        history = self._history
        match message["type"]:
            case "turns":
                history.merge(message["history"])
            case "forget":
                history.forget(message["ids"])
            case "ack":
                history.acknowledge(message["revisions"], share=message.get("share"))
            case "hello":
                history.acknowledge(message["revisions"], share=message.get("share"), complete=True)
                self._greeted.add(message["page"])
                self._sent = {}
                self.push()
                self._send_reminders()
            case "reminder" if self._on_reminder:
                self._on_reminder(message["reminder"], message["action"])
            case _:
                return self.answer(message)
        return None

    def _send_reminders(self) -> None:
        self._channel.send("reminders", reminders=[one._asdict() for one in self._reminders])

    def _send_state(self) -> None:
        options = self._settings()
        # Only what this user chose in this kernel: a notebook's history never suggests a model.
        self._models = [name for name in dict.fromkeys([options.model, *self._models]) if name]
        state = {
            "model": options.model,
            "models": self._models,
            "completion_model": options.completer,
            "mode": options.mode,
            "agent_mode": options.agent_mode,
            "running": self._describe_turn(),
            **self._waiting_card(),
            "page": self._marker.get("page"),
        }
        self._channel.send("state", state=state)

    def _describe_turn(self) -> dict[str, Any] | None:
        if not self._running:
            return None
        turn = self._running.turn
        return {
            "id": turn.id,
            "origin": turn.origin,
            "prompt": turn.prompt,
            "time": turn.time,
            "usage": asdict(turn.usage),
            "replay": self._running.replay,
            "request": self._request["header"]["msg_id"],
        }
