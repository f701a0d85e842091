"""What has been learned about each model at each address, kept for a week."""

import contextlib
import hashlib
import time
from dataclasses import dataclass, field
from pathlib import Path

from jupyter_agent.models.address import is_loopback
from jupyter_agent.models.facts import Facts
from jupyter_agent.models.files import read_object, write_private

# Seconds until a provider is asked again: if it answered, and if it did not.
LASTS, LOCAL_LASTS = 7 * 24 * 3600, 300
SOON, LATER = 10, 3600


@dataclass
class Record:
    path: Path | None  # None for this machine's servers, which answer at once and change often
    listed: Facts = field(default_factory=Facts)  # from the price table
    described: Facts = field(default_factory=Facts)  # from the provider
    shown: Facts = field(default_factory=Facts)  # from refusals
    ask_after: float = 0.0  # when the provider is next asked for its description

    @property
    def is_local(self) -> bool:
        return self.path is None

    def save(self) -> None:
        parts = {name: getattr(self, name).known() for name in ("listed", "described", "shown")}
        if self.path:
            with contextlib.suppress(OSError):  # it is only a cache
                write_private(self.path, parts | {"ask_after": self.ask_after})


class Records:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._known: dict[tuple[str, str], Record] = {}

    def of(self, name: str, base: str) -> Record:
        if (name, base) not in self._known:
            self._known[name, base] = self._load(name, base)
        return self._known[name, base]

    def _load(self, name: str, base: str) -> Record:
        if not base or is_loopback(base):
            return Record(None)
        path = self._folder / f"{hashlib.sha256(f'{name} {base}'.encode()).hexdigest()[:24]}.json"
        try:
            saved = read_object(path)
            ask_after = float(saved.pop("ask_after"))
            facts = {part: Facts(**known) for part, known in saved.items()}
            if ask_after < time.time():  # the model may have gained what it once refused
                facts.pop("shown", None)
            return Record(path, ask_after=ask_after, **facts)
        except (OSError, ValueError, TypeError, KeyError):
            return Record(path)
