"""Questions with known answers: reading them, wording them and grading a reply."""

import hashlib
import re
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path, PureWindowsPath
from typing import Any

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.loading import frozen
from jupyter_agent.evaluation.lines import objects, read_bytes

NAME = re.compile(r"\w+")
OPENING = re.compile(r"@(\w+)\[")
TOLERANCE = Decimal("1e-6")
NO_LEVEL = "unrated"


@frozen
class Question:
    id: str
    level: str
    prompt: str
    table: Path
    answers: Mapping[str, str]

    def digest(self) -> str:
        """Changes with whatever the model is given, and not with the labels."""
        given = self.prompt.encode(errors="replace") + b"\0" + read_bytes(self.table)
        return hashlib.sha256(given).hexdigest()[:16]

    def is_answered_by(self, reply: str) -> bool:
        stated = stated_values(reply)
        return all(
            name in stated and _agree(stated[name], label) for name, label in self.answers.items()
        )


def stated_values(reply: str) -> dict[str, str]:
    """Every `@name[value]`. A value ends at the first `]`, and the last of a name wins."""
    values = {}
    for piece in reply.split("]")[:-1]:
        if opening := OPENING.search(piece):
            values[opening[1]] = piece[opening.end() :]
    return values


def _agree(value: str, label: str) -> bool:
    try:
        return value == label or abs(Decimal(value) - Decimal(label)) < TOLERANCE
    except ArithmeticError:
        return False


def read_questions(path: Path) -> list[Question]:
    questions: dict[str, Question] = {}
    for place, written in objects(path, read_bytes(path)):
        fields = {key.strip().lower(): value for key, value in written.items()}
        question = _question(place, fields, path.parent)
        if questions.setdefault(question.id, question) is not question:
            raise AgentError(f"{place} repeats the id {question.id!r}. Give it one of its own.")
    if not questions:
        raise AgentError(f"{path} holds no questions. Write one JSON object on each line.")
    return list(questions.values())


def _question(place: str, fields: Mapping[str, Any], folder: Path) -> Question:
    def text(name: str, required: bool = True) -> str:
        value = fields.get(name)
        if value is not None and not _is_scalar(value):
            raise AgentError(f'{place}: "{name}" must be text.')
        written = "" if value is None else str(value).strip()
        if required and not written:
            raise AgentError(f'{place} has no "{name}". Add it.')
        return written

    table = _table(place, text("table"), folder)
    constraints = text("constraints", required=False)
    parts = [
        f"The table {table.name} is loaded as the pandas DataFrame `df`.",
        f"Question: {text('question')}",
        f"Constraints: {constraints}" if constraints else "",
        f"Give the final answer in this format: {text('format')}",
    ]
    level = text("level", required=False).lower() or NO_LEVEL
    answers = _answers(place, fields.get("answers"))
    return Question(text("id"), level, "\n".join(filter(None, parts)), table, answers)


def _table(place: str, name: str, folder: Path) -> Path:
    written = PureWindowsPath(name)  # takes either kind of slash
    if written.anchor or ".." in written.parts:
        raise AgentError(f"{place}: the table {name!r} is outside {folder}. Move it inside.")
    for parent in (folder / "tables", folder):
        try:
            if (path := parent.joinpath(*written.parts)).is_file():
                return path
        except OSError:
            continue
    raise AgentError(f"{place}: there is no table {name!r}. Put it in {folder / 'tables'}.")


def _answers(place: str, written: object) -> dict[str, str]:
    pairs = [list(pair) for pair in written.items()] if isinstance(written, dict) else written
    if not (isinstance(pairs, list) and pairs and all(map(_is_pair, pairs))):
        raise AgentError(f'{place}: "answers" must be pairs, such as [["mean", "4.5"]].')
    answers: dict[str, str] = {}
    for name, value in ((str(name).strip(), str(value).strip()) for name, value in pairs):
        if not NAME.fullmatch(name) or "]" in value or answers.setdefault(name, value) != value:
            raise AgentError(
                f"{place}: no reply could match the answer {name!r}. Give each name once, in"
                " letters, digits and _, and keep ] out of its value."
            )
    return answers


def _is_pair(pair: object) -> bool:
    return isinstance(pair, list) and len(pair) == 2 and all(map(_is_scalar, pair))


def _is_scalar(value: object) -> bool:
    return type(value) in (str, int, float)
