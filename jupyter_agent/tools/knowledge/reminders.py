"""Reminders: one file each, so that all of a user's kernels can share them with no lock."""

import json
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Literal, NamedTuple, Protocol, runtime_checkable

from jupyter_agent.context import ToolContext
from jupyter_agent.core.effects import Assessment
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.events import Notice
from jupyter_agent.core.hooks import Hook
from jupyter_agent.core.tools import tool
from jupyter_agent.core.turn import Result, Turn, new_id
from jupyter_agent.core.undo import Undone
from jupyter_agent.files.own_files import save
from jupyter_agent.files.paths import WRITES

Action = Literal["snooze", "dismiss"]

SNOOZE = 600  # seconds
LONGEST_TEXT = 500
MOST_REMINDERS = 100


class Reminder(NamedTuple):
    id: str
    text: str
    due: float  # seconds since 1970

    @property
    def when(self) -> str:
        return f"{datetime.fromtimestamp(self.due).astimezone():%a %Y-%m-%d %H:%M %Z}"


@runtime_checkable
class Notifier(Protocol):
    """A notebook whose page can show notifications."""

    def remind(
        self, reminders: Sequence[Reminder], on_action: Callable[[str, Action], None]
    ) -> None: ...


class Reminders(Hook):
    def __init__(self, ctx: ToolContext) -> None:
        self._ctx, self._folder = ctx, ctx.data_folder / "reminders"
        self._set_here: set[str] = set()
        self._published: list[Reminder] | None = None
        self.publish()

    def pending(self) -> list[Reminder]:
        found = []
        for file in self._folder.glob("*.json"):
            # Another kernel may just have dismissed it, and a damaged one must not hide the rest.
            with suppress(OSError, ValueError, KeyError, TypeError, OverflowError):
                stored = json.loads(file.read_bytes())
                reminder = Reminder(file.stem, str(stored["text"]), float(stored["due"]))
                found += [reminder] if reminder.when else []
        return sorted(found, key=lambda reminder: (reminder.due, reminder.id))

    def add(self, text: str, when: str) -> Reminder:
        from jupyter_agent.tools.knowledge.times import due_time

        text = " ".join(self._ctx.secrets.scrub(text).split())
        if not 0 < len(text) <= LONGEST_TEXT:
            raise ToolError(f"Say what the reminder is for, in at most {LONGEST_TEXT} characters.")
        if len(self.pending()) >= MOST_REMINDERS:
            raise ToolError(f"{MOST_REMINDERS} reminders are waiting. Dismiss some with /remind.")
        reminder = Reminder(new_id(), text, due_time(when, datetime.now()).timestamp())
        self._save(reminder)
        self._set_here.add(reminder.id)
        self.publish()
        return reminder

    def act(self, key: str, action: Action) -> None:
        for reminder in (one for one in self.pending() if one.id == key):
            if action == "snooze":
                self._save(reminder._replace(due=max(reminder.due, time.time()) + SNOOZE))
            else:
                (self._folder / f"{reminder.id}.json").unlink(missing_ok=True)
        self.publish()

    def publish(self) -> list[Reminder]:
        pending = self.pending()
        if pending != self._published and isinstance(self._ctx.notebook, Notifier):
            self._ctx.notebook.remind(pending, self.act)
        self._published = pending
        return pending

    def before_turn(self, turn: Turn) -> None:
        overdue = [reminder for reminder in self.publish() if reminder.due <= time.time()]
        if not overdue or self._ctx.notebook.live:
            return
        for reminder in overdue:
            # A scheduled run must not use up what its owner is waiting to see.
            if self._ctx.person.present or reminder.id in self._set_here:
                self._ctx.emit(Notice(f"Reminder ({reminder.when}): {reminder.text}", warning=True))
                self.act(reminder.id, "dismiss")

    def _save(self, reminder: Reminder) -> None:
        stored = {"text": reminder.text, "due": reminder.due}
        save(self._folder / f"{reminder.id}.json", json.dumps(stored).encode())


class ReminderSet:
    """For `/undo`."""

    def __init__(self, reminders: Reminders, key: str) -> None:
        self._reminders, self._key = reminders, key

    def touched(self) -> tuple[str, ...]:
        return ()

    def undo(self) -> Undone:
        self._reminders.act(self._key, "dismiss")
        return Undone(restored=("reminders",))


@tool(
    mutates=True,
    headline="Setting a reminder: {text}",
    effects=lambda ctx, text, when: Assessment(WRITES),
    keeps_schema=True,
)
def remind(ctx: ToolContext, text: str, when: str) -> Result:
    """Remind the user later. when: "in 20 min", "15:30", "tomorrow 9am" or ISO."""
    reminders = ctx.state(Reminders)
    reminder = reminders.add(text, when)
    ctx.record(ReminderSet(reminders, reminder.id))
    later = "" if ctx.notebook.live else " It shows with the first prompt after that."
    said = f"Set for {reminder.when}.{later}"
    return Result(said, schema_text=said)
