"""The results file: one line for each attempt, all by one model in one arm."""

import json
import os
from dataclasses import asdict, field, fields
from pathlib import Path
from typing import Any, Literal

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.loading import frozen
from jupyter_agent.core.turn import Status
from jupyter_agent.evaluation.lines import objects, read_bytes
from jupyter_agent.evaluation.questions import Question

Arm = Literal["agent", "baseline"]

TIMED_OUT = "timeout"
CRASHED = "crash"
LINE_START = b'{"arm": '


@frozen
class Attempt:
    """What came of asking one question."""

    ending: str  # a turn's status, TIMED_OUT or CRASHED
    reason: str = ""
    answer: str = ""
    rounds: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | int | None = None
    seconds: float | int = 0.0
    steps: list[dict[str, Any]] = field(default_factory=list)

    @property
    def is_final(self) -> bool:
        """An error is most often the provider's, so the question is asked again."""
        return self.ending != Status.ERROR

    def is_right(self, question: Question) -> bool:
        return self.ending == Status.DONE and question.is_answered_by(self.answer)


class Results:
    def __init__(self, path: Path, model: str, arm: Arm) -> None:
        self.path, self._run = path, {"arm": arm, "model": model}
        self._attempts: dict[tuple[str, str], Attempt] = {}
        content = read_bytes(path) if os.path.lexists(path) else b""
        kept = _without_torn_line(content)
        for place, line in objects(path, kept):
            self._take(place, line)
        # Done now, so that a file that cannot be written costs no request.
        self._write(b"\n" if kept and not kept.endswith(b"\n") else b"", after=len(kept))

    def get(self, question: Question) -> Attempt | None:
        """The latest attempt at the question as it now stands."""
        return self._attempts.get((question.id, question.digest()))

    def add(self, question: Question, attempt: Attempt) -> None:
        digest = question.digest()
        line = {**self._run, "id": question.id, "level": question.level, "digest": digest}
        graded = {"right": attempt.is_right(question), "expected": dict(question.answers)}
        self._write(json.dumps(line | graded | asdict(attempt)).encode() + b"\n")
        self._attempts[question.id, digest] = attempt

    def _take(self, place: str, line: dict[str, Any]) -> None:
        kinds: dict[str, Any] = {each.name: each.type for each in fields(Attempt)}
        kinds |= dict.fromkeys(("arm", "model", "id", "digest"), str) | {"steps": list}
        if not all(name in line and isinstance(line[name], kinds[name]) for name in kinds):
            raise AgentError(f"{place} is not a result. Delete it, or choose another --output.")
        if any(line[name] != value for name, value in self._run.items()):
            raise AgentError(
                f"{self.path} holds results of {line['model']} in the {line['arm']} arm."
                " Choose another --output."
            )
        values = {each.name: line[each.name] for each in fields(Attempt)}
        self._attempts[line["id"], line["digest"]] = Attempt(**values)

    def _write(self, content: bytes, after: int | None = None) -> None:
        try:
            with self.path.open("ab") as file:
                if after is not None:
                    file.truncate(after)
                file.write(content)
        except OSError as error:
            raise AgentError(
                f"Cannot write {self.path}: {error.strerror}. Choose another --output."
            ) from None


def _without_torn_line(content: bytes) -> bytes:
    """A run that was killed while it wrote leaves the beginning of a line of ours."""
    last = content.rpartition(b"\n")[2]
    if LINE_START.startswith(last[: len(LINE_START)]):
        try:
            json.loads(last)
        except (ValueError, RecursionError):
            return content.removesuffix(last)
    return content
